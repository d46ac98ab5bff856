"""python -m demo_kernels.selftest, alone or under `mpiexec -n 2`. Exits 1 if any number is wrong."""

import importlib.util
import math
import os
import sys
from collections.abc import Iterator

import torch

import demo_kernels as kernels
from demo_kernels import reference

# A name, what came out, what should have, and the largest error allowed as a share of the largest expected value.
Case = tuple[str, torch.Tensor, torch.Tensor, float]


def cpu_cases() -> Iterator[Case]:
    """The references against answers that are known, and the one kernel that has a CPU version."""
    row, rows = torch.tensor([[1.0, 7.0]]), torch.tensor([[3.0, 4.0], [5.0, 6.0]])
    yield "reference rms_norm", reference.rms_norm(row, rows[0], eps=0), torch.tensor([[0.6, 5.6]]), 1e-6
    yield "reference gemm", reference.gemm(row, rows), torch.tensor([[31.0, 47.0]]), 0
    gate = torch.tensor([0.0, math.log(3)])
    yield "reference swiglu", reference.swiglu(gate, rows[0]), 3 * gate, 1e-6
    x, weight = torch.randn(37, 1000), torch.randn(1000)
    yield "rms_norm on the CPU", kernels.rms_norm(x, weight), reference.rms_norm(x, weight), 1e-5


def gpu_cases() -> Iterator[Case]:
    x, weight = torch.randn(37, 1000), torch.randn(1000)
    yield "rms_norm", kernels.rms_norm(x.cuda(), weight.cuda()), reference.rms_norm(x, weight), 1e-5

    # Three different sizes, so that a swapped dimension cannot pass. Inputs are rounded before the reference sees them.
    for name, kernel, dtype, tolerance in (
        ("gemm", kernels.gemm, torch.float32, 1e-4),
        (f"gemm of FP8 (native: {kernels.HAS_FP8})", kernels.gemm, torch.float8_e4m3fn, 1e-2),
        (f"half_matmul (tensor cores: {kernels.HAS_TENSOR_CORES})", kernels.half_matmul, torch.float16, 1e-3),
    ):
        a, b = torch.randn(64, 256).to(dtype), torch.randn(96, 256).to(dtype)
        yield name, kernel(a.cuda(), b.cuda()), reference.gemm(a, b), tolerance

    if importlib.util.find_spec("triton"):
        gate, value = torch.randn(5000), torch.randn(5000)
        yield "swiglu", kernels.swiglu(gate.cuda(), value.cuda()), reference.swiglu(gate, value), 1e-5
    else:
        print("not run: swiglu, as there is no Triton")


def mpi_cases(launched: int) -> Iterator[Case]:
    """The launcher's count is the one to trust: under the wrong MPI, each process believes that it is alone."""
    rank, _ = kernels.world()
    parts = [torch.arange(8.0) + 10 * (index + 1) for index in range(launched)]
    yield f"all_reduce on rank {rank} of {launched}", kernels.all_reduce(parts[rank]), reference.all_reduce(parts), 0


def passes(name: str, got: torch.Tensor, expected: torch.Tensor, tolerance: float) -> bool:
    error = math.inf
    if got.shape == expected.shape:
        error = float((got.cpu().double() - expected).abs().max() / expected.abs().max())
    good = error <= tolerance  # false for NaN
    print(f"{'ok' if good else 'WRONG'}: {name}: error {error:.1e}, allowed {tolerance:.0e}", flush=True)
    return good


def main() -> int:
    torch.manual_seed(0)
    outcomes = [passes(*case) for case in cpu_cases()]

    if torch.cuda.is_available():
        with torch.cuda.stream(torch.cuda.Stream()):  # a kernel that ignored the current stream would race
            outcomes += [passes(*case) for case in gpu_cases()]
    else:
        print("not run: the GPU kernels, as there is no GPU")

    launched = os.environ.get("OMPI_COMM_WORLD_SIZE") or os.environ.get("PMI_SIZE")
    if kernels.HAS_MPI and launched:
        outcomes += [passes(*case) for case in mpi_cases(int(launched))]
    else:
        print("not run: all_reduce, " + ("which needs `mpiexec -n 2`" if kernels.HAS_MPI else "as there is no MPI"))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
