"""Differential inverse kinematics: the settings, and one step from a pose error to joint targets."""

from typing import Any

import warp as wp

from workbench.mdp.actions.task_space import POSITION, TURN, per_axis, pose_error
from workbench.mdp.common import QUATERNION, Floats, Ids, Poses, Table
from workbench.runtime.all_cores import on_all_cores
from workbench.sim.dynamics import matrices as mx
from workbench.sim.dynamics.matrices import Matrix, Vector
from workbench.utils import checks
from workbench.utils.config import Config, configclass
from workbench.utils.errors import ConfigError, lookup, require_choice

_DEFAULT_PARAMS = {
    "pinv": {"k_val": 1.0},
    "svd": {"k_val": 1.0, "min_singular_value": 1e-5},
    "trans": {"k_val": 1.0},
    "dls": {"lambda_val": 0.01},
    "adaptive_dls": {"lambda_min": 0.05, "lambda_max": 0.2, "sigma_thresh": 0.02},
}
_PINV, _SVD, _TRANS, _DLS, _ADAPTIVE_DLS = range(5)
# Where the kernels find each setting. The method's parameters come last, in the order above.
RELATIVE, _METHOD, _AVOIDANCE_GAIN, _AVOIDANCE_MARGIN, _WEIGHTS, _PARAMS = 0, 1, 2, 3, 4, 10


@configclass
class DifferentialIKControllerCfg(Config):
    """How an IK action reads its command, and how it inverts the Jacobian.

    `command_type` is 'position' or 'pose'. `ik_method` is 'pinv', 'svd', 'trans', 'dls' or 'adaptive_dls', and
    `ik_params` replaces some of that method's defaults.
    """

    command_type: str
    use_relative_mode: bool = False
    ik_method: str
    ik_params: dict[str, float] | None = None
    # Scales the rows of the orientation, all alike or for each axis of the base.
    orientation_weight: float | tuple[float, float, float] | None = None
    # Within the margin of a soft limit, a joint is pushed to its middle in a way that leaves the position as it is.
    joint_limit_avoidance_gain: float = 0.0
    joint_limit_avoidance_margin: float = 0.3


def elements_of(cfg: Any) -> tuple[str, ...]:
    if not isinstance(cfg, DifferentialIKControllerCfg):
        raise ConfigError(f"controller must be a DifferentialIKControllerCfg, got {cfg!r}.")
    require_choice("command_type", cfg.command_type, ("position", "pose"))
    turn = TURN if checks.flag("use_relative_mode", cfg.use_relative_mode) else QUATERNION
    return POSITION if cfg.command_type == "position" else (*POSITION, *turn)


def params_of(cfg: DifferentialIKControllerCfg) -> dict[str, float]:
    params = dict(lookup("ik_method", cfg.ik_method, _DEFAULT_PARAMS))
    if not isinstance(cfg.ik_params, dict | None):
        raise ConfigError(f"ik_params must be a dict or None, got {cfg.ik_params!r}.")
    for name, value in (cfg.ik_params or {}).items():
        require_choice(f"parameter of '{cfg.ik_method}'", name, params)
        params[name] = checks.number(name, value, at_least=0.0, above=0.0 if name == "sigma_thresh" else None)
    if params.get("lambda_min", 0.0) > params.get("lambda_max", 0.0):
        raise ConfigError(f"lambda_min must not be above lambda_max, got {params}.")
    return params


def settings_of(cfg: DifferentialIKControllerCfg) -> list[float]:
    """The config as the kernels read it."""
    params, turns = list(params_of(cfg).values()), cfg.command_type == "pose"
    if cfg.orientation_weight is not None and not turns:
        raise ConfigError("orientation_weight needs command_type='pose'.")
    weight = float(turns) if cfg.orientation_weight is None else cfg.orientation_weight
    return [
        float(cfg.use_relative_mode),
        list(_DEFAULT_PARAMS).index(cfg.ik_method),
        checks.number("joint_limit_avoidance_gain", cfg.joint_limit_avoidance_gain, at_least=0.0),
        checks.number("joint_limit_avoidance_margin", cfg.joint_limit_avoidance_margin, above=0.0),
        *(1.0, 1.0, 1.0, *per_axis("orientation_weight", weight, 3)),
        *(*params, 0.0, 0.0)[:3],
    ]


@wp.func
def _adaptive_damping(settings: Floats, gram: Matrix, rank: int) -> wp.float64:
    """The square of lambda, which rises as the least of the Jacobian's `rank` singular values falls."""
    values, _axes = mx.eigen(gram)
    for _skipped in range(6 - rank):
        values[wp.argmin(values)] = wp.float64(wp.inf)
    least = settings[_PARAMS] * settings[_PARAMS]
    most = settings[_PARAMS + 1] * settings[_PARAMS + 1]
    clearance = wp.clamp(float(wp.min(values)) / (settings[_PARAMS + 2] * settings[_PARAMS + 2]), 0.0, 1.0)
    return wp.float64(wp.lerp(most, least, clearance))


@wp.func
def _pull(settings: Floats, gram: Matrix, error: Vector, rank: int) -> Vector:
    """What the Jacobian's transpose turns into the joints' step. `gram` is the Jacobian times its transpose."""
    method = int(settings[_METHOD])
    first = wp.float64(settings[_PARAMS])
    if method == _TRANS:
        return first * error
    if method == _PINV or method == _SVD:  # noqa: SIM109 - Warp has no `in`
        return first * mx.least_squares(gram, error, settings[_PARAMS + 1])
    damping = first * first
    if method == _ADAPTIVE_DLS:
        damping = _adaptive_damping(settings, gram, rank)
    return mx.solve(gram + wp.diag(Vector(damping)), error)


@wp.func
def _away_from_limits(settings: Floats, position: float, limits: wp.vec2) -> float:
    room = wp.min(position - limits[0], limits[1] - position) / settings[_AVOIDANCE_MARGIN]
    if room >= 1.0:  # which covers a joint without limits, whose middle is not a number
        return 0.0
    return settings[_AVOIDANCE_GAIN] * (1.0 - wp.max(room, 0.0)) * (0.5 * (limits[0] + limits[1]) - position)


@on_all_cores(grain=30)
@wp.kernel
def step_towards_goal(
    settings: Floats,
    rank: int,
    goal: Poses,
    pose: Poses,
    jacobian: wp.array2d[wp.spatial_vector],
    columns: Ids,
    joint_pos: Table,
    encoder_bias: Table,
    limits: wp.array2d[wp.vec2],
    target: Table,
) -> None:
    env = wp.tid()
    weights = mx.widened(mx.six_at(settings, _WEIGHTS))
    gram = Matrix()
    # How the tool would move if the joints were only pushed away from their limits.
    drift = Vector()
    for k in range(columns.shape[0]):
        column = wp.cw_mul(weights, mx.widened(jacobian[env, k]))
        gram += wp.outer(column, column)
        drift += column * wp.float64(_away_from_limits(settings, joint_pos[env, columns[k]], limits[env, columns[k]]))
    pull = _pull(settings, gram, wp.cw_mul(weights, mx.widened(pose_error(pose[env], goal[env]))), rank)
    if settings[_AVOIDANCE_GAIN] > 0.0:
        pull -= mx.least_squares(mx.block(gram, 0, 3), drift, 0.0)
    pull = wp.cw_mul(weights, pull)
    for k in range(columns.shape[0]):
        j = columns[k]
        step = float(wp.dot(mx.widened(jacobian[env, k]), pull))
        step += _away_from_limits(settings, joint_pos[env, j], limits[env, j])
        target[env, j] = joint_pos[env, j] + encoder_bias[env, j] + step
