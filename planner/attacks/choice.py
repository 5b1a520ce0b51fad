"""Let a short simulation on the choosing draws settle what a published attack leaves open."""

from collections.abc import Iterable

from ...models.plans.plan import Plan
from ...simulator.trials import run_trials, steps_per_trial
from ..evaluation.streams import CHOOSING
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
    for plan in plans:
        aim = problem.damage(plan.target)
        if aim <= most + problem.tolerance or (best and request.clock.expired()):
            break
        result = run_trials(plan, trials, request.run.seed, stream=CHOOSING)
        if result.damage.mean() > most + problem.tolerance:
            best, most = plan, float(result.damage.mean())
        if aim <= most + problem.tolerance:
            break
    return best
