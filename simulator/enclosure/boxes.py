"""Boxes of tables, and how they are split by the path that is greedy.

A *box* is a (6, E) array: the least and the most estimate, count and Q of each edge. A *case* is a
box with the greedy path that it assumes, as an (S,) `pinned` edge for each state on it, else -1.
Knowing that path makes an episode's visits certain, so that ranges can shrink again.
"""

import math
from typing import NamedTuple

import numpy as np

from ...models.compiled import Graph, highest, inline, plain, routine, span, unshared
from ...models.environment import Environment
from ...models.jit.shared import shared
from ...models.jit.vectors import where
from ...models.learners.base import Update
from ...models.types import Floats, Ints
from ..learning import Table, new_table, replan

LOW, HIGH, FEWEST, MOST, LOW_Q, HIGH_Q = range(6)
MAX_CASES = 6
"""More are joined into one. Their cost grows with their square, and their gain soon ends."""
_MOST_TRIED = 8 * MAX_CASES
"""The most paths of one box that are looked at."""


@shared
class Cases(NamedTuple):
    """Room for two generations of (2·MAX_CASES, 6, E) `boxes` and their `pinned` edges.

    Ranges that come within `slack` of each other can tie. The other fields are scratch.
    """

    boxes: Floats
    pinned: Ints
    slack: float
    path: Ints
    table: Table


def new_cases(environment: Environment, slack: float) -> Cases:
    boxes = unshared((2 * MAX_CASES, 6, environment.n_edges))
    pinned = unshared((len(boxes), environment.n_states), np.int64, -1)
    path = unshared(environment.n_states + 1, dtype=np.int64)
    return Cases(boxes, pinned, slack, path, new_table(environment, Update(True, 0.0)))


@inline
def q_rows(update: Update) -> tuple[int, int]:
    """The rows of a box that hold Q. Only `average` keeps it apart from its estimates."""
    return (LOW_Q, HIGH_Q) if update.averages else (LOW, HIGH)


@routine
def plan_ranges(graph: Graph, cases: Cases, box: Floats) -> None:
    """Q of the `average` learner grows with every estimate, so its range is that of the ends."""
    room = cases.table
    for side in range(2):
        estimate, q = box[LOW + side], box[LOW_Q + side]
        for state in range(0 if graph.acyclic else len(room.value) - 1):
            room.value[state] = max(highest(graph, q, state), -1e300)
        replan(graph, Table(room.visits, estimate, q, room.value, room.second, room.best))


@inline
def lead_of(graph: Graph, update: Update, cases: Cases, case: int) -> float:
    """How far the ranges must move before another path than the case's own can lead. While that is
    above 0, it needs no `regroup`."""
    if cases.pinned[case, 0] < 0:
        return 0.0
    (low, high), state, lead = q_rows(update), plain(0), math.inf
    while state < cases.pinned.shape[1]:
        leader = cases.pinned[case, state]
        floor = cases.boxes[case, low, leader] - cases.slack
        for edge in range(*span(graph, state)):
            lead = min(lead, where(edge == leader, lead, floor - cases.boxes[case, high, edge]))
        state = plain(graph.onward[leader])
    return lead


@routine
def regroup(graph: Graph, update: Update, cases: Cases, first: int, count: int) -> tuple[int, int]:
    """Sort the `count` boxes from `first` on by the paths that can be greedy in them.

    Return where the new cases begin, and how many there are.
    """
    new, made = MAX_CASES - first, 0
    for old in range(first, first + count):
        length, tried = _next_path(graph, update, cases, old, 0), 0
        while length > 0:
            tried += 1
            if _leads_whole(graph, update, cases, old, length):
                made = _file(graph, update, cases, old, length, new, made)
            if made < 0 or tried > _MOST_TRIED:
                _join_all(cases, first, count)
                return first, 1
            length = _next_path(graph, update, cases, old, length)
    return new, made


