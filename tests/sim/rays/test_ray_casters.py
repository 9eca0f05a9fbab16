import numpy as np
import pytest
import torch
from ray_scenes import ROUGH, ZOO, mujoco_rays, put, rotated, scene_cfg, stir, thing

import workbench as wb
from workbench import mdp

from support.helpers import Obs, Reward, close, counting, group, step

LIDAR = wb.LidarPatternCfg(
    channels=12, vertical_fov_range=(-50.0, 30.0), horizontal_fov_range=(-180.0, 180.0), horizontal_res=4.0
)
GRID = wb.GridPatternCfg(resolution=0.1, size=(1.6, 1.0))
ONE_RAY = wb.GridPatternCfg(resolution=1.0, size=(0.0, 0.0))
HIGH = wb.RayCasterCfg.OffsetCfg(pos=(0.0, 0.0, 20.0))


def lidar_directions():
    up, around = np.radians(np.meshgrid(np.linspace(-50, 30, 12), np.arange(-180, 180, 4), indexing="ij"))
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=2).reshape(-1, 3)


@pytest.mark.parametrize("terrain", [wb.TerrainCfg(), ROUGH], ids=["plane", "rough"])
def test_a_lidar_and_a_grid_hit_what_rays_in_mujoco_hit(make, engine, terrain):
    sees = {"targets": ["terrain", "zoo"], "max_distance": 30.0}
    wide = wb.GridPatternCfg(resolution=0.25, size=(7.0, 7.0))
    sensors = {
        "lidar": wb.RayCasterCfg(pattern_cfg=LIDAR, **sees),
        "grid": wb.RayCasterCfg(pattern_cfg=wide, offset=HIGH, ray_alignment="world", **sees),
    }
    env = make(scene_cfg(sensors, {"zoo": wb.ArticulationCfg(source=ZOO)}, terrain, engine), 3)
    stir(env)
    step(env, 6)
    assert len(env.graphs) == 1
    y, x = np.mgrid[-3.5:3.51:0.25, -3.5:3.51:0.25].reshape(2, -1)
    for index, pose in enumerate(env.scene["robot"].data.root_link_pose_w.numpy()):
        rays = {
            "lidar": (pose[:3], rotated(pose[3:], lidar_directions())),
            "grid": (pose[:3] + np.stack([x, y, 20.0 + 0 * x], axis=1), np.tile([0.0, 0.0, -1.0], (len(x), 1))),
        }
        for name, (starts, directions) in rays.items():
            expected, bodies = mujoco_rays(env, index, starts, directions)
            hit, data = expected <= 30.0, env.scene[name].data
            assert {"terrain", "zoo/wheel", "zoo/rim"} <= set(bodies)
            close(data.ray_distances.numpy()[index], np.where(hit, expected, np.inf), atol=3e-4)
            points = starts + np.where(hit, expected, 0.0)[:, None] * directions
            close(data.ray_hits_w.numpy()[index, hit], points[hit], atol=3e-4)
            assert (data.ray_hits_w.numpy()[index, ~hit] == np.inf).all()


def test_a_grid_from_above_gives_the_height_scan_even_on_the_seams_of_the_terrain(make):
    sensors = {
        "rays": wb.RayCasterCfg(pattern_cfg=GRID, offset=HIGH, ray_alignment="yaw"),
        "scan": wb.HeightScanSensorCfg(),
    }
    terms = {name: Obs(func=mdp.height_scan, params={"sensor_cfg": wb.SceneEntityCfg(name)}) for name in sensors}
    env = make(scene_cfg(sensors, terrain=ROUGH, observations=group(**terms)), 10)
    put(env, pos=(1.13, 0.71, 1.0), rpy=(0.3, -0.2, 0.7))
    of_rays, of_scan = step(env)[0]["policy"].chunk(2, dim=1)
    close(of_rays, of_scan, atol=1e-4)
    assert of_scan.std() > 0.05
    put(env, pos=(2.0, 2.0, 1.0))  # the rays run along the edges of tiles and of triangles
    assert env.scene["rays"].data.ray_hits_w.torch.isfinite().all()


