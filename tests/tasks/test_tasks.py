"""Every shipped task. `--task-steps 1000 --task-envs 4096` is the long form."""

import mujoco
import numpy as np
import pytest
import torch
from torch.testing import assert_close

import workbench as wb
from workbench.rl.runs.comparison import as_trained
from workbench.rl.runs.stored import StoredRun
from workbench.tasks.legged.robots import LEGGED
from workbench.tasks.registry import BUILT_IN, VARIANTS

from support.helpers import close, counting, random_actions, step
from support.live import read

pytestmark = pytest.mark.filterwarnings("ignore:.*visual meshes that are missing")
# The other legged tasks have no term that these lack.
STANDING_FOR_THE_LEGGED = ("Velocity-Flat-Go1", "Velocity-Flat-Cassie", "Velocity-Rough-Go1")
QUADRUPEDS = [f"Velocity-Flat-{name}" for name in ("A1", "AnymalB", "AnymalC", "AnymalD", "Go1", "Go2")]


@pytest.mark.parametrize("task", BUILT_IN)
def test_a_task_runs_as_one_graph_and_agrees_across_modes(make, request, device, task):
    env = make(task, num_envs=request.config.getoption("--task-envs"))
    obs, _ = env.reset()
    assert (obs["policy"].shape[1], env.action_dim) == (BUILT_IN[task].observations, BUILT_IN[task].actions)
    watch, actions = wb.NanWatch(env), random_actions(env, 97)
    env.step(actions[0])
    with counting(device) as counts:
        for index in range(steps := request.config.getoption("--task-steps")):
            env.step(actions[index % len(actions)])
    assert (+counts, watch.report(), env.scene.overflows()) == ({"graphs": steps}, None, [])
    if not task.startswith("Velocity") or task in STANDING_FOR_THE_LEGGED:
        parity = wb.check_parity(env, samples=1, stride=1)
        assert parity.ok, parity
    # Half of the envs time out in the step that is compared, so the resets are compared too.
    env.episode_length_buf[::2] = env.max_episode_length - 1
    snapshot, expected = env.snapshot(), env.step(actions[1])[:4]
    for mode in env.available_modes[:-1]:
        env.set_mode("default", mode)
        env.restore(snapshot)
        if device == "cpu":
            assert_close(env.step(actions[1])[:4], expected, rtol=0.0, atol=1e-4)
        else:  # the solver does not repeat exactly there, and now and then that flips a contact
            errors = (env.step(actions[1])[0]["policy"] - expected[0]["policy"]).abs().amax(dim=1)
            assert (errors < 1e-2).float().mean() >= 0.99


@pytest.mark.parametrize("task", QUADRUPEDS)
def test_a_quadruped_stands_on_its_feet_under_zero_action(make, task):
    env = make(task)
    data, contacts = env.scene["robot"].data, env.scene["contacts"]
    start = data.default_root_pose.torch[:, 2]
    assert not any(step(env)[2].any() for _ in range(round(2.0 / env.step_dt)))
    assert (data.root_pos_w.torch[:, 2] > 0.55 * start).all()
    assert (data.projected_gravity_b.torch[:, 2] < -0.95).all()
    close(contacts.data.net_forces_w.torch[:, 1:, 2].sum(dim=1), 9.81 * data.body_mass.torch.sum(dim=1), rtol=0.02)


@pytest.mark.parametrize("task", QUADRUPEDS)
def test_a_quadruped_has_the_mass_and_height_that_its_rewards_and_goals_go_by(make, task):
    env, legged = make(wb.task_cfg(task).replace(events={}), num_envs=1), LEGGED[task.rpartition("-")[2]]
    step(env, round(2.5 / env.step_dt))
    close(env.scene["robot"].data.root_pos_w.torch[0, 2], legged.standing_height, atol=0.005)
    close(env.scene["robot"].data.body_mass.torch.sum(), legged.mass, rtol=0.02)


def test_an_onboard_actor_sees_no_linear_velocity_and_its_run_needs_no_options(make, tmp_path, device):
    env = make(task := "Velocity-Flat-Go1-Onboard")
    observations, _ = env.reset()
    assert observations["policy"].shape[1] == 5 * 45 and "base_lin_vel" not in env.cfg.observations["policy"].terms
    assert (VARIANTS[task].observations, VARIANTS[task].actions) == (5 * 45, env.action_dim)
    close(observations["critic"][:, :3], env.scene["robot"].data.root_lin_vel_b.torch)
    run = wb.train(task, 1, log_dir=tmp_path / "run", num_envs=2, device=device)
    assert wb.load_policy(run)(observations).shape == (4, 12)
    assert as_trained(StoredRun(run, "run"), None)[0].observations["policy"].history_length == 5


@pytest.mark.parametrize("task", ["Reach-Franka", "Reach-UR10e"])
def test_an_arm_holds_its_pose_under_zero_action(make, task):
    env = make(task)
    step(env, round(2.0 / env.step_dt))
    close(env.scene["robot"].data.joint_pos, env.scene["robot"].data.default_joint_pos.torch, atol=1e-3)


