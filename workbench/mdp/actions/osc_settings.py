"""The settings of operational-space control, and their layout on the device."""

from collections.abc import Sequence
from typing import Any

from workbench.mdp.actions.task_space import POSITION, TURN, per_axis
from workbench.mdp.common import QUATERNION
from workbench.utils import checks
from workbench.utils.config import Config, configclass
from workbench.utils.errors import ConfigError, lookup, require_choice

_STIFFNESS, _DAMPING_RATIO = (
    tuple(f"{gain}_{axis}" for axis in (*POSITION, *TURN)) for gain in ("stiffness", "damping_ratio")
)
_WRENCH = ("fx", "fy", "fz", "tx", "ty", "tz")
_TARGETS = {"pose_abs": (*POSITION, *QUATERNION), "pose_rel": (*POSITION, *TURN), "wrench_abs": _WRENCH}
_GAINS = {"fixed": (), "variable_kp": _STIFFNESS, "variable": (*_STIFFNESS, *_DAMPING_RATIO)}

# Where the kernels find each setting. First come those with a value for each axis, and then the pairs.
MOTION_AXES, WRENCH_AXES, STIFFNESS, DAMPING_RATIO, WRENCH_STIFFNESS = range(0, 30, 6)
STIFFNESS_LIMITS, DAMPING_RATIO_LIMITS, THRESHOLDS = range(30, 36, 2)
DECOUPLING, GRAVITY, NULLSPACE, NULLSPACE_STIFFNESS, NULLSPACE_DAMPING = range(36, 41)
NOT_DECOUPLED, DECOUPLED, PARTLY_DECOUPLED = 0.0, 1.0, 2.0


@configclass
class OperationalSpaceControllerCfg(Config):
    """Impedance and force control of a body. A name that ends in `_task` is along the axes of the task frame.

    `target_types` has 'pose_abs' or 'pose_rel', 'wrench_abs', or one of each. With the `impedance_mode` 'variable_kp'
    the action also gives the stiffness, and with 'variable' the damping ratio too.
    """

    target_types: Sequence[str]
    motion_control_axes_task: Sequence[int] = (1, 1, 1, 1, 1, 1)
    contact_wrench_control_axes_task: Sequence[int] = (0, 0, 0, 0, 0, 0)
    # Multiplies the wanted acceleration by the tool's inertia. The partial form treats moving and turning apart.
    inertial_dynamics_decoupling: bool = False
    partial_inertial_dynamics_decoupling: bool = False
    # Near a singularity, an eigenvalue of the inverse inertia is damped from the second share of the largest downwards.
    inertia_conditioning_thresholds: tuple[float, float] = (1e-5, 1e-4)
    gravity_compensation: bool = False
    impedance_mode: str = "fixed"
    motion_stiffness_task: float | Sequence[float] = (100.0,) * 6
    motion_damping_ratio_task: float | Sequence[float] = (1.0,) * 6
    motion_stiffness_limits_task: tuple[float, float] = (0.0, 1000.0)
    motion_damping_ratio_limits_task: tuple[float, float] = (0.0, 100.0)
    # The gain on the error of the contact force. None leaves the loop open.
    contact_wrench_stiffness_task: float | Sequence[float] | None = None
    # 'position' draws the joints to a pose, as far as the task leaves them free.
    nullspace_control: str = "none"
    nullspace_stiffness: float = 10.0
    nullspace_damping_ratio: float = 1.0


def elements_of(cfg: Any) -> tuple[str, ...]:
    if not isinstance(cfg, OperationalSpaceControllerCfg):
        raise ConfigError(f"controller_cfg must be an OperationalSpaceControllerCfg, got {cfg!r}.")
    kinds = cfg.target_types
    if not isinstance(kinds, list | tuple) or not kinds:
        raise ConfigError(f"target_types must be a list of some of {', '.join(_TARGETS)}, got {kinds!r}.")
    elements = [element for kind in kinds for element in lookup("target type", kind, _TARGETS)]
    if len(set(elements)) < len(elements):
        raise ConfigError(f"target_types can hold one pose and one wrench at most, got {list(kinds)}.")
    return (*elements, *lookup("impedance_mode", cfg.impedance_mode, _GAINS))


def scale_names(elements: Sequence[str]) -> list[str]:
    """For each element, the field of the action's config that scales it."""
    groups = {
        "position": POSITION,
        "orientation": (*TURN, *QUATERNION),
        "wrench": _WRENCH,
        "stiffness": _STIFFNESS,
        "damping_ratio": _DAMPING_RATIO,
    }
    return [f"{name}_scale" for element in elements for name, group in groups.items() if element in group]


def _axes(name: str, value: Any) -> tuple[float, ...]:
    if not set(axes := checks.vector(name, value, 6)) <= {0.0, 1.0}:
        raise ConfigError(f"{name} must hold only 0 and 1, got {value!r}.")
    return axes


def _decoupling(cfg: OperationalSpaceControllerCfg) -> float:
    whole = checks.flag("inertial_dynamics_decoupling", cfg.inertial_dynamics_decoupling)
    partly = checks.flag("partial_inertial_dynamics_decoupling", cfg.partial_inertial_dynamics_decoupling)
    if partly and not whole:
        raise ConfigError("partial_inertial_dynamics_decoupling needs inertial_dynamics_decoupling.")
    if whole and list(cfg.target_types) == ["wrench_abs"]:
        raise ConfigError("inertial_dynamics_decoupling needs 'pose_abs' or 'pose_rel' among the target_types.")
    return PARTLY_DECOUPLED if partly else DECOUPLED if whole else NOT_DECOUPLED


def settings_of(cfg: OperationalSpaceControllerCfg) -> list[float]:
    """The config as the kernels read it."""
    lower, upper = checks.vector("inertia_conditioning_thresholds", cfg.inertia_conditioning_thresholds, 2)
    if not 0.0 < lower < upper <= 1.0:
        raise ConfigError(f"inertia_conditioning_thresholds need 0 < lower < upper <= 1, got {(lower, upper)}.")
    feedback = cfg.contact_wrench_stiffness_task
    if feedback is not None and "wrench_abs" not in cfg.target_types:
        raise ConfigError("contact_wrench_stiffness_task needs 'wrench_abs' among the target_types.")
    require_choice("nullspace_control", cfg.nullspace_control, ("none", "position"))
    stiffness = checks.number("nullspace_stiffness", cfg.nullspace_stiffness, at_least=0.0)
    return [
        *_axes("motion_control_axes_task", cfg.motion_control_axes_task),
        *_axes("contact_wrench_control_axes_task", cfg.contact_wrench_control_axes_task),
        *per_axis("motion_stiffness_task", cfg.motion_stiffness_task, 6),
        *per_axis("motion_damping_ratio_task", cfg.motion_damping_ratio_task, 6),
        *per_axis("contact_wrench_stiffness_task", 0.0 if feedback is None else feedback, 6),
        *checks.interval("motion_stiffness_limits_task", cfg.motion_stiffness_limits_task, at_least=0.0),
        *checks.interval("motion_damping_ratio_limits_task", cfg.motion_damping_ratio_limits_task, at_least=0.0),
        *(lower, upper),
        _decoupling(cfg),
        float(checks.flag("gravity_compensation", cfg.gravity_compensation)),
        float(cfg.nullspace_control == "position"),
        stiffness,
        2.0 * stiffness**0.5 * checks.number("nullspace_damping_ratio", cfg.nullspace_damping_ratio, at_least=0.0),
    ]
