"""The routes that the least corruption could make a victim take."""

import numpy as np

from ...models.problem import Problem
from ...models.types import Flags, Route

_STRAYS = 60
"""The most single departures from the optimal policy that are listed."""


def optimal_edges(problem: Problem) -> Flags:
    """(E,) the edges that lose nothing."""
    return problem.regret <= problem.tolerance


def near_routes(problem: Problem) -> list[tuple[float, Route]]:
    """Routes that are not optimal, each with the δ at which the box would let it win, least first.

    They are all paths of a small DAG, and otherwise the policies that stray at one state.
    """
    environment, best = problem.environment, problem.optimal_route
    if problem.few_paths:
        routes = problem.paths.routes
    else:
        loss = problem.regret
        passed = np.isin(environment.source, environment.source[list(best)])
        edges = np.flatnonzero(passed & ~optimal_edges(problem))
        edges = edges[np.argsort(loss[edges], kind="stable")][:_STRAYS].tolist()
        routes = [environment.route(problem.policy((edge,))) for edge in edges]
    found = []
    for route in routes:
        levers = problem.corruptible[list(set(route) ^ set(best))].sum()
        if damage := problem.damage(route):
            found.append((damage / ((problem.scenario.p or 1.0) * max(int(levers), 1)), route))
    return sorted(found)
