"""What Isaac Lab's configs become, and what is said about those that cannot be honoured."""

import math
import subprocess
import sys
import warnings
from types import SimpleNamespace

import pytest
import torch
from class_task import ANT, AntEnvCfg, Runner

import workbench as wb
import workbench.isaaclab as lab
from workbench import mdp
from workbench.isaaclab import stand_ins
from workbench.live.drawing import marks
from workbench.sim.geometry import scene_geometry, sensor_marks
from workbench.tasks.registry import env_cfg

from support.helpers import close, step

SOLID = {"collision_props": lab.CollisionPropertiesCfg()}
ROBOT = "{ENV_REGEX_NS}/Robot"


def task_with(**entries):
    scene = lab.InteractiveSceneCfg(num_envs=2, env_spacing=2.0)
    vars(scene).update(entries)
    empty = dict.fromkeys(("actions", "observations", "rewards", "terminations"))
    return wb.ManagerBasedRLEnvCfg(scene=scene, decimation=2, episode_length_s=10.0, **empty)


def translated(*settings):
    """The test's task after statements such as 'sim.dt = 1', and what it warned of."""
    cfg = AntEnvCfg()
    for setting in settings:
        exec(f"cfg.{setting}", {"cfg": cfg, "lab": lab, "wb": wb, "ROBOT": ROBOT})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return env_cfg(cfg), [str(each.message) for each in caught]


def test_what_only_concerns_omniverse_is_listed_once():
    cfg, told = translated(
        "scene.sky = lab.AssetBaseCfg(prim_path='/World/sky', spawn=lab.DomeLightCfg(intensity=9.0))",
        "viewer.eye = (1, 2, 3)",
        "sim.render_interval = 2",
        "sim.physics = lab.PhysxCfg(gpu_max_rigid_patch_count=9)",
        "scene.ground.visual_material = lab.MdlFileCfg(mdl_path='x')",
        "scene.feet.visualizer_cfg.markers['hit'].scale = 2",
        "events.grip = wb.EventTermCfg(func=wb.mdp.randomize_rigid_body_material, mode='startup')",
        "events.grip.params = {'static_friction_range': (1, 1), 'num_buckets': 8}",
        "commands.go.marker_pos_offset = (0, 0, 1)",
    )
    (message,) = told
    for name in ("sky", "viewer", "render_interval", "physics", "visual_material", "visualizer_cfg", "marker_pos"):
        assert message.count(name) == 1
    assert "events.grip.params.num_buckets" in message
    assert list(cfg.scene.assets) == ["robot", "ball"] and translated()[1] == []


