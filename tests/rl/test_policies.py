"""The shipped policies, and policies in a workbench."""

import pytest
import torch

import workbench as wb
from workbench.rl.policies.selection import SHIPPED, SHORTFALLS, resolve_policy, shipped_tasks

# They keep the scores that they had there: 6.6, 3.5 and 0.08 m/s, and 100% otherwise.
RELEASE_1 = {
    "Ant": lambda s: s["speed"] >= 6.0 and s["ended/time_out"] >= 0.8,
    "Cartpole": lambda s: s["balanced"] >= 0.95,
    "Humanoid": lambda s: s["speed"] >= 3.0 and s["ended/time_out"] >= 0.8,
    "Reach-Franka": lambda s: s["success"] >= 0.8,
    "Velocity-Flat-Go1": lambda s: s["planar_error"] <= 0.12 and s["falls"] < 0.05,
}
# These fail now and then, within their goals. Ten episodes cannot tell 4% from 10%, so their intervals count.
BY_INTERVAL = {
    "Lift-Franka-IK": ("at_goal", "joint_speed"),
    "Reorient-Allegro-Direct": ("drops",),
    "Velocity-Flat-AnymalB": ("falls",),
    "Velocity-Flat-Cassie": ("falls",),
    "Velocity-Rough-G1": ("falls", "alternating_steps", "step_rate"),
    "Velocity-Rough-Go2": ("falls",),
    "Velocity-Rough-H1": ("alternating_steps",),
}
# A policy that falls short is held to the figure that the gallery gives for it.
REACHED = {
    "Velocity-Rough-G1": {"alternating_steps": {"at_least": 0.83}, "step_rate": {"at_most": 5.8}},
}


def episodes_on(device):
    """A GPU does not repeat a run, so with ten episodes chance would decide. It takes no longer for 256."""
    return 10 if device == "cpu" else 256


def misses(task, row):
    if row["met"] is False and row["measure"] in BY_INTERVAL.get(task, ()):
        return row["low"] > row["at_most"] if row["at_least"] is None else row["high"] < row["at_least"]
    return row["met"] is False


@pytest.mark.filterwarnings("ignore:.*visual meshes that are missing")
@pytest.mark.parametrize("task", shipped_tasks())
def test_a_shipped_policy_meets_every_goal_that_it_is_not_marked_as_missing(task, device):
    cfg = wb.task_cfg(task)
    cfg.measures.pop("terrain_level", None)  # which takes six episodes in each env
    for name in cfg.measures.keys() & SHORTFALLS.get(task, ()):
        cfg.measures[name] = cfg.measures[name].replace(**REACHED[task][name])
    report = wb.evaluate(cfg, "shipped", episodes=episodes_on(device), baseline=None, device=device)
    assert [row["measure"] for row in report.rows() if misses(task, row)] == [], report
    assert RELEASE_1.get(task.removesuffix("-Direct"), bool)(report), report


@pytest.mark.parametrize("task", [path.stem for path in (SHIPPED / "release-1").iterdir()])
def test_a_replaced_policy_of_release_1_keeps_its_score(task, device):
    cfg = wb.task_cfg(task)
    cfg.measures = {name: measure for name, measure in cfg.measures.items() if not measure.commands}
    report = wb.evaluate(cfg, "release-1", episodes=episodes_on(device), baseline=None, device=device)
    assert RELEASE_1[task](report), report


def test_the_shipped_policies_stay_small():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*.pt")) < 25e6


def test_a_workbench_takes_each_kind_of_policy(device):
    def ones(observations):
        return torch.ones_like(observations["policy"][:, :1])

    trained = wb.load_policy(SHIPPED / "Cartpole.pt")
    for policy, label, expected in (
        (None, "shipped policy", trained),
        (SHIPPED / "Cartpole.pt", "policy Cartpole.pt", trained),
        ("zero", "zero actions", lambda observations: 0.0 * ones(observations)),
        (ones, "policy ones", ones),
    ):
        with wb.Workbench("Cartpole", policy=policy, num_envs=2, device=device) as bench:
            observations, _ = bench.env.reset()
            bench.step()
            torch.testing.assert_close(bench.env.action_manager.action, expected(observations))
            assert bench._runner.session.status()["policy"] == label


def test_a_policy_that_does_not_fit_is_refused_unless_it_was_only_the_default(make):
    cfg = wb.task_cfg("Cartpole")
    cfg.observations["policy"].history_length = 2
    env = make(cfg)
    assert resolve_policy(None, "Cartpole").on(env).label == "random actions"
    with pytest.raises(wb.ConfigError, match="takes 4 observations and gives 1 actions, but the task has 8 and 1"):
        resolve_policy("shipped", "Cartpole").on(env)
    for policy, message in (("shipped", "shipped only for"), ("gone.pt", "Cannot read"), (3, "got 3")):
        with pytest.raises(wb.ConfigError, match=message):
            resolve_policy(policy, "my_task.py:make_cfg")


def test_a_policy_says_so_when_the_observations_change_under_it(device):
    with wb.Workbench("Cartpole", num_envs=2, device=device) as bench:
        bench.env.observation_manager.add_term("policy/last", wb.ObservationTermCfg(func=wb.mdp.last_action))
        with pytest.raises(wb.ConfigError, match="takes 4 observations, but the task now has 5"):
            bench.step()
