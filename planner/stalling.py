"""Plans for a DAG: search the schedules, then fit and verify the ones that can win."""

import math
from collections.abc import Sequence

from ..models.types import Route
from ..solvers.ascent import Ascent
from .candidates import Candidate, certify
from .findings import Findings
from .request import Request
from .sequences import SequenceSearch
from .tuning import Tuner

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
        schedules = dict.fromkeys([*search.by_length(target), *search.best(target, 3)])
        for ascent in sorted(schedules, key=lambda ascent: len(ascent.grid.phases)):
            if candidate := _by_lp(request, search, ascent):
                found.append(candidate)
                break
        if (found and not request.goal.min_success) or request.clock.expired():
            break
    return found


def _robust(request: Request, search: SequenceSearch, targets: list[Route]) -> list[Candidate]:
    """Fit and tune every target down to the first that is safe."""
    unit, schedules = request.problem.unit, []
    for count, target in enumerate(targets):
        if count < 6 or search.margin(target) > _SAFE / 2:
            near = [a for a in search.by_length(target) if a.margin > -_SLACK * unit]
            schedules += [search.polish(ascent) for ascent in near[:3]]
        if search.margin(target) > _SAFE:
            break
    found = Tuner(request.part(0.8)).tune(schedules)
    # The LP can hold a margin too thin for the ascent, and sometimes suits the victim better.
    for target in targets[: math.ceil(4 * min(request.effort, 2))]:
        if candidate := _by_lp(request, search, search.best(target)[0]):
            found.append(candidate)
    return found


def _by_lp(request: Request, search: SequenceSearch, ascent: Ascent) -> Candidate | None:
    unit = request.problem.unit
    if ascent.margin < request.margin - _SLACK * unit or request.clock.expired():
        return None
    ascent = search.polish(search.polish(ascent), 300)
    cushion = _SAFE * unit * request.simulates
    return certify(request, ascent.phases, "lp", ascent.expected, cushion, request.simulates)
