"""Terms as people write them for Isaac Lab, in torch and Warp-first, with only the imports changed."""

from dataclasses import MISSING

import pytest
import torch
import warp as wp

import workbench as wb
from workbench import SceneEntityCfg, mdp, warp_math
from workbench.math import sample_uniform

from support.helpers import Done, Event, Obs, Reward, box_cfg, close, group, sliders_cfg, step

ROBOT = SceneEntityCfg("robot")


def speed(env, gain: float, asset_cfg: SceneEntityCfg = ROBOT):
    asset = env.scene[asset_cfg.name]
    moved = torch.sum(asset.data.joint_vel.torch[:, asset_cfg.joint_ids], dim=1)
    return gain * moved + env.action_manager.action[:, 0] * ~env.termination_manager.terminated


def goal_error(env, command_name: str):
    return env.command_manager.get_command(command_name) - env.scene["robot"].data.joint_pos.torch[:, :1]


def start_at(env, env_ids, where: float, asset_cfg: SceneEntityCfg = ROBOT):
    position = sample_uniform(where, where, (len(env_ids), len(asset_cfg.joint_ids)), env.device)
    env.scene["robot"].write_joint_position_to_sim_index(
        position=position, joint_ids=asset_cfg.joint_ids, env_ids=env_ids
    )


