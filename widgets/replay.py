"""Replaying the captured step from a snapshot."""

from collections.abc import Callable, Mapping
from typing import Any

import panel as pn

from widgets import style
from widgets.rewards import RewardPlot
from widgets.style import Text, tag


class ReplayView:
    def __init__(self, *, on_snapshot: Callable[[], None], on_replay: Callable[[int], None], max_steps: int) -> None:
        self.steps = pn.widgets.IntInput(
            value=100, start=1, end=max_steps, width=90, margin=4, css_classes=["replay-steps"]
        )
        self.snapshot = style.button("Take snapshot", on_snapshot, width=130)
        self.run = style.button("Replay from snapshot", lambda: on_replay(self.steps.value), primary=True, width=175)
        self.origin, self.result = Text(align="center", margin=(0, 8)), Text()
        self.plot = RewardPlot("step, simulated again", "replay-rewards")
        self._plot_card = style.card("Reward terms in the replay", self.plot.layout)
        self._shown: int | None = None
        about = (
            "Goes back to the snapshot, replays the step with the same policy, then "
            "returns. The run itself is not changed."
        )
        controls = pn.Row(
            self.snapshot,
            self.run,
            self.steps,
            Text("steps", width=40, align="center").layout,
            self.origin.layout,
            sizing_mode="stretch_width",
        )
        self.layout = pn.Column(
            style.card("Replay the captured step", Text(style.muted(about)).layout, controls, self.result.layout),
            self._plot_card,
            sizing_mode="stretch_width",
        )

    def show(self, snapshot_step: int | None, replay: Mapping[str, Any] | None) -> None:
        origin = (
            "No snapshot yet; a replay takes one." if snapshot_step is None else f"Snapshot of step {snapshot_step:,}."
        )
        self.origin.show(tag("span", origin, data_name="snapshot"))
        self._plot_card.visible = replay is not None
        if replay is None or replay["number"] == self._shown:
            return
        self._shown = replay["number"]
        self.plot.show(replay["rewards"], replay["from_step"] + replay["steps"])
        summary = (
            f"Replay {replay['number']}: {replay['steps']:,} steps from step "
            f"{replay['from_step']:,} in {replay['graph_launches']:,} "
            f"graph launches, {replay['ms_per_step']:.2f} ms per step. Episodes ended: {replay['episodes']:,}."
        )
        deviation = replay["deviation"]
        if deviation is None:
            repeat = "Replay it again to see how exactly it repeats."
        else:
            repeat = f"Largest difference in any joint coordinate from the replay before: {deviation:.3g}."
        self.result.show(tag("p", summary, " ", repeat, data_name="replay"))