@pytest.mark.parametrize(
    "setting",
    [
        "scene.ground.physics_material.restitution = 0.5",
        "scene.ground.physics_material.dynamic_friction = 0.6",
        "scene.ground.physics_material.friction_combine_mode = 'min'",
        "scene.ground.terrain_generator.vertical_scale = 0.1",
        "scene.robot.actuators['hips'].dynamic_friction = 0.2",
        "scene.robot.actuators['hips'].viscous_friction = 0.2",
        "scene.robot.actuators['ankles'].joint_effort_limit = {'front.*': 1.0}",
        "scene.robot.spawn.mass_props = lab.MassCfg(mass=3.0)",
        "scene.robot.spawn.rigid_props = lab.PhysxRigidBodyCfg(linear_damping=0.3)",
        "scene.ball.prim_path = '/World/Ball'",
        "scene.ball.spawn.rigid_props = lab.PhysxRigidBodyCfg(disable_gravity=True)",
    ],
)
def test_physics_that_cannot_be_had_warns_by_name(setting):
    (message,) = translated(setting)[1]
    assert setting.partition(" =")[0].rpartition(".")[2] in message and "is not simulated" in message


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("scene.robot.spawn.usd_path = 'x/Go2/go2.usd'", r"USD cannot be read.*stand_in\('unitree_go2'\)"),
        ("scene.robot.spawn.usd_path = 'x/spot/spot.usd'", "Menagerie has it as 'boston_dynamics_spot'"),
        ("scene.robot.spawn.usd_path = 'mine.USDA'", "cfg.scene.robot.spawn.usd_path.*Give an MJCF"),
        ("scene.robot.spawn.scale = (2, 2, 2)", "cannot be scaled"),
        ("scene.robot.joint_ordering = 'physx'", "joint_ordering = 'physx' is not supported"),
        ("scene.robot.actuators['hips'] = lab.ActuatorNetLSTMCfg(network_file='x')", "hips is a ActuatorNetLSTM.*DCM"),
        ("scene.robot.actuators['hips'].effort_limit_sim = 3", "hips has joint_effort_limit = 9 and .*_sim = 3"),
        ("scene.robot.actuators['ankles'].velocity_limit = 3", "ankles has actuator_velocity_limit = 20.0 and"),
        ("scene.robot.actuators = [1]", "robot.actuators must be a dict"),
        ("scene.robot = wb.ArticulationCfg(prim_path=ROBOT)", "'prim_path'.*are in workbench.isaaclab"),
        ("scene.ball.spawn.collision_props = None", "collides with nothing"),
        ("scene.feet.prim_path = '{ENV_REGEX_NS}/Robbot/x'", "feet.prim_path.*under no asset.*/Robot"),
        ("scene.scanner.prim_path = ROBOT", "has to go on with the name of a body"),
        (
            "scene.eye = lab.CameraCfg(prim_path='/World/Mast/Eye', width=2, height=2, spawn=lab.PinholeCameraCfg())",
            "parent of cfg.scene.eye.prim_path is '/World/Mast', which is under no asset",
        ),
        ("scene.floor = lab.AssetBaseCfg(spawn=lab.GroundPlaneCfg())", "more than one ground: ground, floor"),
        ("scene.ground.terrain_type = 'usd'", "terrain_type 'usd'"),
        ("scene.count = 3", "cfg.scene.count is no field"),
        ("sim.physics = lab.NewtonCfg(solver_cfg=lab.KaminoPADMMSolverCfg())", "solver is MuJoCo's"),
        ("rewards.alive.func = 'workbench.mdp:is_alvie'", "alive.func.*nearest.*is_alive"),
        ("rewards.alive.weight = lab.preset(a=1)", "alive.weight has no default. It has: a"),
        ("agent.algorithm.rnd_cfg = 1", "random network distillation"),
        ("agent.policy = 1", "a policy as well as an actor"),
    ],
)
def test_what_would_be_another_task_is_refused_with_its_place(setting, message):
    with pytest.raises(wb.ConfigError, match=message):
        translated(setting)


def test_a_dict_of_gains_gives_zero_to_the_joints_that_it_leaves_out(make):
    drive = lab.ImplicitActuatorCfg(joint_names_expr=".*", stiffness={"a": 3.0}, armature={"b": 0.5})
    bodies = "".join(f'<body><joint name="{name}" armature="2"/><geom size=".1"/></body>' for name in "ab")
    servos = "".join(f'<position joint="{name}" kp="7"/>' for name in "ab")
    xml = f'<mujoco><worldbody><body><geom size=".1"/>{bodies}</body></worldbody><actuator>{servos}</actuator></mujoco>'
    robot = lab.ArticulationCfg(spawn=lab.MjcfFileCfg(asset_path=xml), actuators={"all": drive})
    data = make(task_with(robot=robot)).scene["robot"].data
    close(data.joint_stiffness, [3.0, 0.0])
    close(data.joint_armature, [0.0, 0.5])


@pytest.mark.parametrize(
    ("action", "applies"),
    [
        ("JointPositionActionCfg(offset=0.3)", False),
        ("JointVelocityActionCfg(offset=0.3)", False),
        ("RelativeJointPositionActionCfg(offset=0.3)", False),
        ("JointPositionActionCfg(offset=0.3, use_default_offset=False)", True),
        ("RelativeJointPositionActionCfg(offset=0.3, use_zero_offset=False)", True),
        ("JointEffortActionCfg(offset=0.3)", True),
    ],
)
def test_an_offset_applies_only_where_it_does_in_isaac_lab(action, applies):
    cfg, told = translated(f"actions.legs = wb.mdp.{action}")
    assert cfg.actions["legs"].offset == (0.3 if applies else 0.0)
    assert told == ([] if applies else ["These settings have no effect here: actions.legs.offset."])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("scene.robot.init_state.rot = (1.0, 0.0, 0.0, 0.0)", "robot.init_state.rot = (1.0, 0.0, 0.0, 0.0) is upside"),
        ("scene.robot.actuators['hips'].effort_limit = 2", "no effect here: scene.robot.actuators.hips.effort_limit."),
        ("randomization = cfg.events", "no effect here: randomization."),
    ],
)
def test_what_older_releases_of_isaac_lab_wrote_otherwise_warns(setting, message):
    (told,) = translated(setting)[1]
    assert message in told


