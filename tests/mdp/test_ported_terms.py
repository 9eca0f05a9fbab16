"""What Isaac Lab's task files ask of the library, beyond the numbers that the golden tests compare."""

import pytest
import torch

import workbench as wb
from workbench import mdp

from support.helpers import Event, Obs, Reward, box_cfg, close, group, random_actions, sliders_cfg, step
from support.live import read

TIMES = {"resampling_time_range": (9.0, 9.0)}
PD = wb.ImplicitActuatorCfg(stiffness=100.0, damping=20.0)


def test_a_lacking_name_is_answered_with_the_nearest_or_with_advice():
    with pytest.raises(AttributeError, match=r"nearest names are: joint_pos_rel[,.]"):
        _ = mdp.joint_pos_relative
    with pytest.raises(ImportError, match="randomize_model_field"):
        from workbench.mdp import randomize_visual_color  # noqa: F401
    with pytest.raises(ImportError, match=r"nearest names are: quat_slerp[,.]"):
        from workbench.math import quat_lerp  # noqa: F401
    assert not hasattr(mdp, "__wrapped__") and not hasattr(wb.math, "nothing")


def test_parts_of_a_material_that_mujoco_lacks_warn_by_name(make):
    def build(**params):
        params = {"static_friction_range": (0.4, 0.4), "num_buckets": 64, "make_consistent": True} | params
        return make(
            box_cfg(events={"grip": Event(func=mdp.randomize_rigid_body_material, mode="startup", params=params)})
        )

    build(dynamic_friction_range=(0.4, 0.4), restitution_range=(0.0, 0.0))  # a warning would be an error here
    for name in ("dynamic_friction_range", "restitution_range"):
        with pytest.warns(wb.WorkbenchWarning, match=f"{name}=.* of event term 'grip' has no effect"):
            close(build(**{name: (0.1, 0.2)}).scene["robot"].data.shape_friction, 0.4)


def test_a_rest_offset_holds_a_body_that_far_above_the_ground(make, engine):
    params = {"rest_offset_distribution_params": (0.03, 0.03), "contact_offset_distribution_params": (0.05, 0.05)}
    offsets = Event(func=mdp.randomize_rigid_body_collider_offsets, mode="startup", params=params)
    cfg = box_cfg(gravity=-9.81, height=0.15, events={"offsets": offsets})
    cfg.sim.engine = engine
    env = make(cfg)
    step(env, 60)
    close(env.scene["robot"].data.root_pos_w.torch[:, 2], 0.13, atol=1e-3)


def test_a_random_orientation_is_uniform(make):
    params = {"pose_range": {}, "velocity_range": {}}
    turn = Event(func=mdp.reset_root_state_with_random_orientation, mode="reset", params=params)
    quat = make(box_cfg(events={"turn": turn}), 1000, modes="stable").scene["robot"].data.root_quat_w.torch
    close(quat.T @ quat / 1000, torch.eye(4) / 4, atol=0.03)


def test_joints_within_limits_take_factors_and_open_ends_and_leave_the_others(make):
    def build(source_range, **params):
        cfg = sliders_cfg(
            events={"start": Event(func=mdp.reset_joints_within_limits_range, mode="reset", params=params)}
        )
        robot = cfg.scene.assets["robot"]
        robot.source = robot.source.replace('type="slide"', f'type="slide" {source_range}')
        return make(cfg, 200, modes="stable").scene["robot"].data

    ranges = {"position_range": {"a": (0.5, 0.25), "b": (None, 0.0)}, "velocity_range": {}, "operation": "scale"}
    position = build('range="-2 4"', **ranges).joint_pos.torch
    close(torch.stack([position.amin(0), position.amax(0)]), [[-1.0, -2.0, 0.0], [1.0, 0.0, 0.0]], atol=0.1)
    with pytest.raises(wb.ConfigError, match="needs joints with limits, and these have none: a, b"):
        build("", **ranges)
    with pytest.raises(wb.ConfigError, match="a velocity limit, and these have none: c"):
        build("", position_range={}, velocity_range={"c": (None, 1.0)})


