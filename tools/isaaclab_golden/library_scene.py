"""A stand-in for Isaac Lab's scene around tests/data/golden-robot.xml.

All values are in one dict, `held`, under the names of the workbench's buffers. Isaac Lab's terms read them through
`data`, and what they hand to an asset's writers is stored there. Plain MuJoCo gives the model's values.
"""

from functools import partial
from pathlib import Path
from types import SimpleNamespace as NS
from unittest.mock import MagicMock

import mujoco
import numpy as np
import torch
import warp as wp
from plumbing import Scene, lab, plain, ten

ENVS, STEP_DT, EPISODE_S, GRAVITY, STIFFNESS, DAMPING = 3, 0.02, 4.0, (0.0, 0.0, -9.81), 10.0, 1.0
TILE, ROWS, COLUMNS = 2.0, 3, 2
MODEL = mujoco.MjModel.from_xml_path(str(Path(__file__).parents[2] / "tests" / "data" / "golden-robot.xml"))
JOINTS, BODIES = [f"j{index}" for index in range(5)], ["base", "arm", "leg", "toe"]
# Each writer, and the field that each of its arguments goes to.
WRITERS = {
    "write_root_pose_to_sim_index": {"root_pose": "root_link_pose_w"},
    "write_root_velocity_to_sim_index": {"root_velocity": "root_com_vel_w"},
    "write_joint_position_to_sim_index": {"position": "joint_pos"},
    "write_joint_velocity_to_sim_index": {"velocity": "joint_vel"},
    "set_joint_position_target_index": {"target": "joint_pos_target"},
    "set_joint_velocity_target_index": {"target": "joint_vel_target"},
    "set_joint_effort_target_index": {"target": "joint_effort_target"},
    "set_masses_index": {"masses": "body_mass"},
    "set_inertias_index": {"inertias": "body_inertia"},
    "set_coms_index": {"coms": "body_com_pose_b"},
    "write_joint_stiffness_to_sim_index": {"stiffness": "joint_stiffness"},
    "write_joint_damping_to_sim_index": {"damping": "joint_damping"},
    "write_joint_friction_coefficient_to_sim_index": {"joint_friction_coeff": "joint_friction_coeff"},
    "write_joint_armature_to_sim": {"first": "joint_armature"},
    "write_joint_position_limit_to_sim_index": {"limits": "joint_pos_limits"},
    "set_fixed_tendon_stiffness_index": {"stiffness": "tendon_stiffness"},
    "set_fixed_tendon_damping_index": {"damping": "tendon_damping"},
    "set_fixed_tendon_position_limit_index": {"limit": "tendon_range"},
    "set_fixed_tendon_position_target_index": {"target": "actuator_ctrl"},
    "write_fixed_tendon_properties_to_sim_index": {},
    "set_forces_and_torques_index": {"forces": "out_force_b", "torques": "out_torque_b"},
}
_OTHER_NAMES = {
    "root_pose_w": "root_link_pose_w",
    "root_vel_w": "root_com_vel_w",
    "default_joint_armature": "joint_armature",
    "joint_viscous_friction_coeff": "joint_friction_coeff",
    "fixed_tendon_stiffness": "tendon_stiffness",
    "fixed_tendon_damping": "tendon_damping",
    "fixed_tendon_pos_limits": "tendon_range",
}


