"""What a robot file says is what is simulated, and where the config departs from it, the scene says so."""

import math

import mujoco
import numpy as np
import pytest
import torch
import trimesh
import yaml

import workbench as wb
from workbench import mdp
from workbench.sim.geometry import scene_geometry

from support.helpers import close, step
from support.paths import DATA

FLOOR = '<geom name="floor" type="plane" size="0 0 1"/>'
PENDULUM = '<body name="arm"><joint name="swing" axis="0 1 0"/><geom size="0.1" mass="1"/></body>'
MASS = '<inertial><mass value="{}"/><inertia ixx="1e-2" iyy="1e-2" izz="1e-2" ixy="0" ixz="0" iyz="0"/></inertial>'


def mjcf(world, rest=""):
    return f"<mujoco><worldbody>{world}</worldbody>{rest}</mujoco>"


def link(name, mass=1.0, shape="", at="0 0 0"):
    collision = f'<collision><origin xyz="{at}"/><geometry>{shape}</geometry></collision>' * bool(shape)
    return f'<link name="{name}">{MASS.format(mass)}{collision}</link>'


def joint(name, parent, child, kind="revolute", at="0 0 0", limits=(-1, 1), more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/><origin xyz="{at}"/>'
        f'<axis xyz="0 1 0"/><limit lower="{limits[0]}" upper="{limits[1]}" effort="40" velocity="20"/>{more}</joint>'
    )


def urdf(*parts):
    return f'<robot name="mine">{"".join(parts)}</robot>'


@pytest.fixture
def scene_of(make):
    def build(source, engine="auto", ground=True, actions=None, **robot):
        assets = {"robot": wb.ArticulationCfg(source=source, **robot)}
        scene = wb.SceneCfg(terrain=wb.TerrainCfg() if ground else None, assets=assets)
        sim = wb.SimCfg(dt=0.002, engine=engine)
        return make(wb.ManagerBasedEnvCfg(decimation=10, sim=sim, scene=scene, actions=actions or {}))

    return build


@pytest.fixture
def starter(make, tmp_path):
    def build(text, **options):
        (path := tmp_path / "robot.xml").write_bytes(text.encode())
        return make(wb.task_from_robot(path, **options))

    return build


def heights(env):
    return env.scene["robot"].data.body_link_pose_w.torch[..., 2]


def test_a_shape_that_only_a_pair_joins_to_the_floor_rests_on_it_with_the_friction_that_it_is_given(scene_of, engine):
    ball = '<body pos="0 0 0.15"><freejoint/><geom name="ball" size="0.1" contype="0" conaffinity="0"/></body>'
    env = scene_of(mjcf(FLOOR + ball, '<contact><pair geom1="floor" geom2="ball"/></contact>'), engine)
    step(env, 50)
    close(heights(env), 0.1, atol=1e-3)
    env.scene["robot"].data.shape_friction.assign([[0.25], [1.0], [1.0], [1.0]])
    assert [env.scene.to_mujoco(i)[0].pair_friction[0, :2].tolist() for i in (0, 1)] == [[0.25, 0.25], [1.0, 1.0]]


def test_a_ball_rests_on_a_table_of_the_file_which_is_drawn(scene_of, engine):
    table = '<geom type="box" size="0.5 0.5 0.25" pos="0 0 0.25"/>'
    env = scene_of(mjcf(FLOOR + table + '<body pos="0 0 0.7"><freejoint/><geom size="0.1"/></body>'), engine)
    step(env, 50)
    close(heights(env), 0.6, atol=1e-3)
    (drawn,) = scene_geometry(env.scene)["assets"]["terrain"]["collision"]
    assert (drawn["kind"], drawn["size"], drawn["pose"][:3]) == ("box", [0.5, 0.5, 0.25], [0.0, 0.0, 0.25])


