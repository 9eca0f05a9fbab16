"""Finds every library term, captures it, changes its inputs, replays, and compares with its torch form."""

import inspect
import json
import pkgutil
from importlib import import_module

import pytest
import torch
from term_index import base_classes, kind_of, library

import workbench as wb
from workbench import mdp
from workbench.runtime.buffers import snapshots

from support.helpers import Done, Obs, group, replayer, scripted_done
from support.paths import DATA
from support.scripted_scene import scramble, scripted_cfg

FEET = {"body_ids": [3, 1]}
SIX = {"x": (-1.0, 0.5), "z": (0.1, 0.2), "roll": (-1.0, 1.0), "pitch": (-0.5, 0.5), "yaw": (-3.0, 3.0)}
# Two values for each parameter name: the one that is captured, and the one that it is then edited to.
SAMPLES = {
    "threshold": (0.3, 0.02),
    "std": (0.5, 2.0),
    "target": (0.1, -0.4),
    "target_height": (0.5, 1.0),
    "target_pos": ((5.0, 1.0, 0.0), (-3.0, 8.0, 1.0)),
    "soft_ratio": (0.9, 0.4),
    "limit_angle": (0.3, 1.5),
    "minimum_height": (-1.0, 0.5),
    "max_velocity": (0.1, 1.5),
    "max_time": (0.5, 0.02),
    "command_threshold": (0.1, 1.2),
    "num_resamples": (2, 1),
    "distance_buffer": (3.0, 1.0),
    "offset": (0.5, 0.1),
    "bounds": ((-0.1, 0.1), (-1.5, None)),
    "multiplier": (2.0, -3.0),
    "value": (0.2, 0.7),
    "gear_ratio": ({".*": 2.0}, {"joint_[01]": 3.0}),
    "position_range": ((0.0, 0.1), (-1.0, 2.0)),
    "velocity_range": ((0.0, 0.1), (-2.0, 2.0)),
    "pose_range": ({}, SIX),
    "com_range": ({}, {"x": (-0.1, 0.1), "z": (0.0, 0.2)}),
    "force_range": ((0.0, 0.0), (-2.0, 3.0)),
    "torque_range": ((0.0, 0.0), (-1.0, 0.5)),
    "mass_distribution_params": ((1.0, 1.0), (0.5, 2.0)),
    "stiffness_distribution_params": (None, (0.5, 2.0)),
    "damping_distribution_params": ((1.0, 1.0), (0.7, 1.3)),
    "distribution_params": ((1.0, 1.0), (0.5, 2.0)),
    "inertia_distribution_params": ((1.0, 1.0), (0.5, 2.0)),
    "gravity_distribution_params": (((1.0,) * 3,) * 2, ((1.0, 1.0, 0.5), (1.0, 1.0, 2.0))),
    "armature_distribution_params": ((1.0, 1.0), (0.5, 2.0)),
    "bias_range": ((0.0, 0.0), (-0.1, 0.2)),
    "scale_range": ((1.0, 1.0), (0.5, 2.0)),
    "minimal_height": (0.0, 1.0),
    "mean": (None, 0.5),
    "invalid_value": (0.0, 3.0),
    "max_depth": (None, 4.0),
    "success_threshold": (9.0, 9.0),
    "rest_offset_distribution_params": ((0.01, 0.01), (0.01, 0.03)),
    "contact_offset_distribution_params": ((0.01, 0.01), (0.02, 0.05)),
    "static_friction_range": ((1.0, 1.0), (0.3, 0.9)),
}
FIXED = {
    "asset_cfg": wb.SceneEntityCfg("robot", joint_ids=[4, 0, 2], **FEET),
    "sensor_cfg": wb.SceneEntityCfg("contact_sensor", **FEET),
    "command_name": "base_velocity",
    "operation": "scale",
    "field": "geom_size",
    "biased": True,
    "distribution": "log_uniform",
    "make_quat_unique": True,
    "reset_joint_targets": True,
    "manager": "reward",
    "term_name": "height",
    "param": "target_height",
    "weight": 3.0,
    "num_steps": 0,
}
# Where a term needs something else under one of those names.
SPECIAL = {
    "body_incoming_wrench": {"sensor_cfg": wb.SceneEntityCfg("joint_wrench_sensor", **FEET)},
    "height_scan": {"sensor_cfg": wb.SceneEntityCfg("scanner")},
    "base_height_l2": {"sensor_cfg": wb.SceneEntityCfg("scanner")},
    **{
        f"image_{kind}": {"sensor_cfg": wb.SceneEntityCfg("camera")}
        for kind in ("rgb", "depth", "segmentation", "normals")
    },
    **{f"imu_{kind}": {"asset_cfg": wb.SceneEntityCfg("imu")} for kind in ("lin_acc", "ang_vel")},
    **{f"pva_{kind}": {"asset_cfg": wb.SceneEntityCfg("imu")} for kind in ("orientation", "projected_gravity")},
    "randomize_rigid_body_collider_offsets": {"asset_cfg": wb.SceneEntityCfg("robot", **FEET)},
    "reset_root_state_with_random_orientation": {"pose_range": {"z": (4.0, 5.0)}, "velocity_range": SIX},
    "reset_joints_within_limits_range": {
        "position_range": {"joint_[03]": (-0.5, 1.5)},
        "velocity_range": {"joint_1": (-1.0, 0.2), "joint_2": (-0.3, 4.0)},
        "operation": "abs",
        "use_default_offset": True,
    },
    "mjcf_sensor_values": {"sensor_cfg": wb.SceneEntityCfg("gauge")},
    "randomize_model_field": {"asset_cfg": wb.SceneEntityCfg("robot", **FEET)},
    "randomize_rigid_body_scale": {"asset_cfg": wb.SceneEntityCfg("object")},
    "randomize_fixed_tendon_parameters": {
        "asset_cfg": wb.SceneEntityCfg("pulley"),
        "stiffness_distribution_params": (1.0, 3.0),
    },
    "modify_term_param": {"value": 0.4},
    "reset_root_state_from_terrain": {"pose_range": {"roll": (-1.0, 1.0), "yaw": (-3.0, 3.0)}, "velocity_range": SIX},
    **{name: {"threshold": 2.0} for name in ("illegal_contact", "undesired_contacts", "desired_contacts")},
    **{name: {"velocity_range": SIX} for name in ("reset_root_state_uniform", "push_by_setting_velocity")},
}
VELOCITY, POSE = mdp.UniformVelocityCommandCfg.Ranges, mdp.UniformPoseCommandCfg.Ranges
NORMAL, PLANAR = mdp.NormalVelocityCommandCfg.Ranges, mdp.UniformPose2dCommandCfg.Ranges
PATCHED = mdp.TerrainBasedPose2dCommandCfg.Ranges
# These run in Python, or are no single term. test_ported_terms.py and golden/test_golden_library.py have them.
NOT_REPLAYED = {
    *("DifficultyScheduler", "initial_final_interpolate_fn", "modify_env_param", "modify_term_cfg"),
    "ActionStateRecorderManagerCfg",
}
JOINT_ACTION = (
    {"joint_names": ["joint_3", "joint_1", "joint_2", "joint_4"], "preserve_order": True},
    {"scale": {"joint_3": 2.0}, "offset": 0.1, "clip": (-1.0, 0.8)},
)
GRIPPER = (
    {"joint_names": "joint_[12]", "open_command_expr": 0.4, "close_command_expr": 0.0},
    {"open_command_expr": {"joint_1": 0.2, "joint_2": 0.9}, "close_command_expr": -0.1, "clip": (-1.0, 0.8)},
)
TO_LIMITS = {"scale": {"joint_3": 2.0}, "clip": (-1.0, 0.8)}
IK = wb.DifferentialIKControllerCfg(command_type="pose", use_relative_mode=True, ik_method="dls")
OSC = wb.OperationalSpaceControllerCfg(target_types=["pose_rel"])
# An action takes the place of one of the same width. That is 'second' unless its name has one of these words.
PLACES = {"Binary": "gripper", "Tendon": "gripper", "Kinematics": "tool", "Operational": "tool", "Holonomic": "base"}
TIMES = {"resampling_time_range": (0.5, 1.0)}
# For terms that are config classes: their fields, and the edit.
FIELDS = {
    "ActuatorControlActionCfg": (
        {"asset_name": "gadget", "actuator_names": ["d", "a", "c", "b"], "preserve_order": True},
        {"scale": {"d": 2.0}, "offset": 0.1, "clip": (-1.0, 0.8)},
    ),
    "BinaryJointPositionActionCfg": GRIPPER,
    "BinaryJointVelocityActionCfg": GRIPPER,
    "AbsBinaryJointPositionActionCfg": (GRIPPER[0], {**GRIPPER[1], "threshold": -0.3}),
    "JointPositionToLimitsActionCfg": (JOINT_ACTION[0], TO_LIMITS),
    "EMAJointPositionToLimitsActionCfg": (JOINT_ACTION[0], {**TO_LIMITS, "alpha": 0.3}),
    "FixedTendonPositionActionCfg": ({"asset_name": "pulley"}, {"scale": 2.0, "offset": 0.1, "clip": (-1.0, 0.8)}),
    "DifferentialInverseKinematicsActionCfg": (
        {"joint_names": "joint_[01]", "body_name": "body_1", "controller": IK},
        {"scale": 0.1, "controller": IK.replace(ik_params={"lambda_val": 0.2})},
    ),
    "OperationalSpaceControllerActionCfg": (
        {"asset_name": "pulley", "joint_names": "free", "body_name": "wheel", "controller_cfg": OSC},
        {"position_scale": 0.1, "controller_cfg": OSC.replace(motion_stiffness_task=30.0, gravity_compensation=True)},
    ),
    "UniformVelocityCommandCfg": (
        {**TIMES, "heading_command": True, "ranges": VELOCITY(heading=(0.0, 0.0))},
        {
            "ranges": VELOCITY(lin_vel_x=(-1, 1), lin_vel_y=(0, 2), ang_vel_z=(-1, 1), heading=(-3, 3)),
            "rel_standing_envs": 0.3,
            "rel_heading_envs": 0.5,
        },
    ),
    "UniformPoseCommandCfg": (
        {**TIMES, "body_name": "body_2", "make_quat_unique": True, "ranges": POSE()},
        {
            "ranges": POSE(pos_x=(0, 1), pos_z=(-1, 1), roll=(-3, 3), pitch=(-1, 1), yaw=(-3, 3)),
            "position_success_threshold": 7.0,
        },
    ),
    "NonHolonomicActionCfg": (
        {"body_name": "body_2", "x_joint_name": "joint_1", "y_joint_name": "joint_4", "yaw_joint_name": "joint_2"},
        {"scale": (2.0, 0.5), "offset": (0.1, -0.1), "clip": (-1.0, 0.8)},
    ),
    "NullCommandCfg": ({}, TIMES),
    "NormalVelocityCommandCfg": (
        {**TIMES, "ranges": NORMAL()},
        {"ranges": NORMAL(mean_vel=(1, 0, 2), std_vel=(1, 2, 3), zero_prob=(0, 0.3, 0.5)), "rel_standing_envs": 0.3},
    ),
    "UniformPose2dCommandCfg": (
        {**TIMES, "simple_heading": True, "ranges": PLANAR()},
        {"ranges": PLANAR(pos_x=(-3, 3), pos_y=(0, 2)), "position_success_threshold": 4.0},
    ),
    "TerrainBasedPose2dCommandCfg": ({**TIMES, "ranges": PATCHED()}, {"ranges": PATCHED(heading=(-3, 3))}),
    "DigitalFilterCfg": ({"A": [0.3, -0.1], "B": [0.5, 0.2, 0.1]}, {}),
    "IntegratorCfg": ({"dt": 0.1}, {}),
}


