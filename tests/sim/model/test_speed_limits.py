"""`velocity_limit_sim`."""

import torch

import workbench as wb
from workbench import mdp

from support.helpers import close

CARTS = """<mujoco><worldbody><body name="boat"><joint name="drift" type="slide" axis="1 0 0"/>
<geom size="0.1" mass="3"/><body name="cart">
<joint name="rail" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body></body></worldbody></mujoco>"""


def test_a_joint_keeps_to_its_speed_limit_both_ways_and_momentum_is_conserved(make, engine):
    drive = wb.ImplicitActuatorCfg(joint_names_expr="rail", velocity_limit_sim=2.0)
    scene = wb.SceneCfg(terrain=None, assets={"robot": wb.ArticulationCfg(source=CARTS, actuators={"rail": drive})})
    actions = {"push": mdp.JointEffortActionCfg(joint_names="rail")}
    sim = wb.SimCfg(dt=0.005, contacts=False, engine=engine)
    env = make(wb.ManagerBasedEnvCfg(decimation=1, sim=sim, scene=scene, actions=actions), num_envs=3)
    data, efforts = env.scene["robot"].data, torch.tensor([[100.0], [-100.0], [0.75]])
    for _ in range(2):
        env.reset()
        for _ in range(40):
            env.step(efforts)
            assert data.joint_vel.torch[:, 1].abs().max() < 2.002
        # Below the limit it moves freely, with the reduced mass of 0.75 kg.
        close(data.joint_vel.torch[:, 1], [2.0, -2.0, 0.2], atol=2e-3)
        close((data.body_lin_vel_w.torch[..., 0] * data.body_mass.torch).sum(1), 0.0, atol=1e-4)
    close(data.soft_joint_vel_limits.torch[:, 1], 2.0)
    assert env.scene["robot"].joint_names == ["drift", "rail"]