def test_the_networks_may_be_named_as_they_are_by_default():
    assert not translated("agent.actor.class_name = 'MLPModel'")[1]


def test_a_field_that_a_subclass_adds_to_a_replaced_config_is_listed():
    @wb.configclass
    class Logged(Runner):
        neptune_project = "mine"

    with pytest.warns(wb.WorkbenchWarning, match="no effect here: agent.neptune_project"):
        env_cfg(AntEnvCfg(agent=Logged()))


def test_presets_are_chosen_by_name_and_leave_the_original_alone():
    cfg = AntEnvCfg()
    chosen = lab.resolve_presets(cfg, ["physx"])
    assert chosen.rewards.track.weight == 2.5 and isinstance(chosen.sim.physics, lab.PhysxCfg)
    assert env_cfg(cfg).rewards["track"].weight == 1.5 and isinstance(cfg.sim.physics, lab.PresetCfg)
    with pytest.raises(wb.ConfigError, match="Unknown preset 'physics'"):
        lab.resolve_presets(cfg, ["physics"])
    with pytest.raises(wb.ConfigError, match="'default' and 'physx' both set"):
        lab.resolve_presets(cfg, ["default", "physx"])


def test_a_task_keeps_what_it_adds_and_can_be_made_ready_for_play():
    cfg, told = translated(
        "open_width = 0.04", "scene.num_envs = 900", "play_mode()", "observations.unused = wb.ObservationGroupCfg()"
    )
    assert (cfg.open_width, cfg.scene.num_envs, cfg.observations["policy"].enable_corruption) == (0.04, 50, False)
    assert cfg.observations["unused"] is None and not told
    with pytest.warns(wb.WorkbenchWarning, match="Did you mean 'decimation'"):
        AntEnvCfg().decimaton = 2


def test_the_actor_and_critic_of_isaac_lab_2_become_an_agent():
    both = "actor_hidden_dims=[4], critic_hidden_dims=[6], activation='relu', init_noise_std=0.3"
    legacy = [f"agent.policy = lab.RslRlPpoActorCriticCfg({both})", "agent.actor = cfg.agent.critic = None"]
    agent = translated(*legacy, "agent.empirical_normalization = True", "agent.obs_groups = {'policy': ['policy']}")[
        0
    ].agent
    assert (agent.actor.hidden_dims, agent.critic.hidden_dims, agent.critic.activation) == ([4], [6], "relu")
    assert (agent.distribution_cfg.init_std, agent.actor.obs_normalization) == (0.3, True)
    assert agent.obs_groups == {"actor": ["policy"]}


def test_objects_rest_on_a_table_and_on_a_lowered_ground(make):
    def placed(spawn, *position, kind=lab.RigidObjectCfg):
        return kind(spawn=spawn, init_state=kind.InitialStateCfg(pos=position))

    cfg = task_with(
        cube=placed(lab.UsdFileCfg(usd_path=lab.stand_in("dex_cube"), scale=(2.0, 2.0, 2.0)), 0.0, 0.0, 0.1),
        can=placed(lab.CylinderCfg(radius=0.1, height=0.2, mass_props=lab.MassCfg(density=500.0), **SOLID), 5, 0, -0.8),
        held=placed(
            lab.SphereCfg(radius=0.1, rigid_props=lab.PhysxRigidBodyCfg(kinematic_enabled=True), **SOLID), 3, 0, 1
        ),
        table=placed(lab.CuboidCfg(size=(1.0, 1.0, 0.2), **SOLID), 0.0, 0.0, -0.1, kind=lab.AssetBaseCfg),
        ground=placed(lab.GroundPlaneCfg(), 0.0, 0.0, -1.0, kind=lab.AssetBaseCfg),
        load=lab.ContactSensorCfg(prim_path="{ENV_REGEX_NS}/Cube", filter_prim_paths_expr=["{ENV_REGEX_NS}/Table"]),
    )
    cfg.events = {"all": wb.EventTermCfg(func=mdp.reset_scene_to_default, mode="reset")}
    env = make(cfg)
    step(env, 40)
    close(
        [env.scene[name].data.root_pos_w.torch[0, 2].item() for name in ("cube", "can", "held")], [0.06, -0.9, 1], 2e-3
    )
    close(env.scene["can"].data.body_mass.torch[0, 0], 500.0 * math.pi * 0.1**2 * 0.2)
    close(env.scene["load"].data.force_matrix_w.torch[0, 0, 0, 2], 9.81 * 1000.0 * 0.12**3, rtol=0.01)
    with pytest.raises(AttributeError, match="track_air_time"):
        env.scene["load"].compute_first_contact(0.1)


