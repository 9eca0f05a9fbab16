"""Refuses the ways to a tensor's values that go past torch's dispatcher, and so past the tracer."""

import dis
import sys
from collections.abc import Callable, Iterator
from itertools import dropwhile
from types import FrameType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_READS = ("tolist", "numpy", "__array__", "__dlpack__", "__repr__", "__format__", "__reduce_ex__", "apply_", "map_")
# These read the tensors inside a list on the host.
_TAKE_LISTS = ("tensor", "as_tensor", "asarray", "new_tensor", "__getitem__", "__setitem__")
# The instructions that the left side of such an assignment is made of.
_OF_A_TARGET = ("LOAD_", "BUILD_", "FORMAT_", "PRECALL", "CALL", "BINARY_SUBSCR")


def _listed(value: Any, in_list: bool) -> Iterator[torch.Tensor]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _listed(item, True)
    elif in_list and isinstance(value, torch.Tensor):
        yield value


def _goes_into_extras(frame: FrameType) -> bool:
    """Whether the call that is running is the whole right side of `....extras[...][...] = call()`."""
    watcher = sys.gettrace()
    sys.settrace(None)  # it would take `dis` for the term's own code
    try:
        steps = list(dis.get_instructions(frame.f_code))
    finally:
        sys.settrace(watcher)
    _, *after = dropwhile(lambda step: step.offset < frame.f_lasti or step.opname == "PRECALL", steps)
    above, names_extras = 0, False  # how many values lie on the stack above the result
    for step in after:
        if step.opname == "STORE_SUBSCR":
            return above == 2 and names_extras
        above += dis.stack_effect(step.opcode, step.arg)
        if above < 1 or not step.opname.startswith(_OF_A_TARGET):
            return False
        names_extras |= step.opname == "LOAD_ATTR" and step.argval == "extras"
    return False


class HostReads(TorchFunctionMode):
    """Calls `on_read` with each tensor whose values go to Python, and the name of the function that takes them."""

    def __init__(self, on_read: Callable[[torch.Tensor, str], None]) -> None:
        super().__init__()
        self._on_read = on_read

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name == "item" and args[0].numel() == 1 and _goes_into_extras(sys._getframe(1)):
            return args[0]  # the log keeps it on the device
        if name in _READS or name == "__set__":
            self._on_read(args[0], name)
        elif name in _TAKE_LISTS:
            indexes = name.endswith("item__") and isinstance(args[1], tuple)
            for value in args[1] if indexes else (*args, *kwargs.values()):
                for tensor in _listed(value, False):
                    self._on_read(tensor, name)
        return func(*args, **kwargs)
