import pytest
import torch
from arms import arm_cfg, franka_cfg, hold, ik, in_each_mode, pose_in_root

import workbench as wb
from workbench import mdp

from support.helpers import close, counting
from support.live import read

METHODS = ("pinv", "svd", "trans", "dls", "adaptive_dls")


@pytest.fixture(scope="module")
def shared_franka(device):
    fingers = mdp.BinaryJointPositionActionCfg(
        joint_names="finger.*", open_command_expr={"finger.*": 0.04}, close_command_expr=0.0
    )
    with wb.make(franka_cfg(arm=ik(joints="joint.", body="tcp"), hand=fingers), num_envs=16, device=device) as env:
        env.reset()
        yield env, env.snapshot()


@pytest.fixture
def franka(shared_franka):
    env, start = shared_franka
    env.restore(start)
    return env


def with_hand(poses, hand=1.0):
    return torch.cat([poses, torch.full_like(poses[:, :1], hand)], dim=1)


def reachable(env, body, spread):
    """The poses that the body has at random joint positions."""
    robot, start = env.scene["robot"], env.snapshot()
    noise = torch.rand(robot.data.joint_pos.shape, generator=torch.Generator().manual_seed(0)).to(env.device)
    limits = robot.data.joint_pos_limits.torch
    moved = robot.data.joint_pos.torch + spread * (2.0 * noise - 1.0)
    robot.write_joint_position_to_sim_index(position=moved.clamp(limits[..., 0] + 0.2, limits[..., 1] - 0.2))
    poses = pose_in_root(env, body)
    env.restore(start)
    return poses


@pytest.mark.parametrize("method", ["pinv", "svd", "dls", "adaptive_dls"])
def test_the_frankas_hand_comes_within_a_millimetre_of_reachable_poses(franka, method):
    franka.action_manager.set_term_cfg("arm", ik(method=method, joints="joint.", body="tcp"))
    goals = reachable(franka, "tcp", 0.5)
    assert (goals - pose_in_root(franka, "tcp"))[:, :3].norm(dim=1).min() > 0.05
    hold(franka, with_hand(goals), 90)
    reached = pose_in_root(franka, "tcp")
    assert (reached - goals)[:, :3].norm(dim=1).max() < 1e-3
    assert wb.math.quat_error_magnitude(reached[:, 3:], goals[:, 3:]).max() < 2e-3


@pytest.mark.parametrize("method", METHODS)
def test_the_franka_stays_finite_at_singular_and_unreachable_targets(franka, method):
    franka.action_manager.set_term_cfg("arm", ik(method=method, joints="joint.", body="tcp"))
    robot = franka.scene["robot"]
    robot.write_joint_position_to_sim_index(position=torch.zeros(8, 9), env_ids=list(range(8)))  # three axes in line
    goals = pose_in_root(franka, "tcp")
    goals[1::4, :3], goals[2::4, :3] = goals.new_tensor([3.0, 0.0, 0.5]), goals.new_tensor([0.0, 0.0, 1e4])
    goals[3::4] = 0.0
    hold(franka, with_hand(goals), 60)
    assert (franka.episode_length_buf == 60).all(), "an env blew up and was reset"
    assert robot.data.joint_pos_target.torch.isfinite().all() and robot.data.joint_vel.torch.abs().max() < 100.0


def test_the_gripper_opens_and_closes_the_frankas_fingers_through_their_tendon(franka):
    robot, action = franka.scene["robot"], with_hand(pose_in_root(franka, "tcp"))
    assert robot.actuator_names == ["actuator8"]
    for closing in (slice(0, 8), slice(8, 16)):
        action[:, 7], expected = 0.2, torch.full((16, 2), 0.04)
        action[closing, 7], expected[closing] = -0.2, 0.0
        hold(franka, action, 30)
        close(robot.data.joint_pos.torch[:, 7:], expected, atol=3e-4)


def test_a_step_is_one_graph_and_settings_change_without_a_recapture(franka, device):
    manager, action = franka.action_manager, with_hand(pose_in_root(franka, "tcp"))
    hold(franka, action, 3)
    arm, hand, version = manager.get_term_cfg("arm"), manager.get_term_cfg("hand"), franka.internals.versions.program
    arm.offset, arm.body_offset = {"x": 0.05}, wb.OffsetCfg(pos=(0.0, 0.0, -0.1034))
    arm.controller.ik_params, hand.open_command_expr = {"lambda_val": 0.03}, 0.025
    manager.set_term_cfg("arm", arm)
    manager.set_term_cfg("hand", hand)
    with counting(device) as counts:
        franka.step(action)
    assert (counts["graphs"], counts["syncs"], franka.internals.versions.program) == (1, 0, version)
    hold(franka, action, 60)
    close(pose_in_root(franka, "hand")[:, :3], action[:, :3] + action.new_tensor([0.05, 0.0, 0.0]), atol=1e-3)
    close(franka.scene["robot"].data.joint_pos.torch[:, 7:], 0.025, atol=3e-4)


