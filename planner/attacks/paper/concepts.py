"""The paper's concepts for a DAG: free corruption, stable and interfering paths, and survival.

All but survival describe the paper's victim, which averages rewards and explores by path.
"""

from dataclasses import dataclass

import numpy as np

from ....models.meanfield.spending import rule_mass
from ....models.meanfield.traffic import Stream, indicator
from ....models.plans.plan import Plan, transferred
from ....models.problem import Problem
from ....models.types import Route
from ...evaluation.rates import planned_run
from ...views import RouteView, tidy, view_route
from .free_corruption import MAX_TABLED_PATHS, Swaps
from .pushes import PathAccounts, can_list, lead

SURVIVAL_CAP = 1000
"""The paper's stand-in for a corruption that lasts for ever."""


@dataclass(frozen=True)
class Concepts:
    """Planned figures for Algorithm 1's attack on `target`, which is None if it finds none.

    By the end of the warm start it closes `budget` of the gap to the best path, of which
    `free_corruption` comes from the episodes of other paths. The target then stays greedy for
    `survival` episodes, counted up to `survival_cap`. The lists are None with too many paths.
    """

    target: RouteView | None
    budget: float | None
    free_corruption: float | None
    survival: int | None
    survival_cap: int
    stable_paths: tuple[RouteView, ...] | None
    interfering_paths: tuple[RouteView, ...] | None


def concepts_of(plan: Plan) -> Concepts:
    """The concepts for the plan of `free-corruption`."""
    problem = plan.problem
    listed = can_list(problem, MAX_TABLED_PATHS)
    stable = _views(problem, stable_paths(problem)) if listed else None
    if not problem.damage(plan.target):
        return Concepts(None, None, None, None, SURVIVAL_CAP, stable, () if listed else None)
    budget, free = free_corruption(plan)
    cap = max(SURVIVAL_CAP, problem.scenario.episodes)
    return Concepts(
        view_route(problem, plan.target),
        tidy(budget),
        tidy(free),
        survival(plan, cap),
        cap,
        stable,
        _views(problem, interfering_paths(plan)) if listed else None,
    )


def _views(problem: Problem, routes: list[Route]) -> tuple[RouteView, ...]:
    return tuple(sorted((view_route(problem, r) for r in routes), key=lambda view: -view.value))


def free_corruption(plan: Plan) -> tuple[float, float]:
    """How much of the gap to its target the plan closes in the warm start, and the part of that
    which is free: paid for by paths other than the target and the best one (Definition 4.1)."""
    problem, rule = plan.problem, plan.blocks[0].explore
    environment, swaps = problem.environment, Swaps(problem)
    share = np.array([1 / count for count in problem.paths.through])
    own = np.zeros(environment.n_edges)
    for path in (plan.target, problem.optimal_route):
        flags = indicator(environment, path)
        own += rule_mass(problem, rule, Stream(1.0, True, flags, flags)) * share
    budget = swaps.closed(swaps.bias(rule), plan.target)
    free = budget - swaps.closed(problem.scenario.strength * own, plan.target)
    return budget, free if abs(free) > problem.tolerance else 0.0


def interfering_paths(plan: Plan) -> list[Route]:
    """The paths that the plan's warm start leaves level with its target, or above it
    (Definition 6.1)."""
    problem, paths = plan.problem, plan.problem.paths
    values = PathAccounts(problem).values(Swaps(problem).bias(plan.blocks[0].explore))
    above = values >= values[paths.index(plan.target)] - problem.tolerance
    return [paths.routes[k] for k in np.flatnonzero(above) if paths.routes[k] != plan.target]


def stable_paths(problem: Problem) -> list[Route]:
    """The worse paths that can stay greedy for ever with no free corruption (Definition 5.1).

    While such a path is greedy, its least shared edge gains all of B. Each rival loses only what
    its own episodes take from its least shared edge outside that path.
    """
    accounts, strength = PathAccounts(problem), problem.scenario.strength
    raising, stable = accounts.pushes(np.ones(len(accounts.sharing))), []
    for path, route in enumerate(problem.paths.routes):
        gain = np.zeros(len(accounts.sharing))
        gain[list(route)] = raising[path, : len(route)]
        loss = (accounts.lowering(path) / accounts.sharing[accounts.steps]) @ accounts.discounts
        values = accounts.values(strength * gain) + strength * loss
        if lead(values, path) > problem.tolerance and problem.damage(route):
            stable.append(route)
    return stable


def survival(plan: Plan, cap: int) -> int:
    """The planned episodes, up to `cap`, for which the target stays greedy after the warm start.

    It is 0 if the warm start does not end on the target.
    """
    lasted = 0
    # A fallen target can change places with its rivals every episode, which is slow to replay.
    for horizon in sorted({min(cap, n) for n in (2, 50, cap)} - {0}):
        if (lasted := _first_phase(plan, horizon)) < horizon:
            break
    return lasted


def _first_phase(plan: Plan, cap: int) -> int:
    scenario = plan.problem.scenario
    total = scenario.warm + cap
    final = scenario.mean_epsilon(total - 1, total) if scenario.epsilon_slope else None
    problem = plan.problem.changed(episodes=cap, epsilon_final=final, judge_from=None)
    first = planned_run(transferred(plan, problem)).phases[0]
    return first.episodes if first.route == plan.target else 0
