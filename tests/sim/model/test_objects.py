"""Rigid objects: static and kinematic ones, those from files, and those that differ by env."""

import numpy as np
import pytest
import trimesh

import workbench as wb
from workbench import mdp

from support.helpers import Event, close, step


def at(*pos):
    return wb.InitialStateCfg(pos=pos)


def scene_of(engine="auto", **assets):
    sensors = {"touch": wb.ContactSensorCfg(asset_name="thing")}
    scene = wb.SceneCfg(assets=assets, sensors=sensors, terrain=wb.TerrainCfg(friction=1.0))
    return wb.ManagerBasedEnvCfg(decimation=10, sim=wb.SimCfg(dt=0.005, engine=engine), scene=scene)


def height_and_weight(env):
    return env.scene["thing"].data.root_pos_w.torch[:, 2], env.scene["touch"].data.net_forces_w.torch[:, 0, 2] / 9.81


def mesh_file(path, shape):
    shape.export(path)
    return path


def test_each_env_rests_its_own_mesh_on_a_table_that_stays(make, engine, tmp_path):
    slab = mesh_file(tmp_path / "a slab & more.stl", trimesh.creation.box((0.3, 0.2, 0.1)))
    cone = mesh_file(
        tmp_path / "cône.PLY", trimesh.creation.cone(0.2, 0.15, sections=5).apply_translation((0, 0, -0.08))
    )
    thing = wb.FileObjectCfg(source=[slab, cone, slab], scale=[1.0, 1.0, 2.0], init_state=at(0.0, 0.0, 0.61))
    table = wb.RigidObjectCfg(size=(1.0, 1.0, 0.6), motion="static", init_state=at(0.0, 0.0, 0.2))  # partly buried
    env = make(scene_of(engine, thing=thing, table=table))
    step(env, 16)
    height, weight = height_and_weight(env)
    close(height, [0.55, 0.58, 0.6, 0.55], atol=1e-3)
    close(weight, [6.0, 1000.0 * trimesh.load_mesh(cone).volume, 48.0, 6.0], rtol=5e-3)
    close(env.scene["table"].data.root_pos_w.torch - env.scene.env_origins, [0.0, 0.0, 0.2])
    for index in range(3):
        model, data = env.scene.to_mujoco(index)
        assert {model.geom(geom).name.split("/")[0] for geom in data.contact.geom.ravel()} == {"thing", "table"}
        close(data.qacc[:3], 0.0, atol=0.3)
    with pytest.raises(wb.ConfigError, match=r"which is static\. Give it motion='kinematic'"):
        env.scene["table"].write_root_pose_to_sim_index([0, 0, 1, 0, 0, 0, 1])


def test_variants_of_a_shape_are_each_envs_defaults_for_randomisers(make):
    thing = wb.RigidObjectCfg(
        shape="cylinder", size=[(0.1, 0.1), (0.2, 0.3)], mass=[1.0, 3.0], friction=[0.5, 0.7], init_state=at(0, 0, 0.16)
    )
    cfg = scene_of(thing=thing.replace(color=[(1.0, 0.0, 0.0), (0.0, 0.0, 1.0)]))
    params = {"asset_cfg": wb.SceneEntityCfg("thing"), "mass_distribution_params": (2.0, 2.0), "operation": "scale"}
    cfg.events["mass"] = Event(func=mdp.randomize_rigid_body_mass, mode="reset", params=params)
    env = make(cfg)
    for _ in range(2):
        env.reset()
        step(env, 16)
        close(np.stack([each.cpu() for each in height_and_weight(env)]), [[0.05, 0.15] * 2, [2.0, 6.0] * 2], atol=2e-3)
    data = env.scene["thing"].data
    close(data.body_inertia.torch[:, 0, 2, 2], [0.01, 0.12] * 2)
    close(data.shape_friction.torch[:, 0], [0.5, 0.7] * 2)
    close(data.geom_rgba.torch[:, 0], [[1, 0, 0, 1], [0, 0, 1, 1]] * 2)


def test_a_kinematic_object_goes_where_it_is_put_and_carries_its_load(make):
    lift = wb.RigidObjectCfg(size=(1.0, 1.0, 0.1), motion="kinematic", init_state=at(0.0, 0.0, 0.45))
    env = make(scene_of(thing=wb.RigidObjectCfg(init_state=at(0.0, 0.0, 0.55)), lift=lift), num_envs=2)
    for _ in range(10):
        pose = env.scene["lift"].data.root_pose_w.torch[1:].clone()
        pose[:, 2] += 0.005
        env.scene["lift"].write_root_pose_to_sim_index(pose, env_ids=[1])
        step(env)
    step(env, 10)
    close(height_and_weight(env)[0], [0.55, 0.6], atol=1e-3)
    env.reset()
    close(env.scene["lift"].data.root_pos_w.torch[:, 2], 0.45)


