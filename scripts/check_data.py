"""Checks the data against the real tools, and exits 1 on any disagreement. Needs a network, and no GPU.

    python scripts/check_data.py                    nvcc, Triton and torch, each in the default versions
    python scripts/check_data.py --cuda 12.8        only what is named

Each tool is installed in a temporary folder, which is removed before the next.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from refresh_torch import read_pins
from uv import find_uv_bin

from builder.arch import Arch
from builder.compat import Data, load_data
from builder.compat.features import ptxas_for, triton_obstacle, triton_skips_matrix_units
from builder.compat.targets import compiles
from builder.compat.versions import major, older, series

CUDA = ("12.0", "12.1", "12.2", "12.4", "12.6", "12.8", "12.9", "13.0", "13.2")
TRITON = ("3.1.0", "3.3.0", "3.4.0", "3.6.0", "3.9.0")
TRITON_ARCHS = "sm_61 sm_70 sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_103 sm_107 sm_110 sm_120 sm_121"
TRITON_GFX = "gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1151 gfx1201 gfx1250"

# (what was compared, what the data says, what the tool says)
Comparison = tuple[str, object, object]

# In a child that skips Python's exit, where py-rattler sometimes crashes.
_CONDA_INSTALL = """
import asyncio, os, sys, rattler
async def main(folder, *specs):
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    wanted = [record for record in records if record.name.normalized.startswith(("cuda-", "libnv"))]
    await rattler.install(wanted, folder + "/env", cache_dir=folder + "/cache", show_progress=False)