@pytest.mark.parametrize(("ground", "height"), [(True, 0.1), (False, -0.4)])
def test_everything_keeps_its_height_above_the_files_floor(scene_of, ground, height):
    arm = f'<body name="base" pos="1 0 0">{PENDULUM}</body>'
    cube = '<body pos="0 0 -0.4"><freejoint/><geom type="box" size="0.1 0.1 0.1"/></body>'
    env = scene_of(mjcf(FLOOR.replace("/>", ' pos="0 0 -0.5"/>') + arm + cube), ground=ground)
    for _ in range(2):
        close(heights(env), [height + 0.4, height + 0.4, height], atol=1e-3)
        step(env, 20)


def test_fix_base_keeps_the_first_hinge_of_an_arm_and_leaves_a_loose_cube_free(scene_of):
    cube = '<body name="cube" pos="1 0 1"><freejoint/><geom type="box" size="0.1 0.1 0.1"/></body>'
    env = scene_of(mjcf(PENDULUM.replace('"arm"', '"arm" pos="0 0 1"') + cube), fix_base=True)
    step(env, 50)
    assert env.scene["robot"].joint_names == ["swing"]
    close(heights(env), [1.0, 0.1], atol=1e-3)


def test_replicated_and_attached_bodies_are_there(starter, tmp_path):
    legs = '<replicate count="4" euler="0 0 90"><body pos="0.2 0 0"><joint/><geom size="0.05"/></body></replicate>'
    robot = starter(mjcf(f'<body><freejoint/><geom size="0.1"/>{legs}</body>')).scene["robot"]
    assert (robot.num_bodies, robot.num_joints) == (5, 4)
    (tmp_path / "limb.xml").write_text(mjcf(PENDULUM))
    limbs = "".join(f'<attach model="limb" body="arm" prefix="{side}_"/>' for side in ("left", "right"))
    text = f'<mujoco><asset><model name="limb" file="limb.xml"/></asset><worldbody><body name="base">{limbs}</body>'
    assert starter(f"{text}</worldbody></mujoco>").scene["robot"].body_names == ["base", "left_arm", "right_arm"]


@pytest.mark.filterwarnings("ignore:compiler attribute 'settotalmass'")
def test_a_total_mass_holds_for_its_own_file_alone(make):
    source = mjcf(f'<body><freejoint/><geom size="0.2"/>{PENDULUM}</body>', '<compiler settotalmass="14"/>')
    assets = {"robot": wb.ArticulationCfg(source=source), "box": wb.RigidObjectCfg(mass=3.0)}
    scene = make(wb.ManagerBasedEnvCfg(scene=wb.SceneCfg(assets=assets))).scene
    close([scene[name].data.body_mass.torch[0].sum().item() for name in assets], [14.0, 3.0])


def test_a_ball_joint_stops_at_its_limit(scene_of, engine):
    body = '<body pos="0 0 1"><joint type="ball" range="0 20" damping="0.1"/><geom size="0.05" pos="0.3 0 0"/></body>'
    env = scene_of(mjcf(body), engine)
    step(env, 100)
    close(2.0 * env.scene["robot"].data.root_quat_w.torch[:, 3].acos().rad2deg(), 20.0, atol=1.5)  # limits are soft


def test_a_damping_ratio_becomes_mujocos_damping(scene_of):
    source = mjcf(PENDULUM, '<actuator><position joint="swing" kp="100" dampratio="1"/></actuator>')
    expected = -mujoco.MjModel.from_xml_string(source).actuator_biasprm[0, 2]
    assert expected == pytest.approx(2.0 * math.sqrt(100.0 * 0.004))
    close(scene_of(source, ground=False).scene["robot"].data.joint_damping, expected)


