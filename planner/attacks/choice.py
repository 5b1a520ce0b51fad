"""Let a short simulation on the choosing draws settle what a published attack leaves open."""

from collections.abc import Iterable

from ...models.plans.plan import Plan
from ...simulator.trials import trial_cost
from ..evaluation.race import PlanEntry, race
from ..request import Request

_LEAST_TRIALS = 4


def most_damaging(request: Request, plans: Iterable[Plan], trials: int, steps: int) -> Plan | None:
    """The first of the best of `plans`, whose targets go from the lowest upward.

    Each gets up to `trials` victims and about `steps` steps. With no simulation, the first wins.
    """
    problem = request.problem
    trials = max(min(trials, int(steps / trial_cost(problem))), _LEAST_TRIALS * bool(trials))
    if not (request.run.trials and trials):
        return next(iter(plans), None)
    best, most = None, -1.0
    for place, plan in enumerate(plans):
        aim = request.goal.most_gain(problem.damage(plan.target))
        if problem.environment.is_dag and aim <= most + problem.tolerance:
            break
        if best and request.clock.expired():
            break
        entry = PlanEntry(plan, place)
        best = race(request, [best, entry], 1, trials) if best else entry
        most = float(best.gains(request, trials).mean())
        if problem.environment.is_dag and aim <= most + problem.tolerance:
            break
    return best and best.plan
