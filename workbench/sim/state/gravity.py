"""Each env's gravity, handed from Tier 1 to the engine."""

import warp as wp

from workbench.sim.cfg.simulation import Vec3
from workbench.sim.engines import numbers as nb
from workbench.sim.engines.engine import Engine
from workbench.sim.engines.numbers import Numbers


@wp.kernel
def _publish(configured: wp.vec3d, gravity: wp.array[wp.vec3], direction: wp.array[wp.vec3], option: Numbers) -> None:
    env = wp.tid()
    direction[env] = wp.where(wp.length(gravity[env]) > 0.0, wp.normalize(gravity[env]), wp.vec3(0.0, 0.0, -1.0))
    for axis in range(3):
        nb.put_exact(option, env, axis, nb.unless_default(gravity[env][axis], configured[axis]))


class Gravity:
    """`direction` follows `vector`. Without gravity it points down."""

    def __init__(self, envs: int, configured: Vec3) -> None:
        self._configured = wp.vec3d(*configured)
        self.vector, self.direction = wp.full(envs, wp.vec3(*configured)), wp.zeros(envs, dtype=wp.vec3)

    def publish(self, engine: Engine) -> None:
        wp.launch(_publish, self.vector.shape, [self._configured, self.vector, self.direction, engine["opt.gravity"]])
