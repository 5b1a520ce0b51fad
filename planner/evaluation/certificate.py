"""Certificates: what no adversary can do to real victims, at 95% confidence.

On each draw of the victim's luck, `simulator.enclosure` gives the edges that can end up greedy
under any attack, and so the most damage on that draw. The docs give the argument.
"""

import math
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np
import scipy

from ...models import sizes
from ...models.clock import Clock
from ...models.errors import OutOfTime
from ...models.problem import Problem
from ...models.types import Floats, Ints
from ...simulator.enclosure.draws import draw_cost, greedy_sets
from ...solvers.bounds.worst_policy import has_worst_policy, most_damage, worst_damage
from ..views import tidy
from .streams import CERTIFYING
from .threshold import threshold

RISK = 0.05
"""The chance that a certificate is wrong."""
TOLERATED = 0.05
"""The share of victims that a safe δ may leave off the optimum."""
_PILOT = 12
"""If so many draws all allow the worst policy, more of them would hardly show anything."""
_OVERDRAFT = 10
"""Where even those would take so many times the work, none is made."""
_MOST_DRAWS, _LEAST_DRAWS = 1000, 60
"""With fewer than 59 draws, no δ could be certified as safe."""
_USEFUL = 0.98
"""A certificate above this share of the worst policy's damage says nothing."""
_STAKES = np.array([0.1, 0.3, 0.6, 0.9, 0.999])
_PRECISION = 0.01
_OVERSHOOT = 1.3
"""An unsafe draw takes about twenty times as long as a safe one, so a second pass is cheap."""


@dataclass(frozen=True)
class Certificate:
    """At 95% confidence, from so many `draws`, no adversary's mean `damage` is higher.

    Unless it is `useful`, that is only the damage of the worst policy, or None where a policy can
    circle for ever and its damage has no useful limit.
    """

    damage: float | None
    useful: bool
    draws: int


def certify_damage(problem: Problem, seed: int, clock: Clock, work: float) -> Certificate:
    """The certificate from as many draws as the `work` and the time allow."""
    if not has_worst_policy(problem):
        return Certificate(None, False, 0)
    worst, damages = most_damage(problem), list[float]()
    affordable = _PILOT * sizes.STEP_WORK * draw_cost(problem) <= _OVERDRAFT * work
    found = _damages(problem, np.arange(_MOST_DRAWS * affordable), seed, clock)
    with suppress(OutOfTime), closing(found):
        for damage, cost in found:
            damages.append(damage)
            work -= cost
            if len(damages) >= _PILOT and (work <= 0 or min(damages) >= _USEFUL * worst):
                break
    limit = upper_limit(np.minimum(damages, worst), worst)
    return Certificate(tidy(limit), limit <= _USEFUL * worst, len(damages))


def upper_limit(samples: Floats, most: float) -> float:
    """An upper confidence limit on the mean of samples from 0 to `most`, by betting.

    If the mean is m, bets of a share of one's wealth on each sample being under m are fair. So by
    Ville's inequality the wealth seldom grows by 1/RISK, however many samples are taken.
    """

    def surprise(mean: float) -> float:
        wealth = np.log1p(np.outer(_STAKES, (mean - samples) / (most - mean))).sum(axis=1)
        return float(np.logaddexp.reduce(wealth) - math.log(len(_STAKES) / RISK))

    top = most * (1 - 1e-9)
    if not len(samples) or samples.mean() >= top or surprise(top) <= 0:
        return most
    return float(
        scipy.optimize.brentq(surprise, samples.mean(), top, xtol=1e-12 * most, full_output=True)[0]
    )


def certify_radius(problem: Problem, guess: float, seed: int, clock: Clock, work: float) -> float:
    """A δ up to which no adversary moves over 5% of real victims off the optimum, or else 0.

    A draw that is safe at one δ is safe at all below, so the search can use the same draws
    throughout.
    """
    count = int(np.clip(work / (sizes.STEP_WORK * draw_cost(problem)), _LEAST_DRAWS, _MOST_DRAWS))
    allowed = int((scipy.special.bdtr(np.arange(count), count, TOLERATED) <= RISK).sum()) - 1

    def harm(draws: Ints, delta: float) -> Generator[bool]:
        with closing(_damages(problem.changed(delta=delta), draws, seed, clock)) as damages:
            yield from (damage > 0 for damage, _ in damages)

    return threshold(harm, count, allowed, guess, _PRECISION, clock, _OVERSHOOT).low


def _damages(
    problem: Problem, draws: Ints, seed: int, clock: Clock
) -> Generator[tuple[float, float]]:
    """The most damage on each draw, and the work that it took."""
    with closing(greedy_sets(problem, draws, seed, CERTIFYING, clock)) as sets:
        for greedy, work in sets:
            yield fmean(_worst(problem, flags.tobytes()) for flags in greedy), work


@lru_cache(maxsize=1024)
def _worst(problem: Problem, packed: bytes) -> float:
    environment, allowed = problem.environment, np.frombuffer(packed, dtype=bool)
    unmet = np.bincount(environment.source, allowed)[environment.source] == 0
    damage = worst_damage(problem, allowed | unmet)
    return damage if damage > problem.tolerance else 0.0
