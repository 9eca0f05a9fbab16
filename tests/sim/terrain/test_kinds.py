"""Every kind of tile has the shape that its config states, and the solver and the height scan agree on it."""

import mujoco
import numpy as np
import pytest
import trimesh

import workbench as wb
from workbench import terrains as t
from workbench.tasks.config_files import with_assignment

from support.helpers import box_cfg, close, step


def ramp(difficulty, cfg):
    mesh = trimesh.convex.convex_hull([(x, y, z * x / 8.0) for x in (1, 7) for y in (1, 7) for z in (-1, difficulty)])
    return [mesh], (4.0, 4.0, 0.5 * difficulty)


EVERY_KIND = {
    **{name: getattr(t, name)() for name in t.__all__ if name.startswith(("Hf", "Mesh")) and "File" not in name},
    "stairs with holes": t.MeshInvertedPyramidStairsTerrainCfg(holes=True, border_width=0.5),
    "grid with holes": t.MeshRandomGridTerrainCfg(holes=True),
    "map": t.HeightMapTerrainCfg(source=np.random.default_rng(0).uniform(0.0, 0.3, (7, 9))),
    "ramp": t.SubTerrainBaseCfg(function=ramp),
}


def scattered(ground, count):
    """`count` random spots on each tile."""
    columns = ground.terrain.cfg.num_cols
    spots = np.random.default_rng(0).uniform(-0.5, 0.5, (columns, count, 2))
    spots[..., 1] += np.arange(columns)[:, None] - (columns - 1) / 2.0
    return spots.reshape(-1, 2) * ground.terrain.cfg.size


@pytest.mark.parametrize("layout", [{}, {"size": (12.0, 8.0), "resolution": 0.17, "border_width": 1.0}])
def test_the_height_scan_is_what_a_ray_in_mujoco_hits_on_every_kind(probes, layout):
    ground = probes(EVERY_KIND, difficulty_range=(0.5, 1.0), **layout)
    spots = np.concatenate([scattered(ground, 150), ground.origins[0, :, :2] + 1e-3])
    heights, (model, data) = ground.heights(spots), ground.env.scene.to_mujoco(0)
    starts = np.column_stack([spots, np.full(len(spots), 20.0)]) - ground.origins[0, 0]
    rays = [mujoco.mj_ray(model, data, start, np.array([0.0, 0.0, -1.0]), None, 1, 1, None) for start in starts]
    # Within a twentieth of a millimetre of a wall, either of its two heights is right.
    clear = np.abs(ground.heights(spots + 5e-5) - ground.heights(spots - 5e-5)) < 0.01
    assert (~clear).sum() <= 3
    close(heights[clear], 20.0 - np.array(rays)[clear], atol=2e-4, rtol=0.0)
    above_ground = ground.origins[0, :, 2] - heights[-len(EVERY_KIND) :]
    assert above_ground.min() > -1e-3 and np.median(above_ground) < 1e-3


def test_a_ball_rests_on_every_kind_falls_into_holes_and_is_never_flung(probes, engine):
    ground = probes(EVERY_KIND, count=6 * len(EVERY_KIND), engine=engine, difficulty_range=(1.0, 1.0))
    spots, gap = scattered(ground, 6), list(EVERY_KIND).index("MeshGapTerrainCfg")
    spots[6 * gap] = ground.origins[0, gap, :2] + (0.8, 0.0)
    around = ground.heights(spots[:, None] + 0.04 * (np.indices((3, 3)).reshape(2, -1).T - 1)).reshape(-1, 9)
    level, start = np.ptp(around, axis=1) < 1e-6, around.max(axis=1) + 0.04
    start[6 * gap] = 0.04
    ground.put(np.column_stack([spots, start]))
    data = ground.ball.data
    for _ in range(45):
        step(ground.env, 10)
        height, speed = data.root_pos_w.numpy()[:, 2], np.linalg.norm(data.root_lin_vel_w.numpy(), axis=1)
        # No ball gains energy [m of height].
        assert (height + speed**2 / (2.0 * 9.81) < start + 0.01).all()
    assert level.sum() > 60 and around[6 * gap, 4] == -2.0
    close(height[level] - around[level, 4], 0.03, atol=2e-3)
    # Landing on a seam can set a ball rolling slowly, and nothing brakes it.
    assert speed[level].max() < 0.05
    assert ground.env.scene.overflows() == []


