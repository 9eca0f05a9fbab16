"""Terms that a user wrote for release 1 still run: kernels get their arguments, and class terms get their calls."""

import pytest
import torch
import warp as wp

import workbench as wb
from workbench import mdp
from workbench import warp_math as wm

from .support import ALLOW_WARNINGS, old_config

pytestmark = ALLOW_WARNINGS

WIDTH = 24


@wp.kernel
def _read_everything(
    out: wp.array2d[float],
    level: wp.array[float],
    gain: wp.array[float],
    bounds: wp.array[wp.vec2],
    point: wp.array[wp.vec3],
    fixed: float,
    joint_ids: wp.array[int],
    body_ids: wp.array[int],
    sensor_body_ids: wp.array[int],
    joint_pos: wp.array2d[float],
    projected_gravity_b: wp.array[wp.vec3],
    current_air_time: wp.array2d[float],
    command: wp.array2d[float],
    action: wp.array2d[float],
    prev_action: wp.array2d[float],
    terminated: wp.array[wp.bool],
    time_outs: wp.array[wp.bool],
    term_dones: wp.array2d[wp.bool],
    episode_length: wp.array[wp.int64],
    step_count: wp.array[wp.int64],
    env_origins: wp.array[wp.vec3],
    step_dt: float,
    physics_dt: float,
    max_episode_length: int,
    max_episode_length_s: float,
):
    i = wp.tid()
    out[i, 0] = level[i]
    out[i, 1] = gain[0]
    out[i, 2] = bounds[0][1]
    out[i, 3] = point[0][2]
    out[i, 4] = fixed
    out[i, 5] = float(joint_ids[0])
    out[i, 6] = float(body_ids[0])
    out[i, 7] = float(sensor_body_ids[0])
    out[i, 8] = joint_pos[i, 1]
    out[i, 9] = projected_gravity_b[i][2]
    out[i, 10] = current_air_time[i, 0]
    out[i, 11] = command[i, 0]
    out[i, 12] = action[i, 0]
    out[i, 13] = prev_action[i, 0]
    out[i, 14] = wp.where(terminated[i], 1.0, 0.0)
    out[i, 15] = wp.where(time_outs[i], 1.0, 0.0)
    out[i, 16] = wp.where(term_dones[i, 0], 1.0, 0.0)
    out[i, 17] = float(episode_length[i])
    out[i, 18] = float(step_count[0])
    out[i, 19] = env_origins[i][0]
    out[i, 20] = step_dt
    out[i, 21] = physics_dt
    out[i, 22] = float(max_episode_length)
    out[i, 23] = max_episode_length_s


class ReadEverything(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.level = self.allocate("level", fill=7.0)

    @wb.warp_form(_read_everything)
    def __call__(self, env, gain, bounds, point, fixed, asset_cfg, sensor_cfg, command_name):
        """The torch form gives zeros, so any other value comes from the kernel."""
        return torch.zeros(env.num_envs, WIDTH, device=env.device)


@wp.kernel
def _scatter_joints(env_mask: wp.array[wp.bool], rng: wm.Random, joint_vel_out: wp.array2d[float]):
    i = wp.tid()
    if env_mask[i]:
        joint_vel_out[i, 0] = wm.uniform(wm.draw(rng, i), 0, 5.0, 6.0)


@wb.warp_form(_scatter_joints)
def scatter_joints(env, env_ids, asset_cfg):
    """The torch form does nothing, so any change comes from the kernel."""


@wp.kernel
def _number_columns(out: wp.array2d[float]):
    i, column = wp.tid()
    out[i, column] = float(column)


@wb.warp_form(_number_columns, over="out")
def number_columns(env):
    return torch.zeros(env.num_envs, 3, device=env.device)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_documented_kernel_argument_is_bound():
    cfg = old_config("Ant")
    cfg.scene.sensors["touch"] = wb.ContactSensorCfg(body_names=["torso", ".*_foot"])
    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(0.5, 1.0))
    cfg.commands["go"] = mdp.UniformVelocityCommandCfg(resampling_time_range=(9.0, 9.0), ranges=ranges)
    params = {
        "gain": 2.0,
        "bounds": (1.0, 3.0),
        "point": (0.0, 0.0, 4.0),
        "fixed": 5.0,
        "asset_cfg": wb.SceneEntityCfg("robot", joint_names="hip_2", body_names="front_right_foot"),
        "sensor_cfg": wb.SceneEntityCfg("touch", body_names="front_right_foot"),
        "command_name": "go",
    }
    cfg.observations["everything"] = wb.ObservationGroupCfg(
        terms={"all": wb.ObservationTermCfg(func=ReadEverything, params=params)}
    )
    cfg.observations["columns"] = wb.ObservationGroupCfg(terms={"all": wb.ObservationTermCfg(func=number_columns)})
    whole_robot = {"asset_cfg": wb.SceneEntityCfg("robot")}
    cfg.events["scatter"] = wb.EventTermCfg(func=scatter_joints, mode="reset", params=whole_robot)

    with wb.make(cfg, num_envs=2, device="cpu") as env:
        env.step(torch.full((2, 8), 0.1))
        # The event has run at the start too. From rest, the first env cannot reach the speeds that it sets.
        env.scene["robot"].write_joint_velocity_to_sim_index(torch.zeros(2, 8))
        env.episode_length_buf = torch.tensor([1, env.max_episode_length])  # The second env times out next.
        observations = env.step(torch.full((2, 8), 0.2))[0]
        robot, touch, ends = env.scene["robot"], env.scene["touch"], env.termination_manager
        expected = {
            "level": 7.0,
            "gain": 2.0,
            "bounds": 3.0,
            "point": 4.0,
            "fixed": 5.0,
            "joint_ids": robot.joint_names.index("hip_2"),
            "body_ids": robot.body_names.index("front_right_foot"),
            "sensor_body_ids": touch.body_names.index("front_right_foot"),
            "joint_pos": robot.data.joint_pos.torch[:, 1],
            "projected_gravity_b": robot.data.projected_gravity_b.torch[:, 2],
            "current_air_time": touch.data.current_air_time.torch[:, 0],
            "command": env.command_manager.get_command("go")[:, 0],
            "action": [0.2, 0.0],
            "prev_action": [0.1, 0.0],
            "terminated": [False, False],
            "time_outs": [False, True],
            "term_dones": ends.term_dones_wp.numpy()[:, 0],
            "episode_length": [2, 0],
            "step_count": 2,
            "env_origins": env.scene.env_origins[:, 0],
            "step_dt": 1 / 60,
            "physics_dt": 1 / 120,
            "max_episode_length": 960,
            "max_episode_length_s": 16.0,
        }
        for (name, value), column in zip(expected.items(), observations["everything"].T, strict=True):
            assert torch.allclose(column, torch.as_tensor(value).float(), atol=1e-5), name
        assert observations["columns"].tolist() == [[0.0, 1.0, 2.0]] * 2
        running, restarted = robot.data.joint_vel.torch[:, 0]
        assert running < 5.0 <= restarted < 6.0
        assert len(env.graphs) == 1


