"""A class-style task is its dict-style twin: in every number, in its files, and on the command line."""

import json
from pathlib import Path

import pytest
import torch
import yaml
from class_task import AntEnvCfg

import workbench as wb
from workbench import mdp, terrains
from workbench.cli.main import main
from workbench.tasks.config_files import config_text, with_assignment
from workbench.tasks.walker_models import ant_xml

from support.helpers import Event, Obs, Reward, random_actions

TASK = f"{Path(__file__).with_name('class_task.py')}:AntEnvCfg"


def twin():
    """It has the Ant's own joint names, so that nothing of the translation goes into it."""
    motor = {"saturation_effort": 12.0, "effort_limit": 10.0, "velocity_limit": 20.0}
    robot = wb.ArticulationCfg(
        source=ant_xml(),
        init_state=wb.InitialStateCfg(pos=(0.0, 0.0, 0.55), joint_pos={"ankle_[14]": 0.8, "ankle_[23]": -0.8}),
        actuators={
            "hips": wb.ImplicitActuatorCfg(joint_names_expr="hip_.", stiffness=8.0, damping=0.3, effort_limit=9.0),
            "ankles": wb.DCMotorCfg(joint_names_expr="ankle_.", stiffness=6.0, damping=0.2, armature=0.05, **motor),
        },
    )
    ball = wb.RigidObjectCfg(shape="sphere", size=(0.1,), mass=0.2, friction=0.5)
    ball.init_state.pos = (0.0, 0.0, 1.0)
    scanner = wb.RayCasterCfg(
        body_names="torso",
        offset=wb.OffsetCfg(pos=(0.0, 0.0, 5.0)),
        ray_alignment="yaw",
        pattern_cfg=wb.GridPatternCfg(resolution=0.5, size=(1.0, 0.5)),
    )
    terrain = wb.TerrainCfg(terrain_type="generator", size=(4.0, 4.0), num_rows=2, num_cols=1, border_width=2.0)
    terrain.sub_terrains = {"slope": terrains.HfPyramidSlopedTerrainCfg(slope_range=(0.1, 0.2))}
    sensors = {"feet": wb.ContactSensorCfg(body_names=".*_foot", history_length=2), "scanner": scanner}
    observed = {
        "joint_pos": Obs(func=mdp.joint_pos_rel, noise=wb.UniformNoiseCfg(n_min=-0.1, n_max=0.1)),
        "command": Obs(func=mdp.generated_commands, params={"command_name": "go"}),
        "spare": None,
        "heights": Obs(func=mdp.height_scan, params={"sensor_cfg": wb.SceneEntityCfg("scanner")}),
        "actions": Obs(func=mdp.last_action),
    }
    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(-1.0, 1.0))
    in_the_air = {"sensor_cfg": wb.SceneEntityCfg("feet"), "command_name": "go", "threshold": 0.01}
    placed = {"pose_range": {"x": (-0.2, 0.2)}, "velocity_range": {}, "asset_cfg": wb.SceneEntityCfg("ball")}
    return wb.ManagerBasedEnvCfg(
        decimation=2,
        episode_length_s=0.5,
        seed=7,
        sim=wb.SimCfg(dt=0.01, substeps=2, iterations=30, ls_iterations=50),
        scene=wb.SceneCfg(env_spacing=3.0, terrain=terrain, assets={"robot": robot, "ball": ball}, sensors=sensors),
        commands={"go": mdp.UniformVelocityCommandCfg(resampling_time_range=(0.1, 0.2), ranges=ranges)},
        actions={"legs": mdp.JointPositionActionCfg(joint_names=[".*"], scale=0.5)},
        observations={"policy": wb.ObservationGroupCfg(terms=observed, enable_corruption=True)},
        rewards={
            "alive": Reward(func=mdp.is_alive, weight=1.0),
            "track": Reward(func=mdp.track_lin_vel_xy_exp, weight=1.5, params={"std": 0.5, "command_name": "go"}),
            "effort": None,
            "air_time": Reward(func=mdp.feet_air_time, weight=0.5, params=in_the_air),
            "smooth": Reward(func=mdp.action_rate_l2, weight=-0.1),
        },
        terminations={"time_out": wb.TerminationTermCfg(func=mdp.time_out, time_out=True)},
        events={"ball": Event(func=mdp.reset_root_state_uniform, mode="reset", params=placed)},
        curriculum={"levels": wb.CurriculumTermCfg(func=mdp.terrain_levels_vel, params={"command_name": "go"})},
    )


