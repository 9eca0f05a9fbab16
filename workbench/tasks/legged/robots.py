"""The robots of the velocity tasks."""

from dataclasses import replace
from typing import Any

from workbench.sim.cfg.assets import ActuatorCfg, ArticulationCfg, FrameCfg, ImplicitActuatorCfg, InitialStateCfg
from workbench.sim.cfg.simulation import SimCfg, Vec3
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.tasks.legged.description import Legged
from workbench.tasks.legged.velocity import mixed_terrain
from workbench.tasks.robots import AnymalD, Menagerie

_UPRIGHT = (0.0, 0.0, 0.0, 1.0)


def _robot(source: Any, height: float, pose: dict[str, float] | None, **actuators: ActuatorCfg) -> ArticulationCfg:
    state = InitialStateCfg(pos=(0.0, 0.0, height), rot=_UPRIGHT, joint_pos=pose)
    return ArticulationCfg(source=source, init_state=state, actuators=actuators, soft_joint_pos_limit_factor=0.9)


def _pd(joints: str, stiffness: Any, damping: Any, **more: float) -> ActuatorCfg:
    return ImplicitActuatorCfg(joint_names_expr=joints, stiffness=stiffness, damping=damping).replace(**more)


def _feet(name: str, shin: str, places: dict[str, Vec3], geoms: Any = -1) -> dict[str, FrameCfg]:
    """A frame for each leg in `places`, which fills in the two names. By default it owns its shin's last shape."""
    return {name.format(leg): FrameCfg(body=shin.format(leg), pos=pos, geoms=geoms) for leg, pos in places.items()}


def _soles(body: str, pos: Vec3) -> dict[str, FrameCfg]:
    return _feet("{}_foot", body, dict.fromkeys(("left", "right"), pos), geoms=".*")


def _unitree(
    name: str,
    trunk: str,
    mass: float,
    height: float,
    foot: Vec3,
    stiffness: float = 25.0,
    damping: float = 0.5,
    foot_shapes: tuple[int, ...] = (-1,),
) -> Legged:
    pose = {
        ".L_hip_joint": 0.1,
        ".R_hip_joint": -0.1,
        "F._thigh_joint": 0.8,
        "R._thigh_joint": 1.0,
        ".*_calf_joint": -1.5,
    }
    return Legged(
        _robot(Menagerie(f"unitree_{name}", f"{name}.xml"), 0.36, pose, legs=_pd(".*", stiffness, damping)),
        trunk,
        shins=".*_calf",
        feet=_feet("{}_foot", "{}_calf", dict.fromkeys(("FL", "FR", "RL", "RR"), foot), list(foot_shapes)),
        mass=mass,
        standing_height=height,
    )


def _anymal(
    source: Any, mass: float, height: float, stiffness: float, foot: Vec3, signs: str, **actuators: ActuatorCfg
) -> Legged:
    """`foot` is the left front one. The files mirror it differently, so `signs` has those of each leg's x and y."""
    mirrors = zip(("LF", "RF", "LH", "RH"), signs.split(), strict=True)
    places = {leg: (float(f"{xy[0]}1") * foot[0], float(f"{xy[1]}1") * foot[1], foot[2]) for leg, xy in mirrors}
    legs, pose = "[LR][FH]_...", {".F_HFE": 0.4, ".H_HFE": -0.4, ".F_KFE": -0.8, ".H_KFE": 0.8}
    robot = _robot(source, 0.65, pose, legs=_pd(legs, stiffness, 5.0, armature=0.05), **actuators)
    robot.merge_fixed_joints = isinstance(source, AnymalD)
    return Legged(
        robot,
        "base",
        ".*_SHANK",
        _feet("{}_FOOT", "{}_SHANK", places),
        mass,
        height,
        joints=legs,
        action_scale=0.5,
        quiet_joints=legs,
    )


_CASSIE_MOTORS = "(left|right)-(hip-.*|knee|foot)"

