"""Isaac Lab's own data classes, sensors and managers, filled with the state."""

from types import SimpleNamespace as NS
from unittest.mock import patch

import numpy as np
import torch
import warp as wp
from plumbing import BODIES, DEV, JOINTS, B, H, J, N, Scene, arr, lab, new_env, plain, scripted, ten

DERIVED = [
    "root_link_vel_w",
    "root_com_pose_w",
    "body_com_pose_w",
    "body_link_vel_w",
    "projected_gravity_b",
    "heading_w",
    "root_link_lin_vel_b",
    "root_link_ang_vel_b",
    "root_com_lin_vel_b",
    "root_com_ang_vel_b",
    "root_lin_vel_b",
    "root_ang_vel_b",
    "root_pos_w",
    "root_quat_w",
    "root_lin_vel_w",
    "root_ang_vel_w",
    "body_pos_w",
    "body_quat_w",
    "body_lin_vel_w",
    "body_ang_vel_w",
    "body_lin_acc_w",
]


def newton_data(s, keep):
    """The Newton backend's data class over the mock view that ships in the wheel."""
    fixtures = lab("isaaclab_newton.test.fixtures")
    module = "isaaclab_newton.assets.articulation.articulation_data"
    cls = lab(module + ":ArticulationData")
    fixtures.create_mock_newton_manager(module + ".SimulationManager", tuple(s["gravity_w"]), N, B, J).start()
    view = fixtures.MockNewtonArticulationView(N, B, J, device=DEV)
    keep.append(view)
    for setter, key, dtype in (
        ("root_transforms", "root_link_pose_w", wp.transformf),
        ("root_velocities", "root_com_vel_w", wp.spatial_vectorf),
        ("link_transforms", "body_link_pose_w", wp.transformf),
        ("link_velocities", "body_com_vel_w", wp.spatial_vectorf),
        ("coms", "body_com_pos_b", wp.vec3f),
        ("dof_positions", "joint_pos", wp.float32),
        ("dof_velocities", "joint_vel", wp.float32),
    ):
        getattr(view, "set_mock_" + setter)(arr(np.array(s[key])[:, None], dtype))
    data = cls(view, DEV)
    data.update(s["physics_dt"])
    for key in (
        "joint_acc",
        "body_com_acc_w",
        "default_joint_pos",
        "default_joint_vel",
        "soft_joint_pos_limits",
        "soft_joint_vel_limits",
        "applied_torque",
        "computed_torque",
    ):
        getattr(data, key).torch.copy_(ten(s[key]))
    return data


def physx_data(s, keep):
    """The PhysX backend's data class on the same inputs; used only to cross-check "derived"."""
    module = "isaaclab_physx.assets.articulation.articulation_data"
    cls = lab(module + ":ArticulationData")
    patch(
        module + ".SimulationManager", **{"get_physics_sim_view.return_value.get_gravity.return_value": s["gravity_w"]}
    ).start()
    view = lab("isaaclab_physx.test.fixtures.views.mock_articulation_view_warp:MockArticulationViewWarp")(N, J, B)
    keep.append(view)
    for setter, key in (
        ("root_transforms", "root_link_pose_w"),
        ("root_velocities", "root_com_vel_w"),
        ("link_transforms", "body_link_pose_w"),
        ("link_velocities", "body_com_vel_w"),
        ("link_accelerations", "body_com_acc_w"),
    ):
        getattr(view, "set_mock_" + setter)(arr(s[key], wp.float32))
    view.set_mock_coms(arr(np.concatenate([s["body_com_pos_b"], np.tile([0, 0, 0, 1], (N, B, 1))], -1), wp.float32))
    data = cls(view, DEV)
    data.update(s["physics_dt"])
    return data


def contact_sensor(s):
    """The Newton contact sensor with filled buffers; its constructor needs a stage and is skipped."""
    package = "isaaclab_newton.sensors.contact_sensor."
    real = lab(package + "contact_sensor:ContactSensor")
    sensor = object.__new__(type("Sensor", (real,), {"__del__": lambda self: None}))
    sensor.cfg = lab(package + "contact_sensor_cfg:ContactSensorCfg")(
        prim_path="unused", history_length=H, track_air_time=True
    )
    data = lab(package + "contact_sensor_data:ContactSensorData")()
    data.create_buffers(N, B, 0, H, False, True, False, DEV)
    vars(sensor).update(
        _data=data,
        _data_dirty=False,
        _num_envs=N,
        _num_sensors=B,
        _sensor_names=BODIES,
        _device=DEV,
        _sim_physics_dt=s["physics_dt"],
    )
    for key, value in s["contact_sensor"].items():
        if key != "feet_body_ids":
            getattr(data, key).torch.copy_(ten(value))
    return sensor


