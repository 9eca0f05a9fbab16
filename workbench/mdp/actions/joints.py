"""Actions that set joint targets, or the controls of a file's actuators: target = clip(action x scale + offset)."""

from typing import Any, ClassVar

import warp as wp
from torch import Tensor

from workbench.mdp.actions.base import LibraryAction, per_element, require_gain
from workbench.mdp.common import Env, Floats, Ids, Ranges, Table
from workbench.runtime.buffers.buffer import Buffer
from workbench.terms.base import live_tensor
from workbench.terms.cfg import ActionTermCfg
from workbench.terms.decorators import live_settings, warp_form
from workbench.terms.entity import SceneEntityCfg
from workbench.terms.term import Term
from workbench.utils import checks, names
from workbench.utils.config import configclass
from workbench.utils.errors import ConfigError

__all__ = [
    "ActuatorControlActionCfg",
    "JointAction",
    "JointActionCfg",
    "JointEffortAction",
    "JointEffortActionCfg",
    "JointPositionAction",
    "JointPositionActionCfg",
    "JointVelocityAction",
    "JointVelocityActionCfg",
    "RelativeJointPositionAction",
    "RelativeJointPositionActionCfg",
]


def per_joint(term: Term, name: str, value: Any) -> list[Any]:
    return per_element(name, value, term.instance.joint_names, "joint")


def _offsets(term: Term, name: str, value: Any) -> list[float]:
    offsets = per_joint(term, name, value)
    dropped = getattr(term.cfg, "use_zero_offset", None)
    return [0.0] * len(offsets) if dropped is not None and checks.flag("use_zero_offset", dropped) else offsets


@wp.kernel
def _process(
    actions: Table, scale: Floats, offset: Floats, clip: Ranges, columns: Ids, baseline: Table, processed: Table
) -> None:
    i, k = wp.tid()
    value = actions[i, k] * scale[k] + offset[k]
    if baseline:
        value += baseline[i, columns[k]]
    processed[i, k] = wp.where(wp.isnan(value), value, wp.clamp(value, clip[k][0], clip[k][1]))


@wp.kernel
def _apply(processed: Table, columns: Ids, start: Table, bias: Table, target: Table) -> None:
    i, k = wp.tid()
    value = processed[i, k]
    if start:
        value += start[i, columns[k]] + bias[i, columns[k]]
    target[i, columns[k]] = value


class JointTargets(LibraryAction):
    """Writes `processed` into the buffer `target_field` of the asset's data, for the selected joints.

    If there is a `start_field`, that buffer is read at each physics step and added, which makes the targets relative.
    """

    target_field: ClassVar[str]
    start_field: ClassVar[str | None] = None
    # The gain without which the drive would ignore this kind of target.
    needs_gain: ClassVar[str | None] = None

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self._ids, self.joint_names = self._select(cfg, env)
        # Isaac Lab's subclasses read these.
        self._joint_ids, self._joint_names, self._num_joints = self._ids, self.joint_names, len(self._ids)
        self.columns = env.buffers.constant(self._ids)
        data = self._asset.data
        self.target: Buffer = getattr(data, self.target_field)
        self.start = getattr(data, self.start_field) if self.start_field else None
        # A drive holds the encoder's reading at its target, so a target that starts from the position needs the bias.
        self.bias = data.encoder_bias if self.start_field else None
        self.processed = self.allocate(
            "processed", [len(self.joint_names)], labels=[self.joint_names], unit=self.target.unit
        )
        if self.needs_gain is not None:
            require_gain(self._asset, self._ids, self.needs_gain)

    def _select(self, cfg: Any, env: Env) -> tuple[list[int], list[str]]:
        """The columns of the target that it sets, and their names."""
        in_order = getattr(cfg, "preserve_order", False)
        selection = SceneEntityCfg(cfg.asset_name, joint_names=cfg.joint_names, preserve_order=in_order)
        self.asset_cfg = selection.resolved(env.scene)
        joints = self.asset_cfg.selected(env.scene, "joint")
        if not joints:
            raise ConfigError(f"'{cfg.asset_name}' has no joints.")
        return [self._asset.joint_names.index(name) for name in joints], joints

    @property
    def action_dim(self) -> int:
        return len(self.joint_names)

    @warp_form(_apply, over="processed")
    def apply_actions(self) -> None:
        joints, values = self.columns.torch, self.processed.torch
        if self.start is not None and self.bias is not None:
            values = values + (self.start.torch[:, joints] + self.bias.torch[:, joints])
        self.target.torch[:, joints] = values


