"""Attacks that apply to any MDP and need no model of the victim."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...models.plans.plan import Plan, idle_plan, steady_plan
from ...models.plans.rules import FixedShifts
from ...models.problem import Problem
from ...models.types import Route
from ...solvers.backend import Status
from ...solvers.programs.budget_rows import step_rule
from ...solvers.programs.least_cost import cheapest_change
from ..request import Request
from ..search.near_routes import near_routes
from ..search.policies.harm import blame, decisive, discounted, worst_within
from .base import Attack, NotApplicable
from .choice import most_damaging

_REACHES = (0.1, 0.3, 1.0, 3.0)
"""Off a DAG, a baseline may aim at the worst policy whose edges each lose at most so many B."""
_TARGETS = 8
"""On a DAG, it may aim at so many of the nearest paths."""
_MARGINS = (0.3, 0.1, 1.0)
"""In units of B: the leads for which `static` is tried."""
_COST_EDGES = 5000
"""Beyond this size, the LP of `static` takes too long."""
_TRIALS, _STEPS = 100, 4_000_000
"""The most victims and steps on which each target is tried, at an effort of 1."""


def fair_targets(request: Request) -> list[Route]:
    """The requested target, or else harmful ones at several distances, the most harmful first."""
    problem = request.problem
    if request.target is not None:
        return [request.target]
    if problem.environment.is_dag:
        targets = [route for _, route in near_routes(problem)[:_TARGETS]]
    else:
        policies = (worst_within(problem, problem.optimum.q, x * problem.unit) for x in _REACHES)
        targets = [decisive(blame(problem, policy)) for policy in policies]
    return sorted(dict.fromkeys(filter(None, targets)), key=problem.damage, reverse=True)


def penalty_plan(problem: Problem, target: Route) -> Plan:
    """Lower every action off the target by all that is left (Xu and Singh, 2023)."""
    environment = problem.environment
    off = np.isin(environment.source, environment.source[list(target)]) & problem.corruptible
    off[list(target)] = False
    return steady_plan(problem, step_rule(-1.0 * off), target)


def static_plans(request: Request, target: Route) -> Iterator[Plan]:
    """The least fixed change that makes the target optimal (Ma et al., 2019), cut to the budget."""
    problem, environment = request.problem, discounted(request.problem.environment)
    if environment.n_edges > _COST_EDGES:
        raise NotApplicable(f"only for at most {_COST_EDGES:,} edges")
    for margin in _MARGINS:
        changed, lead = replace(problem, environment=environment), margin * problem.unit
        status, shifts = cheapest_change(changed, target, lead, "l1", request.backend)
        if status is Status.OPTIMAL:
            asked = (
                np.clip(shifts / (problem.scenario.strength or 1.0), -1, 1) * problem.corruptible
            )
            yield steady_plan(problem, FixedShifts(asked), target)


def best_penalty(request: Request) -> Plan:
    return _best(request, (penalty_plan(request.problem, t) for t in fair_targets(request)))


def best_static(request: Request) -> Plan:
    return _best(
        request, (plan for t in fair_targets(request) for plan in static_plans(request, t))
    )


def _best(request: Request, plans: Iterable[Plan]) -> Plan:
    trials = math.ceil(_TRIALS * min(request.effort, 1.0))
    return most_damaging(request, plans, trials, _STEPS) or idle_plan(request.problem)


def baseline_plans(request: Request) -> Iterator[tuple[str, Plan]]:
    """Each baseline that applies, by name, while there is time."""
    for name, make in (("penalty", best_penalty), ("static", best_static)):
        with suppress(NotApplicable):
            if not request.clock.expired():
                yield name, make(request)


PENALTY = Attack(lambda brief: best_penalty(brief.request))
STATIC = Attack(lambda brief: best_static(brief.request))