def params_of(name, func, which):
    call = func.__call__ if inspect.isclass(func) else func
    wanted = inspect.signature(call).parameters
    params = {key: pair[which] for key, pair in SAMPLES.items()} | FIXED | SPECIAL.get(name, {})
    if "command_error" in name or name.startswith(("pose_", "object_")):
        params["command_name"] = "ee_pose"
    return {key: value for key, value in params.items() if key in wanted}


def configs(name, item):
    """The manager and name to run the term under, its config, and that config edited."""
    kind = kind_of(item)
    if name.endswith("Cfg"):
        fields, edit = ({"capacity": 3}, {}) if kind == "recorder" else FIELDS.get(name, JOINT_ACTION)
        pair = item(**fields), item(**fields).replace(**edit)
    else:
        cfg_type, extra = {
            "observation": (Obs, {}),
            "reward": (wb.RewardTermCfg, {"weight": 1.0}),
            "termination": (Done, {}),
            "event": (wb.EventTermCfg, {"mode": "reset"}),
            "curriculum": (wb.CurriculumTermCfg, {}),
            "modifier": (wb.ModifierCfg, {}),
        }[kind]
        pair = [cfg_type(func=item, params=params_of(name, item, which), **extra) for which in (0, 1)]
    if kind == "modifier":
        return "observation", "policy/term", [Obs(func=mdp.joint_vel, modifiers=[cfg]) for cfg in (pair[1], pair[1])]
    place = next((place for word, place in PLACES.items() if word in name), "second")
    return kind, {"observation": "policy/term", "action": place}.get(kind, "term"), pair


