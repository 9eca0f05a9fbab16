"""The config of the ground."""

from typing import Self

from workbench.sim.cfg.sub_terrains import SubTerrainBaseCfg
from workbench.utils.config import Config, configclass


@configclass
class TerrainCfg(Config):
    """The ground: a 'plane', or from the 'generator' a grid of tiles, harder row by row along x.

    A contact takes the larger of its two frictions, so by default the robot's own decides.
    """

    terrain_type: str = "plane"
    friction: float = 0.01
    size: tuple[float, float] = (8.0, 8.0)
    num_rows: int = 10
    num_cols: int = 10
    border_width: float = 8.0
    resolution: float = 0.1
    # The columns take these in turn.
    kinds: tuple[str, ...] = ("slope_up", "slope_down", "stairs_up", "stairs_down", "noise")
    # Reached in the last row: rise over run, metres, metres.
    max_slope: float = 0.4
    max_step_height: float = 0.12
    max_noise: float = 0.06
    max_init_level: int | None = None
    seed: int = 0
    # In place of `kinds` and its three maxima. Each gets its `proportion` of the columns, and None turns one off.
    sub_terrains: dict[str, SubTerrainBaseCfg | None] = {}
    difficulty_range: tuple[float, float] = (0.0, 1.0)
    # If off, each tile has a random kind and a random difficulty.
    curriculum: bool = True

    @property
    def terrain_generator(self) -> Self | None:
        """Itself, or None for a plane. Terms that were written for Isaac Lab look there for the grid's size."""
        return self if self.terrain_type == "generator" else None
