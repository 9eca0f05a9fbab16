"""Torch helpers for terms. Quaternions are (x, y, z, w), on the last axis; leading axes broadcast."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

__all__ = [
    "axis_angle_from_quat",
    "combine_frame_transforms",
    "compute_pose_error",
    "euler_xyz_from_quat",
    "matrix_from_quat",
    "normalize",
    "quat_apply",
    "quat_apply_inverse",
    "quat_apply_yaw",
    "quat_conjugate",
    "quat_error_magnitude",
    "quat_from_angle_axis",
    "quat_from_euler_xyz",
    "quat_inv",
    "quat_mul",
    "quat_unique",
    "sample_gaussian",
    "sample_log_uniform",
    "sample_uniform",
    "scale_transform",
    "subtract_frame_transforms",
    "unscale_transform",
    "wrap_to_pi",
    "yaw_quat",
]

Size = int | Sequence[int]


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.cross(*torch.broadcast_tensors(a, b))


def normalize(x: Tensor, eps: float = 1e-9) -> Tensor:
    """Unit vectors along the last axis; zero stays zero."""
    return x / x.norm(dim=-1, keepdim=True).clamp(min=eps)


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


def quat_conjugate(q: Tensor) -> Tensor:
    """The inverse of a unit quaternion."""
    return torch.cat([-q[..., :3], q[..., 3:]], dim=-1)


def quat_inv(q: Tensor, eps: float = 1e-9) -> Tensor:
    """The inverse of a quaternion of any length."""
    return quat_conjugate(q) / q.square().sum(dim=-1, keepdim=True).clamp(min=eps)


def quat_unique(q: Tensor) -> Tensor:
    """The same rotation with w >= 0."""
    return torch.where(q[..., 3:] < 0.0, -q, q)


def quat_mul(q1: Tensor, q2: Tensor) -> Tensor:
    """The rotation `q2` followed by `q1`."""
    v1, w1, v2, w2 = q1[..., :3], q1[..., 3:], q2[..., :3], q2[..., 3:]
    return torch.cat([w1 * v2 + w2 * v1 + _cross(v1, v2), w1 * w2 - (v1 * v2).sum(dim=-1, keepdim=True)], dim=-1)


def quat_apply(quat: Tensor, vec: Tensor) -> Tensor:
    """Rotate `vec` from the body frame into the world."""
    axis, w = quat[..., :3], quat[..., 3:]
    return vec + 2.0 * _cross(axis, _cross(axis, vec) + w * vec)


def quat_apply_inverse(quat: Tensor, vec: Tensor) -> Tensor:
    """Rotate `vec` from the world into the body frame."""
    return quat_apply(quat_conjugate(quat), vec)


def quat_apply_yaw(quat: Tensor, vec: Tensor) -> Tensor:
    """Rotate `vec` by the yaw of `quat` alone."""
    return quat_apply(yaw_quat(quat), vec)


def matrix_from_quat(quaternions: Tensor) -> Tensor:
    """Rotation matrices, (..., 3, 3)."""
    basis = torch.eye(3, dtype=quaternions.dtype, device=quaternions.device)
    return quat_apply(normalize(quaternions).unsqueeze(-2), basis).transpose(-1, -2)


def quat_from_angle_axis(angle: Tensor, axis: Tensor) -> Tensor:
    """The turn by `angle` about `axis`, which need not have unit length."""
    half = 0.5 * angle.unsqueeze(-1)
    return torch.cat([normalize(axis) * half.sin(), half.cos()], dim=-1)


def quat_from_euler_xyz(roll: Tensor, pitch: Tensor, yaw: Tensor) -> Tensor:
    """Roll about x, then pitch about y, then yaw about z, all fixed axes."""
    x, y, z = torch.eye(3, dtype=roll.dtype, device=roll.device)
    return quat_mul(
        quat_from_angle_axis(yaw, z), quat_mul(quat_from_angle_axis(pitch, y), quat_from_angle_axis(roll, x))
    )


def euler_xyz_from_quat(quat: Tensor, wrap_to_2pi: bool = False) -> tuple[Tensor, Tensor, Tensor]:
    """Roll, pitch and yaw: the inverse of `quat_from_euler_xyz`."""
    x, y, z, w = quat.unbind(dim=-1)
    roll = torch.atan2(2.0 * (w * x + y * z), 1.0 - 2.0 * (x * x + y * y))
    pitch = torch.asin((2.0 * (w * y - x * z)).clamp(-1.0, 1.0))
    yaw = torch.atan2(2.0 * (w * z + x * y), 1.0 - 2.0 * (y * y + z * z))
    if wrap_to_2pi:
        return roll % math.tau, pitch % math.tau, yaw % math.tau
    return roll, pitch, yaw


def yaw_quat(quat: Tensor) -> Tensor:
    """The part of a rotation that is about the world's z axis."""
    half = 0.5 * euler_xyz_from_quat(quat)[2]
    zero = torch.zeros_like(half)
    return torch.stack([zero, zero, half.sin(), half.cos()], dim=-1)


def axis_angle_from_quat(quat: Tensor) -> Tensor:
    """The rotation vector of the shorter way round."""
    quat = quat_unique(quat)
    return normalize(quat[..., :3], 1e-20) * 2.0 * torch.atan2(quat[..., :3].norm(dim=-1, keepdim=True), quat[..., 3:])


def quat_error_magnitude(q1: Tensor, q2: Tensor) -> Tensor:
    """The angle between two orientations, in [0, pi]."""
    return axis_angle_from_quat(quat_mul(q1, quat_conjugate(q2))).norm(dim=-1)


def combine_frame_transforms(
    t01: Tensor, q01: Tensor, t12: Tensor | None = None, q12: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Frame 2 in frame 0, from frame 1 in 0 and frame 2 in 1."""
    return t01 if t12 is None else t01 + quat_apply(q01, t12), q01 if q12 is None else quat_mul(q01, q12)


def subtract_frame_transforms(
    t01: Tensor, q01: Tensor, t02: Tensor | None = None, q02: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Frame 2 in frame 1, from both in frame 0."""
    q10 = quat_inv(q01)
    return quat_apply(q10, -t01 if t02 is None else t02 - t01), q10 if q02 is None else quat_mul(q10, q02)


def compute_pose_error(
    t01: Tensor, q01: Tensor, t02: Tensor, q02: Tensor, rot_error_type: str = "axis_angle"
) -> tuple[Tensor, Tensor]:
    """What takes pose 1 to pose 2, in frame 0. The rotation is an 'axis_angle' vector or a 'quat'."""
    if rot_error_type not in ("axis_angle", "quat"):
        raise ValueError(f"rot_error_type must be 'axis_angle' or 'quat', got {rot_error_type!r}.")
    turn = quat_mul(q02, quat_inv(q01))
    return t02 - t01, turn if rot_error_type == "quat" else axis_angle_from_quat(turn)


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
