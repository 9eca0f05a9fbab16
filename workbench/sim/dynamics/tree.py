"""How each of an asset's joints moves what hangs from it, in the present pose."""

from collections.abc import Sequence

import numpy as np
import warp as wp

from workbench.sim.assets.rigid_object import RigidObject
from workbench.sim.physics import Physics
from workbench.sim.state.arrays import HINGE, SLIDE


@wp.struct
class Tree:
    body_pose: wp.array2d[wp.transform]
    body_vel: wp.array2d[wp.spatial_vector]
    body_com: wp.array2d[wp.vec3]
    # The scene's coordinates, since those of the asset leave out its ball joints.
    joint_q: wp.array2d[float]
    # The base is the root. A root that is moved by joints has none, and then the base is at the env's origin.
    root_pose: wp.array[wp.transform]
    origin: wp.array[wp.vec3]
    # MuJoCo's ids of the chosen joints, by which the other arrays are indexed.
    joints: wp.array[int]
    kind: wp.array[int]
    body: wp.array[int]
    coord: wp.array[int]
    last_of_body: wp.array[int]
    # These are of the whole scene, in which the asset's joints start at `first`.
    first: int
    axis: wp.array2d[wp.vec3]
    anchor: wp.array2d[wp.vec3]


@wp.func
def base_pose(tree: Tree, env: int) -> wp.transform:
    if tree.root_pose:
        return tree.root_pose[env]
    return wp.transform(tree.origin[env], wp.quat_identity())


@wp.func
def in_base(tree: Tree, env: int, pose: wp.transform) -> wp.transform:
    base = base_pose(tree, env)
    return wp.transform(wp.quat_rotate_inv(base.q, pose.p - base.p), wp.quat_inverse(base.q) * pose.q)


@wp.func
def motion(tree: Tree, env: int, index: int, point: wp.vec3) -> wp.spatial_vector:
    """The velocity at `point` of what a chosen joint carries, when it moves at 1. All is in the world's frame."""
    joint = tree.joints[index]
    q = tree.joint_q[env]
    position = tree.body_pose[env, tree.body[joint]].p - point
    turn = tree.body_pose[env, tree.body[joint]].q
    # The body's later joints have moved it away from this one's axis, so they are undone.
    for later in range(tree.last_of_body[joint], joint, -1):
        c = tree.coord[later]
        if tree.kind[later] == SLIDE:
            position -= wp.quat_rotate(turn, tree.axis[env, tree.first + later]) * q[c]
        else:
            position += wp.quat_rotate(turn, tree.anchor[env, tree.first + later])
            if tree.kind[later] == HINGE:
                turn = turn * wp.quat_from_axis_angle(tree.axis[env, tree.first + later], -q[c])
            else:
                turn = turn * wp.quat(-q[c], -q[c + 1], -q[c + 2], q[c + 3])
            position -= wp.quat_rotate(turn, tree.anchor[env, tree.first + later])
    axis = wp.quat_rotate(turn, tree.axis[env, tree.first + joint])
    if tree.kind[joint] == SLIDE:
        return wp.spatial_vector(axis, wp.vec3())
    position += wp.quat_rotate(turn, tree.anchor[env, tree.first + joint])
    return wp.spatial_vector(wp.cross(position, axis), axis)


class JointTree:
    """Some of an asset's joints, in rising order."""

    def __init__(self, physics: Physics, asset: RigidObject, joints: Sequence[int]) -> None:
        self.asset, self.part, self.buffers = asset, physics.parts[asset.name], physics.runtime.buffers
        self.indices, self.names = list(joints), [asset.joint_names[joint] for joint in joints]
        model, first = self.part.model, physics.places[asset.name].joint
        self.joints = np.array(self.part.joints)[self.indices]
        self._arrays = tree = Tree()
        tree.body_pose, tree.joint_q = asset.data.body_link_pose_w.array, physics.state.joint_q
        tree.body_vel, tree.body_com = asset.data.body_com_vel_w.array, asset.data.body_com_pos_b.array
        tree.origin = physics.state.frames
        if asset.base != "jointed":
            tree.root_pose = asset.data.root_link_pose_w.array
        for name, values in {
            "joints": self.joints,
            "kind": model.jnt_type,
            "body": model.jnt_bodyid - 1,
            "coord": physics.addresses.coords[first : first + model.njnt],
            "last_of_body": (model.body_jntadr + model.body_jntnum - 1)[model.jnt_bodyid],
        }.items():
            setattr(tree, name, self.buffers.constant(values).array)
        tree.first, self._table = first, physics.joints

    @property
    def arrays(self) -> Tree:
        """What kernels take. Ask at each launch: the axes move to other arrays when each env first gets its own."""
        self._arrays.axis, self._arrays.anchor = self._table.axis, self._table.anchor
        return self._arrays

    def carried(self) -> np.ndarray:
        """[joint, body]: whether the joint moves that body of the file."""
        model = self.part.model
        below = np.eye(model.nbody, dtype=bool)
        for body in range(1, model.nbody):
            below[:, body] |= below[:, model.body_parentid[body]]
        return below[model.jnt_bodyid[self.joints], 1:]
