"""Tables as plain text, HTML and CSV."""

import csv
import html
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.5g}" if isinstance(value, float) else str(value)


def table(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Lines with aligned columns, headed by the keys of the first row."""
    from tabulate import tabulate  # only now, so that a run which prints no table starts sooner

    cells = [[_cell(value) for value in row.values()] for row in rows]
    return tabulate(cells, list(rows[0]), disable_numparse=True).splitlines() if rows else []


def html_table(title: str, rows: Sequence[Mapping[str, Any]]) -> str:
    """The same for a notebook. Every cell stays text."""

    def line(tag: str, cells: Iterable[Any]) -> str:
        return (
            "<tr>" + "".join(f"<{tag} style='text-align:left'>{html.escape(_cell(c))}</{tag}>" for c in cells) + "</tr>"
        )

    body = "".join(line("td", row.values()) for row in rows)
    grid = f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>" if rows else ""
    return f"<div class='mathjax_ignore'><b>{html.escape(title)}</b>{grid}</div>"


def csv_table(columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> str:
    """The same as CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r")) else value

    text = io.StringIO()
    csv.writer(text).writerows(
        map(inert, line) for line in [columns, *([row[name] for name in columns] for row in rows)]
    )
    return text.getvalue()
