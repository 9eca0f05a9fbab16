"""The poses of some frames as seen from another."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import warp as wp

from workbench.sim.assets.tiers import Slice
from workbench.sim.cfg.sensors import FrameTransformerCfg
from workbench.sim.model.frames import checked_pose
from workbench.sim.model.parts import Part
from workbench.sim.sensors.base import BodySensor
from workbench.utils import names
from workbench.utils.errors import ConfigError, lookup


class _Mount(NamedTuple):
    asset: str
    body: int
    offset: tuple[float, ...]


@wp.kernel
def _transform(
    due: wp.array[wp.bool],
    # The source comes first, and then the targets.
    bodies: wp.array[int],
    offsets: wp.array[wp.transform],
    poses: wp.array2d[wp.transform],
    source_pose_w: wp.array[wp.transform],
    target_pose_w: wp.array2d[wp.transform],
    target_pose_source: wp.array2d[wp.transform],
) -> None:
    env, k = wp.tid()
    if due[env]:
        source = poses[env, bodies[0]] * offsets[0]
        target = poses[env, bodies[1 + k]] * offsets[1 + k]
        back = wp.quat_inverse(source.q)
        target_pose_w[env, k] = target
        target_pose_source[env, k] = wp.transform(wp.quat_rotate(back, target.p - source.p), back * target.q)
        if k == 0:
            source_pose_w[env] = source


def _targets(cfg: FrameTransformerCfg, parts: Mapping[str, Part]) -> dict[str, _Mount]:
    frames, kind, found = cfg.target_frames, FrameTransformerCfg.FrameCfg, dict[str, _Mount]()
    if not (isinstance(frames, list | tuple) and frames and all(isinstance(frame, kind) for frame in frames)):
        raise ConfigError(f"target_frames must be a list of FrameTransformerCfg.FrameCfg, got {frames!r}.")
    for frame in frames:
        known, offset = lookup("asset", frame.asset_name, parts).body_names, checked_pose("offset", frame.offset)
        for body in names.find(frame.body_names, known, "body"):
            if (name := str(frame.name or known[body])) in found:
                raise ConfigError(f"Two targets are named '{name}'. Give each a frame of its own, with another name.")
            found[name] = _Mount(frame.asset_name, body, offset)
    return found


class FrameTransformer(BodySensor):
    """`data` has `source_pose_w`, `target_pose_w` and `target_pose_source`, each also as `_pos_` and `_quat_`."""

    updates, on_one_body = "pose", True

    @classmethod
    def check(cls, cfg: Any, parts: Mapping[str, Part], has_terrain: bool) -> None:
        super().check(cfg, parts, has_terrain)
        checked_pose("source_frame_offset", cfg.source_frame_offset)
        _targets(cfg, parts)

    def _set_up(self) -> None:
        physics, constant = self._physics, self.runtime.buffers.constant
        targets = _targets(self.cfg, physics.parts)
        source = _Mount(self._asset.name, self._bodies[0], checked_pose("offset", self.cfg.source_frame_offset))
        mounts = [source, *targets.values()]
        bodies = constant([physics.places[mount.asset].bodies.start + mount.body for mount in mounts])
        offsets = constant([mount.offset for mount in mounts], wp.transform)
        self._arguments = [self.due, bodies.array, offsets.array, physics.state.body_q]
        vars(self.data)["target_frame_names"] = list(targets)
        for field, labels, frame in (
            ("source_{}_w", [], "world"),
            ("target_{}_w", [list(targets)], "world"),
            ("target_{}_source", [list(targets)], "source"),
        ):
            shape = list(map(len, labels))
            pose = self._allocate(field.format("pose"), shape, wp.transform, labels=labels, frame=frame, unit="m")
            self._arguments.append(pose.array)
            for part, start, dtype in ((field.format("pos"), 0, wp.vec3), (field.format("quat"), 3, wp.quat)):
                self._buffers[part] = Slice(f"{self.name}/{part}", pose, start, dtype)

    def update(self) -> None:
        wp.launch(_transform, self.data.target_pose_w.array.shape, self._arguments)
