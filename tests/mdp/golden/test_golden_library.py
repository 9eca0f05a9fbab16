"""Isaac Lab's numbers for the terms that keep state, change the scene or read images.

These run in torch. test_library.py holds each term's kernel to that form.
"""

import json

import pytest
import torch
from recorded import GOLDEN, same, scene_cfg
from term_index import base_classes, library

import workbench as wb
from workbench import mdp

from support.helpers import Event, Obs, Reward
from support.paths import DATA
from support.scripted_scene import put, with_entities

STATES = GOLDEN["states"]


def cases(*kinds):
    chosen = [case for case in GOLDEN["cases"] if case["kind"] in kinds]
    return pytest.mark.parametrize("case", chosen, ids=[case["name"].split()[0] for case in chosen])


def enter(env, *states):
    for state in states:
        for name, values in STATES[state].items():
            put(env, name, values)


def read(env, name):
    owner, field = name.split("/")
    asset = env.scene[owner]
    if field.startswith("out_"):
        return torch.as_tensor(getattr(asset.permanent_wrench_composer, field).numpy())
    return (getattr(asset.data, field) if hasattr(asset.data, field) else asset.model_field(field)).torch


@pytest.fixture(scope="module")
def shared(device):
    actions = {
        "a": mdp.JointEffortActionCfg(joint_names="j[01]", scale=2.0),
        "b": mdp.JointEffortActionCfg(joint_names="j2"),
    }
    with wb.make(scene_cfg(actions=actions), device=device, modes="stable") as env:
        yield env, env.snapshot()


@pytest.fixture
def env(shared):
    env, start = shared
    env.restore(start)
    enter(env, 0)
    return env


@cases("observation")
def test_observation(env, case):
    env.observation_manager.add_term(
        "policy/term", Obs(func=getattr(mdp, case["name"]), params=with_entities(case["params"]))
    )
    for state, expected in enumerate(case["expected"]):
        enter(env, state)
        same(env.observation_manager.compute()["policy"]["term"], expected)


@cases("reward")
def test_reward(env, case):
    manager = env.reward_manager
    manager.add_term("term", Reward(func=getattr(mdp, case["name"]), weight=1.0, params=with_entities(case["params"])))
    enter(env, 0)
    manager.reset()
    for state, expected in enumerate(case["expected"]):
        enter(env, state)
        manager.compute()
        same(manager.get_term("term"), expected)
    log = manager.reset()
    assert {key for key in log if key.startswith("Metrics/")} == case["log"].keys()
    for key, expected in case["log"].items():
        same(log[key], expected)


@cases("event")
def test_event(env, case):
    env.event_manager.add_term(
        "term", Event(func=getattr(mdp, case["name"]), mode="reset", params=with_entities(case["params"]))
    )
    enter(env, 0)
    put(env, "scene/reset_mask", [index in case["env_ids"] for index in range(env.num_envs)])
    with env.internals.scope():
        env.internals.new_program(lambda: env.event_manager.reset_event_stages(env.scene.reset_mask)).run()
    for name, expected in case["expected"].items():
        same(read(env, name), expected)


@cases("command")
def test_command(env, case):
    kind, manager = getattr(mdp, case["name"]), env.command_manager
    fields = case["params"] | {"ranges": kind.Ranges(**case["params"]["ranges"])}
    manager.add_term("term", kind(resampling_time_range=(9.0, 9.0), **fields))
    enter(env, 0)
    manager.reset()
    for state, expected in enumerate(case["expected"], 1):
        enter(env, state)
        put(env, "env/steps_lived", state)
        manager.compute()
        command = manager.get_command("term")
        same(command.abs() if kind is mdp.NormalVelocityCommandCfg else command, expected)  # its signs are random
    log = manager.reset()
    for key, expected in case["log"].items():
        same(log[f"Metrics/term/{key}"], expected)


@pytest.fixture(scope="module")
def env_with_actions(device):
    actions = [getattr(mdp, case["name"])(**case["params"]) for case in GOLDEN["cases"] if case["kind"] == "action"]
    with wb.make(
        scene_cfg(actions={f"term_{k}": cfg for k, cfg in enumerate(actions)}), device=device, modes="stable"
    ) as env:
        yield env


@cases("action")
def test_action(env_with_actions, case):
    env, manager = env_with_actions, env_with_actions.action_manager
    name = f"term_{[each for each in GOLDEN['cases'] if each['kind'] == 'action'].index(case)}"
    action = torch.zeros(env.num_envs, env.action_dim)
    action[:, manager.columns(name)] = torch.tensor(case["action"])
    enter(env, 0)
    manager.process_action(action.to(env.device))
    enter(env, 1)
    ((target, expected),) = case["expected"].items()
    put(env, target, 0.0)
    with env.internals.scope():
        manager.apply_term(manager.term(name))
    same(read(env, target), expected)


