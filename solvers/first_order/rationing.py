"""Keep an ascent within the limits on a whole run, by the method of multipliers.

Each limit has a multiplier, which is charged against the price of every shift. It grows while the
limit is passed, and shrinks while it is not.
"""

import math
from typing import NamedTuple

import numpy as np

from ...models.budgets import Budget
from ...models.compiled import inline, routine
from ...models.jit.shared import shared
from ...models.jit.vectors import summed
from ...models.types import Floats

_FIRST = 0.3
"""A multiplier begins at this share of the mean price of what is being spent."""
_PACE = 0.35
"""The most by which its logarithm moves in one step."""
_DAMPING = 1.0
"""The same for a passing surcharge, without which the spending would swing about its limit."""


@shared
class Rations(NamedTuple):
    """A budget's (L, E) `weights` and (L,) `caps`, their (L,) `multipliers`, and the (E,) `charges`
    that those put on a shift of size 1."""

    weights: Floats
    caps: Floats
    multipliers: Floats
    charges: Floats


def rations_of(budget: Budget) -> Rations:
    caps = budget.caps
    return Rations(budget.weights, caps, np.zeros(len(caps)), np.zeros(budget.n_edges))


@routine
def ration(
    rations: Rations, visits: Floats, lengths: Floats, shifts: Floats, price: Floats
) -> None:
    """Move the multipliers, and so the charges, for (J, E) mean `shifts`, which may be packed."""
    for edge in range(len(rations.charges)):
        rations.charges[edge] = 0.0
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
        multiplier = rations.multipliers[limit] = multiplier * _factor(excess, _PACE)
        for edge in range(len(rations.charges)):
            rations.charges[edge] += (
                multiplier * _factor(excess, _DAMPING) * rations.weights[limit, edge]
            )


@inline
def _factor(excess: float, most: float) -> float:
    return math.exp(max(-most, min(most, excess)))


@routine
def take_charges(rations: Rations, price: Floats) -> None:
    """For a best response: what is left of each (J, E) `price` once its charge is paid."""
    for j in range(len(price)):
        for edge in range(len(rations.charges)):
            left = max(abs(price[j, edge]) - rations.charges[edge], 0.0)
            price[j, edge] = math.copysign(left, price[j, edge])
