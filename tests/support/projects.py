"""Small real projects to build in tests. They share one toolchain, so only the first build is slow."""

from pathlib import Path

KERNEL = """\
#include <cstdio>

__global__ void add_one(float* x) { x[threadIdx.x] += 1.0f; }

int main(int argc, char**) {
  if (argc > 9) add_one<<<1, 1>>>(nullptr);
  std::puts("tiny says hello");
}
"""

SCRIPT = """\
mkdir -p "$BUILDER_PREFIX/bin"
nvcc -gencode arch=compute_75,code=sm_75 -c tiny.cu -o tiny.o
nvcc tiny.o -o "$BUILDER_PREFIX/bin/tiny"
"""

MATRIX = """\
version: 1
project:
  name: tiny
  build: script
  smoke: [tiny]
matrix:
  cuda: 12.8
  arch: [sm_80, sm_89]
"""


def tiny_project(folder: Path, *, matrix: str = MATRIX, script: str = SCRIPT, kernel: str = KERNEL) -> Path:
    """A CUDA program with no torch and no MPI, whose build script hard-codes another arch than the cells'."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tiny.cu").write_text(kernel)
    (folder / "build.sh").write_text(script)
    (folder / "matrix.yaml").write_text(matrix)
    return folder
