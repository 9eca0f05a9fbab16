"""How probes are told of an env's steps and edits, and how a dashboard or trainer takes charge of it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal

EditKind = Literal["state", "mode", "task"]


@dataclass(frozen=True)
class Edit:
    """A change that no step would repeat: to the `state` alone, to a `mode`, or to what the `task` computes.

    `subject` names what was set. The edits of one `gesture`, such as a slider's drag, count as one.
    """

    text: str
    kind: EditKind = "state"
    manager: str | None = None
    subject: str | None = None
    gesture: str | None = None

    def continues(self, earlier: "Edit") -> bool:
        return self.gesture is not None and self.gesture == earlier.gesture

    def repeats(self, earlier: "Edit") -> bool:
        """Whether this makes `earlier` not worth listing, if no step lies between them."""
        return self.gesture == earlier.gesture and (self.subject or self.text) == (earlier.subject or earlier.text)


@dataclass
class Driver:
    """What the dashboard or a trainer that is in charge of the env has set."""

    # Entered around each step of a loop on another thread. It blocks while the run is paused.
    gate: Callable[[], AbstractContextManager[None]] | None = None
    # While a trainer runs, edits that would change a shape or the order of steps are refused.
    training: bool = False
    # The gesture in a page, such as one drag, that the edits being made belong to.
    gesture: str | None = None


class EnvListener:
    """Nothing that happens inside a sandbox is reported."""

    def before_step(self) -> None:
        """The action has been accepted, and nothing has moved yet."""

    def after_step(self) -> None:
        """The step has been issued; on a GPU it may still be running."""

    def env_closing(self) -> None:
        """The env is about to be closed."""

    def edited(self, edit: Edit) -> None:
        """Something other than a step changed the env."""
