"""Configs of the sensors that cast rays: ray casters and cameras."""

from workbench.sim.cfg.sensors import OffsetCfg, SensorCfg
from workbench.sim.cfg.simulation import Quat, Vec3
from workbench.utils.config import Config, configclass


@configclass
class GridPatternCfg(Config):
    """Parallel rays from a grid in the sensor's xy plane. With the `ordering` 'xy', x runs fastest."""

    resolution: float
    size: tuple[float, float]
    direction: Vec3 = (0.0, 0.0, -1.0)
    ordering: str = "xy"


@configclass
class LidarPatternCfg(Config):
    """Rays from one point: a sweep about z for each of `channels` elevations. Angles are in degrees, from x."""

    channels: int
    vertical_fov_range: tuple[float, float]
    horizontal_fov_range: tuple[float, float]
    horizontal_res: float


@configclass
class RayCasterCfg(SensorCfg):
    """Casts the rays of a pattern from one body at the collision shapes of the `targets`.

    A target is 'terrain', an asset's name, or some of an asset's bodies, as in 'robot/.*finger'. `ray_alignment` is
    'base', 'yaw' or 'world'. The drifts are drawn for each env and episode, in metres.
    """

    pattern_cfg: GridPatternCfg | LidarPatternCfg
    targets: str | list[str] = "terrain"
    offset: OffsetCfg = OffsetCfg()
    ray_alignment: str = "base"
    max_distance: float = 1e6
    drift_range: tuple[float, float] = (0.0, 0.0)
    ray_cast_drift_range: dict[str, tuple[float, float]] = {"x": (0.0, 0.0), "y": (0.0, 0.0), "z": (0.0, 0.0)}

    OffsetCfg = OffsetCfg


@configclass
class PinholeCameraCfg(Config):
    """A camera's lens. The focal length and the apertures share any unit, and `clipping_range` is in metres.

    With `vertical_aperture` None, pixels are square.
    """

    focal_length: float = 24.0
    horizontal_aperture: float = 20.955
    vertical_aperture: float | None = None
    clipping_range: tuple[float, float] = (0.01, 1e6)


@configclass
class CameraCfg(SensorCfg):
    """A camera at `offset` on one body or, with `asset_name` None, from its env's origin.

    It sees everything, or else the `targets`, which are named as for a ray caster. `depth_clipping_behavior` says
    what the depth is where nothing is in range: infinite ('none'), the far end of the range ('max'), or 'zero'.
    """

    @configclass
    class OffsetCfg(Config):
        """A camera's pose. It looks along z with y down ('ros'), -z with y up ('opengl'), or x with z up ('world')."""

        pos: Vec3 = (0.0, 0.0, 0.0)
        rot: Quat = (0.0, 0.0, 0.0, 1.0)
        convention: str = "ros"

    asset_name: str | None = "robot"  # type: ignore[assignment]
    width: int
    height: int
    data_types: list[str] = ["rgb"]
    spawn: PinholeCameraCfg = PinholeCameraCfg()
    offset: OffsetCfg = OffsetCfg()
    targets: str | list[str] | None = None
    depth_clipping_behavior: str = "none"
    background_color: Vec3 = (0.7, 0.8, 0.9)
