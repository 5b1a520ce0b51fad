"""A learner's table, and how each reward updates it."""

import math
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, ahead, inline, plain, routine, span, unshared
from ..models.environment import Environment
from ..models.jit.intrinsics import rarely
from ..models.jit.shared import shared
from ..models.jit.vectors import where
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
    count, estimate, q = unshared((3, environment.n_edges))
    value, second = unshared((2, environment.n_states + 1))
    best = unshared(environment.n_states + 1, np.int64, -1)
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


class Ranking(NamedTuple):
    """The `best` of the edges seen so far, its score, and that of the next best."""

    best: int
    top: float
    second: float


@inline
def unranked() -> Ranking:
    return Ranking(0, -math.inf, -math.inf)


@inline
def ranked(ranking: Ranking, edge: int, score: float) -> Ranking:
    best, top, second = ranking
    return Ranking(where(score > top, edge, best), max(top, score), max(second, min(top, score)))


@inline
def _note(table: Table, state: int, ranking: Ranking) -> None:
    table.value[state], table.second[state] = ranking.top, ranking.second
    table.best[state] = -1 if ties(ranking.second, ranking.top) else ranking.best


@inline
def rank(graph: Graph, table: Table, state: int) -> None:
    """Find the best and the second-best edge of a state that has edges."""
    ranking = unranked()
    for edge in range(*span(graph, state)):
        ranking = ranked(ranking, edge, table.q[edge])
    _note(table, state, ranking)


@inline
def back_up(graph: Graph, table: Table, state: int) -> int:
    """`rank` for the `average` learner, by the values ahead. Return an edge of the highest Q."""
    ranking = unranked()
    for edge in range(*span(graph, state)):
        q = table.q[edge] = table.estimate[edge] + ahead(graph, edge, table.value)
        ranking = ranked(ranking, edge, q)
    _note(table, state, ranking)
    return ranking.best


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
    graph: Graph, alpha: float, table: Table, state: int, edge: int, reward: float
) -> bool:
    """`learn`, for Q-learning on a DAG and a state's greedy edge. It is quicker."""
    estimate = _move(graph, Update(False, alpha), table, edge, reward, plain(graph.onward[edge]))[0]
    table.value[state] = estimate
    if rarely(ties(float(table.second[state]), estimate)):
        rank(graph, table, state)
        return False
    return True


@inline
def average_in(table: Table, edge: int, reward: float, times: float) -> float:
    """`learn` one reward so many `times`, for the `average` learner and an edge that it has tried.
    Return the most by which each further time can move the mean."""
    count = table.visits[edge] = table.visits[edge] + times
    table.estimate[edge] += times / count * (reward - table.estimate[edge])
    return float(abs(reward - table.estimate[edge]) / count)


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
        # No branch, since random edges would keep mispredicting it.
        top = where(best == edge, estimate, table.value[state])
        second = where(best == edge, second, max(second, estimate))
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
            (first, last), before = span(graph, state), table.value[state]
            if last > first:
                back_up(graph, table, state)
            if not graph.acyclic:
                change = max(change, abs(table.value[state] - before))
                size = max(size, abs(table.value[state]))
        if change <= 1e-10 * size:
            return
