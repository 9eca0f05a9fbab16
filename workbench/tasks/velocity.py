"""Legged robots that follow a velocity command, on flat or rough ground."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from workbench import mdp, terrains
from workbench.envs.agent import PpoCfg
from workbench.envs.cfg import ManagerBasedEnvCfg, MeasureCfg
from workbench.mdp.common import Range
from workbench.sim.cfg.assets import ArticulationCfg, FrameCfg
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.sensors import ContactSensorCfg, HeightScanSensorCfg, JointWrenchSensorCfg, SensorBaseCfg
from workbench.sim.cfg.simulation import SimCfg
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.tasks import measures
from workbench.tasks.measures import measure
from workbench.tasks.terms import at, bodies, end_on, joints, observe, ppo, reward, time_out
from workbench.terms.cfg import (
    CurriculumTermCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    RewardTermCfg,
    TerminationTermCfg,
)
from workbench.terms.entity import SceneEntityCfg

COMMAND = "base_velocity"


@dataclass(frozen=True)
class Legged:
    """What differs between the robots. `weights` replaces those of the reward terms that it names."""

    robot: ArticulationCfg
    trunk: str
    # The file's bodies that the feet are on, and the feet as frames.
    shins: str
    feet: dict[str, FrameCfg]
    # Of a quadruped's trunk, when it stands at its default pose [m].
    standing_height: float = 0.0
    joints: str = ".*"
    action_scale: float = 0.25
    # Joints start at their defaults times a factor from this range.
    reset_scale: tuple[float, float] = (0.5, 1.5)
    # For a biped: the joints that should stay near their defaults.
    quiet_joints: str | None = None
    weights: dict[str, float] = field(default_factory=dict)
    sim: SimCfg = field(default_factory=lambda: SimCfg(dt=0.005, max_contacts=32, max_constraints=192))


def _observations(legged: Legged) -> dict[str, ObservationTermCfg | None]:
    driven = joints(legged.joints)
    return {
        "base_lin_vel": observe(mdp.base_lin_vel, noise=0.1),
        "base_ang_vel": observe(mdp.base_ang_vel, noise=0.2),
        "projected_gravity": observe(mdp.projected_gravity, noise=0.05),
        "velocity_commands": observe(mdp.generated_commands, command_name=COMMAND),
        "joint_pos": observe(mdp.joint_pos_rel, noise=0.01, asset_cfg=driven),
        "joint_vel": observe(mdp.joint_vel_rel, noise=1.5, asset_cfg=driven),
        "actions": observe(mdp.last_action),
    }


def _rewards(legged: Legged) -> dict[str, RewardTermCfg | None]:
    driven, feet = joints(legged.joints), bodies(list(legged.feet), of="foot_contacts")
    terms = {
        "track_lin_vel_xy_exp": reward(mdp.track_lin_vel_xy_exp, 1.5, std=0.5, command_name=COMMAND),
        "track_ang_vel_z_exp": reward(mdp.track_ang_vel_z_exp, 0.75, std=0.5, command_name=COMMAND),
        "lin_vel_z_l2": reward(mdp.lin_vel_z_l2, -2.0),
        "ang_vel_xy_l2": reward(mdp.ang_vel_xy_l2, -0.05),
        "dof_torques_l2": reward(mdp.joint_torques_l2, -2e-4, asset_cfg=driven),
        "dof_acc_l2": reward(mdp.joint_acc_l2, -2.5e-7, asset_cfg=driven),
        "action_rate_l2": reward(mdp.action_rate_l2, -0.01),
        "feet_air_time": reward(mdp.feet_air_time, 0.25, threshold=0.5, sensor_cfg=feet, command_name=COMMAND),
        "flat_orientation_l2": reward(mdp.flat_orientation_l2, -2.5),
        "dof_pos_limits": reward(mdp.joint_pos_limits, 0.0, asset_cfg=driven),
    }
    if legged.quiet_joints is not None:
        terms |= {
            "track_lin_vel_xy_exp": reward(mdp.track_lin_vel_xy_yaw_frame_exp, 1.0, std=0.5, command_name=COMMAND),
            "track_ang_vel_z_exp": reward(mdp.track_ang_vel_z_world_exp, 1.0, std=0.5, command_name=COMMAND),
            "feet_air_time": reward(
                mdp.feet_air_time_positive_biped, 0.75, threshold=0.4, sensor_cfg=feet, command_name=COMMAND
            ),
            "feet_slide": reward(mdp.feet_slide, -0.1, sensor_cfg=feet, asset_cfg=bodies(list(legged.feet))),
            "joint_deviation": reward(mdp.joint_deviation_l1, -0.1, asset_cfg=joints(legged.quiet_joints)),
            "terminating": reward(mdp.is_terminated, -200.0),
        }
    return {name: term.replace(weight=legged.weights.get(name, term.weight)) for name, term in terms.items()}


def velocity_command() -> mdp.UniformVelocityCommandCfg:
    ranges = mdp.UniformVelocityCommandCfg.Ranges(
        lin_vel_x=(-1.0, 1.0), lin_vel_y=(-1.0, 1.0), ang_vel_z=(-1.0, 1.0), heading=(-math.pi, math.pi)
    )
    return mdp.UniformVelocityCommandCfg(
        resampling_time_range=(10.0, 10.0),
        ranges=ranges,
        heading_command=True,
        heading_control_stiffness=0.5,
        rel_standing_envs=0.02,
    )


def tracking_measures(planar: float, yaw: float, falls: float) -> dict[str, MeasureCfg | None]:
    """The arguments are the goals."""
    return {
        "planar_error": measure(measures.planar_error, "m/s", {"command_name": COMMAND}, at_most=planar),
        "yaw_error": measure(measures.yaw_error, "rad/s", {"command_name": COMMAND}, at_most=yaw),
        "falls": measure(measures.failed, "share", over="last", at_most=falls),
    }


def _measures(legged: Legged) -> dict[str, MeasureCfg | None]:
    is_biped, feet = legged.quiet_joints is not None, {"sensor_cfg": bodies(list(legged.feet), of="foot_contacts")}
    walking = partial(measure, commands={COMMAND: (0.8 if is_biped else 1.0, 0.0, 0.0)})
    gait = {
        "speed": walking(measures.speed_ahead, "m/s"),
        "foot_down": walking(measures.on_the_ground, "share", feet, at_least=0.45 if is_biped else 0.35, at_most=0.75),
    }
    if is_biped:
        return tracking_measures(0.2, 0.3, 0.05) | {
            **gait,
            "alternating_steps": walking(measures.alternation, "share", feet, over="last", at_least=0.9),
            "tilt": walking(measures.tilt, "deg", at_most=15.0),
            "drift": measure(measures.planar_speed, "m/s", commands={COMMAND: (0.0, 0.0, 0.0)}, at_most=0.1),
        }
    ground = {"ground": HeightScanSensorCfg(body_names=legged.trunk, size=(0.4, 0.2), resolution=0.2)}
    others = {"other_contacts": ContactSensorCfg(body_names=f"(?!({'|'.join(legged.feet)})$).*")}
    scan, touches = ({"sensor_cfg": SceneEntityCfg(*sensor)} for sensor in (ground, others))
    return tracking_measures(0.15, 0.2, 0.02) | {
        **gait,
        "foot_lift": walking(measures.foot_lift, "m", feet, over="last", at_least=0.03),
        "slip": walking(measures.slip, "m/s", feet, at_most=0.2),
        "trunk_height": walking(
            measures.trunk_height, "m", scan, sensors=ground, at_least=round(0.85 * legged.standing_height, 3)
        ),
        "other_contact": walking(measures.any_contact, "share", touches, sensors=others, at_most=0.001),
    }


def flat_cfg(legged: Legged) -> ManagerBasedEnvCfg:
    half, trunk = (-0.5, 0.5), bodies(legged.trunk)
    sensors: dict[str, SensorBaseCfg] = {
        "contacts": ContactSensorCfg(body_names=[legged.trunk, legged.shins], history_length=3, include_frames=True),
        "foot_contacts": ContactSensorCfg(body_names=list(legged.feet)),
    }
    robot = legged.robot.replace(frames=legged.feet)
    push = at("interval", mdp.push_by_setting_velocity, velocity_range={"x": half, "y": half})
    cfg = ManagerBasedEnvCfg(
        decimation=4,
        episode_length_s=20.0,
        sim=legged.sim,
        scene=SceneCfg(env_spacing=2.5, assets={"robot": robot}, sensors=sensors),
        agent=ppo(300, 24, (128, 128, 128), normalize=False),
        measures=_measures(legged),
        commands={COMMAND: velocity_command()},
        actions={"joint_pos": mdp.JointPositionActionCfg(joint_names=legged.joints, scale=legged.action_scale)},
        observations={"policy": ObservationGroupCfg(terms=_observations(legged), enable_corruption=True)},
        rewards=_rewards(legged),
        terminations={
            "time_out": time_out(),
            "base_contact": end_on(mdp.illegal_contact, threshold=1.0, sensor_cfg=bodies(legged.trunk, of="contacts")),
        },
        events={
            "friction": at("startup", mdp.randomize_rigid_body_material, static_friction_range=(0.8, 0.8)),
            "trunk_mass": at(
                "startup",
                mdp.randomize_rigid_body_mass,
                asset_cfg=trunk,
                mass_distribution_params=(0.8, 1.25),
                operation="scale",
                distribution="log_uniform",
            ),
            "trunk_com": at(
                "startup",
                mdp.randomize_rigid_body_com,
                asset_cfg=trunk,
                com_range={"x": (-0.05, 0.05), "y": (-0.05, 0.05), "z": (-0.01, 0.01)},
            ),
            "reset_base": at(
                "reset",
                mdp.reset_root_state_uniform,
                pose_range={"x": half, "y": half, "yaw": (-math.pi, math.pi)},
                velocity_range=dict.fromkeys(("x", "y", "z", "roll", "pitch", "yaw"), half),
            ),
            "reset_joints": at(
                "reset",
                mdp.reset_joints_by_scale,
                position_range=legged.reset_scale,
                velocity_range=(0.0, 0.0),
                asset_cfg=joints(legged.joints),
            ),
            "push": push.replace(interval_range_s=(10.0, 15.0)),
        },
    )
    if legged.quiet_joints is not None:
        # A biped can lie on its arms or knees with its trunk clear of the ground.
        cfg.terminations["fell_over"] = end_on(mdp.bad_orientation, limit_angle=1.0)
    return cfg.replace()  # a copy, which shares nothing with `legged`


def mixed_terrain(steps: Range = (0.05, 0.23), boxes: Range = (0.05, 0.2), noise: Range = (0.02, 0.1)) -> TerrainCfg:
    """Isaac Lab's rough terrain, with half as many columns. The ranges are heights in metres."""
    stairs: dict[str, Any] = {"step_height_range": steps, "platform_width": 3.0, "border_width": 1.0}
    slope: dict[str, Any] = {"platform_width": 2.0, "border_width": 0.25}
    kinds: dict[str, terrains.SubTerrainBaseCfg | None] = {
        "pyramid_stairs": terrains.MeshPyramidStairsTerrainCfg(proportion=0.2, **stairs),
        "pyramid_stairs_inv": terrains.MeshInvertedPyramidStairsTerrainCfg(proportion=0.2, **stairs),
        "boxes": terrains.MeshRandomGridTerrainCfg(proportion=0.2, grid_height_range=boxes, platform_width=2.0),
        "random_rough": terrains.HfRandomUniformTerrainCfg(
            proportion=0.2, noise_range=noise, noise_step=noise[0], border_width=0.25
        ),
        "hf_pyramid_slope": terrains.HfPyramidSlopedTerrainCfg(proportion=0.1, **slope),
        "hf_pyramid_slope_inv": terrains.HfInvertedPyramidSlopedTerrainCfg(proportion=0.1, **slope),
    }
    return TerrainCfg(terrain_type="generator", max_init_level=5, sub_terrains=kinds)


