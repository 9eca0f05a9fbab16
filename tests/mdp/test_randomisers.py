"""Each named randomiser changes the motion as physics predicts, and starts from the defaults at every reset."""

import numpy as np
import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import Event, Obs, box_cfg, close, group, sliders_cfg, step

BOX = wb.SceneEntityCfg("robot")


@pytest.fixture
def varied(make):
    def build(cfg, func, **params):
        cfg.decimation, cfg.events["vary"] = 1, Event(func=func, mode="reset", params=params)
        env = make(cfg, num_envs=8)
        for _ in range(6):
            env.reset()
        return env, env.scene["robot"].data

    return build


def spread_within(values, low, high):
    values = np.asarray(values)
    return low - 1e-5 <= values.min() and values.max() <= high + 1e-5 and np.ptp(values) > 0.3 * (high - low)


def test_each_env_falls_by_its_own_gravity_and_sees_it(varied):
    vectors = ((1.0, 0.0, -2.0), (3.0, 0.0, 2.0))
    cfg = box_cfg(gravity=-9.81, observations=group(down=Obs(func=mdp.projected_gravity)))
    env, data = varied(cfg, mdp.randomize_physics_scene_gravity, gravity_distribution_params=vectors, operation="add")
    gravity, seen = data.gravity_w.numpy(), step(env, 10)[0]["policy"]
    assert spread_within(gravity[:, 0], 1.0, 3.0) and spread_within(gravity[:, 2], -11.81, -7.81)
    close(data.root_lin_vel_w, 0.1 * gravity)
    close(seen, gravity / np.linalg.norm(gravity, axis=1, keepdims=True))


def test_friction_and_armature_slow_a_pushed_cart(varied):
    ranges = {"friction_distribution_params": (1.0, 3.0), "armature_distribution_params": (0.5, 2.0)}
    env, data = varied(sliders_cfg(), mdp.randomize_joint_parameters, operation="add", **ranges)
    friction, armature = data.dof_frictionloss.numpy(), data.dof_armature.numpy()
    assert spread_within(friction, 1.0, 3.0) and spread_within(armature, 0.5, 2.0)
    for _ in range(10):
        env.step(torch.full((8, 3), 20.0))
    close(data.joint_vel, 0.1 * (20.0 - friction) / (1.0 + armature), rtol=1e-3)


def limited(tendon=""):
    cfg = sliders_cfg(wb.ImplicitActuatorCfg(damping=5.0))
    robot = cfg.scene.assets["robot"]
    robot.source = robot.source.replace("</mujoco>", f"{tendon}</mujoco>")
    return cfg, robot


def test_a_cart_stops_at_its_own_limits_and_the_soft_limits_follow(varied):
    cfg, robot = limited()
    robot.source, robot.soft_joint_pos_limit_factor = robot.source.replace("<joint ", '<joint range="-0.1 0.2" '), 0.5
    ranges = {"lower_limit_distribution_params": (0.5, 1.0), "upper_limit_distribution_params": (1.0, 1.5)}
    env, data = varied(cfg, mdp.randomize_joint_parameters, operation="scale", **ranges)
    limits = data.joint_pos_limits.numpy()
    assert spread_within(limits[..., 0], -0.1, -0.05) and spread_within(limits[..., 1], 0.2, 0.3)
    close(data.soft_joint_pos_limits, (limits + limits.mean(axis=2, keepdims=True)) / 2.0)
    for _ in range(120):
        env.step(torch.tensor([[3.0, -3.0, 3.0]] * 8))
    close(data.joint_pos, limits[:, [0, 1, 2], [1, 0, 1]], atol=1e-3)


def test_a_tendon_settles_where_its_spring_or_its_limit_holds_it(varied):
    spring = '<fixed name="spring" stiffness="100" damping="10" springlength="0.1"><joint joint="a" coef="1"/></fixed>'
    cfg, _ = limited(f'<tendon>{spring}<fixed name="stop" range="-1 0.1"><joint joint="b" coef="1"/></fixed></tendon>')
    ranges = {
        f"{name}_distribution_params": (1.0, 1.5) for name in ("stiffness", "damping", "rest_length", "upper_limit")
    }
    env, data = varied(cfg, mdp.randomize_fixed_tendon_parameters, operation="scale", **ranges)
    stiffness, rest, stop = (
        data.tendon_stiffness.numpy()[:, 0],
        data.tendon_lengthspring.numpy(),
        data.tendon_range.numpy(),
    )
    assert spread_within(stiffness, 100.0, 150.0) and spread_within(data.tendon_damping.numpy()[:, 0], 10.0, 15.0)
    assert spread_within(rest[:, 0], 0.1, 0.15) and spread_within(stop[:, 1, 1], 0.1, 0.15)
    for _ in range(150):
        env.step(torch.full((8, 3), 3.0))
    close(data.joint_pos.torch[:, :2], np.column_stack([rest[:, 0, 0] + 3.0 / stiffness, stop[:, 1, 1]]), atol=1e-3)


