"""Recordings."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench import mdp
from workbench.cli.main import main

from support.helpers import Reward, busy_cfg, close, python, random_actions, step
from support.limits import capped
from support.paths import DATA, ROOT

FIXTURE = DATA / "recording-v1.h5"


def test_a_recording_of_200_busy_steps_repeats_in_a_new_process(make, tmp_path, on_cpu):
    env, path = make(busy_cfg(), 2), tmp_path / "busy.h5"
    step(env, 3)
    with wb.record(env, path):
        for number, action in enumerate(random_actions(env, 200)):
            if number == 120:
                env.command_manager.set_override("go", [1.0, 0.0, 0.0], [0])
            observations, *_ = env.step(action)
    with wb.open_recording(path) as recording:
        assert (recording.first, recording.last, recording.task) == (4, 203, "Ant")
        assert recording.edits == [(124, "command term 'go' was set by hand")]
        close(recording.at(203, "observation/policy.output"), observations["policy"], 0, 0)
        with pytest.raises(wb.ConfigError, match=r"The task has no scene\.sensors\.contact"):
            recording.verify()
    task = f"{ROOT / 'tests/support/helpers.py'}:busy_cfg"
    result = json.loads(python("-m", "workbench", "replay", path, "--verify", "--task", task, "--json"))
    assert (result["steps"], result["value"]) == (200, 0.0)


class Remembers(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.calls, self.seen = 0, []

    def __call__(self, env):
        self.calls += 1
        self.seen = [*self.seen[-2:], env.scene["robot"].data.joint_pos.torch[:, 0].clone()]
        return sum(self.seen) * self.calls


def test_edits_terms_and_the_state_of_a_class_term_are_recorded(make, tmp_path, exact):
    cfg = wb.task_cfg("Cartpole")
    cfg.rewards["remembers"] = Reward(func=Remembers, weight=1.0)
    env = make(cfg, modes="stable")
    step(env, 5)
    cfg.rewards["calm"] = Reward(func=mdp.joint_vel_l2, weight=-1.0)
    with wb.record(env, tmp_path / "run.h5"):
        snapshot = env.snapshot()
        step(env, 2)
        env.reward_manager.add_term("calm", cfg.rewards["calm"])
        env.reward_manager.remove_term("alive")
        step(env, 2)
        env.restore(snapshot)
        step(env, 2)
    with wb.open_recording(tmp_path / "run.h5") as recording:
        assert (len(recording), recording.last) == (6, 11)
        assert np.isnan(recording.to_pandas()["reward/alive"]).tolist() == [False, False, True, True, False, False]
        with pytest.warns(wb.WorkbenchWarning):
            assert recording.verify(cfg).value <= exact["atol"]


def test_a_saved_timeline_has_a_command_that_was_removed_before_saving(make, tmp_path):
    env = make("Cartpole")
    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(1.0, 1.0), lin_vel_y=(0.0, 0.0), ang_vel_z=(0.0, 0.0))
    timeline = wb.Timeline(env)
    env.command_manager.add_term("go", mdp.UniformVelocityCommandCfg(ranges=ranges, resampling_time_range=(1.0, 1.0)))
    step(env, 3)
    env.command_manager.remove_term("go")
    step(env, 2)
    with wb.open_recording(timeline.save(tmp_path / "run.h5")) as recording:
        close(recording.at(2, "command/go/published"), timeline.at(2, "command/go/published"), 0, 0)


def test_a_closed_recording_says_so_and_not_that_it_is_damaged():
    with wb.open_recording(FIXTURE) as recording:
        pass
    with pytest.raises(wb.ConfigError, match="is closed"):
        recording.at(1, "reward/total")


def test_verifying_notices_a_changed_number(tmp_path):
    with h5py.File(shutil.copy(FIXTURE, tmp_path), "r+") as file:
        file["steps/reward/values"][6, 1, 2] += 0.25
    with wb.open_recording(tmp_path / FIXTURE.name) as recording:
        found = recording.verify()
    assert (found.step, found.env, found.buffer, found.element) == (7, 1, "reward/values", "pole_pos")
    assert found.value == pytest.approx(0.25, abs=1e-3)


def test_a_version_1_recording_opens_whole():
    with wb.open_recording(FIXTURE) as recording:
        assert (recording.task, recording.num_envs, recording.first, recording.last) == ("Cartpole", 2, 1, 12)
        assert recording.edits == [(9, "reward term 'alive': weight = 2.0")]
        assert recording.config["episode_length_s"] == 0.1
        assert recording.to_pandas()["reward/alive"].tolist() == [1.0] * 8 + [2.0] * 4
        assert [(e.step, e.env) for e in recording.episodes("time_out")] == [(12, 0), (12, 1), (6, 0), (6, 1)]
        assert recording.verify().value < 1e-4  # another processor may round differently


def test_the_commands_record_verify_and_never_write_over_a_file(tmp_path, capsys, device, exact):
    path = str(tmp_path / "run.h5")
    command = ["record", "Cartpole", "--num-envs", "3", "--steps", "60", "--device", device, "-o", path]
    assert main([*command, "--set", "rewards.alive.weight=5", "--set", "rewards.cart_vel=null"]) == 0
    before = Path(path).read_bytes()
    assert main(command) == 2
    assert "never writes over a file" in capsys.readouterr().err
    assert Path(path).read_bytes() == before
    assert main(["replay", path, "--verify", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["value"] <= exact["atol"]


def test_a_killed_recorder_leaves_what_it_had_flushed(tmp_path, device, exact):
    path = tmp_path / "killed.h5"
    arguments = ["record", "Cartpole", "--num-envs", "8", "--steps", "100000000", "--device", device, "-o", path]
    with subprocess.Popen([sys.executable, "-m", "workbench", *arguments]) as process:
        try:
            while not path.exists() or path.stat().st_size < 1e6:
                assert process.poll() is None
                time.sleep(0.01)
            with wb.open_recording(path) as recording:
                flushed = len(recording)
        finally:
            process.send_signal(signal.SIGKILL)
    with wb.open_recording(path) as recording:
        assert len(recording) >= flushed >= 50
        assert recording.verify().value <= exact["atol"]
    path.write_bytes(path.read_bytes()[:600_000])
    with pytest.raises(wb.ConfigError, match="cut short"):
        wb.open_recording(path)


def test_a_truncated_foreign_or_newer_file_gets_a_clear_message(tmp_path):
    def edited(name, edit):
        with h5py.File(shutil.copy(FIXTURE, tmp_path / name), "r+") as file:
            edit(file)

    def link(file):
        del file["journal"]
        file["journal"] = h5py.ExternalLink(FIXTURE, "journal")

    (tmp_path / "half").write_bytes(FIXTURE.read_bytes()[: FIXTURE.stat().st_size // 2])
    (tmp_path / "text").write_text("hello")
    h5py.File(tmp_path / "foreign", "w").close()
    edited("newer", lambda file: file.attrs.update(version=3))
    edited("linked", link)
    edited("short", lambda file: file["steps/reward/values"].resize(3, axis=0))
    messages = {"half": "cut short", "text": "no HDF5 file", "foreign": "not a recording", "gone": "No such file"}
    messages |= {
        "newer": "version 3, but this release reads version 2",
        "linked": "no 'journal'",
        "short": "fewer numbers",
    }
    for name, message in messages.items():
        with pytest.raises(wb.ConfigError, match=message):
            wb.open_recording(tmp_path / name)


def test_a_recording_cannot_name_code_to_run(tmp_path):
    (tmp_path / "task.py").write_text("open(__file__ + '.ran', 'w')")
    path = rewritten(tmp_path, lambda entries: entries[0].update(task=f"{tmp_path / 'task.py'}:cfg"))
    with wb.open_recording(path) as recording, pytest.raises(wb.ConfigError, match="not of an installed task"):
        recording.verify()
    assert not (tmp_path / "task.py.ran").exists()


def rewritten(folder, edit):
    path = shutil.copy(FIXTURE, folder / "edited.h5")
    with h5py.File(path, "r+") as file:
        entries = [json.loads(line) for line in file["journal"][:].tobytes().splitlines()]
        edit(entries)
        text = np.frombuffer("".join(f"{json.dumps(entry)}\n" for entry in entries).encode(), np.uint8)
        file["journal"].resize(text.shape)
        file["journal"][:] = text
    return path


JUNK = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | st.text(max_size=4)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(data=st.data())
def test_any_journal_gives_a_result_or_a_clear_error(tmp_path_factory, data):
    def spoil(node):
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 3)):
            return spoil(node[key])
        node[key] = data.draw(JUNK | st.lists(JUNK, max_size=2) | st.just({"$array": [0, "float64", [2**40]]}))

    path = rewritten(tmp_path_factory.getbasetemp(), spoil)
    try:
        with capped(), wb.open_recording(path) as recording:
            assert len(recording.rows()) == len(recording) <= 12
            list(recording.episodes())
            _ = recording.geometry
    except wb.ConfigError as error:
        assert str(path) in str(error)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 600) | st.integers(0, FIXTURE.stat().st_size - 1), st.integers(0, 255))))
def test_any_damaged_bytes_give_a_result_or_a_clear_error(tmp_path_factory, damage):
    data, path = bytearray(FIXTURE.read_bytes()), tmp_path_factory.getbasetemp() / "damaged.h5"
    for at, value in damage:
        data[at] = value
    path.write_bytes(data)
    try:
        with capped(), wb.open_recording(path) as recording:
            assert len(recording.rows()) == len(recording) <= 12
    except wb.ConfigError as error:
        assert str(path) in str(error)
