"""Every public name of release 1 exists and can be called as it could be then."""

import dataclasses
import inspect
from contextlib import ExitStack, chdir, closing
from functools import reduce
from importlib import import_module

import pytest
import torch
import warp as wp

import workbench as wb
from workbench import mdp

from .signatures import breaks, parameters_of, parse
from .support import ALLOW_WARNINGS, DATA, old_config, read_json, read_lines

pytestmark = ALLOW_WARNINGS

MANAGERS = ("action", "observation", "reward", "termination", "event", "command", "curriculum", "recorder")
ADAPTERS = {
    "rsl_rl": "RslRlEnv",
    "gymnasium": "GymnasiumEnv",
    "sb3": "Sb3Env",
    "skrl": "SkrlEnv",
    "rl_games": "RlGamesEnv",
}
# A manager or a config class supplies these, so they are not among a library term's own parameters.
SUPPLIED = ("self", "env", "env_ids", "env_mask", "out", "data", "class_type", "func", "params")


def by_owner(lines):
    """Group lines such as 'env.step(action)' by what comes before the member's name."""
    groups = {}
    for name, parameters in map(parse, lines):
        owner, _, member = name.rpartition(".")
        groups.setdefault(owner, {})[member] = parameters
    return groups


MEMBERS = by_owner(read_lines("names.txt"))
TERMS = dict(map(parse, read_lines("terms.txt")))