def test_a_normal_velocity_command_has_both_signs_and_its_shares_of_zeros(make):
    kind = mdp.NormalVelocityCommandCfg
    ranges = kind.Ranges(mean_vel=(2.0, 2.0, 0.0), std_vel=(0.2, 0.0, 1.0), zero_prob=(0.0, 0.25, 0.0))
    env = make(box_cfg(commands={"go": kind(ranges=ranges, **TIMES)}), 1000, modes="stable")
    x, y, yaw = env.command_manager.get_command("go").T
    found = [x.abs().mean(), x.abs().std(), (x > 0).float().mean(), (y == 0).float().mean(), yaw.std()]
    close(torch.stack(found), [2.0, 0.2, 0.5, 0.25, 1.0], atol=0.06)


def test_a_velocity_command_logs_its_success_once_it_has_a_threshold(make):
    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(0.3, 0.3), ang_vel_z=(0.6, 0.6))
    env = make(box_cfg(commands={"go": mdp.UniformVelocityCommandCfg(ranges=ranges, **TIMES)}))
    assert "Metrics/go/success_rate" not in env.reset()[1]["log"]
    for threshold, share in ((0.8, 1.0), (0.5, 0.0)):
        env.command_manager.set_term_value("go", "vel_yaw_success_threshold", threshold)
        step(env, 3)
        assert env.reset()[1]["log"]["Metrics/go/success_rate"] == share


def test_debug_vis_decides_which_commands_are_drawn_live_and_in_a_recording(device, tmp_path):
    velocity, planar = mdp.UniformVelocityCommandCfg, mdp.UniformPose2dCommandCfg
    there = planar.Ranges(pos_x=(2.0, 2.0), heading=(torch.pi, torch.pi))
    commands = {
        "go": velocity(ranges=velocity.Ranges(), debug_vis=False, goal_vel_visualizer_cfg="any", **TIMES),
        "there": planar(ranges=there, **TIMES),
        "nothing": mdp.NullCommandCfg(),
    }
    with wb.Workbench(box_cfg(commands=commands), policy="zero", num_envs=2, device=device) as bench:
        with wb.record(bench.env, tmp_path / "run.h5"):
            bench.step(2)
        scene = read(bench, "scene")
        assert scene["arrows"] == [] and bench.env.command_manager.get_command("nothing").shape == (2, 0)
        close(torch.tensor(scene["targets"]).abs(), [[2.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0]])
        bench.env.command_manager.set_term_value("go", "debug_vis", True)
        assert [kind for kind, _ in read(bench, "scene")["arrows"]] == ["command", "velocity"]
    with wb.open_recording(tmp_path / "run.h5") as recording:
        assert recording.geometry["hidden_commands"] == ["go"]


def test_a_gripper_may_name_a_finger_that_follows_another(make):
    grip = mdp.BinaryJointPositionActionCfg(joint_names="[ab]", open_command_expr=0.2, close_command_expr=0.0)
    cfg = sliders_cfg(PD.replace(joint_names_expr="a"), actions={"grip": grip})
    with pytest.raises(wb.ConfigError, match="no actuator gives stiffness to: b"):
        make(cfg)
    robot = cfg.scene.assets["robot"]
    robot.source = robot.source.replace("</mujoco>", '<equality><joint joint1="b" joint2="a"/></equality></mujoco>')
    env = make(cfg, modes="stable")
    step(env, 150)
    close(env.scene["robot"].data.joint_pos, [0.2, 0.2, 0.0], atol=1e-3)


class Squared(mdp.JointEffortAction):
    def process_actions(self, actions):
        super().process_actions(actions)
        self._processed_actions = self._processed_actions * self._raw_actions


