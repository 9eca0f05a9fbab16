"""Random numbers, points and rotations."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from workbench.math.matrices import make_pose, matrix_from_quat
from workbench.math.quaternions import quat_from_angle_axis, quat_from_euler_xyz
from workbench.math.vectors import normalize

__all__ = [
    "generate_random_rotation",
    "generate_random_transformation_matrix",
    "generate_random_translation",
    "random_orientation",
    "random_yaw_orientation",
    "sample_cylinder",
    "sample_gaussian",
    "sample_log_uniform",
    "sample_triangle",
    "sample_uniform",
    "sample_uniform_from_ranges",
]

Size = int | Sequence[int]


def _shape(size: Size) -> tuple[int, ...]:
    return (size,) if isinstance(size, int) else tuple(size)


def sample_uniform(lower: Tensor | float, upper: Tensor | float, size: Size, device: str) -> Tensor:
    """Uniform numbers. A compiled term draws them from its own stream, and other code from torch's generator."""
    return lower + (upper - lower) * torch.rand(_shape(size), device=device)


def sample_log_uniform(lower: Tensor | float, upper: Tensor | float, size: Size, device: str) -> Tensor:
    """Numbers whose logarithm is uniform, drawn as by `sample_uniform`."""
    low, high = (torch.as_tensor(end, dtype=torch.float32, device=device).log() for end in (lower, upper))
    return sample_uniform(low, high, size, device).exp()


def sample_gaussian(mean: Tensor | float, std: Tensor | float, size: Size, device: str) -> Tensor:
    """Normal numbers, drawn as by `sample_uniform`."""
    return mean + std * torch.randn(_shape(size), device=device)


def sample_uniform_from_ranges(
    ranges: Mapping[str, tuple[float, float]], keys: Sequence[str], size: Size, device: str
) -> Tensor:
    """A uniform number for each of `keys`, on a new last axis. One that `ranges` lacks gives 0."""
    low, high = torch.tensor([ranges.get(key, (0.0, 0.0)) for key in keys], dtype=torch.float32, device=device).T
    return sample_uniform(low, high, (*_shape(size), len(keys)), device)


def sample_triangle(lower: float, upper: float, size: Size, device: str) -> Tensor:
    """Numbers whose density is 0 in the middle of the range, and rises in a straight line to both ends."""
    signed = sample_uniform(-1.0, 1.0, size, device)
    return 0.5 * (lower + upper) + 0.5 * (upper - lower) * signed.sign() * signed.abs().sqrt()


def sample_cylinder(radius: float, h_range: tuple[float, float], size: Size, device: str) -> Tensor:
    """Uniform points on the curved surface of a cylinder around the z axis, on a new last axis."""
    angle = sample_uniform(-math.pi, math.pi, size, device)
    return torch.stack([radius * angle.cos(), radius * angle.sin(), sample_uniform(*h_range, size, device)], dim=-1)


def random_orientation(num: int, device: str) -> Tensor:
    """`num` quaternions, uniform over all rotations."""
    return normalize(torch.randn(num, 4, device=device))


def random_yaw_orientation(num: int, device: str) -> Tensor:
    """`num` quaternions of uniform turns about the z axis."""
    return quat_from_angle_axis(math.tau * torch.rand(num, device=device), torch.eye(3, device=device)[2])


def generate_random_rotation(rot_boundary: float = math.tau) -> Tensor:
    """One rotation matrix on the CPU, whose roll, pitch and yaw are uniform from 0 to `rot_boundary`."""
    return matrix_from_quat(quat_from_euler_xyz(*sample_uniform(0.0, rot_boundary, 3, "cpu")))


def generate_random_translation(pos_boundary: float = 1) -> Tensor:
    """One point on the CPU, uniform within `pos_boundary` of 0 on each axis."""
    return sample_uniform(-pos_boundary, pos_boundary, 3, "cpu")


def generate_random_transformation_matrix(pos_boundary: float = 1, rot_boundary: float = math.tau) -> Tensor:
    """One 4 x 4 pose from `generate_random_translation` and `generate_random_rotation`."""
    return make_pose(generate_random_translation(pos_boundary), generate_random_rotation(rot_boundary))
