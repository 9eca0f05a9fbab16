"""Contact forces by pair, and those that frames own."""

import mujoco
import numpy as np
import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.tasks.legged.robots import LEGGED

from support.helpers import close, step
from support.plain_mujoco import cfg_like

GRIPPER = """<mujoco><worldbody><body name="palm" pos="0 0 0.5">
<body name="left" pos="0.061 0 0"><joint type="slide" axis="-1 0 0" damping="50"/>
  <geom type="box" size="0.01 0.04 0.04"/></body>
<body name="right" pos="-0.061 0 0"><joint type="slide" axis="1 0 0" damping="50"/>
  <geom type="box" size="0.01 0.04 0.04"/></body>
</body></worldbody></mujoco>"""


def test_a_held_cubes_filtered_forces_carry_its_weight_and_then_the_ground_does(make, engine):
    cube = wb.RigidObjectCfg(mass=0.5, init_state=wb.InitialStateCfg(pos=(0.0, 0.0, 0.5)))
    sensors = {
        "cube_touch": wb.ContactSensorCfg(asset_name="cube", filter=["robot/left", "robot/right", "terrain"]),
        "fingers": wb.ContactSensorCfg(body_names="left|right", filter="cube", history_length=2),
    }
    scene = wb.SceneCfg(assets={"robot": wb.ArticulationCfg(source=GRIPPER), "cube": cube}, sensors=sensors)
    sim, actions = wb.SimCfg(dt=0.004, substeps=2, engine=engine), {"grip": mdp.JointEffortActionCfg()}
    env = make(wb.ManagerBasedEnvCfg(decimation=10, sim=sim, scene=scene, actions=actions), num_envs=2)
    for _ in range(20):
        env.step(torch.tensor([[30.0, 30.0], [0.0, 0.0]]))
    on_cube, on_fingers = (env.scene[name].data for name in sensors)
    weight, nothing = 0.5 * 9.81, [0.0, 0.0, 0.0]
    held = [[-30.0, 0.0, weight / 2.0], [30.0, 0.0, weight / 2.0], nothing]
    close(on_cube.force_matrix_w.torch[:, 0], [held, [nothing, nothing, [0.0, 0.0, weight]]], atol=0.05)
    close(on_cube.net_forces_w, [0.0, 0.0, weight], atol=0.05)
    close(on_fingers.force_matrix_w.torch[:, :, 0], -on_cube.force_matrix_w.torch[:, 0, :2].cpu(), atol=1e-3)
    close(on_fingers.normal_force_matrix_w.torch[0, :, 0], [[30.0, 0.0, 0.0], [-30.0, 0.0, 0.0]], atol=0.05)
    assert on_cube.force_matrix_w.element_labels()[-1] == "object.terrain.z"
    env.reset(env_ids=[0])
    close(on_fingers.force_matrix_w_history, 0.0)


@pytest.mark.filterwarnings("ignore:.*visual meshes that are missing")
@pytest.mark.parametrize("name", LEGGED)
def test_each_legged_robot_has_feet_that_are_at_its_soles_and_own_its_lowest_shapes(make, name):
    cfg, legged = wb.task_cfg(f"Velocity-Flat-{name}"), LEGGED[name]
    scene = cfg.scene.replace(sensors={"all": wb.ContactSensorCfg(filter="terrain"), **cfg.scene.sensors})
    env = make(wb.ManagerBasedEnvCfg(decimation=1, sim=cfg.sim, scene=scene), num_envs=1, modes="stable")
    robot, forces = env.scene["robot"], env.scene["all"].data.force_matrix_w.torch[0, :, 0, 2]
    feet = robot.find_bodies(list(legged.feet))[0]
    for _ in range(200):
        if step(env) and (forces[feet] > 1.0).all():
            break
    assert len(feet) in (2, 4) and (forces[feet] > 1.0).all()
    close(forces[: feet[0]], 0.0)
    close(robot.data.body_pos_w.torch[0, feet, 2], 0.015, atol=0.04)
    # The sensor 'contacts' counts a foot's contacts for its shin.
    shins = env.scene["contacts"].data.net_forces_w.torch[0, env.scene["contacts"].find_bodies(legged.shins)[0], 2]
    own = env.scene["foot_contacts"].data.net_forces_w.torch[0, :, 2]
    close(shins.sort().values, own.sort().values.cpu())


# A table on two legs with a crate on it, and a box that touches the floor only through a listed pair.
PILE = """<mujoco><worldbody><geom name="floor" type="plane" size="0 0 1"/>
<body name="table" pos="0 0 0.1"><freejoint/><geom type="box" size="0.2 0.2 0.01" pos="0 0 0.11"/>
  <geom type="box" size="0.02 0.2 0.1" pos="0.15 0 0"/><geom type="cylinder" size="0.1 0.1" pos="-0.1 0 0"/></body>
<body name="crate" pos="0 0 0.27"><freejoint/><geom type="box" size="0.05 0.05 0.05"/></body>
<body name="listed" pos="1 0 0.05"><freejoint/>
  <geom name="listed" type="box" size="0.05 0.05 0.05" contype="0" conaffinity="0"/></body>
</worldbody><contact><pair geom1="floor" geom2="listed"/><exclude body1="table" body2="listed"/></contact></mujoco>"""


def test_the_normal_force_counts_every_contact_with_the_ground_with_other_bodies_and_of_listed_pairs(make):
    cfg = cfg_like(mujoco.MjModel.from_xml_string(PILE), PILE, "auto", ground=True)
    cfg.scene.sensors["touch"] = wb.ContactSensorCfg(body_names="table|crate|listed")
    env = make(cfg, num_envs=2)
    step(env, 100)
    model, data = env.scene.to_mujoco(1)
    step(env)
    forces, wrench = np.zeros((model.nbody, 3)), np.zeros(6)
    for index, contact in enumerate(data.contact):
        mujoco.mj_contactForce(model, data, index, wrench)
        forces[model.geom_bodyid[contact.geom]] += np.outer([-1.0, 1.0], wrench[0] * contact.frame[:3])
    assert data.ncon >= 14
    close(forces[1:4, 2], 9.81 * model.body_mass[1:4], rtol=0.01)
    close(env.scene["touch"].data.net_normal_forces_w.torch[1], forces[1:4], rtol=0.01, atol=0.05)
