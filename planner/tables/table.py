"""One description of a result's rows, from which every format is made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...models.errors import InputError
from ...models.files import FileName, check_writable, write_atomically
from .columns import Column, Estimate
from .formats import Grid, as_html, as_latex, as_markdown, as_text, printable

if TYPE_CHECKING:
    from pandas import DataFrame

_WRITERS = {".md": as_markdown, ".tex": as_latex}
ROWS_AT_A_GLANCE = 60
"""A terminal or a notebook shows so many rows. Files and DataFrames have them all."""


@dataclass(frozen=True, repr=False)
class Table:
    """`rows` hold a value for each of the `columns`. A table that is `upright` has one row, and
    is printed with a line for each value that it has."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    upright: bool = False

    def grid(self, most: int | None = None) -> Grid:
        """The table as text, with at `most` so many rows."""
        columns, note = self.columns, self.note
        if self.upright:
            known = zip(columns, self.rows[0], strict=True)
            lines = [["Figure", "Value", "Basis"]]
            lines += [[c.title, c.text(value), c.basis] for c, value in known if value is not None]
            figures = [False] * len(lines[0])
        else:
            lines = [[column.title for column in columns]]
            lines += [[*map(Column.text, columns, row, strict=True)] for row in self.rows[:most]]
            figures = [bool(column.basis) for column in columns]
            if most is not None and len(self.rows) > most:
                note = f"The first {most} of {len(self.rows):,} rows. {note}"
        return Grid([list(map(printable, line)) for line in lines], figures, printable(note))

    def to_frame(self) -> DataFrame:
        """The values, unrounded. An interval's ends are the columns `KEY_low` and `KEY_high`."""
        try:
            from pandas import DataFrame
        except ImportError as error:
            raise InputError(
                "to_frame() needs pandas; install it with `pip install pandas`."
            ) from error
        keys = [
            column.key + end
            for column in self.columns
            for end in (("", "_low", "_high") if column.interval else ("",))
        ]
        return DataFrame([self._flat(row) for row in self.rows], columns=keys)

    def _flat(self, row: Sequence[Any]) -> list[Any]:
        return [
            part
            for column, value in zip(self.columns, row, strict=True)
            for part in ((value or Estimate(None)) if column.interval else [value])
        ]

    def to_markdown(self) -> str:
        return as_markdown(self.grid())

    def to_latex(self) -> str:
        """A `tabular`, which needs the package booktabs."""
        return as_latex(self.grid())

    def save(self, name: FileName) -> None:
        """Write a `.md` or `.tex` file whole, or leave what was there."""
        write_atomically(name, _writer(name)(self.grid()).encode())

    def __repr__(self) -> str:
        return as_text(self.grid(ROWS_AT_A_GLANCE))

    def _repr_html_(self) -> str:
        return as_html(self.grid(ROWS_AT_A_GLANCE))


def check_table_name(name: FileName) -> None:
    """Refuse, before any work is done, a name that `Table.save` could not write."""
    _writer(name)
    check_writable(name)


def _writer(name: FileName) -> Callable[[Grid], str]:
    if (writer := _WRITERS.get(Path(name).suffix.lower())) is None:
        raise InputError(f"Cannot write a table to {name}; give a name that ends in .md or .tex.")
    return writer
