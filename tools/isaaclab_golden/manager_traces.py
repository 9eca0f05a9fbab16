"""What the managers make of scripted terms over several steps and resets."""

import torch
from plumbing import H, N, lab, new_env, plain, scripted, ten


def env_ids(ids):
    return None if ids is None else ten(ids, torch.int32)


def some_envs(rng, count):
    return sorted(rng.permutation(N)[:count].tolist())


def trace_rewards(s, rng):
    managers, env = lab("isaaclab.managers"), new_env(s)
    u = lambda lo, hi: round(float(rng.uniform(lo, hi)), 4)
    weights = {"bonus": u(0.5, 3), "disabled": 0.0, "penalty": -u(0.5, 3), "small": -u(0.001, 0.02)}
    manager = managers.RewardManager(
        {k: managers.RewardTermCfg(func=scripted, params={"key": k}, weight=w) for k, w in weights.items()}, env
    )
    trace = []
    for op in ("c", "c", "c", some_envs(rng, 2), "c", "c", some_envs(rng, 3), "c", None, "c"):
        if op == "c":
            raw = plain({k: rng.uniform(-0.5, 2, N) * (40 if k == "small" else 1) for k in weights})
            env.script, env.calls = {k: ten(v) for k, v in raw.items()}, []
            expected = {"reward": manager.compute(dt=env.step_dt), "terms_called": env.calls}
            rows = [dict(manager.get_active_iterable_terms(i)) for i in range(N)]
            expected["step_reward"] = {k: [row[k][0] for row in rows] for k in weights}
            step = {"op": "compute", "raw": raw}
        else:
            step, expected = {"op": "reset", "env_ids": op}, {"log": manager.reset(env_ids(op))}
        trace.append(plain({**step, "expected": {**expected, "episode_sums": manager._episode_sums}}))
    return plain(
        {
            "dt": env.step_dt,
            "max_episode_length_s": env.max_episode_length_s,
            "terms": [{"name": k, "weight": w} for k, w in weights.items()],
            "trace": trace,
        }
    )


def trace_terminations(s, rng):
    managers, env = lab("isaaclab.managers"), new_env(s)
    flags = {"time_out": True, "fell_over": False, "out_of_bounds": True, "success": False}
    manager = managers.TerminationManager(
        {k: managers.TerminationTermCfg(func=scripted, params={"key": k}, time_out=f) for k, f in flags.items()}, env
    )
    a, b, c, d, e, _ = rng.permutation(N)  # the last environment never ends
    script = [
        {"fell_over": [a]},
        {"time_out": [b, c], "fell_over": [c]},  # c is both timed out and terminated
        {},
        {"success": [a, d], "fell_over": [d]},  # a ends again, for another reason
        {"out_of_bounds": [c, e], "time_out": [e]},
        {k: [i for i in (a, b, c, d, e) if rng.random() < 0.35] for k in flags},
    ]
    trace = []
    for fired in script:
        raw = {k: [i in fired.get(k, []) for i in range(N)] for k in flags}
        env.script = {k: ten(v, torch.bool) for k, v in raw.items()}
        dones = manager.compute()
        trace.append(
            plain(
                {
                    "op": "compute",
                    "raw": raw,
                    "expected": {
                        "dones": dones,
                        "terminated": manager.terminated,
                        "time_outs": manager.time_outs,
                        "term_dones": {k: manager.get_term(k) for k in flags},
                    },
                }
            )
        )
        if ids := dones.nonzero()[:, 0].tolist():
            trace.append(
                plain(
                    {
                        "op": "reset",
                        "env_ids": ids,
                        "expected": {
                            "log": manager.reset(env_ids(ids)),
                            "terminated": manager.terminated,
                            "time_outs": manager.time_outs,
                        },
                    }
                )
            )
    return {"terms": [{"name": k, "time_out": f} for k, f in flags.items()], "trace": trace}


def trace_observations(s, rng):
    managers, env = lab("isaaclab.managers"), new_env(s)
    u = lambda lo, hi: round(float(rng.uniform(lo, hi)), 3)
    dims = {"a": 2, "b": 3}
    a = {"name": "a", "clip": [u(-1.2, -0.6), u(0.4, 1.0)], "scale": u(1.5, 3)}
    b = {"name": "b", "clip": [u(-1.5, -0.8), u(0.8, 1.5)], "scale": [u(0.1, 0.5), -u(1.5, 3), u(2, 4)]}
    bare = {"name": "b"}
    groups = {
        "clip_scale": {"terms": [a, b]},
        "history_flat": {"history_length": H, "terms": [a, bare]},
        "history_flat_time_major": {"history_length": H, "history_order": "time", "terms": [a, bare]},
        "history_not_flat": {"history_length": H, "flatten_history_dim": False, "terms": [a, bare]},
        "history_on_one_term": {"terms": [{**a, "history_length": H}, bare]},
        "history_dict": {
            "concatenate_terms": False,
            "terms": [{**a, "history_length": H, "flatten_history_dim": False}, {**bare, "history_length": H}],
        },
    }
    cfg = {}
    for name, spec in groups.items():
        cfg[name] = managers.ObservationGroupCfg(**{k: v for k, v in spec.items() if k != "terms"})
        for term in spec["terms"]:
            options = {k: tuple(v) if isinstance(v, list) else v for k, v in term.items() if k != "name"}
            setattr(
                cfg[name],
                term["name"],
                managers.ObservationTermCfg(func=scripted, params={"key": term["name"]}, **options),
            )
    env.script = {k: torch.zeros(N, d) for k, d in dims.items()}
    manager = managers.ObservationManager(cfg, env)
    trace = []
    for op in (False, True, True, True, True, False, some_envs(rng, 2), False, True, True):
        if isinstance(op, bool):
            raw = plain({k: rng.normal(0, 1.1, (N, d)).round(3) for k, d in dims.items()})
            env.script = {k: ten(v) for k, v in raw.items()}
            step = {"op": "compute", "update_history": op, "raw": raw, "expected": manager.compute(update_history=op)}
        else:
            step = {"op": "reset", "env_ids": op, "expected": {"log": manager.reset(env_ids(op))}}
        trace.append(plain(step))
    return plain({"raw_dims": dims, "groups": groups, "group_obs_dim": manager.group_obs_dim, "trace": trace})
