"""The most damage of any policy that keeps to a set of edges."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...models.environment import Environment
from ...models.loops import circling_edges, reachable
from ...models.problem import Problem
from ...models.types import Flags, Floats
from ...models.values import solve

_MOST_STEPS = 1e250


def worst_damage(problem: Problem, allowed: Flags) -> float:
    """(E,) `allowed` holds an edge of every state that has one.

    It is exact, unless such a policy can stay in an undiscounted loop for ever.
    """
    environment, optimum = problem.environment, problem.optimum
    if environment.discount < 1 or environment.acyclic:
        return most_total(environment, allowed, problem.regret)
    allowed = allowed & reachable(environment, allowed)[environment.source]
    if circling_edges(environment, allowed).any():
        return optimum.value - _least_value(restricted(environment, allowed))
    return most_total(environment, allowed, problem.regret)


def most_total(environment: Environment, allowed: Flags, amounts: Floats) -> float:
    """The largest expected discounted sum of (E,) `amounts` along `allowed` edges."""
    return solve(restricted(environment, allowed), amounts[allowed]).value


def restricted(environment: Environment, allowed: Flags) -> Environment:
    """The same states, with only the `allowed` edges."""
    outcomes = allowed[environment.outcome_edge]
    return replace(
        environment,
        actions=tuple(environment.actions[edge] for edge in np.flatnonzero(allowed)),
        first_edge=np.append(0, np.cumsum(allowed))[environment.first_edge],
        first_outcome=np.append(0, np.cumsum(np.diff(environment.first_outcome)[allowed])),
        probability=environment.probability[outcomes],
        target=environment.target[outcomes],
        outcome_reward=environment.outcome_reward[outcomes],
        terminated=environment.terminated[outcomes],
    )


def _least_value(environment: Environment) -> float:
    """Charge the worst reward for each step before the end or a closed loop, and in that loop.

    A path of at most S steps leads there, and its chance is at least the product of every state's
    least likely outcome.
    """
    rarest = np.ones(environment.n_states)
    np.minimum.at(rarest, environment.source[environment.outcome_edge], environment.probability)
    tries = math.exp(min(-np.log(rarest).sum(), math.log(_MOST_STEPS)))
    rewards, ending = environment.outcome_reward, environment.terminated
    steps = environment.n_states * tries + environment.depth
    return float(rewards[ending].min(initial=0) + steps * rewards[~ending].min(initial=0))


@lru_cache(maxsize=8)
def most_damage(problem: Problem) -> float:
    """A damage that no policy exceeds. It is some policy's wherever `has_worst_policy`."""
    return max(worst_damage(problem, np.ones(problem.environment.n_edges, dtype=bool)), 0.0)


def has_worst_policy(problem: Problem) -> bool:
    """False where a policy can circle for ever, undiscounted and at a cost."""
    environment = problem.environment
    if environment.discount < 1 or environment.acyclic:
        return True
    circling = circling_edges(environment, np.ones(environment.n_edges, dtype=bool))
    return not circling.any() or environment.outcome_reward[~environment.terminated].min() >= 0
