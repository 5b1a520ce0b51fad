"""Read a table of edges, as programs and spreadsheets save one."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..building import check_size
from ..errors import InputError
from .records import FIELDS, Contents, Record, collect, key_of, locate, refuse_misspelt
from .text import check_values, listed

_DELIMITERS = ",;\t| "
_TITLE_LINES = 100
_LONGEST_HEADER = 100_000


class Header(NamedTuple):
    """The line that names the columns, counted from 0, and what separates them."""

    line: int
    delimiter: str
    names: list[str]


def find_header(text: str) -> Header | None:
    """The first line that names the most needed columns, if any names a source and a target."""
    best, most = None, 1
    for number, line in enumerate(islice(io.StringIO(text[:_LONGEST_HEADER]), _TITLE_LINES)):
        for delimiter in _DELIMITERS:
            try:
                names = next(_rows(line, delimiter, 0), (0, []))[1]
            except InputError:
                continue
            keys = set(map(key_of, names))
            source, target, reward = (
                not keys.isdisjoint(FIELDS[name]) for name in ("source", "target", "reward")
            )
            # A title or a comment can hold these words too, so it counts for less.
            prose = line.startswith("#") or (delimiter == " " and len(names) > 3)
            score = (source and target) * (2 + 2 * reward) - prose
            if score > most:
                best, most = Header(number, delimiter, names), score
    return best


def read_table(text: str) -> Contents:
    header = find_header(text)
    if header is None:
        raise InputError("no row names the columns; start with the row source,target,reward.")
    try:
        refuse_misspelt(header.names, FIELDS)
        columns = locate(header.names, FIELDS)
        if "reward" not in columns:
            raise InputError(f"the columns are {listed(header.names)}; name one reward or weight.")
    except InputError as error:
        raise InputError(f"row {header.line + 1}: {error}") from error
    body = "".join(text.split("\n", header.line + 1)[header.line + 1 :])
    body = body.rstrip(f"\n{header.delimiter}")
    check_size(0, body.count("\n"))
    check_values(body, header.delimiter)
    records = collect(_records(body, header, columns))
    return Contents(records, point_is_usual=header.delimiter != ";")


def _records(body: str, header: Header, columns: dict[str, int]) -> Iterator[Record]:
    width = max(index for index, name in enumerate(header.names) if name) + 1
    for line, cells in _rows(body, header.delimiter, header.line + 1):
        comment = cells[0].startswith("#") and not any(cells[1:])
        if comment or cells == header.names:
            continue
        if any(cells[width:]):
            raise InputError(
                f"row {line} has more cells than there are named columns; name every column, and "
                f"put quotes around a name or number that holds {header.delimiter!r}."
            )
        found = {name: cells[index] for name, index in columns.items() if index < len(cells)}
        yield Record(f"row {line}", **found)


def _rows(text: str, delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the number of its first line."""
    reader = csv.reader(
        io.StringIO(_trimmed(text, delimiter)),
        delimiter=delimiter,
        skipinitialspace=delimiter == " ",
        strict=True,
    )
    line = skipped + 1
    try:
        for cells in reader:
            if any(cells):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"row {line}: {error}; check its quotes.") from error


def _trimmed(text: str, delimiter: str) -> str:
    """`text` less the spaces around its cells. `csv` cannot say which cells were quoted."""
    space, stop = rf"[^\S\n{delimiter}]", rf"\n{delimiter}"
    if not re.search(space, text):
        return text
    cell = rf'(?<![^{stop}]){space}*+(?:("(?:[^"]++|"")*+"){space}*+|([^{stop}]++))?'
    return re.sub(cell, lambda found: found[1] or (found[2] or "").rstrip(), text)
