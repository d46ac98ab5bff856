"""Compiles one fp16 matrix product ahead of time, with no GPU. check_data.py runs it under each Triton release.

python triton_probe.py sm_89 gfx942     prints `ARCH matrix`, `ARCH plain` or `ARCH fails` for each
"""

import os
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def product(a, b, c):  # type: ignore[no-untyped-def]
    cells = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    tl.store(c + cells, tl.dot(tl.load(a + cells), tl.load(b + cells)))


def uses_matrix_units(arch: str) -> bool:
    if arch.startswith("gfx"):
        target = GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
    else:
        target = GPUTarget("cuda", int(arch.removeprefix("sm_")), 32)
    names = ("a", "b", "c") if tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 2) else (0, 1, 2)
    signature = dict(zip(names, ("*fp16", "*fp16", "*fp32"), strict=True))
    assembly = triton.compile(ASTSource(product, signature), target=target).asm
    text = assembly["amdgcn" if arch.startswith("gfx") else "ptx"]
    return any(word in text for word in ("mma", "mfma"))


for name in sys.argv[1:]:
    # A failing compile may abort the process, so each gets its own.
    if (child := os.fork()) == 0:
        try:
            os.dup2(2, 1)
            os._exit(10 if uses_matrix_units(name) else 11)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print(name, {10: "matrix", 11: "plain"}.get(status, "fails"), flush=True)
