"""The starter task of a robot with legs."""

import itertools
import re

import numpy as np
import pytest

import workbench as wb
from workbench.tasks.legged.robots import LEGGED

from support.helpers import close, step
from support.paths import DATA

pytestmark = pytest.mark.filterwarnings("ignore:.*visual meshes that are missing")
QUADRUPED = DATA / "starter-quadruped.xml"


def soles(env):
    """Those of the first env, as its root sees them."""
    data, count = env.scene["robot"].data, len(env.scene["foot_contacts"].body_names)
    gaps = data.body_link_pos_w.torch[0, -count:] - data.root_link_pos_w.torch[0]
    return wb.math.quat_apply_inverse(data.root_quat_w.torch[:1].expand(count, 4), gaps).cpu().numpy()


def test_it_finds_feet_without_names_bends_the_knees_inwards_and_stands(make, capsys):
    cfg = wb.task_from_robot(QUADRUPED)
    said, pose = capsys.readouterr().err, cfg.scene.assets["robot"].init_state.joint_pos
    assert "walk on a lower, b lower, c lower, d lower" in said and "knees bent" in said and "PD drives" in said
    # Two links of 0.16 m that reach 10% less far, within the 5% at which the search stops.
    knee = 2.0 * np.arccos(0.9)
    assert [pose[f"{leg} knee"] for leg in "abcd"] == pytest.approx([-knee, knee, -knee, knee], abs=0.03)
    assert cfg.rewards["stepping"].params["group"] == ["a lower_sole", "d lower_sole"]
    env = make(cfg.replace(events={}))
    close(soles(env)[:, :2], np.array([[0.18, 0.1], [-0.18, 0.1], [0.18, -0.1], [-0.18, -0.1]]), atol=0.005)
    assert not step(env, 100)[2].any() and len(env.graphs) == 1
    assert (env.scene["foot_contacts"].data.current_contact_time.torch > 1.0).all()
    assert not env.scene["other_contacts"].data.net_forces_w.torch.any()
    assert env.scene["robot"].data.root_pos_w.torch[0, 2] > cfg.measures["trunk_height"].at_least


def touching_by_pairs(folder):
    """The quadruped as files for MJX have it, with all masks 0, and a scene that pairs each shape with the floor."""
    numbers = itertools.count()
    body, _, rest = QUADRUPED.read_text().partition("<worldbody>")
    rest = re.sub("<geom ", lambda _: f'<geom name="g{next(numbers)}" contype="0" conaffinity="0" ', rest)
    (folder / "robot.xml").write_text(f"{body}<worldbody>{rest}")
    pairs = "".join(f'<pair geom1="floor" geom2="g{number}"/>' for number in range(next(numbers)))
    floor = '<worldbody><geom name="floor" type="plane" size="0 0 1" contype="0" conaffinity="0"/></worldbody>'
    (folder / "scene.xml").write_text(f'<mujoco><include file="robot.xml"/>{floor}<contact>{pairs}</contact></mujoco>')
    return folder / "scene.xml"


@pytest.mark.parametrize("terrain_type", ["plane", "generator"])
def test_a_robot_that_touches_the_floor_only_by_pairs_gets_the_same_feet_and_stands_on_them(
    make, engine, tmp_path, terrain_type
):
    cfg, usual = wb.task_from_robot(touching_by_pairs(tmp_path)), wb.task_from_robot(QUADRUPED)
    robot, expected = cfg.scene.assets["robot"], usual.scene.assets["robot"]
    assert (robot.frames, robot.init_state) == (expected.frames, expected.init_state)
    assert cfg.sim.max_contacts == usual.sim.max_contacts
    cfg.sim.engine = engine
    cfg.scene.terrain = wb.TerrainCfg(terrain_type=terrain_type, kinds=("stairs_up",), num_rows=1, num_cols=1)
    env = make(cfg.replace(events={}, terminations={}), 2)
    assert (env.scene.terrain.tiles is None) == (terrain_type == "plane")
    step(env, 60)
    weight = 9.81 * env.scene["robot"].data.body_mass.torch.sum(dim=1)
    close(env.scene["foot_contacts"].data.net_normal_forces_w.torch[..., 2].sum(dim=1), weight, rtol=0.02)


