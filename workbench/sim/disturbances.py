"""Pushing a robot, and making some envs heavier or more slippery, from outside a step."""

from collections.abc import Sequence
from typing import Any

import torch
import warp as wp
from torch import Tensor

from workbench.sim.scene import Scene


def main_asset(scene: Scene) -> Any:
    """The asset called 'robot', or else the first with joints, or else the first that can move."""
    moving = [asset for asset in scene.assets.values() if asset.base != "fixed"]
    return scene.assets.get("robot") or [*scene.articulations.values(), *moving, *scene.assets.values()][0]


def push(asset: Any, env_ids: Sequence[int], speed: float, random: torch.Generator) -> None:
    """Add a horizontal `speed` in a random direction to a floating base, or else a random velocity to the joints."""
    if not asset.joint_names:
        asset.require_base("change the velocity", "floating")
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
    """Multiply the sliding friction of every contact by each env's factor.

    A contact takes the larger friction of its two shapes, so the ground's is included. A <pair> has its own.
    """

    def sliding(field: str, width: int, count: int) -> Tensor:
        array = scene.physics.engine.arrays.get(field)
        values = factors.new_zeros(len(factors), 0) if array is None else wp.to_torch(array)
        return values.unflatten(1, (-1, width))[..., :count]

    with scene.runtime.scope():
        # Writing the shapes' frictions overwrites those of the pairs, so these are worked out first and written last.
        pairs = sliding("pair_friction", 5, 2)
        scaled_pairs = pairs * factors[:, None, None]
        sliding("geom_friction", 3, 1).mul_(factors[:, None, None])
        for asset in scene.assets.values():
            if friction := asset.data.find("shape_friction"):
                friction.assign(friction.tensor * factors[:, None])
        pairs.copy_(scaled_pairs)
