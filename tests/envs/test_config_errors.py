"""Mistakes in a config are found when the env is built, and the message says where."""

import psutil
import pytest
import torch
import warp as wp

import workbench as wb
from workbench import SceneEntityCfg, mdp
from workbench.tasks.legged.velocity import velocity_command
from workbench.utils.names import _matches

from support.helpers import Done, Event, Obs, Reward, group, sliders_cfg
from support.limits import capped


@wp.kernel
def _typo(joint_poss: wp.array2d[float], out: wp.array[float]):
    out[wp.tid()] = joint_poss[wp.tid(), 0]


@wb.warp_form(_typo)
def misbound(env, asset_cfg=SceneEntityCfg("robot")):  # noqa: B008
    return env.scene["robot"].data.joint_pos.torch[:, 0]


def reward(func, **params):
    return {"rewards": {"mine": Reward(func=func, weight=1.0, params=params)}}


def observation(func=mdp.joint_pos, **fields):
    return {"observations": group(mine=Obs(func=func, **fields))}


def event(func=mdp.reset_joints_by_offset, mode="reset", **fields):
    fields.setdefault("params", {"position_range": (0.0, 1.0), "velocity_range": (0.0, 1.0)})
    return {"events": {"mine": Event(func=func, mode=mode, **fields)}}


def schedule(func, **params):
    return {
        **reward(mdp.is_alive),
        "curriculum": {"mine": wb.CurriculumTermCfg(func=func, params={"num_steps": 1, **params})},
    }


CASES = [
    (reward(mdp.base_height_l2), "'target_height' is missing"),
    (reward(mdp.base_height_l2, target_hieght=1.0), "Did you mean 'target_height'"),
    (reward(mdp.base_height_l2, target_height="tall"), "target_height must be a number"),
    (reward(mdp.base_height_l2, target_height=float("inf")), "finite"),
    (reward(mdp.joint_vel_l2, asset_cfg="robot"), "must be a SceneEntityCfg"),
    (reward(mdp.joint_vel_l2, asset_cfg=SceneEntityCfg("robto")), "Did you mean 'robot'"),
    (
        reward(mdp.joint_vel_l2, asset_cfg=SceneEntityCfg("robot", joint_names="knee.*")),
        "matches no joint. The names are: a, b, c",
    ),
    (reward(mdp.joint_vel_l2, asset_cfg=SceneEntityCfg("robot", joint_names="(")), "not a regular expression"),
    (reward(mdp.joint_vel_l2, asset_cfg=SceneEntityCfg("robot", joint_ids=[3])), "indices below 3"),
    (reward(mdp.track_lin_vel_xy_exp, std=0.5, command_name="go"), "Unknown command term 'go'"),
    (reward(mdp.progress_reward, target_pos=(1.0, 2.0)), "3 numbers"),
    (reward(mdp.is_terminated_term, term_keys="fall"), "matches no termination term"),
    (reward(lambda env: torch.zeros(4, 1)), r"shape \(4,\), but returned shape \(4, 1\)"),
    (reward(lambda env: 1.0), "but returned float"),
    (reward(lambda: 1.0), "positional arguments"),
    (reward(lambda env, out: out), "write there and return nothing"),
    (reward("is_alive"), "must be a function or a class"),
    (reward(dict), "must derive from"),
    (reward(misbound), "Did you mean 'joint_pos'"),
    ({"rewards": {"mine": Reward(func=mdp.is_alive, weight=None)}}, "weight must be a finite number"),
    ({"rewards": {"mine": Done(func=mdp.time_out)}}, "must be a RewardTermCfg"),
    ({"terminations": {"mine": Done(func=lambda env: torch.zeros(3))}}, r"shape \(4,\)"),
    ({"terminations": {"mine": Done(func=lambda env: torch.zeros(4))}}, "must return booleans"),
    (observation(scale=[1.0, 2.0]), "scale has 2 entries, but the term has 3"),
    (observation(clip=(1.0, -1.0)), "low <= high"),
    (observation(noise=0.1), "Noise must be"),
    (observation(noise=wb.UniformNoiseCfg(operation="mul")), "Unknown noise operation"),
    (observation(delay_min_lag=2, delay_max_lag=1), "delay_max_lag"),
    (observation(history_length=-1), "history_length"),
    (observation(lambda env: torch.zeros(4)), r"shape \(4, width\)"),
    (observation(lambda env, out: None), "width is unknown"),
    (observation(modifiers=[wb.ModifierCfg(func=lambda data: data[:, :1])]), "as it was given"),
    (event(mode="rest"), "Did you mean 'reset'"),
    (event(mode="interval"), "needs interval_range_s"),
    (event(interval_range_s=(1.0, 2.0)), "no other mode"),
    (
        event(mdp.reset_root_state_uniform, params={"pose_range": {"jaw": (0, 1)}, "velocity_range": {}}),
        "Did you mean 'yaw'",
    ),
    (event(mdp.push_by_setting_velocity, params={"velocity_range": {"x": (0, 1)}}), "its base is fixed"),
    (
        event(mdp.randomize_rigid_body_mass, params={"mass_distribution_params": (0, 1), "operation": "times"}),
        "Unknown operation",
    ),
    ({"actions": {"mine": mdp.JointEffortActionCfg(scale=[1.0, 2.0])}}, "scale has 2 entries"),
    ({"actions": {"mine": mdp.JointPositionActionCfg()}}, "no actuator gives stiffness to: a, b, c"),
    (schedule(mdp.modify_reward_weight, term_name="mien", weight=1.0), "Did you mean 'mine'"),
    (schedule(mdp.modify_reward_weight, term_name="mine", weight=float("nan")), "finite"),
    (schedule(mdp.modify_term_param, manager="reward", term_name="mine", param="std", value=1.0), "Unknown parameter"),
    (
        {
            "commands": {"base_velocity": velocity_command()},
            "curriculum": {"mine": wb.CurriculumTermCfg(func=mdp.terrain_levels_vel)},
        },
        "generated terrain",
    ),
]


