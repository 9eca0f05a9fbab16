"""A recording in the dashboard. Nothing is simulated, and no env is built."""

from typing import Any

from workbench.live.session.viewer import Moment, Viewer, stored_moment
from workbench.probes.travel.recording import Recording
from workbench.utils.errors import ConfigError


class Playback(Viewer):
    def __init__(self, recording: Recording) -> None:
        if not recording.segments:
            raise ConfigError(f"'{recording.path}' has no steps.")
        super().__init__(recording.path.name, recording)
        self._recording, self._start = recording, stored_moment(recording, recording.segments[0].first)

    @property
    def step_dt(self) -> float:
        return self._recording.step_dt

    @property
    def moment(self) -> Moment:
        return self.cursor or self._start

    def geometry(self) -> dict[str, Any]:
        return self._recording.geometry

    @property
    def anatomy(self) -> dict[str, Any] | None:
        return self._recording.anatomy

    def status(self) -> dict[str, Any]:
        names = (*self.tape.labels("reward/values"), *self.tape.labels("termination/values"))
        return {
            "device": self._recording.device,
            "step": self.moment.step,
            "recording": True,
            "colors": self.colors(*names),
        }

    def step(self, ahead: int) -> None:
        following = self.moment.step + 1
        if segment := next((segment for segment in self.tape.segments if segment.last >= following), None):
            self.scrub(max(following, segment.first))

    def halted(self) -> str | None:
        return "The recording ends here." if self.moment.step == self.tape.last else None

    def resume(self) -> None:
        if self.halted():
            self.cursor = None
