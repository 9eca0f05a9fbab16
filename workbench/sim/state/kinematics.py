"""Bodies' poses and velocities from the joint state, whichever engine steps it.

On a GPU each body has a thread that walks down from its root. That repeats work, but no thread waits for another.
On a CPU one walk visits all bodies of an env.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from workbench.runtime.all_cores import on_all_cores
from workbench.runtime.context import Runtime
from workbench.sim.composition import body_columns, places_of
from workbench.sim.engines.numbers import Numbers, numbers
from workbench.sim.model.parts import Part
from workbench.sim.state.arrays import BALL, FREE, HINGE, SLIDE, Joints, State, shared_row


@wp.struct
class _Bodies:
    # [walk, step]: the bodies to visit, each after its parent, and then -1.
    walks: wp.array2d[int]
    parent: wp.array[int]
    mocap: wp.array[int]
    first_joint: wp.array[int]
    joint_count: wp.array[int]
    # [env, body]: its pose on its parent, with MuJoCo's order of a quaternion.
    position: wp.array2d[wp.vec3]
    turn: wp.array2d[wp.vec4]


@on_all_cores(grain=10)
@wp.kernel
def _walk(bodies: _Bodies, joints: Joints, state: State) -> None:
    env, walk = wp.tid()
    q = state.joint_q[env]
    qd = state.joint_qd[env]
    position = wp.vec3()
    turn = wp.quat_identity()
    # In world axes; the linear velocity is that of the link's origin.
    linear = wp.vec3()
    angular = wp.vec3()
    previous = int(-1)
    for step in range(bodies.walks.shape[1]):
        body = bodies.walks[walk, step]
        if body < 0:
            break
        parent = bodies.parent[body]
        if parent < 0:
            position = state.frames[env]
            turn = wp.quat_identity()
            linear = wp.vec3()
            angular = wp.vec3()
        elif parent != previous:
            position = state.body_q[env, parent].p
            turn = state.body_q[env, parent].q
            angular = wp.spatial_bottom(state.body_qd[env, parent])
            to_com = wp.quat_rotate(turn, state.body_com[env, parent])
            linear = wp.spatial_top(state.body_qd[env, parent]) - wp.cross(angular, to_com)
        previous = body
        reach = wp.quat_rotate(turn, bodies.position[env, body])
        position += reach
        linear += wp.cross(angular, reach)
        own = bodies.turn[env, body]
        turn = turn * wp.quat(own[1], own[2], own[3], own[0])
        if bodies.mocap[body] >= 0:
            position = state.mocap_q[env, bodies.mocap[body]].p
            turn = state.mocap_q[env, bodies.mocap[body]].q
        for joint in range(bodies.first_joint[body], bodies.first_joint[body] + bodies.joint_count[body]):
            kind = joints.kind[joint]
            c = joints.coord[joint]
            d = joints.dof[joint]
            axis = wp.quat_rotate(turn, joints.axis[env, joint])
            if kind == FREE:
                position = wp.vec3(q[c], q[c + 1], q[c + 2])
                turn = wp.quat(q[c + 3], q[c + 4], q[c + 5], q[c + 6])
                angular = wp.vec3(qd[d + 3], qd[d + 4], qd[d + 5])
                to_com = wp.quat_rotate(turn, state.body_com[env, body])
                linear = wp.vec3(qd[d], qd[d + 1], qd[d + 2]) - wp.cross(angular, to_com)
            elif kind == SLIDE:
                position += axis * q[c]
                linear += axis * qd[d] + wp.cross(angular, axis * q[c])
            else:
                before = wp.quat_rotate(turn, joints.anchor[env, joint])
                linear += wp.cross(angular, before)
                if kind == HINGE:
                    angular += axis * qd[d]
                    turn = turn * wp.quat_from_axis_angle(joints.axis[env, joint], q[c])
                if kind == BALL:
                    angular += wp.quat_rotate(turn, wp.vec3(qd[d], qd[d + 1], qd[d + 2]))
                    turn = turn * wp.quat(q[c], q[c + 1], q[c + 2], q[c + 3])
                after = wp.quat_rotate(turn, joints.anchor[env, joint])
                position += before - after
                linear -= wp.cross(angular, after)
        if bodies.walks.shape[0] == 1 or body == walk:
            to_com = wp.quat_rotate(turn, state.body_com[env, body])
            state.body_q[env, body] = wp.transform(position, turn)
            state.body_qd[env, body] = wp.spatial_vector(linear + wp.cross(angular, to_com), angular)


def _walks_from_the_roots(parents: np.ndarray) -> np.ndarray:
    walks: list[list[int]] = []
    for body, parent in enumerate(parents):
        walks.append([*(walks[parent] if parent >= 0 else ()), body])
    depth = max(map(len, walks))
    return np.array([walk + [-1] * (depth - len(walk)) for walk in walks])


class Kinematics:
    """Call it to bring the bodies of `state` up to date."""

    def __init__(self, runtime: Runtime, model: Any, parts: Mapping[str, Part], joints: Joints, state: State) -> None:
        count, columns, bodies = state.body_q.shape[1], body_columns(parts), _Bodies()
        # A row for each body: its parent, its mocap id, its first joint and its count of joints. A frame has no joint.
        table, offsets, own = np.tile([-1, -1, 0, 0], (count, 1)), np.zeros((count, 7)), slice(1, len(columns))
        table[columns[1:]] = np.column_stack(
            [columns[model.body_parentid[own]], model.body_mocapid[own], model.body_jntadr[own], model.body_jntnum[own]]
        )
        offsets[columns[1:]] = np.hstack([model.body_pos[own], np.roll(model.body_quat[own], -1, axis=1)])
        for part, place in zip(parts.values(), places_of(parts).values(), strict=True):
            for column, frame in enumerate(part.frames, place.bodies.stop - len(part.frames)):
                table[column, 0], offsets[column] = place.bodies.start + frame.body, frame.pose
        walks = _walks_from_the_roots(table[:, 0]) if runtime.device.is_cuda else np.arange(count)[None]
        for name, values in zip(
            ("walks", "parent", "mocap", "first_joint", "joint_count"), (walks, *table.T), strict=True
        ):
            setattr(bodies, name, runtime.buffers.constant(values).array)
        bodies.position = shared_row(runtime, offsets[:, :3], wp.vec3)
        bodies.turn = shared_row(runtime, np.roll(offsets[:, 3:], 1, axis=1), wp.vec4)
        self._columns, self._own = columns, dict[str, Numbers]()
        self._places = {
            "body_pos": (bodies, "position"),
            "body_quat": (bodies, "turn"),
            "jnt_pos": (joints, "anchor"),
            "jnt_axis": (joints, "axis"),
        }
        self._shape, self._arguments = (runtime.num_envs, len(walks)), [bodies, joints, state]

    def own_copy(self, field: str, ids: list[int]) -> tuple[Any, Numbers] | None:
        """If it depends on that field of the model: its rows for MuJoCo's `ids`, and the array that they are in."""
        if field not in self._places:
            return None
        if field not in self._own:
            shared = getattr(*self._places[field])
            array = wp.array(shared.numpy().copy(), dtype=shared.dtype)
            setattr(*self._places[field], array)
            self._own[field] = numbers(array.view(float).reshape((array.shape[0], -1)))
        return self._columns[ids] if field.startswith("body_") else ids, self._own[field]

    def __call__(self) -> None:
        wp.launch(_walk, self._shape, self._arguments)
