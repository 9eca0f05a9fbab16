"""Curricula: schedules for weights and parameters, changes by a function, difficulty and terrain levels."""

import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from workbench.managers.base import editing
from workbench.managers.schedule import Schedule, schedule_form
from workbench.mdp.common import Env, command_of, data_of
from workbench.runtime.buffers.buffer import Buffer
from workbench.terms.base import ManagerTermBase
from workbench.terms.decorators import warp_capturable
from workbench.terms.entity import ROBOT, SceneEntityCfg
from workbench.utils import checks
from workbench.utils.errors import ConfigError, lookup

__all__ = [
    "DifficultyScheduler",
    "initial_final_interpolate_fn",
    "modify_env_param",
    "modify_reward_weight",
    "modify_term_cfg",
    "modify_term_param",
    "terrain_levels_vel",
]


class modify_reward_weight(Schedule):
    """Give the reward term `term_name` this `weight` once `num_steps` env steps have passed."""

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env, "reward", cfg.params["term_name"], "weight", cfg.params["weight"])

    @schedule_form
    def __call__(self, env: Env, env_ids: Tensor, term_name: str, weight: float, num_steps: int) -> float | None:
        return self.advance()


class modify_term_param(Schedule):
    """Set `param` of a term of any other manager to `value` once `num_steps` env steps have passed.

    `param` is one of the term's params, or else a field of its config, such as a command's `ranges`.
    """

    def __init__(self, cfg: Any, env: Env) -> None:
        manager, term_name, param = (cfg.params[name] for name in ("manager", "term_name", "param"))
        super().__init__(cfg, env, manager, term_name, param, cfg.params["value"])

    @schedule_form
    def __call__(
        self, env: Env, env_ids: Tensor, manager: str, term_name: str, param: str, value: Any, num_steps: int
    ) -> float | None:
        return self.advance()


def _part(holder: Any, key: str | int) -> Any:
    if isinstance(holder, Mapping) and isinstance(key, str):
        return lookup("key", key, holder)
    try:
        return holder[key] if isinstance(key, int) else getattr(holder, key)
    except (AttributeError, IndexError, TypeError) as error:
        raise ConfigError(f"The address leads to a {type(holder).__name__} without {key!r}: {error}") from None


def _put(holder: Any, path: list[str | int], value: Any) -> Any:
    """Change what `path` leads to. Returns `holder`, or its replacement if it is a tuple."""
    key, old = path[0], _part(holder, path[0])
    new = _put(old, path[1:], value) if path[1:] else value
    if new is old and path[1:]:
        return holder
    if isinstance(old, Buffer):
        old.assign(new)
    elif isinstance(holder, tuple):
        return tuple(new if index == key else item for index, item in enumerate(holder))
    elif isinstance(key, int) or isinstance(holder, dict):
        holder[key] = new
    else:
        setattr(holder, key, new)
    return holder


@warp_capturable(False)
class modify_env_param(ManagerTermBase):
    """Whenever envs reset, set what `address` names to `modify_fn(env, env_ids, value, **modify_params)`.

    The address leads from the env, as in 'event_manager.cfg.push.params.velocity_range.x[1]'. A result of
    `modify_env_param.NO_CHANGE` leaves the value alone. It runs in Python, so its manager stays out of the graph.
    """

    NO_CHANGE = object()

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        address = cfg.params["address"]
        if not callable(cfg.params["modify_fn"]):
            raise ConfigError(f"modify_fn must be a function, got {cfg.params['modify_fn']!r}.")
        if not (isinstance(address, str) and re.fullmatch(r"\w+(\.[^.[\]]+|\[\d+\])*", address)):
            raise ConfigError(f"address must be a path such as 'rewards.alive.weight', got {address!r}.")
        path = [name or int(index) for name, index in re.findall(r"([^.[\]]+)|\[(\d+)\]", address)]
        manager, path = self._split(path)
        # For a term's setting, `path` starts at its config. In a tuple, so that snapshots do not take it for state.
        self._manager, self._term_name, self._path = manager, "", tuple(path)
        if manager is not None:
            depth = 2 if manager.name == "observation" else 1
            self._term_name, self._path = "/".join(map(str, path[:depth])), tuple(path[depth:])
            if getattr(self._root(), "mode", None) == "startup":
                raise ConfigError(f"'{self._term_name}' runs only at start-up, so a change to it would do nothing.")
            if not self._path:
                raise ConfigError(f"address must name a setting of the term, got {address!r}.")
            reduce(_part, self._path, self._root())

    def _manager_of(self, field: Any) -> Any:
        """From the name of its terms in the env's config, such as 'rewards'."""
        return lookup(
            "kind of term",
            field,
            {f"{name}s": manager for name, manager in self._env.managers.items() if name != "curriculum"},
        )

    def _split(self, path: list[Any]) -> tuple[Any, list[Any]]:
        """The manager whose configs the path leads into, if any, and the rest of the path."""
        if path[0].endswith("_manager") and path[1:2] == ["cfg"]:
            return self._manager_of(path[0].removesuffix("_manager") + "s"), path[2:]
        if path[0] == "cfg" and path[1:] and str(path[1])[:-1] in self._env.managers:
            return self._manager_of(path[1]), path[2:]
        return None, path

    def _root(self) -> Any:
        return self._env if self._manager is None else self._manager.get_term_cfg(self._term_name)

    def __call__(
        self,
        env: Env,
        env_ids: Tensor,
        address: str,
        modify_fn: Callable[..., Any],
        modify_params: dict[str, Any] | None = None,
    ) -> None:
        root = self._root()
        value = modify_fn(env, env_ids, reduce(_part, self._path, root), **(modify_params or {}))
        if value is not self.NO_CHANGE:
            _put(root, list(self._path), value)
            if self._manager is not None:
                editing.update(self._manager, self._term_name, root, by_user=False)


