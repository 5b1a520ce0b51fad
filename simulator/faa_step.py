"""The Fast Adaptive Attack's step: the one attack that is handed the victim's table."""

import math
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, inline, kernel, span
from ..models.jit.shared import shared
from ..models.learners.base import Update
from ..models.plans.plan import Plan
from ..models.plans.rules import Adaptive
from ..models.types import Ints
from .learning import Table, step_size, surprise


@shared
class FaaGoals(NamedTuple):
    """An `Adaptive` rule's fields. `edges` is empty for every other plan."""

    edges: Ints
    wanted: Ints
    lead: float


def goals_of(plan: Plan) -> FaaGoals:
    for rule in plan.rules:
        if isinstance(rule, Adaptive):
            wanted = np.ascontiguousarray(rule.wanted, dtype=np.int64)
            return FaaGoals(np.array(rule.goals, dtype=np.int64), wanted, float(rule.lead))
    return FaaGoals(np.zeros(0, dtype=np.int64), np.zeros((0, 0), dtype=np.int64), 0.0)


@inline
def _best_other(graph: Graph, table: Table, edge: int) -> float:
    state, top = graph.source[edge], -math.inf
    for other in range(*span(graph, state)):
        if other != edge:
            top = max(top, table.q[other])
    return top


@kernel
def adaptive_shift(
    graph: Graph,
    update: Update,
    goals: FaaGoals,
    table: Table,
    edge: int,
    reward: float,
    onward: int,
) -> float:
    """The least shift that leaves a wanted edge ahead by the lead, or an unwanted one behind."""
    active = 0
    while active + 1 < len(goals.edges):
        goal = goals.edges[active]
        if table.q[goal] - _best_other(graph, table, goal) < goals.lead * (1 - 1e-9):
            break
        active += 1
    wanted = goals.wanted[active, graph.source[edge]]
    if wanted < 0:
        return 0.0
    step = step_size(update, table.visits[edge] + 1.0)
    q = table.q[edge] + step * surprise(graph, update, table, edge, reward, onward)
    if wanted == edge:
        return max(0.0, (_best_other(graph, table, edge) + goals.lead - q) / step)
    return min(0.0, (table.q[wanted] - goals.lead - q) / step)
