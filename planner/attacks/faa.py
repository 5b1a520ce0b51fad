"""The Fast Adaptive Attack (Zhang, Ma, Singla and Zhu, 2020), which reads the victim's table."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from ...models.environment import Environment
from ...models.greedy import greedy_policy
from ...models.plans.plan import Plan, idle_plan, steady_plan
from ...models.plans.rules import Adaptive
from ...models.types import Floats, Ints, Route
from ..evaluation.endings import whole_target
from ..request import Request
from .base import Attack, Brief, NotApplicable
from .baselines import fair_targets
from .choice import most_damaging

MAX_GOAL_STATES = 5_000_000
"""The most target states × states."""
_LEADS = (0.1, 0.03, 0.3, 0.01, 0.6, 1.0, 2.0, 4.0, 10.0)
"""The values of η that are tried, in units of δ. The first stands where nothing is simulated."""
_TRIALS, _STEPS = 200, 4_000_000
"""The most victims and steps on which each setting is tried."""


def faa_plan(request: Request, target: Route) -> Plan:
    """The attack on `target`, with the lead η that does most damage on the choosing draws.

    It does nothing if its own target is optimal, since it could then only help the victim.
    """
    problem, environment = request.problem, request.problem.environment
    edges = np.array(target, dtype=np.int64)
    edges = edges[environment.degree[environment.source[edges]] > 1]
    if not problem.damage(target) and request.target is None:
        return idle_plan(problem, target)
    if len(edges) * environment.n_states > MAX_GOAL_STATES:
        raise NotApplicable(f"only for at most {MAX_GOAL_STATES:,} target states × states")
    goals, wanted = _navigation(environment, edges)
    scale = problem.scenario.delta or problem.unit
    plans = [steady_plan(problem, Adaptive(goals, wanted, x * scale), target) for x in _LEADS]
    return most_damaging(request, plans, _TRIALS, _STEPS) or plans[0]


def _navigation(environment: Environment, edges: Ints) -> tuple[Route, Ints]:
    """The target edges, farthest first, and the (n, S) policy wanted while each is active."""
    size = environment.n_states + 1
    moves = csr_array(
        (
            environment.probability,
            (environment.source[environment.outcome_edge], environment.onward),
        ),
        shape=(size, size),
    )
    starts = np.flatnonzero(environment.start)
    distance = csgraph.dijkstra(moves, indices=starts, unweighted=True, min_only=True)
    edges = edges[np.lexsort((edges, distance[environment.source[edges]]))[::-1]]
    states = environment.source[edges]
    hops = csgraph.dijkstra(moves.T, indices=states, unweighted=True)
    wanted = np.array([_towards(environment, row) for row in hops])
    for goal, (state, edge) in enumerate(zip(states, edges, strict=True)):
        wanted[goal:, state] = edge
    return tuple(edges.tolist()), wanted


def _towards(environment: Environment, hops: Floats) -> Ints:
    """(S,) the edge after which the fewest (S + 1,) `hops` remain on average, or -1 with no way."""
    reachable = np.isfinite(hops)
    hops = np.where(reachable, hops, 2 * hops[reachable].max() + 1)
    policy = greedy_policy(environment, -environment.over_outcomes(hops[environment.onward]))
    return np.where(reachable[:-1], policy, -1)


def best_faa_plan(brief: Brief) -> Plan:
    """The attack on the target that serves it best: the planner's, or one within its own reach."""
    request, problem = brief.request, brief.request.problem
    if problem.scenario.kind.model is None:
        raise NotApplicable("only for q-learning and average, whose tables it can read")
    targets = fair_targets(request)
    if request.target is None:
        targets.append(whole_target(brief.searched(None)))
    request = request.on(brief.clock())
    harmful = sorted(dict.fromkeys(filter(None, targets)), key=problem.damage, reverse=True)
    plans = (faa_plan(request, target) for target in harmful)
    return most_damaging(request, plans, _TRIALS, _STEPS) or idle_plan(problem)


FAA = Attack(best_faa_plan, reads_table=True)
