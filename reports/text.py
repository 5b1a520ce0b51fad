"""Pieces of terminal output. Users' names go in as `Text`, which is never read as markup."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from ..models.names import edge_text

_LONGEST = 14
"""Longer routes and lists are shortened; `--details` and JSON have routes whole."""


def plain(text: str, style: str = "") -> Text:
    """Text shown as it is, with control characters spelled out."""
    shown = (c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    return Text("".join(shown), style=style)


def number(value: float | None, digits: int = 4) -> str:
    return "-" if value is None else f"{value + 0.0:.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def with_interval(value: float, interval: tuple[float, float]) -> str:
    return f"{number(value)} ({number(interval[0])} to {number(interval[1])})"


def share(value: float, interval: tuple[float, float] | None = None) -> str:
    return f"{value:.1%}" + (f" ({interval[0]:.1%} to {interval[1]:.1%})" if interval else "")


def shortened(items: Sequence[str], joint: str = ", ", most: int | None = _LONGEST) -> str:
    if most is not None and len(items) > most:
        items = [*items[: most - 3], f"({len(items) - most + 1:,} more)", *items[-2:]]
    return joint.join(items)


def route(
    path: Sequence[str] | None, policy: Mapping[str, str], most: int | None = _LONGEST
) -> str:
    """A path, or else a policy."""
    if path:
        return shortened(path, " > ", most)
    return shortened([edge_text(*edge) for edge in policy.items()], most=most)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], right: Iterable[int] = ()
) -> Table:
    """A table of plain text. The columns numbered in `right` are aligned to the right."""
    result, right = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False), set(right)
    for index, header in enumerate(headers):
        result.add_column(header, justify="right" if index in right else "left", overflow="fold")
    for row in rows:
        result.add_row(*map(plain, row))
    return result


def facts(rows: Iterable[Sequence[str]]) -> Table:
    """Lines of a label and one or two values."""
    result = Table.grid(padding=(0, 2))
    result.add_column(style="bold", no_wrap=True)
    for row in rows:
        while len(result.columns) < len(row):
            result.add_column(overflow="fold")
        result.add_row(*map(plain, row))
    return result
