"""The kernel that Triton compiles when it is first called."""

import torch
import triton
import triton.language as tl

_BLOCK = 1024


@triton.jit
def swiglu_kernel(gate_pointer, value_pointer, out_pointer, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < count
    gate = tl.load(gate_pointer + offsets, mask=inside).to(tl.float32)
    value = tl.load(value_pointer + offsets, mask=inside).to(tl.float32)
    tl.store(out_pointer + offsets, gate * tl.sigmoid(gate) * value, mask=inside)


def swiglu(gate: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    if gate.shape != value.shape or gate.device != value.device:
        raise ValueError("gate and value differ in shape or device")
    gate, value = gate.contiguous(), value.contiguous()
    out = torch.empty_like(gate)
    with torch.cuda.device(gate.device):
        swiglu_kernel[(triton.cdiv(out.numel(), _BLOCK),)](gate, value, out, out.numel(), BLOCK=_BLOCK)
    return out
