"""Search all the paths of a DAG for the lowest that a random `average` victim can be made to take.

Two methods take turns, with more work each round. The *climb* tries paths near the best target so
far. The *sift* takes the paths that pass the screen, from the most damaging down, and so lowers the
bound until it meets the best target. A saddle point of the margin game judges each path,
and an LP settles the close calls.
"""

import math

import numpy as np

from ...models import sizes
from ...models.meanfield.grid import make_grid
from ...models.meanfield.traffic import indicator
from ...models.plans.plan import Phase
from ...models.problem import Problem
from ...models.types import Route
from ..backend import Backend
from ..first_order.saddle_point import MarginGame, SaddlePoint
from ..fit import Fit
from ..fitting import settle_grid
from ..programs.budget_rows import for_all
from .best_paths import BestPaths
from .screen import Screen

_TOLERANCE = 1e-7
_SEEDS = 30
"""The last priority lists of a saddle point, with which its LP begins."""
_PATIENCE = 16
"""Rounds in which neither the target nor the bound moves, before the search gives up."""
_MOST_LISTED = 10_000_000
"""The most steps of contenders that are held at once."""


def exact_fit(saddle: SaddlePoint, backend: Backend, decide: float | None = None) -> Fit | None:
    """Finish by LP, or go on until the margin `decide` is reached or out of reach."""
    grid = make_grid(saddle.game.problem, [Phase(saddle.target, 0)])
    return settle_grid(grid, backend, saddle.lists[-_SEEDS:], decide)


def saddle_fit(saddle: SaddlePoint) -> Fit:
    """The plan behind a saddle point's lower bound."""
    problem = saddle.game.problem
    grid, margin = make_grid(problem, [Phase(saddle.target, 0)]), saddle.lower * problem.unit
    return Fit(grid, [for_all(saddle.rule())], np.full(len(grid.leads.block), margin), margin)


def widest_fit(saddle: SaddlePoint, backend: Backend) -> Fit:
    """The LP's plan, which has the widest margin and few lists, or else the saddle point's own."""
    saddle.settle(-math.inf, math.inf, 60, 0.002)
    if saddle.game.environment.n_edges <= sizes.CLOSE_CALL_EDGES:
        found = exact_fit(saddle, backend)
        if found and found.margin >= (saddle.lower - _TOLERANCE) * saddle.game.problem.unit:
            return found
    return saddle_fit(saddle)


