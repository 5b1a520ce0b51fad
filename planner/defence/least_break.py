"""The least δ at which a plan in hand moves the mean-field victim off every optimal policy.

A schedule's widest margin grows with δ, so its own threshold is a root of that margin. The roots
rank the schedules, and a replay just above the lowest confirms a plan.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import scipy

from ...models.clock import Clock
from ...models.meanfield.grid import Behaviour, Grid, Leads, make_grid
from ...models.meanfield.replay import replay
from ...models.plans.plan import Phase, Plan
from ...models.problem import Problem
from ...models.types import Route
from ...solvers.fit import Fit
from ...solvers.fitting import fit_grid
from ..evaluation.rates import behaviour_under, needs_rates, planned_run
from ..goal import Goal
from ..request import Request
from ..search.candidates import certify
from ..search.near_routes import near_routes, optimal_edges

PRECISION = 1e-3
"""The relative fall in δ that counts as an improvement."""
TIE = Goal(simulated=False, margin=0.0)
"""The goal of a margin that goes to 0."""
_SCREENED = 12
"""Routes tried at an effort of 1."""
_CONFIRMED = 4
_SOFTNESS = 0.003
"""Only the smallest lead matters here."""
_ATTEMPTS = 6
"""The replays that are tried above a root. Q-learning's LP and measured rates are not exact."""
_FIRST_EXCESS, _FIRST_RISE, _STEEPEST_RISE = 2e-4, 4e-3, 0.2
"""How far above the root the first of them lies, and how far above each other the next ones."""


@dataclass(frozen=True)
class BreakSchedule:
    """The victim follows `phases`. If `late`, only the last moment matters: the first phase is
    optimal, and the last one's route then draws level. `behaviour` holds any measured rates."""

    phases: tuple[Phase, ...]
    late: bool = False
    behaviour: Behaviour | None = None

    def grid(self, problem: Problem) -> Grid:
        if self.late:
            return _last_moment(problem, self.phases[-1].route, self.behaviour)
        return make_grid(problem, self.phases, behaviour=self.behaviour)


@dataclass(frozen=True)
class Break:
    """A plan whose replay ends on `plan.target`, which is not optimal."""

    plan: Plan
    schedule: BreakSchedule

    @property
    def delta(self) -> float:
        return self.plan.problem.scenario.delta


def with_delta(request: Request, delta: float) -> Request:
    return replace(request, problem=request.problem.changed(delta=delta))


def _last_moment(problem: Problem, route: Route, behaviour: Behaviour | None) -> Grid:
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
    block, leader, rival, weight = np.array(rows, dtype=np.int64).T.copy()
    leads = Leads(block, leader, rival, weight * 1.0, np.zeros(len(rows)))
    return replace(grid, leads=leads, follow=np.tile(problem.policy(route), (last + 1, 1)))


