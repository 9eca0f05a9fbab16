"""`wb.compare`, and `workbench compare` beneath its options."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from workbench.rl.evaluation.evaluate import evaluate
from workbench.rl.evaluation.report import goal_text, with_interval
from workbench.rl.policies.fitting import other_terms
from workbench.rl.policies.selection import NamedPolicy
from workbench.rl.runs.stored import Curve, StoredRun, runs_under, short_names
from workbench.tasks import overrides
from workbench.tasks.registry import env_cfg, is_installed
from workbench.utils import checks
from workbench.utils.errors import ConfigError, WorkbenchError, WorkbenchWarning, describe
from workbench.utils.files import require_new, write_atomically
from workbench.utils.report import Report, Row, Table

# By the starts of their names, the order in which curves are shown.
_ORDER = ("Train/", "Metrics/", "Episode_Termination/", "Episode_Reward/", "Curriculum/", "")
# Runs are judged in the same world, under the same randomisation, however they were trained.
_OF_THE_TASK = ("measures", "events", "commands", "terminations", "curriculum", "episode_length_s", "agent")
_MAX_RUNS = 1024


@contextmanager
def noting(problems: list[str], run: str) -> Iterator[None]:
    """What goes wrong with one run is added to `problems`, so that the others still show."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", WorkbenchWarning)
        try:
            yield
        except Exception as error:
            if not isinstance(error, WorkbenchError) and not hasattr(error, "workbench_term"):
                raise
            problems.append(f"{run}: {describe(error)}")
    problems += [f"{run}: {each.message}" for each in caught if issubclass(each.category, WorkbenchWarning)]


def as_trained(run: StoredRun, task: Any) -> tuple[Any, NamedPolicy]:
    """The run's last policy, and the task with the run's robot, actions, observations and rewards."""
    checkpoint = run.checkpoint()
    if task is None and not is_installed(run.task):
        raise ConfigError(
            "It is not of an installed task, and a folder's code is never run. Name the task to evaluate it."
        )
    cfg = env_cfg(run.task if task is None else task)
    if changed := other_terms(checkpoint, cfg):
        raise ConfigError(f"Its {changed[0]}. Name the task that it was trained on.")
    own = [path for path in checkpoint.functions or () if path.startswith("measures.")]
    present = overrides.functions_in(cfg)
    if task is None and (gone := [path for path in own if path not in present]):
        warnings.warn(f"To get its own {', '.join(gone)}, name its task.", WorkbenchWarning, stacklevel=2)
    values = {name: value for name, value in (checkpoint.config or run.values()).items() if name not in _OF_THE_TASK}
    values["scene"] = {name: value for name, value in values.get("scene", {}).items() if name != "terrain"}
    policy = NamedPolicy(f"policy of {run.name}", checkpoint.policy)
    return overrides.overlaid(cfg, overrides.without_missing_terms(cfg, values)), policy


def measured(run: StoredRun, task: Any, episodes: int, device: Any) -> list[Row]:
    """The rows of its evaluation that do not depend on its rewards."""
    rows = evaluate(*as_trained(run, task), episodes=episodes, baseline=None, device=device).rows()
    return [row for row in rows if row["measure"].partition("/")[0] not in ("return", "reward")]


def column_name(run: str) -> str:
    """The heading of a run's column, which must differ from those that the tables have anyway."""
    return f"./{run}" if run in ("setting", "measure", "unit", "goal") else run


def differences(settings: Mapping[str, Mapping[str, Any]]) -> list[Row]:
    """A row for each setting in which some runs differ. A term that only some have gets one row."""
    rows: dict[str, Row] = {}
    for path in dict.fromkeys(path for own in settings.values() for path in own):
        parts = path.split(".")
        groups = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
        for group in groups if any(path not in own for own in settings.values()) else ():
            has = {
                run: any(f"{key}.".startswith(f"{group}.") and own[key] is not None for key in own)
                for run, own in settings.items()
            }
            if not all(has.values()):
                path = group
                break
        values = {run: _shown(own, path) for run, own in settings.items()}
        # A list is shown as text, in which 0 and 0.0 would differ.
        compared = [own[path] if isinstance(own.get(path), list) else values[run] for run, own in settings.items()]
        if any(value != compared[0] for value in compared):
            rows[path] = {"setting": path, **values}
    return list(rows.values())


def _shown(settings: Mapping[str, Any], path: str) -> Any:
    if (value := settings.get(path)) is not None:
        return value if type(value) in (int, float) else str(value)
    if not any(key.startswith(f"{path}.") for key in settings):
        return "none"
    weight = settings.get(f"{path}.weight")
    return "on" if weight is None else f"weight {weight}"


def side_by_side(evaluations: Mapping[str, Sequence[Row]]) -> list[Row]:
    """A line for each measure, and a column of text for each run."""
    lines: dict[str, dict[str, Any]] = {}
    for run, row in ((run, row) for run, rows in evaluations.items() for row in rows):
        about = {"measure": row["measure"], "unit": row["unit"], "goal": goal_text(row["at_least"], row["at_most"])}
        line = lines.setdefault(row["measure"], about | dict.fromkeys(evaluations, ""))
        line[run] = with_interval(row) + " NO" * (row["met"] is False)
    return list(lines.values())


