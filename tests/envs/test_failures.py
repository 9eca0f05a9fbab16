"""When the machine lets the user down: a clear message, and nothing lost."""

import gc
import weakref

import pytest

import workbench as wb

from support.helpers import disk_with_room_for, step
from support.live import eventually


def test_a_full_disk_ends_a_recording_but_not_the_run(make, tmp_path, exact):
    env = make("Cartpole", 64)
    recorder = wb.record(env, tmp_path / "run.h5")
    step(env, 100)
    with disk_with_room_for(recorder.path.stat().st_size + 1000), pytest.raises(wb.WorkbenchError) as caught:
        step(env, 100)
    assert str(caught.value) == f"Cannot write '{recorder.path}': File too large. The 100 steps before are kept."
    step(env, 100)
    recorder.close()
    with wb.open_recording(recorder.path) as recording:
        assert (len(recording), recording.verify().value <= exact["atol"]) == (100, True)


def test_a_full_disk_leaves_existing_files_as_they_were(make, tmp_path):
    env = make("Cartpole")
    timeline = wb.Timeline(env)
    step(env, 2)
    wb.save_config("Ant", tmp_path / "config.yaml")
    env.export_graph(tmp_path / "step")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for write in (
        lambda: wb.save_config("Cartpole", tmp_path / "config.yaml"),
        lambda: env.export_graph(tmp_path / "step"),
        lambda: timeline.save(tmp_path / "new.h5"),
    ):
        with pytest.raises(wb.WorkbenchError, match=r"Cannot write .*File too large"), disk_with_room_for(100):
            write()
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_a_folder_that_cannot_be_written_ends_training_and_keeps_its_policy(device, tmp_path):
    with wb.Workbench("Cartpole", num_envs=8, device=device) as bench:
        (tmp_path / "policy.onnx").mkdir()
        bench.train(2, log_dir=tmp_path)
        with pytest.raises(wb.WorkbenchError, match=r"Cannot write .*policy\.onnx"):
            bench.wait_for_training()
        assert bench.error.startswith("Cannot write")
        count = bench.env.common_step_counter
        bench.play()
        eventually(lambda: bench.env.common_step_counter > count)
        assert bench._runner.session.status()["policy"].startswith("trained")


def test_a_closed_env_says_so_to_every_probe_and_is_freed(device, tmp_path):
    env = wb.make("Cartpole", num_envs=2, device=device)
    timeline, recorder = wb.Timeline(env), wb.record(env, tmp_path / "run.h5")
    step(env, 3)
    env.close()
    for use in (step, wb.check_parity, wb.profile, wb.explore_graph, wb.inspect_buffers, wb.Timeline, wb.NanWatch):
        with pytest.raises(wb.WorkbenchError, match="This env is closed"):
            use(env)
    with wb.open_recording(recorder.path) as recording:  # closing the env has written the last steps
        assert len(timeline.rows()) == len(recording) == 3
    reference = weakref.ref(env)
    del env, timeline, recorder
    gc.collect()
    assert reference() is None
