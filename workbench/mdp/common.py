"""What the library's terms share: argument types, ways to the scene's data, and parameter encoders."""

from typing import Any, TypeAlias

import torch
import warp as wp

from workbench.envs.manager_based import ManagerBasedEnv
from workbench.runtime.rng import Draw
from workbench.terms.entity import SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.errors import ConfigError, require_choice

Env: TypeAlias = ManagerBasedEnv
Range: TypeAlias = tuple[float, float]

Floats: TypeAlias = wp.array[float]
Flags: TypeAlias = wp.array[wp.bool]
Ids: TypeAlias = wp.array[int]
Ranges: TypeAlias = wp.array[wp.vec2]
Vectors: TypeAlias = wp.array[wp.vec3]
Poses: TypeAlias = wp.array[wp.transform]
# Indexed [env, joint], [env, body] or [env, element].
Table: TypeAlias = wp.array2d[float]
BodyVectors: TypeAlias = wp.array2d[wp.vec3]

XYZ = ("x", "y", "z")
QUATERNION = ("qx", "qy", "qz", "qw")
SIX_AXES = (*XYZ, "roll", "pitch", "yaw")


def data_of(env: Env, cfg: SceneEntityCfg) -> Any:
    return env.scene[cfg.name].data


def joint_values(env: Env, cfg: SceneEntityCfg, field: str) -> torch.Tensor:
    """A joint buffer's columns for the selected joints."""
    return getattr(data_of(env, cfg), field).torch[:, cfg.joint_ids]


# Encoders, for `live_settings` and `warp_form`: each checks a setting, and returns the numbers of its device array.


def number(_term: Term, name: str, value: Any) -> list[float]:
    return [checks.number(name, value)]


def positive(_term: Term, name: str, value: Any) -> list[float]:
    return [checks.number(name, value, above=0.0)]


def open_bounds(_term: Term, name: str, value: Any) -> list[tuple[float, float]]:
    return [checks.bounds(name, value)]


# Ranges, commands and terrain patches.


def axis_ranges(name: str, value: Any, axes: tuple[str, ...]) -> list[tuple[float, float]]:
    """A (low, high) per axis from a dict that may leave axes out."""
    if not isinstance(value, dict):
        raise ConfigError(f"{name} must be a dict of axis to (low, high), got {value!r}.")
    for axis in value:
        require_choice(f"axis in {name}", axis, axes)
    return [checks.interval(f"{name}['{axis}']", value.get(axis, (0.0, 0.0))) for axis in axes]


def range_ends(env: Env, ranges: dict[str, Any], axes: tuple[str, ...]) -> torch.Tensor:
    """`axis_ranges` as two tensors: the low ends and the high ends."""
    return torch.tensor(axis_ranges("range", ranges, axes), device=env.device).T


def command_of(env: Env, name: str, width: int) -> torch.Tensor:
    command = env.command_manager.get_command(name)
    if command.shape[1] < width:
        raise ConfigError(f"The command '{name}' has {command.shape[1]} elements, but this term needs {width}.")
    return command


def require_patches(terrain: Any, name: str) -> None:
    if name not in (patches := terrain.flat_patches):
        raise ConfigError(
            f"The terrain needs flat patches named '{name}', and has {', '.join(patches) or 'none'}. "
            "Ask for them in the flat_patch_sampling of its sub_terrains."
        )


def random_patch(env: Env, name: str, env_ids: torch.Tensor, draw: Draw) -> torch.Tensor:
    """For each env, one of its tile's flat patches, chosen by number 0 of the draw."""
    terrain = env.scene.terrain
    patches = terrain.flat_patches[name]
    choice = draw.uniform(1, 0.0, patches.shape[2])[:, 0].int().clamp(max=patches.shape[2] - 1)
    return patches[terrain.terrain_levels.torch[env_ids], terrain.terrain_types.torch[env_ids], choice]
