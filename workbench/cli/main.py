"""Parses the command line. A user's mistake gives one message and exit status 2."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from workbench.cli.loading import load
from workbench.utils import version

_MODES_HELP = "one mode for all managers, pairs such as reward=stable,scene=eager, or JSON"
_DEVICE_HELP = "cpu, cuda or cuda:N (default: CUDA where present)"
_LEARNING = ("train", "eval", "export", "sweep", "compare")


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"a port is a number from 0 to 65535, got {text!r}")
    return int(text)


def _counts(text: str) -> list[int]:
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise argparse.ArgumentTypeError(f"expected whole numbers such as 64,256,1024, got {text!r}")
    return [int(part) for part in text.split(",")]


def _task_options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(add_help=False)
    add = options.add_argument
    add("task", nargs="?", metavar="TASK", help="a task's name, file.py:function or file.py:Class (default: Ant)")
    add("--robot", metavar="FILE", help="instead of TASK, a starter task for this MJCF or URDF file")
    add("--fix-base", action="store_true", default=None, help="with --robot: bolt it to the world")
    add("--config", metavar="FILE", help="values to lay over the task's config, as YAML")
    add("--set", action="append", default=[], metavar="PATH=VALUE", help="one such value: rewards.alive.weight=2")
    return options


def _env_options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(add_help=False, parents=[_task_options()])
    add = options.add_argument
    add("--num-envs", type=int, metavar="N", help="default: up to 4096 on a GPU; on a CPU 64, or up to 512 to train")
    add("--device", help=_DEVICE_HELP)
    add("--seed", type=int)
    return options


def _policy_options(default: str = "shipped where there is one, else random") -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(add_help=False)
    kinds = "zero, random, shipped, release-1, a checkpoint or a run's folder"
    options.add_argument("--policy", help=f"{kinds} (default: {default})")
    options.add_argument(
        "--joint-order",
        type=lambda text: re.findall(r"[^\s,\[\]'\"]+", text),
        metavar="A,B,...",
        help="the joints' names, in the order of the simulator that the checkpoint was trained in",
    )
    return options


def _server_options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(add_help=False)
    options.add_argument(
        "--port", type=_port, help="0 takes any free one (default: the usual one, or the next that is free)"
    )
    options.add_argument("--no-browser", action="store_true", help="only print the URL")
    return options


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="workbench", description="See and change what an environment does while it runs."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version.VERSION}")
    commands, env, server = parser.add_subparsers(dest="command", required=True), _env_options(), _server_options()

    def command(name: str, about: str, *parents: argparse.ArgumentParser) -> Callable[..., Any]:
        return commands.add_parser(name, parents=parents, help=about, description=about).add_argument

    add = command("serve", "run a task and serve its dashboard", env, server, _policy_options())
    add("--modes", help=_MODES_HELP)
    add("--train", action="store_true", help="start by training a policy")
    add("--output-dir", default="logs", metavar="DIR", help="for training runs and recordings (default: %(default)s)")

    add = command(
        "lab", "copy the notebooks into a folder and open them in JupyterLab, which gets any options after --", server
    )
    add("--allow-root", action="store_true", help="let JupyterLab run as root, as in a container")
    add("folder", nargs="?", default="workbench-notebooks", metavar="DIR", help="default: %(default)s")

    add = command("tasks", "list the tasks, or export one's values", _task_options())
    add("--export", metavar="FILE", help="write TASK's editable values as YAML, for --config")
    add("--json", action="store_true")

    add = command("bench", "time a step in each mode, and its physics alone", env)
    add("--blocks", type=int, default=7, help="timed blocks, of which the median counts (default: %(default)s)")
    add("--steps", type=int, default=50, help="steps in a block (default: %(default)s)")
    add("--warmup", type=int, default=200, help="untimed steps before (default: %(default)s)")
    add("--sweep", type=_counts, metavar="N,N,...", help="measure at each of these env counts")
    add("--plot", metavar="FILE", help="draw the result into a .png, .svg or .pdf file")
    add("--json", action="store_true")

    add = command("parity", "check that every term gives the same in all modes; exit status 1 if not", env)
    add("--samples", type=int, default=4, help="steps to compare at (default: %(default)s)")
    add("--tolerance", type=float, default=1e-4, help="absolute and relative (default: %(default)s)")
    add("--json", action="store_true")

    add = command("explain", "show which terms are compiled, and why any other stays in torch", env)
    add("--json", action="store_true", help="also gives each term's torch and Warp source")

    add = command("train", "train a policy with PPO", env)
    add("--modes", help=_MODES_HELP)
    add("--iterations", type=int, metavar="N", help="in all, resumed ones included (default: the task's own)")
    add("--log-dir", metavar="DIR", help="for logs and checkpoints (default: logs/TASK)")
    add("--resume", action="store_true", help="go on with the run in DIR, and with its settings")
    add("--reset-bad-envs", action="store_true", help="reset an env that blows up and carry on, instead of stopping")

    add = command("eval", "measure how well a policy does a task", _task_options(), _policy_options("shipped"))
    add("--episodes", type=int, default=256, metavar="N", help="each runs in an env of its own (default: %(default)s)")
    add("--baseline", default="random", metavar="P", help="a policy to compare with, or none (default: %(default)s)")
    add("--robustness", action="store_true", help="also vary mass, friction, delay and pushes")
    add("--video", metavar="FILE", help="write ten seconds into this .mp4 file, which does not exist yet")
    add("--device", help=_DEVICE_HELP)
    add("--seed", type=int, help="default: one far from those of training")
    add("--json", action="store_true")

    add = command(
        "export", "write a policy with all that deploying it takes", _task_options(), _policy_options("shipped")
    )
    add("-o", "--output", required=True, metavar="DIR", help="a folder that holds no export yet")
    add("--json", action="store_true", help="print the metadata")

    add = command("sweep", "train variants of a task, and rank them by its measures", env)
    add(
        "--vary",
        action="append",
        default=[],
        metavar="PATH=A,B,...",
        help="values to try; all combinations are trained",
    )
    add(
        "--seeds", type=_counts, metavar="N,N,...", help="train each variant with each (default: --seed, or the task's)"
    )
    add("--iterations", type=int, metavar="N", help="default: the task's own")
    add("--log-dir", metavar="DIR", help="gets a folder for each run (default: logs/TASK/sweep)")
    add("--resume", action="store_true", help="go on with the sweep in DIR")
    add("--reset-bad-envs", action="store_true", help="reset an env that blows up, instead of stopping its variant")
    add("--episodes", type=int, default=256, metavar="N", help="of each evaluation; 0 for none (default: %(default)s)")
    add("--html", metavar="FILE", help="write the tables and the curves into this new file")
    add("--json", action="store_true")

    add = command("compare", "show how training runs differ in their settings, curves and measures")
    add("runs", nargs="+", metavar="DIR", help="a run's folder, or a sweep's")
    add("--task", help="the code of a task of your own, as file.py:function")
    add("--robot", metavar="FILE", help="the robot file, for runs of its starter task")
    add("--fix-base", action="store_true", default=None, help="with --robot: bolt it to the world")
    add("--episodes", type=int, default=256, metavar="N", help="of each evaluation; 0 for none (default: %(default)s)")
    add("--device", help=_DEVICE_HELP)
    add("--html", metavar="FILE", help="write the tables and the curves into this new file")
    add("--json", action="store_true")

    add = command("record", "run a task and write its steps to an HDF5 file", env, _policy_options())
    add("--steps", type=int, default=200, help="default: %(default)s")
    add("-o", "--output", required=True, metavar="FILE", help="a file that does not exist yet")
    add("--modes", help=_MODES_HELP)

    add = command("replay", "show or verify a recording, or run an exported graph", server)
    add("file", metavar="FILE", help="a recording, or a .wrp graph from a source that you trust")
    add("--verify", action="store_true", help="simulate the recording again and report the largest deviation")
    add("--task", help="with --verify: the code of a task of your own, as file.py:function")
    add("--robot", metavar="FILE", help="with --verify: the robot file that was recorded")
    add("--fix-base", action="store_true", default=None, help="with --robot: bolt it to the world")
    add("--device", help="default: the kind of device that made the file")
    add("--steps", type=int, default=100, help="of a graph (default: %(default)s)")
    add("--seed", type=int, default=0, help="of a graph's random actions (default: %(default)s)")
    add("--json", action="store_true")
    commands.choices["replay"].set_defaults(config=None, set=[])
    return parser


def _show_warning(message: Any, *_where: Any, **_more: Any) -> None:
    from tqdm import tqdm

    tqdm.write(f"workbench: warning: {message}", file=sys.stderr)  # above any progress bar


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    cut = words.index("--") if words[:1] == ["lab"] and "--" in words else len(words)
    args = (parser := build_parser()).parse_args(words[:cut])
    if blank := [name for name, value in vars(args).items() if value == ""]:  # as from an unset shell variable
        parser.error(f"the value given for {blank[0].replace('_', '-')} is empty")
    args.jupyter = words[cut + 1 :]
    warnings.showwarning = _show_warning
    # Torch's threads otherwise spin while they wait, which is ruinous on cores that a browser shares.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if args.command in ("serve", "lab") and (os.cpu_count() or 1) <= 2:
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        # Imported only now, so that --help and a mistyped option do not wait for torch.
        command = load(f"workbench.cli.{'learning.' * (args.command in _LEARNING)}{args.command}")
        from workbench.utils.errors import WorkbenchError, describe

        try:
            return command.run(args) or 0
        except Exception as error:
            if not isinstance(error, WorkbenchError) and not hasattr(error, "workbench_term"):
                raise
            print(f"workbench: {describe(error)}", file=sys.stderr)
            return 2
    except KeyboardInterrupt as interrupt:
        print("workbench: stopped.", *getattr(interrupt, "__notes__", ()), file=sys.stderr, flush=True)
        # A worker may be inside the compiler, and shutting the interpreter down around it can crash.
        os._exit(130)
