import pytest
import torch
from arms import arm_cfg, hold, ik, in_each_mode, osc

import workbench as wb
from workbench import mdp

from support.helpers import Done, close, script, scripted_done, sliders_cfg

CARTS = "".join(
    f'<body pos="0 {k} 0"><joint name="{name}" type="slide" axis="1 0 0" ref="{0.1 * k}" damping="5"/>'
    '<geom size="0.1" mass="0.1"/></body>'
    for k, name in enumerate("abcd")
)
TENDONS = f"""
<mujoco><worldbody><body><geom size="0.1"/>{CARTS}</body></worldbody>
  <tendon>
    <fixed name="pair"><joint joint="a" coef="0.5"/><joint joint="b" coef="-2"/></fixed>
    <fixed name="twice"><joint joint="c" coef="1"/></fixed>
    <fixed name="pulled"><joint joint="d" coef="1"/></fixed>
  </tendon>
  <actuator>
    <motor tendon="pulled"/><position tendon="twice" kp="40"/>
    <general tendon="pair" gear="2" gainprm="0.5" biastype="affine" biasprm="1 -10 0"/>
    <position tendon="twice" kp="10" gear="-2"/>
  </actuator>
</mujoco>
"""


def tendons_cfg(**fields):
    cfg = sliders_cfg(actions={"tendons": mdp.FixedTendonPositionActionCfg(**fields)})
    cfg.scene.assets["robot"].source, cfg.decimation = TENDONS, 4
    return cfg


def test_tendons_settle_at_their_target_lengths_in_mujocos_own_measure(make, mode):
    cfg = tendons_cfg(tendon_names=["twice", "pair"], preserve_order=True, scale={"pair": 0.5}, offset=0.1)
    env = make(cfg.replace(episode_length_s=100.0))
    env.set_mode("action", mode)
    env.reset()
    env.action_manager.set_term_cfg("tendons", cfg.actions["tendons"].replace(clip={"twice": (None, 0.4)}))
    hold(env, [[0.0, 0.0], [0.2, -0.6], [-0.5, 0.4], [2.0, 1.0]], 30)
    lengths = [env.scene.to_mujoco(index)[1].ten_length[:2].copy() for index in range(4)]
    close(lengths, [[0.1, 0.1], [-0.2, 0.3], [0.3, -0.4], [0.6, 0.4]], atol=1e-4)
    assert env.modes["action"].effective == mode


def test_the_average_starts_from_the_measured_position_in_the_envs_that_reset(make, mode):
    cfg = arm_cfg(arm=mdp.EMAJointPositionToLimitsActionCfg(joint_names="arm[21]", alpha=0.25))
    cfg.terminations["done"] = Done(func=scripted_done, params={"name": "done"})
    env = make(cfg, num_envs=2)
    env.set_mode("action", mode)
    env.scene["robot"].data.encoder_bias.assign(0.01)
    env.reset()
    start, upper = torch.tensor([0.21, 0.61]), torch.tensor([2.8, 1.8])
    script(env, "done", [0.0, 1.0])
    hold(env, [1.0, 1.0], 1)
    script(env, "done", [0.0, 0.0])
    hold(env, [1.0, 1.0], 1)
    expected = torch.stack([upper + 0.75**steps * (start - upper) for steps in (2, 1)])
    close(env.scene["robot"].data.joint_pos_target.torch[:, :2], expected)
    assert env.modes["action"].effective == mode


def test_a_relative_target_is_measured_from_the_true_position(make, mode):
    drive = wb.ImplicitActuatorCfg(stiffness=100.0, damping=10.0)
    env = make(sliders_cfg(drive, actions={"step": mdp.RelativeJointPositionActionCfg()}))
    env.set_mode("action", mode)
    env.reset()
    env.scene["robot"].data.encoder_bias.assign(0.05)
    hold(env, [0.0] * 3, 10)
    close(env.scene["robot"].data.joint_pos, 0.0)


def gripper(**fields):
    fields = {"joint_names": "finger.", "open_command_expr": 0.04, "close_command_expr": 0.0} | fields
    return mdp.AbsBinaryJointPositionActionCfg(**fields)


def test_the_modes_agree_on_grippers_and_targets_that_span_the_limits(make):
    found = in_each_mode(make(arm_cfg(arm=mdp.JointPositionToLimitsActionCfg(joint_names="arm."), hand=gripper())))
    torch.testing.assert_close(found[1:], found[:1] * 2, atol=1e-4, rtol=1e-4)


def test_a_config_file_keeps_every_action(tmp_path):
    cfg = arm_cfg(
        ik=ik(ik_params={"lambda_val": 0.1}).replace(body_offset=wb.OffsetCfg(pos=(0.0, 0.0, 0.1))),
        osc=osc(["pose_rel", "wrench_abs"], motion_stiffness_task=50.0),
        hand=gripper(),
        smooth=mdp.EMAJointPositionToLimitsActionCfg(alpha={"arm.": 0.5}),
        tendons=mdp.FixedTendonPositionActionCfg(),
    )
    wb.save_config(cfg, tmp_path / "task.yaml")
    other = cfg.replace()
    other.actions["ik"].controller.ik_params["lambda_val"], other.actions["ik"].body_offset.pos = 0.5, (0.0, 0.0, 0.0)
    other.actions["osc"].controller_cfg = osc().controller_cfg
    other.actions["hand"].open_command_expr, other.actions["smooth"].alpha = 0.01, 1.0
    assert wb.load_config(other, tmp_path / "task.yaml").to_dict() == cfg.to_dict()


@pytest.mark.parametrize(
    ("cfg", "message"),
    [
        (tendons_cfg(tendon_names="pulled"), "with a position servo. The names are: pair, twice"),
        (arm_cfg(hand=mdp.FixedTendonPositionActionCfg()), "has no fixed tendon with a position servo"),
        (arm_cfg(hand=gripper(open_command_expr={"finger1": 0.04})), "open_command_expr gives no value for: finger2"),
        (arm_cfg(hand=gripper(joint_names="thumb")), "(?s)thumb.*finger1"),
        (arm_cfg(hand=gripper(positive_threshold=1)), "positive_threshold must be True or False"),
        (arm_cfg(arm=mdp.EMAJointPositionToLimitsActionCfg(alpha=1.5)), "alpha must be from 0 to 1"),
        (
            sliders_cfg(wb.ImplicitActuatorCfg(stiffness=1.0), actions={"all": mdp.JointPositionToLimitsActionCfg()}),
            "needs joints with limits, and these have none: a, b, c",
        ),
    ],
)
def test_a_wrong_setting_is_refused_with_the_choices(make, cfg, message):
    with pytest.raises(wb.ConfigError, match=message):
        make(cfg)
