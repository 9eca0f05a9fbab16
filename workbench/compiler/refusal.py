"""Why some torch code is not compiled."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """A line of source code."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Refusal(BaseException):
    """`reason` goes on from the term's name, as in "reads a clock". `advice` says what to write instead.

    A `provisional` one may not hold after the code has run once. This is no `Exception`, because it is raised
    through the user's code, which must not catch it.
    """

    def __init__(self, reason: str, advice: str = "", place: Place | None = None, provisional: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.advice, self.place, self.provisional = reason, advice, place, provisional

    def __str__(self) -> str:
        return f"It {self.reason}{f' ({self.place})' if self.place else ''}. {self.advice}".rstrip()


def mixes_envs() -> Refusal:
    return Refusal(
        "makes one env's value depend on other envs", "Reduce and index along the other axes only, as in sum(dim=1)."
    )


def too_large() -> Refusal:
    return Refusal("takes too many operations per env for one kernel", "Work on fewer values, or write it in Warp.")


def unsupported(what: str) -> Refusal:
    return Refusal(f"uses {what}, which has no compiled form", "Write it with simpler operations, or in Warp.")
