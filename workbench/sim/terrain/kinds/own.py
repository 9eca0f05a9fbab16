"""The kinds that a user brings: a function, a height map or a mesh file."""

import io
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from workbench.sim.cfg import sub_terrains as cfgs
from workbench.sim.terrain.kinds.meshes import Mesh, tile_of_mesh
from workbench.sim.terrain.kinds.site import Site
from workbench.sim.terrain.kinds.smooth import resampled, tile_of_heights
from workbench.sim.terrain.tiles import Tile
from workbench.utils import checks
from workbench.utils.errors import ConfigError, describe

_MOST_BYTES, _MOST_SAMPLES, _MOST_FACES = 2**27, 2**24, 2_000_000
_HIGHEST = 1000.0  # above and below 0 [m]
_OVERHANG = 1.0  # how far a function's mesh may pass its tile, at whose edge it is cut off [m]
_HEIGHT_MAPS = (".npy", ".png", ".tif", ".tiff")
_MESHES = (".obj", ".stl", ".ply", ".off", ".glb")


def _file(name: str, value: Any, suffixes: tuple[str, ...]) -> Path:
    if not isinstance(value, str | Path):
        raise ConfigError(f"{name} must be the path of a file, got {value!r}.")
    path = Path(value).expanduser()
    if path.suffix.lower() not in suffixes:
        raise ConfigError(f"{name} must end in one of {', '.join(suffixes)}, got '{path}'.")
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot read '{path}': {getattr(error, 'strerror', error)}.") from None
    if not path.is_file() or not size:
        raise ConfigError(f"'{path}' is {'empty' if path.is_file() else 'not a file'}.")
    if size > _MOST_BYTES:
        raise ConfigError(f"'{path}' is past the limit of {_MOST_BYTES // 2**20} MiB for a terrain's file.")
    return path


def _read(path: Path, reader: Callable[[Path], Any]) -> Any:
    try:
        return reader(path)
    except ConfigError:
        raise
    except Exception as error:  # each format's reader fails in its own way
        raise ConfigError(f"Cannot read '{path}'. {describe(error)}") from None


