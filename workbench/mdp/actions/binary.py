"""Actions of one element that opens or closes a gripper."""

from typing import Any

import torch
from torch import Tensor

from workbench.mdp.actions.base import per_element
from workbench.mdp.actions.joints import JointTargets, per_joint
from workbench.mdp.common import number
from workbench.terms.base import live_tensor, term_of
from workbench.terms.cfg import ActionTermCfg
from workbench.terms.decorators import live_settings
from workbench.terms.term import Term
from workbench.utils import checks, names
from workbench.utils.config import configclass
from workbench.utils.errors import ConfigError

__all__ = [
    "AbsBinaryJointPositionAction",
    "AbsBinaryJointPositionActionCfg",
    "BinaryJointAction",
    "BinaryJointActionCfg",
    "BinaryJointPositionAction",
    "BinaryJointPositionActionCfg",
    "BinaryJointVelocityAction",
    "BinaryJointVelocityActionCfg",
]


def _for_every_joint(term: Term, name: str, value: Any) -> list[float]:
    joints = term.instance.joint_names
    given = names.per_name(value, joints, [None] * len(joints))
    if missing := [joint for joint, target in zip(joints, given, strict=True) if target is None]:
        raise ConfigError(f"{name} gives no value for: {', '.join(missing)}.")
    return per_element(name, value, joints, "joint")


@live_settings(
    open_command_expr=_for_every_joint, close_command_expr=_for_every_joint, clip=per_joint, threshold=number
)
class BinaryJointAction(JointTargets):
    @property
    def action_dim(self) -> int:
        return 1

    def _opens(self, actions: Tensor) -> Tensor:
        return actions >= 0.0

    def _rule(self) -> dict[str, Any]:
        return {"opens_if": ">=", "threshold": 0.0}

    def _targets(self, setting: str) -> Tensor:
        return live_tensor(self, setting).clamp(*live_tensor(self, "clip").T)

    def describe(self) -> dict[str, Any]:
        return {
            "element_names": [term_of(self).name],
            "joint_names": list(self.joint_names),
            "target": self.target_field,
            "open": self._targets("open_command_expr").tolist(),
            "close": self._targets("close_command_expr").tolist(),
            **self._rule(),
        }

    def process_actions(self, actions: Tensor) -> None:
        opened, closed = self._targets("open_command_expr"), self._targets("close_command_expr")
        self.processed.torch[:] = torch.where(self._opens(actions), opened, closed)


class BinaryJointPositionAction(BinaryJointAction):
    target_field, needs_gain = "joint_pos_target", "stiffness"


class BinaryJointVelocityAction(BinaryJointAction):
    target_field, needs_gain = "joint_vel_target", "damping"


class AbsBinaryJointPositionAction(BinaryJointPositionAction):
    def _opens(self, actions: Tensor) -> Tensor:
        threshold = live_tensor(self, "threshold")
        return actions > threshold if self.cfg.positive_threshold else actions < threshold

    def _rule(self) -> dict[str, Any]:
        above = checks.flag("positive_threshold", self.cfg.positive_threshold)
        return {"opens_if": ">" if above else "<", "threshold": live_tensor(self, "threshold").item()}


@configclass
class BinaryJointActionCfg(ActionTermCfg):
    """Both commands are one value, or a dict of joint pattern to value that covers every joint."""

    joint_names: str | list[str]
    open_command_expr: float | dict[str, float]
    close_command_expr: float | dict[str, float]
    clip: tuple[float, float] | dict[str, tuple[float, float]] | None = None


@configclass
class BinaryJointPositionActionCfg(BinaryJointActionCfg):
    """One element for a gripper. Below 0 the joints get the closed positions as targets, and otherwise the open."""

    class_type: type = BinaryJointPositionAction


@configclass
class BinaryJointVelocityActionCfg(BinaryJointActionCfg):
    """One element for a gripper. Below 0 the joints' targets are the closing velocities, otherwise the opening."""

    class_type: type = BinaryJointVelocityAction


@configclass
class AbsBinaryJointPositionActionCfg(BinaryJointActionCfg):
    """One element that opens a gripper if it is above `threshold`, or below it without `positive_threshold`."""

    class_type: type = AbsBinaryJointPositionAction
    threshold: float = 0.5
    positive_threshold: bool = True
