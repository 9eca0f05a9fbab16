"""Rays, cameras and the 3D view follow the shapes that each env has for itself."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import trimesh
from ray_scenes import ROUGH, ZOO, mujoco_rays, put, scene_cfg, thing

import workbench as wb
from workbench.live.session.playback import Playback
from workbench.live.views import scene as views

from support.helpers import close, step

# Parallel rays along x, through the place where the object is.
AHEAD = wb.RayCasterCfg.OffsetCfg(pos=(0.0, 0.01, 0.02))
RAY = wb.GridPatternCfg(resolution=1.0, size=(0.0, 0.0), direction=(1.0, 0.0, 0.0))
THERE = wb.InitialStateCfg(pos=(2.0, 0.0, 1.0))


def looking_at(asset):
    eye = wb.CameraCfg.OffsetCfg(pos=AHEAD.pos, convention="world")
    sensors = {
        "ray": wb.RayCasterCfg(pattern_cfg=RAY, offset=AHEAD, targets="thing"),
        "camera": wb.CameraCfg(width=1, height=1, offset=eye, data_types=["rgb", "depth"]),
    }
    return scene_cfg(sensors, {"thing": asset})


def distances(env):
    """Those of the ray, which the camera has to agree with."""
    found = env.scene["ray"].data.ray_distances.numpy().ravel()
    close(env.scene["camera"].data.output["depth"].numpy().ravel(), found)
    return found


def brightest(env):
    return env.scene["camera"].data.output["rgb"].numpy().reshape(-1, 3).argmax(axis=1).tolist()


@pytest.fixture
def meshes(tmp_path):
    """A cube that is off its file's origin, and a slab. Their near faces are at x = -0.1 and x = -0.4."""
    cube = trimesh.creation.box(bounds=[(-0.1, -0.2, -0.1), (0.5, 0.4, 0.5)])
    cube.export(tmp_path / "cube.stl")
    trimesh.creation.box((0.8, 0.2, 0.3)).export(tmp_path / "slab.obj")
    return [tmp_path / "cube.stl", tmp_path / "slab.obj"]


@pytest.mark.parametrize("motion", ["dynamic", "kinematic", "static"])
def test_each_env_sees_its_own_size_and_colour(make, motion):
    sizes, colors = [(0.2, 1.0, 1.0), (0.6, 1.0, 1.0), (1.0, 1.0, 1.0)], [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
    env = make(looking_at(wb.RigidObjectCfg(size=sizes, color=colors, motion=motion, init_state=THERE)))
    step(env, 2)
    close(distances(env), [1.9, 1.7, 1.5, 1.9])
    assert brightest(env) == [0, 1, 2, 0]
    if motion != "static":
        put(env, "thing", pos=(3.0, 0.0, 1.0), env_ids=[1])
        close(distances(env), [1.9, 2.7, 1.5, 1.9])


def test_each_env_sees_its_own_mesh_and_scale(make, meshes):
    env = make(looking_at(wb.FileObjectCfg(source=[*meshes, meshes[1]], scale=[1.0, 1.0, 2.0], init_state=THERE)))
    close(distances(env), [1.9, 1.6, 1.2, 1.9])
    step(env, 2)
    close(distances(env), [1.9, 1.6, 1.2, 1.9])


def test_a_field_that_an_event_first_writes_after_the_capture_is_seen_at_once(make, mode):
    def grow(env, env_ids):
        sizes = env.scene["thing"].model_field("geom_size")
        sizes.torch[env_ids] += 0.1
        sizes.written()

    env = make(looking_at(thing("sphere", (0.5,), (2.0, 0.01, 1.02))), 2, modes=mode)
    step(env, 2)
    start = env.snapshot()
    env.scene["thing"].model_field("geom_rgba").assign([[[1.0, 0.0, 0.0, 1.0]], [[0.0, 0.0, 1.0, 1.0]]])
    assert brightest(env) == [0, 2]
    env.scene["thing"].model_field("geom_size")
    env.event_manager.add_term("grow", wb.EventTermCfg(func=grow, mode="interval", interval_range_s=(0.0, 0.0)))
    for radius in (0.6, 0.7, 0.8):
        step(env)
        close(distances(env), 2.0 - radius)
    env.restore(start)
    close(distances(env), 1.5)
    step(env, 2)
    close(distances(env), 1.5)


def test_rays_hit_resized_moved_and_turned_shapes_as_in_mujoco(make, engine):
    grid = wb.GridPatternCfg(resolution=0.2, size=(6.0, 6.0))
    high = wb.RayCasterCfg.OffsetCfg(pos=(0.013, 0.027, 20.0))
    sensors = {"rays": wb.RayCasterCfg(pattern_cfg=grid, offset=high, targets=["terrain", "zoo"])}
    env = make(scene_cfg(sensors, {"zoo": wb.ArticulationCfg(source=ZOO)}, ROUGH, engine), 3)
    before, generator = env.scene["rays"].data.ray_distances.numpy(), torch.Generator().manual_seed(0)
    # The first two shapes are part of the world, and the eighth is a mesh.
    for name, rows in {"geom_size": slice(2, 7), "geom_pos": slice(2, 8), "geom_quat": slice(2, 8)}.items():
        field = env.scene["zoo"].model_field(name)
        values = field.torch.cpu().clone()
        values[:, rows] += 0.3 * torch.rand(values[:, rows].shape, generator=generator)
        field.assign(torch.nn.functional.normalize(values, dim=2) if name == "geom_quat" else values)
    after = env.scene["rays"].data.ray_distances.numpy()
    assert (np.abs(after - before) > 0.01).sum() > 100
    y, x = np.mgrid[-3:3.01:0.2, -3:3.01:0.2].reshape(2, -1)
    for index, position in enumerate(env.scene["robot"].data.root_pos_w.numpy()):
        starts = position + high.pos + np.stack([x, y, 0 * x], axis=1)
        close(after[index], mujoco_rays(env, index, starts, np.tile([0.0, 0.0, -1.0], (len(x), 1)))[0], atol=3e-4)


def test_the_3d_view_gets_each_envs_mesh_live_and_from_a_recording(device, meshes, tmp_path):
    def spans(runner):
        """Of each env's mesh along x, in its body's frame."""
        frame, found = views.poses(runner), {}
        for env, (row,) in zip(frame["envs"], frame["own_shapes"]["thing"], strict=True):
            vertices = torch.tensor(views.geometry(runner)["meshes"][int(row[13])]["vertices"]).reshape(-1, 3)
            x = wb.math.quat_apply(torch.tensor(row[6:10]).expand(len(vertices), 4), vertices)[:, 0] + row[3]
            found[env] = [float(x.min()), float(x.max())]
        return [found[env] for env in range(2)]

    cfg = looking_at(wb.FileObjectCfg(source=meshes, init_state=THERE))
    with wb.Workbench(cfg, num_envs=2, device=device, output_dir=tmp_path) as bench:
        bench.step(2)
        close(bench._runner.call(lambda: spans(bench._runner)), [[-0.1, 0.5], [-0.4, 0.4]])
        path = bench.timeline.save(tmp_path / "run.h5")
    with wb.open_recording(path) as recording:
        close(spans(SimpleNamespace(viewer=Playback(recording))), [[-0.1, 0.5], [-0.4, 0.4]])
