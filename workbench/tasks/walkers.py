"""Ant and Humanoid: walk as fast as possible along x."""

from dataclasses import dataclass

from workbench import mdp
from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.sim.cfg.assets import ArticulationCfg, ImplicitActuatorCfg, InitialStateCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.sensors import JointWrenchSensorCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.tasks import measures
from workbench.tasks.measures import measure
from workbench.tasks.terms import observe, ppo, reward
from workbench.tasks.walker_models import ant_xml, humanoid_xml
from workbench.terms.cfg import EventTermCfg, ObservationGroupCfg, TerminationTermCfg
from workbench.terms.entity import SceneEntityCfg

TARGET = (1000.0, 0.0, 0.0)


@dataclass(frozen=True)
class Walker:
    """What differs between the walkers."""

    robot: ArticulationCfg
    sim: SimCfg
    gears: dict[str, float]
    ang_vel_scale: float
    joint_vel_scale: float
    wrench_scale: float
    limit_threshold: float
    minimum_height: float
    # Nearly that of the shipped policy [m/s].
    good_speed: float
    weights: dict[str, float]

    def scene(self) -> SceneCfg:
        return SceneCfg(
            env_spacing=5.0, assets={"robot": self.robot}, sensors={"feet": JointWrenchSensorCfg(body_names=".*_foot")}
        )


ANT = Walker(
    robot=ArticulationCfg(
        source=ant_xml(),
        init_state=InitialStateCfg(pos=(0.0, 0.0, 0.5), joint_pos={"ankle_[14]": 0.785, "ankle_[23]": -0.785}),
        actuators={"legs": ImplicitActuatorCfg(stiffness=0.0, damping=0.1, armature=0.05)},
    ),
    sim=SimCfg(max_contacts=20, max_constraints=64),
    gears={".*": 7.5},
    ang_vel_scale=1.0,
    joint_vel_scale=0.2,
    wrench_scale=0.1,
    limit_threshold=0.99,
    minimum_height=0.31,
    good_speed=6.5,
    weights={"alive": 0.5, "action_l2": -0.005, "energy": -0.05, "joint_pos_limits": -0.1, "terminating": -2.0},
)

# The model's springs, dampers and armatures are the task's; they stay passive.
HUMANOID = Walker(
    robot=ArticulationCfg(source=humanoid_xml(), init_state=InitialStateCfg(pos=(0.0, 0.0, 1.34))),
    sim=SimCfg(substeps=2, max_contacts=24, max_constraints=96),
    gears={
        "abdomen_.*": 67.5,
        ".*_shoulder.": 67.5,
        ".*_elbow": 45.0,
        ".*_hip_[xz]": 45.0,
        ".*_hip_y": 135.0,
        ".*_knee": 90.0,
        ".*_ankle_.": 22.5,
    },
    ang_vel_scale=0.25,
    joint_vel_scale=0.1,
    wrench_scale=0.01,
    limit_threshold=0.98,
    minimum_height=0.8,
    good_speed=3.4,
    weights={"alive": 2.0, "action_l2": -0.01, "energy": -0.005, "joint_pos_limits": -0.25, "terminating": -1.0},
)


def walker_cfg(walker: Walker) -> ManagerBasedEnvCfg:
    weights, gears = walker.weights, walker.gears
    cfg = ManagerBasedEnvCfg(
        decimation=2,
        episode_length_s=16.0,
        sim=walker.sim,
        scene=walker.scene(),
        agent=ppo(1000, 32, (400, 200, 100), learning_rate=5e-4, entropy_coef=0.0),
        measures={
            "speed": measure(measures.forward_speed, "m/s", at_least=walker.good_speed),
            "falls": measure(measures.failed, "share", over="last", at_most=0.05),
        },
        actions={"effort": mdp.JointEffortActionCfg(scale=gears)},
        observations={
            "policy": ObservationGroupCfg(
                terms={
                    "base_height": observe(mdp.base_pos_z),
                    "base_lin_vel": observe(mdp.base_lin_vel),
                    "base_ang_vel": observe(mdp.base_ang_vel, scale=walker.ang_vel_scale),
                    "base_yaw_roll": observe(mdp.base_yaw_roll),
                    "base_angle_to_target": observe(mdp.base_angle_to_target, target_pos=TARGET),
                    "base_up_proj": observe(mdp.base_up_proj),
                    "base_heading_proj": observe(mdp.base_heading_proj, target_pos=TARGET),
                    "joint_pos": observe(mdp.joint_pos_limit_normalized),
                    "joint_vel": observe(mdp.joint_vel_rel, scale=walker.joint_vel_scale),
                    "feet_wrench": observe(
                        mdp.body_incoming_wrench, scale=walker.wrench_scale, sensor_cfg=SceneEntityCfg("feet")
                    ),
                    "actions": observe(mdp.last_action),
                }
            )
        },
        rewards={
            "progress": reward(mdp.progress_reward, 1.0, target_pos=TARGET),
            "alive": reward(mdp.is_alive, weights["alive"]),
            "upright": reward(mdp.upright_posture_bonus, 0.1, threshold=0.93),
            "move_to_target": reward(mdp.move_to_target_bonus, 0.5, threshold=0.8, target_pos=TARGET),
            "action_l2": reward(mdp.action_l2, weights["action_l2"]),
            "energy": reward(mdp.power_consumption, weights["energy"], gear_ratio=gears),
            "joint_pos_limits": reward(
                mdp.joint_pos_limits_penalty_ratio,
                weights["joint_pos_limits"],
                threshold=walker.limit_threshold,
                gear_ratio=gears,
            ),
            "terminating": reward(mdp.terminated_penalty, weights["terminating"]),
        },
        terminations={
            "time_out": TerminationTermCfg(func=mdp.time_out, time_out=True),
            "torso_height": TerminationTermCfg(
                func=mdp.root_height_below_minimum, params={"minimum_height": walker.minimum_height}
            ),
        },
        events={
            "reset_joints": EventTermCfg(
                func=mdp.reset_joints_by_offset,
                mode="reset",
                params={"position_range": (-0.2, 0.2), "velocity_range": (-0.1, 0.1)},
            )
        },
    )
    return cfg.replace()  # a copy, which shares nothing with the constants above
