"""Unfold a maze, in which no cell is visited twice, into a DAG whose paths are its routes.

A walker's future depends on its junction and on the junctions that it can still reach. It can
never go back through a cut vertex, so it need only remember those of its own biconnected block,
and a maze without loops needs no memory at all. Positions with the same future are then merged,
and those with one way on are folded into the corridor that leads to them.
"""

from collections import Counter
from collections.abc import Collection, Container, Iterator
from typing import NamedTuple, cast

from ..building import MAX_STATES
from ..errors import InputError
from .text import listed, note

MAX_LOOPS = 20_000
MAX_WORK = 5_000_000
"""The most junctions and cells that one unfolding may look at, counting repeats."""

Cell = tuple[int, int]
Corridor = tuple[Cell, ...]
_Position = tuple[Cell, int]
"""A junction, and a bit for each junction of its block that can still be reached."""
_OUTSIDE: Cell = (-2, -2)
_TOO_MANY_LOOPS = (
    f"unfolding the maze is past the limit of {MAX_LOOPS:,} loops, {MAX_STATES:,} states or "
    f"{MAX_WORK:,} steps; add walls, above all in open rooms."
)


class _Future(NamedTuple):
    """A cell and its ways on: the number of a corridor, and of the future at its end."""

    cell: Cell
    ways: tuple[tuple[int, int], ...]


def cell_name(cell: Cell) -> str:
    return f"r{cell[0] + 1}c{cell[1] + 1}"


def neighbours(cell: Cell, cells: Container[Cell]) -> list[Cell]:
    row, column = cell
    around = (row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column)
    return [other for other in around if other in cells]


def unfold(
    cells: Collection[Cell], start: Cell, exits: set[Cell], start_name: str
) -> list[tuple[str, str, Corridor]]:
    """Each edge's state, target and cells. No two edges join the same pair of states."""
    useful = _useful(cells, start, exits)
    if walled := sorted(exits - useful):
        note(f"no route leads to the exit at {listed([cell_name(cell) for cell in walled])}.")
    return list(_Unfolding(useful, start, exits).edges(start_name))


def _useful(cells: Collection[Cell], start: Cell, exits: set[Cell]) -> set[Cell]:
    """The cells on some route: with the exits joined to the start, those on a cycle through it."""
    inner = set(cells) - exits
    steps = [
        (cell, _OUTSIDE if other in exits else other)
        for cell in inner
        for other in neighbours(cell, cells)
        if other > cell or other in exits
    ]
    if sum(other is not _OUTSIDE for _, other in steps) - len(inner) > MAX_LOOPS:
        raise InputError(_TOO_MANY_LOOPS)
    blocks = _blocks([(start, _OUTSIDE), *steps])
    block = next(b for b in blocks if start in b and _OUTSIDE in b)
    reached = {other for cell in block for other in neighbours(cell, exits)}
    if not reached:
        raise InputError(
            "no route leads from the start to an exit; open a way, or add an exit (*)."
        )
    return (block - {_OUTSIDE}) | reached


def _blocks(links: list[tuple[Cell, Cell]]) -> Iterator[set[Cell]]:
    import networkx as nx

    return cast(Iterator[set[Cell]], nx.biconnected_components(nx.Graph(links)))