class Odometer(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.distance = torch.zeros(self.num_envs, device=self.device)

    def reset(self, env_ids=None):
        self._env.extras["log"]["Metrics/distance"] = self.distance[env_ids].mean()
        self.distance[env_ids] = 0.0

    def __call__(self, env):
        self.distance = self.distance + env.scene["robot"].data.joint_vel.torch[:, 0] * env.step_dt
        return self.distance


class Push(wb.ActionTerm):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self._joint_ids, _ = self._asset.find_joints(cfg.joint)
        self._raw = torch.zeros(self.num_envs, 1, device=self.device)

    action_dim = 1

    def process_actions(self, actions):
        self._raw[:] = actions
        self._processed = self._raw * self.cfg.strength

    def apply_actions(self):
        self._asset.set_joint_effort_target_index(target=self._processed, joint_ids=self._joint_ids)


class Goal(wb.CommandTerm):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.goal = torch.zeros(self.num_envs, 1, device=self.device)
        self.metrics["goal"] = torch.zeros(self.num_envs, device=self.device)

    @property
    def command(self):
        return self.goal

    def _resample_command(self, env_ids):
        self.goal[env_ids] += 1.0

    def _update_command(self):
        pass

    def _update_metrics(self):
        self.metrics["goal"] = self.goal[:, 0].clone()


@wp.kernel
def _speed(
    vel: wp.array2d[float],
    mask: wp.array[wp.bool],
    action: wp.array2d[float],
    ended: wp.array[wp.bool],
    gain: float,
    out: wp.array[float],
):
    i = wp.tid()
    for j in range(vel.shape[1]):
        if mask[j]:
            out[i] += gain * vel[i, j]
    if not ended[i]:
        out[i] += action[i, 0]


def speed_warp(env, out, gain: float, asset_cfg: SceneEntityCfg = ROBOT):
    assert isinstance(out, wp.array)
    assert isinstance(env.action_manager.action, wp.array)
    inputs = [env.scene["robot"].data.joint_vel.warp, asset_cfg.joint_mask, env.action_manager.action]
    wp.launch(
        kernel=_speed,
        dim=env.num_envs,
        inputs=[*inputs, env.termination_manager.terminated_wp, gain, out],
        device=env.device,
    )


@wp.kernel
def _difference(a: wp.array2d[float], b: wp.array2d[float], out: wp.array2d[float]):
    i = wp.tid()
    out[i, 0] += a[i, 0] - b[i, 0]


def goal_error_warp(env, out, command_name: str):
    out.zero_()
    inputs = [env.command_manager.get_command(command_name), env.scene["robot"].data.joint_pos.warp]
    wp.launch(_difference, dim=env.num_envs, inputs=inputs, outputs=[out], device=env.device)


def start_at_warp(env, env_mask, where: float, asset_cfg: SceneEntityCfg = ROBOT):
    position = env.buffers.allocate("start_at/position", (env.num_envs, 3), role="scratch").warp
    position.fill_(where)
    env.scene["robot"].write_joint_position_to_sim_mask(
        position=position, joint_mask=asset_cfg.joint_mask, env_mask=env_mask
    )


@wp.kernel
def _travel(vel: wp.array2d[float], dt: float, distance: wp.array[float], out: wp.array[float]):
    i = wp.tid()
    distance[i] = distance[i] + vel[i, 0] * dt
    out[i] = distance[i]


@wp.kernel
def _finish_trip(mask: wp.array[wp.bool], distance: wp.array[float], last: wp.array[float]):
    i = wp.tid()
    if mask[i]:
        if i == 0:
            last[0] = distance[0]
        distance[i] = 0.0


class OdometerWarp(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.distance, self.last = wp.zeros(self.num_envs, device=self.device), wp.zeros(1, device=self.device)
        self._log = {"Metrics/distance": wp.to_torch(self.last)[0]}

    def reset(self, env_mask=None):
        wp.launch(_finish_trip, self.num_envs, [env_mask, self.distance, self.last], device=self.device)
        return self._log

    def __call__(self, env, out):
        wp.launch(
            _travel,
            self.num_envs,
            [env.scene["robot"].data.joint_vel.warp, env.step_dt, self.distance, out],
            device=self.device,
        )


@wp.kernel
def _take(actions: wp.array2d[float], offset: int, strength: float, out: wp.array2d[float]):
    out[wp.tid(), 0] = actions[wp.tid(), offset] * strength


class PushWarp(Push):
    def process_actions(self, actions, action_offset=0):
        wp.launch(
            _take,
            self.num_envs,
            [actions, action_offset, self.cfg.strength, wp.from_torch(self._raw)],
            device=self.device,
        )

    def apply_actions(self):
        self._asset.set_joint_effort_target_index(target=wp.from_torch(self._raw), joint_ids=self._joint_ids)


@wp.kernel
def _raise_goal(mask: wp.array[wp.bool], goal: wp.array2d[float]):
    if mask[wp.tid()]:
        goal[wp.tid(), 0] += 1.0


class GoalWarp(Goal):
    def _resample_command(self, env_mask):
        wp.launch(_raise_goal, self.num_envs, [env_mask, wp.from_torch(self.goal)], device=self.device)

    def _update_metrics(self):
        wp.copy(wp.from_torch(self.metrics["goal"]), wp.from_torch(self.goal).reshape(-1))


@wb.configclass
class PushCfg(wb.ActionTermCfg):
    class_type = Push
    joint: str = MISSING
    strength: float = 2.0


STYLES = {
    "torch": (speed, goal_error, start_at, Odometer, Push, Goal),
    "Warp-first": (speed_warp, goal_error_warp, start_at_warp, OdometerWarp, PushWarp, GoalWarp),
}


def cfg_in(style):
    reward, observation, event, stateful, action, command = STYLES[style]
    joints = {"asset_cfg": SceneEntityCfg("robot", joint_names=["a", "c"])}
    return sliders_cfg(
        episode_length_s=0.04,
        actions={
            "b": PushCfg(class_type=action, joint="b"),
            "a": PushCfg(class_type=action, joint="a", strength=100.0),
        },
        observations=group(
            velocity=Obs(func=mdp.joint_vel), goal=Obs(func=observation, params={"command_name": "goal"})
        ),
        rewards={
            "speed": Reward(func=reward, weight=1.0, params={"gain": 3.0, **joints}),
            "distance": Reward(func=stateful, weight=1.0),
        },
        terminations={"time_out": Done(func=mdp.time_out, time_out=True)},
        events={"start": Event(func=event, mode="reset", params={"where": 0.5, **joints})},
        commands={"goal": wb.CommandTermCfg(class_type=command, resampling_time_range=(0.025, 0.025))},
    )


@pytest.fixture(params=STYLES)
def env(request, make, mode):
    return make(cfg_in(request.param), modes=mode)


ACTION = [[5.0, 1.0]] * 4


def test_users_terms_give_the_values_worked_out_by_hand(env, mode):
    rewards = env.reward_manager
    for n in (1, 2, 3):
        obs = env.step(ACTION)[0]["policy"]
        distance, goal = 0.01 * n * (n + 1) / 2, 1 + (n == 3)
        close(obs, [n, 0.1 * n, 0.0, goal - 0.5 - distance])
        close(rewards.get_term("speed"), 3.0 * n + 5.0)
        close(rewards.get_term("distance"), distance)
    obs, _, _, truncated, extras = env.step(ACTION)
    assert truncated.all()
    close(obs["policy"], [0.0, 0.0, 0.0, 3.0 - 0.5])
    close([extras["log"]["Metrics/distance"].item(), extras["log"]["Metrics/goal/goal"].item()], [0.1, 1.0])
    if mode == "captured":
        assert len(env.graphs) == 1


def test_snapshots_cover_the_state_of_users_terms(env, exact):
    env.step(ACTION)
    snapshot = env.snapshot()
    first = [env.step(ACTION) for _ in range(6)]
    assert "reward/distance/self.distance" in env.buffers
    for _ in range(2):
        env.restore(snapshot)
        torch.testing.assert_close([env.step(ACTION) for _ in range(6)], first, **exact)


def test_a_snapshot_covers_numbers_and_attributes_that_appear_later(make):
    class Lazy(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.calls, self.total = 0, None

        def __call__(self, env):
            self.calls += 1
            self.total = torch.ones(4, device=env.device) if self.total is None else 2.0 * self.total
            return self.total + 100.0 * self.calls

    env = make(sliders_cfg(rewards={"lazy": Reward(func=Lazy, weight=100.0)}), modes="stable")
    snapshots, values = zip(*[(env.snapshot(), step(env)[1][0].item()) for _ in range(3)], strict=True)
    close(values, [101.0, 202.0, 304.0])
    for index in (1, 0, 2):
        env.restore(snapshots[index])
        close(step(env)[1], values[index])


def test_an_edit_keeps_a_class_terms_state_unless_it_copied_that_parameter(make):
    class Sum(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.total = torch.full((4,), cfg.params["start"], device=env.device)

        def __call__(self, env, start, add):
            self.total += add
            return self.total

    env = make(
        sliders_cfg(rewards={"sum": Reward(func=Sum, weight=100.0, params={"start": 0.0, "add": 1.0})}), modes="stable"
    )
    step(env, 2)
    for params, expected in (({"start": 0.0, "add": 10.0}, 12.0), ({"start": 500.0, "add": 10.0}, 510.0)):
        env.reward_manager.set_term_cfg("sum", Reward(func=Sum, weight=100.0, params=params))
        close(step(env)[1], expected)


@wp.kernel
def _jitter(rng: warp_math.Random, size: wp.array[float], joint_pos: wp.array2d[float], out: wp.array[float]):
    i = wp.tid()
    key = warp_math.draw(rng, i)
    out[i] = joint_pos[i, 0] + warp_math.uniform(key, 0, 0.0, size[0]) + warp_math.normal(key, 1, 0.0, size[0])


@wb.warp_form(_jitter)
def jitter(env, size: float, asset_cfg: SceneEntityCfg = ROBOT):
    draw = env.random.stream().draw()
    return (
        env.scene["robot"].data.joint_pos.torch[:, 0]
        + (draw.uniform(1, 0.0, size) + draw.normal(1, 0.0, size, start=1))[:, 0]
    )


def test_a_users_term_with_both_forms_draws_the_same_numbers_and_edits_live(make):
    envs = [
        make(sliders_cfg(rewards={"jitter": Reward(func=jitter, weight=100.0, params={"size": 1.0})}), modes=m)
        for m in ("stable", "captured")
    ]
    for size in (1.0, 1.0, 50.0):
        for env in envs:
            env.reward_manager.set_term_cfg("jitter", Reward(func=jitter, weight=100.0, params={"size": size}))
        rewards = [step(env)[1] for env in envs]
        close(*rewards, atol=1e-4)
    assert rewards[0].std() > 5.0
    assert envs[1].capture_count == 1


@pytest.mark.parametrize(("out_dim", "width"), [(2, 2), ("joint", 2), ("body:3", 12), ("action", 3)])
def test_a_warp_only_observation_declares_its_width(make, out_dim, width):
    @wb.io_descriptor(out_dim)
    def sevens(env, out, asset_cfg):
        out.fill_(7.0)

    term = Obs(func=sevens, params={"asset_cfg": SceneEntityCfg("robot", joint_names="[ab]")})
    env = make(sliders_cfg(observations=group(first=Obs(func=mdp.joint_pos), sevens=term)))
    close(step(env, 4)[0]["policy"], [0.0] * 3 + [7.0] * width)
    assert len(env.graphs) == 1


def test_modifiers_in_torch(make, mode):
    class Previous(wb.ModifierBase):
        def __init__(self, cfg, data_dim, device):
            super().__init__(cfg, data_dim, device)
            self.last = torch.zeros(data_dim, device=device)

        def __call__(self, data):
            result, self.last = self.last, data
            return result

    modifiers = [
        wb.ModifierCfg(func=lambda data, power: data**power, params={"power": 2}),
        wb.ModifierCfg(func=Previous),
    ]
    cfg = sliders_cfg(
        compute_final_obs=True, observations=group(t=Obs(func=mdp.current_time_s, modifiers=modifiers, scale=1e4))
    )
    env = make(cfg, modes=mode)
    close([step(env)[0]["policy"][0, 0].item() for _ in range(4)], [0.0, 1.0, 4.0, 9.0])


@wp.kernel
def _faded(fade_out: wp.array[float], out: wp.array[float]):
    out[wp.tid()] = fade_out[0]


@wp.kernel
def _misspelt(joint_poss: wp.array2d[float], out: wp.array[float]):
    out[wp.tid()] = joint_poss[wp.tid(), 0]


def test_a_parameter_may_end_in_out_and_a_missing_sensor_hides_no_misspelling(make):
    def faded(env, fade_out: float, sensor_cfg=None):
        return torch.full((env.num_envs,), fade_out, device=env.device)

    env = make(
        box_cfg(rewards={"faded": Reward(func=wb.warp_form(_faded)(faded), weight=1.0, params={"fade_out": 3.0})})
    )
    step(env, 2)
    close(env.reward_manager.get_term("faded"), 3.0)
    with pytest.raises(wb.ConfigError, match="joint_poss"):
        env.reward_manager.add_term(
            "typo", Reward(func=wb.warp_form(_misspelt)(faded), weight=1.0, params={"fade_out": 1.0})
        )


def test_a_class_term_may_have_a_cfg_attribute_of_its_own(make):
    class Own(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self._cfg = 5.0

        def __call__(self, env):
            return torch.full((env.num_envs,), self._cfg + self.cfg.weight, device=env.device)

    env = make(box_cfg(rewards={"own": Reward(func=Own, weight=1.0)}), max_modes=0)
    env.set_reward_weight("own", 2.0)
    step(env)
    close(env.reward_manager.get_term("own"), 7.0)
    assert env.modes["reward"].effective == "stable"


def test_terms_can_call_library_terms_and_nest_entity_configs(make):
    def mine(env, parts):
        own = wb.SceneEntityCfg("robot", joint_names="c")
        own.resolve(env.scene)
        return (
            mdp.joint_vel_l1(env) + 10.0 * mdp.joint_vel_l1(env, parts["legs"][0]) + 100.0 * mdp.joint_vel_l1(env, own)
        )

    params = {"parts": {"legs": [wb.SceneEntityCfg("robot", joint_names="b")]}}
    env = make(sliders_cfg(rewards={"mine": Reward(func=mine, weight=100.0, params=params)}), modes="stable")
    env.scene["robot"].write_joint_velocity_to_sim_index([1.0, 2.0, 3.0])
    close(step(env)[1], 326.0)


def test_a_subclass_of_a_library_action_can_call_it(make):
    class Doubled(mdp.JointEffortActionCfg().class_type):
        def process_actions(self, actions):
            super().process_actions(2.0 * actions)

    env = make(sliders_cfg(actions={"effort": mdp.JointEffortActionCfg(class_type=Doubled, scale=3.0)}), modes="eager")
    for scale in (3.0, {".*": 1.0, "a": 4.0}, {"a": 4.0, ".*": 1.0}):
        env.action_manager.set_term_cfg("effort", mdp.JointEffortActionCfg(class_type=Doubled, scale=scale))
        env.step(torch.ones(4, 3))
        close(
            env.scene["robot"].data.applied_torque.torch[:, 0], 6.0 if scale == 3.0 else 2.0 * list(scale.values())[-1]
        )


def test_a_rewards_reset_sees_the_command_of_the_episode_that_ended(make):
    class Report(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.width = env.observation_manager.group_obs_dim["critic"][0]

        def reset(self, env_ids):
            return {"asked": self._env.command_manager.get_command("go")[0, 0]}

        def __call__(self, env):
            return torch.full((4,), float(self.width), device=env.device)

    kind = mdp.UniformVelocityCommandCfg
    cfg = box_cfg(
        episode_length_s=0.02,
        terminations={"t": Done(func=mdp.time_out, time_out=True)},
        rewards={"report": Reward(func=Report, weight=1.0)},
    )
    cfg.commands["go"] = kind(
        resampling_time_range=(9.0, 9.0), ranges=kind.Ranges(lin_vel_x=(-1.0, 1.0), heading=(0.0, 0.0))
    )
    cfg.observations = group(go=Obs(func=mdp.generated_commands, params={"command_name": "go"}, scale=2.0))
    cfg.observations["critic"] = wb.ObservationGroupCfg(
        terms={"all": Obs(func=lambda env: env.observation_manager.compute_group("policy"))}
    )
    env = make(cfg, modes="stable")
    obs = step(env)[0]
    close(obs["critic"], obs["policy"])
    close(step(env)[4]["log"]["asked"], obs["policy"][0, 0] / 2.0)
    env.command_manager.set_override("go", [0.5, 0.0, 0.0])
    env.command_manager.set_term_cfg("go", cfg.commands["go"].replace(heading_command=True))
    close(step(env)[0]["policy"], [1.0, 0.0, 0.0])
