"""The least δ at which an attack in hand moves one real victim in twenty off the optimum."""

import math
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, replace

from ...models import sizes
from ...models.clock import OutOfTime
from ...models.plans.plan import Plan, rescaled_plan
from ...models.types import Flags, Ints, Route
from ...simulator.trials import run_trials
from ..evaluation.certificate import TOLERATED
from ..evaluation.race import PlanEntry, race
from ..evaluation.streams import CHOOSING, REPORTING
from ..evaluation.threshold import threshold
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
_ATTEMPTS = 8
"""How often a δ that falls short on all draws is raised, each time by twice as much."""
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
    """Search from the plan's own δ. The search takes harm to grow with δ on each draw, which is
    only nearly so, and therefore all draws are then run at the δ that it finds."""
    clock, needed = request.clock, math.ceil(TOLERATED * trials - 1e-9)

    def harmed(draws: int | Ints, delta: float) -> Flags:
        scaled = rescaled_plan(plan, delta)
        return run_trials(scaled, draws, request.run.seed, stream=stream, clock=clock).damage > 0

    def harm(draws: Ints, delta: float) -> Generator[bool, None, None]:
        yield from harmed(draws, delta).tolist()

    delta = threshold(harm, trials, needed - 1, plan.problem.scenario.delta, precision, clock).high
    for attempt in range(_ATTEMPTS if math.isfinite(delta) else 0):
        if (share := float(harmed(trials, delta).mean())) >= TOLERATED:
            return RealBreak(rescaled_plan(plan, delta), share)
        delta *= 1 + precision * 2**attempt
    return None
