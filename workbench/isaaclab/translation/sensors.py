"""Sensors, and what their prim paths name."""

import re
from collections.abc import Mapping
from typing import Any

from workbench.isaaclab.cfg import sensors as theirs
from workbench.isaaclab.translation.common import first, recast, require
from workbench.sim.cfg import rays
from workbench.sim.cfg import sensors as ours
from workbench.utils.errors import ConfigError

GROUND = "terrain"
_ENV = re.compile(r"^(\{ENV_REGEX_NS\}|/World/envs/env_[^/\[]*(\[[^\]]*\][^/]*)?)")
# A part such as '(Geometry/.*/)?' allows for the nesting of a USD file.
_NESTING = re.compile(r"\([^()]*/\)[?*]")
_SLASH = re.compile(r"/(?![^\[]*\])")


def _parts(prim_path: Any, path: str) -> list[str]:
    """The first is '' for a path inside an env."""
    plain = _NESTING.sub("", require(prim_path, str, path))
    return _SLASH.split(_ENV.sub("", plain) if _ENV.match(plain) else plain.lstrip("/"))


def is_in_env(prim_path: Any, path: str) -> bool:
    return not _parts(prim_path, path)[0]


def leaf(prim_path: str) -> str:
    return _parts(prim_path, "prim_path")[-1]


class Prims:
    """Finds assets by their prim paths. One without a path is found by its name, as in '{ENV_REGEX_NS}/Robot'."""

    def __init__(self, paths: Mapping[str, str | None], objects: set[str]) -> None:
        self._objects, self._paths = objects, dict(paths)

    def find(self, prim_path: Any, path: str) -> tuple[str, str | None]:
        """The innermost asset that the path is under, and the pattern of its bodies if the path goes on."""
        wanted = _parts(prim_path, path)
        starts = {
            name: ["", name] if own is None else _parts(own, f"The prim_path of '{name}'")
            for name, own in self._paths.items()
        }
        for name, start in sorted(starts.items(), key=lambda entry: -len(entry[1])):
            own, head = self._paths[name], wanted[: len(start)]
            if head == start or (own is None and "/".join(head).lower() == f"/{name}".lower()):
                return name, wanted[-1] if len(wanted) > len(start) and name not in self._objects else None
        if self._paths.get(GROUND, "") is None and wanted[0]:
            return GROUND, None
        known = ", ".join(own or f"{{ENV_REGEX_NS}}/{name}" for name, own in self._paths.items())
        raise ConfigError(f"{path} is '{prim_path}', which is under no asset. Their paths are: {known or 'none'}.")

    def bodies(self, prim_path: Any, path: str, one: bool = False) -> dict[str, Any]:
        asset, pattern = self.find(prim_path, path)
        if one and pattern is None and asset not in self._objects:
            raise ConfigError(f"{path} is '{prim_path}', and has to go on with the name of a body.")
        return {"asset_name": asset, "body_names": pattern or ".*"}

    def targets(self, prim_paths: Any, path: str) -> list[str]:
        found = (self.find(each, path) for each in require(prim_paths, list, path))
        return [asset if pattern is None or asset == GROUND else f"{asset}/{pattern}" for asset, pattern in found]


def _camera(cfg: theirs.CameraCfg, path: str, prims: Prims) -> rays.CameraCfg:
    """Its pose is relative to what it is under."""
    at = f"{path}.prim_path"
    under = _parts(cfg.prim_path, at)[:-1]
    mount: dict[str, Any] = {"asset_name": None}
    if under not in ([], [""]):
        parent = "/".join(["" if under[0] else "{ENV_REGEX_NS}", *filter(None, under)])
        mount = prims.bodies(parent, f"The parent of {at}", one=True)
    lens = recast(rays.PinholeCameraCfg, require(cfg.spawn, rays.PinholeCameraCfg, f"{path}.spawn"))
    sky = first(cfg.background_color, rays.CameraCfg.background_color)
    return recast(rays.CameraCfg, cfg, spawn=lens, background_color=sky, **mount)


def sensor(cfg: theirs.SensorBaseCfg, path: str, prims: Prims) -> ours.SensorBaseCfg:
    if isinstance(cfg, theirs.CameraCfg):
        return _camera(cfg, path, prims)
    on_many = isinstance(cfg, theirs.ContactSensorCfg | theirs.JointWrenchSensorCfg)
    place = prims.bodies(cfg.prim_path, f"{path}.prim_path", one=not on_many)
    if isinstance(cfg, theirs.ContactSensorCfg):
        return recast(
            ours.ContactSensorCfg,
            cfg,
            history_length=cfg.history_length or 1,
            force_threshold=first(cfg.force_threshold, ours.ContactSensorCfg.force_threshold),
            filter=prims.targets(cfg.filter_prim_paths_expr, f"{path}.filter_prim_paths_expr"),
            **place,
        )
    if isinstance(cfg, theirs.RayCasterCfg):
        targets = prims.targets(cfg.mesh_prim_paths, f"{path}.mesh_prim_paths")
        return recast(rays.RayCasterCfg, cfg, targets=targets, **place)
    if isinstance(cfg, theirs.FrameTransformerCfg):
        at = f"{path}.target_frames"
        given = [
            require(each, theirs.FrameTransformerCfg.FrameCfg, at) for each in require(cfg.target_frames, list, at)
        ]
        frames = [recast(ours.FrameTransformerCfg.FrameCfg, each, **prims.bodies(each.prim_path, at)) for each in given]
        return recast(ours.FrameTransformerCfg, cfg, target_frames=frames, **place)
    if isinstance(cfg, theirs.JointWrenchSensorCfg):
        return recast(ours.JointWrenchSensorCfg, cfg, **place)
    return recast(ours.ImuCfg, require(cfg, theirs.ImuCfg, path), **place)
