"""What the kernels of the direct tasks share."""

from typing import TypeAlias

import warp as wp

from workbench.mdp.common import Table

Velocities: TypeAlias = wp.array[wp.spatial_vector]
# Indexed [env, joint].
Limits: TypeAlias = wp.array2d[wp.vec2]


@wp.func
def square(x: float) -> float:
    return x * x


@wp.func
def planar(v: wp.vec3) -> wp.vec2:
    return wp.vec2(v[0], v[1])


@wp.func
def put3(out: Table, env: int, start: int, v: wp.vec3) -> None:
    for axis in range(3):
        out[env, start + axis] = v[axis]
