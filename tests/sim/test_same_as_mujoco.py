"""Both engines against plain `mujoco.mj_step` of the same file, for 200 steps, passive and driven.

The engine 'c' is held to 1e-6 in MuJoCo's coordinates, and Tier 1, which is float32, to 1e-5 m. On the engine 'warp',
each model costs a CPU some seconds of compiling, so there a few files stand for all unless --all-files is given.
"""

import os
import xml.etree.ElementTree as ET
from importlib.util import find_spec
from pathlib import Path

import mujoco
import numpy as np
import pytest

import workbench as wb

from support.generated_mjcf import write_file
from support.helpers import close, random_actions
from support.plain_mujoco import cfg_like, differences

pytestmark = pytest.mark.filterwarnings("ignore:compiler attribute 'settotalmass'", "error:Attach conflict")


def files_of(package, pattern):
    found = find_spec(package)
    return sorted(Path(found.submodule_search_locations[0]).glob(pattern)) if found else []


FILES = {
    f"{source} {path.parent.name}/{path.name}": path
    for source, paths in {
        "Menagerie": sorted(Path(os.environ.get("MENAGERIE_ROOT", "absent")).glob("*/*.xml")),
        "Gymnasium": files_of("gymnasium", "envs/mujoco/assets/*.xml"),
        "dm_control": files_of("dm_control", "suite/*.xml"),
    }.items()
    for path in paths
    if path.name != "lqr.xml"  # which has no body until its task adds some
}
FEW = (
    "unitree_go1/scene.xml",
    "agility_cassie/scene.xml",
    "panda/scene.xml",
    "assets/half_cheetah.xml",
    "suite/fish.xml",
)


def follow(make, model, source, engine, resync=None, **robot):
    """The differences of a passive and of a driven run. A floor that collides is replaced by the scene's ground."""
    floor = model.geom_type[0] == int(mujoco.mjtGeom.mjGEOM_PLANE) and not model.geom_bodyid[0]
    floor = bool(floor and (model.geom_contype[0] or model.geom_conaffinity[0]))
    env = make(cfg_like(model, source, engine, floor, **robot), num_envs=2)
    runs = [differences(env, model, driven, resync=resync, lift=-model.geom_pos[0, 2] * floor) for driven in (0, 1)]
    assert len(env.graphs) == 1
    return np.concatenate(runs)


def assert_exact(found):
    assert found[:, 0].max() < 1e-6 and found[:, 1].max() < 1e-5, found.max(axis=0)


@pytest.mark.parametrize("name", FILES)
def test_a_published_file_moves_as_in_mujoco(make, engine, name, request):
    """MuJoCo Warp picks other contact points than MuJoCo on cylinders, boxes and meshes, and a fall is chaotic.

    So there MuJoCo goes on from our state every ten steps, and a few of those stretches may be further off.
    """
    model = mujoco.MjModel.from_xml_path(str(FILES[name]))
    if engine == "c":
        return assert_exact(follow(make, model, FILES[name], engine))
    if not (request.config.getoption("--all-files") or name.endswith(FEW)):
        pytest.skip("runs with --all-files")
    model.opt.solver = mujoco.mjtSolver.mjSOL_NEWTON
    errors = follow(make, model, FILES[name], engine, resync=10)[:, 0]
    assert np.median(errors) < 1e-4 and errors.max() < 0.2, np.quantile(errors, [0.5, 0.9, 1.0])


@pytest.mark.parametrize("seed", range(24))
def test_a_generated_file_moves_as_in_mujoco(make, engine, seed, tmp_path, request):
    """These have only spheres, capsules and a level box, so MuJoCo Warp has to stay within 1e-3 all the way."""
    if engine == "warp" and seed > 3 and not request.config.getoption("--all-files"):
        pytest.skip("runs with --all-files")
    path = write_file(tmp_path, seed)
    found = follow(make, mujoco.MjModel.from_xml_path(str(path)), path, engine)
    assert found.max() < 1e-3, found.max(axis=0)
    if engine == "c":
        assert_exact(found)


def test_a_urdf_moves_as_in_mujoco(make, engine):
    """MuJoCo fixes a URDF's base, and is told here to keep its links apart and its empty links weightless."""
    path = Path(os.environ.get("WORKBENCH_ROBOTS", "absent"), "anymal_d", "anymal.urdf")
    if not path.is_file():
        pytest.skip("WORKBENCH_ROBOTS has no ANYmal D")
    root = ET.parse(path).getroot()
    ET.SubElement(ET.SubElement(root, "mujoco"), "compiler", fusestatic="false", inertiafromgeom="false")
    model = mujoco.MjSpec.from_string(ET.tostring(root, encoding="unicode")).compile()
    with pytest.warns(wb.WorkbenchWarning, match="visual meshes that are missing"):
        found = follow(make, model, path, engine, resync=None if engine == "c" else 10, fix_base=True)
    assert_exact(found) if engine == "c" else np.testing.assert_array_less(np.median(found[:, 0]), 1e-4)


_LOW_FLOOR = '<geom type="plane" size="0 0 1" pos="0 0 -1" {}/>'
_BALL = '<body name="ball" pos="0 0 -0.85">{}<geom size="0.1"/></body>'
_SERVO_OFF = '<option actuatorgroupdisable="2"/><actuator><motor joint="j"/><position joint="j" kp="900" group="2"/>'
FEATURES = {
    "a body that only slides": (_BALL.format('<joint type="slide" axis="0 0 1"/>'), "", ""),
    "a weld to the world": (_BALL.format("<freejoint/>"), "", '<equality><weld body1="ball"/></equality>'),
    "a disabled actuator": (_BALL.format('<joint name="j" pos="0.2 0 0"/>'), "", f"{_SERVO_OFF}</actuator>"),
    "a floor that moves": (_BALL.format("<freejoint/>"), 'surfacevel="1 0 0 0 0 0"', ""),
}


@pytest.mark.parametrize("feature", FEATURES)
def test_a_rare_feature_acts_as_in_mujoco(make, engine, feature):
    body, floor, rest = FEATURES[feature]
    source = f"<mujoco><worldbody>{_LOW_FLOOR.format(floor)}{body}</worldbody>{rest}</mujoco>"
    found = follow(make, mujoco.MjModel.from_xml_string(source), source, engine)
    assert found[:, 0].max() < (1e-6 if engine == "c" else 1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_the_bodies_velocities_in_tier_1_are_mujocos(make, seed, tmp_path):
    path = write_file(tmp_path, seed)
    env = make(cfg_like(mujoco.MjModel.from_xml_path(str(path)), path, "auto"), num_envs=2)
    for action in random_actions(env, 60):
        env.step(action)
    model, data = env.scene.to_mujoco(1)
    speeds = np.zeros((model.nbody, 6))
    for body in range(model.nbody):
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_BODY, body, speeds[body], 0)
    close(env.scene["robot"].data.body_com_vel_w.torch[1], np.roll(speeds[1:], 3, axis=1))
