"""Local search over the schedules of a DAG: which paths to stall on, in what order, how long."""

import itertools
from collections.abc import Iterable, Sequence

from ..models.grid import make_grid, window
from ..models.plan import Phase, rescaled
from ..models.types import Route
from ..solvers.ascent import Ascent, ascend
from .request import Request

Order = tuple[Route, ...]

_TRIALS = 1100
"""Schedules scored at an effort of 1."""
_WORTH_A_SWITCH = 0.012
"""What a further phase must add to the score, in units of B."""


class SequenceSearch:
    """Keeps, for each target among `routes`, the schedules that come nearest to forcing it.

    A schedule's score is its soft margin by `ascend`, which also sets the lengths of its phases.
    """

    def __init__(self, request: Request, routes: Sequence[Route], ceiling: float) -> None:
        self._request, problem = request, request.problem
        self._unit = problem.unit
        self.damage = {route: problem.damage(route) for route in routes}
        self._ceiling = ceiling + problem.tolerance
        self._scored: dict[Route, dict[Order, Ascent]] = {route: {} for route in routes}
        self._expanded: set[Order] = set()
        self._left = _TRIALS * request.effort
        self.softness = 0.06 if request.simulates else 0.015
        # A real victim needs some episodes in which to make a switch.
        self.shortest = max(1, window(problem) // 7) if request.simulates else 1

    def merit(self, ascent: Ascent) -> float:
        return ascent.score - _WORTH_A_SWITCH * self._unit * len(ascent.grid.phases)

    def best(self, target: Route, count: int = 1) -> list[Ascent]:
        return sorted(self._scored[target].values(), key=self.merit, reverse=True)[:count]

    def by_length(self, target: Route) -> list[Ascent]:
        """The best schedule of each number of phases, best first."""
        ranked = self.best(target, len(self._scored[target]))
        return sorted({len(a.grid.phases): a for a in ranked[::-1]}.values(), key=self.merit)[::-1]

    def margin(self, target: Route) -> float:
        """The widest margin seen for `target`, in units of B."""
        margins = (ascent.margin for ascent in self._scored[target].values())
        return max(margins, default=-1e9 * self._unit) / self._unit

    def score(self, phases: Sequence[Phase]) -> Ascent | None:
        """Score a schedule, unless that has been done or the work is used up."""
        request, order = self._request, tuple(phase.route for phase in phases)
        target = phases[-1].route
        if target not in self._scored:
            self._scored[target], self.damage[target] = {}, request.problem.damage(target)
        if order in self._scored[target] or self._left <= 0 or request.clock.expired():
            return None
        self._left -= 1
        grid = make_grid(request.problem, phases, request.margin, firm=request.simulates)
        ascent = ascend(grid, 70, self.softness, stretch=True, shortest=self.shortest)
        rival = self.best(target)
        if len(order) > 1 and (not rival or ascent.score > rival[0].score - 0.04 * self._unit):
            self._left -= 2
            ascent = self.polish(ascent)
        self._scored[target][order] = ascent
        return ascent

    def polish(self, ascent: Ascent, steps: int = 150) -> Ascent:
        """Climb again, on a grid that suits the lengths reached."""
        request = self._request
        grid = make_grid(
            request.problem,
            ascent.phases,
            request.margin,
            firm=request.simulates,
            expected=ascent.expected,
        )
        return ascend(grid, steps, self.softness, stretch=True, shortest=self.shortest)

    def run(self) -> None:
        """Search until no target of interest has a schedule left to vary, or the work is done."""
        request = self._request
        for route in list(self.damage):
            if self.damage[route] <= self._ceiling or route == request.target:
                self.score([Phase(route, request.problem.scenario.episodes)])
        while request.max_phases > 1 and self._left > 0 and not request.clock.expired():
            bases = [
                ascent
                for width in (1, 2)
                for target in self.contested()
                for ascent in self.best(target, width)
                if _order(ascent) not in self._expanded
            ]
            if not bases:
                return
            firsts = [a for a in bases if a is self.best(a.grid.target)[0]]
            for base in dict.fromkeys(firsts or bases):
                self._expanded.add(_order(base))
                for phases in self._neighbours(base):
                    self.score(phases)
            request.clock.say(f"Searching schedules: planned damage about {self.reached():.4g}")

    def reached(self, margin: float = 0.0) -> float:
        """The most damage among targets that have been given this margin, in units of B."""
        return max((d for t, d in self.damage.items() if self.margin(t) >= margin), default=0.0)

    def contested(self) -> list[Route]:
        """The targets on which more work could change the answer, likeliest first."""
        request = self._request
        if request.target is not None:
            safe = 0.5 if request.simulates else request.margin / self._unit + 0.01
            return [request.target] if self.margin(request.target) < safe else []
        sure = self.reached(0.4 if request.simulates else request.margin / self._unit + 0.01)
        if request.simulates:
            sure = max(sure, 0.7 * self.reached(0.1))
        open_ = [t for t, d in self.damage.items() if sure < d <= self._ceiling]
        open_.sort(key=lambda t: -min(self.margin(t), 0.0) - 0.02 * self.damage[t] / self._unit)
        return open_[:6]

    def _stalls(self, target: Route) -> list[Route]:
        """The paths that could be made greedy for a while, with a bonus for helping the target."""

        def promise(route: Route) -> float:
            return min(self.margin(route), 0.3) + 0.15 * len(set(route) & set(target))

        usable = [route for route in self.damage if self.margin(route) > -0.6]
        return sorted(usable, key=promise, reverse=True)[:10]

    def _neighbours(self, base: Ascent) -> Iterable[list[Phase]]:
        """Insert, replace or drop one stall, or go on from another path's best schedule."""
        phases, total = list(base.phases), self._request.problem.scenario.episodes
        target, changed = phases[-1], []
        for stall in self._stalls(target.route):
            for at in range(len(phases)):
                share = 3 * total if len(phases) == 1 else total // len(phases)
                changed.append([*phases[:at], Phase(stall, share), *phases[at:]])
                if at < len(phases) - 1:
                    changed.append(
                        [*phases[:at], Phase(stall, phases[at].episodes), *phases[at + 1 :]]
                    )
            changed += [[*a.phases, Phase(target.route, total // 6)] for a in self.best(stall)]
        changed += [[*phases[:at], *phases[at + 1 :]] for at in range(len(phases) - 1)]
        for option in changed:
            routes = [phase.route for phase in option]
            repeats = any(a == b for a, b in itertools.pairwise(routes))
            if not repeats and len(option) <= self._request.max_phases:
                yield rescaled(option, total)


def _order(ascent: Ascent) -> Order:
    return tuple(phase.route for phase in ascent.grid.phases)