class Backwards(mdp.UniformVelocityCommand):
    def _resample_command(self, env_ids):
        super()._resample_command(env_ids)
        self.vel_command_b[env_ids, 0] *= -1.0


def test_subclasses_of_the_librarys_classes_compile_and_the_recorders_keep_a_trajectory(make):
    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(1.0, 1.0))
    cfg = sliders_cfg(
        actions={"effort": mdp.JointEffortActionCfg(class_type=Squared, scale=2.0)},
        commands={"go": mdp.UniformVelocityCommandCfg(class_type=Backwards, ranges=ranges, **TIMES)},
        observations=group(position=Obs(func=mdp.joint_pos)),
        recorders=mdp.ActionStateRecorderManagerCfg(),
    )
    env = make(cfg)
    seen, actions = [env.reset()[0]["policy"]], random_actions(env, 3)
    seen += [env.step(action)[0]["policy"] for action in actions]
    assert len(env.graphs) == 1
    close(env.command_manager.get_command("go")[:, 0], -1.0)

    def kept(name):
        return env.recorder_manager.read(f"record_{name}")["values"][:, -3:].transpose(0, 1)

    close(kept("pre_step_actions"), actions)
    close(kept("post_step_processed_actions"), 2.0 * actions**2)
    close(kept("pre_step_flat_policy_observations"), torch.stack(seen[:-1]))
    close(kept("post_step_states")[..., 13:16], torch.stack(seen[1:]))
    close(kept("initial_state")[-1, :, 13:], 0.0)


def doubled(env, env_ids, value, after):
    return 2.0 * value if env.common_step_counter > after else mdp.modify_env_param.NO_CHANGE


def changing(func, address):
    params = {"address": address, "modify_fn": doubled, "modify_params": {"after": 2}}
    return wb.CurriculumTermCfg(func=func, params=params)


def curriculum_cfg(**curriculum):
    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(0.0, 1.0))
    return sliders_cfg(
        episode_length_s=0.02,
        decimation=1,
        terminations={"time_out": wb.TerminationTermCfg(func=mdp.time_out, time_out=True)},
        commands={"go": mdp.UniformVelocityCommandCfg(ranges=ranges, **TIMES)},
        observations=group(speed=Obs(func=mdp.joint_vel, noise=wb.UniformNoiseCfg(n_max=1.0))),
        rewards={"alive": Reward(func=mdp.is_alive, weight=1.0)},
        curriculum=curriculum,
    )


def test_a_function_changes_settings_by_address_without_a_recapture(make):
    cfg = curriculum_cfg(
        weight=changing(mdp.modify_env_param, "cfg.rewards.alive.weight"),
        top=changing(mdp.modify_term_cfg, "commands.go.ranges.lin_vel_x[1]"),
        noise=changing(mdp.modify_term_cfg, "observations.policy.speed.noise.n_max"),
        own=changing(mdp.modify_env_param, "limits.push"),
    )
    with pytest.warns(wb.WorkbenchWarning, match="'curriculum' runs eager"):
        env = make(cfg, 64)
    env.limits = {"push": 1.0}
    step(env, 3)
    program = env.internals.versions.program
    assert env.cfg.rewards["alive"].weight == 1.0
    close(step(env, 2)[1], 2.0 * env.step_dt)
    assert 1.0 < env.command_manager.get_command("go")[:, 0].max() <= 2.0
    assert (env.cfg.observations["policy"].terms["speed"].noise.n_max, env.limits) == (2.0, {"push": 2.0})
    assert env.internals.versions.program == program
    assert env.cfg_without_curricula.rewards["alive"].weight == 1.0


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("reward.alive.weight", "Did you mean 'rewards'"),
        ("rewards.alvie.weight", "Did you mean 'alive'"),
        ("rewards.alive.wieght", "RewardTermCfg without 'wieght'"),
        ("rewards.alive", "must name a setting"),
        ("rewards..weight", "must be a path"),
    ],
)
def test_a_wrong_address_is_refused_when_the_env_is_built(make, address, message):
    with pytest.raises(wb.ConfigError, match=message):
        make(curriculum_cfg(wrong=changing(mdp.modify_term_cfg, address)), modes="stable")