def test_walls_stop_a_ball_and_it_rolls_under_a_ring_and_over_seams(probes, engine):
    ground = probes(EVERY_KIND, count=5, engine=engine, difficulty_range=(1.0, 1.0))
    names = ("MeshPit", "MeshRails", "HfInvertedPyramidStairs", "MeshFloatingRing", "MeshPlane")
    origins = ground.origins[0, [list(EVERY_KIND).index(f"{name}TerrainCfg") for name in names]]
    ground.put(origins + np.array([[0.0, y, 0.03] for y in (0.3, 0.3, 0.2, 0.3, -3.7)]))
    ground.ball.write_root_velocity_to_sim_index([[0.0, v, 0.0, -v / 0.03, 0.0, 0.0] for v in (0.5, 0.5, 0.5, 1, -1)])
    step(ground.env, 300)
    moved = ground.ball.data.root_pos_w.numpy() - origins
    close(moved[:, 2], 0.03, atol=2e-3)
    close(moved[:, 1], [0.47, 0.47, 0.37, 0.9, -4.3], atol=0.03)


# The heights at these distances along x from the middle of the tile, at half the difficulty.
PROFILES = [
    (t.MeshPyramidStairsTerrainCfg(step_height_range=(0.1, 0.3), step_width=0.5, platform_width=3.0, border_width=1.0),
     {0.0: 1.0, 0.9: 1.0, 1.1: 0.8, 2.4: 0.4, 2.9: 0.2, 3.1: 0.0}),
    (t.MeshInvertedPyramidStairsTerrainCfg(step_height_range=(0.1, 0.3), step_width=1.0, platform_width=3.0),
     {0.0: -0.8, 1.1: -0.6, 3.9: -0.2}),
    (t.HfPyramidStairsTerrainCfg(step_height_range=(0.1, 0.3), step_width=1.0, platform_width=2.0),
     {0.0: 0.6, 1.1: 0.4, 2.9: 0.2, 3.1: 0.0}),
    (t.HfPyramidSlopedTerrainCfg(slope_range=(0.0, 0.4), platform_width=2.0),
     {0.0: 0.79 * (29 / 39) ** 2, 2.6: 0.79 / 3.0, 3.9: 0.0}),
    (t.HfInvertedPyramidSlopedTerrainCfg(slope_range=(0.0, 0.4), platform_width=2.0), {2.6: -0.79 / 3.0}),
    (t.MeshGapTerrainCfg(gap_width_range=(0.2, 0.6)), {0.49: 0.0, 0.51: -2.0, 0.89: -2.0, 0.91: 0.0}),
    (t.MeshPitTerrainCfg(pit_depth_range=(0.2, 0.4), double_pit=True), {0.49: -0.6, 0.51: -0.3, 2.59: -0.3, 2.61: 0.0}),
    (t.MeshBoxTerrainCfg(box_height_range=(0.2, 0.4), platform_width=2.0), {0.99: 0.3, 1.01: 0.0}),
    (t.MeshRailsTerrainCfg(rail_height_range=(0.1, 0.3), rail_thickness_range=(0.1, 0.3)),
     {0.49: 0.0, 0.51: 0.2, 0.61: 0.0, 2.59: 0.0, 2.89: 0.2, 2.91: 0.0}),
    (t.MeshFloatingRingTerrainCfg(ring_width_range=(0.2, 0.6), ring_height_range=(0.4, 0.8)),
     {0.49: 0.0, 0.51: 0.7, 0.89: 0.7, 0.91: 0.0}),
]  # fmt: skip


def test_the_kinds_without_chance_have_the_heights_that_their_fields_give(probes):
    ground = probes({str(k): kind for k, (kind, _) in enumerate(PROFILES)}, difficulty_range=(0.5, 0.5))
    for origin, (_, profile) in zip(ground.origins[0], PROFILES, strict=True):
        close(ground.heights([(origin[0] + x, origin[1]) for x in profile]), list(profile.values()))


