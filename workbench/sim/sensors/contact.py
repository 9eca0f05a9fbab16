"""Net contact forces per body, with their history and the times in the air and on the ground."""

import warp as wp
from mujoco_warp._src.support import contact_force_fn
from mujoco_warp._src.types import vec5

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import scoped
from workbench.sim.sensors.base import Sensor
from workbench.utils import checks

_TIMES = ("current_air_time", "current_contact_time", "last_air_time", "last_contact_time")


@wp.func
def just_began(elapsed: float, window: float) -> bool:
    """Whether a phase that has lasted `elapsed` began within `window`, allowing for rounding in the sum."""
    return elapsed > 0.0 and elapsed < window * 1.001


@wp.kernel
def _sum_contacts(
    cone: int,
    frame: wp.array[wp.mat33],
    friction: wp.array[vec5],
    dim: wp.array[int],
    rows: wp.array2d[int],
    adhesion: wp.array[float],
    row_force: wp.array2d[float],
    count: wp.array[int],
    envs: wp.array[int],
    geoms: wp.array[wp.vec2i],
    geom_shape: wp.array2d[int],
    shape_body: wp.array[int],
    body_column: wp.array[int],
    total_sum: wp.array2d[wp.vec3],
    normal_sum: wp.array2d[wp.vec3],
) -> None:
    contact = wp.tid()
    if contact >= count[0]:
        return
    env = envs[contact]
    # The solver gives the force on the second geom, in the contact's frame, whose first axis is the normal.
    local = contact_force_fn(cone, frame, friction, dim, rows, adhesion, row_force, count, env, contact, False)
    for side in range(2):
        geom = geoms[contact][side]
        if geom >= 0:
            body = shape_body[geom_shape[env, geom]]
            if body >= 0:
                column = body_column[body % body_column.shape[0]]
                if column >= 0:
                    force = wp.spatial_top(local) * float(2 * side - 1)
                    wp.atomic_add(total_sum, env, column, force @ frame[contact])
                    wp.atomic_add(normal_sum, env, column, force[0] * frame[contact][0])


@wp.kernel
def _record(
    total_sum: wp.array2d[wp.vec3],
    normal_sum: wp.array2d[wp.vec3],
    threshold: float,
    dt: float,
    history: wp.array3d[wp.vec3],
    normal_history: wp.array3d[wp.vec3],
    air_time: wp.array2d[float],
    contact_time: wp.array2d[float],
    last_air_time: wp.array2d[float],
    last_contact_time: wp.array2d[float],
) -> None:
    i, b = wp.tid()
    for age in range(history.shape[1] - 1, 0, -1):
        history[i, age, b] = history[i, age - 1, b]
        normal_history[i, age, b] = normal_history[i, age - 1, b]
    normal = normal_sum[i, b]
    history[i, 0, b] = total_sum[i, b]
    normal_history[i, 0, b] = normal
    total_sum[i, b] = wp.vec3()
    normal_sum[i, b] = wp.vec3()
    if wp.length(normal) > threshold:
        if air_time[i, b] > 0.0:
            last_air_time[i, b] = air_time[i, b] + dt
        air_time[i, b] = 0.0
        contact_time[i, b] = contact_time[i, b] + dt
    else:
        if contact_time[i, b] > 0.0:
            last_contact_time[i, b] = contact_time[i, b] + dt
        contact_time[i, b] = 0.0
        air_time[i, b] = air_time[i, b] + dt


@wp.kernel
def _began(elapsed: wp.array2d[float], window: float, out: wp.array2d[float]) -> None:
    i, b = wp.tid()
    out[i, b] = wp.where(just_began(elapsed[i, b], window), 1.0, 0.0)


class ContactSensor(Sensor):
    """In the histories of `data`, index 0 is the newest physics step. All is zero after a reset."""

    updates = "every"

    def _set_up(self) -> None:
        length = checks.integer("history_length", self.cfg.history_length, at_least=1, at_most=1000)
        checks.number("force_threshold", self.cfg.force_threshold, at_least=0.0)
        buffers, bodies = self.runtime.buffers, self.body_names
        for field in ("net_forces_w", "net_normal_forces_w"):
            history = self._allocate(
                f"{field}_history", [length, len(bodies)], wp.vec3, labels=[None, bodies], frame="world", unit="N"
            )
            self._buffers[field] = buffers.adopt(
                f"{self.name}/{field}",
                history.array[:, 0],
                alias=True,
                tier=1,
                labels=[bodies],
                frame="world",
                unit="N",
            )
        for field in _TIMES:
            self._allocate(field, [len(bodies)], float, labels=[bodies], unit="s")
        physics, envs = self._physics, self.runtime.num_envs
        columns = [-1] * (physics.model.body_count // envs)
        for column, body in enumerate(self._bodies):
            columns[physics.places[self._asset.name].bodies.start + body] = column
        self._columns = buffers.constant(columns).array
        # Zero between updates.
        self._sums = [
            buffers.allocate(f"{self.name}/{field}", (envs, len(bodies)), wp.vec3, role="scratch").array
            for field in ("force_sum", "normal_force_sum")
        ]

    def update(self) -> None:
        physics, solver = self._physics, self._physics.solver
        data, contact = solver.mjw_data, solver.mjw_data.contact
        forces = [contact.frame, contact.friction, contact.dim, contact.efc_address, contact.adhesion, data.efc.force]
        owners = [contact.worldid, contact.geom, solver.mjc_geom_to_newton_shape, physics.model.shape_body]
        inputs = [solver.mjw_model.opt.cone, *forces, data.nacon, *owners, self._columns]
        wp.launch(_sum_contacts, data.naconmax, inputs, self._sums)
        outputs = [
            self._buffers[field].array for field in ("net_forces_w_history", "net_normal_forces_w_history", *_TIMES)
        ]
        wp.launch(_record, self._sums[0].shape, [*self._sums, float(self.cfg.force_threshold), physics.cfg.dt], outputs)

    def compute_first_contact(self, dt: float) -> Buffer:
        """1 for each body that touched down within the last `dt` seconds, else 0."""
        return self._transition("first_contact", self.data.current_contact_time, dt)

    def compute_first_air(self, dt: float) -> Buffer:
        """1 for each body that lifted off within the last `dt` seconds, else 0."""
        return self._transition("first_air", self.data.current_air_time, dt)

    @scoped
    def _transition(self, name: str, elapsed: Buffer, dt: float) -> Buffer:
        out = self.runtime.buffers.allocate(
            f"{self.name}/{name}", elapsed.array.shape, role="scratch", labels=elapsed.labels
        )
        wp.launch(_began, out.array.shape, [elapsed.array, float(dt), out.array])
        return out
