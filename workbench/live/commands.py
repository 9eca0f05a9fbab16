"""Everything that a browser may ask for. Each command takes plain values, and none names a file or code."""

import inspect
from collections.abc import Callable
from typing import Any

import torch

from workbench.envs.base import Env
from workbench.live import tables
from workbench.live.session.live_session import Session
from workbench.live.session.settings import Setting
from workbench.live.session.steering import Steering
from workbench.live.views.runs import runs_of
from workbench.live.worker import driving
from workbench.live.worker.runner import Runner
from workbench.probes.explorer import explore_graph
from workbench.probes.parity import check_parity
from workbench.probes.profiler import profile
from workbench.sim import disturbances
from workbench.tasks.config_files import config_text
from workbench.utils.errors import ConfigError, lookup

COMMANDS: dict[str, Callable[..., Any]] = {}
_PUSH_SPEED = 1.5  # m/s, or rad/s for a joint
# What can be downloaded besides the tables: the file's name, and a function from the env to its text.
FILES: dict[str, tuple[str, Callable[[Env], str]]] = {
    "config": ("config.yaml", lambda env: config_text(env.cfg)),
    "graph": ("step.dot", lambda env: explore_graph(env).to_dot()),
}


def _command(function: Callable[..., Any]) -> Callable[..., Any]:
    COMMANDS[function.__name__] = function
    return function


def run(runner: Runner, name: Any, arguments: Any, gesture: Any = None) -> Any:
    """The commands that one drag or one typed value sends have the same `gesture`."""
    function = lookup("command", name, COMMANDS)
    try:
        inspect.signature(function).bind(runner, **arguments)
    except TypeError as error:
        raise ConfigError(f"The command '{name}' cannot take that: {error}.") from None
    if gesture is None or not isinstance(runner.viewer, Session):
        return function(runner, **arguments)
    driver = runner.session.internals.driver
    driver.gesture = str(gesture)[:64]
    try:
        return function(runner, **arguments)
    finally:
        driver.gesture = None


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise ConfigError(f"{name} must be true or false, got {value!r}.")
    return value


@_command
def play(runner: Runner, on: bool) -> None:
    runner.set_playing(_flag("on", on))


@_command
def step(runner: Runner) -> None:
    if runner.playing:
        runner.set_playing(False)
    runner.step()


@_command
def reset(runner: Runner) -> None:
    runner.reset()


@_command
def speed(runner: Runner, real_time: bool) -> None:
    runner.pace.real_time = _flag("real_time", real_time)
    runner.pace.restart()


@_command
def select(runner: Runner, env: int) -> None:
    runner.viewer.select(env)


@_command
def task(runner: Runner, name: str) -> None:
    runner.switch_task(name)


@_command
def policy(runner: Runner, name: str) -> None:
    runner.session.choose_policy(name)


@_command
def mode(runner: Runner, manager: str, mode: str) -> None:
    runner.session.env.set_mode(manager, mode)


@_command
def edit(runner: Runner, manager: str, term: str, name: str, value: float) -> None:
    runner.session.editor.edit(Setting(manager, term, name), value)


@_command
def undo(runner: Runner) -> None:
    runner.session.editor.undo()


@_command
def steer(runner: Runner, name: str, axis: int, value: float) -> None:
    Steering(runner.session, name).move(axis, value)


@_command
def steer_all_envs(runner: Runner, name: str, on: bool) -> None:
    Steering(runner.session, name).set_all_envs(_flag("on", on))


@_command
def stop_steering(runner: Runner, name: str) -> None:
    Steering(runner.session, name).release()


@_command
def push(runner: Runner) -> None:
    """Add a sideways speed to the selected robot, in a random direction; to its joints if its base is fixed."""
    session = runner.session
    random = torch.Generator().manual_seed(session.env.common_step_counter + session.edits)
    with session.internals.scope():
        disturbances.push(disturbances.main_asset(session.env.scene), [session.selected_env], _PUSH_SPEED, random)


@_command
def watch(runner: Runner, buffer: str, element: int, row: int = 0) -> dict[str, str]:
    with runner.working_on("Compiling the signal."):
        name = runner.session.signals.add_element(str(buffer), element, row)
    return {"message": f"'{name}' is kept from the next step on, and shows under Signals."}


@_command
def unwatch(runner: Runner, name: str) -> None:
    runner.session.signals.remove(name)


@_command
def scrub(runner: Runner, step: int | None, env: int | None = None) -> None:
    """Pause and show a stored step; None goes back to the present."""
    if step is None:
        runner.viewer.resume()
    else:
        runner.scrub(step, env)


@_command
def jump(runner: Runner, cause: str | None = None) -> None:
    """Show the last kept step in which an episode ended by `cause`."""
    tape = runner.viewer.tape
    if (episode := tape.last_termination(cause)) is None:
        raise ConfigError(f"No episode ended{f' by {cause}' if cause else ''} in the {len(tape):,} steps kept.")
    runner.scrub(episode.step, episode.env)


@_command
def resimulate(runner: Runner, steps: int | None = None) -> None:
    with runner.working_on("Simulating again."):
        runner.session.cursor = runner.session.travel.advance(runner.session.cursor, steps)


@_command
def branch(runner: Runner, steps: int, manager: str, term: str | None, name: str, value: float | str) -> None:
    with runner.working_on("Simulating the stretch twice."):
        runner.session.travel.branch_off(runner.session.cursor, steps, manager, term, name, value)


@_command
def parity(runner: Runner) -> None:
    with runner.working_on("Comparing every term in every mode."):
        runner.session.parity = check_parity(runner.session.env, samples=2)


@_command
def time_terms(runner: Runner) -> None:
    with runner.working_on("Timing every stage and term in every mode."):
        runner.session.profile = profile(runner.session.env)


@_command
def train(runner: Runner, iterations: int | None = None) -> None:
    driving.train(runner, iterations)


@_command
def set_agent(runner: Runner, path: str, text: str) -> None:
    """Change one of the settings for the next training run. `text` is YAML, as after --set."""
    runner.session.set_agent(path, text)


@_command
def stop_training(runner: Runner) -> None:
    runner.session.stop_training()


@_command
def reset_bad_envs(runner: Runner, on: bool) -> None:
    runner.session.nan_watch.reset_bad = _flag("on", on)


@_command
def evaluate_runs(runner: Runner, names: list[str]) -> None:
    with runner.working_on("Evaluating the runs."):
        runs_of(runner).evaluate(names)


@_command
def play_pair(runner: Runner, names: list[str]) -> None:
    with runner.working_on("Running both policies."):
        runs_of(runner).play_pair(names)


@_command
def save_recording(runner: Runner) -> dict[str, str]:
    session = runner.session
    if not len(session.timeline):
        raise ConfigError("There are no steps to save yet.")
    with runner.working_on("Writing the recording."):
        return {"message": f"Saved {len(session.timeline):,} steps as {session.timeline.save(session.new_path('.h5'))}"}


@_command
def download(runner: Runner, name: str, row: int = 0) -> dict[str, str]:
    """A file for the browser to save: the config, the graph, or one of the tables."""
    if isinstance(name, str) and name in FILES:
        file, text_of = FILES[name]
        return {"file": file, "text": text_of(runner.session.env)}
    text = tables.table(runner, name, row).csv_text()
    return {"file": f"{name.replace('/', '_')}.csv", "text": text}
