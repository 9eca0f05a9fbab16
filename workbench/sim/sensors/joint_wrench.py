"""The wrench that each body takes from its parent joint."""

import numpy as np
import warp as wp

from workbench import warp_math as wm
from workbench.sim.engines.engine import WRENCH_OUTPUTS
from workbench.sim.engines.numbers import Numbers, get_vector
from workbench.sim.sensors.base import Sensor


@wp.kernel
def _to_joint_frame(
    # For each sensed body: its index in the asset, MuJoCo's id for it, and that for its root.
    bodies: wp.array[wp.vec3i],
    anchors: wp.array[wp.vec3],
    pose: wp.array2d[wp.transform],
    com: wp.array2d[wp.vec3],
    cfrc_int: Numbers,
    subtree_com: Numbers,
    xipos: Numbers,
    force: wp.array2d[wp.vec3],
    torque: wp.array2d[wp.vec3],
) -> None:
    i, k = wp.tid()
    body = bodies[k][0]
    # MuJoCo's torque comes first, and is about the centre of mass of the whole tree.
    pull = get_vector(cfrc_int, i, 6 * bodies[k][1] + 3)
    arm = get_vector(subtree_com, i, 3 * bodies[k][2]) - get_vector(xipos, i, 3 * bodies[k][1])
    twist = get_vector(cfrc_int, i, 6 * bodies[k][1]) + wp.cross(arm, pull)
    force[i, k] = wm.to_body(pose[i, body], pull)
    torque[i, k] = wm.to_body(pose[i, body], twist) + wp.cross(com[i, body] - anchors[k], force[i, k])


class JointWrenchSensor(Sensor):
    """`data.force` and `data.torque`, in the body's axes and about its joint's anchor. Zero after a reset."""

    def _set_up(self) -> None:
        for field, unit in (("force", "N"), ("torque", "N m")):
            self._allocate(field, [self.num_bodies], wp.vec3, labels=[self.body_names], frame="joint", unit=unit)
        model, bodies = self._physics.engine.model, np.array(self._bodies)
        ids = 1 + self._physics.places[self._asset.name].bodies.start + bodies
        anchors = np.where(model.body_jntnum[ids, None], model.jnt_pos[model.body_jntadr[ids]], 0.0)
        self._tables = [
            self.runtime.buffers.constant(np.column_stack([bodies, ids, model.body_rootid[ids]]), wp.vec3i).array,
            self.runtime.buffers.constant(anchors, wp.vec3).array,
        ]

    def update(self) -> None:
        engine, asset = self._physics.engine, self._asset.data
        inputs = [*self._tables, asset.body_link_pose_w.array, asset.body_com_pos_b.array]
        inputs += [engine[name] for name in WRENCH_OUTPUTS]
        wp.launch(_to_joint_frame, self.data.force.array.shape, inputs, [self.data.force.array, self.data.torque.array])
