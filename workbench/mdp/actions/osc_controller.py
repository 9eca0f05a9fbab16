"""Operational-space control: from a command to a goal, and from there to joint efforts, in the base's frame."""

import warp as wp

from workbench.mdp.actions import osc_settings as at
from workbench.mdp.actions.task_space import commanded_pose, pose_error
from workbench.mdp.common import Floats, Ids, Poses, Table, Vectors
from workbench.runtime.all_cores import on_all_cores
from workbench.sim.dynamics import matrices as mx
from workbench.sim.dynamics.jacobian import Tool, rotated, tool_pose, tool_velocity
from workbench.sim.dynamics.matrices import Matrix, Vector
from workbench.sim.dynamics.tree import Tree, base_pose, in_base


@wp.struct
class Task:
    settings: Floats
    # Where each part starts in the command, or -1 if the command lacks it.
    pose: int
    wrench: int
    stiffness: int
    damping_ratio: int
    relative: bool
    # The task frame in the world, unless it is the base's.
    frame_w: Poses
    # What `set_goal` leaves for `set_efforts`: the command, the task frame, and the tool's goal.
    command: Table
    frame: Poses
    goal: Poses


@wp.struct
class Arm:
    # The tool's pose and Jacobian, and the dynamics of the chosen joints.
    pose: Poses
    jacobian: wp.array2d[wp.spatial_vector]
    mass: wp.array3d[float]
    gravity: Table
    # The chosen joints' columns in the arrays below. The posture is at 0 unless one of the next two is given.
    columns: Ids
    joint_pos: Table
    joint_vel: Table
    default_pos: Table
    limits: wp.array2d[wp.vec2]
    # The normal force on the body in the world's frame, if a sensor measures it.
    contact: Vectors
    # [env, joint]: room for a row of the mass matrix, and then a column of the Jacobian.
    rows: wp.array3d[wp.float64]


@wp.func
def _clamp_six(command: Floats, first: int, settings: Floats, limits: int) -> None:
    if first >= 0:
        for k in range(first, first + 6):
            if not wp.isnan(command[k]):
                command[k] = wp.clamp(command[k], settings[limits], settings[limits + 1])


@wp.kernel
def set_goal(
    actions: Table,
    first: int,
    scale_of_element: Ids,
    position: Floats,
    orientation: Floats,
    wrench: Floats,
    stiffness: Floats,
    damping_ratio: Floats,
    tree: Tree,
    tool: Tool,
    task: Task,
) -> None:
    env = wp.tid()
    command = task.command[env]
    scales = wp.vector(position[0], orientation[0], wrench[0], stiffness[0], damping_ratio[0])
    for k in range(command.shape[0]):
        command[k] = actions[env, first + k] * scales[scale_of_element[k]]
    _clamp_six(command, task.stiffness, task.settings, at.STIFFNESS_LIMITS)
    _clamp_six(command, task.damping_ratio, task.settings, at.DAMPING_RATIO_LIMITS)
    frame = wp.transform_identity()
    if task.frame_w:
        frame = in_base(tree, env, task.frame_w[env])
    goal = tool_pose(tree, tool, env)
    if task.pose >= 0:
        goal = frame * commanded_pose(command, task.pose, task.relative, wp.transform_inverse(frame) * goal)
    task.frame[env] = frame
    task.goal[env] = goal


@wp.func
def _along(axes: wp.quat, factors: wp.spatial_vector, vector: wp.spatial_vector) -> wp.spatial_vector:
    """`vector`, scaled along each of the task frame's axes."""
    return rotated(axes, wp.cw_mul(factors, rotated(wp.quat_inverse(axes), vector)))


@wp.func
def _gain(task: Task, env: int, in_command: int, in_settings: int) -> wp.spatial_vector:
    if in_command >= 0:
        return mx.six_at(task.command[env], in_command)
    return mx.six_at(task.settings, in_settings)


@wp.func
def _acceleration(task: Task, env: int, pose: wp.transform, velocity: wp.spatial_vector) -> wp.spatial_vector:
    stiffness = wp.cw_mul(mx.six_at(task.settings, at.MOTION_AXES), _gain(task, env, task.stiffness, at.STIFFNESS))
    damping = _gain(task, env, task.damping_ratio, at.DAMPING_RATIO)
    for k in range(6):
        damping[k] = 2.0 * wp.sqrt(stiffness[k]) * damping[k]
    axes = task.frame[env].q
    return _along(axes, stiffness, pose_error(pose, task.goal[env])) - _along(axes, damping, velocity)


@wp.func
def _contact_wrench(task: Task, env: int, exerted: wp.vec3) -> wp.spatial_vector:
    frame = task.frame[env]
    wanted = rotated(frame.q, mx.six_at(task.command[env], task.wrench))
    force = wp.spatial_top(wanted)
    wanted += wp.spatial_vector(wp.vec3(), wp.cross(frame.p, force))
    # No sensor measures the torque, so its loop stays open.
    error = wp.spatial_vector(force - exerted, wp.vec3())
    wanted += _along(frame.q, mx.six_at(task.settings, at.WRENCH_STIFFNESS), error)
    return _along(frame.q, mx.six_at(task.settings, at.WRENCH_AXES), wanted)


