"""Newton's MuJoCo solver, stepped with no more work than an env needs."""

from copy import copy
from functools import partial
from typing import Any

import mujoco_warp as mjw
import warp as wp
from mujoco_warp._src import forward, smooth
from newton._src.solvers.mujoco.kernels import convert_mj_coords_to_warp_kernel
from newton.solvers import SolverMuJoCo

from workbench.sim.engines.branches import Branches, Work

_INTEGRATORS = {
    mjw.IntegratorType.EULER: mjw.euler,
    mjw.IntegratorType.IMPLICIT: mjw.implicit,
    mjw.IntegratorType.IMPLICITFAST: mjw.implicit,
}


class Solver(SolverMuJoCo):
    """`advance` runs the kernels of MuJoCo Warp that `step` would, those that are independent side by side."""

    def __init__(self, model: Any, branches: Branches, kinematics: Work, dt: float, **options: Any) -> None:
        # No root is ever made kinematic, so none needs the weld that would hold it.
        super().__init__(model, kinematic_switchable_roots=False, **options)
        self._together, self._kinematics = branches.run, kinematics
        m = self.mjw_model
        m.opt.timestep.fill_(dt)
        m.opt.warn_overflow = False  # `Overflow` reports it to Python instead of the terminal
        # With these the branches would depend on each other, or the integrator repeats the whole pipeline.
        entangled = m.nflex or m.has_fluid or m.flg_adhesion or m.nacttrnbody
        self._in_one_piece = entangled or m.opt.integrator not in _INTEGRATORS
        self._qvel_before = wp.empty_like(self.mjw_data.qvel)

    def advance(self, state: Any, control: Any, substeps: int, observables: Any, watch: Work) -> None:
        """Step `state` in place, converting it to MuJoCo's and back once for all substeps.

        `observables`, if given, get the last substep's body wrenches. `watch` runs in each substep,
        when its contacts and constraints have been counted.
        """
        m, d = self.mjw_model, self.mjw_data
        push_state = partial(self._update_mjc_data, d, self.model, state)
        push_control = partial(self._apply_mjc_control, self.model, state, control, d)
        export = partial(self._update_body_observables, self.model, state, d, observables)
        with self._scoped_mujoco_warp_execution():
            if self._in_one_piece:
                self._together(push_state, push_control)
                for remaining in reversed(range(substeps)):
                    m.opt.run_rne_postconstraint = observables is not None and not remaining
                    mjw.step(m, d)
                    watch()
                self._together(partial(self._pull, state), export)
                return
            integrate = partial(_INTEGRATORS[m.opt.integrator], m, d)
            self._together(_in_turn(push_state, partial(mjw.kinematics, m, d)), push_control)
            for _ in range(substeps - 1):
                self._accelerate(watch)
                integrate()
                mjw.kinematics(m, d)
            finish = _in_turn(integrate, partial(self._pull, state))
            if observables is None:
                self._accelerate(watch)
                finish()
                return
            # The wrenches belong to the velocities that the integrator is about to overwrite.
            before = copy(d)
            before.qvel = self._qvel_before
            self._accelerate(watch, partial(wp.copy, before.qvel, d.qvel))
            self._together(finish, _in_turn(partial(mjw.rne_postconstraint, m, before), export))

    def _accelerate(self, watch: Work, *meanwhile: Work) -> None:
        """From MuJoCo's kinematics to its accelerations."""
        m, d = self.mjw_model, self.mjw_data
        loops = forward.needs_eq_com_vel(m)  # whose constraints need the bodies' velocities

        def frames() -> None:
            mjw.com_pos(m, d)
            mjw.tendon(m, d)
            if loops:
                mjw.com_vel(m, d)

        def drives() -> None:
            mjw.transmission(m, d)
            moments = [d.moment_rownnz, d.moment_rowadr, d.moment_colind, d.actuator_moment]
            wp.launch(forward._actuator_velocity, (d.nworld, m.nactuator), [d.qvel, *moments], [d.actuator_velocity])
            tendons = [m.ten_J_rownnz, m.ten_J_rowadr, m.ten_J_colind]
            wp.launch(forward._tendon_velocity, (d.nworld, m.ntendon), [*tendons, d.qvel, d.ten_J], [d.ten_velocity])
            mjw.passive(m, d)
            mjw.fwd_actuation(m, d)

        def inertia() -> None:
            if not loops:
                mjw.com_vel(m, d)
            mjw.rne(m, d)
            smooth.tendon_bias(m, d, d.qfrc_bias)
            mjw.crb(m, d)
            smooth.tendon_armature(m, d)

        if m.opt.disableflags & mjw.DisableBit.CONTACT:
            frames()
        else:
            self._together(frames, partial(mjw.collision, m, d))
        self._together(drives, inertia, _in_turn(partial(mjw.make_constraint, m, d), watch, *meanwhile))
        mjw.fwd_acceleration(m, d)
        mjw.solve(m, d)

    def _pull(self, state: Any) -> None:
        """MuJoCo's coordinates to Newton's joints and bodies."""
        model, d, joints = self.model, self.mjw_data, [state.joint_q, state.joint_qd]
        count = model.joint_count // d.nworld
        layout = [model.joint_type, model.joint_q_start, model.joint_qd_start, model.joint_dof_dim, model.joint_child]
        frames = [model.joint_X_p, model.joint_X_c, model.body_com, model.mujoco.dof_ref, model.body_flags]
        inputs = [d.qpos, d.qvel, count, *layout, *frames, *joints, self.mj_q_start, self.mj_qd_start]
        wp.launch(convert_mj_coords_to_warp_kernel, (d.nworld, count), inputs, joints)
        self._kinematics()


def _in_turn(*pieces: Work) -> Work:
    return lambda: [piece() for piece in pieces]
