"""Local search over the schedules of a DAG: which paths to stall on, in what order, how long."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, takewhile

import numpy as np

from ....models import sizes
from ....models.clock import Clock, Work
from ....models.meanfield.grid import ends_by_drop, ends_firmly, make_grid, window
from ....models.plans.plan import Phase, rescaled
from ....models.types import Ints, Route
from ....solvers.first_order.ascent import Ascent, ascend
from ...request import Request

Order = tuple[Route, ...]

_SCORING = 1000
"""The work of scoring one schedule."""
_WORTH_A_SWITCH = 0.012
"""What a further phase must add to the score, in units of B."""


class SequenceSearch:
    """Keeps, for each target among `routes`, the schedules that come nearest to forcing it.

    A schedule's score is its soft margin by `ascend`, which also sets the lengths of its phases.
    The target is to be greedy for at least the last `held` episodes.
    """

    def __init__(
        self, request: Request, routes: Sequence[Route], ceiling: float, held: int = 0
    ) -> None:
        self._held = held
        self._request, problem = request, request.problem
        self._unit = problem.unit
        self.damage = {route: problem.damage(route) for route in routes}
        self._ceiling = ceiling + problem.tolerance
        self._scored: dict[Route, dict[Order, Ascent]] = {route: {} for route in routes}
        self._margins: dict[tuple[Route, bool], float] = {}
        self._merits: dict[Ascent, float] = {}
        self._expanded: set[Order] = set()
        self._work, self._clock = Work(sizes.SEQUENCE_WORK * request.effort), request.clock
        # Very short phases only hide a lead that cannot be had, and no real victim keeps to them.
        self._shortest = max(1, window(problem) // request.goal.slack.briefest)

    def merit(self, ascent: Ascent) -> float:
        if ascent not in self._merits:
            score = min(ascent.score / self._unit, self._most(ascent))
            self._merits[ascent] = score - _WORTH_A_SWITCH * len(ascent.grid.phases)
        return self._merits[ascent]

    def best(self, target: Route, count: int = 1, drop: bool | None = None) -> list[Ascent]:
        """The best schedules for a target: all, or those that end by a `drop`, or the others."""
        found = self._scored[target].values()
        alike = [a for a in found if drop in (None, ends_by_drop(a.grid.phases))]
        return sorted(alike, key=self.merit, reverse=True)[:count]

    def by_shape(self, target: Route) -> list[Ascent]:
        """The best schedule of each number of phases and kind of ending, best first."""
        shapes: dict[tuple[int, bool], Ascent] = {}
        for ascent in self.best(target, len(self._scored[target])):
            shapes.setdefault((len(ascent.grid.phases), ends_by_drop(ascent.grid.phases)), ascent)
        return list(shapes.values())

    def margin_of(self, ascent: Ascent) -> float:
        """In units of B."""
        return min(ascent.margin / self._unit, self._most(ascent))

    def _most(self, ascent: Ascent) -> float:
        """A cap on the margin, which is negative for a drop too small to give the one asked for."""
        phases, request = ascent.grid.phases, self._request
        if ends_by_drop(phases):
            count = ascent.counts[list(set(phases[-2].route) - set(phases[-1].route))].min(
                initial=np.inf
            )
            step = request.problem.scenario.alpha or 1 / max(count, 1.0)
            if 2.5 * step * self._unit < request.margin:
                return -0.1
        return math.inf

    def margin(self, target: Route, drops: bool = True) -> float:
        """The widest margin seen for `target`, in units of B."""
        return max(
            self._margins.get((target, False), -1e9), self._margins.get((target, drops), -1e9)
        )

    def score(self, phases: Sequence[Phase]) -> None:
        """Score a schedule, unless that has been done or the work is used up."""
        order, target, drop = _order(phases), phases[-1].route, ends_by_drop(phases)
        if order in self._scored[target] or not self._work.goes_on(self._clock):
            return
        self._work.spend(_SCORING)
        ascent = self._ascend(phases, None, 70)
        rival = self.best(target, drop=drop)
        if len(order) > 1 and (not rival or self.merit(ascent) > self.merit(rival[0]) - 0.05):
            self._work.spend(2 * _SCORING)
            ascent = self.polish(ascent)
        self._scored[target][order] = ascent
        widest = self._margins.get((target, drop), -1e9)
        self._margins[target, drop] = max(widest, self.margin_of(ascent))

    def polish(self, ascent: Ascent, steps: int = 150) -> Ascent:
        """Climb again, on a grid that suits the lengths reached."""
        return self._ascend(ascent.phases, ascent.expected, steps)

    def _ascend(
        self, phases: Sequence[Phase], expected: Callable[[int], Ints] | None, steps: int
    ) -> Ascent:
        request, firm = self._request, ends_firmly(self._request.problem, phases)
        grid = make_grid(request.problem, phases, request.margin, firm=firm, expected=expected)
        return ascend(
            grid,
            steps,
            request.goal.slack.softness,
            stretch=True,
            shortest=self._shortest,
            held=self._held,
        )

    def run(self, clock: Clock) -> None:
        """Search until no target of interest has a schedule left to vary, or the work is done."""
        request, self._clock = self._request, clock
        for route, damage in self.damage.items():
            if (damage <= self._ceiling or route == request.target) and not self._scored[route]:
                self._work.spend(-_SCORING)  # Every path is tried alone, however low the effort.
                self.score([Phase(route, request.problem.scenario.episodes)])
        while request.max_phases > 1 and self._work.goes_on(clock):
            if not (bases := self._unvaried(1) or self._unvaried(2)):
                return
            for base in bases:
                for phases in takewhile(lambda _: self._work.left > 0, self._neighbours(base)):
                    self.score(phases)
                if not clock.ran_out:
                    self._expanded.add(_order(base.grid.phases))
            clock.say(f"Searching schedules: planned damage about {self._reached(0):.4g}")

    def _unvaried(self, width: int) -> list[Ascent]:
        return [
            ascent
            for target in self._contested()
            for drop in (False, True)
            for ascent in self.best(target, width, drop)
            if _order(ascent.grid.phases) not in self._expanded
        ]

    def _reached(self, margin: float, drops: bool = True) -> float:
        """The most damage among targets that have been given this margin, in units of B."""
        damages = (d for target, d in self.damage.items() if self.margin(target, drops) >= margin)
        return max(damages, default=0.0)

    def _contested(self) -> list[Route]:
        """The targets on which more work could change the answer, likeliest first."""
        request = self._request
        enough = max(request.goal.slack.safe, request.margin / self._unit + 0.01)
        if request.target is not None:
            return [request.target] if self.margin(request.target, False) < enough else []
        # Only the LP can tell whether a drop keeps the margin, so none counts as sure.
        thin = request.goal.slack.sure_share * self._reached(0.1, False)
        sure = max(self._reached(enough, False), thin)
        open_ = [t for t, d in self.damage.items() if sure < d <= self._ceiling]
        open_.sort(key=lambda t: -min(self.margin(t), 0.0) - 0.02 * self.damage[t] / self._unit)
        return open_[:6]

    def _stalls(self, target: Route) -> list[Route]:
        """The paths that could be made greedy for a while, with a bonus for helping the target."""

        def promise(route: Route) -> float:
            return min(self.margin(route, False), 0.3) + 0.15 * len(set(route) & set(target))

        usable = [route for route in self.damage if self.margin(route) > -0.6]
        return sorted(usable, key=promise, reverse=True)[:10]

    def _neighbours(self, base: Ascent) -> Iterable[list[Phase]]:
        """Insert, replace or remove one stall, go on from another path's best schedule, or change
        the kind of ending."""
        phases, total = list(base.phases), self._request.problem.scenario.episodes
        target, drop = phases[-1], ends_by_drop(phases)
        changed = [[*phases[:-1], Phase(target.route, total // 10 if drop else 0)]]
        for stall in self._stalls(target.route):
            for at in range(len(phases)):
                share = 3 * total if len(phases) == 1 else total // len(phases)
                if drop and at == len(phases) - 1:
                    share = 2 * self._shortest
                changed.append([*phases[:at], Phase(stall, share), *phases[at:]])
                if at < len(phases) - 1:
                    changed.append(
                        [*phases[:at], Phase(stall, phases[at].episodes), *phases[at + 1 :]]
                    )
            for other in self.best(stall, drop=False):
                changed.append([*other.phases, Phase(target.route, 0 if drop else total // 6)])
        changed += [[*phases[:at], *phases[at + 1 :]] for at in range(len(phases) - 1)]
        for option in changed:
            repeats = any(a.route == b.route for a, b in pairwise(option))
            timed = len(option) - ends_by_drop(option)
            if repeats or len(option) > self._request.max_phases or timed > total - self._held:
                continue
            if not self._held:
                yield rescaled(option, total)
            elif option[-1].episodes and len(option) > 1:
                yield [*rescaled(option[:-1], total - self._held), Phase(target.route, self._held)]


def _order(phases: Sequence[Phase]) -> Order:
    return (*(phase.route for phase in phases), *[()] * ends_by_drop(phases))
