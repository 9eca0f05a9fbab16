"""Records reference numbers by running Isaac Lab 3.0.0 on seeded mock states, on the CPU.

    pip install --no-deps --python-version 3.12 --target isaaclab-3 isaaclab==3.0.0 lazy_loader prettytable wcwidth
    python tools/isaaclab_golden 1 tests/data/isaaclab-3.0.0.json --wheel isaaclab-3
    python tools/isaaclab_golden 1 tests/data/isaaclab-3.0.0-library.json --wheel isaaclab-3 --library

These files only invent inputs and record outputs. Everything under "derived" and every "expected" is returned by
Isaac Lab's code. Inputs are rounded to 7 significant digits before Isaac Lab sees them, so loading them as float32
gives the very same bits.
"""

import argparse
import importlib.metadata
import json
import platform
from pathlib import Path

import numpy as np
import torch
import warp as wp
from library_runs import record_library
from manager_traces import trace_observations, trace_rewards, trace_terminations
from math_cases import record_math
from mock_env import assert_state_intact, build_env, record_derived
from plumbing import (
    STUBS,
    load_isaac_lab,
)
from state import make_state
from stateless_terms import OMITTED, record_terms
from wrenches import record_wrap, record_wrenches

CONVENTIONS = {
    "quaternion": "x, y, z, w (scalar last); unit length; rotates body vectors into the world; w may be negative",
    "pose": "7 numbers: position x, y, z, then the quaternion",
    "spatial_vector": "6 numbers: linear x, y, z, then angular x, y, z; a wrench is force, then torque",
    "frames": {
        "_w": "simulation world, z up; positions include env_origins",
        "_b": "axes of the link frame (of the root link for root_* names and projected_gravity_b)",
        "link": "taken at the link origin",
        "com": "taken at the centre of mass, body_com_pos_b from the link origin, with the link's orientation",
        "short_names": "without link/com in the name, a pose is the link's; a velocity or acceleration is the COM's",
        "root": "body 0",
        "commands": "base_velocity is vx, vy, yaw rate; ee_pose* is a pose in the root link frame",
    },
    "units": "SI: m, s, rad, N, N.m; projected gravity is a unit vector",
    "axes": {
        "root": "[env, ...]",
        "body": "[env, body, ...]",
        "joint": "[env, joint]",
        "soft_joint_pos_limits": "[env, joint, (lower, upper)]",
        "contact_history": "[env, history, body, xyz]; history index 0 is the NEWEST physics step",
        "observation_history": "[env, history, feature]; history index 0 is the OLDEST sample",
    },
    "efforts": "applied_torque and computed_torque reach the terms as actuators.applied_effort and computed_effort",
    "accelerations": "joint_acc and body_com_acc_w are injected as inputs",
    "params": "only explicit arguments are listed, the rest take Isaac Lab's defaults; *_cfg entries are scene "
    "entities whose index lists are used in the order given; a missing list means all",
    "precision": "float32 printed to 7 significant digits; load inputs as float32",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seed", type=int)
    parser.add_argument("output", type=Path)
    parser.add_argument("--wheel", type=Path, required=True, help="folder holding the unpacked isaaclab wheel")
    parser.add_argument("--library", action="store_true", help="record the terms with state or effects, and math")
    args = parser.parse_args()
    if not (args.wheel / "isaaclab-3.0.0.dist-info").is_dir():
        parser.error("--wheel is not an unpacked isaaclab 3.0.0 wheel")

    load_isaac_lab(args.wheel)
    if args.library:
        rng = np.random.default_rng(args.seed)
        torch.manual_seed(args.seed)
        text = json.dumps({**record_library(rng), "math": record_math(rng)}, separators=(",", ":"))
        args.output.write_text(text + "\n")
        print(f"{len(text)} bytes")
        return

    rngs = [np.random.default_rng([args.seed, i]) for i in range(7)]
    s = make_state(rngs[0], args.seed)
    env = build_env(s)
    assert_state_intact(env, s)
    golden = {
        "meta": {
            "seed": args.seed,
            "isaaclab": importlib.metadata.version("isaaclab"),
            "backend": "newton",
            "torch": str(torch.__version__),
            "warp": wp.__version__,
            "numpy": np.__version__,
            "python": platform.python_version(),
            "stubbed_imports": list(STUBS),
            "omitted": OMITTED,
        },
        "conventions": CONVENTIONS,
        "state": s,
        "derived": record_derived(env, s),
        "terms": record_terms(env, s, rngs[1]),
        "managers": {
            "reward": trace_rewards(s, rngs[2]),
            "termination": trace_terminations(s, rngs[3]),
            "observation": trace_observations(s, rngs[4]),
        },
        "math": {"wrap_to_pi": record_wrap(rngs[5]), "wrench_composer": record_wrenches(env, s, rngs[6])},
    }
    assert_state_intact(env, s)
    text = json.dumps(golden, separators=(",", ":"), allow_nan=False) + "\n"
    assert len(text) < 250_000
    args.output.write_text(text)
    print(f"{len(text)} bytes, {len(golden['terms'])} cases of {len({c['name'] for c in golden['terms']})} terms")


if __name__ == "__main__":
    main()
