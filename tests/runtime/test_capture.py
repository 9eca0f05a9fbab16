"""The capture policy and the guard."""

import gc
import threading
import warnings

import pytest
import torch
import warp as wp

import workbench as wb
from workbench import mdp
from workbench.runtime.capture.program import Stage
from workbench.sim.scene import Scene

from support.helpers import (
    Obs,
    Reward,
    box_cfg,
    busy_cfg,
    close,
    counting,
    group,
    place,
    random_actions,
    sliders_cfg,
    step,
)
from support.live import eventually, read


@wp.kernel
def _x_of(pose: wp.array[wp.transform], out: wp.array[float]):
    out[wp.tid()] = pose[wp.tid()][0]


@wp.kernel
def _add(amount: float, total: wp.array[float]):
    total[wp.tid()] = total[wp.tid()] + amount


def x_from_cache(env, out):
    wp.launch(_x_of, env.num_envs, [env.scene["robot"].data.root_com_pose_w.warp, out])


def x_derived(env, out):
    wp.launch(_x_of, env.num_envs, [env.scene["robot"].data.derive("root_com_pose_w"), out])


def x_through_torch(env, out):
    wp.to_torch(out)[:] = env.scene["robot"].data.root_pos_w.torch[:, 0]


def x_through_numpy(env, out):
    out.assign(env.scene["robot"].data.root_link_pose_w.warp.numpy()[:, 0].copy())


class XThroughHeldTensor(wb.ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.position, self.x = env.scene["robot"].data.root_pos_w.torch, torch.zeros(env.num_envs, device=env.device)

    def __call__(self, env, out):
        self.x.copy_(self.position[:, 0])
        wp.copy(out, wp.from_torch(self.x))


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        (x_from_cache, "root_com_pose_w.*root_link_pose_w, robot/body_com_pos_b"),
        (x_through_torch, "torch"),
        (x_through_numpy, "read on the host"),
        (XThroughHeldTensor, "torch operation"),
    ],
)
def test_a_read_that_no_replay_repeats_caps_the_manager_and_stays_right(make, term, cause):
    env = make(box_cfg(rewards={"x": Reward(func=term, weight=1.0)}))
    with pytest.warns(wb.WorkbenchWarning, match=f"reward term 'x'.*{cause}") as warned:
        step(env, 2)
    place(env, pos=(1.0, 0.0, 1.0))
    step(env)
    close(env.reward_manager.get_term("x"), 1.0)
    state = env.modes["reward"]
    assert (state.requested, state.effective, len(warned), env.capture_count) == ("captured", "eager", 1, 1)
    assert env.common_step_counter == 3
    env.reward_manager.remove_term("x")
    assert env.modes["reward"].effective == "captured"


def test_derive_is_capturable_and_never_marks_the_cache_fresh(make):
    env = make(box_cfg(rewards={"x": Reward(func=x_derived, weight=1.0)}))
    step(env, 2)
    place(env, pos=(1.0, 0.0, 1.0))
    step(env)
    close(env.reward_manager.get_term("x"), 1.0)
    assert len(env.graphs) == 1
    assert env.buffers["robot/root_com_pose_w"].cache_state == "never read"


def test_a_cache_is_fresh_only_until_the_simulation_changes(make):
    env = make(box_cfg())
    cache, start = env.buffers["robot/heading_w"], env.snapshot()
    for change in (lambda: step(env), lambda: step(env), lambda: place(env), env.reset, lambda: env.restore(start)):
        assert cache.torch.shape == (4,)
        assert cache.cache_state == "fresh"
        change()
        assert cache.cache_state == "stale"


