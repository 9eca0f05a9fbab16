"""Every function of isaaclab.utils.math. Of those that draw random numbers, the quantiles of each component."""

import ast
import inspect

import numpy as np
import torch
from plumbing import lab, plain, ten

SHARES = [0.02, 0.1, 0.3, 0.45, 0.7, 0.9, 0.98]
DRAWS = 20_000
# The arguments for DRAWS samples at once, or for one sample of a function that has no size.
RANDOM = {
    "sample_uniform": [-1.0, 3.0, DRAWS, "cpu"],
    "sample_log_uniform": [0.1, 20.0, DRAWS, "cpu"],
    "sample_gaussian": [1.0, 2.0, DRAWS, "cpu"],
    "sample_triangle": [-1.0, 3.0, DRAWS, "cpu"],
    "sample_uniform_from_ranges": [{"x": [1.0, 2.0], "z": [-3.0, 0.0]}, ["z", "y", "x"], DRAWS, "cpu"],
    "sample_cylinder": [2.0, [0.5, 1.5], DRAWS, "cpu"],
    "random_orientation": [DRAWS, "cpu"],
    "random_yaw_orientation": [DRAWS, "cpu"],
    "generate_random_rotation": [1.2],
    "generate_random_translation": [2.0],
    "generate_random_transformation_matrix": [2.0, 1.2],
}


