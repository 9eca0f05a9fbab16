"""MuJoCo Warp's step, with the stages that do not depend on each other side by side."""

from copy import copy
from functools import partial
from typing import Any

import mujoco_warp as mjw
import warp as wp

from workbench.sim.engines.branches import Branches, Work
from workbench.sim.engines.mjwarp import internals
from workbench.sim.engines.mjwarp.ground import MovingGround
from workbench.sim.engines.mjwarp.solver.newton import Newton

_INTEGRATORS = {
    mjw.IntegratorType.EULER: mjw.euler,
    mjw.IntegratorType.IMPLICIT: mjw.implicit,
    mjw.IntegratorType.IMPLICITFAST: mjw.implicit,
}


def _in_turn(*pieces: Work) -> Work:
    return lambda: [piece() for piece in pieces]


class Pipeline:
    """`kinematics` and `substep` run the kernels that `mujoco_warp.step` would, but for those that `newton` replaces.

    `counted` runs when the contacts and constraints have been counted.
    """

    def __init__(
        self, m: Any, d: Any, branches: Branches, ground: MovingGround | None, newton: Newton | None, counted: Work
    ) -> None:
        self._solve = newton.solve if newton else partial(mjw.solve, m, d)
        self._m, self._d, self._together, self._ground, self._counted = m, d, branches.run, ground, counted
        sensors = (m.sensor_limitpos_adr, m.sensor_limitvel_adr, m.sensor_contact_pos_adr, m.sensor_contact_vel_adr)
        self._senses_constraints = bool(m.nsensorcollision) or any(each.size for each in sensors)
        self._qvel_before = wp.empty_like(d.qvel)
        if branches.spare is not None:  # MuJoCo Warp forks too, onto a stream that must be as independent as ours
            device = d.qpos.device
            internals.SIDE_STREAMS.setdefault((device.alias, device.stream.cuda_stream), branches.spare)

    @property
    def _in_one_piece(self) -> bool:
        """Whether to call MuJoCo Warp's own step: the branches would depend on each other, or the integrator loops."""
        m = self._m
        entangled = m.nflex or m.has_fluid or m.flg_adhesion or m.nacttrnbody or (m.nsensor and m.nhistory)
        return bool(entangled) or m.opt.integrator not in _INTEGRATORS

    def sense(self) -> None:
        """Work out the sensors of positions and velocities for the present state."""
        m, d = self._m, self._d
        if self._senses_constraints:
            mjw.fwd_position(m, d, factorize=False)
        else:
            mjw.fwd_kinematics(m, d)
            mjw.crb(m, d)  # for the kinetic energy
            mjw.transmission(m, d)
        d.sensordata.zero_()
        mjw.sensor_pos(m, d)
        mjw.fwd_velocity(m, d)
        mjw.sensor_vel(m, d)

    def kinematics(self) -> None:
        """Work out the bodies' poses. This has to precede each substep."""
        if self._ground or not self._in_one_piece:
            mjw.kinematics(self._m, self._d)

    def substep(self, wrenches: bool, sensors: bool, solved: Work | None, then: Work) -> None:
        """`solved` may read the constraints' forces, and `then` the new state. `sensors` asks for those of forces."""
        m, d = self._m, self._d
        readers = [solved] if solved else []
        if self._in_one_piece:
            m.opt.run_rne_postconstraint = wrenches
            if self._ground:
                self._ground.place()
            mjw.step(m, d)
            self._together(then, _in_turn(self._counted, *readers))
            return
        # The wrenches belong to the velocities that the integrator is about to overwrite.
        before = copy(d)
        before.qvel = self._qvel_before
        self._accelerate(*([partial(wp.copy, before.qvel, d.qvel)] if wrenches else []))
        if sensors and m.nsensor:
            d.sensordata.zero_()
            mjw.camlight(m, d)
            mjw.sensor_acc(m, d)
            self._counted()  # a contact sensor can overflow too
        readers += [partial(mjw.rne_postconstraint, m, before)] if wrenches else []
        finish = _in_turn(partial(_INTEGRATORS[m.opt.integrator], m, d), then)
        self._together(finish, *([_in_turn(*readers)] if readers else []))

    def _accelerate(self, *meanwhile: Work) -> None:
        """From MuJoCo's kinematics to its accelerations."""
        m, d = self._m, self._d
        loops = internals.needs_eq_com_vel(m)  # whose constraints need the bodies' velocities

        def frames() -> None:
            mjw.com_pos(m, d)
            mjw.tendon(m, d)
            if loops:
                mjw.com_vel(m, d)

        def contacts() -> None:
            if self._ground:
                self._ground.place()
            mjw.collision(m, d)

        def drives() -> None:
            mjw.transmission(m, d)
            moments = [d.moment_rownnz, d.moment_rowadr, d.moment_colind, d.actuator_moment]
            wp.launch(internals.actuator_velocity, (d.nworld, m.nactuator), [d.qvel, *moments], [d.actuator_velocity])
            tendons = [m.ten_J_rownnz, m.ten_J_rowadr, m.ten_J_colind]
            wp.launch(internals.tendon_velocity, (d.nworld, m.ntendon), [*tendons, d.qvel, d.ten_J], [d.ten_velocity])
            mjw.passive(m, d)
            mjw.fwd_actuation(m, d)

        def inertia() -> None:
            if not loops:
                mjw.com_vel(m, d)
            mjw.rne(m, d)
            internals.tendon_bias(m, d, d.qfrc_bias)
            mjw.crb(m, d)
            internals.tendon_armature(m, d)

        if m.opt.disableflags & mjw.DisableBit.CONTACT:
            frames()
        else:
            self._together(frames, contacts)
        self._together(drives, inertia, _in_turn(partial(mjw.make_constraint, m, d), self._counted, *meanwhile))
        mjw.fwd_acceleration(m, d, factorize=True)
        self._solve()
