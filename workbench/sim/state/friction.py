"""Each env's frictions, handed from Tier 1 to the engine."""

from collections.abc import Mapping

import numpy as np
import warp as wp

from workbench.runtime.context import Runtime
from workbench.sim.engines import numbers as nb
from workbench.sim.engines.engine import Engine
from workbench.sim.engines.numbers import Numbers


@wp.kernel
def _publish_shapes(
    geoms: wp.array[int], exact: wp.array2d[wp.float64], friction: wp.array3d[float], geom_friction: Numbers
) -> None:
    env, shape, k = wp.tid()
    nb.put_exact(geom_friction, env, 3 * geoms[shape] + k, nb.unless_default(friction[env, shape, k], exact[shape, k]))


@wp.kernel
def _publish_pairs(
    shapes: wp.array2d[int],
    exact: wp.array2d[wp.float64],
    pair_exact: wp.array2d[wp.float64],
    friction: wp.array3d[float],
    pair_friction: Numbers,
) -> None:
    """A <pair> has a friction of its own. It takes that of its shapes once one of them has been changed."""
    env, pair, axis = wp.tid()
    k = wp.clamp(axis - 1, 0, 2)  # a pair has two numbers each for sliding and for rolling
    changed = float(-1.0)
    for side in range(2):
        shape = shapes[pair, side]
        if shape >= 0:
            if friction[env, shape, k] != float(exact[shape, k]):
                changed = wp.max(changed, friction[env, shape, k])
    value = wp.where(changed < 0.0, pair_exact[pair, axis], wp.float64(changed))
    nb.put_exact(pair_friction, env, 5 * pair + axis, value)


class Friction:
    """`values` is [env, geom, sliding or torsional or rolling], and `columns` says which geoms are whose."""

    def __init__(self, runtime: Runtime, engine: Engine) -> None:
        self._constant, self.columns, geoms = runtime.buffers.constant, dict[str, slice](), list[int]()
        for name, part in engine.setting.parts.items():
            own = [engine.model.geom(f"{name}/{part.model.geom(geom).name}").id for geom in range(part.model.ngeom)]
            self.columns[name] = slice(len(geoms), len(geoms) + len(own))
            geoms += own
        self._shapes: Mapping[int, int] = {geom: shape for shape, geom in enumerate(geoms)}
        exact = engine.model.geom_friction[geoms]
        self.values = wp.array(np.tile(exact, (runtime.num_envs, 1, 1)), dtype=float)
        self._geoms, self._exact = self._constant(np.array(geoms, int)).array, self._constant(exact, wp.float64).array

    def publish(self, engine: Engine) -> None:
        model = engine.model
        wp.launch(_publish_shapes, self.values.shape, [self._geoms, self._exact, self.values, engine["geom_friction"]])
        if model.npair:
            shapes = [
                [self._shapes.get(geom, -1) for geom in ends]
                for ends in zip(model.pair_geom1, model.pair_geom2, strict=True)
            ]
            tables = [self._constant(shapes).array, self._exact, self._constant(model.pair_friction, wp.float64).array]
            wp.launch(
                _publish_pairs, (self.values.shape[0], model.npair, 5), [*tables, self.values, engine["pair_friction"]]
            )
