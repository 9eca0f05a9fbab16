"""What sensors and task-space actions add to a captured step: added_cost.py [--num-envs N] [TABLE ...]

Each row is a task with one change, under the same random actions. The envs of a table take turns, block by block.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import plain_go1
import torch

import workbench as wb
from workbench import mdp

Rows = dict[str, wb.ManagerBasedEnvCfg]
Offset = wb.CameraCfg.OffsetCfg
_BLOCKS, _STEPS, _WARM_UP = 9, 20, 5
_LENS = wb.PinholeCameraCfg(focal_length=12.0, clipping_range=(0.01, 10.0))  # 82 degrees wide
_ON_NOSE = {"body_names": "trunk", "offset": Offset(pos=(0.28, 0.0, 0.0), rot=(0, 0.26, 0, 0.97), convention="world")}
_ON_HAND = {"body_names": "hand", "offset": Offset(pos=(0.06, 0.0, 0.0))}
_IN_FRONT = {"asset_name": None, "offset": Offset(pos=(1.3, 0.0, 0.8), rot=(-0.2, 0, 0.98, 0), convention="world")}


def _with(task: str, **sensors: Any) -> wb.ManagerBasedEnvCfg:
    cfg = wb.task_cfg(task)
    cfg.scene.sensors |= sensors
    return cfg


def _feet() -> Rows:
    """The first row has no frames, and measures the calves in place of the feet."""
    bare, sensed = plain_go1.cfg(), plain_go1.cfg()
    feet = sensed.scene.assets["robot"].frames = wb.task_cfg("Velocity-Flat-Go1").scene.assets["robot"].frames
    sensed.scene.sensors["contacts"].include_frames = True
    sensed.scene.sensors["foot_contacts"] = wb.ContactSensorCfg(body_names=list(feet), filter="terrain")
    sensed.scene.sensors["imu"] = wb.ImuCfg(body_names="trunk")
    sensed.rewards["feet_air_time"].params["sensor_cfg"] = wb.SceneEntityCfg("foot_contacts")
    return {"None": bare, "Frames, an IMU and filtered foot contacts": sensed}


def _actions() -> Rows:
    osc, controller = wb.task_cfg("Lift-Franka"), wb.OperationalSpaceControllerCfg(target_types=["pose_rel"])
    drives = osc.scene.assets["robot"].actuators["arm"]
    drives.stiffness = drives.damping = 0.0
    osc.actions["arm"] = mdp.OperationalSpaceControllerActionCfg(
        joint_names="joint[1-7]",
        body_name="tcp",
        position_scale=0.05,
        orientation_scale=0.2,
        nullspace_joint_pos_target="default",
        controller_cfg=controller.replace(inertial_dynamics_decoupling=True, nullspace_control="position"),
    )
    return {"None": wb.task_cfg("Lift-Franka"), "IK": wb.task_cfg("Lift-Franka-IK"), "Operational space": osc}


def _rays(task: str, mount: dict[str, Any]) -> Rows:
    def camera(data_type: str, place: dict[str, Any] = mount) -> wb.ManagerBasedEnvCfg:
        return _with(task, eye=wb.CameraCfg(width=64, height=64, data_types=[data_type], spawn=_LENS, **place))

    def caster(pattern: Any, height: float, **fields: Any) -> wb.ManagerBasedEnvCfg:
        place = {"body_names": mount["body_names"], "offset": wb.OffsetCfg(pos=(0.0, 0.0, height))}
        return _with(task, eye=wb.RayCasterCfg(pattern_cfg=pattern, **place, **fields))

    plain, observed = wb.task_cfg(task), camera("depth")
    params = {"sensor_cfg": wb.SceneEntityCfg("eye"), "data_type": "depth"}
    terms = {"depth": wb.ObservationTermCfg(func=mdp.image_depth, params=params)}
    observed.observations["camera"] = wb.ObservationGroupCfg(terms=terms)
    everything = ["terrain"] * bool(plain.scene.terrain) + list(plain.scene.assets)
    grid = wb.GridPatternCfg(resolution=0.1, size=(1.6, 1.0))
    lidar = wb.LidarPatternCfg(
        channels=16, vertical_fov_range=(-15.0, 15.0), horizontal_fov_range=(-180.0, 180.0), horizontal_res=2.0
    )
    return {
        "None": plain,
        "Depth, 64 x 64": camera("depth"),
        "The same, as an observation": observed,
        "Colour, 64 x 64": camera("rgb"),
        "A grid of 187 rays": caster(grid, 20.0, ray_alignment="yaw", targets=everything[0]),
        "A lidar of 2,880 rays": caster(lidar, 0.15, targets=everything),
    } | ({"Depth, fixed in front of the arm": camera("depth", _IN_FRONT)} if mount is _ON_HAND else {})


_TABLES: dict[str, Callable[[], Rows]] = {
    "feet": _feet,
    "actions": _actions,
    "rays-lift": partial(_rays, "Lift-Franka", _ON_HAND),
    "rays-flat": partial(_rays, "Velocity-Flat-Go1", _ON_NOSE),
    "rays-rough": partial(_rays, "Velocity-Rough-Go1", _ON_NOSE),
}


def _timer(env: wb.ManagerBasedEnv) -> Callable[[], float]:
    generator = torch.Generator(env.device).manual_seed(0)
    actions = 2.0 * torch.rand((_STEPS, env.num_envs, env.action_dim), generator=generator, device=env.device) - 1.0
    env.reset()
    # Episodes start at every age, so that resets come as steadily as they do in training.
    ages = torch.randint(env.max_episode_length, (env.num_envs,), generator=generator, device=env.device)
    env.episode_length_buf = ages

    def block_ms() -> float:
        start = time.perf_counter()
        for action in actions:
            env.step(action)
        env.internals.synchronize()
        return 1e3 * (time.perf_counter() - start) / _STEPS

    return block_ms


def _print_table(title: str, num_envs: int | None) -> None:
    with ExitStack() as stack:
        rows = _TABLES[title]()
        envs = [stack.enter_context(wb.make(cfg, num_envs=num_envs, seed=0)) for cfg in rows.values()]
        timers = [_timer(env) for env in envs]
        laps = [[timer() for timer in timers] for _ in range(_WARM_UP + _BLOCKS)][_WARM_UP:]
        steps = [statistics.median(column) for column in zip(*laps, strict=True)]
        print(f"\n| {title} | Graphs | Step, ms | Added, ms | Ratio |\n{'| --- ' * 5}|")
        for name, env, ms in zip(rows, envs, steps, strict=True):
            print(f"| {name} | {len(env.graphs)} | {ms:.2f} | {ms - steps[0]:.2f} | {ms / steps[0]:.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of: {', '.join(_TABLES)}")
    parser.add_argument("--num-envs", type=int)
    args = parser.parse_args()
    for table in args.tables or _TABLES:
        _print_table(table, args.num_envs)