class TargetSearch:
    """`best` is the lowest target known to keep `margin`, as `winner` shows, and does `damage`.

    No attack does more than `bound`, even with no margin, and none that keeps `margin` does more
    than `ceiling`. The margin may be lowered until the first sift. All are in reward units.
    """

    def __init__(self, problem: Problem, backend: Backend, margin: float, seed: int = 0) -> None:
        self._problem, self._backend, self.margin = problem, backend, margin
        self.game = MarginGame(problem, backend.clock)
        self._screen = Screen(self.game)
        self._draws = np.random.default_rng(seed)
        self._reach = self._sifted = self._screen.bound()
        self._unrefuted = self._undecided = self.damage = 0.0
        self._beaten: dict[int, float] = {}
        self._stride = self._reach / 2
        self.winner: SaddlePoint | Fit | None = None
        self.best: Route | None = None

    @property
    def bound(self) -> float:
        return max(self._sifted, self._unrefuted, self.damage)

    @property
    def ceiling(self) -> float:
        return max(self._sifted, self._undecided, self.damage)

    @property
    def _finished(self) -> bool:
        return self._sifted <= self.damage + self._problem.tolerance

    def run(self, work: float = math.inf) -> None:
        """Search until `best` is proved optimal, nothing moves, or the time or `work` ends."""
        game, clock = self.game, self._backend.clock
        end, most, effort, idle = game.work + work, 2000, 400 * game.step_work, 0
        while not self._finished and idle < _PATIENCE and game.work < end and not clock.expired():
            before = self.damage, self._sifted
            self.climb(min(effort, (end - game.work) / 2))
            began = game.work
            self._sift(most, end)
            most = min(2 * most, _MOST_LISTED)
            effort = min(max(1.5 * effort, (game.work - began) / 2), 3e6)
            idle = 0 if (self.damage, self._sifted) != before else idle + 1
            clock.say(f"Searching targets: planned damage {self.damage:.6g} of {self.bound:.6g}")

    def climb(self, work: float) -> None:
        """Try paths a step below the best target, first those that pass the screen most easily."""
        problem, game, screen, draws = self._problem, self.game, self._screen, self._draws
        environment, end = problem.environment, game.work + work
        jitter, optimal = min(0.3, 6.0 / environment.depth), problem.optimal_route
        while game.work < end and not self._finished and not game.clock.expired():
            score = draws.uniform(0.3, 1.0) * screen.reward + screen.gain * (jitter > 0.1)
            score += draws.uniform(0.0, 3.0) * indicator(environment, self.best or optimal)
            through = BestPaths(environment, score + draws.normal(0.0, jitter, len(score)))
            damage = problem.optimum.value - through.sums(environment.reward)
            top = min(self.damage + self._stride * draws.uniform(0.1, 1.0), self._sifted)
            edges = np.flatnonzero((damage > self.damage + problem.tolerance) & (damage <= top))
            edges = edges[np.unique(damage[edges], return_index=True)[1]]
            edges = edges[np.argsort(-through.sums(screen.gain)[edges])[:30]]
            game.work += 4 * game.step_work
            room = {route: screen.slack(route) for route in through.routes(edges)}
            wanted = self.margin / problem.unit
            fresh = [
                r for r in room if room[r] >= 0 and self._beaten.get(hash(r), wanted) >= wanted
            ]
            fresh.sort(key=lambda route: screen.reward[list(route)].sum() - room[route])
            won = any(self._try(route, wanted) for route in fresh[:8])
            self._stride *= 1.5 if won or not fresh else 0.8
            self._stride = min(max(self._stride, self._reach / 50), self._reach)

    def _try(self, route: Route, wanted: float) -> bool:
        saddle = (
            SaddlePoint(self.game, route)
            .settle(wanted, wanted, 60)
            .settle(wanted, wanted, 500, 0.06)
        )
        if saddle.lower >= wanted:
            self._accept(route, saddle)
        else:
            self._beaten[hash(route)] = min(saddle.upper, np.nextafter(wanted, -1))
        return saddle.lower >= wanted

    def _accept(self, route: Route, winner: SaddlePoint | Fit) -> None:
        self.best, self.damage, self.winner = route, self._problem.damage(route), winner

    def _sift(self, most: int, end: float) -> None:
        """Judge the most damaging paths that are left, in a band that holds up to `most`."""
        problem, clock, floor = self._problem, self._backend.clock, self.damage
        most = min(most, _MOST_LISTED // problem.environment.depth)
        for _ in range(8):
            if self._finished or clock.expired():
                return
            paths = self._screen.contenders(floor, self._sifted, most)
            self.game.work += most
            if paths is not None:
                break
            floor += 0.35 * (self._sifted - floor)
        else:
            return
        damages = problem.optimum.value - np.append(problem.environment.reward, 0.0)[paths].sum(1)
        for row in np.argsort(-damages, kind="stable"):
            self._sifted = min(self._sifted, float(damages[row]))
            if self._finished or self.game.work > end or clock.expired():
                return
            self._judge(tuple(paths[row][paths[row] >= 0].tolist()), float(damages[row]))
        self._sifted = floor

    def _judge(self, route: Route, damage: float) -> None:
        unit = self._problem.unit
        wanted = self.margin / unit - _TOLERANCE
        # Once a more damaging path may reach a margin of 0, this one cannot lower the bound.
        low = wanted if damage <= self._unrefuted else min(wanted, -_TOLERANCE)
        saddle = SaddlePoint(self.game, route).settle(wanted, wanted, 300)
        if saddle.lower >= wanted:
            return self._accept(route, saddle)
        upper = saddle.settle(low, min(wanted, 0.0), 300).upper
        close = upper >= wanted or saddle.lower < low <= upper
        if close and self._problem.environment.n_edges <= sizes.CLOSE_CALL_EDGES:
            self.game.work += 1000 * self.game.step_work
            asked = wanted if upper >= wanted else low
            if found := exact_fit(saddle, self._backend, asked * unit):
                if found.margin >= wanted * unit:
                    fits = found, widest_fit(saddle, self._backend)
                    return self._accept(route, max(fits, key=lambda fit: fit.margin))
                upper = min(upper, found.ceiling / unit)
        if upper >= low:
            self._unrefuted = max(self._unrefuted, damage)
        if upper >= wanted:
            self._undecided = max(self._undecided, damage)
