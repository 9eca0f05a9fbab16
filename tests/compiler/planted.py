"""Planting a reward term in a small env, and reading what became of it."""

import warnings

import torch

from support.helpers import Reward, random_actions, sliders_cfg


def speed(env):
    return env.scene["robot"].data.joint_vel.torch


def run(make, case, mode):
    """The term's values in each step, and the env. It has as many envs as joints."""
    env, values = make(sliders_cfg(), num_envs=3, modes=mode), []
    term, change = case(env)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*runs eager, not captured")
        env.reward_manager.add_term("planted", Reward(func=term, weight=1.0))
        for count, action in enumerate(random_actions(env, 20)):
            if count in (5, 10, 15):
                change(count // 5 - 1)
            env.step(action)
            values.append(env.reward_manager.get_term("planted").clone())
    return torch.stack(values), env


def row_of(env):
    return next(row for row in env.explain().rows() if row["term"] == "planted")
