"""Takes each of the library's cases through a short script, which starts in state 0."""

import copy
import inspect
from types import SimpleNamespace as NS
from unittest.mock import patch

import torch
from library_cases import (
    ACTIONS,
    ALL,
    COMMANDS,
    CORE,
    EVENTS,
    JOINT_STATE,
    LIFT,
    MODIFIERS,
    NEWTON,
    SOME,
    VALUES,
    WITHIN_LIMITS,
)
from library_scene import ENVS, STEP_DT, make_states, new_env, put
from plumbing import lab, plain, ten


def _term(env, func, params):
    """The term as a function of what its manager passes, and its instance if it is a class."""
    managers, call = lab("isaaclab.managers"), func.__call__ if inspect.isclass(func) else func
    given = {k: managers.SceneEntityCfg(**v) if k.endswith("_cfg") else v for k, v in copy.deepcopy(params).items()}
    for entity in (value for value in given.values() if isinstance(value, managers.SceneEntityCfg)):
        entity.finalize("cpu")
    defaults = {k: p.default for k, p in inspect.signature(call).parameters.items() if p.default is not p.empty}
    term = func(NS(params=defaults | given), env) if inspect.isclass(func) else func
    return (lambda *ids: term(env, *ids, **given)), term


def _value(states, kind, module, name, params):
    """Reset in state 0, called in state 0 and in state 1, and reset again."""
    env = new_env(states[0])
    call, term = _term(env, lab(f"{module}:{name}"), params)
    reset, values = getattr(term, "reset", lambda _ids: None), []
    reset(torch.arange(ENVS))
    for state in states[:2]:
        put(env, state)
        values.append(call().clone())
    reset(torch.arange(ENVS))
    return {"kind": kind, "name": name, "params": params, "expected": values, "log": env.extras.get("log", {})}


def _event(states, module, name, params, reads, ids=SOME):
    env = new_env(states[0])
    with patch(f"{NEWTON}.SolverKamino", type(None)):
        _term(env, lab(f"{module}:{name}"), params)[0](torch.tensor(ids))
    expected = {read: getattr(env.scene[read.split("/")[0]].data, read.split("/")[1]) for read in reads.split()}
    return {
        "kind": "event",
        "name": name,
        "params": params,
        "env_ids": ids,
        "expected": {k: v.torch for k, v in expected.items()},
    }


def _made(name, fields, env, **more):
    kind = lab(f"{CORE}:{name}")
    ranges = {"ranges": kind.Ranges(**fields["ranges"])} if "ranges" in fields else {}
    cfg = kind(asset_name="robot", **fields | ranges | more)
    if name.startswith("Normal"):
        cfg.ranges.heading = None  # its base class reads this, and fails without it
    return lab(f"{CORE}:{name.removesuffix('Cfg')}")(cfg, env)


def _command(states, name, fields):
    """Reset in state 0, a step in each later state, and a reset that logs the metrics."""
    env, commands = new_env(states[0]), []
    term = _made(name, fields, env, resampling_time_range=(9.0, 9.0))
    term.reset(torch.arange(ENVS))
    for state in states[1:]:
        put(env, state)
        term.compute(STEP_DT)
        commands.append(term.command.abs() if name.startswith("Normal") else term.command.clone())
    log = term.reset(torch.arange(ENVS)) | {"success_rate": env.extras["log"]["Metrics/success_rate"]}
    # In these, the command that Isaac Lab's first error is measured from is a random one, or one that it then drops.
    compared = not (name.startswith("Normal") or fields.keys() & {"heading_command", "rel_standing_envs"})
    return {"kind": "command", "name": name, "params": fields, "expected": commands, "log": log if compared else {}}


def _action(states, rng, name, fields, target):
    """Processed in state 0, and applied in state 1."""
    env = new_env(states[0])
    term = _made(name, fields, env)
    action = rng.uniform(-1.0, 1.0, (ENVS, term.action_dim)).round(3)
    term.process_actions(ten(action))
    put(env, states[1])
    term.apply_actions()
    return {
        "kind": "action",
        "name": name,
        "params": fields,
        "action": action,
        "expected": {f"robot/{target}": env.held[f"robot/{target}"]},
    }


def _modifier(rng, name, params):
    """Four samples, with a reset of some envs before the last."""
    item, samples, values = lab(f"isaaclab.utils.modifiers:{name}"), rng.uniform(-1, 1, (4, ENVS, 2)).round(3), []
    modifier = lambda data: item(data, **params)
    if name.endswith("Cfg"):
        modifier = lab(f"isaaclab.utils.modifiers:{name.removesuffix('Cfg')}")(item(**params), (ENVS, 2), "cpu")
    for index, sample in enumerate(samples):
        if index == 3 and name.endswith("Cfg"):
            modifier.reset(torch.tensor(SOME))
        values.append(modifier(ten(sample)).clone())
    return {"kind": "modifier", "name": name, "params": params, "samples": samples, "env_ids": SOME, "expected": values}


