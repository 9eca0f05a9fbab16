"""Observations of a camera's images."""

from collections.abc import Sequence
from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench import math
from workbench.mdp.common import Env, Floats, Table, number, positive
from workbench.runtime.buffers.buffer import Buffer
from workbench.sim.sensors.rays.camera import DEPTHS, SEGMENTATIONS, Camera
from workbench.terms.base import ManagerTermBase, term_of
from workbench.terms.decorators import io_descriptor, live_settings, warp_form
from workbench.terms.entity import SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils.errors import ConfigError, lookup, require_choice

__all__ = ["image_depth", "image_normals", "image_rgb", "image_segmentation"]

_CAMERA = SceneEntityCfg("tiled_camera")


def _image(env: Env, params: dict[str, Any], kinds: Sequence[str]) -> Buffer:
    name, data_type = params["sensor_cfg"].name, params.get("data_type", kinds[0])
    if params["frame_stack"] != 1:
        raise ConfigError("frame_stack must be 1. To stack frames, set the term's history_length.")
    cameras = {name: sensor for name, sensor in env.scene.sensors.items() if isinstance(sensor, Camera)}
    require_choice("data type", data_type, kinds)
    images = lookup("camera", name, cameras).output
    if data_type not in images:
        raise ConfigError(f"The camera '{name}' has no '{data_type}'. Its data_types are: {', '.join(images)}.")
    return images[data_type]


def _arranged(images: Tensor, channel_first: bool) -> Tensor:
    return images.movedim(-1, 1) if channel_first else images


@wp.kernel
def _sum_rows(image: wp.array4d[wp.uint8], mean: wp.array[wp.vec2], sums: wp.array2d[wp.vec3]) -> None:
    i, row = wp.tid()
    total = wp.vec3()
    for column in range(wp.where(mean[0][0] == 0.0, image.shape[2], 0)):
        pixel = image[i, row, column]
        total += wp.vec3(float(pixel[0]), float(pixel[1]), float(pixel[2]))
    sums[i, row] = total


@wp.kernel
def _means(sums: wp.array2d[wp.vec3], width: int, mean: wp.array[wp.vec2], means: wp.array[wp.vec3]) -> None:
    i = wp.tid()
    total = wp.vec3()
    for row in range(sums.shape[1]):
        total += sums[i, row]
    means[i] = wp.where(mean[0][0] == 0.0, total / (255.0 * float(width * sums.shape[1])), wp.vec3(mean[0][1]))