def test_a_class_style_task_equals_its_dict_style_twin_bit_for_bit(request):
    # Only on the CPU does a run repeat exactly by default.
    classes, dicts = (wb.make(cfg, num_envs=4, device="cpu") for cfg in (AntEnvCfg(), twin()))
    request.addfinalizer(classes.close)
    request.addfinalizer(dicts.close)
    assert torch.equal(classes.reset()[0]["policy"], dicts.reset()[0]["policy"])
    time_outs = 0
    for step, action in enumerate(random_actions(classes, 60)):
        if step == 30:
            for env in (classes, dicts):
                term = env.reward_manager.get_term_cfg("track")
                term.weight, term.params["std"] = 4.0, 0.3
                env.reward_manager.set_term_cfg("track", term)
        (observed, *rest, _), (expected, *others, _) = classes.step(action), dicts.step(action)
        assert torch.equal(observed["policy"], expected["policy"])
        assert all(map(torch.equal, rest, others))
        time_outs += int(rest[2].sum())
    assert time_outs == 8 and len(classes.graphs) == 1
    assert classes.scene["feet"].data.last_air_time.torch.any()
    for name in ("robot", "ball"):
        assert torch.equal(*(env.scene[name].data.body_link_pose_w.torch for env in (classes, dicts)))
    assert classes.cfg.rewards["track"].weight == 4.0


def test_both_styles_have_the_same_yaml_for_their_terms(tmp_path):
    classes, dicts = (yaml.safe_load(config_text(cfg)) for cfg in (AntEnvCfg(), twin()))
    for part in ("sim", "commands", "actions", "observations", "rewards", "terminations", "events", "curriculum"):
        assert classes[part] == dicts[part]
    edited = AntEnvCfg()
    edited.rewards.alive.weight, edited.rewards.smooth = 3.0, None
    wb.save_config(edited, tmp_path / "edited.yaml")
    loaded = wb.load_config(TASK, tmp_path / "edited.yaml")
    assert (loaded.rewards["alive"].weight, loaded.rewards["smooth"]) == (3.0, None)


def test_a_named_task_keeps_its_style_until_it_is_used():
    cfg = wb.task_cfg(TASK)
    cfg.rewards.alive.weight = 5.0
    assert with_assignment(cfg, "decimation=3").rewards["alive"].weight == 5.0


@pytest.mark.parametrize("path", ["observations.policy.joint_pos.scale", "observations.policy.terms.joint_pos.scale"])
def test_a_setting_may_have_the_path_of_either_style(path):
    cfg = with_assignment(with_assignment(AntEnvCfg(), f"{path}=2"), "scene.ball.mass=0.7")
    assert (cfg.observations["policy"].terms["joint_pos"].scale, cfg.scene.assets["ball"].mass) == (2, 0.7)


def test_the_command_line_trains_and_exports_a_class_with_its_runners_settings(tmp_path, device):
    run, out = tmp_path / "run", tmp_path / "out"
    assert main(["train", TASK, "--set", "rewards.alive.weight=2", "--log-dir", str(run), "--device", device]) == 0
    used = yaml.safe_load((run / "config.yaml").read_text())
    agent = used["agent"]
    assert (used["rewards"]["alive"]["weight"], used["seed"], used["scene"]["num_envs"]) == (2, 7, 4)
    assert (agent["actor"]["hidden_dims"], agent["actor"]["activation"]) == ([8, 4], "tanh")
    assert (agent["actor"]["obs_normalization"], agent["critic"]["obs_normalization"]) == (False, True)
    assert (agent["algorithm"]["gamma"], agent["distribution_cfg"]["init_std"]) == (0.9, 0.5)
    assert (run / "checkpoint_2.pt").is_file()
    assert main(["export", TASK, "--policy", str(run), "-o", str(out)]) == 0
    joints = json.loads((out / "metadata.json").read_text())["articulations"]["robot"]["joint_names"]
    assert joints[0] == "front_left_leg" and f'<joint name="{joints[0]}"' in (out / "robot.xml").read_text()
