"""Graphs that are saved to a file, and replayed without the env."""

import json
import shutil

import numpy as np
import pytest
import torch

import workbench as wb
from workbench.cli.main import main

from support.helpers import busy_cfg, python, random_actions, step

REPLAY_ALONE = """
import json, sys
import numpy as np
import warp as wp

about = json.load(open("step.wrp.json"))
wp.set_device(about["device"])
graph = wp.capture_load("step.wrp")
outputs = {name: wp.zeros(o["shape"], dtype=getattr(wp, o["dtype"])) for name, o in about["outputs"].items()}
results = {name: [] for name in outputs}
for action in np.load("actions.npy"):
    graph.set_param("action", wp.array(action))
    wp.capture_launch(graph)
    for name, array in outputs.items():
        graph.get_param(name, array)
        results[name].append(array.numpy().copy())
np.savez("results.npz", **results)
assert not {"workbench", "torch", "mujoco", "mujoco_warp"} & set(sys.modules)
"""


def test_an_exported_graph_repeats_the_run_with_only_warp_and_numpy(make, tmp_path, device, exact):
    env = make(busy_cfg(), 2)
    wb.Timeline(env)
    step(env, 3)
    assert env.export_graph(tmp_path / "step") == tmp_path / "step.wrp"
    cfg, start = busy_cfg(), env.snapshot()
    cfg.sim.engine = "warp"  # which the graph holds, whichever engine the env has
    env = make(cfg, 2)
    env.restore(start)
    actions = random_actions(env, 200 if device == "cpu" else 3)
    np.save(tmp_path / "actions.npy", actions.cpu().numpy())
    python("-c", REPLAY_ALONE, cwd=tmp_path)
    theirs = dict(np.load(tmp_path / "results.npz"))
    for number, action in enumerate(actions):
        observations, reward, terminated, truncated, extras = env.step(action)
        ours = {"reward": reward, "terminated": terminated, "truncated": truncated}
        ours |= {"obs.policy": observations["policy"], "final_obs.policy": extras["final_obs"]["policy"]}
        torch.testing.assert_close(
            {k: torch.from_numpy(v[number]).to(device) for k, v in theirs.items()}, ours, **exact
        )


def test_the_command_replays_an_exported_graph(make, tmp_path, capsys):
    env = make("Cartpole")
    env.export_graph(tmp_path / "cart.wrp")
    assert main(["replay", str(tmp_path / "cart"), "--steps", "20", "--json"]) == 0
    random = np.random.default_rng(0)
    expected = np.mean([float(env.step(random.uniform(-1.0, 1.0, (4, 1)))[1].mean()) for _ in range(20)])
    assert json.loads(capsys.readouterr().out)["mean_reward"] == pytest.approx(expected, abs=1e-5)
    shutil.rmtree(tmp_path / "cart_modules")
    assert main(["replay", str(tmp_path / "cart.wrp")]) == 2
    assert "Cannot load" in capsys.readouterr().err
    env.set_mode("reward", "eager")
    with pytest.raises(wb.ConfigError, match="'rewards' runs eager"):
        env.export_graph(tmp_path / "split")
