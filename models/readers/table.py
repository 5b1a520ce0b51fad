"""Read a table of edges, as programs and spreadsheets save one."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from ..building import check_size
from ..errors import InputError
from .contents import Contents
from .fields import FIELDS, key_of, locate_fields, unused
from .text import check_values, listed, note

_DELIMITERS = ",;\t| "
_TITLE_LINES = 100
_LONGEST_HEADER = 100_000
_NAME_THEM = (
    "name them source,target,reward for a graph, or state,action,next_state,probability,reward "
    "for an MDP."
)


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
        raise InputError(f"no row names the columns; {_NAME_THEM}")
    try:
        columns = find_columns(header.names)
    except InputError as error:
        raise InputError(f"row {header.line + 1}: {error}") from error
    *above, _, body = (text + "\n").split("\n", header.line + 1)
    body = body.rstrip(f"\n{header.delimiter}")
    check_size(0, body.count("\n"))
    check_values(body, header.delimiter)
    titles = [line.strip(_DELIMITERS) for line in above if not line.startswith("sep=")]
    if titles := list(filter(None, titles)):
        note(f"skipped, above the header: {listed(titles)}.")
    width = max(index for index, name in enumerate(header.names) if name) + 1
    lines, cells = _cells(body, header, width, list(columns.values()))
    labels = [name or f"column {count}" for count, name in enumerate(header.names[:width], 1)]
    return Contents(
        {name: cells[index :: len(columns)] for index, name in enumerate(columns)},
        lambda record: f"row {lines[record]}",
        ignored=unused(labels, columns),
        point_is_usual=header.delimiter != ";",
    )


def find_columns(names: Sequence[object]) -> dict[str, int]:
    """The position of each field among the `names` of a table's columns."""
    columns = locate_fields(names)
    if "source" not in columns or "target" not in columns:
        raise InputError(f"the columns are {listed(names)}; {_NAME_THEM}")
    if "reward" not in columns:
        raise InputError(f"the columns are {listed(names)}; name one reward or weight.")
    return columns


def _cells(body: str, header: Header, width: int, wanted: list[int]) -> tuple[list[int], list[str]]:
    """The line of each record, and the `wanted` cells of one record after another."""
    lines, found, pick = [], [], itemgetter(*wanted)
    for line, cells in _rows(body, header.delimiter, header.line + 1):
        if (cells[0].startswith("#") and not any(cells[1:])) or cells == header.names:
            continue
        if len(cells) > width and any(cells[width:]):
            raise InputError(
                f"row {line} has more cells than there are named columns; name every column, and "
                f"put quotes around a name or number that holds {header.delimiter!r}."
            )
        lines.append(line)
        if len(cells) < width:
            found += [cells[index] if index < len(cells) else "" for index in wanted]
        else:
            found += pick(cells)
    return lines, found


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