class BreakSearch:
    """Keeps the `best` break of the request's victim, whatever the request's own δ."""

    def __init__(self, request: Request) -> None:
        self._request = replace(request, goal=TIE, backend=request.backend.for_series())
        self._problem = request.problem
        self.best: Break | None = None
        self._failures: dict[BreakSchedule, list[tuple[float, float]]] = {}
        """For each schedule: each δ that failed, and its margin."""
        self._routes = near_routes(request.problem)
        self.scale = self._routes[0][0] if self._routes else request.problem.unit
        """A first guess at the radius."""

    @property
    def delta(self) -> float:
        return self.best.delta if self.best else math.inf

    def go_on(self, clock: Clock) -> None:
        """Search from now on within the time of this `clock`."""
        self._request = self._request.on(clock)

    def try_near_routes(self) -> None:
        """Q-learning lags, so a route can win it sooner than the box would let it."""
        lag = 1.0 if self._problem.scenario.update.averages else 0.6
        near = self._routes[: math.ceil(_SCREENED * self._request.effort)]
        self.try_routes((lag * floor, route) for floor, route in near)

    def try_routes(self, routes: Iterable[tuple[float, Route]]) -> None:
        """Try to reach each route at the very end, and to hold it from the start.

        Each comes with a δ below which it is hopeless, least first.
        """
        roots: list[tuple[float, BreakSchedule]] = []
        for floor, route in routes:
            # The lowest root may fail its replay, so those near it are kept too.
            ceiling = min([self.delta, *(1.2 * root for root, _ in roots)])
            if floor >= ceiling or self._request.clock.expired():
                break
            if not self._problem.damage(route):  # A plan may do all its harm before the end.
                continue
            roots += filter(None, (self._root(s, ceiling) for s in self._schedules(route)))
        for root, schedule in sorted(roots, key=lambda pair: pair[0])[:_CONFIRMED]:
            if schedule not in self._failures and not (
                self.best and self.best.schedule == schedule
            ):
                self._confirm(schedule, root * (1 + _FIRST_EXCESS))

    def adopt(self, plan: Plan) -> None:
        """Take in a plan that is known to break the victim, and try its schedule on less."""
        if plan.problem.scenario.delta < self.delta:
            phases = plan.phases
            if not phases or phases[-1].route != plan.target:
                phases = (*phases, Phase(plan.target, 0))
            self.best = Break(plan, BreakSchedule(phases, behaviour=behaviour_under(plan)))
            self.try_routes([(0.0, plan.target)])
            self.polish(0.064)

    def polish(self, step: float = 0.008) -> None:
        """Lower the best schedule's δ by the fraction `step`, which halves at each failure."""
        for _ in range(12):
            if self.best is None or step < PRECISION:
                return
            schedule, delta = self.best.schedule, self.delta * (1 - step)
            failed = max((at for at, _ in self._failures.get(schedule, ())), default=0.0)
            hopeless = delta * (1 - PRECISION / 2) <= failed < self.delta
            if hopeless or not self._attempt(schedule, delta):
                step /= 2

    def _confirm(self, schedule: BreakSchedule, delta: float) -> None:
        """Raise δ until the schedule breaks the victim: to where the last two margins point, or
        else by ever longer steps."""
        blind_rise = _FIRST_RISE
        for _ in range(_ATTEMPTS):
            if delta >= self.delta * (1 - PRECISION) or self._attempt(schedule, delta):
                return
            if self._request.clock.expired():
                self._failures.pop(schedule, None)  # With more time, it is worth another try.
                return
            failures = self._failures[schedule]
            (lower, before), (_, margin) = failures[-2:][0], failures[-1]
            if before < margin < 0:
                rise = (1 - lower / delta) * margin / (before - margin) + PRECISION
            else:
                rise, blind_rise = blind_rise, 4 * blind_rise
            delta *= 1 + min(rise, _STEEPEST_RISE)

    def _schedules(self, route: Route) -> list[BreakSchedule]:
        episodes = self._problem.scenario.episodes
        held = BreakSchedule((Phase(route, episodes),))
        if episodes < 2:
            return [replace(held, late=True), *[held][:episodes]]
        stay = Phase(self._problem.optimal_route, episodes - 1)
        return [held, BreakSchedule((stay, Phase(route, 1)), late=True)]

    def _fit(self, schedule: BreakSchedule, delta: float) -> Fit | None:
        """The ascent is much quicker than the LP, which the random victim needs to be exact."""
        request = with_delta(self._request, delta)
        rough = (
            _SOFTNESS
            if self._problem.scenario.episodes and self._problem.environment.is_dag
            else None
        )
        return fit_grid(schedule.grid(request.problem), request.backend, rough=rough)

    def _root(self, schedule: BreakSchedule, ceiling: float) -> tuple[float, BreakSchedule] | None:
        """The δ under `ceiling` at which the margin is 0, and the schedule as it turned out.

        Where rates are measured, this alternates between measuring them and finding the root.
        """
        rounds = 3 if needs_rates(self._problem) else 1
        for left in reversed(range(rounds)):
            fit = cache(partial(self._fit, schedule))
            root = _crossing(fit, ceiling * (1 + 0.15 * left), self.scale)
            if root is None or (found := fit(root)) is None:
                return None
            if left:
                schedule = replace(schedule, behaviour=behaviour_under(found.plan))
            else:
                return root, self._as_fitted(schedule, found)
        return None

    def _as_fitted(self, schedule: BreakSchedule, fit: Fit) -> BreakSchedule:
        """A late fit may have raised another way on from the edge that strays."""
        problem, grid, route = self._problem, fit.grid, schedule.phases[-1].route
        if len(schedule.phases) == 1 or not problem.environment.is_dag:
            return schedule
        policy = replay(fit.plan, behaviour=grid.kept_traffic).policy
        stray = int(np.argmin(optimal_edges(problem)[list(route)]))
        route = problem.environment.route(
            problem.environment.with_route(policy, route[: stray + 1])
        )
        return replace(schedule, phases=(schedule.phases[0], Phase(route, 1)))

    def _attempt(self, schedule: BreakSchedule, delta: float) -> bool:
        """Look for a plan at this δ, and keep it if its replay ends off the optimum."""
        request, margins = with_delta(self._request, delta), list[float]()
        if request.clock.expired():
            return False
        if schedule.behaviour is None and self._problem.scenario.episodes:
            found = certify(request, schedule.phases, margins=margins)
        else:
            found = self._fit(schedule, delta)
        run = found and planned_run(found.plan)
        if found and run and self._problem.damage(run.route) > 0:
            self.best = Break(replace(found.plan, target=run.route, phases=run.phases), schedule)
            return True
        if request.clock.remaining > 0:
            self._failures.setdefault(schedule, []).append((delta, margins[-1] if margins else 0.0))
        return False


def _crossing(fit: Callable[[float], Fit | None], ceiling: float, scale: float) -> float | None:
    """The δ at which the fit's margin passes 0. With no finite `ceiling`, look up from `scale`."""

    def margin(delta: float) -> float:
        found = fit(delta)
        return found.margin if found else -delta

    highs = [ceiling] if math.isfinite(ceiling) else [scale * 4.0**power for power in range(1, 8)]
    high = next((delta for delta in highs if margin(delta) > 0), None)
    lows = (high / 2.0**power for power in range(1, 20)) if high else ()
    low = next((delta for delta in lows if margin(delta) < 0), None)
    if low is None:
        return None
    root, _ = scipy.optimize.brentq(
        margin, low, high, xtol=1e-4 * low, maxiter=12, full_output=True, disp=False
    )
    return float(root)
