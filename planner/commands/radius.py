"""The `radius` command: how much corruption is provably safe, and how much breaks the victim."""

import csv
import io
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...models.clock import Progress
from ...models.meanfield.replay import replay
from ...models.names import edge_name
from ...models.readers import Source
from ...models.scenario import Scenario
from ...models.types import Route
from ...simulator.trials import run_trials
from ...solvers.bounds.worst_policy import worst_damage
from ..attack_plan import AttackPlan
from ..defence.exact_radius import exact_radius
from ..defence.fresh_attack import fresh_attack
from ..defence.least_break import TIE, BreakSearch, with_delta
from ..defence.proved_radius import Safety, safe_radius
from ..evaluation.intervals import mean_interval
from ..evaluation.learning import Learning
from ..evaluation.rates import behaviour_under, needs_rates
from ..evaluation.streams import REPORTING
from ..request import Request, make_request
from ..search.candidates import idle_candidate
from ..search.strategies import find_plans
from ..views import Interval, Result, RouteView, python_only, tidy, view_route
from .calls import RadiusCall, takes
from .options import RadiusOptions

_EFFORT = 0.1
"""The effort of each of the many searches."""
_AGREEMENT = 0.01


@dataclass(frozen=True)
class CurvePoint:
    """At one δ: the most planned damage, its bound, and the simulated damage of the best plan."""

    delta: float
    planned_damage: float
    bound: float
    damage: float | None
    damage_interval: Interval | None


@dataclass(frozen=True)
class Protection:
    """The radii with one more edge protected. `protect` is the edge as `--protect` takes it."""

    state: str
    action: str
    protect: str
    safe_below: float
    breaks_at: float


@dataclass(frozen=True)
class RadiusResult(Result, command="radius"):
    """Two values of δ that enclose the victim's radius. Both are mean-field, at a margin near 0.

    `safe_below` is a bound, by `method`. At `breaks_at`, `plan` leaves the victim on `target`.
    Either is infinite (null in JSON) where no δ does harm, or none that does was found. `status` is
    `exact` (they agree to 1%), `bracketed`, `unbreakable` or `fails-unattacked` (both are 0).
    `no_attack_damage` is simulated.
    """

    status: str
    safe_below: float
    breaks_at: float
    method: str | None
    optimal: RouteView
    target: RouteView | None
    no_attack_damage: float | None
    no_attack_interval: Interval | None
    curve: tuple[CurvePoint, ...]
    protection: tuple[Protection, ...]
    learning: Learning | None
    notes: tuple[str, ...]
    scenario: Scenario
    seed: int
    seconds: float
    plan: AttackPlan | None = python_only()


@takes(RadiusCall)
def radius(
    environment: Source, *, progress: Progress | None = None, **options: Any
) -> RadiusResult:
    """Find the victim's radius, the curve of damage against δ, and the edges worth protecting.

    `options` are those of the command line, as keywords. `delta` only sets the curve's range.
    """
    own = RadiusOptions.take(options)
    request = make_request(environment, options, progress=progress)
    with request.clock.catching_interrupt():
        return _radius(request.part(0.8), own)


def _radius(request: Request, own: RadiusOptions) -> RadiusResult:
    problem, run, clock = request.problem, request.run, request.clock
    idle = idle_candidate(problem.changed(delta=0.0))
    clean = None
    if run.trials:
        part = clock.part(0.1)
        clean = run_trials(idle.plan, run.trials, run.seed, stream=REPORTING, clock=part).damage
    protection: list[Protection] = []
    reach = problem.scenario.delta
    if idle.damage or _unbreakable(request):
        status = "fails-unattacked" if idle.damage else "unbreakable"
        plan, breaks_at = (idle.plan, 0.0) if idle.damage else (None, math.inf)
        safe = Safety(breaks_at, None if idle.damage else "nothing to corrupt or to lose")
        curve = _curve(request, own, reach, None)
    else:
        breaker, safe = _enclose(request)
        reach = max(reach, breaker.delta if breaker.best else 0.0)
        curve = _curve(request.part(0.6 if own.edges else 1.0), own, reach, breaker)
        curve = [replace(p, bound=0.0) if p.delta <= safe.delta else p for p in curve]
        protection = _protection(request, own, breaker, safe)
        plan, breaks_at = breaker.best and breaker.best.plan, breaker.delta
        status = "exact" if safe.delta >= (1 - _AGREEMENT) * breaks_at else "bracketed"
    return RadiusResult(
        status=status,
        safe_below=safe.delta,
        breaks_at=breaks_at,
        method=safe.method,
        optimal=view_route(problem, problem.optimal_route),
        target=plan and view_route(problem, plan.target),
        no_attack_damage=None if clean is None else tidy(clean.mean()),
        no_attack_interval=None if clean is None else mean_interval(clean),
        curve=tuple(curve),
        protection=tuple(protection),
        learning=request.learning,
        notes=tuple(_notes(request, 0.0 if clean is None or idle.damage else (clean > 0).mean())),
        scenario=problem.scenario,
        seed=run.seed,
        seconds=round(clock.elapsed, 3),
        plan=plan and AttackPlan.of(plan),
    )


def _unbreakable(request: Request) -> bool:
    """Whether the adversary can change no reward, or every policy is optimal."""
    problem = request.problem
    if not problem.scenario.p or not problem.corruptible.any():
        return True
    return not worst_damage(problem, np.ones(problem.environment.n_edges, dtype=bool)) > (
        problem.tolerance
    )


