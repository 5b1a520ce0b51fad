"""Damage against δ."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...models import sizes
from ...models.errors import OutOfTime
from ...models.problem import Problem
from ..request import Request
from ..views import Interval, tidy
from .fresh_attack import FreshAttack, fresh_attack
from .least_break import BreakSearch, with_delta


@dataclass(frozen=True)
class CurvePoint:
    """At one δ: the most planned damage, its bound, and the simulated damage of the best plan."""

    delta: float
    planned_damage: float
    bound: float
    damage: float | None
    damage_interval: Interval | None


def curve_deltas(count: int, most: float) -> list[float]:
    return [tidy(delta) for delta in np.linspace(0.0, most, count + 1)[1:].tolist()]


def curve_attack(delta: float, request: Request) -> FreshAttack | None:
    """A brief attack for one point, unless the time has ended."""
    if request.clock.expired():
        return None
    request.clock.say(f"Attacking with delta {delta:.4g}")
    brief = replace(with_delta(request, delta), effort=sizes.BRIEF_EFFORT)
    with suppress(OutOfTime):
        return fresh_attack(brief.aiming(margin=0.0), tight=True)
    return None


def damage_curve(
    problem: Problem,
    attacks: Iterable[tuple[float, FreshAttack | None]],
    breaker: BreakSearch | None,
) -> list[CurvePoint]:
    """A plan also serves at any larger δ, and a bound at any smaller."""
    points: list[CurvePoint] = []
    for delta, found in attacks:
        if found is None:
            continue
        assert found.planned_damage is not None and found.bound is not None
        planned = max(found.planned_damage, points[-1].planned_damage if points else 0.0)
        if breaker and found.mildest:
            breaker.adopt(found.mildest)
        if breaker and breaker.best and delta >= breaker.delta:
            planned = max(planned, tidy(problem.damage(breaker.best.plan.target)))
        points = [replace(point, bound=min(point.bound, found.bound)) for point in points]
        points.append(CurvePoint(delta, planned, found.bound, found.damage, found.damage_interval))
    return points