@dataclass(frozen=True)
class Rough:
    """What differs between the robots on rough ground. `weights` are laid over those of the flat task."""

    terrain: TerrainCfg
    weights: dict[str, float]


def rough_cfg(legged: Legged, rough: Rough) -> ManagerBasedEnvCfg:
    """With a height scan, a terrain curriculum, and a critic that sees clean values and the feet's loads."""
    cfg = flat_cfg(replace(legged, weights=legged.weights | rough.weights))
    cfg.sim.max_contacts, cfg.sim.max_constraints = 96, 512
    cfg.scene.terrain, cfg.agent = rough.terrain, PpoCfg()
    cfg.measures["falls"] = measure(measures.failed, "share", over="last", at_most=0.15)
    cfg.measures["terrain_level"] = measure(measures.terrain_level, "of the rows", after_episodes=5, at_least=0.5)
    cfg.scene.sensors["scanner"] = HeightScanSensorCfg(body_names=legged.trunk)
    cfg.scene.sensors["feet"] = JointWrenchSensorCfg(body_names=legged.shins)
    terms = _observations(legged)
    terms["height_scan"] = observe(mdp.height_scan, noise=0.1, sensor_cfg=SceneEntityCfg("scanner")).replace(
        clip=(-1.0, 1.0)
    )
    privileged = {
        "feet_wrench": observe(mdp.body_incoming_wrench, scale=0.01, sensor_cfg=SceneEntityCfg("feet")),
        "joint_effort": observe(mdp.joint_effort, scale=0.05, asset_cfg=joints(legged.joints)),
    }
    cfg.observations = {
        "policy": ObservationGroupCfg(terms=terms, enable_corruption=True),
        "critic": ObservationGroupCfg(terms={**terms, **privileged}),
    }
    if legged.quiet_joints is not None:
        # A biped takes stairs forwards.
        command = cfg.commands[COMMAND] = velocity_command()
        command.ranges.lin_vel_x, command.ranges.lin_vel_y = (0.0, 1.0), (0.0, 0.0)
    cfg.terminations["out_of_bounds"] = TerminationTermCfg(func=mdp.terrain_out_of_bounds, time_out=True)
    cfg.curriculum["terrain_levels"] = CurriculumTermCfg(func=mdp.terrain_levels_vel)
    return cfg.replace()
