"""Records what Isaac Lab's action terms and frame arithmetic give for the arm in tests/data/golden-arm.xml.

    pip install --no-deps --python-version 3.12 --target isaaclab-3 isaaclab==3.0.0
    python tools/isaaclab_terms/golden_actions.py isaaclab-3 tests/data/isaaclab-3.0.0-actions.json

This file invents the inputs. Plain MuJoCo stands in for Isaac Lab's simulator, and gives the poses, Jacobians, mass
matrices and gravity torques. Every expected value is returned by Isaac Lab's code.

A term is reset in the first state. Then, twice, it processes an action, the arm takes the next state, and it applies.
"""

import argparse
import json
import re
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import mujoco
import numpy as np
import torch
from golden_cases import ACTIONS, DEFAULT_POSE, SOURCE, TARGETS
from loading import Importer

_ARM = Path(__file__).parents[2] / "tests" / "data" / "golden-arm.xml"
_ENVS = 4
_random = np.random.default_rng(0)


def _poses() -> np.ndarray:
    turns = _random.normal(size=(_ENVS, 4))
    return np.hstack([_random.uniform(-1.0, 1.0, (_ENVS, 3)), turns / np.linalg.norm(turns, axis=1, keepdims=True)])


def _states() -> list[dict[str, Any]]:
    """Env 2 is near some limits, and env 3 is nearly stretched out, which is singular."""
    arm = [DEFAULT_POSE, [-1.0, -0.8, 0.7, 1.9, 1.2, -1.1, 2.0], [2.6, 1.6, -0.6, -1.3, -2.4, 1.0, 0.5]]
    pose = np.hstack([[*arm, [0.3, 0.5, 0.2, 0.07, 0.1, 0.9, 0.4]], np.full((_ENVS, 2), 0.02)])
    still = {"root_pose": _poses(), "fixture_pose": _poses()}
    moving = [
        {
            "joint_pos": pose + _random.uniform(-0.015, 0.015, pose.shape),
            "joint_vel": _random.uniform(-1.0, 1.0, pose.shape),
            "force_by_hand": _random.uniform(-5.0, 5.0, (_ENVS, 3)),
        }
        for _ in range(3)
    ]
    return [{name: values.round(7).tolist() for name, values in (still | state).items()} for state in moving]


def _one_env(model: Any, root: list[float], pos: list[float], vel: list[float]) -> dict[str, Any]:
    model.body_pos[1], model.body_quat[1] = root[:3], np.roll(root[3:], 1)
    model.body_sameframe[1] = 0
    data = mujoco.MjData(model)
    data.qpos = pos
    mujoco.mj_forward(model, data)
    jacobians, mass = np.zeros((model.nbody, 6, model.nv)), np.zeros((model.nv, model.nv))
    for body, jacobian in enumerate(jacobians):
        mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], body)
    for row, unit in zip(mass, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, data, row, unit)
    return {
        "root_pos_w": root[:3],
        "root_quat_w": root[3:],
        "root_link_vel_w": np.zeros(6),
        "body_pos_w": data.xpos[1:],
        "body_quat_w": np.roll(data.xquat[1:], -1, axis=1),
        "body_link_vel_w": jacobians[1:] @ vel,
        "body_link_jacobian_w": jacobians[2:],
        "mass_matrix": mass,
        "gravity_compensation_forces": data.qfrc_bias,
        "joint_pos": pos,
        "joint_vel": vel,
        "soft_joint_pos_limits": model.jnt_range,
        "default_joint_pos": [*DEFAULT_POSE, 0.0, 0.0],
    }


def _proxy(values: Any) -> SimpleNamespace:
    return SimpleNamespace(torch=torch.tensor(np.array(values), dtype=torch.get_default_dtype()))


class _Ids(list[int]):
    warp = torch = property(torch.tensor)


class _Robot:
    """What the terms use of an articulation, and of the sensors that they make for themselves."""

    is_fixed_base, num_base_dofs, cfg = True, 0, SimpleNamespace(prim_path="")

    def __init__(self) -> None:
        self.model = model = mujoco.MjModel.from_xml_path(str(_ARM))
        self.joints = [model.joint(joint).name for joint in range(model.njnt)]
        self.bodies = [model.body(body).name for body in range(1, model.nbody)]
        self.num_joints, self.sensor = model.njnt, MagicMock()

    def put(self, state: dict[str, Any]) -> None:
        rows = zip(state["root_pose"], state["joint_pos"], state["joint_vel"], strict=True)
        envs = [_one_env(self.model, *row) for row in rows]
        self.data = SimpleNamespace(**{name: _proxy([env[name] for env in envs]) for name in envs[0]})
        fixture, sensed = np.array(state["fixture_pose"])[:, None], self.sensor.data
        sensed.target_pos_w, sensed.target_quat_w = _proxy(fixture[..., :3]), _proxy(fixture[..., 3:])
        sensed.net_normal_forces_w = _proxy(np.array(state["force_by_hand"])[:, None])

    def find_joints(self, pattern: str, names: Any = None, **_options: Any) -> tuple[_Ids, list[str]]:
        found = {index: name for index, name in enumerate(names or self.joints) if re.fullmatch(pattern, name)}
        return _Ids(found), list(found.values())

    def find_bodies(self, pattern: str) -> tuple[_Ids, list[str]]:
        return self.find_joints(pattern, self.bodies)

    def set_joint_position_target_index(self, target: torch.Tensor, joint_ids: Any) -> None:
        self.target = target.clone()

    set_joint_effort_target_index = set_joint_velocity_target_index = set_joint_position_target_index


