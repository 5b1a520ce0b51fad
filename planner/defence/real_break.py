"""The least δ at which an attack in hand moves one real victim in twenty off the optimum."""

import math
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, replace

from ...models import sizes
from ...models.clock import Clock, OutOfTime
from ...models.plans.plan import Plan, rescaled_plan
from ...models.types import Flags, Ints, Route
from ...simulator.trials import run_trials
from ..evaluation.certificate import TOLERATED
from ..evaluation.race import PlanEntry, race
from ..evaluation.streams import CHOOSING, REPORTING
from ..evaluation.threshold import bracket, threshold
from ..goal import Goal
from ..request import Request
from ..search.luck import first_plans, steered
from ..search.strategies import find_plans
from .least_break import with_delta

_ROUNDS = 3
"""How often the attack is planned anew, for the δ that the last one needed."""
_NEAR = 0.3
"""Where δ has moved by less than this share since the last round, its target is kept."""
_PRECISION = 0.01
_LEVEL = 1.15
"""A share within this factor of one in twenty is as near to it as 1,000 draws can tell."""
_LEAST_TRIALS = 100
"""A run that the time cuts short counts only with so many."""
_CHOOSING_TRIALS = 300


@dataclass(frozen=True)
class RealBreak:
    """On the reporting draws, `plan` leaves the `share` of victims off the optimum."""

    plan: Plan
    share: float

    @property
    def delta(self) -> float:
        return self.plan.problem.scenario.delta


def real_break(request: Request, guess: float, known: Plan | None) -> RealBreak | None:
    """Alternate between planning for a δ, and finding the least δ at which that plan will do.

    `known` is a plan that breaks the mean-field victim.
    """
    request = replace(request, goal=Goal(simulated=True, counts_victims=True))
    trials = min(request.run.trials, _CHOOSING_TRIALS)
    best, delta, planned_for = None, guess, guess
    with suppress(OutOfTime):
        for _ in range(_ROUNDS):
            asked = with_delta(request, delta)
            settled = best and abs(math.log(delta / planned_for)) < _NEAR
            plans = [
                *_plans(asked, best.plan.target if best and settled else None),
                *(rescaled_plan(p, delta) for p in (best and best.plan, known) if p),
            ]
            if not plans:
                break
            winner = race(asked, [PlanEntry(plan) for plan in plans], 3).plan
            found = _least(request, winner, trials, CHOOSING, 0.05)
            if found is None or (best and found.delta > 0.95 * best.delta):
                best = best or found
                break
            best, delta, planned_for = found, found.delta * 1.05, delta
        return best and _least(request, best.plan, request.run.trials, REPORTING, _PRECISION)
    return None


def _plans(request: Request, target: Route | None) -> list[Plan]:
    if not request.problem.environment.is_dag:
        found = find_plans(replace(request, effort=sizes.BRIEF_EFFORT))
        return [candidate.plan for candidate in found.candidates[1:]]
    starts = first_plans(request.aiming(target=target))
    return [*(start.plan for start in starts), *steered(request, starts)]


def _least(
    request: Request, plan: Plan, trials: int, stream: int, precision: float
) -> RealBreak | None:
    """Search from the plan's own δ. The quick search takes harm to grow with δ on each draw, which
    feedback can upset. So it gives only a guess, from which runs of all the draws go on."""
    quick, seed, breaks = request.clock.part(0.5), request.run.seed, list[RealBreak]()

    def harmed(scaled: Plan, draws: int | Ints, clock: Clock) -> Flags:
        return run_trials(scaled, draws, seed, stream=stream, clock=clock).damage > 0

    def harm(draws: Ints, delta: float) -> Generator[bool, None, None]:
        yield from harmed(rescaled_plan(plan, delta), draws, quick).tolist()

    def holds(delta: float) -> bool:
        if breaks and breaks[-1].share < _LEVEL * TOLERATED:
            return True
        scaled = rescaled_plan(plan, delta)
        flags = harmed(scaled, trials, request.clock)
        share = float(flags.mean())
        if share < TOLERATED or len(flags) < min(trials, _LEAST_TRIALS):
            return True
        breaks.append(RealBreak(scaled, share))
        return False

    allowed, first = math.ceil(TOLERATED * trials - 1e-9) - 1, plan.problem.scenario.delta
    low, high = threshold(harm, trials, allowed, first, precision, quick)
    if math.isfinite(high) or quick.ran_out:
        guess = high if math.isfinite(high) else low or first
        bracket(holds, guess, math.inf, precision, request.clock, 1 + precision)
    return breaks[-1] if breaks else None
