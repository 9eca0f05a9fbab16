"""What the rest of the simulation knows of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import warp as wp

from workbench.runtime.context import Runtime
from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.engines.branches import Branches
from workbench.sim.engines.capacity import Overflow
from workbench.sim.engines.numbers import Numbers, numbers
from workbench.sim.engines.touches import Touch
from workbench.sim.model.fields import Derived
from workbench.sim.model.parts import Part
from workbench.sim.terrain.ground import Terrain

_INPUTS = ("mocap_pos", "mocap_quat", "ctrl", "qfrc_applied", "xfrc_applied")
_OF_BODIES = ("body_mass", "body_ipos", "body_inertia", "body_iquat")
_OF_DRIVES = ("actuator_gainprm", "actuator_biasprm", "actuator_forcerange", "jnt_actfrcrange")
# The fields of MjData that decide the next step, by MuJoCo's names.
STATE = ("qpos", "qvel", "act", "history", "plastic", "plugin_state", "qacc_warmstart", "time", *_INPUTS)
# The fields of MjData that a step leaves to be read, as they were in its last substep.
OUTPUTS = ("qfrc_actuator",)
WRENCH_OUTPUTS = ("cfrc_int", "subtree_com", "xipos")
# The fields of MjModel that each env has for itself.
PARAMETERS = (*_OF_BODIES, "geom_friction", "pair_friction", *_OF_DRIVES, "opt.gravity")


@dataclass
class Sensing:
    """What a step has to work out for the scene's sensors."""

    # Each sum of contact forces, with its column in `Setting.forces`.
    touches: dict[Touch, int] = field(default_factory=dict)
    # Whether they need the wrench that each body takes from its parent.
    wrenches: bool = False
    # Whether they read sensors that the assets' files define.
    of_files: bool = False


@dataclass(frozen=True)
class Setting:
    """What an engine is built for, apart from its config."""

    runtime: Runtime
    parts: Mapping[str, Part]
    terrain: Terrain
    branches: Branches
    overflow: Overflow
    # Each env is simulated around its own origin, which keeps float32 precise. This is that origin in the world.
    frames: wp.array
    sensing: Sensing
    # [env, touch, 2]: a step leaves here the mean force, and its part along the contacts' normals.
    forces: wp.array


class Engine(ABC):
    """Steps `model` in every env. `arrays` holds `STATE`, the outputs and `PARAMETERS`, each as (envs, numbers).

    An array without numbers is left out. `expand` adds more, and no address changes.
    """

    name: str
    model: Any
    arrays: dict[str, wp.array]
    overrides: list[str]
    # The size of its arrays that Warp has not allocated.
    host_bytes = 0
    # Kernels set an env's flag when they change a field of its model that MuJoCo derives constants from.
    changed_model: wp.array

    def __init__(self, setting: Setting, cfg: SimCfg) -> None:
        self.setting, self.cfg, self.envs = setting, cfg, setting.runtime.num_envs
        self.changed_model = wp.zeros(self.envs, dtype=wp.bool)

    def __getitem__(self, name: str) -> Numbers:
        return numbers(self.arrays.get(name))

    def prepare(self) -> None:  # noqa: B027
        """Launch the start of the next step, which reads only the positions."""

    @abstractmethod
    def step(self, last: bool, then: Callable[[], None]) -> None:
        """Launch one physics step, and `then` once the state is the new one. Only the `last` need give wrenches."""

    @abstractmethod
    def sense(self) -> None:
        """Launch what makes `sensordata` fit the present state, for the sensors that do not depend on forces."""

    @abstractmethod
    def expand(self, name: str, derived: Derived) -> None:
        """Give each env its own values of a field of the model, in `arrays`, and of the constants that follow it."""

    @abstractmethod
    def follow(self, derived: Derived) -> None:
        """Launch what brings these constants up to date by the next step."""

    def scratch(self) -> Iterator[tuple[str, wp.array, bool]]:
        """The engine's working arrays, for the inspector: name, array, and whether all envs share it."""
        return iter(())

    def check(self) -> None:  # noqa: B027
        """Raise what went wrong inside the steps since the last check."""