@wp.func
def _inverse_inertia(arm: Arm, env: int) -> Matrix:
    """J M^-1 J^T, by Gaussian elimination of [M, J^T]. M is symmetric, so the part above its diagonal is enough."""
    count = arm.columns.shape[0]
    rows = arm.rows[env]
    for i in range(count):
        for j in range(i, count):
            rows[i, j] = wp.float64(arm.mass[env, i, j])
        for axis in range(6):
            rows[i, count + axis] = wp.float64(arm.jacobian[env, i][axis])
    result = Matrix()
    for k in range(count):
        inverse = wp.float64(1.0) / rows[k, k]
        for i in range(k + 1, count):
            factor = rows[k, i] * inverse
            for j in range(i, count + 6):
                rows[i, j] = rows[i, j] - factor * rows[k, j]
        column = Vector()
        for axis in range(6):
            column[axis] = rows[k, count + axis]
        result += wp.outer(column, column * inverse)
    return result


@wp.func
def _inertia_times(settings: Floats, inverse: Matrix, acceleration: Vector) -> Vector:
    lower = wp.float64(settings[at.THRESHOLDS])
    upper = wp.float64(settings[at.THRESHOLDS + 1])
    size = wp.where(settings[at.DECOUPLING] == at.PARTLY_DECOUPLED, 3, 6)
    force = Vector()
    for first in range(0, 6, size):
        # The rest of the diagonal gets the block's mean eigenvalue, which changes neither the least nor the largest.
        part = mx.block(inverse, first, size)
        inside = wp.get_diag(mx.block(wp.diag(Vector(wp.float64(1.0))), first, size))
        part += wp.diag((Vector(wp.float64(1.0)) - inside) * (wp.trace(part) / wp.float64(size)))
        force += mx.conditioned_solve(part, wp.cw_mul(inside, acceleration), lower, upper)
    return force


@wp.func
def _towards_posture(settings: Floats, arm: Arm, env: int, k: int) -> float:
    """The acceleration that the null space asks of a joint."""
    j = arm.columns[k]
    posture = float(0.0)
    if arm.default_pos:
        posture = arm.default_pos[env, j]
    if arm.limits:
        posture = 0.5 * (arm.limits[env, j][0] + arm.limits[env, j][1])
    spring = settings[at.NULLSPACE_STIFFNESS] * (posture - arm.joint_pos[env, j])
    return spring - settings[at.NULLSPACE_DAMPING] * arm.joint_vel[env, j]


@wp.func
def _add_posture(settings: Floats, arm: Arm, env: int, inverse: Matrix, efforts: Floats) -> Vector:
    """Add the efforts that lead to the posture, and return the wrench at the tool that they amount to."""
    count = arm.columns.shape[0]
    gram = Matrix()
    acceleration = Vector()
    projected = Vector()
    for i in range(count):
        effort = float(0.0)
        for k in range(count):
            effort += arm.mass[env, i, k] * _towards_posture(settings, arm, env, k)
        efforts[arm.columns[i]] = efforts[arm.columns[i]] + effort
        column = mx.widened(arm.jacobian[env, i])
        gram += wp.outer(column, column)
        acceleration += column * wp.float64(_towards_posture(settings, arm, env, i))
        projected += column * wp.float64(effort)
    if settings[at.DECOUPLING] == at.DECOUPLED:
        return _inertia_times(settings, inverse, acceleration)
    return mx.least_squares(gram, projected, 0.0)


@on_all_cores(grain=5)
@wp.kernel
def set_efforts(tree: Tree, tool: Tool, task: Task, arm: Arm, targets: Table) -> None:
    env = wp.tid()
    settings = task.settings
    efforts = targets[env]
    for k in range(arm.columns.shape[0]):
        efforts[arm.columns[k]] = settings[at.GRAVITY] * arm.gravity[env, k]
    wrench = wp.spatial_vector()
    inverse = Matrix()
    if task.pose >= 0:
        wrench = _acceleration(task, env, arm.pose[env], tool_velocity(tree, tool, env))
        if settings[at.DECOUPLING] != at.NOT_DECOUPLED:
            inverse = _inverse_inertia(arm, env)
            wrench = mx.narrowed(_inertia_times(settings, inverse, mx.widened(wrench)))
        wrench = _along(task.frame[env].q, mx.six_at(settings, at.MOTION_AXES), wrench)
    if task.wrench >= 0:
        exerted = wp.vec3()
        if arm.contact:
            exerted = -wp.quat_rotate_inv(base_pose(tree, env).q, arm.contact[env])
        wrench += _contact_wrench(task, env, exerted)
    total = mx.widened(wrench)
    if settings[at.NULLSPACE] != 0.0:
        total -= _add_posture(settings, arm, env, inverse, efforts)
    for k in range(arm.columns.shape[0]):
        efforts[arm.columns[k]] = efforts[arm.columns[k]] + float(wp.dot(mx.widened(arm.jacobian[env, k]), total))