@cases("modifier")
def test_modifier(env, case):
    item, manager = getattr(mdp.modifiers, case["name"]), env.observation_manager
    modifier = (
        item(**case["params"]) if case["name"].endswith("Cfg") else wb.ModifierCfg(func=item, params=case["params"])
    )
    two_joints = {"asset_cfg": wb.SceneEntityCfg("robot", joint_ids=[0, 1])}
    manager.add_term("policy/term", Obs(func=mdp.joint_vel, params=two_joints, modifiers=[modifier]))
    for index, (sample, expected) in enumerate(zip(case["samples"], case["expected"], strict=True)):
        if index == 3:
            manager.reset(case["env_ids"])
        put(env, "robot/joint_vel", [[*row, 0.0, 0.0, 0.0] for row in sample])
        same(manager.compute(update_history=True)["policy"]["term"], expected)


@cases("recorder")
def test_recorder(env, case):
    manager, cfg = env.recorder_manager, getattr(mdp, case["name"])()
    manager.add_term("term", cfg)
    enter(env, 0)
    env.observation_manager.compute(update_history=True)
    env.action_manager.process_action(torch.tensor(case["action"], device=env.device))
    with env.internals.scope():
        (stage,) = manager.stages(case["when"], env.everywhere.buffer)
        stage.run()
    same(manager.read("term")["values"][:, -1], case["expected"])


@cases("levels")
def test_terrain_levels(env, case):
    env.curriculum_manager.add_term("term", wb.CurriculumTermCfg(func=mdp.terrain_levels_vel))
    enter(env, 0)
    env.curriculum_manager.compute()
    for name, expected in case["expected"].items():
        same(env.buffers[name].torch, expected)
    same(env.log.collect()["log"]["Curriculum/term"], case["log"])


class success(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.succeeded = torch.zeros(env.num_envs, dtype=torch.bool, device=env.device)

    def __call__(self, env):
        return self.succeeded.float()


@cases("curricula")
def test_curricula(env, case):
    rewards, events = env.reward_manager, env.event_manager
    rewards.add_term("success", Reward(func=success, weight=1.0))
    rewards.add_term("other", Reward(func=mdp.is_alive, weight=1.0))
    push = {"velocity_range": {"x": (0.0, 0.0)}}
    events.add_term("push", Event(func=mdp.push_by_setting_velocity, mode="reset", params=push))
    for name, params in case["params"].items():
        function = {"modify_fn": mdp.initial_final_interpolate_fn} if "address" in params else {}
        env.curriculum_manager.add_term(name, wb.CurriculumTermCfg(func=getattr(mdp, name), params=params | function))
    for each in case["rounds"]:
        env.scene.runtime.steps = each["step"]
        rewards.term("success").instance.succeeded[:] = torch.tensor(each["succeeded"])
        env.curriculum_manager.compute()
        found = {
            "DifficultyScheduler": env.log.collect()["log"]["Curriculum/DifficultyScheduler"],
            "modify_term_cfg": rewards.get_term_cfg("success").weight,
            "modify_env_param": events.get_term_cfg("push").params["velocity_range"]["x"],
            "modify_reward_weight": rewards.get_term_cfg("other").weight,
        }
        for name, expected in each["expected"].items():
            same(found[name], expected)


# Isaac Lab has these too, but there they give no numbers.
NO_NUMBERS = {
    "NullCommandCfg": "it has no command",
    "ActionStateRecorderManagerCfg": "it only lists five recorders",
    "randomize_rigid_body_scale": "it only sets an attribute of a USD stage",
}


def test_every_term_that_isaac_lab_also_has_is_compared():
    stateless, actions = (json.loads((DATA / f"isaaclab-3.0.0{part}.json").read_text()) for part in ("", "-actions"))
    compared = {name for case in (*GOLDEN["cases"], *stateless["terms"]) for name in case["name"].split()}
    compared |= {case["type"] for case in actions["actions"].values()}
    theirs = {name for names in GOLDEN["names"].values() for name in names}
    assert (theirs & library().keys()) - compared == NO_NUMBERS.keys()
    # A class is compared through its config, or through that of a subclass.
    behind = [getattr(getattr(mdp, name, None), "__dataclass_fields__", {}) for name in compared]
    used = [fields[key].default for fields in behind for key in ("class_type", "func") if key in fields]
    used += [getattr(mdp, name) for name in compared if name.endswith("Cfg") and hasattr(mdp, name)]
    unused = {name for name, base in base_classes().items() if not any(issubclass(item, base) for item in used)}
    assert unused == {"NullCommand"}


def test_only_what_needs_deformables_grippers_usd_or_a_pretrained_model_is_lacking():
    theirs = GOLDEN["names"]["isaaclab.envs.mdp"]
    lacking = [name for name in theirs if not hasattr(mdp, name)]
    assert (len(theirs), len(lacking)) == (153, 8)
    for name in lacking:
        with pytest.raises(AttributeError, match=r"no (surface grippers|USD|deformables)|No pretrained"):
            getattr(mdp, name)
