"""Limits on joints' speeds, as constraints of MuJoCo's solver, so that they conserve momentum.

MuJoCo limits only positions. So the scene gets a flywheel that touches nothing and turns steadily, as a clock. Two
fixed tendons for each joint have the lengths `limit * time + q` and `limit * time - q`. Each is always below its range,
with a limit that has damping and no stiffness, so it can never get shorter.
"""

from collections.abc import Mapping
from typing import Any

import mujoco

CLOCK = "terrain/clock"
# In rad/s. The faster it turns, the less the joints' constraints can slow it.
CLOCK_SPEED = 1e4
_FAR = 1e9
_HARD = (0.999, 0.999, 0.001, 0.5, 2.0)


def add_speed_limits(spec: Any, limits: Mapping[str, float]) -> None:
    """`limits` are by the names of joints in `spec`."""
    if not limits:
        return
    # It is so small that no fluid slows it.
    wheel = spec.worldbody.add_body(name=CLOCK, explicitinertial=True, mass=1e-6, inertia=[1e-14] * 3, ipos=[0.0] * 3)
    wheel.add_joint(name=CLOCK, type=mujoco.mjtJoint.mjJNT_HINGE, armature=1.0)
    for joint, limit in limits.items():
        for sign in (1.0, -1.0):
            tendon = spec.add_tendon(name=f"{CLOCK} {sign:+.0f} {joint}", limited=True, range=(_FAR, 2.0 * _FAR))
            tendon.solref_limit, tendon.solimp_limit = (0.0, -1.0 / spec.option.timestep), _HARD
            tendon.wrap_joint(joint, sign)
            tendon.wrap_joint(CLOCK, limit / CLOCK_SPEED)
