"""All that a controller needs beside the network, as plain data."""

from pathlib import Path
from typing import Any

from workbench.envs.base import Env
from workbench.envs.manager_based import ManagerBasedEnv
from workbench.rl.export.onnx_model import memory_names
from workbench.rl.policies.policy import Policy
from workbench.sim.deployment import describe_robot, describe_simulation
from workbench.tasks.overrides import editable
from workbench.tasks.registry import name_of
from workbench.utils import version

FORMAT, VERSION = "warp-workbench export", 1


def _observations(groups: dict[str, Any], policy: Policy) -> list[dict[str, Any]]:
    """The terms of the policy's groups. Their indices count through the network's whole input."""
    terms: list[dict[str, Any]] = []
    for group in policy.groups:
        start = sum(len(term["flat_indices"]) for term in terms)
        for term in groups[group]["terms"]:
            terms.append({"group": group, **term, "flat_indices": [start + index for index in term["flat_indices"]]})
    return terms


def _commands(env: ManagerBasedEnv) -> dict[str, Any]:
    return {
        name: {
            "size": env.command_manager.published(name).shape[1],
            "element_names": list(getattr(term.instance, "element_names", None) or ()),
            "settings": editable(term.cfg),
        }
        for name, term in env.command_manager.terms.items()
    }


def metadata_of(env: Env, policy: Policy) -> dict[str, Any]:
    """`env` has to be free of randomisation. A direct task does not say what its observations and actions are."""
    terms: dict[str, Any] = {"observations": None, "actions": None, "commands": {}}
    if isinstance(env, ManagerBasedEnv):
        described = env.io_descriptors()
        terms["observations"] = _observations(described["observations"], policy)
        terms["actions"] = [
            {"asset_name": env.action_manager.term(term["name"]).cfg.asset_name, **term}
            for term in described["actions"]
        ]
        terms["commands"] = _commands(env)
    memory = {name: [len(policy.rnn), 1, policy.memory_shape[2]] for name in memory_names(policy)}
    parts = env.scene.physics.parts
    return {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"warp-workbench {version.VERSION}",
        "task": name_of(env.cfg),
        "policy": {
            "observations": policy.observations,
            "actions": policy.actions,
            "clip": policy.clip,
            "memory": memory,
        },
        "step_dt": env.step_dt,
        "physics_dt": env.physics_dt,
        "decimation": env.decimation,
        **terms,
        "articulations": {
            name: {"file": str(file.resolve()) if (file := Path(parts[name].file.name)).is_file() else None}
            | describe_robot(parts[name])
            | {"gravity_compensation": bool(parts[name].cfg.gravity_compensation)}
            for name in env.scene.articulations
        },
        "simulation": describe_simulation(env.cfg.sim, env.cfg.scene.terrain, list(parts.values())),
    }
