"""Read a text maze: `s` is the start, `|` a wall, `*` an exit, and a number is paid on entry."""

import math
import re
from collections.abc import Iterable, Sequence

from ..building import build_environment
from ..environment import Environment, Layout, Transition
from ..errors import InputError
from .numbers import Numbers
from .text import quoted
from .unfolding import Cell, cell_name, neighbours, unfold

MAX_CELLS = 500_000

_DIRECTIONS = {(-1, 0): "up", (1, 0): "down", (0, -1): "left", (0, 1): "right"}
_LEGEND = "a maze holds s, walls (|), exits (*) and numbers, with spaces between them"
_COMMENT = re.compile(r"#(?!(?:\s+(?:[#|sS*]|-?[\d.]+)){2,}\s*$)")
"""A line that starts with #, unless it is a row of cells whose author took # for a wall."""
_MARK = re.compile(r"(?<!\S)(?:[sS](?!\S)|[|*])")
_CELL = re.compile(r"[sS|*#]|[-+−–(sS|*]*[\d|*][-+\d.,'eEsS|*)]*|[-+]?\.\d+")
_SAMPLE = 100_000
"""The characters from which a text is judged to be a maze."""
_MOST_STRANGE = 0.25
"""The share of cells that may be faulty in what is still a maze, and gets a maze's errors."""


def looks_like_maze(text: str) -> bool:
    """Whether `text` has a start, a wall or an exit, and few words that no maze could hold."""
    rows = text[:_SAMPLE].splitlines()
    tokens = [token for row in rows if not _COMMENT.match(row.strip()) for token in row.split()]
    strange = sum(not _CELL.fullmatch(token) for token in tokens)
    return bool(_MARK.search(text)) and strange <= _MOST_STRANGE * len(tokens)


def read_maze(text: str, start: str | None, terminal: Sequence[str] = ()) -> Environment:
    """`start` names a cell, such as r2c5, that takes the place of `s`. `terminal` adds exits."""
    lines = _lines(text)
    grid = tuple(lines.values())
    rewards = _rewards(lines)
    marked = {mark: [(r, c) for r, c in rewards if grid[r][c] == mark] for mark in "s*"}
    origin = _origin(marked["s"], rewards, start)
    dead_ends = (cell for cell in rewards if len(neighbours(cell, rewards)) == 1)
    exits = set(marked["*"] or dead_ends) - {origin}
    exits |= _cells_named(terminal, rewards.keys() - {origin}, "--terminal")
    first = "s" if origin in marked["s"] else cell_name(origin)
    transitions, corridors = [], {}
    for state, target, cells in unfold(rewards.keys(), origin, exits, first):
        action = _DIRECTIONS[cells[1][0] - cells[0][0], cells[1][1] - cells[0][1]]
        reward = math.fsum(map(rewards.__getitem__, cells[1:]))
        transitions.append(Transition(state, action, target, reward))
        corridors[state, action] = cells
    marks = {**dict.fromkeys(marked["*"], "*"), origin: "s"}
    tokens = {cell: marks.get(cell) or f"{reward:.12g}" for cell, reward in rewards.items()}
    columns = range(len(grid[0]))
    drawn = tuple(tuple(tokens.get((r, c), "|") for c in columns) for r in range(len(grid)))
    return build_environment(transitions, first, layout=Layout(drawn, corridors))


def _lines(text: str) -> dict[int, tuple[str, ...]]:
    """The rows of the grid, by their line in the file."""
    if len(text.split(maxsplit=MAX_CELLS)) > MAX_CELLS:
        raise InputError(f"the maze is past the limit of {MAX_CELLS:,} cells; use a smaller one.")
    lines, number, passed = {}, 1, 0
    for found in re.finditer(r"\S.*", text):
        number, passed = number + text.count("\n", passed, found.start()), found.start()
        if not _COMMENT.match(found[0]):
            lines[number] = tuple("s" if token == "S" else token for token in found[0].split())
    return lines


def _rewards(lines: dict[int, tuple[str, ...]]) -> dict[Cell, float]:
    """What each open cell pays."""
    numbers = Numbers(token for tokens in lines.values() for token in tokens)
    known = {"s": 0.0, "*": 0.0}
    rewards = {}
    top = next(iter(lines), 0)
    for row, (line, tokens) in enumerate(lines.items()):
        for column, token in enumerate(tokens):
            if token == "|":
                continue
            if token not in known:
                place = f"line {line}, cell {column + 1}"
                if "|" in token or not any(map(str.isdigit, token)):
                    raise InputError(f"{place} is {quoted(token)}; {_LEGEND}.")
                known[token] = numbers.read(token, place)
            rewards[row, column] = known[token]
        if len(tokens) != len(lines[top]):
            raise InputError(
                f"line {line} has {len(tokens)} cells and line {top} has {len(lines[top])}; "
                "fill the shorter one with walls (|)."
            )
    return rewards


def _cells_named(names: Sequence[str], cells: Iterable[Cell], option: str) -> set[Cell]:
    known = {cell_name(cell): cell for cell in cells} if names else {}
    for name in names:
        if name not in known:
            raise InputError(
                f"{option} is {quoted(name)}; name an open cell by row and column, such as r2c5."
            )
    return {known[name] for name in names}


def _origin(marked: list[Cell], rewards: dict[Cell, float], start: str | None) -> Cell:
    if start is not None and start != "s":
        return _cells_named([start], rewards, "--start").pop()
    if not marked:
        raise InputError(f"there is no start; mark one cell with s: {_LEGEND}.")
    if len(marked) > 1:
        shown = ", ".join(map(cell_name, marked[:5]))
        raise InputError(f"there are several starts ({shown}); keep one, or pick one with --start.")
    return marked[0]