def spin_after_a_torque(env):
    env.scene["robot"].permanent_wrench_composer.set_forces_and_torques_index(torques=[[0.0, 0.0, 0.1]])
    step(env, 10)
    return env.scene["robot"].data.root_ang_vel_w.torch[:, 2]


def test_a_torque_turns_a_body_by_its_own_inertia(varied):
    env, data = varied(box_cfg(), mdp.randomize_rigid_body_inertia, inertia_distribution_params=(0.01, 0.03))
    moment = data.body_inertia.numpy()[:, 0, 2, 2]
    assert spread_within(moment - 0.08 / 12.0, 0.01, 0.03)
    close(spin_after_a_torque(env), 0.01 / moment, rtol=1e-4)


@pytest.mark.parametrize("scale", [(0.5, 2.0), {"x": (0.5, 1.0), "z": (0.5, 2.0)}], ids=["evenly", "by axis"])
def test_a_scaled_box_turns_and_rests_as_a_box_of_that_size(varied, scale):
    env, data = varied(
        box_cfg(gravity=-9.81, height=0.3), mdp.randomize_rigid_body_scale, scale_range=scale, asset_cfg=BOX
    )
    edges = 2.0 * data.geom_size.numpy()[:, 0]
    assert (
        spread_within(edges[:, 2], 0.1, 0.4)
        and (edges[:, 1] == (0.2 if isinstance(scale, dict) else edges[:, 2])).all()
    )
    close(spin_after_a_torque(env), 0.01 * 12.0 / (edges[:, :2] ** 2).sum(axis=1), rtol=1e-4)
    env.scene["robot"].permanent_wrench_composer.set_forces_and_torques_index(torques=[[0.0, 0.0, 0.0]])
    step(env, 100)
    close(data.root_pos_w.torch[:, 2], edges[:, 2] / 2.0, atol=1e-3)


def test_what_cannot_be_scaled_is_refused(varied):
    with pytest.raises(wb.ConfigError, match="cannot be scaled: it has joints"):
        varied(sliders_cfg(), mdp.randomize_rigid_body_scale, scale_range=(1.0, 2.0), asset_cfg=BOX)
    ball = box_cfg()
    ball.scene.assets["robot"] = wb.RigidObjectCfg(shape="sphere", size=(0.1,))
    with pytest.raises(wb.ConfigError, match="needs boxes or ellipsoids"):
        varied(ball, mdp.randomize_rigid_body_scale, scale_range={"x": (1.0, 2.0)}, asset_cfg=BOX)


def test_a_drive_holds_the_biased_reading_at_its_target(varied):
    cfg = sliders_cfg(
        wb.ImplicitActuatorCfg(stiffness=400.0, damping=40.0), actions={"a": mdp.JointPositionActionCfg()}
    )
    cfg.observations = group(read=Obs(func=mdp.joint_pos_rel, params={"biased": True}))
    env, data = varied(cfg, mdp.randomize_encoder_bias, bias_range=(-0.05, 0.05))
    assert spread_within(data.encoder_bias.numpy(), -0.05, 0.05)
    for _ in range(100):
        seen = env.step(torch.full((8, 3), 0.3))[0]["policy"]
    close(seen, 0.3, atol=1e-4)
    close(data.joint_pos, 0.3 - data.encoder_bias.numpy(), atol=1e-4)


def test_mass_leaves_frames_out_and_friction_follows_the_shapes_that_a_frame_owns(varied):
    cfg = sliders_cfg()
    robot = cfg.scene.assets["robot"]
    robot.source = robot.source.replace('mass="1"/>', 'mass="1"/><geom size="0.01" mass="0"/>')
    robot.frames["toe"] = wb.FrameCfg(body="cart_a", geoms=-1)
    for name, bodies, friction in (("leg", "cart_[ab]", 0.3), ("toe", "toe", 0.7)):
        params = {
            "static_friction_range": (friction, friction),
            "asset_cfg": wb.SceneEntityCfg("robot", body_names=bodies),
        }
        cfg.events[name] = Event(func=mdp.randomize_rigid_body_material, mode="startup", params=params)
    mass = {"mass_distribution_params": (2.0, 2.0), "operation": "abs"}
    _, data = varied(cfg, mdp.randomize_rigid_body_mass, **mass)
    close(data.body_mass, [2.0, 2.0, 2.0, 2.0, 0.0])
    close(data.shape_friction, [1.0, 0.3, 0.7, 0.3, 0.3, 1.0, 1.0])
    with pytest.raises(wb.ConfigError, match="A frame has no mass"):
        varied(cfg, mdp.randomize_rigid_body_mass, asset_cfg=wb.SceneEntityCfg("robot", body_names="toe"), **mass)
