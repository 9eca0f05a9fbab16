"""An action for a wheeled base that is modelled as two sliding joints and a turning one."""

from typing import Any

import torch
from torch import Tensor

from workbench import math
from workbench.mdp.actions.base import LibraryAction, per_element, require_gain
from workbench.mdp.common import Env
from workbench.terms.cfg import ActionTermCfg
from workbench.terms.decorators import live_settings
from workbench.terms.term import Term
from workbench.utils import names
from workbench.utils.config import configclass
from workbench.utils.errors import ConfigError

__all__ = ["NonHolonomicAction", "NonHolonomicActionCfg"]

_ELEMENTS = ("forward", "turn")


def _per_rate(term: Term, name: str, value: Any) -> list[Any]:
    return per_element(name, value, term.instance.joint_names[::2], "rate")


@live_settings(scale=_per_rate, offset=_per_rate, clip=_per_rate)
class NonHolonomicAction(LibraryAction):
    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        known, wanted = self._asset.joint_names, (cfg.x_joint_name, cfg.y_joint_name, cfg.yaw_joint_name)
        self._joint_ids = [names.find_one(name, known, "joint") for name in wanted]
        self.joint_names = [known[joint] for joint in self._joint_ids]
        if len(set(self._joint_ids)) < 3:
            raise ConfigError(f"It needs three different joints, got: {', '.join(self.joint_names)}.")
        require_gain(self._asset, self._joint_ids, "damping")
        self._body = names.find_one(cfg.body_name, self._asset.body_names, "body")
        self.processed = self.allocate("processed", [2], labels=[_ELEMENTS], unit="m/s, rad/s")

    @property
    def action_dim(self) -> int:
        return 2

    def describe(self) -> dict[str, Any]:
        return {
            "element_names": list(_ELEMENTS),
            "joint_names": list(self.joint_names),
            "body_name": self._asset.body_names[self._body],
            **self._described("scale", "offset"),
        }

    def process_actions(self, actions: Tensor) -> None:
        self.processed.torch[:] = self._scaled_and_clipped(actions)

    def apply_actions(self) -> None:
        data, (forward, turn) = self._asset.data, self.processed.torch.unbind(dim=1)
        yaw = math.euler_xyz_from_quat(data.body_quat_w.torch[:, self._body])[2]
        data.joint_vel_target.torch[:, self._joint_ids] = torch.stack(
            [forward * yaw.cos(), forward * yaw.sin(), turn], 1
        )


@configclass
class NonHolonomicActionCfg(ActionTermCfg):
    """A forward speed along the heading of `body_name`, and a rate of turn, as velocity targets of three joints.

    The sliding joints lie along the world's x and y. In a dict, the x joint names the speed and the yaw joint the turn.
    """

    class_type: type = NonHolonomicAction
    body_name: str
    x_joint_name: str
    y_joint_name: str
    yaw_joint_name: str
    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)
    clip: tuple[float, float] | dict[str, tuple[float, float]] | None = None
