"""Cartpole: balance a pole on a cart."""

import math

from workbench import mdp
from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.sim.cfg.assets import ArticulationCfg, ImplicitActuatorCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.tasks import measures
from workbench.tasks.measures import measure
from workbench.tasks.terms import ppo
from workbench.terms.cfg import EventTermCfg, ObservationGroupCfg, ObservationTermCfg, RewardTermCfg, TerminationTermCfg
from workbench.terms.entity import SceneEntityCfg

_XML = """
<mujoco model="cartpole">
  <compiler angle="radian"/>
  <worldbody>
    <body name="rail" pos="0 0 1.5">
      <geom type="capsule" fromto="-4 0 0 4 0 0" size="0.02" mass="1"/>
      <body name="cart">
        <joint name="slider_to_cart" type="slide" axis="1 0 0" range="-4 4"/>
        <geom type="box" size="0.125 0.1 0.1" mass="1"/>
        <body name="pole" pos="0 -0.12 0">
          <joint name="cart_to_pole" axis="0 1 0"/>
          <geom type="capsule" fromto="0 0 0 0 0 1" size="0.025" mass="1"/>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
"""
FORCE_SCALE = 100.0


def _scene() -> SceneCfg:
    cart = ImplicitActuatorCfg(joint_names_expr="slider_to_cart", stiffness=0.0, damping=10.0, effort_limit=400.0)
    return SceneCfg(
        env_spacing=10.0, terrain=None, assets={"robot": ArticulationCfg(source=_XML, actuators={"cart": cart})}
    )


def cartpole_cfg() -> ManagerBasedEnvCfg:
    def on(joint: str, **params: object) -> dict[str, object]:
        return {"asset_cfg": SceneEntityCfg("robot", joint_names=[joint]), **params}

    cart, pole, eighth = "slider_to_cart", "cart_to_pole", (-math.pi / 4.0, math.pi / 4.0)
    observed = {"joint_pos": mdp.joint_pos_rel, "joint_vel": mdp.joint_vel_rel}
    return ManagerBasedEnvCfg(
        decimation=2,
        episode_length_s=5.0,
        sim=SimCfg(contacts=False),
        scene=_scene(),
        agent=ppo(200, 32, (32, 32), normalize=False),
        measures={"balanced": measure(measures.balanced, "share", on(pole, tolerance=0.2), over="last", at_least=0.95)},
        actions={"effort": mdp.JointEffortActionCfg(joint_names=[cart], scale=FORCE_SCALE)},
        observations={
            "policy": ObservationGroupCfg(terms={name: ObservationTermCfg(func=f) for name, f in observed.items()})
        },
        rewards={
            "alive": RewardTermCfg(func=mdp.is_alive, weight=1.0),
            "terminating": RewardTermCfg(func=mdp.is_terminated, weight=-2.0),
            "pole_pos": RewardTermCfg(func=mdp.joint_pos_target_l2, weight=-1.0, params=on(pole, target=0.0)),
            "cart_vel": RewardTermCfg(func=mdp.joint_vel_l1, weight=-0.01, params=on(cart)),
            "pole_vel": RewardTermCfg(func=mdp.joint_vel_l1, weight=-0.005, params=on(pole)),
        },
        terminations={
            "time_out": TerminationTermCfg(func=mdp.time_out, time_out=True),
            "cart_out_of_bounds": TerminationTermCfg(
                func=mdp.joint_pos_out_of_manual_limit, params=on(cart, bounds=(-3.0, 3.0))
            ),
        },
        events={
            "reset_cart": EventTermCfg(
                func=mdp.reset_joints_by_offset,
                mode="reset",
                params=on(cart, position_range=(-1.0, 1.0), velocity_range=(-0.5, 0.5)),
            ),
            "reset_pole": EventTermCfg(
                func=mdp.reset_joints_by_offset,
                mode="reset",
                params=on(pole, position_range=eighth, velocity_range=eighth),
            ),
        },
    )
