"""The Workbench, without a browser."""

import gc
import math
import subprocess
import sys
import threading
import time
import weakref

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench.apps.link import Link
from workbench.live.worker import topics
from workbench.live.worker.runner import Runner
from workbench.tasks.registry import BUILT_IN, Task
from workbench_widgets.wire import reply_to

from support.helpers import Reward, close, script, scripted_reward, step
from support.live import command, eventually, read

EVERY_TOPIC = [
    *(name for name in topics.TOPICS if not name.startswith("buffer")),
    'rewards {"weighted": false, "detailed": true}',
    'buffer {"name": "robot/heading_w"}',
    *(f'buffers {{"group": "{group}"}}' for group in ("tier1", "tier2", "managers", "solver")),
]


@pytest.fixture
def bench(device):
    with wb.Workbench("Cartpole", policy="random", num_envs=8, device=device) as bench:
        yield bench


def test_play_pause_step_and_reset(bench):
    assert (bench.env.common_step_counter, read(bench, "rewards")["counted"]) == (0, 0)
    bench.play()
    eventually(lambda: bench.env.common_step_counter > 5)
    bench.pause()
    count = bench.env.common_step_counter
    time.sleep(0.3)
    bench.step(300)
    assert (read(bench, "status")["step"], read(bench, "rewards")["counted"]) == (count + 300,) * 2
    assert read(bench, "terminations")["episodes"] == bench.table("terminations").to_pandas()["episodes"].sum() >= 8
    bench.reset()
    assert (read(bench, "terminations")["episodes"], read(bench, "terminations")["mean_s"]) == (0, None)


def test_every_view_and_every_look_leaves_the_run_as_it_would_be(device, exact):
    options = {"policy": "random", "num_envs": 4, "device": device}
    with wb.Workbench("Cartpole", **options) as watched, wb.Workbench("Cartpole", **options) as left_alone:
        for name, arguments in (
            ("parity", {}),
            ("scrub", {"step": 3}),
            ("resimulate", {}),
            ("branch", {"steps": 4, "manager": "reward", "term": "alive", "name": "weight", "value": 3}),
            ("jump", {}),
        ):
            for bench in (watched, left_alone):
                bench.step(70)
            watched.scrub(5)
            command(watched, name, **arguments)
            assert [key for key in EVERY_TOPIC if "failed" in read(watched, key)] == []
        tensors = [bench.env.snapshot().buffers.tensors for bench in (watched, left_alone)]
        torch.testing.assert_close(*tensors, **exact)
        close(*(bench.table("rewards").to_pandas().to_numpy() for bench in (watched, left_alone)), **exact)


def test_only_what_is_on_show_is_computed_and_a_paused_run_sends_nothing(bench, monkeypatch):
    computed, compute = [], Runner.compute_topic
    monkeypatch.setattr(Runner, "compute_topic", lambda runner, key: computed.append(key) or compute(runner, key))
    bench.step(5)
    assert computed == []
    link = Link(bench._runner)

    def frames(have):
        return link({"page": "a", "number": 1, "topics": have, "commands": []})["frames"]

    eventually(lambda: frames({"rewards": 0}))
    version = frames({"rewards": 0})["rewards"][0]
    time.sleep(0.3)
    assert (frames({"rewards": version}), computed) == ({}, ["rewards"])
    step(bench.env)
    eventually(lambda: frames({"rewards": version}).get("rewards", [0, {}])[1].get("counted") == 6)
    eventually(lambda: not bench._runner.frames._wanted)
    computed.clear()
    bench.step(5)
    assert computed == []


def test_what_is_sent_does_not_grow_with_the_env_count(device):
    sizes = []
    for count in (64, 1024):
        with wb.Workbench("Cartpole", num_envs=count, device=device) as bench:
            bench.step(10)
            live = [key for key in EVERY_TOPIC if not key.startswith(("graph", "modes", "parity"))]
            sizes.append([len(reply_to("{}", lambda _, key=key, b=bench: read(b, key))) for key in live])
    assert all(large <= 1.03 * small + 8 for small, large in zip(*sizes, strict=True)), sizes