@inline
def _next_path(graph: Graph, update: Update, cases: Cases, case: int, length: int) -> int:
    """Step `cases.path` on to the next path whose every edge can lead. Return its length, or 0."""
    (low, high), box, path = q_rows(update), cases.boxes[case], cases.path
    state, edge = plain(0), plain(0)
    if length > 0:
        length -= 1
        state, edge = plain(graph.source[path[length]]), path[length] + 1
    while state < len(graph.first_edge) - 1:
        floor, last = highest(graph, box[low], state) - cases.slack, span(graph, state)[1]
        edge = max(edge, span(graph, state)[0])
        while edge < last and box[high, edge] < floor:
            edge += 1
        if edge < last:
            path[length], length = edge, length + 1
            state, edge = plain(graph.onward[edge]), plain(0)
        elif length == 0:
            return 0
        else:
            length -= 1
            state, edge = plain(graph.source[path[length]]), path[length] + 1
    return length


@inline
def _leads_whole(graph: Graph, update: Update, cases: Cases, case: int, length: int) -> bool:
    """For `average` with no discount, what two paths share cancels. So the path must beat all
    others when its own estimates are highest, and theirs lowest."""
    if not update.averages or graph.discount < 1.0:
        return True
    box, best, step, own = cases.boxes[case], cases.table.value, length - 1, 0.0
    for state in range(len(best) - 2, -1, -1):
        best[state] = -math.inf
        taken = cases.path[step] if step >= 0 and graph.source[cases.path[step]] == state else -1
        for edge in range(*span(graph, state)):
            reward = box[HIGH if edge == taken else LOW, edge]
            best[state] = max(best[state], reward + best[graph.onward[edge]])
        if taken >= 0:
            own, step = own + box[HIGH, taken], step - 1
    return own >= best[0] - cases.slack


@inline
def _pin(graph: Graph, cases: Cases, case: int, length: int) -> None:
    for state in range(cases.pinned.shape[1]):
        cases.pinned[case, state] = -1
    for step in range(length):
        cases.pinned[case, graph.source[cases.path[step]]] = cases.path[step]


@inline
def _file(
    graph: Graph, update: Update, cases: Cases, old: int, length: int, new: int, made: int
) -> int:
    """Join the part of a box in which the path leads to that path's case. Return the number of
    cases, or -1 if there is no room for another."""
    case, known = new - 1, False
    while not known and case + 1 < new + made:
        case, known = case + 1, True
        for step in range(length):
            known &= cases.pinned[case, graph.source[cases.path[step]]] == cases.path[step]
    if not known:
        if made == MAX_CASES:
            return -1
        case, made = new + made, made + 1
        _pin(graph, cases, case, length)
    box, into = cases.boxes[old], cases.boxes[case]
    for edge in range(box.shape[1]):
        leader = cases.pinned[case, graph.source[edge]]
        for row in range(0, 6 if update.averages else 4, 2):
            low, high = box[row, edge], box[row + 1, edge]
            if row == LOW and leader >= 0 and not update.averages:
                high = min(high, box[HIGH, leader] + cases.slack)
                if edge == leader:
                    low = max(
                        low, highest(graph, box[LOW], plain(graph.source[edge])) - cases.slack
                    )
            into[row, edge] = min(low, into[row, edge]) if known else low
            into[row + 1, edge] = max(high, into[row + 1, edge]) if known else high
    return made


@inline
def _join_all(cases: Cases, first: int, count: int) -> None:
    into = cases.boxes[first]
    for case in range(first + 1, first + count):
        box = cases.boxes[case]
        for row in range(0, 6, 2):
            for edge in range(box.shape[1]):
                into[row, edge] = min(into[row, edge], box[row, edge])
                into[row + 1, edge] = max(into[row + 1, edge], box[row + 1, edge])
    for state in range(cases.pinned.shape[1]):
        cases.pinned[first, state] = -1
