"""Solve (I - M)·x = b, where M holds the discounted moves of a policy, without fill-in.

LU fills in where states mix quickly, as in a random MDP, and there BiCGSTAB needs few steps. Where
they mix slowly, as on a chain or a grid, the states fit a narrow band and LU stays sparse.
"""

import numpy as np
from scipy import sparse

from .types import Floats, Ints

_DENSE_STATES = 80
"""Up to this size a dense solve is quickest, and starts no threads."""
_DIRECT_STATES = 1000
"""Up to this size even a full LU takes only some milliseconds."""
_STEPS = 60
"""BiCGSTAB's steps between two looks at the true residual."""
_MOST_STEPS = 8000
"""Each slow round doubles the steps, and past this LU is the last resort."""
_NARROW = 3.0
"""A band is narrow up to this many times the width of a square grid's."""
_RESIDUAL = 2e-15
"""Relative to the solution: about what rounding leaves."""


def solve_moves(rows: Ints, columns: Ints, moves: Floats, gain: Floats) -> Floats:
    """The x with x = gain + M·x, where M has the entries `moves` at (`rows`, `columns`)."""
    size = len(gain)
    if size <= _DENSE_STATES:
        dense = np.bincount(rows * size + columns, moves, size * size).reshape(size, size)
        return np.linalg.solve(np.eye(size) - dense, gain)
    every = np.arange(size)
    places = np.append(every, rows), np.append(every, columns)
    system = sparse.csr_array((np.append(np.ones(size), -moves), places))
    found = _iterate(system, gain) if size > _DIRECT_STATES else None
    return np.asarray(sparse.linalg.spsolve(system, gain), dtype=float) if found is None else found


def _iterate(system: sparse.csr_array, gain: Floats) -> Floats | None:
    """Refine until only rounding is left, or return None where LU is the better way."""
    x, residual, steps = np.zeros_like(gain), gain, _STEPS
    dense = np.random.default_rng(0).random(len(gain))  # A sparse residual would break it down.
    while (error := np.abs(residual).max()) > _RESIDUAL * np.abs(x).max():
        step, _ = sparse.linalg.bicgstab(
            system, residual / error, dense / len(gain), rtol=1e-10, maxiter=steps
        )
        left = gain - system @ (trial := x + error * step)
        if np.abs(left).max() < error:
            x, residual = trial, left
        if not np.abs(left).max() < error / 100:
            if np.abs(residual).max() <= 100 * _RESIDUAL * np.abs(x).max():
                break
            if steps > _MOST_STEPS or (steps == _STEPS and _is_narrow(system)):
                return None
            steps *= 2
    return x


def _is_narrow(system: sparse.csr_array) -> bool:
    place, entries = np.argsort(sparse.csgraph.reverse_cuthill_mckee(system)), system.tocoo()
    width = np.abs(place[entries.row] - place[entries.col]).mean()
    return bool(width <= _NARROW * len(place) ** 0.5)
