"""Plans for a DAG with too many paths to try each: find a few good routes, then fit and tune."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ....models import sizes
from ....models.plans.plan import Phase
from ....models.types import Route
from ....solvers.bounds.ranges import least_warm_visits
from ....solvers.bounds.tightest import quick_bound
from ....solvers.first_order.ascent import Ascent, ascend
from ....solvers.target_search.best_paths import BestPaths
from ....solvers.target_search.enumeration import TargetSearch
from ...request import Request
from ..candidates import certify, confirm, describe
from ..choice import admissible
from ..feedback import CORRIDORS, PRICINGS, with_feedback
from ..findings import Findings
from .frontier import Frontier, Scored, grid_for

_FULL_STEPS = 150
_RELIABLE_VISITS = 10
"""With so many visits to every edge, luck leaves nothing to add to an exact program's plans."""
_OFFERED = 10
"""The routes that go on to the search over sequences."""
_HELD = ((0.5, 0.4), (0.3, 0.25), (0.75, 0.6), (0.12, 0.05), (1.0, 0.8))
_BRIEF = ((0.85, 1.8), (0.7, 1.6), (1.0, 2.0), (0.6, 0.8), (0.9, 1.2))
"""The share of δ, and the margin in units of B, of the first guesses at a target that is held
throughout, and at one that is greedy only briefly."""


@dataclass
class _Climbs:
    """The schedules of one phase and of two, and a damage that none exceeds."""

    single: Frontier
    double: Frontier
    ceiling: float
    stalls: list[Route] = field(default_factory=list)
    fitted: set[tuple[Route, ...]] = field(default_factory=set)

    @property
    def points(self) -> list[Scored]:
        return [*self.single.points, *self.double.points]


def climb_routes(request: Request, findings: Findings) -> None:
    """Climb over one-phase schedules. They also show how far down a stall can be held."""
    problem = request.problem
    if findings.proved is not None and least_warm_visits(problem) >= _RELIABLE_VISITS:
        return
    if (climbs := findings.search(_Climbs)) is None:
        loose = problem.environment.depth > sizes.PRUNING_DEPTH or len(problem.judged) > 1
        ceiling = math.inf if loose else quick_bound(problem).damage
        single = Frontier(request.aiming(target=None), ceiling, 36)
        climbs = findings.keep(_Climbs(single, Frontier(request, ceiling, 70), ceiling))
        for route in [findings.candidates[0].run.route, *_guesses(request, _HELD)]:
            single.score([Phase(route, problem.scenario.episodes)])
    climbs.single.clock = request.clock
    if request.max_phases > 1 or request.target is None:
        climbs.single.climb()


def climb_stalls(request: Request, findings: Findings) -> None:
    """Hold the victim on another path, so that the target keeps its bias until the very end."""
    if (climbs := findings.search(_Climbs)) is None:
        return
    single, double, double.clock = climbs.single, climbs.double, request.clock
    held = single.keeping(single.least)
    if held is None or single.affordable(4 * _FULL_STEPS, request.clock) < 4 * _FULL_STEPS:
        return
    if not climbs.stalls:
        climbs.stalls = _early_turns(request, held.damage)
        climbs.stalls.insert(3, (single.keeping(single.ample) or held).routes[0])
        last = _last_phase(request)
        first = request.problem.scenario.episodes - last
        targets = [request.target] if request.target else [*_guesses(request, _BRIEF)]
        for stall, target in itertools.product(climbs.stalls[:6], targets):
            double.score([Phase(stall, first), Phase(target, last)])
    double.climb(climbs.stalls)


def _climbed(request: Request, findings: Findings) -> _Climbs | None:
    """The schedules to fit. Their routes are offered to the search over sequences."""
    if (climbs := findings.search(_Climbs)) is None:
        return None
    if request.target is not None:
        climbs = replace(climbs, single=Frontier(request, climbs.ceiling, 60))
        climbs.single.score([Phase(request.target, request.problem.scenario.episodes)])
    if nearest := max(climbs.points, key=lambda point: point.margin, default=None):
        findings.nearest = nearest.phases
    near = sorted(climbs.points, key=lambda point: abs(point.margin - climbs.single.wanted))
    findings.routes = list(dict.fromkeys(r for point in near for r in point.routes))[:_OFFERED]
    return climbs


