"""Robot files as people have them, through `task_from_robot`."""

import os
import socket

import pytest
import torch
import trimesh

import workbench as wb
from workbench.sim.geometry import scene_geometry
from workbench.sim.model.drives.table import NO_LIMIT
from workbench.sim.model.files import document
from workbench.sim.model.parts import load_part

from support.helpers import close, python, random_actions, step

ARM = """<?xml version="1.0" encoding="UTF-8"?>
<mujoco model="bras">
  <compiler angle="degree" meshdir="maillages é"/>
  <default><default class="strong"><position kp="40" kv="4" forcerange="-9 9"/>
    <joint range="-90 90"/></default></default>
  <worldbody><geom name="floor" type="plane" size="1 1 1" pos="0 0 -0.5"/></worldbody>
  <include file="parts/arm.xml"/>
  <keyframe><key name="other" qpos="0 0"/><key name="home" qpos="0.3 0.05"/></keyframe>
</mujoco>
"""
ARM_PARTS = """<mujoco>
  <asset><mesh file="block.STL"/><mesh name="skin" file="skin.obj"/></asset>
  <worldbody><body name="socle"><geom type="mesh" mesh="block"/>
    <body name="épaule" pos="0 0 0.2"><joint name="tourne" class="strong" axis="0 0 1"/>
      <geom size="0.05" pos="0.2 0 0" mass="2"/><geom type="mesh" mesh="skin" contype="0" conaffinity="0" mass="0"/>
      <body pos="0.4 0 0"><joint type="slide" name="pousse" axis="1 0 0"/><geom size="0.03" mass="0.5"/></body>
  </body></body></worldbody>
  <actuator><position class="strong" joint="tourne"/><motor joint="pousse" gear="3" ctrlrange="-2 2"/></actuator>
</mujoco>
"""
INERTIA = '<inertial><mass value="{}"/><inertia ixx="1e-2" iyy="1e-2" izz="1e-2" ixy="0" ixz="0" iyz="0"/></inertial>'
WALKER = f"""<robot name="walker">
  <link name="hull">{INERTIA.format(3)}
    <visual><geometry><mesh filename="package://walker/meshes/hull.dae"/></geometry></visual>
    <collision><geometry><mesh filename="package://walker/meshes/block.stl"/></geometry></collision></link>
  <link name="lamp"><collision><geometry><box size="0.1 0.1 0.1"/></geometry></collision></link>
  <link name="leg">{INERTIA.format(1)}<collision><geometry><sphere radius="0.05"/></geometry></collision></link>
  <joint name="mount" type="fixed"><parent link="hull"/><child link="lamp"/><origin xyz="0 0 0.1"/></joint>
  <joint name="hip" type="revolute"><parent link="hull"/><child link="leg"/><origin xyz="0 0 -0.3"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="1" effort="5" velocity="9"/></joint>
</robot>
"""
HOPPER = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
  <body name="torso" pos="0 0 0.8">
    <joint name="x" type="slide" axis="1 0 0"/><joint name="z" type="slide" axis="0 0 1"/>
    <joint name="tilt" axis="0 1 0"/>
    <geom type="capsule" size="0.05 0.2"/>
    <body pos="0 0 -0.3"><joint name="knee" axis="0 1 0" range="-60 60"/>
      <geom type="capsule" fromto="0 0 0 0 0 -0.4" size="0.04"/>
