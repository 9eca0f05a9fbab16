"""Each env's masses, centres of mass and inertias, handed from Tier 1 to the engine."""

from typing import Any

import mujoco
import numpy as np
import warp as wp

from workbench.runtime.context import Runtime
from workbench.sim.engines import numbers as nb
from workbench.sim.engines.engine import Engine
from workbench.sim.engines.numbers import Numbers
from workbench.sim.model.structure import ONLY_SLIDES

_SWEEPS = 8
_FIELDS = ("body_mass", "body_ipos", "body_inertia", "body_iquat")


@wp.func
def _set(into: Numbers, env: int, index: int, value: wp.float64, changed: wp.array[wp.bool]) -> None:
    if nb.get_exact(into, env, index) != value:
        nb.put_exact(into, env, index, value)
        changed[env] = True


@wp.func
def _principal_axes(inertia: wp.mat33, guess: wp.quat) -> wp.quat:
    """Jacobi's method. It leaves `guess` as it is if that fits, as it does after a change of mass."""
    axes = guess
    for _sweep in range(_SWEEPS):
        for k in range(3):
            frame = wp.quat_to_matrix(axes)
            local = wp.transpose(frame) @ inertia @ frame
            i = (k + 1) % 3
            j = (k + 2) % 3
            if wp.abs(local[i, j]) > 1e-6 * wp.trace(local):
                angle = 0.5 * wp.atan2(2.0 * local[i, j], local[i, i] - local[j, j])
                about = wp.vec3()
                about[k] = 1.0
                axes = wp.normalize(axes * wp.quat_from_axis_angle(about, angle))
    return axes


@wp.kernel
def _publish(
    # [body]: the file's mass, centre of mass, principal moments, the quaternion (w, x, y, z) of their axes,
    # and 1 if it only slides.
    exact: wp.array2d[wp.float64],
    default_inertia: wp.array[wp.mat33],
    columns: wp.array[int],
    mass: wp.array2d[float],
    com: wp.array2d[wp.vec3],
    inertia: wp.array2d[wp.mat33],
    body_mass: Numbers,
    body_ipos: Numbers,
    body_inertia: Numbers,
    body_iquat: Numbers,
    changed: wp.array[wp.bool],
) -> None:
    env, row = wp.tid()
    file = exact[row]
    body = columns[row]
    at = row + 1
    _set(body_mass, env, at, nb.unless_default(mass[env, body], file[0]), changed)
    own = inertia[env, body]
    # A body that only slides never turns, and MuJoCo does not let its centre of mass or its axes change.
    slides = file[11] != wp.float64(0.0)
    as_in_file = slides or own == default_inertia[row]
    axes = wp.quat(float(file[8]), float(file[9]), float(file[10]), float(file[7]))
    if not as_in_file:
        axes = _principal_axes(own, axes)
    frame = wp.quat_to_matrix(axes)
    moments = wp.get_diag(wp.transpose(frame) @ own @ frame)
    for k in range(3):
        if not slides:
            _set(body_ipos, env, 3 * at + k, nb.unless_default(com[env, body][k], file[1 + k]), changed)
        _set(body_inertia, env, 3 * at + k, wp.where(as_in_file, file[4 + k], wp.float64(moments[k])), changed)
    for k in range(4):
        _set(body_iquat, env, 4 * at + k, wp.where(as_in_file, file[7 + k], wp.float64(axes[(k + 3) % 4])), changed)


def inertia_tensor(moments: np.ndarray, axes: np.ndarray) -> np.ndarray:
    frame = np.zeros(9)
    mujoco.mju_quat2Mat(frame, axes)
    return frame.reshape(3, 3) * moments @ frame.reshape(3, 3).T


class Inertia:
    """`mass`, `com` and `tensor` have a column for each body and frame. The tensor is in the link's axes."""

    def __init__(self, runtime: Runtime, model: Any, columns: np.ndarray, com: wp.array) -> None:
        own, self._shape = slice(1, len(columns)), (com.shape[0], len(columns) - 1)
        mass, centres, moments, axes = (getattr(model, name)[own] for name in _FIELDS)
        tensors = np.array([*map(inertia_tensor, moments, axes)])
        self.mass, self.com, self.tensor = wp.zeros(com.shape), com, wp.zeros(com.shape, dtype=wp.mat33)
        for array, values in ((self.mass, mass), (self.com, centres), (self.tensor, tensors)):
            view = wp.to_torch(array)
            view[:, columns[own].tolist()] = view.new_tensor(values)
        slides = model.body_simple[own] == ONLY_SLIDES
        self._file = [
            runtime.buffers.constant(np.column_stack([mass, centres, moments, axes, slides]), wp.float64).array,
            runtime.buffers.constant(tensors, wp.mat33).array,
            runtime.buffers.constant(columns[own]).array,
        ]

    def publish(self, engine: Engine) -> None:
        outputs = [*(engine[name] for name in _FIELDS), engine.changed_model]
        wp.launch(_publish, self._shape, [*self._file, self.mass, self.com, self.tensor, *outputs])
