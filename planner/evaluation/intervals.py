"""95% confidence intervals for simulated figures."""

import math

import numpy as np

from ...models.types import Floats
from ..views import Interval, tidy

_Z = 1.959964


def mean_interval(samples: Floats) -> Interval:
    """A normal interval for a mean damage. One more trial, of no damage, is counted in the spread,
    since trials that all agree do not show that the attack never fails."""
    half = _Z * float(np.std(np.append(samples, 0.0), ddof=1)) / math.sqrt(len(samples))
    return tidy(max(0.0, samples.mean() - half)), tidy(samples.mean() + half)


def share_interval(hits: Floats) -> Interval:
    """Wilson's interval for a success rate."""
    n, share = len(hits), float(hits.mean())
    centre = share + _Z**2 / (2 * n)
    half = _Z * math.sqrt(share * (1 - share) / n + _Z**2 / (4 * n * n))
    low, high = ((centre + sign * half) / (1 + _Z**2 / n) for sign in (-1, 1))
    return round(max(0.0, low), 12), round(min(1.0, high), 12)
