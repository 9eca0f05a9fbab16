"""The recorder manager."""

import math
from functools import partial
from typing import Any

import torch
import warp as wp

from workbench.managers.base.manager import Manager
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.capture.program import Stage
from workbench.runtime.context import scoped
from workbench.terms import shapes
from workbench.terms.cfg import RecorderTermCfg
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import require_choice

_WHEN = ("pre_step", "post_step", "pre_reset", "post_reset")
_PARTS = ("value", "ring", "steps", "count")


@wp.kernel
def _append(
    mask: wp.array[wp.bool],
    step: wp.array[wp.int64],
    value: wp.array2d[float],
    ring: wp.array3d[float],
    steps: wp.array2d[wp.int64],
    count: wp.array[wp.int64],
) -> None:
    i = wp.tid()
    if mask[i]:
        slot = int(count[i] % wp.int64(ring.shape[1]))
        for j in range(value.shape[1]):
            ring[i, slot, j] = value[i, j]
        steps[i, slot] = step[0]
        count[i] = count[i] + wp.int64(1)


def _written(ring: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
    return ring[steps >= 0]


class RecorderManager(Manager):
    """Keeps each term's values in a ring on the device. Reset terms record only the envs that reset."""

    name = "recorder"
    cfg_type = RecorderTermCfg

    def prepare_term(self, term: Term) -> None:
        require_choice("moment to record", term.cfg.when, _WHEN)
        checks.integer("capacity", term.cfg.capacity, at_least=1)

    def lay_out(self) -> None:
        for term in self.terms.values():
            rows, buffers = (self.num_envs, term.cfg.capacity), self.buffers
            width, labels = math.prod(shapes.shape_of(term)), shapes.element_names(term)
            ring = buffers.entries.get(term.prefix + "ring")
            if ring is not None and ring.shape == (*rows, width) and ring.labels[1] == tuple(labels):
                continue
            with activity.running(term.label):
                self.runtime.require_memory(term.cfg.capacity * (4 * width + 8))
            for part in _PARTS:
                buffers.entries.pop(term.prefix + part, None)
            value = buffers.allocate(term.prefix + "value", (self.num_envs, width), role="telemetry", labels=[labels])
            term.out = value.array, value.tensor
            ring = buffers.allocate(
                term.prefix + "ring", (*rows, width), fill=math.nan, role="telemetry", labels=[None, labels]
            )
            steps = buffers.allocate(term.prefix + "steps", rows, wp.int64, -1, role="telemetry")
            ring.filled = partial(_written, ring.tensor, steps.tensor)
            buffers.allocate(term.prefix + "count", self.num_envs, wp.int64, role="telemetry")

    def _parts(self, term: Term) -> list[Buffer]:
        return [self.buffers[term.prefix + part] for part in _PARTS]

    def table_columns(self, term: Term) -> dict[str, Any]:
        return {"when": term.cfg.when, "capacity": term.cfg.capacity}

    def values_of(self, term: Term, env_idx: int) -> list[float]:
        return self.read(term.name)["values"][env_idx, -1].tolist()

    def try_term(self, term: Term) -> None:
        term.main.try_each(term.main.compute)

    @property
    def has_state(self) -> bool:
        return any(term.resets for term in self.terms.values())

    @scoped
    def read(self, name: str) -> dict[str, torch.Tensor]:
        """'values' (envs, capacity, width), oldest first, and the common_step_counter of each in 'steps'.

        Entries not yet written come first, with NaN values and a step of -1.
        """
        _, ring, steps, count = (part.torch for part in self._parts(self.term(name)))
        order = (count[:, None] + torch.arange(ring.shape[1], device=ring.device)) % ring.shape[1]
        return {"values": ring.gather(1, order[..., None].expand_as(ring)), "steps": steps.gather(1, order)}

    def stages(self, when: str, mask: Buffer) -> list[Stage]:
        terms = [term for term in self.terms.values() if term.cfg.when == when]
        chosen = mask if when.endswith("reset") else self.env.everywhere.buffer
        return (
            self.stage(
                f"record {when}", partial(self._record, terms, chosen), partial(self._append, mask=chosen), terms
            )
            if terms
            else []
        )

    def _record(self, terms: list[Term], mask: Buffer) -> None:
        for term in terms:
            self._append(term, mask)

    def _append(self, term: Term, mask: Buffer) -> None:
        value, ring, steps, count = self._parts(term)
        step = self.buffers["env/step_count"]
        term.main.compute()
        if self.uses_warp:
            wp.launch(
                _append, self.num_envs, [mask.array, step.array, value.array], [ring.array, steps.array, count.array]
            )
            return
        ids = mask.torch.nonzero().flatten()
        slots = count.torch[ids] % ring.shape[1]
        ring.torch[ids, slots], steps.torch[ids, slots] = value.torch[ids], step.torch
        count.torch[ids] += 1
