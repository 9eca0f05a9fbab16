"""The fastest that a Go1 gets under random actions, anywhere on the default terrain: terrain_speeds.py [STEPS]

A false contact shows as a robot that is flung away. Each episode starts at a random spot of its tile.
"""

import sys

import torch

import workbench as wb


def main(steps: int = 2000) -> None:
    cfg = wb.task_cfg("Velocity-Rough-Go1").replace(curriculum={})
    cfg.scene.terrain.max_init_level = None
    with wb.make(cfg, seed=0) as env:
        env.reset()
        robot, fastest = env.scene["robot"], torch.zeros(env.num_envs, device=env.device)
        for _ in range(steps):
            _scatter_new_episodes(env)
            env.step(2.0 * torch.rand(env.num_envs, env.action_dim, device=env.device) - 1.0)
            fastest = fastest.maximum(robot.data.root_lin_vel_w.torch.norm(dim=1))
        tiles = len(env.scene.env_origins.unique(dim=0))
        print(f"{env.num_envs:,} envs on {tiles} tiles, {steps:,} steps, on {env.device}.")
        print(
            f"Top speed in m/s: median env {fastest.median():.2f}, fastest {fastest.max():.2f}.", *env.scene.overflows()
        )


def _scatter_new_episodes(env: wb.ManagerBasedEnv) -> None:
    robot, new = env.scene["robot"], env.episode_length_buf == 0
    pose = robot.data.root_link_pose_w.torch.clone()
    pose[:, :2] = env.scene.env_origins[:, :2] + 8.0 * (torch.rand_like(pose[:, :2]) - 0.5)
    robot.write_root_pose_to_sim_mask(pose, new)
    pose[:, 2] = env.scene["scanner"].data.ray_hits_w.torch[:, :, 2].amax(dim=1) + 0.4
    robot.write_root_pose_to_sim_mask(pose, new)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