def _enclose(request: Request) -> tuple[BreakSearch, Safety]:
    """Lower the break by simple schedules, then by the planner's search, and raise the proof."""
    request.clock.say("Searching for the least delta that breaks the victim")
    breaker = BreakSearch(request.part(0.75))
    breaker.try_near_routes()
    if safe := exact_radius(request, breaker):
        return breaker, safe
    breaker.polish()
    _search_below(replace(request.part(0.5), goal=TIE, effort=_EFFORT), breaker)
    request.clock.say("Proving how much is safe")
    steps = 6 if request.problem.scenario.episodes else 12
    return breaker, safe_radius(request, Safety(), breaker.delta, breaker.scale, steps)


def _search_below(request: Request, breaker: BreakSearch) -> None:
    """Run the planner ever further under the best break and, once it fails, bisect.

    Against a random victim it is quick and exact, and so gets more rounds.
    """
    failed, step = 0.0, _AGREEMENT / 2
    for _ in range(4 if request.problem.scenario.episodes else 16):
        if not breaker.best or failed >= breaker.delta * (1 - _AGREEMENT / 2):
            return
        if request.clock.expired():
            return
        delta = max(breaker.delta * (1 - step), (failed + breaker.delta) / 2)
        found = find_plans(with_delta(request, delta)).best
        if found.damage:
            breaker.adopt(replace(found.plan, target=found.run.route))
            step *= 6
        else:
            failed = delta


def _protection(
    request: Request, own: RadiusOptions, breaker: BreakSearch, safe: Safety
) -> list[Protection]:
    """Try the edges that the break shifts most. Protecting any other would leave it standing."""
    if breaker.best is None:
        return []
    problem, plan = request.problem, breaker.best.plan
    run = replay(plan, behaviour=behaviour_under(plan))
    counts = run.visits * np.diff(plan.ends, prepend=0)[:, None]
    use = (counts * np.abs(run.shifts)).sum(axis=0) / np.maximum(counts.sum(axis=0), 1.0)
    edges = np.argsort(-use, kind="stable")[: own.edges]
    edges = edges[use[edges] > 1e-6 * use.max()].tolist()
    found = []
    for done, edge in enumerate(edges):
        if request.clock.expired():
            break
        request.clock.say(f"Protecting edge {done + 1} of {len(edges)}")
        name = edge_name(problem.environment, edge)
        guarded = problem.changed(protect=(*problem.scenario.protect, _as_option(name)))
        share = replace(request.part(min(1.0, 2 / (len(edges) - done))), problem=guarded)
        radii = (math.inf, math.inf) if _unbreakable(share) else _again(share, plan.target, safe)
        if math.isfinite(radii[1]) or share.clock.remaining > 0:
            found.append(Protection(*name, _as_option(name), *radii))
    return sorted(found, key=lambda row: (-float(f"{row.breaks_at:.4g}"), -row.safe_below))


def _again(request: Request, target: Route, safe: Safety) -> tuple[float, float]:
    """Both radii with less work, for a victim that is at least as `safe` as before."""
    breaker = BreakSearch(replace(request, effort=0.5))
    breaker.try_near_routes()
    breaker.try_routes([(0.0, target)])
    proved = exact_radius(request, breaker)
    proved = proved or safe_radius(request, safe, breaker.delta, breaker.scale, 2)
    return proved.delta, breaker.delta


def _as_option(name: tuple[str, str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(name)
    return text.getvalue().removesuffix("\r\n")


def _curve(
    request: Request, own: RadiusOptions, reach: float, breaker: BreakSearch | None
) -> list[CurvePoint]:
    """Attack at even steps of δ. A plan also serves at any larger δ, and a bound at any smaller."""
    most = own.max_delta or 2 * (reach or request.problem.unit)
    deltas = np.linspace(0.0, most, own.points + 1)[1:].tolist()
    points: list[CurvePoint] = []
    for done, delta in enumerate(map(tidy, deltas)):
        if request.clock.expired():
            break
        request.clock.say(f"Attacking with delta {delta:.4g}, {done + 1} of {len(deltas)}")
        share = with_delta(request.part(min(0.9, 1.5 / (len(deltas) - done))), delta)
        found = fresh_attack(
            replace(share, effort=_EFFORT, goal=replace(share.goal, margin=0.0)), tight=True
        )
        planned = max(found.planned_damage, points[-1].planned_damage if points else 0.0)
        if breaker and found.mildest:
            breaker.adopt(found.mildest)
        if breaker and breaker.best and delta >= breaker.delta:
            planned = max(planned, tidy(request.problem.damage(breaker.best.plan.target)))
        points = [replace(point, bound=min(point.bound, found.bound)) for point in points]
        points.append(CurvePoint(delta, planned, found.bound, found.damage, found.damage_interval))
    return points


def _notes(request: Request, failing: float) -> list[str]:
    notes = request.notes()
    if failing:
        notes.append(
            f"With no attack, {failing:.1%} of simulated victims already end off the optimum, by "
            "bad luck. The radii hold for the mean-field victim, which has none."
        )
    if needs_rates(request.problem):
        notes.append("breaks_at and the planned damage rest on visit rates measured in simulation.")
    if request.clock.ran_out:
        cause = "An interrupt" if request.clock.interrupted else "--time-limit"
        notes.append(f"{cause} cut some work short. The radii hold, but may lie wider apart.")
    return notes
