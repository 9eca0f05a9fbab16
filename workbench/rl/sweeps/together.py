"""Training several runs in one simulation. Each has its own block of envs, its own learner and its own folder."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import torch
from tensordict import TensorDict
from tqdm import tqdm

from workbench.probes.nan_watch import NanWatch
from workbench.rl.policies.checkpoints import checkpoints_in, load_checkpoint, read_tensors, write_tensors
from workbench.rl.rsl_rl import RslRlEnv
from workbench.rl.sweeps.plan import Run
from workbench.rl.sweeps.rewards import SharedRewards, shared_cfg
from workbench.rl.training import resuming
from workbench.rl.training.learner import BlowUpError, Learner, collecting, require_actions
from workbench.rl.training.loop import deferred_interrupt
from workbench.rl.training.run_folder import RunFolder
from workbench.tasks.registry import make
from workbench.utils.errors import ConfigError
from workbench.utils.files import require_version

_FORMAT, _VERSION = "warp-workbench sweep state", 1


class _Member:
    """One run, which its learner sees as an env with only the run's block in it.

    Inside `drawing()`, torch's random numbers come from the run's own stream, so its neighbours cannot affect them.
    """

    def __init__(self, run: Run, shared: RslRlEnv, index: int, folder: RunFolder, task_values: dict[str, Any]) -> None:
        self.run, self.folder, self._shared, self.env = run, folder, shared, shared.env
        self.num_envs, self.num_actions, self.device = run.cfg.scene.num_envs, shared.num_actions, shared.device
        self.rows = slice(index * self.num_envs, (index + 1) * self.num_envs)
        self.failure: str | None = None
        on_gpu = self.device != "cpu"
        self._generator = (
            torch.cuda.default_generators[torch.device(self.device).index] if on_gpu else torch.default_generator
        )
        torch.manual_seed(run.cfg.seed)
        self.learner = Learner(self, run.cfg.agent, task_values, is_new=folder.start is None)
        self.stagger_episodes()
        self._random = self._generator.get_state()
        if folder.start is not None:
            self.learner.load(load_checkpoint(folder.start), f"'{folder.start}'")
        self._first = self.learner.iteration

    def stagger_episodes(self) -> None:
        """After a reset of all envs, whose episodes would otherwise time out in the same iteration."""
        if self.run.cfg.agent.init_at_random_ep_len:
            self.env.episode_length_buf[self.rows] = torch.randint(self.env.max_episode_length, (self.num_envs,))

    def get_observations(self) -> TensorDict:
        return self._shared.get_observations()[self.rows]

    @contextmanager
    def drawing(self) -> Iterator[None]:
        self._generator.set_state(self._random)
        yield
        self._random = self._generator.get_state()

    @property
    def is_training(self) -> bool:
        return self.failure is None and self.learner.iteration < self.learner.agent.max_iterations

    def save(self, rescue: bool = False) -> str:
        """After a failure, `rescue` keeps the weights wherever that is possible, and says where."""
        checkpoint = self.learner.checkpoint_with(self.run.cfg, self.env)
        if checkpoint.iteration > self._first and rescue:
            return self.folder.rescue(checkpoint, self.env)
        if checkpoint.iteration > self._first and not self.folder.holds(checkpoint):
            self.folder.save(checkpoint, self.env)
        return ""


class Together:
    """A blow-up stops only its own run, or with `reset_bad_envs` only its episode."""

    def __init__(self, shared: RslRlEnv, members: list[_Member], rewards: SharedRewards, reset_bad_envs: bool) -> None:
        self._shared, self._env, self.members = shared, shared.env, members
        self._rewards, self._reset_bad_envs = rewards, reset_bad_envs
        self._rollout_steps = members[0].learner.agent.num_steps_per_env  # which all runs of a simulation share

    def iterate(self) -> None:
        training = [member for member in self.members if member.is_training]
        with collecting():
            self._collect(training)
        for member, cause in zip(self.members, self._rewards.blow_ups(), strict=True):
            if cause and member in training and not self._reset_bad_envs:
                advice = "With --reset-bad-envs, training resets such envs and carries on."
                member.failure = f"It stopped in iteration {member.learner.iteration + 1}. {cause} {advice}"
        for member in (training := [member for member in training if member.is_training]):
            with member.drawing():
                member.learner.begin_update()
        for member, statistics in zip(self.members, self._rewards.statistics(), strict=True):
            try:
                if member in training:
                    statistics |= member.learner.end_update()
                    member.folder.log(member.learner.iteration, statistics)
            except BlowUpError as error:
                member.failure = str(error)

    def _collect(self, training: list[_Member]) -> None:
        shared, observations = self._shared, self._shared.get_observations()
        actions = torch.zeros(shared.num_envs, shared.num_actions, device=shared.device)
        self._rewards.begin_rollout()
        seen = [observations[member.rows] for member in training]
        for member in training:
            member.learner.algorithm.storage.clear()
        for _ in range(self._rollout_steps):
            for member, own in zip(training, seen, strict=True):
                with member.drawing():
                    action, clip = member.learner.algorithm.act(own), member.learner.agent.clip_actions
                actions[member.rows] = action if clip is None else action.clamp(-clip, clip)
            observations, _, dones, extras = shared.step(actions)
            rewards, seen = self._rewards.after_step(dones.bool()), [observations[member.rows] for member in training]
            for member, own in zip(training, seen, strict=True):
                time_outs = {"time_outs": extras["time_outs"][member.rows]}
                member.learner.algorithm.process_env_step(own, rewards[member.rows], dones[member.rows], time_outs)
        for member, own in zip(training, seen, strict=True):
            member.learner.algorithm.compute_returns(own)

    def save(self, file: Path) -> None:
        states = {}
        for member in self.members:
            member.save()
            with member.drawing():
                states[member.run.name] = member.learner.own_state()
        state = {"env": resuming.env_state(self._env), "episodes": self._rewards.running.cpu(), "learners": states}
        write_tensors({"format": _FORMAT, "version": _VERSION, **state}, file)

    def _restore(self, file: Path) -> None:
        state = read_tensors(file)
        if not isinstance(state, dict) or state.get("format") != _FORMAT:
            raise ConfigError(f"'{file}' does not hold a sweep's envs.")
        require_version(file, state.get("version"), _VERSION)
        if list(state["learners"]) != [member.run.name for member in self.members]:
            raise ConfigError("The runs were shared out in another way.")
        # A failure saves only the weights, so the checkpoints may be some iterations ahead of the state.
        ahead = [member.learner.iteration - state["learners"][member.run.name]["iteration"] for member in self.members]
        if min(ahead) < 0:
            raise ConfigError(f"'{file}' is of a later iteration than a run's last checkpoint.")
        resuming.restore_env(self._env, state["env"])
        if max(ahead):  # schedules go by the step counter
            self._env.common_step_counter += max(ahead) * self._rollout_steps
        self._rewards.running = state["episodes"].to(self._rewards.running).view_as(self._rewards.running)
        for member in self.members:
            with member.drawing():
                member.learner.restore_own(state["learners"][member.run.name])

    def resume(self, file: Path) -> None:
        """Without a state that fits, the networks go on and the envs start anew."""
        try:
            with resuming.refusing_damage(file):
                self._restore(file)
        except ConfigError as error:
            print(f"The networks go on, but the envs start anew. {error}", flush=True)
            self._env.reset()
            self._env.common_step_counter = max(own.learner.iteration for own in self.members) * self._rollout_steps
            for member in self.members:
                with member.drawing():
                    member.stagger_episodes()

    def run(self, file: Path, stop: threading.Event) -> None:
        learners = [member.learner for member in self.members]
        left = max(learner.agent.max_iterations - learner.iteration for learner in learners)
        with tqdm(total=left, desc=f"{len(learners)} runs together", unit="iteration") as bar:
            while any(member.is_training for member in self.members) and not stop.is_set():
                self.iterate()
                bar.update()
                going = [member.learner for member in self.members if member.is_training]
                if not going or stop.is_set() or any(own.iteration % own.agent.save_interval == 0 for own in going):
                    self.save(file)


def train_together(
    runs: Sequence[Run], folder: Path, resume: bool, task_values: dict[str, Any], device: str, reset_bad_envs: bool
) -> dict[str, str]:
    """Returns, by name, why runs have stopped early."""
    (cfg, sources), file = shared_cfg([run.cfg for run in runs]), folder / f"resume_{runs[0].name}.pt"
    with ExitStack() as stack:
        paths = [folder / run.name for run in runs]
        folders = [stack.enter_context(RunFolder(path, resume and bool(checkpoints_in(path)))) for path in paths]
        env = stack.enter_context(make(cfg, device=device))
        require_actions(env)
        stack.enter_context(closing(NanWatch(env, reset_bad=True)))
        rewards, shared = SharedRewards(env, sources), RslRlEnv(env)
        members = [_Member(run, shared, index, folders[index], task_values) for index, run in enumerate(runs)]
        together = Together(shared, members, rewards, reset_bad_envs)
        if any(own.start for own in folders):
            together.resume(file)
        for member in (member for member in members if member.is_training):
            member.folder.begin(env, member.learner.iteration, member.run.cfg)
        try:
            with deferred_interrupt() as interrupt:
                together.run(file, interrupt)
        except BaseException as error:
            for note in filter(None, [member.save(rescue=True) for member in members]):
                error.add_note(note)
            raise
    if interrupt.is_set():
        raise KeyboardInterrupt
    return {member.run.name: member.failure for member in members if member.failure}