class _ActionTerm:
    num_envs, device = _ENVS, "cpu"

    def __init__(self, cfg: Any, env: Any) -> None:
        self.cfg, self._env, self._asset = cfg, env, env.robot


def _term(kind: str, fields: dict[str, Any], robot: _Robot) -> Any:
    """Its config has the defaults of Isaac Lab's action configs, whose module needs the simulator."""
    cfg = SimpleNamespace(clip=None, body_offset=None, preserve_order=False, rescale_to_limits=True, offset=0.0)
    scales = ("", "position_", "orientation_", "wrench_", "stiffness_", "damping_ratio_")
    vars(cfg).update({f"{name}scale": 1.0 for name in scales}, nullspace_joint_pos_target="none")
    vars(cfg).update(fields, task_frame_rel_path=None)
    controllers = import_module("isaaclab.controllers")
    for name, make in {
        "controller": controllers.DifferentialIKControllerCfg,
        "controller_cfg": controllers.OperationalSpaceControllerCfg,
        "body_offset": SimpleNamespace,
    }.items():
        if name in fields:
            setattr(cfg, name, make(**fields[name]))
    term_type = getattr(import_module("isaaclab.envs.mdp.actions"), kind)
    sensors = {"ContactSensor": lambda _cfg: robot.sensor, "ContactSensorCfg": MagicMock()}
    vars(sys.modules[term_type.__module__]).update(sensors, index_fill_=MagicMock())
    term = term_type(cfg, MagicMock(robot=robot))
    if "task_frame_rel_path" in fields:
        term._task_frame_transformer, term._task_frame_pose_b = robot.sensor, torch.zeros(_ENVS, 7)
    return term


def _action_case(kind: str, fields: dict[str, Any], robot: _Robot, states: list[Any]) -> dict[str, Any]:
    # In float32, Isaac Lab's IK is off by 2e-4 near the singularity. Its other terms run only in float32.
    torch.set_default_dtype(torch.float64 if "controller" in fields else torch.float32)
    robot.put(states[0])
    term, expected = _term(kind, fields, robot), []
    term.reset(None)
    actions = _random.uniform(-1.0, 1.0, (2, _ENVS, term.action_dim)).round(3)
    actions[0, 0] = 0.0  # no turn, or a quaternion of length 0
    for action, state in zip(actions, states[1:], strict=True):
        term.process_actions(_proxy(action).torch)
        robot.put(state)
        term.apply_actions()
        expected.append(robot.target.double().numpy().round(6).tolist())
    return {"type": f"{kind}Cfg", "fields": fields, "actions": actions.tolist(), "expected": expected}


def _frames_case(robot: _Robot, state: dict[str, Any]) -> dict[str, Any]:
    math = import_module("isaaclab.utils.math")
    robot.put(state)
    bodies, fixture = robot.data, robot.sensor.data

    def mounted(frame: dict[str, Any]) -> tuple[torch.Tensor, torch.Tensor]:
        body = fixture.target_pos_w.torch[:, 0], fixture.target_quat_w.torch[:, 0]
        if frame["asset_name"] == "robot":
            index = robot.bodies.index(frame["body_names"])
            body = bodies.body_pos_w.torch[:, index], bodies.body_quat_w.torch[:, index]
        offset = (_proxy([frame["offset"][part]] * _ENVS).torch for part in ("pos", "rot"))
        return math.combine_frame_transforms(*body, *offset)

    source, targets = mounted(SOURCE), [mounted(target) for target in TARGETS]
    seen = [math.subtract_frame_transforms(*source, *target) for target in targets]
    expected = {
        "source_pose_w": torch.cat(source, dim=1),
        "target_pose_w": torch.stack([torch.cat(pose, dim=1) for pose in targets], dim=1),
        "target_pose_source": torch.stack([torch.cat(pose, dim=1) for pose in seen], dim=1),
    }
    rounded = {name: poses.double().numpy().round(7).tolist() for name, poses in expected.items()}
    return {"source": SOURCE, "targets": TARGETS, "expected": rounded}


def main() -> None:
    parser = argparse.ArgumentParser(description="Records golden values from Isaac Lab's action terms.")
    parser.add_argument("folder", type=Path, help="where isaaclab is installed")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    sys.meta_path.insert(0, Importer(args.folder.resolve()))
    vars(import_module("isaaclab.managers.action_manager"))["ActionTerm"] = _ActionTerm
    robot, states = _Robot(), _states()
    cases = {name: _action_case(kind, fields, robot, states) for name, (kind, fields) in ACTIONS.items()}
    recorded = {"default_pose": DEFAULT_POSE, "states": states, "actions": cases}
    args.output.write_text(json.dumps(recorded | {"frames": _frames_case(robot, states[0])}) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
