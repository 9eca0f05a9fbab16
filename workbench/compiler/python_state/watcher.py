"""Watches the user's code line by line while it is traced, and guards what a line can read before the line runs."""

from __future__ import annotations

import inspect
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import torch

from workbench.compiler.python_state import guards, trust
from workbench.compiler.python_state.guards import Guards
from workbench.compiler.python_state.lines import lines_of
from workbench.compiler.python_state.reach import Found, Reach
from workbench.compiler.refusal import Place, Refusal
from workbench.compiler.tracing.places import module_of
from workbench.utils.config import Config, is_frozen

_ADVICE = {
    "Env.common_step_counter": "Read env.buffers['env/step_count'].torch, which is on the device.",
}


def _may_be_lasting(result: Any) -> bool:
    """Whether what a function of the workbench has returned can be older than the trace, and can change."""
    return not isinstance(result, list | dict | tuple | torch.Tensor) and not (
        isinstance(result, Config) and not is_frozen(result)
    )


class Watcher:
    def __init__(self, found_guards: Guards) -> None:
        self.found = Found(found_guards)
        self._reaches: dict[FrameType, Reach] = {}
        self._refusal: Refusal | None = None

    @contextmanager
    def watching(self, functions: tuple[Any, ...]) -> Iterator[None]:
        """`functions` are those that the workbench calls inside."""
        for function in functions:
            Reach(self.found).visit(self.found.mark(function), getattr(function, "__name__", "the term"))
        before = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(before)
            self._reaches.clear()
        if self._refusal is not None:  # a bare `except` has caught it
            raise self._refusal

    def _caller(self, frame: FrameType) -> FrameType | None:
        """The frame of the user's that called this one, if it was one."""
        caller = frame.f_back
        while caller is not None and caller not in self._reaches and trust.passes_on(caller.f_code.co_qualname):
            caller = caller.f_back
        return caller if caller in self._reaches else None

    def _on_call(self, frame: FrameType, _event: str, _arg: Any) -> Any:
        code, module, caller = frame.f_code, module_of(frame), self._caller(frame)
        if trust.is_users(module):
            if frame not in self._reaches:
                # A comprehension gets its items with no line in between, so it goes on with what its caller reached.
                inherited = caller is not None and code.co_name.startswith("<")
                self._reaches[frame] = self._reaches[caller] if caller and inherited else Reach(self.found)
                self._mark_arguments(frame)
            return self._on_event
        if caller is None or code.co_name == "__del__" or trust.passes_on(code.co_qualname):
            return None
        through_wrapper = caller is not frame.f_back and code.co_name in ("scope", "helper", "__enter__", "__exit__")
        if not (through_wrapper or code.co_qualname == "Runtime.announce" or trust.may_call(module, code.co_qualname)):
            self._refusal = Refusal(
                f"calls {code.co_qualname} of {trust.package_of(module)}, {trust.UNREPEATABLE}",
                _ADVICE.get(code.co_qualname, "Pass what it needs as a parameter, or keep it in a tensor."),
                Place(caller.f_code.co_filename, caller.f_lineno),
            )
            raise self._refusal
        frame.f_trace_lines = False
        return None if module.startswith("workbench.compiler") or through_wrapper else self._on_event

    def _mark_arguments(self, frame: FrameType) -> None:
        """What the workbench passes to a term is older than the trace, apart from tensors."""
        caller = frame.f_back
        while caller is not None and caller not in self._reaches and not module_of(caller).startswith("workbench."):
            caller = caller.f_back  # a decorator's, or that of a module of torch's
        if caller is None or caller in self._reaches or module_of(caller).startswith("workbench.compiler.tracing"):
            return
        arguments = inspect.getargvalues(frame)
        values = [arguments.locals.get(name) for name in arguments.args]
        values += [*arguments.locals.get(arguments.varargs or "", ())]
        for value in (*values, *arguments.locals.get(arguments.keywords or "", {}).values()):
            self.found.mark(value)

    def _on_event(self, frame: FrameType, event: str, result: Any) -> Any:
        try:
            if frame in self._reaches and event == "line":
                self._before_line(frame, self._reaches[frame])
            elif event == "return" and (caller := self._caller(frame)) is not None:
                if module_of(frame).startswith("workbench.") and _may_be_lasting(result):
                    self.found.mark(result)
                self.found.place = Place(caller.f_code.co_filename, caller.f_lineno)
                self._reaches[caller].visit(result, f"{frame.f_code.co_name}()")
        except Refusal as refusal:
            self._refusal = refusal
            raise
        return self._on_event

    def _before_line(self, frame: FrameType, reach: Reach) -> None:
        found, code = self.found, frame.f_code
        if (line := lines_of(code, code.co_filename).get(frame.f_lineno)) is None:
            return
        found.place, variables = Place(code.co_filename, frame.f_lineno), frame.f_locals
        used = [(name, variables.get(name), taken) for name, taken in line.locals.items()]
        for name, taken in line.globals.items():
            value = found.entry(name, frame.f_globals, name)
            used.append((name, frame.f_builtins.get(name) if value is guards.ABSENT else value, taken))
        for name in line.imports:
            if name not in sys.modules:
                found.refuse(f"an import of '{name}'", "which is relative or has not run yet")
            used.append((name, sys.modules[name], set(line.attributes)))
        if "super" in line.globals and code.co_argcount:
            used.append((code.co_varnames[0], variables.get(code.co_varnames[0]), set()))
        names = set(line.attributes)
        for name, value, taken in used:
            if isinstance(value, types.ModuleType) and trust.is_pure(value.__name__):
                for attribute in taken:
                    if not trust.is_pure(value.__name__, attribute):
                        found.refuse(f"{name}.{attribute}", trust.UNREPEATABLE)
            else:
                names |= taken
        reach.use(names, line.may_use_any_attribute)
        for name, value, _ in used:
            reach.visit(value, name)