def make_states(rng):
    """The first has every input, and the two later ones what moves."""

    def u(low, high, *shape):
        return rng.uniform(low, high, (ENVS, *shape)).round(3)

    def poses(*shape):
        turns = rng.normal(size=(ENVS, *shape, 4))
        return np.concatenate([u(-1.5, 1.5, *shape, 3), turns / np.linalg.norm(turns, axis=-1, keepdims=True)], -1)

    def moving():
        state = {f"{name}/root_link_pose_w": poses() for name in ("robot", "object")}
        state |= {f"{name}/root_com_vel_w": u(-1, 1, 6) for name in ("robot", "object")}
        state |= {"robot/joint_pos": u(-0.5, 0.5, 5), "robot/joint_vel": u(-1, 1, 5)}
        return state | {"robot/body_link_pose_w": poses(4)}

    first = moving() | {f"{name}/default_root_pose": poses() for name in ("robot", "object")}
    first |= {f"{name}/default_root_vel": u(-1, 1, 6) for name in ("robot", "object")}
    depths = u(0.2, 6, 2, 3, 1)
    first |= {
        "robot/default_joint_pos": u(-0.4, 0.4, 5),
        "robot/default_joint_vel": u(-0.3, 0.3, 5),
        "robot/soft_joint_pos_limits": np.stack([u(-0.9, -0.5, 5), u(0.5, 0.9, 5)], -1),
        "robot/soft_joint_vel_limits": u(0.6, 1.2, 5),
        "terrain/env_origins": u(-0.5, 0.5, 3),
        "terrain/levels": [1, 1, 0],
        "terrain/types": [0, 1, 1],
        "terrain/tile_origins": rng.uniform(-4, 4, (ROWS, COLUMNS, 3)).round(2),
        **{
            f"terrain/flat_patches/{name}": rng.uniform(-4, 4, (ROWS, COLUMNS, 1, 3)) for name in ("init_pos", "target")
        },
        "scanner/pos_w": u(0, 1, 3),
        "scanner/ray_hits_w": u(-1, 1, 6, 3),
        **{f"imu/{field}": u(-1, 1, 3) for field in ("lin_acc_b", "ang_vel_b", "projected_gravity_b")},
        "imu/quat_w": poses()[:, 3:],
        "ee_frame/target_pose_w": poses(1),
        "camera/rgb": rng.integers(0, 256, (ENVS, 2, 3, 3)),
        "camera/normals": u(-1, 1, 2, 3, 3),
        "camera/distance_to_image_plane": depths,
        "camera/distance_to_camera": 1.1 * depths,
        "camera/semantic_segmentation": rng.integers(0, 4, (ENVS, 2, 3, 1)),
        "camera/intrinsic_matrices": [[[2.5, 0.0, 1.5], [0.0, 2.0, 1.0], [0.0, 0.0, 1.0]]] * ENVS,
        "command/base_velocity/published": [[0.1, 0.0, 0.3], [0.9, -0.8, 0.0], [1.0, 1.0, -0.5]],
        "command/goal/published": poses(),
        "env/episode_length": [7, 20, 3],
    }
    # One robot has left its tile, and two have not gone far.
    first["robot/root_link_pose_w"][:, :2] = first["terrain/env_origins"][:, :2] + [[0.9, 0.8], [0.5, 0.3], [0.1, 0.0]]
    first["object/root_link_pose_w"][:, 2] = [0.3, 0.9, 1.2]
    return plain([first, moving(), moving()])


def _of_model():
    turns = lab("isaaclab.utils.math:matrix_from_quat")(ten(np.roll(MODEL.body_iquat[1:], -1, axis=1)))
    values = {
        "body_mass": MODEL.body_mass[1:],
        "body_inertia": ((turns * ten(MODEL.body_inertia[1:])[:, None]) @ turns.mT).flatten(1).numpy(),
        "body_com_pose_b": np.c_[MODEL.body_ipos[1:], np.roll(MODEL.body_iquat[1:], -1, axis=1)],
        "joint_armature": MODEL.dof_armature[6:],
        "joint_friction_coeff": MODEL.dof_frictionloss[6:],
        "joint_pos_limits": MODEL.jnt_range[1:],
        "joint_stiffness": [STIFFNESS] * 4 + [1.0],
        "joint_damping": [DAMPING] * 4 + [0.0],
        **{
            name: getattr(MODEL, name) for name in ("tendon_stiffness", "tendon_damping", "tendon_range", "geom_margin")
        },
        "geom_gap": MODEL.geom_gap,
        "shape_friction": MODEL.geom_friction[:, 0],
        "gravity_w": GRAVITY,
        "actuator_ctrl": [0.0],
        **{f"joint_{kind}_target": np.zeros(5) for kind in ("pos", "vel", "effort")},
        **{name: np.zeros((4, 3)) for name in ("out_force_b", "out_torque_b")},
    }
    return {f"robot/{name}": ten(np.array([value] * ENVS)) for name, value in values.items()}


class Data:
    def __init__(self, held, owner):
        self._held, self._owner = held, owner

    def __getattr__(self, field):
        math, whole = lab("isaaclab.utils.math"), lambda name: getattr(self, name).torch
        derived = {
            "root_pos_w": lambda: whole("root_pose_w")[:, :3],
            "root_quat_w": lambda: whole("root_pose_w")[:, 3:],
            "root_lin_vel_b": lambda: math.quat_apply_inverse(whole("root_quat_w"), whole("root_vel_w")[:, :3]),
            "root_ang_vel_b": lambda: math.quat_apply_inverse(whole("root_quat_w"), whole("root_vel_w")[:, 3:]),
            "heading_w": lambda: math.euler_xyz_from_quat(whole("root_quat_w"))[2],
            "body_pos_w": lambda: whole("body_link_pose_w")[..., :3],
            "body_quat_w": lambda: whole("body_link_pose_w")[..., 3:],
            "body_com_pos_b": lambda: whole("body_com_pose_b")[..., :3],
            "target_pos_w": lambda: whole("target_pose_w")[..., :3],
        }
        name = f"{self._owner}/{_OTHER_NAMES.get(field, field)}"
        if field not in derived and name not in self._held:
            raise AttributeError(field)
        return NS(torch=derived[field]() if field in derived else self._held[name])


