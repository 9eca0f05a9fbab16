"""Arms that move their hand to a commanded pose."""

import math

from workbench import mdp
from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.tasks.manipulation.arms import Arm
from workbench.tasks.measures import ended_by, measure
from workbench.tasks.terms import at, bodies, end_on, joints, observe, ppo, reward, time_out, weight_after
from workbench.terms.cfg import ObservationGroupCfg

COMMAND = "ee_pose"
# The fines for haste rise to these weights once the arm finds its goals.
_LATER = {"action_rate": -0.025, "joint_vel": -0.005, "speeding": -10.0}
# A joint follows its target with this time constant [s]. With the arm's usual gains, the noise of exploration alone
# would break the speed limits, and the fine for that would end exploration before the arm has learnt to reach.
_FOLLOWING_TIME = 0.4
# The last three joints are light. With more damping they would chatter between their effort limits [N m s/rad].
_WRIST_DAMPING = 20.0


def reach_cfg(arm: Arm) -> ManagerBasedEnvCfg:
    driven, hand, (roll, pitch) = list(arm.pose), bodies(arm.hand), arm.down
    goals = mdp.UniformPoseCommandCfg.Ranges(
        pos_x=(0.35, 0.65),
        pos_y=(-0.2, 0.2),
        pos_z=(0.15, 0.5),
        roll=(roll, roll),
        pitch=(pitch, pitch),
        yaw=(-math.pi, math.pi),
    )
    command = mdp.UniformPoseCommandCfg(
        body_name=arm.hand,
        ranges=goals,
        resampling_time_range=(4.0, 4.0),
        position_success_threshold=0.05,
        orientation_success_threshold=0.2,
    )
    observed = {
        "joint_pos": observe(mdp.joint_pos_rel, noise=0.01),
        "joint_vel": observe(mdp.joint_vel_rel, noise=0.01),
        "pose_command": observe(mdp.generated_commands, command_name=COMMAND),
        "actions": observe(mdp.last_action),
    }
    robot = arm.robot()
    damping = dict.fromkeys(driven[:-3], arm.damping) | dict.fromkeys(driven[-3:], _WRIST_DAMPING)
    stiffness = {joint: value / _FOLLOWING_TIME for joint, value in damping.items()}
    robot.actuators["arm"] = robot.actuators["arm"].replace(stiffness=stiffness, damping=damping)
    return ManagerBasedEnvCfg(
        decimation=4,
        episode_length_s=12.0,
        sim=SimCfg(substeps=2, contacts=False),
        scene=SceneCfg(env_spacing=2.5, terrain=None, assets={"robot": robot}),
        agent=ppo(
            400, 24, (64, 64), std=0.7, num_learning_epochs=8, entropy_coef=0.005, gamma=0.97, lam=0.9, desired_kl=0.02
        ),
        measures={
            "success": measure(ended_by, "share", {"cause": "success"}, over="last", at_least=0.95),
            "joint_speed": arm.speed_measure(),
        },
        commands={COMMAND: command},
        actions={"arm": mdp.JointPositionActionCfg(joint_names=driven, scale=0.5)},
        observations={"policy": ObservationGroupCfg(terms=dict(observed), enable_corruption=True)},
        rewards={
            "position_error": reward(mdp.position_command_error, -2.0, command_name=COMMAND, asset_cfg=hand),
            "orientation_error": reward(mdp.orientation_command_error, -0.5, command_name=COMMAND, asset_cfg=hand),
            "success": reward(mdp.is_terminated_term, 50.0, term_keys="success"),
            "action_rate": reward(mdp.action_rate_l2, -0.001),
            "action_l2": reward(mdp.action_l2, -0.005),
            "joint_vel": reward(mdp.joint_vel_l2, -0.001),
            "speeding": arm.speed_reward(-0.2),
        },
        terminations={"time_out": time_out(), "success": end_on(mdp.pose_command_success, command_name=COMMAND)},
        events={
            "reset_arm": at(
                "reset",
                mdp.reset_joints_by_offset,
                position_range=(-0.1, 0.1),
                velocity_range=(0.0, 0.0),
                asset_cfg=joints(driven),
            )
        },
        curriculum={name: weight_after(4500, name, weight) for name, weight in _LATER.items()},
    ).replace()