asyncio.run(main(*sys.argv[1:]))
os._exit(0)
"""
_FEATURE_PTX = {
    "bf16": "{.reg .b32 r, f; mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {f,f,f,f},{r,r},{r},{f,f,f,f};}",
    "fp8": "{.reg .b16 h; .reg .f32 f; cvt.rn.satfinite.e4m3x2.f32 h, f, f;}",
    "fp4": "{.reg .b8 b; .reg .f32 f; cvt.rn.satfinite.e2m1x2.f32 b, f, f;}",
    "wgmma": "wgmma.fence.sync.aligned;",
    "vector-atomics": "{.reg .b64 p; .reg .f32 f; atom.global.v2.f32.add {f,f}, [p], {f,f};}",
}


def run(*argv: object, check: bool = True) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(f"{argv[0]} failed:\n{done.stderr}")
    return done


def check_cuda(cuda: str, folder: Path, data: Data) -> Iterator[Comparison]:
    run(sys.executable, "-c", _CONDA_INSTALL, folder, f"cuda-version={cuda}", "cuda-nvcc-impl")
    nvcc, row = folder / "env/bin/nvcc", data.cuda[cuda]
    build = re.findall(r", V([\d.]+)", run(nvcc, "--version").stdout)[0]
    releases = [release for name, release in data.cuda_releases.items() if series(name) == cuda]
    yield f"nvcc {build} is of a known release", True, any(release.nvcc == build for release in releases)

    source = folder / "probe.cu"
    source.write_text("__global__ void kernel() {}\n")
    listed = set(re.findall(r"'(sm_\d+[af]?)'", run(nvcc.with_name("ptxas"), "--help").stdout))
    for name in sorted(listed | {name for name in data.archs if name.startswith("sm_")}):
        arch = Arch(name)
        target = f"-gencode=arch=compute_{arch.code},code={name}"
        taken = run(nvcc, "--dryrun", "-c", target, source, check=False).returncode == 0 and name in listed
        yield f"takes {name}", compiles(cuda, arch, data), taken
        if taken and name in data.archs:
            yield from _features(nvcc.with_name("ptxas"), cuda, arch, folder, data)

    # The ceiling is a test of __GNUC__ in a header, so one real gcc can pose as any other.
    header = next((folder / "env").rglob("crt/host_config.h"))
    for gcc in (major(str(row.gcc_max)), major(str(row.gcc_max)) + 1):
        posing = ("-U__GNUC__", f"-D__GNUC__={gcc}", "-D__CUDACC__", "-D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__")
        refused = "unsupported GNU version" in run("gcc", "-E", "-xc", *posing, header, check=False).stderr
        yield f"takes gcc {gcc}", not older(row.gcc_max, str(gcc)), not refused
    yield "PTX version", True, _assembles(nvcc.with_name("ptxas"), str(row.ptx), "sm_80", "", folder)


def _features(ptxas: Path, cuda: str, arch: Arch, folder: Path, data: Data) -> Iterator[Comparison]:
    row = data.archs[arch.name]
    for feature, instruction in _FEATURE_PTX.items():
        expected = feature in row.features and not older(cuda, dict(row.floors).get(feature))
        found = _assembles(ptxas, str(data.cuda[cuda].ptx), arch.name, instruction, folder)
        yield f"{feature} on {arch}", expected, found


def _assembles(ptxas: Path, version: str, target: str, instruction: str, folder: Path) -> bool:
    ptx = folder / "probe.ptx"
    ptx.write_text(
        f".version {version}\n.target {target}\n.address_size 64\n.entry kernel() {{ {instruction} ret; }}\n"
    )
    return run(ptxas, f"-arch={target}", ptx, "-o", folder / "probe.cubin", check=False).returncode == 0


def check_triton(version: str, folder: Path, data: Data) -> Iterator[Comparison]:
    row, site = data.triton[version], folder / "site"
    install = (find_uv_bin(), "pip", "install", "--no-cache", "--python", sys.executable, "--target", site)
    run(*install, f"triton=={version}", "setuptools")
    # Earlier wheels link AMD code with ROCm's own linker.
    archs = [Arch(name) for name in f"{TRITON_ARCHS} {'' if older(version, '3.5') else TRITON_GFX}".split()]
    probe = Path(__file__).with_name("triton_probe.py")
    output = run("env", f"PYTHONPATH={site}", f"TRITON_CACHE_DIR={folder}/cache", sys.executable, probe, *archs).stdout
    outcomes = dict(map(str.split, output.splitlines()))
    for arch in archs:
        if triton_obstacle(row, arch, data):
            expected = "fails"
        elif triton_skips_matrix_units(row, arch) or "tensor-cores" not in data.archs[arch.name].features:
            expected = "plain"
        else:
            expected = "matrix"
        yield f"tl.dot for {arch}", expected, outcomes[arch.name]
    tools = (site / "triton/backends/nvidia/bin").glob("ptxas*")
    shipped = {re.findall(r", V([\d.]+)", run(tool, "--version").stdout)[0] for tool in tools}
    yield "its ptxas", {ptxas_for(row, arch) for arch in archs}, shipped


def check_torch(release: str, folder: Path, data: Data) -> Iterator[Comparison]:
    known, read = data.torch_pins[release], read_pins(release, data)
    for field in ("build", "triton", "cublas", "arm64"):
        yield field, getattr(known, field), getattr(read, field)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    checks = {"cuda": check_cuda, "triton": check_triton, "torch": check_torch}
    for tool in checks:
        parser.add_argument(f"--{tool}", nargs="+", metavar="VERSION")
    data = load_data()
    named = {tool: versions for tool, versions in vars(parser.parse_args()).items() if versions}
    os.nice(10)
    total = wrong = 0
    for tool, versions in (named or {"cuda": CUDA, "triton": TRITON, "torch": tuple(data.torch_pins)}).items():
        for version in versions:
            with tempfile.TemporaryDirectory(prefix="check-data-") as folder:
                comparisons = list(checks[tool](version, Path(folder), data))
            differing = [comparison for comparison in comparisons if comparison[1] != comparison[2]]
            print(f"{tool} {version}: {len(comparisons) - len(differing)} of {len(comparisons)} agree", flush=True)
            for what, expected, found in differing:
                print(f"  {what}: the data says {expected}, the tool {found}", flush=True)
            total, wrong = total + len(comparisons), wrong + len(differing)
    print(f"{total} comparisons, {wrong} disagreements")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
