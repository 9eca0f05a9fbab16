"""What a policy of a velocity task has to achieve."""

from functools import partial

from workbench.envs.cfg import MeasureCfg
from workbench.sim.cfg.sensors import HeightScanSensorCfg
from workbench.tasks import measures
from workbench.tasks.legged.description import COMMAND, Legged
from workbench.tasks.measures import measure
from workbench.tasks.terms import bodies
from workbench.terms.entity import SceneEntityCfg


def tracking_measures(planar: float | None, yaw: float | None, falls: float) -> dict[str, MeasureCfg | None]:
    """The arguments are the goals."""
    return {
        "planar_error": measure(measures.planar_error, "m/s", {"command_name": COMMAND}, at_most=planar),
        "yaw_error": measure(measures.yaw_error, "rad/s", {"command_name": COMMAND}, at_most=yaw),
        "falls": measure(measures.failed, "share", over="last", at_most=falls),
    }


def measures_of(legged: Legged) -> dict[str, MeasureCfg | None]:
    is_biped, feet = legged.is_biped, {"sensor_cfg": bodies(list(legged.feet), of="foot_contacts")}
    walking = partial(measure, commands={COMMAND: (0.8 if is_biped else 1.0, 0.0, 0.0)})
    gait = {
        "speed": walking(measures.speed_ahead, "m/s"),
        "foot_down": walking(measures.on_the_ground, "share", feet, at_least=0.45 if is_biped else 0.35, at_most=0.75),
        "foot_lift": walking(measures.foot_lift, "m", feet, over="last", at_least=0.03),
    }
    if is_biped:
        return tracking_measures(0.2, 0.3, 0.05) | {
            **gait,
            "alternating_steps": walking(measures.alternation, "share", feet, over="last", at_least=0.9),
            "step_rate": walking(measures.step_rate, "1/s", feet, at_most=5.0),
            "tilt": walking(
                measures.tilt, "deg", {"asset_cfg": bodies(legged.trunk)} if legged.bends else None, at_most=15.0
            ),
            "drift": measure(measures.planar_speed, "m/s", commands={COMMAND: (0.0, 0.0, 0.0)}, at_most=0.1),
        }
    ground = {"ground": HeightScanSensorCfg(body_names=legged.trunk, size=(0.4, 0.2), resolution=0.2)}
    scan, touches = ({"sensor_cfg": SceneEntityCfg(sensor)} for sensor in ("ground", "other_contacts"))
    return tracking_measures(0.15, 0.2, 0.02) | {
        **gait,
        "slip": walking(measures.slip, "m/s", feet, at_most=0.2),
        "trunk_height": walking(
            measures.trunk_height, "m", scan, sensors=ground, at_least=round(0.85 * legged.standing_height, 3)
        ),
        "other_contact": walking(measures.any_contact, "share", touches, at_most=0.001),
    }


def rough_measures(legged: Legged) -> dict[str, MeasureCfg | None]:
    """The job is to get across. The gait has the goals of flat ground, except that a shin may brush against a step."""
    own = measures_of(legged) | tracking_measures(None, None, 0.15)
    own["terrain_level"] = measure(measures.terrain_level, "of the rows", after_episodes=5, at_least=0.5)
    if touching := own.get("other_contact"):
        touching.at_most = 0.02
    return own