@live_settings(scale=per_joint, offset=_offsets, clip=per_joint)
class JointAction(JointTargets):
    """With `use_default_offset`, the buffer `baseline_field` is added to the offset, and so before the clip."""

    baseline_field: ClassVar[str | None] = None

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        data = self._asset.data
        self.baseline = getattr(data, self.baseline_field) if self.baseline_field and cfg.use_default_offset else None

    def describe(self) -> dict[str, Any]:
        offset = live_tensor(self, "offset") + (0.0 if self.baseline is None else self.baseline.torch[0, self._ids])
        return {
            "element_names": list(self.joint_names),
            "target": self.target_field,
            **self._described("scale", "offset") | {"offset": offset.tolist()},
            "relative_to": self.start_field,
        }

    @warp_form(_process, over="actions", scale=per_joint, offset=_offsets, clip=per_joint)
    def process_actions(self, actions: Tensor) -> None:
        values = actions * live_tensor(self, "scale") + live_tensor(self, "offset")
        if self.baseline is not None:
            values = values + self.baseline.torch[:, self.columns.torch]
        self.processed.torch[:] = values.clamp(*live_tensor(self, "clip").T)


class JointPositionAction(JointAction):
    target_field, baseline_field, needs_gain = "joint_pos_target", "default_joint_pos", "stiffness"


class RelativeJointPositionAction(JointAction):
    target_field, start_field, needs_gain = "joint_pos_target", "joint_pos", "stiffness"


class JointVelocityAction(JointAction):
    target_field, baseline_field, needs_gain = "joint_vel_target", "default_joint_vel", "damping"


class JointEffortAction(JointAction):
    target_field = "joint_effort_target"


class ActuatorControlAction(JointAction):
    target_field, baseline_field = "actuator_ctrl", "default_actuator_ctrl"

    def _select(self, cfg: Any, env: Env) -> tuple[list[int], list[str]]:
        known = self._asset.actuator_names
        if not known:
            raise ConfigError(f"'{cfg.asset_name}' has no actuator of its file. The config's drives replace them.")
        ids = names.find(cfg.actuator_names, known, "actuator", cfg.preserve_order)
        return ids, [known[index] for index in ids]


@configclass
class ActuatorControlActionCfg(ActionTermCfg):
    """MuJoCo's controls of the file's actuators, of any kind; with `use_default_offset`, around their defaults.

    `scale`, `offset` and `clip` are one value, or a dict of actuator pattern to value.
    """

    class_type: type = ActuatorControlAction
    actuator_names: str | list[str] = ".*"
    scale: float | list[float] | dict[str, float] = 1.0
    offset: float | list[float] | dict[str, float] = 0.0
    clip: tuple[float, float] | dict[str, tuple[float, float]] | None = None
    preserve_order: bool = False
    use_default_offset: bool = True


@configclass
class JointActionCfg(ActionTermCfg):
    """`scale`, `offset` and `clip` are one value, or a dict of joint pattern to value.

    The joints are in model order or, with `preserve_order`, in the order of `joint_names`.
    """

    joint_names: str | list[str] = ".*"
    scale: float | list[float] | dict[str, float] = 1.0
    offset: float | list[float] | dict[str, float] = 0.0
    clip: tuple[float, float] | dict[str, tuple[float, float]] | None = None
    preserve_order: bool = False


@configclass
class JointPositionActionCfg(JointActionCfg):
    """Position targets; with `use_default_offset`, around the default pose."""

    class_type: type = JointPositionAction
    use_default_offset: bool = True


@configclass
class RelativeJointPositionActionCfg(JointActionCfg):
    """Position targets measured from where the joints are at each physics step.

    `use_zero_offset` drops `offset`. None is True in a `ManagerBasedRLEnvCfg`, as in Isaac Lab, and else False.
    """

    class_type: type = RelativeJointPositionAction
    use_zero_offset: bool | None = None


@configclass
class JointVelocityActionCfg(JointActionCfg):
    """Velocity targets; with `use_default_offset`, around the default velocities."""

    class_type: type = JointVelocityAction
    use_default_offset: bool = True


@configclass
class JointEffortActionCfg(JointActionCfg):
    """Efforts, added to whatever the PD drive applies."""

    class_type: type = JointEffortAction
