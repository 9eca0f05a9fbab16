"""The Python of docs/writing-terms.md in release 1."""

import torch
import warp as wp
import workbench as wb
from workbench import warp_math as wm

ROBOT = wb.SceneEntityCfg("robot")


def overspeed(env, limit: float, asset_cfg=ROBOT):
    speed = env.scene[asset_cfg.name].data.root_lin_vel_b.torch[:, 0]
    return (speed - limit).clamp(min=0.0)


env = wb.make("Ant", num_envs=8, modes={"reward": "stable"})
env.reward_manager.add_term("overspeed", wb.RewardTermCfg(func=overspeed, weight=-1.0, params={"limit": 2.0}))


@wp.kernel
def _overspeed(
    root_link_pose_w: wp.array[wp.transform],
    root_com_vel_w: wp.array[wp.spatial_vector],
    limit: wp.array[float],
    out: wp.array[float],
):
    i = wp.tid()
    out[i] = wp.max(wm.lin_vel_b(root_link_pose_w[i], root_com_vel_w[i])[0] - limit[0], 0.0)


overspeed = wb.warp_form(_overspeed)(overspeed)  # or as a decorator
env.reward_manager.remove_term("overspeed")
env.reward_manager.add_term("overspeed", wb.RewardTermCfg(func=overspeed, weight=-1.0, params={"limit": -1.0}))

action, start, values = torch.zeros(8, env.action_dim), env.snapshot(), []
for mode in ("stable", "captured"):
    env.set_mode("reward", mode)
    env.restore(start)
    env.step(action)
    values.append(env.reward_manager.get_term("overspeed").clone())
assert torch.allclose(*values, atol=1e-4) and len(env.graphs) == 1


@wb.io_descriptor(out_dim="joint", units="rad")
def raw_angles(env, out, asset_cfg=ROBOT):
    wp.copy(out, env.scene[asset_cfg.name].data.joint_pos.warp)


env.observation_manager.add_term("policy/raw_angles", wb.ObservationTermCfg(func=raw_angles))
assert env.step(action)[0]["policy"].shape == (8, 68)


class Distance(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.walked = torch.zeros(self.num_envs, device=self.device)

    def __call__(self, env):
        self.walked += env.scene["robot"].data.root_lin_vel_w.torch.norm(dim=1) * env.step_dt
        return self.walked

    def reset(self, env_ids):
        log = {"Metrics/distance": self.walked[env_ids].mean()}
        self.walked[env_ids] = 0.0
        return log


env.set_mode("reward", "eager")
env.reward_manager.add_term("distance", wb.RewardTermCfg(func=Distance, weight=0.0))
assert "Metrics/distance" in env.reset()[1]["log"]
env.close()
