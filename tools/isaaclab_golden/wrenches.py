"""The wrench composer, and angles at the edges of their range."""

import math

import numpy as np
import torch
import warp as wp
from manager_traces import env_ids, some_envs
from plumbing import B, N, arr, lab, plain, ten


def record_wrap(rng):
    wrap = lab("isaaclab.utils.math:wrap_to_pi")
    multiples = [0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0, 5.0, -5.0, 0.5, -0.5, 1.5, -1.5]
    edges = ten(multiples, torch.float64) * math.pi
    regular = plain(np.r_[rng.uniform(-20, 20, 10), 3.14, -3.14, 3.143, -3.143])
    return plain(
        {
            "edges": {
                "note": "7 digits cannot hold pi: use multiple * pi in float64, "
                "cast to the dtype (or the float32 bits)",
                "input_multiples_of_pi": multiples,
                "input_float32_bits": edges.float().numpy().view(np.uint32),
                "expected_float32": wrap(edges.float()),
                "expected_float64": wrap(edges),
            },
            "regular": {"input": regular, "expected": wrap(ten(regular))},
        }
    )


def record_wrenches(env, s, rng):
    composer_cls = lab("isaaclab.utils.wrench_composer:WrenchComposer")
    link_pos = np.array(s["body_link_pose_w"])[..., :3]

    def write(op, is_global, parts="forces torques positions", envs=None, bodies=None):
        where = link_pos[np.ix_(envs or range(N), bodies or range(B))]
        values = {
            "forces": rng.normal(0, 5, where.shape),
            "torques": rng.normal(0, 2, where.shape),
            "positions": rng.uniform(-0.4, 0.4, where.shape) + where * is_global,
        }
        return {
            "op": op,
            "is_global": is_global,
            "env_ids": envs,
            "body_ids": bodies,
            **{k: values[k].round(3) for k in parts.split()},
        }

    cases = {
        "set_local_force_position_torque": [write("set", False)],
        "set_global_force_position_torque": [write("set", True)],
        "add_local_force_position_torque": [write("add", False)],
        "add_global_force_position_torque": [write("add", True)],
        "set_global_force_torque_no_position": [write("set", True, "forces torques")],
        "add_global_then_local_on_subsets": [
            write("add", True, envs=[4, 1, 3], bodies=[2, 0]),
            write("add", False, envs=[1, 5], bodies=[2, 3]),
        ],
        "set_one_body_after_add": [
            write("add", False, "forces"),
            write("set", True, envs=some_envs(rng, 2), bodies=[1]),
        ],
        "partial_reset": [write("add", True, "forces positions"), {"op": "reset", "env_ids": some_envs(rng, 2)}],
    }
    out = []
    for name, ops in plain(cases).items():
        composer = composer_cls(env.scene["robot"])
        for op in ops:
            if op["op"] == "reset":
                composer.reset(env_ids=env_ids(op["env_ids"]))
            else:
                getattr(composer, op["op"] + "_forces_and_torques_index")(
                    **{k: arr(op[k], wp.vec3f) for k in ("forces", "torques", "positions") if k in op},
                    env_ids=env_ids(op["env_ids"]),
                    body_ids=env_ids(op["body_ids"]),
                    is_global=op["is_global"],
                )
        composer.compose_to_body_frame()
        out.append(
            {
                "name": name,
                "ops": ops,
                "expected": plain({"out_force_b": composer.out_force_b, "out_torque_b": composer.out_torque_b}),
            }
        )
    return {
        "note": "bodies are those in state; each case starts empty; null ids mean all; global positions are world "
        "points, local positions are offsets from the COM; outputs act at the COM, in link axes",
        "cases": out,
    }
