"""How episodes ended."""

from collections.abc import Mapping

from widgets import style
from widgets.style import Text, tag

_BAR = f"display:inline-block;height:9px;margin-right:6px;background:{style.ACCENT}"


class TerminationView:
    def __init__(self) -> None:
        self.text = Text()
        self.layout = self.text.layout

    def show(self, ends: Mapping[str, int], episodes: int, mean_episode_s: float | None) -> None:
        """Exact counts since the last reset. An episode can end by several causes at once."""

        def share(count: int) -> object:
            if not episodes:
                return style.muted("no data")
            bar = f"{_BAR};width:{60 * count / episodes:.0f}px"
            return tag("span", tag("span", style=bar), f"{count / episodes:.0%}")

        rows = [(tag("span", name, title=name), f"{count:,}", share(count)) for name, count in ends.items()]
        length = "no data" if mean_episode_s is None else f"{mean_episode_s:.2f} s"
        self.text.show(
            style.table({"Cause": "auto", "Episodes": "70px", "Share": "110px"}, rows, "terminations"),
            tag("p", "Episodes finished: ", tag("b", f"{episodes:,}", data_name="episodes")),
            tag("p", "Mean length: ", tag("b", length, data_name="episode-length")),
        )
