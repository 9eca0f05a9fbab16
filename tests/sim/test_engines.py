"""The two engines: threads, repeatability, per-env values, sensors, and one env as plain MuJoCo."""

import subprocess
import sys
import threading

import mujoco
import numpy as np
import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import Event, box_cfg, busy_cfg, close, random_actions, sliders_cfg, step
from support.paths import ROOT


def on(engine, cfg, **sim):
    cfg = wb.task_cfg(cfg) if isinstance(cfg, str) else cfg
    return cfg.replace(sim=cfg.sim.replace(engine=engine, **sim))


def rollout(env, steps):
    return [env.step(action)[:4] for action in random_actions(env, steps)]


def test_a_cpu_run_is_the_same_bit_for_bit_on_any_number_of_threads():
    runs = []
    for threads in (1, 2, 5):
        with wb.make(on("c", busy_cfg(), threads=threads), num_envs=9, device="cpu") as env:
            runs.append(rollout(env, 60))
    torch.testing.assert_close(runs[1:], runs[:1] * 2, rtol=0, atol=0)


def test_a_deterministic_gpu_run_repeats_exactly(make, on_gpu):
    first, second = (rollout(make(on("warp", "Ant", deterministic=True), 4096), 200) for _ in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_the_c_engine_is_the_cpus_default_and_does_not_load_mujoco_warp_or_write_a_log(tmp_path):
    code = """
import sys, torch, warnings, workbench as wb
warnings.simplefilter("ignore")
env = wb.make("Ant", num_envs=2, device="cpu")
env.scene["robot"].write_joint_velocity_to_sim_index(1e20)
for _ in range(3):
    env.step(torch.zeros(2, 8))
assert len(env.graphs) == 1 and "mujoco_warp" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (list(tmp_path.iterdir()), "WARNING" in done.stdout + done.stderr) == ([], False)


def test_other_threads_run_while_the_c_engine_steps():
    """With a switch interval of an hour, the other thread gets to run only while this one has let go of the lock."""
    with wb.make(on("c", "Ant", substeps=200, threads=1), num_envs=32, device="cpu") as env:
        step(env, 2)
        clock, seen, done = env.buffers["solver/time"].torch.numpy()[:, 0], set(), threading.Event()

        def watch():
            while not done.wait(1e-4):
                seen.add(len(set(clock.round(6))))

        interval, watcher = sys.getswitchinterval(), threading.Thread(target=watch)
        sys.setswitchinterval(3600.0)
        try:
            watcher.start()
            step(env, 3)
        finally:
            done.set()
            sys.setswitchinterval(interval)
            watcher.join()
    assert 2 in seen  # some envs had taken the physics step, and others had not


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 1e20])
def test_a_bad_number_spoils_its_own_env_alone_until_that_is_reset(make, engine, value):
    env, sound = (make(on(engine, "Ant").replace(terminations={})) for _ in range(2))
    watch = wb.NanWatch(env)
    env.scene["robot"].write_joint_velocity_to_sim_index([[value] * 8], env_ids=[1])
    ours, theirs = (step(each, 2)[0]["policy"] for each in (env, sound))
    assert watch.report().env == 1 and not ours[1].isfinite().all()
    close(ours[[0, 2, 3]], theirs[[0, 2, 3]], atol=1e-3)
    env.reset([1])
    assert step(env, 2)[0]["policy"].isfinite().all()


def randomised(engine):
    cfg = on(engine, "Ant").replace(decimation=1, terminations={})
    cfg.scene.assets["robot"].actuators["legs"].stiffness = 2.0
    cfg.scene.sensors |= {"touch": wb.ContactSensorCfg(), "loads": wb.JointWrenchSensorCfg()}
    scale = {"operation": "scale"}
    for func, params in {
        mdp.randomize_rigid_body_mass: {"mass_distribution_params": (0.5, 2.0), **scale},
        mdp.randomize_rigid_body_com: {"com_range": {"x": (-0.1, 0.1), "z": (0.0, 0.1)}},
        mdp.randomize_rigid_body_material: {"static_friction_range": (0.2, 0.6)},
        mdp.randomize_actuator_gains: {"stiffness_distribution_params": (0.5, 2.0), **scale},
    }.items():
        cfg.events[func.__name__] = Event(func=func, mode="reset", params=params)
    return cfg


def recompiled(env, index):
    """The Ant's own XML, with the values that Tier 1 shows for one env written into it."""
    data, spec = env.scene["robot"].data, mujoco.MjSpec.from_string(env.cfg.scene.assets["robot"].source)
    spec.option.timestep, spec.option.integrator = env.physics_dt, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for k, body in enumerate(spec.bodies[1:]):
        inertia = data.body_inertia.numpy()[index, k]
        body.explicitinertial, body.mass = True, data.body_mass.numpy()[index, k]
        body.ipos, body.fullinertia = (
            data.body_com_pos_b.numpy()[index, k],
            inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]],
        )
    for geom, friction in zip(spec.geoms, data.shape_friction.numpy()[index], strict=True):
        geom.friction[0] = friction
    for joint, stiffness in zip(spec.joints[1:], data.joint_stiffness.numpy()[index], strict=True):
        joint.armature, joint.damping[0] = 0.05, 0.0
        spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position(kp=stiffness, kv=0.1)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), margin=0, friction=(0.01, 0.005, 1e-4))
    return spec.compile()


