"""What the scan has found, on the host."""

from dataclasses import dataclass, field

OVERFLOW = "scene/overflow"


@dataclass(frozen=True)
class NanReport:
    """`step` is the common_step_counter at the end of that step. `element` is a term, joint or component."""

    step: int
    env: int
    buffer: str
    element: str
    # For a finite value, the setting that it passed.
    limit: str | None = None
    # It is of a reward term with weight 0, which adds nothing.
    unweighted: bool = False
    # The env's episode was ended, and nobody got the value.
    contained: bool = False
    # Among the finds of one step, causes come before their effects.
    rank: int = field(default=0, compare=False, repr=False)

    @property
    def harmful(self) -> bool:
        return not (self.unweighted or self.contained or self.buffer == OVERFLOW)

    @property
    def culprit(self) -> str:
        """The reward term, the observation term, or else the buffer."""
        if self.buffer.startswith("reward/"):
            return f"reward/{self.element}"
        if self.buffer.startswith("observation/"):
            return f"{self.buffer.rpartition('.')[0]}/{self.element.partition('.')[0]}"
        return self.buffer

    def __str__(self) -> str:
        if self.buffer == OVERFLOW:
            return f"In step {self.step}, the solver overflowed in env {self.env}. {self.element}"
        problem = "was not finite" if self.limit is None else f"was past {self.limit}"
        text = f"In step {self.step}, '{self.element}' of {self.buffer} {problem} in env {self.env}."
        return text + " Its weight is 0, so the reward is not affected." * self.unweighted


class Findings:
    """One reader's first report on each culprit, since that reader last cleared them.

    While any reader has `resets_envs` set, an env with a blow-up has its episode ended.
    """

    def __init__(self) -> None:
        self._first: dict[tuple[str, bool], NanReport] = {}
        self.resets_envs = False

    def add(self, report: NanReport) -> None:
        self._first.setdefault((report.culprit, report.harmful), report)

    def clear(self, keep_overflow: bool) -> None:
        self._first = {key: report for key, report in self._first.items() if keep_overflow and key[0] == OVERFLOW}

    @property
    def reports(self) -> list[NanReport]:
        """In the order in which they happened."""
        return list(self._first.values())

    @property
    def first_harmful(self) -> NanReport | None:
        return next((report for report in self.reports if report.harmful), None)
