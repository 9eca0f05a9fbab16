"""Numbers, angles and vectors."""

import math

import torch
from torch import Tensor

__all__ = [
    "copysign",
    "normalize",
    "saturate",
    "scale_transform",
    "skew_symmetric_matrix",
    "unscale_transform",
    "wrap_to_pi",
]


def cross(a: Tensor, b: Tensor) -> Tensor:
    a, b = torch.broadcast_tensors(a, b)
    return torch.linalg.cross(a, b)


def normalize(x: Tensor, eps: float = 1e-9) -> Tensor:
    """Unit vectors along the last axis; zero stays zero."""
    return x / torch.linalg.vector_norm(x, dim=-1, keepdim=True).clamp(min=eps)


def wrap_to_pi(angles: Tensor) -> Tensor:
    """Angles in [-pi, pi]. Odd multiples of pi keep their sign."""
    turned = torch.remainder(angles + math.pi, 2.0 * math.pi)
    return torch.where((turned == 0.0) & (angles > 0.0), math.pi, turned - math.pi)


def scale_transform(x: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """Map [lower, upper] to [-1, 1]."""
    return (2.0 * x - (lower + upper)) / (upper - lower)


def unscale_transform(x: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """Map [-1, 1] to [lower, upper]."""
    return 0.5 * (x * (upper - lower) + lower + upper)


def saturate(x: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """`x` held between the bounds. Where they cross, `lower` wins."""
    return x.clamp(max=upper).clamp(min=lower)


def copysign(mag: float, other: Tensor) -> Tensor:
    """The size of `mag`, with the sign of each element of `other`."""
    return torch.full_like(other, mag).copysign(other)


def skew_symmetric_matrix(vec: Tensor) -> Tensor:
    """The matrices that take the cross product with `vec` from the left. One vector gives a batch of one."""
    if list(vec.shape[-1:]) != [3]:
        raise ValueError(f"vec must have 3 numbers on its last axis, got shape {list(vec.shape)}.")
    return cross(torch.eye(3, dtype=vec.dtype, device=vec.device), torch.atleast_2d(vec)[..., None, :])
