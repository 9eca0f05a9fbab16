"""Values that Isaac Lab's own code gave, as tools/isaaclab_terms/golden_actions.py recorded them."""

import numpy as np
import pytest
import torch
from arms import GOLDEN, arm_cfg

import workbench as wb
from workbench import mdp

from support.helpers import close

NESTED = {
    "controller": "DifferentialIKControllerCfg",
    "controller_cfg": "OperationalSpaceControllerCfg",
    "body_offset": "OffsetCfg",
}
TARGETS = {"OperationalSpaceControllerActionCfg": "effort", "BinaryJointVelocityActionCfg": "vel"}


def put(env, state):
    robot = env.scene["robot"]
    robot.write_root_pose_to_sim_index(root_pose=state["root_pose"])
    robot.write_joint_position_to_sim_index(position=state["joint_pos"])
    robot.write_joint_velocity_to_sim_index(velocity=state["joint_vel"])
    env.scene["fixture"].write_root_pose_to_sim_index(root_pose=state["fixture_pose"])
    env.scene["touch"].data.net_normal_forces_w.assign(-torch.tensor(state["force_by_hand"])[:, None])


def scene_cfg(stiffness=400.0, **actions):
    cfg = arm_cfg(stiffness, **actions)
    cfg.scene.assets["fixture"] = wb.RigidObjectCfg()
    cfg.scene.sensors["touch"] = wb.ContactSensorCfg(body_names="hand")
    first = GOLDEN["states"][0]["joint_pos"]

    def start(env, env_ids):
        env.scene["robot"].write_joint_position_to_sim_index(position=first)

    cfg.events["start"] = wb.EventTermCfg(func=wb.warp_capturable(False)(start), mode="reset")
    return cfg


@pytest.fixture(scope="module")
def envs(device):
    """For each kind of drive, one env with a term for every case. They are processed and applied one by one."""
    actions = {0.0: {}, 400.0: {}}
    for name, case in GOLDEN["actions"].items():
        nested = {
            key: getattr(wb, kind)(**case["fields"][key]) for key, kind in NESTED.items() if key in case["fields"]
        }
        actions[0.0 if name.startswith("osc") else 400.0][name] = getattr(mdp, case["type"])(**case["fields"] | nested)
    with pytest.warns(wb.WorkbenchWarning, match="warp_capturable"):
        made = [wb.make(scene_cfg(gain, **terms), num_envs=4, device=device) for gain, terms in actions.items()]
    yield made
    for env in made:
        env.close()


@pytest.mark.parametrize("name", GOLDEN["actions"])
def test_an_action_gives_the_targets_that_isaac_lab_gave(envs, name):
    case, states = GOLDEN["actions"][name], GOLDEN["states"]
    env = next(env for env in envs if name in env.action_manager.active_terms)
    manager, robot = env.action_manager, env.scene["robot"]
    target = getattr(robot.data, f"joint_{TARGETS.get(case['type'], 'pos')}_target")
    env.reset()
    put(env, states[0])
    for action, state, expected in zip(case["actions"], states[1:], case["expected"], strict=True):
        whole = torch.zeros(4, env.action_dim)
        whole[:, manager.columns(name)] = torch.tensor(action)
        manager.process_action(whole.to(env.device))
        put(env, state)
        with env.internals.scope():
            manager.apply_term(manager.term(name))
        scale = np.abs(expected).max(axis=1, keepdims=True).clip(min=1.0)
        close(target.numpy()[:, robot.find_joints(case["fields"]["joint_names"])[0]] / scale, expected / scale, 1e-4)


def test_the_frame_transformer_gives_the_poses_that_isaac_lab_gave(make):
    case, cfg = GOLDEN["frames"], arm_cfg()
    cfg.scene.assets["fixture"] = wb.RigidObjectCfg()
    targets = [target | {"offset": wb.OffsetCfg(**target["offset"])} for target in case["targets"]]
    cfg.scene.sensors["touch"] = wb.ContactSensorCfg(body_names="hand")
    cfg.scene.sensors["frames"] = wb.FrameTransformerCfg(
        body_names=case["source"]["body_names"],
        source_frame_offset=wb.OffsetCfg(**case["source"]["offset"]),
        target_frames=[wb.FrameTransformerCfg.FrameCfg(**target) for target in targets],
    )
    env = make(cfg)
    put(env, GOLDEN["states"][0])
    for field, expected in case["expected"].items():
        poses, expected = getattr(env.scene["frames"].data, field).numpy().copy(), np.array(expected)
        poses[..., 3:] *= np.sign((poses * expected)[..., 3:].sum(axis=-1, keepdims=True))
        close(poses, expected)
