"""What takes the place of Isaac Lab's USD files, under the names that its tasks use."""

import math
import re
import xml.etree.ElementTree as ET
from typing import Any

from workbench.isaaclab.cfg.spawners import CuboidCfg, MassPropertiesCfg, ModelFileCfg, RigidBodyMaterialCfg
from workbench.isaaclab.mjcf_edits import Edited, weld
from workbench.sim.cfg.assets import FrameCfg
from workbench.sim.model.files import document
from workbench.tasks.cartpole import cartpole_cfg
from workbench.tasks.legged.robots import LEGGED
from workbench.tasks.manipulation.arms import ARMS
from workbench.tasks.walker_models import ant_xml, humanoid_xml
from workbench.utils.errors import lookup

# These folders do not exist. The names only let a task file build its USD paths, which are then refused with advice.
ISAAC_NUCLEUS_DIR = "nucleus/Isaac"
ISAACLAB_NUCLEUS_DIR = f"{ISAAC_NUCLEUS_DIR}/IsaacLab"
_SIDES = ("left", "right")


def _with_feet(robot: str) -> ModelFileCfg:
    return ModelFileCfg(source=LEGGED[robot].robot.source, frames=LEGGED[robot].feet)


def _with_hard_feet(root: ET.Element) -> None:
    """Menagerie's feet are soft and resist rolling, but those of the USD files are plain spheres."""
    for foot in root.iterfind(".//default[@class='foot']/geom"):
        del foot.attrib["solimp"]
        foot.set("condim", "3")


def _unitree(robot: str, **frames: FrameCfg) -> ModelFileCfg:
    return ModelFileCfg(source=Edited(LEGGED[robot].robot.source, _with_hard_feet), frames=LEGGED[robot].feet | frames)


def _go2() -> ModelFileCfg:
    """In the USD file the head is not part of `base`, so touching the ground with it does not end an episode."""
    upper = FrameCfg(body="base", pos=(0.285, 0.0, 0.01), geoms=-2)
    return _unitree("Go2", Head_upper=upper, Head_lower=FrameCfg(body="base", pos=(0.293, 0.0, -0.06), geoms=-1))


def _cartpole() -> ModelFileCfg:
    robot: Any = cartpole_cfg().scene.assets["robot"]
    return ModelFileCfg(source=robot.source, body_names={"rail": "slider"})


def _ant() -> ModelFileCfg:
    legs = enumerate(("front_left", "front_right", "left_back", "right_back"), 1)
    parts = (("hip", "leg"), ("ankle", "foot"))
    return ModelFileCfg(source=ant_xml, joint_names={f"{a}_{n}": f"{leg}_{b}" for n, leg in legs for a, b in parts})


def _without_root_spring(root: ET.Element) -> None:
    for joint in root.iterfind(".//joint[@type='free']"):
        joint.set("stiffness", "0")


def _humanoid() -> ModelFileCfg:
    names = {"abdomen_z": "lower_waist:0", "abdomen_y": "lower_waist:1", "abdomen_x": "pelvis"}
    limbs = {"shoulder1": "upper_arm:0", "shoulder2": "upper_arm:2", "elbow": "lower_arm", "knee": "shin"}
    limbs |= {"hip_x": "thigh:0", "hip_y": "thigh:1", "hip_z": "thigh:2", "ankle_y": "foot:0", "ankle_x": "foot:1"}
    names |= {f"{side}_{ours}": f"{side}_{theirs}" for side in _SIDES for ours, theirs in limbs.items()}
    return ModelFileCfg(source=Edited(humanoid_xml, _without_root_spring), joint_names=names)


def _as_early_g1(root: ET.Element) -> None:
    """Isaac Lab's G1 has a stiffer waist and wrists, and seven finger joints a hand. Ours touch nothing."""
    wrists = {f"{side}_wrist_{axis}_joint" for side in _SIDES for axis in ("pitch", "yaw")}
    weld(root, {"waist_roll_joint", "waist_pitch_joint", *wrists})
    for side in _SIDES:
        (hand,) = root.iterfind(f".//body[@name='{side}_wrist_yaw_link']")
        for finger in ("zero", "one", "two", "three", "four", "five", "six"):
            link = ET.SubElement(hand, "body", name=f"{side}_{finger}_link", pos="0.1 0 0")
            ET.SubElement(link, "inertial", pos="0.01 0 0", mass="0.02", diaginertia="1e-5 1e-5 1e-5")
            ET.SubElement(link, "joint", name=f"{side}_{finger}_joint", axis="0 0 1", range="-1.8 1.8")


def _g1() -> ModelFileCfg:
    arm = {"elbow": "elbow_pitch", "wrist_roll": "elbow_roll"}
    names = {f"{side}_{ours}_joint": f"{side}_{theirs}_joint" for side in _SIDES for ours, theirs in arm.items()}
    source = Edited(LEGGED["G1"].robot.source, _as_early_g1)
    return ModelFileCfg(source=source, joint_names=names | {"waist_yaw_joint": "torso_joint"}, extra_height=0.05)


