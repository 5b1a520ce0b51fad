"""Let a short simulation on the choosing draws settle what a published attack leaves open."""

from collections.abc import Iterable

from ...models.plans.plan import Plan
from ...simulator.trials import steps_per_trial
from ..evaluation.race import PlanEntry, race
from ..request import Request

_LEAST_TRIALS = 4


def most_damaging(request: Request, plans: Iterable[Plan], trials: int, steps: int) -> Plan | None:
    """The first of the best of `plans`, whose targets go from the lowest upward.

    Each gets up to `trials` victims and about `steps` steps. With no simulation, the first wins.
    """
    problem = request.problem
    trials = min(trials, int(steps / steps_per_trial(problem)))
    if not request.run.trials or trials < _LEAST_TRIALS:
        return next(iter(plans), None)
    best, most = None, -1.0
    for place, plan in enumerate(plans):
        aim = problem.damage(plan.target)
        if aim <= most + problem.tolerance or (best and request.clock.expired()):
            break
        entry = PlanEntry(plan, place)
        best = race(request, [best, entry], 1, trials) if best else entry
        if aim <= (most := best.outcomes(request, trials)[0].mean()) + problem.tolerance:
            break
    return best and best.plan
