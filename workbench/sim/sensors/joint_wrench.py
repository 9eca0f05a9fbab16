"""The wrench that each body takes from its parent joint."""

import warp as wp

from workbench import warp_math as wm
from workbench.sim.engines.physics import Observable
from workbench.sim.sensors.base import Sensor


@wp.kernel
def _to_joint_frame(
    bodies: wp.array[int],
    joint_frames: wp.array[wp.transform],
    pose: wp.array2d[wp.transform],
    com: wp.array2d[wp.vec3],
    wrench_at_com: wp.array2d[wp.spatial_vector],
    force: wp.array2d[wp.vec3],
    torque: wp.array2d[wp.vec3],
) -> None:
    i, k = wp.tid()
    body = bodies[k]
    joint = joint_frames[k]
    pull = wm.to_body(pose[i, body], wp.spatial_top(wrench_at_com[i, body]))
    twist = wm.to_body(pose[i, body], wp.spatial_bottom(wrench_at_com[i, body]))
    force[i, k] = wm.to_body(joint, pull)
    torque[i, k] = wm.to_body(joint, twist + wp.cross(com[i, body] - joint.p, pull))


class JointWrenchSensor(Sensor):
    """`data.force` and `data.torque`, in the joint's frame and about its anchor. Zero after a reset."""

    observes = frozenset({Observable.BODY_PARENT_F})

    def _set_up(self) -> None:
        for field, unit in (("force", "N"), ("torque", "N m")):
            self._allocate(field, [self.num_bodies], wp.vec3, labels=[self.body_names], frame="joint", unit=unit)
        model, first = self._physics.model, self._physics.places[self._asset.name].bodies.start
        children, frames = model.joint_child.numpy().tolist(), model.joint_X_c.numpy()
        own = [frames[children.index(first + body)] for body in self._bodies]
        self._tables = [
            self.runtime.buffers.constant(self._bodies).array,
            self.runtime.buffers.constant(own, wp.transform).array,
        ]

    def update(self) -> None:
        physics, asset = self._physics, self._asset.data
        wrench = physics.per_env(physics.observables.body_parent_f)[:, physics.places[self._asset.name].bodies]
        inputs = [*self._tables, asset.body_link_pose_w.array, asset.body_com_pos_b.array, wrench]
        wp.launch(_to_joint_frame, self.data.force.array.shape, inputs, [self.data.force.array, self.data.torque.array])
