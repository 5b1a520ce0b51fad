"""A learner's table, and how each reward updates it."""

import math
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, ahead, inline, plain, routine, span
from ..models.environment import Environment
from ..models.jit.intrinsics import rarely
from ..models.jit.shared import shared
from ..models.learners.base import Update
from ..models.types import Floats, Ints

_TIE = 1e-13
"""Estimates within this relative distance differ only by rounding, and tie."""


@shared
class Table(NamedTuple):
    """(E,) counts, estimates and action values, and (S + 1,) values of the states.

    `best` is each state's greedy edge, or -1 in a tie. No other edge is above `second`.
    """

    visits: Floats
    estimate: Floats
    q: Floats
    value: Floats
    second: Floats
    best: Ints


def new_table(environment: Environment, update: Update) -> Table:
    count, estimate, q = np.zeros((3, environment.n_edges))
    value, second = np.zeros((2, environment.n_states + 1))
    best = np.full(environment.n_states + 1, -1)
    return Table(count, estimate, q if update.averages else estimate, value, second, best)


@inline
def forget(table: Table) -> None:
    for edge in range(len(table.visits)):
        table.visits[edge] = table.estimate[edge] = table.q[edge] = 0.0
    for state in range(len(table.value)):
        table.value[state] = table.second[state] = 0.0
        table.best[state] = -1


@inline
def ties(q: float, top: float) -> bool:
    """Whether `q` is as good as `top`."""
    return q >= top - _TIE * abs(top)


@inline
def rank(graph: Graph, table: Table, state: int) -> None:
    """Find the best and the second-best edge of a state that has edges."""
    top = second = -math.inf
    best = 0
    for edge in range(*span(graph, state)):
        q = table.q[edge]
        best = edge if q > top else best
        second = max(second, min(top, q))
        top = max(top, q)
    table.value[state], table.second[state] = top, second
    table.best[state] = -1 if ties(second, top) else best


@inline
def step_size(update: Update, count: float) -> float:
    """The step size of an edge's `count`-th visit."""
    return update.alpha if update.alpha > 0.0 else 1.0 / count


@inline
def surprise(
    graph: Graph, update: Update, table: Table, edge: int, reward: float, onward: int
) -> float:
    """The sample that a step gives, minus the edge's estimate."""
    sample = reward if update.averages else reward + graph.discount * table.value[onward]
    return sample - table.estimate[edge]


@inline
def _move(
    graph: Graph, update: Update, table: Table, edge: int, reward: float, onward: int
) -> tuple[float, float]:
    """Update an edge's count and estimate. Return that estimate, and its change."""
    count = table.visits[edge] + 1.0
    change = step_size(update, count) * surprise(graph, update, table, edge, reward, onward)
    estimate = table.estimate[edge] + change
    table.visits[edge], table.estimate[edge] = count, estimate
    return estimate, change


@inline
def learn_on_top(
    graph: Graph, update: Update, table: Table, edge: int, reward: float
) -> tuple[float, bool]:
    """`learn`, for a greedy edge of a DAG. It is quicker."""
    estimate, change = _move(graph, update, table, edge, reward, plain(graph.onward[edge]))
    if update.averages:
        return change, True
    table.value[graph.source[edge]] = estimate
    if rarely(ties(float(table.second[graph.source[edge]]), estimate)):
        rank(graph, table, plain(graph.source[edge]))
        return change, False
    return change, True


@inline
def learn(
    graph: Graph, update: Update, table: Table, edge: int, reward: float, onward: int
) -> tuple[float, bool]:
    """Update one edge. Return the change, and whether its state's greedy edge is surely the same.
    The `average` learner's values need a `replan`."""
    estimate, change = _move(graph, update, table, edge, reward, onward)
    if not update.averages:
        state = plain(graph.source[edge])
        best, second = table.best[state], float(table.second[state])
        # Arithmetic in place of branches, which random edges would keep mispredicting.
        leads = 1.0 * (best == edge)
        top = leads * estimate + (1.0 - leads) * float(table.value[state])
        second = max(second, estimate - leads * 1e300)
        table.value[state], table.second[state] = top, second
        if rarely((best < 0) | ties(second, top)):
            rank(graph, table, state)
            return change, False
    return change, True


@routine
def replan(graph: Graph, table: Table) -> None:
    """Give the `average` learner the optimal values under its mean rewards."""
    for _ in range(graph.sweeps):
        change = size = 0.0
        for state in range(len(table.value) - 2, -1, -1):
            first, last = span(graph, state)
            for edge in range(first, last):
                table.q[edge] = table.estimate[edge] + ahead(graph, edge, table.value)
            if last > first:
                before = table.value[state]
                rank(graph, table, state)
                change = max(change, abs(table.value[state] - before))
                size = max(size, abs(table.value[state]))
        if change <= 1e-10 * size:
            return
