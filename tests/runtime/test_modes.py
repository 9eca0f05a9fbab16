"""Choosing modes, and what caps them."""

import functools

import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import Event, Reward, box_cfg, close, step


def effective(env):
    return {owner: state.effective for owner, state in env.modes.items()}


def test_everything_is_captured_by_default_and_default_means_the_eight_managers(make):
    env = make("Cartpole")
    assert set(effective(env).values()) == {"captured"}
    env.set_mode("default", "stable")
    assert list(effective(env).values()) == ["stable"] * 8 + ["captured"]


def test_isaac_labs_spellings(make, monkeypatch):
    monkeypatch.setenv("MANAGER_CALL_CONFIG", '{"RewardManager": 0, "default": "WARP_NOT_CAPTURED", "Scene": 1}')
    env = make("Cartpole")
    assert [env.modes[name].effective for name in ("reward", "ActionManager", "scene")] == ["stable", "eager", "eager"]
    env.set_mode("ObservationManager", 2)
    assert env.modes["observation"].effective == "captured"
    assert make("Cartpole", modes="captured").modes["reward"].effective == "captured"


def test_max_modes_caps_later_switches_and_says_so(make):
    env = make("Cartpole", modes="stable", max_modes={"reward": "eager"})
    assert env.modes["reward"].reason is None
    env.set_mode("default", "captured")
    assert (env.modes["reward"].requested, env.modes["reward"].effective) == ("captured", "eager")
    assert "max_modes" in env.modes["reward"].reason


def torch_only(env):
    return env.episode_length_buf.float().mean().item() * torch.ones(env.num_envs, device=env.device)


@wb.warp_capturable(False)
def marked(env, out):
    out.fill_(2.0)


@pytest.mark.parametrize("func", [mdp.is_alive, mdp.base_height_l2])
def test_a_wrapper_of_a_library_term_runs_its_own_code_and_not_the_terms_kernel(make, func):
    @functools.wraps(func)
    def wrapped(env, **params):
        return 2.0 * func(env, **params)

    params = {} if func is mdp.is_alive else {"target_height": 0.0}
    env = make(box_cfg(rewards={"odd": Reward(func=wrapped, weight=1.0, params=params)}))
    step(env, 2)
    close(env.reward_manager.get_term("odd"), 2.0)


@pytest.mark.parametrize("func", [torch_only, marked])
def test_a_term_that_cannot_be_captured_caps_its_manager_with_one_warning(make, func):
    with pytest.warns(wb.WorkbenchWarning, match="reward term 'odd'") as warned:
        env = make(
            box_cfg(rewards={"odd": Reward(func=func, weight=1.0), "alive": Reward(func=mdp.is_alive, weight=1.0)})
        )
        env.set_mode("reward", "stable")
        env.set_mode("reward", "captured")
        step(env, 2)
    assert len(warned) == 1
    assert env.modes["reward"].effective == "eager"
    assert "'odd'" in env.modes["reward"].reason
    close(env.reward_manager.get_term("odd"), 2.0)
    env.reward_manager.set_term_cfg("odd", Reward(func=mdp.is_alive, weight=1.0))
    assert env.modes["reward"].effective == "captured"


def test_a_startup_term_in_torch_caps_nothing(make):
    def heavier(env, env_ids):
        env.scene["robot"].data.body_mass.assign(3.0)

    env = make(box_cfg(events={"heavier": Event(func=heavier, mode="startup")}))
    step(env)
    assert (env.modes["event"].effective, len(env.graphs)) == ("captured", 1)
    close(env.scene["robot"].data.body_mass, 3.0)


def test_a_warp_only_term_runs_in_stable(make):
    env = make(box_cfg(rewards={"two": Reward(func=marked, weight=1.0)}), modes="stable")
    close(step(env)[1], 0.02)


def test_a_switch_that_changes_nothing_keeps_the_graph(make):
    env = make("Cartpole")
    step(env)
    env.set_mode("reward", "captured")
    step(env)
    assert env.capture_count == 1


@pytest.mark.parametrize(
    ("manager", "mode", "message"),
    [
        ("rewrd", "eager", "Did you mean 'reward'"),
        ("reward", "captred", "Did you mean 'captured'"),
        ("reward", 3, "Unknown mode"),
        ("scene", "stable", "no torch form"),
    ],
)
def test_a_wrong_switch_is_refused(make, manager, mode, message):
    env = make(box_cfg())
    with pytest.raises(wb.ConfigError, match=message):
        env.set_mode(manager, mode)
    assert set(effective(env).values()) == {"captured"}


def test_default_can_be_set_but_has_no_mode_to_read(make):
    with pytest.raises(wb.ConfigError, match=r"Unknown manager 'default'.*scene\.$"):
        make(box_cfg()).modes["default"]
