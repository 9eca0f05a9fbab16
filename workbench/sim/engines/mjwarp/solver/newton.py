"""Newton's method for MuJoCo's accelerations, with all iterations of an env in one kernel.

MuJoCo Warp launches a dozen kernels for each iteration, over all envs, until the slowest has converged. This solver
minimises the same cost from the same start to the same tolerance, and writes the same results.
"""

from functools import cache
from typing import Any

import mujoco
import numpy as np
import warp as wp

from workbench.sim.engines.mjwarp.solver.algebra import GPU_LANES, MOST_DOFS, algebra, lanes, synchronize, total
from workbench.sim.engines.mjwarp.solver.constraints import CONE_ROWS, Constraints, response, rows_of

# One of MuJoCo's `ls_iterations` tries up to this many steps.
_TRIALS = 3
# A line search may leave this share of the gain that it expected at first. Less would be lost in rounding.
_LEFT_OVER = 1e-6
# These integrators call MuJoCo Warp's solver.
_SOLVE_THEMSELVES = (int(mujoco.mjtIntegrator.mjINT_RK4), int(mujoco.mjtIntegrator.mjINT_DISCRETE))


@wp.struct
class _Problem:
    iterations: int
    trials: int
    tolerance: wp.array[float]
    ls_tolerance: wp.array[float]
    # Where each entry of the inertia matrix is in `sparse_inertia`, or -1.
    addresses: wp.array2d[int]
    sparse_inertia: wp.array2d[float]
    smooth_force: wp.array2d[float]
    warm_start: wp.array2d[float]
    jacobian: wp.array3d[float]
    reference: wp.array2d[float]
    # Scratch. `inertial_rate` is the inertia matrix times the direction of search.
    inertia: wp.array3d[float]
    gradient: wp.array2d[float]
    search: wp.array2d[float]
    inertial_rate: wp.array2d[float]
    blocks: wp.array2d[wp.vec2i]
    weights: wp.array3d[float]
    # Results. `inertial_force` is the inertia matrix times the acceleration.
    acceleration: wp.array2d[float]
    inertial_force: wp.array2d[float]
    constraint_force: wp.array2d[float]
    row_force: wp.array2d[float]
    row_state: wp.array2d[int]
    iterations_done: wp.array[int]


@wp.func
def _start(p: _Problem, env: int, lane: int) -> float:
    """Returns the tolerance as a cost: MuJoCo's is relative to the trace of the inertia matrix."""
    trace = float(0.0)
    for i in range(lane, p.search.shape[1], lanes()):
        trace += p.sparse_inertia[env, p.addresses[i, i]]
        p.acceleration[env, i] = p.warm_start[env, i]
    return p.tolerance[env % p.tolerance.shape[0]] * total(trace)


@wp.func
def _respond(p: _Problem, c: Constraints, env: int, lane: int, elliptic: bool) -> None:
    for row in range(lane, rows_of(c, env), lanes()):
        found = response(c, env, row, 0.0, elliptic)
        p.row_force[env, row] = found.force
        p.row_state[env, row] = found.state
        p.blocks[env, row] = found.block
        for k in range(CONE_ROWS):
            if k < found.block[1]:
                p.weights[env, row, k] = found.weights[k]


@wp.func
def _gradient(p: _Problem, env: int, lane: int) -> float:
    """Returns its length."""
    squares = float(0.0)
    for i in range(lane, p.search.shape[1], lanes()):
        gradient = p.inertial_force[env, i] - p.smooth_force[env, i] - p.constraint_force[env, i]
        p.gradient[env, i] = gradient
        squares += gradient * gradient
    return wp.sqrt(total(squares))


@wp.func
def _dot(a: wp.array2d[float], b: wp.array2d[float], env: int, lane: int) -> float:
    own = float(0.0)
    for i in range(lane, a.shape[1], lanes()):
        own += a[env, i] * b[env, i]
    return total(own)


@wp.func
def _line_search(
    p: _Problem, c: Constraints, env: int, lane: int, slope: float, tolerance: float, elliptic: bool
) -> float:
    """The step at which the cost's slope has risen from `slope` to 0. The cost is convex, so that is its minimum.

    Only slopes are compared. In float32, two costs near the minimum cannot be told apart.
    """
    inertial = _dot(p.search, p.inertial_rate, env, lane)
    enough = wp.max(2.0 * tolerance * p.ls_tolerance[env % p.ls_tolerance.shape[0]], -_LEFT_OVER * slope)
    step, short, long = float(1.0), float(0.0), float(wp.inf)
    for _trial in range(p.trials):
        rise, curvature = float(0.0), float(0.0)
        for row in range(lane, rows_of(c, env), lanes()):
            found, rate = response(c, env, row, step, elliptic), c.rate[env, row]
            rise += rate * (p.row_force[env, row] - found.force)
            for k in range(CONE_ROWS):
                if k < found.block[1]:
                    curvature += rate * found.weights[k] * c.rate[env, found.block[0] + k]
        here = slope + step * inertial + total(rise)
        change = -here / (inertial + total(curvature))
        if not (-here * change > enough):
            return step
        if here < 0.0:
            short = step
        else:
            long = step
        if step + change == step:
            return step
        step += change
        if step <= short or step >= long:
            step = 0.5 * (short + long)
    return wp.where(short > 0.0, short, step)


