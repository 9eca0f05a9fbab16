"""The exported example drives a robot as the env does, however its file writes the actuators and the floor."""

import numpy as np
import pytest
import torch

import workbench as wb
from workbench.rl.export import run_in_mujoco
from workbench.rl.export.folder import export
from workbench.rl.policies.policy import Policy
from workbench.rl.policies.selection import NamedPolicy

ARM = """<mujoco><option timestep="0.005" integrator="implicitfast"/>
<default><joint axis="0 1 0" range="-115 115" damping="1"/><geom type="capsule" size="0.02"/></default>
<worldbody><body pos="0 0 1"><geom type="sphere"/>
  <body><joint name="a"/><geom fromto="0 0 -0.1 0 0 -0.3"/>
    <body pos="0 0 -0.3"><joint name="b"/><geom fromto="0 0 0 0 0 -0.3"/>
      <body pos="0 0 -0.3"><joint/><geom fromto="0 0 0 0 0 -0.1"/></body></body></body></body></worldbody>
<tendon><fixed name="both"><joint joint="a" coef="0.5"/><joint joint="b" coef="0.5"/></fixed></tendon>
<actuator>{}</actuator>{}</mujoco>"""
SLED = """<mujoco><option timestep="0.005" gravity="3 0 -9.81"/><worldbody>
<geom type="plane" size="0 0 1" pos="0 0 0.5" priority="1"/>
<body pos="0 0 0.55"><freejoint/><geom type="box" size="0.3 0.3 0.05" friction="0.2"/>
  <body pos="0 0 0.2"><joint name="a"/><geom size="0.05"/></body></body></worldbody>
<actuator><position joint="a" kp="1" kv="0.05"/></actuator></mujoco>"""
ARMS = {
    "a servo on a tendon": ('<position tendon="both" kp="30" ctrlrange="-1 1"/>', ""),
    "a negative gear": ('<position joint="a" kp="30" gear="-1" ctrlrange="-1 1"/>', ""),
    "a narrow range of controls": ('<position joint="a" kp="30" gear="2" ctrlrange="-0.2 0.2"/>', ""),
    "a one-sided force": ('<position joint="a" kp="30" forcerange="-10 0.2"/>', ""),
    "a filter": ('<position joint="a" kp="30" dampratio="1" timeconst="1"/>', ""),
    "an actuator's own damping": ('<position joint="a" kp="3" damping="5" armature="1"/><motor joint="b"/>', ""),
    "a velocity servo": ('<velocity joint="b" kv="5"/>', '<compiler fusestatic="true"/>'),
    "a servo with a state": (
        '<intvelocity joint="a" kp="30" actrange="-1 1"/>',
        '<keyframe><key name="home" qpos="0.5 0 0"/></keyframe>',
    ),
}


def side_by_side(cfg, folder, command):
    """The example and the env's robot after a second of one action, with that robot's place in its env."""
    with wb.make(cfg := cfg.replace(events={}, terminations={}), num_envs=1, device="cpu") as env:
        size, actions = env.reset()[0]["policy"].shape[1], torch.full((env.action_dim,), 0.8)
        policy = Policy(torch.zeros(size), torch.ones(size), [(torch.zeros(len(actions), size), actions)])
        export(cfg, NamedPolicy("constant", policy), folder)
        example, data = run_in_mujoco.Deployment(folder, None, command), env.scene["robot"].data
        for _ in range(50):
            env.step(actions[None])
            example.step()
        np.testing.assert_allclose(example.data.qpos[example.qpos], data.joint_pos.numpy()[0], atol=1e-4)
        assert np.abs(data.joint_pos.numpy() - data.default_joint_pos.numpy()).max() > 0.02
        return example, (data.root_link_pos_w.torch - env.scene.env_origins)[0].numpy()


def starter(folder, text):
    (folder / "file.xml").write_text(text)
    return wb.task_from_robot(folder / "file.xml")


@pytest.mark.parametrize("name", ARMS)
def test_an_arm_with_nameless_parts_ends_where_the_env_has_it(tmp_path, name):
    side_by_side(starter(tmp_path, ARM.format(*ARMS[name])), tmp_path / "out", [0.0] * 6 + [1.0])


def test_a_servo_gets_the_effort_limit_of_the_config(tmp_path):
    cfg = starter(tmp_path, ARM.format('<position joint="a" kp="30" forcerange="-0.1 0.1"/>', ""))
    cfg.scene.assets["robot"].actuators["strong"] = wb.ImplicitActuatorCfg(joint_names_expr=["a"], effort_limit=1.0)
    example, _ = side_by_side(cfg, tmp_path / "out", [0.0] * 6 + [1.0])
    assert example.robot["actuators"]["actuator_0"]["force_range"] == pytest.approx([-1.0, 1.0])


def test_the_files_floor_keeps_its_height_and_gets_the_grounds_friction(tmp_path):
    cfg = starter(tmp_path, SLED)
    cfg.scene.terrain = wb.TerrainCfg()
    example, place = side_by_side(cfg, tmp_path / "out", None)
    np.testing.assert_allclose(example.data.qpos[:3] - (0.0, 0.0, 0.5), place, atol=1e-3)
    assert place[0] > 0.4
