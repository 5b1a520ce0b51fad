"""The exact optimum against the `average` victim that only explores."""

from ..models.plan import Phase
from ..models.traffic import mean_visits, traffic
from ..models.types import Route
from ..solvers.budgets import is_exact
from ..solvers.selection import select_target
from .candidates import certify
from .findings import Findings
from .request import Request


def random_victim_findings(request: Request) -> Findings:
    """Pick the target by MILP, and then widen its margin by LP."""
    problem = request.problem
    streams = traffic(problem, None, 1.0)
    exact = is_exact(problem) and problem.scenario.warm * mean_visits(streams).min() >= 1
    if request.target is not None:
        found = certify(request, [Phase(request.target, 0)], "lp")
        out_of_reach = found is None and exact and not request.clock.ran_out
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
        excluded.append(selection.target)  # It kept the margin only within the MILP's tolerance.