def fit_lowest(request: Request, findings: Findings) -> None:
    """Fit a safe schedule first, and then those that the climb could not quite tell."""
    if (climbs := _climbed(request, findings)) is None:
        return
    least, reached = climbs.single.least, -1.0
    hopeful = sorted((p for p in climbs.points if p.margin > least - 0.4), key=lambda p: -p.damage)
    safe = (frontier.keeping(least + 0.1) for frontier in (climbs.single, climbs.double))
    refits = request.by_lp or request.problem.environment.n_edges <= sizes.REFITTED_EDGES
    for point in [*filter(None, safe), *hopeful]:
        if point.damage <= reached + 1e-9:
            continue
        if not (ascent := _ascent(request, climbs.single, point, 0.02)):
            break
        made = None if request.by_lp else confirm(request, ascent.fit)
        if made is None and refits:
            made = certify(request, point.phases, ascent.expected)
        if made is None and len(point.phases) > 1:
            made = describe(ascent.fit.plan, "search")  # A rough switch may still arrive.
        if made and admissible(request, made):
            findings.add(made)
            reached = max(reached, made.damage / request.problem.unit)


def fit_range(request: Request, findings: Findings) -> None:
    """Plans with a range of margins. Where a real victim strays far from the mean-field one, a
    target that cannot be held can still draw it furthest down, so some of those go in too."""
    if (climbs := _climbed(request, findings)) is None:
        return
    single, double = climbs.single, climbs.double
    points = [single.keeping(margin) for margin in (0.45, 0.9, single.ample, 0.2, single.least)]
    for margin in (0.0, 0.5, 0.25):
        point, rival = double.keeping(margin), single.keeping(margin)
        if point and (rival is None or point.damage > rival.damage):
            points.insert(1, point)
    points += [single.keeping(-0.5), *single.points[:1]]
    for point in {point.routes: point for point in points if point}.values():
        if point.routes in climbs.fitted:
            continue
        if not (ascent := _ascent(request, single, point, request.goal.slack.softness)):
            break
        climbs.fitted.add(point.routes)
        if request.by_lp:
            findings.add(certify(request, point.phases, ascent.expected, request.cushion, True))
            continue
        confirmed = confirm(request, ascent.fit)
        findings.add(confirmed or describe(ascent.fit.plan, "search"))
        if confirmed and request.feeds_back:
            if len(point.phases) > 1:
                findings.add(with_feedback(confirmed, CORRIDORS[0], None))
            if request.problem.environment.n_edges <= sizes.REFITTED_EDGES:
                findings.add(with_feedback(confirmed, None, PRICINGS[0]))


def _ascent(request: Request, timed: Frontier, point: Scored, softness: float) -> Ascent | None:
    """A full ascent, or a shorter one that leaves as long again for its replay, or None."""
    steps = timed.affordable(2 * _FULL_STEPS, request.clock) // 2
    return ascend(grid_for(request, point.phases), steps, softness) if steps >= 20 else None


def _guesses(request: Request, settings: Sequence[tuple[float, float]]) -> Iterator[Route]:
    """The targets that weaker adversaries could force on a victim that only explores."""
    problem = request.problem
    undiscounted = replace(problem, environment=replace(problem.environment, discount=1.0))
    for share, margin in settings:
        if request.clock.remaining < request.clock.elapsed:  # The climb needs the other half.
            return request.clock.cut_short()
        proxy = undiscounted.changed(
            learner="average",
            alpha=None,
            episodes=0,
            warm=max(problem.scenario.warm, 1),
            delta=share * problem.scenario.delta,
        )
        search = TargetSearch(proxy, request.backend, margin * problem.unit, request.run.seed)
        search.climb(400 * search.game.step_work)
        if search.best:
            yield search.best


def _early_turns(request: Request, held: float) -> list[Route]:
    """Stalls that lose about two thirds of `held` (in units of B) early and are optimal after.

    A stall's own edges get almost no bias, so it holds best where it needs none to lead.
    """
    problem, environment = request.problem, request.problem.environment
    through = BestPaths(environment, environment.reward)
    damage = (through.after[0] - through.sums(environment.reward)) / problem.unit
    miss = np.abs(damage - 0.65 * held) / (held + 1) + 6 * environment.source / environment.n_states
    return list(dict.fromkeys(through.routes(np.argsort(miss)[:12])))


def _last_phase(request: Request) -> int:
    """A length in which the target can take the lead, but loses little of its bias."""
    scenario = request.problem.scenario
    length = 0.8 / scenario.alpha if scenario.alpha else scenario.episodes / 20
    judged = min(scenario.length - (scenario.judge_from or scenario.length), scenario.episodes - 1)
    return max(1, judged, min(round(length), scenario.episodes // 2))
