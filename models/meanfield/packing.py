"""Lay a run's blocks out for kernels that take several at once, as the entries of a vector.

A *packed* array has one row for each `WIDTH` blocks, where a plain one has a row for each block.
Any blocks that fill up its last row have no episodes, and so change nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiled import indices
from ..jit.shared import shared
from ..jit.vectors import PACKED, WIDTH
from ..types import Floats, Indices, Ints

Packed = NDArray[Any]


def packed_rows(blocks: int) -> int:
    return -(-blocks // WIDTH)


def zero_vectors(shape: tuple[int, ...]) -> Packed:
    """They are aligned, since a vector that straddles two cache lines takes twice as long."""
    room = np.zeros((math.prod(shape) + 1) * PACKED.itemsize, dtype=np.uint8)
    return np.ndarray(shape, PACKED, room, -room.ctypes.data % PACKED.itemsize)


def _entries(vectors: Packed) -> Floats:
    """A view of (W, ...) vectors as (W, WIDTH, ...) floats."""
    return vectors["entries"].transpose(0, -1, *range(1, vectors.ndim))


def packed(array: Floats, filling: float = 0.0) -> Packed:
    """(J, ...) floats as (W, ...) vectors."""
    rows, others = packed_rows(len(array)), array.shape[1:]
    whole, vectors = np.full((rows * WIDTH, *others), filling), zero_vectors((rows, *others))
    whole[: len(array)] = array
    _entries(vectors)[:] = whole.reshape(rows, WIDTH, *others)
    return vectors


def unpacked(vectors: Packed, blocks: int) -> Floats:
    """The first so many `blocks` of (W, ...) vectors, as a (J, ...) copy."""
    return _entries(vectors).copy().reshape(len(vectors) * WIDTH, *vectors.shape[1:])[:blocks]


@shared
class Pairs(NamedTuple):
    """R leads as G pairs of edges, each of which has one vector for a `row` of blocks. (R,) `place`
    finds each lead among the entries of those vectors."""

    row: Indices
    leader: Indices
    rival: Indices
    place: Ints


def pairs_of(block: Ints, leader: Ints, rival: Ints, n_edges: int) -> Pairs:
    keys = (block // WIDTH * n_edges + leader) * n_edges + rival
    _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
    ends = indices(leader[first]), indices(rival[first])
    return Pairs(indices(block[first] // WIDTH), *ends, pair * WIDTH + block % WIDTH)


def by_pair(pairs: Pairs, values: Floats, filling: float = 0.0) -> Packed:
    """(R,) values of the leads as (G,) vectors. Those of a lead that is given twice add up."""
    vectors = zero_vectors(pairs.row.shape)
    entries = vectors.view(float)
    entries[:] = filling
    entries[pairs.place] = 0.0
    np.add.at(entries, pairs.place, values)
    return vectors


def by_lead(pairs: Pairs, vectors: Packed) -> Floats:
    return vectors.view(float)[pairs.place]
