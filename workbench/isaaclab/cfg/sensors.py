"""Sensors, which name their bodies by a `prim_path`."""

from dataclasses import MISSING
from typing import Any

from workbench.isaaclab.cfg.fields import no_effect, refused
from workbench.isaaclab.cfg.placeholders import Placeholder
from workbench.sim.cfg import rays
from workbench.sim.cfg.sensors import OffsetCfg
from workbench.utils.config import Config, configclass

_BY_BODY = "A filter names bodies. Give a shape a wb.FrameCfg of its own to tell it apart."
_CENTRED = "A camera is a pinhole, centred on its image."


@configclass
class SensorBaseCfg(Config):
    """`prim_path` is that of an asset, followed by a pattern of its bodies. `debug_vis` draws it in the dashboard."""

    prim_path: Any = MISSING
    update_period: float = 0.0
    debug_vis: bool = False
    class_type: Any = refused("Sensors cannot be subclassed.")
    visualizer_cfg: Any = no_effect(Placeholder())


@configclass
class ContactSensorCfg(SensorBaseCfg):
    """Becomes a `wb.ContactSensorCfg`."""

    history_length: int = 0
    track_air_time: bool = False
    force_threshold: float | None = None
    filter_prim_paths_expr: list[str] = []
    track_pose: Any = refused("Read the poses from the asset's data.", False)
    track_contact_points: Any = refused("The sensor gives forces, and no points.", False)
    track_friction_forces: Any = refused("Friction is force_matrix_w less normal_force_matrix_w.", False)
    sensor_shape_prim_expr: Any = refused(_BY_BODY, [])
    filter_shape_prim_expr: Any = refused(_BY_BODY, [])
    max_contact_data_count_per_prim: Any = no_effect()


@configclass
class JointWrenchSensorCfg(SensorBaseCfg):
    """Becomes a `wb.JointWrenchSensorCfg`."""

    convention: Any = refused("Wrenches are in the frame of the incoming joint.", "incoming_joint_frame")


@configclass
class ImuCfg(SensorBaseCfg):
    """Becomes a `wb.ImuCfg`."""

    offset: OffsetCfg = OffsetCfg()

    OffsetCfg = OffsetCfg


@configclass
class FrameTransformerCfg(SensorBaseCfg):
    """Becomes a `wb.FrameTransformerCfg`."""

    @configclass
    class FrameCfg(Config):
        """A target at `offset` on each of the bodies that `prim_path` names."""

        prim_path: Any = MISSING
        name: str | None = None
        offset: OffsetCfg = OffsetCfg()

    source_frame_offset: OffsetCfg = OffsetCfg()
    target_frames: Any = MISSING


@configclass
class RayCasterCfg(SensorBaseCfg):
    """Becomes a `wb.RayCasterCfg`. `mesh_prim_paths` are those of the ground or of assets."""

    mesh_prim_paths: Any = MISSING
    pattern_cfg: Any = MISSING
    offset: OffsetCfg = OffsetCfg()
    ray_alignment: str = "base"
    max_distance: float = 1e6
    drift_range: tuple[float, float] = (0.0, 0.0)
    ray_cast_drift_range: dict[str, tuple[float, float]] = {"x": (0.0, 0.0), "y": (0.0, 0.0), "z": (0.0, 0.0)}
    global_world_only: Any = no_effect(False)
    use_cuda_graph: Any = no_effect(True)

    OffsetCfg = OffsetCfg


@configclass
class PinholeCameraCfg(rays.PinholeCameraCfg):
    """Becomes a `wb.PinholeCameraCfg`. Everything is in focus."""

    horizontal_aperture_offset: Any = refused(_CENTRED, 0.0)
    vertical_aperture_offset: Any = refused(_CENTRED, 0.0)
    distortion: Any = refused(_CENTRED)
    focus_distance: Any = no_effect(400.0)
    f_stop: Any = no_effect(0.0)
    lock_camera: Any = no_effect(True)


@configclass
class CameraCfg(SensorBaseCfg):
    """Becomes a `wb.CameraCfg`. Its `prim_path` ends in a name of its own, under a body or under the env."""

    width: Any = MISSING
    height: Any = MISSING
    spawn: Any = MISSING
    data_types: list[str] = ["rgb"]
    offset: rays.CameraCfg.OffsetCfg = rays.CameraCfg.OffsetCfg()
    depth_clipping_behavior: str = "none"
    background_color: Any = None
    renderer_cfg: Any = no_effect()
    update_latest_camera_pose: Any = no_effect(False)

    OffsetCfg = rays.CameraCfg.OffsetCfg
