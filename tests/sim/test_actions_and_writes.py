"""What goes into the simulation: the order of joints, the forms of an action, and writes to some envs."""

import numpy as np
import pytest
import torch
import warp as wp

import workbench as wb
from workbench import mdp

from support.helpers import Obs, close, group, sliders_cfg, step


def test_the_requested_order_holds_for_actions_observations_and_labels(make, mode):
    order = ["c", "a", "b"]
    joints = wb.SceneEntityCfg("robot", joint_names=order, preserve_order=True)
    cfg = sliders_cfg(actions={"effort": mdp.JointEffortActionCfg(joint_names=order, preserve_order=True)})
    cfg.observations = group(effort=Obs(func=mdp.joint_effort, params={"asset_cfg": joints}))
    env = make(cfg, num_envs=1, modes=mode)
    for _ in range(2):
        obs = env.step([[1.0, 2.0, 3.0]])[0]["policy"]
    close(obs, [1.0, 2.0, 3.0])
    shown = wb.inspect_buffers(env)["robot/joint_acc"]
    assert dict(zip(shown.labels, shown.values.round(3), strict=True)) == {"a": 2.0, "b": 3.0, "c": 1.0}
    assert env.buffers["action/action"].element_labels() == order
    assert env.buffers["observation/policy.output"].element_labels() == [f"effort.{name}" for name in order]


ACTION = np.arange(12.0).reshape(4, 3)


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: torch.tensor(a, dtype=torch.float64),
        lambda a: torch.tensor(a.T.copy(), dtype=torch.float32).T,
        lambda a: a,
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.astype(np.int64),
        lambda a: a.tolist(),
        lambda a: wp.array(a, dtype=wp.float64, device="cpu"),
    ],
)
def test_an_action_is_converted_and_never_reinterpreted(make, mode, convert):
    env = make(sliders_cfg(), modes=mode)
    step(env)
    env.step(convert(ACTION))
    close(env.scene["robot"].data.joint_acc, ACTION, atol=1e-4)


@pytest.mark.parametrize(
    "action", [ACTION.T, ACTION[0], ACTION[None], ACTION[:3], 1.0, None, "go", [[1.0], [1.0, 2.0]]]
)
def test_a_wrong_action_is_refused_before_anything_changes(make, action):
    env = make(sliders_cfg())
    env.step(ACTION)
    before = env.snapshot()
    with pytest.raises(wb.ConfigError, match="The action must"):
        env.step(action)
    torch.testing.assert_close(env.snapshot().buffers.tensors, before.buffers.tensors, rtol=0.0, atol=0.0)
    assert env.common_step_counter == 1


def test_indexed_and_masked_writes_touch_only_what_they_select(make):
    robot = make(sliders_cfg()).scene["robot"]
    robot.write_joint_position_to_sim_index(position=[[1.0, 2.0], [3.0, 4.0]], joint_ids=[2, 0], env_ids=[3, 1])
    robot.write_joint_position_to_sim_mask(
        position=ACTION, joint_mask=[False, True, False], env_mask=[True, False, False, True]
    )
    expected = [[0, 1, 0], [4, 0, 3], [0, 0, 0], [2, 10, 1]]
    close(robot.data.joint_pos, expected)
    close(robot.data.body_pos_w.torch[:, 1:, 0] - robot.data.root_pos_w.torch[:, :1], expected)
    with pytest.raises(wb.ConfigError, match=r"position must have shape \(2, 3\)"):
        robot.write_joint_position_to_sim_index(position=ACTION, env_ids=[0, 1])
    with pytest.raises(wb.ConfigError, match="joint_ids must lie in 0 to 2"):
        robot.write_joint_position_to_sim_index(position=0.0, joint_ids=[3])
    close(robot.data.joint_pos, expected)
