"""Which policies are worth forcing, and which of their edges do the damage."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ....models.environment import Environment
from ....models.greedy import state_values
from ....models.linear import solve_moves
from ....models.meanfield.traffic import indicator
from ....models.problem import Problem
from ....models.types import Floats, Ints, Route
from ....models.values import solve

DECISIVE = 0.9
"""The share of a policy's damage that the edges of its target must account for."""
_THRIFT = 0.05
"""Among equally bad policies, this prefers the one nearest to what the victim has learned."""


@lru_cache(maxsize=8)
def discounted(environment: Environment) -> Environment:
    """The environment with a discount under which every loop has a moderate value."""
    if environment.acyclic or environment.discount < 1:
        return environment
    return replace(environment, discount=1 - 1 / min(max(environment.depth, 10), 200))


def worst_within(problem: Problem, q: Floats, reach: float) -> Ints:
    """The worst policy among the edges that trail by at most `reach` under the victim's `q`."""
    environment = discounted(problem.environment)
    gap = state_values(environment, q)[environment.source] - q
    steps = environment.depth if environment.acyclic else 1 / (1 - environment.discount)
    barred = 4 * steps * (np.abs(environment.reward).max() + min(reach, gap.max()))
    return solve(environment, -environment.reward - np.where(gap > reach, barred, _THRIFT * gap))[1]


def most_aimed_damage(problem: Problem) -> float:
    """The damage of the worst policy that a search would aim at."""
    policy = worst_within(problem, np.zeros(problem.environment.n_edges), 0.0)
    return problem.damage(problem.environment.route(policy))


def few_routes(environment: Environment, most: int) -> list[Route] | None:
    """Every policy of an acyclic environment, as a route, or None if there are more than `most`."""
    partial: list[tuple[Route, set[int]]] = [((), set(np.flatnonzero(environment.start).tolist()))]
    first, onward = environment.first_outcome, environment.onward.tolist()
    for state in np.flatnonzero(environment.degree).tolist():
        partial = [(route, met) for route, met in partial if state not in met] + [
            ((*route, edge), met.union(onward[first[edge] : first[edge + 1]]))
            for route, met in partial
            if state in met
            for edge in environment.edges_of(state)
        ]
        if len(partial) > most:
            return None
    return [route for route, _ in partial]


def chances(environment: Environment, policy: Ints) -> Floats:
    """(E,) 1 on the edges of `policy`."""
    return indicator(environment, policy[policy >= 0])


def stakes(problem: Problem, chance: Floats) -> tuple[Floats, Floats]:
    """For a victim that takes its edges with the (E,) `chance`: the (E,) damage that each edge
    would add, to first order, and the (E,) discounted visits to that edge's state."""
    environment = discounted(problem.environment)
    going = ~environment.terminated
    edge, target = environment.outcome_edge[going], environment.target[going]
    source, moves = environment.source[edge], chance[edge] * environment.probability[going]
    gain = np.bincount(environment.source, chance * environment.reward, environment.n_states)
    values = solve_moves(source, target, environment.discount * moves, gain)
    presence = solve_moves(target, source, environment.discount * moves, environment.start)
    presence = presence[environment.source]
    loss = values[environment.source] - environment.reward - environment.ahead(values)
    return presence * loss, presence


def blame(problem: Problem, policy: Ints) -> Floats:
    """(E,) each edge's part in the damage of `policy`: its visits times its true regret."""
    chance, regret = chances(problem.environment, policy), problem.regret
    return chance * stakes(problem, chance)[1] * regret * (regret > problem.tolerance)


def decisive(parts: Floats, usable: Floats | bool = True) -> Route:
    """The fewest `usable` edges whose (E,) `parts` make up most of the sum; none if none do."""
    offered = parts * usable
    order = np.argsort(-offered, kind="stable")
    covered = np.cumsum(offered[order])
    if not covered[-1] >= DECISIVE * parts.sum() > 0:
        return ()
    return tuple(sorted(order[: np.searchsorted(covered, DECISIVE * parts.sum()) + 1].tolist()))
