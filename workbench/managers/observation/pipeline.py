"""Noise, clip, scale, delay and history: one kernel for a whole group, and the same in torch."""

import math
from typing import Any

import numpy as np
import torch
import warp as wp

from workbench.managers.observation.layout import Span
from workbench.runtime.all_cores import on_all_cores
from workbench.runtime.rng import Draw, Random, normal, peek, uniform
from workbench.terms.cfg import (
    ConstantNoiseCfg,
    GaussianNoiseCfg,
    NoiseModelCfg,
    NoiseModelWithAdditiveBiasCfg,
    ObservationTermCfg,
    UniformNoiseCfg,
)
from workbench.utils import checks
from workbench.utils.errors import ConfigError, lookup

# The settings table has a row per raw column. A noise is (kind, first number, second number).
NOISE, OPERATION, BIAS, BIAS_INDEX, CLIP, SCALE, SETTINGS = 0, 3, 4, 7, 8, 10, 11
_NONE, _UNIFORM, _GAUSSIAN = 0.0, 1.0, 2.0
_OPERATIONS = {"add": 0.0, "scale": 1.0, "abs": 2.0}
# Where in an episode's draw the lags begin; the biases come before.
LAG_INDEX = 1 << 20


def _per_element(name: str, value: Any, width: int) -> np.ndarray:
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, list | tuple):
        return np.full(width, checks.number(name, value))
    if len(value) != width:
        raise ConfigError(f"{name} has {len(value)} entries, but the term has {width} elements.")
    return np.array(checks.vector(name, value, width))


def _noise_columns(cfg: Any, width: int) -> np.ndarray:
    if isinstance(cfg, ConstantNoiseCfg):
        kind, fields = _UNIFORM, ("bias", "bias")
    elif isinstance(cfg, UniformNoiseCfg):
        kind, fields = _UNIFORM, ("n_min", "n_max")
    elif isinstance(cfg, GaussianNoiseCfg):
        kind, fields = _GAUSSIAN, ("mean", "std")
    else:
        raise ConfigError(f"Noise must be constant, uniform or Gaussian, or a model of those, got {cfg!r}.")
    first, second = (_per_element(field, getattr(cfg, field), width) for field in fields)
    if (second < (first if kind == _UNIFORM else 0.0)).any():
        raise ConfigError(f"Noise needs n_min <= n_max and std >= 0, got {cfg!r}.")
    return np.stack([np.full(width, kind), first, second], axis=1)


def settings_rows(cfg: ObservationTermCfg, span: Span, corrupt: bool) -> np.ndarray:
    rows, width = np.zeros((span.width, SETTINGS)), span.width
    noise: Any = cfg.noise.noise_cfg if isinstance(cfg.noise, NoiseModelCfg) else cfg.noise
    if cfg.noise is not None:
        rows[:, NOISE : NOISE + 3] = _noise_columns(noise, width)
        rows[:, OPERATION] = lookup("noise operation", noise.operation, _OPERATIONS)
    if isinstance(cfg.noise, NoiseModelWithAdditiveBiasCfg):
        rows[:, BIAS : BIAS + 3] = _noise_columns(cfg.noise.bias_noise_cfg, width)
        if cfg.noise.bias_noise_cfg.operation not in ("add", "abs"):
            raise ConfigError("A bias is drawn afresh for each episode, so its operation must be 'add' or 'abs'.")
        rows[:, BIAS_INDEX] = span.columns.start + np.arange(width) * bool(cfg.noise.sample_bias_per_component)
    if not corrupt:
        rows[:, [NOISE, BIAS]] = _NONE
    rows[:, CLIP : CLIP + 2] = (-math.inf, math.inf) if cfg.clip is None else checks.bounds("clip", cfg.clip)
    rows[:, SCALE] = 1.0 if cfg.scale is None else _per_element("scale", cfg.scale, width)
    return rows


@wp.func
def _sample(settings: wp.array2d[float], column: int, at: int, key: wp.uint32, index: int) -> float:
    if settings[column, at] == _GAUSSIAN:
        return normal(key, index, settings[column, at + 1], settings[column, at + 2])
    return uniform(key, index, settings[column, at + 1], settings[column, at + 2])


