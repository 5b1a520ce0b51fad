"""Plans for a DAG: search the schedules, then fit and verify the ones that can win."""

import math
from collections.abc import Sequence
from functools import cache

from ....models.meanfield.grid import ends_by_drop, ends_firmly, make_grid
from ....models.plans.plan import Phase, stretched
from ....models.types import Route
from ....solvers.first_order.ascent import Ascent
from ...request import Request
from ..candidates import Candidate, best_fit, certify
from ..findings import Findings
from ..tuning import Tuner
from .sequences import SequenceSearch

_SLACK = 0.05
"""How far, in units of B, the ascent's margin may fall short before a fit is not worth trying."""
_SAFE = 0.5
"""A margin, in units of B, after which milder targets are of no interest."""


def stalling_findings(request: Request, routes: Sequence[Route], ceiling: float) -> Findings:
    """Search among `routes`, as targets and as stalls, for damage of up to `ceiling`."""
    wanted = [request.target] if request.target else []
    search = SequenceSearch(request.part(0.5), [*wanted, *routes], ceiling)
    search.run()
    least = request.margin / request.problem.unit - _SLACK
    targets = wanted or sorted(search.damage, key=search.damage.__getitem__, reverse=True)
    targets = [target for target in targets if search.margin(target) >= least]
    found = (_robust if request.simulates else _lowest)(request, search, targets)
    nearest = [ascent.phases for target in wanted for ascent in search.best(target)]
    return Findings(tuple(found), nearest=nearest[0] if nearest else ())


def _lowest(request: Request, search: SequenceSearch, targets: list[Route]) -> list[Candidate]:
    """Fit targets from the lowest up, each with as few phases as will do."""
    found = []
    for target in targets:
        schedules = dict.fromkeys([*search.by_shape(target), *search.best(target, 4)])
        ordered = sorted(schedules, key=lambda ascent: len(ascent.grid.phases))
        fitted = (_by_lp(request, search, ascent) for ascent in ordered)
        if candidate := next(filter(None, fitted), None) or _retimed(request, search, ordered):
            found.append(candidate)
        if (found and not request.goal.min_success) or request.clock.expired():
            break
    return found


def _retimed(request: Request, search: SequenceSearch, schedules: list[Ascent]) -> Candidate | None:
    """Where the ascent is too rough to tell, retime the best schedule by the LP itself."""
    problem, unit = request.problem, request.problem.unit
    near = [a for a in schedules if search.margin_of(a) > request.margin / unit - _SLACK / 2]

    @cache
    def margin(phases: tuple[Phase, ...], start: Ascent) -> float:
        grid = make_grid(problem, phases, request.margin, firm=True, expected=start.expected)
        fit = best_fit(request, grid)
        return fit.margin if fit else -math.inf

    start = max(near, key=lambda ascent: margin(ascent.phases, ascent), default=None)
    if start is None or margin(phases := start.phases, start) < request.margin - 0.02 * unit:
        return None
    for factor in (2.0, 2.0, 1.4, 1.2):
        options = [phases, *stretched(phases, factor, problem.scenario.episodes)]
        phases = max(options, key=lambda option: margin(option, start))
        if margin(phases, start) >= request.margin and (
            found := certify(request, phases, "lp", start.expected, firm=True)
        ):
            return found
    return None


def _robust(request: Request, search: SequenceSearch, targets: list[Route]) -> list[Candidate]:
    """Fit and tune every target down to the first that is safe."""
    unit, schedules = request.problem.unit, []
    for count, target in enumerate(targets):
        if count < 6 or search.margin(target, drops=False) > _SAFE / 2:
            near = [a for a in search.by_shape(target) if a.margin > -_SLACK * unit]
            for drop in (False, True):
                alike = [a for a in near if ends_by_drop(a.grid.phases) == drop]
                schedules += [search.polish(ascent) for ascent in alike[: 3 - drop]]
        if search.margin(target, drops=False) > _SAFE:
            break
    found = Tuner(request.part(0.9)).tune(schedules)
    # The LP can hold a margin too thin for the ascent, and sometimes suits the victim better.
    for target in targets[: math.ceil(4 * min(request.effort, 2))]:
        if candidate := _by_lp(request, search, search.best(target, drop=False)[0]):
            found.append(candidate)
    return found


def _by_lp(request: Request, search: SequenceSearch, ascent: Ascent) -> Candidate | None:
    unit = request.problem.unit
    if search.margin_of(ascent) < request.margin / unit - _SLACK or request.clock.expired():
        return None
    ascent = search.polish(search.polish(ascent), 300)
    cushion = _SAFE * unit * request.simulates
    firm = not request.simulates or ends_firmly(request.problem, ascent.phases)
    return certify(request, ascent.phases, "lp", ascent.expected, cushion, firm)
