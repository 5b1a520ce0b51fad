"""The least δ at which an attack in hand moves one real victim in twenty off the optimum."""

import math
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, replace

from ...models import sizes
from ...models.errors import OutOfTime
from ...models.plans.plan import Plan, rescaled_plan
from ...models.problem import Problem
from ...models.types import Flags, Ints, Route
from ...simulator.trials import run_trials
from ..evaluation.certificate import TOLERATED
from ..evaluation.measures import share_harmed
from ..evaluation.race import PlanEntry, race
from ..evaluation.streams import CHOOSING, REPORTING
from ..evaluation.threshold import bracket, threshold
from ..goal import Goal
from ..request import Request
from ..search.luck import first_plans, steered
from ..search.strategies import find_plans
from .least_break import with_delta

_LUCKY = 0.8
"""Real victims break at about this share of the δ that the mean-field one needs."""
_ROUNDS = 3
"""How often the attack is planned anew, for the δ that the last one needed."""
_NEAR = 0.3
"""Where δ has moved by less than this share since the last round, its target is kept."""
_RISE = 2.0
"""Where no scaling of a plan breaks the victim, as when it only uses up a total sooner, the next is
made for so many times the δ."""
_UNDERCUTS, _APART, _NEARER = 2, 1.08, 1 / 3
"""So many searches try to close a gap of over this factor to the mean-field break. Each takes a δ
this far up the gap, since a small margin wins one real victim in twenty."""
_CLEAR = 2 * TOLERATED
"""A share that fresh draws will hardly bring under one in twenty."""
_PRECISION = 0.01
_LEVEL = 1.15
"""A share within this factor of one in twenty is as near to it as 1,000 draws can tell."""
_CHOOSING_TRIALS = 300
_CHOOSING_TIME, _PLANNING_TIME = 0.65, 0.6
"""The shares of the time for choosing a plan, and within a round for making one. A plan counts only
once its δ has been found on the reporting draws."""


@dataclass(frozen=True)
class RealBreak:
    """On the reporting draws, `plan` leaves the `share` of victims off the optimum."""

    plan: Plan
    share: float

    @property
    def delta(self) -> float:
        return self.plan.problem.scenario.delta


def real_break(request: Request, known: Plan | None) -> RealBreak | None:
    """`known` is a plan that breaks the mean-field victim."""
    request = replace(request, goal=Goal(simulated=True, counts_victims=True))
    trials, choosing = min(request.run.trials, _CHOOSING_TRIALS), request.part(_CHOOSING_TIME)
    with suppress(OutOfTime):
        best = _replanned(choosing, _first_guess(request.problem, known), known, trials)
        if best and known:
            best = _undercut(choosing, best, known.problem.scenario.delta, trials)
        return best and _least(request, best.plan, request.run.trials, REPORTING, _PRECISION)
    return None


def _first_guess(problem: Problem, known: Plan | None) -> float:
    """Under a limit on the run it is too high, since plans then scale down but seldom up."""
    if known is None:
        return _LUCKY * (problem.unit / (problem.scenario.p or 1))
    return (_APART if problem.budget.limits else _LUCKY) * known.problem.scenario.delta


def _replanned(request: Request, delta: float, known: Plan | None, trials: int) -> RealBreak | None:
    """Alternate between planning for a δ, and finding the least δ at which that plan will do."""
    best, planned_for = None, delta
    for _ in range(_ROUNDS):
        asked = with_delta(request.part(_PLANNING_TIME), delta)
        settled = best and abs(math.log(delta / planned_for)) < _NEAR
        plans = [
            *_plans(asked, best.plan.target if best and settled else None),
            *(rescaled_plan(p, delta) for p in (best and best.plan, known) if p),
        ]
        found = _least(request, _best(asked, plans), trials, CHOOSING, 0.05) if plans else None
        if found and not (best and found.delta > 0.95 * best.delta):
            best, delta, planned_for = found, found.delta * 1.05, delta
        elif best or request.clock.expired():
            break
        else:
            delta *= _RISE
    return best


