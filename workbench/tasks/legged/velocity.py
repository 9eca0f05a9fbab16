"""Legged robots that follow a velocity command, on flat or rough ground."""

import math
from typing import Any

from workbench import mdp, terrains
from workbench.envs.cfg import ManagerBasedEnvCfg
from workbench.mdp.common import Range
from workbench.sim.cfg.scene import SceneCfg
from workbench.sim.cfg.sensors import ContactSensorCfg, HeightScanSensorCfg, JointWrenchSensorCfg, SensorBaseCfg
from workbench.sim.cfg.terrain import TerrainCfg
from workbench.tasks.legged import gait
from workbench.tasks.legged.description import COMMAND, Legged
from workbench.tasks.legged.goals import measures_of, rough_measures
from workbench.tasks.legged.rewards import rewards_of
from workbench.tasks.terms import at, bodies, end_on, joints, observe, ppo, time_out, weight_after
from workbench.terms.cfg import (
    CurriculumTermCfg,
    ObservationGroupCfg,
    ObservationTermCfg,
    TerminationTermCfg,
)
from workbench.terms.entity import SceneEntityCfg

Terms = dict[str, ObservationTermCfg | None]
_STEPS_PER_ITERATION = 24
# Bipeds, and all robots on rough ground, need many updates more than they need large batches.
_FEWER_ENVS = 2048
# In a run longer than `_SHORT_RUN` iterations, a quadruped's fine for sliding rises after this share of the run.
# So high a fine from the start would keep the robot still.
_SHORT_RUN, _WALKS_AFTER, _LATER_SLIDE = 150, 0.6, -3.0
# A biped's fine for short strides rises after this many iterations. Until then it needs them to catch its falls.
_STANDS_AFTER, _LATER_HURRY = 200, -0.5
_LIFT_ON_STAIRS = 0.12  # of a biped's feet [m]


def _observations(legged: Legged) -> Terms:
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


def groups_of(legged: Legged, seen: Terms, privileged: Terms) -> dict[str, ObservationGroupCfg | None]:
    """The critic sees what the actor does, without noise, and then what no real robot knows."""
    privileged = privileged | {
        "joint_effort": observe(mdp.joint_effort, scale=0.05, asset_cfg=joints(legged.joints)),
        "feet_state": observe(gait.feet_state, **legged.selecting_feet()),
    }
    clean = {name: term and term.replace() for name, term in seen.items()}
    return {
        "policy": ObservationGroupCfg(terms=seen, enable_corruption=True),
        "critic": ObservationGroupCfg(terms=clean | privileged),
    }


def _plan_training(cfg: ManagerBasedEnvCfg, legged: Legged, iterations: int, hidden: tuple[int, ...]) -> None:
    # The same noise in a joint target moves the foot of a longer leg further [rad].
    noise = min(0.13 / math.sqrt(legged.standing_height), 0.25)
    settings: dict[str, Any] = {"std": round(noise / legged.action_scale, 2), "gamma": 0.98}
    settings["entropy_coef"], settings["desired_kl"] = (0.002, 0.03) if legged.is_biped else (0.005, 0.02)
    cfg.agent = ppo(iterations, _STEPS_PER_ITERATION, hidden, **settings | legged.ppo)
    cfg.agent.max_envs = _FEWER_ENVS if legged.is_biped else None
    if legged.is_biped:
        cfg.curriculum["hurrying"] = weight_after(_STANDS_AFTER * _STEPS_PER_ITERATION, "hurrying", _LATER_HURRY)
    elif iterations > _SHORT_RUN:
        steps = round(_WALKS_AFTER * iterations) * _STEPS_PER_ITERATION
        cfg.curriculum["feet_slide"] = weight_after(steps, "feet_slide", _LATER_SLIDE)
    if legged.final_weights:
        cfg.agent.max_iterations += iterations // 4
    for name, weight in legged.final_weights.items():
        cfg.curriculum[f"final_{name}"] = weight_after(iterations * _STEPS_PER_ITERATION, name, weight)


def velocity_command() -> mdp.UniformVelocityCommandCfg:
    ranges = mdp.UniformVelocityCommandCfg.Ranges(
        lin_vel_x=(-1.0, 1.0), lin_vel_y=(-1.0, 1.0), ang_vel_z=(-1.0, 1.0), heading=(-math.pi, math.pi)
    )
    return mdp.UniformVelocityCommandCfg(
        resampling_time_range=(10.0, 10.0),
        ranges=ranges,
        heading_command=True,
        heading_control_stiffness=0.5,
        rel_standing_envs=0.05,
    )


