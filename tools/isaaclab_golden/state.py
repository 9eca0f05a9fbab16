"""The state of a robot and its sensors, chosen so that every branch of the terms is taken."""

import numpy as np
import torch
from plumbing import BODIES, JOINTS, B, H, J, N, lab, new_env, plain


def unit(rng, *shape):
    v = rng.normal(size=shape)
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def make_state(rng, seed):
    m = lab("isaaclab.utils.math")
    t = torch.from_numpy
    u, sign = rng.uniform, lambda *shape: rng.choice([-1.0, 1.0], size=shape)
    dt, decimation, length_s = [(0.004, 3, 7.0), (0.005, 4, 20.0)][seed % 2]
    s = dict(
        num_envs=N,
        num_joints=J,
        num_bodies=B,
        joint_names=JOINTS,
        body_names=BODIES,
        physics_dt=dt,
        decimation=decimation,
        max_episode_length_s=length_s,
        gravity_w=[0.0, 0.0, -9.81],
    )
    clock = new_env(s)
    step_dt, last = clock.step_dt, clock.max_episode_length
    s.update(step_dt=step_dt, max_episode_length=last)
    s["episode_length_buf"] = rng.permutation([0, *rng.integers(1, last - 1, 2), last - 1, last, last + 1])

    # Bodies. Root tilt runs from nearly upright to upside down, and yaw goes round the circle.
    s["env_origins"] = origins = np.c_[u(-4, 4, (N, 2)), u(0.1, 0.6, N)].round(2)
    tilt = rng.permutation([0.12, 0.3, 0.55, 0.85, 1.25, 2.5]) * u(0.9, 1.1, N)
    yaw = rng.permutation(np.linspace(-2.6, 2.6, N)) + u(-0.3, 0.3, N)
    root_q = (
        m.quat_mul(
            m.quat_from_angle_axis(t(yaw), t(np.tile([0.0, 0.0, 1.0], (N, 1)))),
            m.quat_from_angle_axis(t(tilt), t(np.c_[unit(rng, N, 2), np.zeros(N)])),
        ).numpy()
        * rng.permutation([1, 1, 1, -1, -1, -1])[:, None]
    )
    root_p = origins + np.c_[u(-1, 1, (N, 2)), u(0.2, 1.1, N)]
    pose = np.concatenate([root_p[:, None] + u(-0.5, 0.5, (N, B, 3)), unit(rng, N, B, 4)], -1)
    pose[:, 0] = np.c_[root_p, root_q]
    vel = rng.normal(0, 0.55, (N, B, 6))
    s.update(
        root_link_pose_w=pose[:, 0],
        root_com_vel_w=vel[:, 0],
        body_link_pose_w=pose,
        body_com_vel_w=vel,
        body_com_pos_b=u(0.03, 0.2, (N, B, 3)) * sign(N, B, 3),
        body_com_acc_w=rng.normal(0, 4, (N, B, 6)),
    )

    # Joints. For each limit, four environments break it, each on another joint, and two stay inside.
    def offenders():
        return list(zip(rng.permutation(N)[:4], rng.permutation(J)[:4], strict=False))

    lo, hi = u(-1.6, -0.5, (N, J)), u(0.6, 1.9, (N, J))
    pos = lo + (hi - lo) * u(0.04, 0.96, (N, J))
    a, b, c, d = offenders()
    pos[a], pos[b], pos[c], pos[d] = hi[a] + u(0.05, 0.4), lo[b] - u(0.05, 0.4), u(3.4, 4.6), -u(3.4, 4.6)
    vel_limit = u(2, 6, (N, J))
    speed = vel_limit * u(0.05, 0.95, (N, J))
    speed_sign = sign(N, J)
    for at, extra, direction in zip(offenders(), (0.15, 0.4, 1.6, 2.5), (1, -1, 1, -1), strict=False):
        speed[at], speed_sign[at] = vel_limit[at] + extra * u(0.8, 1.2), direction
    applied = rng.normal(0, 8, (N, J))
    computed = applied.copy()
    for at in offenders():
        computed[at] += np.sign(applied[at]) * u(0.5, 6)
    s.update(
        joint_pos=pos,
        joint_vel=speed * speed_sign,
        joint_acc=rng.normal(0, 15, (N, J)),
        applied_torque=applied,
        computed_torque=computed,
        default_joint_pos=u(-0.4, 0.4, (N, J)),
        default_joint_vel=u(-0.3, 0.3, (N, J)),
        soft_joint_pos_limits=np.stack([lo, hi], -1),
        soft_joint_vel_limits=vel_limit,
        action=u(-1.5, 1.5, (N, J)),
        prev_action=u(-1.5, 1.5, (N, J)),
    )
    split = int(rng.integers(1, J))
    s["action_term_dims"] = {"first": split, "second": J - split}

    # Commands. Planar speeds sit on both sides of the 0.06 and 0.1 gates; one turns on the spot.
    roles = rng.permutation(N)
    speed = np.array([0.0, u(0.02, 0.05), u(0.07, 0.09), *u(0.3, 0.9, 3)])
    base = np.c_[unit(rng, N, 2) * speed[:, None], u(0.3, 0.8, N) * sign(N) * (speed > 0)][roles] + 0.0
    moving = rng.permutation(np.flatnonzero(roles >= 3))
    still = rng.permutation(np.flatnonzero(roles < 3))
    hand = int(rng.integers(1, B))
    miss = rng.permutation(N)
    gap = (np.array([0.03, 0.06, 0.08, 0.2, 0.35, 0.6]) * u(0.9, 1.1, N))[miss]
    turn = (np.array([0.1, 0.25, 1.3, 0.2, 2.0, 2.8]) * u(0.9, 1.1, N))[miss]
    goal_q = m.quat_mul(t(pose[:, hand, 3:]), m.quat_from_angle_axis(t(turn), t(unit(rng, N, 3))))
    goal = m.subtract_frame_transforms(
        t(root_p), t(root_q), t(pose[:, hand, :3] + unit(rng, N, 3) * gap[:, None]), goal_q
    )
    goal = np.c_[goal[0].numpy(), goal[1].numpy() * rng.permutation([1, 1, 1, -1, -1, -1])[:, None]]
    s["commands"] = {
        k: base if k == "base_velocity" else goal
        for k in ("base_velocity", "ee_pose", "ee_pose_position_only", "ee_pose_orientation_only")
    }
    near, aligned = round(u(0.11, 0.16), 3), round(u(0.4, 0.9), 3)
    order = rng.permutation(N)
    s["command_terms"] = {
        "base_velocity": {
            "time_left": (np.array([0.5, 0.9, 1.5, 0.2, 0.7, 40]) * step_dt)[order],
            "command_counter": np.array([1, 1, 1, 2, 3, 2])[order],
        },
        **{
            name: {"body_id": hand, "position_success_threshold": p, "orientation_success_threshold": o}
            for name, p, o in (
                ("ee_pose", near, aligned),
                ("ee_pose_position_only", near, None),
                ("ee_pose_orientation_only", None, aligned),
            )
        },
    }

    # Contacts, as physics steps spent on the ground (> 0) or in the air (< 0). Columns: foot, foot, other, other.
    k = decimation
    feet = [int(i) for i in rng.permutation(np.arange(1, B))[:2]]
    columns = feet + [i for i in range(B) if i not in feet]
    long = lambda: int(rng.integers(30, 120))
    phase = np.zeros((N, B), dtype=int)
    phase[np.ix_([*moving, *still], columns)] = [
        [k, -long(), -long(), long()],  # landed exactly one control step ago
        [1, k + 1, -1, -long()],  # double stance; the second foot landed just too long ago
        [-long(), long(), 2, -2],  # long single stance
        [2, -1, long(), -long()],  # landing while the command is small
        [-long(), -long(), -long(), -long()],  # flight
        [-2, -long(), -long(), -long()],  # a force only in the oldest history slot
    ]
    age = np.arange(H)[None, :, None]
    touching = np.where(phase[:, None] > 0, age < phase[:, None], age >= -phase[:, None])
    size = u(3, 40, (N, H, B))
    size[moving[1], :, feet[1]] = u(0.6, 0.9, H)  # under 1 N, until friction is added
    normal = unit(rng, N, H, B, 3)
    tangent = np.cross(normal, unit(rng, N, H, B, 3))
    tangent /= np.linalg.norm(tangent, axis=-1, keepdims=True)
    weight = (size * touching)[..., None]
    s["contact_sensor"] = {
        "feet_body_ids": feet,
        "net_normal_forces_w_history": normal * weight + 0.0,
        "net_forces_w_history": (normal + 1.4 * tangent) * weight + 0.0,
        "current_contact_time": np.maximum(phase, 0) * dt,
        "current_air_time": np.maximum(-phase, 0) * dt,
        "last_contact_time": rng.integers(10, 190, (N, B)) * dt,
        "last_air_time": rng.integers(10, 190, (N, B)) * dt,
    }
    s["joint_wrench_sensor"] = {"force": rng.normal(0, 10, (N, B, 3)), "torque": rng.normal(0, 2, (N, B, 3))}

    order = rng.permutation(N)
    s["termination_terms"] = {
        name: {"time_out": flag, "value": np.array(value, dtype=bool)[order]}
        for name, flag, value in (
            ("time_out", True, [0, 1, 1, 0, 0, 0]),
            ("fell_over", False, [0, 0, 1, 1, 1, 0]),
            ("success", False, [0, 0, 0, 0, 1, 1]),
        )
    }
    s["terrain"] = {
        "terrain_type": "generator",
        "size": [round(u(2.4, 2.8), 2), round(u(2.0, 2.3), 2)],
        "num_rows": 3,
        "num_cols": 4,
        "border_width": round(u(1.3, 1.7), 2),
    }
    return plain(s)