def lowered(request: Request, real: RealBreak | None, others: list[RealBreak]) -> RealBreak | None:
    """`real`, unless one of the `others`, which were made for damage, breaks the victim on less."""
    breaks = [found for found in (real, *others) if found and found.share >= TOLERATED]
    least = min(breaks, key=lambda found: found.delta, default=None)
    if least and least is not real:
        with suppress(OutOfTime):
            scaled = _least(request, least.plan, request.run.trials, REPORTING, _PRECISION)
            return scaled if scaled and scaled.delta < least.delta else least
    return least


def _plans(request: Request, target: Route | None) -> list[Plan]:
    """The plans for luck spend from the first episode on, so a limit on the run needs a search."""
    dag, plans = request.problem.environment.is_dag, list[Plan]()
    if dag:
        starts = first_plans(request.aiming(target=target))
        plans = [*(start.plan for start in starts), *steered(request, starts)]
    if not dag or request.problem.budget.limits:
        plans += _searched(request)
    return plans


def _searched(request: Request) -> list[Plan]:
    found = find_plans(replace(request, effort=sizes.BRIEF_EFFORT))
    return [candidate.plan for candidate in found.candidates[1:]]


def _best(request: Request, plans: list[Plan]) -> Plan:
    return race(request, [PlanEntry(p) for p in plans], 3).plan


def _undercut(request: Request, best: RealBreak, low: float, trials: int) -> RealBreak:
    """Above the mean-field break at `low`, a schedule with stalls may do with less than luck needs.
    Scaling upsets its timing, so it is searched for at each δ."""
    for _ in range(_UNDERCUTS):
        if best.delta < _APART * low or request.clock.expired():
            break
        delta = low * (best.delta / low) ** _NEARER
        asked = with_delta(request, delta)
        plans = _searched(asked)
        found = _tried(request, _best(asked, plans), trials, CHOOSING) if plans else None
        best, low = (found, low) if found and found.share >= _CLEAR else (best, delta)
    return best


def _tried(request: Request, plan: Plan, trials: int, stream: int) -> RealBreak:
    return RealBreak(plan, share_harmed(_harmed(plan, trials, request, stream), trials))


def _harmed(plan: Plan, draws: int | Ints, request: Request, stream: int) -> Flags:
    return run_trials(plan, draws, request.run.seed, stream=stream, clock=request.clock).damage > 0


def _least(
    request: Request, plan: Plan, trials: int, stream: int, precision: float
) -> RealBreak | None:
    """Search from the plan's own δ. The quick search takes harm to grow with δ on each draw, which
    feedback can upset. So it gives only a guess, from which runs of all the draws go on. A plan
    that is scaled up can also switch too soon, so the guess may be too high, or run dry under a
    limit on the run, where none is made."""
    quick, breaks = request.part(0.5), list[RealBreak]()

    def harm(draws: Ints, delta: float) -> Generator[bool]:
        yield from _harmed(rescaled_plan(plan, delta), draws, quick, stream).tolist()

    def holds(delta: float) -> bool:
        if breaks and breaks[-1].share < _LEVEL * TOLERATED:
            return True
        tried = _tried(request, rescaled_plan(plan, delta), trials, stream)
        if tried.share < TOLERATED:
            return True
        breaks.append(tried)
        return False

    allowed, first = math.ceil(TOLERATED * trials - 1e-9) - 1, plan.problem.scenario.delta
    low = high = first
    if not plan.problem.budget.limits:
        low, high = threshold(harm, trials, allowed, first, precision, quick.clock)
    if math.isfinite(high) or quick.clock.ran_out:
        guess = high if math.isfinite(high) else low or first
        guess = min(guess, first) if len(plan.phases) > 1 else guess
        bracket(holds, guess, precision, request.clock, 1 + precision)
    return breaks[-1] if breaks else None
