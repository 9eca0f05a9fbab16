"""Counts how many of Isaac Lab's reward, observation and termination terms compile unchanged.

    pip install --no-deps --python-version 3.12 --target isaaclab-3 isaaclab==3.0.0
    python tools/isaaclab_terms isaaclab-3

Each term is added to a Go1 on rough terrain, with an object beside it. It counts if it runs there in torch, with
some choice of the scene's entities. It is compiled if `env.explain()` says so, and its values are then compared.
"""

import argparse
import inspect
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

import torch
from loading import terms

import workbench as wb
from workbench import mdp
from workbench.utils.errors import describe

Entity = wb.SceneEntityCfg
_FEET = ".*_calf"
_ASSETS = [Entity("robot"), Entity("robot", body_names=_FEET), Entity("robot", body_names="trunk"), Entity("object")]
_ASSETS += [Entity("robot", joint_names="FR_hip_joint"), Entity("robot", joint_names="F._hip_joint")]
_SENSORS = [Entity("contacts", body_names=_FEET), Entity("contacts", body_names="F._calf"), Entity("scanner")]
_SENSORS += [Entity("feet")]
_BY_NAME: dict[str, list[Any]] = {
    "command_name": ["object_pose", "base_velocity"],
    "target_pos": [(5.0, 0.0, 0.0)],
    "gear_ratio": [{".*": 2.0}],
    "synced_feet_pair_names": [(("FL_calf", "RR_calf"), ("FR_calf", "RL_calf"))],
    "action_name": ["joint_pos"],
}


def _scene() -> Any:
    cfg = wb.task_cfg("Velocity-Rough-Go1")
    cfg.scene.assets["object"] = wb.RigidObjectCfg(init_state=wb.InitialStateCfg(pos=(1.0, 0.0, 1.0)))
    ranges = mdp.UniformPoseCommandCfg.Ranges(pos_x=(0.0, 1.0), yaw=(-1.0, 1.0))
    cfg.commands["object_pose"] = mdp.UniformPoseCommandCfg(
        body_name="trunk", ranges=ranges, resampling_time_range=(1.0, 2.0), position_success_threshold=0.5
    )
    height = {"height": wb.ObservationTermCfg(func=mdp.base_pos_z)}
    cfg.observations = {"policy": wb.ObservationGroupCfg(terms=height, concatenate_terms=False)}
    cfg.rewards, cfg.events, cfg.curriculum = {}, {}, {}
    return cfg


def _choices(parameter: inspect.Parameter) -> list[Any]:
    """Values to try for a parameter, going by its name and its annotation."""
    name, kind, default = parameter.name, str(parameter.annotation), parameter.default
    if isinstance(default, Entity) or (default is parameter.empty and name.endswith("_cfg")):
        return _SENSORS if re.search("sensor|contact", name) else _ASSETS
    if name in _BY_NAME:
        return _BY_NAME[name]
    if default is not parameter.empty:
        return [default]
    if kind.startswith(("list[str", "Sequence[str", "tuple[str")):
        return [["contacts"], ["FR_hip_joint"]]
    if kind.startswith(("tuple", "Sequence[float", "list[float")):
        return [(-0.5, 0.5), (1.0, 0.5, 0.2), (0.0, 0.0, 0.0, 1.0)]
    return {"int": [1], "bool": [True], "str": ["robot", "object", "contacts", "base_velocity"]}.get(kind, [0.5])


def _parameter_sets(func: Any) -> Iterator[dict[str, Any]]:
    call = func.__call__ if inspect.isclass(func) else func
    parameters = list(inspect.signature(call).parameters.values())[1 + inspect.isclass(func) :]
    named = [parameter for parameter in parameters if parameter.kind is not parameter.VAR_KEYWORD]
    for values in islice(product(*map(_choices, named)), 200):
        yield {parameter.name: value for parameter, value in zip(named, values, strict=True)}


def _add(env: Any, manager: Any, name: str, func: Any) -> str | None:
    """Add the term with the first parameters that work. If none do, returns the most frequent error."""
    errors = []
    for params in _parameter_sets(func):
        weight = {"weight": 1.0} if manager is env.reward_manager else {}
        try:
            manager.add_term(name, manager.cfg_type(func=func, params=params, **weight))
            return None
        except Exception as error:
            errors.append(
                re.sub(r"^In \w+ term '.*?': | (Did you mean|Known:|\(in ).*", "", describe(error).splitlines()[0])
            )
    return Counter(errors).most_common(1)[0][0]


def _values(env: Any, manager: Any, name: str, mode: str, start: Any) -> torch.Tensor:
    env.restore(start)
    env.set_mode(manager.name, mode)
    actions = torch.randn(4, env.num_envs, env.action_dim, generator=torch.Generator().manual_seed(0))
    observations = [env.step(action)[0] for action in actions]
    return observations[-1]["policy"]["term"] if "/" in name else manager.get_term(name).float().clone()


def _outcome(env: Any, kind: str, func: Any, start: Any) -> tuple[str, str]:
    """'compiled', 'stays', 'differs' or 'lacks inputs', and the reason."""
    manager, name = getattr(env, f"{kind}_manager"), "policy/term" if kind == "observation" else "term"
    env.restore(start)
    env.set_mode(kind, "stable")
    if error := "It needs a module of the simulator." if func is None else _add(env, manager, name, func):
        return "lacks inputs", error
    with_term = env.snapshot()
    try:
        expected = _values(env, manager, name, "stable", with_term)
    except Exception as failure:
        return "lacks inputs", f"When an env resets: {failure}"
    actual = _values(env, manager, name, "captured", with_term)
    row = next(row for row in env.explain().rows() if (row["manager"], row["term"]) == (kind, name))
    if row["form"] != "compiled":
        return "stays", re.sub(r" \(\S+:\d+\)", "", row["reason"]).partition(". ")[0]
    return "compiled" if torch.allclose(actual, expected, 1e-4, 1e-4, equal_nan=True) else "differs", ""


def main() -> None:
    parser = argparse.ArgumentParser(description="Counts how many of Isaac Lab's terms compile unchanged.")
    parser.add_argument("folder", type=Path, help="where isaaclab and isaaclab_tasks are installed")
    parser.add_argument("--only", default="", metavar="PATTERN", help="try only the terms whose full names match")
    args, found = parser.parse_args(), defaultdict[str, dict[str, list[str]]](lambda: defaultdict(list))
    warnings.simplefilter("ignore")
    with wb.make(_scene(), num_envs=12, device="cpu") as env:  # as many envs as joints
        env.reset()
        start = env.snapshot()
        for kind, name, func in (term for term in terms(args.folder.resolve()) if re.search(args.only, term[1])):
            outcome, reason = _outcome(env, kind, func, start)
            found[outcome][reason].append(re.sub(r"^isaaclab\w*\.(envs\.)?|mdp\.", "", name))
    counts = {
        outcome: sum(map(len, found[outcome].values())) for outcome in ("compiled", "stays", "differs", "lacks inputs")
    }
    runs = sum(counts.values()) - counts["lacks inputs"]
    print(f"{counts['compiled']} of the {runs} terms that run here compile: {counts['compiled'] / max(runs, 1):.0%}.")
    for outcome in ("differs", "stays", "lacks inputs"):
        print(f"\n{outcome}: {counts[outcome]}")
        for reason, names in sorted(found[outcome].items(), key=lambda entry: -len(entry[1])):
            print(f"  {reason}\n    {', '.join(names)}")


if __name__ == "__main__":
    main()
