"""The Workbench, without a browser."""

import subprocess
import sys
import threading
import time

import pytest
import torch
from helpers import Reward, box_cfg, close, step

import workbench as wb
from workbench.live.session import Session


def eventually(condition, seconds=60.0):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@pytest.fixture
def bench(device):
    with wb.Workbench("Cartpole", policy="random", num_envs=8, device=device) as bench:
        yield bench


def test_play_pause_step_and_reset(bench):
    assert (bench.env.common_step_counter, bench.frame().env.counted_steps) == (0, 0)
    bench.play()
    eventually(lambda: bench.env.common_step_counter > 5)
    bench.pause()
    count = bench.env.common_step_counter
    time.sleep(0.3)
    bench.step(300)
    view = bench.frame().env
    assert (view.step, view.counted_steps) == (count + 300,) * 2
    assert view.episodes == sum(view.ends.values()) >= 8
    bench.reset()
    assert (bench.frame().env.episodes, bench.frame().env.mean_episode_s) == (0, None)


def test_watching_measuring_and_replaying_do_not_change_the_run(make, exact):
    watched, left_alone = Session(make("Cartpole")), Session(make("Cartpole"))
    for index in range(30):
        for session in (watched, left_alone):
            session.step()
        watched.measure_next_cost()
        view = watched.view()
        if index == 5:
            watched.take_snapshot()
        if index in (10, 20):
            replay = watched.replay(5)
    close(replay.rewards["pole_pos"], view.rewards["pole_pos"][6:11], **exact)
    close(view.rewards["pole_pos"], left_alone.view().rewards["pole_pos"], **exact)
    torch.testing.assert_close(
        watched.env.snapshot().buffers.tensors, left_alone.env.snapshot().buffers.tensors, **exact
    )
    assert (replay.from_step, replay.graph_launches, watched.env.capture_count) == (6, 5, 1)
    close(replay.deviation, 0.0, **exact)
    assert {row.owner for row in view.modes if row.cost_ms} == {
        "action",
        "observation",
        "reward",
        "termination",
        "event",
        "scene",
    }


def test_the_inspector_shows_true_values_beside_a_stale_cache(make):
    session = Session(make(box_cfg()))
    robot = session.env.scene["robot"]

    def reading():
        return next(r for r in session.view().buffers if r.name == "robot/root_com_pose_w")

    assert reading().cache == "never read"
    close(robot.data.root_com_pos_w.torch[0], [0.0, 0.0, 1.0])
    session.measure_next_cost()
    assert reading().cache == "fresh"
    robot.write_root_velocity_to_sim_index([100.0, 0, 0, 0, 0, 0])
    session.step()
    for _ in range(2):
        assert (reading().cache, reading().values[0], reading().cached[0]) == ("stale", 1.0, 0.0)


def test_a_cell_may_call_the_env_while_two_workbenches_play(bench, device):
    with wb.Workbench("Cartpole", num_envs=2, device=device) as second:
        bench.play(), second.play()
        for mode in ("stable", "captured"):
            bench.set_mode("default", mode)
            bench.env.reward_manager.add_term(mode, Reward(func=wb.mdp.action_l2, weight=1.0))
            step(bench.env, 3)
        eventually(lambda: second.env.common_step_counter > 10 and "captured" in bench._runner.frame.env.rewards)
        assert (bench.frame().error, second.frame().error, bench.playing) == (None, None, True)


def test_raw_writes_while_paused_reach_the_kinematics(bench):
    bench.play()
    with bench.paused() as env:
        count = env.common_step_counter
        env.scene["robot"].data.joint_pos.torch[:, 0] = 2.0
        time.sleep(0.2)
        assert env.common_step_counter == count
        bench.pause()
    close(env.scene["robot"].data.body_pos_w.torch[:, 1, 0] - env.scene.env_origins[:, 0], 2.0)


def test_an_exception_pauses_the_run_which_can_go_on(bench):
    def fragile(env):
        if env.common_step_counter > 3:
            raise RuntimeError("snapped")
        return torch.zeros(env.num_envs, device=env.device)

    bench.set_mode("reward", "stable")
    bench.env.reward_manager.add_term("fragile", Reward(func=fragile, weight=1.0))
    bench.play()
    eventually(lambda: not bench.playing)
    assert bench.frame().error == "RuntimeError: snapped (in reward term 'fragile')"
    bench.env.reward_manager.remove_term("fragile")
    bench.play()
    eventually(lambda: bench.env.common_step_counter > 10 and bench.frame().error is None)


def test_closing_ends_the_thread_and_leaves_a_given_env_open(make):
    env, threads = make("Cartpole"), threading.active_count()
    with wb.Workbench(env) as bench:
        bench.step(2)
    with pytest.raises(wb.WorkbenchError, match="closed"):
        bench.play()
    with pytest.raises(wb.ConfigError, match="Did you mean"):
        wb.Workbench("Cartpol")
    step(env)
    assert "telemetry" not in env.graphs[0].stages
    assert threading.active_count() == threads


def test_a_headless_run_loads_no_ui(device):
    code = f"""
import sys, workbench as wb
with wb.Workbench("Cartpole", num_envs=2, device="{device}") as bench:
    bench.step(2)
print([name for name in ("panel", "bokeh", "ipywidgets") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
