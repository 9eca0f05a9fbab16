"""One env of a scene as plain MuJoCo objects."""

from copy import copy
from functools import cached_property
from operator import attrgetter
from typing import Any

import mujoco
import numpy as np
import torch
import warp as wp

from workbench.sim.composition import compose
from workbench.sim.engines.engine import PARAMETERS, STATE
from workbench.sim.model.messages import no_log
from workbench.sim.physics import Physics
from workbench.sim.terrain.geoms import TERRAIN


def _fill(target: np.ndarray, values: np.ndarray) -> None:
    """Copy the entries that both have. Those that only one of the two models has come last."""
    count = min(target.size, values.size)
    target.reshape(-1)[:count] = values[:count]


class PlainMujoco:
    def __init__(self, physics: Physics) -> None:
        self._physics = physics
        # By name, an array and its view as a tensor, which is slow to make.
        self._views: dict[str, tuple[wp.array, torch.Tensor]] = {}

    @cached_property
    def _objects(self) -> tuple[Any, Any]:
        physics = self._physics
        model = compose(physics.cfg, physics.parts, physics.setting.terrain, windowed=False).compile()
        return model, mujoco.MjData(model)

    def _rows(self, arrays: dict[str, wp.array], env: int) -> dict[str, np.ndarray]:
        """An env's row of each array. One transfer brings them all, since each would wait for the GPU."""
        for name, array in arrays.items():
            if name not in self._views or self._views[name][0] is not array:
                self._views[name] = array, wp.to_torch(array)
        rows = [self._views[name][1][env] for name in arrays]
        ends = np.cumsum([len(row) for row in rows])
        return dict(zip(arrays, np.split(torch.cat(rows).cpu().numpy(), ends[:-1]), strict=True))

    def borrow(self, env: int) -> tuple[Any, Any]:
        """The model and data of `env`, which the next call overwrites. No stage of MuJoCo has run on the data."""
        physics, (model, data) = self._physics, self._objects
        physics.push()
        arrays = {name: array for name, array in physics.engine.arrays.items() if name in (*PARAMETERS, *STATE)}
        rows = self._rows(arrays | {"frame": physics.state.frames}, env)
        frame = rows["frame"]
        for name in rows.keys() & set(PARAMETERS) - {"pair_friction"}:
            _fill(attrgetter(name)(model), rows[name])
        physics.fields.fill(physics.engine, env, model)
        self._copy_pairs(model, rows.get("pair_friction"))
        if physics.setting.terrain.tiles:
            model.body(TERRAIN).pos = -frame
        with no_log():
            mujoco.mj_setConst(model, data)
        mujoco.mj_resetData(model, data)
        for name in rows.keys() & set(STATE) - {"time"}:
            _fill(getattr(data, name), rows[name])
        data.time = rows["time"][0]
        if physics.setting.terrain.tiles:
            data.mocap_pos[-1] = -frame
        return model, data

    def _copy_pairs(self, model: Any, friction: np.ndarray | None) -> None:
        """Copy the pairs' frictions. Pairs are matched by the assets' geoms, since the terrain's may differ."""

        def keys(of: Any) -> list[frozenset[str]]:
            names = ([of.geom(geom).name for geom in ends] for ends in zip(of.pair_geom1, of.pair_geom2, strict=True))
            return [frozenset(name for name in ends if not name.startswith("terrain/")) for ends in names]

        if friction is not None:
            found = dict(zip(keys(self._physics.engine.model), friction.reshape(-1, 5), strict=True))
            model.pair_friction[:] = [found[key] for key in keys(model)]

    def copy_of(self, env: int) -> tuple[Any, Any]:
        model, data = map(copy, self.borrow(env))
        fresh = mujoco.MjData(model)
        mujoco.mj_copyData(fresh, model, data)
        if self._is_sound(fresh):
            with no_log():
                mujoco.mj_forward(model, fresh)
        return model, fresh

    @staticmethod
    def _is_sound(data: Any) -> bool:
        """MuJoCo's forward pass can crash on a state that has blown up."""
        return all((np.abs(getattr(data, name)) < mujoco.mjMAXVAL).all() for name in STATE)

    def contacts(self, env: int) -> np.ndarray:
        """A row of position and force, in the world's frame, for each contact that the present state leads to.

        The force is the one on the second shape of the pair, or on the first if only that one can move.
        """
        model, data = self.borrow(env)
        if not self._is_sound(data):
            return np.zeros((0, 6), np.float32)
        with no_log():
            mujoco.mj_forward(model, data)
        contacts, wrenches = data.contact, np.zeros((data.ncon, 6))
        for index, wrench in enumerate(wrenches):
            mujoco.mj_contactForce(model, data, index, wrench)
        forces, second = np.einsum("ci,cij->cj", wrenches[:, :3], contacts.frame.reshape(-1, 3, 3)), contacts.geom[:, 1]
        forces[np.isin(second, np.flatnonzero(model.body_treeid[model.geom_bodyid] < 0))] *= -1.0
        frame = self._rows({"frame": self._physics.state.frames}, env)["frame"]
        return np.hstack([contacts.pos + frame, forces], dtype=np.float32)
