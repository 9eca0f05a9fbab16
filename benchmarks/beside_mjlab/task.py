"""mjlab's flat velocity task as one of ours. Its robot and all numbers come from what `peer.py describe` wrote."""

import inspect
import json
import math
from pathlib import Path
from typing import Any

import terms

import workbench as wb
from workbench import mdp

# By the name of a foot's site, the pattern of its shapes.
FEET = {
    "Go1": {leg: f"{leg}_foot_collision" for leg in ("FR", "FL", "RR", "RL")},
    "G1": {f"{side}_foot": f"{side}_foot._collision" for side in ("left", "right")},
}


def _scene(folder: Path, theirs: Any, feet: dict[str, str]) -> wb.SceneCfg:
    start = theirs["robot"]["init_state"]
    robot = wb.ArticulationCfg(
        source=str(folder / "robot.xml"),
        init_state=wb.InitialStateCfg(pos=tuple(start["pos"])),  # the pose is the file's keyframe
        frames={foot: wb.FrameCfg(site=foot, geoms=shapes) for foot, shapes in feet.items()},
        self_collisions=True,
        soft_joint_pos_limit_factor=theirs["robot"]["articulation"]["soft_joint_pos_limit_factor"],
    )
    sensors: dict[str, Any] = {name: wb.MjcfSensorCfg(sensor_names=name) for name in theirs["sensors"]}
    sensors["feet"] = wb.ContactSensorCfg(body_names=list(feet), filter=["terrain"], force_threshold=0.0)
    # Nine rays for each foot, where mjlab has five or seven. They start above it, since a sole sinks into the ground.
    grid, above = wb.GridPatternCfg(resolution=0.03, size=(0.06, 0.06)), wb.RayCasterCfg.OffsetCfg(pos=(0.0, 0.0, 0.1))
    for foot in feet:
        sensors[f"under_{foot}"] = wb.RayCasterCfg(body_names=foot, pattern_cfg=grid, offset=above, ray_alignment="yaw")
    if "self_collisions" in theirs["rewards"]:
        sensors["self"] = wb.ContactSensorCfg(filter=["robot"], history_length=4, track_air_time=False)
    return wb.SceneCfg(env_spacing=2.0, assets={"robot": robot}, sensors=sensors)


def _observations(theirs: Any, feet: list[str]) -> dict[str, wb.ObservationGroupCfg]:
    def term(func: Any, **params: Any) -> wb.ObservationTermCfg:
        return wb.ObservationTermCfg(func=func, params=params)

    actor = {
        "base_lin_vel": term(mdp.mjcf_sensor_values, sensor_cfg=wb.SceneEntityCfg("imu_lin_vel")),
        "base_ang_vel": term(mdp.mjcf_sensor_values, sensor_cfg=wb.SceneEntityCfg("imu_ang_vel")),
        "projected_gravity": term(mdp.projected_gravity),
        "joint_pos": term(mdp.joint_pos_rel, biased=True),
        "joint_vel": term(mdp.joint_vel_rel),
        "actions": term(mdp.last_action),
        "command": term(mdp.generated_commands, command_name=terms.COMMAND),
    }
    critic = {name: each.replace() for name, each in actor.items()} | {"joint_pos": term(mdp.joint_pos_rel)}
    critic["foot_heights"] = term(terms.foot_heights, feet=feet)
    critic |= {func.__name__: term(func) for func in (terms.air_times, terms.feet_down, terms.compressed_forces)}
    for name, each in actor.items():
        if noise := theirs["actor"][name]["noise"]:
            each.noise = wb.UniformNoiseCfg(n_min=noise["n_min"], n_max=noise["n_max"])
    return {
        "policy": wb.ObservationGroupCfg(terms=actor, enable_corruption=True),
        "critic": wb.ObservationGroupCfg(terms=critic),
    }


