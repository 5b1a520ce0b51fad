"""Plans for an environment with chance or loops, where targets and phases are policies.

A hill climb over policies finds plans for any such environment. Where the size allows, the
policies that it met then go to the schedule LP, which can hold thinner margins and longer
sequences of stalls.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ....models.plans.plan import Phase
from ....models.types import Ints, Route
from ....models.values import greedy_policy
from ...request import Request
from ..candidates import Candidate, certify
from ..findings import Findings
from ..routes.small_dag import stalling_findings
from .attempts import Attempt
from .harm import blame, decisive, few_routes, worst_within
from .hill_climb import PolicySearch

_POOL, _MOST_REPLAYS = 3, 12
_ROUTES = 32
_SEQUENCED_EDGES, _LOOP_LP_EDGES = 250, 160
"""The most edges for the search over sequences, and for the LP where there are loops."""
_NEAR = 0.95
"""A plan with this share of the best score is as good, if the mean-field run bears it out."""


def policy_findings(request: Request) -> Findings:
    """Verified plans, for the request's target or else for the most damage."""
    environment = request.problem.environment
    sequenced = environment.acyclic and environment.n_edges <= _SEQUENCED_EDGES
    own = replace(request, effort=request.effort * (0.5 if sequenced else 1.0))
    search = PolicySearch(own.part(0.5 if sequenced else 0.85))
    search.run()
    findings = Findings(_pool(request, search))
    if search.finished or request.clock.expired():
        return findings
    attempts = search.best()
    if sequenced:
        return findings + stalling_findings(own, _routes(request, attempts), np.inf)
    if environment.n_edges <= _LOOP_LP_EDGES:
        findings += Findings(_by_lp(request, attempts, findings))
    return findings


def _pool(request: Request, search: PolicySearch) -> tuple[Candidate, ...]:
    """The best attempts that have a target, within the margin and the phases allowed.

    Where real victims are hurt and the mean-field one is not, a plan has no target worth showing,
    so it is offered only if it is clearly better.
    """
    borne_out: list[Candidate] = []
    others: list[tuple[float, Candidate]] = []
    top = 0.0
    attempts = (attempt for attempt in search.best() if attempt.aim and not attempt.too_narrow)
    for attempt in islice(attempts, _MOST_REPLAYS):
        if len(borne_out) == _POOL or ((borne_out or others) and request.clock.expired()):
            break
        candidate, score = attempt.candidate(), search.scores[attempt]
        if candidate is None or len(candidate.plan.phases) > request.max_phases:
            continue
        if request.target is not None or candidate.damage > score / 2:
            borne_out.append(candidate)
            top = max(top, score)
        else:
            others.append((score, candidate))
    better = [candidate for score, candidate in others if _NEAR * score > top]
    return (*better[:_POOL], *borne_out)


def _routes(request: Request, attempts: Sequence[Attempt]) -> list[Route]:
    """Targets and stalls: all policies if they are few, or else those near what the attempts
    reached. No route contains another, since there could be no switch between the two."""
    problem, environment = request.problem, request.problem.environment
    offered = few_routes(environment, _ROUTES)
    if offered is None:
        tables = [attempt.seen[1][-1] for attempt in (*attempts[:3], attempts[-1])]
        reaches = problem.unit * np.array([0.0, 0.1, 0.25, 0.5, 1.0, 2.0])
        policies = [worst_within(problem, q, reach) for q in tables for reach in reaches]
        offered = [problem.optimal_route, *map(environment.route, policies)]
    routes = [request.target] if request.target else []
    for route in offered:
        if not any(set(route) <= set(other) or set(other) <= set(route) for other in routes):
            routes.append(route)
    return routes


def _by_lp(
    request: Request, attempts: Sequence[Attempt], findings: Findings
) -> tuple[Candidate, ...]:
    """Refit the schedules that promised more than was verified, since they missed the margin."""
    problem = request.problem
    if findings.candidates and (request.simulates or request.target):
        return ()
    environment, wanted = problem.environment, {}
    for attempt in attempts[:1] if request.target or request.simulates else attempts:
        policy = greedy_policy(environment, attempt.seen[1][-1])
        if request.target or problem.damage(environment.route(policy)) > findings.reached:
            wanted.setdefault(request.target or decisive(blame(problem, policy)), attempt)
        if len(wanted) >= max(2, _LOOP_LP_EDGES // environment.n_edges) or request.clock.expired():
            break
    fits = (_refitted(request, attempt, target) for target, attempt in wanted.items() if target)
    return tuple(filter(None, fits))


def _refitted(request: Request, attempt: Attempt, target: Route) -> Candidate | None:
    """One phase on `target`, with the other states as they were under the attempt."""
    problem = request.problem

    def expected(episode: int) -> Ints:
        q = attempt.seen[1][np.searchsorted(attempt.plan.ends, episode)]
        return greedy_policy(problem.environment, q)

    return certify(request, [Phase(target, problem.scenario.episodes)], "lp", expected)