@pytest.mark.parametrize(("fields", "message"), CASES, ids=[message for _, message in CASES])
def test_the_message_names_the_term_and_the_cause(make, fields, message):
    with pytest.raises(wb.ConfigError, match=message) as raised:
        make(sliders_cfg(**fields))
    assert "mine" in str(raised.value)


def test_a_term_that_raises_is_named(make):
    with pytest.raises(ZeroDivisionError, match="in reward term 'mine'"):
        make(sliders_cfg(**reward(lambda env: 1 / 0)))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: wb.task_cfg("ant"), "Did you mean 'Ant'"),
        (lambda: wb.make("Cartpol"), "Did you mean 'Cartpole'"),
        (lambda: wb.make(42), "Expected a task"),
        (lambda: Reward(func=mdp.is_alive, wieght=1.0), "Did you mean 'weight'"),
        (lambda: setattr(wb.task_cfg("Ant"), "decimaton", 3), "Did you mean 'decimation'"),
        (lambda: wb.make("Cartpole", num_envs=0), "num_envs"),
        (lambda: wb.make("Cartpole", num_envs=2_000_000_000), "GiB of memory.*Lower num_envs"),
        (lambda: wb.make("Cartpole", device="tpu"), "Unknown device"),
        (lambda: wb.make("Cartpole", device="cuda:99"), "cuda:99"),
        (lambda: wb.make("Cartpole", seed=-1), "seed"),
        (lambda: wb.make("Cartpole", modes={"rewards": "eager"}), "Did you mean 'reward'"),
        (lambda: wb.make(sliders_cfg(decimation=1.5)), "decimation"),
        (lambda: wb.make(sliders_cfg().replace(sim=wb.SimCfg(dt=0.0))), "sim.dt"),
        (
            lambda: wb.make(sliders_cfg(wb.ImplicitActuatorCfg(stiffness=-1.0))),
            "Asset 'robot': Actuator 'all': stiffness",
        ),
        (lambda: wb.make(sliders_cfg(wb.DCMotorCfg(saturation_effort=1.0))), "needs a velocity_limit"),
    ],
)
def test_other_mistakes(attempt, message):
    with pytest.raises(wb.ConfigError, match=message):
        attempt()


