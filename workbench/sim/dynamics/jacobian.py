"""The pose of a tool, which is a frame fixed to a body, and its Jacobian. Both are in the base's frame."""

import warp as wp

from workbench.runtime.all_cores import on_all_cores
from workbench.sim.dynamics.tree import JointTree, Tree, base_pose, in_base, motion
from workbench.utils.errors import ConfigError


@wp.struct
class Tool:
    body: int
    # Its position and quaternion in the body's frame.
    offset: wp.array[float]


@wp.func
def tool_pose_w(tree: Tree, tool: Tool, env: int) -> wp.transform:
    at = tool.offset
    offset = wp.transform(wp.vec3(at[0], at[1], at[2]), wp.quat(at[3], at[4], at[5], at[6]))
    return tree.body_pose[env, tool.body] * offset


@wp.func
def tool_pose(tree: Tree, tool: Tool, env: int) -> wp.transform:
    return in_base(tree, env, tool_pose_w(tree, tool, env))


@wp.func
def rotated(turn: wp.quat, vector: wp.spatial_vector) -> wp.spatial_vector:
    top = wp.quat_rotate(turn, wp.spatial_top(vector))
    return wp.spatial_vector(top, wp.quat_rotate(turn, wp.spatial_bottom(vector)))


@wp.func
def _velocity_at(tree: Tree, env: int, body: int, point: wp.vec3) -> wp.spatial_vector:
    pose = tree.body_pose[env, body]
    arm = point - pose.p - wp.quat_rotate(pose.q, tree.body_com[env, body])
    velocity = tree.body_vel[env, body]
    return velocity + wp.spatial_vector(wp.cross(wp.spatial_bottom(velocity), arm), wp.vec3())


@wp.func
def tool_velocity(tree: Tree, tool: Tool, env: int) -> wp.spatial_vector:
    """The rate at which `tool_pose` changes. It is 0 while the tool only moves along with the base."""
    point = tool_pose_w(tree, tool, env).p
    velocity = _velocity_at(tree, env, tool.body, point)
    if tree.root_pose:
        velocity -= _velocity_at(tree, env, 0, point)
    return rotated(wp.quat_inverse(base_pose(tree, env).q), velocity)


@on_all_cores(grain=100)
@wp.kernel
def _update(
    tree: Tree,
    tool: Tool,
    moves: wp.array[wp.bool],
    pose: wp.array[wp.transform],
    columns: wp.array2d[wp.spatial_vector],
) -> None:
    env, k = wp.tid()
    in_world = tool_pose_w(tree, tool, env)
    if k == 0:
        pose[env] = in_base(tree, env, in_world)
    column = wp.spatial_vector()
    if moves[k]:
        column = rotated(wp.quat_inverse(base_pose(tree, env).q), motion(tree, env, k, in_world.p))
    columns[env, k] = column


class Jacobian:
    """After `update`, `pose` is the tool's, and `columns` has its velocity for a speed of 1 in each joint."""

    def __init__(self, tree: JointTree, body: int, prefix: str) -> None:
        asset, buffers = tree.asset, tree.buffers
        carried = tree.carried()
        moves = carried[:, asset.carriers[body]]
        if not moves.any():
            moved = [name for name, at in zip(asset.body_names, asset.carriers, strict=True) if carried[:, at].any()]
            raise ConfigError(
                f"None of the joints {', '.join(tree.names)} moves '{asset.body_names[body]}'. "
                f"They move: {', '.join(moved)}."
            )
        self._tree, self._body, self._moves = tree, body, buffers.constant(moves, wp.bool).array
        envs, about = asset.num_instances, {"role": "scratch", "frame": "root"}
        self.pose = buffers.allocate(f"{prefix}pose", (envs,), wp.transform, unit="m", **about)
        self.columns = buffers.allocate(
            f"{prefix}jacobian", (envs, len(moves)), wp.spatial_vector, labels=[tree.names], unit="m, rad", **about
        )

    def tool(self, offset: wp.array) -> Tool:
        tool = Tool()
        tool.body, tool.offset = self._body, offset
        return tool

    def update(self, tool: Tool) -> None:
        outputs = [self.pose.array, self.columns.array]
        wp.launch(_update, self.columns.array.shape, [self._tree.arrays, tool, self._moves], outputs)
