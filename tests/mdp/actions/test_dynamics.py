"""The Jacobian, the mass matrix and the gravity efforts, against plain MuJoCo."""

import mujoco
import numpy as np
import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import close, random_actions

ROOTS = {"fixed": "", "floating": "<freejoint/>", "jointed": '<joint name="rail" type="slide" axis="1 1 0"/>'}
# Several joints in a body, anchors away from its origin, a ball joint in the chain, and a branch.
XML = """
<mujoco>
  <default>
    <geom type="box" size="0.03 0.05 0.08" pos="0.05 -0.02 0.07" euler="20 30 10" mass="1"/>
    <joint damping="0.5"/>
  </default>
  <worldbody><body name="base" pos="0.2 0 1" euler="10 20 30">{root}<geom mass="5"/>
    <body name="upper" pos="0.1 0 0.2" euler="0 40 10">
      <joint name="a" axis="1 0 1" pos="0.1 0 0" ref="20" armature="0.1"/><joint name="b" type="slide" axis="0 1 1"/>
      <joint name="c" axis="0 1 0" pos="0 0.1 0.05"/><geom/>
      <body name="middle" pos="0 0.1 0.2" gravcomp="0.6">
        <joint name="d" type="slide" axis="1 0 0" ref="0.1"/><joint type="ball" pos="0 0.05 0"/><geom/>
        <body name="lower" pos="0.2 0 0"><joint name="e" axis="0 1 1" armature="0.03"/><geom/>
          <body name="tip" pos="0.1 0.1 0"><geom mass="0.3"/></body>
        </body>
      </body>
      <body name="side" pos="0 -0.2 0"><joint name="f" axis="1 0 0"/><geom/></body>
    </body>
  </body></worldbody>
  <tendon><fixed armature="0.2"><joint joint="c" coef="0.5"/><joint joint="e" coef="-2"/></fixed></tendon>
  <actuator><motor joint="f" gear="3" armature="0.01"/></actuator>
</mujoco>
"""


def randomise(robot):
    data, generator = robot.data, torch.Generator().manual_seed(0)

    def noise(buffer, size):
        return (size * (2.0 * torch.rand(buffer.shape, generator=generator) - 1.0)).to(robot.device)

    factors = 1.0 + noise(data.body_mass, 0.5)
    data.body_mass.assign(data.body_mass.torch * factors)
    data.body_inertia.assign(data.body_inertia.torch * 1.3)
    data.body_com_pos_b.assign(data.body_com_pos_b.torch + noise(data.body_com_pos_b, 0.05))
    data.gravity_w.assign(data.gravity_w.torch + noise(data.gravity_w, 3.0))
    robot.write_joint_position_to_sim_index(position=noise(data.joint_pos, 0.7))
    robot.write_joint_velocity_to_sim_index(velocity=noise(data.joint_vel, 2.0))


@pytest.mark.parametrize("base", ROOTS)
def test_they_are_those_of_mujoco_in_each_env(make, base):
    robot = wb.ArticulationCfg(source=XML.format(root=ROOTS[base]))
    robot.frames["tool"] = wb.FrameCfg(body="tip", pos=(0.05, -0.1, 0.2), rot=(0.5, 0.5, 0.5, 0.5))
    # At its goal, the efforts are -2 J^T v.
    controller = wb.OperationalSpaceControllerCfg(target_types=["pose_rel"], motion_stiffness_task=1.0)
    action = mdp.OperationalSpaceControllerActionCfg(
        joint_names="[ac-f]|rail", body_name="tool", controller_cfg=controller
    )
    other = wb.RigidObjectCfg(init_state=wb.InitialStateCfg(pos=(5.0, 0.0, 0.0)))
    scene = wb.SceneCfg(terrain=None, env_spacing=3.0, assets={"other": other, "robot": robot})
    env = make(wb.ManagerBasedEnvCfg(sim=wb.SimCfg(dt=0.002, contacts=False), scene=scene, actions={"arm": action}))
    env.reset()
    randomise(env.scene["robot"])
    for step in random_actions(env, 20):  # which turns the ball joint, and a floating root
        env.step(step)
    env.action_manager.process_action(torch.zeros_like(step))
    env.action_manager.apply_action()
    joints = env.action_manager.get_term("arm").joint_names
    for index in range(env.num_envs):
        model, data = env.scene.to_mujoco(index)
        dofs, tip = [model.joint(f"robot/{name}").dofadr[0] for name in joints], model.body("robot/tip").id
        velocity, data.qvel = data.qvel.copy(), 0.0
        mujoco.mj_forward(model, data)
        point = data.xpos[tip] + data.xmat[tip].reshape(3, 3) @ (0.05, -0.1, 0.2)
        jacobian, mass = np.zeros((6, model.nv)), np.zeros((model.nv, model.nv))
        mujoco.mj_jac(model, data, jacobian[:3], jacobian[3:], point, tip)
        for row, unit in zip(mass, np.eye(model.nv), strict=True):
            mujoco.mj_mulM(model, data, row, unit)
        if base != "jointed":
            jacobian = np.kron(np.eye(2), data.body("robot/base").xmat.reshape(3, 3).T) @ jacobian
        velocity[: 12 if base == "floating" else 6] = 0.0  # of the other asset, and of the root
        close(env.buffers["action/arm/jacobian"].numpy()[index], jacobian[:, dofs].T)
        close(env.buffers["action/arm/mass_matrix"].numpy()[index], mass[np.ix_(dofs, dofs)])
        close(
            env.buffers["action/arm/gravity_efforts"].numpy()[index], (data.qfrc_bias - data.qfrc_gravcomp)[dofs], 1e-4
        )
        efforts = env.scene["robot"].data.joint_effort_target.numpy()[index, env.scene["robot"].find_joints(joints)[0]]
        close(efforts, -2.0 * jacobian[:, dofs].T @ jacobian @ velocity, 1e-4)
