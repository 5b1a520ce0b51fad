"""The one choice of solver for a schedule: the LP, column generation or the ascent."""

from collections.abc import Sequence

from ..models import sizes
from ..models.meanfield.grid import Grid
from ..models.types import Floats, Ints
from .backend import Backend
from .first_order.ascent import ascend
from .fit import Fit
from .programs.budget_rows import tabulates
from .programs.column_generation import fit_by_columns
from .programs.schedule_lp import fit_schedule

_ASCENT_STEPS = 400
"""Enough to come within about 0.01 B of the LP's margin."""
_COLUMN_GAP, _COLUMN_ROUNDS = 1e-4, 300
"""Where nothing is to be proved, column generation stops this near the optimum, in units of B."""


def fit_grid(
    grid: Grid,
    backend: Backend,
    cushion: float = 0.0,
    error: Floats | None = None,
    *,
    by_lp: bool = False,
    rough: float | None = None,
) -> Fit | None:
    """Fit a grid by its LP or, where that is too large and `by_lp` does not insist, by ascent.

    Only then is episode sight of unlisted paths worth column generation; otherwise the LP takes
    the budget of step sight. A `rough` fit takes the ascent, with that softness, wherever it
    applies. None means that the time ended or the solver failed.
    """
    if backend.clock.expired():
        return None
    if not by_lp and rough is not None and grid.problem.environment.acyclic:
        return ascend(grid, _ASCENT_STEPS // 2, rough, clock=backend.clock).fit
    if not by_lp and outgrows_lp(grid):
        return ascend(grid, _ASCENT_STEPS, clock=backend.clock).fit
    if by_lp and _needs_columns(grid):
        return fit_by_columns(grid, backend, cushion, error, gap=_COLUMN_GAP, rounds=_COLUMN_ROUNDS)
    return fit_schedule(grid, backend, cushion, error)


def settle_grid(
    grid: Grid, backend: Backend, seeds: Sequence[Ints], decide: float | None = None
) -> Fit | None:
    """The LP's optimum, from the priority lists `seeds`. It may stop once the margin `decide` is
    reached or out of reach."""
    if grid.problem.sees_paths:
        return fit_by_columns(grid, backend, seeds=seeds, decide=decide, rounds=2 * _COLUMN_ROUNDS)
    return fit_schedule(grid, backend)


def outgrows_lp(grid: Grid) -> bool:
    problem = grid.problem
    each = problem.paths.steps.size // 4 if tabulates(problem) else 0
    size = (len(grid.ends) - 1) * max(each, problem.environment.n_edges)
    return problem.environment.acyclic and size > sizes.LP_SIZE


def _needs_columns(grid: Grid) -> bool:
    return grid.problem.sees_paths and not tabulates(grid.problem) and grid.behaviour is None
