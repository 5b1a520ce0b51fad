"""The exact optimum against the `average` victim that only explores."""

import math

from ....models.meanfield.grid import make_grid
from ....models.meanfield.traffic import traffic
from ....models.plans.plan import Phase
from ....models.types import Route
from ....solvers.bounds.tightest import Bound
from ....solvers.first_order.saddle_point import MarginGame, SaddlePoint
from ....solvers.programs.budget_rows import is_exact
from ....solvers.programs.edge_selection import is_searched, select_target
from ....solvers.programs.schedule_lp import fit_schedule
from ....solvers.target_search.enumeration import TargetSearch, exact_fit, saddle_fit, widest_fit
from ...request import Request
from ..candidates import Candidate, certify, confirm
from ..findings import Findings

_MARGINS = (0.8, 0.5, 0.3, 0.18, 0.1, 0.04)
"""In units of B: the margins of the plans from which simulation chooses."""
_CLIMB_STEPS = 600
_SIMULATED_WORK = 3e6


def random_victim_findings(request: Request) -> Findings:
    """The lowest target, with the widest margin that it can have."""
    if request.goal.method == "auto" and is_searched(request.problem):
        return _searched(request) if request.target is None else _aimed(request, request.target)
    return _selected(request)


def _selected(request: Request) -> Findings:
    """Pick the target by MILP, and then widen its margin by LP."""
    problem = request.problem
    streams, exact = traffic(problem, None, 1.0), is_exact(problem)
    if request.target is not None:
        found = certify(request, [Phase(request.target, 0)], "lp")
        out_of_reach = found is None and exact and _falls_short(request, request.target)
        return Findings((found,) if found else (), -1.0 if out_of_reach else None)
    excluded: list[Route] = []
    while True:
        backend = request.backend.part(0.85)
        selection = select_target(problem, streams, request.margin, backend, excluded)
        proved = selection.proved and exact
        if selection.target is None:
            return Findings(proved=0.0 if proved else None)
        if found := certify(request, [Phase(selection.target, 0)], "milp"):
            return Findings((found,), found.damage if proved else None)
        # It kept the margin only within the MILP's tolerance, unless it was the LP that failed.
        exact = exact and _falls_short(request, selection.target)
        excluded.append(selection.target)


def _falls_short(request: Request, target: Route) -> bool:
    """Whether the target's LP, solved to the end, misses the margin."""
    fit = fit_schedule(make_grid(request.problem, [Phase(target, 0)]), request.backend)
    return fit is not None and not request.keeps(fit.margin)


def _searched(request: Request) -> Findings:
    """Search the targets. Simulation also gets milder ones, with margins that survive noise."""
    problem, found = request.problem, list[Candidate | None]()
    search = TargetSearch(problem, request.backend.part(0.92), request.margin, request.run.seed)
    if request.simulates or request.goal.min_success:
        for margin in (problem.unit * m for m in _MARGINS if problem.unit * m > request.margin):
            search.margin, before = margin, search.winner
            search.climb(_CLIMB_STEPS * request.effort * search.game.step_work)
            if search.winner is not before and isinstance(search.winner, SaddlePoint):
                # A saddle's plan spreads the slack over all rivals, which an LP's vertex does not.
                fit = saddle_fit(search.winner.settle(-math.inf, math.inf, 40))
                found.append(confirm(request, fit, "search"))
        search.margin = request.margin
    search.run(_SIMULATED_WORK * request.effort if request.simulates else math.inf)
    if winner := search.winner:
        fit = widest_fit(winner, request.backend) if isinstance(winner, SaddlePoint) else winner
        found.append(confirm(request, fit, "search"))
    bound = Bound(search.bound, "edge selection")
    return Findings(tuple(filter(None, found)), search.ceiling, bound=bound)


def _aimed(request: Request, target: Route) -> Findings:
    problem, unit = request.problem, request.problem.unit
    wanted = request.margin / unit
    saddle = SaddlePoint(MarginGame(problem, request.clock), target).settle(wanted, wanted, 300)
    fit, upper = None, saddle.upper * unit
    if saddle.lower >= wanted:
        fit = widest_fit(saddle, request.backend.part(0.5))
    elif request.keeps(upper) and (settled := exact_fit(saddle, request.backend.part(0.8))):
        fit, upper = settled.fit, min(upper, settled.ceiling)
    found = fit and confirm(request, fit, "lp")
    return Findings((found,) if found else (), None if request.keeps(upper) else -1.0)