class modify_term_cfg(modify_env_param):
    """`modify_env_param` for a term's setting, with a shorter address such as 'commands.goal.ranges.pos_x'."""

    def _split(self, path: list[Any]) -> tuple[Any, list[Any]]:
        return self._manager_of(path[0]), path[1:]


@warp_capturable(False)
class DifficultyScheduler(ManagerTermBase):
    """Raise an env's difficulty by 1 after an episode that succeeded, and else lower it, unless `promotion_only`.

    The reward term `success_term_name` is a class with a boolean tensor `succeeded`. Logs `difficulty_frac`, the mean
    difficulty over `max_difficulty`. It runs in Python, so its manager stays out of the graph.
    """

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        least = checks.integer("min_difficulty", cfg.params["min_difficulty"])
        checks.integer("max_difficulty", cfg.params["max_difficulty"], at_least=least)
        self.current_difficulties = self.allocate("difficulties", fill=cfg.params["init_difficulty"]).tensor
        self.difficulty_frac = 0.0
        self._succeeded(cfg.params["success_term_name"])

    def _succeeded(self, name: str) -> Tensor:
        flags = getattr(self._env.reward_manager.term(name).instance, "succeeded", None)
        if not isinstance(flags, Tensor):
            raise ConfigError(f"The reward term '{name}' must be a class with a boolean tensor 'succeeded'.")
        return flags

    def get_state(self) -> Tensor:
        return self.current_difficulties

    def set_state(self, state: Tensor) -> None:
        self.current_difficulties.copy_(state)

    def __call__(
        self,
        env: Env,
        env_ids: Tensor,
        init_difficulty: int = 0,
        min_difficulty: int = 0,
        max_difficulty: int = 50,
        promotion_only: bool = False,
        success_term_name: str = "success",
    ) -> float:
        levels, change = (
            self.current_difficulties,
            torch.where(self._succeeded(success_term_name), 1, promotion_only - 1),
        )
        levels[env_ids] = (levels + change)[env_ids].clamp(min_difficulty, max_difficulty)
        self.difficulty_frac = float(levels.mean()) / max(max_difficulty, 1)
        return self.difficulty_frac


def _between(like: Any, start: Any, end: Any, share: float) -> Any:
    if isinstance(like, list | tuple):
        parts = [_between(*each, share) for each in zip(like, start, end, strict=True)]
        return tuple(parts) if isinstance(like, tuple) else parts
    return (int if isinstance(like, int) else float)(start + share * (end - start))


def initial_final_interpolate_fn(
    env: Env, env_ids: Tensor, data: Any, initial_value: Any, final_value: Any, difficulty_term_str: str
) -> Any:
    """A `modify_fn`: numbers as far from the initial to the final ones as a `DifficultyScheduler` has come.

    It changes nothing during the first tenth of the way. A number that is an integer now stays one.
    """
    scheduler = env.curriculum_manager.term(difficulty_term_str).instance
    if not hasattr(scheduler, "difficulty_frac"):
        raise ConfigError(f"The curriculum term '{difficulty_term_str}' must be a DifficultyScheduler.")
    share = scheduler.difficulty_frac
    return modify_env_param.NO_CHANGE if share < 0.1 else _between(data, initial_value, final_value, share)


def terrain_levels_vel(
    env: Env, env_ids: Tensor, command_name: str = "base_velocity", asset_cfg: SceneEntityCfg = ROBOT
) -> Tensor:
    """Move an env up a level if it left its tile, and down if it walked under half the commanded way.

    Past the top level it goes to a random one. Logs the mean level. Needs a generated terrain.
    """
    terrain, ids = env.scene.terrain, env_ids[env.episode_length_buf[env_ids] > 0]
    walked = (data_of(env, asset_cfg).root_pos_w.torch - env.scene.env_origins)[ids, :2].norm(dim=1)
    asked = command_of(env, command_name, 2)[ids, :2].norm(dim=1) * env.max_episode_length_s
    up = walked > 0.5 * terrain.tile_length
    terrain.update_env_origins(ids, up, ~up & (walked < 0.5 * asked))
    return terrain.terrain_levels.torch.float().mean()
