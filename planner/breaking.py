"""The least δ at which a plan in hand moves the mean-field victim off every optimal policy.

A schedule's widest margin grows with δ, so its own threshold is a root of the schedule LP's value.
A replay just above that root then confirms the plan.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.optimize import brentq

from ..models.grid import Behaviour, Grid, Leads, make_grid
from ..models.plan import Block, Phase, Plan
from ..models.problem import Problem
from ..models.replay import replay
from ..models.types import Flags, Route
from ..solvers.ascent import ascend
from ..solvers.fit import Fit
from .candidates import best_fit
from .rates import behaviour_under, needs_rates
from .request import Request

PRECISION = 1e-3
"""The relative fall in δ that counts as an improvement."""

_LISTED = 300
_SCREENED = 12
"""Routes tried at an effort of 1."""
_ASCENT_SLACK = 0.04
_EXCESSES = (2e-4, 8e-4, 3e-3, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
"""How far above a root to try a replay. Q-learning's LP and measured rates are not exact."""

Schedule = Callable[[Problem, Behaviour | None], Grid]


@dataclass(frozen=True)
class Break:
    """A plan whose replay ends on `plan.target`, which is not optimal."""

    plan: Plan
    schedule: Schedule | None

    @property
    def delta(self) -> float:
        return self.plan.problem.scenario.delta


def with_delta(request: Request, delta: float) -> Request:
    return replace(request, problem=request.problem.changed(delta=delta))


def optimal_edges(problem: Problem) -> Flags:
    """(E,) the edges that lose nothing."""
    optimum = problem.optimum
    return optimum.q >= optimum.values[problem.environment.source] - problem.tolerance


def near_routes(problem: Problem) -> list[tuple[float, Route]]:
    """Routes that are not optimal, each with the δ at which the box would let it win, least first.

    They are all paths of a small DAG, and otherwise the policies that stray at one state.
    """
    environment, best = problem.environment, problem.optimal_route
    if environment.is_dag and problem.paths.count <= _LISTED:
        routes = problem.paths.routes
    else:
        loss = problem.optimum.values[environment.source] - problem.optimum.q
        passed = np.isin(environment.source, environment.source[list(best)])
        edges = np.flatnonzero(passed & ~optimal_edges(problem))
        edges = edges[np.argsort(loss[edges], kind="stable")][: 5 * _SCREENED].tolist()
        routes = [environment.route(problem.policy((edge,))) for edge in edges]
    found = []
    for route in routes:
        levers = problem.corruptible[list(set(route) ^ set(best))].sum()
        if damage := problem.damage(route):
            found.append((damage / (problem.scenario.p * max(levers, 1)), route))
    return sorted(found)


def phased(phases: Sequence[Phase]) -> Schedule:
    """The victim follows `phases`."""
    return lambda problem, behaviour: make_grid(problem, phases, behaviour=behaviour)


def _last_moment(route: Route, problem: Problem, behaviour: Behaviour | None) -> Grid:
    """The victim stays optimal until the end, when `route` draws level with the optimal edges.

    Other rivals need no row, since a win by any of them serves as well.
    """
    environment, optimal = problem.environment, optimal_edges(problem)
    stay = Phase(problem.optimal_route, problem.scenario.episodes)
    grid = make_grid(problem, [stay], behaviour=behaviour)
    stray = next(edge for edge in route if not optimal[edge])
    last, held = len(grid.ends) - 1, problem.optimum.policy[environment.source[stray]]
    rows = [
        (last, edge, rival, 1)
        for edge in (route[: route.index(stray) + 1] if environment.is_dag else [stray])
        for rival in environment.edges_of(environment.source[edge])
        if rival != edge and optimal[rival]
    ]
    if behaviour is None:
        rows += [(j, held, stray, 0) for j in np.unique(grid.leads.block) if j < last]
    block, leader, rival, weight = np.array(rows, dtype=np.int64).T
    leads = Leads(block, leader, rival, weight * 1.0, (1 - weight) * 1e-4 * problem.unit)
    return replace(grid, leads=leads, follow=np.tile(problem.policy(route), (last + 1, 1)))