class Asset:
    device, num_joints, num_bodies, num_fixed_tendons = "cpu", len(JOINTS), len(BODIES), 1
    joint_names, body_names, fixed_tendon_names = JOINTS, BODIES, ["cord"]
    __class__ = property(lambda self: lab("isaaclab.assets:BaseArticulation"))

    def __init__(self, held, name):
        self._held, self._name, self.data, self.permanent_wrench_composer = held, name, Data(held, name), self
        for writer, fields in WRITERS.items():
            setattr(self, writer, partial(self._write, fields))
        for method, known in {"joints": JOINTS, "bodies": BODIES, "fixed_tendons": ["cord"]}.items():
            setattr(self, f"find_{method}", partial(self._find, known))

    def _write(self, fields, first=None, env_ids=None, **given):
        columns = next((ids for key, ids in given.items() if key.endswith("_ids") and ids is not None), slice(None))
        for argument, field in fields.items():
            target, rows = self._held[f"{self._name}/{field}"], slice(None) if env_ids is None else env_ids
            chosen = target[rows].clone()
            chosen[:, columns] = (given | {"first": first})[argument]
            target[rows] = chosen

    @staticmethod
    def _find(known, name_keys, preserve_order=False, as_proxy=False):
        ids, names = lab("isaaclab.utils.string:resolve_matching_names")(name_keys, known, preserve_order)
        return _Ids(ids) if as_proxy else ids, names


class _Ids(list):
    torch = property(torch.tensor)


def put(env, state):
    for name, values in state.items():
        values = torch.tensor(values, dtype=torch.uint8 if name.endswith("rgb") else None)
        env.held.setdefault(name, values).copy_(values)


def new_env(state):
    env = NS(held=_of_model(), num_envs=ENVS, device="cpu", step_dt=STEP_DT, max_episode_length_s=EPISODE_S, extras={})
    put(env, state)
    held, robot, thing = env.held, Asset(env.held, "robot"), Asset(env.held, "object")
    gains = {name: held[f"robot/joint_{name}"].clone() for name in ("stiffness", "damping")}
    robot.actuators = {"all": NS(is_implicit_model=True, joint_indices=slice(None), **gains)}
    of_shapes = {"shape_material_mu": "shape_friction", "shape_margin": "geom_margin", "shape_gap": "geom_gap"}
    shapes = lambda name: held.get(f"robot/{of_shapes.get(name)}", torch.zeros(ENVS, len(BODIES)))
    robot._root_view = NS(get_attribute=lambda name, _model: wp.from_torch(shapes(name)[:, None]))
    env.sim = MagicMock()
    env.sim.physics_manager.get_model().gravity = wp.from_torch(held["robot/gravity_w"], dtype=wp.vec3)
    sensors = {name: NS(data=Data(held, name)) for name in ("scanner", "imu", "ee_frame", "camera")}
    images = sensors["camera"].data
    images.output = {name[7:]: NS(torch=values) for name, values in held.items() if name.startswith("camera/")}
    images.intrinsic_matrices = held["camera/intrinsic_matrices"]
    terrain = NS(
        cfg=NS(terrain_generator=NS(size=(TILE, TILE))),
        max_terrain_level=ROWS,
        flat_patches={name: held[f"terrain/flat_patches/{name}"] for name in ("init_pos", "target")},
        env_origins=held["terrain/env_origins"],
        terrain_origins=held["terrain/tile_origins"],
        terrain_levels=held["terrain/levels"],
        terrain_types=held["terrain/types"],
    )
    terrain.update_env_origins = partial(lab("isaaclab.terrains:TerrainImporter").update_env_origins, terrain)
    env.scene = scene = Scene(robot=robot, object=thing, terrain=terrain, **sensors)
    scene.sensors, scene.terrain, scene.env_origins = sensors, terrain, terrain.env_origins
    groups = {"articulations": {"robot": robot}, "rigid_objects": {"object": thing}}
    for kind in ("articulations", "rigid_objects", "cable_objects", "deformable_objects", "surface_grippers"):
        vars(scene)[kind] = vars(scene)[f"_{kind}"] = groups.get(kind, {})
    scene._rigid_object_collections = {}
    scene.get_state = partial(lab("isaaclab.scene:InteractiveScene").get_state, scene)
    env.command_manager = NS(get_command=lambda name: held[f"command/{name}/published"])
    return env
