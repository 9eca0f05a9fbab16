"""Small scenes and scripted terms that the tests share."""

import contextlib
import resource
import signal
import subprocess
import sys
from collections import Counter
from unittest import mock

import numpy as np
import torch
import warp as wp
from torch.overrides import TorchFunctionMode

import workbench as wb
from workbench import mdp

Reward, Done, Event, Obs = wb.RewardTermCfg, wb.TerminationTermCfg, wb.EventTermCfg, wb.ObservationTermCfg


def box_cfg(gravity=0.0, dt=0.01, height=1.0, **fields):
    """A free 1 kg box called 'robot', at the world's origin in every env."""
    box = wb.RigidObjectCfg(size=(0.2, 0.2, 0.2), init_state=wb.InitialStateCfg(pos=(0.0, 0.0, height)))
    scene = wb.SceneCfg(env_spacing=0.0, assets={"robot": box})
    return wb.ManagerBasedEnvCfg(sim=wb.SimCfg(dt=dt, gravity=(0.0, 0.0, gravity)), scene=scene, **fields)


def sliders_cfg(actuator=None, **fields):
    """Three 1 kg carts, on joints a, b and c of a fixed base, without gravity."""
    carts = "".join(
        f'<body name="cart_{name}" pos="0 {k} 0"><joint name="{name}" type="slide" axis="1 0 0"/>'
        '<geom size="0.1" mass="1"/></body>'
        for k, name in enumerate("abc", 1)
    )
    xml = f'<mujoco><worldbody><body name="base"><geom size="0.1"/>{carts}</body></worldbody></mujoco>'
    robot = wb.ArticulationCfg(source=xml, actuators={"all": actuator} if actuator else {})
    fields.setdefault("actions", {"effort": mdp.JointEffortActionCfg()})
    sim = wb.SimCfg(dt=0.01, gravity=(0.0, 0.0, 0.0), contacts=False)
    return wb.ManagerBasedEnvCfg(sim=sim, scene=wb.SceneCfg(terrain=None, assets={"robot": robot}), **fields)


def busy_cfg():
    """The Ant with short episodes and every feature that has state."""
    cfg = wb.task_cfg("Ant")
    cfg.episode_length_s, cfg.compute_final_obs = 0.4, True
    cfg.scene.sensors["contact"] = wb.ContactSensorCfg(history_length=2)
    legs = cfg.scene.assets["robot"].actuators["legs"]
    legs.min_delay, legs.max_delay = 0, 2
    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(-1.0, 1.0), ang_vel_z=(-1.0, 1.0), heading=(-2.0, 2.0))
    cfg.commands["go"] = mdp.UniformVelocityCommandCfg(
        resampling_time_range=(0.1, 0.2),
        ranges=ranges,
        heading_command=True,
        rel_heading_envs=0.5,
        rel_standing_envs=0.2,
    )
    policy = cfg.observations["policy"]
    policy.history_length, policy.enable_corruption = 3, True
    policy.terms["command"] = Obs(func=mdp.generated_commands, params={"command_name": "go"})
    policy.terms["joint_vel"].noise = wb.NoiseModelWithAdditiveBiasCfg(
        noise_cfg=wb.GaussianNoiseCfg(std=0.1), bias_noise_cfg=wb.UniformNoiseCfg(n_min=-0.1, n_max=0.1)
    )
    policy.terms["joint_pos"].delay_max_lag = 2
    policy.terms["base_lin_vel"].modifiers = [mdp.modifiers.DigitalFilterCfg(A=[-0.5], B=[0.5])]
    cfg.rewards["track"] = Reward(func=mdp.track_lin_vel_xy_exp, weight=1.0, params={"std": 0.5, "command_name": "go"})
    push = {"velocity_range": {"x": (-0.5, 0.5)}}
    cfg.events["push"] = Event(
        func=mdp.push_by_setting_velocity, mode="interval", interval_range_s=(0.05, 0.2), params=push
    )
    mass = {"mass_distribution_params": (0.8, 1.25), "operation": "scale"}
    cfg.events["mass"] = Event(func=mdp.randomize_rigid_body_mass, mode="reset", params=mass)
    weight = {"term_name": "track", "weight": 2.0, "num_steps": 15}
    cfg.curriculum["weight"] = wb.CurriculumTermCfg(func=mdp.modify_reward_weight, params=weight)
    std = {"manager": "reward", "term_name": "track", "param": "std", "value": 0.25, "num_steps": 20}
    cfg.curriculum["std"] = wb.CurriculumTermCfg(func=mdp.modify_term_param, params=std)
    cfg.recorders["height"] = wb.RecorderTermCfg(func=mdp.base_pos_z, capacity=8)
    return cfg


def group(**terms):
    return {"policy": wb.ObservationGroupCfg(terms=terms)}


def step(env, count=1):
    for _ in range(count):
        result = env.step(torch.zeros(env.num_envs, env.action_dim, device=env.device))
    return result


