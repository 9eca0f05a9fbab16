"""The exported example drives a robot as the env does, however its file writes the actuators and the floor."""

import numpy as np
import pytest
import torch
import trimesh

import workbench as wb
from workbench import mdp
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
SERVOS = '<position joint="a" kp="30"/><position joint="b" kp="30"/>'
# A command for a pose at the origin.
POSE = [0.0] * 6 + [1.0]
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
    side_by_side(starter(tmp_path, ARM.format(*ARMS[name])), tmp_path / "out", POSE)


def test_a_servo_gets_the_effort_limit_of_the_config(tmp_path):
    cfg = starter(tmp_path, ARM.format('<position joint="a" kp="30" forcerange="-0.1 0.1"/>', ""))
    cfg.scene.assets["robot"].actuators["strong"] = wb.ImplicitActuatorCfg(joint_names_expr=["a"], effort_limit=1.0)
    example, _ = side_by_side(cfg, tmp_path / "out", POSE)
    assert example.robot["actuators"]["actuator_0"]["force_range"] == pytest.approx([-1.0, 1.0])


def test_the_files_floor_keeps_its_height_and_gets_the_grounds_friction(tmp_path):
    cfg = starter(tmp_path, SLED)
    cfg.scene.terrain = wb.TerrainCfg()
    example, place = side_by_side(cfg, tmp_path / "out", None)
    np.testing.assert_allclose(example.data.qpos[:3] - (0.0, 0.0, 0.5), place, atol=1e-3)
    assert place[0] > 0.4


def test_a_relative_action_starts_from_the_joints_position_in_each_physics_step(tmp_path):
    cfg = starter(tmp_path, ARM.format(SERVOS, ""))
    cfg.actions = {"nudge": mdp.RelativeJointPositionActionCfg(joint_names="a|b", scale=0.1)}
    side_by_side(cfg, tmp_path / "out", POSE)


def test_a_moved_arm_takes_the_table_of_its_file_along(tmp_path):
    table = '<worldbody><geom type="box" size="0.05 1 1" pos="-0.2 0 0"/></worldbody>'
    cfg = starter(tmp_path, ARM.format(SERVOS, table))
    cfg.scene.assets["robot"].init_state.pos = (3.0, 0.0, 1.0)
    example, _ = side_by_side(cfg, tmp_path / "out", POSE)
    assert example.data.ncon


def test_a_ball_joint_starts_as_in_the_keyframe(tmp_path):
    key = '<keyframe><key name="home" qpos="0 0 0.8 0.6 0 0"/></keyframe>'
    text = ARM.format(SERVOS, key).replace("<joint/>", '<joint type="ball" limited="false" damping="0.1"/>')
    example, _ = side_by_side(starter(tmp_path, text), tmp_path / "out", POSE)
    assert example.robot["other_joints"] == {"joint_0": pytest.approx([0.8, 0.6, 0.0, 0.0])}


@pytest.mark.parametrize("fix_base", [None, True])
def test_a_urdf_is_exported_as_it_is_simulated(tmp_path, fix_base):
    """MuJoCo alone would not find its mesh, would give its bumper a weight, and would refuse its massless link."""
    (tmp_path / "meshes").mkdir()
    trimesh.creation.box((0.4, 0.4, 0.1)).export(tmp_path / "meshes" / "hull.stl")
    mass = '<inertial><origin xyz="0.05 0 0"/><mass value="2"/>'
    mass += '<inertia ixx=".1" iyy=".1" izz=".1" ixy="0" ixz="0" iyz="0"/></inertial>'
    hull = '<collision><geometry><mesh filename="package://mine/meshes/hull.stl"/></geometry></collision>'
    links = {"footprint": "", "base": mass + hull, "bumper": hull, "between": "", "arm": mass}
    joints = {"base": "footprint", "bumper": "base", "between": "base", "arm": "between"}
    text = "".join(f'<link name="{name}">{inside}</link>' for name, inside in links.items())
    for child, parent in joints.items():
        text += f'<joint name="{child}" type="{"continuous" if child in ("between", "arm") else "fixed"}">'
        text += f'<parent link="{parent}"/><child link="{child}"/><axis xyz="0 1 0"/></joint>'
    (tmp_path / "robot.urdf").write_text(f'<robot name="r">{text}</robot>')
    cfg = wb.task_from_robot(tmp_path / "robot.urdf", fix_base=fix_base)
    example, place = side_by_side(cfg, tmp_path / "out", POSE if fix_base else None)
    np.testing.assert_allclose(example.data.xpos[example.root], place, atol=1e-4)
    assert example.model.body_mass.sum() == pytest.approx(4.0, abs=1e-3)


def projected_gravity(env):
    return torch.zeros(env.num_envs, 3, device=env.device)


class Squashed(mdp.JointPositionAction):
    def process_actions(self, actions):
        super().process_actions(actions.tanh())


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda cfg: cfg.actions.update(joint_pos=mdp.JointPositionToLimitsActionCfg(joint_names="a")), "ToLimits"),
        (lambda cfg: setattr(cfg.actions["joint_pos"], "class_type", Squashed), "'joint_pos', a Squashed"),
        (
            lambda cfg: cfg.observations["policy"].terms.update(down=wb.ObservationTermCfg(func=projected_gravity)),
            "the observation 'down'",
        ),
    ],
)
def test_the_example_stops_at_a_term_that_it_would_get_wrong(tmp_path, edit, message):
    edit(cfg := starter(tmp_path, ARM.format(SERVOS, "")))
    with pytest.raises(SystemExit, match=message):
        side_by_side(cfg, tmp_path / "out", POSE)


def test_a_subclass_that_acts_in_its_own_way_inherits_no_formula(make, tmp_path):
    cfg = starter(tmp_path, ARM.format(SERVOS, ""))
    cfg.actions["joint_pos"].class_type = Squashed
    (described,) = make(cfg).io_descriptors()["actions"]
    assert described == {"name": "joint_pos", "type": "Squashed", "shape": [2], "start": 0, "element_names": ["a", "b"]}
