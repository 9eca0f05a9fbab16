"""What terms that were written for Isaac Lab read and write of assets and sensors."""

import pytest
import torch

import workbench as wb

from support.helpers import Event, Reward, box_cfg, close, sliders_cfg, step

DRIVES = {
    "first": wb.ImplicitActuatorCfg(joint_names_expr="[ac]", stiffness=50.0, damping=2.0),
    "second": wb.IdealPDActuatorCfg(joint_names_expr="b", stiffness=50.0, damping=2.0),
}


def carts_cfg(**fields):
    """They are pulled along their rails, and start away from their targets."""
    cfg = sliders_cfg(**fields)
    cfg.sim.gravity = (3.0, 0.0, -4.0)
    robot = cfg.scene.assets["robot"]
    robot.source, robot.actuators = robot.source.replace('type="slide"', 'type="slide" range="-2 2"'), DRIVES
    cfg.scene.sensors = {"touch": wb.ContactSensorCfg(body_names="cart_.*"), "imu": wb.ImuCfg(body_names="base")}
    return cfg


def reaching(env):
    robot, touch = env.scene["robot"], env.scene["touch"]
    carts = touch.find_sensors(["cart_c", "cart_a"], preserve_order=True)[0]
    total = robot.actuators.applied_effort.torch[:, robot.actuators["first"].joint_indices].sum(dim=1)
    total = total + touch.data.current_air_time.torch[:, carts].sum(dim=1) * touch.cfg.history_length
    total = total + robot.data.FORWARD_VEC_B.torch[:, 0] + robot.data.default_root_state.torch[:, 6]
    return total + robot.actuators.target_command.position.torch[:, 1] + hasattr(robot, "num_segments")


def aiming(env, env_ids):
    robot = env.scene["robot"]
    robot.actuators.target_command.set_position_index(value=0.25, joint_ids=[1], env_ids=env_ids)
    robot.write_joint_armature_to_sim_index(armature=0.5, joint_ids=[2], env_ids=env_ids)
    robot.write_joint_position_limit_to_sim_index(limits=(-1.0, 1.5), joint_ids=[0], env_ids=env_ids)
    robot.write_data_to_sim()


def test_terms_that_use_isaac_labs_names_compile(make):
    terms = {
        "rewards": {"reach": Reward(func=reaching, weight=1.0)},
        "events": {"aim": Event(func=aiming, mode="reset")},
    }
    env = make(carts_cfg(**terms))
    step(env, 3)
    data = env.scene["robot"].data
    assert len(env.graphs) == 1
    efforts = data.applied_torque.torch[:, [0, 2]].sum(dim=1)
    close(env.reward_manager.get_term("reach"), efforts + 2 * 3 * env.step_dt + 1.0 + 1.0 + 0.25)
    close(data.joint_armature, [0.0, 0.0, 0.5])
    close(data.soft_joint_pos_limits, [[-1.0, 1.5], [-2.0, 2.0], [-2.0, 2.0]])
    close(env.scene["imu"].data.projected_gravity_b, [0.6, 0.0, -0.8])


@pytest.fixture(scope="module")
def shared(device):
    with wb.make(carts_cfg(), num_envs=2, device=device) as env:
        yield env, env.snapshot()


def positions_after(shared, change):
    env, start = shared
    env.restore(start)
    change(env.scene["robot"])
    step(env, 10)
    return env.scene["robot"].data.joint_pos.torch.clone()


WRITES = {
    "write_joint_stiffness_to_sim_index": 5.0,
    "write_joint_damping_to_sim_index": 20.0,
    "write_joint_effort_limit_to_sim_index": 0.1,
    "write_joint_armature_to_sim_index": 3.0,
    "write_joint_friction_coefficient_to_sim_index": 2.0,
    "write_joint_position_limit_to_sim_index": (-1.0, 0.001),
    "set_masses_index": 4.0,
}


@pytest.mark.parametrize("writer", WRITES)
def test_a_writer_changes_the_motion_of_that_cart_in_that_env_alone(shared, writer):
    index = 3 if writer == "set_masses_index" else 2
    written = positions_after(shared, lambda robot: getattr(robot, writer)(WRITES[writer], [index], [1]))
    differs = (written - positions_after(shared, lambda _robot: None)).abs() > 1e-4
    assert differs.tolist() == [[False] * 3, [False, False, True]]


def test_a_writer_refuses_a_mask_as_indices_and_limits_of_a_wrong_shape(shared):
    robot = shared[0].scene["robot"]
    with pytest.raises(wb.ConfigError, match="joint_ids must be whole numbers"):
        robot.write_joint_position_to_sim_index(0.5, joint_ids=[False, False, True])
    with pytest.raises(wb.ConfigError, match=r"for 3 joints, got \(2, 2, 2\)"):
        robot.write_joint_position_limit_to_sim_index(torch.zeros(2, 2, 2))
    robot.write_joint_position_limit_to_sim_index((-1.0, 1.0), joint_ids=[])


def test_a_joint_state_with_bad_velocities_leaves_the_positions_as_they_were(make):
    robot = make("Cartpole", 2).scene["robot"]
    before = robot.data.joint_pos.torch.clone()
    with pytest.raises(wb.ConfigError, match="velocity"):
        robot.write_joint_state_to_sim_index(before + 1.0, torch.zeros(2, 5))
    assert torch.equal(robot.data.joint_pos.torch, before)