def test_the_buffers_of_a_scrubbed_step_are_the_stored_ones(device):
    with wb.Workbench("Ant", num_envs=2, device=device) as bench:
        bench.step(7)
        then = bench.env.scene["robot"].data.root_link_vel_w.numpy()
        bench.step(5)
        bench.scrub(7, 1)
        detail = read(bench, 'buffer {"name": "robot/root_link_vel_w"}')
        close(detail["values"], then[1])
        assert (detail["lines"]["lin_x"][6], detail["cached"]) == (pytest.approx(then[1, 0], abs=1e-6), None)
        assert "not kept for past steps" in read(bench, 'buffer {"name": "action/prev_action"}')["failed"]
        command(bench, "resimulate", steps=1)
        close(read(bench, 'buffer {"name": "action/prev_action"}')["values"], bench.timeline.at(7, "action/input")[1])
        bench.step()
        assert read(bench, "status")["moment"] == {"kind": "live", "step": 13, "episode_start": None}


def test_a_nan_pauses_the_run_at_its_step_with_the_steps_before_kept(bench):
    bench.env.reward_manager.add_term("risky", Reward(func=scripted_reward, weight=1.0, params={"name": "risky"}))
    bench.step(9)
    script(bench.env, "risky", [0.0] * 7 + [math.nan])
    bench.play()
    eventually(lambda: not bench.playing)
    status = read(bench, "status")
    assert status["notices"] == ["In step 10, 'risky' of reward/values was not finite in env 7."]
    assert (status["moment"]["step"], status["selected"], bench.timeline.first) == (10, 7, 1)
    assert status["moment"]["kind"] == "stored"
    assert status["step"] == 10 or bench.env.device != "cpu"
    bench.play()
    eventually(lambda: bench.env.common_step_counter > 20)
    assert bench.table("reward_shares").rows()[-1]["hint"] == "not finite"


@pytest.mark.parametrize("task", ["Cartpole", "Cartpole-Direct"])
def test_a_weight_is_edited_undone_and_exported(task, device, tmp_path):
    with wb.Workbench(task, num_envs=2, device=device) as bench:
        for value in (2.0, 3.0):
            command(bench, "edit", "one drag", manager="reward", term="alive", name="weight", value=value)
        bench.step()
        (tmp_path / "edited.yaml").write_text(command(bench, "download", name="config")["text"])
        command(bench, "undo")
        bench.step()
        assert (read(bench, "settings")["undo"], bench.env.capture_count) == (None, 1)
        assert bench.table("rewards").to_pandas()["weighted/alive"].tolist() == [3.0, 1.0]
        assert bench.timeline.replay(0).advance(2).series("reward/weighted")[1][:, 0].tolist() == [3.0, 1.0]
    with wb.Workbench(wb.load_config(task, tmp_path / "edited.yaml"), num_envs=2, device=device) as again:
        assert read(again, "settings")["reward"]["alive"] == {"weight": 3.0}


JUNK = st.sampled_from(
    [None, True, -1, 10**30, 1e39, math.nan, -math.inf, "", "../x", "/etc/passwd", [], {}, [math.nan] * 3]
)


def test_a_command_with_a_bad_value_is_refused_and_changes_nothing(bench, exact):
    bench.step(5)
    bench.scrub(2)
    before = bench.env.snapshot()
    usual = {
        "edit": {"manager": "termination", "term": "cart_out_of_bounds", "name": "bounds[1]", "value": -4},
        "branch": {"steps": 1, "manager": "reward", "term": "alive", "name": "weight", "value": 2.0},
        "mode": {"manager": "scene", "mode": "stable"},
        "steer": {"name": "go", "axis": 0, "value": 1},
        "select": {"env": 8},
        "scrub": {"step": 2, "env": 0},
        "jump": {"cause": "time_out"},
        "task": {"name": "evil.py:run"},
        "policy": {"name": "evil.pt"},
        "download": {"name": "../../secret"},
        "nothing": {"on": 1},
    }

    @settings(derandomize=True, max_examples=200, deadline=None, database=None)
    @given(st.data())
    def refused(data):
        name = data.draw(st.sampled_from(list(usual)))
        key = data.draw(st.sampled_from([*usual[name], "other"]))
        value = data.draw(JUNK)
        assume((name, key, value) not in ALLOWED)
        with pytest.raises(wb.ConfigError):
            command(bench, name, **usual[name] | {key: value})

    refused()
    torch.testing.assert_close(bench.env.snapshot().buffers.tensors, before.buffers.tensors, **exact)
    assert (bench.env.cfg.to_dict(), bench.timeline.edits) == (before.cfg.to_dict(), [])
    for request in (None, [], {"page": 1}, {"page": 1, "number": 1, "topics": {}, "commands": [[1]]}):
        assert "refused" in Link(bench._runner)(request)


