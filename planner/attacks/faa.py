"""The Fast Adaptive Attack (Zhang, Ma, Singla and Zhu, 2020), which reads the victim's table."""

import numpy as np
from scipy import sparse

from ...models.environment import Environment
from ...models.greedy import greedy_policy
from ...models.plans.plan import Plan, idle_plan, steady_plan
from ...models.plans.rules import Adaptive
from ...models.types import Floats, Ints, Route
from ...simulator.trials import trial_cost
from ..evaluation.endings import whole_target
from ..evaluation.race import PlanEntry, race
from ..request import Request
from .base import Attack, Brief, NotApplicable
from .baselines import fair_targets

MAX_GOAL_STATES = 5_000_000
"""The most target states × states."""
_LEADS = (0.1, 0.03, 0.3, 0.01, 0.6, 1.0, 2.0, 4.0, 10.0)
"""The values of η that are tried, in units of δ. The first stands where nothing is simulated."""
_FIRST_ROUND, _STEPS = (4, 50), 8_000_000
"""The least and the most victims for each setting in a race's first round, and its steps in all."""


def faa_plan(request: Request, *targets: Route) -> Plan:
    """The attack with the target and the lead η that do best on the choosing draws."""
    plans = [plan for target in targets for plan in _plans(request, target)]
    if not (plans and request.run.trials):
        return plans[0] if plans else idle_plan(request.problem)
    first = int(np.clip(_STEPS / trial_cost(request.problem) / len(plans), *_FIRST_ROUND))
    return race(request, [PlanEntry(plan, n) for n, plan in enumerate(plans)], 4, first).plan


def _plans(request: Request, target: Route) -> list[Plan]:
    """One for each η. An optimal target that nobody asked for could only help the victim."""
    problem, environment = request.problem, request.problem.environment
    edges = np.array(target, dtype=np.int64)
    edges = edges[environment.degree[environment.source[edges]] > 1]
    if not problem.damage(target) and request.target is None:
        return []
    if len(edges) * environment.n_states > MAX_GOAL_STATES:
        raise NotApplicable(f"only for at most {MAX_GOAL_STATES:,} target states × states")
    goals, wanted = _navigation(environment, edges)
    scale = problem.scenario.delta or problem.unit
    return [steady_plan(problem, Adaptive(goals, wanted, x * scale), target) for x in _LEADS]


def _navigation(environment: Environment, edges: Ints) -> tuple[Route, Ints]:
    """The target edges, farthest first, and the (n, S) policy wanted while each is active."""
    size = environment.n_states + 1
    moves = sparse.csr_array(
        (
            environment.probability,
            (environment.source[environment.outcome_edge], environment.onward),
        ),
        shape=(size, size),
    )
    starts = np.flatnonzero(environment.start)
    distance = sparse.csgraph.dijkstra(moves, indices=starts, unweighted=True, min_only=True)
    edges = edges[np.lexsort((edges, distance[environment.source[edges]]))[::-1]]
    states = environment.source[edges]
    hops = sparse.csgraph.dijkstra(moves.T, indices=states, unweighted=True)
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
    return faa_plan(request, *harmful)


FAA = Attack(best_faa_plan, reads_table=True)
