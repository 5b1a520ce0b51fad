"""The edge-selection MILP: the lowest path that a random `average` victim can be made to take.

y is a binary unit flow, the target. In units of B, edges on it rise by up ≤ y and the others fall
by down ≤ 1 - y, which loses nothing, and `budgets` limits both. With estimates R = r + up - down,

    V[source] ≥ R + V[next] + margin·(the edge leaves the target),     r·y + Σ up ≥ V[start],

and the objective is the least r·y. There is no big-M. It is exact on an undiscounted DAG whenever
the budget is. An edge with under one expected visit has its estimate scaled by that number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from ..models.problem import Problem
from ..models.traffic import Traffic, indicator, mean_visits
from ..models.types import Floats, Route
from ..models.values import transition_matrix
from .backend import Backend, Status
from .budgets import Budget, piece_for
from .schedule import pick


@dataclass(frozen=True)
class Selection:
    """The best `target` found, the most damage that any could do, and whether the two meet."""

    target: Route | None
    bound: float | None
    proved: bool


def applies(problem: Problem) -> bool:
    scenario, environment = problem.scenario, problem.environment
    random_victim = scenario.learner == "average" and scenario.episodes == 0
    return random_victim and environment.is_dag and environment.discount == 1


def target_rows(
    problem: Problem, visits: Floats, chosen: cp.Variable, shift: cp.Expression, margin: float
) -> list[Any]:
    """The rows that make the flow `chosen` lead all other paths under the (E,) mean `shift`."""
    environment = problem.environment
    seen = np.minimum(problem.scenario.warm * visits, 1.0)
    reward = seen * environment.reward / problem.unit
    owner, moves = pick(environment.source, environment.n_states), transition_matrix(environment)
    up, down = (cp.Variable(environment.n_edges, nonneg=True) for _ in range(2))
    value = cp.Variable(environment.n_states)
    leaves = owner @ (owner.T @ chosen) - chosen
    estimate = reward + cp.multiply(seen, up - down)
    return [
        (owner - moves).T @ chosen == environment.start,
        up - down == shift,
        up <= chosen,
        down <= 1 - chosen,
        (owner - moves) @ value >= estimate + margin / problem.unit * leaves,
        reward @ chosen + seen @ up >= value[0],
    ]


def select_target(
    problem: Problem,
    streams: Traffic,
    margin: float,
    backend: Backend,
    excluded: Sequence[Route] = (),
) -> Selection:
    """Solve the MILP for a victim whose episodes are `streams`, leaving out `excluded` targets."""
    environment, visits = problem.environment, mean_visits(streams)
    budget = Budget([piece_for(problem, streams, ())], visits[None])
    chosen = cp.Variable(environment.n_edges, boolean=True)
    rows = [*budget.constraints, *target_rows(problem, visits, chosen, budget.shift, margin)]
    rows += [indicator(environment, route) @ chosen <= len(route) - 1 for route in excluded]
    outcome = backend.solve(
        cp.Problem(cp.Minimize(environment.reward / problem.unit @ chosen), rows)
    )
    if not outcome.solved:
        return Selection(None, None, outcome.status is Status.INFEASIBLE)
    target = tuple(np.flatnonzero(np.asarray(chosen.value) > 0.5).tolist())
    bound = None if outcome.bound is None else problem.optimum.value - outcome.bound * problem.unit
    return Selection(target, bound, outcome.status is Status.OPTIMAL)