@wp.func
def _pixel_and_channel(k: int, pixels: int, channel_first: bool) -> tuple[int, int]:
    return wp.where(channel_first, k % pixels, k // 3), wp.where(channel_first, k // pixels, k % 3)


@wp.kernel
def _image_rgb(image: wp.array4d[wp.uint8], means: wp.array[wp.vec3], channel_first: bool, out: Table) -> None:
    i, k = wp.tid()
    pixel, channel = _pixel_and_channel(k, image.shape[1] * image.shape[2], channel_first)
    value = float(image[i, pixel // image.shape[2], pixel % image.shape[2], channel])
    if means:
        value = value / 255.0 - means[i][channel]
    out[i, k] = value


def _optional_mean(term: Term, name: str, value: Any) -> list[float]:
    """Whether there is one, and its value."""
    return [0.0, 0.0] if value is None else [1.0, *number(term, name, value)]


@io_descriptor()
@live_settings(mean=_optional_mean)
class image_rgb(ManagerTermBase):
    """A camera's colours. With `normalize` they are scaled to 0..1, less `mean` or else each channel's own mean."""

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self.image = _image(env, cfg.params, ["rgb"])
        self.sums = self.allocate("row_sums", self.image.shape[1:2], wp.vec3, role="scratch")
        self.means = self.allocate("means", (), wp.vec3, role="scratch")

    def _launch(self, env: Env, out: wp.array, normalize: bool, channel_first: bool, **_others: Any) -> None:
        image, sums, means = self.image.array, self.sums.array, self.means.array
        if normalize:
            mean = term_of(self).live["params.mean"][0].array.reshape((1, 2)).view(wp.vec2)
            wp.launch(_sum_rows, sums.shape, [image, mean, sums])
            wp.launch(_means, means.shape, [sums, image.shape[2], mean, means])
        wp.launch(_image_rgb, out.shape, [image, means if normalize else None, channel_first, out])

    @warp_form(_launch)
    def __call__(
        self,
        env: Env,
        sensor_cfg: SceneEntityCfg = _CAMERA,
        data_type: str = "rgb",
        normalize: bool = True,
        mean: float | None = None,
        channel_first: bool = False,
        frame_stack: int = 1,
    ) -> Tensor:
        images = self.image.torch.float()
        if normalize:
            images = images / 255.0
            images = images - (images.mean(dim=(1, 2), keepdim=True) if mean is None else mean)
        return _arranged(images, channel_first)


@wp.kernel
def _image_depth(
    image: wp.array4d[float],
    pixel_scale: Table,
    far: float,
    normalize: bool,
    invalid_value: Floats,
    max_depth: Floats,
    tanh_scale: Floats,
    out: Table,
) -> None:
    i, k = wp.tid()
    depth = image[i, k // image.shape[2], k % image.shape[2], 0] * pixel_scale[k // image.shape[2], k % image.shape[2]]
    if not wp.isfinite(depth):
        depth = wp.where(normalize, invalid_value[0], far)
    if normalize and max_depth[0] > 0.0:
        depth = wp.min(depth, max_depth[0]) / max_depth[0]
    elif normalize and tanh_scale[0] > 0.0:
        depth = wp.tanh(depth / tanh_scale[0]) - 0.5
    out[i, k] = depth


def _optional_scale(term: Term, name: str, value: Any) -> list[float]:
    if term.params["max_depth"] is not None and term.params["tanh_scale"] is not None:
        raise ConfigError("Give max_depth or tanh_scale, and not both.")
    return [0.0] if value is None else positive(term, name, value)


@io_descriptor(units="m, unless rescaled")
class image_depth(ManagerTermBase):
    """A camera's depths, which are always finite.

    With `normalize`, an infinite one counts as `invalid_value`, and all are then clipped to `max_depth` and divided by
    it, or mapped to tanh(depth / `tanh_scale`) - 0.5. Without, it counts as the far end of the clipping range.
    `convert_perspective_to_orthogonal` turns a 'distance_to_camera' into one from the image plane first.
    """

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self.image = _image(env, cfg.params, DEPTHS)
        camera, scale = env.scene[cfg.params["sensor_cfg"].name], torch.ones(self.image.shape[1:3])
        self.far = float(camera.cfg.spawn.clipping_range[1])
        if cfg.params["convert_perspective_to_orthogonal"] and cfg.params["data_type"] == "distance_to_camera":
            scale = math.orthogonalize_perspective_depth(
                scale[..., None], camera.data.intrinsic_matrices.torch[0].cpu()
            )
        self.pixel_scale = env.buffers.constant(scale.reshape(self.image.shape[1:3]).numpy(), float)

    @warp_form(_image_depth, over="out", max_depth=_optional_scale, tanh_scale=_optional_scale)
    def __call__(
        self,
        env: Env,
        sensor_cfg: SceneEntityCfg = _CAMERA,
        data_type: str = "distance_to_image_plane",
        normalize: bool = True,
        invalid_value: float = 0.0,
        max_depth: float | None = None,
        tanh_scale: float | None = None,
        channel_first: bool = False,
        frame_stack: int = 1,
        convert_perspective_to_orthogonal: bool = False,
    ) -> Tensor:
        depth = self.image.torch * self.pixel_scale.torch[..., None]
        depth = torch.where(depth.isfinite(), depth, invalid_value if normalize else self.far)
        if normalize and max_depth is not None:
            depth = depth.clamp(max=max_depth) / max_depth
        elif normalize and tanh_scale is not None:
            depth = (depth / tanh_scale).tanh() - 0.5
        return _arranged(depth, channel_first)


@wp.kernel
def _image_segmentation(image: wp.array4d[int], out: Table) -> None:
    i, k = wp.tid()
    out[i, k] = float(image[i, k // image.shape[2], k % image.shape[2], 0])


@io_descriptor()
class image_segmentation(ManagerTermBase):
    """For each pixel of a camera, the number of the asset or the body that it shows. `normalize` leaves it as it is."""

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self.image = _image(env, cfg.params, SEGMENTATIONS)

    @warp_form(_image_segmentation, over="out")
    def __call__(
        self,
        env: Env,
        sensor_cfg: SceneEntityCfg = _CAMERA,
        data_type: str = "semantic_segmentation",
        channel_first: bool = False,
        frame_stack: int = 1,
        normalize: bool = True,
    ) -> Tensor:
        return _arranged(self.image.torch.float(), channel_first)


@wp.kernel
def _image_normals(image: wp.array4d[float], normalize: bool, channel_first: bool, out: Table) -> None:
    i, k = wp.tid()
    pixel, channel = _pixel_and_channel(k, image.shape[1] * image.shape[2], channel_first)
    value = image[i, pixel // image.shape[2], pixel % image.shape[2], channel]
    out[i, k] = wp.where(normalize, 0.5 * value + 0.5, value)


@io_descriptor()
class image_normals(ManagerTermBase):
    """The surface normals that a camera sees, in the world's axes, or 0. `normalize` maps -1..1 to 0..1."""

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self.image = _image(env, cfg.params, ["normals"])

    @warp_form(_image_normals, over="out")
    def __call__(
        self,
        env: Env,
        sensor_cfg: SceneEntityCfg = _CAMERA,
        normalize: bool = True,
        channel_first: bool = False,
        frame_stack: int = 1,
    ) -> Tensor:
        return _arranged(0.5 * self.image.torch + 0.5 if normalize else self.image.torch, channel_first)
