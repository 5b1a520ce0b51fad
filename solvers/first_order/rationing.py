"""Keep an ascent within the limits on a whole run, by the method of multipliers.

Each limit has a multiplier, which is charged against the price of every shift. It grows while the
limit is passed, and shrinks while it is not.
"""

import math
from typing import NamedTuple

import numpy as np

from ...models.compiled import inline, routine
from ...models.jit.shared import shared
from ...models.jit.vectors import summed, where
from ...models.problem import Problem
from ...models.types import Floats

_FIRST = 0.3
"""A multiplier begins at this share of the mean price of what is being spent."""
_PACE = 0.35
"""The most by which its logarithm moves in one step."""


@shared
class Rations(NamedTuple):
    """A budget's (L, E) `weights` and (L,) `caps`, and their (L,) `multipliers`."""

    weights: Floats
    caps: Floats
    multipliers: Floats


def rations_of(problem: Problem) -> Rations:
    budget = problem.budget
    return Rations(budget.weights, budget.caps, np.zeros(len(budget.caps)))


@routine
def ration(
    rations: Rations, visits: Floats, lengths: Floats, shifts: Floats, price: Floats, slopes: bool
) -> None:
    """Move the multipliers for the (J, E) mean `shifts`, and take their charge off each `price`.

    A gradient step wants `slopes` at the present shifts, and a best response those at 0. The
    arrays may be packed.
    """
    for limit in range(len(rations.caps)):
        spending = prices = 0.0
        for j in range(len(lengths)):
            for edge in range(visits.shape[1]):
                amount = lengths[j] * visits[j, edge] * abs(shifts[j, edge])
                spending += amount * rations.weights[limit, edge]
                prices += amount * abs(price[j, edge])
        spent, worth = summed(spending), summed(prices)
        cap, multiplier = max(rations.caps[limit], 1e-300), rations.multipliers[limit]
        if spent > cap:
            multiplier = max(multiplier, _FIRST * worth / spent * (multiplier == 0.0))
        excess = math.log(max(spent, 1e-300)) - math.log(cap)
        rations.multipliers[limit] = multiplier * math.exp(max(-_PACE, min(_PACE, excess)))
    for edge in range(visits.shape[1]):
        charge = 0.0
        for limit in range(len(rations.caps)):
            charge += rations.multipliers[limit] * rations.weights[limit, edge]
        for j in range(len(lengths)):
            price[j, edge] = _charged(price[j, edge], shifts[j, edge] * slopes, charge)


@inline
def _charged(price: float, shift: float, charge: float) -> float:
    """The slope of the goal less the charge. It pulls a shift that does not pay back toward 0."""
    pays = (abs(price) > charge) & (price * shift >= 0.0)
    pulled = where(shift != 0.0, price - math.copysign(charge, shift), 0.0)
    return where(pays, price - math.copysign(charge, price), pulled)