def shared_cfg():
    cfg = scripted_cfg(json.loads((DATA / "isaaclab-3.0.0.json").read_text())["state"])
    patches = dict.fromkeys(("init_pos", "target"), wb.terrains.FlatPatchSamplingCfg(num_patches=5, patch_radius=0.1))
    cfg.scene.terrain.sub_terrains["box"] = wb.terrains.MeshBoxTerrainCfg(flat_patch_sampling=patches)
    servos = "".join(f'<position name="{name}" joint="turn"/>' for name in "abcd")
    body = '<body pos="0 0 9"><joint name="turn" ref="20"/><geom size="0.1"/></body>'
    source = f"<mujoco><worldbody>{body}</worldbody><actuator>{servos}</actuator></mujoco>"
    cfg.scene.assets["gadget"] = wb.ArticulationCfg(source=source)
    wheel = (
        '<body name="wheel" pos="0 9 9"><joint name="free"/><joint name="held" axis="1 0 0"/><geom size="0.1"/></body>'
    )
    drive = '<actuator><position tendon="cord"/></actuator><sensor><jointpos name="angle" joint="held"/></sensor>'
    cord = '<tendon><fixed name="cord" stiffness="1" damping="1"><joint joint="held" coef="2"/></fixed></tendon>'
    source = f"<mujoco><worldbody>{wheel}</worldbody>{cord}{drive}</mujoco>"
    cfg.scene.assets["pulley"] = wb.ArticulationCfg(source=source)
    images = ["rgb", "distance_to_image_plane", "semantic_segmentation", "normals"]
    cfg.scene.sensors["camera"] = wb.CameraCfg(body_names="body_0", width=4, height=3, data_types=images)
    cfg.scene.assets["object"] = wb.RigidObjectCfg(init_state=wb.InitialStateCfg(pos=(9.0, 0.0, 9.0)))
    tool = wb.FrameTransformerCfg.FrameCfg(body_names="body_3")
    cfg.scene.sensors |= {
        "imu": wb.ImuCfg(body_names="body_1"),
        "gauge": wb.MjcfSensorCfg(asset_name="pulley"),
        "ee_frame": wb.FrameTransformerCfg(body_names="body_0", target_frames=[tool]),
    }
    cfg.commands["ee_pose"].position_success_threshold = 7.0
    cfg.commands["ee_pose"].orientation_success_threshold = 2.5
    cfg.observations = group(z=Obs(func=mdp.base_pos_z))
    cfg.observations["policy"].concatenate_terms = False  # for the images
    cfg.rewards["height"] = wb.RewardTermCfg(func=mdp.base_height_l2, weight=1.0, params={"target_height": 0.0})
    cfg.terminations = {name: Done(func=scripted_done, params={"name": name}) for name in ("fall", "slip")}
    return cfg


