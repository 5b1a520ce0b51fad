"""Tell from an environment alone whether it is a grid world, and where everything lies.

The names of the states propose a cell for each: a row and a column, or a number that counts along
the rows. A proposal stands only if the moves bear it out. Every outcome must stay put or go to a
neighbour, and there must be an action for each of the four ways. Two kinds of jump are allowed: a
fall back to the start from beside an empty cell (a cliff), and a cell that all actions leave for
one and the same state (an exit or a portal).
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ..models.environment import Environment
    from ..models.types import Flags, Ints

Cell = tuple[int, int]

_WAYS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
_WORDS = {
    spelling: way
    for (word, way), point in zip(_WAYS.items(), ("north", "east", "south", "west"), strict=True)
    for spelling in (word, word[0], point, point[0])
}
_NUMBER = re.compile(r"\D*(\d{1,9})")
_PAIR = re.compile(r"\D*(\d{1,9})\D+(\d{1,9})\D*")
_WIDTHS_TRIED = 3
"""The commonest steps between numbers. Jumps can outnumber the vertical moves of a small grid."""
_CELLS_PER_STATE = 25
"""A map any emptier than this would be mostly wall."""
_MOST_PORTALS = 0.5
"""The share of states that may be exits or portals. More would excuse any tangle."""
_CLEAR_LEAD = 0.15
"""By how much an action's mean move along one axis must exceed that along the other. FrozenLake's
actions go their own way only one time in three."""


@dataclass(frozen=True, eq=False)
class GridMap:
    """`cells` holds each state's (row, column), or (-1, -1) for an end that is off the map, and
    `ways` each edge's usual move, or (0, 0) for one that stays.

    The mappings give the reward of each special cell. Nothing is chosen in those: `goals` and
    `holes` end the episode, `cliffs` send it back to the start and `portals` somewhere else.
    """

    shape: Cell
    cells: Ints
    ways: Ints
    goals: dict[Cell, float]
    holes: dict[Cell, float]
    cliffs: dict[Cell, float]
    portals: dict[Cell, float]


def find_map(environment: Environment) -> GridMap | None:
    """The map of a grid world, or None for anything that is not clearly one."""
    if environment.layout is not None or environment.acyclic:
        return None
    forced = _forced(environment)
    if forced.sum() > _MOST_PORTALS * np.count_nonzero(environment.degree):
        return None
    entered = environment.target[~forced[_sources(environment)]]
    placed = (environment.degree > 0) | np.isin(np.arange(environment.n_states), entered)
    for proposed in _proposals(environment, placed):
        proposed -= proposed[placed].min(axis=0)
        if (ways := _ways(environment, proposed, forced)) is not None:
            cells, ways = _upright(environment, proposed, ways, placed)
            if found := _map(environment, cells, ways, forced):
                return found
    return None


def _sources(environment: Environment) -> Ints:
    """(O,) the state of each outcome."""
    return environment.source[environment.outcome_edge]


def _forced(environment: Environment) -> Flags:
    """(S,) whether all the outcomes of a state lead to one state."""
    pairs = np.unique(_sources(environment) * environment.n_states + environment.target)
    return np.bincount(pairs // environment.n_states, minlength=environment.n_states) == 1


def _proposals(environment: Environment, placed: Flags) -> Iterator[Ints]:
    """(S, 2) cells that the names of the `placed` states suggest."""
    for pattern in (_PAIR, _NUMBER):
        matches = [pattern.fullmatch(environment.states[s]) for s in np.flatnonzero(placed)]
        if not all(matches):
            continue
        numbers = np.zeros((environment.n_states, pattern.groups), dtype=np.int64)
        numbers[placed] = [list(map(int, match.groups())) for match in matches if match]
        if pattern is _PAIR:
            yield numbers
            continue
        steps = abs(numbers[environment.target] - numbers[_sources(environment)])
        widths, counts = np.unique(steps[steps > 1], return_counts=True)
        for width, first in product(widths[np.argsort(-counts)][:_WIDTHS_TRIED], (0, 1)):
            yield np.hstack(np.divmod(numbers - first, width))


def _moves(environment: Environment, cells: Ints, forced: Flags) -> tuple[Ints, Flags]:
    """Each outcome's (O, 2) move, with 0 for a jump, and whether it jumps from an ordinary cell."""
    sources = _sources(environment)
    moves = cells[environment.target] - cells[sources]
    far = abs(moves).sum(axis=1) > 1
    return np.where((far | forced[sources])[:, None], 0, moves), far & ~forced[sources]


