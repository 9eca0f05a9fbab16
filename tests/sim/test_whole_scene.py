"""What evaluations and exports ask of a scene as a whole: its robot, its frictions and its default pose."""

import pytest
import torch

import workbench as wb
from workbench.sim import disturbances
from workbench.sim.anatomy import anatomy_of
from workbench.sim.deployment import describe_robot

from support.helpers import close

ARM = """<mujoco><worldbody><body name="base" pos="0 0 0.5"><geom size="0.05"/>
  <body pos="0 0 0.2"><joint name="elbow"/><geom size="0.05"/></body></body></worldbody></mujoco>"""
PAIRED = """<mujoco><worldbody><geom name="floor" type="plane" size="1 1 1"/>
  <body pos="0 0 0.1"><freejoint/><geom name="ball" size="0.1" friction="1"/></body></worldbody>
  <contact><pair geom1="floor" geom2="ball" friction="0.6 0.4 0.005 0.0001 0.0001"/></contact></mujoco>"""
SHAPELESS = """<mujoco><worldbody><body><freejoint/>
  <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/></body></worldbody></mujoco>"""


def scene_of(make, **fields):
    return make(wb.ManagerBasedEnvCfg(scene=wb.SceneCfg(**fields)), 2, modes="stable").scene


def test_the_robot_is_found_behind_a_table(make):
    scene = scene_of(make, assets={"table": wb.RigidObjectCfg(motion="static"), "arm": wb.ArticulationCfg(source=ARM)})
    assert anatomy_of(scene)["asset"] == "arm"
    disturbances.push(disturbances.main_asset(scene), [1], 2.0, torch.Generator())
    close(scene["arm"].data.joint_vel.torch.abs(), [[0.0], [2.0]])
    with pytest.raises(wb.ConfigError, match="'table', which is static"):
        disturbances.push(scene["table"], [1], 2.0, torch.Generator())


def test_a_pairs_own_friction_is_scaled(make):
    scene = scene_of(make, assets={"robot": wb.ArticulationCfg(source=PAIRED)})
    disturbances.scale_frictions(scene, torch.tensor([1.0, 0.5], device=scene.device))
    for env, factor in enumerate((1.0, 0.5)):
        model = scene.to_mujoco(env)[0]
        close(model.pair_friction[0, :3], [0.6 * factor, 0.4 * factor, 0.005])
        close(model.geom_friction[:, 0], [0.01 * factor, factor])


@pytest.mark.parametrize("terrain", [None, wb.TerrainCfg()])
def test_an_object_without_shapes_has_variants_and_no_friction_to_scale(make, terrain):
    with pytest.warns(wb.WorkbenchWarning, match="no collision shape"):
        scene = scene_of(make, assets={"ghost": wb.FileObjectCfg(source=SHAPELESS, mass=[1.0, 2.0])}, terrain=terrain)
    close(scene["ghost"].data.body_mass, [[1.0], [2.0]])
    disturbances.scale_frictions(scene, torch.ones(2, device=scene.device))


@pytest.mark.parametrize("fix_base", [True, False])
def test_the_exported_root_pose_is_that_of_the_root(make, fix_base):
    start = wb.InitialStateCfg(pos=(1.0, 0.0, 2.0), rot=(0.6, 0.0, 0.0, 0.8))
    scene = scene_of(make, assets={"robot": wb.ArticulationCfg(source=ARM, init_state=start, fix_base=fix_base)})
    close(describe_robot(scene.physics.parts["robot"])["default_root_pose"], [*start.pos, *start.rot])
