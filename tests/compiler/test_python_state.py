"""Terms that depend on Python's state give torch's values in every step, compiled or not."""

import functools
import itertools
import math
import random
import re
import time
import types

import numpy as np
import pytest
import torch
from planted import row_of, run, speed

import workbench as wb

from support.helpers import Reward, sliders_cfg, step

GAIN = 2.0
LIMITS = {"speed": [0.01, 0.02]}


def _scaled(values):
    return values * GAIN


# Each case returns a term, and a function that changes what the term reads. It is called once for each env.


def a_global(env):
    globals()["GAIN"] = 2.0
    return lambda env: _scaled(speed(env).sum(dim=1)), lambda n: globals().update(GAIN=3.0 + n)


def an_entry_of_a_global(env):
    LIMITS["speed"][1] = 0.02
    return lambda env: speed(env).clamp(*LIMITS["speed"]).sum(dim=1), lambda n: LIMITS["speed"].__setitem__(1, n)


def a_closure(env):
    width = 1.0

    def change(n):
        nonlocal width
        width = n + 2.0

    return lambda env: torch.exp(-speed(env)[:, 0] / math.sqrt(width)), change


def an_attribute_of_the_env(env):
    env.target = 0.5
    return lambda env: speed(env)[:, 1] - env.target, lambda n: setattr(env, "target", n * 0.1)


def an_attribute_that_comes_later(env):
    return lambda env: speed(env)[:, 1] + getattr(env, "bonus", 0.0), lambda n: setattr(env, "bonus", n + 1.0)


def an_attribute_with_a_computed_name(env):
    env.goal_1 = 0.5
    return lambda env: speed(env)[:, 1] + getattr(env, f"goal_{env.num_envs - 2}"), lambda n: setattr(env, "goal_1", n)


def a_tensor_that_is_replaced(env):
    env.goal = torch.zeros(3, device=env.device)
    return lambda env: speed(env)[:, 0] + env.goal, lambda n: setattr(env, "goal", env.goal + 1.0)


def a_tensor_that_is_changed_in_place(env):
    goal = torch.zeros(3, device=env.device)
    return lambda env: (speed(env) + goal).sum(dim=1), lambda n: goal[n % 3].add_(1.0)


def a_tensor_that_is_given_other_data(env):
    goal = torch.zeros(3, device=env.device)
    return lambda env: (speed(env) + goal).sum(dim=1), lambda n: setattr(goal, "data", goal + 1.0)


def a_flag_that_picks_a_branch(env):
    options = types.SimpleNamespace(squared=False, gain=1.0)

    def term(env):
        if options.squared:
            return speed(env).square().sum(dim=1) * options.gain
        return speed(env).sum(dim=1)

    return term, lambda n: vars(options).update(squared=n != 1, gain=n + 2.0)


def a_numpy_array(env):
    weights = np.ones(3, dtype=np.float32)
    return lambda env: speed(env) @ torch.tensor(weights, device=env.device), lambda n: weights.__setitem__(n % 3, 5)


def objects_in_a_comprehension(env):
    class Part:
        __slots__ = ("joint", "weight")

        def __init__(self, joint):
            self.joint, self.weight = joint, 1.0

    parts = [Part(0), Part(2)]
    return (
        lambda env: sum([speed(env)[:, part.joint] * part.weight for part in parts]),
        lambda n: setattr(parts[-1], "weight", n + 2.0) if n else parts.append(Part(1)),
    )


def a_class_attribute_behind_a_property(env):
    class Base:
        factor = 1.0

    class Settings(Base):
        @property
        def doubled(self):
            return 2.0 * self.factor

    settings = Settings()
    return lambda env: speed(env)[:, 0] * settings.doubled, lambda n: setattr(
        (Base, Settings, settings)[n], "factor", n + 2
    )


def a_helper_that_is_redefined(env):
    helpers = types.ModuleType("helpers")
    helpers.shape = torch.abs
    return lambda env: helpers.shape(speed(env)[:, 0]), lambda n: setattr(helpers, "shape", lambda x: x * n + 1.0)


def a_cached_function(env):
    source = [1.0]

    @functools.cache
    def offsets():
        return torch.full((3,), source[0], device=env.device)

    return lambda env: (speed(env) + offsets()).sum(dim=1), lambda n: (source.insert(0, n + 2.0), offsets.cache_clear())


def a_small_network(env):
    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.LeakyReLU(), torch.nn.Linear(4, 1)).to(env.device)
    changes = (
        lambda: net[0].weight.data.mul_(2.0),
        lambda: setattr(net[1], "negative_slope", 0.5),
        lambda: net.append(torch.nn.Tanh()),
    )
    return lambda env: net(speed(env))[:, 0], lambda n: changes[n]()


