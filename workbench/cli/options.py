"""What the commands share: reading their options, and writing JSON."""

import json
from argparse import Namespace
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

from workbench.rl.policies.selection import NamedPolicy, resolve_policy
from workbench.runtime.devices import resolve_device
from workbench.tasks.config_files import load_config, with_assignment
from workbench.tasks.registry import env_cfg, make
from workbench.tasks.starter.task import task_from_robot
from workbench.utils.errors import ConfigError


def modes(text: str | None) -> Any:
    if text is None or not set(text) & set("{="):
        return text
    try:
        return json.loads(text) if "{" in text else dict(pair.split("=") for pair in text.replace(" ", "").split(","))
    except ValueError:
        raise ConfigError(
            f"--modes takes a mode, pairs such as reward=stable,scene=eager, or JSON; got {text!r}."
        ) from None


def plain_cfg(args: Namespace) -> tuple[str, Any]:
    """The task's title and its config, without --config and --set."""
    if (args.robot and args.task) or (args.fix_base and not args.robot):
        raise ConfigError("Give either TASK or --robot; --fix-base goes with --robot.")
    title = Path(args.robot or args.task or "Ant").name
    return title, task_from_robot(args.robot, fix_base=args.fix_base) if args.robot else env_cfg(args.task or "Ant")


def with_settings(args: Namespace, task: Any) -> Any:
    """A copy of a config with --config and --set laid over it."""
    return reduce(with_assignment, args.set, load_config(task, args.config) if args.config else task.replace())


def cfg(args: Namespace) -> tuple[str, Any]:
    title, task = plain_cfg(args)
    return title, with_settings(args, task)


def policy(args: Namespace, title: str) -> NamedPolicy:
    return resolve_policy(args.policy, None if args.robot else title, args.joint_order)


def log_dir(args: Namespace, title: str, *inner: str) -> Path:
    return Path(args.log_dir or Path("logs", title.replace(":", "_"), *inner)).expanduser()


def as_json(values: Any) -> str:
    """JSON has no infinity and no NaN, so those become null."""
    return json.dumps(json.loads(json.dumps(values), parse_constant=lambda _name: None), indent=2)


def make_options(args: Namespace, modes: Any) -> dict[str, Any]:
    return {"num_envs": args.num_envs, "device": resolve_device(args.device), "seed": args.seed, "modes": modes}


def task(args: Namespace, modes: Any = "captured") -> tuple[str, Callable[[], Any]]:
    """The task's title and a function that builds it. What can be checked quickly is checked now."""
    title, chosen = cfg(args)
    return title, partial(make, chosen, **make_options(args, modes))
