"""Solve (I - M)·x = b, where M holds the discounted moves of a policy, without fill-in.

LU fills in where states mix quickly, as in a random MDP, and there BiCGSTAB needs few steps. Where
they mix slowly, as on a chain or a grid, an incomplete LU is nearly exact and stays sparse.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, bicgstab, spilu, spsolve

from .types import Floats, Ints

_DENSE_STATES = 80
"""Up to this size a dense solve is quickest, and starts no threads."""
_DIRECT_STATES = 1000
"""Up to this size even a full LU takes only some milliseconds."""
_STEPS = 60
"""BiCGSTAB's steps between two looks at the true residual."""
_ROUNDS = 200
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
    if size <= _DIRECT_STATES:
        return np.asarray(spsolve(system, gain), dtype=float)
    return _iterate(system, gain)


def _iterate(system: sparse.csr_array, gain: Floats) -> Floats:
    """Refine until only rounding is left, with a preconditioner from the first slow round on."""
    x, residual, inverse = np.zeros_like(gain), gain, None
    for _ in range(_ROUNDS):
        error = np.abs(residual).max()
        if error <= _RESIDUAL * np.abs(x).max():
            break
        step, _ = bicgstab(system, residual / error, rtol=1e-10, maxiter=_STEPS, M=inverse)
        trial = x + error * step
        left = gain - system @ trial
        if gained := np.abs(left).max() < error:
            x, residual = trial, left
        if np.abs(left).max() < error / 10:
            continue
        if error <= 100 * _RESIDUAL * np.abs(x).max() or (inverse is not None and not gained):
            break
        if inverse is None:
            inverse = LinearOperator(system.shape, spilu(system.tocsc(), 1e-8, 20).solve)
    return x
