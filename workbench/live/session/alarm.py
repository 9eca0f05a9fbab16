"""Decides which blow-ups and overflows pause a run, and which are only shown."""

from workbench.envs.base import Env
from workbench.envs.blow_ups.reports import OVERFLOW, NanReport
from workbench.probes.nan_watch import overflow_report

# A fault that the user has played on from counts as the same one if it is back within this many steps.
_SAME_FAULT_STEPS = 100


class Alarm:
    """A new fault pauses the run once. Its notice stays until the run goes on, and returns if the fault does."""

    def __init__(self, env: Env) -> None:
        self._env, self._scan = env, env.blow_up_scan
        self._findings = self._scan.add_reader()
        self._seen: set[NanReport] = set()
        self._accepted: set[str] = set()
        self._accepted_until = 0
        self._stopped_by: NanReport | None = None
        self._edited = False

    def _pauses(self, report: NanReport) -> bool:
        if report.buffer == OVERFLOW:
            return True
        if not report.harmful or (report.culprit in self._accepted and report.step <= self._accepted_until):
            return False
        # Once an env's simulation has blown up, all else in that env follows from it.
        states = (other for other in self._findings.reports if other.buffer.endswith(("/joint_vel", "/root_com_vel_w")))
        return not any(other.env == report.env and other.culprit in self._accepted for other in states)

    def _worded(self, report: NanReport) -> NanReport | None:
        return overflow_report(self._env, self._findings) if report.buffer == OVERFLOW else report

    def check(self) -> NanReport | None:
        """The fault to pause for, if there is a new one. It waits for the device only after a find."""
        if self._seen.issuperset(self._findings.reports):
            return None
        self._scan.synchronize()
        new = [report for report in self._findings.reports if report not in self._seen]
        self._seen.update(new)
        stop = next(filter(None, (self._worded(report) for report in new if self._pauses(report))), None)
        self._stopped_by = stop or self._stopped_by
        return stop

    def notices(self) -> list[str]:
        """The fault that paused the run, or else the first, and one of each lesser kind."""
        reports = [report for report in self._findings.reports if report.buffer != OVERFLOW]
        stop = self._stopped_by if self._stopped_by in reports else self._findings.first_harmful
        unweighted = next((report for report in reports if report.unweighted), None)
        contained = next((f"{report} That episode was ended." for report in reports if report.contained), None)
        return [str(each) for each in (stop, contained, unweighted, overflow_report(self._env, self._findings)) if each]

    def after_edit(self) -> None:
        """An edit may have mended a fault, which only the next step can show."""
        self._edited = True

    def before_step(self) -> None:
        """After a pause or an edit, forget what was found, and see whether it comes back."""
        if self._seen and (self._stopped_by or self._edited):
            self._scan.synchronize()
            if self._stopped_by or self._seen.issuperset(self._findings.reports):
                self.clear(accepted={report.culprit for report in self._findings.reports if report.harmful})
        self._edited = False

    def clear(self, accepted: set[str] | None = None) -> None:
        self._scan.clear(self._findings)
        self._seen, self._stopped_by = set(self._findings.reports), None
        self._accepted, self._accepted_until = accepted or set(), self._env.common_step_counter + _SAME_FAULT_STEPS

    def close(self) -> None:
        self._scan.remove_reader(self._findings)
