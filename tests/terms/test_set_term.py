"""A term that is edited and put into the run again and again, as in a notebook."""

import runpy
import textwrap

import pytest
import torch
import warp as wp

import workbench as wb
from workbench import mdp

from support.helpers import Count, Done, Event, Obs, Reward, close, step

KERNEL_CELL = """
    import warp as wp
    import workbench as wb

    @wp.kernel
    def level_kernel(out: wp.array[float]):
        out[wp.tid()] = {value}

    def level(env, out):
        wp.launch(level_kernel, env.num_envs, [out])

    env.reward_manager.set_term("level", wb.RewardTermCfg(func=level, weight=1.0))
"""


def test_one_call_adds_or_replaces_a_term_of_any_manager_and_keeps_its_place(make, mode):
    env = make("Cartpole", modes=mode)
    push = {"position_range": (0.0, 0.0), "velocity_range": (0.0, 0.0)}
    for manager, name, first, second in (
        ("reward", "mine", Reward(func=mdp.action_l2, weight=1.0), Reward(func=mdp.is_alive, weight=2.0)),
        ("termination", "mine", Done(func=mdp.time_out), Done(func=mdp.time_out, time_out=True)),
        ("observation", "policy/mine", Obs(func=mdp.last_action), Obs(func=mdp.joint_pos)),
        ("event", "mine", *(Event(func=mdp.reset_joints_by_offset, mode=m, params=push) for m in ("startup", "reset"))),
    ):
        owner = env.managers[manager]
        for cfg in (first, first, second, second):
            owner.set_term(name, cfg)
            step(env)
            assert owner.get_term_cfg(name).to_dict() == cfg.to_dict()
    names = list(env.reward_manager.active_terms)
    env.reward_manager.set_term("alive", Reward(func=mdp.is_alive, weight=5.0))
    observations, *_ = step(env)
    assert (list(env.reward_manager.active_terms), observations["policy"].shape[1]) == (names, 6)
    close(env.buffers["reward/weighted"].tensor[:, [0, -1]], [5.0, 2.0])


def test_a_replacement_that_fails_keeps_the_old_term_with_its_state(make):
    env = make("Cartpole", modes="stable")
    env.reward_manager.set_term("mine", Reward(func=Count, weight=1.0))
    step(env, 3)
    for broken, error in (
        (Reward(func=lambda env: env.sceen, weight=1.0), AttributeError),
        (Reward(func=lambda env: torch.zeros(3), weight=1.0), wb.ConfigError),
        (Reward(func=mdp.is_alive, weight=1.0, params={"no_such": 1}), wb.ConfigError),
        (Done(func=mdp.time_out), wb.ConfigError),
    ):
        with pytest.raises(error):
            env.reward_manager.set_term("mine", broken)
    step(env)
    close(env.reward_manager.get_term("mine"), 4.0)
    with pytest.raises(wb.ConfigError, match="set_term adds or replaces"):
        env.reward_manager.add_term("mine", Reward(func=Count, weight=1.0))


def test_a_corrected_kernel_works_while_the_traceback_of_its_typo_is_still_alive(make, tmp_path):
    env = make("Cartpole")

    def run_cell(number, value):
        (path := tmp_path / f"cell_{number}.py").write_text(textwrap.dedent(KERNEL_CELL).format(value=value))
        runpy.run_path(str(path), {"env": env}, run_name="one_notebook")

    run_cell(1, "1.0")
    with pytest.raises(Exception, match="no_such_name") as _kept_alive:
        run_cell(2, "no_such_name")
    step(env, 2)
    close(env.reward_manager.get_term("level"), 1.0)
    run_cell(3, "3.0")
    step(env, 2)
    close(env.reward_manager.get_term("level"), 3.0)
    assert len(env.graphs) == 1


@wp.kernel
def _count_kernel(count: wp.array[int], out: wp.array[float]):
    out[wp.tid()] = float(count[0])


@wb.warp_form(_count_kernel)
def counted(env, count: int):
    return torch.full((env.num_envs,), float(count), device=env.device)


def test_a_schedule_sets_an_integer_parameter_of_a_kernel_to_that_integer(make, mode):
    cfg = wb.task_cfg("Cartpole")
    cfg.rewards["counted"] = Reward(func=counted, weight=1.0, params={"count": 1})
    later = {"manager": "reward", "term_name": "counted", "param": "count", "value": 3, "num_steps": 2}
    cfg.curriculum["later"] = wb.CurriculumTermCfg(func=mdp.modify_term_param, params=later)
    env = make(cfg, modes=mode)
    assert [(step(env), float(env.reward_manager.get_term("counted")[0]))[1] for _ in range(4)] == [1, 1, 3, 3]
    assert env.reward_manager.get_term_cfg("counted").params["count"] == 3
    with pytest.raises(wb.ConfigError, match="count must be"):
        env.reward_manager.set_term_cfg("counted", Reward(func=counted, weight=1.0, params={"count": 2.5}))


@wp.kernel
def _data_kernel(data: wp.array[float], out: wp.array[float]):
    out[wp.tid()] = data[wp.tid()]


def test_a_kernel_argument_named_data_binds_the_attribute_of_that_name(make, mode):
    class Holder(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.data = torch.arange(4.0, device=env.device)

        @wb.warp_form(_data_kernel)
        def __call__(self, env):
            return self.data

    env = make("Cartpole", modes=mode)
    env.reward_manager.set_term("held", Reward(func=Holder, weight=1.0))
    step(env, 2)
    close(env.reward_manager.get_term("held"), [0, 1, 2, 3])


def test_bounds_that_are_open_at_both_ends_never_end_an_episode(make, mode):
    cfg = wb.task_cfg("Cartpole")
    cfg.terminations["cart_out_of_bounds"].params["bounds"] = (None, None)
    env = make(cfg, modes=mode)
    env.scene["robot"].write_joint_position_to_sim_index(position=torch.tensor([[3.5, 0.0]] * 4))
    assert not step(env)[2].any()