def test_prim_paths_name_bodies_and_debug_vis_chooses_what_is_drawn(make):
    foot = lab.FrameTransformerCfg.FrameCfg(prim_path=f"{ROBOT}/(Geometry/.*/)?front_left_foot", name="toe")
    lens = lab.PinholeCameraCfg()
    env = make(
        task_with(
            robot=ANT.replace(prim_path=ROBOT, spawn=ANT.spawn.replace(fix_root_link=True)),
            every=lab.ContactSensorCfg(prim_path=f"{ROBOT}/[^/]*", debug_vis=True),
            imu=lab.ImuCfg(prim_path="/World/envs/env_.*/Robot/torso"),
            loads=lab.JointWrenchSensorCfg(prim_path=ROBOT),
            toe=lab.FrameTransformerCfg(prim_path=f"{ROBOT}/(Geometry/)?torso", target_frames=[foot], debug_vis=True),
            eye=lab.TiledCameraCfg(prim_path=f"{ROBOT}/torso/eye", width=2, height=2, spawn=lens),
            above=lab.CameraCfg(prim_path="{ENV_REGEX_NS}/Camera", width=2, height=2, spawn=lens, debug_vis=True),
        )
    )
    scene, bodies = env.scene, env.scene["robot"].body_names
    assert scene["every"].body_names == scene["loads"].body_names == bodies and scene["robot"].base == "fixed"
    assert scene["imu"].body_names == ["torso"] and scene["toe"].cfg.target_frames[0].body_names == "front_left_foot"
    assert (scene["eye"].cfg.body_names, scene["above"].cfg.asset_name) == ("torso", None)
    shown = marks.of_env(scene_geometry(scene), SimpleNamespace(values=lambda name: env.buffers[name].tensor), 0)
    assert shown["not_kept"] == [] and len(shown["frusta"]) == 1 and len(shown["links"]) == 1
    drawn = {name: mark["kind"] for name, mark in sensor_marks(scene).items() if not mark.get("hidden")}
    assert drawn == {"every": "net_forces", "toe": "links", "above": "camera"}


def test_a_prim_path_names_the_innermost_asset_that_it_is_under():
    cfg, _ = translated(
        "scene.ball.prim_path = ROBOT + '/Ball'", "scene.feet.filter_prim_paths_expr = [ROBOT + '/Ball', ROBOT + '/a']"
    )
    assert cfg.scene.sensors["feet"].filter == ["ball", "robot/a"]


def test_an_object_from_a_model_file_starts_higher_by_its_extra_height():
    cfg, _ = translated("scene.ball.spawn = lab.UsdFileCfg(usd_path=lab.stand_in('table').replace(extra_height=0.5))")
    assert cfg.scene.assets["ball"].init_state.pos == (0.0, 0.0, 1.5)


