"""The velocity command: resampling, steering, standing and overrides."""

import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import Done, box_cfg, close, place, step


def velocity_env(make, mode, **fields):
    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(1.0, 2.0), ang_vel_z=(-0.3, 0.3), heading=(0.4, 0.4))
    command = mdp.UniformVelocityCommandCfg(resampling_time_range=(0.025, 0.025), ranges=ranges, **fields)
    return make(
        box_cfg(
            episode_length_s=0.05, commands={"go": command}, terminations={"t": Done(func=mdp.time_out, time_out=True)}
        ),
        num_envs=64,
        modes=mode,
    )


def test_a_velocity_command_resamples_steers_and_stands(make, mode):
    env = velocity_env(make, mode, heading_command=True, heading_control_stiffness=0.5, rel_standing_envs=0.25)
    first = env.command_manager.get_command("go").clone()
    moving = first[:, 0] > 0.0
    assert 36 < moving.sum() < 60
    close(first[moving], [1.5, 0.0, 0.2], atol=0.5)
    close(first[moving, 2], 0.2)
    close(first[~moving], 0.0)
    place(env, quat=(0.0, 0.0, 0.7071, 0.7071))
    step(env, 2)
    close(
        env.command_manager.get_command("go")[moving],
        torch.cat([first[moving, :2], torch.full_like(first[moving, :1], -0.3)], dim=1),
    )
    step(env)
    assert not torch.equal(env.command_manager.get_command("go")[:, 0], first[:, 0])


def test_an_override_holds_through_resampling_and_resets_and_feeds_the_metrics(make, mode):
    env = velocity_env(make, mode)
    step(env, 5)
    env.command_manager.set_override("go", [3.0, 4.0, 0.5])
    log = step(env, 10)[4]["log"]
    close(env.command_manager.get_command("go"), [3.0, 4.0, 0.5])
    close([log["Metrics/go/error_vel_xy"].item(), log["Metrics/go/error_vel_yaw"].item()], [5.0, 0.5])
    with pytest.raises(wb.ConfigError, match="finite"):
        env.command_manager.set_override("go", [torch.nan, 0.0, 0.0])
    env.command_manager.set_override("go", None, env_ids=[1])
    assert (env.command_manager.get_command("go")[:3, 1] == 4.0).tolist() == [True, False, True]
    assert env.capture_count == 1
