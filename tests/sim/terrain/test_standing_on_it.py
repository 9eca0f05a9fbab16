"""Generated terrain holds a robot as well in its far corner as in its middle, on both engines."""

import mujoco
import numpy as np
import pytest
import torch

import workbench as wb

from support.helpers import box_cfg, close, random_actions, step


def on_terrain(cfg, engine, **terrain):
    cfg.sim.engine, cfg.scene.terrain = engine, wb.TerrainCfg(terrain_type="generator", **terrain)
    return cfg


def move_to_tiles(env, tiles):
    origins = env.scene.terrain.tile_origins.torch
    env.scene.terrain.env_origins.assign(torch.stack([origins[tile] for tile in tiles]))
    env.reset()


def test_go1s_on_the_corner_tiles_are_as_slow_as_on_the_central_ones(make, engine):
    cfg = on_terrain(wb.task_cfg("Velocity-Rough-Go1"), engine).replace(curriculum={})
    env = make(cfg, 8)
    move_to_tiles(env, [(9, 9), (9, 0), (0, 9), (9, 8), (4, 4), (5, 5), (5, 4), (5, 3)])
    fastest = 0.0
    for action in random_actions(env, 100):
        env.step(action)
        fastest = max(fastest, env.scene["robot"].data.root_lin_vel_w.torch.norm(dim=1).max())
    assert fastest < 2.5


@pytest.mark.parametrize("kinds", [("flat",), ("flat", "slope_up", "slope_down", "stairs_up", "stairs_down")])
def test_a_box_set_down_on_level_ground_stays_put(make, engine, kinds):
    env = make(on_terrain(box_cfg(gravity=-9.81, height=0.0999), engine, kinds=kinds), 5)
    move_to_tiles(env, [(9, column) for column in range(5, 10)])
    for _ in range(100):
        step(env)
        assert env.scene["robot"].data.root_lin_vel_w.torch.norm(dim=1).max() < 0.02
    close(env.scene["robot"].data.root_pos_w.torch - env.scene.env_origins, [0.0, 0.0, 0.1], atol=1e-3)


def scattered_balls(make, engine, count, **terrain):
    cfg = on_terrain(box_cfg(gravity=-9.81, dt=0.002), engine, **terrain)
    cfg.scene.assets["robot"] = wb.RigidObjectCfg(shape="sphere", size=(0.03,))
    cfg.scene.sensors = {"scan": wb.HeightScanSensorCfg(size=(0.0, 0.0)), "touch": wb.ContactSensorCfg()}
    env = make(cfg, count)
    half = torch.tensor(list(env.scene.terrain.half_extents))
    poses = torch.tensor([0.0, 0, 5, 0, 0, 0, 1]).repeat(count, 1)
    poses[:, :2] = (2.0 * torch.rand(count, 2, generator=torch.Generator().manual_seed(0)) - 1.0) * (half - 0.1)
    env.scene["robot"].write_root_pose_to_sim_index(poses)
    return env, poses, env.scene["scan"].data.ray_hits_w.torch[:, 0, 2].cpu().clone()


@pytest.mark.parametrize("terrain", [{}, {"size": (5.0, 7.0), "num_rows": 2, "num_cols": 5, "border_width": 1.0}])
def test_the_height_scan_is_what_a_ray_in_mujoco_hits(make, terrain):
    env, poses, heights = scattered_balls(make, "auto", 400, **terrain)
    model, data = env.scene.to_mujoco(0)
    origin, down = env.scene.env_origins[0].cpu().numpy(), np.array([0.0, 0.0, -1.0])
    rays = [
        mujoco.mj_ray(model, data, pose[:3] - origin, down, None, 1, 1, None) for pose in poses.numpy().astype(float)
    ]
    errors = np.abs(5.0 - np.array(rays) - heights.numpy())
    assert errors.max() < 1e-3, np.sort(errors)[-20:]


