"""Enclose the mean-field victim's radius between a proof and a break."""

from dataclasses import replace

from ...models import sizes
from ...solvers.bounds.worst_policy import most_damage
from ..request import Request
from ..search.strategies import find_plans
from .exact_radius import exact_radius
from .least_break import TIE, BreakSearch, with_delta
from .proved_radius import ProvedRadius, proved_radius

AGREEMENT = 0.01
"""The relative gap within which the two count as one."""


def first_break(request: Request) -> tuple[BreakSearch, ProvedRadius | None]:
    """The least break by simple schedules, and its proof where an exact program applies."""
    request.clock.say("Searching for the least delta that breaks the victim")
    breaker = BreakSearch(request.part(0.75))
    breaker.try_near_routes()
    if not (safe := exact_radius(request, breaker)):
        breaker.polish()
    return breaker, safe


def close_in(breaker: BreakSearch, request: Request) -> ProvedRadius:
    """Lower the break by the planner's search, and raise the proof."""
    breaker.go_on(request.clock.part(0.75))
    _search_below(replace(request.part(0.5), goal=TIE, effort=sizes.BRIEF_EFFORT), breaker)
    request.clock.say("Bounding the mean-field radius")
    steps = 6 if request.problem.scenario.episodes else 12
    return proved_radius(request, ProvedRadius(), breaker.delta, breaker.scale, steps)


def _search_below(request: Request, breaker: BreakSearch) -> None:
    """Run the planner ever further under the best break and, once it fails, bisect.

    Against a random victim it is quick and exact, and so gets more rounds.
    """
    failed, step = 0.0, AGREEMENT / 2
    for _ in range(4 if request.problem.scenario.episodes else 16):
        if not breaker.best or failed >= breaker.delta * (1 - AGREEMENT / 2):
            return
        if request.clock.expired():
            return
        delta = max(breaker.delta * (1 - step), (failed + breaker.delta) / 2)
        found = find_plans(with_delta(request, delta)).best
        if found.damage:
            breaker.adopt(replace(found.plan, target=found.run.route))
            step *= 6
        else:
            failed = delta


def unbreakable(request: Request) -> bool:
    """Whether the adversary can change no reward, or every policy is optimal."""
    problem = request.problem
    if not problem.scenario.p or not problem.corruptible.any():
        return True
    return most_damage(problem) <= problem.tolerance