def _require_grid(what: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or min(shape) < 2 or shape[0] * shape[1] > _MOST_SAMPLES:
        raise ConfigError(
            f"{what} must be a grid of at least 2 x 2 and at most {_MOST_SAMPLES:,} heights, got the shape {shape}."
        )


def _require_metres(what: str, values: np.ndarray) -> None:
    if not (sound := np.abs(values) <= _HIGHEST).all():
        first = np.unravel_index(sound.argmin(), sound.shape)
        raise ConfigError(
            f"{what} must be finite and within ±{_HIGHEST:,.0f} m, got {values[first]} at {list(map(int, first))}."
        )


def _heights(what: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    except ValueError:
        raise ConfigError(f"The rows of {what} must all be equally long.") from None
    if array.dtype.kind not in "biuf":
        raise ConfigError(f"Expected an array of numbers as {what}, got {value!r}.")
    _require_grid(what[0].upper() + what[1:], array.shape)
    return np.ma.filled(value.astype(float), np.nan) if np.ma.isMaskedArray(value) else array.astype(float)


def _read_image(path: Path) -> np.ndarray:
    """From 0 for black to 1 for white, or the numbers of a float image. x runs to the right, and y up."""
    from PIL import Image

    with Image.open(path) as image:
        _require_grid(f"'{path}'", image.size)
        if image.mode == "F" or image.mode.startswith("I;16"):
            return np.asarray(image)[::-1].T / (1.0 if image.mode == "F" else 65535.0)
        if image.mode == "I":
            raise ConfigError(f"'{path}' has signed or 32-bit integers. Save it with floats, or with 8 or 16 bits.")
        pixels = np.asarray(image.convert("RGBA"))
    if np.ptp(pixels[..., :3], axis=2).any() or pixels[..., 3].min() < 255:
        raise ConfigError(f"'{path}' has colours or transparent pixels. A height map must be grey and opaque.")
    return pixels[::-1, :, 0].T / 255.0


def _read_array(path: Path) -> np.ndarray:
    return np.lib.format.open_memmap(path, mode="r")


def height_map(cfg: cfgs.HeightMapTerrainCfg) -> Callable[[Site], Tile]:
    source, what = cfg.source, "source"
    if isinstance(source, str | Path):
        path = _file("source", source, _HEIGHT_MAPS)
        source, what = _read(path, _read_array if path.suffix.lower() == ".npy" else _read_image), f"'{path}'"
    heights = _heights(what, source)
    with np.errstate(all="ignore"):
        _require_metres(f"The scaled heights of {what}", heights * np.abs(cfg.height_scale_range).max())
    fitted = cache(lambda *counts: resampled(heights, np.array(counts), 1))
    return lambda site: tile_of_heights(site.half, fitted(*site.samples(site.size)) * site.at(cfg.height_scale_range))


def _joined(what: str, parts: list[Any]) -> Mesh:
    if not all(hasattr(part, "vertices") and hasattr(part, "faces") for part in parts):
        raise ConfigError(f"{what} must be made of triangles, got {parts!r}.")
    if not 0 < (count := sum(len(part.faces) for part in parts)) <= _MOST_FACES:
        raise ConfigError(f"{what} must have 1 to {_MOST_FACES:,} faces, got {count:,}.")
    corners = np.concatenate([np.asarray(part.vertices, float)[part.faces] for part in parts if len(part.faces)])
    if not np.isfinite(corners).all():
        raise ConfigError(f"{what} has a vertex that is not finite.")
    return Mesh(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))


def _read_mesh(path: Path) -> Mesh:
    import trimesh  # which takes a second

    source: Path | io.StringIO = path
    kind = path.suffix.lower()[1:]
    if kind == "obj":
        # trimesh would skip a vertex after a byte-order mark or an indent, and so join the wrong ones into faces.
        lines = trimesh.util.decode_text(path.read_bytes()).removeprefix("\ufeff").splitlines()
        source = io.StringIO("\n".join(" ".join(line.split()) for line in lines))
    return _joined(f"The mesh '{path}'", [trimesh.load_mesh(source, kind, process=False, skip_materials=True)])


def mesh_file(cfg: cfgs.MeshFileTerrainCfg) -> Callable[[Site], Tile]:
    mesh = _read(path := _file("mesh_path", cfg.mesh_path, _MESHES), _read_mesh)
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    extent = (high - low)[:2]
    if (extent > np.add(cfg.size or 0.0, 1e-3)).any() or extent.min() < 1e-2:
        raise ConfigError(
            f"The mesh '{path}' is {extent[0]:g} x {extent[1]:g} from above, and has to be from 1 cm up to the tile's "
            f"size, {cfg.size}. It must be in metres, with z up."
        )
    _require_metres(f"The lowest and the highest z of '{path}'", np.array([low[2], high[2]]))
    centred = Mesh(mesh.vertices - np.append((low + high)[:2] / 2.0, 0.0), mesh.faces)
    made: list[Tile] = []

    def make(site: Site) -> Tile:
        made[:] = made or [tile_of_mesh(centred, np.minimum(extent / 2.0, site.half), site)]
        return made[0]

    return make


def from_function(cfg: Any, site: Site) -> Tile:
    # As in Isaac Lab, the function may draw from NumPy's global generator. The terrain's seed then decides.
    state = np.random.get_state()
    np.random.seed(site.rng.integers(2**32))
    try:
        made = cfg.function(site.difficulty, cfg.replace())
    except Exception as error:
        raise ConfigError(f"Its function failed at the difficulty {site.difficulty:.3f}. {describe(error)}") from error
    finally:
        np.random.set_state(state)
    if not (isinstance(made, tuple) and len(made) == 2):
        heights = _heights("the function's result", made)
        _require_metres("The function's heights", heights)
        return tile_of_heights(site.half, resampled(heights, site.samples(site.size), 1))
    parts, origin = made[0], np.array(checks.vector("The function's origin", made[1], 3))
    mesh = _joined("The function's mesh", list(parts) if isinstance(parts, list | tuple) else [parts])
    _require_metres("The function's vertices", mesh.vertices)
    low, high = mesh.vertices[:, :2].min(axis=0), mesh.vertices[:, :2].max(axis=0)
    if (np.abs(np.array([low, high, origin[:2]]) - site.half) > site.half + _OVERHANG).any():
        raise ConfigError(
            f"The function's meshes and origin must lie from (0, 0) to the tile's size, {cfg.size}. The meshes reach "
            f"from {low.round(2).tolist()} to {high.round(2).tolist()}, and the origin is {origin.tolist()}."
        )
    tile = tile_of_mesh(Mesh(mesh.vertices - np.append(site.half, 0.0), mesh.faces), site.half, site)
    tile.origin_xy, tile.origin_height = origin[:2] - site.half, origin[2]
    return tile
