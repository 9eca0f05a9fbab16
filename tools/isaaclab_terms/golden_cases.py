"""The settings for which golden_actions.py records values: each case's class in Isaac Lab, and its config's fields."""

from typing import Any

DEFAULT_POSE = [0.2, 0.6, -0.3, 1.4, 0.4, 1.0, -0.5]
_OFFSET = {"pos": [0.02, -0.03, 0.11], "rot": [0.1, -0.5, 0.5, 0.7]}
_OTHER_OFFSET = {"pos": [-0.2, 0.1, 0.3], "rot": [0.8, 0.2, -0.4, 0.4]}
SOURCE = {"asset_name": "robot", "body_names": "link2", "offset": _OTHER_OFFSET}
TARGETS = [
    {"asset_name": "robot", "body_names": "hand", "offset": _OFFSET},
    {"asset_name": "fixture", "body_names": "object", "offset": _OTHER_OFFSET},
]

Case = tuple[str, dict[str, Any]]
_ARM = {"joint_names": "arm.", "body_name": "hand"}


def _ik(command: str, relative: bool, method: str, action: dict[str, Any] | None = None, **controller: Any) -> Case:
    controller |= {"command_type": command, "use_relative_mode": relative, "ik_method": method}
    fields = {**_ARM, "scale": 0.1 if relative else 0.5, "controller": controller, **(action or {})}
    return "DifferentialInverseKinematicsAction", fields


def _osc(targets: list[str], action: dict[str, Any] | None = None, **controller: Any) -> Case:
    fields = {**_ARM, "position_scale": 0.2, "orientation_scale": 0.3, **(action or {})}
    return "OperationalSpaceControllerAction", fields | {"controller_cfg": {"target_types": targets, **controller}}


_FINGERS = {
    "joint_names": "finger.",
    "open_command_expr": {"finger1": 0.04, "finger2": 0.03},
    "close_command_expr": {"finger.": 0.005},
}
_TO_LIMITS = {"joint_names": "arm[2-6]", "scale": {"arm[23]": 1.5}, "clip": {"arm4": [-0.2, 0.3]}}
_DECOUPLED = {"inertial_dynamics_decoupling": True}
_NULLSPACE = {"nullspace_control": "position", "nullspace_stiffness": 20.0, "nullspace_damping_ratio": 0.7}
_HYBRID = {"motion_control_axes_task": [1, 1, 0, 1, 0, 1], "contact_wrench_control_axes_task": [0, 0, 1, 0, 1, 0]}
_IN_FIXTURE = {"task_frame_rel_path": "fixture", "wrench_scale": 10.0, "body_offset": _OFFSET}

ACTIONS: dict[str, Case] = {
    **{
        f"ik {method} {command} {'relative' if relative else 'absolute'}": _ik(command, relative, method)
        for method in ("pinv", "svd", "trans", "dls", "adaptive_dls")
        for command, relative in (("position", method == "dls"), ("pose", method != "dls"))
    },
    "ik with offsets": _ik("pose", True, "dls", {"body_offset": _OFFSET, "offset": [0.01, 0, 0, 0, -0.02, 0]}),
    "ik with a gain": _ik("position", True, "pinv", {"scale": [0.1, 0.2, 0.3]}, ik_params={"k_val": 0.4}),
    "ik with cut singular values": _ik("pose", True, "svd", ik_params={"min_singular_value": 0.1}),
    "ik with weights": _ik("pose", False, "adaptive_dls", orientation_weight=[0.5, 0.2, 1.0]),
    "ik away from limits": _ik("pose", True, "dls", joint_limit_avoidance_gain=0.5, orientation_weight=0.4),
    "ik with four joints": _ik("pose", True, "adaptive_dls", {"joint_names": "arm[1246]"}),
    "ik with joints past the body": _ik("position", True, "dls", {"joint_names": ".*", "body_name": "link6"}),
    "osc absolute": _osc(["pose_abs"]),
    "osc relative with gravity": _osc(["pose_rel"], {"body_offset": _OFFSET}, gravity_compensation=True),
    "osc decoupled": _osc(["pose_rel"], **_DECOUPLED, motion_stiffness_task=[50, 60, 70, 20, 30, 40]),
    "osc conditioned": _osc(["pose_rel"], **_DECOUPLED, inertia_conditioning_thresholds=[1e-3, 0.05]),
    "osc partly decoupled": _osc(
        ["pose_abs"],
        {"nullspace_joint_pos_target": "center"},
        **_DECOUPLED | _NULLSPACE,
        partial_inertial_dynamics_decoupling=True,
        inertia_conditioning_thresholds=[1e-3, 0.5],
    ),
    "osc consistent nullspace": _osc(
        ["pose_rel"], {"nullspace_joint_pos_target": "default"}, **_DECOUPLED, **_NULLSPACE
    ),
    "osc kinematic nullspace": _osc(["pose_rel"], {"nullspace_joint_pos_target": "zero"}, **_NULLSPACE),
    "osc variable stiffness": _osc(
        ["pose_rel"],
        {"stiffness_scale": 300.0},
        impedance_mode="variable_kp",
        motion_stiffness_limits_task=[10, 200],
        motion_damping_ratio_task=0.6,
    ),
    "osc variable": _osc(
        ["pose_abs"],
        {"stiffness_scale": 100.0, "damping_ratio_scale": 3.0},
        impedance_mode="variable",
        motion_damping_ratio_limits_task=[0.5, 2],
    ),
    "osc wrench": _osc(["wrench_abs"], {"wrench_scale": 10.0}, contact_wrench_control_axes_task=[1] * 6),
    "osc hybrid": _osc(["wrench_abs", "pose_rel"], _IN_FIXTURE, **_HYBRID, **_DECOUPLED),
    "osc closed loop": _osc(["pose_abs", "wrench_abs"], _IN_FIXTURE, **_HYBRID, contact_wrench_stiffness_task=0.3),
    "binary position": ("BinaryJointPositionAction", _FINGERS | {"clip": {"finger1": [0.01, 0.035]}}),
    "binary velocity": ("BinaryJointVelocityAction", _FINGERS),
    "binary above": ("AbsBinaryJointPositionAction", _FINGERS | {"threshold": 0.3, "positive_threshold": True}),
    "binary below": ("AbsBinaryJointPositionAction", _FINGERS | {"threshold": -0.2, "positive_threshold": False}),
    "limits": ("JointPositionToLimitsAction", _TO_LIMITS),
    "limits without rescaling": ("JointPositionToLimitsAction", _TO_LIMITS | {"rescale_to_limits": False}),
    "limits smoothed": ("EMAJointPositionToLimitsAction", _TO_LIMITS | {"alpha": {"arm[2-4]": 0.3}}),
    "limits smoothed without rescaling": (
        "EMAJointPositionToLimitsAction",
        {"joint_names": "arm.", "scale": 6.0, "alpha": 0.6, "rescale_to_limits": False},
    ),
}