def flat_cfg(legged: Legged) -> ManagerBasedEnvCfg:
    half, trunk = (-0.5, 0.5), bodies(legged.trunk)
    sensors: dict[str, SensorBaseCfg] = {
        "contacts": ContactSensorCfg(body_names=[legged.trunk, legged.shins], history_length=3, include_frames=True),
        "foot_contacts": ContactSensorCfg(body_names=list(legged.feet)),
        "other_contacts": ContactSensorCfg(body_names=f"(?!({'|'.join(legged.feet)})$).*"),
    }
    robot = legged.robot.replace(frames=legged.feet)
    for drive in robot.actuators.values():
        drive.max_delay = 2
    push = at("interval", mdp.push_by_setting_velocity, velocity_range={"x": half, "y": half})
    cfg = ManagerBasedEnvCfg(
        decimation=4,
        episode_length_s=20.0,
        sim=legged.sim,
        scene=SceneCfg(env_spacing=2.5, assets={"robot": robot}, sensors=sensors),
        measures=measures_of(legged),
        commands={COMMAND: velocity_command()},
        actions={"joint_pos": mdp.JointPositionActionCfg(joint_names=legged.joints, scale=legged.action_scale)},
        observations=groups_of(legged, _observations(legged), {}),
        rewards=rewards_of(legged),
        terminations={
            "time_out": time_out(),
            "base_contact": end_on(mdp.illegal_contact, threshold=1.0, sensor_cfg=bodies(legged.trunk, of="contacts")),
        },
        events={
            "friction": at("startup", mdp.randomize_rigid_body_material, static_friction_range=(0.5, 1.25)),
            "gains": at(
                "startup",
                mdp.randomize_actuator_gains,
                asset_cfg=joints(legged.joints),
                stiffness_distribution_params=(0.9, 1.1),
                damping_distribution_params=(0.9, 1.1),
                operation="scale",
            ),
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
    if legged.is_biped:
        # A biped can lie on its arms or knees with its trunk clear of the ground.
        cfg.terminations["fell_over"] = end_on(mdp.bad_orientation, limit_angle=1.0)
        # It also has to learn to stand still, which a quadruped does by itself.
        cfg.commands[COMMAND] = velocity_command().replace(rel_standing_envs=0.15)
    _plan_training(cfg, legged, legged.iterations or (500 if legged.is_biped else 250), (128, 128, 128))
    return cfg.replace()  # a copy, which shares nothing with `legged`


def onboard_cfg(legged: Legged) -> ManagerBasedEnvCfg:
    """The actor sees only what a real robot measures. It has to infer its linear velocity from the last five steps."""
    cfg = flat_cfg(legged)
    seen: Any = cfg.observations["policy"]
    del seen.terms["base_lin_vel"]
    seen.history_length = 5
    cfg.agent.max_iterations *= 2
    return cfg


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


def rough_cfg(legged: Legged, terrain: TerrainCfg) -> ManagerBasedEnvCfg:
    """With a height scan and a terrain curriculum. The critic also sees the feet's loads."""
    cfg = flat_cfg(legged)
    for name, share in (("flat_orientation_l2", 1.0 if legged.is_biped else 0.1), ("lin_vel_z_l2", 0.5)):
        term: Any = cfg.rewards[name]
        term.weight *= share
    cfg.sim.max_contacts, cfg.sim.max_constraints = 96, 512
    cfg.scene.terrain, cfg.measures = terrain, rough_measures(legged)
    _plan_training(cfg, legged, legged.iterations or (1000 if legged.is_biped else 600), (256, 128, 128))
    cfg.agent.max_envs = _FEWER_ENVS
    cfg.scene.sensors["scanner"] = HeightScanSensorCfg(body_names=legged.trunk)
    cfg.scene.sensors["feet"] = JointWrenchSensorCfg(body_names=legged.shins)
    terms = _observations(legged)
    terms["height_scan"] = observe(mdp.height_scan, noise=0.1, sensor_cfg=SceneEntityCfg("scanner")).replace(
        clip=(-1.0, 1.0)
    )
    wrench = observe(mdp.body_incoming_wrench, scale=0.01, sensor_cfg=SceneEntityCfg("feet"))
    cfg.observations = groups_of(legged, terms, {"feet_wrench": wrench})
    if legged.is_biped:
        # A biped takes stairs forwards.
        command: Any = cfg.commands[COMMAND]
        command.ranges.lin_vel_x, command.ranges.lin_vel_y = (0.0, 1.0), (0.0, 0.0)
        stepping: Any = cfg.rewards["stepping"]
        stepping.params["lift"] = _LIFT_ON_STAIRS
    cfg.terminations["out_of_bounds"] = TerminationTermCfg(func=mdp.terrain_out_of_bounds, time_out=True)
    cfg.curriculum = {"terrain_levels": CurriculumTermCfg(func=mdp.terrain_levels_vel), **cfg.curriculum}
    return cfg.replace()
