"""A file's floor and its world, however they are written, beside the scene's ground."""

import mujoco
import pytest

import workbench as wb
from workbench import mdp

from support.helpers import Event, close, step

PLANE = '<geom name="floor" type="plane" size="0 0 1" {}/>'
BOX = '<body name="box" pos="1 2 0.1"><freejoint/><geom name="box" type="box" size="0.1 0.1 0.1" mass="1" {}/>{}</body>'
TILE = wb.TerrainCfg(terrain_type="generator", kinds=("stairs_up",), max_step_height=0.001, num_rows=1, num_cols=1)
GROUNDS = pytest.mark.parametrize("terrain", [wb.TerrainCfg(), TILE], ids=["plane", "tiles"])


def file(floor=None, shape="", inside="", rest="", after=""):
    floor = PLANE.format("") if floor is None else floor
    return f"<mujoco><worldbody>{floor}{BOX.format(shape, inside)}{after}</worldbody>{rest}</mujoco>"


@pytest.fixture
def scene_of(make):
    def build(source, terrain=None, sensors=None, events=None, others=None, robot=None, **sim):
        assets = {"robot": wb.ArticulationCfg(source=source, **robot or {}), **(others or {})}
        scene = wb.SceneCfg(terrain=terrain or wb.TerrainCfg(), assets=assets, sensors=sensors or {})
        cfg = wb.ManagerBasedEnvCfg(decimation=10, sim=wb.SimCfg(dt=0.002, **sim), scene=scene, events=events or {})
        return make(cfg, 2)

    return build


def position(env, asset="robot", body=0):
    return env.scene[asset].data.body_link_pos_w.torch[:, body] - env.scene.env_origins


@pytest.mark.parametrize(
    "sensor",
    [
        '<subtreecom body="world"/>',
        '<contact body1="world" data="found force" reduce="netforce"/>',
        '<contact geom2="floor" data="found force" reduce="netforce"/>',
        '<framepos objtype="geom" objname="floor"/>',
        "<clock/>",
    ],
)
def test_a_sensor_that_names_only_the_world_reads_as_in_mujoco_and_so_do_those_after_it(scene_of, engine, sensor):
    source = file(inside='<site name="imu"/>', rest=f'<sensor>{sensor}<accelerometer site="imu"/></sensor>')
    env = scene_of(source, sensors={"all": wb.MjcfSensorCfg()}, engine=engine)
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(source))
    step(env, 50)
    mujoco.mj_step(model, data, 500)
    close(env.scene["all"].data.values, data.sensordata, atol=0.01)


@pytest.mark.parametrize("kind", ["contact", "distance"])
def test_a_sensor_of_the_worlds_shapes_is_refused_on_generated_terrain(scene_of, kind):
    source = file(rest=f'<sensor><{kind} name="blind" body1="box" body2="world"/></sensor>')
    with pytest.raises(wb.ConfigError, match="'blind' of 'robot' cannot see generated terrain"):
        scene_of(source, TILE, {"all": wb.MjcfSensorCfg()})


@GROUNDS
def test_a_body_that_is_excluded_from_the_world_falls_through_the_ground(scene_of, engine, terrain):
    env = scene_of(file(rest='<contact><exclude body1="world" body2="box"/></contact>'), terrain, engine=engine)
    step(env, 25)
    close(position(env)[:, 2], 0.1 - 9.81 * 0.5**2 / 2.0, atol=0.01)


@pytest.mark.parametrize(("floor", "shape"), [('priority="1"', ""), ("", 'priority="-1"')])
def test_a_floor_with_the_higher_priority_does_not_make_ice_of_the_default_ground(scene_of, floor, shape):
    source, slope = file(PLANE.format(floor), f'friction="0.7" {shape}'), (2.0, 0.0, -9.81)
    default, slippery = (scene_of(source, wb.TerrainCfg(**given), gravity=slope) for given in ({}, {"friction": 0.1}))
    for env in (default, slippery):
        step(env, 50)
    close(position(default)[:, 0], 1.0, atol=0.01)
    assert any("priority is lowered" in line for line in default.scene.overrides())
    close(position(slippery)[:, 0], 1.0 + (2.0 - 0.1 * 9.81) / 2.0, atol=0.02)


def test_two_copies_of_a_file_touch_the_ground_with_the_same_shapes(scene_of):
    source = file(inside='<geom size="0.05" pos="0 0 -0.2" mass="0" contype="2" conaffinity="2"/>')
    second = wb.ArticulationCfg(source=source, init_state=wb.InitialStateCfg(pos=(0.0, 0.0, 0.1)))
    env = scene_of(source, others={"second": second})
    step(env, 25)
    for name in ("robot", "second"):
        close(position(env, name)[:, 2], 0.1, atol=1e-3)


@GROUNDS
def test_a_floor_in_a_static_body_is_replaced_too(scene_of, terrain):
    source = file("", after=f'<body pos="0 0 -0.5">{PLANE.format("")}</body>')
    env = scene_of(source, terrain, {"touch": wb.ContactSensorCfg(body_names="box", filter="terrain")})
    close(position(env)[:, 2], 0.6)
    step(env, 100)
    close(env.scene["touch"].data.force_matrix_w.torch[..., 2], 9.81, atol=0.05)


def test_a_floor_that_is_a_box_stays_with_a_warning(scene_of):
    with pytest.warns(wb.WorkbenchWarning, match="'slab', is not a plane, so the terrain does not take its place"):
        scene_of(file('<geom name="slab" type="box" size="5 5 0.1" pos="0 0 -0.1"/>'))


def test_a_shape_of_the_world_that_touches_nothing_is_not_hit_by_rays_when_a_sensor_names_it(scene_of):
    ghost = '<geom name="ghost" type="box" size="5 5 0.05" contype="0" conaffinity="0"/>'
    source = file(PLANE.format("") + ghost, rest='<sensor><framepos objtype="geom" objname="ghost"/></sensor>')
    env = scene_of(source, sensors={"rays": wb.RayCasterCfg(pattern_cfg=wb.GridPatternCfg(resolution=1, size=(0, 0)))})
    close(env.scene["rays"].data.ray_hits_w.torch[..., 2], 0.0)


def test_a_shape_that_touches_only_by_pairs_has_no_margin_to_randomise(scene_of):
    source = file(shape='contype="0" conaffinity="0"', rest='<contact><pair geom1="floor" geom2="box"/></contact>')
    offsets = {"rest_offset_distribution_params": (0.01, 0.02)}
    with pytest.raises(wb.ConfigError, match=r"geom_margin acts on nothing.*Vary the pair's field"):
        scene_of(
            source, events={"e": Event(func=mdp.randomize_rigid_body_collider_offsets, mode="startup", params=offsets)}
        )


def test_gravity_compensation_leaves_a_loose_object_of_the_file_its_weight(scene_of):
    source = file(after='<body pos="0 0 0.3"><freejoint/><geom size="0.1"/></body>')
    env = scene_of(source, robot={"gravity_compensation": True, "init_state": wb.InitialStateCfg(pos=(1.0, 0.0, 1.0))})
    step(env, 50)
    close(position(env)[:, 2], 1.0)
    close(position(env, body=1)[:, 2], 0.1, atol=1e-3)