class Breaker:
    """Keeps the `best` break of the request's victim, whatever the request's own δ."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.best: Break | None = None
        self.routes = near_routes(request.problem)
        self.scale = self.routes[0][0] if self.routes else request.problem.unit
        """A first guess at the radius."""

    @property
    def delta(self) -> float:
        return self.best.delta if self.best else math.inf

    def try_near_routes(self) -> None:
        request = self._request
        exact = request.problem.scenario.learner == "average"
        for floor, route in self.routes[: math.ceil(_SCREENED * request.effort)]:
            if floor * (1.0 if exact else 0.6) >= self.delta or request.clock.expired():
                return
            self.try_route(route)

    def try_route(self, route: Route) -> None:
        """Try to reach `route` at the very end, and to hold it from the start."""
        episodes = self._request.problem.scenario.episodes
        if episodes:
            self.try_schedule(phased([Phase(route, episodes)]))
        self.try_schedule(partial(_last_moment, route))

    def try_plans(self, plans: Iterable[Plan]) -> None:
        """Take in plans that are known to break the victim, and try their schedules on less."""
        for plan in plans:
            if plan.problem.scenario.delta < self.delta:
                self.best = Break(plan, None)
            if len(plan.phases) > 1:
                self.try_schedule(phased(plan.phases))
            else:
                self.try_route(plan.target)

    def try_schedule(self, schedule: Schedule) -> None:
        """Where rates are measured, alternate between measuring them and finding the root."""
        behaviour = None
        for _ in range(3 if needs_rates(self._request.problem) else 1):
            fit = cache(partial(self._fit, schedule, behaviour))
            root = self._root(fit, partial(self._promising, schedule, behaviour))
            if root is None or (found := fit(root)) is None:
                return
            if behaviour is not None or not needs_rates(self._request.problem):
                self._confirm(schedule, fit, root)
            behaviour = behaviour_under(_plan_of(found))

    def _fit(self, schedule: Schedule, behaviour: Behaviour | None, delta: float) -> Fit | None:
        request = with_delta(self._request, delta)
        return best_fit(request, schedule(request.problem, behaviour))

    def _promising(self, schedule: Schedule, behaviour: Behaviour | None, delta: float) -> bool:
        problem = self._request.problem.changed(delta=delta)
        if not problem.environment.is_dag or not problem.scenario.episodes:
            return True
        return ascend(schedule(problem, behaviour), 100).margin > -_ASCENT_SLACK * problem.unit

    def _root(
        self, fit: Callable[[float], Fit | None], promising: Callable[[float], bool]
    ) -> float | None:
        """The δ under the best so far at which the margin is 0, if there is one."""

        def margin(delta: float) -> float:
            found = fit(delta)
            return found.margin if found else -delta

        if self.best:
            highs = [self.delta * (1 - PRECISION)]
        else:
            highs = [self.scale * 4.0**power for power in range(1, 8)]
        high = next((delta for delta in highs if promising(delta) and margin(delta) > 0), None)
        if high is None:
            return None
        low = next((d for power in range(1, 20) if margin(d := high / 2.0**power) < 0), None)
        if low is None:
            return None
        root, _ = brentq(margin, low, high, xtol=1e-4 * low, full_output=True, disp=False)
        return float(root)

    def _confirm(self, schedule: Schedule, fit: Callable[[float], Fit | None], root: float) -> None:
        for excess in _EXCESSES:
            delta = root * (1 + excess)
            if delta >= self.delta or (found := fit(delta)) is None:
                return
            plan = _plan_of(found)
            run = replay(plan, behaviour=behaviour_under(plan))
            if plan.problem.damage(run.route):
                self.best = Break(replace(plan, target=run.route, phases=run.phases), schedule)
                return


def _plan_of(fit: Fit) -> Plan:
    """The fit's own rules. `Fit.plan` would also push down a route that leads too soon."""
    grid = fit.grid
    blocks = (Block(int(n), *fit.rules[j], grid.route(j)) for j, n in enumerate(grid.lengths))
    return replace(fit.plan, blocks=tuple(blocks))
