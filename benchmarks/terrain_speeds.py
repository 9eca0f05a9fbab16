"""The fastest that a robot gets under random actions, anywhere on a rough task's terrain.

A false contact shows as a robot that is flung away. Each episode starts at a random spot of its tile.
"""

import argparse

import torch

import workbench as wb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="?", type=int, default=2000)
    parser.add_argument("--task", default="Velocity-Rough-Go1")
    parser.add_argument("--kinds", nargs="+", help="in place of the task's own terrain")
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--num-envs", type=int)
    args = parser.parse_args()
    cfg = wb.task_cfg(args.task).replace(curriculum={})
    cfg.sim.engine, cfg.scene.terrain.max_init_level = args.engine, None
    if args.kinds:
        cfg.scene.terrain = wb.TerrainCfg(terrain_type="generator", kinds=args.kinds, num_cols=len(args.kinds))
    with wb.make(cfg, seed=0, num_envs=args.num_envs) as env:
        env.reset()
        robot, fastest = env.scene["robot"], torch.zeros(env.num_envs, 2, device=env.device)
        for _ in range(args.steps):
            _scatter_new_episodes(env)
            env.step(2.0 * torch.rand(env.num_envs, env.action_dim, device=env.device) - 1.0)
            velocity = robot.data.root_lin_vel_w.torch.clone()
            speed = velocity.norm(dim=1)
            velocity[:, 2].clamp_(min=0.0)  # a fall into a hole is no fault
            fastest = fastest.maximum(torch.stack([speed, velocity.norm(dim=1)], dim=1))
        tiles = len(env.scene.env_origins.unique(dim=0))
        print(f"{args.task}: {env.num_envs:,} envs on {tiles} tiles, {args.steps:,} steps, on {env.device}.")
        for name, speeds in zip(("Top speed", "Without falling"), fastest.T, strict=True):
            print(f"{name}, in m/s: median env {speeds.median():.2f}, fastest {speeds.max():.2f}.")
        print(*env.scene.overflows(), sep="\n")


def _scatter_new_episodes(env: wb.ManagerBasedEnv) -> None:
    robot, new = env.scene["robot"], env.episode_length_buf == 0
    pose = robot.data.root_link_pose_w.torch.clone()
    pose[:, :2] = env.scene.env_origins[:, :2] + 8.0 * (torch.rand_like(pose[:, :2]) - 0.5)
    robot.write_root_pose_to_sim_mask(pose, new)
    ground = env.scene["scanner"].data.ray_hits_w.torch[:, :, 2].amax(dim=1)
    pose[:, 2] = ground + robot.data.default_root_pose.torch[:, 2] + 0.04
    robot.write_root_pose_to_sim_mask(pose, new)


if __name__ == "__main__":
    main()
