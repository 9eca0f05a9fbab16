"""An export is enough to deploy a policy."""

import ast
import json
import shutil
import subprocess
import sys
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.cli.main import main
from workbench.envs.agent import CHOICES
from workbench.rl.export import run_in_mujoco
from workbench.rl.export.folder import export
from workbench.rl.export.onnx_model import onnx_bytes
from workbench.rl.export.torchscript import torchscript_bytes
from workbench.rl.policies.selection import NamedPolicy
from workbench.rl.training.trainer import Trainer

from support.paths import DATA
from support.training import small

NETWORKS = [{"actor__activation": name} for name in CHOICES["activation"]]
NETWORKS += [{"actor__obs_normalization": False}, {"clip_actions": 0.05}]
NETWORKS += [
    {"actor__rnn_type": kind, "actor__rnn_num_layers": 2, "actor__rnn_hidden_dim": 5} for kind in ("lstm", "gru")
]


def test_both_formats_act_as_rsl_rls_actor_does_for_every_kind_of_network(make, tmp_path):
    env = make("Cartpole")
    for settings in NETWORKS:
        env.internals.set_agent(small(algorithm__num_learning_epochs=1, **settings).agent)
        trainer = Trainer(env)
        trainer.iterate()
        trainer.close()
        policy, actor = trainer.policy(), trainer.algorithm.actor
        onnx.checker.check_model(model := onnx_bytes(policy), full_check=True)
        (tmp_path / "a.pt").write_bytes(torchscript_bytes(policy))
        session, script = onnxruntime.InferenceSession(model), torch.jit.load(tmp_path / "a.pt")
        names, memory = (
            [end.name for end in session.get_inputs()],
            [torch.zeros(2, 4, 5)] * (len(session.get_inputs()) - 1),
        )
        actor.reset()
        for _ in range(3):
            observations = trainer.env.reset()[0]
            expected, inputs = actor(observations).detach().cpu(), [observations["policy"].cpu(), *memory]
            expected = expected.clamp(-policy.clip, policy.clip) if policy.clip else expected
            outputs = [
                *map(
                    torch.from_numpy, session.run(None, dict(zip(names, map(torch.Tensor.numpy, inputs), strict=True)))
                )
            ]
            torch.testing.assert_close(outputs[0], expected, atol=1e-3 if env.device != "cpu" else 1e-5, rtol=1e-5)
            torch.testing.assert_close([*script(*inputs)] if memory else [script(*inputs)], outputs)
            memory = outputs[1:]


