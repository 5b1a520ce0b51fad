"""95% confidence intervals for simulated figures.

A normal interval misses damage that is rare, since the trials may not have met it. Gaffke's
interval adds one imagined trial, at the worst outcome for the upper end and at the best for the
lower, and takes a quantile of the mean under uniform random weights. That mean is matched here by
a beta law, which is exact for a share and then gives Clopper and Pearson's interval.
"""

import numpy as np
import scipy

from ...models.problem import Problem
from ...models.types import Floats
from ...solvers.bounds.worst_policy import most_damage
from ..views import Interval, tidy

_TAIL = 0.025
_FAR_OFF = 10
"""An outcome that no trial met is taken to be at most this many times the task's scale."""


def moment_interval(
    mean: float, deviation: float, count: int, seen: Interval, possible: Interval
) -> Interval:
    """For `count` samples with these moments, and the range `seen` out of the one `possible`."""

    def end(imagined: float, low: float, high: float, level: float) -> float:
        centre = (count * mean + imagined) / (count + 1)
        spread = count * (deviation**2 + (mean - imagined) ** 2 / (count + 1)) / (count + 1)
        below, above = centre - low, high - centre
        if not min(below, above, spread) > 0:
            return mean
        size = max(below * above / spread, 1.0) * (count + 2) - 1
        share = below / (high - low)
        return low + (high - low) * float(
            scipy.special.betaincinv(size * share, size * (1 - share), level)
        )

    least, most = min(possible[0], seen[0]), max(possible[1], seen[1])
    low, high = end(least, least, seen[1], _TAIL), end(most, seen[0], most, 1 - _TAIL)
    return tidy(max(min(low, mean), least)), tidy(min(max(high, mean), most))


def mean_interval(samples: Floats, least: float, most: float) -> Interval:
    """For the mean of samples that can lie from `least` to `most`."""
    seen = float(samples.min()), float(samples.max())
    return moment_interval(
        float(samples.mean()), float(samples.std()), len(samples), seen, (least, most)
    )


def share_interval(hits: Floats) -> Interval:
    return mean_interval(hits, 0.0, 1.0)


def damage_interval(problem: Problem, damage: Floats) -> Interval:
    return mean_interval(damage, 0.0, possible_damage(problem, float(damage.max())))


def possible_damage(problem: Problem, seen: float) -> float:
    """The worst policy's damage, unless that dwarfs the task and all that was `seen`."""
    losses = problem.regret[problem.regret > problem.tolerance]
    usual = max(problem.task_scale, seen, float(np.median(losses)) if len(losses) else 0.0)
    return min(most_damage(problem), _FAR_OFF * usual)