class Push(wb.ActionTerm):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.force = torch.zeros(self.num_envs, 1, device=self.device)

    @property
    def action_dim(self):
        return 1

    def process_actions(self, actions):
        self.force[:] = self.cfg.gain * actions

    def apply_actions(self):
        self._asset.set_joint_effort_target_index(self.force, joint_ids=[0])

    def describe(self):
        return {"element_names": ["push"]}


@wb.configclass
class PushCfg(wb.ActionTermCfg):
    class_type: type = Push
    gain: float = 10.0


class Goal(wb.CommandTerm):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.goal = torch.zeros(self.num_envs, 1, device=self.device)
        self.metrics["size"] = torch.zeros(self.num_envs, device=self.device)

    @property
    def command(self):
        return self.goal

    def _resample_command(self, env_ids):
        self.goal[env_ids] = 3.0

    def _update_command(self):
        self.goal += 1.0

    def _update_metrics(self):
        self.metrics["size"][:] = 9.0


@wb.configclass
class GoalCfg(wb.CommandTermCfg):
    class_type: type = Goal


class Shift(wb.ModifierBase):
    def __call__(self, data):
        return data + torch.full(self._data_dim, 100.0, device=self._device)


def stage(env, env_ids):
    return 0.5


def test_action_command_modifier_and_curriculum_terms_run_and_are_logged():
    cfg = old_config("Cartpole")
    cfg.actions = {"push": PushCfg()}
    cfg.commands["goal"] = GoalCfg(resampling_time_range=(9.0, 9.0))
    pose = mdp.UniformPoseCommandCfg.Ranges()
    cfg.commands["pose"] = mdp.UniformPoseCommandCfg(
        resampling_time_range=(9.0, 9.0), body_name="pole", ranges=pose, position_success_threshold=0.1
    )
    cfg.curriculum["stage"] = wb.CurriculumTermCfg(func=stage)
    later = {"term_name": "alive", "weight": 4.0, "num_steps": 1}
    cfg.curriculum["later"] = wb.CurriculumTermCfg(func=mdp.modify_reward_weight, params=later)
    shifted = wb.ObservationTermCfg(func=mdp.last_action, modifiers=[wb.ModifierCfg(func=Shift)])
    cfg.observations["shifted"] = wb.ObservationGroupCfg(terms={"action": shifted})

    with wb.make(cfg, num_envs=2, device="cpu", modes="stable") as env:
        before = env.command_manager.get_command("goal").clone()
        observations = env.step(torch.ones(2, 1))[0]
        assert env.scene["robot"].data.joint_effort_target.torch[:, 0].tolist() == [10.0, 10.0]
        assert env.io_descriptors()["actions"][0]["element_names"] == ["push"]
        assert (before >= 3.0).all() and torch.equal(env.command_manager.get_command("goal"), before + 1.0)
        assert observations["shifted"].tolist() == [[101.0], [101.0]]
        env.step(torch.ones(2, 1))
        log = env.reset()[1]["log"]
    expected = {"Metrics/goal/size": 9.0, "Curriculum/stage": 0.5, "Curriculum/later": 4.0}
    assert {key: float(log[key]) for key in expected} == expected
    assert {f"Metrics/pose/{name}" for name in ("position_error", "orientation_error", "success_rate")} <= set(log)


@pytest.mark.parametrize(
    ("spelling", "mode"),
    [
        (0, "stable"),
        (1, "eager"),
        (2, "captured"),
        ("STABLE", "stable"),
        ("WARP_NOT_CAPTURED", "eager"),
        ("WARP_CAPTURED", "captured"),
    ],
)
def test_modes_take_isaac_labs_spellings(cartpole, spelling, mode):
    cartpole.set_mode("RewardManager", spelling)
    assert cartpole.modes["reward"].requested == mode


@pytest.fixture(scope="module")
def cartpole():
    with wb.make("Cartpole", num_envs=2, device="cpu") as env:
        yield env