</body></body></worldbody></mujoco>
"""


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def hopper_with(section):
    return HOPPER.replace("</mujoco>", f"{section}</mujoco>")


def block(path):
    write(path, "")
    trimesh.creation.box((0.2, 0.2, 0.1)).export(path, file_type="stl")


def run(env):
    watch = wb.NanWatch(env)
    for action in random_actions(env, 40):
        env.step(action)
    assert (watch.report(), env.scene.overflows(), len(env.graphs)) == (None, [], 1)


def test_mjcf_with_includes_classes_a_keyframe_a_floor_and_awkward_bytes(make, tmp_path):
    folder = tmp_path / "mes robots été"
    path = write(folder / "BRAS.XML", ARM.replace("\n", "\r\n"), "utf-8-sig")
    write(folder / "parts" / "arm.xml", ARM_PARTS)
    block(folder / "maillages é" / "block.STL")
    with pytest.warns(wb.WorkbenchWarning, match="skin.obj.*collision shapes are drawn"):
        env = make(wb.task_from_robot(path))
    robot = env.scene["robot"]
    assert (robot.base, robot.joint_names, robot.body_names[:2]) == ("fixed", ["tourne", "pousse"], ["socle", "épaule"])
    close(robot.data.default_joint_pos, [0.3, 0.05])
    close(robot.data.joint_pos_limits.torch[:, 0], [-torch.pi / 2, torch.pi / 2])
    close(robot.data.root_pos_w.torch[:, 2], 0.5)
    close(robot.data.body_mass, [4.0, 2.0, 0.5], atol=1e-3)
    for field, expected in (
        ("joint_stiffness", [40.0, 0.0]),
        ("joint_damping", [4.0, 0.0]),
        ("joint_effort_limits", [9.0, 6.0]),
    ):
        close(getattr(robot.data, field), expected)
    env.step([[1.0, 0.5]] * 4)
    close(robot.data.joint_pos_target.torch[:, 0], 0.8)
    close(robot.data.applied_torque.torch[:, 1], 3.0)
    run(env)


def test_a_urdf_is_drawn_by_its_visual_shapes_unless_one_is_unreadable(make, tmp_path):
    red = '<material name="red"><color rgba="1 0 0 1"/><texture filename="absent.png"/></material>'
    foot = '<visual><geometry><sphere radius="0.07"/></geometry><material name="red"/></visual>'
    text = WALKER.replace('<link name="leg">', f'{red}<link name="leg">{foot}')
    block(tmp_path / "meshes" / "block.stl")
    trimesh.creation.box((0.5, 0.3, 0.1)).export(tmp_path / "meshes" / "hull.dae")
    env = make(wb.task_from_robot(write(tmp_path / "walker.urdf", text)))
    geometry = scene_geometry(env.scene)
    robot = geometry["assets"]["robot"]
    hull, leg = robot["visual"]
    assert [robot["bodies"][shape["body"]] for shape in (hull, leg)] == ["hull", "leg"]
    vertices, turn = torch.tensor(geometry["meshes"][hull["mesh"]]["vertices"]), torch.tensor(hull["pose"][3:])
    close(wb.math.quat_apply(turn.expand(len(vertices), 4), vertices).amax(dim=0), [0.25, 0.15, 0.05])
    assert (leg["kind"], leg["color"], leg["size"][0]) == ("sphere", [1.0, 0.0, 0.0], pytest.approx(0.07))
    close(env.scene["robot"].data.body_mass.torch.sum(dim=1), 4.0, atol=1e-3)
    write(tmp_path / "meshes" / "hull.dae", "<COLLADA")
    robot = scene_geometry(env.scene)["assets"]["robot"]
    assert (robot["visual"], len(robot["collision"])) == ([], 3)


@pytest.mark.parametrize(("fix_base", "base"), [(None, "floating"), (True, "fixed")])
def test_urdf_with_package_paths_and_an_absent_visual_mesh(make, tmp_path, fix_base, base):
    path = write(tmp_path / "walker-main" / "urdf" / "walker.URDF", WALKER, "utf-16")
    block(tmp_path / "walker-main" / "meshes" / "block.stl")
    with pytest.warns(wb.WorkbenchWarning, match="hull.dae"):
        env = make(wb.task_from_robot(path, fix_base=fix_base))
    robot = env.scene["robot"]
    assert (robot.base, env.action_dim) == (base, 1)
    close(robot.data.body_mass.torch.sum(dim=1), 4.0, atol=1e-3)
    close(robot.data.root_pos_w.torch[:, 2], 0.35 * (base == "floating"), atol=0.01)
    run(env)
    if fix_base:
        for _ in range(100):
            env.step(torch.ones(4, 1))
        close(robot.data.joint_pos, 0.5, atol=0.01)


def two_links(base_mass="1", arm_mass="1", velocity="9"):
    text = f"""<robot name="two">
      <link name="base">{INERTIA.format(base_mass)}</link><link name="arm">{INERTIA.format(arm_mass)}</link>
      <joint name="hinge" type="revolute"><parent link="base"/><child link="arm"/>
        <limit lower="-1" upper="1" effort="5" velocity="{velocity}"/></joint></robot>"""
    return load_part(wb.ArticulationCfg(source=text), on_ground=True)


@pytest.mark.parametrize("zero", ["0", "0.000000E+00", "-0"])
def test_a_urdf_link_is_massless_however_its_zero_is_written(zero):
    assert two_links(base_mass=zero).base == "fixed"
    close(two_links(arm_mass=zero).model.body_mass[1:], [1.0, 1e-4])


@pytest.mark.parametrize(("velocity", "limit"), [("9", 9.0), ("0", NO_LIMIT), ("-1", NO_LIMIT)])
def test_only_a_positive_velocity_in_a_urdf_is_a_limit(velocity, limit):
    assert two_links(velocity=velocity).drives.velocity_limit == [limit]


def test_a_planar_base_is_left_undriven_and_stays_at_its_own_origin(make, tmp_path):
    env = make(wb.task_from_robot(write(tmp_path / "hopper.xml", HOPPER)))
    robot = env.scene["robot"]
    assert (robot.base, env.buffers["action/action"].element_labels()) == ("jointed", ["knee"])
    run(env)
    offset = robot.data.root_pos_w.torch - env.scene.env_origins
    close(offset[:, :2], torch.stack([robot.data.joint_pos.torch[:, 0], 0.0 * offset[:, 1]], dim=1), atol=1e-4)
    assert (offset[:, 2] > 0.0).all()
    with pytest.raises(wb.ConfigError, match="its base is jointed"):
        robot.write_root_pose_to_sim_index([0, 0, 1, 0, 0, 0, 1])


def test_a_keyframe_may_leave_out_the_last_joints(make, tmp_path):
    path = write(tmp_path / "hopper.xml", hopper_with('<keyframe><key qpos="0 0.1 0.2"/></keyframe>'))
    close(make(wb.task_from_robot(path)).scene["robot"].data.default_joint_pos.torch[0], [0.0, 0.1, 0.2, 0.0])


def test_a_lone_body_has_no_actions(make, tmp_path):
    ball = '<mujoco><worldbody><body><freejoint/><geom size="0.1"/></body></worldbody></mujoco>'
    env = make(wb.task_from_robot(write(tmp_path / "ball.xml", ball)))
    step(env, 30)
    close(env.scene["robot"].data.root_pos_w.torch[:, 2], 0.1, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.urdf.xacro",
            '<robot xmlns:xacro="http://ros.org/wiki/xacro"><xacro:arm/></robot>',
            "xacro template. Expand it",
        ),
        ("a.urdf", '<robot><xacro:arm name="${x}"/></robot>', "xacro template"),
        (
            "a.urdf",
            WALKER.replace("<visual>", "<!--").replace("</visual>", "-->"),
            "collision mesh 'package://walker/meshes/block.stl', which is missing",
        ),
        ("a.xml", ARM_PARTS.replace('class="strong"', ""), "collision mesh '.*block.STL', which is missing"),
        ("a.xml", HOPPER[:-30], r"not well-formed XML: .*line \d+"),
        ("a.xml", "", "not well-formed XML"),
        ("a.xml", ARM, "There is no file '.*arm.xml'"),
        ("a.xml", '<mujoco><include file="a.xml"/></mujoco>', "includes itself"),
        ("a.xml", HOPPER.replace("capsule", "banana"), "not valid MJCF.*banana"),
        ("a.xml", hopper_with('<actuator><motor joint="kne"/></actuator>'), "target 'kne'. Did you mean 'knee'"),
        ("a.xml", hopper_with('<keyframe><key qpos="0 0 0 0 0"/></keyframe>'), "keyframe.*expected 4, got 5"),
        ("a.xml", HOPPER.replace('name="knee"', 'name="tilt"'), "repeated name 'tilt'"),
        ("a.urdf", WALKER.replace('name="mount"', 'name="hip"'), "two joints named 'hip'"),
        ("a.urdf", WALKER.replace('value="3"', 'value="-3"'), "<mass> in link 'hull' must be a number of at least 0"),
        ("a.urdf", WALKER.replace("0 0 -0.3", "0 -0.3"), "xyz of <origin> in joint 'hip' must be 3 numbers"),
        ("a.xml", "<mujoco/>", "has no body"),
        ("a.sdf", "<sdf/>", "neither MJCF nor URDF"),
        ("a.urdf", WALKER.replace('child link="leg"', 'child link="foot"'), "'foot', which is no link"),
        ("a.xml", "<mujoco>" + " " * document.MAX_XML_BYTES + "</mujoco>", "past the limit of 16 MiB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_that_cannot_be_used_names_the_cause(tmp_path, name, text, message):
    with pytest.raises(wb.ConfigError, match=message):
        wb.task_from_robot(write(tmp_path / name, text))


def test_without_a_network_the_message_says_how_to_supply_the_robot(tmp_path):
    code = """
import workbench as wb
for task in ("Velocity-Flat-Go1", "Velocity-Flat-AnymalD"):
    try:
        wb.make(task, device="cpu")
    except wb.ConfigError as error:
        print(error)
"""
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        offline = {
            name: value for name, value in os.environ.items() if name not in ("MENAGERIE_ROOT", "WORKBENCH_ROBOTS")
        }
        offline |= {
            "MENAGERIE_BASE_URL": f"http://127.0.0.1:{unanswered.getsockname()[1]}",
            "GIT_ALLOW_PROTOCOL": "none",
            "no_proxy": "*",
        }
        offline |= {"MENAGERIE_CACHE_DIR": str(tmp_path), "ROBOT_DESCRIPTIONS_CACHE": str(tmp_path)}
        output = python("-c", code, env=offline)
    assert "set MENAGERIE_ROOT to a folder that holds unitree_go1/go1.xml" in output
    assert "set WORKBENCH_ROBOTS to a folder that holds anymal_d/anymal.urdf" in output
