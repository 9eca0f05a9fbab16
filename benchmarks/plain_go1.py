"""The flat Go1 with only the terms, sensors and solver settings of release 1: compare.py benchmarks/plain_go1.py:cfg

Today's task has more of each, so it would not be a like-for-like comparison. On release 1 this changes nothing.
"""

from typing import Any

import workbench as wb

_REWARDS = (
    *("track_lin_vel_xy_exp", "track_ang_vel_z_exp", "lin_vel_z_l2", "ang_vel_xy_l2", "dof_torques_l2", "dof_acc_l2"),
    *("action_rate_l2", "feet_air_time", "flat_orientation_l2", "dof_pos_limits"),
)


def cfg() -> Any:
    task = wb.task_cfg("Velocity-Flat-Go1")
    if "critic" not in task.observations:
        return task
    del task.observations["critic"], task.events["gains"]
    task.rewards = {name: task.rewards[name] for name in _REWARDS}
    task.rewards["feet_air_time"].params["sensor_cfg"] = wb.SceneEntityCfg("contacts", body_names=".*_calf")
    task.scene.sensors = {"contacts": wb.ContactSensorCfg(body_names=["trunk", ".*_calf"], history_length=3)}
    robot = task.scene.assets["robot"]
    robot.frames, robot.actuators["legs"].max_delay = {}, 0
    task.sim.impratio, task.measures = 1.0, {}
    return task