@pytest.mark.parametrize("decimation", [1, 2, 3, 4])
def test_every_iteration_of_a_graph_counts(make, decimation):
    env = make(box_cfg(decimation=decimation))
    total = env.buffers.allocate("test/total", 4)
    env.internals.add_hook(
        "post_physics", lambda: [Stage("add", "scene", lambda: wp.launch(_add, 4, [0.01, total.warp]))]
    )
    env.scene["robot"].write_root_velocity_to_sim_index([1.0, 0, 0, 0, 0, 0])
    step(env, 12 // decimation)
    close(total, 0.12)
    close(env.scene["robot"].data.root_pos_w.torch[:, 0], 0.12)
    assert len(env.graphs) == 1


def test_a_staged_force_acts_once_across_a_switch_to_captured(make):
    env = make(box_cfg(gravity=-9.81), modes={"default": "eager", "scene": "eager"})
    robot = env.scene["robot"]
    robot.instantaneous_wrench_composer.set_forces_and_torques_index(forces=[[0.0, 0.0, 9.81]])
    env.set_mode("default", "captured")
    env.set_mode("scene", "captured")
    step(env)
    close(robot.data.root_lin_vel_w.torch[:, 2], 0.0)
    assert (env.common_step_counter, env.episode_length_buf.tolist(), env.capture_count) == (1, [1] * 4, 1)
    step(env)
    close(robot.data.root_lin_vel_w.torch[:, 2], -0.0981)


def test_a_bare_scene_gets_its_graph_after_the_first_step(device):
    cfg = box_cfg(gravity=-9.81)
    scene = Scene(cfg.scene.replace(num_envs=2), cfg.sim, device=device)
    scene.step()
    assert (len(scene.program.graphs), scene.program.capture_count) == (1, 1)
    with counting(device) as counts:
        scene.step()
    assert (counts["graphs"], counts["kernels"]) == (1, 0)
    close(scene["robot"].data.root_lin_vel_w.torch[:, 2], -0.1962)


def test_five_invalidations_cause_one_capture(make):
    env = make("Cartpole")
    step(env)
    env.set_mode("reward", "stable")
    env.set_mode("reward", "captured")
    env.decimation = 3
    env.reward_manager.add_term("more", Reward(func=mdp.action_l2, weight=1.0))
    env.scene.rebuild()
    assert (env.capture_count, env.graphs) == (1, [])
    step(env, 3)
    assert (env.capture_count, len(env.graphs), env.common_step_counter) == (2, 1, 4)
    assert env.graphs[0].stages.count("physics") == 3


@pytest.mark.parametrize("rebuild", [False, True])
def test_changed_masses_reach_the_solver(make, mode, rebuild):
    env = make(box_cfg(), num_envs=2, modes=mode)
    robot = env.scene["robot"]
    step(env, 2)
    robot.data.body_mass.assign([[1.0], [2.0]])
    if rebuild:
        env.scene.rebuild()
    robot.permanent_wrench_composer.set_forces_and_torques_index(forces=[[2.0, 0.0, 0.0]])
    for _ in range(2):
        step(env)
        close(robot.data.body_lin_acc_w.torch[:, 0, 0], [2.0, 1.0], atol=1e-4)


def test_a_sensor_follows_captured_steps(make):
    cfg = sliders_cfg(
        observations=group(
            wrench=Obs(func=mdp.body_incoming_wrench, params={"sensor_cfg": wb.SceneEntityCfg("wrench")})
        )
    )
    cfg.scene.sensors["wrench"] = wb.JointWrenchSensorCfg(body_names="cart_a")
    env = make(cfg)
    step(env)
    for push in (1.0, 2.0, 3.0):
        # The rail has to hold the cart up against this.
        env.scene["robot"].permanent_wrench_composer.set_forces_and_torques_index(
            forces=[[0.0, 0.0, -push]], body_ids=[1]
        )
        close(step(env)[0]["policy"], [0.0, 0.0, push, 0.0, 0.0, 0.0])
    assert (env.capture_count, len(env.graphs)) == (1, 1)


def test_mode_switches_survive_frames_and_garbage_collection_on_another_thread(make, exact):
    with wb.Workbench(make("Cartpole")) as calm, wb.Workbench(make("Cartpole")) as busy:
        done, frames = threading.Event(), []

        def look():
            while not done.wait(0.02):
                frames.extend(read(busy, key) for key in ("status", "scene", "rewards", 'buffers {"group": "tier2"}'))
                gc.collect(1)

        thread = threading.Thread(target=look)
        thread.start()
        try:
            for switch in range(50):
                busy.set_mode(["default", "scene", "reward"][switch % 3], ["eager", "captured"][switch % 2])
                busy.step(2)
                eventually(lambda switch=switch: len(frames) >= switch // 5)
        finally:
            done.set()
            thread.join()
        calm.step(100)
        assert busy.error is None and all("failed" not in frame for frame in frames)
        close(busy.env.scene["robot"].data.joint_pos, calm.env.scene["robot"].data.joint_pos.torch, **exact)


@pytest.mark.parametrize(
    "cfg", [lambda: wb.task_cfg("Cartpole"), lambda: wb.task_cfg("Ant"), busy_cfg], ids=["Cartpole", "Ant", "busy"]
)
def test_a_captured_step_is_one_graph_launch_and_no_synchronisation(make, device, cfg):
    env = make(cfg().replace(episode_length_s=0.4))
    actions = random_actions(env, 41).unbind()
    env.step(actions[0])
    with counting(device) as counts:
        ends = [env.step(action)[3] for action in actions[1:]]
    assert +counts == {"graphs": 40}
    assert torch.stack(ends).any()
    assert env.capture_count == 1


def test_the_counters_do_see_an_eager_or_torch_step(make):
    env = make("Cartpole", modes={"event": "stable", "reward": "eager"})
    step(env)
    with counting("cpu") as counts:
        step(env)
    assert counts["graphs"] == len(env.graphs) > 1
    assert counts["kernels"] > 0
    assert counts["syncs"] > 0


def test_a_torch_term_that_edits_the_env_is_followed_in_the_same_step(make):
    def rescale(env, env_ids):
        cfg = env.observation_manager.get_term_cfg("policy/z")
        env.observation_manager.set_term_cfg(
            "policy/z", cfg.replace(modifiers=[wb.ModifierCfg(func=mdp.modifiers.bias, params={"value": 5.0})])
        )

    cfg = box_cfg(episode_length_s=0.03, observations=group(z=Obs(func=mdp.base_pos_z)))
    cfg.terminations["time_out"] = wb.TerminationTermCfg(func=mdp.time_out, time_out=True)
    cfg.curriculum["rescale"] = wb.CurriculumTermCfg(func=rescale)
    env = make(cfg, modes={"curriculum": "stable"})
    close([step(env)[0]["policy"][0, 0].item() for _ in range(7)], [1, 1, 6, 6, 6, 6, 6])
    assert env.capture_count == 2


def test_a_warp_term_that_reads_the_host_step_counter_is_capped(make):
    def count(env, out):
        out.fill_(float(env.common_step_counter))

    env = make(box_cfg(rewards={"count": Reward(func=count, weight=1.0)}))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        step(env, 3)
    close(env.reward_manager.get_term("count"), 3.0)
    assert "common_step_counter" in env.modes["reward"].reason


def test_a_capture_that_keeps_failing_raises_once_and_the_run_goes_on_eagerly(make, monkeypatch):
    def refuse(*_args, **_options):
        raise RuntimeError("the driver refuses")

    env, errors = make("Cartpole"), []
    with monkeypatch.context() as patch:
        patch.setattr(wp, "capture_begin", refuse)
        for _ in range(10):
            try:
                step(env)
            except wb.WorkbenchError as error:
                errors.append(str(error))
    assert len(errors) == 1 and "the driver refuses" in errors[0]
    assert (env.common_step_counter, env.graphs, env.modes["reward"].effective) == (10, [], "eager")
    env.set_mode("default", "captured")
    step(env)
    assert len(env.graphs) == 1


def test_warps_cpu_compiler_keeps_its_precompiled_headers_in_the_kernel_cache(monkeypatch, tmp_path):
    with wb.make(sliders_cfg(), num_envs=2, device="cpu") as env:
        step(env)
        monkeypatch.setattr(wp.config, "kernel_cache_dir", str(tmp_path))  # where no kernel is cached
        term = Reward(func=lambda env: env.scene["robot"].data.joint_pos.torch[:, 1].cosh().erf().atan(), weight=1.0)
        env.reward_manager.add_term("new", term)
        step(env)
    assert list(tmp_path.glob("headers-*/*.pch"))
