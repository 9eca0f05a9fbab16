"""The dashboard: views wired to a runner. Each browser tab or notebook output has its own."""

from dataclasses import asdict

import panel as pn

from widgets import style
from widgets.buffers import BufferView
from widgets.heartbeat import Heartbeat
from widgets.modes import ModesView
from widgets.replay import ReplayView
from widgets.rewards import RewardPlot
from widgets.scene import SceneView
from widgets.terminations import TerminationView
from widgets.transport import Notices, Transport
from workbench.live.frame import EnvView, Frame
from workbench.live.runner import Runner
from workbench.live.session import MAX_REPLAY_STEPS, Session


class Dashboard:
    def __init__(self, runner: Runner, title: str) -> None:
        self._runner = runner
        self._shown: tuple[Frame | None, int] = (None, 0)
        send = runner.send
        self.transport = Transport(
            title,
            on_play=lambda playing: send(lambda _: runner.set_playing(playing)),
            on_step=lambda: send(self._single_step),
            on_reset=lambda: send(Session.reset),
            on_real_time=lambda real_time: send(lambda _: setattr(runner, "real_time", real_time)),
            on_select=lambda index: send(lambda session: session.select(index)),
        )
        self.notices = Notices()
        self.scene, self.rewards, self.terminations = SceneView(), RewardPlot("step counted"), TerminationView()
        self.modes = ModesView(lambda owner, mode: send(lambda session: session.env.set_mode(owner, mode)))
        self.buffers = BufferView()
        self.replay = ReplayView(
            on_snapshot=lambda: send(Session.take_snapshot),
            on_replay=lambda steps: send(lambda session: session.replay(steps)),
            max_steps=MAX_REPLAY_STEPS,
        )
        overview = style.column(
            style.row(style.card("Scene", self.scene.layout), style.card("Modes", self.modes.layout, width=620)),
            style.row(
                style.card("Reward terms", self.rewards.layout),
                style.card("Terminations", self.terminations.layout, width=380),
            ),
        )
        pages = [("Overview", overview), ("Buffers", self.buffers.layout), ("Replay", self.replay.layout)]
        self.tabs = pn.Tabs(*pages, sizing_mode="stretch_width", visible=False)
        self.layout = style.page(self.transport.layout, self.notices.layout, self.tabs, Heartbeat(self.refresh))
        self.refresh()

    def _single_step(self, session: Session) -> None:
        self._runner.set_playing(False)
        session.step()

    def refresh(self) -> None:
        """Show the newest frame, on the visible page only."""
        frame = self._runner.frame
        if frame is self._shown[0] and self.tabs.active == self._shown[1]:
            return
        self._shown = frame, self.tabs.active
        env = frame.env
        self.notices.show(frame.progress, frame.compiled, [*filter(None, [frame.error]), *(env.notices if env else ())])
        if env is None:
            return
        self.tabs.visible = True
        self.transport.show(
            frame.playing,
            frame.real_time,
            env.step,
            frame.steps_per_s,
            env.device,
            env.num_envs,
            env.selected_env,
            env.policy,
        )
        (self._show_overview, self._show_buffers, self._show_replay)[self.tabs.active](env)

    def _show_overview(self, env: EnvView) -> None:
        self.scene.show(env.capsules, env.radii, env.has_floor)
        self.modes.show([vars(row) for row in env.modes], env.graphs, env.captures)
        self.rewards.show(env.rewards, env.counted_steps)
        self.terminations.show(env.ends, env.episodes, env.mean_episode_s)

    def _show_buffers(self, env: EnvView) -> None:
        self.buffers.show([vars(reading) for reading in env.buffers], env.selected_env)

    def _show_replay(self, env: EnvView) -> None:
        self.replay.show(env.snapshot_step, None if env.replay is None else asdict(env.replay))


def show_in_notebook(runner: Runner, title: str) -> None:
    from IPython.display import display

    pn.extension(inline=True)  # otherwise the page would ask a CDN for Bokeh
    display(Dashboard(runner, title).layout)
