"""Calling Python from a CPU kernel, so that a CPU graph can hold the call."""

import ctypes
import weakref
from collections.abc import Callable

import warp as wp


@wp.func_native("reinterpret_cast<void (*)(int)>(address)(argument);")
def _call(address: wp.uint64, argument: int) -> None: ...


@wp.kernel
def _mujoco_step(address: wp.uint64, substeps: int) -> None:
    _call(address, substeps)


class HostCall:
    """A method that takes an integer. An exception cannot pass through a kernel, so `check` raises it later."""

    def __init__(self, method: Callable[[int], None]) -> None:
        # Nothing here refers to the method's object, which is thus freed as soon as its env is.
        reference, errors = weakref.WeakMethod(method), list[BaseException]()

        def guarded(argument: int) -> None:
            try:
                if bound := reference():
                    bound(argument)
            except BaseException as error:
                errors.append(error)

        self._errors, self._pointer = errors, ctypes.CFUNCTYPE(None, ctypes.c_int)(guarded)
        self._address = ctypes.cast(self._pointer, ctypes.c_void_p).value

    def launch(self, argument: int) -> None:
        wp.launch(_mujoco_step, 1, [self._address, argument])

    def check(self) -> None:
        if self._errors:
            first, self._errors[:] = self._errors[0], []
            raise first
