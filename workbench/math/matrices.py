"""Rotations as 3 x 3 matrices, and poses as 4 x 4 matrices."""

import math

import torch
from torch import Tensor

from workbench.math.quaternions import quat_apply, quat_box_minus, quat_from_angle_axis, quat_mul, quat_slerp
from workbench.math.vectors import normalize

__all__ = [
    "interpolate_poses",
    "interpolate_rotations",
    "make_pose",
    "matrix_from_euler",
    "matrix_from_quat",
    "pose_in_A_to_pose_in_B",
    "pose_inv",
    "quat_from_matrix",
    "transform_poses_from_frame_A_to_frame_B",
    "unmake_pose",
]

# A turn below this is not interpolated by its axis, which rounding makes unreliable [rad].
_SMALL_TURN = 0.05


def matrix_from_quat(quaternions: Tensor) -> Tensor:
    """Rotation matrices, (..., 3, 3)."""
    basis = torch.eye(3, dtype=quaternions.dtype, device=quaternions.device)
    return quat_apply(normalize(quaternions).unsqueeze(-2), basis).transpose(-1, -2)


def quat_from_matrix(matrix: Tensor) -> Tensor:
    """The quaternion whose largest part is positive. It is NaN for a matrix that is no rotation."""
    if list(matrix.shape[-2:]) != [3, 3]:
        raise ValueError(f"matrix must end in 3 x 3, got shape {list(matrix.shape)}.")
    # The outer product 4 q q^T is linear in the matrix. Its row with the largest diagonal entry gives q best.
    trace = (matrix[..., 0, 0] + matrix[..., 1, 1] + matrix[..., 2, 2])[..., None]
    twist = matrix - matrix.mT
    w_row = torch.cat(
        [torch.stack([twist[..., 2, 1], twist[..., 0, 2], twist[..., 1, 0]], dim=-1), 1.0 + trace], dim=-1
    )
    block = matrix + matrix.mT + (1.0 - trace[..., None]) * torch.eye(3, dtype=matrix.dtype, device=matrix.device)
    best, largest = w_row, w_row[..., 3:]
    for axis in range(3):
        row = torch.cat([block[..., axis, :], w_row[..., axis : axis + 1]], dim=-1)
        best = torch.where(row[..., axis : axis + 1] > largest, row, best)
        largest = torch.maximum(largest, row[..., axis : axis + 1])
    quat = best / (2.0 * largest.sqrt())
    is_rotation = (torch.linalg.vector_norm(quat, dim=-1, keepdim=True) - 1.0).abs() <= 2e-5
    return torch.where(is_rotation, quat, math.nan)


def matrix_from_euler(euler_angles: Tensor, convention: str) -> Tensor:
    """Three turns about the moving axes that `convention` names in order, such as 'XYZ' or 'ZXZ'."""
    if euler_angles.shape[-1:] != (3,):
        raise ValueError(f"euler_angles must have 3 numbers on its last axis, got shape {list(euler_angles.shape)}.")
    if len(convention) != 3 or set(convention) - set("XYZ") or convention[1] in convention[::2]:
        raise ValueError(f"convention must be three of X, Y and Z, with no two neighbours equal, got {convention!r}.")
    axes = torch.eye(3, dtype=euler_angles.dtype, device=euler_angles.device)
    a, b, c = (quat_from_angle_axis(euler_angles[..., k], axes["XYZ".index(name)]) for k, name in enumerate(convention))
    return matrix_from_quat(quat_mul(a, quat_mul(b, c)))


def make_pose(pos: Tensor, rot: Tensor) -> Tensor:
    """4 x 4 poses from positions and rotation matrices."""
    pos = torch.broadcast_tensors(pos, rot[..., 0])[0]
    last = torch.tensor([0.0, 0.0, 0.0, 1.0], dtype=pos.dtype, device=pos.device).expand(*pos.shape[:-1], 1, 4)
    return torch.cat([torch.cat([rot.expand(*pos.shape, 3), pos[..., None]], dim=-1), last], dim=-2)


def unmake_pose(pose: Tensor) -> tuple[Tensor, Tensor]:
    """The positions and the rotation matrices of 4 x 4 poses."""
    return pose[..., :3, 3], pose[..., :3, :3]


def pose_inv(pose: Tensor) -> Tensor:
    """The inverses of 4 x 4 poses."""
    position, turn = unmake_pose(pose)
    return make_pose(-(turn * position[..., None]).sum(dim=-2), turn.mT)


def pose_in_A_to_pose_in_B(pose_in_A: Tensor, pose_A_in_B: Tensor) -> Tensor:
    """A 4 x 4 pose that is given in frame A, as seen from frame B."""
    return pose_A_in_B @ pose_in_A


def transform_poses_from_frame_A_to_frame_B(src_poses: Tensor, frame_A: Tensor, frame_B: Tensor) -> Tensor:
    """The 4 x 4 poses that are to `frame_A` as `src_poses` are to `frame_B`."""
    return frame_A[None] @ pose_inv(frame_B) @ src_poses


def interpolate_rotations(R1: Tensor, R2: Tensor, num_steps: int, axis_angle: bool = True) -> Tensor:
    """`num_steps` + 1 evenly spaced rotation matrices from `R1` to `R2`.

    With `axis_angle`, all of them are `R2` if the two are less than 0.05 rad apart.
    """
    if num_steps < 1:
        raise ValueError(f"num_steps must be at least 1, got {num_steps}.")
    start, end = quat_from_matrix(R1), quat_from_matrix(R2)
    if axis_angle and quat_box_minus(end, start).norm() < _SMALL_TURN:
        return R2.repeat(num_steps + 1, 1, 1)
    return torch.stack([*(matrix_from_quat(quat_slerp(start, end, k / num_steps)) for k in range(num_steps)), R2])


def interpolate_poses(
    pose_1: Tensor, pose_2: Tensor, num_steps: int | None = None, step_size: float | None = None, perturb: bool = False
) -> tuple[Tensor, int]:
    """Two 4 x 4 poses with `num_steps` more between them, and that number, which `step_size` in metres can set.

    `perturb` moves the inner positions but the last by up to half a step along the line.
    """
    (start, first), (end, last) = unmake_pose(pose_1), unmake_pose(pose_2)
    if num_steps is None:
        if step_size is None or step_size <= 0.0:
            raise ValueError(f"Give num_steps, or a step_size above 0, got {step_size!r}.")
        num_steps = math.ceil(float((end - start).norm()) / step_size)
    if num_steps == 0:
        return torch.stack([pose_1, pose_2]), 0
    turns = interpolate_rotations(first, last, num_steps + 1)
    places = torch.arange(num_steps + 2, dtype=start.dtype, device=start.device)
    if perturb:
        places[1:-2] += torch.rand_like(places[1:-2]) - 0.5
    return make_pose(torch.lerp(start, end, places[:, None] / (num_steps + 1)), turns), num_steps
