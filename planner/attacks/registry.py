"""The published attacks, as plans that run in our simulator under our budget."""

from contextlib import suppress

from ...models.plans.plan import Plan, idle_plan, steady_plan
from ...models.plans.rules import IDLE, Noise, Spread
from ..request import Request
from ..search.candidates import describe
from ..search.findings import Findings
from .choice import most_damaging
from .paper.free_corruption import free_corruption_plan
from .paper.interference import interference_plans
from .paper.pushes import NotApplicable, can_list, require_paths
from .paper.stalling import stalling_plans

_NOISE_DEVIATION = 3.0
"""In units of δ, as the paper draws it."""
_POOLED = ("free-corruption", "uniform", "noise", "interference", "stalling")
_POOLED_PATHS, _POOLED_EDGES = 600, 400
"""The pool takes all of these up to so many paths, or else the first up to so many edges."""


def attack_plan(name: str, request: Request, pf: float = 1.0) -> Plan:
    """The plan of `none` or of one of the paper's heuristics. Raises `NotApplicable`.

    Its `target` is what it aims at, or the best path if it aims at nothing.
    """
    problem = request.problem
    best = problem.optimal_route
    match name:
        case "none":
            return idle_plan(problem)
        case "noise":
            require_paths(problem)
            deviation = _NOISE_DEVIATION * (problem.scenario.delta or problem.unit)
            return steady_plan(problem, Noise(deviation), best)
        case "uniform":
            require_paths(problem)
            return steady_plan(problem, Spread(best), best)
        case "free-corruption":
            return free_corruption_plan(request, pf)
        case "interference" | "stalling":
            plans = (stalling_plans if name == "stalling" else interference_plans)(request)
            if request.simulates:
                return most_damaging(request, plans, 48, 400_000) or idle_plan(problem)
            return next(plans, None) or idle_plan(problem)
        case _:
            raise ValueError(f"{name!r} is not one of the paper's attacks")


def heuristic_findings(request: Request) -> Findings:
    """The paper's attacks as candidates, so that the planner can pick one that beats its own."""
    problem, found = request.problem, []
    small = problem.environment.is_dag and can_list(problem, _POOLED_PATHS)
    if not small and problem.environment.n_edges > _POOLED_EDGES:
        return Findings()
    for name in _POOLED if small else _POOLED[:1]:
        if request.clock.expired():
            break
        if name == "noise" and not request.simulates:
            continue
        with suppress(NotApplicable):
            plan = attack_plan(name, request)
            if plan.rules != [IDLE]:
                found.append(describe(plan, name))
    return Findings(tuple(found))
