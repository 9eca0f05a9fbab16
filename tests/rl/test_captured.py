"""PPO from graphs equals rsl_rl's. On the CPU the same code runs without graphs."""

import pytest
import torch
from rsl_rl.algorithms import PPO
from tensordict import TensorDict

from workbench.rl.rsl_rl import RslRlEnv
from workbench.rl.training.algorithms import build_algorithm, load_weights
from workbench.rl.training.captured import CapturedPPO
from workbench.rl.training.trainer import Trainer

from support.training import small, tensors_in

VARIANTS = {
    "default": {},
    "unusual": {
        "algorithm__schedule": "fixed",
        "algorithm__optimizer": "adamw",
        "algorithm__use_clipped_value_loss": False,
        "algorithm__normalize_advantage_per_mini_batch": True,
        "algorithm__num_mini_batches": 3,
        "distribution_cfg__std_type": "log",
        "actor__obs_normalization": False,
    },
    "fast": {"algorithm__learning_rate": 9e-3, "algorithm__desired_kl": 1e-3, "algorithm__clip_param": 0.02},
}


def rollout(env, captured, reference):
    """Both store the same steps, with the actions that the captured one has drawn."""
    obs = env.get_observations()
    for _ in range(captured.storage.num_transitions_per_env):
        actions = captured.act(obs).clone()
        reference.act(obs)
        reference.transition.actions = actions
        reference.transition.actions_log_prob = reference.actor.get_output_log_prob(actions)
        obs, reward, dones, extras = env.step(actions)
        for algorithm in (captured, reference):
            algorithm.process_env_step(obs, reward, dones, extras)
    for algorithm in (captured, reference):
        algorithm.compute_returns(obs)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_update_equals_that_of_rsl_rl_on_the_same_batch(make, monkeypatch, variant):
    monkeypatch.setattr(CapturedPPO, "tf32", False)
    cfg = small(**VARIANTS[variant])
    cfg.episode_length_s = 0.1  # so that time-outs are bootstrapped
    env = RslRlEnv(make(cfg, 32))
    torch.manual_seed(0)
    captured, reference = (build_algorithm(env, cfg.agent, captured=flag) for flag in (True, False))
    assert type(reference) is PPO
    for iteration in range(4):
        # Each update starts from the same weights, or clipping would magnify the rounding of those before it.
        load_weights(reference, captured.save())
        if iteration == 3:  # as after a blow-up or a resume
            load_weights(captured, reference.save())
        with torch.inference_mode():
            rollout(env, captured, reference)
        for name in ("returns", "advantages", "actions_log_prob"):
            torch.testing.assert_close(*(getattr(a.storage, name) for a in (captured, reference)), rtol=1e-3, atol=1e-4)
        before, losses = [tensor.detach().clone() for tensor in captured.actor.parameters()], []
        for algorithm in (captured, reference):
            torch.manual_seed(iteration)  # for the same mini-batches
            losses.append({name: float(value) for name, value in algorithm.update()[0].items()})
        assert losses[0] == pytest.approx(losses[1], rel=1e-3, abs=1e-5)
        assert float(captured.learning_rate) == pytest.approx(reference.learning_rate, rel=1e-4)
        assert not any(map(torch.equal, before, captured.actor.parameters()))
        for network in ("actor", "critic"):
            states = [getattr(algorithm, network).state_dict() for algorithm in (captured, reference)]
            torch.testing.assert_close(*states, rtol=1e-3, atol=1e-4)
        if iteration == 2:
            assert all((part.graph is not None) == (env.device != "cpu") for part in captured.replays.values())


def test_its_actions_have_the_actors_mean_and_deviation(make):
    env = RslRlEnv(make(cfg := small(distribution_cfg__init_std=0.5), 4))
    captured = build_algorithm(env, cfg.agent, captured=True)
    obs, drawn = TensorDict({"policy": torch.ones(4, 4, device=env.device)}, [4]), []
    torch.manual_seed(0)
    for step in range(400):
        captured.storage.step = step % 8
        drawn.append(captured.act(obs).clone())
    noise = torch.cat(drawn) - captured.actor(obs)[0].detach()
    assert abs(noise.mean()) < 0.05 and abs(noise.std() - 0.5) < 0.04 and len(noise.unique()) > 1590


def test_a_gpu_trains_from_graphs_through_edits_and_recaptures_of_the_env(make, device):
    trainer = Trainer(env := make(small(), 16))
    assert isinstance(trainer.algorithm, CapturedPPO) == (device != "cpu")
    env.max_episode_length_s = 4 / 60
    for name in env.cfg.rewards:
        env.set_reward_weight(name, 0.0)
    for weight, mode in ((1.0, "captured"), (2.0, "captured"), (3.0, "stable"), (4.0, "captured")):
        env.set_reward_weight("alive", weight)
        env.set_mode("reward", mode)
        trainer.iterate()
        assert trainer.iterate()["Train/return"] == pytest.approx(weight * 4 / 60)
    assert all(tensor.isfinite().all() for tensor in tensors_in(trainer.checkpoint().trainer))
