"""Read the arrays P, of chances, and R, of rewards: dense, sparse or as nested lists."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..building import check_size
from ..errors import InputError
from ..types import Floats, Ints
from .contents import Contents
from .text import note

_Cells = tuple[Ints, ...]
"""Positions in an array: one array of indices for each axis."""


class _Array(NamedTuple):
    """A dense array, or else one sparse matrix for each position on the first axis."""

    shape: tuple[int, ...]
    dense: NDArray[Any] | None = None
    layers: Sequence[Any] = ()

    def count_nonzero(self) -> int:
        if self.dense is not None:
            return int(np.count_nonzero(self.dense))
        return sum(layer.count_nonzero() for layer in self.layers)

    def nonzero(self) -> _Cells:
        if self.dense is not None:
            return np.nonzero(self.dense)
        found = [layer.nonzero() for layer in self.layers]
        first = np.repeat(np.arange(len(found)), [len(rows) for rows, _ in found])
        return first, *np.concatenate(found, axis=1).astype(np.int64)

    def at(self, cells: _Cells) -> Floats:
        if self.dense is not None:
            return self.dense[cells].astype(float)
        found = np.zeros(len(cells[0]))
        for index, layer in enumerate(self.layers):
            if len(own := np.flatnonzero(cells[0] == index)):
                found[own] = layer[cells[1][own], cells[2][own]]
        return found


def read_arrays(moves: Any, rewards: Any, axes: str | None) -> Contents:
    """States and actions are named from 0. `axes` says which comes first in P, if it is known."""
    p, r = _array(moves, "P"), _array(rewards, "R")
    if len(p.shape) != 3 or p.shape[2] not in p.shape[:2] or not all(p.shape):
        raise InputError(
            f"P has the shape {p.shape}; give (P, R), with P as (A, S, S) or (S, A, S) for S "
            "states and A actions, the next state last."
        )
    check_size(p.shape[2], p.count_nonzero())
    cells = p.nonzero()
    if _action_is_first(p, r, cells, axes):
        (action, state, target), (n_actions, n_states, _) = cells, p.shape
    else:
        (state, action, target), (n_states, n_actions, _) = cells, p.shape
    lookups = {
        (n_states, 1): (state, np.zeros_like(state)),
        (n_actions, n_states): (action, state),
        (n_states, n_actions, 1): (state, action, np.zeros_like(state)),
        (n_states, n_actions): (state, action),
        (n_states,): (state,),
        p.shape: cells,
    }
    if r.shape not in lookups:
        raise InputError(
            f"R has the shape {r.shape}, and P has {n_states} states and {n_actions} actions; give "
            f"R as {(n_states,)}, {(n_states, n_actions)} or {p.shape}."
        )
    reward = r.at(lookups[r.shape])
    allowed = reward != -np.inf  # QuantEcon's mark for an action that a state does not have
    edges = len(np.unique((state * n_actions + action)[allowed]))
    if missing := n_states * n_actions - edges:
        note(
            f"left out, with their rewards: {missing:,} of the pairs of a state and an action, "
            "whose row of P is all 0 or whose reward is -inf."
        )
    columns = {"source": state, "action": action, "target": target, "reward": reward}
    kept = {name: column[allowed] for name, column in columns.items()}
    return Contents(
        kept | {"probability": p.at(cells)[allowed]},
        lambda row: "P" + "".join(f"[{axis[allowed][row]}]" for axis in cells),
        nodes=range(n_states),
        starts_at_first=True,
    )


def _action_is_first(p: _Array, r: _Array, cells: _Cells, axes: str | None) -> bool:
    fits = {"action-first": p.shape[1] == p.shape[2], "state-first": p.shape[0] == p.shape[2]}
    if axes is not None:
        if not fits[axes]:
            raise InputError(f"P has the shape {p.shape}, which is not {axes}; drop --axes.")
        return axes == "action-first"
    # A list of square sparse matrices is pymdptoolbox's, which has one for each action.
    if not all(fits.values()) or p.dense is None:
        return fits["action-first"]
    swapped = (cells[1], cells[0], cells[2])
    if not all(np.array_equal(a.at(cells), a.at(swapped)) for a in (p, r) if a.shape == p.shape):
        raise InputError(
            f"P has the shape {p.shape}, which could be (A, S, S), as in pymdptoolbox, or "
            "(S, A, S); say which with --axes action-first or --axes state-first."
        )
    return True


def _array(given: Any, name: str) -> _Array:
    try:
        if isinstance(given, np.ndarray) and given.dtype == object:
            given = given.tolist()
        if isinstance(given, list | tuple) and any(map(sparse.issparse, given)):
            return _layered(given)
        if sparse.issparse(given):
            given = _filled_in(given, name)
        dense = np.asarray(given, dtype=float if isinstance(given, list | tuple) else None)
        if dense.dtype.kind not in "biuf":
            raise TypeError
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} is not an array of real numbers; give (P, R) as arrays, or as nested lists "
            "whose rows are equally long."
        ) from error
    return _Array(dense.shape, dense)


def _filled_in(matrix: Any, name: str) -> NDArray[Any]:
    """R as (S, A) is the one array that fits a single sparse matrix, and it is small."""
    if name == "P":
        raise InputError("P is one sparse matrix; give a list with an (S, S) one for each action.")
    check_size(0, math.prod(matrix.shape))
    return matrix.toarray()


def _layered(matrices: Sequence[Any]) -> _Array:
    check_size(max(max(np.shape(matrix), default=0) for matrix in matrices), 0)
    layers: list[Any] = [sparse.csr_array(matrix, copy=True) for matrix in matrices]
    [(rows, columns)] = {layer.shape for layer in layers}
    for layer in layers:
        layer.sum_duplicates()
    return _Array((len(layers), rows, columns), layers=layers)
