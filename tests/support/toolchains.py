"""Small real toolchains from conda-forge, each installed once under builder's cache.

A test that uses one is marked `engine`, and is skipped if the install fails.
"""

import os
import shutil
import subprocess
import sys

import pytest

from builder.files import cache_dir, exclusive, sha256_text

# py-rattler can crash while the interpreter shuts down, so it gets a child that never does.
INSTALL = """
import asyncio, os, sys
import rattler

async def main(prefix, *specs):
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)

asyncio.run(main(*sys.argv[1:]))
os._exit(0)
"""


def conda_prefix(*specs):
    """A prefix with these packages. Its files are hard links into a cache: never edit them."""
    home = cache_dir() / "tests" / sha256_text(*specs)[:16]
    prefix, finished = home / "env", home / "finished"
    with exclusive(home):
        if not finished.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            done = subprocess.run([sys.executable, "-c", INSTALL, prefix, *specs], capture_output=True, text=True)
            if done.returncode:
                pytest.skip(f"cannot install {' '.join(specs)}: {done.stderr.strip()[-300:]}")
            finished.write_text("\n".join(specs) + "\n")
    return prefix


def run(*argv, cwd=None, env=None, check=True):
    """The output of a tool, which must succeed if `check`."""
    done = subprocess.run(argv, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    assert done.returncode == 0 or not check, f"{argv}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def cuda(version="12.8"):
    """A prefix with nvcc, the CUDA runtime and a g++ that this nvcc accepts. It has no cuBLAS."""
    return conda_prefix(f"cuda-version={version}", "cuda-nvcc", "cuda-cudart-dev", "gxx=12")


def nvcc(*args, version="12.8", cwd=None):
    prefix = cuda(version)
    return run(prefix / "bin/nvcc", "-ccbin", prefix / "bin/g++", *args, cwd=cwd)


def cuobjdump(*args, version="12.8", check=True):
    """It fails on a file with no device code, and 13.2's fails on cubins from nvcc 12.0."""
    version = "12.1" if version == "12.0" else version  # not every mirror has 12.0's
    return run(conda_prefix(f"cuda-version={version}", "cuda-cuobjdump") / "bin/cuobjdump", *args, check=check)


def mpi(flavour):
    """A prefix with `openmpi` or `mpich`: include/, lib/ and bin/mpiexec."""
    return conda_prefix({"openmpi": "openmpi=5", "mpich": "mpich=4"}[flavour])
