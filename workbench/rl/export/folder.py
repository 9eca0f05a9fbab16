"""Writing an export's folder."""

import json
from pathlib import Path
from typing import Any

from workbench.envs.base import Env
from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.rl.export.metadata import metadata_of
from workbench.rl.export.onnx_model import onnx_bytes
from workbench.rl.export.torchscript import torchscript_bytes
from workbench.rl.policies.policy import Policy
from workbench.rl.policies.selection import NamedPolicy
from workbench.sim.deployment import as_mjcf, is_as_in_its_file
from workbench.tasks.overrides import nested, overlaid, without_missing_terms
from workbench.tasks.registry import make
from workbench.utils.errors import ConfigError
from workbench.utils.files import require_new, require_writable, write_atomically

EXAMPLE = "run_in_mujoco.py"
FILES = ("policy.onnx", "policy.pt", EXAMPLE, "metadata.json")
# The parts of a config that the metadata tells of, and that a curriculum can change.
_DESCRIBED = ("actions", "observations", "commands", "decimation")


def _as_deployed(cfg: Any, policy: NamedPolicy) -> Any:
    """The task without its events, and with the values that the run's curricula ended on."""
    if not isinstance(cfg, ManagerBasedEnvCfg):
        return cfg
    scheduled = (policy.checkpoint and policy.checkpoint.scheduled) or {}
    values = nested({keys: value for keys, value in scheduled.items() if keys[0] in _DESCRIBED})
    return overlaid(cfg, without_missing_terms(cfg, values)).replace(events={}, curriculum={})


def _write_robot(env: Env, name: str, robot: dict[str, Any], path: Path) -> None:
    """Give the example an MJCF file, unless the task's own will do."""
    part = env.scene.physics.parts[name]
    if not is_as_in_its_file(part):
        text = as_mjcf(part, env.cfg.sim, env.scene.terrain)
    elif robot["file"] is None:
        text = str(part.cfg.source() if callable(part.cfg.source) else part.cfg.source)
    else:
        return
    write_atomically(require_new(path, "an export"), text.encode())


def export(cfg: Any, policy: NamedPolicy, folder: Path) -> dict[str, Any]:
    """Returns the metadata. Its values are those at the end of training, before any event has varied them."""
    paths = [require_writable(require_new(folder / name, "an export")) for name in FILES]
    if not isinstance(policy.act, Policy):
        raise ConfigError(f"Only a trained policy can be exported, and not {policy.label}.")
    with make(_as_deployed(cfg, policy), num_envs=1, device="cpu") as env:
        network: Any = policy.on(env).act
        metadata = metadata_of(env, network)
        if len(robots := metadata["articulations"]) == 1:
            ((name, robot),) = robots.items()
            _write_robot(env, name, robot, folder / "robot.xml")
    text = json.dumps(metadata, indent=2)
    contents = (onnx_bytes(network), torchscript_bytes(network), (Path(__file__).parent / EXAMPLE).read_bytes())
    for path, content in zip(paths, (*contents, text.encode()), strict=True):
        write_atomically(path, content)
    return metadata
