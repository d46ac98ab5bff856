"""What each kernel should give, worked out on the CPU in float64."""

import torch


def _exact(x: torch.Tensor) -> torch.Tensor:
    return x.cpu().double()


def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float = 1e-6) -> torch.Tensor:
    x = _exact(x)
    return x * _exact(weight) / (x.square().mean(dim=1, keepdim=True) + eps).sqrt()


def gemm(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """For `half_matmul` too."""
    return _exact(a) @ _exact(b).T


def swiglu(gate: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    gate = _exact(gate)
    return gate / (1 + (-gate).exp()) * _exact(value)


def all_reduce(of_each_rank: list[torch.Tensor]) -> torch.Tensor:
    return _exact(torch.stack(of_each_rank)).sum(dim=0)
