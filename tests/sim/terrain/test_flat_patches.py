"""Flat patches are level, and robots start on them."""

import numpy as np
import pytest

import workbench as wb
from workbench import mdp
from workbench import terrains as t

from support.helpers import Event, close, step


def sampled(kind, name="init_pos", **sampling):
    return kind.replace(flat_patch_sampling={name: t.FlatPatchSamplingCfg(**{"num_patches": 8, **sampling})})


def from_terrain(**ranges):
    params = {"pose_range": {}, "velocity_range": {}, **ranges}
    return {"start": Event(func=mdp.reset_root_state_from_terrain, mode="reset", params=params)}


def test_patches_are_level_inside_their_ranges_and_never_in_a_hole(probes):
    kinds = {
        "blocks": sampled(t.HfDiscreteObstaclesTerrainCfg(), patch_radius=[0.15, 0.3], x_range=(1.0, 3.0)),
        "gap": sampled(t.MeshGapTerrainCfg(gap_width_range=(3.0, 3.0)), patch_radius=0.3),
        "box": sampled(t.MeshBoxTerrainCfg(box_height_range=(0.3, 0.3)), patch_radius=0.3, z_range=(-1.0, -0.1)),
        "none": t.MeshPitTerrainCfg(),
    }
    ground = probes(kinds, num_rows=2, difficulty_range=(0.9, 1.0))
    patches = ground.terrain.flat_patches["init_pos"].cpu().numpy()
    assert patches.shape == (2, 4, 8, 3)
    for angle in np.arange(0.0, 6.0, 0.5):
        beside = patches[..., :2] + 0.28 * np.array([np.cos(angle), np.sin(angle)])
        close(ground.heights(beside), patches[..., 2].ravel())
    blocks, gap, box, none = np.moveaxis(patches - ground.origins[:, :, None], 1, 0)
    assert (np.abs(blocks[..., 0] - 2.0) <= 1.0).all() and (np.abs(blocks[..., 1]) <= 3.7).all()
    assert len(np.unique(blocks[..., 1])) == 16
    close(gap[..., 2], 0.0)
    close(box[..., 2], -0.3)
    close(none, 0.0)


def test_a_reset_puts_the_root_on_any_patch_of_its_own_tile(probes, mode):
    kinds = {"box": sampled(t.MeshBoxTerrainCfg()), "pit": sampled(t.MeshPitTerrainCfg())}
    events = from_terrain(pose_range={"yaw": (1.0, 1.0)}, velocity_range={"x": (0.5, 0.5)})
    ground = probes(kinds, count=400, num_rows=2, events=events, modes=mode)
    env, terrain, data = ground.env, ground.terrain, ground.ball.data
    step(env, 2)
    env.reset()
    own = terrain.flat_patches["init_pos"][terrain.terrain_levels.torch, terrain.terrain_types.torch]
    distance, which = (data.root_pos_w.torch[:, None] - own).norm(dim=2).min(dim=1)
    close(distance, 0.03)
    close(data.root_pos_w.torch[:, 2] - env.scene["scan"].data.ray_hits_w.torch[:, 0, 2], 0.03)
    assert which.bincount().tolist() == pytest.approx([50] * 8, abs=20)
    close(data.heading_w, 1.0)
    close(data.root_lin_vel_w, [0.5, 0.0, 0.0])
    assert env.modes["event"].effective == mode


@pytest.mark.parametrize(
    ("kinds", "events", "message"),
    [
        (sampled(t.HfRandomUniformTerrainCfg(), max_height_diff=0.001), None, "only 0 of 8 flat patches 'init_pos'"),
        (sampled(t.MeshBoxTerrainCfg(), patch_radius=5.0), None, "does not fit"),
        (sampled(t.MeshBoxTerrainCfg(), num_patches=10**6), None, "num_patches must be at most"),
        (t.MeshBoxTerrainCfg(flat_patch_sampling={"init_pos": 3}), None, "must be a FlatPatchSamplingCfg"),
        ({"a": sampled(t.MeshBoxTerrainCfg()), "b": sampled(t.MeshBoxTerrainCfg(), num_patches=2)}, None, "has 8"),
        (sampled(t.MeshBoxTerrainCfg(), "target"), from_terrain(), "named 'init_pos', and has target"),
        (sampled(t.MeshBoxTerrainCfg()), from_terrain(pose_range={"x": (0.0, 1.0)}), "roll"),
    ],
)
def test_patches_that_cannot_be_had_are_refused(probes, kinds, events, message):
    with pytest.raises(wb.ConfigError, match=message):
        probes(kinds, events=events)