def test_a_joint_without_limits_is_never_near_them(make):
    env = make("Cartpole", 1)
    robot = env.scene["robot"]
    (_, end), (_, endless) = robot.data.soft_joint_pos_limits.torch[0].tolist()
    robot.write_joint_position_to_sim_index([[0.95 * end, 7.0]])
    assert endless == float("inf")
    close(wb.mdp.joint_pos_limits_penalty_ratio(env, 0.9, {".*": 1.0}), [0.5], atol=1e-5)


def test_inertias_are_written_as_nine_numbers_and_reach_the_model(make):
    scene = make(box_cfg(), modes="stable").scene
    scene["robot"].set_inertias_index(0.3 * torch.eye(3).view(1, 1, 9), env_ids=[1])
    assert [scene.to_mujoco(env)[0].body_inertia[1, 0] for env in (0, 1)] == pytest.approx([0.02 / 3.0, 0.3])


def test_air_times_that_are_not_tracked_name_the_setting(make):
    cfg = carts_cfg()
    cfg.scene.sensors["touch"].track_air_time = False
    touch = make(cfg, modes="stable").scene["touch"]
    for reading in (lambda: touch.data.last_air_time, lambda: touch.compute_first_contact(0.1)):
        with pytest.raises(AttributeError, match="track_air_time=True on the sensor 'touch'"):
            reading()


# These parameters are no part of the physics of the carts, or have tests of their own.
ELSEWHERE = {
    **dict.fromkeys(("default_root_pose", "default_root_vel", "default_joint_pos", "default_joint_vel"), "resets"),
    **dict.fromkeys(("soft_joint_pos_limits", "soft_joint_vel_limits"), "terms, and motors that saturate"),
    **dict.fromkeys(("body_com_pos_b", "body_inertia", "shape_friction"), "bodies that turn or touch"),
}


def test_writing_a_parameter_reaches_the_physics_or_is_refused(shared):
    env, unchanged = shared[0], positions_after(shared, lambda _robot: None)
    env.restore(shared[1])
    fields = [name[6:] for name, b in env.buffers.items() if b.role == "parameter" and name.startswith("robot/")]
    refused = []
    for field in sorted({*fields, "joint_pos_limits"} - ELSEWHERE.keys()):
        buffer = env.buffers[f"robot/{field}"]
        try:
            written = positions_after(shared, lambda _robot, buffer=buffer: buffer.assign(0.1))
        except wb.ConfigError as error:
            assert "the physics would not follow" in str(error)
            refused.append(field)
        else:
            assert (written - unchanged).abs().max() > 1e-4, field
    assert refused == ["gravity_direction_w", "joint_pos_limits"] and "gravity_w" in fields
    with pytest.raises(wb.ConfigError, match="It is a copy"):
        env.scene["robot"].data.joint_vel_limits.assign(1.0)


def test_a_lacking_attribute_is_answered_with_the_nearest_or_with_advice(shared):
    scene = shared[0].scene
    for owner, name, message in [
        (scene["robot"], "write_root_pose_to_sim", "nearest names are: write_root_pose_to_sim_"),
        (scene["robot"], "root_physx_view", "model_field"),
        (scene["robot"].data, "root_lin_velocity_b", "nearest names are: root_lin_vel_b"),
        (scene["robot"].actuators["first"], "stiffness", "data.joint_stiffness"),
        (scene["touch"], "find_sensor", "nearest names are: find_sensors"),
        (scene["touch"].data, "net_force_w", "nearest names are: net_forces_w"),
    ]:
        with pytest.raises(AttributeError, match=message):
            getattr(owner, name)
    with pytest.raises(KeyError, match="Did you mean 'first'"):
        scene["robot"].actuators["frist"]


def test_a_grid_of_rays_keeps_its_resolution_and_a_height_scan_its_size(make):
    cfg, sizes = carts_cfg(), {"size": (1.0, 0.0), "resolution": 0.3}
    cfg.scene.terrain, cfg.scene.assets["robot"].init_state.pos = wb.TerrainCfg(), (0.0, 0.0, 1.0)
    cfg.scene.sensors = {
        "rays": wb.RayCasterCfg(body_names="base", pattern_cfg=wb.GridPatternCfg(**sizes), targets=["terrain"]),
        "scan": wb.HeightScanSensorCfg(body_names="base", **sizes),
    }
    scene = make(cfg, 1, modes="stable").scene
    close(scene["rays"].data.ray_hits_w.torch[0, :, 0].diff(), [0.3] * 3)
    close(scene["scan"].data.ray_hits_w.torch[0, :, 0].diff(), [1.0 / 3.0] * 3)


@pytest.mark.parametrize("name", ["root_link_vel_w", "root_link_lin_vel_w", "root_lin_vel_b"])
def test_a_write_to_tier_2_warns_that_the_physics_does_not_follow(make, name):
    data = make("Ant").scene["robot"].data
    with pytest.warns(wb.WorkbenchWarning, match="physics does not follow this write"):
        getattr(data, name).assign(3.0)
    close(data.root_com_vel_w, 0.0)