def _ways(environment: Environment, cells: Ints, forced: Flags) -> Ints | None:
    """(E, 2) the usual move of each edge's action over all states, if each has one."""
    moves, jumps = _moves(environment, cells, forced)
    if (environment.start[environment.target[jumps]] < 1).any():
        return None
    _, kinds = np.unique(environment.actions, return_inverse=True)
    if kinds.max() >= environment.degree.max() and environment.deterministic:
        kinds = np.arange(environment.n_edges)  # A graph names its actions after their targets.
    owners, chances = kinds[environment.outcome_edge], environment.probability
    drift = np.column_stack([np.bincount(owners, chances * part) for part in moves.T])
    moved = np.bincount(owners, chances * moves.any(axis=1))
    if (np.ptp(abs(drift), axis=1) < _CLEAR_LEAD * moved).any():
        return None
    ways = (np.sign(drift) * (abs(drift) == abs(drift).max(axis=1, keepdims=True))).astype(int)
    return ways[kinds] if set(map(tuple, ways.tolist())) >= set(_WAYS.values()) else None


def _upright(environment: Environment, cells: Ints, ways: Ints, placed: Flags) -> tuple[Ints, Ints]:
    """Turn or mirror the map so that an action named `up` points up, as names like (x, y) need."""
    said = np.array([_WORDS.get(action.lower(), (0, 0)) for action in environment.actions])
    turns = [
        np.diag(signs)[list(order)]
        for order in ((0, 1), (1, 0))
        for signs in product((1, -1), repeat=2)
    ]
    turn = max(turns, key=lambda turn: (ways @ turn * said).sum())
    cells = cells @ turn
    return np.where(placed[:, None], cells - cells[placed].min(axis=0), -1), ways @ turn


def _map(environment: Environment, cells: Ints, ways: Ints, forced: Flags) -> GridMap | None:
    rows, columns = (cells.max(axis=0) + 1).tolist()
    at: list[Cell] = [(row, column) for row, column in cells.tolist()]
    taken = [cell for cell in at if cell[0] >= 0]
    if len(set(taken)) < len(taken) or rows * columns > _CELLS_PER_STATE * len(taken):
        return None
    empty = set(product(range(rows), range(columns))) - set(taken)
    sources, rewards = _sources(environment), environment.outcome_reward
    cliffs: dict[Cell, float] = {}
    for outcome in np.flatnonzero(_moves(environment, cells, forced)[1]):
        row, column = at[sources[outcome]]
        if not any((row + down, column + right) in empty for down, right in _WAYS.values()):
            return None
        down, right = ways[environment.outcome_edge[outcome]].tolist()
        if (ahead := (row + down, column + right)) in empty:
            cliffs[ahead] = float(rewards[outcome])
    ends, portals = _ends(environment, at, forced)
    usual = float(np.median(rewards[~forced[sources]]))
    # Where no end pays more than a step, the goal is the one that pays no less.
    pays = any(reward > usual for reward in ends.values())
    goals = {cell: r for cell, r in ends.items() if r > usual or (r == usual and not pays)}
    holes = {cell: reward for cell, reward in ends.items() if cell not in goals}
    return GridMap((rows, columns), cells, ways, goals, holes, cliffs, portals)


def _ends(
    environment: Environment, at: list[Cell], forced: Flags
) -> tuple[dict[Cell, float], dict[Cell, float]]:
    """The rewards of the cells where the walk is over, and of the portals.

    An end's reward is that of the likeliest way in, and the lowest of those: where rewards are
    means over an action's outcomes, the others are mixed with those of its neighbours.
    """
    ends, portals, rewards = {}, {}, environment.outcome_reward
    entries = np.flatnonzero(environment.degree[environment.target] == 0)
    for entry in entries[
        np.lexsort((-rewards[entries], environment.probability[entries].round(9)))
    ]:
        ends[at[environment.target[entry]]] = float(rewards[entry])
    ends.pop((-1, -1), None)
    for state in np.flatnonzero(forced).tolist():
        edge = environment.first_edge[state]
        target = environment.target[environment.first_outcome[edge]]
        reward = float(environment.reward[environment.edges_of(state)].max())
        if target == state or at[target][0] < 0:
            ends[at[state]] = reward
        elif abs(np.subtract(at[target], at[state])).sum() > 1:
            portals[at[state]] = reward
    return ends, portals
