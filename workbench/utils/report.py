"""Results that print as a table, show as one in a notebook, and export."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from workbench.utils.files import write_atomically
from workbench.utils.text import csv_table, html_table, table

Row = Mapping[str, Any]
_SHOWN = 200


class Report:
    """A subclass gives `title`, `rows`, and the `columns` that are the keys of every row, also when it has none."""

    columns: Sequence[str]

    @property
    def title(self) -> str:
        """One line that sums it up."""
        raise NotImplementedError

    def rows(self) -> list[Row]:
        """A dict for each row."""
        raise NotImplementedError

    def to_pandas(self) -> Any:
        """The rows as a DataFrame."""
        import pandas  # takes half a second, which most runs can spare

        return pandas.DataFrame(self.rows(), columns=list(self.columns))

    def to_csv(self, path: str | Path) -> None:
        """Write the rows as CSV."""
        write_atomically(path, self.csv_text().encode())

    def csv_text(self) -> str:
        return csv_table(self.columns, self.rows())

    def _shown(self) -> tuple[str, list[Row]]:
        rows = self.rows()
        return self.title + f" (the first {_SHOWN} of {len(rows):,} rows)" * (len(rows) > _SHOWN), rows[:_SHOWN]

    def __repr__(self) -> str:
        title, rows = self._shown()
        return "\n".join([title, *table(rows)])

    def _repr_html_(self) -> str:
        return html_table(*self._shown())


class Table(Report):
    def __init__(self, title: str, columns: Iterable[str], rows: Iterable[Row] = ()) -> None:
        self._title, self.columns, self._rows = title, tuple(columns), list(rows)

    @property
    def title(self) -> str:
        return self._title

    def rows(self) -> list[Row]:
        return list(self._rows)


def by_columns(title: str, columns: Mapping[str, Any]) -> Table:
    """A table from NumPy arrays of one length."""
    lines = zip(*(values.tolist() for values in columns.values()), strict=True)
    return Table(title, columns, (dict(zip(columns, line, strict=True)) for line in lines))
