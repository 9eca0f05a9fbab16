"""The terms that shape the shipped tasks' motion, on scripted states."""

import math

import pytest
import torch

import workbench as wb
from workbench.tasks import measures
from workbench.tasks.legged import gait
from workbench.tasks.manipulation.arms import speeding
from workbench.tasks.manipulation.lift import raising

from support.scripted_scene import put


@pytest.fixture
def go1(make):
    env = make("Velocity-Flat-Go1", num_envs=1, modes="stable")
    env.command_manager.set_override("base_velocity", (1.0, 0.0, 0.0))
    env.step(torch.zeros(1, 12))
    return env


def set_feet(env, heights, air):
    """In the order front left, front right, rear left, rear right. A foot with no time in the air is down."""
    poses = env.buffers["robot/body_link_pose_w"].tensor.clone()
    poses[0, -4:, 2] = torch.tensor(heights)
    put(env, "robot/body_link_pose_w", poses)
    put(env, "foot_contacts/current_air_time", [air])
    put(env, "foot_contacts/current_contact_time", [[0.0 if time else 0.1 for time in air]])


def parameters(env, name):
    return env.reward_manager.terms[name].params


def new_term(env, func, params):
    return func(wb.RewardTermCfg(func=func, weight=1.0, params=params), env)


def walked(env, func, params, feet):
    """The term's values while each foot goes through its line of `feet`: a step down is '_', and one in the air '^'."""
    term, air, values = new_term(env, func, params), [0.0] * 4, []
    for now in zip(*feet, strict=True):
        air = [time + env.step_dt if sign == "^" else 0.0 for time, sign in zip(air, now, strict=True)]
        set_feet(env, (0,) * 4, air)
        values.append(term(env, **params).item())
    return values


@pytest.mark.parametrize(
    ("rises", "air", "last_stance", "expected"),
    [
        ((0.05, 0, 0, 0.05), (0.125, 0, 0, 0.125), 0.3, 1.0),  # a trot, at the top of the arc
        ((0.025, 0, 0, 0.025), (0.25 / 6, 0, 0, 0.25 * 5 / 6), 0.3, 1.0),  # on the way up, and on the way down
        ((0, 0.025, 0.075, 0), (0, 0.125, 0.125, 0), 0.3, 0.5),  # the other pair, one too low and one too high
        ((0.05, 0, 0.05, 0), (0.125, 0, 0.125, 0), 0.3, 0.25),  # a pace
        ((0.05,) * 4, (0.125,) * 4, 0.3, 0.0),  # a jump
        ((0.05, 0, 0, 0.05), (0.3, 0, 0, 0.3), 0.3, 0.0),  # feet that are held up
        ((0.05, 0, 0, 0.05), (0.125, 0, 0, 0.125), 0.06, 0.3),  # feet that only tapped the ground
        ((0,) * 4, (0,) * 4, 0.3, 0.0),
    ],
)
def test_stepping_pays_for_feet_that_take_turns_on_any_ground(go1, rises, air, last_stance, expected):
    params = parameters(go1, "stepping") | {"lift": 0.05, "swing_time": 0.25, "stance_time": 0.2}
    term, ground = new_term(go1, gait.stepping, params), (0.3, 0.2, 0.1, 0)
    set_feet(go1, ground, (0,) * 4)
    for _ in range(round(last_stance / go1.step_dt)):
        term(go1, **params)
    set_feet(go1, [a + b for a, b in zip(ground, rises, strict=True)], air)
    assert term(go1, **params).item() == pytest.approx(expected, abs=1e-5)
    term.reset(torch.tensor([0], device=go1.device))
    assert term(go1, **params).item() == 0.0
    go1.command_manager.set_override("base_velocity", (0.0, 0.0, 0.0))
    go1.step(torch.zeros(1, 12))
    set_feet(go1, ground, air)
    assert term(go1, **params).item() == air.count(0) / 4


def test_hurrying_counts_the_short_strides_that_have_just_ended_and_takes_no_bounce_for_one(go1):
    params = parameters(go1, "hurrying") | {"stride_time": 10 * go1.step_dt}
    feet = ("_________^^^_", "^^^^___^^^^^_", "__^^__^__^^__", "_____________")
    fines = [value * go1.step_dt for value in walked(go1, gait.hurrying, params, feet)]
    # The second foot's first stride has no stance, and its next one takes 8 steps of the 10.
    assert fines == pytest.approx([0, 0, 0, 0, 0.6, 0, 0, 0, 0, 0, 0, 0, 0.2], abs=1e-5)


