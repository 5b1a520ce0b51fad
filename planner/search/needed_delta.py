"""Where no attack was found: about which δ would allow one."""

import math
from contextlib import suppress
from dataclasses import replace

from ...models.errors import OutOfTime
from ..evaluation.race import first_round
from ..request import Request
from .candidates import Candidate
from .choice import choose
from .strategies import find_plans

_EFFORT = 0.05
_RISES, _RISE = 6, 2.0
"""How often δ is raised, and by what factor."""
_CLEAR = 3.0
"""The standard errors by which an attack must beat none."""


def needed_delta(request: Request, idle: Candidate) -> float | None:
    """The least δ tried at which a brief search beats no attack, or None if the time ends first."""
    problem, loss = request.problem, request.problem.regret
    loss = loss[loss > problem.tolerance]
    if not (len(loss) and problem.scenario.p and problem.corruptible.any()):
        return None
    brief = replace(request.on(request.clock.attempt(1.0)), effort=_EFFORT, method="auto")
    # Each of two edges can move by B, so well under half of the least regret there is little hope.
    low, high = max(problem.scenario.delta, float(loss.min()) / (4 * problem.scenario.p)), None
    with suppress(OutOfTime):
        for _ in range(_RISES):
            if _works(brief, idle, _RISE * low):
                high = _RISE * low
                break
            low *= _RISE
        if high and _works(brief, idle, middle := math.sqrt(low * high)):
            high = middle
    return high and float(f"{high:.2g}")


def _works(request: Request, idle: Candidate, delta: float) -> bool:
    if request.clock.expired():
        raise OutOfTime
    request.clock.say(f"No attack was found; trying delta {delta:.3g}")
    request = replace(request, problem=request.problem.changed(delta=delta))
    best = choose(request, find_plans(request).candidates, 1)
    if best is None or not request.goal.simulated:
        return best is not None and best.damage > idle.damage
    ours, theirs = (c.outcomes(request, first_round(request))[0] for c in (best, idle))
    gain = ours[: len(theirs)] - theirs[: len(ours)]
    return bool(gain.mean() > _CLEAR * gain.std() / math.sqrt(len(gain)))
