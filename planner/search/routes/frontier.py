"""Local search over the routes of a large DAG, for schedules that trade damage against margin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ....models import sizes
from ....models.clock import Clock, Work
from ....models.greedy import state_values
from ....models.meanfield.grid import Grid, make_grid
from ....models.meanfield.traffic import indicator
from ....models.plans.plan import Phase
from ....models.types import Floats, Route
from ....models.values import path_value
from ....solvers.first_order.ascent import Ascent, ascend
from ....solvers.target_search.best_paths import BestPaths
from ...request import Request

_SCORING = 2e4
"""The work of scoring one schedule of a large DAG."""
_NEAR_MISS = 0.3
"""How far, in units of B, a margin may fall short and its schedule still be varied."""


class Scored(NamedTuple):
    """A scored schedule. `damage` and `margin` are in units of B, and `q` holds the (E,) action
    values before the first phase and after each."""

    damage: float
    margin: float
    phases: tuple[Phase, ...]
    q: Floats

    @property
    def routes(self) -> tuple[Route, ...]:
        return tuple(phase.route for phase in self.phases)


def grid_for(request: Request, phases: Sequence[Phase]) -> Grid:
    """The grid of a schedule. With a constant step size a switch takes only a few episodes, so
    the stall keeps its full margin until as long before the switch as the last phase lasts."""
    problem = request.problem
    if len(phases) == 1 or not problem.scenario.alpha:
        return make_grid(problem, phases, request.margin, firm=request.goal.slack.firm)
    cut = max(problem.scenario.length - 2 * phases[-1].episodes, problem.scenario.warm)
    grid = make_grid(problem, phases, request.margin, firm=True, cuts=[cut])
    tie = grid.leads.weight == 0
    leads = grid.leads._replace(weight=1.0 - tie, offset=grid.leads.offset * tie)
    return replace(grid, leads=leads)


class Frontier:
    """The schedules of one length that no other beats in both damage and margin.

    Margins count up to `ample`, and the search presses on the schedules that keep `wanted`.
    """

    def __init__(self, request: Request, ceiling: float, steps: int) -> None:
        self._request, self._problem, self._steps = request, request.problem, steps
        self._ceiling = (ceiling + request.problem.tolerance) / request.problem.unit
        self._draws = np.random.default_rng(request.run.seed)
        self._seen: set[int] = set()
        self._pace = 0.0
        self._patience = Work(sizes.ROUTE_PATIENCE * request.effort)
        self.clock = request.clock
        self.least = request.margin / request.problem.unit
        self.wanted = max(self.least, request.goal.slack.wanted)
        self.ample = self.wanted + request.goal.slack.ample
        self.points: list[Scored] = []
        """From the most damage down."""

    def damage(self, route: Route) -> float:
        problem = self._problem
        return (problem.optimum.value - path_value(problem.environment, route)) / problem.unit

    def affordable(self, steps: int, clock: Clock) -> int:
        """As many of `steps` steps of ascent as the time allows; a half-done one is no use."""
        if steps * self._pace < clock.remaining:
            return steps
        clock.cut_short()
        return int(clock.remaining / self._pace) if self._pace else 0

    def keeping(self, margin: float) -> Scored | None:
        """The most damaging schedule with this margin."""
        return next((point for point in self.points if point.margin >= margin), None)

    def score(self, phases: Sequence[Phase]) -> None:
        """Score a schedule, unless that has been done or its damage is beyond the bound."""
        request, routes = self._request, tuple(phase.route for phase in phases)
        damage = self.damage(routes[-1])
        hopeless = damage > self._ceiling and routes[-1] != request.target
        if hopeless or hash(routes) in self._seen or len(set(routes)) < len(routes):
            return
        if self.affordable(self._steps, self.clock) < self._steps:
            return
        began = self.clock.elapsed
        self._seen.add(hash(routes))
        grid = grid_for(request, phases)
        ascent, scenario = ascend(grid, self._steps, 0.04), self._problem.scenario
        self._pace = (self.clock.elapsed - began) / self._steps
        margin = min(_rough_margin(ascent) / self._problem.unit, self.ample)
        times = accumulate((phase.episodes for phase in phases), initial=scenario.warm)
        new = Scored(damage, margin, tuple(phases), np.array([ascent.q_at(time) for time in times]))
        if any(_covers(point, new) for point in self.points):
            return
        kept = [point for point in self.points if not _covers(new, point)]
        self.points = sorted([*kept, new], key=lambda point: -point.damage)

    def climb(self, stalls: Sequence[Route] = ()) -> None:
        """Vary the routes of promising schedules until many tries in a row gain nothing."""
        request, record = self._request, self._merit()
        while self.points and self._patience.goes_on(self.clock):
            if self.affordable(self._steps, self.clock) < self._steps:
                return
            parent = self._parent()
            phases = list(parent.phases)
            vary_stall = len(phases) > 1 and (request.target or self._draws.random() < 0.3)
            index = 0 if vary_stall else len(phases) - 1
            if vary_stall and stalls and self._draws.random() < 0.3:
                routes = [stalls[int(self._draws.integers(len(stalls)))]]
            else:
                routes = self._near(parent, index)
            scored = len(self._seen)
            for route in routes:
                phases[index] = Phase(route, phases[index].episodes)
                self.score(phases)
            self._patience.spend(_SCORING * (1 if len(self._seen) > scored else 0.2))
            if (merit := self._merit()) > record + 0.02:
                self._patience, record = Work(sizes.ROUTE_PATIENCE * request.effort), merit
                best = self.keeping(self.wanted) or self.points[-1]
                damage = best.damage * self._problem.unit
                self.clock.say(f"Searching routes: planned damage about {damage:.4g}")

    def _merit(self) -> float:
        """Grows with the damage at each of a few margins, and with the margin until one is met."""
        levels = np.linspace(self.wanted, self.ample, 3)
        return (
            sum(
                max((p.damage - 20 * max(level - p.margin, 0.0) for p in self.points), default=0.0)
                for level in (self.least, self.wanted, *levels)
            )
            / 5
        )

    def _parent(self) -> Scored:
        level = self._draws.triangular(self.wanted - _NEAR_MISS, self.wanted, self.ample)
        return self.keeping(level) or self.points[-1]

    def _near(self, parent: Scored, index: int) -> Iterator[Route]:
        """A path that the victim already half believes in, and whose damage suits the margin."""
        problem, draws, environment = self._problem, self._draws, self._problem.environment
        phases, q = parent.phases, parent.q[index + draws.integers(2)]
        regret = (state_values(environment, q)[environment.source] - q) / problem.unit
        for other in (phase.route for i, phase in enumerate(phases) if i != index):
            regret = regret + draws.uniform(0.5, 3.0) * indicator(environment, other)
        reward = environment.reward / problem.unit
        noise = draws.normal(0.0, min(0.3, 4.0 / environment.depth), len(q))
        greed = draws.uniform(0.0, 0.4) if environment.depth < 100 else 0.0
        through = BestPaths(environment, noise - regret - greed * reward)
        own = reward[list(phases[index].route)].sum()
        change = own - through.sums(reward)
        spare = parent.margin - self.wanted if index == len(phases) - 1 else -0.5
        aim = draws.normal(0.3 + 1.5 * np.clip(spare, -1.0, 1.5), 0.6)
        cost = through.sums(regret) + 2 * np.abs(change - aim) + 1e3 * (np.abs(change) < 1e-9)
        distinct = np.unique(cost.round(9), return_index=True)[1]
        return through.routes(distinct[[draws.integers(min(6, len(distinct)))]])


def _rough_margin(ascent: Ascent) -> float:
    """The margin, with only a mild charge for a tie that a short ascent has not yet made exact."""
    weight = ascent.grid.leads.weight
    least, tie = ascent.gaps[weight == 1].min(initial=np.inf), ascent.gaps[weight < 1]
    return float(least + 0.5 * tie.min(initial=0.0))


def _covers(first: Scored, second: Scored) -> bool:
    return first.damage >= second.damage - 1e-9 and first.margin >= second.margin
