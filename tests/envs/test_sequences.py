"""Random sequences of everything that a user can do to an env, on a captured one and an eager one side by side."""

import torch
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from workbench import mdp

from support.helpers import Reward, busy_cfg, random_actions

ENVS = 3
NUMBERS = st.sampled_from([0.0, 0.125, 0.5, 2.0])


def edit(manager, name, **params):
    cfg = manager.get_term_cfg(name)
    manager.set_term_cfg(name, cfg.replace(params=cfg.params | params))


def test_a_captured_env_equals_an_eager_one_through_any_sequence(make, on_cpu):
    envs = captured, eager = (
        make(busy_cfg(), ENVS),
        make(busy_cfg(), ENVS, modes={"default": "eager", "scene": "eager"}),
    )
    starts = [env.snapshot() for env in envs]

    def both(act):
        torch.testing.assert_close(*(act(env) for env in envs), rtol=0, atol=0)

    class Sequences(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.snapshots = [starts]
            self.restore(0, crossed=False)
            for owner in captured.modes:
                self.switch(owner, "captured")

        @rule(seed=st.integers(0, 9), count=st.sampled_from([2, 1, 4]))
        def step(self, seed, count):
            for action in random_actions(eager, count, seed):
                both(lambda env, action=action: env.step(action))

        @rule(ids=st.lists(st.integers(0, ENVS - 1), max_size=ENVS))
        def reset(self, ids):
            both(lambda env: env.reset(env_ids=ids))

        @rule(owner=st.sampled_from(list(captured.modes)), mode=st.sampled_from(["stable", "eager", "captured"]))
        def switch(self, owner, mode):
            # Torch rounds differently from Warp, so the eager env goes to torch along with the other.
            mode = "eager" if (owner, mode) == ("scene", "stable") else mode
            captured.set_mode(owner, mode)
            eager.set_mode(owner, "eager" if mode == "captured" else mode)

        @rule(which=st.integers(0, 6), number=NUMBERS)
        def change(self, which, number):
            for env in envs:
                (
                    lambda env: env.set_reward_weight("track", number),
                    lambda env: edit(env.reward_manager, "track", std=0.1 + number),
                    lambda env: edit(env.termination_manager, "torso_height", minimum_height=number),
                    lambda env: edit(env.event_manager, "mass", mass_distribution_params=(0.5, 0.5 + number)),
                    lambda env: env.command_manager.set_override("go", [number] * 3 if number else None, [1]),
                    lambda env: setattr(env, "decimation", 1 + int(number)),
                    lambda env: setattr(env, "max_episode_length_s", 0.03 + number / 10),
                )[which](env)
            self.step(0, 2)

        @rule()
        def add_or_remove_a_term(self):
            for rewards in (env.reward_manager for env in envs):
                if "extra" in rewards.active_terms:
                    rewards.remove_term("extra")
                else:
                    rewards.add_term("extra", Reward(func=mdp.action_rate_l2, weight=-1.0))

        @precondition(lambda self: len(self.snapshots) < 4)
        @rule()
        def snapshot(self):
            self.snapshots.append([env.snapshot() for env in envs])

        @rule(which=st.integers(0, 3), crossed=st.booleans())
        def restore(self, which, crossed):
            pair = self.snapshots[which % len(self.snapshots)]
            for env, snapshot in zip(envs, pair[::-1] if crossed else pair, strict=True):
                env.restore(snapshot)

        @invariant()
        def the_state_is_the_same(self):
            ours, theirs = (env.snapshot().buffers.tensors for env in envs)
            assert [name for name in ours | theirs if not ours[name].equal(theirs[name])] == []

    options = {"derandomize": True, "deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
    run_state_machine_as_test(Sequences, settings=settings(max_examples=12, stateful_step_count=20, **options))
    assert (captured.capture_count > 5, eager.capture_count) == (True, 0)
