"""Plans for a DAG: search the schedules, then fit and verify the ones that can win."""

from collections.abc import Sequence

from ..models.types import Route
from ..solvers.ascent import Ascent
from .candidates import Candidate, certify
from .findings import Findings
from .request import Request
from .sequences import SequenceSearch

_SLACK = 0.05
"""How far, in units of B, the ascent's margin may fall short before its LP is not worth solving."""


def stalling_findings(request: Request, routes: Sequence[Route], ceiling: float) -> Findings:
    """Search among `routes`, as targets and as stalls, for damage of up to `ceiling`."""
    unit = request.problem.unit
    wanted = [request.target] if request.target else []
    search = SequenceSearch(request.part(0.6), [*wanted, *routes], ceiling)
    search.run()
    targets = wanted or sorted(search.damage, key=search.damage.__getitem__, reverse=True)
    found: list[Candidate] = []
    for target in targets:
        if search.margin(target) < request.margin / unit - _SLACK or request.clock.expired():
            continue
        for ascent in search.best(target, 3):
            if candidate := _certified(request, search, ascent):
                found.append(candidate)
                break
        if found and (not request.simulates or (found[-1].margin or 0) > 0.5 * unit):
            break
    nearest = [ascent.phases for target in wanted for ascent in search.best(target)]
    return Findings(tuple(found), nearest=nearest[0] if nearest else ())


def _certified(request: Request, search: SequenceSearch, ascent: Ascent) -> Candidate | None:
    unit = request.problem.unit
    if ascent.margin < request.margin - _SLACK * unit:
        return None
    ascent = search.polish(search.polish(ascent), 300)
    return certify(
        request, ascent.phases, "search", ascent.expected, 0.5 * unit * request.simulates
    )
