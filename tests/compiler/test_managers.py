"""A task whose terms are all the user's own, in torch, runs as one graph and does what it does in `stable`."""

import warnings

import pytest
import torch

import workbench as wb
from workbench import math, mdp

from support.helpers import (
    Done,
    Event,
    Obs,
    Reward,
    busy_cfg,
    close,
    counting,
    group,
    random_actions,
    sliders_cfg,
    step,
)


def joints(env):
    return env.scene["robot"].data


def near_goal(env, std: float, power: float = 2.0):
    error = joints(env).joint_pos.torch[:, :2] - env.command_manager.get_command("goal")[:, :2]
    return torch.exp(-error.abs().pow(power).sum(dim=1) / std**2)


class Distance(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.walked = torch.zeros(self.num_envs, 3, device=self.device)

    def __call__(self, env):
        self.walked += joints(env).joint_vel.torch.abs() * env.step_dt
        return self.walked.sum(dim=1)

    def reset(self, env_ids):
        log = {"Metrics/distance": self.walked[env_ids].mean(), "Metrics/constant": 2.5}
        self.walked[env_ids] = 0.0
        return log


class Smooth(wb.ModifierBase):
    def __init__(self, cfg, data_dim, device):
        super().__init__(cfg, data_dim, device)
        self.value = torch.zeros(data_dim, device=device)

    def __call__(self, data):
        self.value = torch.lerp(self.value, data, 0.3)
        return self.value

    def reset(self, env_ids=None):
        self.value[env_ids] = 0.0


class Goal(wb.CommandTerm):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.place = torch.zeros(self.num_envs, 2, device=self.device)
        self.resting = torch.zeros(self.num_envs, dtype=torch.bool, device=self.device)
        self.metrics["error"] = torch.zeros(self.num_envs, device=self.device)

    @property
    def command(self):
        return torch.cat([self.place, self.resting[:, None].float()], dim=1)

    def _resample_command(self, env_ids):
        dice = torch.empty(len(env_ids), device=self.device)
        self.place[env_ids, 0] = dice.uniform_(-1.0, 1.0)
        self.place[env_ids, 1] = dice.normal_(0.0, 0.5)
        self.resting[env_ids] = dice.uniform_() < 0.3

    def _update_command(self):
        resting = self.resting.nonzero(as_tuple=False).flatten()
        if len(resting) > 0:
            self.place[resting] = 0.0

    def _update_metrics(self):
        self.metrics["error"] = (joints(self._env).joint_pos.torch[:, :2] - self.place).norm(dim=1)


@wb.configclass
class GoalCfg(wb.CommandTermCfg):
    class_type: type = Goal


class Squashed(wb.ActionTerm):
    action_dim = 3

    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.targets = torch.zeros(self.num_envs, 3, device=self.device)

    def process_actions(self, actions):
        self.targets = 0.5 * self.targets + torch.tanh(actions)

    def apply_actions(self):
        self._asset.set_joint_position_target_index(self.targets[:, [2, 0]], joint_ids=[2, 0])


@wb.configclass
class SquashedCfg(wb.ActionTermCfg):
    class_type: type = Squashed


class Motor:
    def __init__(self):
        self.effort = None

    def __call__(self, pos, vel, pos_target, vel_target, effort_target):
        wanted = 40.0 * (pos_target - pos) - vel
        self.effort = wanted if self.effort is None else 0.5 * (self.effort + wanted)
        return self.effort

    def reset(self, env_ids):
        if self.effort is not None:
            self.effort[env_ids] = 0.0


def scatter_joints(env, env_ids, spread: float):
    robot = env.scene["robot"]
    positions = math.sample_uniform(-spread, spread, (len(env_ids), 3), env.device) * env.level[env_ids, None]
    robot.write_joint_position_to_sim_index(
        positions + torch.randint(2, (len(env_ids), 1), device=env.device), env_ids=env_ids
    )


def shove(env, env_ids):
    forces = torch.randn(len(env_ids), 1, 3, device=env.device)
    env.scene["robot"].permanent_wrench_composer.set_forces_and_torques_index(
        forces, positions=torch.ones_like(forces), body_ids=[2], env_ids=env_ids, is_global=True
    )


def promote(env, env_ids):
    far = env_ids[joints(env).joint_pos.torch[env_ids, 0] > 0.0]
    env.level[far] += 0.1
    return {"all": env.level.mean(), "ended": env.level[env_ids].mean()}


def build(make, mode, num_envs=3):
    cfg = sliders_cfg(
        wb.CustomActuatorCfg(func=Motor()),
        actions={"squashed": SquashedCfg()},
        commands={"goal": GoalCfg(resampling_time_range=(0.02, 0.06))},
        observations=group(
            speed=Obs(func=lambda env: joints(env).joint_vel.torch, modifiers=[wb.ModifierCfg(func=Smooth)]),
            noisy=Obs(func=lambda env: joints(env).joint_pos.torch + torch.rand_like(joints(env).joint_pos.torch)),
            goal=Obs(func=mdp.generated_commands, params={"command_name": "goal"}),
        ),
        rewards={
            "near": Reward(func=near_goal, weight=1.0, params={"std": 0.5}),
            "distance": Reward(func=Distance, weight=-1.0),
        },
        terminations={
            "fast": Done(func=lambda env: joints(env).joint_vel.torch.abs().amax(dim=1) > 1.5),
            "time": Done(func=mdp.time_out, time_out=True),
        },
        recorders={"first": wb.RecorderTermCfg(func=lambda env: joints(env).joint_pos.torch[:, :1], capacity=4)},
        episode_length_s=0.11,
        compute_final_obs=True,
    )
    env = make(cfg, num_envs=num_envs, modes=mode)
    env.level = env.buffers.allocate("mine/level", num_envs, fill=1.0).torch
    env.event_manager.add_term("scatter", Event(func=scatter_joints, mode="reset", params={"spread": 0.5}))
    env.event_manager.add_term("shove", Event(func=shove, mode="interval", interval_range_s=(0.01, 0.04)))
    env.curriculum_manager.add_term("level", wb.CurriculumTermCfg(func=promote))
    env.reset()
    return env


@pytest.mark.parametrize("num_envs", [1, 3, 8])
def test_torch_terms_of_every_kind_are_one_graph_and_give_what_stable_gives(make, device, num_envs):
    reference, env = (build(make, mode, num_envs) for mode in ("stable", "captured"))
    for action in random_actions(env, 30):
        torch.testing.assert_close(env.step(action), reference.step(action), rtol=1e-3, atol=1e-4)
    assert {row["form"] for row in env.explain().rows()} == {"compiled"} and len(env.explain().rows()) == 15
    assert env.step(action)[4]["log"]["Curriculum/level/all"] > 1.0
    with counting(device) as counts:
        step(env, 3)
    assert +counts == {"graphs": 3}
    assert wb.check_parity(env, samples=2).failures == ()


def test_a_managers_terms_are_one_kernel(make):
    stages = {stage.name: stage for span in wb.explore_graph(build(make, "captured")).spans for stage in span.stages}
    fused = {
        name: [k.term for k in stages[name].kernels if "compiled" in k.name] for name in ("rewards", "observations")
    }
    assert fused == {
        "rewards": ["reward terms 'near', 'distance'"],
        "observations": ["observation terms 'policy/speed', 'policy/speed/modifier 0', 'policy/noisy', 'policy/goal'"],
    }


def test_a_number_is_edited_without_a_recapture_and_one_that_picks_a_formula_with_one(make):
    reference, env = (build(make, mode) for mode in ("stable", "captured"))
    step(env, 4), step(reference, 4)
    before = env.capture_count
    for manager, name, key, value, captures in [
        ("reward", "near", "params.std", 2.0, 0),
        ("reward", "near", "params.std", 1, 0),
        ("event", "scatter", "params.spread", 0.1, 0),
        ("reward", "near", "params.power", 1.5, 1),
        ("reward", "near", "params.power", 1.25, 1),
    ]:
        for each in (env, reference):
            each.managers[manager].set_term_value(name, key, value)
        torch.testing.assert_close(step(env, 12)[:2], step(reference, 12)[:2], rtol=1e-3, atol=1e-4)
        assert env.capture_count == before + captures


def test_an_edit_that_makes_the_term_fail_is_refused_and_changes_nothing(make):
    env = make(
        sliders_cfg(rewards={"r": Reward(func=lambda env, by: step_size(env) + 1 / by, weight=1, params={"by": 2})})
    )
    step(env, 2)
    with pytest.raises(ZeroDivisionError):
        env.reward_manager.set_term_value("r", "params.by", 0)
    step(env, 2)
    close(env.reward_manager.get_term("r"), 0.5)
    assert env.reward_manager.get_term_cfg("r").params == {"by": 2}


def step_size(env):
    return joints(env).joint_vel.torch[:, 0]


def schedule(param, value, steps):
    params = {"manager": "reward", "term_name": "r", "param": param, "value": value, "num_steps": steps}
    return wb.CurriculumTermCfg(func=mdp.modify_term_param, params=params)


def test_schedules_change_a_compiled_terms_numbers_from_inside_the_graph(make, device):
    def term(env, a, b, c):
        return step_size(env) + a**2 * b + c

    cfg = sliders_cfg(
        rewards={"r": Reward(func=term, weight=1.0, params={"a": 1.0, "b": 0.0, "c": 0.0})},
        curriculum={"a": schedule("a", 2.0, 3), "b": schedule("b", 10.0, 5), "a again": schedule("a", 3.0, 7)},
    )
    env = make(cfg)
    step(env)
    start = env.snapshot()
    for c in (0.0, 0.5):
        env.restore(start)
        env.reward_manager.set_term_value("r", "params.c", c)
        with counting(device) as counts:
            values = [step(env)[1][0] / env.step_dt for _ in range(8)]
        close(torch.stack(values), [c + value for value in (0, 0, 0, 0, 40, 40, 90, 90)], atol=1e-4)
        assert +counts == {"graphs": 8}
    assert env.reward_manager.get_term_cfg("r").params == {"a": 3.0, "b": 10.0, "c": 0.5} and env.capture_count == 1


def test_a_schedule_that_needs_another_kernel_is_applied_from_the_host(make):
    reward = Reward(
        func=lambda env, joint: joints(env).joint_pos.torch[:, joint] + joint, weight=1.0, params={"joint": 0}
    )
    with pytest.warns(wb.WorkbenchWarning, match="'curriculum' runs eager.*lives on the host"):
        env = make(sliders_cfg(rewards={"r": reward}, curriculum={"s": schedule("joint", 2, 3)}))
    close(torch.stack([step(env)[1][0] / env.step_dt for _ in range(6)]), [0, 0, 0, 2, 2, 2])


def for_all(env, env_ids):
    env.mark += 1.0


def by_their_count(env, env_ids):
    env.mark[env_ids] += 1.0 / len(env_ids)


def by_their_order(env, env_ids):
    env.mark[env_ids] += torch.arange(len(env_ids), device=env.device)


def from_the_first(env, env_ids):
    env.mark[env_ids] = env.mark[env_ids[0]] + 1.0


def by_their_mean(env, env_ids):
    env.mark[env_ids] += 1.0 + env.mark[env_ids].mean()


def only_if_all(env, env_ids):
    if len(env_ids) == env.num_envs:
        env.mark[env_ids] += 5.0
    env.mark[env_ids] += 1.0


def only_if_none_is_high(env, env_ids):
    high = (env.mark > 2.0).nonzero()
    env.mark[env_ids] += 0.1 if len(high) else 1.0


def by_the_share_that_is_high(env, env_ids):
    high = env_ids[env.mark[env_ids] > 1.0]
    env.mark[env_ids] += 1.0
    if len(high) / len(env_ids) > 0.8:
        env.mark[high] += 1.0


def one_number_for_all(env, env_ids):
    env.mark[env_ids] += 1.0 + 0.0 * torch.rand(1, device=env.device)


@pytest.mark.parametrize(
    "event",
    [
        for_all,
        by_their_count,
        by_their_order,
        from_the_first,
        by_their_mean,
        only_if_all,
        only_if_none_is_high,
        by_the_share_that_is_high,
        one_number_for_all,
    ],
)
def test_an_event_that_depends_on_which_other_envs_it_runs_for_stays_in_torch(make, event):
    marks = []
    for mode in ("stable", "captured"):
        env = make(sliders_cfg(), modes=mode)
        env.mark = torch.zeros(4, device=env.device)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'event' runs eager")
            env.event_manager.add_term("e", Event(func=event, mode="interval", interval_range_s=(0.01, 0.05)))
            step(env, 20)
        marks.append(env.mark)
    assert torch.equal(*marks) and marks[0].any()
    assert env.explain().rows()[-1]["form"] == "torch"


def test_a_term_reads_what_an_earlier_one_of_its_kernel_stored_in_another_env(make):
    def first(env):
        env.shared[:] = env.shared + 1.0
        return env.shared

    env = make(sliders_cfg())
    env.shared = torch.arange(4.0, device=env.device)
    env.reward_manager.add_term("first", Reward(func=first, weight=1.0))
    env.reward_manager.add_term("own", Reward(func=lambda env: 2.0 * env.shared, weight=1.0))
    env.reward_manager.add_term("last", Reward(func=lambda env: env.shared[-1].expand(4), weight=1.0))
    step(env, 3)
    close(env.reward_manager.get_term("own"), 2.0 * env.shared)
    close(env.reward_manager.get_term("last"), env.shared[-1])
    assert len(env.graphs) == 1


@pytest.mark.parametrize("num_envs", [3, 6, 7, 8, 9])
def test_the_librarys_terms_are_right_with_as_many_envs_as_joints_bodies_or_axes(make, num_envs):
    cfg = busy_cfg()
    forces = {"force_range": (-1.0, 1.0), "torque_range": (-1.0, 1.0)}
    cfg.events["wrench"] = Event(func=mdp.apply_external_force_torque, mode="reset", params=forces)
    assert wb.check_parity(make(cfg, num_envs=num_envs), samples=1, stride=2).failures == ()


def test_what_a_reset_writes_to_the_log_in_extras_stays_current_across_modes(make):
    class Logs(Distance):
        def reset(self, env_ids):
            self._env.extras.setdefault("log", {})["Metrics/goal"] = self._env.goal[env_ids].mean()

    env = make(sliders_cfg())
    env.goal = torch.zeros(4, device=env.device)
    env.reward_manager.add_term("r", Reward(func=Logs, weight=1.0))
    for count, mode in enumerate(["captured", "stable", "captured", "stable"]):
        env.set_mode("reward", mode)
        env.goal += torch.arange(4, device=env.device)
        close(env.reset([1, 3])[1]["log"]["Metrics/goal"], 2.0 * (count + 1))
    assert env.explain().rows()[-1]["form"] == "compiled"


def test_a_marked_term_is_not_compiled(make):
    with pytest.warns(wb.WorkbenchWarning, match="warp_capturable"):
        env = make(
            sliders_cfg(rewards={"r": Reward(func=wb.warp_capturable(False)(lambda env: step_size(env)), weight=1)})
        )
    assert [row["form"] for row in env.explain().rows() if row["term"] == "r"] == ["torch"]


def test_terms_compile_under_inference_mode(make):
    reference = build(make, "stable")
    with torch.inference_mode():
        env = build(make, "captured")
        actual = step(env, 15)
    torch.testing.assert_close(actual[:2], step(reference, 15)[:2], rtol=1e-3, atol=1e-4)
    assert len(env.graphs) == 1
