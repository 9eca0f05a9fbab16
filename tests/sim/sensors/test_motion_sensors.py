"""Frames, the IMU, the frame transformer and update periods, against physics that is known."""

import numpy as np
import pytest
import torch

import workbench as wb
from workbench import math, mdp

from support.helpers import Obs, box_cfg, close, group, place, step

TURNTABLE = """<mujoco><worldbody><body name="base"><geom size="0.01"/>
<body name="disc" pos="0 0 1"><joint name="spin" axis="0 0 1"/>
<geom name="rim" type="cylinder" size="0.6 0.02" mass="2"/>
<site name="edge" pos="0.5 0 0" euler="0 0 90"/></body></body></worldbody></mujoco>"""
YAW_90 = (0.0, 0.0, 0.5**0.5, 0.5**0.5)


def turntable(engine="auto", frames=None, **sensors):
    robot = wb.ArticulationCfg(source=TURNTABLE, frames=frames or {"edge": wb.FrameCfg(site="edge")})
    robot.init_state.joint_vel = 4.0
    scene = wb.SceneCfg(terrain=None, assets={"robot": robot}, sensors=sensors)
    return wb.ManagerBasedEnvCfg(decimation=2, sim=wb.SimCfg(dt=0.005, contacts=False, engine=engine), scene=scene)


def test_an_imu_reads_nothing_in_free_fall_and_gravity_at_rest(make, engine):
    cfg = box_cfg(gravity=-9.81, height=0.4, observations=group(acc=Obs(func=mdp.imu_lin_acc)))
    cfg.sim.engine, cfg.scene.sensors["imu"] = engine, wb.ImuCfg(offset=wb.OffsetCfg(pos=(0.05, 0.0, 0.1)))
    env = make(cfg, num_envs=2)
    place(env, env_ids=[1], pos=(0.0, 0.0, 0.4), quat=(0.5**0.5, 0.0, 0.0, 0.5**0.5))
    close(step(env, 5)[0]["policy"], 0.0, atol=1e-3)
    close(step(env, 100)[0]["policy"], [[0.0, 0.0, 9.81], [0.0, 9.81, 0.0]], atol=5e-3)
    reading = env.buffers["imu/lin_acc_b"]
    assert (reading.unit, reading.element_labels()) == ("m/s²", ["x", "y", "z"])


def test_an_imu_on_a_turntable_reads_the_centripetal_acceleration(make, engine, mode):
    on_body = wb.ImuCfg(body_names="disc", offset=wb.OffsetCfg(pos=(0.5, 0.0, 0.0)))
    env = make(turntable(engine, on_body=on_body, on_frame=wb.ImuCfg(body_names="edge")), modes=mode)
    step(env, 7)
    close(env.scene["on_body"].data.lin_acc_b, [-8.0, 0.0, 9.81], atol=2e-3)
    close(env.scene["on_frame"].data.lin_acc_b, [0.0, 8.0, 9.81], atol=2e-3)
    close(env.scene["on_frame"].data.ang_vel_b, [0.0, 0.0, 4.0])


def test_a_frame_is_a_massless_body_that_passes_its_wrenches_on(make):
    env = make(turntable())
    robot, data = env.scene["robot"], env.scene["robot"].data
    step(env, 10)
    assert robot.body_names == ["base", "disc", "edge"] and env.scene.to_mujoco()[0].nbody == 3
    close(data.body_pos_w.torch[:, 2] - env.scene.env_origins, [0.5 * np.cos(0.4), 0.5 * np.sin(0.4), 1.0])
    close(data.body_lin_vel_w.torch[:, 2], [-2.0 * np.sin(0.4), 2.0 * np.cos(0.4), 0.0])
    close(data.body_mass.torch[:, 2], 0.0)
    robot.permanent_wrench_composer.set_forces_and_torques_index(forces=[[7.2, 0.0, 0.0]], body_ids=[2])
    step(env, 10)
    close(data.joint_vel, 4.0 + 0.1 * 7.2 * 0.5 / 0.36, rtol=1e-4)


def test_a_frame_transformer_is_current_after_steps_writes_and_resets(make):
    target = wb.FrameTransformerCfg.FrameCfg(body_names="edge", name="tip", offset=wb.OffsetCfg(pos=(0.1, 0.0, 0.0)))
    seen = wb.FrameTransformerCfg(
        body_names="base", source_frame_offset=wb.OffsetCfg(rot=YAW_90), target_frames=[target]
    )
    env = make(turntable(seen=seen))
    data = env.scene["seen"].data

    def check(angle):
        turn = math.quat_from_euler_xyz(*torch.tensor([0.0, 0.0, angle - np.pi / 2.0]))
        close(data.target_pos_source.torch[:, 0], math.quat_apply(turn, torch.tensor([0.5, 0.1, 1.0])))
        close(math.euler_xyz_from_quat(data.target_quat_source.torch[:, 0])[2], angle)

    step(env, 10)
    check(0.4)
    env.scene["robot"].write_joint_position_to_sim_index([1.0])
    check(1.0)
    env.reset()
    check(0.0)
    assert data.target_frame_names == ["tip"]


def test_a_sensor_keeps_its_reading_for_its_period_counted_from_each_envs_reset(make, mode):
    env = make(turntable(imu=wb.ImuCfg(body_names="edge", update_period=0.03)), num_envs=2, modes=mode)

    def angles():
        return math.euler_xyz_from_quat(env.scene["imu"].data.quat_w.torch)[2].cpu() - np.pi / 2.0

    env.reset()
    step(env)
    env.reset(env_ids=[1])
    start = env.snapshot()
    for _ in range(2):
        env.restore(start)
        seen = [(step(env), angles().tolist())[1] for _ in range(6)]
        close(np.array(seen).T, [[0.0, 0.12, 0.12, 0.12, 0.24, 0.24], [0.0, 0.0, 0.12, 0.12, 0.12, 0.24]])


@pytest.mark.parametrize(
    ("frames", "sensor", "message"),
    [
        ({"f": wb.FrameCfg(body="disk")}, None, "Frame 'f': .*base, disc"),
        ({"f": wb.FrameCfg(site="rim")}, None, "Unknown site 'rim'.*edge"),
        ({"f": wb.FrameCfg()}, None, "either a body or a site"),
        ({"disc": wb.FrameCfg(body="disc")}, None, "a name that no body of the file has"),
        ({"f": wb.FrameCfg(body="disc", geoms="tyre")}, None, "collision geom of 'disc'.*rim"),
        ({name: wb.FrameCfg(body="disc", geoms=-1) for name in "fg"}, None, "belongs to 'f' already"),
        (None, wb.ImuCfg(), "exactly one body, but matches: base, disc, edge"),
        (None, wb.ImuCfg(body_names="disc", update_period=-1.0), "update_period"),
        (None, wb.ContactSensorCfg(filter=["cube"]), "Unknown filter 'cube'. Known: robot"),
        (None, wb.ContactSensorCfg(filter="robot/hand"), "base, disc, edge"),
        (None, wb.MjcfSensorCfg(), "the file has none"),
        (None, wb.FrameTransformerCfg(body_names="base", target_frames=[]), "must be a list of"),
    ],
)
def test_a_wrong_frame_or_sensor_is_refused_with_the_choices_before_an_engine_is_built(
    make, monkeypatch, frames, sensor, message
):
    monkeypatch.delattr("workbench.sim.scene.Physics")
    with pytest.raises(wb.ConfigError, match=message):
        make(turntable(frames=frames, sensor=sensor))
