"""`configclass`, and classes of terms, groups and scenes that are made of our own configs."""

import pickle
from dataclasses import MISSING
from typing import ClassVar

import pytest

import workbench as wb
from workbench import mdp
from workbench.tasks.config_files import with_assignment
from workbench.tasks.registry import env_cfg

from support.helpers import Obs, Reward

SHARED = Reward(func=mdp.is_alive, weight=1.0, params={})


@wb.configclass
class Rewards:
    gait = Reward(func=mdp.is_alive, weight=1.0)
    alive: Reward = SHARED


@wb.configclass
class Scene(wb.SceneCfg):
    robot = wb.RigidObjectCfg(init_state=wb.InitialStateCfg(pos=(0.0, 0.0, 1.0)))
    touch = wb.ContactSensorCfg()
    level: int = 3


@wb.configclass
class Policy(wb.ObservationGroupCfg):
    height = Obs(func=mdp.base_pos_z)
    speed: Obs = Obs(func=mdp.base_lin_vel)
    spin = Obs(func=mdp.base_ang_vel)


@wb.configclass
class Task(wb.ManagerBasedEnvCfg):
    scene: Scene = Scene()
    rewards: Rewards = Rewards()
    observations = {"policy": Policy()}


def test_two_instances_share_no_term():
    a, b = Rewards(), Rewards()
    a.gait.weight, a.alive.params["x"] = 99.0, 1
    assert (b.gait.weight, b.alive.params, SHARED.params, Rewards().gait.weight) == (1.0, {}, {}, 1.0)
    first, second = Task(), Task()
    first.rewards.gait.weight, first.scene.robot.mass = 99.0, 5.0
    assert (second.rewards.gait.weight, second.scene.robot.mass) == (1.0, 1.0)


def test_replace_and_copy_share_nothing_with_the_original():
    task = Task()
    changed, rewards = task.replace(decimation=3), task.rewards.replace(alive=None)
    changed.rewards.gait.weight = rewards.gait.weight = task.copy().rewards.gait.weight = 7.0
    assert (task.decimation, task.rewards.gait.weight, task.rewards.alive.weight, rewards.alive) == (1, 1.0, 1.0, None)
    with pytest.raises(wb.ConfigError, match="Did you mean 'alive'"):
        task.rewards.replace(alvie=None)


def test_a_subclass_does_not_edit_the_constant_that_its_base_assigned():
    @wb.configclass
    class Base(Rewards):
        def __post_init__(self):
            super().__post_init__()
            self.gait = SHARED

    @wb.configclass
    class Derived(Base):
        def __post_init__(self):
            super().__post_init__()
            self.gait.weight = 5.0

    assert (Derived().gait.weight, SHARED.weight) == (5.0, 1.0)


def test_constants_and_methods_of_a_class_stay_what_they_are():
    @wb.configclass
    class Knobs(wb.RewardTermCfg):
        TABLE = [1, 2]
        UNITS: ClassVar[dict] = {"x": "m"}

        @property
        def twice(self):
            return 2 * self.weight

    knobs = Knobs(func=mdp.is_alive, weight=2.0)
    assert (Knobs.TABLE, Knobs.UNITS, knobs.twice) == ([1, 2], {"x": "m"}, 4.0)


def test_attributes_of_a_scene_and_a_group_are_assets_sensors_and_terms_in_their_order(make):
    env = make(Task())
    assert (list(env.scene), env.cfg.scene.level) == (["robot", "touch"], 3)
    assert env.observation_manager.active_terms == {"policy": ["height", "speed", "spin"]}
    assert env.reward_manager.active_terms == ["gait", "alive"]
    assert env.reset()[0]["policy"][0].tolist() == [1.0, *[0.0] * 6]


def test_an_env_takes_the_class_style_without_make(device):
    with wb.ManagerBasedEnv(Task(scene=Scene(num_envs=2)), device=device) as env:
        assert list(env.cfg.rewards) == ["gait", "alive"]