def test_none_turns_a_term_off_and_configs_share_nothing(make):
    cfg = wb.task_cfg("Ant")
    cfg.rewards["energy"] = cfg.observations["policy"].terms["actions"] = None
    cfg.scene.assets["robot"].actuators["legs"].damping = 9.0
    env = make(cfg)
    assert "energy" not in env.reward_manager.active_terms
    assert env.observation_manager.group_obs_dim == {"policy": (52,)}
    assert wb.task_cfg("Ant").scene.assets["robot"].actuators["legs"].damping == 0.1
    assert cfg.scene.num_envs is None


def test_a_closed_env_says_so(make):
    env = make("Cartpole")
    env.close()
    for use in (lambda: env.step(torch.zeros(4, 1)), env.reset, env.snapshot):
        with pytest.raises(wb.WorkbenchError, match="closed"):
            use()


def test_a_part_of_the_scene_that_is_of_the_wrong_kind_is_named(make):
    with pytest.raises(wb.ConfigError, match=r"cfg\.scene must be a SceneCfg"):
        make(wb.task_cfg("Cartpole").replace(scene=None))
    for field, value, kind in (("actuators", [], "dict"), ("init_state", (0, 0, 1), "InitialStateCfg")):
        cfg = wb.task_cfg("Cartpole")
        setattr(cfg.scene.assets["robot"], field, value)
        with pytest.raises(wb.ConfigError, match=rf"cfg\.scene\.assets\['robot'\]\.{field} must be a {kind}"):
            make(cfg)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("((.*)*)*x", "matches no joint|takes too long"),
        ("(.|.|.)*?\\b\\B", "takes too long"),
        ("((a{999}){999})", "repeats"),
    ],
)
def test_a_pattern_that_would_run_for_ever_is_refused(pattern, message):
    with capped(), pytest.raises(wb.ConfigError, match=message):
        _matches(pattern, ["front_left_upper_leg_to_lower_leg_pitch_joint"], "joint")


def test_too_many_tiles_or_envs_are_refused_before_the_scene_is_built(make, device, monkeypatch):
    monkeypatch.setattr("workbench.sim.scene.Physics", lambda *_, **__: pytest.fail("the scene is being built"))
    cfg = wb.task_cfg("Cartpole")
    cfg.scene.terrain = wb.TerrainCfg(terrain_type="generator", num_rows=3000, num_cols=3000, size=(0.01, 0.01))
    with pytest.raises(wb.ConfigError, match="at most 10,000 tiles"):
        make(cfg)
    free = psutil.virtual_memory().available if device == "cpu" else wp.get_device(device).free_memory
    with pytest.raises(wb.ConfigError, match="Lower num_envs"):
        make("Cartpole", free // 1000)  # a Cartpole takes more than 1 kB


@pytest.mark.parametrize("causes", ["x", ("fell", "fell"), ("time_out",), None])
def test_a_direct_envs_causes_are_different_names(make, causes):
    with pytest.raises(wb.ConfigError, match="termination_causes must"):
        make(wb.task_cfg("Cartpole-Direct").replace(termination_causes=causes))


def test_a_manager_refuses_a_time_step_that_would_spoil_its_sums_or_timers(make):
    env = make(sliders_cfg(**reward(mdp.is_alive)), modes="stable")
    for manager in (env.reward_manager, env.command_manager):
        for dt in (float("nan"), -0.01):
            with pytest.raises(wb.ConfigError, match="dt must be"):
                manager.compute(dt)
