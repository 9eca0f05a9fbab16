"""Poses as a position and a quaternion."""

import torch
from torch import Tensor

from workbench.math.quaternions import (
    axis_angle_from_quat,
    quat_apply,
    quat_apply_inverse,
    quat_from_rotation_vector,
    quat_inv,
    quat_mul,
)
from workbench.math.vectors import cross, normalize

__all__ = [
    "apply_delta_pose",
    "combine_frame_transforms",
    "compute_pose_error",
    "is_identity_pose",
    "rigid_body_twist_transform",
    "subtract_frame_transforms",
    "transform_points",
]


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


def apply_delta_pose(
    source_pos: Tensor, source_rot: Tensor, delta_pose: Tensor, eps: float = 1e-6
) -> tuple[Tensor, Tensor]:
    """A pose moved by a shift and a rotation vector, both in the parent's axes. A turn below `eps` is none."""
    return source_pos + delta_pose[..., :3], quat_mul(quat_from_rotation_vector(delta_pose[..., 3:6], eps), source_rot)


def rigid_body_twist_transform(v0: Tensor, w0: Tensor, t01: Tensor, q01: Tensor) -> tuple[Tensor, Tensor]:
    """A body's linear and angular velocity at frame 1 and in its axes, from those at frame 0 of the same body."""
    return quat_apply_inverse(q01, v0 + cross(w0, t01)), quat_apply_inverse(q01, w0)


def is_identity_pose(pos: Tensor, rot: Tensor) -> bool:
    """Whether all positions are zero and all quaternions are (0, 0, 0, 1), but for rounding."""
    return torch.allclose(pos, pos.new_zeros(())) and torch.allclose(rot, rot.new_tensor([0.0, 0.0, 0.0, 1.0]))


def transform_points(points: Tensor, pos: Tensor | None = None, quat: Tensor | None = None) -> Tensor:
    """Points, (P, 3) or (N, P, 3), rotated by `quat` and then shifted by `pos`. Each of those is one, or N."""
    if points.ndim not in (2, 3):
        raise ValueError(f"points must have shape (P, 3) or (N, P, 3), got {list(points.shape)}.")
    moved = points.clone() if quat is None else quat_apply(normalize(quat)[..., None, :], points)
    moved = moved if pos is None else moved + pos[..., None, :]
    return moved.squeeze(0) if moved.ndim > points.ndim else moved
