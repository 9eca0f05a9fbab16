"""Gathers what is stored of a step into one row per env, inside the graph."""

from functools import partial
from typing import Any

import torch
import warp as wp

from workbench.envs.base import Env
from workbench.envs.outputs import observation_buffers
from workbench.probes.attachment import Attachment
from workbench.probes.travel.tape import SIGNALS, Segment, Track
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.bundle import BufferBundle, BundleEntry, element, present
from workbench.runtime.capture.program import Stage
from workbench.sim.appearance import scenery_shapes
from workbench.sim.geometry import GOAL_POSES, MARKED_FIELDS, SCENERY_POSITION, per_env_names, sensor_marks
from workbench.utils.errors import ConfigError

# With these, every Tier-2 value of a past step can be derived, and the figures of its motion.
_OF_ASSETS = (
    *("root_link_pose_w", "root_com_vel_w", "body_link_pose_w", "body_com_vel_w"),
    *("joint_pos", "joint_vel", "body_com_pos_b", "gravity_direction_w"),
    "applied_torque",
)
_OF_ENV = (
    "action/input",
    "reward/values",
    "reward/weighted",
    "reward/total",
    "termination/values",
    "env/episode_length",
    "env/steps_lived",
    "env/blown_up",
)
# Of the sensors in the 3D view, those that take only a few numbers to draw.
_KEPT_MARKS = ("imu", "links", "camera")
# In a scene with a camera, an observation group that is this wide holds images, and would crowd out the other steps.
_IMAGE_WIDTH = 1024


@wp.kernel
def _gather(sources: wp.array[BundleEntry], lanes: int, row: wp.array2d[float]) -> None:
    env, index, lane = wp.tid()
    source = sources[index]
    for column in range(lane, source.size, lanes):
        row[env, source.start + column] = element(source, env, column)


class StepCollector:
    """Fills `row` in two parts: the simulation and the terms before the step's resets, the observations after."""

    def __init__(self, env: Env) -> None:
        self.env, self._attachment = env, Attachment(env)
        self._buffers: list[list[Buffer]] = []
        marks = sensor_marks(env.scene)
        small = {name: mark["kind"] for name, mark in marks.items() if mark["kind"] in _KEPT_MARKS}
        self._drawn = [f"{name}/{field}" for name, kind in small.items() for field in MARKED_FIELDS[kind]]
        self._drawn += [SCENERY_POSITION] if scenery_shapes(env.scene.physics.engine.model) else []
        self._drawn += [f"{name}/current_contact_time" for name in env.scene.sensors]
        self._has_camera = any(mark["kind"] == "camera" for mark in marks.values())
        self._fit()
        self._attachment.add(post_step=partial(self._stages, 0), post_observation=partial(self._stages, 1))

    def _fit(self) -> None:
        """Lay the row out anew if the buffers to store have changed, as when a term or a signal is added."""
        env, entries, prefix = self.env, self.env.buffers.entries, self._attachment.prefix
        names = [*_OF_ENV, *(f"{asset}/{field}" for asset in env.scene.assets for field in _OF_ASSETS)]
        names += [name for name in entries if name.startswith("command/") and name.endswith("/published")]
        names += [*self._drawn, *per_env_names(env.scene)]
        groups = observation_buffers(env.buffers).values()
        kept = [group for group in groups if not (self._has_camera and group.shape[1] >= _IMAGE_WIDTH)]
        signals = [buffer for name, buffer in entries.items() if name.startswith(SIGNALS)]
        buffers = [present(env.buffers, names), [*kept, *signals, *present(env.buffers, [GOAL_POSES])]]
        if buffers != self._buffers:
            first = BufferBundle(buffers[0])
            self._buffers, self._sources = buffers, (first, BufferBundle(buffers[1], first.end))
            self.tracks = {
                buffer.name: Track(start, tuple(buffer.element_labels()), buffer.unit)
                for sources in self._sources
                for buffer, start in zip(sources.buffers, sources.starts, strict=True)
            }
            env.buffers.release(prefix)
            self.row = env.buffers.allocate(prefix + "row", (env.num_envs, self._sources[1].end), role="scratch")

    def _stages(self, which: int) -> list[Stage]:
        return [Stage(("store step", "store observations")[which], "scene", partial(self._run, which))]

    def _run(self, which: int) -> None:
        before = self._buffers
        self._fit()
        # If a term has edited the env halfway through this step, the row is new, and its first part is filled again.
        for sources in self._sources[which if before is self._buffers else 0 : which + 1]:
            if sources.buffers:
                wp.launch(_gather, sources.dim, [sources.array, sources.lanes, self.row.array])

    def store(self, segments: list[Segment], step: int, room: int, **opening: Any) -> None:
        """Add the step just taken to the last segment.

        A new segment, with `room` for that many steps, is begun if the step does not fit or `opening` gives its fields.
        """
        last = segments[-1] if segments else None
        if opening or last is None or last.count == len(last.rows) or last.tracks is not self.tracks:
            with torch.inference_mode(False):  # which a trainer may be in
                if last is not None and last.count < len(last.rows):
                    last.rows = last.rows[: last.count].clone()
                last = Segment(step, self.tracks, self.row.tensor.new_empty((room, *self.row.shape)), **opening)
            segments.append(last)
        last.rows[last.count].copy_(self.row.tensor)
        last.count += 1

    def require_attached(self) -> None:
        """Once it is closed, its row no longer follows the env, and storing it would repeat one old step."""
        if not self._attachment.attached:
            raise ConfigError("The timeline is closed, so its steps can be read but not simulated again.")

    def close(self) -> None:
        self._attachment.close()
