"""Cartpole as a direct env: the same task as the manager-based one, in five kernels."""

import math

import warp as wp

from workbench import warp_math as wm
from workbench.envs.cfg import DirectEnvCfg
from workbench.envs.direct import DirectEnv
from workbench.mdp.common import Flags, Table
from workbench.tasks.cartpole import FORCE_SCALE, cartpole_cfg
from workbench.tasks.direct.common import square

_CART, _POLE = 0, 1
_EIGHTH_TURN = math.pi / 4.0


@wp.kernel
def _push(actions: Table, effort: Table) -> None:
    i = wp.tid()
    effort[i, _CART] = FORCE_SCALE * actions[i, 0]


@wp.kernel
def _terminate(pos: Table, flags: wp.array2d[wp.bool]) -> None:
    i = wp.tid()
    flags[i, 0] = wp.abs(pos[i, _CART]) > 3.0


@wp.kernel
def _score(pos: Table, vel: Table, terminated: Flags, values: Table) -> None:
    i = wp.tid()
    values[i, 0] = wp.where(terminated[i], 0.0, 1.0)
    values[i, 1] = wp.where(terminated[i], 1.0, 0.0)
    values[i, 2] = square(wm.wrap_to_pi(pos[i, _POLE]))
    values[i, 3] = wp.abs(vel[i, _CART])
    values[i, 4] = wp.abs(vel[i, _POLE])


@wp.kernel
def _reset(mask: Flags, rng: wm.Random, pos: Table, vel: Table) -> None:
    i = wp.tid()
    if mask[i]:
        key = wm.draw(rng, i)
        pos[i, _CART] = wm.uniform(key, 0, -1.0, 1.0)
        vel[i, _CART] = wm.uniform(key, 1, -0.5, 0.5)
        pos[i, _POLE] = wm.uniform(key, 2, -_EIGHTH_TURN, _EIGHTH_TURN)
        vel[i, _POLE] = wm.uniform(key, 3, -_EIGHTH_TURN, _EIGHTH_TURN)


@wp.kernel
def _observe(pos: Table, vel: Table, out: Table) -> None:
    i, j = wp.tid()
    out[i, j] = pos[i, j]
    out[i, 2 + j] = vel[i, j]


class CartpoleEnv(DirectEnv):
    def setup(self) -> None:
        self.require_sizes(1, 4, ["alive", "terminating", "pole_pos", "cart_vel", "pole_vel"], causes=1)
        self.data = self.scene["robot"].data
        self.joints = [self.data.joint_pos.warp, self.data.joint_vel.warp]

    def apply_action(self) -> None:
        wp.launch(_push, self.num_envs, [self.actions, self.data.joint_effort_target.warp])

    def compute_terminations(self) -> None:
        wp.launch(_terminate, self.num_envs, [self.data.joint_pos.warp, self.termination_flags])

    def compute_rewards(self) -> None:
        wp.launch(_score, self.num_envs, [*self.joints, self.terminated, self.reward_values])

    def reset_envs(self, env_mask: wp.array) -> None:
        wp.launch(_reset, self.num_envs, [env_mask, self.random.stream().warp, *self.joints])

    def compute_observations(self) -> None:
        wp.launch(_observe, (self.num_envs, 2), [*self.joints, self.observations])


def cartpole_direct_cfg() -> DirectEnvCfg:
    task = cartpole_cfg()
    return DirectEnvCfg(
        class_type=CartpoleEnv,
        decimation=task.decimation,
        episode_length_s=task.episode_length_s,
        sim=task.sim,
        scene=task.scene,
        agent=task.agent,
        measures=task.measures,
        action_dim=1,
        observation_dim=4,
        reward_weights={name: term.weight for name, term in task.rewards.items() if term},
        termination_causes=("cart_out_of_bounds",),
    )
