"""Writes to the simulation that the solver and the kinematics have yet to follow."""

from collections.abc import Callable

from workbench.runtime.context import Runtime
from workbench.sim.physics import Changed

_NOTHING = Changed(0)


class PendingWrites:
    """Collects what a stage wrote, so that it is passed on once, at the stage's end.

    That happens inside the stage's own capture, so a replay passes it on too. A write from outside
    any stage is passed on at once.
    """

    def __init__(self, runtime: Runtime, notify: Callable[[Changed], None], kinematics: Callable[[], None]) -> None:
        self.runtime, self._notify, self._kinematics = runtime, notify, kinematics
        self._flags = _NOTHING
        self._moved = False

    def marker(self, flags: Changed = _NOTHING, moved: bool = False) -> Callable[[], None]:
        """A buffer's `on_write`. `flags` say which parameters it holds, and `moved` asks for kinematics."""

        def written() -> None:
            with self.runtime.scope():
                self._flags |= flags
                self._moved |= moved
                self.runtime.version += 1
                if not self.runtime.in_stage:
                    self.settle()
                    self.runtime.announce("the simulation was written to")

        return written

    def settle(self, kinematics: bool = True) -> None:
        flags, moved = self._flags, self._moved
        self._flags, self._moved = _NOTHING, False
        if flags:
            self._notify(flags)
        if moved and kinematics:
            self._kinematics()
