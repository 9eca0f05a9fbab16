"""The mass matrix of some joints, and the efforts with which they hold against gravity. All other joints are locked."""

import numpy as np
import warp as wp

from workbench.runtime.all_cores import on_all_cores
from workbench.sim.dynamics import tendons
from workbench.sim.dynamics.tree import JointTree, Tree, motion


@wp.struct
class _Bodies:
    mass: wp.array2d[float]
    inertia: wp.array2d[wp.mat33]
    gravity: wp.array[wp.vec3]
    # The share of each body's weight that the engine cancels already.
    compensated: wp.array2d[float]
    armature: wp.array2d[float]
    # For each chosen joint: its column of `armature`, the bodies that it moves, and the chosen joints above it.
    dof: wp.array[int]
    carried: wp.array2d[wp.bool]
    above: wp.array2d[wp.bool]
    rotors: wp.array2d[float]


@on_all_cores(grain=50)
@wp.kernel
def _update(tree: Tree, bodies: _Bodies, matrix: wp.array3d[float], holding: wp.array2d[float]) -> None:
    env, k = wp.tid()
    # The momentum of all that the joint carries when it moves at 1, about a point near it to keep float32 precise.
    point = tree.body_pose[env, tree.body[tree.joints[k]]].p
    own = motion(tree, env, k, point)
    spin = wp.spatial_bottom(own)
    momentum = wp.spatial_vector()
    effort = float(0.0)
    for body in range(bodies.carried.shape[1]):
        if bodies.carried[k, body]:
            pose = tree.body_pose[env, body]
            arm = pose.p - point + wp.quat_rotate(pose.q, tree.body_com[env, body])
            linear = bodies.mass[env, body] * (wp.spatial_top(own) + wp.cross(spin, arm))
            angular = wp.quat_rotate(pose.q, bodies.inertia[env, body] @ wp.quat_rotate_inv(pose.q, spin))
            momentum += wp.spatial_vector(linear, angular + wp.cross(arm, linear))
            effort -= (1.0 - bodies.compensated[env, body]) * wp.dot(linear, bodies.gravity[env])
    holding[env, k] = effort
    matrix[env, k, k] = wp.dot(own, momentum) + bodies.rotors[k, k] + bodies.armature[env, bodies.dof[k]]
    # Of two joints on one chain, the lower one writes both entries. Those of other pairs never change.
    for other in range(matrix.shape[1]):
        if bodies.above[k, other]:
            entry = wp.dot(motion(tree, env, other, point), momentum) + bodies.rotors[k, other]
            matrix[env, k, other] = entry
            matrix[env, other, k] = entry


def _rotors(tree: JointTree) -> np.ndarray:
    """What the armatures of the file's actuators and fixed tendons add to the matrix."""
    model, kept = tree.part.model, tree.part.drives.kept
    of_actuators = [[actuator.moments.get(joint, 0.0) for joint in tree.indices] for actuator in kept]
    moments = np.vstack([tendons.coefficients(model)[:, tree.joints], *of_actuators])
    return moments.T * np.concatenate([model.tendon_armature, model.actuator_armature[: len(kept)]]) @ moments


class MassMatrix:
    """After `update`, `matrix` and `gravity` are those of each env's present pose, inertias and gravity."""

    def __init__(self, tree: JointTree, prefix: str) -> None:
        model, data, buffers = tree.part.model, tree.asset.data, tree.buffers
        carried, rotors = tree.carried(), _rotors(tree)
        above = carried[:, model.jnt_bodyid[tree.joints] - 1].T & (tree.joints[None] < tree.joints[:, None])
        self._tree, self._bodies = tree, _Bodies()
        for name, array in {
            "mass": data.body_mass.array,
            "inertia": data.body_inertia.array,
            "gravity": data.gravity_w.array,
            "compensated": tree.asset.model_field("body_gravcomp").array,
            "armature": tree.asset.model_field("dof_armature").array,
            "dof": buffers.constant(model.jnt_dofadr[tree.joints]).array,
            "carried": buffers.constant(carried, wp.bool).array,
            "above": buffers.constant(above, wp.bool).array,
            "rotors": buffers.constant(rotors, float).array,
        }.items():
            setattr(self._bodies, name, array)
        shape, labels = (tree.asset.num_instances, *rotors.shape), [tree.names, tree.names]
        self.matrix = buffers.allocate(
            f"{prefix}mass_matrix", shape, float, rotors, role="scratch", labels=labels, unit="kg m² or kg"
        )
        self.gravity = buffers.allocate(
            f"{prefix}gravity_efforts", shape[:2], role="scratch", labels=labels[:1], unit="N m or N"
        )

    def update(self) -> None:
        outputs = [self.matrix.array, self.gravity.array]
        wp.launch(_update, self.gravity.array.shape, [self._tree.arrays, self._bodies], outputs)