def _recorders(states, rng):
    """With two action terms, the first of which scales by 2, and the joint positions as the observation."""
    env, action = new_env(states[0]), rng.uniform(-1, 1, (ENVS, 3)).round(3)
    terms = {"a": _made("JointEffortActionCfg", {"joint_names": ["j[01]"], "scale": 2.0}, env)}
    terms["b"] = _made("JointEffortActionCfg", {"joint_names": ["j2"]}, env)
    for term, share in zip(terms.values(), ten(action).split([2, 1], dim=1), strict=True):
        term.process_actions(share)
    env.action_manager = NS(action=ten(action), active_terms=list(terms), get_term=terms.get)
    env.obs_buf = {"policy": lab(f"{CORE}:joint_pos")(env)}
    leaves = lambda v: [leaf for item in v.values() for leaf in leaves(item)] if isinstance(v, dict) else [v]
    hooks = {"InitialState": "post_reset", "PostStepStates": "post_step", "PreStepActions": "pre_step"}
    hooks |= {"PreStepFlatPolicyObservations": "pre_step", "PostStepProcessedActions": "post_step"}
    for name, when in hooks.items():
        record = getattr(lab(f"{CORE}:{name}Recorder")(NS(), env), f"record_{when}")
        value = torch.cat(leaves(record(*[ALL] * when.endswith("reset"))[1]), dim=1)
        yield {"kind": "recorder", "name": f"{name}RecorderCfg", "when": when, "action": action, "expected": value}


def _curricula(states):
    env = new_env(states[0])
    mean = lab("isaaclab_tasks.core.velocity.mdp.curriculums:terrain_levels_vel")(env, torch.arange(ENVS))
    expected = {name: env.held[name] for name in ("terrain/levels", "terrain/env_origins")}
    yield {"kind": "levels", "name": "terrain_levels_vel", "expected": expected, "log": mean}

    # Nine rounds of resets, each a step after the last. Two of the three envs succeed in the first seven.
    reward, ranges = NS(weight=1.0, func=NS(succeeded=None)), {"x": (0.0, 0.0)}
    env.reward_manager = NS(
        cfg=NS(success=NS(weight=1.0)), get_term_cfg=lambda _name: reward, set_term_cfg=lambda *_: None
    )
    env.event_manager = NS(cfg=NS(push=NS(params={"velocity_range": ranges})))
    between = lambda start, end: {
        "initial_value": start,
        "final_value": end,
        "difficulty_term_str": "DifficultyScheduler",
    }
    params = {
        "DifficultyScheduler": {"max_difficulty": 8, "init_difficulty": 1, "min_difficulty": 0},
        "modify_term_cfg": {"address": "rewards.success.weight", "modify_params": between(1.0, -3.0)},
        "modify_env_param": {
            "address": "event_manager.cfg.push.params.velocity_range.x",
            "modify_params": between([0.0, 0.0], [-1.0, 2.0]),
        },
        "modify_reward_weight": {"term_name": "other", "weight": 0.25, "num_steps": 4},
    }
    interpolate = {"modify_fn": lab(f"{CORE}:initial_final_interpolate_fn")}
    terms = {
        name: _term(env, lab(f"{CORE}:{name}"), given | (interpolate if "address" in given else {}))
        for name, given in params.items()
    }
    env.curriculum_manager, rounds = NS(cfg=NS(DifficultyScheduler=NS(func=terms["DifficultyScheduler"][1]))), []
    # Step 4 is left out: Isaac Lab's schedule acts after `num_steps`, and the workbench's at it.
    for index, step in enumerate([0, 1, 2, 3, 5, 6, 7, 8, 9]):
        env.common_step_counter, reward.func.succeeded = step, torch.tensor([0 < index < 7, 0 < index < 7, False])
        results = {name: call(torch.arange(ENVS)) for name, (call, _) in terms.items()}
        results |= {"modify_term_cfg": env.reward_manager.cfg.success.weight, "modify_env_param": ranges["x"]}
        rounds.append({"step": step, "succeeded": reward.func.succeeded, "expected": results})
    yield {
        "kind": "curricula",
        "name": " ".join([*params, "initial_final_interpolate_fn"]),
        "params": params,
        "rounds": rounds,
    }


def record_library(rng):
    lab("isaaclab_tasks.core.locomotion.mdp.observations")  # or its package would take the core's module for it
    states = make_states(rng)
    cases = [_value(states, *case) for case in VALUES] + [_event(states, *case) for case in EVENTS]
    cases += [
        _event(states, CORE, "reset_joints_within_limits_range", case, JOINT_STATE, [0]) for case in WITHIN_LIMITS
    ]
    cases += [_command(states, *case) for case in COMMANDS] + [_action(states, rng, *case) for case in ACTIONS]
    cases += [*(_modifier(rng, *case) for case in MODIFIERS), *_recorders(states, rng), *_curricula(states)]
    packages = [
        CORE,
        f"{LIFT}",
        "isaaclab.utils.modifiers",
        *(f"isaaclab_tasks.core.{task}.mdp" for task in ("velocity", "locomotion")),
    ]
    names = {package: sorted(lab(package).__all__) for package in packages}
    return {"names": names, "states": states, "cases": plain(cases)}