def own_levels(env, env_ids):
    terrain = env.scene.terrain
    up = env.episode_length_buf[env_ids] > 0
    terrain.update_env_origins(env_ids, up, ~up)
    return torch.mean(terrain.terrain_levels.float())


def test_a_terrain_curriculum_in_isaac_labs_style_compiles(make):
    cfg = curriculum_cfg(levels=wb.CurriculumTermCfg(func=own_levels))
    tiles = {"flat": wb.terrains.MeshPlaneTerrainCfg()}
    cfg.scene.terrain = wb.TerrainCfg(
        terrain_type="generator", num_rows=4, num_cols=1, max_init_level=0, sub_terrains=tiles
    )
    env = make(cfg)
    log = step(env, 4)[4]["log"]
    assert len(env.graphs) == 1 and log["Curriculum/levels"] == 2.0
    close(env.scene.env_origins, env.scene.terrain.tile_origins.torch[2])


def test_a_camera_sees_the_normals_of_the_ground_and_of_a_tilted_box(make):
    cfg = box_cfg(height=0.5)
    cfg.scene.assets["robot"].init_state.rot = (0.0, 0.2588190, 0.0, 0.9659258)  # 30 degrees about y
    above = wb.CameraCfg.OffsetCfg(pos=(0.05, 0.0, 2.0), convention="opengl")
    cfg.scene.sensors["tiled_camera"] = wb.CameraCfg(
        asset_name=None, offset=above, width=3, height=3, data_types=["normals"]
    )
    cfg.observations = group(normals=Obs(func=mdp.image_normals, params={"normalize": False}))
    image = step(make(cfg, 1))[0]["policy"][0]
    close(image[1, 1], [0.5, 0.0, 0.8660254], atol=1e-4)
    close(image[0, 0], [0.0, 0.0, 1.0], atol=1e-4)
    cfg.observations["policy"].terms["normals"].params["frame_stack"] = 2
    with pytest.raises(wb.ConfigError, match="history_length"):
        make(cfg)


def test_resetting_the_scene_leaves_a_static_object_alone(make):
    cfg = box_cfg(
        gravity=-9.81,
        events={"again": Event(func=mdp.reset_scene_to_default, mode="interval", interval_range_s=(0.0, 0.0))},
    )
    cfg.scene.assets["table"] = wb.RigidObjectCfg(motion="static", init_state=wb.InitialStateCfg(pos=(2.0, 0.0, 0.5)))
    env = make(cfg, modes="stable")
    step(env, 3)
    close(env.scene["robot"].data.root_pos_w, [0.0, 0.0, 1.0])
    close(env.scene["table"].data.root_pos_w, [2.0, 0.0, 0.5])


def test_a_subclass_may_have_another_width_than_the_names_that_it_inherits(make):
    class Together(mdp.JointEffortAction):
        action_dim = 1

        def process_actions(self, actions):
            self._processed_actions = actions

    class WithHeight(mdp.NullCommand):
        element_names = mdp.UniformVelocityCommand.element_names

        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.values = torch.ones(env.num_envs, 4, device=env.device)

        @property
        def command(self):
            return self.values

    cfg = sliders_cfg(
        actions={"all": mdp.JointEffortActionCfg(class_type=Together), "each": mdp.JointEffortActionCfg()},
        commands={"go": mdp.NullCommandCfg(class_type=WithHeight)},
        observations=group(go=Obs(func=mdp.generated_commands, params={"command_name": "go"})),
    )
    env = make(cfg, modes="stable")
    assert env.buffers["action/action"].element_labels() == ["all.0", "a", "b", "c"]
    assert step(env)[0]["policy"].tolist() == [[1.0] * 4] * 4
