"""The robots of the arms' tasks."""

import math
from dataclasses import dataclass

from torch import Tensor

from workbench.envs.cfg import MeasureCfg
from workbench.mdp.common import Env, joint_values
from workbench.sim.cfg.assets import ArticulationCfg, FrameCfg, ImplicitActuatorCfg, InitialStateCfg
from workbench.tasks.measures import joint_speed, measure
from workbench.tasks.robots import Menagerie
from workbench.tasks.terms import joints, reward
from workbench.terms.cfg import RewardTermCfg
from workbench.terms.entity import SceneEntityCfg

# Each arm's frame at its tool centre point.
TOOL = "tcp"


def speeding(env: Env, soft_ratio: float, asset_cfg: SceneEntityCfg) -> Tensor:
    """The shares of their limits by which the joints' speeds are above `soft_ratio`. It grows without a cap."""
    shares = joint_values(env, asset_cfg, "joint_vel").abs() / joint_values(env, asset_cfg, "soft_joint_vel_limits")
    return (shares - soft_ratio).clamp(min=0.0).sum(dim=1)


@dataclass(frozen=True)
class Arm:
    source: Menagerie
    pose: dict[str, float]
    hand: str
    # The roll and pitch at which the hand points down.
    down: tuple[float, float]
    stiffness: float
    damping: float
    tool: FrameCfg
    # The maker's limits, by patterns of joints [rad/s].
    speed_limits: dict[str, float]

    def speed_measure(self) -> MeasureCfg:
        return measure(joint_speed, "of the limit", {"limits": dict(self.speed_limits)}, over="max", at_most=1.0)

    def speed_reward(self, weight: float) -> RewardTermCfg:
        return reward(speeding, weight, soft_ratio=0.7, asset_cfg=joints(list(self.pose)))

    def robot(self) -> ArticulationCfg:
        drive = ImplicitActuatorCfg(joint_names_expr=list(self.pose), stiffness=self.stiffness, damping=self.damping)
        drive.velocity_limit = dict(self.speed_limits)  # which nothing enforces, but the Motion view shows
        return ArticulationCfg(
            source=self.source,
            init_state=InitialStateCfg(rot=(0.0, 0.0, 0.0, 1.0), joint_pos=self.pose),
            actuators={"arm": drive},
            gravity_compensation=True,
            frames={TOOL: self.tool},
        )


ARMS = {
    "Franka": Arm(
        Menagerie("franka_emika_panda", "panda.xml"),
        {f"joint{n}": angle for n, angle in enumerate((0.0, -0.569, 0.0, -2.81, 0.0, 3.037, 0.741), 1)},
        hand="hand",
        down=(0.0, math.pi),
        stiffness=400.0,
        damping=40.0,
        tool=FrameCfg(body="hand", pos=(0.0, 0.0, 0.1034)),
        speed_limits={"joint[1-4]": 2.175, "joint[5-7]": 2.61},
    ),
    "UR10e": Arm(
        Menagerie("universal_robots_ur10e", "ur10e.xml"),
        {
            "shoulder_pan_joint": 0.0,
            "shoulder_lift_joint": -1.7,
            "elbow_joint": 2.3,
            "wrist_1_joint": -2.171,
            "wrist_2_joint": -1.571,
            "wrist_3_joint": 0.0,
        },
        hand="wrist_3_link",
        down=(-math.pi / 2.0, 0.0),
        stiffness=800.0,
        damping=80.0,
        tool=FrameCfg(site="attachment_site"),
        speed_limits={"shoulder_.*": math.radians(120.0), "elbow_joint|wrist_.*": math.pi},
    ),
}
