"""The action that takes a body's pose, a wrench or both, and sets the joint efforts that bring them about."""

from typing import Any

import warp as wp

from workbench.mdp.actions import osc_controller, osc_settings
from workbench.mdp.actions.base import require_limits
from workbench.mdp.actions.osc_settings import OperationalSpaceControllerCfg
from workbench.mdp.actions.task_space import TaskSpaceAction, TaskSpaceActionCfg, offset_pose
from workbench.mdp.common import Env, number
from workbench.sim.dynamics.mass import MassMatrix
from workbench.sim.sensors.contact import ContactSensor
from workbench.terms.base import live_tensor, term_of
from workbench.terms.decorators import live_settings
from workbench.terms.term import Term
from workbench.utils import names
from workbench.utils.config import configclass
from workbench.utils.errors import ConfigError, lookup, require_choice

__all__ = ["OperationalSpaceControllerActionCfg"]

# In the order in which `set_goal` takes them.
_SCALES = ("position_scale", "orientation_scale", "wrench_scale", "stiffness_scale", "damping_ratio_scale")


def _controller(term: Term, _name: str, value: Any) -> list[float]:
    term.instance.require_elements(osc_settings.elements_of(value))
    settings = osc_settings.settings_of(value)
    term.instance.check_controller(value, term.cfg.nullspace_joint_pos_target)
    return settings


def _task_frame(env: Env, path: Any) -> wp.array | None:
    """Each env's pose of the body that `path` names."""
    if path is None:
        return None
    if not isinstance(path, str):
        raise ConfigError(f"task_frame_rel_path must be 'asset' or 'asset/body', got {path!r}.")
    name, _, pattern = path.partition("/")
    asset = lookup("asset in task_frame_rel_path", name, env.scene.assets)
    return asset.data.body_link_pose_w.array[:, names.find_one(pattern, asset.body_names, "body") if pattern else 0]


