"""Bodies' poses and velocities from the joint state.

Each body has a thread that walks down from its root. That repeats work, but unlike Newton's `eval_fk`
no thread waits for another, and all envs read one small table of joints.
"""

from typing import Any

import newton
import numpy as np
import warp as wp
from newton._src.sim.articulation import eval_joint_motion

from workbench.runtime.buffers.registry import Registry

_FREE = int(newton.JointType.FREE)


@wp.struct
class _Tree:
    # [body, depth]: the joints from the root down to the body, then -1. All indices are those of the first env.
    chains: wp.array2d[int]
    joint_type: wp.array[int]
    joint_child: wp.array[int]
    joint_q_start: wp.array[int]
    joint_qd_start: wp.array[int]
    joint_dof_dim: wp.array2d[int]
    joint_axis: wp.array[wp.vec3]
    joint_X_c: wp.array[wp.transform]


@wp.kernel
def _walk(
    tree: _Tree,
    mounts: wp.array2d[wp.transform],
    com: wp.array2d[wp.vec3],
    joint_q: wp.array2d[float],
    joint_qd: wp.array2d[float],
    body_q: wp.array2d[wp.transform],
    body_qd: wp.array2d[wp.spatial_vector],
) -> None:
    env, body = wp.tid()
    pose = wp.transform_identity()
    # In world axes; the linear velocity is that of the link's origin.
    linear = wp.vec3()
    angular = wp.vec3()
    for depth in range(tree.chains.shape[1]):
        joint = tree.chains[body, depth]
        if joint < 0:
            break
        motion, speed = eval_joint_motion(
            tree.joint_type[joint],
            tree.joint_q_start[joint],
            tree.joint_qd_start[joint],
            tree.joint_dof_dim[joint, 0],
            tree.joint_dof_dim[joint, 1],
            joint_q[env],
            joint_qd[env],
            tree.joint_axis,
        )
        # Only a root is mounted differently from env to env.
        mount = mounts[wp.where(depth == 0, env, 0), joint]
        to_child = wp.transform_inverse(tree.joint_X_c[joint])
        local = mount * motion * to_child
        axes = pose.q * mount.q
        reach = wp.quat_rotate(pose.q, local.p)
        pose = wp.transform(pose.p + reach, pose.q * local.q)
        # A joint turns its child about the anchor, or if it is free about the centre of mass.
        pivot = tree.joint_X_c[joint].p
        if tree.joint_type[joint] == _FREE:
            pivot = com[env, tree.joint_child[joint]]
        turn = wp.quat_rotate(axes, wp.spatial_bottom(speed))
        slide = wp.quat_rotate(axes, wp.spatial_top(speed))
        linear += wp.cross(angular, reach) + slide - wp.cross(turn, wp.quat_rotate(pose.q, pivot))
        angular += turn
    body_q[env, body] = pose
    body_qd[env, body] = wp.spatial_vector(linear + wp.cross(angular, wp.quat_rotate(pose.q, com[env, body])), angular)


def _chains(model: Any, envs: int) -> np.ndarray:
    parents, children, owners = (
        array.numpy()[: model.joint_count // envs].tolist()
        for array in (model.joint_parent, model.joint_child, model.joint_articulation)
    )
    above = {child: joint for joint, child in enumerate(children) if owners[joint] >= 0}  # the others close loops

    def chain(body: int) -> list[int]:
        return [*chain(parents[above[body]]), above[body]] if body >= 0 else []

    chains = [chain(body) for body in range(model.body_count // envs)]
    depth = max(map(len, chains))
    return np.array([joints + [-1] * (depth - len(joints)) for joints in chains])


class Kinematics:
    """Call it to bring the bodies of `state` up to date."""

    def __init__(self, buffers: Registry, model: Any, state: Any, envs: int) -> None:
        tree = _Tree()
        for field in _Tree.vars:  # type: ignore[attr-defined]
            setattr(
                tree,
                field,
                buffers.constant(_chains(model, envs)).array if field == "chains" else getattr(model, field),
            )
        arrays = (model.joint_X_p, model.body_com, state.joint_q, state.joint_qd, state.body_q, state.body_qd)
        self._shape = (envs, model.body_count // envs)
        self._arguments = [tree, *(array.reshape((envs, -1)) for array in arrays)]

    def __call__(self) -> None:
        wp.launch(_walk, self._shape, self._arguments)