def a_cached_dict(env):
    @functools.lru_cache(maxsize=1)
    def settings():
        return {"gain": 1.0}

    return lambda env: speed(env)[:, 0] * settings()["gain"], lambda n: settings().update(gain=n + 2.0)


def a_name_in_a_variable(env):
    limits, name = types.SimpleNamespace(top=0.01), "top"
    return (
        lambda env: env.scene["robot"].data.joint_vel.torch[:, 0].clamp(max=getattr(limits, name)),
        lambda n: setattr(limits, "top", -0.01 * n),
    )


def an_attribute_of_a_list(env):
    class Stages(list):
        current = 0

    stages = Stages([1.0, 2.0, 3.0, 4.0])
    return lambda env: speed(env)[:, 0] * stages[stages.current], lambda n: setattr(stages, "current", n + 1)


def the_env_behind_a_decorator(env):
    @torch.autocast("cpu", enabled=False)
    def term(env):
        return speed(env)[:, 0] + env.target

    env.target = 0.5
    return term, lambda n: setattr(env, "target", n * 0.1)


def noise_that_is_switched_on_later(env):
    def term(env):
        return speed(env)[:, 0] + (env.noise * torch.randn(3, device=env.device) if env.noise else 0.0)

    env.noise = 0.0
    return term, lambda n: setattr(env, "noise", n + 1.0)


def the_envs_config(env):
    def term(env):
        robot = env.scene[wb.SceneEntityCfg("robot").name]
        return robot.data.joint_vel.torch[:, 0] + env.cfg.sim.dt * env.cfg.decimation

    return term, lambda n: setattr(env, "decimation", n + 2)


def the_length_of_the_episode(env):
    return lambda env: speed(env)[:, 0] + env.max_episode_length, lambda n: setattr(env, "max_episode_length_s", n + 5)


def a_counter_in_a_closure(env):
    calls = 0

    def term(env):
        nonlocal calls
        calls += 1
        return speed(env)[:, 0] + calls

    def restart(n):
        nonlocal calls
        calls = 0

    return term, restart


def a_counter_in_a_class(env):
    class Counting(wb.ManagerTermBase):
        calls = 0

        def __call__(self, env):
            self.calls += 1
            return speed(env)[:, 0] + self.calls

    return Counting, lambda n: None


def a_counter_of_itertools(env):
    counters = [itertools.count()]
    return lambda env: speed(env)[:, 0] + next(counters[0]), lambda n: counters.insert(0, itertools.count(n))


def a_list_that_grows(env):
    history = []

    def term(env):
        history.append(speed(env)[:, 0].clone())
        return torch.stack(history).mean(dim=0)

    return term, lambda n: history.clear()


def the_step_counter(env):
    return lambda env: speed(env)[:, 0] + env.common_step_counter, lambda n: None


def pythons_random_numbers(env):
    generator = random.Random(0)
    return lambda env: speed(env)[:, 0] + generator.random(), generator.seed


def a_branch_on_data(env):
    def term(env):
        if speed(env)[0, 0] > 0.0:
            return speed(env)[:, 0]
        return -speed(env)[:, 1]

    return term, lambda n: None


def a_branch_on_data_behind_a_bare_except(env):
    def term(env):
        try:
            return speed(env)[:, 0] * speed(env).max().item()
        except:  # noqa: E722
            return speed(env)[:, 0]

    return term, lambda n: None


def tensors_in_a_list(env):
    return lambda env: torch.tensor([row[0] for row in speed(env)], device=env.device), lambda n: None


def a_mean_over_the_envs(env):
    return lambda env: (speed(env) - speed(env).mean(dim=0)).sum(dim=1), lambda n: None


def the_envs_and_the_joints_swapped(env):
    return lambda env: speed(env).T[:, 1], lambda n: None


def another_terms_weight(env):
    def term(env):
        return speed(env)[:, 0] * env.reward_manager.get_term_cfg("planted").weight

    return term, lambda n: env.set_reward_weight("planted", n + 2.0)


