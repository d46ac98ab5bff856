"""`plan` and `render` as whole processes, against cibuildwheel and hpccm. The two sides take turns."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import BIN, ROOT, Row, compared, timed

LARGE = {
    "cuda": ["12.6", "12.8", "12.9", "13.0"],
    "torch": ["2.8", "2.9", "2.10", "2.11", "2.12"],
    "python": ["3.10", "3.11", "3.12", "3.13"],
    "mpi": ["none", "openmpi", "mpich"],
    "arch": ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"],
}
HPCCM = """
import os, sys
import hpccm
from hpccm.building_blocks import gnu, openmpi, python
from hpccm.primitives import baseimage, copy, shell

for n in range(int(sys.argv[1])):
    build, runtime = hpccm.Stage(), hpccm.Stage()
    build += baseimage(image="nvidia/cuda:12.8.1-devel-ubuntu22.04", _as="build")
    compiler = gnu()
    build += [compiler, python(python2=False, devel=True)]
    build += openmpi(version="5.0.8", cuda=True, toolchain=compiler.toolchain)
    build += [copy(src=".", dest="/src"), shell(commands=[f"CELL={n} pip wheel /src -w /wheels"])]
    runtime += [baseimage(image="nvidia/cuda:12.8.1-runtime-ubuntu22.04"), build.runtime(_from="build")]
    os.makedirs(f"images/{n}")
    with open(f"images/{n}/Dockerfile", "w") as file:
        file.write(f"{build}\\n\\n{runtime}\\n")
"""


def _fresh(scratch: Path, copies: int) -> Path:
    """A new folder each time, so that every render writes everything. More cells come from named blocks."""
    folder = scratch / os.urandom(4).hex()
    folder.mkdir()
    blocks = [LARGE, *({**LARGE, "name": f"copy{n}"} for n in range(1, copies))]
    (folder / "matrix.yaml").write_text(json.dumps({"project": {"name": "large"}, "matrix": blocks}))
    os.sync()
    return folder


def _medians(pairs: list[tuple[float, float]]) -> list[float]:
    return [statistics.median(side) for side in zip(*pairs, strict=True)]


def rows(scratch: Path) -> Iterator[Row]:
    builder = BIN / "builder"
    cells = len(json.loads(subprocess.check_output([builder, "plan", "--json"], cwd=_fresh(scratch, 1)))["cells"])
    pairs = [
        (
            timed(builder, "render", cwd=_fresh(scratch, 1))[0],
            timed(sys.executable, "-c", HPCCM, str(cells), cwd=_fresh(scratch, 1))[0],
        )
        for _ in range(5)
    ]
    yield compared(f"`render` of {cells:,} cells, against hpccm", *_medians(pairs), 1)
    theirs = [BIN / "cibuildwheel", "--print-build-identifiers", "--platform=linux", "examples/kernels"]
    pairs = [(timed(builder, "plan", cwd=ROOT)[0], timed(*theirs, cwd=ROOT)[0]) for _ in range(15)]
    yield compared("`plan` of the root matrix, against cibuildwheel", *_medians(pairs), 0.7)
    for command in ("plan", "render"):
        runs = [[timed(builder, command, cwd=_fresh(scratch, copies)) for copies in (10, 1)] for _ in range(3)]
        yield compared(
            f"`{command}` of {cells * 10:,} cells, against {cells:,}", *_medians([(a[0], b[0]) for a, b in runs]), 11
        )
        peak = max(many[1] for many, _ in runs)
        yield Row(f"`{command}` of {cells * 10:,} cells, peak memory", f"{peak:.0f} MB", "", peak, 500, "MB")
