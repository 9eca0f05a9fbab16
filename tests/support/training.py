"""Small training runs, and reading what they leave behind."""

import os
import subprocess
import sys

import torch

import workbench as wb
from workbench.tasks.overrides import with_setting


def small(task="Cartpole", **settings):
    """The task with tiny networks and rollouts. In the names of `settings`, '__' stands for a dot."""
    cfg = (wb.task_cfg(task) if isinstance(task, str) else task).replace()
    cfg.agent = wb.PpoCfg(max_iterations=2, num_steps_per_env=8, hidden=(8, 8))
    for path, value in settings.items():
        cfg = with_setting(cfg, "agent." + path.replace("__", "."), value)
    return cfg


def runner_cfg(**network):
    """For rsl_rl's own runner."""
    network = {"class_name": "MLPModel", "hidden_dims": [8, 8], "obs_normalization": True} | network
    return {
        "algorithm": {"class_name": "PPO"},
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 1.0}},
        "critic": dict(network),
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "num_steps_per_env": 8,
        "save_interval": 100,
    }


def scalars(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder)).Reload()
    return {tag: {event.step: event.value for event in events.Scalars(tag)} for tag in events.Tags()["scalars"]}


def tensors_in(value):
    if isinstance(value, dict | list | tuple):
        return [
            tensor for item in (value.values() if isinstance(value, dict) else value) for tensor in tensors_in(item)
        ]
    return [value] if isinstance(value, torch.Tensor) else []


def torchrun(*arguments):
    """Two ranks on this machine."""
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", *map(str, arguments)]
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(launch, capture_output=True, text=True, timeout=400, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def three_step_cartpole():
    cfg = wb.task_cfg("Cartpole")
    cfg.episode_length_s, cfg.compute_final_obs = 3 * cfg.sim.dt * cfg.decimation, True
    return cfg


def push_off_the_rail(env, index):
    robot = env.scene["robot"]
    position = robot.data.joint_pos.torch[index : index + 1].clone()
    position[0, 0] = 3.5
    robot.write_joint_position_to_sim_index(position=position, env_ids=[index])


def brief(task="Cartpole", **agent):
    return small(task, **agent).replace(episode_length_s=0.2)
