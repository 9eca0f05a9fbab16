"""A command that commands nothing."""

from typing import Any

from torch import Tensor

from workbench.mdp.common import Env
from workbench.terms.cfg import CommandTermCfg
from workbench.terms.command import CommandTerm
from workbench.utils.config import configclass

__all__ = ["NullCommand", "NullCommandCfg"]


class NullCommand(CommandTerm):
    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env)
        self.nothing = self.allocate("nothing", [0], role="scratch")

    @property
    def command(self) -> Tensor:
        return self.nothing.tensor

    def _resample_command(self, env_ids: Any) -> None:
        """There is nothing to draw."""


@configclass
class NullCommandCfg(CommandTermCfg):
    """A command without elements, for a config that needs an entry and no goal."""

    class_type: type = NullCommand
    resampling_time_range: tuple[float, float] = (1e9, 1e9)
