"""`self.last = x.clone()` is compiled, and whoever kept the old tensor still sees the old values."""

import collections
import warnings

import pytest
import torch
import warp as wp
from planted import row_of, run, speed

import workbench as wb

from support.helpers import Reward, close, random_actions, sliders_cfg, step


class Previous(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.start = self.last = self.before_last = torch.zeros(env.num_envs, 3, device=env.device)

    def __call__(self, env):
        change = (speed(env) - 2.0 * self.last + self.before_last + self.start).sum(dim=1)
        self.before_last, self.last = self.last, speed(env).clone()
        return change


class SetUpLate(wb.ManagerTermBase):
    total = None

    def __call__(self, env):
        if self.total is None:
            self.total = speed(env).clone()
        self.total = 0.5 * self.total + speed(env)
        return self.total.sum(dim=1)


class Queue(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.speeds = collections.deque([torch.zeros(env.num_envs, device=env.device)] * 3, maxlen=3)

    def __call__(self, env):
        self.speeds.append(speed(env)[:, 0].clone())
        return self.speeds[0] - self.speeds[-1]


class KeepsAView(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.last = torch.zeros(env.num_envs, 3, device=env.device)

    def __call__(self, env):
        change, self.last = speed(env) - self.last, speed(env)  # no clone, so torch gives 0 from the second step on
        return change.sum(dim=1)


@pytest.mark.parametrize("term", [Previous, SetUpLate, Queue, KeepsAView])
def test_state_that_a_term_rebinds_carries_over_as_in_torch(make, term):
    def case(env):
        saved = []
        changes = (
            lambda: saved.append(env.snapshot()),
            lambda: env.restore(saved[0]),
            lambda: [env.set_mode("reward", "stable"), step(env), env.set_mode("reward", env.modes["event"].requested)],
        )
        return term, lambda n: changes[n]()

    expected, (actual, env) = run(make, case, "stable")[0], run(make, case, "captured")
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)
    assert (row_of(env)["form"], len(env.graphs)) == ("compiled", 1)


def counts_up(env):
    env.count = env.count + 1.0
    return env.count


def counting_env(make, **terms):
    env = make(sliders_cfg())
    env.count = torch.zeros(4, device=env.device)
    for name, func in {"planted": counts_up, **terms}.items():
        env.reward_manager.add_term(name, Reward(func=func, weight=1.0))
    env.count = torch.zeros(4, device=env.device)  # the trial has counted one
    return env


@pytest.mark.parametrize(
    ("keep", "form"), [(lambda x: x, "compiled"), (lambda x: x[:2], "torch"), (torch.detach, "torch")]
)
def test_tensors_that_a_training_loop_keeps_are_not_overwritten(make, keep, form):
    env, kept = counting_env(make), []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*something else keeps a view")
        for _ in range(6):
            kept.append(keep(env.count))
            step(env)
    assert [float(tensor[0]) for tensor in kept] == [0, 1, 2, 3, 4, 5]
    assert row_of(env)["form"] == form


def test_a_tensor_that_is_put_back_by_hand_takes_effect_without_a_recapture(make):
    env = counting_env(make)
    step(env, 2)
    saved = env.count
    step(env, 3)
    env.count = saved
    step(env)
    assert (env.count.tolist(), saved.tolist(), env.capture_count) == ([3.0] * 4, [2.0] * 4, 1)


def test_a_term_that_keeps_another_terms_tensor_sees_its_old_values(make):
    def rate(env):
        change, env.seen = env.count - getattr(env, "seen", env.count), env.count
        return change

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*makes env.seen a view")
        env = counting_env(make, rate=rate)
        step(env)
        for _ in range(8):
            step(env)
            close(env.reward_manager.get_term("rate"), 1.0)


def test_an_exported_graph_goes_on_from_the_rebound_state(make, tmp_path):
    env = make(sliders_cfg(rewards={"r": Reward(func=Previous, weight=1.0)}))
    for action in random_actions(env, 3):
        env.step(action)
    path, action = env.export_graph(tmp_path / "step"), random_actions(env, 1, seed=1)[0]
    graph, reward = wp.capture_load(str(path), device=env.device), wp.zeros(4, device=env.device)
    graph.set_param("action", wp.from_torch(action))
    wp.capture_launch(graph)
    graph.get_param("reward", reward)
    close(reward.numpy(), env.step(action)[1], atol=1e-6)
