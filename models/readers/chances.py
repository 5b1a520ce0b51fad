"""Read chances as they are meant: as fractions or percentages, rounded, or with float noise."""

import re

import numpy as np

from ..building import SUM_TOLERANCE
from ..errors import InputError
from ..types import Floats, Ints
from .contents import Column, Place, read_each
from .numbers import Numbers

_NOISE = 2e-7
"""What single precision can add to a chance, or leave of 1 less the other chances."""
_DECIMALS = (5, 4, 3, 2)
"""The lengths to which chances are rounded. With one decimal, 0.7 and 0.2 would pass."""
_MOST_ROUNDING = 0.02
"""Six times 0.17 passes. A wider gap is likelier to be a lost outcome than rounding."""


def read_chances(column: Column, numbers: Numbers, place: Place, what: str) -> Floats:
    """Chances that may be written as 0.25, 1/4 or 25%."""
    chances = numbers.read_plain(column)
    if chances is None:
        chances = np.array(read_each(column, lambda value: _chance(value, what, numbers), place))
    wrong = (chances < -_NOISE) | (chances > 1 + _NOISE)
    if wrong.any():
        raise InputError(f"{place(int(wrong.argmax()))}: {what} is out of range; give 0 to 1.")
    return np.clip(chances, 0.0, 1.0)


def _chance(value: object, what: str, numbers: Numbers) -> float:
    whole = 1.0
    if type(value) is str and (parts := re.fullmatch(r"([\d., ]+)(?:%|/([\d ]+))", value)):
        value, whole = parts[1], numbers.read(parts[2] or 100, what)
    return numbers.read(value, what) / whole if whole else np.inf


def sums(chances: Floats, group: Ints) -> Floats:
    """For each of `chances`, the sum of those in its `group`."""
    return np.bincount(group, chances)[group]


def unrounded(chances: Floats, group: Ints) -> Floats:
    """`chances`, scaled to sum to 1 in each `group` whose gap rounding can explain.

    n chances that have d decimals can sum to within n half-units of the last decimal of 1.
    """
    total = sums(chances, group)
    gap = np.abs(total - 1)
    if np.all(gap <= SUM_TOLERANCE):
        return chances
    unit = np.zeros(len(chances))
    for decimals in _DECIMALS:
        longer = np.abs(chances - np.round(chances, decimals)) > _NOISE
        unit[sums(longer, group) == 0] = 10.0**-decimals
    room = np.minimum(sums(chances > 0, group) * unit / 2, _MOST_ROUNDING) + _NOISE
    return chances / np.where((gap > SUM_TOLERANCE) & (gap <= room), total, 1.0)
