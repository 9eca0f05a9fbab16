"""What a term declares about itself: its parameters, its selection of joints, its width and its buffers."""

import numpy as np
import pytest
import torch

import workbench as wb
from workbench.utils import checks

from support.helpers import Obs, Reward, box_cfg, close, group, sliders_cfg, step


@pytest.mark.parametrize("method", ["get", "pop", "setdefault"])
def test_an_edit_reaches_a_parameter_however_the_constructor_read_it(make, method):
    class Copied(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.level = getattr(cfg.params, method)("level", 0.0)

        def __call__(self, env, level):
            return torch.full((4,), self.level, device=env.device)

    env = make(box_cfg(rewards={"copied": Reward(func=Copied, weight=100.0, params={"level": 1.0})}), modes="stable")
    env.reward_manager.set_term_cfg("copied", Reward(func=Copied, weight=100.0, params={"level": 5.0}))
    close(step(env)[1], 5.0)


@pytest.mark.parametrize(("columns", "shape"), [((), (4,)), (3, (4, 3)), ((2, 3), (4, 2, 3))])
def test_a_terms_buffer_takes_a_width_or_a_shape(make, columns, shape):
    class Keeper(wb.ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.allocate("kept", columns)

        def __call__(self, env):
            return torch.zeros(4, device=env.device)

    env = make(box_cfg(rewards={"keeper": Reward(func=Keeper, weight=1.0)}), modes="stable")
    assert env.buffers["reward/keeper/kept"].shape == shape


def ones_cfg(joint_ids=None, **described):
    @wb.io_descriptor(**described)
    def ones(env, out, asset_cfg):
        out.fill_(1.0)

    term = Obs(func=ones, params={"asset_cfg": wb.SceneEntityCfg("robot", joint_ids=joint_ids)})
    return sliders_cfg(observations=group(ones=term))


def test_an_array_of_joint_ids_gives_a_warp_only_observation_its_width(make):
    assert step(make(ones_cfg(np.array([0, 2])), modes="stable"))[0]["policy"].shape == (4, 2)


def test_a_mask_is_not_taken_for_joint_ids(make):
    with pytest.raises(wb.ConfigError, match="joint_ids must be indices"):
        make(ones_cfg([False, False, True]))


@pytest.mark.parametrize("out_dim", [3, "body:3"])
def test_axes_that_do_not_fit_the_width_are_refused(make, out_dim):
    with pytest.raises(wb.ConfigError, match="asks for 3 axes, but it names 2"):
        make(ones_cfg(out_dim=out_dim, axes=("x", "y")))


@pytest.mark.parametrize("value", [{3.0, 1.0, 2.0}, np.array(1.0)])
def test_a_set_or_a_single_number_is_no_vector(value):
    with pytest.raises(wb.ConfigError, match="must hold 3 numbers"):
        checks.vector("offset", value, 3)


def test_the_config_of_a_built_env_refuses_sorting_and_deleting(make):
    term = Obs(func=wb.mdp.joint_pos, params={"asset_cfg": wb.SceneEntityCfg("robot", joint_names=["b", "a"])})
    cfg = make(sliders_cfg(observations=group(joints=term)), modes="stable").cfg
    names = cfg.observations["policy"].terms["joints"].params["asset_cfg"].joint_names
    for edit in (names.sort, names.reverse, lambda: names.__imul__(2), lambda: delattr(cfg, "decimation")):
        with pytest.raises(wb.ConfigError, match="read-only"):
            edit()
