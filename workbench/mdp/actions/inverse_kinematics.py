"""The action that takes a body's position or pose, and sets the position targets that lead there."""

from typing import Any

import warp as wp

from workbench.mdp.actions import ik_controller
from workbench.mdp.actions.base import per_element, require_gain
from workbench.mdp.actions.ik_controller import RELATIVE, DifferentialIKControllerCfg
from workbench.mdp.actions.task_space import TaskSpaceAction, TaskSpaceActionCfg, commanded_pose, offset_pose, vector_at
from workbench.mdp.common import Env, Floats, Poses, Table
from workbench.sim.dynamics.jacobian import Tool, tool_pose
from workbench.sim.dynamics.tree import Tree
from workbench.terms.decorators import live_settings
from workbench.terms.term import Term
from workbench.utils.config import configclass

__all__ = ["DifferentialInverseKinematicsActionCfg"]


def _per_element(term: Term, name: str, value: Any) -> list[Any]:
    return per_element(name, value, term.instance.elements, "element")


def _controller(term: Term, _name: str, value: Any) -> list[float]:
    term.instance.require_elements(ik_controller.elements_of(value))
    return ik_controller.settings_of(value)


@wp.kernel
def _set_goal(
    actions: Table,
    first: int,
    scale: Floats,
    offset: Floats,
    clip: Table,
    settings: Floats,
    tree: Tree,
    tool: Tool,
    processed: Table,
    goal: Poses,
) -> None:
    env = wp.tid()
    command = processed[env]
    for k in range(command.shape[0]):
        value = actions[env, first + k] * scale[k] + offset[k]
        command[k] = wp.where(wp.isnan(value), value, wp.clamp(value, clip[k, 0], clip[k, 1]))
    present = tool_pose(tree, tool, env)
    relative = settings[RELATIVE] != 0.0
    if command.shape[0] == 3:
        goal[env] = wp.transform(vector_at(command, 0) + wp.where(relative, present.p, wp.vec3()), present.q)
    else:
        goal[env] = commanded_pose(command, 0, relative, present)


@live_settings(
    scale=_per_element, offset=_per_element, clip=_per_element, body_offset=offset_pose, controller=_controller
)
class DifferentialInverseKinematicsAction(TaskSpaceAction):
    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env, ik_controller.elements_of(cfg.controller))
        require_gain(self._asset, self._ids, "stiffness")

    def describe(self) -> dict[str, Any]:
        return {
            **super().describe(),
            "target": "joint_pos_target",
            **self._described("scale", "offset"),
            "controller": self.cfg.controller.to_dict() | {"ik_params": ik_controller.params_of(self.cfg.controller)},
        }

    def process_actions(self, actions: wp.array, action_offset: int) -> None:  # type: ignore[override]
        settings = map(self._live, ("scale", "offset", "clip", "controller"))
        inputs = [actions, action_offset, *settings, self._tree.arrays, self._tool()]
        wp.launch(_set_goal, self.num_envs, inputs, [self.processed.array, self.goal.array])

    def apply_actions(self) -> None:
        data, jacobian = self._asset.data, self._jacobian
        jacobian.update(self._tool())
        rank = min(self.action_dim, 6, len(self._ids))
        task = [self.goal, jacobian.pose, jacobian.columns]
        joints = [self.columns, data.joint_pos, data.encoder_bias, data.soft_joint_pos_limits, data.joint_pos_target]
        arrays = [buffer.array for buffer in (*task, *joints)]
        wp.launch(ik_controller.step_towards_goal, self.num_envs, [self._live("controller"), rank, *arrays])


@configclass
class DifferentialInverseKinematicsActionCfg(TaskSpaceActionCfg):
    """A position or pose for `body_name` in the root's frame, or a step from there, reached with position targets.

    `scale`, `offset` and `clip` are one value, or a dict by element: x, y, z, then rx, ry, rz or qx, qy, qz, qw.
    """

    class_type: type = DifferentialInverseKinematicsAction
    controller: DifferentialIKControllerCfg
    scale: float | tuple[float, ...] | dict[str, float] = 1.0
    offset: float | tuple[float, ...] | dict[str, float] = 0.0
    clip: tuple[float, float] | dict[str, tuple[float, float]] | None = None
