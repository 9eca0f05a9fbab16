"""A pinhole camera in each env, with a ray for each pixel."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from workbench.sim.cfg import values
from workbench.sim.cfg.rays import CameraCfg, PinholeCameraCfg
from workbench.sim.model.frames import checked_pose
from workbench.sim.model.parts import Part
from workbench.sim.sensors.base import Sensor
from workbench.sim.sensors.rays import rendering
from workbench.sim.sensors.rays.rendering import FROM_ROS, TILE_HEIGHT, TILE_WIDTH
from workbench.sim.sensors.rays.targets import TERRAIN, Targets, choose, cones_around, own_bodies
from workbench.sim.sensors.rays.tracing import BUNDLE
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError, lookup, require_choice

DEPTHS = ("distance_to_image_plane", "depth", "distance_to_camera")
SEGMENTATIONS = ("semantic_segmentation", "instance_id_segmentation_fast")
_DATA_TYPES = ("rgb", "normals", *DEPTHS, *SEGMENTATIONS)
_MAX_SIDE = 2048


def _lens(cfg: CameraCfg) -> Any:
    lens, spawn = rendering.Lens(), cfg.spawn
    if not isinstance(spawn, PinholeCameraCfg):
        raise ConfigError(f"spawn must be a PinholeCameraCfg, got {spawn!r}.")
    sides = [getattr(cfg, side) for side in ("width", "height")]
    if not all(
        type(side) is not bool and isinstance(side, int | np.integer) and 0 < side <= _MAX_SIDE for side in sides
    ):
        raise ConfigError(
            f"width and height must be whole numbers from 1 to {_MAX_SIDE}, got {sides[0]!r} x {sides[1]!r}."
        )
    lens.width, lens.height = map(int, sides)
    focal = checks.number("focal_length", spawn.focal_length, above=0.0)
    across = lens.width * focal / checks.number("horizontal_aperture", spawn.horizontal_aperture, above=0.0)
    down = across
    if spawn.vertical_aperture is not None:
        down = lens.height * focal / checks.number("vertical_aperture", spawn.vertical_aperture, above=0.0)
    lens.focal = wp.vec2(*(checks.number("The focal length in pixels", f, above=1e-6) for f in (across, down)))
    near, far = checks.interval("clipping_range", spawn.clipping_range, at_least=0.0)
    lens.near, lens.far = near, checks.number("The far end of clipping_range", far, above=near)
    behaviors = {"none": math.inf, "max": far, "zero": 0.0}
    lens.no_depth = lookup("depth_clipping_behavior", cfg.depth_clipping_behavior, behaviors)
    lens.background = wp.vec3(*values.color("background_color", cfg.background_color))
    return lens


def _offset(cfg: CameraCfg) -> wp.transform:
    """The camera's pose on its parent, in ROS's convention."""
    if not isinstance(cfg.offset, CameraCfg.OffsetCfg):
        raise ConfigError(f"offset must be a CameraCfg.OffsetCfg, got {cfg.offset!r}.")
    pose, from_ros = checked_pose("offset", cfg.offset), lookup("convention", cfg.offset.convention, FROM_ROS)
    return wp.transform(wp.vec3(*pose[:3]), wp.quat(*pose[3:]) * wp.quat_inverse(wp.quat(*from_ros)))


def _cones(lens: Any) -> np.ndarray:
    """One around the corners of each tile, row by row."""
    xs = (np.arange(0, lens.width + TILE_WIDTH, TILE_WIDTH) - lens.width / 2.0) / lens.focal[0]
    ys = (np.arange(0, lens.height + TILE_HEIGHT, TILE_HEIGHT) - lens.height / 2.0) / lens.focal[1]
    rays = np.stack(np.broadcast_arrays(xs, ys[:, None], 1.0), axis=2)
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    corners = np.stack([rays[:-1, :-1], rays[:-1, 1:], rays[1:, :-1], rays[1:, 1:]], axis=2).reshape(-1, 4, 3)
    return cones_around(np.zeros_like(corners), corners)


def _labels(parts: Mapping[str, Part]) -> dict[str, list[str]]:
    """For each kind of segmentation, what its numbers stand for."""
    bodies = [f"{asset}/{body}" for asset, part in parts.items() for body in own_bodies(part)]
    return {kind: ["BACKGROUND", TERRAIN, *things] for kind, things in zip(SEGMENTATIONS, (parts, bodies), strict=True)}


def _info(data_type: str, labels: dict[str, list[str]]) -> dict[str, Any] | None:
    """In Isaac Lab's form."""
    if data_type == "semantic_segmentation":
        return {"idToLabels": {number: {"class": name} for number, name in enumerate(labels[data_type])}}
    return {"idToLabels": dict(enumerate(labels[data_type]))} if data_type in labels else None