def test_a_biped_earns_less_on_buzzing_feet_and_is_fined_for_them(go1):
    buzz, biped = ("_^" * 20, "^_" * 20, "^_" * 20, "_^" * 20), wb.task_cfg("Velocity-Flat-G1").rewards

    def earned(name, *as_for_a_biped):
        params = parameters(go1, name) | {key: biped[name].params[key] for key in as_for_a_biped}
        return walked(go1, getattr(gait, name), params, buzz)[-1]

    rested = go1.step_dt / parameters(go1, "stepping")["stance_time"]
    assert earned("stepping", "bounce_time") == pytest.approx(rested * earned("stepping"))
    assert earned("stepping", "bounce_time", "unrested") == pytest.approx((0.5 + 0.5 * rested) * earned("stepping"))
    assert earned("stepping") > 0.5 and earned("hurrying") == 0.0 and earned("hurrying", "bounce_time") > 50.0


def test_the_g1s_tilt_is_that_of_its_torso_and_not_of_its_pelvis(make):
    env = make("Velocity-Flat-G1", num_envs=1, modes="stable")
    robot = env.scene["robot"]
    angles = robot.data.default_joint_pos.torch.clone()
    angles[:, robot.joint_names.index("waist_pitch_joint")] = -0.5
    robot.write_joint_position_to_sim_index(angles)
    trunk = parameters(env, "leaning")["asset_cfg"]
    assert gait.leaning(env, trunk).item() == pytest.approx(math.sin(0.5) ** 2, abs=1e-4)
    assert env.cfg.measures["tilt"].params["asset_cfg"].body_names == "torso_link"
    assert measures.tilt(env, trunk).item() == pytest.approx(math.degrees(0.5), abs=0.01)
    assert measures.tilt(env).item() < 0.1


def test_the_step_rate_counts_the_feet_that_came_down_in_the_last_step(go1):
    put(go1, "foot_contacts/current_contact_time", [[0.0, go1.physics_dt, go1.step_dt, go1.step_dt + go1.physics_dt]])
    assert measures.step_rate(go1, parameters(go1, "flying")["sensor_cfg"]).item() == pytest.approx(2 / go1.step_dt)


def test_limping_is_the_spread_of_the_swings_while_the_robot_should_move(go1):
    params = {"command_name": "base_velocity", "sensor_cfg": parameters(go1, "hurrying")["sensor_cfg"]}
    feet = ("^^^^__^_", "^^^^^^^_", "_^^^^___", "__^^^^^_")
    assert walked(go1, gait.limping, params, feet)[-1] == pytest.approx(3 * go1.step_dt)
    go1.command_manager.set_override("base_velocity", (0.0, 0.0, 0.0))
    go1.step(torch.zeros(1, 12))
    assert walked(go1, gait.limping, params, feet)[-1] == 0.0


def test_flying_is_the_share_that_is_missing_of_half_of_the_feet(go1):
    for air, expected in (((0, 0, 0, 0), 0), ((0, 1, 1, 0), 0), ((1, 1, 1, 0), 0.5), ((1, 1, 1, 1), 1)):
        set_feet(go1, (0,) * 4, air)
        assert gait.flying(go1, **parameters(go1, "flying")).item() == expected


def test_crouching_measures_from_the_feet_that_are_down(go1):
    params, root = parameters(go1, "crouching") | {"height": 0.4}, go1.scene["robot"].data.root_pos_w.torch[0, 2].item()
    for below, air, expected in (
        ((0.3, 0.1, 0.1, 0.3), (0, 1, 1, 0), 0.25**2),
        ((0.5,) * 4, (0,) * 4, 0),
        ((0.1,) * 4, (1,) * 4, 0),
    ):
        set_feet(go1, [root - each for each in below], air)
        assert gait.crouching(go1, **params).item() == pytest.approx(expected, abs=1e-5)


def test_speeding_counts_each_joint_against_its_own_limit(make):
    env = make("Reach-Franka", num_envs=1, modes="stable")
    put(env, "robot/joint_vel", [[-3 * 2.175, 0.69 * 2.175, 0, 0, 2.61, 0, 0, 9, 9]])
    assert speeding(env, **parameters(env, "speeding")).item() == pytest.approx(2.3 + 0.3, abs=1e-5)


def test_raising_pays_for_the_first_centimetres_of_a_cube_that_both_fingers_hold(make):
    env = make("Lift-Franka", num_envs=3, modes="stable")
    poses = env.scene["object"].data.root_link_pose_w.torch.clone()
    poses[:, 2] = 0.024 + torch.tensor([0.01, 0.2, 0.2])
    env.scene["object"].write_root_pose_to_sim_index(poses)
    forces = env.scene["fingers"].data.force_matrix_w.torch
    forces[:], forces[2, 0] = 5.0, 0.0
    assert raising(env, **parameters(env, "raising")).tolist() == pytest.approx([1 / 3, 1.0, 0.0], abs=1e-4)
