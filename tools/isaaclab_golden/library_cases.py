"""The settings of the terms that keep state, change the scene or read other sensors.

A range has the same number at both ends, so that both libraries draw the same value.
"""

from library_scene import ENVS

CORE, NEWTON = "isaaclab.envs.mdp", "isaaclab_newton.envs.mdp.events"
LIFT, SOME, ALL = "isaaclab_tasks.contrib.lift.mdp", [0, 2], list(range(ENVS))


def fixed(**values):
    return {name: [value, value] for name, value in values.items()}


def on(name, **selection):
    return {"name": name, **selection}


def varied(operation, **values):
    return {"operation": operation} | {f"{k}_distribution_params": v for k, v in fixed(**values).items()}


CAMERA, JOINTS = {"sensor_cfg": on("camera")}, {"asset_cfg": on("robot", joint_ids=[3, 1])}
BODIES, ROBOT = {"asset_cfg": on("robot", body_ids=[2, 0])}, {"asset_cfg": on("robot")}
TWIST = {"velocity_range": fixed(x=0.3, y=-0.2, z=0.1, roll=0.5, pitch=-0.7, yaw=0.9)}
PLACE, TURN = fixed(x=0.4, y=-0.3, z=0.2), fixed(roll=0.3, pitch=-0.6, yaw=2.0)
ROOT, JOINT_STATE = "robot/root_link_pose_w robot/root_com_vel_w", "robot/joint_pos robot/joint_vel"
LIFTED = {"std": 2.0, "minimal_height": 0.5, "command_name": "goal"}

