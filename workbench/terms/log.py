"""`extras["log"]`: means over the envs that reset, kept on the device until the next reset."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import warp as wp

from workbench.runtime.buffers.registry import Registry


@wp.func
def record(log: wp.array[wp.vec2], key: int, value: float) -> None:
    """Add one env's value to the mean that is logged under the term's key number `key`."""
    wp.atomic_add(log, key, wp.vec2(value, 1.0))


@wp.kernel
def _finish(totals: wp.array[wp.vec2], values: wp.array2d[float]) -> None:
    key = wp.tid()
    if totals[key][1] > 0.0:
        values[0, key] = totals[key][0] / totals[key][1]
        totals[key] = wp.vec2()


def own_copy(value: Any) -> Any:
    """A copy that later steps cannot change."""
    if isinstance(value, dict):
        return {key: own_copy(item) for key, item in value.items()}
    if isinstance(value, wp.array):
        value = wp.to_torch(value)
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


class EpisodeLog:
    """Declared keys live in one device array. Whatever else terms log stays in `extras`, or in `views`
    if it came from a Warp form: there it is a tensor that the term's kernels keep current."""

    def __init__(self, buffers: Registry) -> None:
        self._buffers = buffers
        self._sources: dict[str, tuple[str, ...]] = {}
        self.extras: dict[str, Any] = {"log": {}}
        self.views: dict[tuple[str, str], Any] = {}
        self._writers: dict[str, str] = {}
        self.declare("", {})

    def declare(self, owner: str, sources: Mapping[str, Sequence[str]]) -> None:
        """Set the keys of all sources whose names start with `owner`."""
        kept = {name: keys for name, keys in self._sources.items() if not name.startswith(owner)}
        self._sources = dict(sorted((kept | {name: tuple(keys) for name, keys in sources.items()}).items()))
        self.views = {at: view for at, view in self.views.items() if at[0] in self._sources}
        self.keys: list[str] = []
        self._starts: dict[str, int] = {}
        for name, keys in self._sources.items():
            self._starts[name] = len(self.keys)
            self.keys += keys
        self._values = self._buffers.columns("log/values", 1, self.keys, shared=True)
        self._buffers.release("log/totals")
        self._totals = self._buffers.allocate("log/totals", len(self.keys) + 1, wp.vec2, role="scratch", shared=True)

    def declared(self, owner: str) -> dict[str, tuple[str, ...]]:
        return {name: keys for name, keys in self._sources.items() if name.startswith(owner)}

    def slot(self, source: str, key: str) -> int:
        return self._sources[source].index(key)

    def totals(self, source: str) -> wp.array:
        """The `log` argument of a source's kernels."""
        return self._totals.array[self._starts[source] :]

    def put(self, source: str, entries: dict[str, Any], from_warp: bool = False) -> None:
        for key, value in entries.items():
            if from_warp:
                self.views[source, key] = value
            elif key in self._sources.get(source, ()):
                self._values.torch[0, self._starts[source] + self.slot(source, key)] = value
            else:
                self.extras.setdefault("log", {})[key] = own_copy(value)
                self._writers[key] = source

    def forget(self, source: str) -> None:
        """Drop what a term that is gone had logged."""
        log = {key: value for key, value in self.extras.get("log", {}).items() if self._writers.get(key) != source}
        self.extras = {**self.extras, "log": log}
        self.views = {at: view for at, view in self.views.items() if at[0] != source}

    def finish(self) -> None:
        """Turn what kernels recorded into means."""
        wp.launch(_finish, len(self.keys), [self._totals.array, self._values.array])

    def collect(self) -> dict[str, Any]:
        """A copy of `extras` with the whole log in it."""
        extras = own_copy(self.extras)
        declared = dict(zip(self.keys, self._values.tensor[0].clone().unbind(), strict=True))
        extras["log"] = (
            declared | extras.get("log", {}) | {key: own_copy(view) for (_, key), view in self.views.items()}
        )
        return extras

    def keys_of(self, owner: str) -> list[str]:
        declared = [key for name, keys in self._sources.items() if name.startswith(owner) for key in keys]
        return declared + [key for name, key in self.views if name.startswith(owner)]

    @contextmanager
    def muted(self) -> Iterator[None]:
        """Drop whatever is logged inside."""
        values, extras = self._values.tensor.clone(), own_copy(self.extras)
        try:
            yield
        finally:
            self._values.assign(values)
            self._totals.assign(0.0)
            self.extras = extras