def test_a_script_carries_the_cube_to_its_goal_and_the_fingers_bear_its_weight(make):
    env = make("Lift-Franka-IK")
    tool, cube = env.scene["ee_frame"].data, env.scene["object"].data.root_pos_w
    goal = env.command_manager.get_command("object_pose")[:, :3] + env.scene.env_origins
    down, above = goal.new_tensor([[1.0, 0.0, 0.0, 0.0]] * env.num_envs), goal.new_tensor([0.0, 0.0, 0.1])
    for k in range(200):
        pose = tool.target_pos_w.torch[:, 0], tool.target_quat_w.torch[:, 0]
        move, turn = wb.math.compute_pose_error(*pose, cube.torch + (k < 50) * above if k < 100 else goal, down)
        move = move / move.norm(dim=1, keepdim=True).clamp(min=0.025)
        reward = env.step(torch.cat([move, (10.0 * turn).clamp(-2.0, 2.0), torch.full_like(move[:, :1], 80 - k)], 1))[1]
    miss, off_centre = (goal - cube.torch).norm(dim=1), (tool.target_pos_w.torch[:, 0] - cube.torch).norm(dim=1)
    assert miss.max() < 0.02
    close(env.scene["fingers"].data.force_matrix_w.torch[:, :, 0, 2].sum(dim=1), -0.2 * 9.81, atol=0.1)
    lost = 2.0 * torch.tanh(off_centre / 0.15) + 16.0 * torch.tanh(miss / 0.3) + 10.0 * torch.tanh(miss / 0.05)
    close(reward / env.step_dt, (38.5 - lost).cpu(), atol=0.01)


def test_the_hand_holds_the_cube_and_a_reached_goal_is_replaced(make):
    cfg = wb.task_cfg("Reorient-Allegro-Direct")
    env = make(cfg, num_envs=8)
    limits, pose = (
        getattr(env.scene["robot"].data, name).torch for name in ("soft_joint_pos_limits", "default_joint_pos")
    )
    hold = wb.math.scale_transform(pose, *limits.unbind(dim=-1))
    assert not any(env.step(hold)[2].any() for _ in range(45))
    reached = env.scene["cube"].data.root_quat_w.torch.clone()
    env.buffers["task/self.goal"].assign(reached)
    assert (env.step(hold)[1] > 7.5).all()
    assert (wb.math.quat_error_magnitude(env.buffers["task/self.goal"].torch, reached) > 0.01).all()


@pytest.mark.parametrize("task", ["Velocity-Flat-Go1", "Reach-Franka"])
def test_kinematics_masses_and_limits_are_those_of_plain_mujoco(make, task):
    cfg = wb.task_cfg(task).replace(events={})
    env, model = make(cfg), mujoco.MjModel.from_xml_path(str(cfg.scene.assets["robot"].source()))
    robot, data = env.scene["robot"], mujoco.MjData(model)
    limits = np.array([model.joint(name).range for name in robot.joint_names])
    close(robot.data.joint_pos_limits, limits, atol=1e-6)
    frames = cfg.scene.assets["robot"].frames
    of_file = robot.body_names[: -len(frames)]
    close(robot.data.body_mass, [model.body(name).mass[0] for name in of_file] + [0.0] * len(frames))
    angles = np.random.default_rng(0).uniform(*limits.T, size=(4, len(limits)))
    robot.write_joint_position_to_sim_index(angles)
    if robot.base == "floating":
        robot.write_root_pose_to_sim_index([0.3, -0.2, 0.6, 0.5, -0.5, 0.5, 0.5])
        data.qpos[:7] = [0.3, -0.2, 0.6, 0.5, 0.5, -0.5, 0.5]
    origins = env.scene.env_origins.cpu().numpy() * (robot.base == "fixed")
    for index, (poses, centres) in enumerate(
        zip(robot.data.body_link_pose_w.numpy(), robot.data.body_com_pos_w.numpy(), strict=True)
    ):
        for name, angle in zip(robot.joint_names, angles[index], strict=True):
            data.joint(name).qpos = angle
        mujoco.mj_kinematics(model, data)
        bodies = [data.body(name) for name in of_file]
        poses, centres = poses[: len(bodies)], centres[: len(bodies)]
        close(poses[:, :3] - origins[index], [body.xpos for body in bodies], atol=1e-4, rtol=0.0)
        close(centres - origins[index], [body.xipos for body in bodies], atol=1e-4, rtol=0.0)
        close(
            wb.math.matrix_from_quat(torch.tensor(poses[:, 3:])).flatten(1),
            [body.xmat for body in bodies],
            atol=1e-4,
            rtol=0.0,
        )


def test_anymal_d_weighs_what_its_urdf_says(make):
    env = make(wb.task_cfg("Velocity-Flat-AnymalD").replace(events={}))
    close(env.scene["robot"].data.body_mass.torch.sum(dim=1), 57.02787, atol=1e-3)


