"""A robot file stepped by us and by plain `mujoco.mj_step`, side by side."""

import mujoco
import numpy as np
import torch

import workbench as wb
from workbench import mdp


def _choice(kind, value):
    return kind(value).name.partition("_")[2].lower()


def cfg_like(model, source, engine, ground=False, **robot):
    """A config that overrides nothing in the file. With `ground`, the scene's plane replaces the file's."""
    option = model.opt
    sim = wb.SimCfg(
        dt=option.timestep,
        gravity=tuple(option.gravity.tolist()),
        integrator=_choice(mujoco.mjtIntegrator, option.integrator),
        cone=_choice(mujoco.mjtCone, option.cone),
        solver=_choice(mujoco.mjtSolver, option.solver),
        impratio=option.impratio,
        iterations=option.iterations,
        ls_iterations=option.ls_iterations,
        contacts=not option.disableflags & mujoco.mjtDisableBit.mjDSBL_CONTACT,
        max_contacts=128,
        max_constraints=512,
        engine=engine,
    )
    terrain = wb.TerrainCfg(friction=model.geom_friction[0, 0]) if ground else None
    assets = {"robot": wb.ArticulationCfg(source=source, self_collisions=True, **robot)}
    actions = {"controls": mdp.ActuatorControlActionCfg(use_default_offset=False)} if model.nu else {}
    scene = wb.SceneCfg(terrain=terrain, env_spacing=3.0, assets=assets)
    return wb.ManagerBasedEnvCfg(decimation=1, episode_length_s=1e4, sim=sim, scene=scene, actions=actions)


def _controls(model, steps, driven):
    """Zero, or a slow wave through the middle half of each control's range."""
    if not driven:
        return np.zeros((steps, model.nu), np.float32)
    low, high = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, (-1.0, 1.0)).T
    phase = np.random.default_rng(0).uniform(0.0, 6.0, model.nu)
    wave = np.sin(phase + 0.05 * np.arange(steps)[:, None])
    return ((low + high) / 2.0 + wave * (high - low) / 4.0).astype(np.float32)


def _started(model, env):
    data = mujoco.MjData(model)
    keys = sorted(range(model.nkey), key=lambda key: model.key(key).name != "home")
    if keys:
        data.qpos = model.key_qpos[keys[0]]
    if model.na:  # servos with a state start where they hold the pose, which MuJoCo leaves to its caller
        data.act = env.buffers["solver/act"].numpy()[-1]
    return data


def differences(env, model, driven, steps=200, resync=None, lift=0.0):
    """For each step, the largest difference in MuJoCo's coordinates, and that in the bodies' positions in Tier 1.

    Every `resync` steps MuJoCo goes on from our state. `lift` is how far above the file's floor ours lies.
    """
    env.reset()
    data, robot, found = _started(model, env), env.scene["robot"], []
    origin = env.scene.env_origins[-1].cpu().numpy() + np.array([0.0, 0.0, lift])
    heights = model.jnt_qposadr[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)] + 2

    def ours(name):
        values = env.buffers[f"solver/{name}"].numpy()[-1].astype(float)
        values[heights if name == "qpos" else []] -= lift
        return values

    for number, ctrl in enumerate(_controls(model, steps, driven)):
        if resync and number and number % resync == 0:
            for name in ("qpos", "qvel", "qacc_warmstart", *["act"] * bool(model.na)):
                setattr(data, name, ours(name))
        data.ctrl = ctrl
        mujoco.mj_step(model, data)
        env.step(torch.tensor(ctrl).expand(env.num_envs, -1))
        mujoco.mj_kinematics(model, data)
        bodies = robot.data.body_link_pose_w.numpy()[-1, :, :3] - origin
        found.append((np.abs(ours("qpos") - data.qpos).max(), np.abs(bodies - data.xpos[1:]).max()))
    assert not data.warning.number.any(), "the file blows up in MuJoCo itself"
    return np.array(found)
