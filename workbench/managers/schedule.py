"""Schedules: curriculum terms that change another term's setting."""

from typing import Any

import numpy as np
import warp as wp

from workbench.managers.base import editing
from workbench.runtime import activity
from workbench.runtime.buffers.masks import scalar_rows
from workbench.terms.base import ManagerTermBase, term_of
from workbench.terms.decorators import warp_form
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.config import field_names, same
from workbench.utils.errors import ConfigError, lookup, unknown


@wp.kernel
def _apply(
    step: wp.array[wp.int64],
    due_at: wp.array[wp.int64],
    value: wp.array2d[Any],
    done: wp.array[wp.bool],
    target: wp.array2d[Any],
    log: wp.array[wp.vec2],
) -> None:
    if not done[0] and step[0] >= due_at[0]:
        done[0] = True
        for row in range(target.shape[0]):
            for column in range(target.shape[1]):
                target[row, column] = value[row, column]
    log[0] = wp.vec2(float(target[0, 0]), 1.0)


wp.overload(_apply, {"value": wp.array2d[float], "target": wp.array2d[float]})  # the usual one, compiled with the rest


class Schedule(ManagerTermBase):
    """Sets one setting of another term, once, when `num_steps` env steps have passed.

    Where that setting lives in a device array, this happens inside the graph, and the config on the host is
    updated when it is next read. A manual edit of the setting before then cancels the schedule; editing the
    schedule arms it again.
    """

    def __init__(self, cfg: Any, env: Any, manager: str, term_name: str, key: str, value: Any) -> None:
        super().__init__(cfg, env)
        self._manager = lookup("manager", manager, {n: m for n, m in env.managers.items() if n != "curriculum"})
        target = self._manager.term(term_name)
        if target.key_of(key) is None:
            raise unknown(f"parameter of {target.label}", key, [*target.params, *field_names(type(target.cfg))])
        # In a tuple, so that snapshots do not take a number for state of this term.
        self._address, self._value = (term_name, str(target.key_of(key))), (value,)
        prefix, due_at = term_of(self).prefix, checks.integer("num_steps", cfg.params["num_steps"], at_most=2**62)
        self.check()
        self._done = env.buffers.allocate(prefix + "done", 1, bool, shared=True)
        self._due_at = env.buffers.allocate(prefix + "due_at", 1, wp.int64, due_at, role="parameter", shared=True)
        # True once the user has set the value by hand. Restarting the curricula then leaves that value alone.
        self.overruled = False

    @property
    def _target(self) -> Term:
        return self._manager.term(self._address[0])

    @property
    def _array(self) -> wp.array | None:
        target, key = self._target, self._address[1]
        return None if target.codes and key not in target.scheduled else self._manager.live_array(target, key)

    @property
    def capture_obstacle(self) -> str | None:
        if self._array is not None:
            return None
        return f"{term_of(self).label} sets {self._address[1]} of {self._target.label}, which lives on the host."

    def check(self) -> None:
        target, key = self._target, self._address[1]
        if getattr(target.cfg, "mode", None) == "startup":
            raise ConfigError(f"The {target.label} runs only at start-up, so a schedule for it would change nothing.")
        if target.key_of(key.removeprefix("params.")) != key:
            raise unknown(f"parameter of {target.label}", key.removeprefix("params."), target.params)
        array = self._manager.live_array(target, key)
        if array is not None and self._encoded().size != wp.to_torch(array).numel():
            raise ConfigError(f"The value {self._value[0]!r} has another size than {key} of {target.label}.")
        if self in self._env.schedules:
            wanted: dict[str, list[Any]] = {}
            for schedule in self._env.schedules:
                if schedule._acts_on(target):
                    wanted.setdefault(schedule._address[1], []).extend(schedule._value)
            target.follow_schedules(wanted)

    def _encoded(self) -> np.ndarray:
        return self._manager.encoded(self._target, self._address[1], self._value[0])

    def _acts_on(self, term: Term) -> bool:
        return term.manager is self._manager and term.name == self._address[0]

    def sync_cfg(self, term: Term) -> None:
        key = self._address[1]
        if activity.current.capturing or not self._acts_on(term) or same(term.value_of(key), self._value[0]):
            return
        in_force = None if self._array is None else wp.to_torch(self._array).cpu().numpy().ravel()
        if in_force is not None and np.array_equal(in_force, self._encoded().ravel()):
            term.sync_value(key, self._value[0])

    def cancel_if_edited(self, term: Term, keys: set[str]) -> None:
        if self._acts_on(term) and self._address[1] in keys:
            self._done.assign(True)
            self.overruled |= not self._manager.runtime.in_stage

    def check_after_edit(self, term: Term) -> None:
        if self._acts_on(term):
            self.check()

    def _advance_warp(self, *_args: Any, **_params: Any) -> None:
        target = scalar_rows(self._array)
        value = self._env.buffers.constant(self._encoded().reshape(target.shape), target.dtype)
        inputs = [self._env.buffers["env/step_count"].array, self._due_at.array, value.array, self._done.array]
        wp.launch(_apply, 1, inputs, [target, self._env.log.totals(term_of(self).prefix)])

    def advance(self) -> float | None:
        target, key = self._target, self._address[1]
        if not bool(self._done.torch) and self._env.common_step_counter >= int(self._due_at.torch):
            editing.set_value(self._manager, target.name, key, self._value[0], by_user=False)
            self._done.assign(True)
        self._manager.sync_cfg(self._target)
        value = self._target.value_of(key)
        if self._array is not None:
            return float(self._manager.encoded(self._target, key, value).flat[0])
        return float(value) if isinstance(value, int | float) else None


schedule_form = warp_form(Schedule._advance_warp)