@pytest.mark.parametrize(
    ("actuators", "action", "effort"),
    [
        ('<motor joint="swing" gear="-5" ctrlrange="-1 1"/>', [0.5], -2.5),
        ('<motor joint="swing" gear="2" ctrlrange="0 1"/>', [0.5], 1.0),
        ('<motor joint="swing" gear="2" ctrlrange="0 1"/>', [-0.5], 0.0),
        ('<motor joint="swing" ctrlrange="-3 3" forcelimited="false" forcerange="-1 1"/>', [1.0], 3.0),
        ('<motor joint="swing" ctrlrange="-1 1"/><motor joint="swing" gear="2" ctrlrange="-1 1"/>', [1.0, 0.5], 2.0),
    ],
)
def test_the_starters_action_drives_the_files_actuators_as_they_are(starter, actuators, action, effort):
    env = starter(mjcf(PENDULUM.replace('mass="1"', 'mass="250"'), f"<actuator>{actuators}</actuator>"))
    env.step([action] * 4)
    close(env.scene["robot"].data.applied_torque, effort)
    close(env.scene["robot"].data.joint_vel, effort * env.step_dt, atol=1e-4)  # its inertia is 1


def test_a_files_servo_follows_the_gains_and_the_limit_that_are_written(scene_of, engine):
    servo = '<actuator><position joint="swing" gear="2" kp="10" kv="1" forcerange="-4 4"/></actuator>'
    heavy, actions = PENDULUM.replace('mass="1"', 'mass="1e6"'), {"a": mdp.JointPositionActionCfg()}
    env = scene_of(mjcf(heavy, servo), engine, ground=False, actions=actions)
    data = env.scene["robot"].data
    close([data.joint_stiffness.torch[0, 0].item(), data.joint_effort_limits.torch[0, 0].item()], [40.0, 8.0])
    data.joint_stiffness.assign([[40.0], [20.0], [400.0], [400.0]])
    data.joint_effort_limits.assign([[8.0], [8.0], [8.0], [30.0]])
    env.step(torch.full((4, 1), 0.1))
    close(data.applied_torque.torch[:, 0], [4.0, 2.0, 8.0, 30.0], atol=1e-2)


def test_a_mimic_joint_follows_its_leader_and_takes_no_action(starter):
    mimic = '<mimic joint="left" multiplier="-1"/>'
    fingers = [joint("left", "world", "a"), joint("right", "world", "b", more=mimic)]
    env = starter(urdf('<link name="world"/>', link("a"), link("b"), *fingers))
    assert (env.action_dim, env.scene["robot"].body_names) == (1, ["world", "a", "b"])
    for _ in range(100):
        env.step(torch.ones(4, 1))
    close(env.scene["robot"].data.joint_pos, [0.5, -0.5], atol=0.01)


def test_joints_are_in_depth_first_order_whatever_the_order_of_a_urdf(scene_of):
    joints = [joint(f"hip{s}", "base", f"thigh{s}") for s in "LR"] + [joint(f"knee{s}", f"thigh{s}", s) for s in "LR"]
    robot = scene_of(urdf(*map(link, ("base", "thighL", "thighR", "L", "R")), *joints)).scene["robot"]
    assert robot.joint_names == ["hipL", "kneeL", "hipR", "kneeR"]


def test_a_urdf_may_float_on_its_world_link_and_have_links_without_mass(scene_of):
    parts = ['<link name="world"/>', link("base"), '<link name="between"/>', link("tip")]
    joints = [joint("free", "world", "base", "floating"), joint("a", "base", "between"), joint("b", "between", "tip")]
    floating = scene_of(urdf(*parts, *joints), ground=False, fix_base=False).scene["robot"]
    assert (floating.base, floating.body_names) == ("floating", ["base", "between", "tip"])
    with pytest.warns(wb.WorkbenchWarning, match="floats on the empty link 'world'.*Set fix_base=False"):
        env = scene_of(urdf(*parts, *joints), ground=False)
    step(env, 10)
    assert env.scene["robot"].body_names == ["world", "base", "between", "tip"]
    close(heights(env), [0.0, *[-0.5 * 9.81 * 0.2**2] * 3], atol=0.01)
    assert any("have no mass get 0.0001 kg: between" in note for note in env.scene.overrides())


def stands_still(env):
    start = env.scene["robot"].data.root_pos_w.torch.clone()
    assert not any(step(env)[2].any() for _ in range(100))
    close(env.scene["robot"].data.root_pos_w, start, atol=0.06)


