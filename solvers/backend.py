"""Solve a cvxpy problem, and read the solver's status: the one place that does either."""

import math
import warnings
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

import highspy
import numpy as np

from ..models.clock import Clock
from ..models.errors import InputError, SolverError
from .internals import StandardForm, takes_integers
from .libraries import cp

HIGHS = "HIGHS"
_FEASIBLE = 2
"""HiGHS's `primal_solution_status` when its variables mean something."""
_TROUBLE = ("kNotset", "kSolveError", "kPresolveError", "kPostsolveError", "kUnknown")

_ALL_NODES = 2**31 - 1
_UNWATCHED_SECONDS = 0.2
"""Watching for Ctrl-C calls Python at every pivot, so an LP first gets this long alone."""


class Status(Enum):
    OPTIMAL = "optimal"
    STOPPED = "stopped with a solution"
    EMPTY = "stopped without a solution"
    INFEASIBLE = "infeasible"


@dataclass(frozen=True)
class Outcome:
    """`value` is the solution's objective, and `bound` the best that any solution could have."""

    status: Status
    value: float | None = None
    bound: float | None = None

    @property
    def solved(self) -> bool:
        """Whether the problem's variables hold a feasible solution."""
        return self.value is not None


@dataclass(frozen=True)
class Backend:
    """A solver, by its cvxpy name, and the time that it has. If it keeps `bases`, HiGHS starts each
    LP from where the last one of its shape ended."""

    name: str = HIGHS
    clock: Clock = field(default_factory=Clock)
    bases: dict[tuple[int, int], Any] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name.strip().upper())
        if self.name != HIGHS and self.name not in cp.installed_solvers():
            raise InputError(
                f"--solver is {self.name!r}, which cvxpy cannot find; choose from "
                f"{', '.join(cp.installed_solvers())}, or install it, as in "
                f"`pip install 'cvxpy[{self.name}]'`."
            )

    @property
    def takes_integers(self) -> bool:
        """Whether the solver handles mixed-integer programs."""
        return self.name == HIGHS or takes_integers(self.name)

    def part(self, fraction: float) -> Backend:
        """The same solver, with a fraction of the time that remains."""
        return replace(self, clock=self.clock.part(fraction))

    def for_series(self) -> Backend:
        """The same solver, for one thread's series of LPs that differ little."""
        return replace(self, bases={}) if self.bases is None else self

    def solve(self, problem: cp.Problem, nodes: int = _ALL_NODES, **highs_options: Any) -> Outcome:
        """Solve an LP, or a MILP in so many `nodes`. Its objective must be bounded."""
        if self.clock.expired():
            return Outcome(Status.EMPTY)
        if self.name == HIGHS:
            return self._highs(problem, {"mip_max_nodes": nodes, **highs_options})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            return self._other(problem, nodes)

    def _highs(self, problem: cp.Problem, options: dict[str, Any]) -> Outcome:
        form = StandardForm(problem)
        highs = form.load(options)
        if self.bases and form.rows.shape in self.bases:
            highs.setBasis(self.bases[form.rows.shape])
        status = self.run(highs, resumes=False)
        if self.bases is not None and status is Status.OPTIMAL and highs.getBasis().valid:
            self.bases[form.rows.shape] = highs.getBasis()
        if status in (Status.EMPTY, Status.INFEASIBLE):
            return Outcome(status)
        info = highs.getInfo()
        form.unpack(highs)
        value = float(np.asarray(problem.value))
        if not problem.is_mixed_integer():
            return Outcome(status, value, value if status is Status.OPTIMAL else None)
        # HiGHS's bound is for the minimised objective, without its constant.
        gap = info.objective_function_value - info.mip_dual_bound
        bound = value + gap if isinstance(problem.objective, cp.Maximize) else value - gap
        return Outcome(status, value, bound if math.isfinite(bound) else None)

    def run(self, highs: highspy.Highs, resumes: bool = True) -> Status:
        """Run a loaded model within the time that remains. One that `resumes` is a linear program
        that goes on from its basis."""
        self._run_watched(highs, resumes)
        if highs.getModelStatus().name in _TROUBLE:
            # Presolve can pivot on a tiny coefficient, such as what a constant α keeps of the past.
            highs.setOptionValue("presolve", "off")
            highs.clearSolver()
            self._run_watched(highs, resumes)
        reason = highs.getModelStatus().name
        if reason == "kOptimal":
            return Status.OPTIMAL
        if reason in ("kInfeasible", "kUnboundedOrInfeasible"):
            return Status.INFEASIBLE
        if reason in ("kTimeLimit", "kInterrupt"):
            self.clock.cut_short()
        elif reason not in ("kIterationLimit", "kSolutionLimit", "kObjectiveBound", "kUnknown"):
            raise SolverError(f"HiGHS failed ({reason}); try another --solver.")
        found = highs.getInfo().primal_solution_status == _FEASIBLE
        return Status.STOPPED if found else Status.EMPTY

    def _run_watched(self, highs: highspy.Highs, resumes: bool) -> None:
        def watch(event: Any) -> None:
            if self.clock.interrupted:
                event.interrupt()

        def run_for(seconds: float) -> None:
            highs.setOptionValue(
                "time_limit", highs.getRunTime() + min(self.clock.remaining, seconds)
            )
            highs.run()

        if resumes:
            run_for(_UNWATCHED_SECONDS)
            if highs.getModelStatus().name != "kTimeLimit":
                return
        hooks = (highs.cbSimplexInterrupt, highs.cbIpmInterrupt, highs.cbMipInterrupt)
        for hook in hooks:
            hook.subscribe(watch)
        run_for(1e9)
        for hook in hooks:
            hook.unsubscribe(watch)

    def _other(self, problem: cp.Problem, nodes: int) -> Outcome:
        limits = _limits(self.name, min(self.clock.remaining, 1e9), nodes)
        try:
            problem.solve(solver=self.name, **limits)
        except cp.SolverError as error:
            if self.clock.expired() or (self.takes_integers and nodes < _ALL_NODES):
                return Outcome(Status.EMPTY)
            why = "it has integer variables" if problem.is_mixed_integer() else error
            raise InputError(
                f"--solver {self.name} cannot solve this program ({why}); use HIGHS."
            ) from error
        if problem.status in (cp.INFEASIBLE, "infeasible_or_unbounded"):
            return Outcome(Status.INFEASIBLE)
        # A solver whose gap we have not closed calls a near miss optimal.
        if problem.status == cp.OPTIMAL and (limits or not problem.is_mixed_integer()):
            value = float(np.asarray(problem.value))
            return Outcome(Status.OPTIMAL, value, value)
        self.clock.expired()
        # A stopped solver may leave any numbers in the variables.
        valued = all(variable.value is not None for variable in problem.variables())
        if valued and all(np.max(c.violation(), initial=0) < 1e-6 for c in problem.constraints):
            return Outcome(Status.STOPPED, float(np.asarray(problem.value)))
        return Outcome(Status.EMPTY)


def _limits(solver: str, seconds: float, nodes: int) -> dict[str, Any]:
    """A solver's options for these limits and a gap of 0, or none if we do not know them."""
    cplex = {"timelimit": seconds, "mip.limits.nodes": nodes, "mip.tolerances.mipgap": 0.0}
    return {
        cp.SCIP: {"scip_params": {"limits/time": seconds, "limits/totalnodes": nodes}},
        cp.SCIPY: {
            "scipy_options": {"time_limit": seconds, "mip_rel_gap": 0.0}
            | ({"node_limit": nodes} if nodes < _ALL_NODES else {})
        },
        cp.GUROBI: {"TimeLimit": seconds, "NodeLimit": nodes, "MIPGap": 0.0},
        cp.CLARABEL: {"time_limit": seconds},
        cp.CBC: {"maximumSeconds": seconds, "maximumNodes": nodes, "allowableFractionGap": 0.0},
        cp.CPLEX: {"cplex_params": cplex},
    }.get(solver, {})
