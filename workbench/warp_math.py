"""Warp functions for terms' kernels: Tier-2 values from Tier-1 inputs, angles and random numbers.

`pose` is a link's pose in the world, `velocity` its centre of mass's spatial velocity in the world,
and `com` the centre of mass in the link frame.
"""

import math

import warp as wp

from workbench.runtime.rng import Random, draw, normal, uniform

__all__ = [
    "Random",
    "ang_vel_b",
    "com_pose_w",
    "draw",
    "heading_w",
    "lin_vel_b",
    "link_vel_w",
    "normal",
    "projected_gravity_b",
    "quat_error_magnitude",
    "quat_from_euler_xyz",
    "quat_unique",
    "roll_of",
    "scale_transform",
    "to_body",
    "uniform",
    "wrap_to_pi",
    "yaw_of",
]

_PI = math.pi
_TAU = math.tau


@wp.func
def to_body(pose: wp.transform, vector: wp.vec3) -> wp.vec3:
    """A world vector in the link's axes."""
    return wp.quat_rotate_inv(pose.q, vector)


@wp.func
def lin_vel_b(pose: wp.transform, velocity: wp.spatial_vector) -> wp.vec3:
    """The linear velocity in the link's axes."""
    return to_body(pose, wp.spatial_top(velocity))


@wp.func
def ang_vel_b(pose: wp.transform, velocity: wp.spatial_vector) -> wp.vec3:
    """The angular velocity in the link's axes."""
    return to_body(pose, wp.spatial_bottom(velocity))


@wp.func
def projected_gravity_b(pose: wp.transform, gravity_direction: wp.vec3) -> wp.vec3:
    """The direction of gravity in the link's axes."""
    return to_body(pose, gravity_direction)


@wp.func
def com_pose_w(pose: wp.transform, com: wp.vec3) -> wp.transform:
    """The pose of the centre of mass in the world."""
    return wp.transform(wp.transform_point(pose, com), pose.q)


@wp.func
def link_vel_w(pose: wp.transform, velocity: wp.spatial_vector, com: wp.vec3) -> wp.spatial_vector:
    """The spatial velocity at the link's origin."""
    angular = wp.spatial_bottom(velocity)
    return wp.spatial_vector(wp.spatial_top(velocity) - wp.cross(angular, wp.quat_rotate(pose.q, com)), angular)


@wp.func
def yaw_of(q: wp.quat) -> float:
    """The yaw among the angles of `quat_from_euler_xyz`."""
    return wp.atan2(2.0 * (q[3] * q[2] + q[0] * q[1]), 1.0 - 2.0 * (q[1] * q[1] + q[2] * q[2]))


@wp.func
def roll_of(q: wp.quat) -> float:
    """The roll among the angles of `quat_from_euler_xyz`."""
    return wp.atan2(2.0 * (q[3] * q[0] + q[1] * q[2]), 1.0 - 2.0 * (q[0] * q[0] + q[1] * q[1]))


@wp.func
def heading_w(pose: wp.transform) -> float:
    """The angle of the link's x axis about the world's z axis."""
    return yaw_of(pose.q)


@wp.func
def wrap_to_pi(angle: float) -> float:
    """An angle in [-pi, pi]. Odd multiples of pi keep their sign."""
    turned = wp.mod(angle + _PI, _TAU)
    if turned < 0.0:
        turned += _TAU
    return wp.where(turned == 0.0 and angle > 0.0, _PI, turned - _PI)


@wp.func
def scale_transform(x: float, limits: wp.vec2) -> float:
    """Map [lower, upper] to [-1, 1]."""
    return (2.0 * x - (limits[0] + limits[1])) / (limits[1] - limits[0])


@wp.func
def quat_from_euler_xyz(roll: float, pitch: float, yaw: float) -> wp.quat:
    """Roll about x, then pitch about y, then yaw about z, all fixed axes."""
    return wp.quat_rpy(roll, pitch, yaw)


@wp.func
def quat_unique(q: wp.quat) -> wp.quat:
    """The same rotation with w >= 0."""
    return wp.where(q[3] < 0.0, -q, q)


@wp.func
def quat_error_magnitude(q1: wp.quat, q2: wp.quat) -> float:
    """The angle between two orientations, in [0, pi]."""
    turn = q1 * wp.quat_inverse(q2)
    return 2.0 * wp.atan2(wp.length(wp.vec3(turn[0], turn[1], turn[2])), wp.abs(turn[3]))