COMPILED = [
    a_global,
    an_entry_of_a_global,
    a_closure,
    an_attribute_of_the_env,
    an_attribute_that_comes_later,
    an_attribute_with_a_computed_name,
    a_tensor_that_is_replaced,
    a_tensor_that_is_changed_in_place,
    a_tensor_that_is_given_other_data,
    a_flag_that_picks_a_branch,
    a_numpy_array,
    objects_in_a_comprehension,
    a_class_attribute_behind_a_property,
    a_helper_that_is_redefined,
    a_cached_function,
    a_small_network,
    a_cached_dict,
    a_name_in_a_variable,
    an_attribute_of_a_list,
    the_env_behind_a_decorator,
    noise_that_is_switched_on_later,
    the_envs_config,
    the_length_of_the_episode,
    the_envs_and_the_joints_swapped,
]
STAYING = {
    a_counter_in_a_closure: "changes calls",
    a_counter_in_a_class: "changes self.calls",
    a_counter_of_itertools: "a count whose state cannot be followed",
    a_list_that_grows: "changes history",
    the_step_counter: "common_step_counter.*env/step_count",
    pythons_random_numbers: "a Random whose state",
    a_branch_on_data: "value into Python.*torch.where",
    a_branch_on_data_behind_a_bare_except: "value into Python",
    tensors_in_a_list: "value into Python",
    a_mean_over_the_envs: "depend on other envs",
    another_terms_weight: "get_term_cfg",
}


@pytest.mark.parametrize("mode", ["eager", "captured"])
@pytest.mark.parametrize("case", [*COMPILED, *STAYING])
def test_a_planted_term_gives_torchs_values_in_every_step(make, case, mode):
    expected, (actual, env) = run(make, case, "stable")[0], run(make, case, mode)
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)
    row = row_of(env)
    if case in COMPILED:
        assert row["reason"] is None, row["reason"]
        assert (row["form"], env.modes["reward"].effective) == ("compiled", mode)
        assert mode == "eager" or len(env.graphs) == 1
    else:
        assert row["form"] == "torch" and row["source"].startswith(f"{__file__}:")
        assert re.search(STAYING[case], row["reason"])


@pytest.mark.parametrize("case", [a_global, a_closure, an_attribute_of_the_env, a_tensor_that_is_changed_in_place])
def test_a_number_that_changes_in_python_needs_no_recapture(make, case):
    assert run(make, case, "captured")[1].capture_count == 1


@pytest.mark.parametrize("clock", [lambda: time.time(), time.time, lambda: np.random.rand() * 0 + time.time()])
def test_a_term_that_reads_a_clock_reads_it_in_every_step(make, clock):
    env, start = make(sliders_cfg()), time.time()
    with pytest.warns(wb.WorkbenchWarning, match="stays in torch. It uses (time|clock|np.random)"):
        env.reward_manager.add_term(
            "planted", Reward(func=lambda env: speed(env)[:, 0] + (clock() - start), weight=1.0)
        )
    for _ in range(4):
        before = time.time() - start
        step(env)
        assert before - 1e-5 <= float(env.reward_manager.get_term("planted")[0]) <= time.time() - start + 1e-5


def test_tracing_does_not_repeat_what_a_term_does_outside_torch(make, capsys):
    env = make(sliders_cfg())
    with pytest.warns(wb.WorkbenchWarning, match="It uses print"):
        env.reward_manager.add_term("planted", Reward(func=lambda env: print("called") or speed(env)[:, 0], weight=1.0))
    step(env, 3)
    assert capsys.readouterr().out == "called\n" * 4  # one is the trial


def test_a_print_that_is_switched_on_later_takes_the_term_out_of_the_graph(make, capsys):
    def term(env):
        if env.verbose:
            print("called")
        return speed(env)[:, 0]

    env = make(sliders_cfg())
    env.verbose = False
    env.reward_manager.add_term("planted", Reward(func=term, weight=1.0))
    step(env, 3)
    assert row_of(env)["form"] == "compiled"
    env.verbose = True
    with pytest.warns(wb.WorkbenchWarning, match="reward term 'planted'.*It uses print"):
        step(env, 3)
    assert capsys.readouterr().out == "called\n" * 3


def test_a_value_that_changes_in_every_step_ends_up_in_torch(make):
    env = make(sliders_cfg())
    env.target = 0.0
    env.reward_manager.add_term("planted", Reward(func=lambda env: speed(env)[:, 0] + env.target, weight=1.0))
    with pytest.warns(wb.WorkbenchWarning, match="reads env.target, which keeps changing"):
        for count in range(14):
            env.target = float(count)
            step(env)
            assert env.reward_manager.get_term("planted").tolist() == [count] * 4


@pytest.mark.parametrize(("task", "name"), [("Velocity-Flat-Go1", "flying"), ("Lift-Franka", "grasping")])
def test_a_term_that_calls_a_shipped_tasks_own_term_is_compiled(make, task, name):
    cfg = wb.task_cfg(task)
    shipped = cfg.rewards[name]
    func = shipped.func
    cfg.rewards["planted"] = shipped.replace(func=lambda env, sensor_cfg: 1.0 + func(env, sensor_cfg))
    env = make(cfg)
    step(env, 3)
    assert row_of(env)["form"] == "compiled"
    assert env.reward_manager.get_term("planted").equal(1.0 + env.reward_manager.get_term(name))
