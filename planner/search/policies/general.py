"""Plans for an environment with chance or loops, where targets and phases are policies.

A hill climb over policies finds plans for any such environment. Where the size allows, the
policies that it met then go to the schedule LP, which can hold thinner margins and longer
sequences of stalls.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from ....models import sizes
from ....models.errors import OutOfTime
from ....models.greedy import greedy_policy
from ....models.plans.plan import Phase
from ....models.types import Ints, Route
from ...request import Request
from ..candidates import Candidate, certify
from ..choice import admissible
from ..findings import Findings
from ..near_routes import near_routes
from .attempts import Attempt
from .harm import blame, decisive, few_routes, worst_within
from .hill_climb import PolicySearch

_POOL, _MOST_REPLAYS = 3, 12
_ROUTES = 32
_BEFORE_REPLAYS = 0.9
"""The share of the time for the climb, which leaves some for verifying what it finds."""
_NEAREST, _FAR = 2, 1.5
"""So many policies share one more climb's effort, if they would do so many times its damage."""
_NEAR = 0.95
"""A plan with this share of the best score is as good, if the mean-field run bears it out."""


def climb_policies(request: Request, findings: Findings) -> None:
    """Add the best plans of the hill climb, and offer its policies to the search over sequences."""
    search = findings.search(PolicySearch) or findings.keep(PolicySearch(request))
    with suppress(OutOfTime):
        search.run(request.clock.part(_BEFORE_REPLAYS))
    findings.add(*_pool(request, search))
    if request.problem.environment.acyclic and (request.by_lp or not search.finished):
        findings.routes = _routes(request, search.best())


def climb_to_nearest(request: Request, findings: Findings) -> None:
    """Climb toward each of the nearest policies, if it would do far more than has been found.

    Near the δ that breaks a victim most attempts do no damage, and so show no way up. With a target
    they do, by its lead.
    """
    problem, earlier = request.problem, findings.search(PolicySearch)
    reached = max(earlier.scores.values()) if earlier else 0.0
    for _, route in near_routes(problem)[:_NEAREST]:
        target = decisive(blame(problem, problem.policy(route)))
        if target and problem.damage(route) > _FAR * reached and not request.clock.expired():
            aimed = replace(request, effort=request.effort / _NEAREST).aiming(target=target)
            search = PolicySearch(aimed)
            search.run(request.clock)
            findings.add(*_pool(aimed, search))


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
        candidate, score = attempt.candidate, search.scores[attempt]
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


def refit(request: Request, findings: Findings) -> None:
    """Fit by the LP the policies that promised more than was verified by the margin."""
    problem, search = request.problem, findings.search(PolicySearch)
    met = [c.damage for c in findings.candidates if admissible(request, c)]
    if search is None or (request.target and met):
        return
    environment, wanted = problem.environment, {}
    for attempt in search.best():
        policy = greedy_policy(environment, attempt.seen[1][-1])
        if request.target or problem.damage(environment.route(policy)) > max(met):
            wanted.setdefault(request.target or decisive(blame(problem, policy)), attempt)
        most = 1 if request.target else max(2, sizes.LOOP_LP_EDGES // environment.n_edges)
        if len(wanted) >= most or request.clock.expired():
            break
    for target, attempt in wanted.items():
        findings.add(_refitted(request, attempt, target) if target else None)


def _refitted(request: Request, attempt: Attempt, target: Route) -> Candidate | None:
    """One phase on `target`, with the other states as they were under the attempt."""
    problem = request.problem

    def expected(episode: int) -> Ints:
        q = attempt.seen[1][np.searchsorted(attempt.plan.ends, episode)]
        return greedy_policy(problem.environment, q)

    return certify(request, [Phase(target, problem.scenario.episodes)], expected, request.cushion)