LEGGED = {
    # The A1's last capsule ends inside its soft foot, and touches the ground there when the foot gives way.
    "A1": _unitree("a1", "trunk", 12.5, 0.254, (0.0, 0.0, -0.2), foot_shapes=(-2, -1)),
    "AnymalB": _anymal(
        Menagerie("anybotics_anymal_b", "anymal_b.xml"), 33.3, 0.43, 150.0, (0.1, -0.02, -0.298), "++ +- -+ --"
    ),
    "AnymalC": _anymal(
        Menagerie("anybotics_anymal_c", "anymal_c.xml"), 45.0, 0.47, 200.0, (0.0131, -0.088, -0.3155), "++ +- +- ++"
    ),
    "AnymalD": _anymal(
        AnymalD(),
        57.0,
        0.56,
        120.0,
        (0.0141, -0.1, -0.3621),
        "++ +- +- ++",
        payload=_pd("inspection_payload_.*", 20.0, 1.0, armature=0.01),
    ),
    "Cassie": Legged(
        _robot(
            Menagerie("agility_cassie", "cassie.xml"),
            1.02,
            None,
            hips=_pd(".*-hip-(roll|yaw)", 100.0, 3.0),
            legs=_pd(".*-(hip-pitch|knee)", 200.0, 6.0),
            feet=_pd("(left|right)-foot", 20.0, 1.0),
        ),
        trunk="cassie-pelvis",
        shins="(left|right)-foot",
        feet=_soles("{}-foot", (0.0085, 0.0412, 0.0)),
        mass=33.3,
        standing_height=0.88,
        joints=_CASSIE_MOTORS,
        action_scale=0.5,
        # Its legs are closed loops with stiff springs: they start assembled, and need short substeps.
        reset_scale=(1.0, 1.0),
        sim=SimCfg(dt=0.005, substeps=4, max_contacts=24, max_constraints=128),
        quiet_joints=".*-hip-(roll|yaw)",
        iterations=650,
    ),
    "G1": Legged(
        _robot(
            Menagerie("unitree_g1", "g1.xml"),
            0.79,
            {".*_hip_pitch_joint": -0.2, ".*_knee_joint": 0.42, ".*_ankle_pitch_joint": -0.23},
            # Its pelvis is light, and shakes unless the joints around it are softer and more damped than the others.
            legs=_pd(
                ".*_(hip_.*|knee)_joint|waist_.*",
                {".*_(hip_pitch|knee)_joint": 150.0, ".*_hip_roll_joint|waist_.*": 100.0, ".*_hip_yaw_joint": 75.0},
                {".*_(hip_.*|knee)_joint": 5.0, "waist_.*": 15.0},
            ),
            feet=_pd(".*_ankle_.*", 40.0, 2.0),
            arms=_pd(".*_(shoulder|elbow|wrist)_.*", 40.0, 10.0),
        ),
        trunk="torso_link",
        shins=".*_ankle_roll_link",
        feet=_soles("{}_ankle_roll_link", (0.035, 0.0, -0.035)),
        mass=33.3,
        standing_height=0.76,
        action_scale=0.5,
        reset_scale=(1.0, 1.0),
        quiet_joints=".*_(hip_roll|hip_yaw|shoulder|elbow|wrist).*|waist_.*",
        bends=True,
        iterations=600,
        ppo={"std": 0.36, "desired_kl": 0.04},
    ),
    "Go1": replace(_unitree("go1", "trunk", 12.7, 0.27, (0.0, 0.0, -0.213)), iterations=150),
    "Go2": _unitree("go2", "base", 15.2, 0.272, (-0.002, 0.0, -0.213), 35.0, 1.0),
    "H1": Legged(
        _robot(
            Menagerie("unitree_h1", "h1.xml"),
            1.05,
            {".*_hip_pitch": -0.28, ".*_knee": 0.79, ".*_ankle": -0.52, ".*_shoulder_pitch": 0.28, ".*_elbow": 0.52},
            legs=_pd(".*_(hip_.*|knee)|torso", 200.0, 5.0),
            feet=_pd(".*_ankle", 20.0, 4.0),
            arms=_pd(".*_(shoulder_.*|elbow)", 40.0, 10.0),
        ),
        trunk="torso_link",
        shins=".*_ankle_link",
        feet=_soles("{}_ankle_link", (0.05, 0.0, -0.064)),
        mass=51.4,
        standing_height=0.95,
        action_scale=0.5,
        reset_scale=(1.0, 1.0),
        quiet_joints=".*_(hip_roll|hip_yaw|shoulder_.*|elbow)|torso",
    ),
}


def _rough(name: str, terrain: TerrainCfg | None = None, **own: Any) -> tuple[Legged, TerrainCfg]:
    return replace(LEGGED[name], iterations=None, **own), terrain or mixed_terrain()


ROUGH = {
    "AnymalC": _rough("AnymalC", final_weights={"feet_slide": -5.0, "other_contacts": -5.0}),
    "G1": _rough("G1"),
    "H1": _rough("H1", final_weights={"hurrying": -1.5}),
    "Go1": _rough("Go1", TerrainCfg(terrain_type="generator", max_init_level=5), weights={"other_contacts": -5.0}),
    "Go2": _rough("Go2", mixed_terrain(steps=(0.025, 0.12), boxes=(0.025, 0.1), noise=(0.01, 0.06))),
}
