import os

import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

mpi_home = os.environ.get("MPI_HOME")

# The only code that sees mpi.h. The archive takes on that MPI's ABI, and so does whatever links it.
collectives = {
    "sources": ["csrc/collectives.c"],
    "include_dirs": [f"{mpi_home}/include"] if mpi_home else [],
    "macros": [("DEMO_WITH_MPI", "1" if mpi_home else "0")],
}

extension = CUDAExtension(
    "demo_kernels._C",
    ["csrc/bindings.cpp", "csrc/rms_norm.cu", "csrc/gemm.cu", "csrc/half_matmul.cu"],
    # An archive comes before the libraries that it calls.
    libraries=["demo_collectives", *(["mpi"] if mpi_home else []), "hipblas" if torch.version.hip else "cublasLt"],
    library_dirs=[f"{mpi_home}/lib"] if mpi_home else [],
    extra_compile_args={"cxx": ["-O1", "-g0"], "nvcc": ["-O3"]},
)

setup(
    libraries=[("demo_collectives", collectives)],
    ext_modules=[extension],
    cmdclass={"build_ext": BuildExtension},
)