@live_settings(body_offset=offset_pose, controller_cfg=_controller, **dict.fromkeys(_SCALES, number))
class OperationalSpaceControllerAction(TaskSpaceAction):
    def __init__(self, cfg: Any, env: Env) -> None:
        super().__init__(cfg, env, osc_settings.elements_of(cfg.controller_cfg))
        asset, posture = self._asset, cfg.nullspace_joint_pos_target
        require_choice("nullspace_joint_pos_target", posture, ("none", "zero", "center", "default"))
        if posture == "center":
            require_limits(asset, self._ids, "nullspace_joint_pos_target='center'")
        if stiff := [asset.joint_names[joint] for joint in self._ids if asset.actuators.table.stiffness[joint]]:
            raise ConfigError(
                f"These joints have drives that would hold against its efforts: {', '.join(stiff)}. "
                "Give them an actuator config with stiffness=0."
            )
        self._mass = MassMatrix(self._tree, term_of(self).prefix)
        self._scales = env.buffers.constant([*map(_SCALES.index, osc_settings.scale_names(self.elements))])
        self._task, self._arm = self._make_task(), self._make_arm(posture)

    def _make_task(self) -> osc_controller.Task:
        task, starts = osc_controller.Task(), {element: index for index, element in enumerate(self.elements)}
        task.pose, task.wrench, task.stiffness, task.damping_ratio = (
            starts.get(element, -1) for element in ("x", "fx", "stiffness_x", "damping_ratio_x")
        )
        frame = self.allocate("task_frame", [], wp.transform, (0.0,) * 6 + (1.0,), frame="root", unit="m")
        task.relative, task.frame_w = "rx" in starts, _task_frame(self._env, self.cfg.task_frame_rel_path)
        task.command, task.frame, task.goal = self.processed.array, frame.array, self.goal.array
        return task

    def _make_arm(self, posture: str) -> osc_controller.Arm:
        arm, data, count = osc_controller.Arm(), self._asset.data, len(self._ids)
        arm.pose, arm.jacobian = self._jacobian.pose.array, self._jacobian.columns.array
        arm.mass, arm.gravity = self._mass.matrix.array, self._mass.gravity.array
        arm.columns, arm.joint_pos, arm.joint_vel = self.columns.array, data.joint_pos.array, data.joint_vel.array
        arm.default_pos = data.default_joint_pos.array if posture == "default" else None
        arm.limits = data.soft_joint_pos_limits.array if posture == "center" else None
        arm.contact = self._contact_force()
        arm.rows = self.allocate("elimination", [count, count + 6], wp.float64, role="scratch").array
        return arm

    @property
    def _touching_body(self) -> str:
        """A frame that owns no geoms feels nothing, so the body that carries it takes its place."""
        owns_geoms = self._body in self._tree.part.geom_owners
        return self._asset.body_names[self._body if owns_geoms else self._asset.carriers[self._body]]

    def _contact_force(self) -> wp.array | None:
        for sensor in self._env.scene.sensors.values():
            on_asset = isinstance(sensor, ContactSensor) and sensor.cfg.asset_name == self._asset.name
            if on_asset and self._touching_body in sensor.body_names:
                return sensor.data.net_normal_forces_w.array[:, sensor.body_names.index(self._touching_body)]
        return None

    def check_controller(self, controller: OperationalSpaceControllerCfg, posture: str) -> None:
        """Refuse a controller that needs a sensor, a posture or joints that the action does not have."""
        if controller.contact_wrench_stiffness_task is not None and self._arm.contact is None:
            raise ConfigError(
                "contact_wrench_stiffness_task needs the measured force. Add to the scene's sensors: "
                f"ContactSensorCfg(asset_name={self._asset.name!r}, body_names={self._touching_body!r})."
            )
        if (controller.nullspace_control == "none") != (posture == "none"):
            raise ConfigError(
                "nullspace_control='position' and a nullspace_joint_pos_target of 'zero', 'center' or 'default' "
                f"need each other, got {controller.nullspace_control!r} and {posture!r}."
            )
        if posture != "none" and len(self._ids) <= 6:
            raise ConfigError(f"nullspace_control needs more than 6 joints, got: {', '.join(self.joint_names)}.")

    def describe(self) -> dict[str, Any]:
        return {
            **super().describe(),
            "target": "joint_effort_target",
            **{name: live_tensor(self, name).item() for name in _SCALES},
            "task_frame_rel_path": self.cfg.task_frame_rel_path,
            "nullspace_joint_pos_target": self.cfg.nullspace_joint_pos_target,
            "controller_cfg": self.cfg.controller_cfg.to_dict(),
        }

    def _live_task(self) -> osc_controller.Task:
        self._task.settings = self._live("controller_cfg")  # which is made after the instance
        return self._task

    def process_actions(self, actions: wp.array, action_offset: int) -> None:  # type: ignore[override]
        inputs = [actions, action_offset, self._scales.array, *map(self._live, _SCALES)]
        wp.launch(osc_controller.set_goal, self.num_envs, [*inputs, self._tree.arrays, self._tool(), self._live_task()])

    def apply_actions(self) -> None:
        tool, targets = self._tool(), self._asset.data.joint_effort_target.array
        self._jacobian.update(tool)
        self._mass.update()
        inputs = [self._tree.arrays, tool, self._live_task(), self._arm]
        wp.launch(osc_controller.set_efforts, self.num_envs, inputs, [targets])


@configclass
class OperationalSpaceControllerActionCfg(TaskSpaceActionCfg):
    """A pose or a wrench for `body_name`, or both, and perhaps gains, brought about with joint efforts.

    They are in the task frame: the root's, or that of the body that `task_frame_rel_path` names as 'asset/body'.
    """

    class_type: type = OperationalSpaceControllerAction
    controller_cfg: OperationalSpaceControllerCfg
    task_frame_rel_path: str | None = None
    position_scale: float = 1.0
    orientation_scale: float = 1.0
    wrench_scale: float = 1.0
    stiffness_scale: float = 1.0
    damping_ratio_scale: float = 1.0
    # The posture for null-space control: 'none', 'zero', 'center' of the soft limits, or 'default'.
    nullspace_joint_pos_target: str = "none"