def test_a_starter_whose_knees_cannot_be_straight_starts_inside_their_range_and_stands(starter, make):
    parts = [link("trunk", 6.0, '<box size="0.4 0.2 0.1"/>')]
    for k, (x, y) in enumerate([(0.19, 0.12), (0.19, -0.12), (-0.19, 0.12), (-0.19, -0.12)]):
        parts += [link(f"thigh{k}", 0.8), link(f"calf{k}", 0.2, '<sphere radius="0.02"/>', "0 0 -0.21")]
        parts.append(joint(f"hip{k}", "trunk", f"thigh{k}", at=f"{x} {y} 0", limits=(-1, 4)))
        parts.append(joint(f"knee{k}", f"thigh{k}", f"calf{k}", at="0 0 -0.21", limits=(-2.7, -0.9)))
    env = starter(urdf(*parts))
    close(env.scene["robot"].data.default_joint_pos, [0.9, -1.8] * 4, atol=0.01)
    stands_still(make(env.cfg.replace(events={})))  # the events of a walking task throw it about


def test_a_wheeled_starter_whose_root_is_at_ground_level_is_not_too_low(starter):
    parts = [link("base", 5.0, '<box size="0.4 0.2 0.05"/>', "0 0 0.1")]
    for k, (x, y) in enumerate([(0.15, 0.15), (0.15, -0.15), (-0.15, 0.15), (-0.15, -0.15)]):
        parts += [
            link(f"w{k}", 0.5, '<sphere radius="0.05"/>'),
            joint(f"j{k}", "base", f"w{k}", "continuous", f"{x} {y} 0.05"),
        ]
    stands_still(starter(urdf(*parts)))


@pytest.mark.parametrize("ending", ["\0", "\n\0\0", "<!-- a -- b -->"])
def test_what_mujoco_tolerates_at_the_end_of_a_file_is_tolerated(starter, ending):
    assert (
        starter(urdf(link("a", shape='<sphere radius="0.1"/>'), link("b"), joint("j", "a", "b")) + ending).action_dim
        == 1
    )
    assert starter(mjcf(PENDULUM) + ending).action_dim == 1


def test_the_scene_lists_what_it_overrides_and_nothing_else(scene_of):
    limbs = '<body name="b"><joint name="j"/><geom size="0.1"/><body><joint/><geom size="0.1"/></body></body>'
    rest = '<actuator><motor name="m" joint="j"/></actuator><sensor><jointpos joint="j"/></sensor>'
    rest += '<option cone="elliptic" integrator="implicitfast" iterations="50" ls_iterations="20"/>'
    source = mjcf(f'{FLOOR}<body pos="0 0 1"><freejoint/><geom size="0.1"/>{limbs}</body>', rest)
    drive = wb.ImplicitActuatorCfg(joint_names_expr="j", stiffness=5.0)
    assert [
        note.removeprefix("Asset 'robot': ") for note in scene_of(source, actuators={"a": drive}).scene.overrides()
    ] == [
        "sim.cone is pyramidal, and the file's is elliptic.",
        "1 of the file's sensors are left out, as no MjcfSensorCfg names them.",
        "The config's drives replace the actuators: m.",
        "Actuator 'a' sets the stiffness of: j.",
        "self_collisions=False keeps 1 pairs of its bodies from touching.",
        "The scene's terrain, with its own friction, takes the place of the floor 'floor'.",
    ]


def test_what_an_engine_cannot_do_is_refused_by_name(make):
    cfg = wb.task_cfg("Cartpole")
    cfg.sim.solver, cfg.sim.engine = "pgs", "warp"
    with pytest.raises(wb.ConfigError, match=r"engine 'warp' cannot simulate this scene: .*PGS"):
        make(cfg)
    cfg.sim.engine = "newton"
    with pytest.raises(wb.ConfigError, match="Unknown engine 'newton'"):
        make(cfg)


