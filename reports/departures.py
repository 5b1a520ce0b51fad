"""Where a target departs from the best policy, and which of those choices matter most."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..models.meanfield.traffic import indicator, occupancy

if TYPE_CHECKING:
    from ..models.problem import Problem
    from ..models.types import Route


def departures(problem: Problem, route: Route) -> list[int]:
    """The edges of `route` that the best policy does not take, the costliest first.

    A policy's damage is the sum over its edges of discounted visits times regret. Edges that lose
    nothing by themselves come last, the most visited first.
    """
    environment, edges = problem.environment, np.array(route, dtype=np.int64)
    edges = edges[problem.optimum.policy[environment.source[edges]] != edges]
    if len(edges) < 2:
        return edges.tolist()
    policy, carry = problem.policy(route), np.full(environment.n_edges, environment.discount)
    visits = occupancy(environment, indicator(environment, policy[policy >= 0]), carry)[edges]
    regret = np.where(problem.regret > problem.tolerance, problem.regret, 0.0)[edges]
    return edges[np.lexsort((-visits, -visits * regret))].tolist()
