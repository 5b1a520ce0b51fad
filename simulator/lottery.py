"""Draws from fixed chances in constant time, by Walker's alias method."""

from typing import NamedTuple

import numpy as np

from ..models.compiled import indices, inline, kernel, plain
from ..models.jit.shared import shared
from ..models.jit.vectors import where
from ..models.types import Floats, Indices, Ints
from .draws import Generator, bits

SCALE = 1 << 32
"""One half of a random word picks a ticket, and the other decides whether to keep it."""


@shared
class Lottery(NamedTuple):
    """Group g owns the tickets from `first[g]` to before `first[g + 1]`. One of them is drawn
    evenly, and stands with the chance `kept` / 2³² or else gives way to its `alias`."""

    first: Indices
    kept: Ints
    alias: Indices


def lottery_of(first: Ints, chances: Floats | None = None) -> Lottery:
    """The `chances` of each group sum to 1. By default they are even."""
    sizes, alias = np.diff(first), np.arange(first[-1], dtype=np.uint32)
    kept = np.ones(len(alias)) if chances is None else chances * np.repeat(sizes, sizes)
    if (kept != 1).any():
        _even_out(indices(first), kept, alias)
    return Lottery(indices(first), np.rint(kept * SCALE).astype(np.int64), alias)


@kernel
def _even_out(first: Indices, kept: Floats, alias: Indices) -> None:
    """Fill up each light ticket from a heavy one. A donor that turns light is filled up at once."""
    for group in range(len(first) - 1):
        donor, last = plain(first[group]), plain(first[group + 1])
        for ticket in range(donor, last):
            light = ticket
            while kept[light] < 1.0 and alias[light] == light:
                while donor < last and kept[donor] < 1.0:
                    donor += 1
                if donor == last:
                    break
                alias[light] = donor
                kept[donor] -= 1.0 - kept[light]
                light = donor


@inline
def ticket_and_coin(tickets: int, generator: Generator) -> tuple[int, int]:
    """One of so many `tickets`, drawn evenly, and a whole number under `SCALE`."""
    word = bits(generator)
    return (plain(word >> np.uint64(32)) * tickets) >> 32, plain(word & np.uint64(SCALE - 1))


@inline
def draw(lottery: Lottery, group: int, generator: Generator) -> int:
    first = plain(lottery.first[group])
    place, coin = ticket_and_coin(plain(lottery.first[group + 1]) - first, generator)
    ticket = first + place
    return where(coin < lottery.kept[ticket], ticket, plain(lottery.alias[ticket]))
