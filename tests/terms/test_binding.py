"""Where a kernel's argument comes from when its name has more than one meaning."""

import pytest
import torch
import warp as wp

import workbench as wb

from support.helpers import Reward, box_cfg, close, sliders_cfg, step


@wp.kernel
def _first_joint(joint_pos: wp.array2d[float], out: wp.array[float]):
    out[wp.tid()] = joint_pos[wp.tid(), 0]


@wp.kernel
def _height(root_link_pose_w: wp.array[wp.transform], out: wp.array[float]):
    out[wp.tid()] = root_link_pose_w[wp.tid()].p[2]


@wp.kernel
def _time_step(step_dt: float, out: wp.array[float]):
    out[wp.tid()] = step_dt


@wp.kernel
def _gain(gain: wp.array[float], out: wp.array[float]):
    out[wp.tid()] = gain[0]


def test_a_name_that_two_assets_have_is_refused_with_both_candidates(make):
    @wb.warp_form(_height)
    def height(env, asset_cfg, sensor_cfg):
        return env.scene[asset_cfg.name].data.root_pos_w.torch[:, 2]

    cfg = box_cfg()
    cfg.scene.assets["other"] = wb.RigidObjectCfg(init_state=wb.InitialStateCfg(pos=(0.0, 0.0, 3.0)))
    env, robot = make(cfg), wb.SceneEntityCfg("robot")
    both = {"asset_cfg": robot, "sensor_cfg": wb.SceneEntityCfg("other")}
    with pytest.raises(wb.ConfigError, match=r"'root_link_pose_w'.*ambiguous.*of asset_cfg or a buffer of sensor_cfg"):
        env.reward_manager.add_term("height", Reward(func=height, weight=1.0, params=both))
    env.reward_manager.add_term("height", Reward(func=height, weight=1.0, params=both | {"sensor_cfg": robot}))
    step(env)
    close(env.reward_manager.get_term("height"), 1.0)


def test_a_parameter_named_like_the_buffer_that_the_kernel_takes_is_refused_with_both_candidates(make):
    @wb.warp_form(_first_joint)
    def near(env, joint_pos, asset_cfg):
        return env.scene["robot"].data.joint_pos.torch[:, 0]

    term = Reward(func=near, weight=1.0, params={"joint_pos": 0.5, "asset_cfg": wb.SceneEntityCfg("robot")})
    with pytest.raises(wb.ConfigError, match=r"ambiguous.*a parameter of the term or a buffer of asset_cfg"):
        make(sliders_cfg(rewards={"near": term}))


def test_a_parameter_hides_a_value_of_the_env_with_a_warning(make):
    @wb.warp_form(_time_step)
    def own_step(env, step_dt):
        return torch.full((env.num_envs,), step_dt, device=env.device)

    with pytest.warns(wb.WorkbenchWarning, match="gets a parameter of the term, which hides a value of the env"):
        env = make(box_cfg(rewards={"dt": Reward(func=own_step, weight=1.0, params={"step_dt": 7.0})}))
    step(env, 2)
    close(env.reward_manager.get_term("dt"), 7.0)


def test_an_attribute_comes_before_the_parameter_that_it_was_made_from(make):
    class Doubled(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.gain = torch.tensor([2.0 * cfg.params["gain"]], device=env.device)

        @wb.warp_form(_gain)
        def __call__(self, env, gain):
            return self.gain.expand(env.num_envs)

    env = make(box_cfg(rewards={"gain": Reward(func=Doubled, weight=1.0, params={"gain": 3.0})}))
    step(env, 2)
    close(env.reward_manager.get_term("gain"), 6.0)
