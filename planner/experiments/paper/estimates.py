"""The numbers that a study reports: points on curves, and verdicts on the paper's claims."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ...views import Interval, tidy

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "unclear"


@dataclass(frozen=True)
class Estimate:
    """A mean of `samples` graphs or batches of victims. One sample has no interval."""

    mean: float
    interval: Interval | None
    samples: int


@dataclass(frozen=True)
class Point:
    """One point of a `series` in a `panel`. `kind` is exact, bound, planned or simulated."""

    panel: str
    series: str
    kind: str
    x: float
    y: Estimate


@dataclass(frozen=True)
class Claim:
    """A statement, the figure that tests it, and what its 95% interval says."""

    statement: str
    measure: str
    estimate: Estimate | None
    verdict: str


def estimate(samples: ArrayLike) -> Estimate:
    """A mean with Student's interval."""
    values = np.asarray(samples, dtype=float)
    error = float(stats.sem(values)) if len(values) > 1 else 0.0
    return _with_interval(float(values.mean()), error, len(values), len(values) - 1)


def slope(pairs: Sequence[tuple[float, float]]) -> Estimate | None:
    """The least-squares slope through independent (x, y) pairs, if they give one. Its error is
    White's, since the spread of y differs from one x to the next."""
    if len(pairs) < 3 or len({x for x, _ in pairs}) < 2:
        return None
    x, y = (np.array(pairs, dtype=float) - np.mean(pairs, axis=0)).T
    rise, count = float(x @ y / (x @ x)), len(pairs)
    error = np.sqrt(count / (count - 2)) * np.linalg.norm(x * (y - rise * x)) / (x @ x)
    return _with_interval(rise, float(error), count, count - 2)


def _with_interval(mean: float, error: float, samples: int, freedom: int) -> Estimate:
    if freedom < 1:
        return Estimate(tidy(mean), None, samples)
    half = float(stats.t.ppf(0.975, freedom)) * error
    return Estimate(tidy(mean), (tidy(mean - half), tidy(mean + half)), samples)


def claim(
    statement: str, measure: str, found: Estimate | None, low: float = -np.inf, high: float = np.inf
) -> Claim:
    """It holds if the interval lies strictly between `low` and `high`, and fails if outside."""
    verdict = UNCLEAR
    if found and found.interval:
        least, most = found.interval
        if low < least and most < high:
            verdict = HOLDS
        elif most < low or least > high:
            verdict = FAILS
    return Claim(statement, measure, found, verdict)
