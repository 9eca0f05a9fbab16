"""The scene of the golden file, whose state the tests set instead of simulating it."""

import zlib

import torch

import workbench as wb
from workbench import math, mdp

_XML = """
<mujoco><worldbody><body name="body_0" pos="0 0 1"><freejoint/><geom size="0.1"/>
  <body name="body_1" pos="0.3 0 0"><joint name="joint_0" axis="1 0 0"/><joint name="joint_1" axis="0 1 0"/>
    <geom size="0.1"/></body>
  <body name="body_2" pos="0 0.3 0"><joint name="joint_2" axis="1 0 0"/><joint name="joint_3" axis="0 1 0"/>
    <geom size="0.1"/></body>
  <body name="body_3" pos="0 0 0.3"><joint name="joint_4"/><geom size="0.1"/></body>
</body></worldbody></mujoco>
"""


def scripted_cfg(state):
    """A config with the sizes, sensors, actions and commands of a golden file's `state`."""
    terrain = wb.TerrainCfg(**{**state["terrain"], "size": tuple(state["terrain"]["size"])}, resolution=0.5)
    robot = wb.ArticulationCfg(source=_XML, actuators={"all": wb.ImplicitActuatorCfg(stiffness=10.0, damping=1.0)})
    history = len(state["contact_sensor"]["net_forces_w_history"][0])
    sensors = {
        "contact_sensor": wb.ContactSensorCfg(history_length=history),
        "joint_wrench_sensor": wb.JointWrenchSensorCfg(),
        "scanner": wb.HeightScanSensorCfg(body_names="body_0", size=(0.2, 0.1)),
    }
    cfg = wb.ManagerBasedEnvCfg(
        decimation=state["decimation"],
        episode_length_s=state["max_episode_length_s"],
        sim=wb.SimCfg(dt=state["physics_dt"], gravity=tuple(state["gravity_w"])),
        scene=wb.SceneCfg(num_envs=state["num_envs"], terrain=terrain, assets={"robot": robot}, sensors=sensors),
    )
    joints = list(state["joint_names"])
    for name, width in state["action_term_dims"].items():
        cfg.actions[name], joints = mdp.JointEffortActionCfg(joint_names=joints[:width]), joints[width:]
    for name, term in state["command_terms"].items():
        kind, own = mdp.UniformVelocityCommandCfg, {}
        if "body_id" in term:
            kind, own = mdp.UniformPoseCommandCfg, {key: value for key, value in term.items() if key != "body_id"}
            own["body_name"] = state["body_names"][term["body_id"]]
        cfg.commands[name] = kind(resampling_time_range=(1.0, 1.0), ranges=kind.Ranges(), **own)
    return cfg


def put(env, name, values):
    """Set a buffer without the kinematics or the solver following."""
    tensor = env.buffers[name].tensor
    tensor.copy_(torch.as_tensor(values).to(tensor.dtype))
    env.scene.runtime.version += 1


def scramble(env, seed):
    """Random values in everything that terms read."""
    for name, buffer in env.buffers.items():
        generator = torch.Generator().manual_seed(zlib.crc32(name.encode(), seed))  # whichever other buffers there are
        field, noise = name.rpartition("/")[2], torch.randn(buffer.shape, generator=generator)
        if field.endswith("link_pose_w") or (field == "published" and noise.shape[1] == 7):
            put(env, name, torch.cat([3.0 * noise[..., :3], math.normalize(noise[..., 3:])], dim=-1))
        elif field == "soft_joint_pos_limits":
            put(env, name, (noise.abs() + 0.8) * torch.tensor([-1.0, 1.0]))
        elif field == "time_left" or (field.endswith("_time") and buffer.tier == 1):
            put(env, name, (0.03 * noise).clamp(min=0.0))
        elif field in ("episode_length", "command_counter"):
            put(env, name, (noise.abs() * (1000 if field == "episode_length" else 2)).long())
        elif field == "soft_joint_vel_limits":
            put(env, name, noise.abs() + 1.0)
        elif field in ("terminated", "time_outs", "reset_mask") or name == "termination/values":
            put(env, name, noise > 0.0)
        elif field in (
            "published",
            "action",
            "prev_action",
            "env_origins",
            "default_joint_pos",
            "default_joint_vel",
        ) or (buffer.tier == 1 and buffer.role == "state"):
            put(env, name, noise)
    applied, computed = (env.buffers[f"robot/{kind}_torque"].tensor for kind in ("applied", "computed"))
    applied[::2] = computed[::2]


def with_entities(params):
    return {name: wb.SceneEntityCfg(**value) if name.endswith("_cfg") else value for name, value in params.items()}
