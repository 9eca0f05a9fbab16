"""What a run goes on from: its config, laid over today's task, and the state of its envs."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from workbench.envs.base import Env
from workbench.envs.snapshot import FREE_TO_CHANGE
from workbench.probes.travel.packing import pack, snapshot_from_plain, snapshot_to_plain, unpack
from workbench.rl.policies.checkpoints import Checkpoint, load_checkpoint, read_tensors, write_tensors
from workbench.tasks import overrides
from workbench.tasks.registry import env_cfg, name_of
from workbench.utils.config import frozen
from workbench.utils.errors import ConfigError, WorkbenchWarning, describe
from workbench.utils.files import require_version

STATE_FILE, _FORMAT, _VERSION = "resume.pt", "warp-workbench training state", 1
_REGISTERED = "as registered"


@dataclass(frozen=True)
class Start:
    """The checkpoint at `path`, and for each rank what `Trainer.state` gave. `why_not` says why there is none."""

    path: Path
    checkpoint: Checkpoint
    states: list[dict[str, Any]]
    why_not: str = ""


@contextmanager
def refusing_damage(file: Path) -> Iterator[None]:
    """For code that takes apart what was read from `file`. A part that is missing or of the wrong kind is named."""
    try:
        yield
    except ConfigError:
        raise
    except (AttributeError, ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise ConfigError(f"'{file}' is damaged. {describe(error)}") from error


def save_states(folder: Path, iteration: int, states: list[dict[str, Any]]) -> None:
    """Write every rank's state over the last one, since that file is many times the size of a checkpoint."""
    content = {"format": _FORMAT, "version": _VERSION, "iteration": iteration, "ranks": states}
    write_tensors(content, folder / STATE_FILE)


def read_start(path: Path) -> Start:
    """After a failure the states are older than the checkpoint. They still have the terrain levels and curricula."""
    checkpoint, file = load_checkpoint(path), path.parent / STATE_FILE
    if not file.is_file():
        return Start(path, checkpoint, [], f"There is no '{file}'.")
    try:
        content = read_tensors(file)
        if not isinstance(content, dict) or content.get("format") != _FORMAT:
            raise ConfigError(f"'{file}' does not hold a run's envs.")
    except ConfigError as error:
        raise ConfigError(f"{error} Without it, the run goes on with new episodes.") from None
    require_version(file, content.get("version"), _VERSION)
    with refusing_damage(file):
        if content["iteration"] > checkpoint.iteration:
            return Start(path, checkpoint, [], f"'{file}' is of the later iteration {content['iteration']}.")
        return Start(path, checkpoint, list(content["ranks"]))


def _merged(before: Any, ours: Any, now: Any) -> Any:
    """`ours` and `now` were both made from `before`. Where both differ from it, `now` counts."""
    if now == before:
        return ours
    if not all(isinstance(values, dict) for values in (before, ours, now)):
        return now
    shared = before.keys() & ours.keys()
    return {key: _merged(before[key], ours[key], value) if key in shared else value for key, value in now.items()}


def _with_networks_of(task: Any, trainer: dict[str, Any]) -> Any:
    """The task with the layers that a checkpoint of release 1 has, read from its weights since it stores no config."""
    cfg = task.replace()
    for role in ("actor", "critic"):
        state, network = trainer.get(f"{role}_state_dict", {}), getattr(cfg.agent, role)
        widths = tuple(len(bias) for name, bias in state.items() if name.endswith(".bias"))[:-1]
        if widths != tuple(network.hidden_dims or cfg.agent.hidden):
            network.hidden_dims = widths or None
        network.obs_normalization = "obs_normalizer._mean" in state
    return cfg


def _registered(task: Any) -> dict[str, Any] | None:
    """The values of the registered task that a config was made from."""
    return overrides.editable(env_cfg(name)) if (name := name_of(task)) else None


def task_values(task: Any) -> dict[str, Any]:
    """What `continued` needs of a run's task. A config that was edited in Python may be resumed by its task's name."""
    given, registered = overrides.editable(task), _registered(task)
    return given if registered in (None, given) else given | {_REGISTERED: registered}


def continued(task: Any, checkpoint: Checkpoint) -> Any:
    """The task's config with the run's options and edits, but for values that the task itself has changed since."""
    if checkpoint.config is None:
        return _with_networks_of(task, checkpoint.trainer or {})
    now = overrides.editable(task)
    before = checkpoint.task_values or now
    if _REGISTERED in before and now == _registered(task):
        before = before[_REGISTERED]
    values, functions = _merged(before, checkpoint.config, now), overrides.functions_in(task)
    if gone := [path for path in checkpoint.functions or () if path not in functions and "measures." not in path]:
        message = f"The run goes on without these terms, which the task does not have: {', '.join(gone)}."
        warnings.warn(message, WorkbenchWarning, stacklevel=2)
    cfg = overrides.overlaid(task, overrides.without_missing_terms(task, values))
    if cfg.agent.max_iterations <= checkpoint.iteration:  # it was a short run, and it is over
        cfg.agent.max_iterations = task.agent.max_iterations
    return cfg


def env_state(env: Env) -> dict[str, Any]:
    """A snapshot as plain values and one tensor of bytes."""
    data = bytearray()

    def put(chunk: bytes) -> int:
        data.extend(chunk)
        return len(data) - len(chunk)

    with env.internals.scope():
        snapshot, own = pack(snapshot_to_plain(env.snapshot()), put), overrides.editable(env.cfg_without_curricula)
    return {"snapshot": snapshot, "bytes": torch.frombuffer(data, dtype=torch.uint8), "config": own}


def _built_in(values: dict[str, Any]) -> dict[str, Any]:
    """The settings that take effect when an env is built, and would be overwritten by a snapshot."""
    events = {name: event for name, event in values.get("events", {}).items() if event and event["mode"] == "startup"}
    scene, sim = dict(values["scene"]), {name: v for name, v in values["sim"].items() if name not in FREE_TO_CHANGE}
    named = {"number of envs": scene.pop("num_envs"), "seed": values["seed"]}
    return named | {"scene": scene, "physics": sim, "set of start-up events": events}


def restore_env(env: Env, state: dict[str, Any]) -> None:
    """Go back to `state`, and keep the settings that were changed since. If that raises, the env needs a reset."""
    given, data = env.cfg_without_curricula, state["bytes"].numpy()
    now, built = overrides.editable(given), _built_in(state["config"])
    if changed := [name for name, value in _built_in(now).items() if value != built[name]]:
        raise ConfigError(f"The run had another {changed[0]}.")
    plain = unpack(state["snapshot"], lambda start, size: data[start : start + size])
    then = frozen(overrides.matched(given, plain["config"]))
    # The changes of curricula stay too, unless the same value has been changed by hand.
    wanted = frozen(overrides.matched(given, _merged(state["config"], plain["config"], now)))
    with env.internals.scope():
        try:
            env.internals.load_cfg(then)
            env.restore(snapshot_from_plain(plain, env))
        finally:
            env.internals.load_cfg(wanted)