def test_a_model_file_renames_what_refers_to_a_joint_or_a_body_too(make, tmp_path):
    (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes" / "tip.obj").write_text(
        "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    )
    (tmp_path / "arm.xml").write_text(
        '<mujoco><compiler meshdir="meshes"/><asset><mesh file="tip.obj"/></asset><worldbody><body name="a">'
        '<geom size=".1"/><body name="b"><joint name="a"/><geom type="mesh" mesh="tip"/></body></body></worldbody>'
        '<contact><exclude body1="a" body2="b"/></contact><actuator><position joint="a" kp="7"/></actuator></mujoco>'
    )
    model = lab.ModelFileCfg(source=tmp_path / "arm.xml", joint_names={"a": "elbow"}, body_names={"a": "b", "b": "c"})
    model.frames, model.extra_height = {"tip": wb.FrameCfg(body="c")}, 0.25
    robot = make(task_with(robot=lab.ArticulationCfg(spawn=lab.MjcfFileCfg(asset_path=model)))).scene["robot"]
    assert (robot.joint_names, robot.body_names) == (["elbow"], ["b", "c", "tip"])
    assert (robot.data.joint_stiffness.torch[0, 0], robot.data.root_pos_w.torch[0, 2]) == (7.0, 0.25)
    model.joint_names = {"z": "elbow"}
    with pytest.raises(wb.ConfigError, match="Unknown joint of the robot file 'z'"):
        make(task_with(robot=lab.ArticulationCfg(spawn=lab.MjcfFileCfg(asset_path=model))))


@pytest.mark.parametrize(
    ("usd", "count", "joint", "body"),
    [
        ("Classic/Cartpole/cartpole.usd", 2, "cart_to_pole", "slider"),
        ("Humanoid/humanoid_instanceable.usd", 21, "left_thigh:1", "left_foot"),
        ("Unitree/Go2/go2.usd", 12, "FL_calf_joint", "RR_foot"),
        ("Unitree/Go2/go2.usd", 12, "RR_hip_joint", "Head_lower"),
        ("Unitree/A1/a1.usd", 12, "RR_hip_joint", "FL_foot"),
        ("Unitree/Go1/go1.usd", 12, "RR_hip_joint", "FL_foot"),
        ("ANYmal-C/anymal_c.usd", 12, "LF_KFE", "RH_FOOT"),
        ("Unitree/G1/g1_minimal.usd", 37, "torso_joint", "left_ankle_roll_link"),
        ("FrankaEmika/franka_panda.usda", 9, "panda_finger_joint2", "panda_leftfinger"),
        ("UR10/ur10_instanceable.usd", 6, "elbow_joint", "ee_link"),
    ],
)
def test_a_stand_in_has_the_names_of_its_usd_file(make, usd, count, joint, body):
    model = lab.stand_in(stand_ins.stand_in_for(f"{lab.ISAACLAB_NUCLEUS_DIR}/Robots/{usd}"))
    robot = make(task_with(robot=lab.ArticulationCfg(spawn=lab.UsdFileCfg(usd_path=model)))).scene["robot"]
    assert len(robot.joint_names) == count and joint in robot.joint_names and body in robot.body_names


def test_the_helpers_select_as_terms_expect():
    values = torch.zeros(2, 3)
    lab.index_fill_(values, [0, 2], 1.0, dim=-1)
    lab.index_fill_(values, torch.tensor([False, True]), 5.0)
    assert values.tolist() == [[1, 0, 1], [5, 5, 5]]
    names = ["hip", "knee", "toe"]
    assert lab.resolve_matching_names(["toe", "h.*"], names, preserve_order=True) == ([2, 0], ["toe", "hip"])
    assert lab.resolve_matching_names_values({"toe": 3, "h.*": 1}, names) == ([0, 2], ["hip", "toe"], [1, 3])


@pytest.mark.parametrize(
    ("module", "name", "advice"),
    [
        ("workbench", "RewardTermConfig", "RewardTermCfg"),
        ("workbench", "InteractiveSceneCfg", "It is in workbench.isaaclab"),
        ("workbench", "quat_apply", "It is in workbench.math"),
        ("workbench.isaaclab", "is_alive", "It is in workbench.mdp"),
        ("workbench.isaaclab", "DirectRLEnv", "wb.DirectEnv"),
        ("workbench.isaaclab", "MeshCuboidCfg", "CuboidCfg"),
    ],
)
def test_a_name_that_we_lack_says_what_there_is(module, name, advice):
    with pytest.raises(ImportError, match=advice):
        exec(f"from {module} import {name}")
    with pytest.raises(AttributeError, match=advice):
        getattr(sys.modules[module], name)


def test_a_program_that_does_not_ask_for_these_names_does_not_load_them():
    code = "import sys; from workbench import make, utils; assert 'workbench.isaaclab' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