def test_the_alignments_and_the_offset_place_the_rays_as_in_isaac_lab(make):
    offset = wb.RayCasterCfg.OffsetCfg(pos=(1.0, 0.0, 0.5), rot=(0.0, -np.sin(0.1), 0.0, np.cos(0.1)))
    sensors = {
        name: wb.RayCasterCfg(pattern_cfg=ONE_RAY, offset=offset, ray_alignment=name)
        for name in ("base", "yaw", "world")
    }
    sensors["yx"] = wb.RayCasterCfg(pattern_cfg=wb.GridPatternCfg(resolution=1.0, size=(1.5, 1.0), ordering="yx"))
    env = make(scene_cfg(sensors), 1)
    close(env.scene["yx"].data.ray_hits_w.torch[0, :, :2], [(-0.75, -0.5), (-0.75, 0.5), (0.25, -0.5), (0.25, 0.5)])
    put(env, pos=(0.0, 0.0, 2.0), rpy=(0.0, -0.3, np.pi / 2))
    ahead, up = np.cos(0.3) - 0.5 * np.sin(0.3), 2.0 + np.sin(0.3) + 0.5 * np.cos(0.3)
    close(env.scene["base"].data.ray_hits_w, (0.0, ahead + up * np.tan(0.5), 0.0))
    close(env.scene["yaw"].data.ray_hits_w, (2.5 * np.tan(0.2), 1.0, 0.0))
    close(env.scene["world"].data.ray_hits_w, (1.0 + 2.5 * np.tan(0.2), 0.0, 0.0))
    close(env.scene["base"].data.pos_w, (0.0, 0.0, 2.0))
    close(env.scene["base"].data.quat_w, env.scene["robot"].data.root_quat_w.torch)


def test_a_small_sphere_is_measured_from_far_above_and_far_from_the_origin(make):
    pattern = wb.GridPatternCfg(resolution=1 / 128, size=(1 / 64, 0.0))
    sensors = {"rays": wb.RayCasterCfg(pattern_cfg=pattern, offset=HIGH, targets="pea")}
    cfg = scene_cfg(sensors, {"pea": thing("sphere", (0.01,), (0.0, 0.0, 0.5))})
    cfg.scene.env_spacing = 4096.0
    env = make(cfg)
    assert env.scene.env_origins[:, :2].abs().min() == 2048.0
    side = np.sqrt(0.01**2 - 128.0**-2)
    close(env.scene["rays"].data.ray_distances, 20.5 - np.array([side, 0.01, side]), atol=1e-5, rtol=0.0)


def test_rays_hit_only_their_targets_and_a_miss_is_no_blow_up(make, mode):
    ahead = wb.GridPatternCfg(resolution=1.0, size=(0.0, 0.0), direction=(2.0, 0.0, 0.0))
    choices = {"all": ["robot", "near", "far"], "behind": "far/obj.*", "ground": "terrain"}
    sensors = {name: wb.RayCasterCfg(pattern_cfg=ahead, targets=targets) for name, targets in choices.items()}
    sensors["short"] = wb.RayCasterCfg(pattern_cfg=ahead, targets="far", max_distance=2.0)
    assets = {"near": thing("box", (0.2, 1.0, 1.0), (1.0, 0.0, 1.0)), "far": thing("sphere", (0.5,), (3.0, 0.0, 1.0))}
    on_ground = {"sensor_cfg": wb.SceneEntityCfg("ground")}
    cfg = scene_cfg(sensors, assets, observations=group(scan=Obs(func=mdp.height_scan, params=on_ground)))
    cfg.rewards["height"] = Reward(func=mdp.base_height_l2, weight=1.0, params={"target_height": 0.5, **on_ground})
    env = make(cfg, 2, modes=mode)
    watch = wb.NanWatch(env)
    observations = step(env, 2)[0]
    for name, distance in {"all": 0.9, "behind": 2.5, "ground": np.inf, "short": np.inf}.items():
        close(env.scene[name].data.ray_distances, distance)
    close(observations["policy"], 10.0 - 0.5)
    close(env.reward_manager.get_term("height"), 0.0)
    assert watch.report() is None


