"""A check of seconds that what the long compile needs is there. It runs with sdk/activate.sh in force."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from . import KitError
from .layout import Layout, output
from .linkage import list_symbols

_REMEDIES = {
    "cublas": "The toolkit lacks the cuBLAS headers: install libcublas-dev, or let builder fetch a toolkit.",
    "cudnn": "Install cuDNN's headers beside the toolkit, or let builder fetch a toolkit.",
    "nccl": "Install NCCL's headers beside the toolkit, or let builder fetch a toolkit.",
    "hipblas": "Install ROCm's math libraries: libhipblas-dev, or a -complete or -full base image.",
    "mpi": "MPI's headers are missing: install its development package.",
    "Python": "Python's headers are missing: install its development package.",
}
_CMAKE = """\
cmake_minimum_required(VERSION 3.24)
project(preflight C)
find_package(CUDAToolkit REQUIRED)
if(NOT TARGET CUDA::cublas)
  message(FATAL_ERROR "CMake finds no CUDA::cublas: the toolkit lacks libcublas-dev")
endif()
"""


def missing_headers(compiler: str, folders: list[str | Path], headers: list[str]) -> list[str]:
    """Returns the headers that the compiler finds neither by itself, nor in these folders, nor in Python's."""
    folders = [*folders, sysconfig.get_paths()["include"]]
    probe = "".join(f"#if !__has_include(<{header}>)\nmissing {n}\n#endif\n" for n, header in enumerate(headers))
    printed = output(compiler, "-E", "-xc++", *(f"-I{folder}" for folder in folders), "-", input=probe)
    return [headers[int(n)] for n in re.findall(r"^missing (\d+)$", printed, re.MULTILINE)]


def _check_torch(layout: Layout, wanted: str) -> None:
    stated = layout.site / "torch/version.py"
    found = re.search(r"__version__ = ['\"]([^'\"+]+)", stated.read_text()) if stated.is_file() else None
    if not found or found[1] != wanted:
        raise KitError(f"the build would use torch {found[1] if found else 'none'}, not the locked {wanted}")


def _check_binutils(layout: Layout) -> None:
    """Tries the tools that are first needed after the compile."""
    list_symbols(layout.tool("nm"), sys.executable, "-D", "--undefined-only")
    output(layout.tool("readelf"), "-Wd", sys.executable)
    output(layout.tool("patchelf"), "--version")


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="kit preflight")
    parser.add_argument("root", type=Path)
    parser.add_argument("gpu", choices=("cuda", "rocm"))
    parser.add_argument("headers", nargs="+")
    parser.add_argument("--torch")
    parser.add_argument("--cmake", action="store_true")
    args = parser.parse_args(argv)
    layout = Layout(args.root)
    compiler = shutil.which("nvcc" if args.gpu == "cuda" else "hipcc") or "none"
    if layout.sdk not in Path(compiler).parents:
        raise KitError(f"the compiler on PATH is {compiler}, not the build's own")
    folders: list[str | Path] = [layout.toolkit / "include", layout.env / "include"]
    problems = [
        f"{header}: No such file or directory. "
        + next((remedy for start, remedy in _REMEDIES.items() if header.startswith(start)), "The toolkit is not whole.")
        for header in missing_headers(os.environ["CXX"], folders, args.headers)
    ]
    if problems:
        raise KitError("\n".join(problems))
    if args.torch:
        _check_torch(layout, args.torch)
    if args.cmake:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "CMakeLists.txt").write_text(_CMAKE)
            output("cmake", "-GNinja", "-S", scratch, "-B", f"{scratch}/build")
    _check_binutils(layout)
    print("found", *args.headers, *(["CUDA::cublas"] if args.cmake else []))
