"""The kinds of tile that a generated terrain can have. Lengths are in metres.

Unless a class says otherwise, a field named `..._range` goes from its first to its second value as the difficulty goes
from 0 to 1. `platform_width` is the edge of the level square in the middle, and `border_width` a level rim at height 0.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.utils.config import Config, configclass


@configclass
class FlatPatchSamplingCfg(Config):
    """Spots on each tile where the ground, on circles of `patch_radius`, varies by at most `max_height_diff`.

    The ranges are measured from the tile's origin.
    """

    num_patches: int = 32
    patch_radius: float | list[float] = 0.5
    x_range: tuple[float, float] = (-1e6, 1e6)
    y_range: tuple[float, float] = (-1e6, 1e6)
    z_range: tuple[float, float] = (-1e6, 1e6)
    max_height_diff: float = 0.05


@configclass
class SubTerrainBaseCfg(Config):
    """A kind of tile. `function(difficulty, cfg)` makes your own. It returns heights, or meshes and an origin."""

    function: Callable[[float, Any], Any] | None = None
    proportion: float = 1.0
    # The terrain's own, by the time that `function` is called.
    size: tuple[float, float] | None = None
    flat_patch_sampling: dict[str, FlatPatchSamplingCfg | None] | None = None


@configclass
class HfRandomUniformTerrainCfg(SubTerrainBaseCfg):
    """Random heights in `noise_range`, `noise_step` apart, every `downsampled_scale`. The same at every difficulty."""

    border_width: float = 0.0
    noise_range: tuple[float, float] = (0.02, 0.1)
    noise_step: float = 0.02
    downsampled_scale: float | None = None


@configclass
class HfPyramidSlopedTerrainCfg(SubTerrainBaseCfg):
    """Slopes that rise to a platform. A slope is rise over run."""

    border_width: float = 0.0
    slope_range: tuple[float, float] = (0.0, 0.4)
    platform_width: float = 1.0
    inverted: bool = False


@configclass
class HfInvertedPyramidSlopedTerrainCfg(HfPyramidSlopedTerrainCfg):
    """Slopes that fall to a platform."""

    inverted: bool = True


@configclass
class HfPyramidStairsTerrainCfg(SubTerrainBaseCfg):
    """Stairs that rise to a platform. The outermost tread is at height 0."""

    border_width: float = 0.0
    step_height_range: tuple[float, float] = (0.05, 0.23)
    step_width: float = 0.3
    platform_width: float = 1.0
    inverted: bool = False


@configclass
class HfInvertedPyramidStairsTerrainCfg(HfPyramidStairsTerrainCfg):
    """Stairs that fall to a platform. The outermost tread is at height 0."""

    inverted: bool = True


@configclass
class HfDiscreteObstaclesTerrainCfg(SubTerrainBaseCfg):
    """Scattered blocks, each of a random width in `obstacle_width_range`.

    In the mode 'fixed' all have the full height. In the mode 'choice' each has the full or half height, up or down.
    """

    border_width: float = 0.0
    obstacle_height_mode: str = "choice"
    obstacle_width_range: tuple[float, float] = (0.4, 1.2)
    obstacle_height_range: tuple[float, float] = (0.05, 0.2)
    num_obstacles: int = 40
    platform_width: float = 1.0


@configclass
class HfWaveTerrainCfg(SubTerrainBaseCfg):
    """The sum of a wave along x and one along y, each of half the amplitude."""

    border_width: float = 0.0
    amplitude_range: tuple[float, float] = (0.0, 0.2)
    num_waves: int = 1


@configclass
class HfSteppingStonesTerrainCfg(SubTerrainBaseCfg):
    """Staggered rows of square stones over a floor at `holes_depth`. Harder stones are narrower and further apart."""

    border_width: float = 0.0
    stone_height_max: float = 0.03
    stone_width_range: tuple[float, float] = (0.4, 1.0)
    stone_distance_range: tuple[float, float] = (0.05, 0.2)
    holes_depth: float = -10.0
    platform_width: float = 1.0


@configclass
class MeshPlaneTerrainCfg(SubTerrainBaseCfg):
    """Level ground."""


@configclass
class MeshPyramidStairsTerrainCfg(SubTerrainBaseCfg):
    """Stairs that rise to a platform. With `holes`, only four flights as wide as the platform are left."""

    border_width: float = 0.0
    step_height_range: tuple[float, float] = (0.05, 0.23)
    step_width: float = 0.3
    platform_width: float = 1.0
    holes: bool = False


@configclass
class MeshInvertedPyramidStairsTerrainCfg(MeshPyramidStairsTerrainCfg):
    """Stairs that fall to a platform."""


@configclass
class MeshRandomGridTerrainCfg(SubTerrainBaseCfg):
    """Square boxes, each randomly up to the grid's height above or below 0. With `holes`, only a cross of them."""

    grid_width: float = 0.45
    grid_height_range: tuple[float, float] = (0.05, 0.2)
    platform_width: float = 1.0
    holes: bool = False


@configclass
class MeshRailsTerrainCfg(SubTerrainBaseCfg):
    """Two square rails around the platform. `rail_thickness_range` gives the inner one's thickness and the outer's."""

    rail_thickness_range: tuple[float, float] = (0.1, 0.2)
    rail_height_range: tuple[float, float] = (0.05, 0.25)
    platform_width: float = 1.0


@configclass
class MeshPitTerrainCfg(SubTerrainBaseCfg):
    """A sunken platform to climb out of. `double_pit` adds a second step of the same depth."""

    pit_depth_range: tuple[float, float] = (0.05, 0.4)
    platform_width: float = 1.0
    double_pit: bool = False


@configclass
class MeshBoxTerrainCfg(SubTerrainBaseCfg):
    """A raised platform to climb down from. `double_box` adds a second step of the same height."""

    box_height_range: tuple[float, float] = (0.05, 0.4)
    platform_width: float = 1.0
    double_box: bool = False


@configclass
class MeshGapTerrainCfg(SubTerrainBaseCfg):
    """A gap around the platform."""

    gap_width_range: tuple[float, float] = (0.1, 0.6)
    platform_width: float = 1.0


@configclass
class MeshFloatingRingTerrainCfg(SubTerrainBaseCfg):
    """A square ring in the air around the platform, to duck under. A harder one is wider and lower."""

    ring_width_range: tuple[float, float] = (0.3, 1.0)
    ring_height_range: tuple[float, float] = (0.4, 1.0)
    ring_thickness: float = 0.1
    platform_width: float = 1.0


@configclass
class MeshFileTerrainCfg(SubTerrainBaseCfg):
    """The ground that a mesh shows from above, centred on the tile. The file is in metres, with z up."""

    mesh_path: str | Path | None = None


@configclass
class HeightMapTerrainCfg(SubTerrainBaseCfg):
    """Heights from an array, a .npy file or a grey image, stretched over the tile and multiplied by the scale."""

    source: Any = None
    height_scale_range: tuple[float, float] = (1.0, 1.0)
