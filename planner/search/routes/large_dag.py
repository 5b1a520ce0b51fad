"""Plans for a DAG with too many paths to try each: find a few good routes, then fit and tune."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ....models.plans.plan import Phase
from ....models.types import Route
from ....solvers.bounds.ranges import least_warm_visits
from ....solvers.bounds.tightest import quick_bound
from ....solvers.first_order.ascent import Ascent, ascend
from ....solvers.target_search.best_paths import BestPaths
from ....solvers.target_search.enumeration import TargetSearch
from ...request import Request
from ..candidates import Candidate, certify, confirm, describe
from ..feedback import CORRIDORS, PRICINGS, with_feedback
from ..findings import Findings
from .frontier import Frontier, Scored, grid_for
from .small_dag import stalling_findings

_PATIENCE = 80
_FULL_STEPS = 150
_RELIABLE_VISITS = 10
_HELD = ((0.5, 0.4), (0.3, 0.25), (0.75, 0.6), (0.12, 0.05), (1.0, 0.8))
_BRIEF = ((0.85, 1.8), (0.7, 1.6), (1.0, 2.0), (0.6, 0.8), (0.9, 1.2))
"""The share of δ, and the margin in units of B, of the first guesses at a target that is held
throughout, and at one that is greedy only briefly."""
_BOUNDED_DEPTH = 200
"""Deeper than this, the bound costs more time than its pruning saves."""
_MODEST_EDGES = 400
"""Up to this size, an LP and feedback by prices are worth their time."""
_SEQUENCED_EDGES = 150
"""Up to this size, the routes found also go to the search over longer schedules."""


def large_findings(request: Request, known: Findings) -> Findings:
    """Climb over one-phase schedules, and then over those that stall before the target."""
    problem, searching = request.problem, request.part(0.65)
    if known.proved is not None and least_warm_visits(problem) >= _RELIABLE_VISITS:
        return Findings()  # The random victim's own search has covered it.
    ceiling = (
        quick_bound(problem).damage if problem.environment.depth <= _BOUNDED_DEPTH else math.inf
    )
    stalls = request.max_phases > 1 and problem.scenario.episodes > 1
    single = Frontier(replace(searching.part(0.4 if stalls else 1.0), target=None), ceiling, 36)
    guesses = _guesses(searching.part(0.15), _HELD)
    for route in [known.candidates[0].run.route, *guesses]:
        single.score([Phase(route, problem.scenario.episodes)])
    if stalls or request.target is None:
        single.climb(_PATIENCE * request.effort)
    double = _stalled(searching, single, ceiling) if stalls else Frontier(request, ceiling, 0)
    if request.target is not None:
        single = Frontier(request, ceiling, 60)
        single.score([Phase(request.target, problem.scenario.episodes)])

    sequenced = stalls and problem.environment.n_edges <= _SEQUENCED_EDGES
    fit = _robust if request.simulates else _lowest
    found = fit(request.part(0.6 if sequenced else 1.0), single, double)
    points = [*single.points, *double.points]
    nearest = max(points, key=lambda point: point.margin, default=None)
    findings = Findings(tuple(found), nearest=nearest.phases if nearest else ())
    if sequenced:
        near = sorted(points, key=lambda point: abs(point.margin - single.wanted))
        routes = list(dict.fromkeys(route for point in near for route in point.routes))
        findings += stalling_findings(request, routes[:10], ceiling)
    return findings


def _stalled(request: Request, single: Frontier, ceiling: float) -> Frontier:
    """Hold the victim on another path, so that the target keeps its bias until the very end."""
    double, held = Frontier(request, ceiling, 70), single.keeping(single.least)
    if held is None or single.affordable(1000, request.clock) < 1000:
        return double
    stalls = _early_turns(request, held.damage)
    stalls.insert(3, (single.keeping(single.ample) or held).routes[0])
    last = _last_phase(request)
    first = request.problem.scenario.episodes - last
    targets = [request.target] if request.target else [*_guesses(request.part(0.2), _BRIEF)]
    for stall in stalls[:6]:
        for target in targets:
            double.score([Phase(stall, first), Phase(target, last)])
    double.climb(_PATIENCE * request.effort, stalls)
    return double


def _guesses(request: Request, settings: Sequence[tuple[float, float]]) -> Iterator[Route]:
    """The targets that weaker adversaries could force on a victim that only explores."""
    problem = request.problem
    undiscounted = replace(problem, environment=replace(problem.environment, discount=1.0))
    for share, margin in settings:
        if request.clock.expired():
            return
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
    return max(1, min(round(length), scenario.episodes // 2))


def _lowest(request: Request, single: Frontier, double: Frontier) -> list[Candidate]:
    """Fit a safe schedule first, and then those that the search could not quite tell."""
    found: list[Candidate] = []
    points = [*single.points, *double.points]
    hopeful = sorted((p for p in points if p.margin > single.least - 0.4), key=lambda p: -p.damage)
    safe = (frontier.keeping(single.least + 0.1) for frontier in (single, double))
    for point in [*filter(None, safe), *hopeful]:
        reached = max((c.damage for c in found), default=-1.0) / request.problem.unit
        if point.damage > reached + 1e-9 and not request.clock.expired():
            if not (ascent := _ascent(request, single, point, 0.02)):
                break
            made = confirm(request, ascent.fit, "search")
            if made is None and request.problem.environment.n_edges <= _MODEST_EDGES:
                made = certify(request, point.phases, "lp", ascent.expected)
            if made is None and len(point.phases) > 1 and request.goal.max_phases is None:
                made = describe(ascent.fit.plan, "search")  # A rough switch may still arrive.
            found += [made] if made and request.keeps(made.margin or 0.0) else []
    return found


def _robust(request: Request, single: Frontier, double: Frontier) -> list[Candidate]:
    """Plans with a range of margins. Where a real victim strays far from the mean-field one, a
    target that cannot be held can still draw it furthest down, so some of those go in too."""
    points = [single.keeping(margin) for margin in (0.45, 0.9, single.ample, 0.2, single.least)]
    for margin in (0.0, 0.5, 0.25):
        point, rival = double.keeping(margin), single.keeping(margin)
        if point and (rival is None or point.damage > rival.damage):
            points.insert(1, point)
    chosen = {point.routes: point for point in points if point}
    bold = {point.routes: point for point in [single.keeping(-0.5), *single.points[:1]] if point}
    found: list[Candidate] = []
    for point in (chosen | bold).values():
        if not (ascent := _ascent(request, single, point, 0.06)):
            break
        fit = ascent.fit
        confirmed = confirm(request, fit, "search")
        found.append(confirmed or describe(fit.plan, "search"))
        if confirmed and request.problem.scenario.sight == "episode":
            corridors = CORRIDORS[:1] if len(point.phases) > 1 else ()
            found += [with_feedback(confirmed, corridor, None) for corridor in corridors]
            if request.problem.environment.n_edges <= _MODEST_EDGES:
                found.append(with_feedback(confirmed, None, PRICINGS[0]))
    return found


def _ascent(request: Request, timed: Frontier, point: Scored, softness: float) -> Ascent | None:
    """A full ascent, or a shorter one that leaves as long again for its replay, or None."""
    steps = timed.affordable(2 * _FULL_STEPS, request.clock) // 2
    return ascend(grid_for(request, point.phases), steps, softness) if steps >= 20 else None
