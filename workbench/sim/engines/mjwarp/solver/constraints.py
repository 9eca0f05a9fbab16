"""The force of each of MuJoCo's constraint rows, and its stiffness, as functions of the rows' residuals.

A row's residual is its acceleration less its reference acceleration. The model is that of the chapter "Computation" in
MuJoCo's documentation.
"""

from typing import Any

import mujoco
import warp as wp

from workbench.sim.engines.mjwarp.internals import vec5

_ELLIPTIC = int(mujoco.mjtConstraint.mjCNSTR_CONTACT_ELLIPTIC)
_SATISFIED, _QUADRATIC, _AT_UPPER, _AT_LOWER, _CONE = (
    int(getattr(mujoco.mjtConstraintState, f"mjCNSTRSTATE_{name}"))
    for name in ("SATISFIED", "QUADRATIC", "LINEARNEG", "LINEARPOS", "CONE")
)
# The most rows that a contact has in an elliptic cone.
CONE_ROWS = 6
Weights: Any = wp.types.vector(CONE_ROWS, float)


@wp.struct
class Constraints:
    """The rows of all envs. An env's equalities come first, and then its dry friction."""

    equalities: wp.array[int]
    frictions: wp.array[int]
    count: wp.array[int]
    kind: wp.array2d[int]
    contact: wp.array2d[int]
    mass: wp.array2d[float]
    friction_loss: wp.array2d[float]
    contact_rows: wp.array2d[int]
    contact_dim: wp.array[int]
    contact_friction: wp.array[vec5]
    impratio_invsqrt: wp.array[float]
    residual: wp.array2d[float]
    # How the residual changes along the direction of search.
    rate: wp.array2d[float]


@wp.struct
class Response:
    """A row's force falls by `weights` per unit of residual in `block[1]` rows, from the row `block[0]` on."""

    force: float
    state: int
    block: wp.vec2i
    weights: Weights


@wp.func
def _response(force: float, state: int, block: wp.vec2i, weights: Weights) -> Response:
    return Response(force, state, block, weights)  # type: ignore[call-arg]


@wp.func
def rows_of(c: Constraints, env: int) -> int:
    return wp.min(c.count[env], c.residual.shape[1])


@wp.func
def _residual(c: Constraints, env: int, row: int, step: float) -> float:
    return c.residual[env, row] + step * c.rate[env, row]


@wp.func
def _spring(c: Constraints, env: int, row: int, step: float) -> Response:
    weights = Weights()
    weights[0] = c.mass[env, row]
    return _response(-weights[0] * _residual(c, env, row, step), _QUADRATIC, wp.vec2i(row, 1), weights)


@wp.func
def _constant(force: float, state: int) -> Response:
    return _response(force, state, wp.vec2i(), Weights())


@wp.func
def _in_cone(c: Constraints, env: int, row: int, step: float) -> Response:
    contact = c.contact[env, row]
    if contact < 0 or contact >= c.contact_dim.shape[0]:
        return _constant(0.0, _SATISFIED)
    first, dim, friction = c.contact_rows[contact, 0], c.contact_dim[contact], c.contact_friction[contact]
    if first < 0 or row < first or first + dim > rows_of(c, env):  # the rows have overflowed
        return _constant(0.0, _SATISFIED)
    # In these scaled coordinates the cone is round, with the slope `mu`.
    mu = friction[0] * c.impratio_invsqrt[env % c.impratio_invsqrt.shape[0]]
    normal, tangent = mu * _residual(c, env, first, step), Weights()
    for k in range(1, CONE_ROWS):
        if k < dim:
            tangent[k] = friction[k - 1] * _residual(c, env, first + k, step)
    slip = wp.length(tangent)
    gap = normal - mu * slip
    if gap >= 0.0:
        return _constant(0.0, _SATISFIED)
    if mu * normal + slip <= 0.0:
        return _spring(c, env, row, step)

    # The contact slides. Its cost is `mass * gap**2 / 2`, and `bend` is the curvature across the direction of slip.
    mass = c.mass[env, first] / (mu * mu * (1.0 + mu * mu))
    bend = -mass * gap * mu / slip
    along, weights = Weights(), Weights()
    own_along, own_slope = 0.0, mu
    for k in range(1, CONE_ROWS):
        along[k] = friction[k - 1] * tangent[k] / slip
        if first + k == row:
            own_along, own_slope = along[k], -mu * along[k]
            weights[k] = bend * friction[k - 1] * friction[k - 1]
    weights -= (mass * own_slope * mu + bend * own_along) * along
    weights[0] = mass * own_slope * mu
    return _response(-mass * gap * own_slope, _CONE, wp.vec2i(first, dim), weights)


@wp.func
def response(c: Constraints, env: int, row: int, step: float, elliptic: bool) -> Response:
    """After a `step` along the direction of search. `elliptic` is a constant, so pyramids need no code for cones."""
    if elliptic and c.kind[env, row] == _ELLIPTIC:
        return _in_cone(c, env, row, step)
    spring = _spring(c, env, row, step)
    if row >= c.equalities[env] + c.frictions[env]:
        if spring.force <= 0.0:
            return _constant(0.0, _SATISFIED)
    elif row >= c.equalities[env]:
        loss = c.friction_loss[env, row]
        if wp.abs(spring.force) >= loss:
            return _constant(wp.sign(spring.force) * loss, wp.where(spring.force > 0.0, _AT_UPPER, _AT_LOWER))
    return spring
