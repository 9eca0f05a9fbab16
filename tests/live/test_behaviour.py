"""Watched signals, the figures of the Motion view, and the hints."""

from itertools import pairwise

import numpy as np
import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.probes.behaviour.motion import Motion

from support.live import command, read
from support.paths import DATA


def pole(env):
    return env.scene["robot"].data.joint_pos.torch[:, 1]


def hints(bench):
    return {(row["hint"], row["subject"]): row for row in bench.table("hints").rows()}


def test_a_signal_is_compiled_kept_for_every_step_and_recorded(device, tmp_path):
    cfg = wb.task_cfg("Cartpole").replace(episode_length_s=0.1)
    with wb.Workbench(cfg, num_envs=3, device=device) as bench, wb.record(bench.env, tmp_path / "a.h5") as recorder:
        bench.step(2)
        bench.watch("=tip", lambda env: torch.stack([pole(env).sin(), pole(env).cos()], 1), labels=["x", "z"], unit="m")
        bench.watch("speed", lambda env: env.scene["robot"].data.root_lin_vel_b.torch[:, 0] + 2.0 * pole(env))  # Tier 2
        assert bench.table("=tip").columns == ("step", "x", "z")
        bench.step(8)
        assert len(bench.env.graphs) == 1
        steps, angles = bench.timeline.series("robot/joint_pos", 0, 3)  # from before the resets
        table = bench.table("=tip").to_pandas()
        assert list(table.step) == list(steps) and np.allclose(table.x, np.sin(angles[:, 1]), atol=1e-6)
        bench.scrub(5)
        assert read(bench, "signals")["signals"][1]["lines"][0]["now"] == pytest.approx(2.0 * angles[2, 1])
        assert bench.timeline.replay(4).advance(4).deviation().value < (1e-3 if device != "cpu" else 1e-30)
        bench.unwatch("=tip")
        bench.watch("speed", lambda env: 0.0 * pole(env) + 7.0)  # the old values would be of another formula
        bench.step(2)
        assert bench.table("speed").rows() == [{"step": 11, "speed": 7.0}, {"step": 12, "speed": 7.0}]
        recorder.close()
    with wb.open_recording(tmp_path / "a.h5") as recording:
        assert recording.signals == ["=tip", "speed"]
        stored = recording.signal("=tip").dropna()
        assert len(stored) == 24 and np.array_equal(stored[stored.env == 0].x, table.x)
        assert list(recording.signal("speed", 2).speed[-2:]) == [7.0, 7.0]
        assert list(recording.signal("robot/joint_pos").columns[:2]) == ["step", "env"]
        assert recording.verify(cfg).value < (1e-3 if device != "cpu" else 1e-30)


def test_version_2_of_recordings_opens_with_its_signals():
    with wb.open_recording(DATA / "recording-v2.h5") as recording:
        angles = recording.signal("robot/joint_pos").iloc[:, 3]
        assert np.allclose(recording.signal("tip").z, np.cos(angles), atol=1e-6) and len(angles) == 10
        assert len(Motion(recording, recording.anatomy, [0], 1, 5).joint_rows()) == 2
        assert recording.verify().value < 1e-5


def test_any_element_of_any_buffer_can_be_watched_and_outlives_its_term(device):
    with wb.Workbench("Cartpole", num_envs=2, device=device) as bench:
        for buffer, element in (("observation/policy.output", 1), ("reward/values", 2), ("reward/weights", 2)):
            command(bench, "watch", buffer=buffer, element=element)
        bench.step(3)
        seen, term, weight = (bench.table(name).to_pandas().iloc[:, 1] for name in bench.timeline.signals)
        assert np.array_equal(seen, bench.timeline.series("observation/policy.output", 0)[1][:, 1])
        assert np.array_equal(term, bench.timeline.series("reward/values", 0)[1][:, 2]) and list(weight) == [-1.0] * 3
        bench.env.reward_manager.remove_term("alive")
        bench.step()
        assert bench.table("reward values pole_pos").rows()[-1]["reward values pole_pos"] == pytest.approx(
            float(bench.env.reward_manager.get_term("pole_pos")[0])
        )
        bench.env.reward_manager.remove_term("pole_pos")
        bench.step()
        assert np.isnan(bench.table("reward values pole_pos").to_pandas().iloc[-1, 1])