def test_a_randomised_env_moves_like_a_file_with_its_values(make, engine):
    env = make(randomised(engine))
    env.reset()
    robot = env.scene["robot"]
    skewed = robot.data.body_inertia.torch.clone()
    skewed[2, 0] += torch.tensor([[0.004, 0.003, 0.0], [0.003, 0.002, -0.002], [0.0, -0.002, 0.0]], device=env.device)
    robot.data.body_inertia.assign(skewed)
    robot.write_root_velocity_to_sim_index([0.5, 0.0, 0.0, 1.0, -2.0, 3.0])
    model, start = recompiled(env, 2), env.scene.to_mujoco(2)[1]
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.ctrl = start.qpos, start.qvel, robot.data.default_joint_pos.numpy()[2]
    mujoco.mj_step(model, data, 60)
    step(env, 60)
    assert data.ncon
    close(env.scene.to_mujoco(2)[1].qpos, data.qpos, atol=1e-3)


def test_an_env_as_plain_mujoco_takes_the_same_next_step_and_agrees_with_tier_1_and_the_sensors(make, engine):
    env = make(randomised(engine))
    step(env, 40)
    model, data = env.scene.to_mujoco(3)
    robot, origin = env.scene["robot"], env.scene.env_origins[3].cpu().numpy()
    assert model.body(1).name == "robot/torso"
    close(model.body_mass[1:], robot.data.body_mass.torch[3])
    close(data.xpos[1:] + origin, robot.data.body_link_pose_w.torch[3, :, :3])
    speeds, forces, wrench = np.zeros((model.nbody, 6)), np.zeros((2, model.nbody, 3)), np.zeros(6)
    for body in range(1, model.nbody):
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_BODY, body, speeds[body], 0)
    close(np.roll(speeds[1:], 3, axis=1), robot.data.body_com_vel_w.torch[3], atol=1e-4)

    mujoco.mj_rnePostConstraint(model, data)
    for index, contact in enumerate(data.contact):
        mujoco.mj_contactForce(model, data, index, wrench)
        forces[:, model.geom_bodyid[contact.geom[1]]] += [
            wrench[:3] @ contact.frame.reshape(3, 3),
            wrench[0] * contact.frame[:3],
        ]
    loads = np.linalg.norm(data.cfrc_int[1:, 3:], axis=1)
    mujoco.mj_step(model, data)
    step(env)
    assert forces[0, :, 2].sum() > 1.0
    close(env.scene.to_mujoco(3)[1].qpos, data.qpos, atol=1e-5)
    close(env.scene["touch"].data.net_forces_w.torch[3], forces[0, 1:], atol=1e-2)
    close(env.scene["touch"].data.net_normal_forces_w.torch[3], forces[1, 1:], atol=1e-2)
    close(env.scene["loads"].data.force.torch[3].norm(dim=1), loads, atol=1e-2)
    with pytest.raises(wb.ConfigError, match="env_idx"):
        env.scene.to_mujoco(4)