# The manager, the module, the name and the parameters.
VALUES = [
    ("observation", CORE, "height_scan", {"sensor_cfg": on("scanner"), "offset": 0.3}),
    *(("observation", CORE, name, {}) for name in ("imu_lin_acc", "imu_ang_vel")),
    *(("observation", CORE, name, {"asset_cfg": on("imu")}) for name in ("pva_orientation", "pva_projected_gravity")),
    *(("observation", CORE, "image_rgb", CAMERA | more) for more in ({}, {"mean": 0.4, "channel_first": True})),
    ("observation", CORE, "image_rgb", CAMERA | {"normalize": False}),
    *(("observation", CORE, "image_depth", CAMERA | more) for more in ({}, {"max_depth": 3.0}, {"tanh_scale": 2.0})),
    (
        "observation",
        CORE,
        "image_depth",
        CAMERA | {"data_type": "distance_to_camera", "convert_perspective_to_orthogonal": True},
    ),
    *(
        ("observation", CORE, "image_normals", CAMERA | more)
        for more in ({"normalize": False}, {"channel_first": True})
    ),
    ("observation", CORE, "image_segmentation", CAMERA),
    ("observation", f"{LIFT}.observations", "object_position_in_robot_root_frame", {}),
    ("reward", CORE, "base_height_l2", {"target_height": 0.4, "sensor_cfg": on("scanner")}),
    ("reward", f"{LIFT}.rewards", "object_is_lifted", {"minimal_height": 0.5}),
    ("reward", f"{LIFT}.rewards", "object_ee_distance", {"std": 2.0}),
    ("reward", f"{LIFT}.rewards", "object_goal_distance", LIFTED),
    ("reward", f"{LIFT}.rewards", "object_goal_distance", LIFTED | {"success_threshold": 2.5}),
    ("reward", "isaaclab_tasks.core.locomotion.mdp.rewards", "progress_reward", {"target_pos": [3.0, -2.0, 0.0]}),
]
# The module, the name, the parameters, and the buffers to compare afterwards.
EVENTS = [
    (CORE, "reset_scene_to_default", {"reset_joint_targets": True}, f"{ROOT} {JOINT_STATE} object/root_link_pose_w"),
    (CORE, "reset_root_state_uniform", {"pose_range": PLACE | TURN} | TWIST, ROOT),
    (CORE, "reset_root_state_from_terrain", {"pose_range": TURN} | TWIST, ROOT),
    (
        CORE,
        "reset_root_state_with_random_orientation",
        {"pose_range": PLACE} | TWIST,
        "robot/root_pos_w robot/root_com_vel_w",
    ),
    (CORE, "push_by_setting_velocity", TWIST, ROOT),
    (CORE, "reset_joints_by_offset", fixed(position_range=0.6, velocity_range=-0.8) | JOINTS, JOINT_STATE),
    (CORE, "reset_joints_by_scale", fixed(position_range=2.5, velocity_range=-4.0), JOINT_STATE),
    (
        CORE,
        "apply_external_force_torque",
        fixed(force_range=2.0, torque_range=-0.5) | BODIES,
        "robot/out_force_b robot/out_torque_b",
    ),
    *(
        (CORE, "randomize_rigid_body_mass", varied(operation, mass=1.5) | BODIES, "robot/body_mass robot/body_inertia")
        for operation in ("add", "scale", "abs")
    ),
    (CORE, "randomize_rigid_body_inertia", varied("add", inertia=0.01) | BODIES, "robot/body_inertia"),
    (
        CORE,
        "randomize_rigid_body_inertia",
        varied("scale", inertia=2.0) | BODIES | {"diagonal_only": False},
        "robot/body_inertia",
    ),
    (CORE, "randomize_rigid_body_com", {"com_range": fixed(x=0.01, z=-0.02)} | BODIES, "robot/body_com_pos_b"),
    (
        CORE,
        "randomize_actuator_gains",
        varied("scale", stiffness=1.5, damping=0.5) | JOINTS,
        "robot/joint_stiffness robot/joint_damping",
    ),
    (
        CORE,
        "randomize_joint_parameters",
        varied("add", friction=0.1, armature=0.03, lower_limit=0.2, upper_limit=-0.1) | JOINTS,
        "robot/joint_friction_coeff robot/joint_armature robot/joint_pos_limits",
    ),
    (
        CORE,
        "randomize_fixed_tendon_parameters",
        varied("scale", stiffness=1.5, damping=3.0, lower_limit=0.5, upper_limit=0.8) | ROBOT,
        "robot/tendon_stiffness robot/tendon_damping robot/tendon_range",
    ),
    (
        NEWTON,
        "randomize_rigid_body_material",
        fixed(static_friction_range=0.4, dynamic_friction_range=0.4, restitution_range=0.0)
        | {"num_buckets": 8}
        | ROBOT,
        "robot/shape_friction",
    ),
    (
        NEWTON,
        "randomize_rigid_body_collider_offsets",
        fixed(rest_offset_distribution_params=0.01, contact_offset_distribution_params=0.04) | ROBOT,
        "robot/geom_margin robot/geom_gap",
    ),
    (
        NEWTON,
        "randomize_physics_scene_gravity",
        {"gravity_distribution_params": [[0.5, -0.2, 1.0]] * 2, "operation": "add"},
        "robot/gravity_w",
    ),
]
# Isaac Lab takes every env's limits and defaults from env 0, so only that one is reset.
WITHIN_LIMITS = [
    {
        "position_range": fixed(**{"j[0-2]": 0.3, "j[34]": -2.0}),
        "velocity_range": fixed(**{"j.": 0.5}),
        "use_default_offset": offset,
    }
    for offset in (False, True)
]
VELOCITY = {
    "ranges": fixed(lin_vel_x=0.4, lin_vel_y=-0.3, ang_vel_z=0.2),
    "vel_xy_success_threshold": 1.0,
    "vel_yaw_success_threshold": 0.9,
}
_PLANAR = {"ranges": fixed(pos_x=1.2, pos_y=-0.7, heading=2.5), "position_success_threshold": 1.5}
COMMANDS = [
    ("UniformVelocityCommandCfg", VELOCITY),
    ("UniformVelocityCommandCfg", VELOCITY | {"rel_standing_envs": 1.0}),
    (
        "UniformVelocityCommandCfg",
        {
            "ranges": VELOCITY["ranges"] | {"ang_vel_z": [-1.0, 1.0], "heading": [2.0, 2.0]},
            "heading_command": True,
            "heading_control_stiffness": 0.5,
        },
    ),
    (
        "NormalVelocityCommandCfg",
        {"ranges": {"mean_vel": [0.5, 0.7, 0.9], "std_vel": [0.0] * 3, "zero_prob": [0.0, 1.0, 0.0]}},
    ),
    (
        "UniformPoseCommandCfg",
        {
            "body_name": "leg",
            "ranges": fixed(pos_x=0.4, pos_y=-0.3, pos_z=0.2) | TURN,
            "position_success_threshold": 1.5,
        },
    ),
    *(("UniformPose2dCommandCfg", _PLANAR | {"simple_heading": simple}) for simple in (False, True)),
    ("TerrainBasedPose2dCommandCfg", _PLANAR | {"ranges": fixed(heading=-1.0), "simple_heading": False}),
]
_SCALED = {"joint_names": ["j3", "j0"], "preserve_order": True, "scale": {"j3": 2.0}, "clip": {"j0": [-0.2, 0.3]}}
_BASE = {"body_name": "leg", "x_joint_name": "j2", "y_joint_name": "j0", "yaw_joint_name": "j1"}
ACTIONS = [
    ("JointPositionActionCfg", _SCALED, "joint_pos_target"),
    ("JointPositionActionCfg", _SCALED | {"offset": 0.2, "use_default_offset": False}, "joint_pos_target"),
    *(
        ("RelativeJointPositionActionCfg", _SCALED | {"offset": 0.2, "use_zero_offset": zero}, "joint_pos_target")
        for zero in (False, True)
    ),
    ("JointVelocityActionCfg", _SCALED, "joint_vel_target"),
    ("JointEffortActionCfg", _SCALED | {"offset": {"j0": 0.1}}, "joint_effort_target"),
    (
        "FixedTendonPositionActionCfg",
        {"tendon_names": ["cord"], "scale": 2.0, "offset": 0.1, "clip": {"cord": [-0.5, 0.6]}},
        "actuator_ctrl",
    ),
    (
        "NonHolonomicActionCfg",
        _BASE | {"scale": [2.0, 0.5], "offset": [0.1, -0.2], "clip": {"j2": [-0.5, 1.0]}},
        "joint_vel_target",
    ),
]
MODIFIERS = [
    ("scale", {"multiplier": -2.0}),
    ("bias", {"value": 0.3}),
    ("clip", {"bounds": [-0.4, 0.2]}),
    ("DigitalFilterCfg", {"A": [0.3, -0.1], "B": [0.5, 0.2, 0.1]}),
    ("IntegratorCfg", {"dt": 0.1}),
]
