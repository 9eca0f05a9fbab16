"""Frames: named places on a part's bodies. They act as massless bodies in Tier 1, and the engines do not have them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import mujoco
import numpy as np

from workbench.sim.cfg import values
from workbench.sim.cfg.assets import FrameCfg
from workbench.utils import checks, names
from workbench.utils.errors import ConfigError, about, lookup


@dataclass(frozen=True)
class Frame:
    name: str
    # The part's index of the body that it is fixed to, and its pose there: x, y, z, qx, qy, qz, qw.
    body: int
    pose: tuple[float, ...]
    # The model's ids of the geoms whose contacts it owns.
    geoms: tuple[int, ...]


def checked_pose(what: str, cfg: Any) -> tuple[float, ...]:
    """The `pos` and `rot` of a config as seven numbers, with a unit quaternion."""
    if not (hasattr(cfg, "pos") and hasattr(cfg, "rot")):
        raise ConfigError(f"{what} must be an OffsetCfg, got {cfg!r}.")
    return (*checks.vector(f"{what}.pos", cfg.pos, 3), *values.rotation(f"{what}.rot", cfg.rot).tolist())


def resolve_frames(
    model: Any, colliders: np.ndarray, body_names: Sequence[str], cfgs: Mapping[str, FrameCfg | None]
) -> list[Frame]:
    frames: list[Frame] = []
    for name, cfg in cfgs.items():
        if cfg is None:
            continue
        with about(f"Frame {name!r}"):
            if not isinstance(name, str) or not name or name in body_names:
                raise ConfigError("It needs a name that no body of the file has.")
            frame = _resolve(model, colliders, body_names, name, cfg)
            for other in frames:
                if shared := set(other.geoms) & set(frame.geoms):
                    raise ConfigError(f"The geom '{model.geom(min(shared)).name}' belongs to '{other.name}' already.")
        frames.append(frame)
    return frames


def _resolve(model: Any, colliders: np.ndarray, body_names: Sequence[str], name: str, cfg: FrameCfg) -> Frame:
    if not isinstance(cfg, FrameCfg):
        raise ConfigError(f"Expected a FrameCfg, got {cfg!r}.")
    if (cfg.body is None) == (cfg.site is None):
        raise ConfigError("It needs either a body or a site, and not both.")
    pose = checked_pose("frame", cfg)
    if cfg.site is None:
        body = names.find_one(cfg.body, body_names, "body")
    else:
        sites = (model.site(index) for index in range(model.nsite))
        site = lookup("site", cfg.site, {site.name: site for site in sites if site.name and site.bodyid[0]})
        body, position, turn = int(site.bodyid[0]) - 1, np.zeros(3), np.zeros(4)
        mujoco.mju_mulPose(position, turn, site.pos, site.quat, pose[:3], np.roll(pose[3:], 1))
        pose = (*position.tolist(), *np.roll(turn, -1).tolist())
    own = colliders[model.geom_bodyid[colliders] == body + 1].tolist()
    return Frame(name, body, pose, _geoms(model, own, body_names[body], cfg.geoms))


def _geoms(model: Any, own: list[int], body_name: str, wanted: Any) -> tuple[int, ...]:
    known, kind, found = [model.geom(geom).name for geom in own], f"collision geom of '{body_name}'", set[int]()
    for entry in wanted if isinstance(wanted, list | tuple) else [] if wanted is None else [wanted]:
        if isinstance(entry, Integral):
            found.add(own[checks.integer(f"The number of a {kind}", entry, -len(own), len(own) - 1)])
        else:
            found |= {own[index] for index in names.find(entry, known, kind)}
    return tuple(sorted(found))
