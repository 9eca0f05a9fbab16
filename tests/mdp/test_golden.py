"""Isaac Lab's own numbers, in every mode. `--golden=PATH` takes another file of the same layout.

In the captured mode each graph is recorded on other values than it is then checked on.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import warp as wp

import workbench as wb
from workbench import math, mdp, warp_math
from workbench.runtime.capture.program import Stage

from support.helpers import (
    Done,
    Obs,
    Reward,
    box_cfg,
    replayer,
    script,
    scripted_done,
    scripted_obs,
    scripted_reward,
    stages_named,
)
from support.scripted_scene import put, scramble, scripted_cfg, with_entities

MODES = ("stable", "eager", "captured")


def load(config):
    return json.loads(Path(config.getoption("--golden")).read_text())


def pytest_generate_tests(metafunc):
    golden = load(metafunc.config)
    terms = [term for term in golden["terms"] if not term["name"].startswith("_")]
    cases = {"term": (terms, "id"), "wrench_case": (golden["math"]["wrench_composer"]["cases"], "name")}
    for name, (values, key) in cases.items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, values, ids=[value[key] for value in values])


@pytest.fixture(scope="module")
def golden(request):
    return load(request.config)


def same(actual, expected):
    actual = actual.torch if hasattr(actual, "torch") else torch.as_tensor(actual)
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual.cpu().double().numpy(), np.array(expected, dtype=float), rtol=1e-5, atol=2e-5)


def set_state(env, state):
    for field, values in state.items():
        if f"robot/{field}" in env.buffers:
            put(env, f"robot/{field}", values)
        elif field.endswith("_sensor"):
            for reading in values.keys() - {"feet_body_ids"}:
                put(env, f"{field}/{reading}", values[reading])
    others = {
        "episode_length_buf": "env/episode_length",
        "env_origins": "terrain/env_origins",
        "action": "action/action",
        "prev_action": "action/prev_action",
    }
    for field, name in others.items():
        put(env, name, state[field])
    for name, term in state["command_terms"].items():
        env.command_manager.set_override(name, state["commands"][name])
        for field in term.keys() & {"time_left", "command_counter"}:
            put(env, f"command/{name}/{field}", term[field])
    for name, term in state["termination_terms"].items():
        script(env, name, term["value"])
    env.termination_manager.compute()


def with_scripted_terminations(state):
    cfg = scripted_cfg(state)
    for name, term in state["termination_terms"].items():
        cfg.terminations[name] = Done(func=scripted_done, params={"name": name}, time_out=term["time_out"])
    return cfg


@pytest.fixture(scope="module", params=MODES)
def env(request, golden, device):
    """An env with the golden file's observations and rewards as its terms."""
    cfg = with_scripted_terminations(golden["state"])
    cfg.observations["all"] = wb.ObservationGroupCfg(concatenate_terms=False)
    for term in golden["terms"]:
        if not term["name"].startswith("_") and term["kind"] != "termination":
            name, given = (
                term["id"].replace("/", " "),
                {"func": getattr(mdp, term["name"]), "params": with_entities(term["params"])},
            )
            if term["kind"] == "reward":
                cfg.rewards[name] = Reward(weight=1.0, **given)
            else:
                cfg.observations["all"].terms[name] = Obs(**given)
    with wb.make(cfg, device=device, modes=request.param) as env:
        yield env


@pytest.fixture(scope="module")
def results(env, golden):
    """What each term gives on the golden state, and what a reset then logs."""

    def run(*names):
        scramble(env, 0)
        replay = replayer(env, stages_named(env, *names))
        set_state(env, golden["state"])
        replay()

    run("rewards", "observations")
    values = env.observation_manager.collect()["all"] | {
        name: env.reward_manager.get_term(name).clone() for name in env.reward_manager.active_terms
    }
    logs = {}
    for term in golden["terms"]:
        if "reset" in term:
            replay = replayer(env, stages_named(env, "reward reset", "episode counters and log"))
            put(env, "scene/reset_mask", np.isin(range(env.num_envs), term["reset"]["env_ids"]))
            replay()
            logs[term["id"]] = env.log.collect()["log"]
    return values | terminations(golden, env.device, env.modes["termination"].effective), logs


