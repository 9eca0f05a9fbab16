"""Drives, sensors and several assets, against values worked out by hand."""

import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import box_cfg, close, place, sliders_cfg, step


def drive(env, action, count=1):
    for _ in range(count):
        env.step(torch.tensor(action).expand(env.num_envs, 3))
    return env.scene["robot"].data


@pytest.mark.parametrize("kind", [wb.ImplicitActuatorCfg, wb.IdealPDActuatorCfg])
def test_a_pd_drive_reaches_its_target_within_its_effort_limit(make, mode, kind):
    cfg = sliders_cfg(
        kind(stiffness=100.0, damping=20.0, effort_limit={"a": 5.0}),
        actions={"to": mdp.JointPositionActionCfg(scale=0.5, offset={"c": 1.0})},
    )
    env = make(cfg, modes=mode)
    data = drive(env, [1.0, -1.0, 0.0])
    close(data.computed_torque, [50.0, -50.0, 100.0])
    close(data.applied_torque, [5.0, -50.0, 100.0])
    close(data.joint_acc.torch[:, 0], 5.0, atol=1e-3)
    close(drive(env, [1.0, -1.0, 0.0], 250).joint_pos, [0.5, -0.5, 1.0], atol=1e-3)


def test_the_limit_holds_for_the_sum_of_pd_and_feed_forward_effort(make):
    env = make(sliders_cfg(wb.ImplicitActuatorCfg(stiffness=10.0, damping=0.0, effort_limit=8.0)))
    env.scene["robot"].set_joint_position_target_index(target=[0.6, 2.0, 2.0])
    close(drive(env, [6.0, 6.0, -15.0]).joint_acc, [8.0, 8.0, 5.0], atol=1e-3)


def test_velocity_and_relative_position_actions(make, mode):
    actions = {
        "speed": mdp.JointVelocityActionCfg(joint_names="[ab]", clip=(-1.0, 1.5)),
        "nudge": mdp.RelativeJointPositionActionCfg(joint_names="c"),
    }
    env = make(sliders_cfg(wb.ImplicitActuatorCfg(stiffness={"c": 40.0}, damping=20.0), actions=actions), modes=mode)
    close(drive(env, [2.0, -0.5, 0.1], 100).joint_vel, [1.5, -0.5, 0.2], atol=1e-3)


def test_a_dc_motor_weakens_with_speed(make):
    env = make(sliders_cfg(wb.DCMotorCfg(saturation_effort=20.0, effort_limit=12.0, velocity_limit=4.0)))
    step(env)
    env.scene["robot"].write_joint_velocity_to_sim_index([0.0, 3.0, 5.0])
    close(drive(env, [100.0] * 3).applied_torque, [12.0, 5.0, -5.0])
    close(drive(env, [100.0] * 3, 300).joint_vel, 4.0, atol=1e-3)


def test_a_delayed_drive_acts_late_and_forgets_at_a_reset(make, mode):
    motor = wb.DCMotorCfg(saturation_effort=1e4, velocity_limit=1e3, min_delay=1, max_delay=3)
    env = make(sliders_cfg(motor), num_envs=48, modes=mode)
    for effort in (1.0, 2.0, 3.0, 4.0, 5.0):
        data = drive(env, [effort] * 3)
    lags = 5.0 - data.applied_torque.torch
    assert set(lags.flatten().tolist()) == {1.0, 2.0, 3.0}
    close(lags, lags[:, :1])
    env.reset(env_ids=[0])
    close(drive(env, [6.0] * 3).applied_torque.torch[:2, 0], [6.0, 6.0 - lags[1, 0].item()])


@pytest.mark.parametrize(("compiled", "physics_steps"), [(True, [2]), (False, [0, 1, 1])])
def test_a_custom_actuator_runs_in_the_graph_or_else_between_graphs(make, compiled, physics_steps):
    @wb.warp_capturable(compiled)
    class Sluggish:
        def __init__(self):
            self.effort = None

        def __call__(self, joint_pos, joint_vel, pos_target, vel_target, effort_target):
            self.effort = 0.5 * effort_target if self.effort is None else 0.5 * (self.effort + effort_target)
            return self.effort

    env = make(
        sliders_cfg(wb.CustomActuatorCfg(joint_names_expr="[ab]", func=Sluggish(), effort_limit=7.5), decimation=2)
    )
    close(drive(env, [8.0] * 3).applied_torque, [6.0, 6.0, 8.0])
    snapshot = env.snapshot()
    for _ in range(2):
        close(drive(env, [16.0, 8.0, 8.0]).joint_acc, [7.5, 7.5, 8.0], atol=1e-3)
        env.restore(snapshot)
    assert [graph.stages.count("physics") for graph in env.graphs] == physics_steps
    assert {state.effective for state in env.modes.values()} == {"captured"}


