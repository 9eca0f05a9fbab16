# ruff: noqa: E402
"""mjlab's side of the comparison, for an interpreter that has mjlab. Its results go into FOLDER.

peer.py describe TASK FOLDER             writes the task's robot and settings, and the means of a rollout
peer.py time TASK FOLDER DEVICE ENVS     writes the times of a step and of a training iteration
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

# mjlab imports its viewers and loggers, which are never called here. This way they need not be installed.
for unused in (
    "mediapy",
    "imageio_ffmpeg",
    "wandb",
    *(f"mjlab.viewer.{name}" for name in ("viser", "native", "offscreen_renderer")),
):
    sys.modules[unused] = MagicMock()

import mjlab.tasks  # noqa: F401 - which registers them
import torch
from method import CHECK_COMMAND, CHECK_ENVS, check_actions, iteration_time, step_time
from mjlab.entity import Entity
from mjlab.envs import ManagerBasedRlEnv
from mjlab.rl import MjlabOnPolicyRunner, RslRlVecEnvWrapper
from mjlab.tasks.registry import load_env_cfg, load_rl_cfg


def rollout_means(cfg: Any) -> dict[str, Any]:
    """Without randomisation or noise, and under one command."""
    cfg.scene.num_envs, cfg.events, cfg.curriculum = CHECK_ENVS, {}, {}
    command = cfg.commands["twist"]
    command.rel_standing_envs = command.rel_heading_envs = command.rel_forward_envs = 0.0
    ranges = command.ranges
    ranges.lin_vel_x, ranges.lin_vel_y, ranges.ang_vel_z = ((value, value) for value in CHECK_COMMAND)
    env, rewards, heights = ManagerBasedRlEnv(cfg, device="cpu"), [], []
    robot = env.scene["robot"]
    env.reset()
    robot.write_root_state_to_sim(robot.data.default_root_state)
    robot.write_joint_state_to_sim(robot.data.default_joint_pos, robot.data.default_joint_vel)
    for action in check_actions(env.action_manager.total_action_dim):
        observations = env.step(action)[0]
        rewards.append(env.reward_manager._step_reward.mean(dim=0))
        heights.append(robot.data.root_link_pos_w[:, 2].mean())
    means = dict(zip(env.reward_manager.active_terms, torch.stack(rewards).mean(dim=0).tolist(), strict=True))
    sizes = {f"{name} observations": group.shape[1] for name, group in observations.items()}
    return sizes | {"trunk height": float(torch.stack(heights).mean())} | means


def describe(task: str, folder: Path) -> None:
    cfg = load_env_cfg(task)
    robot = cfg.scene.entities["robot"]
    spec = Entity(robot).spec
    spec.meshdir = str(Path(spec.modelfiledir, spec.meshdir))
    (folder / "robot.xml").write_text(spec.to_xml(), encoding="utf-8")
    terms = {kind: getattr(cfg, kind) for kind in ("rewards", "events", "commands", "actions")}
    settings = {kind: {name: vars(term) for name, term in found.items()} for kind, found in terms.items()}
    settings |= {"sim": cfg.sim, "robot": robot, "agent": load_rl_cfg(task), "decimation": cfg.decimation}
    settings |= {"actor": cfg.observations["actor"].terms, "sensors": [sensor.name for sensor in spec.sensors]}
    plain = json.dumps(settings, default=lambda value: getattr(value, "__dict__", None))
    (folder / "settings.json").write_text(plain, encoding="utf-8")
    (folder / "means.json").write_text(json.dumps(rollout_means(cfg)), encoding="utf-8")


def time(task: str, folder: Path, device: str, num_envs: str) -> None:
    cfg = load_env_cfg(task)
    cfg.scene.num_envs = int(num_envs)
    env = ManagerBasedRlEnv(cfg, device=device)
    if device != "cpu" and not env.sim.use_cuda_graph:
        sys.exit("mjlab runs without CUDA graphs here, so the comparison would be unfair to it.")
    step = step_time(env, env.action_manager.total_action_dim)
    torch.backends.cuda.matmul.allow_tf32 = True  # as its training script does
    runner = MjlabOnPolicyRunner(RslRlVecEnvWrapper(env), asdict(load_rl_cfg(task)), None, device)
    times = {"step": step, "iteration": iteration_time(lambda: runner.learn(1, init_at_random_ep_len=True), device)}
    (folder / "times.json").write_text(json.dumps(times), encoding="utf-8")


if __name__ == "__main__":
    job, name, where, *rest = sys.argv[1:]
    {"describe": describe, "time": time}[job](name, Path(where), *rest)
