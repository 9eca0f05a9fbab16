"""The files that release 1 wrote can still be read, and its tasks keep their buffer names and log keys."""

import hashlib
import shutil

import h5py
import numpy as np
import pytest
import torch
import yaml

import workbench as wb

from .support import ALLOW_WARNINGS, DATA, FOLDER, TASKS, old_config, read_json, read_lines, run_command

pytestmark = ALLOW_WARNINGS

# The largest difference in any stored number that another physics engine may cause in these ten steps. Cartpole
# touches nothing. The other two stand on the ground and move gently, so that errors do not grow.
VERIFY_BOUNDS = {"Cartpole": 0.05, "Ant": 0.5, "Velocity-Flat-Go1": 0.5}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module", params=TASKS)
def task(request):
    return request.param


@pytest.fixture(scope="module")
def expected(task):
    return read_json(task, "expected.json")


@pytest.fixture(scope="module")
def env(task):
    with wb.make(old_config(task), num_envs=2, device="cpu") as made:
        yield made


def read_yaml(path):
    with open(path, encoding="utf-8") as file:
        return yaml.safe_load(file)


def differences(old, new, place=""):
    """Yield each value of the plain data `old` that `new` does not hold. `new` may have more keys, or be a config."""
    if isinstance(old, dict) and new is not None:
        for key, value in old.items():
            if key in new if isinstance(new, dict) else hasattr(new, key):
                found = new[key] if isinstance(new, dict) else getattr(new, key)
                yield from differences(value, found, f"{place}.{key}")
            else:
                yield f"{place}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list | tuple) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif new != (pytest.approx(old, rel=1e-5, abs=1e-12) if isinstance(old, float) else old):
        yield f"{place} was {old!r}, and is now {new!r}"


def test_a_config_file_loads_with_its_values_and_can_be_saved_again(task):
    values = read_yaml(DATA / task / "config.yaml")
    del values["version"]
    assert list(differences(values, old_config(task))) == []
    wb.save_config(old_config(task), "again.yaml")
    assert list(differences(values, wb.load_config(task, "again.yaml"))) == []


def test_an_env_runs_with_the_weights_of_a_config_file(task, env):
    weights = {name: term["weight"] for name, term in read_yaml(DATA / task / "config.yaml")["rewards"].items()}
    assert {name: env.reward_manager.get_term_cfg(name).weight for name in weights} == pytest.approx(weights)
    assert env.step(torch.zeros(2, env.action_dim))[1].isfinite().all()


def test_the_io_descriptor_says_what_it_said(task, env):
    old = read_yaml(DATA / task / "io_descriptors.yaml")
    env.export_io_descriptors("io.yaml")
    for new in (read_yaml("io.yaml"), env.io_descriptors()):
        assert new["version"] >= old["version"]
        assert list(differences(without_private_parts(old), without_private_parts(new))) == []


def without_private_parts(descriptor):
    """The descriptor's policy group and all else but its version, with each function named without its module."""
    group = descriptor["observations"]["policy"]
    terms = [term | {"function": term["function"].rpartition(":")[2]} for term in group["terms"]]
    return descriptor | {"version": None, "observations": {"policy": group | {"terms": terms}}}


def test_the_buffers_keep_their_names_and_tiers(env, expected):
    assert set(expected["buffers"]) - set(env.buffers) == set()
    for name, (tier, shape) in expected["buffers"].items():
        buffer = env.buffers[name]
        assert (buffer.tier, len(buffer.shape)) == (tier, len(shape)), name
        # An axis may grow, as when frames follow the bodies. How many shapes a robot has is up to the engine.
        if name != "robot/shape_friction":
            assert all(now >= before for now, before in zip(buffer.shape, shape, strict=True)), name


def test_the_joints_and_bodies_keep_their_order(env, expected):
    robot = env.scene["robot"]
    assert list(robot.joint_names) == expected["joint_names"]
    assert list(robot.body_names)[: len(expected["body_names"])] == expected["body_names"]


def test_the_log_keeps_its_keys(env, expected):
    env.reset()
    log = env.step(torch.zeros(2, env.action_dim))[4]["log"]
    assert set(expected["log_keys"]) - set(log) == set()
    assert all(torch.is_tensor(log[key]) for key in expected["log_keys"])


def test_a_recording_opens_with_exactly_its_stored_numbers(task, expected):
    path, old = DATA / task / "recording.h5", expected["recording"]
    with h5py.File(path, "r") as file:
        stored = {name: file[f"steps/{name}"][:] for name in old["labels"]}
    with wb.open_recording(path) as recording:
        assert list(differences(old["about"], recording)) == []
        assert len(recording.to_pandas()) == 10
        assert [list(edit) for edit in recording.edits] == old["edits"]
        episodes = [[found.step, found.env, found.length, list(found.causes)] for found in recording.episodes()]
        assert episodes == old["episodes"]
        for name, labels in old["labels"].items():
            assert list(recording.labels(name)) == labels
            steps = [recording.at(step, name) for step in range(recording.first, recording.last + 1)]
            np.testing.assert_array_equal(np.stack(steps), stored[name], err_msg=name)
            np.testing.assert_array_equal(recording.series(name, env_idx=1)[1], stored[name][:, 1], err_msg=name)


def test_a_recording_can_be_simulated_again(task):
    with wb.open_recording(DATA / task / "recording.h5") as recording:
        deviation = recording.verify()
    assert deviation.value < VERIFY_BOUNDS[task], deviation


def test_a_checkpoint_gives_the_same_actions(task, expected):
    policy = wb.load_policy(DATA / task / "checkpoint.pt")
    actions = policy({"policy": torch.tensor(expected["observations"])})
    torch.testing.assert_close(actions, torch.tensor(expected["actions"]), rtol=1e-4, atol=1e-5)


def test_a_checkpoint_drives_its_task(task, env):
    policy = wb.load_policy(DATA / task / "checkpoint.pt")
    observations = env.step(policy(env.reset()[0]))[0]
    assert policy(observations).shape == (2, env.action_dim) and policy(observations).isfinite().all()


def test_training_resumes_from_a_checkpoint(tmp_path):
    run = tmp_path / "run"
    run.mkdir()
    for name in ("config.yaml", "io_descriptors.yaml"):
        shutil.copy(DATA / "Cartpole" / name, run)
    shutil.copy(DATA / "Cartpole" / "checkpoint.pt", run / "checkpoint_40.pt")
    options = ("--device", "cpu", "--num-envs", 64, "--log-dir", run)
    assert run_command("train", "Cartpole", *options, "--resume", "--iterations", 41) == 0
    assert (run / "policy.onnx").is_file() and any(run.glob("events.*"))

    # One more iteration changes the policy a little. A policy that had started afresh would be far from it.
    expected = read_json("Cartpole", "expected.json")
    before = torch.tensor(expected["actions"])
    after = wb.load_policy(run / "checkpoint_41.pt")({"policy": torch.tensor(expected["observations"])})
    assert 0.0 < (after - before).norm() < 0.5 * before.norm()


def test_no_file_of_this_folder_has_changed():
    listed = {name: digest for digest, name in map(str.split, read_lines("SHA256SUMS"))}
    assert {name: hashlib.sha256((FOLDER / name).read_bytes()).hexdigest() for name in listed} == listed