@pytest.mark.parametrize("task", ["Cartpole", "Ant", "Humanoid"])
def test_a_direct_task_gives_the_rewards_of_its_manager_based_twin(make, device, task):
    managed, direct = make(task, num_envs=8), make(f"{task}-Direct", num_envs=8)
    tolerance, ends = 1e-4 if device == "cpu" else 1e-2, 0
    for number, action in enumerate(random_actions(managed, 150) + (task == "Cartpole")):
        if task != "Cartpole":
            direct.buffers["task/self.last_position"].assign(managed.scene["robot"].data.root_pos_w.torch)
        if task == "Ant" and number == 100:  # random actions never make it fall, so lay one on its back
            robot = managed.scene["robot"]
            robot.write_root_pose_to_sim_index([*managed.scene.env_origins[0, :2].tolist(), 0.26, 1, 0, 0, 0], [0])
        for name in (
            *("scene/joint_q", "scene/joint_qd", "scene/body_q"),
            *("solver/qpos", "solver/qvel", "solver/qacc_warmstart"),
            "env/episode_length",
        ):
            direct.buffers[name].assign(managed.buffers[name].torch)
        (obs, *rest, _), (direct_obs, *direct_rest, _) = managed.step(action), direct.step(action)
        assert_close(direct_rest, rest, rtol=tolerance, atol=tolerance)
        going = ~(rest[1] | rest[2])
        assert_close(direct_obs["policy"][going], obs["policy"][going], rtol=tolerance, atol=tolerance)
        ends += int(rest[1].sum())
    assert ends > 0


def test_a_direct_env_snapshots_switches_and_shows_in_the_workbench(make, exact):
    env = make(wb.task_cfg("Ant-Direct").replace(episode_length_s=0.05, compute_final_obs=True))
    actions, snapshot = random_actions(env, 7), env.snapshot()
    expected = [env.step(action) for action in actions]
    assert not torch.equal(expected[2][0]["policy"], expected[2][4]["final_obs"]["policy"])
    close(expected[2][4]["log"]["Episode_Termination/time_out"], 1.0)
    env.restore(snapshot)
    env.set_mode("task", "eager")
    assert_close([env.step(action) for action in actions], expected, **exact)
    with pytest.raises(wb.ConfigError, match="no torch form"):
        env.set_mode("default", "stable")
    with wb.Workbench(env) as bench:
        bench.step(6)
        assert [manager["name"] for manager in read(bench, "modes")["managers"]] == ["task", "scene"]
        assert {row["cause"]: row["episodes"] for row in bench.table("terminations").rows()} == {
            "torso_height": 0,
            "time_out": 8,
        }
        assert len(read(bench, "rewards")["terms"]) == 8


def test_the_height_scan_sees_the_ground_that_the_solver_collides_with(make):
    terrain = wb.TerrainCfg(
        terrain_type="generator", num_rows=2, num_cols=4, size=(6.0, 5.0), border_width=1.0, max_slope=0.15
    )
    probe = wb.RigidObjectCfg(shape="sphere", size=(0.03,))
    scene = wb.SceneCfg(
        terrain=terrain, assets={"robot": probe}, sensors={"scan": wb.HeightScanSensorCfg(size=(0.0, 0.0))}
    )
    env = make(wb.ManagerBasedEnvCfg(scene=scene, sim=wb.SimCfg(dt=0.002)), num_envs=8)
    robot, scan = env.scene["robot"], env.scene["scan"].data
    close(scan.ray_hits_w.torch[:, 0], env.scene.env_origins, atol=1e-4)
    pose = robot.data.root_link_pose_w.torch.clone()
    pose[:, :2] += torch.tensor([2.0, 0.3], device=env.device)  # the middle of a stair, or of a slope
    robot.write_root_pose_to_sim_index(pose)
    pose[:, 2] = scan.ray_hits_w.torch[:, 0, 2] + 0.04
    robot.write_root_pose_to_sim_index(pose)
    step(env, 100)
    ground = scan.ray_hits_w.torch[:, 0, 2]
    close(robot.data.root_pos_w.torch[:, 2] - ground, 0.03, atol=0.004)
    assert ground.sign().tolist() == [-1, 1, -1, 1] * 2
    assert (ground[4:].abs() > 1.5 * ground[:4].abs()).all()


def test_the_terrain_curriculum_moves_envs_between_levels(make, mode):
    cfg = wb.task_cfg("Velocity-Rough-Go1")
    cfg.scene.terrain = cfg.scene.terrain.replace(num_rows=3, num_cols=1, border_width=8.0)
    env = make(cfg, num_envs=3, modes=mode)
    terrain, robot = env.scene.terrain, env.scene["robot"]
    step(env)
    env.command_manager.set_override("base_velocity", [1.0, 0.0, 0.0])
    pose = robot.data.root_link_pose_w.torch.clone()
    pose[0, 1:3] += 5.0
    robot.write_root_pose_to_sim_index(pose)
    env.episode_length_buf[:2] = env.max_episode_length
    obs, *_, extras = step(env)
    assert terrain.terrain_levels.torch.tolist() == [1, 0, 2]
    close(robot.data.root_pos_w.torch[:2], terrain.tile_origins.torch[[1, 0], 0], atol=0.51)
    close(extras["log"]["Curriculum/terrain_levels"], 1.0)
    assert obs["critic"].shape == (3, 283)
    close(obs["critic"][:2, 48:235], -0.1, atol=0.2)
