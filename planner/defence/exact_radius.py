"""The exact radius of the random `average` victim, whose programs leave out no attack."""

from dataclasses import replace

import numpy as np

from ...models.meanfield.grid import Grid, Leads, make_grid
from ...models.meanfield.traffic import traffic
from ...models.plans.plan import Phase
from ...models.problem import Problem
from ...models.types import Route
from ...solvers.bounds.box import box_leaders, tests_each_path
from ...solvers.bounds.ranges import least_warm_visits, reward_range
from ...solvers.programs.budget_rows import is_exact
from ...solvers.programs.edge_selection import select_target, selects_edges
from ...solvers.programs.schedule_lp import fit_schedule
from ..request import Request
from ..search.near_routes import optimal_edges
from .least_break import PRECISION, BreakSearch, with_delta
from .proved_radius import ProvedRadius

_MOST_PROGRAMS = 400


def exact_radius(request: Request, breaker: BreakSearch) -> ProvedRadius | None:
    """Prove a δ just under the breaker's safe, and improve the breaker on each counter-example.

    Return None where no exact program applies, or the time ends.
    """
    problem = request.problem
    if not _applies(problem):
        return None
    while breaker.best:
        before = breaker.delta
        below = with_delta(request, before * (1 - 2 * PRECISION))
        method, threats = _threats(below)
        if threats is None or request.clock.remaining <= 0:
            return None
        if not threats:
            return ProvedRadius(below.problem.scenario.delta, method)
        breaker.try_routes((0.0, route) for route in threats if problem.damage(route))
        if breaker.delta == before:
            break
    return None


def _applies(problem: Problem) -> bool:
    scenario = problem.scenario
    if not scenario.update.averages or scenario.episodes or not is_exact(problem):
        return False
    return least_warm_visits(problem) >= 1


def _threats(request: Request) -> tuple[str, list[Route] | None]:
    """An argument, and the routes that it cannot rule out; None if it reaches no verdict."""
    problem, environment = request.problem, request.problem.environment
    if selects_edges(problem):
        found = select_target(problem, traffic(problem, None, 1.0), 0.0, request.backend)
        if found.target is not None and problem.damage(found.target):
            return "MILP", [found.target]
        return "MILP", [] if found.proved and found.target else None
    if tests_each_path(problem):
        leaders = np.flatnonzero(box_leaders(problem, reward_range(problem)))
        routes = [problem.paths.routes[k] for k in leaders]
        grids = {r: make_grid(problem, [Phase(r, 0)]) for r in routes if problem.damage(r)}
        return "an LP for each path", _leading(request, list(grids.items()))
    # As the shifts grow from 0, some edge must be the first to draw level with the optimal policy.
    optimal = optimal_edges(problem)
    if optimal.sum() > (environment.degree > 0).sum() or len(optimal) > _MOST_PROGRAMS:
        return "", None
    pairs = [
        (environment.route(problem.policy((edge,))), _one_edge(problem, edge))
        for edge in np.flatnonzero(~optimal).tolist()
    ]
    return "an LP for each edge", _leading(request, pairs)


def _one_edge(problem: Problem, edge: int) -> Grid:
    """The grid on which `edge`, followed by the optimal policy, leads its state's optimal edge."""
    rival = problem.optimum.policy[problem.environment.source[edge]]
    leads = Leads(np.array([0]), np.array([edge]), np.array([rival]), np.ones(1), np.zeros(1))
    return replace(make_grid(problem, [Phase(problem.optimal_route, 0)]), leads=leads)


def _leading(request: Request, pairs: list[tuple[Route, Grid]]) -> list[Route] | None:
    """The routes whose grids allow a margin of 0, less what the LP's price of spending can hide."""
    if len(pairs) > _MOST_PROGRAMS:
        return None
    least = -2e-5 * request.problem.unit
    fits = ((route, fit_schedule(grid, request.backend)) for route, grid in pairs)
    return [route for route, fit in fits if fit is None or fit.margin > least]