ALLOWED = [
    ("edit", "value", -1),
    ("edit", "value", 10**30),
    ("branch", "value", -1),
    ("branch", "value", 10**30),
    ("scrub", "step", None),
    ("scrub", "env", None),
]


def test_a_command_that_is_sent_again_runs_once_and_each_page_hears_of_its_own(bench):
    link = Link(bench._runner)

    def done(page, *tickets):
        return link({"page": page, "number": 1, "topics": {}, "commands": [[t, "step", {}] for t in tickets]})["done"]

    eventually(lambda: (done("b"), list(done("a", "1", "2"))) == ({}, ["1", "2"]))
    assert (list(done("a", "2")), bench.env.common_step_counter) == (["2"], 2)


def test_values_keep_their_names_when_a_term_is_removed(bench):
    bench.step(4)
    live = read(bench, "timeline")["now"]
    bench.env.reward_manager.remove_term("alive")
    assert read(bench, "timeline")["now"] == {name: value for name, value in live.items() if name != "alive"}
    bench.step()
    bench.scrub(3)
    command(bench, "resimulate", steps=1)
    assert read(bench, "timeline")["now"] == pytest.approx(live, abs=1e-4)
    assert read(bench, 'buffer {"name": "reward/values"}')["labels"] == list(live)


def test_a_task_switch_that_fails_leaves_the_run_going(bench, monkeypatch):
    first = bench.env
    bench.play()
    monkeypatch.setitem(BUILT_IN, "Ant", Task(lambda: wb.task_cfg("Cartpole").replace(decimation=0)))
    with pytest.raises(wb.ConfigError, match="decimation must be"):
        command(bench, "task", name="Ant")
    count = first.common_step_counter
    eventually(lambda: first.common_step_counter > count)
    command(bench, "task", name="Cartpole-Direct")
    eventually(lambda: bench.env.common_step_counter > 0)
    assert (type(bench.env) is not type(first), bench.env.num_envs, first.internals.closed) == (True, 8, True)


def test_edits_are_there_again_after_a_visit_to_another_task(bench):
    command(bench, "edit", manager="reward", term="alive", name="weight", value=2.0)
    for task, weight in (("Cartpole-Direct", 1.0), ("Cartpole", 2.0)):
        command(bench, "task", name=task)
        assert read(bench, "settings")["reward"]["alive"]["weight"] == weight
    command(bench, "undo")
    assert bench.env.cfg.rewards["alive"].weight == 1.0


def test_a_drag_leaves_one_mark_and_a_new_decimation_outdates_the_parity_report(bench):
    for gesture, weight, steps in (("a", 1.5, 2), ("a", 2.0, 2), ("a", 2.5, 40), ("b", 3.0, 1)):
        command(bench, "edit", gesture, manager="reward", term="alive", name="weight", value=weight)
        bench.step(steps)
    assert [(at, text[-3:]) for at, text in read(bench, "rewards")["edits"]] == [(5, "2.5"), (45, "3.0")]
    command(bench, "parity")
    assert read(bench, "parity")["report"]["ok"]
    bench.env.decimation = 3
    assert read(bench, "parity")["report"] is None


