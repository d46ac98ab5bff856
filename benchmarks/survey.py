"""Tries source releases from PyPI with nothing but their name, and prints what became of each.

    python -m benchmarks.survey [--to-the-end] [NAME...]

Without --to-the-end a build is stopped once nvcc runs on one of the package's own files.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from builder.files import cache_dir, remove_tree

# The mechanisms were written with the first group at hand. The second was chosen afterwards.
SEEN = (
    "liger-kernel", "mpi4py", "pycuda", "warp-rnnt", "torch-cluster", "nerfacc", "llama-cpp-python", "mmcv", "natten",
    "flash-attn", "deepspeed", "mamba-ssm", "gsplat", "fast-hadamard-transform", "bitsandbytes", "torchsort",
    "torch-linear-assignment", "xformers", "cupy",
)  # fmt: skip
UNSEEN = (
    "torch-spline-conv", "diso", "torchlpc", "spatial-correlation-sampler", "grouped-gemm", "sageattention",
    "auto-gptq", "chamferdist", "torch-discounted-cumsum", "fast-rnnt", "sam2", "megablocks", "DCNv4",
    "groundingdino-py", "torch-harmonics", "exllamav2", "MinkowskiEngine", "pytorch-fast-transformers",
)  # fmt: skip
AXES = {"mpi4py": {"mpi": "openmpi"}}
BUILDER = (sys.executable, "-m", "builder")


def nvcc_archs(folder: Path) -> set[str]:
    """Those of an nvcc that compiles for the project in this folder, apart from CMake's trials."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            line = (process / "cmdline").read_bytes().decode(errors="replace")
            own = (
                line.partition("\0")[0].endswith("libexec/nvcc")
                and os.fsencode(folder) in (process / "environ").read_bytes()
            )
            if own and not re.search("CompilerId|CMakeScratch|CMakeTmp", line + os.readlink(process / "cwd")):
                return set(re.findall(r"sm_\d+[af]?", line))
    return set()


def attempt(name: str, folder: Path, env: dict[str, str], to_the_end: bool) -> tuple[str, str]:
    stack = {"cuda": "12.8", "torch": "2.8", "arch": "sm_89", **AXES.get(name, {})}
    project = {"name": name, "source": {"pypi": name}, **({"env": env} if env else {})}
    (folder / "matrix.yaml").write_text(json.dumps({"project": project, "matrix": stack}))
    with (folder / "out.json").open("w") as out:
        child = subprocess.Popen(
            [*BUILDER, "build", "--engine=host", "--json"], cwd=folder, stdout=out, stderr=subprocess.DEVNULL
        )
        while child.poll() is None:
            if not to_the_end and (archs := nvcc_archs(folder)):
                child.terminate()
                child.wait()
                return "reached nvcc", " ".join(sorted(archs))
            time.sleep(1)
    if child.returncode < 0:
        return "failed", f"builder was ended by signal {-child.returncode}"
    said = json.loads((folder / "out.json").read_text())
    if "results" not in said:
        return "failed", json.dumps(said)
    (result,) = said["results"]
    if result["status"] != "built":
        causes = [f"{each['message']}; {each['fix']}" for each in result["findings"] if each["severity"] == "fail"]
        lines = [line for line in result["note"].splitlines() if not line.startswith(("log:", "to look"))]
        return "failed", " ".join([*lines, *causes])
    tested = subprocess.run([*BUILDER, "test", "--json"], cwd=folder, capture_output=True, text=True)
    remove_tree(Path(result["environment"]).parent)
    probes = json.loads(tested.stdout)["results"][0]["tests"]["probes"]
    return "built", next(f"import {each['status']}: {each['summary']}" for each in probes if each["name"] == "imports")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SEEN, *UNSEEN])
    parser.add_argument("--to-the-end", action="store_true")
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    args = parser.parse_args()
    env = dict(pair.split("=", 1) for pair in args.env)
    print("| package | outcome | why |\n| --- | --- | --- |", flush=True)
    for name in args.names:
        with tempfile.TemporaryDirectory() as scratch:
            outcome, why = attempt(name, Path(scratch), env, args.to_the_end)
            lock = Path(scratch, "matrix.lock")
            files = re.findall(r'"file": "([^"]+)\.(?:tar\.gz|zip)"', lock.read_text() if lock.exists() else "")
            for owner in cache_dir().glob("host/stacks/*/work/*/project"):
                if owner.read_text() == scratch:
                    remove_tree(owner.parent)
        print(f"| {files[0] if len(files) == 1 else name} | {outcome} | {why.replace('|', '')[:500]} |", flush=True)


if __name__ == "__main__":
    main()
