"""One env's collision shapes as capsules in the world, for drawing."""

import numpy as np
import torch

from workbench import math
from workbench.envs.base import Env
from workbench.sim.shapes import capsules


class Sketch:
    def __init__(self, env: Env) -> None:
        self._env = env
        outlines, first = [], 0
        for name, asset in env.scene.assets.items():
            outlines += [
                (first + body, [start, end], radius)
                for body, start, end, radius in capsules(env.scene.physics.parts[name])
            ]
            first += asset.num_bodies
        self._bodies = [body for body, _, _ in outlines]
        self._ends = torch.tensor(np.array([ends for _, ends, _ in outlines]), dtype=torch.float32).view(-1, 2, 3)
        self.radii = np.array([radius for _, _, radius in outlines])

    def read(self, env_idx: int) -> np.ndarray:
        """Both ends of each capsule, (capsules, 2, 3), measured from the env's origin."""
        with self._env._runtime.scope():
            poses = self._env.buffers["newton/body_q"].torch[env_idx].cpu()[self._bodies, None]
            origin = self._env.scene.env_origins[env_idx].cpu()
        return (poses[..., :3] - origin + math.quat_apply(poses[..., 3:], self._ends)).numpy()