def own_terms(env):
    """Instances of subclasses that define as little as they can, so that the rest comes from the base classes."""
    terms = []

    class Term(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            terms.append(self)

        def __call__(self, env):
            return torch.zeros(env.num_envs)

    class Modifier(wb.ModifierBase):
        def __call__(self, data):
            return data

    # A term has its random stream only if a manager made it.
    env.set_mode("reward", "stable")
    env.reward_manager.add_term("own", wb.RewardTermCfg(func=Term, weight=1.0))
    return {
        "term": terms[-1:],
        "modifier": [Modifier(wb.ModifierCfg(func=Modifier), (env.num_envs, 1), env.device)],
    }


def env_objects(stack):
    cfg = old_config("Ant")
    cfg.scene.sensors["touch"] = wb.ContactSensorCfg()
    cfg.scene.sensors["scan"] = wb.HeightScanSensorCfg(body_names="torso")
    ranges = mdp.UniformVelocityCommandCfg.Ranges()
    cfg.commands["go"] = mdp.UniformVelocityCommandCfg(resampling_time_range=(1.0, 1.0), ranges=ranges)
    env = stack.enter_context(wb.make(cfg, num_envs=2, device="cpu"))
    direct = stack.enter_context(wb.make("Cartpole-Direct", num_envs=2, device="cpu"))
    env.step(torch.zeros(2, env.action_dim))
    robot, stream, entity = env.scene["robot"], env.random.stream("compat"), wb.SceneEntityCfg("robot")
    entity.resolve(env.scene)
    return {
        "env": [env, direct],
        "manager_based_env": [env],
        "direct": [direct],
        "mode": [env.modes["reward"], env.modes["scene"]],
        "graph": [env.graphs[0]],
        "snapshot": [env.snapshot()],
        "cfg": [cfg, cfg.sim, cfg.rewards["alive"]],
        "entity_cfg": [entity],
        "manager": [getattr(env, f"{name}_manager") for name in MANAGERS],
        **{f"{name}_manager": [getattr(env, f"{name}_manager")] for name in MANAGERS},
        **own_terms(env),
        "action_term": [env.action_manager.get_term("effort")],
        "joint_action": [env.action_manager.get_term("effort")],
        "command_term": [env.command_manager.get_term("go")],
        "scene": [env.scene],
        "robot": [robot],
        "robot.data": [robot.data],
        "composer": [robot.permanent_wrench_composer, robot.instantaneous_wrench_composer],
        "sensor": [env.scene[name] for name in ("touch", "scan", "feet")],
        "contact_sensor": [env.scene["touch"]],
        "contact_sensor.data": [env.scene["touch"].data],
        "height_scan.data": [env.scene["scan"].data],
        "joint_wrench.data": [env.scene["feet"].data],
        "env.buffers": [env.buffers],
        "buffer": [env.buffers["reward/total"], robot.data.joint_pos, robot.data.projected_gravity_b],
        "tier2_buffer": [robot.data.projected_gravity_b],
        "env.random": [env.random],
        "stream": [stream],
        "draw": [stream.draw()],
    }


def bench_objects(stack):
    cfg = old_config("Cartpole")
    cfg.episode_length_s = 0.1
    bench = stack.enter_context(wb.Workbench(cfg, policy="zero", num_envs=2, device="cpu"))
    bench.step(10)
    env, timeline = bench.env, bench.timeline
    parity, program, profile = wb.check_parity(env, samples=1), wb.explore_graph(env), wb.profile(env, ["captured"])
    readings, stages = wb.inspect_buffers(env), program.spans[0].stages
    replay = timeline.replay(2)
    replay.advance(2)
    branch = timeline.branch(2, 2, lambda env: env.set_reward_weight("alive", 3.0))
    recording = stack.enter_context(wb.open_recording(DATA / "Cartpole" / "recording.h5"))
    return {
        "bench": [bench],
        "bench.controls": [bench.controls],
        "report": [parity, program, profile, readings, bench.table("rewards")],
        "reading": [readings["robot/projected_gravity_b"], readings["robot/joint_pos"]],
        "parity": [parity],
        "finding": parity.findings[:1],
        "program": [program],
        "span": program.spans[:1],
        "stage": stages[:1],
        "kernel": [kernel for stage in stages for kernel in stage.kernels][:1],
        "profile": [profile],
        "tape": [timeline, replay, recording],
        "episode": [timeline.last_termination()],
        "timeline": [timeline],
        "replay": [replay],
        "branch": [branch],
        "deviation": [replay.deviation()],
        "recording": [recording],
    }


def wrapper_objects(stack):
    cfg = old_config("Cartpole")
    cfg.compute_final_obs = True
    env = stack.enter_context(wb.make(cfg, num_envs=2, device="cpu"))
    modules = {name: import_module(f"workbench.rl.{name}") for name in ADAPTERS}
    adapters = {name: getattr(modules[name], adapter)(env) for name, adapter in ADAPTERS.items()}
    with wb.record(env, "run.h5") as recorder:
        env.step(torch.zeros(2, 1))
    watch = stack.enter_context(closing(wb.NanWatch(env)))
    env.step(torch.full((2, 1), torch.nan))
    return {
        **{f"workbench.rl.{name}": [module] for name, module in modules.items()},
        "adapter": list(adapters.values()),
        "skrl_env": [adapters["skrl"]],
        "rl_games_env": [adapters["rl_games"]],
        "policy": [wb.load_policy(DATA / "Cartpole" / "checkpoint.pt")],
        "recorder": [recorder],
        "watch": [watch],
        "nan_report": [watch.report()],
    }


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """For each owner in names.txt, the objects that must have its members."""
    with chdir(tmp_path_factory.mktemp("names")), ExitStack() as stack:
        yield {
            "wb": [wb],
            "wb.math": [import_module("workbench.math")],
            "wb.warp_math": [import_module("workbench.warp_math")],
            "mdp.UniformVelocityCommandCfg": [mdp.UniformVelocityCommandCfg],
            "mdp.UniformPoseCommandCfg": [mdp.UniformPoseCommandCfg],
            **env_objects(stack),
            **bench_objects(stack),
            **wrapper_objects(stack),
        }


@pytest.mark.parametrize("owner", MEMBERS)
def test_the_members_exist_and_take_the_same_calls(live, owner):
    assert live[owner]
    problems = []
    for instance in live[owner]:
        for member, old in MEMBERS[owner].items():
            if not hasattr(instance, member):
                problems.append(f"{owner}.{member} is gone from {type(instance).__name__}")
            elif old is not None:
                item = getattr(instance, member)
                new = parameters_of(item.func if isinstance(item, wp.Function) else item)
                problems += [f"{owner}.{member}: {problem}" for problem in breaks(old, new)]
    assert problems == []


def test_the_library_terms_exist_and_take_the_same_parameters():
    problems = []
    for name, old in TERMS.items():
        term = reduce(getattr, name.split("."), wb)
        call = term.__call__ if inspect.isclass(term) and not dataclasses.is_dataclass(term) else term
        new = [parameter for parameter in parameters_of(call) if parameter.name not in SUPPLIED]
        problems += [f"{name}: {problem}" for problem in breaks(old, new)]
    assert problems == []


def test_library_terms_can_be_called_from_a_torch_term(live):
    (env,) = live["manager_based_env"]
    velocity = env.scene["robot"].data.joint_vel.torch
    assert torch.equal(mdp.joint_vel(env), velocity)
    assert torch.allclose(mdp.joint_vel_l2(env), velocity.square().sum(dim=1))


@pytest.mark.parametrize("owner", ["robot.data", "contact_sensor.data", "height_scan.data", "joint_wrench.data"])
def test_the_buffers_of_data_keep_their_tier_frame_and_unit(live, owner):
    (data,) = live[owner]
    old = read_json("data_buffers.json")[owner]
    buffers = {name: getattr(data, name) for name in old}
    assert {name: [buffer.tier, buffer.frame, buffer.unit] for name, buffer in buffers.items()} == old


def test_the_tasks_are_still_registered():
    names = read_lines("tasks.txt")
    assert set(names) - set(wb.list_tasks()) == set()
    for name in names:
        assert isinstance(wb.task_cfg(name), wb.DirectEnvCfg if name.endswith("-Direct") else wb.ManagerBasedEnvCfg)


def test_the_errors_are_caught_by_the_same_classes():
    assert issubclass(wb.ConfigError, wb.WorkbenchError) and issubclass(wb.CaptureUnsafeError, wb.WorkbenchError)
    assert issubclass(wb.WorkbenchError, Exception) and issubclass(wb.WorkbenchWarning, Warning)


@pytest.mark.parametrize(
    ("new", "count"),
    [
        ("f(a, b=1, *, c=...)", 0),
        ("f(a, b=1, d=2, *, e=3, c=None)", 0),
        ("f(a, *, c=...)", 1),
        ("f(a, d=2, b=1, *, c=...)", 1),
        ("f(a, b=2, *, c=...)", 1),
        ("f(a, b=1, *, c)", 1),
        ("f(a, b=1, *, c=..., d)", 1),
        ("f(a, /, b=1, *, c=...)", 1),
    ],
)
def test_the_signature_check_allows_additions_and_nothing_else(new, count):
    assert len(list(breaks(parse("f(a, b=1, *, c=...)")[1], parse(new)[1]))) == count
