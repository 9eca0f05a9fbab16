import math

import pytest
import torch
from arms import arm_cfg, franka_cfg, hold, in_each_mode, osc, pose_in_root

import workbench as wb

from support.helpers import close, counting

FULL = {"inertial_dynamics_decoupling": True, "gravity_compensation": True, "nullspace_control": "position"}


def test_a_decoupled_hand_moves_as_a_critically_damped_spring_whatever_the_masses(make, engine):
    cfg = arm_cfg(0.0, 0.0, arm=osc(posture="default", **FULL))
    cfg.sim.engine = engine
    env = make(cfg)
    env.reset()
    data = env.scene["robot"].data
    data.body_mass.assign(data.body_mass.torch * torch.tensor([[0.5], [1.0], [2.0], [4.0]], device=env.device))
    goal, step = pose_in_root(env, "hand"), torch.tensor([0.01, -0.01, 0.01], device=env.device)
    goal[:, :3] += step
    for count in range(1, 7):
        hold(env, goal, 5)
        phase = 10.0 * 5 * count * env.step_dt  # the default stiffness of 100 gives 10 rad/s
        close(goal[:, :3] - pose_in_root(env, "hand")[:, :3], step * (1.0 + phase) * math.exp(-phase), atol=4e-4)


def test_the_frankas_hand_reaches_a_pose_and_stays_finite_past_its_reach(make, device):
    cfg = franka_cfg(arm=osc(joints="joint.", body="tcp", posture="default", **FULL))
    drives = cfg.scene.assets["robot"].actuators["arm"]
    drives.stiffness = drives.damping = 0.0
    env = make(cfg)
    env.reset()
    goals = pose_in_root(env, "tcp")
    goals[:, :3] = goals.new_tensor([[0.5, 0.2, 0.3], [0.4, -0.2, 0.5], [3.0, 0.0, 0.5], [0.0, 0.0, 2.0]])
    hold(env, goals, 90)
    close(pose_in_root(env, "tcp")[:2], goals[:2], atol=1e-3)
    assert (env.episode_length_buf == 90).all(), "an env blew up and was reset"
    with counting(device) as counts:
        env.step(goals)
    assert (counts["graphs"], counts["syncs"]) == (1, 0)


def test_the_closed_loop_takes_out_an_error_in_the_force_on_the_ground(make):
    axes = {"motion_control_axes_task": (1, 1, 0, 1, 1, 1), "contact_wrench_control_axes_task": (0, 0, 1, 0, 0, 0)}
    action = osc(("pose_abs", "wrench_abs"), body="tool", posture="default", **FULL, **axes)
    cfg = arm_cfg(0.0, 3.0, arm=action)
    cfg.scene.terrain, robot = wb.TerrainCfg(friction=0.01), cfg.scene.assets["robot"]
    robot.init_state.pos, robot.frames["tool"] = (0.0, 0.0, -0.35), wb.FrameCfg(body="hand")
    cfg.scene.sensors["touch"] = wb.ContactSensorCfg(body_names="hand")
    env = make(cfg)
    env.reset()
    robot = env.scene["robot"]
    pushing = torch.tensor([[[0.0, 0.0, -6.0]]], device=env.device).expand(
        4, 1, 3
    )  # which the controller does not know
    hand = robot.find_bodies("hand")[0]
    at = robot.data.body_link_pos_w.torch[:, hand]
    robot.permanent_wrench_composer.set_forces_and_torques_index(
        forces=pushing, positions=at, body_ids=hand, is_global=True
    )
    command = torch.cat([pose_in_root(env, "tool"), at.new_tensor([0, 0, -20, 0, 0, 0]).expand(4, 6)], dim=1)
    for gain in (None, 0.5):
        action.controller_cfg.contact_wrench_stiffness_task, version = gain, env.internals.versions.program
        env.action_manager.set_term_cfg("arm", action)
        assert env.internals.versions.program == version
        hold(env, command, 200)
        close(env.scene["touch"].data.net_normal_forces_w.torch[:, 0, 2], 20.0 + 6.0 / (1.0 + (gain or 0.0)), atol=0.2)


@pytest.fixture(scope="module")
def arm(device):
    with wb.make(arm_cfg(0.0, 2.0, arm=osc(motion_stiffness_task=1.0)), num_envs=2, device=device) as env:
        yield env


def test_the_modes_agree(arm, exact):
    found = in_each_mode(arm)
    torch.testing.assert_close(found[1:], found[:1] * 2, **exact)


@pytest.mark.parametrize(
    ("cfg", "message"),
    [
        (osc(["pose"]), "(?s)target type.*pose_abs"),
        (osc("pose_abs"), "target_types must be a list of some of pose_abs, pose_rel, wrench_abs"),
        (osc(["pose_abs", "pose_rel"]), "one pose and one wrench at most"),
        (osc(impedance_mode="stiff"), "(?s)impedance_mode.*variable_kp"),
        (osc(impedance_mode="variable"), "would change the action's elements"),
        (osc(motion_control_axes_task=(1, 1, 1)), "must hold 6 numbers"),
        (osc(motion_control_axes_task=(2, 1, 1, 1, 1, 1)), "only 0 and 1"),
        (osc(motion_stiffness_task=-1.0), "at least 0"),
        (osc(inertia_conditioning_thresholds=(0.1, 0.01)), "0 < lower < upper <= 1"),
        (osc(partial_inertial_dynamics_decoupling=True), "needs inertial_dynamics_decoupling"),
        (osc(contact_wrench_stiffness_task=0.1), "needs 'wrench_abs'"),
        (osc(["wrench_abs"], "arm[1-6]", contact_wrench_stiffness_task=0.1), r"ContactSensorCfg\(.*'hand'\)"),
        (osc(nullspace_control="position"), "need each other"),
        (osc(posture="center"), "need each other"),
        (osc(posture="home"), "(?s)nullspace_joint_pos_target.*center"),
        (osc(joints="arm[1-6]", posture="zero", nullspace_control="position"), "more than 6 joints"),
        (osc(joints=".*"), "would hold against its efforts: finger1, finger2"),
        (osc(body="palm"), "matches no body. The names are: base"),
        (osc().replace(task_frame_rel_path="table"), "(?s)task_frame_rel_path.*robot"),
        (osc().replace(task_frame_rel_path="robot/top"), "matches no body. The names are: base"),
    ],
)
def test_a_wrong_setting_is_refused_with_the_choices(arm, cfg, message):
    with pytest.raises(wb.ConfigError, match=message):
        arm.action_manager.set_term_cfg("arm", cfg)
    assert arm.action_manager.get_term_cfg("arm") == osc(motion_stiffness_task=1.0)
