"""Whatever a class term keeps, snapshots and edits keep it right."""

from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pytest
import torch
import warp as wp

import workbench as wb

from support.helpers import Obs, Reward, box_cfg, close, group, step


class Helper:
    def __init__(self, value):
        self.value = value


@dataclass(slots=True)
class Slotted:
    value: torch.Tensor


def rotate(queue):
    first = next(iter(queue))
    queue.move_to_end(first)
    return torch.full((4,), float(first))


def bump(box, key):
    box[key] = box[key] + 1.0
    return box[key]


# How to make the state from a tensor of zeros, and how to count a call with it.
KINDS = {
    "helper object": (Helper, lambda held: held.value.add_(1.0)),
    "tuple": (lambda zeros: (zeros, None), lambda held: held[0].add_(1.0)),
    "nested dict": (lambda zeros: {"a": {"b": zeros}}, lambda held: bump(held["a"], "b")),
    "defaultdict": (lambda zeros: defaultdict(zeros.clone), lambda held: bump(held, "n")),
    "deque": (lambda zeros: deque([zeros], maxlen=2), lambda held: held.append(held[-1] + 1.0) or held[-1]),
    "growing list": (lambda zeros: [zeros], lambda held: held.append(held[0]) or held[0] + len(held) - 1),
    "NumPy": (lambda zeros: np.zeros(4), lambda held: torch.tensor(np.add(held, 1.0, out=held))),
    "slots": (Slotted, lambda held: setattr(held, "value", held.value + 1.0) or held.value),
    "Counter": (lambda zeros: Counter(), lambda held: torch.full((4,), bump(held, "n"))),
    "set": (lambda zeros: set(), lambda held: held.add(len(held)) or torch.full((4,), float(len(held)))),
    "order of keys": (lambda zeros: OrderedDict.fromkeys(range(1, 9)), rotate),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_snapshot_covers_it_here_and_in_another_env(make, kind):
    class Count(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.held = KINDS[kind][0](torch.zeros(4, device=env.device))

        def __call__(self, env):
            return KINDS[kind][1](self.held)

    cfg = box_cfg(rewards={"count": Reward(func=Count, weight=100.0)})
    env, other = make(cfg, modes="stable"), make(cfg, modes="stable")
    close(step(env, 2)[1], 2.0)
    snapshot = env.snapshot()
    close(step(env, 3)[1], 5.0)
    for target, count in ((other, 1), (env, 2), (other, 3)):
        target.restore(snapshot)
        close(step(target, count)[1], 2.0 + count)
    close(step(env)[1], 5.0)


def test_a_restore_in_another_env_leaves_the_members_of_an_enum_as_they_are(make):
    Phase = Enum("Phase", ["STAND", "WALK"], module=__name__)

    class Gait(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.phase = Phase.STAND

        def __call__(self, env):
            value, self.phase = self.phase.value, Phase.WALK
            return torch.full((4,), float(value), device=env.device)

    cfg = box_cfg(rewards={"gait": Reward(func=Gait, weight=100.0)})
    env, other = make(cfg, modes="stable"), make(cfg, modes="stable")
    step(env)
    other.restore(env.snapshot())
    assert (Phase.STAND.name, Phase.STAND.value) == ("STAND", 1)
    close(step(other)[1], 2.0)


@wp.kernel
def _count(total: wp.array[float], out: wp.array2d[float]):
    total[wp.tid()] += 1.0
    out[wp.tid(), 0] = total[wp.tid()]


class Rebinding(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.total = torch.zeros(4, device=env.device)

    @wb.warp_form(_count)
    def __call__(self, env):
        self.total = self.total + 1.0
        return self.total[:, None]


@pytest.mark.parametrize("first_mode", ["stable", "captured"])
def test_a_graph_follows_an_attribute_that_the_torch_form_rebinds(make, first_mode):
    env = make(box_cfg(observations=group(count=Obs(func=Rebinding))), modes=first_mode)
    step(env, 3)
    snapshot = env.snapshot()
    step(env)
    env.set_mode("default", "captured")
    env.observation_manager.compute()
    close(step(env, 3)[0]["policy"], 7.0)
    env.restore(snapshot)
    close(step(env, 3)[0]["policy"], 6.0)
    assert len(env.graphs) == 1


def test_attributes_that_alias_each_other_or_share_a_buffers_name_survive_a_restore(make):
    class Count(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.count = self.zero = self.rng = torch.zeros(4, 1, device=env.device)

        def reset(self, env_ids):
            self.count = self.zero

        def __call__(self, env):
            self.count = self.count + 1.0
            return self.count

    env = make(box_cfg(recorders={"count": wb.RecorderTermCfg(func=Count, capacity=2)}), modes="stable")
    step(env, 3)
    snapshot = env.snapshot()
    env.reset()
    env.restore(snapshot)
    step(env)
    env.reset()
    step(env)
    close(env.recorder_manager.read("count")["values"][..., 0], [4.0, 1.0])


def test_a_warp_term_that_counts_in_python_is_capped_and_counts_right(make):
    class Count(wb.ManagerTermBase):
        calls = 0

        def __call__(self, env, out):
            self.calls += 1
            out.fill_(float(self.calls))

    env = make(box_cfg(rewards={"count": Reward(func=Count, weight=100.0)}))
    with pytest.warns(wb.WorkbenchWarning, match="self.calls changed"):
        close([step(env)[1][0].item() for _ in range(4)], [1.0, 2.0, 3.0, 4.0])


def test_keeping_a_view_of_a_tier_2_cache_warns(make):
    class Keeper(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.heading = env.scene["robot"].data.heading_w.warp

        def __call__(self, env, out):
            wp.copy(out, self.heading)

    with pytest.warns(wb.WorkbenchWarning, match="self.heading keeps a view of the Tier-2 cache 'robot/heading_w'"):
        make(box_cfg(rewards={"keeper": Reward(func=Keeper, weight=1.0)}))


def test_edits_reach_what_a_term_kept_from_its_construction(make):
    class Keeper(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.params, self.dt = cfg.params, env.step_dt

        def reset(self, env_ids):
            return {"Metrics/kept": 1.0}

        def __call__(self, env, k):
            return torch.full((4,), self.params["k"] * self.dt, device=env.device)

    env = make(box_cfg(rewards={"kept": Reward(func=Keeper, weight=1.0, params={"k": 1.0})}), modes="stable")
    env.reward_manager.set_term_cfg("kept", Reward(func=Keeper, weight=1.0, params={"k": 5.0}))
    close(step(env)[1], 5.0 * 0.01**2)
    env.decimation = 4
    close(step(env)[1], 5.0 * 0.04**2)
    assert "Metrics/kept" in env.reset()[1]["log"]
    env.reward_manager.remove_term("kept")
    assert step(env)[4]["log"] == {}
