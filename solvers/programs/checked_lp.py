"""The relaxation of a cvxpy program, kept alive in HiGHS, whose upper bounds are checked here.

For max c·x with A·x ≤ b (or = b) and finite bounds on x, any multipliers y of the right signs give

    c·x ≤ y·b + Σ max over x[i] of (c - Aᵀy)[i]·x[i].

So a bound rests on that sum alone. It holds whatever the solver's status or tolerances were, and a
failed solve only makes it useless.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...models.errors import SolverError
from ...models.types import Floats, Ints
from ..backend import Backend, Status
from ..internals import StandardForm
from ..libraries import cp
from .budget_rows import Matrix, scaling

_OPTIONS = {"presolve": "off", "simplex_scale_strategy": 0}
"""Presolve would discard the basis, and programs in units of B solve sooner unscaled."""
_CLEARLY = 1e-3
"""A solve stops this far below what is wanted, which leaves room for HiGHS's perturbed costs."""


class Relaxed(NamedTuple):
    """No solution is worth more than `bound`. `values` is the optimum, if HiGHS reached it, and
    `prices` are the rows' multipliers."""

    bound: float
    values: Floats | None
    prices: Floats
    pivots: int


class CheckedLp:
    """A program that maximises, with no constant term. Its binaries are relaxed to [0, 1]."""

    def __init__(self, program: cp.Problem) -> None:
        form = StandardForm(program)
        self.columns_of = form.columns_of
        self._columns: Matrix = sparse.csr_array(form.rows.T)
        self._gains, self._caps, self._equalities = -form.costs, form.caps, form.equalities
        self._least, self._most = form.least, form.most
        self._highs = form.load(_OPTIONS, relaxed=True)
        self._entered: dict[int, Floats] = {}
        self.n_rows = len(self._caps)
        """Equalities come first, and then the inequalities in the order that they were given."""

    def capping(self, columns: Ints) -> Matrix:
        """(columns, rows) their coefficients in the inequalities that hold them down."""
        inequalities = np.arange(self.n_rows) >= self._equalities
        return self._columns[columns].maximum(0) @ scaling(1.0 * inequalities)

    def cap(self, columns: Ints, most: Floats) -> None:
        """Change these columns' upper bounds."""
        self._most[columns] = most
        self._highs.changeColsBounds(
            len(most), columns.astype(np.int32), self._least[columns], most
        )

    def enter(self, column: int, coefficients: Floats) -> None:
        """Set the coefficients, one for each row, of a column that the program left empty."""
        before = self._entered.get(column, 0.0)
        for row in np.flatnonzero(coefficients != before).tolist():
            self._highs.changeCoeff(row, column, coefficients[row])
        self._entered[column] = coefficients

    def solve(self, backend: Backend, wanted: float) -> Relaxed:
        """Solve from the last basis, or stop once the bound is below `wanted`."""
        found = self._run(backend, wanted - _CLEARLY)
        if found.values is None and found.bound >= wanted and not backend.clock.expired():
            self._highs.clearSolver()
            again = self._run(backend, -np.inf)
            return again._replace(pivots=found.pivots + again.pivots)
        return found

    def _run(self, backend: Backend, cutoff: float) -> Relaxed:
        highs = self._highs
        highs.setOptionValue("objective_bound", -cutoff)
        try:
            optimal = backend.run(highs) is Status.OPTIMAL
        except SolverError:
            optimal = False
        solution, pivots = highs.getSolution(), max(highs.getInfo().simplex_iteration_count, 0)
        prices = -np.array(solution.row_dual)
        if len(prices) != self.n_rows or not np.isfinite(prices).all():
            return Relaxed(np.inf, None, np.zeros(self.n_rows), pivots)
        prices[self._equalities :] = np.maximum(prices[self._equalities :], 0.0)
        values = np.array(solution.col_value) if optimal else None
        return Relaxed(self.bound(prices), values, prices, pivots)

    def bound(self, prices: Floats, zero: int | None = None) -> float:
        """That which any `prices` of an earlier solve give now, where the column `zero` is 0."""
        left = self._gains - self._columns @ prices
        for column, coefficients in self._entered.items():
            left[column] -= prices @ coefficients
        if zero is not None:
            left[zero] = 0.0
        bound = prices @ self._caps + left @ np.where(left > 0, self._most, self._least)
        return float(bound) if np.isfinite(bound) else np.inf
