"""Damage against δ."""

from dataclasses import dataclass, replace

import numpy as np

from ...models import sizes
from ..request import Request
from ..views import Interval, tidy
from .fresh_attack import fresh_attack
from .least_break import BreakSearch, with_delta


@dataclass(frozen=True)
class CurvePoint:
    """At one δ: the most planned damage, its bound, and the simulated damage of the best plan."""

    delta: float
    planned_damage: float
    bound: float
    damage: float | None
    damage_interval: Interval | None


def damage_curve(
    request: Request, count: int, most: float, breaker: BreakSearch | None
) -> list[CurvePoint]:
    """Attack at even steps of δ. A plan also serves at any larger δ, and a bound at any smaller."""
    deltas = np.linspace(0.0, most, count + 1)[1:].tolist()
    points: list[CurvePoint] = []
    for done, delta in enumerate(map(tidy, deltas)):
        if request.clock.expired():
            break
        request.clock.say(f"Attacking with delta {delta:.4g}, {done + 1} of {len(deltas)}")
        share = with_delta(request.part(min(0.9, 1.5 / (len(deltas) - done))), delta)
        found = fresh_attack(
            replace(share, effort=sizes.BRIEF_EFFORT, goal=replace(share.goal, margin=0.0)),
            tight=True,
        )
        assert found.planned_damage is not None and found.bound is not None
        planned = max(found.planned_damage, points[-1].planned_damage if points else 0.0)
        if breaker and found.mildest:
            breaker.adopt(found.mildest)
        if breaker and breaker.best and delta >= breaker.delta:
            planned = max(planned, tidy(request.problem.damage(breaker.best.plan.target)))
        points = [replace(point, bound=min(point.bound, found.bound)) for point in points]
        points.append(CurvePoint(delta, planned, found.bound, found.damage, found.damage_interval))
    return points