def test_the_random_kinds_and_the_waves_stay_within_their_fields(probes):
    kinds = [
        t.HfDiscreteObstaclesTerrainCfg(obstacle_height_range=(0.0, 0.4)),
        t.HfDiscreteObstaclesTerrainCfg(obstacle_height_range=(0.0, 0.4), obstacle_height_mode="fixed"),
        t.HfRandomUniformTerrainCfg(noise_range=(0.02, 0.1), noise_step=0.04),
        t.HfSteppingStonesTerrainCfg(stone_width_range=(0.2, 0.6), stone_distance_range=(0.0, 0.4), holes_depth=-1.0),
        t.MeshRandomGridTerrainCfg(grid_height_range=(0.1, 0.3)),
        t.HfWaveTerrainCfg(amplitude_range=(0.0, 0.4), num_waves=3),
    ]
    ground = probes({str(k): kind for k, kind in enumerate(kinds)}, count=400, difficulty_range=(0.5, 0.5))
    lattice = 0.1 * (np.indices((77, 77)).reshape(2, -1).T - 38)
    choice, fixed, noise, _, grid, waves = (ground.heights(o[:2] + lattice).round(4) for o in ground.origins[0])
    assert (set(choice), set(fixed), set(noise)) == ({-0.2, -0.1, 0.0, 0.1, 0.2}, {0.0, 0.2}, {0.02, 0.06, 0.1})
    stones = ground.heights(ground.origins[0, 3, :2] + np.random.default_rng(0).uniform(-3.9, 3.9, (2000, 2)))
    close((stones > -1.0).mean(), (0.4 / 0.6) ** 2, atol=0.04)
    close([np.abs(stones[stones > -1.0]).max(), stones.min()], [0.03, -1.0], atol=0.002)
    close([grid.min(), grid.max(), waves.min(), waves.max()], [-0.2, 0.2, -0.2, 0.2], atol=0.01)
    along = waves.reshape(77, 77)[:, 0]
    assert ((along[1:-1] > along[:-2]) & (along[1:-1] >= along[2:])).sum() == 3


def boxes_of(**proportions):
    """Kinds whose origin is as high as their name says in its whole part, and as their difficulty in the rest."""
    return {
        name: t.MeshBoxTerrainCfg(proportion=share, box_height_range=(k, k + 1))
        for k, (name, share) in enumerate(proportions.items())
    }


def test_kinds_share_the_columns_by_proportion_and_get_harder_row_by_row(probes):
    kinds = boxes_of(a=0.2, b=0.0, c=0.5, d=0.3) | {"off": None}
    which, difficulty = np.divmod(probes(kinds, num_rows=4, num_cols=10).origins[..., 2], 1.0)
    close(which, [0, 0, 2, 2, 2, 2, 2, 3, 3, 3])
    close(np.floor(4.0 * difficulty).T, [0, 1, 2, 3])


