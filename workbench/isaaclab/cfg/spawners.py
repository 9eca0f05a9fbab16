"""What an asset is made from: a file or a shape, with its physical properties."""

from dataclasses import MISSING
from typing import Any

from workbench.isaaclab.cfg.fields import no_effect, not_simulated, refused
from workbench.sim.cfg.assets import FrameCfg, Source
from workbench.utils.config import Config, configclass

_NO_DAMPING = "A body has no damping of its own."
_SOFTNESS = "The softness of a contact is the robot file's solref and solimp."


@configclass
class RigidBodyMaterialCfg(Config):
    """`static_friction` is the friction. A contact takes the larger of its two."""

    static_friction: float | None = 0.5
    dynamic_friction: float | None = None
    friction_combine_mode: str | None = None
    density: float | None = None
    restitution: Any = not_simulated("There is no restitution.", 0.0)
    restitution_combine_mode: Any = no_effect()
    compliant_contact_stiffness: Any = not_simulated(_SOFTNESS, None, 0.0)
    compliant_contact_damping: Any = not_simulated(_SOFTNESS, None, 0.0)


@configclass
class PreviewSurfaceCfg(Config):
    """The colour of a shape."""

    diffuse_color: tuple[float, float, float] = (0.18, 0.18, 0.18)
    emissive_color: Any = no_effect()
    roughness: Any = no_effect()
    metallic: Any = no_effect()
    opacity: Any = no_effect()


@configclass
class RigidBodyPropertiesCfg(Config):
    """`disable_gravity`, or a `gravcomp` of 1, cancels the weight of a robot's links."""

    rigid_body_enabled: bool | None = None
    kinematic_enabled: bool | None = None
    disable_gravity: bool | None = None
    gravcomp: float | None = None
    linear_damping: Any = not_simulated(_NO_DAMPING, None, 0.0)
    angular_damping: Any = not_simulated(_NO_DAMPING, None, 0.0)
    enable_gyroscopic_forces: Any = not_simulated("Gyroscopic forces always act.", None, True)
    max_linear_velocity: Any = no_effect()
    max_angular_velocity: Any = no_effect()
    max_depenetration_velocity: Any = no_effect()
    max_contact_impulse: Any = no_effect()
    retain_accelerations: Any = no_effect()
    solver_position_iteration_count: Any = no_effect()
    solver_velocity_iteration_count: Any = no_effect()
    sleep_threshold: Any = no_effect()
    stabilization_threshold: Any = no_effect()


@configclass
class ArticulationRootPropertiesCfg(Config):
    """Whether a robot's links collide with each other, under either name, and whether its root is fixed."""

    enabled_self_collisions: bool | None = None
    self_collision_enabled: bool | None = None
    fix_root_link: bool | None = None
    articulation_enabled: Any = refused("A file with moving joints is always an articulation.", True)
    solver_position_iteration_count: Any = no_effect()
    solver_velocity_iteration_count: Any = no_effect()
    sleep_threshold: Any = no_effect()
    stabilization_threshold: Any = no_effect()


@configclass
class CollisionPropertiesCfg(Config):
    """Makes a shape collide."""

    collision_enabled: bool | None = None
    contact_offset: Any = no_effect()
    rest_offset: Any = not_simulated("Shapes rest on their surfaces.", None, 0.0)
    torsional_patch_radius: Any = not_simulated("Torsional friction is the robot file's.", None, 0.0)
    min_torsional_patch_radius: Any = not_simulated("Torsional friction is the robot file's.", None, 0.0)


@configclass
class MassPropertiesCfg(Config):
    """An object's mass in kg, or a shape's density in kg/m^3."""

    mass: float | None = None
    density: float | None = None


@configclass
class SpawnerCfg(Config):
    """What all spawners share."""

    func: Any = refused("There is no USD stage to spawn on.")
    visible: Any = no_effect(True)
    semantic_tags: Any = no_effect()
    copy_from_source: Any = no_effect(True)


@configclass
class GroundPlaneCfg(SpawnerCfg):
    """An endless plane."""

    physics_material: RigidBodyMaterialCfg = RigidBodyMaterialCfg()
    size: Any = no_effect((100.0, 100.0))
    color: Any = no_effect()


@configclass
class BodySpawnerCfg(SpawnerCfg):
    """Each of the `..._props` is one config or a list of them."""

    mass_props: Any = None
    rigid_props: Any = None
    collision_props: Any = None
    physics_material: Any = None
    visual_material: Any = None
    activate_contact_sensors: Any = no_effect(False)


@configclass
class CuboidCfg(BodySpawnerCfg):
    """A box with these three widths."""

    size: Any = MISSING


@configclass
class SphereCfg(BodySpawnerCfg):
    """A sphere."""

    radius: Any = MISSING


@configclass
class CylinderCfg(BodySpawnerCfg):
    """A cylinder along z."""

    radius: Any = MISSING
    height: Any = MISSING
    axis: Any = refused("The axis is z. Turn the object with init_state.rot.", "Z")


@configclass
class CapsuleCfg(CylinderCfg):
    """A capsule along z. Its `height` is without the two caps."""


@configclass
class ModelFileCfg(Config):
    """An MJCF or URDF file in place of a USD file, with what the task expects of its names.

    `joint_names` and `body_names` map the names in an MJCF file to the task's. `frames` stand for the bodies that it
    lacks, such as feet. The robot starts higher by `extra_height`, in metres, if its legs are longer.
    """

    source: Source
    joint_names: dict[str, str] = {}
    body_names: dict[str, str] = {}
    frames: dict[str, FrameCfg] = {}
    extra_height: float = 0.0


@configclass
class FileCfg(BodySpawnerCfg):
    """What the spawners of files share."""

    scale: Any = None
    articulation_props: Any = None
    fix_root_link: bool | None = None
    joint_drive_props: Any = not_simulated("Drives are set by the actuators.")
    fixed_tendons_props: Any = not_simulated("Tendons are the robot file's.")
    spatial_tendons_props: Any = not_simulated("Tendons are the robot file's.")
    ensure_drives_exist: Any = no_effect(False)


@configclass
class UsdFileCfg(FileCfg):
    """`usd_path` is a `stand_in`, a `ModelFileCfg`, or the path of an MJCF, URDF or mesh file. USD is refused."""

    usd_path: Any = MISSING
    variants: Any = no_effect()
    make_uninstanceable: Any = no_effect(False)


@configclass
class MjcfFileCfg(FileCfg):
    """`asset_path` is the path of an MJCF file, or a `ModelFileCfg`."""

    asset_path: Any = MISSING
    fix_base: bool | None = None
    self_collision: bool = False
    usd_dir: Any = no_effect()
    usd_file_name: Any = no_effect()
    force_usd_conversion: Any = no_effect(False)
    make_instanceable: Any = no_effect(True)


@configclass
class UrdfFileCfg(MjcfFileCfg):
    """`asset_path` is the path of a URDF file, or a `ModelFileCfg`."""

    merge_fixed_joints: bool = True
    joint_drive: Any = not_simulated("Drives are set by the actuators.")
    replace_cylinders_with_capsules: Any = not_simulated("The shapes are the file's.", False)