def terminations(golden, device, mode):
    """These have an env of their own, as the rewards must see only the scripted ones."""
    cfg = with_scripted_terminations(golden["state"])
    ends = {term["id"].replace("/", " "): term for term in golden["terms"] if term["kind"] == "termination"}
    for name, term in ends.items():
        cfg.terminations[name] = Done(func=getattr(mdp, term["name"]), params=with_entities(term["params"]))
    with wb.make(cfg, device=device, modes=mode) as env:
        scramble(env, 1)
        replay = replayer(env, stages_named(env, "terminations"))
        set_state(env, golden["state"])
        put(env, "termination/values", ~env.buffers["termination/values"].tensor)
        replay()
        return {name: env.termination_manager.get_term(name).clone() for name in ends}


def test_term(results, term):
    values, logs = results
    same(values[term["id"].replace("/", " ")], term["expected"])
    for key, expected in term.get("reset", {}).get("expected_log", {}).items():
        same(logs[term["id"]][key], expected)


def test_derived_values(env, golden):
    data, sensor, manager = env.scene["robot"].data, env.scene["contact_sensor"], env.termination_manager
    names = [name for name in golden["derived"] if data.find(name) is not None]
    outputs = {}

    def derive():
        outputs.update({name: data.derive(name) for name in names})
        outputs.update(
            first_contact=sensor.compute_first_contact(env.step_dt).warp,
            first_air=sensor.compute_first_air(env.step_dt).warp,
        )
        outputs.update(terminated=manager.terminated_wp, time_outs=manager.time_outs_wp)

    scramble(env, 2)
    replay = replayer(env, [Stage("derive", "observation", derive)])
    set_state(env, golden["state"])
    replay()
    for name, expected in golden["derived"].items():
        same(wp.to_torch(outputs[name]), expected)
    for name in names:
        same(getattr(data, name), golden["derived"][name])


@pytest.mark.parametrize("by", ["index", "mask"])
def test_wrench_composer(env, golden, wrench_case, by):
    composer, count = env.scene["robot"].permanent_wrench_composer, (env.num_envs, env.scene["robot"].num_bodies)
    calls, outputs = [], {}
    for op in wrench_case["ops"]:
        ids = {axis: op.get(f"{axis}_ids") for axis in ("env", "body")}
        rows, columns = (
            np.arange(size) if chosen is None else chosen for chosen, size in zip(ids.values(), count, strict=True)
        )
        options = {"env_ids": ids["env"], "body_ids": ids["body"]}
        if by == "mask":
            masks = (
                wp.array(np.isin(range(size), chosen), dtype=wp.bool, device=env.device)
                for size, chosen in zip(count, (rows, columns), strict=True)
            )
            options = dict(zip(("env_mask", "body_mask"), masks, strict=True))
        if op["op"] == "reset":
            calls.append((composer.reset, {key: value for key, value in options.items() if key.startswith("env")}))
            continue
        for name in op.keys() & {"forces", "torques", "positions"}:
            full = np.full((*count, 3), 1e3)
            full[np.ix_(rows, columns)] = op[name]
            options[name] = wp.array(full if by == "mask" else op[name], dtype=wp.vec3, device=env.device)
        calls.append(
            (getattr(composer, f"{op['op']}_forces_and_torques_{by}"), {**options, "is_global": op["is_global"]})
        )

    def compose():
        composer.reset()
        for method, options in calls:
            method(**options)
        outputs.update(out_force_b=composer.out_force_b, out_torque_b=composer.out_torque_b)

    scramble(env, 3)
    run = replayer(env, [Stage("compose", "event", compose)]) if by == "mask" else compose
    set_state(env, golden["state"])
    run()
    for name, expected in wrench_case["expected"].items():
        same(outputs[name], expected)