def test_the_ground_is_there_wherever_a_body_is_put_far_from_its_origin(make, engine):
    env, poses, heights = scattered_balls(make, engine, 300)
    poses[:, 2] = heights + 0.029
    env.scene["robot"].write_root_pose_to_sim_index(poses)
    step(env)
    assert (env.scene["touch"].data.net_forces_w.torch[:, 0].norm(dim=1) > 1.0).all()
    assert env.scene["robot"].data.root_lin_vel_w.torch.norm(dim=1).max() < 0.5


def test_two_assets_far_apart_each_have_their_ground_and_only_once(make, engine):
    cfg = on_terrain(box_cfg(gravity=-9.81, height=0.1), engine, kinds=("stairs_down",), num_rows=1, num_cols=1)
    for name, position in {"near": (0.3, 0.0, 0.1), "far": (6.0, 0.0, -0.74)}.items():
        cfg.scene.assets[name] = cfg.scene.assets["robot"].replace(init_state=wb.InitialStateCfg(pos=position))
    env = make(cfg)
    step(env, 50)
    robot, near, far = (asset.data.root_pos_w.torch[:, 2] for asset in env.scene.assets.values())
    close(near, robot, atol=1e-5)
    close(far, robot - 0.84, atol=1e-5)
    close(far, 0.1, atol=1e-3)


def test_too_many_contacts_with_a_height_field_are_reported(make):
    cfg = on_terrain(box_cfg(gravity=-9.81, height=0.05), "warp", kinds=("noise",), num_rows=1, num_cols=1)
    cfg.scene.assets["robot"].size = (2.0, 2.0, 0.2)
    env = make(cfg)
    with pytest.warns(wb.WorkbenchWarning, match="more triangles of a height field"):
        step(env, 40)
    assert "larger resolution" in env.scene.overflows()[0]


@pytest.mark.parametrize(("kind", "x"), [("slope_up", 0.995), ("slope_down", 0.995), ("stairs_up", 3.995)])
def test_a_ball_sunk_into_a_seam_of_the_ground_is_pushed_up_and_not_sideways_by_mujoco_warp(make, kind, x):
    cfg = on_terrain(box_cfg(dt=0.002), "warp", kinds=(kind,), num_rows=1, num_cols=1, max_slope=0.05)
    cfg.scene.assets["robot"] = wb.RigidObjectCfg(shape="sphere", size=(0.03,))
    env = make(cfg)
    ground = 0.0 if x > 3.0 else float(env.scene.env_origins[0, 2])
    env.scene["robot"].write_root_pose_to_sim_index([x, 0.02, ground - 0.015, 0, 0, 0, 1])
    step(env)
    speed = env.scene["robot"].data.root_lin_vel_w.torch
    assert (speed[:, 2] > 8.0 * speed[:, :2].norm(dim=1)).all()


@pytest.mark.parametrize(
    ("shape", "size"), [("sphere", (0.005,)), ("capsule", (0.005, 0.002)), ("box", (0.005, 0.005, 0.005))]
)
def test_a_small_shape_deep_in_a_seam_between_boxes_comes_up(make, engine, shape, size):
    cfg = on_terrain(box_cfg(dt=0.002, gravity=-9.81), engine, kinds=("stairs_up",), num_rows=1, num_cols=1)
    cfg.scene.assets["robot"] = wb.RigidObjectCfg(shape=shape, size=size)
    env = make(cfg)
    env.scene["robot"].write_root_pose_to_sim_index([3.999, 0.02, -0.025, 0, 0, 0, 1])
    step(env, 150)
    close(env.scene["robot"].data.root_pos_w.torch, [[3.999, 0.02, 0.005]] * 4, atol=0.004)