def _reward(name: str, theirs: Any, feet: list[str]) -> wb.RewardTermCfg:
    if name == "dof_pos_limits":
        return wb.RewardTermCfg(func=mdp.joint_pos_limits, weight=theirs["weight"])
    func, params = getattr(terms, name), theirs["params"] | {"feet": feet}
    wanted = inspect.signature(func.__call__ if inspect.isclass(func) else func).parameters
    if "asset_cfg" in wanted:
        params["asset_cfg"] = wb.SceneEntityCfg("robot", body_names=params["asset_cfg"]["body_names"])
    return wb.RewardTermCfg(func=func, weight=theirs["weight"], params={k: params[k] for k in wanted if k in params})


def _event(theirs: Any, feet: dict[str, str]) -> wb.EventTermCfg:
    """Told by its parameters. A function's name is not among the settings."""
    params = {name: value for name, value in theirs["params"].items() if name != "asset_cfg"}
    if "pose_range" in params:
        func = mdp.reset_root_state_uniform
    elif "position_range" in params:
        func = mdp.reset_joints_by_offset
    elif "velocity_range" in params:
        func = mdp.push_by_setting_velocity
    elif "bias_range" in params:
        func = mdp.randomize_encoder_bias
    elif params["operation"] == "add":
        trunk = wb.SceneEntityCfg("robot", body_names=theirs["params"]["asset_cfg"]["body_names"])
        ranges = dict(zip("xyz", params["ranges"].values(), strict=True))
        func, params = mdp.randomize_rigid_body_com, {"asset_cfg": trunk, "com_range": ranges}
    else:
        func, drawn = mdp.randomize_model_field, {"distribution_params": params["ranges"], "operation": "abs"}
        drawn |= {"distribution": params.get("distribution", "uniform"), "axes": params.get("axes", [0]), "per": "env"}
        params = {"field": "geom_friction", "names": list(feet.values()), **drawn}
    return wb.EventTermCfg(func=func, mode=theirs["mode"], interval_range_s=theirs["interval_range_s"], params=params)


def _picked(settings: dict[str, Any], names: str) -> dict[str, Any]:
    return {name: settings[name] for name in names.split()}


def _agent(theirs: Any) -> wb.PpoCfg:
    agent = wb.PpoCfg(hidden=tuple(theirs["actor"]["hidden_dims"]), num_steps_per_env=theirs["num_steps_per_env"])
    agent.actor.obs_normalization = agent.critic.obs_normalization = theirs["actor"]["obs_normalization"]
    agent.algorithm = agent.algorithm.replace(
        **_picked(theirs["algorithm"], "num_learning_epochs num_mini_batches entropy_coef gamma desired_kl")
    )
    return agent


def task_cfg(robot: str, folder: Path) -> wb.ManagerBasedEnvCfg:
    theirs, feet = json.loads((folder / "settings.json").read_text(encoding="utf-8")), FEET[robot]
    solver, twist = theirs["sim"]["mujoco"], theirs["commands"][terms.COMMAND]
    command = mdp.UniformVelocityCommandCfg(
        ranges=mdp.UniformVelocityCommandCfg.Ranges(**twist["ranges"]),
        **_picked(twist, "resampling_time_range heading_command heading_control_stiffness"),
        **_picked(twist, "rel_standing_envs rel_heading_envs"),
    )
    return wb.ManagerBasedEnvCfg(
        decimation=theirs["decimation"],
        episode_length_s=20.0,
        sim=wb.SimCfg(
            dt=solver["timestep"],
            max_contacts=48,
            max_constraints=theirs["sim"]["njmax"],
            **_picked(solver, "integrator cone impratio solver iterations ls_iterations"),
        ),
        scene=_scene(folder, theirs, feet),
        agent=_agent(theirs["agent"]),
        commands={terms.COMMAND: command},
        actions={"joint_pos": mdp.JointPositionActionCfg(scale=theirs["actions"]["joint_pos"]["scale"])},
        observations=_observations(theirs, list(feet)),
        # mjlab does not run a term whose weight is 0.
        rewards={name: _reward(name, term, list(feet)) for name, term in theirs["rewards"].items() if term["weight"]},
        terminations={
            "time_out": wb.TerminationTermCfg(func=mdp.time_out, time_out=True),
            "fell_over": wb.TerminationTermCfg(func=mdp.bad_orientation, params={"limit_angle": math.radians(70.0)}),
        },
        events={name: _event(term, feet) for name, term in theirs["events"].items()},
    )
