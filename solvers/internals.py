"""The one place that leans on what cvxpy and highspy do not document.

cvxpy's own call to HiGHS cannot be interrupted, and keeps no basis from one solve to the next. So
its matrices are handed to highspy here. `tests/test_internals.py` fails if any of this moves.
"""

import os
from typing import Any

import highspy
import numpy as np
from scipy import sparse

from ..models.errors import InputError
from ..models.types import Floats, Ints
from .libraries import cp

_EXACT = {"mip_rel_gap": 0.0, "mip_abs_gap": 1e-7, "mip_feasibility_tolerance": 1e-7}
"""The default tolerances would let a big-M erase a margin, and call a near miss optimal."""

if hasattr(os, "register_at_fork"):  # A forked child would wait for ever on HiGHS's threads.
    os.register_at_fork(before=lambda: highspy.Highs.resetGlobalScheduler(True))


def takes_integers(solver: str) -> bool:
    from cvxpy.reductions.solvers.defines import MI_SOLVERS

    return solver in MI_SOLVERS


class StandardForm:
    """A program as: minimise `costs`·x, with `rows`·x = `caps` in the first `equalities` and ≤ in
    the rest, and x from `least` to `most`. The inequalities keep the order that they were given in.
    """

    def __init__(self, program: cp.Problem) -> None:
        compiled: Any = program.get_problem_data(cp.HIGHS)
        data, self._chain, self._inverse = compiled
        self._program, self._first = program, data["param_prob"].var_id_to_col
        self.rows: Any = sparse.csr_array(data["A"])
        self.costs: Floats = data["c"]
        self.caps: Floats = data["b"]
        self.equalities: int = data["dims"].zero
        self.least, self.most = (
            np.full(len(self.costs), default) if data[key] is None else data[key].astype(float)
            for key, default in (("lower_bounds", -np.inf), ("upper_bounds", np.inf))
        )
        binary = data["bool_vars_idx"]
        self.least[binary] = np.maximum(self.least[binary], 0)
        self.most[binary] = np.minimum(self.most[binary], 1)
        self._integers = binary + data["int_vars_idx"]

    def columns_of(self, variable: cp.Variable) -> Ints:
        return self._first[variable.id] + np.arange(variable.size, dtype=np.int32)

    def load(
        self, options: dict[str, Any], relaxed: bool = False, rows: int | None = None
    ) -> highspy.Highs:
        """A highspy model of the first so many `rows`. If `relaxed`, it has no integers."""
        matrix, upper = self.rows[:rows].tocsc(), self.caps[:rows]
        lower = np.where(np.arange(len(upper)) < self.equalities, upper, -np.inf)
        integer = np.zeros(len(self.costs), dtype=np.int32)
        integer[self._integers] = not relaxed
        highs = highspy.Highs()
        for name, value in {"output_flag": False, **_EXACT, **options}.items():
            highs.setOptionValue(name, value)
        passed = highs.passModel(
            *(len(self.costs), len(upper), matrix.nnz, int(highspy.MatrixFormat.kColwise), 1, 0.0),
            *(self.costs, self.least, self.most, lower, upper),
            *(
                matrix.indptr.astype(np.int32),
                matrix.indices.astype(np.int32),
                matrix.data,
                integer,
            ),
        )
        if passed == highspy.HighsStatus.kError:
            raise InputError(
                "HiGHS refuses this program, as it does where a reward is over 1e15 times p·delta; "
                "bring the far-off rewards nearer, or remove their edges."
            )
        return highs

    def unpack(self, highs: highspy.Highs, values: Floats | None = None) -> None:
        """Give the program's variables the model's solution, or else `values` with no prices."""
        solution = highs.getSolution()
        if values is not None:
            solution.col_value, solution.row_dual = values, np.zeros(len(self.caps))
        raw = {
            "run_time": 0,
            "info": highs.getInfo(),
            "solution": solution,
            "model_status": "kOptimal",
        }
        self._program.unpack_results(raw, self._chain, self._inverse)
