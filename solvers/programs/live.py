"""A linear program of cvxpy's, kept alive in HiGHS so that it can grow between solves."""

from typing import Any

import numpy as np
from scipy import sparse

from ...models.types import Floats, Ints
from ..backend import Backend, Status
from ..internals import StandardForm
from ..libraries import cp
from .budget_rows import Matrix

_VIOLATED = 1e-7


class LiveProgram:
    """Each solve starts from the last basis. HiGHS minimises, so a maximised goal is negated.

    An inequality stays out of the model until a solution violates it, so the objective must be
    bounded without them.
    """

    def __init__(self, program: cp.Problem, backend: Backend) -> None:
        self._form = form = StandardForm(program)
        self._backend, self.columns_of = backend, form.columns_of
        self._held, self._caps = form.rows[form.equalities :], form.caps[form.equalities :].copy()
        self._highs = form.load({}, rows=form.equalities)
        self.values = self.duals = np.zeros(0)
        self.objective = np.inf

    def add_rows(self, rows: Matrix, lower: Floats, upper: Floats) -> Ints:
        """Add `lower ≤ rows @ x ≤ upper`, and return the new rows' numbers."""
        first = self._highs.getNumRow()
        self._highs.addRows(len(upper), lower, upper, *_packed(sparse.csr_array(rows)))
        return first + np.arange(len(upper))

    def add_columns(self, costs: Floats, columns: Matrix) -> Ints:
        """Add non-negative variables, and return their numbers."""
        first, count = self._highs.getNumCol(), len(costs)
        bounds = np.zeros(count), np.full(count, np.inf)
        self._highs.addCols(count, costs, *bounds, *_packed(sparse.csc_array(columns)))
        return first + np.arange(count)

    def solve(self) -> bool:
        """Whether an optimum was reached. If not, the last one stays in place."""
        while not self._backend.clock.expired():
            if self._backend.run(self._highs) is not Status.OPTIMAL:
                break
            solution = self._highs.getSolution()
            values = np.array(solution.col_value)
            broken = np.flatnonzero(
                self._held @ values[: len(self._form.costs)] > self._caps + _VIOLATED
            )
            if not len(broken):
                self.values, self.duals = values, np.array(solution.row_dual)
                self.objective = self._highs.getObjectiveValue()
                return True
            self.add_rows(self._held[broken], np.full(len(broken), -np.inf), self._caps[broken])
            self._caps[broken] = np.inf
        return False

    def unpack(self) -> None:
        """Give the program's own variables their values."""
        self._form.unpack(self._highs, self.values[: len(self._form.costs)])


def _packed(matrix: Matrix) -> tuple[int, Any, Any, Floats]:
    starts, places = matrix.indptr[:-1].astype(np.int32), matrix.indices.astype(np.int32)
    return matrix.nnz, starts, places, matrix.data
