"""The wrench that each body takes from its parent joint."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from workbench import warp_math as wm
from workbench.sim.engines.engine import WRENCH_OUTPUTS, Sensing
from workbench.sim.engines.numbers import Numbers, get_vector
from workbench.sim.model.parts import Part
from workbench.sim.sensors.base import BodySensor
from workbench.sim.state.arrays import Joints


@wp.kernel
def _to_joint_frame(
    due: wp.array[wp.bool],
    # For each sensed body: its index in the asset, MuJoCo's id for it, and that for its root.
    bodies: wp.array[wp.vec3i],
    # Where it is measured: at the anchor of the joint with this id, or else at the pose on the body.
    joint_ids: wp.array[int],
    poses_b: wp.array[wp.transform],
    joints: Joints,
    pose: wp.array2d[wp.transform],
    com: wp.array2d[wp.vec3],
    cfrc_int: Numbers,
    subtree_com: Numbers,
    xipos: Numbers,
    force: wp.array2d[wp.vec3],
    torque: wp.array2d[wp.vec3],
) -> None:
    i, k = wp.tid()
    if not due[i]:
        return
    body = bodies[k][0]
    # MuJoCo's torque comes first, and is about the centre of mass of the whole tree.
    pull = get_vector(cfrc_int, i, 6 * bodies[k][1] + 3)
    arm = get_vector(subtree_com, i, 3 * bodies[k][2]) - get_vector(xipos, i, 3 * bodies[k][1])
    twist = get_vector(cfrc_int, i, 6 * bodies[k][1]) + wp.cross(arm, pull)
    linear = wm.to_body(pose[i, body], pull)
    anchor = poses_b[k].p
    if joint_ids[k] >= 0:
        anchor = joints.anchor[i, joint_ids[k]]
    angular = wm.to_body(pose[i, body], twist) + wp.cross(com[i, body] - anchor, linear)
    force[i, k] = wp.quat_rotate_inv(poses_b[k].q, linear)
    torque[i, k] = wp.quat_rotate_inv(poses_b[k].q, angular)


class JointWrenchSensor(BodySensor):
    """`data.force` and `data.torque`, in the body's axes and about its joint's anchor. Zero after a reset.

    A frame has the wrench of the body that it is fixed to, in its own axes and about its own origin.
    """

    @classmethod
    def ask(cls, cfg: Any, parts: Mapping[str, Part], sensing: Sensing) -> None:
        sensing.wrenches = True

    def _set_up(self) -> None:
        for field, unit in (("force", "N"), ("torque", "N m")):
            self._allocate(field, [self.num_bodies], wp.vec3, labels=[self.body_names], frame="joint", unit=unit)
        part, model = self._physics.parts[self._asset.name], self._physics.engine.model
        bodies = np.array(part.carriers)[self._bodies]
        ids = self._physics.places[self._asset.name].body + bodies
        poses = [(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)] * (part.model.nbody - 1) + [frame.pose for frame in part.frames]
        self._tables = [
            self.due,
            self.runtime.buffers.constant(np.column_stack([bodies, ids, model.body_rootid[ids]]), wp.vec3i).array,
            self.runtime.buffers.constant(np.where(bodies == self._bodies, model.body_jntadr[ids], -1)).array,
            self.runtime.buffers.constant(np.array(poses)[self._bodies], wp.transform).array,
            self._physics.joints,
        ]

    def update(self) -> None:
        engine, asset = self._physics.engine, self._asset.data
        inputs = [*self._tables, asset.body_link_pose_w.array, asset.body_com_pos_b.array]
        inputs += [engine[name] for name in WRENCH_OUTPUTS]
        wp.launch(_to_joint_frame, self.data.force.array.shape, inputs, [self.data.force.array, self.data.torque.array])
