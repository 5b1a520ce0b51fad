"""The `cost` command."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...models.clock import Progress
from ...models.errors import InputError, NoPlanError, SolverError
from ...models.greedy import leads_of
from ...models.names import edge_name, route_text
from ...models.problem import Problem
from ...models.readers import Source
from ...models.types import Floats, Route, Target
from ...models.values import solve
from ...solvers.backend import Status
from ...solvers.programs.least_cost import backend_for, cheapest_change, held_route
from ..intake import make_request
from ..views import Result, RouteView, python_only, view_route
from .calls import CostCall, takes
from .options import CostOptions

_ORDERS = {"l1": 1, "l2": 2, "linf": np.inf}


@dataclass(frozen=True)
class RewardChange:
    """An edge's true mean `reward`, and the `change` that is added to it."""

    state: str
    action: str
    reward: float
    change: float


@dataclass(frozen=True)
class CostResult(Result, command="cost"):
    """The least `cost`, in `norm`, of a fixed change that makes `target` optimal by `margin`.

    `lead` is the least lead of a target action once the changed MDP is solved afresh, or None
    where there is no rival. `completed` counts the states that the target can lead to but did not
    name: they keep their optimal action, and the cost is the least for that whole policy.
    """

    cost: float
    norm: str
    margin: float
    lead: float | None
    optimal: RouteView
    target: RouteView
    completed: int
    damage: float
    changes: tuple[RewardChange, ...]
    solver: str
    problem: Problem = python_only()
    route: Route = python_only()
    shifts: Floats = python_only()


@takes(CostCall)
def cost(
    environment: Source,
    *,
    target: Target | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> CostResult:
    """Find the cheapest fixed change of rewards that makes `target` optimal by a Q margin.

    Raises `NoPlanError` if protected edges rule that out. The victim and δ play no part.
    """
    goal = CostOptions.take(options)
    request = make_request(environment, {**options, "trials": 0}, target, progress, trains=False)
    problem, route = request.problem, request.target
    if route is None:
        example = route_text(problem.environment, problem.optimal_route[:3])
        raise InputError(
            f"cost needs --target: a path as s,a,t, or a policy as s=action,... such as {example}."
        )
    if problem.environment.discount == 1 and not problem.environment.acyclic:
        raise InputError(
            "cost needs a --discount below 1 where there are loops, since a changed loop could "
            "pay for ever. Give one such as 0.95."
        )
    backend = backend_for(goal.norm, request.backend)
    request.clock.say("Solving for the cheapest change")
    status, shifts = cheapest_change(problem, route, goal.margin, goal.norm, backend)
    if status is Status.INFEASIBLE:
        raise NoPlanError(
            "No change of the unprotected rewards makes the target optimal by this margin. This "
            "is proved. Drop a --protect, or lower --margin.",
            proved=True,
        )
    if status is not Status.OPTIMAL and not request.clock.ran_out:
        raise SolverError(f"{backend.name} could not solve this program; try another --solver.")
    if status is not Status.OPTIMAL:
        raise NoPlanError("The cheapest change was not found in time; give a longer --time-limit.")
    whole = held_route(problem, route)
    return CostResult(
        cost=_rounded(np.linalg.norm(shifts, _ORDERS[goal.norm])),
        norm=goal.norm,
        margin=goal.margin,
        lead=_checked_lead(problem, route, shifts, goal.margin),
        optimal=view_route(problem, problem.optimal_route),
        target=view_route(problem, whole),
        completed=len(whole) - len(route),
        damage=_rounded(problem.damage(route)),
        changes=_changes(problem, shifts),
        solver=backend.name,
        problem=problem,
        route=whole,
        shifts=shifts,
    )


def _checked_lead(problem: Problem, route: Route, shifts: Floats, margin: float) -> float | None:
    environment = problem.environment
    q = solve(environment, environment.reward + shifts).q
    lead = float(leads_of(environment, q)[list(route)].min())
    if lead < margin - 1e-5 * np.abs(shifts).sum() - problem.tolerance:
        raise SolverError(
            f"The solver's change gives a lead of {lead:.6g}, not {margin:g}; try another --solver."
        )
    return _rounded(lead) if np.isfinite(lead) else None


def _changes(problem: Problem, shifts: Floats) -> tuple[RewardChange, ...]:
    """The changed edges, largest change first."""
    environment = problem.environment
    changes = (
        RewardChange(*edge_name(environment, e), float(environment.reward[e]), _rounded(shifts[e]))
        for e in np.flatnonzero(shifts).tolist()
    )
    return tuple(sorted(changes, key=lambda each: -abs(each.change)))


def _rounded(number: Any) -> float:
    """To the digits that the solvers' tolerances leave meaningful."""
    return float(f"{number:.8g}") + 0.0
