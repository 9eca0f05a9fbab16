"""What it takes to draw an env, as plain data. The 3D view draws from it, and a recording stores it."""

from typing import Any

from workbench.envs.base import Env
from workbench.managers.command import hidden_commands
from workbench.sim.geometry import scene_geometry
from workbench.tasks.registry import goal_direction


def env_geometry(env: Env) -> dict[str, Any]:
    """The scene's geometry, the direction of the task's goal if it has one, and the commands that get no marker."""
    markers = {"goal_direction": goal_direction(env.cfg), "hidden_commands": hidden_commands(env)}
    return scene_geometry(env.scene) | markers
