"""A linear program of cvxpy's, kept alive in HiGHS so that it can grow between solves."""

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ...models.types import Floats, Ints
from ..backend import Backend, Status, load_highs, unpack_highs
from .budget_rows import Matrix

_VIOLATED = 1e-7


class LiveProgram:
    """Each solve starts from the last basis. HiGHS minimises, so a maximised goal is negated.

    An inequality stays out of the model until a solution violates it, so the objective must be
    bounded without them.
    """

    def __init__(self, program: cp.Problem, backend: Backend) -> None:
        compiled: Any = program.get_problem_data(cp.HIGHS)
        data, self._chain, self._inverse = compiled
        self._program, self._backend = program, backend
        self._first_column: dict[int, int] = data["param_prob"].var_id_to_col
        matrix: Matrix = sparse.csr_array(data["A"])
        self._shape = matrix.shape
        kept = data["dims"].zero
        self._held, self._caps = matrix[kept:], data["b"][kept:].copy()
        self._highs = load_highs({**data, "A": matrix[:kept], "b": data["b"][:kept]}, {})
        self.values = self.duals = np.zeros(0)
        self.objective = np.inf

    def columns_of(self, variable: cp.Variable) -> Ints:
        return self._first_column[variable.id] + np.arange(variable.size)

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
            broken = np.flatnonzero(self._held @ values[: self._shape[1]] > self._caps + _VIOLATED)
            if not len(broken):
                self.values, self.duals = values, np.array(solution.row_dual)
                self.objective = self._highs.getObjectiveValue()
                return True
            self.add_rows(self._held[broken], np.full(len(broken), -np.inf), self._caps[broken])
            self._caps[broken] = np.inf
        return False

    def unpack(self) -> None:
        """Give the program's own variables their values."""
        solution = self._highs.getSolution()
        solution.col_value = self.values[: self._shape[1]]
        solution.row_dual = np.zeros(self._shape[0])
        unpack_highs(self._program, self._chain, self._inverse, self._highs.getInfo(), solution)


def _packed(matrix: Matrix) -> tuple[int, Any, Any, Floats]:
    starts, places = matrix.indptr[:-1].astype(np.int32), matrix.indices.astype(np.int32)
    return matrix.nnz, starts, places, matrix.data