def _calls(rng, math):
    """The name of each function, and its arguments."""

    def v(*shape, low=-2.0, high=2.0):
        return ten(rng.uniform(low, high, shape).round(3))

    def q(*shape):
        return ten(plain(math.normalize(ten(rng.normal(size=(*shape, 4))))))

    def turn(*shape):
        return ten(plain(math.matrix_from_quat(q(*shape))))

    def pose(*shape):
        return math.make_pose(v(*shape, 3), turn(*shape))

    low, high, identity = v(3, high=-0.5), v(3, low=0.5), ten([[0.0, 0.0, 0.0, 1.0]])
    lens = ten(
        [[[2.5, 0.0, 1.4], [0.0, 2.0, 0.9], [0.0, 0.0, 1.0]], [[3.0, 0.0, 1.0], [0.0, 4.0, 0.5], [0.0, 0.0, 1.0]]]
    )
    for name in ("scale_transform", "unscale_transform", "saturate"):
        yield name, v(2, 3), low, high
    for name in ("quat_unique", "matrix_from_quat", "quat_conjugate", "euler_xyz_from_quat", "yaw_quat"):
        yield name, q(4)
    for name in ("quat_mul", "quat_box_minus", "quat_error_magnitude"):
        yield name, q(3), q(3)
    for name in ("quat_apply", "quat_apply_inverse", "quat_apply_yaw", "quat_rotate", "quat_rotate_inverse"):
        yield name, q(2), v(2, 3)
    for name in ("combine_frame_transforms", "subtract_frame_transforms"):
        yield from ((name, v(2, 3), q(2), v(2, 3), q(2)), (name, v(2, 3), q(2)))
    for depth, intrinsics in (((2, 3), 0), ((2, 3, 1), 0), ((2, 2, 3), 0), ((2, 2, 3, 1), slice(None))):
        yield "orthogonalize_perspective_depth", v(*depth, low=0.5), lens[intrinsics]
        yield "unproject_depth", v(*depth, low=0.5), lens[intrinsics], len(depth) == 3
    conventions = ("opengl", "ros", "world")
    yield from (("convert_camera_frame_orientation_convention", q(2), a, b) for a in conventions for b in conventions)
    yield from (("matrix_from_euler", v(2, 3), convention) for convention in ("XYZ", "ZYX", "ZXZ"))
    yield from (("convert_quat", q(2), order) for order in ("xyzw", "wxyz"))
    yield from (("compute_pose_error", v(2, 3), q(2), v(2, 3), q(2), kind) for kind in ("quat", "axis_angle"))
    yield from (("quat_slerp", q(), q(), tau) for tau in (0.0, 0.2, 0.5, 0.7, 0.9, 1.0))
    yield from (("interpolate_rotations", turn(), turn(), 2, by_axis) for by_axis in (True, False))
    eyes, targets = (
        ten([[1.0, 2.0, 3.0], [0.0, 0.0, 2.0], [0.0, 3.0, 0.0]]),
        ten([[0.5, -1.0, 1.0], [0.0] * 3, [0.0] * 3]),
    )
    yield from (("create_rotation_matrix_from_view", eyes, targets, up) for up in "YZ")
    yield from [
        ("normalize", torch.cat([v(2, 3), torch.zeros(1, 3)])),
        ("wrap_to_pi", v(5, low=-20, high=20)),
        ("copysign", -1.5, v(5)),
        ("quat_inv", v(2, 4)),
        ("quat_from_euler_xyz", v(2), v(2), v(2)),
        ("euler_xyz_from_quat", q(3), True),
        ("quat_from_matrix", torch.cat([turn(8), torch.diag(ten([-1.0, 1.0, -1.0]))[None]])),
        ("axis_angle_from_quat", torch.cat([q(3), identity, ten([[1e-7, 0.0, 0.0, -1.0]])])),
        ("quat_from_angle_axis", v(2), v(2, 3)),
        ("quat_box_plus", q(3), torch.cat([v(2, 3), torch.zeros(1, 3)])),
        ("skew_symmetric_matrix", v(2, 3)),
        ("skew_symmetric_matrix", v(3)),
        ("is_identity_pose", torch.zeros(1, 3), identity),
        ("is_identity_pose", torch.zeros(1, 3), -identity),
        ("is_identity_pose", v(1, 3), identity),
        ("rigid_body_twist_transform", v(2, 3), v(2, 3), v(2, 3), q(2)),
        ("apply_delta_pose", v(3, 3), q(3), torch.cat([v(2, 6), torch.zeros(1, 6)])),
        ("transform_points", v(2, 3), v(3), q()),
        ("transform_points", v(2, 3), v(1, 3), q(1)),
        ("transform_points", v(2, 3), None, q(2)),
        ("transform_points", v(2, 3, 3), v(2, 3), q(2)),
        ("transform_points", v(2, 2, 3), v(3)),
        ("project_points", v(2, 3, low=0.5), lens[0]),
        ("project_points", v(2, 3, 3, low=0.5), lens),
        ("default_orientation", 2, "cpu"),
        ("make_pose", v(2, 3), turn(2)),
        ("unmake_pose", pose(1)),
        ("pose_inv", pose(2)),
        ("pose_in_A_to_pose_in_B", pose(2), pose(2)),
        ("transform_poses_from_frame_A_to_frame_B", pose(2), pose(), pose()),
        ("interpolate_rotations", torch.eye(3), ten(plain(math.matrix_from_euler(ten([0.03, 0.0, 0.0]), "XYZ"))), 2),
        ("interpolate_poses", pose(), pose(), 0),
        ("interpolate_poses", pose(), pose(), 2),
        ("interpolate_poses", pose(), pose(), None, 1.5),
    ]


def record_math(rng):
    math, cases, quantiles = lab("isaaclab.utils.math"), [], {}
    for name, *args in _calls(rng, math):
        stored = [{"tensor": plain(arg)} if isinstance(arg, torch.Tensor) else arg for arg in args]
        cases.append({"name": name, "args": stored, "expected": plain(getattr(math, name)(*args))})
    for name, args in RANDOM.items():
        draw = lambda: getattr(math, name)(*args)
        samples = draw() if DRAWS in args else torch.stack([draw() for _ in range(DRAWS)])
        quantiles[name] = {"args": args, "expected": np.quantile(samples.numpy(), SHARES, axis=0).round(4).tolist()}
    functions = [item for item in ast.parse(inspect.getsource(math)).body if isinstance(item, ast.FunctionDef)]
    parameters = {item.name: [arg.arg for arg in item.args.args] for item in functions if item.name[0] != "_"}
    scripted = [item.name for item in functions if item.decorator_list and item.name in parameters]
    return {
        "parameters": parameters,
        "scripted": scripted,
        "cases": cases,
        "shares": SHARES,
        "draws": DRAWS,
        "random": quantiles,
    }
