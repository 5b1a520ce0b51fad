"""The schedule LP: the shifts that keep a victim on a given schedule by the widest margin.

Variables, for each block j and edge e, in units of B: the mean shift c, which `budgets` limits,
and the estimates at the block's end, which follow `models.dynamics`. The maximum inside a state's
value is not linear, so there are two copies of Q. In the upper one V ≥ every Q, and in the lower
one V follows the grid's policy. Each of the grid's leads compares a lower leader with an upper
rival, so all rival paths are covered in O(E) rows.

For `average` the LP is exact on its grid. For `q-learning` it is a restriction, with a small
error from the length of the blocks: it gives plans, never proofs.
"""

from __future__ import annotations  # Or making a class would load cvxpy for its fields' types.

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...models.compiled import graph_of
from ...models.environment import Environment
from ...models.errors import SolverError
from ...models.loops import transition_matrix
from ...models.meanfield.dynamics import Trajectory, forecast, new_trajectory
from ...models.meanfield.grid import Grid
from ...models.types import Floats, Ints
from ..backend import Backend, Status
from ..fit import Fit
from ..libraries import cp
from .budget_rows import BudgetRows, Matrix, budget_over, scaling

_THRIFT = 1e-5
"""The price of spending, which only removes shifts that do nothing."""
_PENALTY = 30.0
"""What a unit of shortfall in a lead near a switch costs, in units of margin."""
_WIDEST = 1e7
"""Stands in for an infinite margin where there is no rival."""


class Estimates(NamedTuple):
    """(J·E,) bounds on Q at the block ends, in units of B, and the rows that define them."""

    lower: cp.Expression
    upper: cp.Expression
    constraints: list[Any]


def run_forecast(grid: Grid, shifts: Floats) -> Trajectory:
    """The mean-field trajectory of a victim that keeps to the grid, under (J, E) mean `shifts`."""
    problem = grid.problem
    trajectory = new_trajectory(problem.environment, len(grid.ends))
    graph, update = graph_of(problem.environment), problem.scenario.update
    forecast(graph, update, grid.visits, shifts, grid.lengths, trajectory)
    return trajectory


def pick(columns: Ints, width: int) -> Matrix:
    """The matrix that takes the entries `columns` of a vector, and 0 for a negative one."""
    rows = np.flatnonzero(columns >= 0)
    return sparse.csr_array(
        (np.ones(len(rows)), (rows, columns[rows])), shape=(len(columns), width)
    )


class Response(NamedTuple):
    """The learner over J blocks, as matrices on (J·E,) estimates and (J·S,) state values.

    Q-learning has `change @ Q = gain · (r + c) + bootstrap @ V`. `ahead @ V` is γ·P·V.
    """

    change: Matrix
    gain: Floats
    ahead: Matrix
    bootstrap: Matrix


def response(environment: Environment, trajectory: Trajectory) -> Response:
    keep, gain, blend = (
        x[1:].ravel() for x in (trajectory.keep, trajectory.gain, trajectory.blend)
    )
    earlier = pick(np.arange(len(keep)) - environment.n_edges, len(keep))
    change = sparse.eye_array(len(keep), format="csr") - scaling(keep) @ earlier
    moves = environment.discount * transition_matrix(environment)
    ahead = sparse.csr_array(sparse.kron(sparse.eye_array(len(trajectory.keep) - 1), moves))
    bootstrap = (scaling(gain * blend) + scaling(gain * (1 - blend)) @ earlier) @ ahead
    return Response(change, gain, ahead, bootstrap)


def estimates(grid: Grid, shift: cp.Expression) -> Estimates:
    """How the learner responds to the (J·E,) mean `shift` per visit."""
    problem, environment = grid.problem, grid.problem.environment
    blocks, n_edges, n_states = len(grid.ends), environment.n_edges, environment.n_states
    size, block = blocks * n_edges, np.arange(blocks)[:, None]
    trajectory = run_forecast(grid, np.zeros_like(grid.visits))
    change, gain, ahead, bootstrap = response(environment, trajectory)
    sample = gain * np.tile(environment.reward / problem.unit, blocks) + cp.multiply(gain, shift)
    owner = pick((block * n_states + environment.source).ravel(), blocks * n_states)
    followed = pick(np.where(grid.follow >= 0, block * n_edges + grid.follow, -1).ravel(), size)
    value = cp.Variable(blocks * n_states)

    if problem.scenario.update.averages:
        mean, floor = cp.Variable(size), cp.Variable(blocks * n_states)
        lower, upper = mean + ahead @ floor, mean + ahead @ value
        rows = [change @ mean == sample, floor == followed @ lower]
    else:
        lower, upper = cp.Variable(size), cp.Variable(size)
        rows = [
            change @ upper == sample + bootstrap @ value,
            (change - bootstrap @ followed) @ lower == sample,
        ]
    return Estimates(lower, upper, [*rows, owner @ value >= upper])


