"""`cfg.agent`: its settings reach rsl_rl, and wrong ones are named."""

import re

import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.cli.main import main
from workbench.rl.policies.checkpoints import save_checkpoint
from workbench.rl.policies.selection import SHIPPED, Actor, resolve_policy
from workbench.rl.training.trainer import Trainer

from support.paths import DATA
from support.training import small


def with_group(cfg, name="critic"):
    cfg.observations[name] = wb.ObservationGroupCfg(terms={"q": wb.ObservationTermCfg(func=mdp.joint_pos_rel)})
    return cfg


def test_the_settings_go_through_yaml_and_reach_rsl_rl(make, tmp_path):
    cfg = small(critic__hidden_dims=[5], algorithm__gamma=0.5, distribution_cfg__init_std=0.3, clip_actions=0.1)
    wb.save_config(cfg, tmp_path / "a.yaml")
    trainer = Trainer(env := make(wb.load_config("Cartpole", tmp_path / "a.yaml")))
    ppo = trainer.algorithm
    assert [[layer.out_features for layer in list(net.mlp)[::2]] for net in (ppo.actor, ppo.critic)] == [
        [8, 8, 1],
        [5, 1],
    ]
    assert ppo.gamma == 0.5 and ppo.actor.distribution.std_param.item() == pytest.approx(0.3)
    trainer.iterate()
    assert env.action_manager.action.abs().max().item() == pytest.approx(0.1) == trainer.policy().clip


def test_each_network_sees_its_own_groups(make):
    for settings, widths in (
        ({}, (4, 2)),
        ({"obs_groups": {"actor": ["critic", "policy"], "critic": ["policy"]}}, (6, 4)),
    ):
        trainer = Trainer(make(with_group(small(**settings))))
        trainer.iterate()
        actor, observations = trainer.algorithm.actor, trainer.env.get_observations()
        assert (actor.obs_dim, trainer.algorithm.critic.obs_dim) == widths
        torch.testing.assert_close(trainer.policy()(dict(observations)), actor(observations).detach())


@pytest.mark.parametrize("kind", ["lstm", "gru"])
def test_a_recurrent_policy_acts_as_its_actor_and_forgets_at_each_reset(make, tmp_path, kind):
    cfg = small(actor__rnn_type=kind, actor__rnn_hidden_dim=6, actor__rnn_num_layers=2)
    cfg.episode_length_s = 5 / 60
    trainer = Trainer(env := make(cfg))
    trainer.iterate()
    save_checkpoint(trainer.checkpoint(), tmp_path / "a.pt")
    ours, theirs = Actor(env, resolve_policy(tmp_path / "a.pt")), trainer.algorithm.actor
    theirs.reset()
    observations, _ = trainer.env.reset()
    env.episode_length_buf = torch.arange(4)
    for _ in range(12):
        with torch.no_grad():
            torch.testing.assert_close(actions := ours(), theirs(observations), atol=1e-3, rtol=1e-3)
            observations, _, dones, _ = trainer.env.step(actions)
            theirs.reset(dones)


@pytest.mark.parametrize("network", [{}, {"actor__rnn_type": "lstm", "actor__rnn_hidden_dim": 4}])
@pytest.mark.parametrize("normalizes", [(True, True), (True, False), (False, True)])
def test_a_run_can_start_as_another_policy(make, tmp_path, network, normalizes):
    first = Trainer(env := make(small(actor__obs_normalization=normalizes[0], **network)))
    first.iterate()
    save_checkpoint(first.checkpoint(), tmp_path / "a.pt")
    env.internals.set_agent(
        small(actor__obs_normalization=normalizes[1], start_from=f"{tmp_path}/a.pt", **network).agent
    )
    second, observations = Trainer(env), env.reset()[0]
    torch.testing.assert_close(second.policy()(observations), first.policy()(observations), atol=1e-4, rtol=1e-4)
    scale = second.policy().scale
    second.iterate()
    torch.testing.assert_close(second.policy().scale, scale)


def mirrored(env, obs, actions):
    return None if obs is None else torch.cat([obs, obs.apply(torch.neg)]), None if actions is None else torch.cat(
        [actions, -actions]
    )


def test_a_mirror_loss_makes_the_policy_symmetric(make):
    def asymmetry(**symmetry):
        cfg = small(actor__obs_normalization=False, algorithm__schedule="fixed")
        cfg.agent.algorithm.symmetry_cfg = wb.PpoCfg.SymmetryCfg(data_augmentation_func=mirrored, **symmetry)
        trainer = Trainer(make(cfg, 16))
        losses = [trainer.iterate() for _ in range(8)]
        assert "Loss/symmetry" in losses[-1]
        seen = trainer.env.get_observations()["policy"]
        return (trainer.policy()({"policy": seen}) + trainer.policy()({"policy": -seen})).abs().mean()

    assert asymmetry(use_data_augmentation=True, use_mirror_loss=True, mirror_loss_coeff=10.0) < 0.3 * asymmetry()


def test_a_student_with_other_observations_learns_its_teachers_actions(make):
    cfg = small(hidden=[32, 32], num_steps_per_env=16, distillation__teacher=str(SHIPPED / "Cartpole.pt"))
    cfg.observations["student"] = cfg.observations["policy"].replace(history_length=2)
    cfg.agent.obs_groups, cfg.agent.distribution_cfg.init_std = {"actor": ["student"]}, 0.1
    cfg.agent.distillation.gradient_length, cfg.agent.distillation.learning_rate = 2, 1e-2
    trainer = Trainer(make(cfg, 32))
    losses = [trainer.iterate()["Loss/behavior"] for _ in range(40)]
    assert losses[-1] < 0.1 * losses[0] and (trainer.policy().groups, trainer.policy().observations) == (
        ("student",),
        8,
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("hidden=[]", "agent.hidden must list the widths"),
        ("hidden=[1e9]", "Each width in agent.hidden"),
        ("max_envs=0", "agent.max_envs must be"),
        ("algorithm.gamma=1.5", "gamma must be from 0 to 1"),
        ("algorithm.learning_rate=0", "learning_rate must be"),
        ("algorithm.lr=0.1", "learning_rate"),
        ("actor.activation=rellu", "relu"),
        ("actor.rnn_type=rnn", "lstm"),
        ("obs_groups={actor: [polcy]}", "The actor: .*'polcy'"),
        ("obs_groups={actor: policy}", "must list observation groups"),
        ("algorithm.num_mini_batches=999", "can be split into 128 at most"),
        ("start_from=zero", "start_from: Expected a trained policy"),
        (
            f"start_from={DATA / 'checkpoint-v1.pt'}",
            r"has hidden layers \[8, 8\].* cfg.agent has hidden layers \[32, 32\]",
        ),
        ("distillation.teacher=gone.pt", "teacher: Cannot read 'gone.pt'"),
        (f"distillation.teacher={SHIPPED / 'Ant.pt'}", "The teacher takes 60 observations"),
    ],
)
def test_a_wrong_setting_is_named_and_leaves_no_folder(tmp_path, capsys, setting, message):

    line = ["train", "Cartpole", "--device=cpu", "--num-envs=4", f"--log-dir={tmp_path}/run", f"--set=agent.{setting}"]
    assert main(line) == 2
    assert re.search(message, capsys.readouterr().err) and not (tmp_path / "run").exists()
