"""A training run's folder is its own, and trouble with it costs no weights."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import workbench as wb
from workbench.cli.main import main
from workbench.rl.policies.checkpoints import load_checkpoint

from support.helpers import disk_with_room_for
from support.live import eventually, read


@pytest.fixture
def training(device, tmp_path, monkeypatch):
    """A workbench that has trained for a while into tmp_path/run, and is paused."""
    (tmp_path / "spare").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "spare"))
    monkeypatch.setenv("HOME", str(tmp_path / "spare"))
    cfg = wb.task_cfg("Cartpole")
    cfg.agent.save_interval = 10_000
    with wb.Workbench(cfg, num_envs=4, device=device) as bench:
        bench.train(10_000, log_dir=tmp_path / "run")
        eventually(lambda: len(bench.table("training").rows()) >= 2)
        bench.pause()
        yield bench


def train(folder, *more):
    return main(["train", "Cartpole", "--num-envs=4", "--device=cpu", f"--log-dir={folder}", *more])


def test_a_second_trainer_is_refused_before_the_first_has_saved_anything(training, tmp_path, capsys):
    assert not list(tmp_path.glob("run/*.pt"))
    for more in ([], ["--resume"]):
        assert train(tmp_path / "run", *more) == 2
        assert "Another run is training in" in capsys.readouterr().err
    command = [sys.executable, "-m", "workbench", "train", "Cartpole", f"--log-dir={tmp_path}/run"]
    other = subprocess.run(command, capture_output=True, text=True)
    assert (other.returncode, "Another run is training in" in other.stderr) == (2, True)
    training.stop_training()
    done = len(training.table("training").rows())
    assert train(tmp_path / "run", "--resume", f"--iterations={done + 1}") == 0


def test_a_folder_that_was_moved_is_named_and_the_weights_are_kept_elsewhere(training, tmp_path):
    (tmp_path / "run").rename(tmp_path / "moved")
    training.play()
    with pytest.raises(wb.WorkbenchError, match="was moved or deleted"):
        training.wait_for_training()
    saved = Path(re.search(r"are in '(.*)'", training.error)[1])
    assert load_checkpoint(saved).iteration == len(training.table("training").rows())
    assert str(tmp_path / "run") in training.error and not (tmp_path / "run").exists()


def test_a_full_disk_is_named_once_and_the_policy_says_that_it_is_not_saved(training, tmp_path):
    with disk_with_room_for(100):
        training.play()
        with pytest.raises(wb.WorkbenchError, match=f"Cannot write to '{tmp_path / 'run'}': File too large"):
            training.wait_for_training()
    assert "could not be saved anywhere" in training.error
    assert read(training, "status")["policy"] == "trained run (not saved)"
    assert not list(tmp_path.rglob("*.pt"))


def test_a_folder_that_cannot_be_entered_gives_one_message(tmp_path):
    (locked := tmp_path / "locked").mkdir(mode=0)
    # Root enters any folder, unless it gives up that right.
    unprivileged = [shutil.which("setpriv"), "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    for folder in (locked, locked / "run"):
        command = [*unprivileged, sys.executable, "-m", "workbench", "train", "Cartpole", f"--log-dir={folder}"]
        done = subprocess.run(command, capture_output=True, text=True)
        (message,) = done.stderr.splitlines()
        assert done.returncode != 0 and f"Cannot write to '{folder}': Permission denied" in message
    locked.chmod(0o700)


def test_resuming_from_a_truncated_checkpoint_names_the_one_before_it(tmp_path, capsys):
    assert train(tmp_path, "--iterations=1") == train(tmp_path, "--iterations=2", "--resume") == 0
    last = tmp_path / "checkpoint_2.pt"
    last.write_bytes(last.read_bytes()[:1000])
    assert train(tmp_path, "--iterations=3", "--resume") == 2
    message = capsys.readouterr().err
    assert f"'{last}' is damaged" in message and f"The last whole one is '{tmp_path / 'checkpoint_1.pt'}'" in message
    last.rename(tmp_path / "damaged")
    assert train(tmp_path, "--iterations=3", "--resume") == 0
