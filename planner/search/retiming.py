"""Set the lengths of a schedule's phases by the LP itself."""

import math
from collections.abc import Callable, Sequence
from functools import cache

from ...models.meanfield.grid import make_grid
from ...models.plans.plan import Phase, stretched
from ...models.types import Ints
from ...solvers.fitting import fit_grid
from ..request import Request
from .candidates import Candidate, certify

Expected = Callable[[int], Ints] | None

_FACTORS = (2.0, 2.0, 1.4, 1.2)
"""By how much a phase is stretched or shrunk in each round."""


def retimed(
    request: Request, starts: Sequence[tuple[tuple[Phase, ...], Expected]], hope: float = 0.02
) -> Candidate | None:
    """Climb from the best of `starts`, if its margin falls short by under `hope` units of B."""
    problem = request.problem

    @cache
    def margin(phases: tuple[Phase, ...], expected: Expected) -> float:
        grid = make_grid(problem, phases, request.margin, firm=True, expected=expected)
        fit = fit_grid(grid, request.backend, by_lp=request.by_lp)
        return fit.margin if fit else -math.inf

    @cache
    def certified(phases: tuple[Phase, ...], expected: Expected) -> Candidate | None:
        return certify(request, phases, expected, request.cushion, firm=True)

    start = max(starts, key=lambda start: margin(*start), default=None)
    if start is None or margin(*start) < request.margin - hope * problem.unit:
        return None
    phases, expected = start
    for factor in _FACTORS:
        options = [phases, *stretched(phases, factor, problem.scenario.episodes)]
        phases = max(options, key=lambda option: margin(option, expected))
        if margin(phases, expected) >= request.margin and (found := certified(phases, expected)):
            return found
    return None