def test_a_workbench_that_is_dropped_ends_its_thread_and_frees_its_env(device):
    threads, bench = threading.active_count(), wb.Workbench("Cartpole", num_envs=2, device=device)
    bench.play()
    env = weakref.ref(bench.env)
    del bench
    eventually(lambda: gc.collect() >= 0 and env() is None and threading.active_count() == threads)


def test_native_widgets_and_python_stay_in_step(bench):
    pytest.importorskip("anywidget")
    controls = bench.controls
    controls.sliders["alive"].value, controls.switches["reward"].value = 2.5, "eager"
    controls.step.click()
    assert (bench.env.reward_manager.get_term_cfg("alive").weight, bench.env.modes["reward"].effective) == (
        2.5,
        "eager",
    )
    assert (bench.env.common_step_counter, controls.status.step) == (1, "1")
    bench.env.reward_manager.add_term("calm", Reward(func=wb.mdp.action_l2, weight=-1.0))
    bench.env.set_reward_weight("alive", 50.0)
    eventually(lambda: "calm" in controls.sliders and controls.sliders["alive"].value == 50.0)
    bench.play()
    assert controls.play.value
    controls.play.value = False
    assert not bench.playing


def test_a_cell_may_call_the_env_while_two_workbenches_play(bench, device):
    with wb.Workbench("Cartpole", num_envs=2, device=device) as second:
        bench.play(), second.play()
        for mode in ("stable", "captured"):
            bench.set_mode("default", mode)
            bench.env.reward_manager.add_term(mode, Reward(func=wb.mdp.action_l2, weight=1.0))
            step(bench.env, 3)
        eventually(
            lambda: second.env.common_step_counter > 10 and "weighted/captured" in bench.table("rewards").rows()[-1]
        )
        assert (bench.error, second.error, bench.playing) == (None, None, True)


def test_raw_writes_while_paused_reach_the_kinematics(bench):
    bench.play()
    with bench.paused() as env:
        count = env.common_step_counter
        env.scene["robot"].data.joint_pos.torch[:, 0] = 2.0
        time.sleep(0.2)
        assert env.common_step_counter == count
        bench.pause()
    close(env.scene["robot"].data.body_pos_w.torch[:, 1, 0] - env.scene.env_origins[:, 0], 2.0)


@pytest.mark.parametrize("real_time", [True, False])
def test_an_exception_pauses_the_run_which_can_go_on(bench, real_time):
    def fragile(env):
        if env.common_step_counter > 3:
            raise RuntimeError("snapped")
        return torch.zeros(env.num_envs, device=env.device)

    command(bench, "speed", real_time=real_time)
    bench.set_mode("reward", "stable")
    bench.env.reward_manager.add_term("fragile", Reward(func=fragile, weight=1.0))
    bench.play()
    eventually(lambda: not bench.playing)
    assert bench.error == "RuntimeError: snapped (in reward term 'fragile')"
    bench.env.reward_manager.remove_term("fragile")
    bench.play()
    eventually(lambda: bench.env.common_step_counter > 10 and bench.error is None)


def test_after_a_pause_from_inside_a_step_the_frames_show_the_end_of_that_step(device):
    def policy(_observations):
        if shown and bench.env.common_step_counter == 5:
            bench.pause()
        return torch.zeros(2, 1, device=device)

    shown = []
    with wb.Workbench("Cartpole", policy=policy, num_envs=2, device=device) as bench:
        bench._runner.frames.listen("status", shown.append)
        eventually(lambda: shown)
        bench.play()
        eventually(lambda: (shown[-1]["step"], shown[-1]["playing"]) == (6, False), seconds=30.0)
        assert bench.env.common_step_counter == 6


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


def test_a_headless_script_loads_no_ui_and_may_simply_end(device, tmp_path):
    code = f"""
import sys, workbench as wb
bench = wb.Workbench("Cartpole", num_envs=2, device="{device}")
bench.train(10_000, log_dir=".")
print([name for name in ("panel", "bokeh", "ipywidgets") if name in sys.modules])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=tmp_path)
    assert (done.stdout, len(list(tmp_path.glob("checkpoint_*.pt")))) == ("[]\n", 1)