def random_actions(env, steps, seed=0):
    shape = (steps, env.num_envs, env.action_dim)
    return (2.0 * torch.rand(shape, generator=torch.Generator().manual_seed(seed)) - 1.0).to(env.device)


def place(env, env_ids=None, pos=(0.0, 0.0, 1.0), quat=(0.0, 0.0, 0.0, 1.0)):
    env.scene["robot"].write_root_pose_to_sim_index(root_pose=[*pos, *quat], env_ids=env_ids)


def close(actual, expected, atol=1e-5, rtol=1e-5):
    if hasattr(actual, "torch"):
        actual = actual.torch
    actual, expected = (
        np.asarray(x.cpu() if isinstance(x, torch.Tensor) else x, dtype=float) for x in (actual, expected)
    )
    np.testing.assert_allclose(actual, np.broadcast_to(expected, actual.shape), atol=atol, rtol=rtol)


def script(env, name, values):
    """Set what the scripted term `name` gives."""
    values = torch.as_tensor(values, dtype=torch.float32)
    _script(env, name, values.shape[-1] if values.ndim == 2 else 1).assign(
        values[:, None] if values.ndim == 1 else values
    )


def _script(env, name, width=1):
    known = env.buffers.get(f"script/{name}")
    return known or env.buffers.allocate(f"script/{name}", (env.num_envs, width), role="scratch")


@wp.kernel
def _first_column(source: wp.array2d[float], out: wp.array[float]):
    out[wp.tid()] = source[wp.tid(), 0]


@wp.kernel
def _first_column_set(source: wp.array2d[float], out: wp.array[wp.bool]):
    out[wp.tid()] = source[wp.tid(), 0] != 0.0


@wb.warp_form(lambda env, out, name: wp.launch(_first_column, env.num_envs, [_script(env, name).warp, out]))
def scripted_reward(env, name):
    return _script(env, name).torch[:, 0]


@wb.warp_form(lambda env, out, name: wp.launch(_first_column_set, env.num_envs, [_script(env, name).warp, out]))
def scripted_done(env, name):
    return _script(env, name).torch[:, 0] != 0.0


@wb.warp_form(lambda env, out, name, width: wp.copy(out, _script(env, name, width).warp))
def scripted_obs(env, name, width=1):
    return _script(env, name, width).torch


def replayer(env, stages):
    """A function that runs only `stages` of the env's program, from a graph if their mode is captured."""
    with env.sandbox(), env.log.muted():
        program = env.internals.new_program(lambda: stages)
        program.run()
    assert bool(program.graphs) == any(env.modes[stage.owner].effective == "captured" for stage in stages)

    def run():
        with env.internals.scope():
            program.run()

    return run


def stages_named(env, *names):
    return list({stage.name: stage for stage in env.stages() if stage.name in names}.values())


@contextlib.contextmanager
def counting(device):
    """Counts graph launches, kernel launches, and everything that makes the host wait for the device."""
    counts = Counter()

    def counted(owner, name, key):
        real = getattr(owner, name)

        def call(*args, **kwargs):
            counts[key] += 1
            return real(*args, **kwargs)

        return mock.patch.object(owner, name, call)

    class Reads(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            reads = (
                "item",
                "tolist",
                "numpy",
                "cpu",
                "nonzero",
                "equal",
                "__bool__",
                "__int__",
                "__float__",
                "__array__",
            )
            counts["syncs"] += func.__name__ in reads
            return func(*args, **(kwargs or {}))

    with contextlib.ExitStack() as stack:
        stack.enter_context(counted(wp, "capture_launch", "graphs"))
        for name in ("launch", "launch_tiled", "copy"):
            stack.enter_context(counted(wp, name, "kernels"))
        for name in ("synchronize", "synchronize_device", "synchronize_stream", "synchronize_event"):
            stack.enter_context(counted(wp, name, "syncs"))
        stack.enter_context(counted(wp.array, "numpy", "syncs"))
        stack.enter_context(Reads())
        if device != "cpu":
            stack.enter_context(counted(torch.cuda.Stream, "synchronize", "syncs"))
            torch.cuda.set_sync_debug_mode("error")
            stack.callback(torch.cuda.set_sync_debug_mode, "default")
        yield counts


def risky_cartpole(**weights):
    cfg = wb.task_cfg("Cartpole")
    for name, weight in (weights or {"risky": 1.0}).items():
        cfg.rewards[name] = Reward(func=scripted_reward, weight=weight, params={"name": name})
    return cfg


@contextlib.contextmanager
def disk_with_room_for(size):
    """Writing a file past `size` bytes fails, as on a disk that fills up."""
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Count(wb.ManagerTermBase):
    """Gives the number of its calls."""

    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.count = torch.zeros(env.num_envs, device=env.device)

    def __call__(self, env):
        self.count += 1.0
        return self.count