def test_a_robot_whose_contacts_are_all_in_a_scene_file_gets_a_warning_without_that_file(tmp_path):
    with pytest.warns(wb.WorkbenchWarning, match="'robot.xml' has no collision shape.*scene file"):
        wb.task_from_robot(touching_by_pairs(tmp_path).with_name("robot.xml"))


@pytest.mark.parametrize("name", ["AnymalB", "AnymalC", "Cassie", "G1", "Go1", "Go2"])
def test_it_finds_the_feet_that_the_registered_task_names(name):
    known = LEGGED[name]
    found = wb.task_from_robot(known.robot.source()).scene.assets["robot"].frames
    places = {frame.body: frame.pos for frame in found.values()}
    assert places.keys() == {frame.body for frame in known.feet.values()}
    for frame in known.feet.values():
        assert places[frame.body] == pytest.approx(frame.pos, abs=0.006)


def test_servos_that_carry_the_robot_stay_and_weak_ones_are_replaced(tmp_path):
    for stiffness, stays in ((40, True), (2, False)):
        text = QUADRUPED.read_text().replace('<motor ctrlrange="-20 20"/>', f'<position kp="{stiffness}" kv="1"/>')
        (path := tmp_path / f"{stiffness}.xml").write_text(text.replace("<motor ", "<position "))
        assert (not wb.task_from_robot(path).scene.assets["robot"].actuators) == stays


def test_wheels_are_not_feet(tmp_path, capsys):
    wheel = '<joint name="\\1 knee" limited="false"/><geom size="0.06"/>'
    text = re.sub('<joint name="(.) knee"/><geom class="limb"/><geom class="paw"/>', wheel, QUADRUPED.read_text())
    (path := tmp_path / "wheeled.xml").write_text(text)
    assert "stepping" not in wb.task_from_robot(path).rewards and not capsys.readouterr().err


def test_a_config_that_release_1_saved_gives_efforts_about_the_files_pose_again(make):
    env = make(wb.load_config(wb.task_from_robot(QUADRUPED), DATA / "starter-quadruped-v1.yaml").replace(events={}))
    data = env.scene["robot"].data
    assert not data.default_joint_pos.torch.any()
    assert env.step([[0.1] * 12] * 4)[0]["policy"].shape == (4, 48)
    close(data.applied_torque, 2.0)


def quadruped_with(folder, before="", after=""):
    text = QUADRUPED.read_text().replace("<worldbody>", f"<worldbody>{before}")
    (path := folder / "scene.xml").write_text(text.replace("</worldbody>", f"{after}</worldbody>"))
    return path


CUBE = '<body name="cube" pos="1 0 0.05"><freejoint/><geom type="box" size="0.05 0.05 0.05"/></body>'


@pytest.mark.parametrize(
    "more",
    [
        CUBE,
        '<body pos="2 0 0.2"><geom type="box" size="0.3 0.3 0.2"/></body>',
        '<geom type="box" size="0.1 1 1" pos="3 0 1"/>',
        '<geom type="plane" size="0 0 1" friction="0.9" priority="1"/>',
        '<body><geom type="plane" size="0 0 1"/></body>',
    ],
    ids=["a loose cube", "a table", "a wall", "a floor", "a floor in a body"],
)
def test_other_things_in_the_file_change_neither_the_robot_nor_the_ground(tmp_path, more):
    cfg, usual = wb.task_from_robot(quadruped_with(tmp_path, after=more)), wb.task_from_robot(QUADRUPED)
    robot, expected = cfg.scene.assets["robot"], usual.scene.assets["robot"]
    assert (robot.frames, robot.init_state, robot.actuators) == (
        expected.frames,
        expected.init_state,
        expected.actuators,
    )
    assert cfg.scene.terrain == wb.TerrainCfg()  # whose friction leaves that of the feet to their randomisation


def test_a_body_before_the_robot_gets_a_warning_and_is_given_no_legs(tmp_path):
    with pytest.warns(wb.WorkbenchWarning, match="starts with the body 'cube'.*If the robot is 'trunk'"):
        assert "stepping" not in wb.task_from_robot(quadruped_with(tmp_path, before=CUBE)).rewards