def _with_finger_drive(root: ET.Element) -> None:
    """The first finger has the drive, in place of a tendon between the two. Light fingers would rattle on a cube."""
    document.remove(root, [*root.iterfind("actuator/*[@tendon]"), *root.iterfind("tendon"), *root.iterfind("keyframe")])
    ET.SubElement(
        ET.SubElement(root, "actuator"), "position", name="fingers", joint="finger_joint1", kp="1600", kv="100"
    )
    for joint in root.iterfind("worldbody//joint[@class='finger']"):
        joint.set("armature", "1")


def _panda() -> ModelFileCfg:
    joints = [*(f"joint{n}" for n in range(1, 8)), "finger_joint1", "finger_joint2"]
    bodies = [*(f"link{n}" for n in range(8)), "hand", "left_finger", "right_finger"]
    return ModelFileCfg(
        source=Edited(ARMS["Franka"].source, _with_finger_drive),
        joint_names={name: f"panda_{name}" for name in joints},
        body_names={name: f"panda_{name.replace('_', '')}" for name in bodies},
    )


def _ur10e() -> ModelFileCfg:
    flange = FrameCfg(body="wrist_3_link", pos=(0.0, 0.1, 0.0), rot=(0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5)))
    return ModelFileCfg(source=ARMS["UR10e"].source, body_names={"base": "base_link"}, frames={"ee_link": flange})


def _table() -> ModelFileCfg:
    """Its top is 3 mm below its origin, and it reaches under an arm that stands 0.5 m along its y."""
    top = '<geom type="box" size="0.45 0.64 0.05" pos="0 0.15 -0.053" rgba="0.62 0.5 0.38 1"/>'
    return ModelFileCfg(source=f'<mujoco><worldbody><body name="table">{top}</body></worldbody></mujoco>')


def _cube(edge: float, density: float) -> CuboidCfg:
    material = RigidBodyMaterialCfg(static_friction=1.0)
    return CuboidCfg(size=(edge,) * 3, mass_props=MassPropertiesCfg(density=density), physics_material=material)


# By name: a pattern for the end of the USD file's path, and what makes the stand-in.
_STAND_INS: dict[str, tuple[str, Any]] = {
    "cartpole": ("Cartpole/cartpole", _cartpole),
    "ant": ("Ant/ant(_instanceable)?", _ant),
    "humanoid": ("Humanoid/humanoid(_instanceable)?", _humanoid),
    "anybotics_anymal_b": ("anymal_b", lambda: _with_feet("AnymalB")),
    "anybotics_anymal_c": ("anymal_c", lambda: _with_feet("AnymalC")),
    "unitree_a1": ("A1/a1", lambda: _unitree("A1")),
    "unitree_go1": ("Go1/go1", lambda: _unitree("Go1")),
    "unitree_go2": ("Go2/go2", _go2),
    "unitree_g1": ("IsaacLab/Robots/Unitree/G1/g1(_minimal)?", _g1),
    "unitree_h1": ("H1/h1(_minimal)?", lambda: ModelFileCfg(source=LEGGED["H1"].robot.source)),
    "franka_emika_panda": ("franka_panda|panda_instanceable", _panda),
    "universal_robots_ur10e": ("ur10_instanceable|ur10e/ur10e", _ur10e),
    "table": ("SeattleLabTable/table(_instanceable)?", _table),
    "dex_cube": ("dex_cube(_instanceable)?", lambda: _cube(0.06, 1000.0)),
    "block": ("Blocks/[a-z]+_block", lambda: _cube(0.0468, 1000.0)),
}
# Robots of MuJoCo Menagerie whose names we have not mapped, each with a pattern that occurs in the USD file's path.
_IN_MENAGERIE = {
    "agility_cassie": "cassie",
    "bitcraze_crazyflie_2": "crazyflie",
    "boston_dynamics_spot": "/spot",
    "flexiv_rizon4s": "rizon4s",
    "franka_emika_panda": "frankapanda",
    "kinova_gen3": "kinova/gen3",
    "rethink_robotics_sawyer": "sawyer",
    "robotstudio_so101": "so_?101",
    "shadow_hand": "shadow_?hand",
    "unitree_g1": "/g1",
    "universal_robots_ur10e": "/ur10",
    "wonik_allegro": "allegro_hand",
}


def stand_in(name: str) -> Any:
    """For a `usd_path`: a robot of MuJoCo Menagerie, or a model of ours, with the names of Isaac Lab's USD file."""
    return lookup("stand-in", name, _STAND_INS)[1]().copy()


def stand_in_for(usd_path: str) -> str | None:
    found = (name for name, (end, _) in _STAND_INS.items() if re.search(rf"(^|/)({end})\.usd[acz]?$", usd_path, re.I))
    return next(found, None)


def usd_advice(usd_path: str) -> str:
    if name := stand_in_for(usd_path):
        return f"Use usd_path=workbench.isaaclab.stand_in({name!r})."
    if robot := next((name for name, part in _IN_MENAGERIE.items() if re.search(part, usd_path, re.I)), None):
        return f"MuJoCo Menagerie has it as '{robot}'. Give its file in a ModelFileCfg, with the task's names."
    return "Give an MJCF, URDF or mesh file in its place."
