"""The action that sets the lengths at which the file's servos hold fixed tendons."""

from typing import Any

from torch import Tensor

from workbench.mdp.actions.base import LibraryAction, per_element
from workbench.mdp.common import Env
from workbench.sim.dynamics.tendons import position_servos
from workbench.terms.cfg import ActionTermCfg
from workbench.terms.decorators import live_settings
from workbench.terms.term import Term
from workbench.utils import checks, names
from workbench.utils.config import configclass
from workbench.utils.errors import ConfigError, lookup

__all__ = ["FixedTendonPositionAction", "FixedTendonPositionActionCfg"]


def _per_tendon(term: Term, name: str, value: Any) -> list[Any]:
    return per_element(name, value, term.instance.tendon_names, "tendon")


@live_settings(scale=_per_tendon, offset=_per_tendon, clip=_per_tendon)
class FixedTendonPositionAction(LibraryAction):
    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        servos = position_servos(lookup("asset", cfg.asset_name, env.scene.physics.parts))
        if not (known := list(dict.fromkeys(servo.tendon for servo in servos))):
            raise ConfigError(
                f"'{cfg.asset_name}' has no fixed tendon with a position servo. Either its file has none, "
                "or the config's drives on the tendon's joints replace it."
            )
        in_order = checks.flag("preserve_order", cfg.preserve_order)
        ids = names.find(cfg.tendon_names, known, "fixed tendon with a position servo", in_order)
        self.tendon_names = [known[index] for index in ids]
        self.processed = self.allocate("processed", [len(ids)], labels=[self.tendon_names], unit="rad or m")
        servos = [servo for servo in servos if servo.tendon in self.tendon_names]
        self._tendons = env.buffers.constant([self.tendon_names.index(servo.tendon) for servo in servos])
        self._controls = env.buffers.constant([servo.column for servo in servos])
        self._lines = env.buffers.constant([(servo.slope, servo.intercept) for servo in servos], float)

    @property
    def action_dim(self) -> int:
        return len(self.tendon_names)

    def describe(self) -> dict[str, Any]:
        return {
            "element_names": list(self.tendon_names),
            "target": "fixed_tendon_length",
            **self._described("scale", "offset"),
        }

    def process_actions(self, actions: Tensor) -> None:
        self.processed.torch[:] = self._scaled_and_clipped(actions)

    def apply_actions(self) -> None:
        slopes, intercepts = self._lines.torch.T
        controls = self.processed.torch[:, self._tendons.torch] * slopes + intercepts
        self._asset.data.actuator_ctrl.torch[:, self._controls.torch] = controls


@configclass
class FixedTendonPositionActionCfg(ActionTermCfg):
    """Target lengths for fixed tendons that have a position servo in the file.

    `scale`, `offset` and `clip` are one value, or a dict of tendon pattern to value.
    """

    class_type: type = FixedTendonPositionAction
    tendon_names: str | list[str] = ".*"
    scale: float | list[float] | dict[str, float] = 1.0
    offset: float | list[float] | dict[str, float] = 0.0
    clip: tuple[float, float] | dict[str, tuple[float, float]] | None = None
    preserve_order: bool = False
