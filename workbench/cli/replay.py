"""`workbench replay`: show or verify a recording, or run an exported graph."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from workbench.cli import options
from workbench.live.session.playback import Playback
from workbench.probes.exported import replay_exported
from workbench.probes.travel.recording import Recording, open_recording
from workbench.runtime.compiling import compile_progress
from workbench.utils.errors import ConfigError


def _run_graph(path: Path, args: Namespace) -> None:
    result = replay_exported(path, args.steps, args.seed, args.device)
    summary = (
        "{steps:,} steps of {num_envs:,} envs on {device} under random actions, {ms_per_step:.2f} ms each. "
        "Mean reward {mean_reward:.5g}; {terminated:,} episodes terminated and {truncated:,} timed out."
    )
    print(options.as_json(result) if args.json else summary.format(**result))


def _show(recording: Recording, args: Namespace) -> None:
    from workbench.apps import foreground, server  # loads Panel, which verifying does not need

    playback = Playback(recording)
    with server.Server(args.port) as serving:
        serving.announce(not args.no_browser, "(Ctrl-C stops it)")
        foreground.run(serving, lambda: playback)


def run(args: Namespace) -> None:
    path = Path(args.file).expanduser()
    if not path.exists() and Path(f"{path}.wrp").exists():
        path = Path(f"{path}.wrp")
    if path.suffix == ".wrp":
        if args.verify:
            raise ConfigError("--verify is for recordings. An exported graph holds no steps to compare with.")
        _run_graph(path, args)
        return
    if not args.verify and (args.task or args.robot or args.json):
        raise ConfigError("--task, --robot and --json go with --verify.")
    with open_recording(path) as recording:
        if not args.verify:
            _show(recording, args)
            return
        with redirect_stdout(sys.stderr), compile_progress():
            found = recording.verify(options.cfg(args)[1] if args.task or args.robot else None, args.device)
        result = {"steps": len(recording), **vars(found)}
        print(options.as_json(result) if args.json else f"Simulated {len(recording):,} steps again. {found}")