def spending(grid: Grid, shift: cp.Expression) -> Any:
    """(E,) what a whole run spends, in units of B, under the (J·E,) mean `shift` per visit."""
    counts, n_edges = (grid.lengths[:, None] * grid.visits).ravel(), grid.visits.shape[1]
    return (pick(np.arange(counts.size) % n_edges, n_edges).T @ scaling(counts)) @ cp.abs(shift)


class MarginObjective(NamedTuple):
    """The LP's objective before the price of spending, the `gaps` of its leads, and its rows."""

    margin: cp.Expression
    objective: cp.Expression
    gaps: cp.Expression
    constraints: list[Any]


def widest_margin(
    grid: Grid, shift: cp.Expression, cushion: float = 0.0, error: Floats | None = None
) -> MarginObjective:
    """Maximise the smallest margin, and then bring the other leads up to `cushion`.

    `error` is added to each lead, to correct for what a replay has shown.
    """
    leads, unit, n_edges = grid.leads, grid.problem.unit, grid.problem.environment.n_edges
    lower, upper, rows = estimates(grid, shift)
    gaps: Any = (
        pick(leads.block * n_edges + leads.leader, lower.size) @ lower
        - pick(leads.block * n_edges + leads.rival, lower.size) @ upper
    )
    if error is not None:
        gaps = gaps + error / unit
    least = cp.Variable(bounds=[-np.inf, _WIDEST])
    near = leads.weight < 1
    shortfall = cp.Variable(len(near), bounds=[np.zeros(len(near)), np.where(near, np.inf, 0)])
    room = np.where(leads.weight > 0, cushion / unit, 0.0)
    spare = cp.Variable(len(near), bounds=[np.zeros(len(near)), room])
    rows.append(gaps + shortfall >= leads.weight * least + leads.offset / unit + spare)
    rows += (
        grid.problem.budget.rows(spending(grid, shift), unit) if grid.problem.budget.limits else []
    )
    margin = least - _PENALTY * cp.sum(shortfall)
    return MarginObjective(margin, margin + 0.3 * cp.sum(spare) / max(len(near), 1), gaps, rows)


def _budget_rows(grid: Grid) -> BudgetRows:
    routes = [grid.route(j) for j in range(len(grid.ends))]
    return budget_over(grid.problem, grid.traffic, routes, grid.visits)


def cheapest_fit(grid: Grid, backend: Backend, margin: float) -> tuple[Fit, float] | None:
    """The fit that keeps `margin` for the least spending, and that spending, if there is one."""
    budget, unit = _budget_rows(grid), grid.problem.unit
    goal, spent = widest_margin(grid, budget.shift), cp.sum(spending(grid, budget.shift))
    objective = cp.Minimize(spent + _THRIFT * budget.spent)
    rows = [*budget.constraints, *goal.constraints, goal.margin >= margin / unit]
    with suppress(SolverError):
        if backend.solve(cp.Problem(objective, rows)).status is Status.OPTIMAL:
            fit = Fit(grid, budget.rules(), np.asarray(goal.gaps.value) * unit, margin, margin)
            return fit, float(np.asarray(spent.value)) * unit
    return None


def fit_schedule(
    grid: Grid, backend: Backend, cushion: float = 0.0, error: Floats | None = None
) -> Fit | None:
    """Solve the LP, or return None if the time ends first or the solver fails."""
    problem, budget = grid.problem, _budget_rows(grid)
    goal = widest_margin(grid, budget.shift, cushion, error)
    program = cp.Problem(
        cp.Maximize(goal.objective - _THRIFT * budget.spent / len(grid.ends)),
        [*budget.constraints, *goal.constraints],
    )
    try:
        if backend.solve(program).status is not Status.OPTIMAL:
            return None
    except SolverError:  # One schedule is lost, but not the search.
        return None
    gaps, margin = np.asarray(goal.gaps.value), float(np.asarray(goal.margin.value))
    return Fit(
        grid, budget.rules(), gaps * problem.unit, margin * problem.unit, margin * problem.unit
    )
