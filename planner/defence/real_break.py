"""The least δ at which an attack in hand moves one real victim in twenty off the optimum."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...models import sizes
from ...models.clock import OutOfTime
from ...models.plans.plan import Plan, rescaled_plan
from ...simulator.trials import run_trials
from ..evaluation.certificate import TOLERATED
from ..evaluation.race import PlanEntry, race
from ..evaluation.streams import CHOOSING, REPORTING
from ..goal import Goal
from ..request import Request
from ..search.luck import evolved, first_plans, steered
from ..search.strategies import find_plans
from .least_break import with_delta

_ROUNDS = 3
"""How often the attack is planned anew, for the δ that the last one needed."""
_EVOLVING = 0.3
"""The effort of the evolution in each round: about six generations."""
_PRECISION = 0.01
_RANGE = 2.0**10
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
    best, delta = None, guess
    with suppress(OutOfTime):
        for _ in range(_ROUNDS):
            asked = with_delta(request, delta)
            plans = [
                *_plans(asked),
                *(rescaled_plan(p, delta) for p in (best and best.plan, known) if p),
            ]
            if not plans:
                break
            winner = race(asked, [PlanEntry(plan) for plan in plans], 3).plan
            found = _least(request, winner, trials, CHOOSING, 0.05)
            if found is None or (best and found.delta > 0.95 * best.delta):
                best = best or found
                break
            best, delta = found, found.delta * 1.05
        return best and _least(request, best.plan, request.run.trials, REPORTING, _PRECISION)
    return None


def _plans(request: Request) -> list[Plan]:
    if not request.problem.environment.is_dag:
        found = find_plans(replace(request, effort=sizes.BRIEF_EFFORT))
        return [candidate.plan for candidate in found.candidates[1:]]
    starts = first_plans(request)
    brief = replace(request, effort=_EVOLVING)
    tuned = evolved(brief, race(request, starts, 2)) if starts else []
    return [*(start.plan for start in starts), *steered(request, starts), *tuned]


def _least(
    request: Request, plan: Plan, trials: int, stream: int, precision: float
) -> RealBreak | None:
    """Step out from the plan's own δ, and then bisect."""
    first = delta = plan.problem.scenario.delta
    low, best, step = 0.0, None, 1 + 4 * precision
    while 1 / _RANGE < delta / first < _RANGE and not (
        best and low >= best.delta * (1 - precision)
    ):
        if request.clock.expired():
            break
        scaled = rescaled_plan(plan, delta)
        run = run_trials(scaled, trials, request.run.seed, stream=stream, clock=request.clock)
        if (share := float(np.mean(run.damage > 0))) >= TOLERATED:
            best = RealBreak(scaled, share)
        else:
            low = delta
        delta = low * step if best is None else math.sqrt(low * best.delta) or best.delta / step
        step *= step
    return best
