"""Actions whose range of -1 to 1 spans each joint's soft limits."""

from typing import Any

import torch
from torch import Tensor

from workbench import math
from workbench.mdp.actions.base import open_ends, require_limits
from workbench.mdp.actions.joints import JointTargets, per_joint
from workbench.mdp.common import Env
from workbench.terms.base import live_tensor
from workbench.terms.cfg import ActionTermCfg
from workbench.terms.decorators import live_settings
from workbench.terms.term import Term
from workbench.utils import checks
from workbench.utils.config import configclass
from workbench.utils.errors import ConfigError

__all__ = [
    "EMAJointPositionToLimitsAction",
    "EMAJointPositionToLimitsActionCfg",
    "JointPositionToLimitsAction",
    "JointPositionToLimitsActionCfg",
]


def _weights(term: Term, name: str, value: Any) -> list[float]:
    weights = per_joint(term, name, value)
    if not all(0.0 <= weight <= 1.0 for weight in weights):
        raise ConfigError(f"{name} must be from 0 to 1, got {value!r}.")
    return weights


@live_settings(scale=per_joint, clip=per_joint, alpha=_weights)
class JointPositionToLimitsAction(JointTargets):
    target_field, needs_gain = "joint_pos_target", "stiffness"

    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        if checks.flag("rescale_to_limits", cfg.rescale_to_limits):
            require_limits(self._asset, self._ids, "rescale_to_limits")

    def _limits(self) -> tuple[Tensor, ...]:
        return self._asset.data.soft_joint_pos_limits.torch[:, self.columns.torch].unbind(dim=2)

    def _targets(self, actions: Tensor) -> Tensor:
        values = (actions * live_tensor(self, "scale")).clamp(*live_tensor(self, "clip").T)
        if self.cfg.rescale_to_limits:
            return math.unscale_transform(values.clamp(-1.0, 1.0), *self._limits())
        return values

    def describe(self) -> dict[str, Any]:
        return {
            "element_names": list(self.joint_names),
            "target": self.target_field,
            **self._described("scale"),
            "rescale_to_limits": self.cfg.rescale_to_limits,
            "limits": open_ends(self._asset.data.soft_joint_pos_limits.torch[0, self._ids]),
        }

    def process_actions(self, actions: Tensor) -> None:
        self.processed.torch[:] = self._targets(actions)


class EMAJointPositionToLimitsAction(JointPositionToLimitsAction):
    """`processed` is the running average."""

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "alpha": live_tensor(self, "alpha").tolist()}

    def process_actions(self, actions: Tensor) -> None:
        alpha, average = live_tensor(self, "alpha"), self.processed.torch
        average[:] = torch.clamp(alpha * self._targets(actions) + (1.0 - alpha) * average, *self._limits())

    def reset(self, env_ids: Any = None) -> None:
        data, rows = self._asset.data, slice(None) if env_ids is None else env_ids
        self.processed.torch[rows] = (data.joint_pos.torch + data.encoder_bias.torch)[:, self.columns.torch][rows]


@configclass
class JointPositionToLimitsActionCfg(ActionTermCfg):
    """Position targets. After `scale` and `clip`, -1 is a joint's lower soft limit and 1 its upper."""

    class_type: type = JointPositionToLimitsAction
    joint_names: str | list[str] = ".*"
    scale: float | list[float] | dict[str, float] = 1.0
    clip: tuple[float, float] | dict[str, tuple[float, float]] | None = None
    rescale_to_limits: bool = True
    preserve_order: bool = False


@configclass
class EMAJointPositionToLimitsActionCfg(JointPositionToLimitsActionCfg):
    """Targets that span the soft limits, smoothed: `alpha` of the new one, and the rest of the one before.

    An episode starts from where the joints are.
    """

    class_type: type = EMAJointPositionToLimitsAction
    alpha: float | list[float] | dict[str, float] = 1.0
