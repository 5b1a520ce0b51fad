"""The exact optimum against the `average` victim that only explores."""

import math
from dataclasses import replace

from ....models import sizes
from ....models.meanfield.grid import make_grid
from ....models.meanfield.traffic import traffic
from ....models.plans.plan import Phase
from ....models.types import Route
from ....solvers.bounds.tightest import Bound
from ....solvers.first_order.saddle_point import MarginGame, SaddlePoint
from ....solvers.fit import Fit
from ....solvers.programs.budget_rows import is_exact
from ....solvers.programs.edge_selection import is_searched, select_target
from ....solvers.programs.schedule_lp import fit_schedule
from ....solvers.target_search.enumeration import TargetSearch, exact_fit, saddle_fit, widest_fit
from ...request import Request
from ..candidates import certify, confirm
from ..findings import Findings

_MARGINS = (0.8, 0.5, 0.3, 0.18, 0.1, 0.04)
"""In units of B: the margins of the plans from which simulation chooses."""
_CLIMB_STEPS = 600
"""Steps of the margin game at each of those margins."""
_BEFORE_FIT = 0.92
"""The share of the time for picking a target, which leaves some for fitting it."""


def select(request: Request, findings: Findings) -> None:
    """The lowest target, with the widest margin that it can have."""
    if request.method == "milp" or not is_searched(request.problem):
        _selected(request, findings)
    elif request.target is None:
        _searched(request, findings)
    else:
        _aimed(request, findings, request.target)


def _selected(request: Request, findings: Findings) -> None:
    """Pick the target by MILP, and then widen its margin by LP."""
    problem = request.problem
    streams, exact = traffic(problem, None, 1.0), is_exact(problem)
    if request.target is not None:
        findings.add(found := certify(request, [Phase(request.target, 0)]))
        if found is None and exact and _falls_short(request, request.target):
            findings.proved = -1.0
        return
    excluded: list[Route] = []
    while True:
        backend = request.backend.part(_BEFORE_FIT)
        selection = select_target(problem, streams, request.margin, backend, excluded)
        proved = selection.proved and exact
        if selection.target is None:
            findings.proved = 0.0 if proved else None
            return
        if found := certify(request, [Phase(selection.target, 0)]):
            findings.add(replace(found, source="milp"))
            findings.proved = found.damage if proved else None
            return
        # It kept the margin only within the MILP's tolerance, unless it was the LP that failed.
        exact = exact and _falls_short(request, selection.target)
        excluded.append(selection.target)


def _falls_short(request: Request, target: Route) -> bool:
    """Whether the target's LP, solved to the end, misses the margin."""
    fit = fit_schedule(make_grid(request.problem, [Phase(target, 0)]), request.backend)
    return fit is not None and not request.keeps(fit.margin)


def _searched(request: Request, findings: Findings) -> None:
    """Search the targets. Real victims also get milder ones, with margins that survive noise."""
    problem, goal = request.problem, request.goal
    search = TargetSearch(
        problem, request.backend.part(_BEFORE_FIT), request.margin, request.run.seed
    )
    if goal.slack.wanted or goal.min_success:
        for margin in (problem.unit * m for m in _MARGINS if problem.unit * m > request.margin):
            search.margin, before = margin, search.winner
            search.climb(_CLIMB_STEPS * request.effort * search.game.step_work)
            if search.winner is not before and isinstance(search.winner, SaddlePoint):
                # Its own plan spreads the slack over all rivals, which an LP's vertex does not.
                saddle = search.winner.settle(-math.inf, math.inf, 40)
                _add(request, findings, saddle, saddle_fit(saddle))
        search.margin = request.margin
    search.run(sizes.TARGET_WORK * request.effort if goal.slack.wanted else math.inf)
    if isinstance(winner := search.winner, SaddlePoint):
        _add(request, findings, winner, widest_fit(winner, request.backend))
    elif winner:
        findings.add(confirm(request, winner))
    findings.proved = search.ceiling
    findings.tighten(Bound(search.bound, "edge selection"))


def _aimed(request: Request, findings: Findings, target: Route) -> None:
    problem, unit = request.problem, request.problem.unit
    wanted, backend = request.margin / unit, request.backend.part(_BEFORE_FIT)
    saddle = SaddlePoint(MarginGame(problem, request.clock), target).settle(wanted, wanted, 300)
    upper = saddle.upper * unit
    if saddle.lower >= wanted:
        _add(request, findings, saddle, widest_fit(saddle, backend))
    elif request.keeps(upper) and (fit := exact_fit(saddle, backend)):
        findings.add(confirm(request, fit))
        upper = min(upper, fit.ceiling)
    findings.proved = None if request.keeps(upper) else -1.0


def _add(request: Request, findings: Findings, saddle: SaddlePoint, fit: Fit) -> None:
    wanted = exact_fit(saddle, request.backend) if request.by_lp and not fit.by_lp else fit
    findings.add(wanted and confirm(request, wanted))
