"""Snapshot and restore."""

import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import Reward, box_cfg, busy_cfg, close, random_actions, step


def test_a_restore_repeats_the_run_also_in_another_env(make, mode, exact, device):
    env, other = make(busy_cfg(), modes=mode), make(busy_cfg(), seed=9, modes=mode)
    actions = random_actions(env, 60 if device == "cpu" else 14)
    for action in actions[:12]:
        env.step(action)
    snapshot = env.snapshot()
    expected = [env.step(action) for action in actions[12:]]
    for target in (env, other):
        target.restore(snapshot)
        assert target.common_step_counter == 12
        torch.testing.assert_close([target.step(action) for action in actions[12:]], expected, **exact)
        assert target.capture_count == 1


def test_a_restore_undoes_edits(make):
    env = make(box_cfg(rewards={name: Reward(func=mdp.is_alive, weight=100.0) for name in "ab"}))
    before = env.snapshot()
    env.reward_manager.remove_term("a")
    env.reward_manager.set_term_cfg("b", Reward(func=mdp.is_alive, weight=5.0))
    env.reward_manager.add_term("c", Reward(func=mdp.base_height_l2, weight=10.0, params={"target_height": 3.0}))
    env.decimation = 2
    after = env.snapshot()
    for snapshot, terms, reward in ((before, ["a", "b"], 2.0), (after, ["b", "c"], 0.9)):
        env.restore(snapshot)
        assert env.reward_manager.active_terms == terms
        close(step(env, 2)[1], reward)


def test_a_restore_tells_the_solver_of_changed_parameters(make):
    env = make(box_cfg())
    robot = env.scene["robot"]
    robot.permanent_wrench_composer.set_forces_and_torques_index(forces=[[2.0, 0.0, 0.0]])
    light = env.snapshot()
    robot.data.body_mass.assign(4.0)
    heavy = env.snapshot()
    for snapshot, acceleration in ((light, 2.0), (heavy, 0.5), (light, 2.0)):
        env.restore(snapshot)
        step(env)
        close(robot.data.body_lin_acc_w.torch[:, 0, 0], acceleration, atol=1e-4)


def test_a_snapshot_leaves_out_the_solvers_scratch(make):
    env = make("Ant")
    roles = {env.buffers[name].role for name in env.snapshot().buffers.tensors}
    assert roles == {"state", "parameter"}
    kept = {name.removeprefix("solver/") for name in env.snapshot().buffers.tensors if name.startswith("solver/")}
    assert kept == {"frame", "qpos", "qvel", "qacc_warmstart", "time", "ctrl", "qfrc_applied", "xfrc_applied"}


def test_a_snapshot_that_does_not_fit_is_refused(make):
    env = make("Cartpole")
    step(env)
    for snapshot, message in (
        (make("Cartpole", num_envs=2).snapshot(), "2 envs"),
        (make(box_cfg()).snapshot(), "another scene"),
        ({}, "Expected"),
    ):
        with pytest.raises(wb.ConfigError, match=message):
            env.restore(snapshot)
    assert env.common_step_counter == 1


def test_a_tier_2_value_that_was_first_read_in_a_sandbox_is_worked_out_again_afterwards(make):
    env = make("Ant")
    robot = env.scene["robot"]
    with env.sandbox():
        robot.write_root_pose_to_sim_index([0, 0, 1, 1, 0, 0, 0])
        assert robot.data.projected_gravity_b.torch[0, 2] == 1.0
        version = env.internals.versions.state
    assert env.internals.versions.state > version and robot.data.projected_gravity_b.torch[0, 2] == -1.0


def test_a_buffer_that_a_snapshot_brings_along_keeps_its_first_value_and_its_labels(make):
    env, other = make(box_cfg()), make(box_cfg())
    before = env.snapshot()
    env.buffers.allocate("mine/late", (4, 2), fill=7.0, labels=[("a", "b")], unit="m").assign(1.0)
    other.restore(env.snapshot())
    late = other.buffers["mine/late"]
    close(late, 1.0)
    other.restore(before)
    close(late, 7.0)
    assert (late.element_labels(), late.unit) == (["a", "b"], "m")


def test_a_new_seed_restarts_a_stream_that_a_snapshot_brought_along(make):
    env, other = make(box_cfg()), make(box_cfg())
    env.random.stream("mine").draw()
    other.restore(env.snapshot())
    for each in (env, other):
        each.reset(seed=1)
    close(*(each.random.stream("mine").draw().uniform(2) for each in (env, other)))