def speed_in_the_example(folder, *options):
    done = subprocess.run([sys.executable, folder / "run_in_mujoco.py", *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return float(done.stdout.rpartition(":")[2].split()[0])


def test_the_exported_go1_tracks_in_plain_mujoco_as_it_does_here(tmp_path, capsys, device):
    assert main(["export", "Velocity-Flat-Go1", "-o", str(tmp_path / "go 1"), "--json"]) == 0
    robot = json.loads(capsys.readouterr().out)["articulations"]["robot"]
    assert (robot["stiffness"], robot["damping"], robot["armature"]) == ([25.0] * 12, [0.5] * 12, [0.01] * 12)
    assert robot["effort_limit"] == [23.7, 23.7, 35.55] * 4
    cfg = wb.task_cfg("Velocity-Flat-Go1")
    cfg.measures = {"speed": cfg.measures["speed"]}
    here = wb.evaluate(cfg.replace(episode_length_s=8.0), episodes=8, baseline=None, device=device)["speed"]
    there = speed_in_the_example(tmp_path / "go 1", "--command", "1", "0", "0")
    assert abs(there - here) < 0.1 and abs(there - 1.0) < 0.1
    tree = ast.parse((tmp_path / "go 1/run_in_mujoco.py").read_text())
    imported = {
        getattr(node, "module", None) or node.names[0].name
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert imported - sys.stdlib_module_names == {"mujoco", "numpy", "onnxruntime"}
    # Version 1 of the metadata, as it was first written.
    then = tmp_path / "then"
    assert main(["export", "Velocity-Flat-Go1", "-o", str(then), "--set=sim.impratio=1"]) == 0
    expected = speed_in_the_example(then, "--command", "1", "0", "0")
    shutil.copy(DATA / "export-v1.json", then / "metadata.json")
    assert speed_in_the_example(then, "--command", "1", "0", "0", "--robot", robot["file"]) == expected


def elaborate_go1():
    cfg = wb.task_cfg("Velocity-Flat-Go1")
    terms = cfg.observations["policy"].terms
    terms["joint_vel"] = terms["joint_vel"].replace(scale=0.05, clip=(-2.0, 2.0), history_length=3)
    terms["base_ang_vel"] = terms["base_ang_vel"].replace(scale=(1.0, 2.0, 3.0), delay_min_lag=2, delay_max_lag=2)
    knees = wb.SceneEntityCfg("robot", joint_names=["RR_calf_joint", "FL_calf_joint"], preserve_order=True)
    extra = {"knees": wb.ObservationTermCfg(func=mdp.joint_pos, params={"asset_cfg": knees})}
    extra["gravity"] = terms["projected_gravity"]
    cfg.observations["extra"] = wb.ObservationGroupCfg(terms=extra, history_length=2, history_order="time")
    cfg.actions["joint_pos"] = cfg.actions["joint_pos"].replace(
        scale={".*hip.*": 0.1}, clip={".*calf.*": (-1.55, None)}
    )
    return small(cfg, obs_groups={"actor": ["extra", "policy"]}, actor__rnn_type="lstm", algorithm__num_mini_batches=1)


def arm(**settings):
    cfg = small(wb.task_from_robot(DATA / "starter-arm.xml"))
    cfg.scene.assets["robot"] = cfg.scene.assets["robot"].replace(**settings)
    for action in cfg.actions.values() if settings else ():
        action.scale = 2.0  # an untrained policy would hardly move it otherwise
    return cfg


def weightless_arm():
    return arm(gravity_compensation=True)


def arm_on_a_ceiling():
    return arm(init_state=wb.InitialStateCfg(pos=(0.0, 0.0, 1.0), rot=(1.0, 0.0, 0.0, 0.0)))


@pytest.mark.parametrize("task", [elaborate_go1, arm, weightless_arm, arm_on_a_ceiling])
def test_the_example_moves_a_robot_as_the_env_does(tmp_path, task):
    cfg = task().replace(events={}, terminations={})
    cfg.observations["policy"].enable_corruption = False
    with wb.make(cfg, num_envs=1, device="cpu") as env:
        policy = Trainer(env).policy()
        export(cfg, NamedPolicy("policy", policy), tmp_path)
        (name,) = cfg.commands
        env.command_manager.set_override(name, command := env.command_manager.get_command(name)[0].tolist())
        example, (observations, _) = run_in_mujoco.Deployment(tmp_path, None, command), env.reset()
        run_in_mujoco.mujoco.mj_kinematics(example.model, example.data)
        root = env.scene["robot"].data.root_link_pos_w.torch - env.scene.env_origins
        np.testing.assert_allclose(example.data.xpos[example.root], root[0], atol=1e-6)
        for _ in range(25):
            observations = env.step(actions := policy(observations))[0]
            example.step()
            np.testing.assert_allclose(example.action, actions[0], atol=2e-3)
        moved = env.scene["robot"].data.joint_pos.numpy()[0]
        np.testing.assert_allclose(example.data.qpos[example.qpos], moved, atol=2e-3)
        assert np.abs(moved - example.robot["default_joint_pos"]).max() > 0.02


def test_the_example_gets_a_robot_that_has_no_file_and_a_floor_whatever_the_files_defaults_are(tmp_path):
    assert main(["export", "Cartpole", "-o", str(tmp_path / "a")]) == 0
    example = run_in_mujoco.Deployment(tmp_path / "a", None, None)
    example.data.qpos[1] = 0.3
    for _ in range(200):
        example.step()
    assert abs(example.data.qpos[1]) < 0.05
    (tmp_path / "ball.xml").write_text(
        '<mujoco><default><geom contype="0" conaffinity="0"/></default><worldbody><body name="b" pos="0 0 .1">'
        '<freejoint/><geom size=".1" contype="2"/><body><joint name="j"/><geom size=".01"/></body></body>'
        "</worldbody></mujoco>"
    )
    with wb.make(cfg := small(wb.task_from_robot(tmp_path / "ball.xml")), num_envs=1, device="cpu") as env:
        export(cfg, NamedPolicy("policy", Trainer(env).policy()), tmp_path / "b")
    example = run_in_mujoco.Deployment(tmp_path / "b", None, None)
    for _ in range(50):
        example.step()
    assert example.data.qpos[2] == pytest.approx(0.1, abs=0.01)


def test_terms_in_another_order_are_named(tmp_path):
    cfg = small()
    cfg.observations["policy"].terms = dict(reversed(cfg.observations["policy"].terms.items()))
    run = wb.train(cfg, 1, log_dir=tmp_path, num_envs=4, device="cpu")
    with pytest.warns(wb.WorkbenchWarning, match="terms were joint_vel=joint_vel_rel, joint_pos=.*, and are joint_pos"):
        wb.evaluate(small().replace(episode_length_s=0.1), "zero", baseline=run, episodes=1, device="cpu")


def test_an_export_refuses_or_warns_of_what_would_deploy_wrongly(tmp_path, capsys):
    def refusal(*options):
        assert main(["export", *options, "-o", str(tmp_path / "out")]) == 2
        return capsys.readouterr().err

    assert "No policy is shipped for this task" in refusal("Velocity-Flat-Go2-Onboard")
    assert "not random actions" in refusal("Cartpole", "--policy=random")
    run = wb.train(small(), 1, log_dir=tmp_path / "run", num_envs=4, device="cpu")
    with warnings.catch_warnings(action="always"):
        fewer = "--set=observations.policy.terms.joint_pos=null"
        assert "takes 4 observations" in refusal("Cartpole", f"--policy={run}", fewer)
        assert (
            main(["export", "Cartpole", f"--policy={run}", "--set=actions.effort.scale=5", "-o", f"{tmp_path}/out"])
            == 0
        )
    assert "actions.effort.scale was 100.0, and is 5" in capsys.readouterr().err
    assert "never writes over a file" in refusal("Cartpole")