@pytest.mark.parametrize(
    ("radius", "depth", "rising"), [(0.03, 0.01, 0.1), (0.005, 0.025, 0.02)], ids=["a paw", "a corner of a sole"]
)
def test_a_ball_on_the_edge_between_two_prisms_is_not_pinched_on_the_c_engine(radius, depth, rising):
    cfg = on_terrain(box_cfg(dt=0.002), "c", kinds=("slope_up",), num_rows=1, num_cols=1, max_slope=0.002)
    cfg.scene.assets["robot"] = wb.RigidObjectCfg(shape="sphere", size=(radius,))
    with wb.make(cfg, num_envs=1, device="cpu") as env:
        ground = float(env.scene.env_origins[0, 2])
        env.scene["robot"].write_root_pose_to_sim_index([2.0, 0.05, ground - depth, 0, 0, 0, 1])
        step(env)
        speed = env.scene["robot"].data.root_lin_vel_w.torch[0]
        assert speed[2] > rising and speed[2] > 8.0 * speed[:2].norm()

    # A height field that is not ours keeps MuJoCo's own contacts, which shows that there is something to correct.
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><asset><hfield name="h" nrow="3" ncol="3" size="1 1 0.01 1"/></asset><worldbody>'
        '<geom type="hfield" hfield="h"/><body pos="0 0.3 -0.01"><freejoint/><geom size="0.03"/></body>'
        "</worldbody></mujoco>"
    )
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    assert data.ncon >= 2 and data.contact.frame[:, 2].max() < 0.1


def test_a_rigid_foot_deep_in_the_ground_is_kept_within_what_float32_can_solve_and_moves_as_in_mujoco(make, tmp_path):
    foot = '<geom size="0.03" mass="1" priority="1" solimp="0.015 1 0.02" condim="6"/>'
    (path := tmp_path / "foot.xml").write_text(
        f"<mujoco><worldbody><body><freejoint/>{foot}</body></worldbody></mujoco>"
    )
    speeds = {}
    for engine in ("c", "warp"):
        cfg = on_terrain(box_cfg(dt=0.002), engine, kinds=("stairs_up",), num_rows=1, num_cols=1)
        cfg.sim.impratio, cfg.scene.assets["robot"] = 10.0, wb.ArticulationCfg(source=str(path))
        env = make(cfg) if engine == "warp" else wb.make(cfg, num_envs=1, device="cpu")
        env.scene["robot"].write_root_pose_to_sim_index([0, 0, env.scene.env_origins[0, 2].item() + 0.005, 0, 0, 0, 1])
        step(env)
        speeds[engine] = env.scene["robot"].data.root_lin_vel_w.torch[0, 2].item()
    # At the file's impedance, which MuJoCo takes as 0.9999, it would be a hundred times as stiff.
    assert env.buffers["solver/efc.D"].tensor.max() < 300.0
    assert speeds["warp"] == pytest.approx(speeds["c"], rel=0.03) and speeds["c"] > 0.1


def test_a_riser_stops_a_ball(make, engine):
    cfg = on_terrain(box_cfg(gravity=-9.81, dt=0.002), engine, kinds=("stairs_up",), num_rows=1, num_cols=1)
    start = wb.InitialStateCfg(pos=(1.1, 0.0, 0.03), lin_vel=(0.5, 0.0, 0.0))
    cfg.scene.assets["robot"] = wb.RigidObjectCfg(shape="sphere", size=(0.03,), init_state=start)
    env = make(cfg)
    step(env, 200)
    position = env.scene["robot"].data.root_pos_w.torch - env.scene.env_origins
    close(position, [1.16, 0.0, 0.03], atol=0.015)


def test_a_riser_of_a_height_field_stops_a_small_ball_on_the_c_engine():
    stairs = wb.terrains.HfInvertedPyramidStairsTerrainCfg(
        step_height_range=(0.2, 0.2), step_width=0.5, platform_width=2.0
    )
    cfg = on_terrain(box_cfg(gravity=-9.81, dt=0.002), "c", sub_terrains={"stairs": stairs}, num_rows=1, num_cols=1)
    start = wb.InitialStateCfg(pos=(0.5, 0.03, 0.02), lin_vel=(2.0, 0.0, 0.0))
    cfg.scene.assets["robot"] = wb.RigidObjectCfg(shape="sphere", size=(0.02,), init_state=start)
    with wb.make(cfg, num_envs=1, device="cpu") as env:
        step(env, 400)
        position = (env.scene["robot"].data.root_pos_w.torch - env.scene.env_origins)[0]
        assert position[0] < 1.5 and position[2] < 0.03
