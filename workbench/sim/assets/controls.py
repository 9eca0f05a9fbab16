"""The inputs of the actuators that an asset's file brings."""

import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import Runtime
from workbench.sim.engines.numbers import Numbers, put
from workbench.sim.physics import Physics


@wp.kernel
def _apply(values: wp.array2d[float], first: int, ctrl: Numbers) -> None:
    env, column = wp.tid()
    put(ctrl, env, first + column, values[env, column])


@wp.kernel
def _reset(mask: wp.array[wp.bool], defaults: wp.array2d[float], values: wp.array2d[float]) -> None:
    env, column = wp.tid()
    if mask[env]:
        values[env, column] = defaults[env, column]


class Controls:
    """The Tier-1 buffer `actuator_ctrl` is MuJoCo's `ctrl`, as long as the joints' targets are their defaults."""

    def __init__(self, runtime: Runtime, physics: Physics, name: str, data: dict[str, Buffer]) -> None:
        part, self._physics, self._first = physics.parts[name], physics, physics.places[name].control
        self.names = part.control_names
        if self.names:
            shape, default = (runtime.num_envs, len(self.names)), part.start.ctrl[: len(self.names)]
            for field, role in (("actuator_ctrl", "state"), ("default_actuator_ctrl", "parameter")):
                data[field] = runtime.buffers.allocate(
                    f"{name}/{field}", shape, float, default, role=role, tier=1, labels=[self.names]
                )
            self._values, self._default = data["actuator_ctrl"].array, data["default_actuator_ctrl"].array

    def apply(self) -> None:
        if self.names:
            wp.launch(_apply, self._values.shape, [self._values, self._first, self._physics.engine["ctrl"]])

    def reset(self, mask: wp.array) -> None:
        if self.names:
            wp.launch(_reset, self._values.shape, [mask, self._default, self._values])
