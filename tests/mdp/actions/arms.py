"""The arm of the golden values, and the Franka."""

import json

import torch

import workbench as wb
from workbench import mdp

from support.helpers import random_actions
from support.paths import DATA

GOLDEN = json.loads((DATA / "isaaclab-3.0.0-actions.json").read_text())


def arm_cfg(stiffness=400.0, damping=40.0, **actions):
    robot = wb.ArticulationCfg(
        source=str(DATA / "golden-arm.xml"),
        init_state=wb.InitialStateCfg(joint_pos={f"arm{n}": q for n, q in enumerate(GOLDEN["default_pose"], 1)}),
        actuators={
            "arm": wb.ImplicitActuatorCfg(joint_names_expr="arm.", stiffness=stiffness, damping=damping),
            "hand": wb.ImplicitActuatorCfg(joint_names_expr="finger.", stiffness=100.0, damping=10.0),
        },
    )
    scene = wb.SceneCfg(terrain=None, env_spacing=2.0, assets={"robot": robot})
    return wb.ManagerBasedEnvCfg(
        decimation=4, episode_length_s=1e3, sim=wb.SimCfg(dt=0.005), scene=scene, actions=actions
    )


def franka_cfg(**actions):
    reach = wb.task_cfg("Reach-Franka")
    drive = reach.scene.assets["robot"].actuators["arm"]
    drive.stiffness, drive.damping = 400.0, 40.0
    return wb.ManagerBasedEnvCfg(decimation=4, episode_length_s=1e3, sim=reach.sim, scene=reach.scene, actions=actions)


def ik(command="pose", relative=False, method="dls", joints="arm.", body="hand", **controller):
    settings = wb.DifferentialIKControllerCfg(
        command_type=command, use_relative_mode=relative, ik_method=method, **controller
    )
    return mdp.DifferentialInverseKinematicsActionCfg(joint_names=joints, body_name=body, controller=settings)


def pose_in_root(env, body):
    robot = env.scene["robot"]
    root, own = robot.data.root_link_pose_w.torch, robot.data.body_link_pose_w.torch[:, robot.body_names.index(body)]
    return torch.cat(wb.math.subtract_frame_transforms(root[:, :3], root[:, 3:], own[:, :3], own[:, 3:]), dim=1)


def hold(env, action, steps):
    action = torch.as_tensor(action, dtype=torch.float32, device=env.device).expand(env.num_envs, -1)
    for _ in range(steps):
        env.step(action)


def osc(targets=("pose_abs",), joints="arm.", body="hand", posture="none", **controller):
    settings = wb.OperationalSpaceControllerCfg(target_types=targets, **controller)
    return mdp.OperationalSpaceControllerActionCfg(
        joint_names=joints, body_name=body, controller_cfg=settings, nullspace_joint_pos_target=posture
    )


def in_each_mode(env):
    """The joints' positions after the same random actions, in each mode of the action manager."""
    env.reset()
    start, found = env.snapshot(), []
    for mode in ("stable", "eager", "captured"):
        env.restore(start)
        env.set_mode("action", mode)
        for action in random_actions(env, 4):
            env.step(action)
        assert env.modes["action"].effective == mode
        found.append(env.scene["robot"].data.joint_pos.torch.clone())
    return found