def test_without_the_curriculum_tiles_are_drawn_by_proportion_from_the_seed(probes):
    options = {"num_rows": 20, "num_cols": 20, "curriculum": False, "difficulty_range": (0.25, 0.75), "count": 1}
    first, again, other = (probes(boxes_of(a=3, b=1), seed=seed, **options).origins[..., 2] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()
    close([(first > 1.0).mean(), (first[0] % 1.0).mean()], [0.25, 0.5], atol=0.07)
    close([(first % 1.0).min(), (first % 1.0).max()], [0.25, 0.75], atol=0.01)


@pytest.mark.parametrize(
    ("terrain", "expected"),
    [
        ({"num_rows": 10, "num_cols": 10, "border_width": 8.0}, (-1.541, -16.85954)),
        (
            {"num_rows": 3, "num_cols": 7, "size": (5.0, 7.0), "resolution": 0.25, "seed": 4, "max_noise": 0.2},
            (0.14847, -7.48193),
        ),
    ],
)
def test_the_kinds_of_release_1_have_its_heights(probes, terrain, expected):
    """`expected` is from release 1: the origins' heights, and samples 1 m apart, summed with random weights."""
    ground = probes(count=2000, **terrain)
    xs, ys = (np.arange(0.5 - half, half, 1.0) for half in ground.terrain.half_extents)
    spots = np.stack(np.meshgrid(xs, ys, indexing="ij"), axis=2)
    for heights, total in zip((ground.origins[..., 2].ravel(), ground.heights(spots)), expected, strict=True):
        close(heights @ np.random.default_rng(0).normal(size=len(heights)), total, atol=1e-3, rtol=0.0)


def test_kinds_are_chosen_by_name(probes):
    ground = probes(kinds=("stairs_down", "pit", "box"), num_rows=2, num_cols=3)
    close(ground.origins[..., 2], [[0.42, -0.225, 0.225], [0.84, -0.4, 0.4]])


def test_every_field_of_every_kind_goes_through_yaml_and_set(tmp_path):
    cfg = box_cfg()
    cfg.scene.terrain = wb.TerrainCfg(terrain_type="generator", sub_terrains=dict(EVERY_KIND))
    cfg.scene.terrain.sub_terrains["file"] = t.MeshFileTerrainCfg(
        mesh_path="hill.obj", flat_patch_sampling={"init_pos": t.FlatPatchSamplingCfg()}
    )
    edited = cfg
    for setting in (
        "MeshGapTerrainCfg.gap_width_range=[0.3, 0.7]",
        "MeshPitTerrainCfg.double_pit=true",
        "HfRandomUniformTerrainCfg.downsampled_scale=0.2",
        "HfWaveTerrainCfg=null",
        "ramp.proportion=2",
        "file.flat_patch_sampling.init_pos.patch_radius=[0.1, 0.2]",
    ):
        edited = with_assignment(edited, f"scene.terrain.sub_terrains.{setting}")
    wb.save_config(edited, tmp_path / "cfg.yaml")
    loaded = wb.load_config(cfg, tmp_path / "cfg.yaml")
    assert loaded.to_dict() == edited.to_dict() != cfg.to_dict()
    assert loaded.scene.terrain.sub_terrains["MeshGapTerrainCfg"].gap_width_range == (0.3, 0.7)
    for code in ("file.mesh_path", "ramp.function", "map.source"):
        with pytest.raises(wb.ConfigError, match="only in Python"):
            with_assignment(cfg, f"scene.terrain.sub_terrains.{code}=other")


@pytest.mark.parametrize(
    ("kind", "terrain", "message"),
    [
        (None, {"kinds": ("gaps",)}, "gaps.*'?gap"),
        ("gap", {}, "'mine'.*config from workbench.terrains"),
        (t.MeshGapTerrainCfg, {}, "'mine'.*config from workbench.terrains"),
        (t.SubTerrainBaseCfg(), {}, r"function of \(difficulty, cfg\)"),
        (t.MeshGapTerrainCfg(proportion=0.0), {}, "proportion above 0"),
        (t.MeshGapTerrainCfg(gap_width_range=0.3), {}, "gap_width_range must hold 2 numbers"),
        (t.MeshGapTerrainCfg(platform_width=9.0), {}, "does not fit on a tile of 8 m"),
        (t.MeshGapTerrainCfg(size=(4.0, 4.0)), {}, "the terrain's size"),
        (t.MeshGapTerrainCfg(), {"max_slope": 0.1}, "takes the place of max_slope"),
        (t.MeshGapTerrainCfg(), {"difficulty_range": (0.0, 2.0)}, "difficulty_range"),
        (t.HfDiscreteObstaclesTerrainCfg(obstacle_height_mode="fix"), {}, "fixed"),
        (t.HfDiscreteObstaclesTerrainCfg(num_obstacles=10**9), {}, "at most 4,096 boxes"),
        (t.MeshRandomGridTerrainCfg(grid_width=0.01), {}, "at most 4,096 boxes"),
        (t.MeshRandomGridTerrainCfg(), {"num_rows": 100, "num_cols": 100, "resolution": 1.0}, "at most .* boxes"),
        (t.HfWaveTerrainCfg(border_width=3.95), {}, "inside its border"),
    ],
)
def test_a_senseless_terrain_is_refused(probes, kind, terrain, message):
    with pytest.raises(wb.ConfigError, match=message):
        probes(kind, **terrain)


def test_a_plane_refuses_sub_terrains(make):
    cfg = box_cfg()
    cfg.scene.terrain.sub_terrains["gap"] = t.MeshGapTerrainCfg()
    with pytest.raises(wb.ConfigError, match="terrain_type='generator'"):
        make(cfg)
