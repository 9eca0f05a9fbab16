"""Writing an export's folder."""

import json
from pathlib import Path
from typing import Any

from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.rl.export.metadata import metadata_of
from workbench.rl.export.onnx_model import onnx_bytes
from workbench.rl.export.torchscript import torchscript_bytes
from workbench.rl.policies.policy import Policy
from workbench.rl.policies.selection import NamedPolicy
from workbench.tasks.registry import make
from workbench.utils.errors import ConfigError
from workbench.utils.files import require_new, require_writable, write_atomically

EXAMPLE = "run_in_mujoco.py"
FILES = ("policy.onnx", "policy.pt", EXAMPLE, "metadata.json")


def export(cfg: Any, policy: NamedPolicy, folder: Path) -> dict[str, Any]:
    """Returns the metadata. Its values are the task's own, before any event has varied them."""
    paths = [require_writable(require_new(folder / name, "an export")) for name in FILES]
    if not isinstance(policy.act, Policy):
        raise ConfigError(f"Only a trained policy can be exported, and not {policy.label}.")
    plain = cfg.replace(events={}, curriculum={}) if isinstance(cfg, ManagerBasedEnvCfg) else cfg
    with make(plain, num_envs=1, device="cpu") as env:
        network: Any = policy.on(env).act
        metadata = metadata_of(env, network)
    if len(robots := metadata["articulations"]) == 1 and not next(iter(robots.values()))["file"]:
        source = cfg.scene.assets[next(iter(robots))].source  # XML as text, which the example needs as a file
        write_atomically(
            require_new(folder / "robot.xml", "an export"), (source() if callable(source) else source).encode()
        )
    text = json.dumps(metadata, indent=2)
    contents = (onnx_bytes(network), torchscript_bytes(network), (Path(__file__).parent / EXAMPLE).read_bytes())
    for path, content in zip(paths, (*contents, text.encode()), strict=True):
        write_atomically(path, content)
    return metadata