def test_a_starters_config_that_release_1_saved_gives_the_same_actions(make):
    """The arm's servos have a damping ratio and its gripper a tendon. Release 1 made drives for both."""
    path, saved = DATA / "starter-arm.xml", DATA / "starter-config-v1.yaml"
    assert make(wb.task_from_robot(path)).buffers["action/action"].element_labels() == ["lift", "grip"]
    env = make(wb.load_config(wb.task_from_robot(path), saved))
    assert env.buffers["action/action"].element_labels() == ["lift", "left", "right"]
    stored = yaml.safe_load(saved.read_text())["scene"]["assets"]["robot"]["actuators"]["default"]
    close(env.scene["robot"].data.joint_damping, np.array(list(stored["damping"].values())))


def test_a_starter_reaches_with_its_own_last_body_and_not_with_a_loose_object(starter):
    env = starter(mjcf(f'<body name="base">{PENDULUM}</body><body pos="1 0 0"><freejoint/><geom size="0.1"/></body>'))
    assert env.cfg.commands["goal"].body_name == "arm"


def test_a_reset_brings_back_the_default_controls(scene_of):
    source = mjcf(PENDULUM, '<actuator><position joint="swing" gear="2"/></actuator>')
    env = scene_of(source, ground=False, init_state=wb.InitialStateCfg(joint_pos=0.25))
    env.scene["robot"].data.actuator_ctrl.assign(3.0)
    env.reset([1])
    close(env.scene["robot"].data.actuator_ctrl.torch[:, 0], [3.0, 0.5, 3.0, 3.0])


def test_a_velocity_servo_reaches_its_target_whatever_damping_is_written(scene_of):
    source = mjcf(PENDULUM, '<actuator><velocity joint="swing" gear="2" kv="0.1"/></actuator>')
    env = scene_of(source, ground=False, actions={"a": mdp.ActuatorControlActionCfg()})
    env.scene["robot"].data.joint_damping.assign([[0.4], [0.1], [2.0], [0.0]])
    for _ in range(30):
        env.step(torch.ones(4, 1))
    close(env.scene["robot"].data.joint_vel.torch[:, 0], [0.5, 0.5, 0.5, 0.0], atol=1e-3)


def test_the_armature_of_a_replaced_actuator_stays_on_its_joint(scene_of):
    source = mjcf(PENDULUM, '<actuator><motor joint="swing" gear="2" armature="0.249"/></actuator>')
    drive, actions = wb.ImplicitActuatorCfg(stiffness=0.0), {"a": mdp.JointEffortActionCfg()}
    env = scene_of(source, ground=False, actions=actions, actuators={"a": drive})
    env.step(torch.ones(4, 1))
    close(env.scene["robot"].data.joint_vel, env.step_dt)  # with the body's own 0.004, the inertia is 1


def test_what_is_tied_to_the_world_moves_with_its_file(scene_of):
    ball = '<body name="ball" pos="0 0 0.3"><freejoint/><geom size="0.05"/></body>'
    weld = '<equality><weld body1="world" body2="ball" relpose="0 0 0.3 1 0 0 0"/></equality>'
    env = scene_of(mjcf(FLOOR.replace("/>", ' pos="0 0 -1"/>') + ball, weld))
    step(env, 20)
    close(heights(env), 1.3, atol=0.01)


def test_a_keyframe_places_mocap_bodies(scene_of):
    bodies = '<body name="ball"><freejoint/><geom size="0.05"/></body><body name="hand" mocap="true"/>'
    rest = '<equality><weld body1="hand" body2="ball"/></equality>'
    env = scene_of(mjcf(bodies, rest + '<keyframe><key qpos="0 0 2 1 0 0 0" mpos="0 0 2"/></keyframe>'))
    step(env, 20)
    close(heights(env), 2.0, atol=0.01)