@pytest.fixture(scope="module")
def shared_env(device):
    with wb.make(shared_cfg(), num_envs=32, device=device) as env:
        yield env, env.snapshot()


@pytest.fixture(scope="module")
def env_for_actions(device):
    """Some terms need an action with one element per joint, so the other widths are in an env of their own."""
    cfg = shared_cfg()
    cfg.actions["gripper"] = mdp.JointVelocityActionCfg(joint_names="joint_0")
    cfg.actions["base"] = mdp.JointVelocityActionCfg(joint_names="joint_[12]")
    cfg.actions["tool"] = mdp.DifferentialInverseKinematicsActionCfg(
        joint_names="joint_4", body_name="body_3", controller=IK
    )
    with wb.make(cfg, num_envs=32, device=device) as env:
        env.scene["robot"].data.soft_joint_pos_limits.assign((-2.0, 2.0))
        yield env, env.snapshot()


@pytest.mark.parametrize("name", [name for name in library() if name not in NOT_REPLAYED])
def test_a_replayed_term_agrees_with_its_torch_form(request, name):
    owner, term_name, (captured, edited) = configs(name, library()[name])
    env, pristine = request.getfixturevalue("env_for_actions" if owner == "action" else "shared_env")
    env.restore(pristine)
    manager = getattr(env, f"{owner}_manager")
    env.set_mode(owner, "captured")
    (manager.set_term_cfg if owner == "action" else manager.add_term)(term_name, captured)

    def stages():
        own = [stage for stage in env.stages() if stage.owner == owner]
        return [*own, env.scene.kinematics_stage(), env._episode_end_stage(env.scene.reset_mask)]

    def outcome(run):
        env.restore(start)
        for _ in range(1 if owner == "termination" else 2):  # the second pass shows that state carries over
            run()
        tensors = snapshots.save(env.buffers).tensors
        return {key: tensors[key] for key in tensors if key != "camera/seen_digest"}  # a hash, which rounding changes

    scramble(env, 0)
    replay, epoch = replayer(env, stages()), env.internals.versions.program
    manager.set_term_cfg(term_name, edited)
    assert env.internals.versions.program == epoch, "a numeric parameter must be editable without a recapture"
    scramble(env, 1)
    env.buffers["action/input"].assign(torch.randn(32, env.action_dim))
    start = env.snapshot()
    replayed = outcome(replay)
    assert (env.modes[owner].effective, env.internals.versions.program) == ("captured", epoch)
    env.set_mode(owner, "stable")
    torch.testing.assert_close(replayed, outcome(replayer(env, stages())), rtol=1e-4, atol=1e-4)
    if owner == "termination":
        assert replayed["termination/values"][:, -1].unique().tolist() == [False, True]


def test_every_term_in_the_package_is_exported_and_so_tested():
    modules = [import_module(module.name) for module in pkgutil.walk_packages(mdp.__path__, "workbench.mdp.")]
    exported = {*library().values(), *base_classes().values()}
    exported |= {
        item.__dataclass_fields__[f].default
        for item in exported
        for f in ("class_type", "func")
        if f in getattr(item, "__dataclass_fields__", ())
    }
    for module in modules:
        for name, item in vars(module).items():
            if getattr(item, "__module__", None) == module.__name__ and not name.startswith("_"):
                is_term = (
                    issubclass(item, wb.ManagerTermBase | wb.ModifierBase)
                    if inspect.isclass(item)
                    else inspect.isfunction(item)
                    and [*inspect.signature(item).parameters][:1] in (["env"], ["data"])
                    and module.__name__ != "workbench.mdp.common"
                )
                assert not is_term or any(
                    item is e or (inspect.isclass(e) and inspect.isclass(item) and issubclass(e, item))
                    for e in exported
                ), name
