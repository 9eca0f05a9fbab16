"""PPO that replays its policy, its returns and its updates from CUDA graphs.

It fills rsl_rl's storage and trains rsl_rl's networks, and one update equals rsl_rl's. No graph draws random numbers:
they are drawn once per iteration, so that other threads can use torch's generator during a capture.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import torch
from rsl_rl.algorithms import PPO
from torch import Tensor

from workbench.runtime.lock import LOCK
from workbench.utils.garbage import collector_paused

# The bounds and the step of rsl_rl's adaptive learning rate.
_LEAST_RATE, _MOST_RATE, _RATE_STEP = 1e-5, 1e-2, 1.5
_LOSSES = ("value", "surrogate", "entropy")


@contextmanager
def _matrix_precision(tf32: bool) -> Iterator[None]:
    before, torch.backends.cuda.matmul.allow_tf32 = torch.backends.cuda.matmul.allow_tf32, tf32
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before


class Replayed:
    """Runs `function` once as it is, which sets up what it needs, and from a graph afterwards.

    Without a CUDA `stream` it always runs as it is.
    """

    def __init__(self, function: Callable[[], None], stream: Any, tf32: bool) -> None:
        self._function, self._stream, self._tf32 = function, stream, tf32
        self._has_run = False
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        if self.graph is None:
            # The lock keeps the env's own captures and terms away from this capture and from its precision.
            with LOCK, torch.inference_mode(False), _matrix_precision(self._tf32):
                if self._stream is None:
                    self._function()
                elif self._has_run:
                    self._capture()
                else:
                    self._warm_up()
        if self.graph is not None:
            self.graph.replay()

    def _warm_up(self) -> None:
        caller = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(caller)
        with torch.cuda.stream(self._stream):
            self._function()
        caller.wait_stream(self._stream)
        self._has_run = True

    def _capture(self) -> None:
        graph = torch.cuda.CUDAGraph()
        with collector_paused(), torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            self._function()
        self.graph = graph


def _standardised(values: Tensor) -> Tensor:
    return (values - values.mean()) / (values.std() + 1e-8) if values.numel() > 1 else values


class CapturedPPO(PPO):
    """For networks without recurrence and Adam or AdamW, on one rank. Results stay on the device, as tensors."""

    # Isaac Lab and mjlab train with TF32 too.
    tf32 = True

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        storage, on_gpu = self.storage, torch.device(self.device).type == "cuda"
        self._stream = torch.cuda.Stream(self.device) if on_gpu else None
        self.learning_rate: Tensor = torch.tensor(float(self.learning_rate), device=self.device)
        parameters = self.optimizer.param_groups[0]["params"]
        self.optimizer: Any = type(self.optimizer)(parameters, lr=self.learning_rate, fused=True, capturable=on_gpu)
        self._stored = dict(storage.observations.items())
        self._seen = {group: torch.zeros_like(values[0]) for group, values in self._stored.items()}
        self._action, self._noise = torch.zeros_like(storage.actions[0]), torch.zeros_like(storage.actions)
        self._time_outs = torch.zeros_like(storage.dones, dtype=torch.bool)
        storage.distribution_params = (torch.zeros_like(storage.actions), torch.zeros_like(storage.actions))
        self._step = torch.zeros(1, dtype=torch.long, device=self.device)
        self._order = torch.arange(storage.rewards.numel(), device=self.device)
        self._losses = torch.zeros(len(_LOSSES), device=self.device)
        self._outcomes: list[tuple[Tensor, Tensor, Tensor]] = []
        self._forget_graphs()

    def _forget_graphs(self) -> None:
        parts = {"act": self._act, "returns": self._estimate_returns, "epoch": self._learn_an_epoch}
        self.replays = {name: Replayed(part, self._stream, self.tf32) for name, part in parts.items()}

    def _see(self, obs: Mapping[str, Tensor]) -> None:
        for group, seen in self._seen.items():
            seen.copy_(obs[group])

    # rsl_rl's interface.

    def act(self, obs: Mapping[str, Tensor]) -> Tensor:
        """The next call overwrites the result."""
        if self.storage.step == 0:
            self._outcomes = []
            self._step.zero_()
            self._noise.normal_()
        self._see(obs)
        self.replays["act"]()
        return self._action

    def process_env_step(self, _obs: Any, rewards: Tensor, dones: Tensor, extras: Mapping[str, Any]) -> None:
        """An env's results are the caller's to keep, so they are stored all at once at the rollout's end."""
        self._outcomes.append((rewards, dones, extras["time_outs"]))
        self.storage.step += 1

    def compute_returns(self, obs: Mapping[str, Tensor]) -> None:
        self._see(obs)
        targets = (self.storage.rewards, self.storage.dones, self._time_outs)
        for target, steps in zip(targets, zip(*self._outcomes, strict=True), strict=True):
            target[..., 0] = torch.stack(steps)
        self.replays["returns"]()

    def update(self) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        self._order.copy_(torch.randperm(len(self._order), device=self.device))
        self._losses.zero_()
        for _ in range(self.num_learning_epochs):
            self.replays["epoch"]()
        for network in (self.actor, self.critic):
            network.update_normalization({group: values.flatten(0, 1) for group, values in self._stored.items()})
        self.storage.clear()
        means = self._losses / (self.num_learning_epochs * self.num_mini_batches)
        return dict(zip(_LOSSES, means, strict=True)), {}

    def load(self, *arguments: Any, **options: Any) -> None:
        """The optimiser gets new tensors by this, so the graphs are captured again."""
        rate = self.learning_rate
        super().load(*arguments, **options)
        self.learning_rate = self.optimizer.param_groups[0]["lr"] = rate.fill_(float(self.learning_rate))
        self._forget_graphs()

    # What the graphs hold.

    def _distribution(self, obs: Mapping[str, Tensor]) -> Any:
        """The actor's, without drawing from it."""
        self.actor.distribution.update(self.actor.mlp(self.actor.get_latent(obs)))
        return self.actor.distribution

    @torch.no_grad()
    def _act(self) -> None:
        storage, (mean, std) = self.storage, self._distribution(self._seen).params
        torch.addcmul(mean, std, self._noise.index_select(0, self._step)[0], out=self._action)
        targets = (*self._stored.values(), storage.actions, *storage.distribution_params)
        for target, values in zip(targets, (*self._seen.values(), self._action, mean, std), strict=True):
            target.index_copy_(0, self._step, values[None])
        self._step += 1

    @torch.no_grad()
    def _estimate_returns(self) -> None:
        """No weight changes during a rollout, so its values and probabilities can be worked out in one batch."""
        storage = self.storage
        values = storage.values.copy_(self.critic(self._stored))
        self.actor.distribution.update(storage.distribution_params[0])
        storage.actions_log_prob[..., 0] = self.actor.distribution.log_prob(storage.actions)
        storage.rewards += self.gamma * values * self._time_outs
        discounts = self.gamma * (1.0 - storage.dones.float())
        following = torch.cat([values[1:], self.critic(self._seen)[None]])
        gains = storage.rewards + discounts * following - values
        for step in reversed(range(len(gains) - 1)):
            gains[step].addcmul_(discounts[step], gains[step + 1], value=self.lam)
        storage.returns.copy_(gains + values)
        storage.advantages.copy_(gains if self.normalize_advantage_per_mini_batch else _standardised(gains))

    @torch.enable_grad()
    def _learn_an_epoch(self) -> None:
        count = self.num_mini_batches
        for start, stop in pairwise(part * len(self._order) // count for part in range(count + 1)):
            self._learn_from(self._order[start:stop])

    def _learn_from(self, rows: Tensor) -> None:
        def picked(stored: Tensor) -> Tensor:
            return stored.flatten(0, 1).index_select(0, rows)

        storage, width = self.storage, self.clip_param
        used = dict.fromkeys([*self.actor.obs_groups, *self.critic.obs_groups])
        obs = {group: picked(self._stored[group]) for group in used}
        distribution, values = self._distribution(obs), self.critic(obs)
        if self.schedule == "adaptive":
            with torch.no_grad():
                before = tuple(map(picked, storage.distribution_params))
                self._adapt_rate(distribution.kl_divergence(before, distribution.params).mean())
        gains, returns = picked(storage.advantages)[:, 0], picked(storage.returns)
        gains = _standardised(gains) if self.normalize_advantage_per_mini_batch else gains
        ratio = (distribution.log_prob(picked(storage.actions)) - picked(storage.actions_log_prob)[:, 0]).exp()
        surrogate = -torch.min(gains * ratio, gains * ratio.clamp(1.0 - width, 1.0 + width)).mean()
        errors = (values - returns).square()
        if self.use_clipped_value_loss:
            old = picked(storage.values)
            errors = torch.max(errors, (old + (values - old).clamp(-width, width) - returns).square())
        value, entropy = errors.mean(), -distribution.entropy.mean()
        self.optimizer.zero_grad()
        (surrogate + self.value_loss_coef * value + self.entropy_coef * entropy).backward()
        for network in (self.actor, self.critic):
            torch.nn.utils.clip_grad_norm_(network.parameters(), self.max_grad_norm)
        self.optimizer.step()
        self._losses += torch.stack([value, surrogate, entropy]).detach()

    def _adapt_rate(self, divergence: Tensor) -> None:
        rate = self.learning_rate
        too_small = (divergence > 0.0) & (divergence < self.desired_kl / 2.0)
        raised = torch.where(too_small, (rate * _RATE_STEP).clamp(max=_MOST_RATE), rate)
        rate.copy_(torch.where(divergence > self.desired_kl * 2.0, (rate / _RATE_STEP).clamp(min=_LEAST_RATE), raised))
