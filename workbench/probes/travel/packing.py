"""Nested values as JSON, with their arrays aside as raw bytes. Unpacking makes only numbers, text, lists and dicts."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from workbench.envs.base import Env
from workbench.envs.snapshot import Snapshot
from workbench.runtime.buffers.attributes import Saved
from workbench.sim.state.arrays import upgrade_stored_state
from workbench.tasks.overrides import editable
from workbench.utils.errors import ConfigError

_DTYPES = ("bool", "uint8", "int8", "int16", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64")
_CONTAINERS: dict[str, Callable[[], Any]] = {"list": list, "tuple": tuple, "deque": deque, "dict": dict}


def pack(value: Any, put: Callable[[bytes], int]) -> Any:
    """`put` stores bytes and returns where. An array becomes {"$array": [offset, type, shape]}, little-endian."""
    if isinstance(value, torch.Tensor):
        value = value.cpu().numpy()
    if isinstance(value, np.ndarray):
        if value.dtype.name not in _DTYPES:
            return None
        return {"$array": [put(value.astype(value.dtype.newbyteorder("<")).tobytes()), value.dtype.name, value.shape]}
    if isinstance(value, dict):
        return {key: pack(item, put) for key, item in value.items()}
    return [pack(item, put) for item in value] if isinstance(value, list | tuple) else value


def unpack(value: Any, get: Callable[[int, int], bytes]) -> Any:
    if isinstance(value, dict) and list(value) == ["$array"]:
        offset, name, shape = value["$array"]
        dtype = np.dtype(_DTYPES[_DTYPES.index(name)]).newbyteorder("<")
        return np.frombuffer(get(offset, math.prod(map(int, shape)) * dtype.itemsize), dtype).reshape(shape).copy()
    if isinstance(value, dict):
        return {key: unpack(item, get) for key, item in value.items()}
    return [unpack(item, get) for item in value] if isinstance(value, list) else value


def _attributes_to_plain(saved: Saved, open_ids: frozenset[int] = frozenset()) -> dict[str, Any]:
    """An empty dict stands for what cannot be stored, and is left as the term made it."""
    if saved.values is not None:
        return {"values": saved.values, "numpy": isinstance(saved.values, np.ndarray)}
    if saved.items is not None and id(saved) not in open_ids:
        items = [
            [key, _attributes_to_plain(item, open_ids | {id(saved)})]
            for key, item in saved.items.items()
            if isinstance(key, str | int)
        ]
        return {"items": items, "kind": type(saved.origin).__name__}
    value = saved.origin.item() if isinstance(saved.origin, np.generic) else saved.origin
    return {"value": value} if saved.items is None and type(value) in (bool, int, float, str, type(None)) else {}


def _attributes_from_plain(plain: dict[str, Any], own: Saved, device: str) -> Saved:
    if "value" in plain:
        return Saved(plain["value"])
    if plain.get("values") is not None:
        values = plain["values"] if plain["numpy"] else torch.from_numpy(plain["values"]).to(device)
        fits = own.values is not None and own.values.shape == values.shape
        return Saved(own.origin if fits else values, values)
    if "items" in plain and (own.items is not None or plain["kind"] in _CONTAINERS):
        items = {
            key: _attributes_from_plain(item, (own.items or {}).get(key, Saved(None)), device)
            for key, item in plain["items"]
        }
        if plain["kind"] not in ("list", "tuple", "deque"):
            items = (own.items or {}) | items
        return Saved(_CONTAINERS[plain["kind"]]() if own.items is None else own.origin, items=items)
    return own


def snapshot_to_plain(snapshot: Snapshot) -> dict[str, Any]:
    attributes = {name: _attributes_to_plain(saved) for name, saved in snapshot.buffers.attributes.items()}
    return {
        "step": snapshot.step,
        "config": editable(snapshot.cfg),
        "buffers": snapshot.buffers.tensors,
        "held": attributes,
    }


def snapshot_from_plain(plain: dict[str, Any], env: Env) -> Snapshot:
    """For an env that has the snapshot's config in force already."""
    tensors = {name: torch.from_numpy(values).to(env.device) for name, values in plain["buffers"].items()}
    tensors = upgrade_stored_state(tensors, env.buffers)
    env.buffers.provide(tensors)
    for name, values in tensors.items():
        # Such as the random stream of a term that has yet to run.
        buffer = env.buffers.get(name) or env.buffers.allocate(name, values.shape, values.dtype)
        if buffer.shape != values.shape:
            raise ConfigError(
                f"The recording's '{name}' has shape {tuple(values.shape)}, but this task's has {buffer.shape}."
            )
    own = env.snapshot()
    attributes = {
        name: _attributes_from_plain(plain["held"].get(name, {}), saved, env.device)
        for name, saved in own.buffers.attributes.items()
    }
    return replace(own, step=int(plain["step"]), buffers=replace(own.buffers, tensors=tensors, attributes=attributes))