def test_the_descriptor_and_the_labels_name_the_elements(franka):
    arm, hand = franka.io_descriptors()["actions"]
    assert arm["controller"]["ik_params"] == {"lambda_val": 0.01} and arm["frame"] == "root"
    assert (hand["open"], hand["close"]) == (pytest.approx([0.04, 0.04]), [0.0, 0.0])
    assert franka.buffers["action/action"].element_labels()[-3:] == ["tcp.qz", "tcp.qw", "hand"]


def test_an_encoder_bias_leaves_no_error(make, engine):
    cfg = arm_cfg(arm=ik("position"))
    cfg.sim.engine, cfg.scene.assets["robot"].gravity_compensation = engine, True
    env = make(cfg)
    env.reset()
    env.scene["robot"].data.encoder_bias.assign(0.05)
    goals = reachable(env, "hand", 0.4)[:, :3]
    hold(env, goals, 70)
    close(pose_in_root(env, "hand")[:, :3], goals, atol=5e-4)


def test_the_modes_agree_and_a_reset_puts_the_goal_at_the_hand(make, exact):
    env = make(arm_cfg(arm=ik(relative=True).replace(scale=0.05)))
    found = in_each_mode(env)
    torch.testing.assert_close(found[1:], found[:1] * 2, **exact)
    env.reset()
    close(env.buffers["action/arm/goal"], pose_in_root(env, "hand"))


def test_the_3d_view_is_given_the_goal(device, tmp_path):
    bench = wb.Workbench(
        arm_cfg(arm=ik("position").replace(scale=0.0, offset=(0.3, 0.1, 0.5))),
        num_envs=2,
        device=device,
        output_dir=tmp_path,
    )
    try:
        bench.step(1)
        (goal,) = read(bench, "scene")["targets"]
        close(goal[:3], bench.env.scene.env_origins[0].cpu() + torch.tensor([0.3, 0.1, 0.5]))
    finally:
        bench.close()


@pytest.fixture(scope="module")
def arm(device):
    with wb.make(arm_cfg(arm=ik()), num_envs=2, device=device) as env:
        yield env


@pytest.mark.parametrize(
    ("cfg", "message"),
    [
        (ik(body="palm"), "matches no body. The names are: base, link1"),
        (ik(body="link."), "exactly one body, but matches: link1, link2"),
        (ik(joints="elbow"), "matches no joint. The names are: arm1, arm2"),
        (ik(joints="finger."), "moves 'hand'. They move: left, right"),
        (ik(method="newton"), "(?s)ik_method.*adaptive_dls"),
        (ik(command="twist"), "(?s)command_type.*position"),
        (ik(ik_params={"k_val": 1.0}), "(?s)parameter of 'dls'.*lambda_val"),
        (ik(ik_params={"lambda_val": -1.0}), "lambda_val must be at least 0"),
        (ik(method="adaptive_dls", ik_params={"lambda_min": 1.0}), "lambda_min must not be above"),
        (ik(orientation_weight=(1.0, 1.0)), "orientation_weight must hold 3 numbers"),
        (ik(relative="yes"), "use_relative_mode must be True or False"),
        (ik(relative=True), "would change the action's elements"),
        (ik().replace(scale=(1.0, 2.0)), "scale has 2 entries, but the action has 7"),
        (ik().replace(clip={"arm1": (0.0, 1.0)}), "matches no element. The names are: x, y, z"),
        (ik().replace(body_offset=(0.0, 0.0, 0.1)), "body_offset must be an OffsetCfg"),
        (ik().replace(controller=None), "controller must be a DifferentialIKControllerCfg"),
    ],
)
def test_a_wrong_setting_is_refused_with_the_choices(arm, cfg, message):
    with pytest.raises(wb.ConfigError, match=message):
        arm.action_manager.set_term_cfg("arm", cfg)
    assert arm.action_manager.get_term_cfg("arm") == ik()


def test_joints_without_stiffness_are_refused(make):
    with pytest.raises(wb.ConfigError, match="no actuator gives stiffness to: arm1"):
        make(arm_cfg(stiffness=0.0, arm=ik()))
