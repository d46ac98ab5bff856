"""Small GPU kernels. `demo_kernels.reference` has what each should give."""

import atexit

import torch  # loads the libraries that the extension links

from demo_kernels._C import HAS_FP8, HAS_MPI, HAS_TENSOR_CORES, all_reduce, finalize, world

__all__ = ["HAS_FP8", "HAS_MPI", "HAS_TENSOR_CORES", "all_reduce", "gemm", "half_matmul", "rms_norm", "swiglu", "world"]

atexit.register(finalize)


def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float = 1e-6) -> torch.Tensor:
    """Each row of x over its root mean square, times weight. On a GPU or the CPU."""
    return torch.ops.demo_kernels.rms_norm(x, weight, eps)


def gemm(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """a @ b.T in float32, from float32 or float8_e4m3fn. A build without FP8 widens its inputs first."""
    if a.dtype == torch.float8_e4m3fn and not HAS_FP8:
        a, b = a.float(), b.float()
    return torch.ops.demo_kernels.gemm(a, b)


def half_matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """a @ b.T in float32, from float16, on tensor cores if the build has them. Sizes are multiples of 16."""
    return torch.ops.demo_kernels.half_matmul(a, b)


def swiglu(gate: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """silu(gate) * value. Needs Triton."""
    from demo_kernels import triton_kernels

    return triton_kernels.swiglu(gate, value)