def build_env(s):
    managers, commands = lab("isaaclab.managers"), lab("isaaclab.envs.mdp.commands.commands_cfg")
    proxy, match = lab("isaaclab.utils.warp:ProxyArray"), lab("isaaclab.utils.string:resolve_matching_names")
    env = new_env(s)
    env.keep = []
    data = newton_data(s, env.keep)
    robot = NS(
        data=data,
        device=DEV,
        num_instances=N,
        num_joints=J,
        num_bodies=B,
        joint_names=JOINTS,
        body_names=BODIES,
        actuators=NS(applied_effort=data.applied_torque, computed_effort=data.computed_torque),
        find_bodies=lambda keys, preserve_order=False: match(keys, BODIES, preserve_order),
    )
    sensors = {
        "contact_sensor": contact_sensor(s),
        "joint_wrench_sensor": NS(
            body_names=BODIES,
            num_bodies=B,
            find_bodies=robot.find_bodies,
            data=NS(**{k: proxy(arr(v, wp.vec3f)) for k, v in s["joint_wrench_sensor"].items()}),
        ),
    }
    env.scene = scene = Scene(robot=robot, **sensors)
    scene.sensors, scene.env_origins = sensors, ten(s["env_origins"])
    scene.terrain = NS(cfg=NS(terrain_type=s["terrain"]["terrain_type"], terrain_generator=NS(**s["terrain"])))
    scene.cfg = NS(terrain=scene.terrain.cfg)
    env.episode_length_buf = ten(s["episode_length_buf"], torch.long)

    def passthrough(dim):
        class Term(managers.ActionTerm):
            action_dim, raw_actions, processed_actions = dim, None, None

            def process_actions(self, actions):
                self.raw_actions = actions.clone()

            def apply_actions(self):
                pass

        return managers.ActionTermCfg(class_type=Term, asset_name="robot")

    cfg = NS(**{k: passthrough(d) for k, d in s["action_term_dims"].items()})
    env.action_manager = managers.ActionManager(cfg, env)
    env.action_manager.process_action(ten(s["prev_action"]))
    env.action_manager.process_action(ten(s["action"]))

    velocity, pose, zero = commands.UniformVelocityCommandCfg, commands.UniformPoseCommandCfg, (0.0, 0.0)
    common = dict(asset_name="robot", resampling_time_range=(1.0, 1.0))
    cfg = {"base_velocity": velocity(ranges=velocity.Ranges(zero, zero, zero), **common)}
    for name, spec in s["command_terms"].items():
        if "body_id" in spec:
            cfg[name] = pose(
                body_name=BODIES[spec["body_id"]],
                ranges=pose.Ranges(*[zero] * 6),
                **common,
                **{k: v for k, v in spec.items() if k != "body_id"},
            )
    env.command_manager = managers.CommandManager(NS(**cfg), env)
    for name, value in s["commands"].items():
        env.command_manager.get_command(name).copy_(ten(value))
    for key, value in s["command_terms"]["base_velocity"].items():
        getattr(env.command_manager.get_term("base_velocity"), key).copy_(ten(value))

    env.script = {k: ten(v["value"], torch.bool) for k, v in s["termination_terms"].items()}
    env.termination_manager = managers.TerminationManager(
        {
            k: managers.TerminationTermCfg(func=scripted, params={"key": k}, time_out=v["time_out"])
            for k, v in s["termination_terms"].items()
        },
        env,
    )
    env.termination_manager.compute()
    return env


def assert_state_intact(env, s):
    """Isaac Lab must hold exactly the numbers that the file stores."""
    data, contact = env.scene["robot"].data, env.scene["contact_sensor"].data
    pairs = [
        (getattr(data, k).torch, s[k])
        for k in s
        if (k.startswith(("root_", "body_", "joint_", "soft_", "default_")) and not k.endswith(("_names", "_sensor")))
        or k.endswith("_torque")
    ]
    pairs += [(getattr(contact, k).torch, v) for k, v in s["contact_sensor"].items() if k != "feet_body_ids"]
    pairs += [(env.command_manager.get_command(k), v) for k, v in s["commands"].items()]
    pairs += [(getattr(env.action_manager, k), s[k]) for k in ("action", "prev_action")]
    assert all(torch.equal(held, ten(stored)) for held, stored in pairs)


def record_derived(env, s):
    data, other = env.scene["robot"].data, physx_data(s, env.keep)
    out = {k: getattr(data, k).torch.clone() for k in DERIVED}
    for key, value in out.items():
        torch.testing.assert_close(getattr(other, key).torch, value, rtol=1e-6, atol=1e-6, msg=key)
    sensor = env.scene["contact_sensor"]
    out["first_contact"] = sensor.compute_first_contact(env.step_dt).torch.clone()
    out["first_air"] = sensor.compute_first_air(env.step_dt).torch.clone()
    out["terminated"], out["time_outs"] = env.termination_manager.terminated, env.termination_manager.time_outs
    return plain(out)
