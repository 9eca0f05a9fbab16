"""Rotations as quaternions."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from workbench.math.vectors import cross, normalize

__all__ = [
    "axis_angle_from_quat",
    "convert_quat",
    "default_orientation",
    "euler_xyz_from_quat",
    "quat_apply",
    "quat_apply_inverse",
    "quat_apply_yaw",
    "quat_box_minus",
    "quat_box_plus",
    "quat_conjugate",
    "quat_error_magnitude",
    "quat_from_angle_axis",
    "quat_from_euler_xyz",
    "quat_inv",
    "quat_mul",
    "quat_rotate",
    "quat_rotate_inverse",
    "quat_slerp",
    "quat_unique",
    "yaw_quat",
]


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
    return torch.cat([w1 * v2 + w2 * v1 + cross(v1, v2), w1 * w2 - (v1 * v2).sum(dim=-1, keepdim=True)], dim=-1)


def quat_apply(quat: Tensor, vec: Tensor) -> Tensor:
    """Rotate `vec` from the body frame into the world."""
    axis, w = quat[..., :3], quat[..., 3:]
    return vec + 2.0 * cross(axis, cross(axis, vec) + w * vec)


def quat_apply_inverse(quat: Tensor, vec: Tensor) -> Tensor:
    """Rotate `vec` from the world into the body frame."""
    return quat_apply(quat_conjugate(quat), vec)


def quat_apply_yaw(quat: Tensor, vec: Tensor) -> Tensor:
    """Rotate `vec` by the yaw of `quat` alone."""
    return quat_apply(yaw_quat(quat), vec)


def quat_from_angle_axis(angle: Tensor, axis: Tensor) -> Tensor:
    """The turn by `angle` about `axis`, which need not have unit length."""
    half = 0.5 * angle.unsqueeze(-1)
    vector = normalize(axis) * half.sin()
    return torch.cat([vector, half.cos().expand_as(vector[..., :1])], dim=-1)


def quat_from_euler_xyz(roll: Tensor, pitch: Tensor, yaw: Tensor) -> Tensor:
    """Roll about x, then pitch about y, then yaw about z, all fixed axes."""
    x, y, z = torch.eye(3, dtype=roll.dtype, device=roll.device).unbind()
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


def axis_angle_from_quat(quat: Tensor, eps: float = 1e-6) -> Tensor:
    """The rotation vector of the shorter way round. Below `eps`, an angle counts as equal to its sine."""
    quat = quat_unique(quat)
    angle = 2.0 * torch.atan2(torch.linalg.vector_norm(quat[..., :3], dim=-1, keepdim=True), quat[..., 3:])
    return torch.where(angle > eps, normalize(quat[..., :3], 1e-20) * angle, 2.0 * quat[..., :3])


def quat_error_magnitude(q1: Tensor, q2: Tensor) -> Tensor:
    """The angle between two orientations, in [0, pi]."""
    return torch.linalg.vector_norm(quat_box_minus(q1, q2), dim=-1)


def quat_rotate(q: Tensor, v: Tensor) -> Tensor:
    """An older name of `quat_apply`."""
    return quat_apply(q, v)


def quat_rotate_inverse(q: Tensor, v: Tensor) -> Tensor:
    """An older name of `quat_apply_inverse`."""
    return quat_apply_inverse(q, v)


def quat_from_rotation_vector(vector: Tensor, eps: float) -> Tensor:
    angle = torch.linalg.vector_norm(vector, dim=-1)
    return quat_from_angle_axis(torch.where(angle > eps, angle, 0.0), vector)


def quat_box_minus(q1: Tensor, q2: Tensor) -> Tensor:
    """The rotation vector, in the world's axes, that turns `q2` into `q1`."""
    return axis_angle_from_quat(quat_mul(q1, quat_conjugate(q2)))


def quat_box_plus(q: Tensor, delta: Tensor, eps: float = 1e-6) -> Tensor:
    """`q` turned by the rotation vector `delta`, in the world's axes, with w >= 0. A turn below `eps` is none."""
    return quat_unique(quat_mul(quat_from_rotation_vector(delta, eps), q))


def quat_slerp(q1: Tensor, q2: Tensor, tau: float) -> Tensor:
    """The share `tau` of the shorter turn from `q1` to `q2`. At 1 it is `q2` as given."""
    if isinstance(tau, int | float) and tau == 1.0:
        return q2
    return quat_mul(quat_from_rotation_vector(tau * quat_box_minus(q2, q1), 0.0), q1)


def convert_quat(quat: Any, to: str = "xyzw") -> Any:
    """Move w to the end ('xyzw') or to the front ('wxyz'), in a tensor or a NumPy array."""
    if to not in ("xyzw", "wxyz"):
        raise ValueError(f"to must be 'xyzw' or 'wxyz', got {to!r}.")
    quat = quat if isinstance(quat, np.ndarray) else torch.as_tensor(quat)
    if quat.shape[-1:] != (4,):
        raise ValueError(f"quat must have 4 numbers on its last axis, got shape {list(quat.shape)}.")
    return quat[..., [1, 2, 3, 0] if to == "xyzw" else [3, 0, 1, 2]]


def default_orientation(num: int, device: str) -> Tensor:
    """`num` quaternions that do not rotate."""
    return torch.tensor([0.0, 0.0, 0.0, 1.0], device=device).repeat(num, 1)
