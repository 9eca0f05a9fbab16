"""Pushing a robot, and making some envs heavier or more slippery, from outside a step."""

from collections.abc import Sequence
from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench.sim.scene import Scene


def main_asset(scene: Scene) -> Any:
    """The one called 'robot', or else the first."""
    return scene.assets.get("robot") or next(iter(scene.assets.values()))


def push(asset: Any, env_ids: Sequence[int], speed: float, random: torch.Generator) -> None:
    """Add a level `speed` in a random direction. Unless the base is floating, the joints get it."""
    floating = asset.base == "floating"
    velocity = (asset.data.root_com_vel_w if floating else asset.data.joint_vel).torch[env_ids]
    kick = torch.randn(len(env_ids), 2 if floating else velocity.shape[1], generator=random)
    velocity[:, : kick.shape[1]] += speed * torch.nn.functional.normalize(kick).to(velocity.device)
    if floating:
        asset.write_root_velocity_to_sim_index(velocity, env_ids=env_ids)
    else:
        asset.write_joint_velocity_to_sim_index(velocity=velocity, env_ids=env_ids)


def scale_masses(asset: Any, factors: Tensor) -> None:
    """Multiply the present masses and inertias by each env's factor."""
    asset.data.body_mass.assign(asset.data.body_mass.tensor * factors[:, None])
    asset.data.body_inertia.assign(asset.data.body_inertia.tensor * factors[:, None, None, None])


def scale_frictions(scene: Scene, factors: Tensor) -> None:
    """The same for sliding friction. The ground's is included, since a contact takes the larger of its two."""
    engine = scene.physics.engine
    frictions = wp.to_torch(engine.arrays["geom_friction"]).view(len(factors), -1, 3)
    frictions[..., 0] *= factors[:, None]
    for asset in scene.assets.values():
        asset.data.shape_friction.assign(asset.data.shape_friction.tensor * factors[:, None])
