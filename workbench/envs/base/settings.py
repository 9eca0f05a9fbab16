"""An env's config, and the fields of it that can be assigned while the env runs."""

import math
from contextlib import AbstractContextManager
from typing import Any

from workbench.envs.blow_ups.scan import checked_limits
from workbench.envs.cfg import BlowUpLimitsCfg, EnvCfg
from workbench.envs.internals import scoped
from workbench.runtime.buffers.registry import Registry
from workbench.runtime.context import Runtime
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.scene import Scene
from workbench.utils import checks
from workbench.utils.config import check_structure, frozen, frozen_with, same
from workbench.utils.errors import ConfigError

# The fields of an env's own config that can change while it runs.
_EDITABLE = ("decimation", "episode_length_s", "blow_up_limits")


def _checked_decimation(count: Any) -> int:
    return checks.integer("decimation", count, at_least=1, at_most=1000)


def _checked_episode_length(seconds: Any) -> float:
    return checks.number("episode_length_s", seconds, above=0.0)


def check_settings(cfg: EnvCfg) -> None:
    for name, kind in (("sim", SimCfg), ("scene", SceneCfg)):
        if not isinstance(getattr(cfg, name), kind):
            raise ConfigError(f"cfg.{name} must be a {kind.__name__}, got {getattr(cfg, name)!r}.")
    check_structure(cfg.scene, "cfg.scene")
    _checked_decimation(cfg.decimation)
    _checked_episode_length(cfg.episode_length_s)
    checked_limits(cfg.blow_up_limits)


class Settings:
    """The part of `Env` that holds its config."""

    buffers: Registry
    scene: Scene
    _runtime: Runtime

    def __init__(self, cfg: EnvCfg) -> None:
        self._cfg: Any = frozen(cfg)
        # Rises with each read of the decimation or the episode length. A term whose constructor reads one is made
        # anew when they change.
        self.timing_reads = 0
        # What the user has set, without what curricula have changed since: by owner, then by term or field.
        self.user_settings: dict[str, dict[str, Any]] = {"env": {name: getattr(self._cfg, name) for name in _EDITABLE}}

    def _follow_timing(self) -> None:
        """Called after the decimation or the episode length changed."""

    def transaction(self) -> AbstractContextManager[None]:
        """An edit that, if it raises, leaves the env as it was."""
        return self._runtime.transaction(self)

    def _load_cfg(self, cfg: Any) -> None:
        """Put a snapshot's config in force."""
        for field in _EDITABLE:
            self._change(field, getattr(cfg, field))

    @property
    def cfg(self) -> Any:
        """The config in force, read-only."""
        if hasattr(self, "scene") and not same(self.scene.physics.cfg, self._cfg.sim):  # scene.rebuild changed it
            self._cfg = frozen(self._cfg.replace(sim=self.scene.physics.cfg))
        return self._cfg

    @property
    def cfg_without_curricula(self) -> Any:
        """The config in force, without the changes that curricula have made."""
        return frozen_with(self.cfg, **self.user_settings["env"])

    def keep_user_setting(self, owner: str, name: str, value: Any) -> None:
        """Keep a term's config or a field as the user's own, unless a term is making the edit. None removes it."""
        if not self._runtime.in_stage:
            entries = {**self.user_settings.get(owner, {}), name: value}
            self.user_settings = {
                **self.user_settings,
                owner: {key: item for key, item in entries.items() if item is not None},
            }

    @property
    def compute_final_obs(self) -> bool:
        return bool(self._cfg.compute_final_obs)

    @property
    def physics_dt(self) -> float:
        """Simulated seconds per physics step."""
        return float(self._cfg.sim.dt)

    @property
    def step_dt(self) -> float:
        """Simulated seconds per env step."""
        return self.physics_dt * self.decimation

    @property
    def decimation(self) -> int:
        """Physics steps per env step. It can be assigned."""
        self.timing_reads += 1
        return self._cfg.decimation

    @decimation.setter
    def decimation(self, count: int) -> None:
        self._change("decimation", _checked_decimation(count))

    @property
    def max_episode_length_s(self) -> float:
        """The episode's length in seconds. It can be assigned."""
        self.timing_reads += 1
        return float(self._cfg.episode_length_s)

    @max_episode_length_s.setter
    def max_episode_length_s(self, seconds: float) -> None:
        self._change("episode_length_s", _checked_episode_length(seconds))

    @property
    def max_episode_length(self) -> int:
        """The episode's length in steps."""
        return min(max(math.ceil(self.max_episode_length_s / self.step_dt - 1e-6), 1), checks.INT32_MAX)

    @property
    def blow_up_limits(self) -> BlowUpLimitsCfg:
        """The sizes past which a value counts as a blow-up. It can be assigned a changed copy."""
        return self._cfg.blow_up_limits

    @blow_up_limits.setter
    def blow_up_limits(self, limits: BlowUpLimitsCfg) -> None:
        checked_limits(limits)
        self._change("blow_up_limits", frozen(limits))

    @scoped
    def _change(self, field: str, value: Any) -> None:
        if not same(value, getattr(self._cfg, field)):
            is_timing = field != "blow_up_limits"
            with self.transaction():
                self._cfg = frozen(self._cfg.replace(**{field: value}))
                self.keep_user_setting("env", field, value)
                self.buffers.layout += 1
                if is_timing:
                    self._follow_timing()
            self._runtime.invalidate(f"{field} changed")
            self._runtime.announce(f"{field} = {value:g}" if is_timing else self._runtime.cause, "task", subject=field)