def test_a_floors_collision_mask_holds_for_its_file_while_another_asset_stands_on_it(make):
    ghost = mjcf(FLOOR + '<body pos="0 0 0.1"><freejoint/><geom size="0.1" contype="2" conaffinity="2"/></body>')
    other = wb.ArticulationCfg(source=ghost.replace(FLOOR, ""), init_state=wb.InitialStateCfg(pos=(1.0, 0.0, 0.1)))
    assets = {"robot": wb.ArticulationCfg(source=ghost), "other": other}
    env = make(wb.ManagerBasedEnvCfg(scene=wb.SceneCfg(assets=assets)))
    step(env, 60)
    assert heights(env).max() < -0.5
    close(env.scene["other"].data.root_pos_w.torch[:, 2], 0.1, atol=1e-3)


def test_files_of_one_name_in_two_folders_are_told_apart(starter, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "model.xml").write_text(mjcf(PENDULUM.replace("arm", folder).replace("swing", folder)))
    env = starter('<mujoco><include file="a/model.xml"/><include file="b/model.xml"/></mujoco>')
    assert env.scene["robot"].joint_names == ["a", "b"]


def test_merging_fixed_joints_makes_a_fixed_base_part_of_the_world_as_in_release_1(scene_of):
    source = mjcf(
        f'<body name="base"><geom size="0.1"/>{PENDULUM}</body>',
        '<contact><exclude body1="base" body2="arm"/></contact>',
    )
    env = scene_of(source, ground=False, merge_fixed_joints=True)
    assert (env.scene["robot"].body_names, env.scene.to_mujoco(0)[1].ncon) == (["arm"], 0)


@pytest.mark.parametrize(
    ("sound", "flawed"),
    [
        ('ixx="1e-2" iyy="1e-2" izz="1e-2"', 'ixx="0" iyy="0" izz="0"'),
        ('ixy="0"', 'ixy="1"'),
        (' ixy="0" ixz="0" iyz="0"', ""),
        ("</inertial>", "</inertial><collision><geometry/></collision>"),
        ("</inertial>", "</inertial>" + MASS.format(7)),
        ("<robot ", '<robot xmlns="http://www.ros.org" '),
        ("</robot>", "<gazebo><sensor:camera/></gazebo></robot>"),
    ],
)
def test_a_urdf_with_an_exporters_flaw_loads_with_its_masses(starter, sound, flawed):
    env = starter(urdf(link("a"), link("b", 2.0), joint("j", "a", "b")).replace(sound, flawed), fix_base=True)
    close(env.scene["robot"].data.body_mass, [1.0, 2.0])
    assert step(env, 10)[0]["policy"].isfinite().all()
    assert any("not positive" in note for note in env.scene.overrides()) == flawed.startswith("ix")


def test_a_urdfs_own_mujoco_element_gives_its_mesh_folder_and_options(starter, tmp_path):
    (tmp_path / "meshes").mkdir()
    trimesh.creation.box((0.4, 0.4, 0.4)).export(tmp_path / "meshes" / "hull.stl", file_type="stl_ascii")
    own = '<mujoco><compiler meshdir="meshes"/><option gravity="0 0 -1" cone="elliptic"/></mujoco>'
    env = starter(urdf(own, link("a", shape='<mesh filename="hull.stl" scale="0.5"/>')))
    step(env, 20)
    close(heights(env), 0.1, atol=1e-3)
    assert env.cfg.sim.gravity == (0.0, 0.0, -1.0) and any("elliptic" in note for note in env.scene.overrides())


def test_the_contacts_of_two_flexes_are_drawn_in_a_scene_without_any_geom(scene_of):
    flex = '<flexcomp name="{}" type="grid" count="2 2 1" spacing="0.1 0.1 0.1" pos="0 0 {}" radius="0.02" dim="2">'
    env = scene_of(
        mjcf("".join(flex.format(*each) + '<edge equality="true"/></flexcomp>' for each in (("a", 0), ("b", 0.03)))),
        ground=False,
    )
    with env.internals.scope():
        contacts = env.scene.plain.contacts(0)
    assert len(contacts) == env.scene.to_mujoco(0)[1].ncon > 0
