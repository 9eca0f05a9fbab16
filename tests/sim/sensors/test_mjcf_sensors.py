"""A file's own sensors, against plain MuJoCo."""

import mujoco
import numpy as np
import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import Obs, close, group
from support.plain_mujoco import cfg_like

HOPPER = """<mujoco><option timestep="0.004" integrator="implicitfast"/>
<worldbody><geom name="floor" type="plane" size="0 0 1"/>
<body name="trunk" pos="0 0 0.355" euler="5 3 20"><freejoint/><geom size="0.08"/><site name="imu" pos="0.02 0 0.03"/>
<site name="down" pos="0.2 0 0" euler="180 0 0"/>
<body name="leg"><joint name="hip" axis="0 1 0" damping="0.2"/><geom name="foot" size="0.06" pos="0 0 -0.3"/>
<site name="sole" size="0.07" pos="0 0 -0.3"/></body></body></worldbody>
<actuator><motor name="hip" joint="hip"/></actuator>
<sensor><gyro name="gyro" site="imu"/><framequat name="attitude" objtype="site" objname="imu"/>
<framepos name="where" objtype="site" objname="sole"/><jointvel name="rate" joint="hip"/>
<rangefinder name="range" site="down"/>
<subtreelinvel name="drift" body="trunk"/><clock name="unused"/>
<accelerometer name="acc" site="imu"/><touch name="touch" site="sole"/><actuatorfrc name="effort" actuator="hip"/>
<contact name="on floor" geom1="floor" geom2="foot" data="found"/></sensor></mujoco>"""
OF_STATE, OF_FORCES = ["gyro", "attitude", "where", "rate", "range", "drift", "on floor"], ["acc", "touch", "effort"]


def hopper(engine="auto"):
    cfg = cfg_like(mujoco.MjModel.from_xml_string(HOPPER), HOPPER, engine, ground=True)
    cfg.scene.sensors = {
        name: wb.MjcfSensorCfg(sensor_names=each) for name, each in (("state", OF_STATE), ("forces", OF_FORCES))
    }
    cfg.observations = group(state=Obs(func=mdp.mjcf_sensor_values, params={"sensor_cfg": wb.SceneEntityCfg("state")}))
    return cfg


def read(data, names):
    return np.concatenate([np.roll(data.sensor(name).data, -(name == "attitude")) for name in names])


def test_the_files_sensors_read_as_in_mujoco_and_are_never_behind_the_state(make, engine):
    env, model = make(hopper(engine), num_envs=2), mujoco.MjModel.from_xml_string(HOPPER)
    forces, precision = env.scene["forces"].data.values, {"atol": 1e-4, "rtol": 1e-4 if engine == "c" else 5e-3}
    for _ in range(2):
        seen, data, touched = env.reset()[0]["policy"], mujoco.MjData(model), 0.0
        close(forces, 0.0)
        for _ in range(15):
            mujoco.mj_forward(model, data)
            close(seen, read(data, OF_STATE), **precision)
            data.ctrl = 0.5
            mujoco.mj_step(model, data)
            seen = env.step(torch.full((2, 1), 0.5))[0]["policy"]
            close(forces, read(data, OF_FORCES), **{**precision, "atol": 10.0 * precision["rtol"]})
            touched += data.sensor("touch").data[0] * data.sensor("on floor").data[0]
    assert touched > 10.0
    env.scene["robot"].write_joint_velocity_to_sim_index([3.0])
    values = env.scene["state"].data.values
    close(values.torch[:, values.element_labels().index("rate")], 3.0)
    assert values.element_labels()[2:5] == ["gyro.z", "attitude.qx", "attitude.qy"] and "rad/s" in values.unit
    assert env.scene.to_mujoco()[0].nsensor == model.nsensor - 1
    assert any("1 of the file's sensors are left out" in note for note in env.scene.overrides())


def test_a_sensor_that_cannot_work_is_refused(make):
    cfg = hopper()
    with pytest.raises(wb.ConfigError, match=r"'gyra'.*gyro, attitude"):
        make(cfg.replace(scene=cfg.scene.replace(sensors={"state": wb.MjcfSensorCfg(sensor_names="gyra")})))
    with pytest.raises(wb.ConfigError, match="'on floor' of 'robot' cannot see generated terrain"):
        make(
            cfg.replace(
                scene=cfg.scene.replace(terrain=wb.TerrainCfg(terrain_type="generator", num_rows=1, num_cols=1))
            )
        )
    cfg.scene.assets["robot"].actuators["hip"] = wb.ImplicitActuatorCfg(stiffness=10.0)
    with pytest.raises(wb.ConfigError, match="removes the joint or actuator that the sensor 'effort' measures"):
        make(cfg)


@pytest.mark.parametrize(
    ("sensor", "drive", "message"),
    [
        ('<e_kinetic name="own"/>', wb.ImplicitActuatorCfg(velocity_limit_sim=1.0), "wheel behind velocity_limit_sim"),
        ('<jointactuatorfrc name="own" joint="hip"/>', wb.IdealPDActuatorCfg(stiffness=1.0), "data.applied_torque"),
    ],
)
def test_a_sensor_that_a_drive_would_falsify_is_refused(make, sensor, drive, message):
    robot = wb.ArticulationCfg(source=HOPPER.replace("<sensor>", f"<sensor>{sensor}"), actuators={"hip": drive})
    scene = wb.SceneCfg(assets={"robot": robot}, sensors={"own": wb.MjcfSensorCfg(sensor_names="own")})
    with pytest.raises(wb.ConfigError, match=message):
        make(wb.ManagerBasedEnvCfg(scene=scene))
