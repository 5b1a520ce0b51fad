"""The δ at which more than so many of a fixed set of draws are harmed.

A draw that is unharmed at one δ is taken to be so at all below, and one that is harmed at all
above. So each δ needs only the draws that the earlier ones have left open. A pilot on a few draws
finds a δ at which somewhat too many are harmed, and after one pass there, only those are left.
"""

import math
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from ...models.clock import Clock
from ...models.errors import OutOfTime
from ...models.types import Ints

Harm = Callable[[Ints, float], Generator[bool]]
"""Whether each of these draws is harmed at a δ, until the time ends."""

_PILOT_SHARE, _LEAST_PILOT = 8, 16
_SURE_OVERSHOOT = 2.5
"""Where the pilot meets so many times the allowed harm, all the draws almost surely fail too, so
one pass will do. Less risks a second pass, and meets fewer harmed draws."""
_HOPELESS = 0.25
"""A pass that has failed goes on, for what it tells of lower δ, unless this share is harmed."""
_FIRST_STEP, _LONGEST_STEP = 1.1, 8.0
_RANGE = 2.0**14
"""How far from its first guess the search looks."""


class Bracket(NamedTuple):
    """Few enough draws were harmed at `low`, or that is 0. Too many seemed to be at `high`, or that
    is infinite."""

    low: float
    high: float


def threshold(
    harm: Harm,
    count: int,
    allowed: int,
    guess: float,
    precision: float,
    clock: Clock,
    overshoot: float = _SURE_OVERSHOOT,
) -> Bracket:
    """Enclose, to a relative `precision`, the δ beyond which over `allowed` of `count` draws are
    harmed.

    The pilot allows `overshoot` times the share of harm.
    """
    safe_at, harmed_at = np.full(count, -1.0), np.full(count, math.inf)

    def holds(among: int, allowed: int, delta: float) -> bool:
        draws = np.flatnonzero((safe_at[:among] < delta) & (delta < harmed_at[:among]))
        failures = int((harmed_at[:among] <= delta).sum())
        if failures <= allowed < failures + len(draws):
            with closing(harm(draws, delta)) as harms:
                for tried, (draw, harmed) in enumerate(zip(draws, harms, strict=False)):
                    (harmed_at if harmed else safe_at)[draw] = delta
                    if (failures := failures + harmed) > max(allowed, _HOPELESS * tried):
                        break
        return int((safe_at[:among] < delta).sum()) <= allowed

    few = max(count // _PILOT_SHARE, min(count, _LEAST_PILOT))
    often = min(math.ceil(overshoot * (allowed + 1) * few / count), allowed)
    low, high = bracket(partial(holds, few, often), guess, precision, clock)
    if not low:
        return Bracket(low, high)
    return bracket(partial(holds, count, allowed), low, precision, clock)


def bracket(
    holds: Callable[[float], bool],
    guess: float,
    precision: float,
    clock: Clock,
    step: float = _FIRST_STEP,
) -> Bracket:
    """Step out from the guess, and then bisect."""
    low, high, delta = 0.0, math.inf, guess
    with suppress(OutOfTime):
        while low < high * (1 - precision) and 1 / _RANGE < delta / guess < _RANGE:
            if clock.expired():
                break
            low, high = (delta, high) if holds(delta) else (low, delta)
            delta = low * step if high == math.inf else math.sqrt(low * high) or high / step
            step = min(step * step, _LONGEST_STEP)
    return Bracket(low, high)