def by_name(curves: Mapping[str, Mapping[str, Curve]]) -> dict[str, dict[str, Curve]]:
    """From each run's curves to each curve's runs."""
    names = dict.fromkeys(name for own in curves.values() for name in own)
    ordered = sorted(names, key=lambda name: [name.startswith(start) for start in _ORDER].index(True))
    return {name: {run: own[name] for run, own in curves.items() if name in own} for name in ordered}


class Findings:
    """What has been read and measured of some runs, by their names. It is plain data, which ranks can exchange."""

    def __init__(self) -> None:
        self.settings: dict[str, dict[str, Any]] = {}
        self.curves: dict[str, dict[str, Curve]] = {}
        self.evaluations: dict[str, list[Row]] = {}
        self.problems: list[str] = []

    def add(self, path: Path, name: str, task: Any, episodes: int, device: Any) -> None:
        with noting(self.problems, name):
            run = StoredRun(path, name)
            self.settings[name], self.curves[name] = run.settings(), run.curves()
            if episodes:
                self.evaluations[name] = measured(run, task, episodes, device)


class Comparison(Report):
    """Training runs side by side, with a row for each run and measure. In a notebook it shows their curves too."""

    columns: Sequence[str] = ("run", "measure", "unit", "mean", "low", "high", "episodes", "at_least", "at_most", "met")

    def __init__(self, found: Findings) -> None:
        self._found, self.problems = found, found.problems
        rows = differences(found.settings)
        title = "Settings that differ" if rows else "No setting differs"
        self.differences: Report = Table(title, ("setting", *found.settings), rows)

    @property
    def title(self) -> str:
        return f"{len(self._found.settings)} runs: each measure's mean and its 95% interval"

    def rows(self) -> list[Row]:
        rows = ({"run": run, **row} for run, own in self._found.evaluations.items() for row in own)
        return [{column: row[column] for column in self.columns} for row in rows]

    @property
    def curves(self) -> Report:
        """A report with a row for each run, curve and iteration."""
        points = (
            {"run": run, "curve": name, "iteration": int(x), "value": y}
            for run, own in self._found.curves.items()
            for name, (xs, ys) in own.items()
            for x, y in zip(xs, ys.tolist(), strict=True)
        )
        return Table("Learning curves", ("run", "curve", "iteration", "value"), points)

    def figure(self) -> Any:
        """The learning curves, laid over each other, as a Bokeh layout."""
        from workbench.utils import figures  # loads Bokeh, which a script does not need

        return figures.curves_figure(by_name(self._found.curves))

    def to_html(self, path: str | Path) -> None:
        """Write the tables and the curves into one new file, which opens without a network."""
        from workbench.utils import figures

        page = figures.page(self.title, self._tables_as_html(), self.figure())
        write_atomically(require_new(path, "a comparison"), page.encode())

    def _parts(self) -> list[Report]:
        measures = side_by_side(self._found.evaluations)
        parts = [self.differences, *([Table(self.title, measures[0], measures)] if measures else [])]
        return parts + self._problem_table()

    def _problem_table(self) -> list[Report]:
        return [Table("Problems", ["problem"], ({"problem": text} for text in self.problems))] * bool(self.problems)

    def _tables_as_html(self) -> str:
        return "".join(part._repr_html_() for part in self._parts())

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self._parts()))

    def _repr_html_(self) -> str:
        from workbench.utils import figures

        return self._tables_as_html() + figures.framed(self.figure())


def compare(*runs: str | Path, task: Any = None, episodes: int = 256, device: Any = None) -> Comparison:
    """Compare the settings, the curves and the last policies of training runs. A sweep's folder stands for its runs.

    Each policy is evaluated over `episodes`, unless that is 0. `task` supplies the code for runs of your own task.
    """
    episodes = checks.integer("The number of episodes", episodes)
    if not runs or not all(isinstance(run, str | PathLike) for run in runs):
        raise ConfigError(f"Expected the folders of runs, as in wb.compare(run_a, run_b), got {runs!r}.")
    folders: list[Path] = []
    for given in (Path(run).expanduser().resolve() for run in runs):
        inside = [] if (given / "config.yaml").exists() else list(runs_under(given))
        folders += inside or [given]
    if len(folders := list(dict.fromkeys(folders))) > _MAX_RUNS:
        raise ConfigError(f"That is {len(folders):,} runs, and at most {_MAX_RUNS:,} can be compared.")
    found, task = Findings(), None if task is None else env_cfg(task)
    for folder, name in zip(folders, short_names(folders), strict=True):
        found.add(folder, column_name(name), task, episodes, device)
    if not found.settings:
        raise ConfigError(" ".join(found.problems))
    return Comparison(found)
