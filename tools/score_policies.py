"""Scores the shipped policies beside random actions, over one episode per env: score_policies.py [TASK ...]"""

import sys
from typing import Any

import torch

import workbench as wb
from workbench.rl.policies.selection import resolve_policy, shipped_tasks

SEED = 2026  # no policy was trained on it


def _readings(task: str, env: Any) -> dict[str, torch.Tensor]:
    """What is averaged over an episode's steps."""
    data = env.scene["robot"].data
    if task in ("Ant", "Humanoid"):
        return {"speed": data.root_lin_vel_w.torch[:, 0]}
    if task.startswith("Velocity"):
        error = env.command_manager.get_command("base_velocity")[:, :2] - data.root_lin_vel_b.torch[:, :2]
        return {"tracking_error": error.norm(dim=1)}
    return {}


def score(task: str, policy: Any, episodes: int, device: str | None = None) -> dict[str, float]:
    cfg, act = wb.task_cfg(task), resolve_policy(policy, task).act
    cfg.compute_final_obs = True
    with wb.make(cfg, num_envs=episodes, device=device, seed=SEED) as env:
        observations, _ = env.reset()
        random = torch.Generator(env.device).manual_seed(SEED)
        running, steps = torch.ones(episodes, device=env.device), torch.zeros(episodes, device=env.device)
        sums: dict[str, torch.Tensor] = {}
        shares: dict[str, torch.Tensor] = {}
        while running.any():
            steps += running
            sums = {name: sums.get(name, 0.0) + running * value for name, value in _readings(task, env).items()}
            noise = 2.0 * torch.rand(episodes, env.action_dim, generator=random, device=env.device) - 1.0
            observations, _, terminated, truncated, extras = env.step(act(observations) if act else noise)
            ends = {name: env.termination_manager.get_term(name) for name in cfg.terminations}
            if task == "Cartpole":
                ends["balanced"] = truncated & (extras["final_obs"]["policy"][:, 1].abs() < 0.2)
            shares = {name: shares.get(name, 0.0) + running * ended for name, ended in ends.items()}
            running = running * ~(terminated | truncated)
    per_episode = {name: total / steps for name, total in sums.items()} | shares
    return {name: float(values.mean()) for name, values in per_episode.items()}


if __name__ == "__main__":
    for name in sys.argv[1:] or shipped_tasks():
        for chosen in ("shipped", "random"):
            print(name, chosen, {key: round(value, 3) for key, value in score(name, chosen, 128).items()}, flush=True)
