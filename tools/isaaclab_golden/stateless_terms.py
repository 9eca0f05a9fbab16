"""The observations, rewards and terminations that are functions of the state alone."""

import inspect
import json

import torch
from plumbing import DEV, B, J, N, lab, plain, ten

# (kind, group, module). Every public callable in these is recorded here, or is named in OMITTED.
SOURCES = [
    ("observation", "core", "isaaclab.envs.mdp.observations"),
    ("reward", "core", "isaaclab.envs.mdp.rewards"),
    ("termination", "core", "isaaclab.envs.mdp.terminations"),
    ("observation", "cartpole", "isaaclab_tasks.core.cartpole.mdp.observations"),
    ("observation", "locomotion", "isaaclab_tasks.core.locomotion.mdp.observations"),
    ("reward", "locomotion", "isaaclab_tasks.core.locomotion.mdp.rewards"),
    ("reward", "velocity", "isaaclab_tasks.core.velocity.mdp.rewards"),
    ("termination", "velocity", "isaaclab_tasks.core.velocity.mdp.terminations"),
]
REACH_MODULE = "isaaclab_tasks.core.reach.config.franka.franka_reach_env_cfg"
OMITTED = {
    "camera": [
        "CameraImageBase",
        "image_rgb",
        "image_depth",
        "image_normals",
        "image_segmentation",
        "image_features",
        "stacked_image",
        "CameraImageStack",
    ],
    "ray caster": ["height_scan"],
    "IMU or PVA sensor": ["imu_ang_vel", "imu_lin_acc", "pva_orientation", "pva_projected_gravity"],
    "stateful": ["progress_reward"],
    "helper, not a term": ["walk_target_w"],
}
# These accept joint_ids but use every joint.
IGNORE_SUBSETS = ("joint_pos_limits_penalty_ratio", "power_consumption")


def term_table():
    table = {}
    for kind, group, path in SOURCES:
        for name, obj in vars(lab(path)).items():
            if callable(obj) and not name.startswith("_") and getattr(obj, "__module__", None) == path:
                assert name not in table
                table[name] = (kind, group, path, obj)
    table["_pose_command_error"] = ("observation", "reach", REACH_MODULE, lab(REACH_MODULE + ":_pose_command_error"))
    return table


def call_term(env, func, params):
    """Call a term as a manager does: resolve entities, construct, finalize entities, call."""
    managers = lab("isaaclab.managers")
    kwargs = {
        k: managers.SceneEntityCfg(**json.loads(json.dumps(v))) if k.endswith("_cfg") else v for k, v in params.items()
    }
    cfg = managers.ManagerTermBaseCfg(func=func, params=kwargs)
    entities = [v for v in cfg.params.values() if isinstance(v, managers.SceneEntityCfg)]
    for entity in entities:
        entity.resolve(env.scene)
    if inspect.isclass(func):
        func = func(cfg, env)
    for entity in entities:
        entity.finalize(DEV)
    return func, func(env, **cfg.params).clone()


def varied(value):
    return bool((value != value[0]).any())