class Camera(Sensor):
    """`data.output` has an image for each data type, as (envs, height, width, channels)."""

    updates, costly, needs_asset = "pose", True, False

    @classmethod
    def check(cls, cfg: Any, parts: Mapping[str, Part], has_terrain: bool) -> None:
        if cfg.asset_name is not None:
            names.find_one(cfg.body_names, parts[cfg.asset_name].body_names, "body")
        elif cfg.body_names != CameraCfg.body_names:
            raise ConfigError("A camera with asset_name=None is fixed in its env, so it takes no body_names.")
        if not isinstance(cfg.data_types, list | tuple) or not cfg.data_types:
            raise ConfigError(f"data_types must list some of {', '.join(_DATA_TYPES)}, got {cfg.data_types!r}.")
        for data_type in cfg.data_types:
            require_choice("data type", data_type, _DATA_TYPES)
        choose(cfg.targets, parts, has_terrain)
        _lens(cfg)
        _offset(cfg)

    def _set_up(self) -> None:
        cfg = self.cfg
        self._lens, self._offset, self._body = _lens(cfg), _offset(cfg), None
        if cfg.asset_name is not None:
            self._body = self._asset.data.body_link_pose_w.array[:, self._asset.find_bodies(cfg.body_names)[0][0]]
        self.image_shape = height, width = self._lens.height, self._lens.width
        self.runtime.require_memory(3 * height * width * len(set(cfg.data_types)))
        self._pose = [self._allocate("pos_w", [], wp.vec3, frame="world", unit="m").array]
        self._pose += [self._allocate(f"quat_w_{name}", [], wp.quat, frame="world").array for name in FROM_ROS]
        fx, fy = self._lens.focal
        matrices = self._allocate("intrinsic_matrices", [], wp.mat33, unit="px")
        matrices.assign([[fx, 0.0, width / 2.0], [0.0, fy, height / 2.0], [0.0, 0.0, 1.0]])
        self._images = self._allocate_images()
        # The tangents of half its field of view, across and down.
        self.half_view, self.labels = (width / 2.0 / fx, height / 2.0 / fy), _labels(self._physics.parts)
        self.output = {name: self._buffers[name] for name in cfg.data_types}
        vars(self.data).update(
            image_shape=self.image_shape,
            output=self.output,
            info={name: _info(name, self.labels) for name in cfg.data_types},
        )
        cones = _cones(self._lens)
        self._threads = self.runtime.num_envs, len(cones) * BUNDLE
        self._targets = Targets(self._physics, self.name, cfg.targets, self._pose[0], cones, visual=True)

    def _allocate_images(self) -> Any:
        images = rendering.Images()
        for name in dict.fromkeys(self.cfg.data_types):
            field = "distance_to_image_plane" if name == "depth" else name
            about: dict[str, Any] = {"unit": "m", "frame": "sensor", "open_limits": True} if name in DEPTHS else {}
            if name == "rgb":
                buffer = self._allocate(name, [*self.image_shape, 3], wp.uint8, labels=[None, None, "rgb"])
            elif name == "normals":
                buffer = self._allocate(name, [*self.image_shape, 3], float, labels=[None, None, "xyz"], frame="world")
            elif getattr(images, field) is None:
                buffer = self._allocate(name, [*self.image_shape, 1], float if name in DEPTHS else int, **about)
            else:  # under its other name
                self._alias(name, getattr(images, field), **about)
                continue
            setattr(images, field, buffer.array)
        return images

    def _watched(self) -> list[wp.array]:
        return self._targets.watched()

    def update(self) -> None:
        self._render(self._body, self._offset)

    def picture(self, position: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The first env's colours as seen from `position` in the world, upright and with `target` in the middle."""
        ahead = (target - position) / np.linalg.norm(target - position)
        right = np.cross(ahead, (0.0, 0.0, 1.0)) / np.linalg.norm(ahead[:2])
        turn = wp.quat_from_matrix(wp.mat33(np.stack([right, np.cross(ahead, right), ahead], axis=1)))
        self.due.fill_(True)
        self._render(None, wp.transform(wp.vec3(*position - self._physics.state.frames.numpy()[0]), turn))
        return self.output["rgb"].numpy()[0]

    def _render(self, body: wp.array | None, offset: wp.transform) -> None:
        env_origins, turns = self._physics.state.frames, self.data.quat_w_ros.array
        wp.launch(rendering.follow, len(self.due), [self.due, body, env_origins, offset], self._pose)
        view = self._targets.place(self.due, turns, turns)
        wp.launch(rendering.render, self._threads, [self.due, self._lens, turns, env_origins, view, self._images])