def test_drift_is_drawn_for_each_episode_and_follows_snapshots(make):
    drifts = {"drift_range": (0.1, 0.2), "ray_cast_drift_range": {"x": (1.0, 2.0), "z": (-0.3, -0.2)}}
    env = make(scene_cfg({"rays": wb.RayCasterCfg(pattern_cfg=ONE_RAY, ray_alignment="yaw", **drifts)}), 8)
    data = env.scene["rays"].data

    def drawn():
        put(env, rpy=(0.0, 0.0, np.pi / 2))
        of_sensor = data.pos_w.torch - env.scene["robot"].data.root_pos_w.torch
        aside = data.ray_hits_w.torch[:, 0] - data.pos_w.torch
        return torch.cat([of_sensor, aside[:, :2], data.ray_hits_w.torch[:, 0, 2:]], dim=1).cpu()

    first, start = drawn(), env.snapshot()
    low, high = torch.tensor([(0.1, 0.2)] * 3 + [(0.0, 0.0), (1.0, 2.0), (-0.3, -0.2)]).T
    assert ((first >= low - 1e-5) & (first <= high + 1e-5)).all() and len(first[:, :3].unique()) == 24
    step(env, 3)
    close(drawn(), first)
    env.reset(env_ids=[2])
    second = drawn()
    assert ((second - first).abs().amax(dim=1) > 1e-3).tolist() == [index == 2 for index in range(8)]
    env.restore(start)
    close(drawn(), first)
    env.reset(env_ids=[2])
    close(drawn(), second)


def test_a_step_with_rays_is_one_graph_and_keeps_a_reading_for_its_period(make, device):
    env = make(scene_cfg({"rays": wb.RayCasterCfg(pattern_cfg=ONE_RAY, update_period=0.03)}), 2)
    env.scene["robot"].write_root_velocity_to_sim_index(root_velocity=[0.0, 0.0, 1.0, 0.0, 0.0, 0.0])
    seen = [(step(env), float(env.scene["rays"].data.ray_distances.torch[0]))[1] for _ in range(6)]
    close(seen, [1.0, 1.0, 1.03, 1.03, 1.03, 1.06])
    with counting(device) as counts:
        step(env)
    assert (counts["graphs"], counts["kernels"], counts["syncs"]) == (1, 0, 0)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"targets": "tabel"}, "Unknown target 'tabel'.* Known: terrain, robot"),
        ({"targets": "terrain/top"}, "Unknown target 'terrain/top'"),
        ({"targets": "robot/foot"}, "matches no body. The names are: object"),
        ({"targets": []}, "one or more of terrain, robot"),
        ({"body_names": "head"}, "The names are: object"),
        ({"ray_alignment": "pitch"}, "Known: base, yaw, world"),
        ({"max_distance": 0.0}, "max_distance must be above 0"),
        ({"drift_range": (1.0, 0.0)}, "low <= high"),
        ({"ray_cast_drift_range": {"yaw": (0.0, 1.0)}}, "Known: x, y, z"),
        ({"pattern_cfg": "grid"}, "GridPatternCfg"),
        ({"pattern_cfg": GRID.replace(resolution=1e-30)}, "at most 1,048,576 rays"),
        ({"pattern_cfg": GRID.replace(direction=(0, 0, 0))}, "length of direction"),
        ({"pattern_cfg": GRID.replace(ordering="ij")}, "Known: xy, yx"),
        ({"pattern_cfg": LIDAR.replace(horizontal_res=1e-320)}, "at most 1,048,576 rays"),
        ({"pattern_cfg": LIDAR.replace(channels=0)}, "channels"),
        ({"pattern_cfg": LIDAR.replace(vertical_fov_range=(0.0, 100.0))}, "within ±90 degrees"),
    ],
)
def test_a_wrong_ray_caster_is_refused(make, fields, message):
    with pytest.raises(wb.ConfigError, match=f"(?s){message}"):
        make(scene_cfg({"rays": wb.RayCasterCfg(**{"pattern_cfg": GRID, **fields})}))


def test_a_scene_without_ground_has_no_terrain_to_hit(make):
    with pytest.raises(wb.ConfigError, match=r"Sensor 'rays': Unknown target 'terrain'\. Known: robot"):
        make(scene_cfg({"rays": wb.RayCasterCfg(pattern_cfg=GRID)}, terrain=None))
