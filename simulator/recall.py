"""Shifts that the attacker has worked out before, so that most episodes need not ask it again.

Apart from any draws, an episode's shifts follow from its path, its block, who steers it, and
whether it explores and is open. They are kept under a 64-bit hash of those. This only saves time.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..models.compiled import inline, plain
from ..models.environment import Environment
from ..models.jit.shared import shared
from ..models.types import Floats
from .draws import derive

_ROOM = 1 << 15
"""The most shifts that are kept: a quarter of a megabyte, which stays near the processor."""


@shared
class Recall(NamedTuple):
    """A path's hash is the sum of its edges' (E,) `codes`. (N, depth) `shifts` are kept in the row
    that their (N,) `keys` end with, and N is a power of 2."""

    codes: NDArray[np.uint64]
    keys: NDArray[np.uint64]
    shifts: Floats


def new_recall(environment: Environment) -> Recall:
    depth = environment.depth if environment.is_dag else _ROOM
    rows = 1 << max((_ROOM // depth).bit_length() - 1, 2 * environment.is_dag)
    return Recall(
        _codes(environment.n_edges), np.zeros(rows, dtype=np.uint64), np.empty((rows, depth))
    )


@lru_cache(maxsize=8)
def _codes(n_edges: int) -> NDArray[np.uint64]:
    return np.random.PCG64(0).random_raw(n_edges)


@inline
def key_of(
    code: np.uint64, block_code: np.uint64, steer: int, exploring: bool, allowed: bool
) -> np.uint64:
    return derive(code + block_code, 4 * steer + 2 * plain(exploring) + plain(allowed))


@inline
def row_of(recall: Recall, key: np.uint64) -> int:
    return plain(key) & (len(recall.keys) - 1)
