"""A user's view of the env's scan for blow-ups."""

from dataclasses import replace

from workbench.envs.base import Env
from workbench.envs.blow_ups.reports import OVERFLOW, Findings, NanReport
from workbench.envs.internals import scoped
from workbench.runtime.lock import LOCK


def overflow_report(env: Env, findings: Findings) -> NanReport | None:
    """The first overflow among `findings`, with the setting to raise, if the scene still reports one."""
    found = next((report for report in findings.reports if report.buffer == OVERFLOW), None)
    messages = env.scene.overflows() if found else []
    return replace(found, element=" ".join(messages)) if found and messages else None


class NanWatch:
    """Reports the first value that is not finite or is past `cfg.blow_up_limits`, in place of the env's own warning.

    With `reset_bad`, an env with such a value terminates with no reward, and `resets` counts it.
    A bad observation reads 0, and its env terminates in the next step.
    """

    def __init__(self, env: Env, *, reset_bad: bool = False) -> None:
        self._env, self.internals, self._scan = env, env.internals, env.blow_up_scan
        with self.internals.scope():
            self._findings, self._ended_before = self._scan.add_reader(), self._scan.ended_episodes
            self.reset_bad = reset_bad

    @property
    def reset_bad(self) -> bool:
        """Whether an env with such a value is reset. It can be assigned."""
        return self._findings.resets_envs

    @reset_bad.setter
    def reset_bad(self, reset_bad: bool) -> None:
        self._scan.set_resets_envs(self._findings, bool(reset_bad))

    @scoped
    def report(self) -> NanReport | None:
        """The first such value since the watch began or was cleared, or None. Synchronises.

        One in a reward term of weight 0 is reported only if there is no other.
        """
        self._scan.synchronize()
        reports = [report for report in self._findings.reports if report.buffer != OVERFLOW]
        return min(reports, key=lambda report: report.unweighted, default=None)

    @scoped
    def overflow(self) -> NanReport | None:
        """Where a buffer of the solver first overflowed, or None. `element` names the setting to raise."""
        self._scan.synchronize()
        return overflow_report(self._env, self._findings)

    @property
    def resets(self) -> int:
        """How many episodes `reset_bad` has ended."""
        return self._scan.ended_episodes - self._ended_before

    @scoped
    def clear(self) -> None:
        """Forget the finds. An overflow is remembered for as long as the scene reports it."""
        self._scan.clear(self._findings)
        self._ended_before = self._scan.ended_episodes

    def close(self) -> None:
        """Detach from the env."""
        with LOCK:
            if not self.internals.closed:
                self._scan.remove_reader(self._findings)