MJCF = """<mujoco><worldbody><body name="mug"><geom type="box" size="0.1 0.1 0.05" mass="1.5"/>
<body name="handle" pos="0 0 0.07"><geom size="0.02" mass="0.5"/></body></body></worldbody></mujoco>"""
URDF = """<robot name="mug"><link name="mug"><inertial><mass value="2"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><geometry><box size="0.2 0.2 0.1"/></geometry></collision></link></robot>"""


@pytest.mark.parametrize(("mass", "expected"), [(None, 2.0), (5.0, 5.0)])
@pytest.mark.parametrize("source", [MJCF, URDF], ids=["mjcf", "urdf"])
def test_a_file_is_a_free_object_with_its_own_mass_or_the_configs(make, source, mass, expected):
    env = make(scene_of(thing=wb.FileObjectCfg(source=source, mass=mass, init_state=at(0.0, 0.0, 0.06))))
    step(env, 10)
    height, weight = height_and_weight(env)
    close(height, 0.05, atol=1e-3)
    close(weight, expected, rtol=1e-3)
    assert "thing" in env.scene.rigid_objects


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        (wb.RigidObjectCfg(motion="fixed"), "dynamic, kinematic, static"),
        (wb.RigidObjectCfg(shape="cone"), "box, sphere, capsule, cylinder, ellipsoid"),
        (wb.RigidObjectCfg(mass=[1, 2], friction=[1, 2, 3]), "mass has 2, friction has 3"),
        (wb.RigidObjectCfg(mass=[]), "mass has 0"),
        (wb.RigidObjectCfg(mass=[1.0] * 100_000), "may have 256 variants"),
        (wb.RigidObjectCfg(color=(255, 0, 0)), "from 0 to 1"),
        (wb.FileObjectCfg(source="missing.obj"), "There is no file .*missing.obj"),
        (wb.FileObjectCfg(source=MJCF, scale=2.0), "Only a mesh file can be scaled"),
        (wb.FileObjectCfg(source=MJCF.replace("<geom size", '<joint name="lid"/><geom size')), "joints lid"),
        (wb.FileObjectCfg(source=[MJCF, URDF]), "need the same bodies"),
    ],
)
def test_a_wrong_object_is_refused_with_the_cause(make, thing, message):
    with pytest.raises(wb.ConfigError, match=f"Asset 'thing': .*{message}"):
        make(scene_of(thing=thing))


def test_a_mesh_that_is_larger_than_the_first_variant_collides_in_full(make, engine, tmp_path):
    path = mesh_file(tmp_path / "brick.Stl", trimesh.creation.box((0.3, 0.2, 0.1)))
    thing = wb.FileObjectCfg(source=path, scale=[1.0, 3.0, (1.0, 1.0, 2.0)], init_state=at(0.0, 0.0, 0.66))
    table = wb.RigidObjectCfg(size=(1.0, 1.0, 0.6), motion="static", init_state=at(0.0, 0.0, 0.2))
    env = make(scene_of(engine, thing=thing, table=table))
    step(env, 20)
    for _ in range(5):
        step(env)
        height, weight = height_and_weight(env)
        close(height, [0.55, 0.65, 0.6, 0.55], atol=1e-3)
        close(weight, [6.0, 162.0, 12.0, 6.0], rtol=5e-3)


def test_a_file_that_is_likely_a_mistake_is_named(make, tmp_path):
    path = mesh_file(tmp_path / "part.stl", trimesh.creation.box((300.0, 200.0, 100.0)))
    with pytest.warns(wb.WorkbenchWarning, match=r"is 374 m across\. If it is a mesh in millimetres"):
        make(scene_of("auto", thing=wb.FileObjectCfg(source=path)))
    ghost = '<mujoco><worldbody><body><geom size="0.1" contype="0" conaffinity="0"/></body></worldbody></mujoco>'
    with pytest.warns(wb.WorkbenchWarning, match="has no collision shape"):
        make(scene_of("auto", thing=wb.FileObjectCfg(source=ghost)))
    with pytest.raises(wb.ConfigError, match=r"scale=\[\(1, 1, 2\)\] for a scale along each axis"):
        make(scene_of("auto", thing=wb.FileObjectCfg(source=path, scale=(1, 1, 2))))
    with pytest.raises(wb.ConfigError, match="Export it as MJCF, URDF or one of"):
        make(scene_of("auto", thing=wb.FileObjectCfg(source="cup.USD")))