def record_terms(env, s, rng):
    table, out = term_table(), []

    def add(name, draw=dict, accept=varied):
        """Record one case, redrawing its parameters until it is new, varied and sensitive to its subsets."""
        kind, group, module, func = table[name]
        for _ in range(500):
            params = plain(draw())
            term, value = call_term(env, func, params)
            widened = {k: {"name": v["name"]} if k.endswith("_cfg") else v for k, v in params.items()}
            if widened != params:
                assert name not in IGNORE_SUBSETS or torch.equal(value, call_term(env, func, widened)[1])
                if name not in IGNORE_SUBSETS and torch.equal(value, call_term(env, func, widened)[1]):
                    continue
            if accept(value) and all((c["name"], c["expected"]) != (name, plain(value)) for c in out):
                break
        else:
            raise RuntimeError(f"no informative parameters for {name} with this seed")
        out.append(
            {
                "id": f"{name}/{sum(c['name'] == name for c in out)}",
                "kind": kind,
                "name": name,
                "group": group,
                "module": module,
                "params": params,
                "dtype": str(value.dtype).removeprefix("torch."),
                "expected": plain(value),
            }
        )
        return term

    def u(lo, hi):
        return round(float(rng.uniform(lo, hi)), 3)

    def subset(count, size):
        while True:  # never ascending, so that an implementation which sorts the list is caught
            ids = rng.permutation(count)[:size].tolist()
            if size == 1 or ids != sorted(ids):
                return ids

    def entity(name, **ids):
        return {"name": name, **ids}

    hand, feet = s["command_terms"]["ee_pose"]["body_id"], s["contact_sensor"]["feet_body_ids"]
    joints = lambda n=3: {"asset_cfg": entity("robot", joint_ids=subset(J, n))}
    bodies = lambda n=2: {"asset_cfg": entity("robot", body_ids=subset(B, n))}
    touch = lambda n=2: {"sensor_cfg": entity("contact_sensor", body_ids=subset(B, n))}
    whole, all_touch = {"asset_cfg": entity("robot")}, {"sensor_cfg": entity("contact_sensor")}
    on_feet, walk = {"sensor_cfg": entity("contact_sensor", body_ids=feet)}, {"command_name": "base_velocity"}
    reach = {"command_name": "ee_pose", "asset_cfg": entity("robot", body_ids=[hand])}
    far, close = lambda: {"target_pos": [1000.0, 0.0, 0.0]}, lambda: {"target_pos": [u(-6, 6), u(-6, 6), u(0.5, 2)]}
    mixed = lambda v: 2 <= int(v.bool().sum()) <= N - 2
    alive = lambda v: int(((v > 0.05) & (v < 0.95)).sum()) >= 4

    for name in [
        "base_pos_z",
        "base_lin_vel",
        "base_ang_vel",
        "projected_gravity",
        "root_pos_w",
        "root_quat_w",
        "root_lin_vel_w",
        "root_ang_vel_w",
        "last_action",
        "current_time_s",
        "remaining_time_s",
        "is_alive",
        "is_terminated",
        "is_terminated_term",
        "terminated_penalty",
        "lin_vel_z_l2",
        "ang_vel_xy_l2",
        "flat_orientation_l2",
        "action_rate_l2",
        "action_l2",
        "time_out",
        "base_yaw_roll",
        "base_up_proj",
    ]:
        add(name)
    add("root_quat_w", lambda: {"make_quat_unique": True})
    add("last_action", lambda: {"action_name": "second"})
    for name in ("base_velocity", "ee_pose"):
        add("generated_commands", lambda: {"command_name": name})
    for name in ("body_pose_w", "body_projected_gravity_b", "body_lin_acc_l2"):
        add(name)
        add(name, bodies)
    add("body_incoming_wrench", lambda: {"sensor_cfg": entity("joint_wrench_sensor")})
    add("body_incoming_wrench", lambda: {"sensor_cfg": entity("joint_wrench_sensor", body_ids=subset(B, 2))})

    for name in [
        "joint_pos",
        "joint_pos_rel",
        "joint_pos_limit_normalized",
        "joint_vel",
        "joint_vel_rel",
        "joint_effort",
        "joint_torques_l2",
        "joint_vel_l2",
        "joint_acc_l2",
        "joint_deviation_l1",
        "joint_pos_limits",
        "applied_torque_limits",
        "joint_pos_out_of_limit",
        "joint_vel_out_of_limit",
        "joint_effort_out_of_limit",
    ]:
        add(name)
        add(name, joints)
    for which in (lambda: whole, joints, lambda: joints(1)):
        add("joint_vel_l1", which)
        add("joint_pos_target_l2", lambda: {"target": u(-0.8, 0.8), **which()})
    for which in (dict, joints):
        add("joint_vel_limits", lambda: {"soft_ratio": u(0.6, 0.95), **which()})
        add("joint_pos_out_of_manual_limit", lambda: {"bounds": [u(-2.5, -0.8), u(0.8, 2.5)], **which()}, mixed)
        add("joint_vel_out_of_manual_limit", lambda: {"max_velocity": u(2, 7), **which()}, mixed)
        add(
            "stand_still_joint_deviation_l1",
            lambda: {**walk, **which(), **({} if which is dict else {"command_threshold": u(0.12, 0.28)})},
        )

    add("is_terminated_term", lambda: {"term_keys": ["success"]})
    add("is_terminated_term", lambda: {"term_keys": "fell.*"})
    term = add("survival_success_rate", accept=lambda v: True)
    time_outs = env.termination_manager.time_outs
    ids = sorted([*time_outs.nonzero()[:, 0].tolist(), int(rng.choice((~time_outs).nonzero()[:, 0].numpy()))])
    term.reset(ten(ids, torch.long))
    out[-1]["reset"] = {"env_ids": ids, "expected_log": plain(env.extras.pop("log"))}

    add("base_height_l2", lambda: {"target_height": u(0.3, 0.9)})
    add("bad_orientation", lambda: {"limit_angle": u(0.3, 1.1)}, mixed)
    add("bad_orientation", lambda: {"limit_angle": u(1.7, 2.1)})
    add("root_height_below_minimum", lambda: {"minimum_height": u(0.3, 1.7)}, mixed)
    add("command_resample", lambda: walk)
    add("command_resample", lambda: {**walk, "num_resamples": 2})
    add("terrain_out_of_bounds")
    add("terrain_out_of_bounds", lambda: {"distance_buffer": u(0.5, 5)}, mixed)

    add("illegal_contact", lambda: {"threshold": 1.0, "sensor_cfg": entity("contact_sensor", body_ids=feet[:1])})
    add("desired_contacts", lambda: {"sensor_cfg": entity("contact_sensor", body_ids=feet[1:])})
    for which in (lambda: all_touch, touch):
        add("undesired_contacts", lambda: {"threshold": u(1, 20), **which()})
        add("contact_forces", lambda: {"threshold": u(5, 25), **which()})
        add("illegal_contact", lambda: {"threshold": u(1, 38), **which()}, mixed)
        add("desired_contacts", lambda: {"threshold": u(5, 38), **which()}, mixed)

    for name in (
        "track_lin_vel_xy_exp",
        "track_ang_vel_z_exp",
        "track_lin_vel_xy_yaw_frame_exp",
        "track_ang_vel_z_world_exp",
    ):
        add(name, lambda: {"std": u(0.4, 0.7), **walk})
        add(name, lambda: {"std": u(0.7, 1.8), **walk}, alive)
    for which in (on_feet, all_touch):
        add("feet_air_time", lambda: {"threshold": u(0.2, 0.6), **walk, **which})
    add("feet_air_time_positive_biped", lambda: {"threshold": u(0.7, 0.9), **walk, **on_feet})
    add("feet_air_time_positive_biped", lambda: {"threshold": u(0.04, 0.1), **walk, **on_feet})
    add("feet_air_time_variance", lambda: {**walk, **all_touch})
    add("feet_air_time_variance", lambda: {"max_time": u(0.3, 0.7), **walk, **on_feet})
    add("feet_slide", lambda: all_touch)
    add("feet_slide", lambda: {**on_feet, "asset_cfg": entity("robot", body_ids=feet)})
    add("feet_slide", lambda: {**on_feet, "asset_cfg": entity("robot", body_ids=feet[::-1])})

    for name in ("position_command_error", "orientation_command_error"):
        add(name, lambda: reach)
        add(name, lambda: {**reach, **bodies()})
    add("position_command_error_tanh", lambda: {"std": u(0.1, 0.4), **reach}, alive)
    for name in ("ee_pose", "ee_pose_position_only", "ee_pose_orientation_only"):
        add("pose_command_success", lambda: {"command_name": name})
    add("_pose_command_error", lambda: {"command_name": "ee_pose"})

    for target in (far, close):
        add("base_heading_proj", target)
        add("base_angle_to_target", target)
        add(
            "move_to_target_bonus",
            lambda: {"threshold": u(0.3, 0.9), **target()},
            lambda v: bool((v == 1).any() and (v < 0).any()),
        )
    add("upright_posture_bonus", lambda: {"threshold": u(0.3, 0.95)}, mixed)
    for gears in (
        lambda: {".*": u(5, 20)},
        lambda: {"joint_[01]": u(20, 70), "joint_2": u(5, 20), "joint_4": u(80, 140)},
    ):  # joint_3 unmatched
        add("joint_pos_limits_penalty_ratio", lambda: {"threshold": u(0.7, 0.98), "gear_ratio": gears()})
        add("power_consumption", lambda: {"gear_ratio": gears()})
    add("joint_pos_limits_penalty_ratio", lambda: {"threshold": u(0.7, 0.98), "gear_ratio": gears(), **joints()})
    add("power_consumption", lambda: {"gear_ratio": gears(), **joints()})

    left_out = set(table) - {c["name"] for c in out}
    assert left_out == {n for names in OMITTED.values() for n in names}, left_out
    return sorted(out, key=lambda c: (c["group"] != "core", c["group"], c["kind"], c["id"]))