def test_air_and_contact_times(make):
    cfg = box_cfg(gravity=-9.81, dt=0.005, height=0.1 + 0.5 * 9.81 * 0.2**2)
    cfg.scene.sensors["contact"] = wb.ContactSensorCfg(history_length=3)
    env = make(cfg, num_envs=1)
    sensor = env.scene["contact"]
    landings = [step(env) and sensor.compute_first_contact(env.step_dt).torch.item() for _ in range(44)]
    close(sensor.data.last_air_time, 0.2, atol=0.011)
    close(sensor.data.current_contact_time, 0.005 * (44 - landings.index(1.0)))
    assert sum(landings) == 1
    newest = sensor.data.net_forces_w.torch.clone()
    place(env, pos=(0.0, 0.0, 1.0))
    step(env)
    close(sensor.data.net_forces_w_history.torch[:, :2], torch.stack([0.0 * newest, newest], dim=1))
    close(sensor.compute_first_air(env.step_dt), 1.0)


def test_a_joint_wrench_is_about_the_anchor_and_in_the_joints_frame(make):
    arm = '<body name="arm" pos="0 0 1" euler="0 0 90"><joint/><geom pos="0.5 0 0" size="0.1" mass="2"/></body>'
    robot = wb.ArticulationCfg(source=f'<mujoco><worldbody><body><geom size="0.1"/>{arm}</body></worldbody></mujoco>')
    scene = wb.SceneCfg(
        terrain=None, assets={"robot": robot}, sensors={"wrench": wb.JointWrenchSensorCfg(body_names="arm")}
    )
    env = make(wb.ManagerBasedEnvCfg(scene=scene))
    step(env, 2)
    close(env.scene["wrench"].data.force, [0.0, 0.0, 19.62], atol=1e-3)
    close(env.scene["wrench"].data.torque, [0.0, -9.81, 0.0], atol=1e-3)


def test_two_rigid_objects_have_their_own_tiers_and_collide(make):
    cfg = box_cfg(gravity=-9.81, height=0.1)
    cfg.scene.env_spacing = 3.0
    cfg.scene.assets["ball"] = wb.RigidObjectCfg(
        shape="sphere", size=(0.05,), mass=2.0, init_state=wb.InitialStateCfg(pos=(0.0, 0.0, 0.3))
    )
    cfg.scene.sensors["under_ball"] = wb.ContactSensorCfg(asset_name="ball")
    env = make(cfg)
    step(env, 100)
    ball = env.scene["ball"].data
    close(ball.root_com_pos_w.torch - env.scene.env_origins, [0.0, 0.0, 0.25], atol=2e-3)
    close(env.scene["under_ball"].data.net_forces_w, [0.0, 0.0, 19.62], atol=0.05)
    assert (list(env.scene.rigid_objects), env.buffers["robot/root_com_pose_w"].cache_state) == (
        ["robot", "ball"],
        "never read",
    )
    assert len(env.scene.env_origins.unique(dim=0)) == 4


def test_every_buffer_view_shares_its_memory(make):
    env = make("Ant")
    addresses = {name: buffer.array.ptr for name, buffer in env.buffers.items() if buffer.array.size}
    step(env, 3)
    env.restore(env.snapshot())
    for name, address in addresses.items():
        assert env.buffers[name].warp.ptr == env.buffers[name].torch.data_ptr() == address, name
    state = env.scene.physics.state
    assert env.scene["robot"].data.root_link_pose_w.warp.ptr == state.joint_q.ptr
    with pytest.raises(wb.ConfigError, match="cannot be replaced"):
        env.scene["robot"].data.joint_pos = torch.zeros(4, 8)


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_the_contact_forces_that_are_drawn_add_up_to_the_sensors(make, cone):
    cfg = box_cfg(gravity=-9.81, height=0.1)
    cfg.sim.cone, cfg.scene.sensors["contact"] = cone, wb.ContactSensorCfg()
    env = make(cfg)
    env.scene["robot"].permanent_wrench_composer.set_forces_and_torques_index(forces=[[[2.0, -1.0, 0.0]]], env_ids=[1])
    step(env, 30)
    with env.internals.scope():
        contacts = env.scene.plain.contacts(1)
    close(contacts[:, 3:].sum(axis=0), env.scene["contact"].data.net_forces_w.torch[1, 0], atol=1e-3)
    close(contacts[:, 3:].sum(axis=0), [-2.0, 1.0, 9.81], atol=0.05)
    close(abs(contacts[:, :2]), 0.1, atol=0.01)
