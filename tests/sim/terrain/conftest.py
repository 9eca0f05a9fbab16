import numpy as np
import pytest
import torch

import workbench as wb

from support.helpers import box_cfg


class Probes:
    """A ball of radius 3 cm in each env, on a generated terrain that is one tile without a border by default."""

    def __init__(self, make, kinds=None, /, count=64, engine="auto", events=None, modes=None, **terrain):
        cfg = box_cfg(gravity=-9.81, dt=0.002, events=events or {})
        kinds = kinds if isinstance(kinds, dict | None) else {"mine": kinds}
        terrain = {"num_rows": 1, "num_cols": len(kinds or " "), "border_width": 0.0, **terrain}
        cfg.scene.terrain = wb.TerrainCfg(terrain_type="generator", sub_terrains=kinds or {}, **terrain)
        start = wb.InitialStateCfg(pos=(0.0, 0.0, 0.03))
        cfg.scene.assets["robot"] = wb.RigidObjectCfg(shape="sphere", size=(0.03,), init_state=start)
        cfg.scene.sensors["scan"], cfg.sim.engine = wb.HeightScanSensorCfg(size=(0.0, 0.0)), engine
        self.env = make(cfg, count, modes=modes)
        self.terrain, self.ball = self.env.scene.terrain, self.env.scene["robot"]
        self.origins = self.terrain.tile_origins.numpy().astype(float)

    def put(self, points):
        """Set the first balls to rest at these points."""
        poses = np.column_stack([points, np.tile([0.0, 0.0, 0.0, 1.0], (len(points), 1))])
        self.ball.write_root_pose_to_sim_index(poses, torch.arange(len(points)))
        self.ball.write_root_velocity_to_sim_index([0.0] * 6)

    def heights(self, spots):
        """What the height scan sees at each (x, y)."""
        found, spots = [], np.reshape(spots, (-1, 2))
        for some in np.array_split(spots, -(-len(spots) // self.env.num_envs)):
            self.put(np.column_stack([some, np.full(len(some), 50.0)]))
            found.append(self.env.scene["scan"].data.ray_hits_w.numpy()[: len(some), 0, 2].astype(float))
        return np.concatenate(found)


@pytest.fixture
def probes(make):
    return lambda *kinds, **options: Probes(make, *kinds, **options)
