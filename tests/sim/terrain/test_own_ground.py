"""A user's own function, height map or mesh becomes the ground that it describes, or is refused."""

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

import workbench as wb
from workbench import terrains as t

from support.helpers import close

SPOTS = np.random.default_rng(0).uniform(-3.9, 3.9, (200, 2))
# Indexed [x, y]: from 0 to 1, twice as steep along x as along y.
SLANT = np.add.outer(2.0 * np.arange(6), np.arange(6)) / 15.0
SLANT_AT_SPOTS = (SPOTS + 4.0) @ (2.0, 1.0) / 24.0


def block(low, high):
    return trimesh.creation.box(bounds=[low, high])


def test_a_function_gets_the_difficulty_and_its_own_config(probes):
    @wb.configclass
    class Slanted(t.SubTerrainBaseCfg):
        function = lambda difficulty, cfg: torch.tensor(SLANT * difficulty * cfg.rise * cfg.size[0])  # noqa: E731
        rise: float = 0.25

    close(probes(Slanted(), difficulty_range=(0.3, 0.3)).heights(SPOTS), 0.6 * SLANT_AT_SPOTS)


def test_the_seed_decides_what_a_function_draws_from_numpy(probes):
    kind, before = t.SubTerrainBaseCfg(function=lambda *_: np.random.rand(3, 3)), np.random.get_state()[1].copy()
    first, again, other = (probes(kind, num_rows=2, seed=seed).origins[:, 0, 2] for seed in (1, 1, 2))
    assert (first == again).all() and len({*first, *other}) == 4
    assert (np.random.get_state()[1] == before).all()


def test_blocks_from_a_function_keep_their_sharp_edges_and_holes(probes):
    meshes = [block((0, 0, -1), (6.03, 8, 0)), block((1.01, 1.02, 0), (2.07, 3, 0.4))]
    ground = probes(t.SubTerrainBaseCfg(function=lambda *_: (meshes, np.array([1.5, 2.0, 0.4]))))
    close(ground.origins, [-2.5, -2.0, 0.4])
    xs = np.array([1.005, 1.015, 2.065, 2.075, 6.025, 6.035]) - 4.0
    close(ground.heights([(x, -2.0) for x in xs]), [0.0, 0.4, 0.4, 0.0, 0.0, -3.0])


def image(array):
    return Image.fromarray(np.ascontiguousarray(array.T[::-1]))


MAPS = {
    "map.npy": lambda path: np.save(path, np.asfortranarray(SLANT.astype(">f4"))),
    "grey.png": image(np.rint(SLANT * 255).astype(np.uint8)).save,
    "rgba.PNG": image(np.rint(SLANT * 255).astype(np.uint8)).convert("RGBA").save,
    "palette.png": image(np.rint(SLANT * 255).astype(np.uint8)).convert("P").save,
    "deep.png": image(np.rint(SLANT * 65535).astype(np.uint16)).save,
    "float.tif": image(SLANT.astype(np.float32)).save,
}


def test_a_height_map_is_the_same_in_every_format(probes, tmp_path):
    sources = {name: tmp_path / name for name in MAPS}
    for name, path in sources.items():
        MAPS[name](path)
    sources["list"] = SLANT.tolist()
    kinds = {name: t.HeightMapTerrainCfg(source=s, height_scale_range=(1.0, 3.0)) for name, s in sources.items()}
    ground = probes(kinds, difficulty_range=(0.5, 0.5))
    for origin in ground.origins[0]:
        close(ground.heights(origin[:2] + SPOTS), 2.0 * SLANT_AT_SPOTS)


def test_a_mesh_is_centred_and_keeps_its_hollows_in_every_format(probes, tmp_path):
    valley = [(x + 30.0, y, 0.25 * abs(x)) for x in (-2.0, 0.0, 2.0) for y in (0.0, 6.0)]
    mesh, kinds = trimesh.Trimesh(valley, [(0, 2, 3), (0, 3, 1), (2, 5, 4), (2, 3, 5)]), {}
    for suffix in ("obj", "stl", "ply", "off", "glb"):
        mesh.export(tmp_path / f"valley.{suffix}")
        kinds[suffix] = t.MeshFileTerrainCfg(mesh_path=tmp_path / f"valley.{suffix}")
    lines = [line for line in (tmp_path / "valley.obj").read_text().splitlines() if line.startswith(("v", "f"))]
    (tmp_path / "typed.OBJ").write_text("\r\n  ".join(lines).replace("f ", "f\t"), encoding="utf-8-sig")
    ground = probes(kinds | {"typed": t.MeshFileTerrainCfg(mesh_path=str(tmp_path / "typed.OBJ"))})
    close(ground.origins[..., 2], 0.0)
    for origin in ground.origins[0]:
        inside = (np.abs(SPOTS) < (2.0, 3.0)).all(axis=1)
        close(ground.heights(origin[:2] + SPOTS), 0.25 * np.abs(SPOTS[:, 0]) * inside, atol=1e-4)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(2**27 + 1)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("missing.png", lambda path: None, "No such file"),
        ("map.jpg", lambda path: None, r"\.npy, \.png"),
        ("empty.npy", lambda path: path.touch(), "is empty"),
        ("large.npy", sparse, "128 MiB"),
        ("wide.png", Image.new("1", (5000, 5000)).save, "at most 16,777,216 heights"),
        ("text.png", lambda path: path.write_text("1 2\n3 4"), "Cannot read"),
        ("colour.png", Image.new("RGB", (4, 4), "red").save, "must be grey"),
        ("pickle.npy", lambda path: np.save(path, np.array([[None] * 2] * 2)), "Cannot read"),
        ("row.npy", lambda path: np.save(path, np.zeros(5)), r"shape \(5,\)"),
        ("void.npy", lambda path: np.save(path, [[0.0, 0.0], [np.nan, 0.0]]), r"nan at \[1, 0\]"),
        ("millimetres.stl", block((0, 0, 0), (4000, 4000, 100)).export, "must be in metres"),
        ("points.obj", lambda path: path.write_text("v 0 0 0\nv 1 1 0\n"), "faces|triangles"),
    ],
)
def test_a_file_that_is_no_ground_is_refused(probes, tmp_path, name, write, message):
    write(path := tmp_path / name)
    is_mesh = path.suffix in (".stl", ".obj")
    with pytest.raises(wb.ConfigError, match=message) as caught:
        probes(t.MeshFileTerrainCfg(mesh_path=path) if is_mesh else t.HeightMapTerrainCfg(source=path))
    assert name in str(caught.value)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda difficulty, cfg: 1 / 0, "'mine'.*failed at the difficulty.*ZeroDivisionError"),
        (lambda difficulty, cfg: None, "array of numbers"),
        (lambda difficulty, cfg: [[0.0, 1.0], [0.0]], "equally long"),
        (lambda difficulty, cfg: np.full((2, 2), np.inf), "must be finite"),
        (lambda difficulty, cfg: (np.zeros((2, 2)), (0.0, 0.0, 0.0)), "made of triangles"),
        (lambda difficulty, cfg: ([block((-4, -4, -1), (4, 4, 0))], (0.0, 0.0, 0.0)), "from .0, 0. to"),
    ],
)
def test_a_function_that_gives_no_ground_is_refused(probes, function, message):
    with pytest.raises(wb.ConfigError, match=message):
        probes(t.SubTerrainBaseCfg(function=function))