def test_over_a_landing_the_contact_forces_add_up_to_the_change_of_momentum(make, engine):
    cfg = on(engine, box_cfg(gravity=-9.81, height=0.6), substeps=4)
    cfg.scene.sensors["touch"] = wb.ContactSensorCfg()
    env, impulse = make(cfg), 0.0
    for _ in range(40):
        step(env)
        impulse = impulse + (env.scene["touch"].data.net_forces_w.torch[:, 0, 2] - 9.81) * env.step_dt
    speed = env.scene["robot"].data.root_lin_vel_w.torch[:, 2]
    close(impulse, speed, atol=0.003)  # a thousandth of the 3.1 N s with which it lands
    assert speed.abs().max() < 0.5


def test_a_snapshot_of_one_engine_goes_on_in_the_other():
    ours, theirs = (wb.make(randomised(engine), num_envs=3, device="cpu") for engine in ("c", "warp"))
    with ours, theirs:
        ours.reset()
        step(ours, 30)
        theirs.restore(ours.snapshot())
        torch.testing.assert_close(rollout(theirs, 5), rollout(ours, 5), rtol=1e-3, atol=1e-3)


def test_the_state_can_still_be_read_under_release_1s_names(make):
    env = make("Ant")
    step(env, 3)
    data = env.scene["robot"].data
    close(env.buffers["newton/joint_q"], torch.cat([data.root_link_pose_w.torch, data.joint_pos.torch], dim=1), 0, 0)
    close(env.buffers["newton/joint_qd"], torch.cat([data.root_com_vel_w.torch, data.joint_vel.torch], dim=1), 0, 0)
    close(env.buffers["newton/body_q"], data.body_link_pose_w.torch, 0, 0)
    close(env.buffers["newton/body_qd"], data.body_com_vel_w.torch, 0, 0)


@pytest.mark.parametrize("task", ["Cartpole", "Ant", "Velocity-Flat-Go1"])
def test_a_recording_of_release_1_is_repeated_closely(task):
    with wb.open_recording(ROOT / "tests" / "compat" / "release_1" / "data" / task / "recording.h5") as recording:
        assert recording.verify().value < 1e-3


def test_a_body_that_only_slides_takes_a_new_mass_and_centre_of_mass(make, engine):
    cfg = on(engine, sliders_cfg())
    env = make(cfg)
    data = env.scene["robot"].data
    data.body_mass.assign(2.0)
    data.body_com_pos_b.assign(0.1)
    env.step(torch.ones(4, 3))
    close(data.joint_vel, 0.5 * env.step_dt)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 0.0, -1.0])
@pytest.mark.parametrize("field", ["body_mass", "body_inertia", "body_com_pos_b", "shape_friction", "joint_stiffness"])
def test_a_senseless_parameter_in_one_env_leaves_the_others_stepping(field, value):
    env, sound = (wb.make(on("c", "Ant").replace(terminations={}), num_envs=3, device="cpu") for _ in range(2))
    with env, sound:
        wb.NanWatch(env)
        buffer = getattr(env.scene["robot"].data, field)
        buffer.torch[1] = value
        buffer.written()
        ours, theirs = (step(each, 12)[0]["policy"] for each in (env, sound))
        close(ours[[0, 2]], theirs[[0, 2]], 0, 0)
        with env.internals.scope():  # on a machine with a GPU, Warp would otherwise launch there
            env.scene.plain.contacts(1)
