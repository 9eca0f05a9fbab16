"""`extras["log"]`: means over the envs that reset, kept on the device until the next reset."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import warp as wp

from workbench.runtime import activity
from workbench.runtime.activity import Tracer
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


class _TracedExtras:
    """Stands for `env.extras` and its 'log' while a term is traced. The log can be written, and nothing can be read."""

    def __init__(self, trace: Tracer, written: dict[str, Any] | None, is_log: bool = False) -> None:
        self._trace, self._written, self._is_log = trace, written, is_log

    def _entries(self, allowed: bool) -> dict[str, Any]:
        if not allowed or self._written is None:
            self._trace.refuse("uses env.extras", "In a `reset`, an event or a curriculum, write means to its 'log'.")
        return self._written

    def __getitem__(self, key: str, _default: Any = None) -> "_TracedExtras":
        return _TracedExtras(self._trace, self._entries(key == "log" and not self._is_log), is_log=True)

    get = setdefault = __getitem__

    def __contains__(self, key: str) -> bool:
        return bool(self[key])

    def __setitem__(self, key: str, value: Any) -> None:
        self._entries(self._is_log)[key] = value

    def update(self, entries: Mapping[str, Any]) -> None:
        self._entries(self._is_log).update(entries)


class EpisodeLog:
    """Declared keys live in one device array. Whatever else terms log stays in `extras`, or in `views`
    if it came from a Warp form: there it is a tensor that the term's kernels keep current."""

    def __init__(self, buffers: Registry) -> None:
        self._buffers = buffers
        self._sources: dict[str, tuple[str, ...]] = {}
        self.extras: dict[str, Any] = {"log": {}}
        self.views: dict[tuple[str, str], Any] = {}
        self._writers: dict[str, str] = {}
        self._traced: dict[str, Any] | None = None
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
        for source in sources:
            self.take_declared(source)
        self._buffers.release("log/totals")
        self._totals = self._buffers.allocate("log/totals", len(self.keys) + 1, wp.vec2, role="scratch", shared=True)

    @property
    def extras_for_terms(self) -> Any:
        trace = activity.current.trace
        return self.extras if trace is None else _TracedExtras(trace, self._traced)

    @contextmanager
    def traced(self) -> Iterator[dict[str, Any]]:
        """Collects what a term that is being traced writes to the log in `extras`."""
        written = self._traced = {}
        try:
            yield written
        finally:
            self._traced = None

    def take_declared(self, source: str) -> None:
        """Move what a term has written to `extras` under its declared keys to their places on the device."""
        log = self.extras.get("log", {})
        self.put(source, {key: log.pop(key) for key in self._sources.get(source, ()) if key in log})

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
