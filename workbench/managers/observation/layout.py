"""Where each element of each term, at each age, lies in a group's output."""

import math
from dataclasses import dataclass

import numpy as np

from workbench.terms.cfg import ObservationGroupCfg, ObservationTermCfg
from workbench.utils import checks
from workbench.utils.errors import ConfigError, require_choice

_MAX_STEPS = 10_000


@dataclass(frozen=True)
class Span:
    """One term's columns among the group's raw values, and how its output is shaped."""

    columns: slice
    # 0 for a term without history.
    history: int
    lags: tuple[int, int]
    out_shape: tuple[int, ...]

    @property
    def width(self) -> int:
        return self.columns.stop - self.columns.start

    @property
    def ages(self) -> int:
        return max(self.history, 1)


def span_of(group: ObservationGroupCfg, cfg: ObservationTermCfg, shape: tuple[int, ...], start: int) -> Span:
    source = cfg if group.history_length is None else group
    history = checks.integer("history_length", source.history_length, at_most=_MAX_STEPS)
    least = checks.integer("delay_min_lag", cfg.delay_min_lag)
    greatest = checks.integer("delay_max_lag", cfg.delay_max_lag, at_least=least, at_most=_MAX_STEPS)
    width = math.prod(shape)
    out_shape = shape if not history else (history * width,) if source.flatten_history_dim else (history, *shape)
    return Span(slice(start, start + width), history, (least, greatest), out_shape)


def arrange(group: ObservationGroupCfg, spans: dict[str, Span]) -> tuple[np.ndarray, tuple[int, ...]]:
    """The flat output position of each [raw column, age], oldest age first, and the shape of the output."""
    require_choice("history_order", group.history_order, ("term", "time"))
    columns, ages = sum(span.width for span in spans.values()), max(span.ages for span in spans.values())
    numbered = np.arange(columns * ages).reshape(columns, ages)
    blocks = [numbered[span.columns, : span.ages].T for span in spans.values()]
    if group.history_order == "time":
        if not (
            group.history_length
            and group.flatten_history_dim
            and group.concatenate_terms
            and group.concatenate_dim in (-1, 0)
        ):
            raise ConfigError("history_order 'time' needs a flat, concatenated group with a history_length of its own.")
        output = np.concatenate(blocks, axis=1).ravel()
    elif group.concatenate_terms:
        shaped = [block.reshape(span.out_shape) for block, span in zip(blocks, spans.values(), strict=True)]
        try:
            output = np.concatenate(shaped, axis=group.concatenate_dim)
        except (ValueError, TypeError):
            shapes = ", ".join(f"{name} {span.out_shape}" for name, span in spans.items())
            raise ConfigError(
                f"Its terms cannot be concatenated along dimension {group.concatenate_dim}: {shapes}."
            ) from None
    else:
        output = np.concatenate([block.ravel() for block in blocks])
    slots = np.zeros(columns * ages, dtype=np.int32)
    slots[output.ravel()] = np.arange(output.size)
    return slots.reshape(columns, ages), output.shape
