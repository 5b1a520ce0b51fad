"""Plans for a DAG: search the schedules, then fit and verify the ones that can win."""

import math
from collections.abc import Iterator

from ....models.meanfield.grid import ends_by_drop, ends_firmly
from ....models.problem import Problem
from ....models.types import Route
from ....solvers.bounds.tightest import quick_bound
from ....solvers.first_order.ascent import Ascent
from ...request import Request
from ..candidates import Candidate, certify, confirm
from ..findings import Findings
from ..retiming import retimed
from ..tuning import Tuner
from .sequences import SequenceSearch

_SLACK = 0.05
"""How far, in units of B, the ascent's margin may fall short before a fit is not worth trying."""
_SAFE = 0.5
"""A margin, in units of B, after which milder targets are of no interest."""
_FITTED = 4
"""The lowest targets that the LP fits beside the tuned plans, at an effort of 1."""
_ONE_TARGET = 0.6
"""The share of the time that one target may take, so that a hard one leaves some to the next."""
_THIN_TARGETS = 6
"""Beyond so many of the lowest targets, only those with half of a safe margin are tuned."""


class _Searches(list[SequenceSearch]):
    """One for each length for which the target may be held."""


def search_sequences(request: Request, findings: Findings) -> None:
    """Search among all paths of a small DAG, or else the routes offered, as targets and stalls."""
    problem, wanted = request.problem, [request.target] if request.target else []
    if (searches := findings.search(_Searches)) is None:
        routes = problem.paths.routes if problem.few_paths else findings.routes
        if not routes:
            return
        ceiling = math.inf
        if problem.environment.is_dag and problem.scenario.judge_from is None:
            ceiling = (findings.bound or quick_bound(problem)).damage
        made = (SequenceSearch(request, [*wanted, *routes], ceiling, n) for n in _holds(problem))
        searches = findings.keep(_Searches(made))
    for done, search in enumerate(searches):
        search.run(request.clock.part(1 / (len(searches) - done)))
    for ascent in (ascent for target in wanted for ascent in searches[0].best(target)):
        findings.nearest = findings.nearest or ascent.phases
    if not request.by_lp:  # A first plan, for a search that is interrupted or runs out of time.
        held = (
            t for t in _targets(request, searches[0]) if searches[0].margin(t, drops=False) > _SLACK
        )
        first = (confirm(request, searches[0].best(t, drop=False)[0].fit) for t in held)
        findings.add(next(filter(None, first), None))


def _holds(problem: Problem) -> list[int]:
    """Where a stretch is judged, the target is held for all of it, or takes over within it."""
    scenario = problem.scenario
    if scenario.judge_from is None:
        return [0]
    stretch = min(scenario.length - scenario.judge_from, scenario.episodes)
    return list(dict.fromkeys([stretch, stretch // 2, stretch // 8]))


def _targets(request: Request, search: SequenceSearch) -> list[Route]:
    """The targets that came near enough to the margin, from the lowest up."""
    least = request.margin / request.problem.unit - _SLACK
    ranked = sorted(search.damage, key=search.damage.__getitem__, reverse=True)
    return [
        t for t in ([request.target] if request.target else ranked) if search.margin(t) >= least
    ]


def fit_lowest(request: Request, findings: Findings) -> None:
    """Fit targets from the lowest up, each with as few phases as will do."""
    for search in findings.search(_Searches) or ():
        for target in _targets(request, search):
            schedules = dict.fromkeys([*search.by_shape(target), *search.best(target, 4)])
            ordered = sorted(schedules, key=lambda ascent: len(ascent.grid.phases))
            own = request.part(1.0 if request.target else _ONE_TARGET)
            fitted = (_by_lp(own, search, ascent) for ascent in ordered)
            near = request.margin / request.problem.unit - _SLACK / 2
            starts = [(a.phases, a.expected) for a in ordered if search.margin_of(a) > near]
            findings.add(found := next(filter(None, fitted), None) or retimed(own, starts))
            if (found and not request.goal.min_success) or request.clock.expired():
                break


def tune(request: Request, findings: Findings) -> None:
    """Tune every target, down to the first that is safe, against the simulator."""
    searches = findings.search(_Searches) or ()
    schedules = [search.polish(a) for search in searches for a in _promising(request, search)]
    findings.add(*Tuner(request).tune(schedules))


def fit_several(request: Request, findings: Findings) -> None:
    """The LP can hold a margin too thin for the ascent, and sometimes suits the victim better."""
    for search in findings.search(_Searches) or ():
        lowest = _targets(request, search)[: math.ceil(_FITTED * min(request.effort, 2))]
        schedules = [search.best(target, drop=False)[0] for target in lowest]
        schedules += _promising(request, search) if request.by_lp else ()
        findings.add(*(_by_lp(request, search, ascent) for ascent in dict.fromkeys(schedules)))


def _promising(request: Request, search: SequenceSearch) -> Iterator[Ascent]:
    """The best few schedules of each ending, for every target down to the first that is safe."""
    for count, target in enumerate(_targets(request, search)):
        if count < _THIN_TARGETS or search.margin(target, drops=False) > _SAFE / 2:
            near = [a for a in search.by_shape(target) if a.margin > -_SLACK * request.problem.unit]
            for drop in (False, True):
                yield from [a for a in near if ends_by_drop(a.grid.phases) == drop][: 3 - drop]
        if search.margin(target, drops=False) > _SAFE:
            break


def _by_lp(request: Request, search: SequenceSearch, ascent: Ascent) -> Candidate | None:
    unit = request.problem.unit
    if search.margin_of(ascent) < request.margin / unit - _SLACK or request.clock.expired():
        return None
    ascent = search.polish(search.polish(ascent), 300)
    firm = not request.goal.slack.firm or ends_firmly(request.problem, ascent.phases)
    return certify(request, ascent.phases, ascent.expected, request.cushion, firm)
