"""Joint order, frames, wrenches and the action's type."""

import pytest
import torch

from workbench import math

from support.helpers import box_cfg, close, place, sliders_cfg, step

YAW_90 = (0.0, 0.0, 0.70710678, 0.70710678)


def test_the_quaternion_turns_x_into_y_on_every_path(make, mode):
    close(math.quat_apply(torch.tensor(YAW_90), torch.tensor([1.0, 0.0, 0.0])), [0.0, 1.0, 0.0])
    configured = sliders_cfg()
    configured.scene.assets["robot"].init_state.rot = YAW_90
    turned, written = make(configured, num_envs=1, modes=mode), make(sliders_cfg(), num_envs=1, modes=mode)
    place(written, pos=(0.0, 0.0, 0.0), quat=YAW_90)
    for env in (turned, written):
        robot = env.scene["robot"]
        # A force along the world's y moves cart a along its rail only if the solver turned the rail too.
        robot.permanent_wrench_composer.set_forces_and_torques_index(
            forces=[[0.0, 100.0, 0.0]], body_ids=[1], is_global=True
        )
        step(env, 2)
        close(robot.data.body_lin_vel_w.torch[0, 1], [0.0, 2.0, 0.0], atol=1e-4)
        close(robot.data.joint_vel, [2.0, 0.0, 0.0], atol=1e-4)
        close(robot.data.heading_w, torch.pi / 2.0)


def test_a_body_force_turns_with_the_body_and_a_world_force_does_not(make, mode):
    env = make(box_cfg(), num_envs=2, modes=mode)
    robot = env.scene["robot"]
    step(env)
    place(env, quat=YAW_90)
    robot.permanent_wrench_composer.set_forces_and_torques_index(forces=[[1.0, 0.0, 0.0]], env_ids=[0])
    robot.permanent_wrench_composer.set_forces_and_torques_mask(
        forces=[[1.0, 0.0, 0.0]], env_mask=[False, True], is_global=True
    )
    robot.write_root_velocity_to_sim_index([0, 0, 0, 0, 0, 5.0], env_ids=[1])
    step(env)
    close(robot.data.root_lin_vel_w.torch[0], [0.0, 0.01, 0.0])
    step(env, 49)
    close(robot.data.root_lin_vel_w.torch[1], [0.5, 0.0, 0.0])


@pytest.mark.parametrize("is_global", [False, True])
def test_a_force_at_a_point_adds_its_moment_about_the_current_centre_of_mass(make, is_global):
    env = make(box_cfg(), num_envs=1)
    robot, device = env.scene["robot"], env.device
    robot.data.body_com_pos_b.assign([0.02, 0.0, 0.0])
    force, torque, point = (
        torch.tensor([v], device=device) for v in ([0.0, 0.1, 0.0], [0.001, 0.0, 0.002], [0.1, 0.0, 1.0])
    )
    robot.permanent_wrench_composer.set_forces_and_torques_index(force, torque, point, is_global=is_global)
    for count in (0, 98):
        if count:
            step(env, count)
        com, quat = robot.data.root_com_pose_w.torch.clone().split([3, 4], dim=1)
        step(env)
        expected = torque + torch.linalg.cross(point - com if is_global else point, force)
        close(
            env.buffers["solver/xfrc_applied"].torch[:, 9:12],
            expected if is_global else math.quat_apply(quat, expected),
        )


def test_writing_back_what_was_read_changes_nothing(make):
    env = make(box_cfg())
    robot = env.scene["robot"]
    robot.data.body_com_pos_b.assign([0.05, 0.02, 0.0])
    place(env, quat=YAW_90)
    robot.write_root_velocity_to_sim_index(root_velocity=[0.3, 0, 0, 2.0, 0, 0])
    close(robot.data.root_ang_vel_b, [0.0, -2.0, 0.0])
    before = env.snapshot().buffers.tensors
    robot.write_root_pose_to_sim_mask(root_pose=robot.data.root_pose_w.warp)
    robot.write_root_velocity_to_sim_index(root_velocity=robot.data.root_vel_w.torch)
    torch.testing.assert_close(env.snapshot().buffers.tensors, before, rtol=0.0, atol=0.0)