def test_a_wrong_signal_is_named_and_the_old_one_stays(device):
    with wb.Workbench("Cartpole", num_envs=2, device=device) as bench:
        bench.watch("a", pole)
        for name, func, options, message in (
            ("a", lambda env: pole(env).sum(), {}, r"signal 'a'.* a row for each of the 2 envs, got shape \(\)"),
            ("a", lambda env: torch.zeros(2, 999), {}, "may give 1 to 256"),
            ("a", pole, {"labels": ["x", "y"]}, "1 different labels"),
            ("a", 3.0, {}, "a function of the env"),
            ("a/b", pole, {}, "without a slash"),
            ("rewards", pole, {}, "own tables"),
            ("graph", pole, {}, "own tables"),  # its CSV button would save the step's graph
        ):
            with pytest.raises(wb.ConfigError, match=message):
                bench.watch(name, func, **options)
        with pytest.warns(wb.WorkbenchWarning, match="'mean' stays in torch"):
            bench.watch("mean", lambda env: pole(env) - pole(env).mean().item())
        bench.step(3)
        angles = bench.timeline.signal("a").a.to_numpy().reshape(3, 2)
        assert np.allclose(bench.table("mean").to_pandas()["mean"], angles[:, 0] - angles.mean(axis=1), atol=1e-6)
        bench.watch("terms", lambda env: env.buffers["reward/values"].torch)
        bench.env.reward_manager.remove_term("alive")
        with pytest.raises(wb.ConfigError, match="'terms' now gives 4 numbers for each env, and gave 5"):
            bench.step()


def test_release_1s_go1_crawls_and_the_figures_equal_a_count_in_plain_mujoco(device):
    with wb.Workbench("Velocity-Flat-Go1", policy="release-1", num_envs=4, device=device) as bench:
        env, feet, rows = bench.env, ("FL", "FR", "RL", "RR"), []
        env.command_manager.set_override("base_velocity", (1.0, 0.0, 0.0))
        for _ in range(200):
            bench.step()
            model, data = env.scene.to_mujoco(0)
            robot, sensor = env.scene["robot"].data, env.scene["foot_contacts"].data
            soles = [data.geom(f"robot/{foot}").xpos[2] - model.geom(f"robot/{foot}").size[0] for foot in feet]
            effort = robot.applied_torque.numpy()[0]
            rows.append(
                {"down": sensor.current_contact_time.numpy()[0] > 0, "sole": soles, "trunk": data.qpos[2]}
                | {"slip": np.linalg.norm(robot.body_link_lin_vel_w.numpy()[0, -4:, :2], axis=1)}
                | {"speed": np.linalg.norm(robot.root_com_lin_vel_w.numpy()[0, :2]), "joint speed": abs(data.qvel[6:])}
                | {"power": abs(effort * data.qvel[6:]).sum(), "effort": abs(effort)}
                | {"action": env.action_manager.action[0].cpu().numpy().copy()}
            )
        seen = {key: np.array([row[key] for row in rows]) for key in rows[0]}
        for k, found in enumerate(bench.table("feet").rows()):
            down, sole = seen["down"][:, k], seen["sole"][:, k]
            touches = np.flatnonzero(down)
            swings = [(a, b) for a, b in pairwise(touches) if b > a + 1]
            lifts = [max(sole[a + 1 : b].max() - max(sole[a], sole[b]), 0.0) for a, b in swings]
            expected = [f"{feet[k]}_foot", down.mean(), len(swings), np.mean(lifts) if lifts else None]
            assert list(found.values()) == pytest.approx([*expected, seen["slip"][down, k].mean()], abs=1e-4)
        figures, joints = {row["figure"]: row["value"] for row in bench.table("motion").rows()}, bench.table("joints")
        weight = 9.81 * env.scene["robot"].data.default_body_mass.numpy()[..., :13].sum()
        assert figures["trunk height"] == pytest.approx(seen["trunk"].mean(), abs=1e-4)
        assert figures["cost of transport"] == pytest.approx(seen["power"].mean() / weight / seen["speed"].mean(), 1e-3)
        joints, limits = joints.to_pandas(), np.array([23.7, 23.7, 35.55] * 4)
        assert np.allclose(joints["peak speed"], seen["joint speed"].max(axis=0), atol=1e-3)
        assert np.allclose(joints["saturated"], (seen["effort"] >= 0.99 * limits).mean(axis=0))
        assert np.allclose(joints["action jitter"], np.sqrt((np.diff(seen["action"], axis=0) ** 2).mean(axis=0)))
        (crawl, drag) = hints(bench).values()
        assert (crawl["hint"], drag["hint"]) == ("crawls", "never lifts") and "RL_foot" in drag["subject"]
        assert bench.timeline.at(crawl["step"], "robot/root_link_pose_w")[crawl["env"], 2] < 0.19


