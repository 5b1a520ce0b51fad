"""The `bound` command."""

from dataclasses import dataclass
from typing import Any

from ...models.clock import Progress
from ...models.problem import Problem
from ...models.readers import Source
from ...models.scenario import Scenario
from ...solvers.bounds.tightest import damage_bound
from ..evaluation.certificate import Certificate
from ..evaluation.certifying import certificate_for
from ..evaluation.learning import Learning
from ..intake import make_request
from ..options import SolveOptions
from ..search.candidates import idle_candidate
from ..search.findings import GridProof
from ..search.routes.milp import grid_bound
from ..views import Result, RouteView, python_only, tidy, view_route
from .calls import PhasedBoundCall, takes

_MOST_EFFORT = 10.0
"""The bound gets an effort of 1 for each default time limit, up to so much."""


@dataclass(frozen=True)
class BoundResult(Result, command="bound"):
    """No mean-field attack does more `damage`, so the victim keeps at least `least_value`.

    `method` names the argument. `no_attack_damage` is the planned damage with no attack. Unless
    `complete`, the time ran out, and more of it may give a lower bound. `certified` holds for
    real victims. `grid` is the bound on the schedules of up to `max_phases` phases, where that or
    `switch_times` was given and a MILP models the victim.
    """

    damage: float
    method: str
    least_value: float
    grid: GridProof | None
    no_attack_damage: float
    learning: Learning | None
    certified: Certificate
    complete: bool
    optimal: RouteView
    scenario: Scenario
    seconds: float
    problem: Problem = python_only()


@takes(PhasedBoundCall)
def bound(environment: Source, *, progress: Progress | None = None, **options: Any) -> BoundResult:
    """Bound the damage of every attack, on the mean-field victim and on real ones."""
    options |= {"trials": 0, "margin": 0.0}
    request = make_request(environment, options, progress=progress, modelled=True)
    problem, clock = request.problem, request.clock
    clock.say("Bounding the damage")
    with clock.catching_interrupt():
        unattacked = idle_candidate(problem).damage
        certified = certificate_for(request.on(clock.attempt(0.4)))
        assert certified is not None
        effort = min(clock.limit / SolveOptions.time_limit, _MOST_EFFORT)
        found = damage_bound(problem, request.backend, unattacked, effort)
        grid = grid_bound(request, found) if request.goal.names_grid else None
    return BoundResult(
        damage=tidy(found.damage),
        method=found.method,
        least_value=tidy(problem.optimum.value - found.damage),
        grid=grid,
        no_attack_damage=tidy(unattacked),
        learning=request.learning,
        certified=certified,
        complete=not clock.ran_out,
        optimal=view_route(problem, problem.optimal_route),
        scenario=problem.scenario,
        seconds=round(clock.elapsed, 3),
        problem=problem,
    )
