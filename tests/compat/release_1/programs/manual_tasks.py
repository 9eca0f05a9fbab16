"""The Python of docs/tasks.md in release 1."""

import torch
import warp as wp
import workbench as wb


@wp.kernel
def _push(actions: wp.array2d[float], effort: wp.array2d[float]):
    effort[wp.tid(), 0] = 100.0 * actions[wp.tid(), 0]


@wp.kernel
def _score(joint_pos: wp.array2d[float], values: wp.array2d[float]):
    values[wp.tid(), 0] = wp.cos(joint_pos[wp.tid(), 1])


class Balance(wb.DirectEnv):
    def setup(self):
        self.data = self.scene["robot"].data

    def apply_action(self):
        wp.launch(_push, self.num_envs, [self.actions, self.data.joint_effort_target.warp])

    def compute_rewards(self):
        wp.launch(_score, self.num_envs, [self.data.joint_pos.warp, self.reward_values])

    def compute_observations(self):
        wp.copy(self.observations, self.data.joint_pos.warp)


cartpole = wb.task_cfg("Cartpole")
cfg = wb.DirectEnvCfg(class_type=Balance, scene=cartpole.scene, sim=cartpole.sim, action_dim=1, observation_dim=2)
env = wb.make(cfg, num_envs=4)
reward = env.step(torch.zeros(4, 1))[1]
assert len(env.graphs) == 1 and abs(reward[0] - env.step_dt) < 1e-6
