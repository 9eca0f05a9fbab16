"""Depth images, projections and cameras' axes.

A depth image is (H, W) or (H, W, 1), with or without a batch axis in front. Intrinsics are one 3 x 3 matrix, or N.
"""

import math

import torch
from torch import Tensor

from workbench.math.matrices import matrix_from_quat, quat_from_matrix
from workbench.math.vectors import cross, normalize

__all__ = [
    "convert_camera_frame_orientation_convention",
    "create_rotation_matrix_from_view",
    "orthogonalize_perspective_depth",
    "project_points",
    "unproject_depth",
]

# In each convention's own axes, as columns: the image's right, the image's top, and the way behind the camera.
_CONVENTIONS = {
    "opengl": [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
    "ros": [[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, -1.0]],
    "world": [[0.0, 0.0, -1.0], [-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
}
# An eye nearer to its target than this has no direction of view [m].
_TOO_NEAR = 1e-5


def _images(depth: Tensor) -> Tensor:
    """As (N, H, W), or (H, W) for one image."""
    images = depth[..., 0] if depth.ndim > 2 and depth.shape[-1] == 1 else depth
    if images.ndim not in [2, 3]:
        raise ValueError(f"depth must be (H, W) or (H, W, 1), or a batch of those, got shape {list(depth.shape)}.")
    return images


def _rays(images: Tensor, intrinsics: Tensor) -> Tensor:
    """For each pixel, the point that it shows at a depth of 1: (..., H, W, 3)."""
    k = intrinsics[..., None, None]
    rows, columns = torch.arange(images.shape[-2]).to(images), torch.arange(images.shape[-1]).to(images)
    y = (rows[:, None] - k[..., 1, 2, :, :]) / k[..., 1, 1, :, :]
    x = (columns - k[..., 0, 2, :, :] - k[..., 0, 1, :, :] * y) / k[..., 0, 0, :, :]
    return torch.stack([x, y.expand_as(x), torch.ones_like(x)], dim=-1)


def orthogonalize_perspective_depth(depth: Tensor, intrinsics: Tensor) -> Tensor:
    """Distances from the image plane, from distances to the camera, in the same shape."""
    images = _images(depth)
    return (images / torch.linalg.vector_norm(_rays(images, intrinsics), dim=-1)).reshape(depth.shape)


def unproject_depth(depth: Tensor, intrinsics: Tensor, is_ortho: bool = True) -> Tensor:
    """The pixels as points in the camera's frame, (P, 3) or (N, P, 3), column by column.

    The depths are from the image plane or, without `is_ortho`, from the camera.
    """
    images = _images(depth if is_ortho else orthogonalize_perspective_depth(depth, intrinsics))
    points = (_rays(images, intrinsics) * images[..., None]).transpose(-3, -2).flatten(-3, -2)
    return points.squeeze(0) if points.ndim > images.ndim else points


def project_points(points: Tensor, intrinsics: Tensor) -> Tensor:
    """The column, the row and the depth of points in the camera's frame, (P, 3) or (N, P, 3)."""
    seen = points @ intrinsics.mT
    pixels = torch.cat([seen[..., :2] / seen[..., 2:], points[..., 2:].expand_as(seen[..., 2:])], dim=-1)
    return pixels.squeeze(0) if pixels.ndim > points.ndim else pixels


def convert_camera_frame_orientation_convention(
    orientation: Tensor, origin: str = "opengl", target: str = "ros"
) -> Tensor:
    """The quaternion of the same camera with other axes.

    'opengl' looks along -z with y up, 'ros' along z with y down, and 'world' along x with z up.
    """
    for name in (origin, target):
        if name not in _CONVENTIONS:
            raise ValueError(f"A camera's convention must be one of {', '.join(_CONVENTIONS)}, got {name!r}.")
    if origin == target:
        return orientation.clone()
    before, after = (orientation.new_tensor(_CONVENTIONS[name]) for name in (origin, target))
    return quat_from_matrix(matrix_from_quat(orientation) @ (before @ after.T))


def create_rotation_matrix_from_view(eyes: Tensor, targets: Tensor, up_axis: str = "Z", device: str = "cpu") -> Tensor:
    """The 'opengl' axes of upright cameras at `eyes` that look at `targets`, or NaN where the two coincide.

    A camera that looks exactly along `up_axis` has the world's x axis at the top of its image.
    """
    if up_axis not in ("Y", "Z"):
        raise ValueError(f"up_axis must be 'Y' or 'Z', got {up_axis!r}.")
    away, axes = (eyes - targets).to(device), torch.eye(3, dtype=eyes.dtype, device=device)
    back = normalize(away)
    right = cross(axes["XYZ".index(up_axis)], back)
    right = normalize(torch.where(right.norm(dim=-1, keepdim=True) > 5e-8, right, cross(axes[0], back)))
    has_view = away.norm(dim=-1) >= _TOO_NEAR
    return torch.where(has_view[..., None, None], torch.stack([right, cross(back, right), back], dim=-1), math.nan)
