"""What the velocity tasks need to know of a robot."""

from dataclasses import dataclass, field
from typing import Any

from workbench.sim.cfg.assets import ArticulationCfg, FrameCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.tasks.terms import bodies

COMMAND = "base_velocity"
# At MuJoCo's default of 1, a foot that stands creeps sideways under its load.
IMPRATIO = 10.0


@dataclass(frozen=True)
class Legged:
    """What differs between the robots. The rewards are scaled to `mass`, `standing_height` and `action_scale`."""

    robot: ArticulationCfg
    trunk: str
    # The file's bodies that the feet are on, and the feet as frames.
    shins: str
    feet: dict[str, FrameCfg]
    mass: float  # [kg]
    # Of the root, when the robot stands at its default pose [m].
    standing_height: float
    joints: str = ".*"
    action_scale: float = 0.25
    # Joints start at their defaults times a factor from this range.
    reset_scale: tuple[float, float] = (0.5, 1.5)
    # The joints that should stay near their defaults.
    quiet_joints: str = ".*"
    # Whether the trunk can lean while the root stays upright.
    bends: bool = False
    # The feet that step together, in turn with the others. By default the first and, of four, the last.
    in_step: tuple[str, ...] = ()
    # Of training. By default as many as most robots of its kind need.
    iterations: int | None = None
    # The rewards' weights and the arguments of `ppo` in which it differs from its kind.
    weights: dict[str, float] = field(default_factory=dict)
    ppo: dict[str, Any] = field(default_factory=dict)
    # If there are any, training goes on for another quarter of its iterations with these weights.
    final_weights: dict[str, float] = field(default_factory=dict)
    sim: SimCfg = field(
        default_factory=lambda: SimCfg(dt=0.005, impratio=IMPRATIO, max_contacts=32, max_constraints=192)
    )

    @property
    def is_biped(self) -> bool:
        return len(self.feet) == 2

    def selecting_feet(self) -> dict[str, Any]:
        """As the parameters of a term."""
        return {"sensor_cfg": bodies(list(self.feet), of="foot_contacts"), "asset_cfg": bodies(list(self.feet))}