def test_the_motion_on_show_follows_a_step_that_was_taken_again_after_a_restore(device):
    with wb.Workbench("Cartpole", policy="zero", num_envs=2, device=device) as bench:
        bench.step(60)
        snapshot = bench.env.snapshot()
        bench.step()
        assert read(bench, "motion")["joints"][0]["action jitter"] == 0.0
        with bench.paused() as env:
            env.restore(snapshot)
            env.step(torch.ones(2, 1))
        assert read(bench, "motion")["joints"][0]["action jitter"] > 0.0


def test_release_1s_franka_is_too_fast(device):
    cfg = wb.task_cfg("Reach-Franka")
    drive = cfg.scene.assets["robot"].actuators["arm"]
    drive.stiffness, drive.damping = 400.0, 40.0  # as in release 1
    with wb.Workbench(cfg, policy="release-1", num_envs=4, device=device) as bench:
        bench.step(120)
        (hint,) = hints(bench).values()
        assert hint["hint"] == "too fast" and "its limit is 2.61" in hint["evidence"]
        assert abs(bench.timeline.at(hint["step"], "robot/joint_vel")[hint["env"]]).max() > 8.0


@pytest.mark.parametrize("task", ["Cartpole", "Cartpole-Direct", "Ant"])
def test_a_healthy_run_has_no_hint(device, task):
    with wb.Workbench(task, num_envs=8, device=device) as bench:
        bench.step(320)
        assert hints(bench) == {} and read(bench, "hints")["enough"]
        if task == "Ant":  # it has no contact sensor, so its feet are down where they reach the floor
            assert [0.0 < row["duty factor"] < 0.5 and row["swings"] > 3 for row in bench.table("feet").rows()] == [
                True
            ] * 4


def test_each_planted_fault_gets_its_hint(device):
    cfg = wb.task_cfg("Cartpole")
    cfg.rewards["dead"] = wb.RewardTermCfg(func=lambda env: (pole(env) > 1e4).float(), weight=1.0)
    cfg.rewards["fixed"] = wb.RewardTermCfg(func=lambda env: 0.0 * pole(env) + 3.0, weight=0.1)
    cfg.rewards["huge"] = wb.RewardTermCfg(func=lambda env: 1.5 + pole(env).sin(), weight=-1000.0)
    cfg.rewards["off"] = wb.RewardTermCfg(func=lambda env: 0.0 * pole(env), weight=0.0)
    terms = cfg.observations["policy"].terms
    terms["joint_vel"].scale, terms["gravity"] = 500.0, wb.ObservationTermCfg(func=mdp.projected_gravity)
    with wb.Workbench(cfg, policy=lambda obs: torch.ones(4, 1), num_envs=4, device=device) as bench:
        bench.step(99)
        assert hints(bench) == {}
        bench.step(60)
        assert set(hints(bench)) == {
            ("falling pays", "cart_out_of_bounds"),
            ("dead term", "dead"),
            ("constant term", "fixed"),
            ("drowns the rest", "huge"),
            ("out of scale", "joint_vel"),
            ("constant observation", "gravity"),
        }
    cfg = wb.task_cfg("Cartpole").replace(terminations={})
    cfg.scene.assets["robot"].actuators = {"cart": wb.ImplicitActuatorCfg(joint_names_expr=".*", effort_limit=300.0)}
    with wb.Workbench(cfg, policy=lambda obs: torch.full((2, 1), 9.0), num_envs=2, device=device) as bench:
        bench.step(300)
        assert {hint for hint, _ in hints(bench)} >= {"at a limit", "saturated"}


def test_every_kind_of_task_has_its_goal_drawn(device):
    with wb.Workbench("Cartpole-Direct", num_envs=2, device=device) as bench:
        assert read(bench, "scene")["arrows"] == [["goal", [0.0, 0.0, 1.0]]]
    with wb.Workbench("Reorient-Allegro-Direct", num_envs=2, device=device) as bench:
        bench.step()
        goal, cube = read(bench, "scene")["targets"]
        assert goal[3:] == pytest.approx(bench.env.goal.numpy()[0].tolist())
        assert cube[3:] == pytest.approx(bench.env.scene["cube"].data.root_link_quat_w.numpy()[0].tolist())
