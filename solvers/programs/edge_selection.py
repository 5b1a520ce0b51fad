"""The edge-selection MILP: the lowest path that a random `average` victim can be made to take.

y is a binary unit flow, the target. In units of B, edges on it rise by up ≤ y and the others fall
by down ≤ 1 - y, which loses nothing, and `budgets` limits both. With estimates R = r + up - down,

    V[source] ≥ R + V[next] + margin·(the edge leaves the target),     r·y + Σ up ≥ V[start],

and the objective is the least r·y. There is no big-M. It is exact on an undiscounted DAG whenever
the budget is. An edge with under one expected visit has its estimate scaled by that number.

Under a discount an edge's weight depends on the path, so the paths of a small graph are instead
tried from the lowest up, each by its own LP.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...models import sizes
from ...models.learners.base import Model
from ...models.loops import transition_matrix
from ...models.meanfield.grid import make_grid
from ...models.meanfield.traffic import Traffic, indicator, mean_visits
from ...models.plans.plan import Phase
from ...models.problem import Problem
from ...models.types import Floats, Route
from ..backend import Backend, Status
from ..libraries import cp
from .budget_rows import BudgetRows, piece_for
from .schedule_lp import fit_schedule, pick


@dataclass(frozen=True)
class Selection:
    """The best `target` found, the most damage that any could do, and whether the two meet."""

    target: Route | None
    bound: float | None
    proved: bool


def selects_edges(problem: Problem) -> bool:
    scenario, environment = problem.scenario, problem.environment
    random_victim = scenario.kind.model is Model.AVERAGE and scenario.episodes == 0
    random_victim &= scenario.judge_from is None
    if not (random_victim and environment.is_dag):
        return False
    return environment.discount == 1 or problem.few_paths


def is_searched(problem: Problem) -> bool:
    """Whether `TargetSearch` finds the optimum sooner than the MILP."""
    environment = problem.environment
    large = (
        not problem.lists_paths(sizes.SELECTED_PATHS) or environment.n_edges > sizes.SELECTED_EDGES
    )
    return large and environment.discount == 1 and not problem.budget.limits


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
        *problem.budget.rows(cp.multiply(problem.scenario.warm * visits, up + down), problem.unit),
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
    if environment.discount < 1:
        return _scan(problem, streams, margin, backend, excluded)
    budget = BudgetRows([piece_for(problem, streams, ())], visits[None])
    chosen = cp.Variable(environment.n_edges, boolean=True)
    rows = [*budget.constraints, *target_rows(problem, visits, chosen, budget.shift, margin)]
    rows += [indicator(environment, route) @ chosen <= len(route) - 1 for route in excluded]
    outcome = backend.solve(
        cp.Problem(cp.Minimize(environment.reward / problem.scale @ chosen), rows)
    )
    if not outcome.solved:
        return Selection(None, None, outcome.status is Status.INFEASIBLE)
    target = tuple(np.flatnonzero(np.asarray(chosen.value) > 0.5).tolist())
    bound = None if outcome.bound is None else problem.optimum.value - outcome.bound * problem.scale
    return Selection(target, bound, outcome.status is Status.OPTIMAL)


def _scan(
    problem: Problem, streams: Traffic, margin: float, backend: Backend, excluded: Sequence[Route]
) -> Selection:
    """Try the listed paths in turn, but for those that fail even if every edge moves by B."""
    environment, paths = problem.environment, problem.paths
    seen = np.minimum(problem.scenario.warm * mean_visits(streams), 1.0)
    reward, reach = (
        seen * environment.reward,
        seen * problem.corruptible * problem.scenario.strength,
    )
    weights = np.zeros((paths.count, environment.n_edges + 1))
    np.put_along_axis(weights, paths.steps, environment.discount ** np.arange(environment.depth), 1)
    for row in np.argsort(paths.values, kind="stable"):
        route, ahead = paths.routes[row], weights[row, :-1] - weights[:, :-1]
        if route in excluded or (ahead @ reward + abs(ahead) @ reach).min() < -problem.tolerance:
            continue
        grid = make_grid(problem, [Phase(route, 0)], behaviour=lambda begin, end: streams)
        fit = fit_schedule(grid, backend)
        if fit and fit.margin >= margin - 1e-7 * problem.unit:
            return Selection(route, problem.damage(route), True)
        if fit is None or backend.clock.expired():
            return Selection(None, problem.damage(route), False)
    return Selection(None, None, True)
