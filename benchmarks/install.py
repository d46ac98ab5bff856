"""Ordinary packages for one GPU: `builder wheel` against `pip wheel` with a toolkit that was set up by hand.

BENCH_TORCH names the torch, which is 2.8.0 by default. Both sides must give the same device code and symbols.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

from uv import find_uv_bin

from benchmarks.measure import BIN, ROOT, Row, compared, timed, timed_with_cpu
from benchmarks.wheels import program_of
from builder.files import remove_tree
from builder.index.tools import tool_variables
from tests.install.support import package
from tests.support import toolchains

TOOLKITS = {"2.8.0": "12.8", "2.16.0": "13.2"}
TORCH = os.environ.get("BENCH_TORCH", "2.8.0")
# By torch, since pip has to build them too, with no repair.
PACKAGES = {
    "2.8.0": (
        "torchlpc==0.7.2",
        "chamferdist==1.0.3",
        "diso==0.1.4",
        "torch-discounted-cumsum==1.1.0",
        "spatial-correlation-sampler==0.5.0",
    ),
    "2.16.0": (
        "torchlpc==0.7.2",
        "torchsort==0.1.10",
        "warp-rnnt==0.7.0",
        "torch-discounted-cumsum==1.1.0",
        "spatial-correlation-sampler==0.2.1",
    ),
}[TORCH]


def _venv(folder: Path, python: str = "3.12") -> Path:
    """Makes an environment with torch, and imports that once, so that it has its bytecode."""
    uv, where = find_uv_bin(), {"cwd": folder.parent, "env": tool_variables()}
    timed(uv, "venv", "--seed", "--python", toolchains.conda_prefix(f"python={python}") / "bin/python", folder, **where)
    timed(uv, "pip", "install", "--python", folder, f"torch=={TORCH}", "numpy", "setuptools", "wheel", "ninja", **where)
    timed(folder / "bin/python", "-c", "import torch.utils.cpp_extension", cwd=folder)
    return folder


def _with_pip(env: Path, requirement: str, out: Path) -> tuple[float, float]:
    """Times pip. It is shown a GPU as builder's builds are, since some packages compile no kernel without one."""
    toolkit = toolchains.cuda(TOOLKITS[TORCH])
    (target,) = toolkit.glob("targets/*")
    variables = {
        "PATH": f"{env}/bin:{toolkit}/bin:{os.environ['PATH']}",
        "CUDA_HOME": str(toolkit),
        "CPATH": ":".join(map(str, [target / "include", *env.glob("lib/python3.12/site-packages/nvidia/*/include")])),
        "LIBRARY_PATH": str(target / "lib"),
        "TORCH_CUDA_ARCH_LIST": "8.9",
        "BUILDER_GPU": "cuda",
        "BUILDER_ARCHS": "sm_89",
        "PYTHONPATH": str(env / "gpu"),
    }
    timed(sys.executable, ROOT / "builder/kit", "target_gpu", env / "gpu", cwd=env)
    flags = ("--no-build-isolation", "--no-cache-dir", "--no-deps", "--no-binary=:all:", f"--wheel-dir={out}")
    return timed_with_cpu(env / "bin/pip", "wheel", *flags, requirement, cwd=env, env=variables)


def _with_builder(env: Path, requirement: str, out: Path) -> tuple[float, float]:
    flags = (f"--python={env}", "--arch=8.9", "--toolkit=fetch", f"--no-binary={requirement.partition('==')[0]}")
    cache = {"BUILDER_CACHE": str(env.parent / "cache")}
    return timed_with_cpu(BIN / "builder", "wheel", requirement, *flags, "-o", out, cwd=env, env=cache)


def rows(scratch: Path) -> Iterator[Row]:
    env, ratios = _venv(scratch / "env"), []
    _with_builder(env, str(package(scratch / "tiny")), scratch / "tiny/out")  # fetches the toolchain
    for requirement in PACKAGES:
        remove_tree(scratch / "cache/gpu-matrix-builder/ccache")
        outs = [scratch / requirement / side for side in ("builder", "pip")]
        ours, theirs = _with_builder(env, requirement, outs[0]), _with_pip(env, requirement, outs[1])
        built, plain = (program_of(next(out.glob("*.whl"))) for out in outs)
        if not built.kernels or built != plain:
            sys.exit(
                f"the wheels of {requirement} differ, or have no kernel: {set(built.symbols) ^ set(plain.symbols)}"
            )
        ratios.append((ours[0] / theirs[0], ours[1] / theirs[1]))
        yield compared(f"{requirement}, wall time", ours[0], theirs[0])
        yield compared(f"{requirement}, CPU time", ours[1], theirs[1])
    for time, each in zip(("wall", "CPU"), zip(*ratios, strict=True), strict=True):
        yield Row(f"geometric mean, {time} time", "", ratio=geometric_mean(each))
    further = _with_builder(_venv(scratch / "other", "3.11"), PACKAGES[-1], scratch / "further")
    yield compared("the last package for a further Python, against the first, CPU time", further[1], ours[1])
