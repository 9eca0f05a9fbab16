"""Net contact forces per body, with their history and the times in the air and on the ground."""

import warp as wp
from newton.sensors import SensorContact

from workbench.runtime import checks
from workbench.runtime.buffers import Buffer
from workbench.runtime.context import scoped
from workbench.sim.physics import Observable
from workbench.sim.sensors.base import Sensor

_TIMES = ("current_air_time", "current_contact_time", "last_air_time", "last_contact_time")


@wp.func
def just_began(elapsed: float, window: float) -> bool:
    """Whether a phase that has lasted `elapsed` began within `window`, allowing for rounding in the sum."""
    return elapsed > 0.0 and elapsed < window * 1.001


@wp.kernel
def _record(
    total: wp.array2d[wp.vec3],
    friction: wp.array2d[wp.vec3],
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
    normal = total[i, b] - friction[i, b]
    history[i, 0, b] = total[i, b]
    normal_history[i, 0, b] = normal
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

    observes = frozenset({Observable.CONTACT_F})
    updates = "every"

    def _set_up(self) -> None:
        length = checks.integer("history_length", self.cfg.history_length, at_least=1, at_most=1000)
        checks.number("force_threshold", self.cfg.force_threshold, at_least=0.0)
        buffers, bodies = self._runtime.buffers, self.body_names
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
        model, first = self._physics.model, self._physics.places[self._asset.name].bodies.start
        starts = range(first, model.body_count, model.body_count // self._runtime.num_envs)
        self._newton = SensorContact(model, sensing_bodies=[start + body for start in starts for body in self._bodies])

    def update(self) -> None:
        physics = self._physics
        self._newton.update(None, physics.contacts, observables=physics.observables)
        forces = [physics.per_env(array) for array in (self._newton.total_force, self._newton.total_force_friction)]
        outputs = [
            self._buffers[field].array for field in ("net_forces_w_history", "net_normal_forces_w_history", *_TIMES)
        ]
        wp.launch(_record, forces[0].shape, [*forces, float(self.cfg.force_threshold), physics.cfg.dt], outputs)

    def compute_first_contact(self, dt: float) -> Buffer:
        """1 for each body that touched down within the last `dt` seconds, else 0."""
        return self._transition("first_contact", self.data.current_contact_time, dt)

    def compute_first_air(self, dt: float) -> Buffer:
        """1 for each body that lifted off within the last `dt` seconds, else 0."""
        return self._transition("first_air", self.data.current_air_time, dt)

    @scoped
    def _transition(self, name: str, elapsed: Buffer, dt: float) -> Buffer:
        out = self._runtime.buffers.allocate(
            f"{self.name}/{name}", elapsed.array.shape, role="scratch", labels=elapsed.labels
        )
        wp.launch(_began, out.array.shape, [elapsed.array, float(dt), out.array])
        return out
