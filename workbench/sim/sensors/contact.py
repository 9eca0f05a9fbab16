"""Net contact forces per body, with their history and the times in the air and on the ground."""

import warp as wp

from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import scoped
from workbench.sim.sensors.base import Sensor
from workbench.utils import checks

_TIMES = ("current_air_time", "current_contact_time", "last_air_time", "last_contact_time")
# A phase's time is a sum of steps, and may have been rounded up.
_SLACK = 1.001


@wp.kernel
def _record(
    forces: wp.array3d[wp.vec3],
    columns: wp.array[int],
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
    normal = forces[i, columns[b], 1]
    history[i, 0, b] = forces[i, columns[b], 0]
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
    out[i, b] = wp.where(elapsed[i, b] > 0.0 and elapsed[i, b] < window, 1.0, 0.0)


class ContactSensor(Sensor):
    """In the histories of `data`, index 0 is the newest physics step. All is zero after a reset.

    A force is the mean over the step's substeps.
    """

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
        first, touching = self._physics.places[self._asset.name].bodies.start, self._physics.setting.touching
        self._columns = buffers.constant([touching.index(first + body) for body in self._bodies]).array

    def update(self) -> None:
        physics, fields = self._physics, ("net_forces_w_history", "net_normal_forces_w_history", *_TIMES)
        inputs = [physics.setting.forces, self._columns, float(self.cfg.force_threshold), physics.cfg.dt]
        wp.launch(_record, (self.runtime.num_envs, self.num_bodies), inputs, [self._buffers[f].array for f in fields])

    def compute_first_contact(self, dt: float) -> Buffer:
        """1 for each body that touched down within the last `dt` seconds, else 0."""
        return self._transition("first_contact", self.data.current_contact_time, dt)

    def compute_first_air(self, dt: float) -> Buffer:
        """1 for each body that lifted off within the last `dt` seconds, else 0."""
        return self._transition("first_air", self.data.current_air_time, dt)

    @scoped
    def _transition(self, name: str, elapsed: Buffer, dt: float) -> Buffer:
        if activity.current.trace is not None:  # a compiled term works this out itself
            with activity.literal():
                running = elapsed.tensor > 0.0
            return Buffer(f"{self.name}/{name}", (running & (elapsed.tensor < dt * _SLACK)).float())
        out = self.runtime.buffers.allocate(
            f"{self.name}/{name}", elapsed.array.shape, role="scratch", labels=elapsed.labels
        )
        wp.launch(_began, out.array.shape, [elapsed.array, float(dt) * _SLACK, out.array])
        return out