def test_settings_reach_terms_whatever_their_class_is_called():
    cfg = with_assignment(with_assignment(Task(), "rewards.gait.weight=4"), "rewards.alive=null")
    assert (cfg.rewards["gait"].weight, cfg.rewards["alive"]) == (4, None)
    with pytest.raises(wb.ConfigError, match="Did you mean 'gait'"):
        with_assignment(cfg, "rewards.gate.weight=4")


def test_a_class_style_config_can_be_pickled_and_shown_as_plain_data():
    task = Task()
    assert pickle.loads(pickle.dumps(task)).to_dict() == task.to_dict()
    assert task.to_dict()["rewards"]["gait"]["func"].endswith(":is_alive")


def test_every_missing_value_is_named():
    @wb.configclass
    class Unfinished(Scene):
        tool: wb.RigidObjectCfg = MISSING

    task = Task(scene=Unfinished())
    task.rewards.gait.params["asset_cfg"] = wb.SceneEntityCfg("robot", body_names=MISSING)
    with pytest.raises(wb.ConfigError, match=r"MISSING.*cfg.scene.tool, cfg.rewards.gait.params.asset_cfg.body_names"):
        wb.make(task)


def test_turning_off_a_misspelt_term_warns():
    task = Task()
    with pytest.warns(wb.WorkbenchWarning, match="Rewards had no 'alivee'.*Did you mean 'alive'"):
        task.rewards.alivee = None
    with pytest.warns(wb.WorkbenchWarning, match="Did you mean 'height'"):
        task.observations["policy"].heigth = None
    with pytest.warns(wb.WorkbenchWarning, match="Did you mean 'enable_corruption'"):

        @wb.configclass
        class Noisy(Policy):
            enable_coruption = True

    task.rewards.alive_2 = SHARED
    assert env_cfg(task).rewards["alive_2"].weight == 1.0


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda task: setattr(task, "rewards", Rewards), r"cfg.rewards is the class Rewards.*Rewards\(\)"),
        (lambda task: setattr(task.scene, "prize", SHARED), "cfg.scene.prize is neither .* an asset or a sensor"),
        (lambda task: setattr(task.scene, "count", 8), "cfg.scene.count is neither a field"),
        (lambda task: task.scene.assets.update(robot=wb.RigidObjectCfg()), "has 'robot' twice"),
        (lambda task: setattr(task.observations["policy"], "prize", SHARED), "policy.prize .* an ObservationTermCfg"),
        (lambda task: setattr(task.rewards, "scale", 2.0), "scale"),
        (lambda task: setattr(wb.SceneCfg(), "robot", wb.RigidObjectCfg()), "Unknown field of SceneCfg 'robot'"),
    ],
)
def test_an_attribute_that_is_in_the_wrong_place_is_refused(make, edit, message):
    task = Task()
    with pytest.raises(wb.ConfigError, match=message):
        edit(task)
        make(task)


class Undecorated(Rewards):
    alive = None
    more = SHARED


class Plain:
    alive = SHARED


class UndecoratedScene(Scene):
    env_spacing = 9.0


@wb.configclass
class BareFunction(Rewards):
    more = mdp.is_alive


@wb.configclass
class BareClass:
    critic = wb.ObservationGroupCfg


@pytest.mark.parametrize(
    ("part", "kind", "message"),
    [
        ("rewards", Undecorated, "cfg.rewards: the class Undecorated needs @configclass to set alive, more"),
        ("rewards", Plain, "cfg.rewards: the class Plain needs @configclass"),
        ("scene", UndecoratedScene, "UndecoratedScene needs @configclass to set env_spacing"),
        ("rewards", BareFunction, "cfg.rewards.more is is_alive itself"),
        ("observations", BareClass, r"cfg.observations.critic is .* an instance, ObservationGroupCfg\(\)"),
    ],
)
def test_an_attribute_that_would_be_left_out_is_refused(part, kind, message):
    with pytest.raises(wb.ConfigError, match=message):
        env_cfg(wb.ManagerBasedEnvCfg(**{part: kind()}))
