"""`workbench tasks`: list the tasks, or export one's values."""

from argparse import Namespace

from workbench.cli import options
from workbench.rl.policies.selection import SHORTFALLS, shipped_tasks
from workbench.tasks.config_files import save_config
from workbench.tasks.registry import BUILT_IN, VARIANTS, all_tasks, env_cfg, task_named
from workbench.utils.errors import ConfigError
from workbench.utils.files import require_new
from workbench.utils.text import table


def _on_disk(name: str) -> bool | None:
    """None for a task of another package, whose code is not run just to list it."""
    if name not in BUILT_IN | VARIANTS:
        return None
    return all(
        getattr(getattr(asset, "source", None), "on_disk", True) for asset in env_cfg(name).scene.assets.values()
    )


def _policy_of(name: str) -> str:
    if name not in shipped_tasks():
        return "none"
    return f"falls short in {', '.join(SHORTFALLS[name])}" if name in SHORTFALLS else "meets its goals"


def run(args: Namespace) -> None:
    if args.export:
        save_config(options.cfg(args)[1], require_new(args.export, "--export"))
        print(f"Wrote {args.export}")
        return
    if args.robot or args.config or args.set or ".py" in (args.task or "").lower():
        raise ConfigError("A task file, --robot, --config and --set need --export here.")
    listed = all_tasks() if args.task is None else {args.task: task_named(args.task)}
    rows = [
        {"task": name, "observations": task.observations, "actions": task.actions, "robot_on_disk": _on_disk(name)}
        | {"shipped_policy": _policy_of(name)}
        for name, task in listed.items()
    ]
    if args.json:
        print(options.as_json(rows))
        return
    words = {"None": "?", "True": "yes", "False": "no, downloads on first use"}
    print(
        *table([{key.replace("_", " "): words.get(str(value), value) for key, value in row.items()} for row in rows]),
        "With -Onboard after the name of a flat velocity task, its actor sees only what a real robot measures.",
        sep="\n",
    )
