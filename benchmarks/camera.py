"""What a camera or a ray caster adds to a captured step: camera.py [NUM_ENVS] [TASK ...]

Each row is the task with one more sensor, under the same random actions. An arm has the camera on its hand, and once
fixed in front of it. A legged robot has it on its nose.
"""

import math
import statistics
import sys
import time
from typing import Any

import torch

import workbench as wb
from workbench import mdp

_BLOCKS, _STEPS, _WARM_UP = 5, 20, 30
Offset = wb.CameraCfg.OffsetCfg
_LENS = wb.PinholeCameraCfg(focal_length=12.0, clipping_range=(0.01, 10.0))  # 82 degrees wide
_ON_NOSE = {"body_names": "trunk", "offset": Offset(pos=(0.28, 0.0, 0.0), rot=(0, 0.26, 0, 0.97), convention="world")}
_ON_HAND = {"body_names": "hand", "offset": Offset(pos=(0.06, 0.0, 0.0))}
_IN_FRONT = {"asset_name": None, "offset": Offset(pos=(1.3, 0.0, 0.8), rot=(-0.2, 0, 0.98, 0), convention="world")}


def _camera(data_type: str, mount: dict[str, Any]) -> wb.CameraCfg:
    return wb.CameraCfg(width=64, height=64, data_types=[data_type], spawn=_LENS, **mount)


def _sensors(cfg: wb.ManagerBasedEnvCfg, is_arm: bool) -> dict[str, Any]:
    mount, everything = _ON_HAND if is_arm else _ON_NOSE, ["terrain"] * bool(cfg.scene.terrain) + list(cfg.scene.assets)
    grid = wb.GridPatternCfg(resolution=0.1, size=(1.6, 1.0))
    lidar = wb.LidarPatternCfg(
        channels=16, vertical_fov_range=(-15.0, 15.0), horizontal_fov_range=(-180.0, 180.0), horizontal_res=2.0
    )
    body, above = mount["body_names"], wb.RayCasterCfg.OffsetCfg
    sensors = {
        "depth 64 x 64": _camera("depth", mount),
        "depth 64 x 64, observed": _camera("depth", mount),
        "colour 64 x 64": _camera("rgb", mount),
        "grid of 187 rays": wb.RayCasterCfg(
            body_names=body,
            pattern_cfg=grid,
            offset=above(pos=(0.0, 0.0, 20.0)),
            ray_alignment="yaw",
            targets=everything[0],
        ),
        "lidar of 2,880 rays": wb.RayCasterCfg(
            body_names=body, pattern_cfg=lidar, offset=above(pos=(0.0, 0.0, 0.15)), targets=everything
        ),
    }
    return sensors | ({"depth 64 x 64, fixed": _camera("depth", _IN_FRONT)} if is_arm else {})


def _step_ms(cfg: wb.ManagerBasedEnvCfg, num_envs: int | None) -> float:
    with wb.make(cfg, num_envs=num_envs, seed=0) as env:
        generator = torch.Generator(env.device).manual_seed(0)
        shape = (_WARM_UP, env.num_envs, env.action_dim)
        actions, laps = 2.0 * torch.rand(shape, generator=generator, device=env.device) - 1.0, []
        env.reset()
        # Episodes start at every age, so that resets come as steadily as they do in training.
        ages = torch.randint(env.max_episode_length, (env.num_envs,), generator=generator, device=env.device)
        env.episode_length_buf = ages
        for block in (actions, *[actions[:_STEPS]] * _BLOCKS):
            start = time.perf_counter()
            for action in block:
                env.step(action)
            env.internals.synchronize()
            laps.append(1e3 * (time.perf_counter() - start) / len(block))
        return statistics.median(laps[1:]) if len(env.graphs) == 1 else math.nan


def main(num_envs: int | None, tasks: list[str]) -> None:
    print("| Task | Sensor | Step, ms | Added, ms |\n| --- | --- | --- | --- |")
    for task in tasks or ["Lift-Franka", "Velocity-Flat-Go1", "Velocity-Rough-Go1"]:
        plain = _step_ms(wb.task_cfg(task), num_envs)
        print(f"| {task} | None | {plain:.2f} | |", flush=True)
        for name, sensor in _sensors(wb.task_cfg(task), "Franka" in task).items():
            cfg = wb.task_cfg(task)
            cfg.scene.sensors["measured"] = sensor
            if name.endswith("observed"):
                params = {"sensor_cfg": wb.SceneEntityCfg("measured"), "data_type": "depth"}
                term = wb.ObservationTermCfg(func=mdp.image_depth, params=params)
                cfg.observations["camera"] = wb.ObservationGroupCfg(terms={"depth": term})
            step = _step_ms(cfg, num_envs)
            print(f"| {task} | {name} | {step:.2f} | {step - plain:.2f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else None, sys.argv[2:])
