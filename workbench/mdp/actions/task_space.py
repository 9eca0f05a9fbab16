"""What the actions share that move one body through the Jacobian of some joints."""

from collections.abc import Sequence
from typing import Any

import warp as wp

from workbench.mdp.actions.base import LibraryAction
from workbench.mdp.common import Env, Flags, Floats, Poses
from workbench.sim.cfg.sensors import OffsetCfg
from workbench.sim.dynamics.jacobian import Jacobian, Tool, tool_pose
from workbench.sim.dynamics.tree import JointTree, Tree
from workbench.sim.model.frames import checked_pose
from workbench.terms.base import live_tensor, term_of
from workbench.terms.cfg import ActionTermCfg
from workbench.terms.term import Term
from workbench.utils import checks, names
from workbench.utils.config import configclass
from workbench.utils.errors import ConfigError

# The names of the elements of a position, and of a rotation vector.
POSITION, TURN = ("x", "y", "z"), ("rx", "ry", "rz")


@configclass
class TaskSpaceActionCfg(ActionTermCfg):
    joint_names: str | list[str]
    body_name: str
    body_offset: OffsetCfg | None = None

    OffsetCfg = OffsetCfg


def offset_pose(_term: Term, name: str, value: Any) -> list[float]:
    return list(checked_pose(name, OffsetCfg() if value is None else value))


def per_axis(name: str, value: Any, count: int) -> list[float]:
    """`count` numbers that are not negative, from as many or from one."""
    values = checks.vector(name, value, count) if hasattr(value, "__len__") else [value] * count
    return [checks.number(name, item, at_least=0.0) for item in values]


@wp.func
def vector_at(row: Floats, at: int) -> wp.vec3:
    return wp.vec3(row[at], row[at + 1], row[at + 2])


@wp.func
def commanded_pose(row: Floats, at: int, relative: bool, present: wp.transform) -> wp.transform:
    """From a step and a rotation vector, or from a position and a quaternion. A zero quaternion asks for no turn."""
    if relative:
        turn = vector_at(row, at + 3)
        rotation = wp.quat_from_axis_angle(wp.normalize(turn), wp.length(turn))
        return wp.transform(present.p + vector_at(row, at), rotation * present.q)
    given = wp.quat(row[at + 3], row[at + 4], row[at + 5], row[at + 6])
    return wp.transform(vector_at(row, at), wp.where(wp.length(given) == 0.0, present.q, given / wp.length(given)))


@wp.func
def pose_error(present: wp.transform, goal: wp.transform) -> wp.spatial_vector:
    """The step, and the rotation vector of the shorter way round."""
    turn = goal.q * wp.quat_inverse(present.q)
    axis = wp.vec3(turn[0], turn[1], turn[2]) * wp.sign(turn[3])
    return wp.spatial_vector(goal.p - present.p, wp.normalize(axis) * 2.0 * wp.atan2(wp.length(axis), wp.abs(turn[3])))


@wp.kernel
def _stay(mask: Flags, tree: Tree, tool: Tool, goal: Poses) -> None:
    env = wp.tid()
    if mask[env]:
        goal[env] = tool_pose(tree, tool, env)


class TaskSpaceAction(LibraryAction):
    """`goal` is where the tool is to go, in the base's frame. The tool is the body, moved by `body_offset`."""

    def __init__(self, cfg: Any, env: Env, elements: Sequence[str]) -> None:
        super().__init__(cfg, env)
        asset, self.elements = self._asset, list(elements)
        self._ids = names.find(cfg.joint_names, asset.joint_names, "joint")
        self._body = names.find_one(cfg.body_name, asset.body_names, "body")
        self.joint_names, self.body_name = [asset.joint_names[j] for j in self._ids], asset.body_names[self._body]
        self.columns = env.buffers.constant(self._ids)
        self._tree = JointTree(env.scene.physics, asset, self._ids)
        self._jacobian = Jacobian(self._tree, self._body, term_of(self).prefix)
        self.processed = self.allocate("processed", [len(elements)], labels=[elements])
        self.goal = self.allocate("goal", [], wp.transform, (0.0,) * 6 + (1.0,), frame="root", unit="m")

    def _live(self, field: str) -> wp.array:
        return term_of(self).live[field][0].array

    def _tool(self) -> Tool:
        return self._jacobian.tool(self._live("body_offset"))

    @property
    def action_dim(self) -> int:
        return len(self.elements)

    def require_elements(self, elements: Sequence[str]) -> None:
        """For an edit of the controller, which keeps the action's columns."""
        if list(elements) != self.elements:
            raise ConfigError(
                f"That would change the action's elements from {', '.join(self.elements)} to {', '.join(elements)}. "
                "Make a new env instead."
            )

    def describe(self) -> dict[str, Any]:
        offset = live_tensor(self, "body_offset").tolist()
        return {
            "element_names": [f"{self.body_name}.{element}" for element in self.elements],
            "joint_names": list(self.joint_names),
            "body_name": self.body_name,
            "body_offset": {"pos": offset[:3], "rot": offset[3:]},
            "frame": "env" if self._asset.base == "jointed" else "root",
        }

    def reset(self, env_mask: wp.array) -> None:  # type: ignore[override]
        wp.launch(_stay, self.num_envs, [env_mask, self._tree.arrays, self._tool(), self.goal.array])
