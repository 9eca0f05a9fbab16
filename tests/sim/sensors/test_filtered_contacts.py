"""Contact forces by pair, and those that frames own."""

import pytest
import torch

import workbench as wb
from workbench import mdp
from workbench.tasks.legged.robots import LEGGED

from support.helpers import close, step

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
