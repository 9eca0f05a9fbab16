"""The values of the files' own sensors, taken from the engine."""

from collections.abc import Mapping

import mujoco
import numpy as np
import warp as wp

from workbench.runtime.context import Runtime
from workbench.sim.engines import numbers as nb
from workbench.sim.engines.engine import Engine
from workbench.sim.engines.numbers import Numbers
from workbench.sim.model.parts import Part


@wp.kernel
def _take(of_forces: wp.array[wp.bool], wanted: bool, sensordata: Numbers, values: wp.array2d[float]) -> None:
    env, column = wp.tid()
    if of_forces[column] == wanted:
        values[env, column] = nb.get(sensordata, env, column)


class Readings:
    """`values` is MuJoCo's `sensordata`, where each asset's columns start at `first`.

    Those that depend on forces are as the last substep left them. The others belong to the present state.
    """

    def __init__(self, runtime: Runtime, parts: Mapping[str, Part]) -> None:
        models = [part.model for part in parts.values()]
        stages = np.concatenate([np.repeat(model.sensor_needstage, model.sensor_dim) for model in models])
        self.first = dict(zip(parts, np.cumsum([0, *(model.nsensordata for model in models)]).tolist(), strict=False))
        self.values = runtime.buffers.allocate("scene/sensordata", (runtime.num_envs, len(stages)))
        self._of_forces = runtime.buffers.constant(stages == int(mujoco.mjtStage.mjSTAGE_ACC), wp.bool).array

    def take(self, engine: Engine, of_forces: bool) -> None:
        wp.launch(_take, self.values.shape, [self._of_forces, of_forces, engine["sensordata"], self.values.array])
