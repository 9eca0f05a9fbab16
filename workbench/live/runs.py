"""The training runs in a session's folder, and what has been read and measured of them."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from workbench.envs.base import Env
from workbench.live.drawing import bodies, own_shapes
from workbench.live.session.viewer import live_moment
from workbench.rl.evaluation.evaluate import SEED
from workbench.rl.evaluation.trials import begin
from workbench.rl.policies.checkpoints import last_iteration_in
from workbench.rl.policies.selection import Actor
from workbench.rl.runs.comparison import Findings, as_trained, column_name, measured, noting
from workbench.rl.runs.stored import StoredRun, runs_under, stamp_of
from workbench.sim.geometry import scene_geometry
from workbench.tasks.registry import make
from workbench.utils.errors import ConfigError, about, lookup
from workbench.utils.report import Row

MOST_CHOSEN = 12
_LISTING_S, _SECONDS_OF_PLAY = 1.0, 10.0
_CPU_EPISODES, _GPU_EPISODES = 32, 256


def _played(run: StoredRun, env: Env) -> tuple[dict[str, Any], np.ndarray]:
    """What it takes to draw the run's scene, and the poses of its bodies in each step under its last policy."""
    cfg, policy = as_trained(run, env.cfg_without_curricula)
    with make(cfg, num_envs=1, device=env.device, seed=SEED) as own:
        actor, geometry, poses = Actor(own, policy), scene_geometry(own.scene), []
        begin(own, SEED)
        assets, moment = geometry["assets"], live_moment(own)
        shapes = own_shapes.of_envs(assets, moment, torch.zeros(2, dtype=torch.long))  # one copy for each of the pair
        for _ in range(max(round(_SECONDS_OF_PLAY / own.step_dt), 1)):
            poses.append(torch.cat(bodies.poses_by_asset(assets, moment), dim=1)[0])
            own.step(actor())
        return {"geometry": geometry, "own_shapes": shapes, "step_dt": own.step_dt}, torch.stack(poses).cpu().numpy()


class Runs:
    """`version` rises whenever a folder, an evaluation or the pair on show has changed."""

    def __init__(self, env: Env, folder: Path) -> None:
        self._env, self._folder, self.version, self._listed_at = env, folder, 0, -np.inf
        self._paths: dict[str, Path] = {}
        self._stamps: dict[str, object] = {}
        self._opened: dict[str, StoredRun] = {}
        # By run: the checkpoint that was evaluated, its rows, and what went wrong.
        self._evaluated: dict[str, tuple[Path | None, list[Row], list[str]]] = {}
        self.pair: dict[str, Any] | None = None

    def refresh(self) -> None:
        if time.monotonic() - self._listed_at >= _LISTING_S:
            names = ((str(path.relative_to(self._folder)), path) for path in runs_under(self._folder))
            self._paths = {f"../{path.name}" if name == "." else column_name(name): path for name, path in names}
            stamps = {name: stamp_of(path) for name, path in self._paths.items()}
            for name in [name for name in self._stamps if name not in stamps]:  # another run may take its name
                self._opened.pop(name, None)
                self._evaluated.pop(name, None)
            self.version += stamps != self._stamps
            self._stamps, self._listed_at = stamps, time.monotonic()

    def listing(self) -> list[dict[str, Any]]:
        return [{"name": name, "saved": last_iteration_in(path)} for name, path in self._paths.items()]

    def _run(self, name: str) -> StoredRun:
        path = lookup("run", name, self._paths)
        if name not in self._opened:
            self._opened[name] = StoredRun(path, name)
        return self._opened[name]

    def _checked(self, names: Any) -> list[str]:
        if not isinstance(names, list) or len(names) > MOST_CHOSEN or not all(isinstance(name, str) for name in names):
            raise ConfigError(f"Choose up to {MOST_CHOSEN} runs by their names.")
        self.refresh()
        return names

    def findings(self, names: list[str]) -> Findings:
        """An evaluation counts only for as long as its checkpoint is the run's last."""
        found = Findings()
        for name in self._checked(names):
            with noting(found.problems, name):
                run = self._run(name)
                found.settings[name], found.curves[name] = run.settings(), run.curves()
                checkpoint, rows, problems = self._evaluated.get(name, (None, [], []))
                if checkpoint == run.checkpoint_path:
                    found.problems += problems
                    found.evaluations |= {name: rows} if rows else {}
        return found

    def evaluate(self, names: list[str]) -> None:
        env = self._env
        episodes = _CPU_EPISODES if env.device == "cpu" else _GPU_EPISODES
        for name in self._checked(names):
            checkpoint, rows, problems = None, list[Row](), list[str]()
            with noting(problems, name):
                checkpoint = (run := self._run(name)).checkpoint_path
                rows = measured(run, env.cfg_without_curricula, episodes, env.device)
            self._evaluated[name], self.version = (checkpoint, rows, problems), self.version + 1

    def play_pair(self, names: list[str]) -> None:
        """Each runs alone, with the same seed. So they have the same start, commands and pushes."""
        if len(self._checked(names)) != 2:
            raise ConfigError("Choose two runs to play side by side.")
        played = []
        for name in names:
            with about(name):
                played.append(_played(self._run(name), self._env))
        (scene, first), (other, second) = played
        if first.shape[1:] != second.shape[1:]:
            raise ConfigError("These two runs have different robots.")
        # The runs may have different time steps, so the second is sampled at the times of the first.
        at = (np.arange(len(first)) * scene["step_dt"] / other["step_dt"]).round().astype(int).clip(max=len(second) - 1)
        self.pair = scene | {"names": names, "poses": np.stack([first, second[at]], axis=1)}
        self.version += 1
