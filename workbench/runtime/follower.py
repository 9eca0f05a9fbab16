"""What a probe implements to hear of an env's steps and edits on the host."""

from dataclasses import dataclass
from typing import Literal

EditKind = Literal["state", "mode", "task"]


@dataclass(frozen=True)
class Edit:
    """A change that no step would repeat: to the `state` alone, to a `mode`, or to what the `task` computes.

    `subject` names what was set, where a later edit of the same supersedes this one.
    """

    text: str
    kind: EditKind = "state"
    manager: str | None = None
    subject: str | None = None

    def supersedes(self, earlier: "Edit") -> bool:
        return self == earlier or (self.subject is not None and self.subject == earlier.subject)


class Follower:
    """Nothing that happens inside a sandbox is reported."""

    def before_step(self) -> None:
        """The action has been accepted, and nothing has moved yet."""

    def after_step(self) -> None:
        """The step has been issued; on a GPU it may still be running."""

    def env_closing(self) -> None:
        """The env is about to be closed."""

    def edited(self, edit: Edit) -> None:
        """Something other than a step changed the env."""
