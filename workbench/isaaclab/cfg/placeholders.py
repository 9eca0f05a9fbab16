"""Classes that stand for parts of Isaac Lab which we lack, so that a file which mentions them still loads."""

from typing import Any, Self

from workbench.utils.config import Config


class Placeholder(Config):
    """Takes any field. One that was never set is a placeholder too, so `cfg.markers["frame"].scale = ...` works."""

    # Why a task cannot run with it. None if it merely has no effect.
    _refusal: str | None = None

    def __new__(cls, *_args: Any, **_kwargs: Any) -> Self:
        return object.__new__(cls)

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__init__ = Placeholder.__init__  # type: ignore[method-assign]  # which `configclass` then leaves alone

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return vars(self).setdefault(name, Placeholder())

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            raise IndexError(key)
        return getattr(self, key)

    __setitem__ = __setattr__

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"


def refusal_of(placeholder: Placeholder) -> str | None:
    return placeholder._refusal


WITHOUT_EFFECT = {
    "Lights": ("CylinderLightCfg", "DiskLightCfg", "DistantLightCfg", "DomeLightCfg", "SphereLightCfg"),
    "Visual materials": ("GlassMdlCfg", "MdlFileCfg"),
    "Viewers, renderers and markers": (
        *("IsaacRtxRendererCfg", "MultiBackendRendererCfg", "RenderCfg", "ViewerCfg"),
        *("VisualizationMarkersCfg", "VisualizerCfg"),
    ),
    "Teleoperation": ("DevicesCfg", "Se2KeyboardCfg", "Se3GamepadCfg", "Se3KeyboardCfg", "Se3SpaceMouseCfg", "XrCfg"),
    "The settings of PhysX and of Newton's own collisions": (
        *("NewtonCollisionPipelineCfg", "NewtonShapeCfg"),
        *("OvPhysxCfg", "PhysxAutoCfg", "PhysxCfg"),
    ),
}
UNSUPPORTED = {
    "Use a DCMotorCfg with a stiffness and a damping, or a wb.CustomActuatorCfg that calls the network.": (
        "ActuatorNetLSTMCfg",
        "ActuatorNetMLPCfg",
    ),
    "Use a DelayedPDActuatorCfg, whose effort limit does not depend on the angle.": ("RemotizedPDActuatorCfg",),
    "Use mdp.DifferentialInverseKinematicsActionCfg.": (
        *("NewtonIKJointLimitObjectiveCfg", "NewtonIKPoseObjectiveCfg"),
        *("NewtonIKSolverCfg", "NewtonInverseKinematicsActionCfg"),
    ),
    "The solver is MuJoCo's, which MJWarpSolverCfg sets up.": ("KaminoPADMMCfg", "KaminoPADMMSolverCfg"),
    "Drives are set by the actuators.": ("UsdPhysicsDriveCfg",),
    "There are no deformables.": ("DeformableObjectCfg",),
    "There are no surface grippers.": ("SurfaceGripperCfg",),
    "A wb.RigidObjectCfg or wb.FileObjectCfg takes lists of variants.": ("MultiAssetSpawnerCfg", "MultiUsdFileCfg"),
    "The networks are MLPs, with or without recurrent layers.": ("RslRlCNNModelCfg",),
    "Set agent.distillation of a wb.PpoCfg.": ("RslRlDistillationAlgorithmCfg", "RslRlDistillationRunnerCfg"),
}


# The classes inside them that files name.
_INNER = {"RslRlCNNModelCfg": ("CNNCfg", "GaussianDistributionCfg")}


def _placeholder(name: str, refusal: str | None = None) -> type[Placeholder]:
    inner = dict.fromkeys(_INNER.get(name, ()), Placeholder)
    return type(name, (Placeholder,), {"_refusal": refusal, "__module__": "workbench.isaaclab", **inner})


CLASSES = {name: _placeholder(name) for names in WITHOUT_EFFECT.values() for name in names}
CLASSES |= {name: _placeholder(name, reason) for reason, names in UNSUPPORTED.items() for name in names}