@cache
def _kernel(size: int, elliptic: bool) -> Any:
    gather, multiply, multiply_transposed, newton_step = algebra(size)
    # How many envs share a multiprocessor, which limits their registers. Larger Hessians need more of those.
    resident = 24 if size <= 24 else 16 if size <= 40 else 8

    @wp.kernel(module="unique", enable_backward=False, grid_stride=False, launch_bounds=(GPU_LANES, resident))
    def solve_constraints(p: _Problem, c: Constraints) -> None:
        env, lane = wp.tid()
        dofs, rows = p.search.shape[1], rows_of(c, env)
        inertia, jacobian, search = p.inertia[env], p.jacobian[env], p.search[env]
        gather(lane, dofs, p.addresses, p.sparse_inertia[env], inertia)
        tolerance = _start(p, env, lane)
        synchronize()
        multiply(lane, dofs, dofs, inertia, p.acceleration[env], p.inertial_force[env])
        multiply(lane, dofs, rows, jacobian, p.acceleration[env], c.residual[env])
        for row in range(lane, rows, lanes()):
            c.residual[env, row] = c.residual[env, row] - p.reference[env, row]
            c.rate[env, row] = 0.0

        # The tests are written so that NaN ends the loop, after one step has carried it into the acceleration.
        done, gain = int(0), float(0.0)
        while True:
            synchronize()
            _respond(p, c, env, lane, elliptic)
            synchronize()
            multiply_transposed(lane, dofs, rows, jacobian, p.row_force[env], p.constraint_force[env])
            gradient = _gradient(p, env, lane)
            synchronize()
            if done > 0 and not (done < p.iterations and gradient >= tolerance and gain >= tolerance):
                break
            newton_step(lane, dofs, rows, inertia, jacobian, p.blocks[env], p.weights[env], p.gradient[env], search)
            synchronize()
            slope = _dot(p.gradient, p.search, env, lane)
            if done > 0 and not (-0.5 * slope >= tolerance):
                break
            multiply(lane, dofs, dofs, inertia, search, p.inertial_rate[env])
            multiply(lane, dofs, rows, jacobian, search, c.rate[env])
            synchronize()
            step = float(0.0)
            if slope < 0.0:
                step = _line_search(p, c, env, lane, slope, tolerance, elliptic)
            synchronize()
            for i in range(lane, dofs, lanes()):
                p.acceleration[env, i] = p.acceleration[env, i] + step * search[i]
                p.inertial_force[env, i] = p.inertial_force[env, i] + step * p.inertial_rate[env, i]
            for row in range(lane, rows, lanes()):
                c.residual[env, row] = c.residual[env, row] + step * c.rate[env, row]
            done += 1
            gain = -step * slope  # at least the true gain, since the cost is convex
        if lane == 0:
            p.iterations_done[env] = done

    return solve_constraints


def can_solve(model: Any) -> bool:
    """Other scenes are left to MuJoCo Warp's solver."""
    option = model.opt
    plain = not option.noslip_iterations and not option.disableflags & mujoco.mjtDisableBit.mjDSBL_WARMSTART
    plain = plain and option.solver == mujoco.mjtSolver.mjSOL_NEWTON and option.integrator not in _SOLVE_THEMSELVES
    return plain and 0 < model.nv <= MOST_DOFS and not model.nflex


def _filled(struct: Any, **fields: Any) -> Any:
    value = struct()
    for name, field in fields.items():
        setattr(value, name, field)
    return value


class Newton:
    """Takes the place of `mujoco_warp.solve`, for a model that `can_solve` accepts and that has a dense Jacobian."""

    def __init__(self, m: Any, d: Any) -> None:
        self._m, self._d = m, d
        addresses = np.full((m.nv, m.nv), -1)
        rows, columns = np.repeat(np.arange(m.nv), m.M_rownnz.numpy()), m.M_colind.numpy()
        addresses[rows, columns] = addresses[columns, rows] = np.arange(len(rows))
        self._addresses = wp.array(addresses, dtype=int)
        self._elliptic = m.opt.cone == int(mujoco.mjtCone.mjCONE_ELLIPTIC)
        self._rows = {name: wp.zeros((d.nworld, d.njmax)) for name in ("residual", "rate")}
        self._work = {name: wp.zeros((d.nworld, m.nv)) for name in ("gradient", "search", "inertial_rate")}
        self._work["inertia"] = wp.zeros((d.nworld, m.nv, -(-m.nv // 4) * 4))
        self._work["blocks"] = wp.zeros((d.nworld, d.njmax), dtype=wp.vec2i)
        self._work["weights"] = wp.zeros((d.nworld, d.njmax, CONE_ROWS if self._elliptic else 1))
        self.scratch = self._rows | self._work

    def solve(self) -> None:
        m, d = self._m, self._d
        constraints = _filled(
            Constraints,
            equalities=d.ne,
            frictions=d.nf,
            count=d.nefc,
            kind=d.efc.type,
            contact=d.efc.id,
            mass=d.efc.D,
            friction_loss=d.efc.frictionloss,
            contact_rows=d.contact.efc_address,
            contact_dim=d.contact.dim,
            contact_friction=d.contact.friction,
            impratio_invsqrt=m.opt.impratio_invsqrt,
            **self._rows,
        )
        problem = _filled(
            _Problem,
            iterations=m.opt.iterations,
            trials=_TRIALS * m.opt.ls_iterations,
            tolerance=m.opt.tolerance,
            ls_tolerance=m.opt.ls_tolerance,
            addresses=self._addresses,
            sparse_inertia=d.M,
            smooth_force=d.qfrc_smooth,
            warm_start=d.qacc_warmstart,
            jacobian=d.efc.J,
            reference=d.efc.aref,
            acceleration=d.qacc,
            inertial_force=d.efc.Ma,
            constraint_force=d.qfrc_constraint,
            row_force=d.efc.force,
            row_state=d.efc.state,
            iterations_done=d.solver_niter,
            **self._work,
        )
        size, threads = (m.nv, GPU_LANES) if d.qacc.device.is_cuda else (MOST_DOFS, 1)
        wp.launch(_kernel(size, self._elliptic), (d.nworld, threads), [problem, constraints], block_dim=threads)
