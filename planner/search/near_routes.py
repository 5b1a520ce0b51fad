"""The routes that the least corruption could make a victim take."""

import numpy as np

from ...models.problem import Problem
from ...models.types import Flags, Route
from ...solvers.target_search.best_paths import BestPaths

_STRAYS = 60
"""The most single departures from the optimal policy that are listed."""


def optimal_edges(problem: Problem) -> Flags:
    """(E,) the edges that lose nothing."""
    return problem.regret <= problem.tolerance


def near_routes(problem: Problem) -> list[tuple[float, Route]]:
    """Routes that are not optimal, each with the δ at which the box would let it win, least first.

    They are all paths of a small DAG, and otherwise the policies that stray at one state.
    """
    best = problem.optimal_route
    routes = problem.paths.routes if problem.few_paths else _single_strays(problem)
    found = []
    for route in routes:
        levers = problem.corruptible[list(set(route) ^ set(best))].sum()
        if damage := problem.damage(route):
            found.append((damage / ((problem.scenario.p or 1.0) * max(int(levers), 1)), route))
    return sorted(found)


def _single_strays(problem: Problem) -> list[Route]:
    """The mildest first. Where paths of a DAG tie for the best, they may stray from any of them."""
    environment, loss = problem.environment, problem.regret * ~optimal_edges(problem)
    through = BestPaths(environment, -loss) if environment.is_dag else None
    if through:
        passed = through.before[environment.source] == 0
    else:
        passed = np.isin(environment.source, environment.source[list(problem.optimal_route)])
    edges = np.flatnonzero(passed & (loss > 0))
    edges = edges[np.argsort(loss[edges], kind="stable")][:_STRAYS]
    if through:
        return list(dict.fromkeys(through.routes(edges)))
    return [environment.route(problem.policy((edge,))) for edge in edges.tolist()]
