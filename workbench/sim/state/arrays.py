"""The arrays that all assets' Tier 1 are views of, and the table of joints that describes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.context import Runtime
from workbench.sim.composition import Place
from workbench.sim.model.enums import JOINT
from workbench.sim.model.parts import Part
from workbench.sim.model.structure import joints_in_order

FREE, BALL, SLIDE, HINGE = JOINT.FREE, JOINT.BALL, JOINT.SLIDE, JOINT.HINGE
_WIDTHS = {FREE: (7, 6), BALL: (4, 3), SLIDE: (1, 1), HINGE: (1, 1)}
# Release 1 offered the state under this owner's name.
FORMER_OWNER = "newton"
STATE_NAMES = ("joint_q", "joint_qd", "body_q", "body_qd")
_OWN_BUFFERS = [f"scene/{name}" for name in (*STATE_NAMES, "mocap_q")]


@wp.struct
class State:
    """Everything is in the world's frame. Quaternions are x, y, z, w.

    A free joint's coordinates are its body's pose, and its velocities are those of the centre of mass. A ball
    joint's velocity is in the axes that its body has before the joint turns it. Other joints are 0 in the file's pose.
    """

    joint_q: wp.array2d[float]
    joint_qd: wp.array2d[float]
    body_q: wp.array2d[wp.transform]
    body_qd: wp.array2d[wp.spatial_vector]
    # The poses of the bodies that are set from outside: fixed roots, and the files' mocap bodies.
    mocap_q: wp.array2d[wp.transform]
    body_com: wp.array2d[wp.vec3]
    # Where in the world the engine has each env's origin.
    frames: wp.array[wp.vec3]


@wp.struct
class Joints:
    """By MuJoCo's joint id. `qpos` and `qvel` are addresses in the engine, and `coord` and `dof` those in `State`."""

    kind: wp.array[int]
    body: wp.array[int]
    qpos: wp.array[int]
    qvel: wp.array[int]
    coord: wp.array[int]
    dof: wp.array[int]
    reference: wp.array[wp.float64]
    # [env, joint]. All envs share one row until they are given their own.
    anchor: wp.array2d[wp.vec3]
    axis: wp.array2d[wp.vec3]


@dataclass(frozen=True)
class Addresses:
    """Of each joint in `State`, by MuJoCo's joint id in the scene."""

    coords: np.ndarray
    dofs: np.ndarray


def addresses_of(parts: Mapping[str, Part], places: Mapping[str, Place]) -> Addresses:
    starts = np.zeros((sum(part.model.njnt for part in parts.values()), 2), int)
    total = np.zeros(2, int)
    for name, part in parts.items():
        for joint in joints_in_order(part.model):
            starts[places[name].joint + joint] = total
            total += _WIDTHS[part.model.jnt_type[joint]]
    return Addresses(starts[:, 0], starts[:, 1])


def joint_table(runtime: Runtime, model: Any, addresses: Addresses, columns: np.ndarray) -> Joints:
    table, qpos, count = Joints(), model.jnt_qposadr, len(addresses.coords)
    for name, values in {
        "kind": model.jnt_type,
        "body": columns[model.jnt_bodyid[:count]],
        "qpos": qpos,
        "qvel": model.jnt_dofadr,
        "coord": addresses.coords,
        "dof": addresses.dofs,
        "reference": model.qpos0[qpos],
    }.items():
        setattr(table, name, runtime.buffers.constant(values[:count], Joints.vars[name].type.dtype).array)  # type: ignore[attr-defined]
    table.anchor, table.axis = (shared_row(runtime, each[:count], wp.vec3) for each in (model.jnt_pos, model.jnt_axis))
    return table


def shared_row(runtime: Runtime, values: np.ndarray, dtype: Any) -> wp.array:
    """A read-only array with a row for each env, all at one address."""
    row = runtime.buffers.constant(values, dtype).array
    shape, strides = (runtime.num_envs, row.size), (0, *row.strides)
    # Warp would take the capacity to be 0, and save a graph without these values.
    return wp.array(ptr=row.ptr, dtype=dtype, shape=shape, strides=strides, capacity=row.capacity, device=row.device)


def allocate_state(runtime: Runtime, parts: Mapping[str, Part]) -> State:
    state, envs, models = State(), runtime.num_envs, [part.model for part in parts.values()]
    bodies = sum(len(part.carriers) for part in parts.values())
    for name, width in {
        "joint_q": sum(model.nq for model in models),
        "joint_qd": sum(model.nv for model in models),
        "body_q": bodies,
        "body_qd": bodies,
        "mocap_q": sum(model.nmocap for model in models),
    }.items():
        array = wp.zeros((envs, width), dtype=State.vars[name].type.dtype)  # type: ignore[attr-defined]
        setattr(state, name, array)
        if width:
            runtime.buffers.adopt(f"scene/{name}", array)
        if name in STATE_NAMES:
            runtime.buffers.adopt(f"{FORMER_OWNER}/{name}", array, alias=True)
    state.body_com = wp.zeros((envs, bodies), dtype=wp.vec3)
    state.frames = runtime.buffers.adopt("solver/frame", wp.zeros(envs, dtype=wp.vec3), frame="world", unit="m").array
    return state


def is_raw_state(buffer: Buffer) -> bool:
    """Whether it is the engine's state, or the whole of which the assets' Tier 1 are parts."""
    return buffer.role == "state" and (buffer.owner in ("solver", FORMER_OWNER) or buffer.name in _OWN_BUFFERS)


def upgrade_stored_state(stored: dict[str, Any], buffers: Mapping[str, Buffer]) -> dict[str, Any]:
    """The buffers of a snapshot that release 1 recorded, as they are now. Those of a later one stay as they are.

    Its state had more columns where a robot closes a loop, and its frictions had a column for each site too. Frictions
    are left as the env's start-up events have drawn them, which is what they were unless they were written later.
    """
    if f"{FORMER_OWNER}/joint_q" not in stored:
        return stored
    upgraded = {name: values for name, values in stored.items() if not name.startswith(f"{FORMER_OWNER}/")}
    for name in STATE_NAMES:
        upgraded[f"scene/{name}"] = stored[f"{FORMER_OWNER}/{name}"][:, : buffers[f"scene/{name}"].shape[1]]
    for name in [name for name in upgraded if name.endswith("/shape_friction") or name.startswith("solver/")]:
        if name not in buffers or upgraded[name].shape != buffers[name].shape:
            del upgraded[name]
    return upgraded
