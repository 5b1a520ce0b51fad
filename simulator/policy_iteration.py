"""Keep the `average` learner's values optimal where there are loops, as its rewards drift.

An episode changes a few rewards and seldom the policy. So the inverse of I - γP is kept for the
last policy: a reward's change then costs one of its rows, and an action's a rank-one update
(Sherman and Morrison). Value iteration would take dozens of sweeps each time.
"""

from typing import NamedTuple

import numpy as np

from ..models import sizes
from ..models.compiled import Graph, ahead, inline, routine, span, unshared
from ..models.jit.intrinsics import rarely
from ..models.jit.shared import shared
from ..models.problem import Problem
from ..models.types import Floats, Ints
from .learning import Table, back_up

_ROUNDING = 2e-14
"""Relative to its terms: an error in Bellman's equation that is not worth passing on."""
_GAIN = 1e-12
"""Relative to the largest value: what another action must gain, so that rounding cannot cycle."""


@shared
class Basis(NamedTuple):
    """A (S,) `policy`, where -1 ends the episode, and the (S, S + 1) discounted `visits` that it
    pays each state from each other."""

    policy: Ints
    visits: Floats


def keeps_basis(problem: Problem) -> bool:
    """Building the inverse takes an update for each state, which few episodes would not repay."""
    environment, scenario = problem.environment, problem.scenario
    if environment.acyclic or not (scenario.kind.model and scenario.update.averages):
        return False
    return environment.n_states <= min(sizes.INVERTED_STATES, scenario.episodes)


def new_basis(states: int) -> Basis:
    return Basis(unshared(states, dtype=np.int64), unshared((states, states + 1)))


@inline
def reset(basis: Basis) -> None:
    for state in range(len(basis.policy)):
        basis.policy[state] = -1
        for other in range(basis.visits.shape[1]):
            basis.visits[state, other] = other == state


@routine
def iterate_policy(graph: Graph, table: Table, basis: Basis) -> None:
    """`learning.replan`, from the policy that was best the last time."""
    for _ in range(graph.sweeps):
        for state in range(len(basis.policy)):
            _evaluate(graph, table, basis, state)
        size, stable = 0.0, True
        for state in range(len(basis.policy)):
            size = max(size, abs(table.value[state]))
        for state in range(len(basis.policy) - 1, -1, -1):
            (first, last), before = span(graph, state), table.value[state]
            if last > first:
                best = back_up(graph, table, state)
                if rarely(basis.policy[state] < 0 or table.q[best] - before > _GAIN * size):
                    table.value[state], stable = before, False
                    _switch(graph, basis, state, best)
                    _evaluate(graph, table, basis, state)
        if stable:
            return


@inline
def _evaluate(graph: Graph, table: Table, basis: Basis, state: int) -> None:
    """Make the policy's equation hold in one state. It stays as it is in all others."""
    edge, values = basis.policy[state], table.value
    if edge >= 0:
        after = ahead(graph, edge, values)
        error = table.estimate[edge] + after - values[state]
        if abs(error) > _ROUNDING * (abs(after) + abs(values[state])):
            for other in range(len(basis.policy)):
                values[other] += error * basis.visits[state, other]


@routine
def _switch(graph: Graph, basis: Basis, state: int, edge: int) -> None:
    old, own = basis.policy[state], basis.visits[state]
    scale = 1.0 / (1.0 - _more_visits(graph, own, edge, old))
    for other in range(len(basis.policy)):
        own[other] *= scale
    for visited in range(len(basis.policy)):
        more = _more_visits(graph, basis.visits[visited], edge, old)
        for other in range(len(basis.policy) if more != 0.0 and visited != state else 0):
            basis.visits[visited, other] += more * own[other]
    basis.policy[state] = edge


@inline
def _more_visits(graph: Graph, visits: Floats, edge: int, old: int) -> float:
    return ahead(graph, edge, visits) - (ahead(graph, old, visits) if old >= 0 else 0.0)
