"""One observation group: its buffers, and computing it."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.compiler.kernels.launching import fusing
from workbench.managers.base.running import TermRunner
from workbench.managers.observation import pipeline
from workbench.managers.observation.layout import Span, arrange, span_of
from workbench.runtime import activity
from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.buffers.masks import EnvMask
from workbench.terms import shapes
from workbench.terms.cfg import ObservationGroupCfg
from workbench.terms.term import Term
from workbench.utils.errors import ConfigError

# Values of `filled`, for each env: the group was never computed, or not since the env's reset, or it has been.
_NEVER, _CLEARED, _FILLED = -1, 0, 1


def _modify(term: Term, modifier: Term) -> None:
    values = term.out[1]
    shape = (len(values), *shapes.shape_of(term))
    changed = modifier.main.torch(values.reshape(shape).clone())
    if getattr(changed, "shape", None) != shape:
        raise ConfigError(f"The {modifier.label} must return a tensor of shape {shape}, as it was given.")
    values.copy_(changed.reshape(values.shape))


class Group:
    """Terms write into views of `raw`; the pipeline takes that to `output`, where the history lives too."""

    def __init__(
        self,
        manager: TermRunner,
        name: str,
        cfg: ObservationGroupCfg,
        terms: dict[str, Term],
        before: Group | None,
    ) -> None:
        self._manager, self.name, self.cfg, self.terms = manager, name, cfg, terms
        self.spans: dict[str, Span] = {}
        start = 0
        for short, term in terms.items():
            with activity.running(term.label):
                if cfg.concatenate_terms and not shapes.shape_of(term):
                    count = manager.env.num_envs
                    raise ConfigError(
                        f"In a concatenated group it must return a tensor of shape ({count}, width), "
                        f"but returned shape ({count},)."
                    )
                self.spans[short] = span_of(cfg, term.cfg, shapes.shape_of(term), start)
            start = self.spans[short].columns.stop
        with activity.running(f"observation group '{name}'"):
            self._slots, self.shape = arrange(cfg, self.spans)
        noisy = cfg.enable_corruption and any(term.cfg.noise is not None for term in terms.values())
        remembers = any(span.history or span.lags[1] for span in self.spans.values())
        self.has_state = noisy or remembers
        self._allocate(keep=before is not None and list(before.spans.items()) == list(self.spans.items()))

    def _allocate(self, keep: bool) -> None:
        env, prefix = self._manager.env, f"observation/{self.name}."
        buffers, count = env.buffers, env.num_envs
        if not keep:
            for name in ("raw", "output", "final", "settings", "delay_line", "filled"):
                buffers.entries.pop(prefix + name, None)
        labels = [f"{short}.{element}" for short, term in self.terms.items() for element in shapes.element_names(term)]
        ordered = [""] * int(np.prod(self.shape))
        for span in self.spans.values():
            for column, age in np.ndindex(span.width, span.ages):
                at = span.columns.start + column
                ordered[self._slots[at, age]] = labels[at] + (f"[t-{span.ages - 1 - age}]" if span.history else "")
        self.raw = buffers.allocate(prefix + "raw", (count, len(labels)), role="scratch")
        self.output = buffers.allocate(prefix + "output", (count, len(ordered)))
        self.raw.labels, self.output.labels = (tuple(labels),), (tuple(ordered),)
        if env.compute_final_obs:
            self.final = buffers.allocate(prefix + "final", self.output.array.shape, role="scratch", labels=[ordered])
        self._settings = buffers.allocate(
            prefix + "settings", (len(labels), pipeline.SETTINGS), role="parameter", shared=True, open_limits=True
        )
        self._filled = buffers.allocate(prefix + "filled", count, int, _NEVER)
        longest = max(span.lags[1] for span in self.spans.values())
        self._delay_line = (
            buffers.allocate(prefix + "delay_line", (count, len(labels), longest + 1)) if longest else None
        )
        self._step_rng, self._episode_rng = (env.random.stream(prefix + name) for name in ("noise", "episode"))
        memory = [(s.ages, *s.lags, s.columns.start) for s in self.spans.values() for _ in range(s.width)]
        self._memory, self._slot_table = buffers.constant(memory, wp.vec4i), buffers.constant(self._slots)
        for short, span in self.spans.items():
            self.terms[short].out = self.raw.array[:, span.columns], self.raw.tensor[:, span.columns]

    @property
    def own_state(self) -> list[Buffer]:
        """The buffers that snapshots keep of the group itself, apart from those of its terms."""
        buffers = (self.output, self._filled, self._delay_line, self._step_rng.count, self._episode_rng.count)
        return [buffer for buffer in buffers if buffer is not None]

    def settings(self) -> np.ndarray:
        rows = []
        for short, term in self.terms.items():
            with activity.running(term.label):
                rows.append(pipeline.settings_rows(term.cfg, self.spans[short], self.cfg.enable_corruption))
        return np.concatenate(rows)

    def write_settings(self, settings: np.ndarray) -> None:
        self._settings.assign(settings)

    def compute_term(self, short: str, use_warp: bool | None = None) -> None:
        term = self.terms[short]
        term.main.compute(use_warp)
        for modifier in term.children:
            if modifier.main.runs_warp:
                modifier.main.warp(data=term.out[0])
            else:
                modifier.main.run(partial(_modify, term, modifier))

    def compute(self) -> None:
        """Compute the group, moving its history, delay and noise on by one step."""
        with fusing():
            for short in self.terms:
                self.compute_term(short)
        if not self._manager.uses_warp:
            self._process_torch()
            return
        tables = [self.raw.array, self._settings.array, self._memory.array, self._slot_table.array]
        state = [
            self._step_rng.warp,
            self._episode_rng.warp,
            self._filled.array,
            self._delay_line and self._delay_line.array,
        ]
        wp.launch(pipeline.process, self.raw.array.shape, [*tables, *state, self.has_state], [self.output.array])
        if self.has_state:
            wp.launch(pipeline.advance, self._filled.array.shape, [self._step_rng.warp, self._filled.array])

    def _process_torch(self) -> None:
        output, empty = self.output.torch, self._filled.torch <= _CLEARED
        if self.has_state:
            step, episode = self._step_rng.draw(), self._episode_rng.peek()
        for short, span in self.spans.items():
            cfg, rows, values = self.terms[short].cfg, self._settings.torch[span.columns], self.terms[short].out[1]
            if cfg.noise is not None and self.cfg.enable_corruption:
                values = pipeline.corrupt_torch(values, cfg.noise, rows, span.columns.start, step, episode)
            if cfg.clip is not None:
                values = values.clamp(rows[:, pipeline.CLIP], rows[:, pipeline.CLIP + 1])
            if cfg.scale is not None:
                values = values * rows[:, pipeline.SCALE]
            if span.lags[1] and self._delay_line is not None:
                values = pipeline.delay_torch(values, self._delay_line.torch[:, span.columns], span, empty, episode)
            slots = self._slot_table.torch[span.columns, : span.ages]
            output[:, slots] = (
                pipeline.remember_torch(values, output[:, slots], empty) if span.history else values[..., None]
            )
        self._filled.torch[:] = _FILLED

    def is_empty(self) -> torch.Tensor:
        """For each env, whether nothing has been computed for its episode yet."""
        return self._filled.torch != _FILLED

    def reset(self, mask: EnvMask) -> None:
        if not self.has_state:
            return
        if self._manager.uses_warp:
            wp.launch(
                pipeline.begin_episode,
                self._filled.array.shape,
                [mask.warp, self._episode_rng.warp, self._filled.array],
            )
        else:
            self._episode_rng.count.torch[:] += mask.torch
            self._filled.torch[:] = torch.where(mask.torch, self._filled.torch.clamp(max=_CLEARED), self._filled.torch)

    def peek(self) -> torch.Tensor:
        """The flat output with fresh values, but with histories and delayed values as they are stored."""
        stored, filled = self.output.torch.clone(), self._filled.torch.clone()[:, None]
        with self._manager.env.sandbox("observation/"):
            self.compute()
            values = self.output.torch.clone()
        for span in self.spans.values():
            slots = self._slot_table.torch[span.columns, : span.ages].flatten()
            if span.history or span.lags[1]:
                values[:, slots] = torch.where(filled == _FILLED, stored[:, slots], values[:, slots])
            if span.history:
                values[:, slots] = torch.where(filled == _CLEARED, 0.0, values[:, slots])
        return values

    def shaped(self, flat: torch.Tensor) -> Any:
        """The flat output as the caller gets it: one tensor, or a dict of one per term."""
        if self.cfg.concatenate_terms:
            return flat if len(self.shape) == 1 else flat.view(len(flat), *self.shape)
        parts = flat.split([span.width * span.ages for span in self.spans.values()], dim=1)
        return {
            short: part.reshape(len(flat), *span.out_shape)
            for part, (short, span) in zip(parts, self.spans.items(), strict=True)
        }

    def slots_of(self, short: str) -> np.ndarray:
        """The flat output positions of a term's elements, oldest age first."""
        span = self.spans[short]
        return self._slots[span.columns, : span.ages].T.ravel()
