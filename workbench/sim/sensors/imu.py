"""An accelerometer and a gyroscope, worked out from Tier 1."""

from collections.abc import Mapping
from typing import Any

import warp as wp

from workbench.sim.model.frames import checked_pose
from workbench.sim.model.parts import Part
from workbench.sim.sensors.base import BodySensor


@wp.kernel
def _measure(
    due: wp.array[wp.bool],
    body: int,
    offset: wp.transform,
    dt: float,
    gravity: wp.array[wp.vec3],
    down: wp.array[wp.vec3],
    poses: wp.array2d[wp.transform],
    velocities: wp.array2d[wp.spatial_vector],
    accelerations: wp.array2d[wp.spatial_vector],
    coms: wp.array2d[wp.vec3],
    pos_w: wp.array[wp.vec3],
    quat_w: wp.array[wp.quat],
    lin_acc_b: wp.array[wp.vec3],
    ang_vel_b: wp.array[wp.vec3],
    projected_gravity_b: wp.array[wp.vec3],
) -> None:
    env = wp.tid()
    if not due[env]:
        return
    pose = poses[env, body] * offset
    spin = wp.spatial_bottom(velocities[env, body])
    # The accelerations are differences over the last physics step, so they belong to its middle.
    middle = wp.quat_from_axis_angle(wp.normalize(spin), -0.5 * dt * wp.length(spin)) * poses[env, body].q
    arm = wp.quat_rotate(middle, offset.p - coms[env, body])
    at_com = wp.spatial_top(accelerations[env, body])
    turning = wp.cross(wp.spatial_bottom(accelerations[env, body]), arm) + wp.cross(spin, wp.cross(spin, arm))
    pos_w[env] = pose.p
    quat_w[env] = pose.q
    lin_acc_b[env] = wp.quat_rotate_inv(middle * offset.q, at_com + turning - gravity[env])
    ang_vel_b[env] = wp.quat_rotate_inv(pose.q, spin)
    projected_gravity_b[env] = wp.quat_rotate_inv(pose.q, down[env])


class Imu(BodySensor):
    """`data.lin_acc_b` is 0 in free fall and 9.81 upwards at rest. It and `data.ang_vel_b` are in the sensor's axes."""

    updates, on_one_body = "pose", True

    @classmethod
    def check(cls, cfg: Any, parts: Mapping[str, Part], has_terrain: bool) -> None:
        super().check(cfg, parts, has_terrain)
        checked_pose("offset", cfg.offset)

    def _set_up(self) -> None:
        data = self._asset.data
        read = [data.gravity_w, data.gravity_direction_w, data.body_link_pose_w, data.body_com_vel_w]
        read += [data.body_com_acc_w, data.body_com_pos_b]
        written = [
            self._allocate("pos_w", [], wp.vec3, frame="world", unit="m"),
            self._allocate("quat_w", [], wp.quat, frame="world"),
            self._allocate("lin_acc_b", [], wp.vec3, frame="sensor", unit="m/s²"),
            self._allocate("ang_vel_b", [], wp.vec3, frame="sensor", unit="rad/s"),
            self._allocate("projected_gravity_b", [], wp.vec3, frame="sensor"),
        ]
        mount = [self._bodies[0], wp.transform(*checked_pose("offset", self.cfg.offset)), self._physics.cfg.dt]
        self._arguments = [self.due, *mount, *(buffer.array for buffer in (*read, *written))]

    def update(self) -> None:
        wp.launch(_measure, self.runtime.num_envs, self._arguments)