def traced(env, manager, compute_stage, trace):
    """Play a trace, and yield each operation after it was applied."""
    compute = replayer(env, stages_named(env, compute_stage))
    reset = replayer(env, [*manager.reset_stages(env._requested), env._episode_end_stage(env._requested)])
    for op in trace:
        if op["op"] == "reset":
            env._requested.assign(np.isin(range(env.num_envs), op["env_ids"] or range(env.num_envs)))
            reset()
            log = env.log.collect()["log"]
            assert log.keys() == op["expected"]["log"].keys()
            for key, expected in op["expected"]["log"].items():
                same(log[key], expected)
        else:
            for name, values in op["raw"].items():
                script(env, name, values)
            if op.get("update_history", True):
                compute()
        yield op


def test_reward_manager_trace(make, golden, mode):
    given = golden["managers"]["reward"]
    terms = {
        t["name"]: Reward(func=scripted_reward, weight=t["weight"], params={"name": t["name"]}) for t in given["terms"]
    }
    cfg = box_cfg(dt=given["dt"], episode_length_s=given["max_episode_length_s"], rewards=terms)
    env = make(cfg, num_envs=golden["state"]["num_envs"], modes=mode)
    manager = env.reward_manager
    for op in traced(env, manager, "rewards", given["trace"]):
        expected = op["expected"]
        same(manager.episode_sums.torch.T, [expected["episode_sums"][name] for name in terms])
        if op["op"] == "compute":
            same(manager.reward, expected["reward"])
            same(manager.weighted.torch.T, [expected["step_reward"][name] for name in terms])


def test_termination_manager_trace(make, golden, mode):
    given = golden["managers"]["termination"]
    terms = {
        t["name"]: Done(func=scripted_done, time_out=t["time_out"], params={"name": t["name"]}) for t in given["terms"]
    }
    env = make(box_cfg(terminations=terms), num_envs=golden["state"]["num_envs"], modes=mode)
    manager = env.termination_manager
    for op in traced(env, manager, "terminations", given["trace"]):
        for name in op["expected"].keys() & {"dones", "terminated", "time_outs"}:
            same(getattr(manager, name), op["expected"][name])
        for name, expected in op["expected"].get("term_dones", {}).items():
            same(manager.get_term(name), expected)


def test_observation_manager_trace(make, golden, mode):
    given, groups = golden["managers"]["observation"], {}
    for name, spec in given["groups"].items():
        groups[name] = wb.ObservationGroupCfg(**{**spec, "terms": {}})
        for term in spec["terms"]:
            params = {"name": term["name"], "width": given["raw_dims"][term["name"]]}
            groups[name].terms[term["name"]] = Obs(
                func=scripted_obs, params=params, **{k: v for k, v in term.items() if k != "name"}
            )
    env = make(box_cfg(observations=groups), num_envs=golden["state"]["num_envs"], modes=mode)
    manager = env.observation_manager
    assert json.loads(json.dumps(manager.group_obs_dim)) == given["group_obs_dim"]
    for op in traced(env, manager, "observations", given["trace"]):
        if op["op"] == "compute":
            actual = manager.collect() if op["update_history"] else manager.compute(update_history=False)
            for name, expected in op["expected"].items():
                for term in expected if isinstance(expected, dict) else [None]:
                    same(*((actual[name], expected) if term is None else (actual[name][term], expected[term])))


@wp.kernel
def _wrap(angles: wp.array[float]):
    angles[wp.tid()] = warp_math.wrap_to_pi(angles[wp.tid()])


def test_wrap_to_pi(golden, device):
    edges, regular = (golden["math"]["wrap_to_pi"][key] for key in ("edges", "regular"))
    same(
        math.wrap_to_pi(torch.tensor(edges["input_multiples_of_pi"], dtype=torch.float64) * torch.pi),
        edges["expected_float64"],
    )
    edge_inputs = np.array(edges["input_float32_bits"], dtype=np.uint32).view(np.float32)
    for inputs, expected in (
        (edge_inputs, edges["expected_float32"]),
        (np.float32(regular["input"]), regular["expected"]),
    ):
        same(math.wrap_to_pi(torch.tensor(inputs, device=device)), expected)
        angles = wp.array(inputs, device=device)
        wp.launch(_wrap, len(inputs), [angles], device=device)
        same(angles.numpy(), expected)
