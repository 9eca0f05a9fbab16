"""The plain Go1 with every term as a user's own torch code: compare.py benchmarks/go1_in_torch.py:cfg

Release 1 cannot compile terms, so there this gives the task as it is, with its hand-written kernels.
"""

import functools
from collections.abc import Callable
from typing import Any

import plain_go1
import torch

import workbench as wb


def own(func: Callable[..., Any]) -> Callable[..., Any]:
    """A library term behind a function of this file, so that it is watched and guarded like any user's."""
    if isinstance(func, type):
        return type(func.__name__, (func,), {"__module__": __name__})

    @functools.wraps(func)
    def term(*args: Any, **params: Any) -> Any:
        return func(*args, **params)

    return term


class JointTargets(wb.ActionTerm):
    @property
    def action_dim(self) -> int:
        return self._asset.num_joints

    def __init__(self, cfg: Any, env: Any) -> None:
        super().__init__(cfg, env)
        self.targets = torch.zeros(self.num_envs, self.action_dim, device=self.device)

    def process_actions(self, actions: torch.Tensor) -> None:
        self.targets[:] = self._asset.data.default_joint_pos.torch + self.cfg.scale * actions

    def apply_actions(self) -> None:
        self._asset.set_joint_position_target_index(self.targets)


def cfg() -> Any:
    task = plain_go1.cfg()
    if not hasattr(wb.ManagerBasedEnv, "explain"):
        return task
    for terms in (task.observations["policy"].terms, task.rewards, task.terminations, task.events):
        for term in terms.values():
            term.func = own(term.func)
    task.actions["joint_pos"].class_type = JointTargets
    command = task.commands["base_velocity"]
    command.class_type = own(command.class_type)
    return task