class _Unfolding:
    def __init__(self, cells: set[Cell], start: Cell, exits: set[Cell]) -> None:
        self._start, self._exits, self._work = start, exits, 0
        self._corridors: list[Corridor] = []
        self._leaving: dict[Cell, list[int]] = {}
        self._trace(cells)
        self._home: dict[Cell, int] = {start: 0}
        """The block that each junction is in, other than as the entrance."""
        self._bit = {start: 0}
        self._entrance = [_OUTSIDE]
        self._adjacent: list[list[int]] = [[0]]
        self._outlets = [1]
        """For each block, the junctions from which a corridor leads out of it."""
        self._split()

    def edges(self, start_name: str) -> Iterator[tuple[str, str, Corridor]]:
        """Where two corridors would join the same two states, the second gets a copy of its end."""
        futures = self._futures()
        names = {(len(futures) - 1, 0): start_name}
        pending, uses = list(names), Counter[Cell]()
        for state in pending:
            arrivals = Counter[int]()
            for corridor, future in futures[state[0]].ways:
                cells = list(self._corridors[corridor])
                while len(futures[future].ways) == 1:
                    [(corridor, future)] = futures[future].ways
                    cells += self._corridors[corridor][1:]
                self._spend(len(cells), len(names))
                target = future, arrivals[future]
                arrivals[future] += 1
                if target not in names:
                    uses[cells[-1]] += 1
                    copy = uses[cells[-1]]
                    names[target] = cell_name(cells[-1]) + (f"-{copy}" if copy > 1 else "")
                    pending.append(target)
                yield names[state], names[target], tuple(cells)

    def _trace(self, cells: set[Cell]) -> None:
        """Find the corridors between junctions, in reading order from the start outwards."""
        pending, seen = [self._start], {self._start, *self._exits}
        for junction in pending:
            self._leaving[junction] = []
            for step in neighbours(junction, cells):
                walk = [junction, step]
                while walk[-1] not in seen and len(around := neighbours(walk[-1], cells)) == 2:
                    walk.append(around[around[0] == walk[-2]])
                self._leaving[junction].append(len(self._corridors))
                self._corridors.append(tuple(walk))
                if walk[-1] not in seen:
                    seen.add(walk[-1])
                    pending.append(walk[-1])

    def _split(self) -> None:
        """Number the blocks so that each comes after the one that leads to it."""
        rank = {junction: index for index, junction in enumerate(self._leaving)}
        links = [(c[0], c[-1]) for c in self._corridors if c[-1] not in self._exits]
        blocks = [sorted(b, key=rank.__getitem__) for b in _blocks(links)]
        for entrance, *members in sorted(blocks, key=lambda block: rank[block[1]]):
            self._spend(len(members) ** 2 // 64, 0)
            bits = {junction: index for index, junction in enumerate(members)}
            ends = [{self._corridors[c][-1] for c in self._leaving[j]} for j in members]
            self._home |= dict.fromkeys(members, len(self._entrance))
            self._bit |= bits
            self._entrance.append(entrance)
            self._adjacent.append([sum(1 << bits[j] for j in e if j in bits) for e in ends])
            outward = (any(j != entrance and j not in bits for j in e) for e in ends)
            self._outlets.append(sum(1 << index for index, out in enumerate(outward) if out))

    def _futures(self) -> list[_Future]:
        """The distinct futures, each after those that it leads to."""
        pending: list[_Position] = [(self._start, 0)]
        moves: dict[_Position, list[tuple[int, _Position]]] = {}
        while pending:
            position = pending.pop()
            if position not in moves:
                moves[position] = list(self._moves(*position))
                pending += [after for _, after in moves[position] if after[0] not in self._exits]
                self._spend(1, len(moves))
        ids = {_Future(cell, ()): index for index, cell in enumerate(self._exits)}
        found = {(future.cell, 0): index for future, index in ids.items()}
        for position in sorted(moves, key=lambda p: (-self._home[p[0]], p[1].bit_count())):
            ways = tuple((corridor, found[after]) for corridor, after in moves[position])
            found[position] = ids.setdefault(_Future(position[0], ways), len(ids))
        return list(ids)

    def _moves(self, junction: Cell, free: int) -> Iterator[tuple[int, _Position]]:
        """The corridors from which an exit can still be reached, and where each leads."""
        for corridor in self._leaving[junction]:
            end = self._corridors[corridor][-1]
            if end in self._exits:
                yield corridor, (end, 0)
                continue
            block, bit = self._home[end], 1 << self._bit[end]
            if self._entrance[block] == junction:
                reach = self._flood(block, bit, (1 << len(self._adjacent[block])) - 1)
            elif block == self._home[junction] and free & bit:
                reach = self._flood(block, bit, free)
            else:
                continue
            if reach & self._outlets[block]:
                yield corridor, (end, reach ^ bit)

    def _flood(self, block: int, front: int, free: int) -> int:
        """The `free` junctions that can be reached from `front`, which is one of them."""
        adjacent, left = self._adjacent[block], free ^ front
        while front:
            index = front.bit_length() - 1
            fresh = adjacent[index] & left
            left ^= fresh
            front ^= fresh | 1 << index
        self._spend((free ^ left).bit_count() * (1 + len(adjacent) // 2000), 0)
        return free ^ left

    def _spend(self, work: int, states: int) -> None:
        self._work += work
        if self._work > MAX_WORK or states > MAX_STATES:
            raise InputError(_TOO_MANY_LOOPS)
