"""The rewards of the velocity tasks: one set for bipeds and one for quadrupeds, scaled to each robot's size."""

import math

from workbench import mdp
from workbench.tasks.legged import gait
from workbench.tasks.legged.description import COMMAND, Legged
from workbench.tasks.terms import bodies, joints, reward
from workbench.terms.cfg import RewardTermCfg
from workbench.terms.entity import SceneEntityCfg

# Changes of the joint targets are fined in this unit [rad].
_TARGET_STEP = 0.25


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def rewards_of(legged: Legged) -> dict[str, RewardTermCfg | None]:
    driven, feet, height = joints(legged.joints), legged.selecting_feet(), legged.standing_height
    tracking, landing = (
        {"std": 0.5, "command_name": COMMAND},
        {"sensor_cfg": feet["sensor_cfg"], "command_name": COMMAND},
    )
    # A leg swings like a pendulum, and a joint's effort goes with the robot's weight times the leg's length.
    # A biped starts on short steps, and grows them only if its arc is near enough to pay on the way.
    pendulum, highest = (0.35, 0.08) if legged.is_biped else (0.5, 0.12)
    swing_time, effort = _rounded(pendulum * math.sqrt(height)), 9.81 * legged.mass * height
    steps = {
        "group": list(legged.in_step or list(legged.feet)[::3]),
        "swing_time": swing_time,
        # A stance longer than the swing leaves a biped on both feet for a moment, so that it walks and does not run.
        "stance_time": _rounded((1.25 if legged.is_biped else 0.8) * swing_time),
        "lift": _rounded(min(0.27 * height, highest)),
    }
    strides = {"stride_time": _rounded(1.75 * swing_time), "sensor_cfg": feet["sensor_cfg"]}
    terms = {
        "track_lin_vel_xy_exp": reward(mdp.track_lin_vel_xy_exp, 3.0, **tracking),
        "track_ang_vel_z_exp": reward(mdp.track_ang_vel_z_exp, 1.5, **tracking),
        "lin_vel_z_l2": reward(mdp.lin_vel_z_l2, -1.0),
        "ang_vel_xy_l2": reward(mdp.ang_vel_xy_l2, -0.05),
        "dof_torques_l2": reward(mdp.joint_torques_l2, -_rounded(0.2 / effort**2), asset_cfg=driven),
        "dof_acc_l2": reward(mdp.joint_acc_l2, -2.5e-7, asset_cfg=driven),
        "action_rate_l2": reward(mdp.action_rate_l2, -_rounded(0.01 * (legged.action_scale / _TARGET_STEP) ** 2)),
        "feet_air_time": reward(mdp.feet_air_time, 1.0, threshold=_rounded(0.5 * swing_time), **landing),
        "flat_orientation_l2": reward(mdp.flat_orientation_l2, -5.0),
        "dof_pos_limits": reward(mdp.joint_pos_limits, -1.0, asset_cfg=driven),
        "feet_slide": reward(mdp.feet_slide, -1.2, **feet),
        "joint_deviation": reward(mdp.joint_deviation_l1, -0.1, asset_cfg=joints(legged.quiet_joints)),
        "terminating": reward(mdp.is_terminated, -200.0),
        "stepping": reward(gait.stepping, 5.0, command_name=COMMAND, **feet, **steps),
        "hurrying": reward(gait.hurrying, -0.1, **strides),
        "flying": reward(gait.flying, -3.0, sensor_cfg=feet["sensor_cfg"]),
        "crouching": reward(gait.crouching, -20.0, height=height, **feet),
        "other_contacts": reward(
            mdp.undesired_contacts, -0.5, threshold=1.0, sensor_cfg=SceneEntityCfg("other_contacts")
        ),
    }
    if legged.is_biped:
        terms |= {
            "track_lin_vel_xy_exp": reward(mdp.track_lin_vel_xy_yaw_frame_exp, 5.0, **tracking),
            "track_ang_vel_z_exp": reward(mdp.track_ang_vel_z_world_exp, 3.0, **tracking),
            "dof_acc_l2": reward(mdp.joint_acc_l2, -1e-7, asset_cfg=driven),
            "feet_air_time": reward(mdp.feet_air_time_positive_biped, 4.0, threshold=swing_time, **landing),
            "joint_deviation": reward(mdp.joint_deviation_l1, -0.3, asset_cfg=joints(legged.quiet_joints)),
            "terminating": reward(mdp.is_terminated, -400.0),
            # If bounces were forgiven, a biped would learn to buzz along on steps as short as those.
            # If its first short steps earned nothing, it would learn to stand still.
            "stepping": reward(
                gait.stepping, 10.0, command_name=COMMAND, bounce_time=0.0, unrested=0.5, **feet, **steps
            ),
            "hurrying": reward(gait.hurrying, -0.1, bounce_time=0.0, **strides),
            "limping": reward(gait.limping, -3.0, **landing),
            # A biped's first errors are so large that the narrow rewards above are flat. These also pay for staying up.
            "track_lin_vel_xy_wide": reward(mdp.track_lin_vel_xy_yaw_frame_exp, 1.0, std=1.0, command_name=COMMAND),
            "track_ang_vel_z_wide": reward(mdp.track_ang_vel_z_world_exp, 1.0, std=1.2, command_name=COMMAND),
        }
    if legged.bends:
        terms["leaning"] = reward(gait.leaning, -10.0, asset_cfg=bodies(legged.trunk))
    return {name: term.replace(weight=legged.weights.get(name, term.weight)) for name, term in terms.items()}