@on_all_cores(grain=300)
@wp.kernel
def process(
    raw: wp.array2d[float],
    settings: wp.array2d[float],
    memory: wp.array[wp.vec4i],
    slots: wp.array2d[int],
    step_rng: Random,
    episode_rng: Random,
    filled: wp.array[int],
    delay_line: wp.array3d[float],
    has_state: bool,
    output: wp.array2d[float],
) -> None:
    """`memory` holds, per column: ages kept, least lag, greatest lag, and the first column of its term."""
    i, c = wp.tid()
    value = raw[i, c]
    if settings[c, NOISE] != _NONE:
        noise = _sample(settings, c, NOISE, peek(step_rng, i), c)
        operation = settings[c, OPERATION]
        value = wp.where(operation == 0.0, value + noise, wp.where(operation == 1.0, value * noise, noise))
    if settings[c, BIAS] != _NONE:
        value += _sample(settings, c, BIAS, peek(episode_rng, i), int(settings[c, BIAS_INDEX]))
    if not wp.isnan(value):
        value = wp.clamp(value, settings[c, CLIP], settings[c, CLIP + 1])
    value *= settings[c, SCALE]
    kept = memory[c]
    empty = True
    if has_state:
        empty = filled[i] <= 0
    elif c == 0:
        filled[i] = 1  # with state, `advance` does this once every column has read it
    if kept[2] > 0:
        for age in range(kept[2], 0, -1):
            delay_line[i, c, age] = wp.where(empty, value, delay_line[i, c, age - 1])
        delay_line[i, c, 0] = value
        extra = int(uniform(peek(episode_rng, i), LAG_INDEX + kept[3], 0.0, float(kept[2] - kept[1] + 1)))
        value = delay_line[i, c, wp.min(kept[1] + extra, kept[2])]
    for age in range(kept[0] - 1):
        output[i, slots[c, age]] = wp.where(empty, value, output[i, slots[c, age + 1]])
    output[i, slots[c, kept[0] - 1]] = value


@wp.kernel
def advance(step_rng: Random, filled: wp.array[int]) -> None:
    i = wp.tid()
    step_rng.count[i] = step_rng.count[i] + 1
    filled[i] = 1


@wp.kernel
def begin_episode(mask: wp.array[wp.bool], episode_rng: Random, filled: wp.array[int]) -> None:
    i = wp.tid()
    if mask[i]:
        episode_rng.count[i] = episode_rng.count[i] + 1
        filled[i] = wp.min(filled[i], 0)


def _sample_torch(cfg: Any, rows: torch.Tensor, draw: Draw, count: int, start: int) -> torch.Tensor:
    sampler = draw.normal if isinstance(cfg, GaussianNoiseCfg) else draw.uniform
    return sampler(count, rows[:, 1], rows[:, 2], start=start)


def corrupt_torch(
    values: torch.Tensor, cfg: Any, rows: torch.Tensor, start: int, step: Draw, episode: Draw
) -> torch.Tensor:
    noise_cfg, width = cfg.noise_cfg if isinstance(cfg, NoiseModelCfg) else cfg, values.shape[1]
    noise = _sample_torch(noise_cfg, rows[:, NOISE:], step, width, start)
    values = {"add": values + noise, "scale": values * noise, "abs": noise}[noise_cfg.operation]
    if isinstance(cfg, NoiseModelWithAdditiveBiasCfg):
        values = values + _sample_torch(
            cfg.bias_noise_cfg, rows[:, BIAS:], episode, width if cfg.sample_bias_per_component else 1, start
        )
    return values


def delay_torch(
    values: torch.Tensor, line: torch.Tensor, span: Span, empty: torch.Tensor, episode: Draw
) -> torch.Tensor:
    """`line` is (envs, width, age), newest first."""
    least, greatest = span.lags
    shifted = torch.cat([values[..., None], line[..., :greatest]], dim=-1)
    line[..., : greatest + 1] = torch.where(empty[:, None, None], values[..., None], shifted)
    extra = episode.uniform(1, 0.0, greatest - least + 1.0, start=LAG_INDEX + span.columns.start).long()
    return line.gather(2, (least + extra).clamp(max=greatest)[..., None].expand(-1, span.width, 1))[..., 0]


def remember_torch(values: torch.Tensor, history: torch.Tensor, empty: torch.Tensor) -> torch.Tensor:
    """`history` is (envs, width, age), oldest first."""
    return torch.where(
        empty[:, None, None], values[..., None], torch.cat([history[..., 1:], values[..., None]], dim=-1)
    )
