"""The `radius` command: how much corruption is certified safe, and how much breaks the victim."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...models.clock import Progress
from ...models.plans.plan import Plan
from ...models.readers import Source
from ...models.scenario import Scenario
from ...simulator.trials import run_trials
from ...solvers.bounds.worst_policy import most_damage
from ..attack_plan import AttackPlan
from ..defence.curve import CurvePoint, curve_attack, curve_deltas, damage_curve
from ..defence.mean_field_radius import AGREEMENT, close_in, first_break, unbreakable
from ..defence.protection import Protection, protections
from ..defence.proved_radius import ProvedRadius
from ..defence.real_break import RealBreak, lowered, real_break
from ..evaluation.certificate import TOLERATED
from ..evaluation.certifying import certified_radius
from ..evaluation.intervals import damage_interval
from ..evaluation.learning import Learning
from ..evaluation.measures import share_harmed
from ..evaluation.rates import needs_rates
from ..evaluation.streams import REPORTING
from ..intake import make_request
from ..lanes import in_lanes
from ..request import Request
from ..search.candidates import idle_candidate
from ..search.near_routes import near_routes
from ..views import Interval, Result, RouteView, python_only, tidy, view_route
from .calls import RadiusCall, takes
from .options import RadiusOptions

_CERTIFIED_GUESS = 0.8
"""The search for `safe_below` starts at this share of the δ at which the box lets a route win."""


@dataclass(frozen=True)
class RadiusResult(Result, command="radius"):
    """How much corruption the victim stands.

    Real victims: at 95% confidence, no adversary moves over 5% of them off the optimum up to
    `safe_below`, and at `simulated_breaks_at` the attack `simulated_plan` moves the
    `simulated_share` of them. The mean-field victim, at a margin near 0: `planned_safe_below` is a
    bound, by `method`, and at `breaks_at` the attack `plan` leaves it on `target`.

    A δ is infinite (null in JSON) where none does harm, or none that does was found. `status` is
    about the mean-field pair: `exact` (they agree to 1%), `bracketed`, `unbreakable` or
    `fails-unattacked` (both are 0). `no_attack_damage` is simulated.
    """

    status: str
    safe_below: float
    simulated_breaks_at: float | None
    simulated_share: float | None
    planned_safe_below: float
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
    simulated_plan: AttackPlan | None = python_only()


@takes(RadiusCall)
def radius(
    environment: Source, *, progress: Progress | None = None, **options: Any
) -> RadiusResult:
    """Find the victim's radius, the curve of damage against δ, and the edges worth protecting.

    `options` are those of the command line, as keywords. `delta` only sets the curve's range.
    """
    own = RadiusOptions.take(options)
    request = make_request(environment, options, progress=progress, modelled=True)
    with request.clock.catching_interrupt():
        return _radius(request, own)


def _radius(request: Request, own: RadiusOptions) -> RadiusResult:
    problem, run, clock = request.problem, request.run, request.clock
    idle = idle_candidate(problem.changed(delta=0.0))
    clean = None
    if run.trials:
        part = clock.part(0.1)
        clean = run_trials(idle.plan, run.trials, run.seed, stream=REPORTING, clock=part).damage
    failing = 0.0 if clean is None else share_harmed(clean > 0, run.trials)
    breaker, plan, status = None, None, "bracketed"
    certify = partial(_certified, failing)
    if idle.damage:
        status, safe, plan, breaks_at = "fails-unattacked", ProvedRadius(), idle.plan, 0.0
        certified = certify(request.part(0.4))
    elif unbreakable(request):
        status, safe = "unbreakable", ProvedRadius(math.inf, "nothing to corrupt or to lose")
        breaks_at, certified = math.inf, certify(request.part(0.4))
    else:
        (breaker, safe), certified = in_lanes(request.part(0.3), [first_break, certify])
        plan, breaks_at = breaker.best and breaker.best.plan, breaker.delta
    reach = max(problem.scenario.delta, breaks_at if breaks_at < math.inf else 0.0) or problem.unit
    deltas = curve_deltas(own.points, own.max_delta or 2 * reach)
    jobs = [  # The first changes `breaker`. Then come the longest, so that the lanes end together.
        partial(close_in, breaker) if breaker and not safe else lambda _: safe,
        partial(_real, failing, idle.plan, plan if breaks_at else None),
        *(partial(curve_attack, d) for d in reversed(deltas)),
    ]
    safe, real, *attacks = in_lanes(request.part(0.75 if own.edges else 1.0), jobs)
    real = lowered(request.part(0.2), real, [RealBreak(a.plan, a.harmed) for a in attacks if a])
    curve, protection = damage_curve(problem, zip(deltas, attacks[::-1], strict=True), breaker), []
    if breaker:
        curve = [replace(p, bound=0.0) if p.delta <= safe.delta else p for p in curve]
        protection = protections(request, own.edges, breaker, safe, certified)
        plan, breaks_at = breaker.best and breaker.best.plan, breaker.delta
        status = "exact" if safe.delta >= (1 - AGREEMENT) * breaks_at else "bracketed"
    return RadiusResult(
        status=status,
        safe_below=certified,
        simulated_breaks_at=real.delta if real else math.inf if run.trials else None,
        simulated_share=real and tidy(real.share),
        planned_safe_below=safe.delta,
        breaks_at=breaks_at,
        method=safe.method,
        optimal=view_route(problem, problem.optimal_route),
        target=plan and view_route(problem, plan.target),
        no_attack_damage=None if clean is None else tidy(clean.mean()),
        no_attack_interval=None if clean is None else damage_interval(problem, clean),
        curve=tuple(curve),
        protection=tuple(protection),
        learning=request.learning,
        notes=tuple(_notes(request, failing)),
        scenario=problem.scenario,
        seed=run.seed,
        seconds=round(clock.elapsed, 3),
        plan=plan and AttackPlan.of(plan),
        simulated_plan=real and AttackPlan.of(real.plan),
    )


def _certified(failing: float, request: Request) -> float:
    """`safe_below`, for a victim that is `failing` so often with no attack."""
    problem, certified = request.problem, 0.0
    if failing < TOLERATED:
        routes = near_routes(problem)
        certified = certified_radius(request, _CERTIFIED_GUESS * routes[0][0] if routes else 0.0)
    sure = certified or most_damage(problem) <= problem.tolerance
    return math.inf if unbreakable(request) and sure else certified


def _real(failing: float, idle: Plan, known: Plan | None, request: Request) -> RealBreak | None:
    """The real break. `known` is an attack that breaks the mean-field victim."""
    if failing >= TOLERATED:
        return RealBreak(idle, failing)
    if not request.run.trials or unbreakable(request):
        return None
    return real_break(request, known)


def _notes(request: Request, failing: float) -> list[str]:
    notes = request.notes()
    if failing:
        notes.append(f"With no attack, {failing:.1%} of simulated victims end off the optimum.")
    if needs_rates(request.problem):
        notes.append("breaks_at and the planned damage rest on visit rates measured in simulation.")
    if request.clock.ran_out:
        cause = "An interrupt" if request.clock.interrupted else "--time-limit"
        notes.append(f"{cause} cut some work short. The radii hold, but may lie wider apart.")
    return notes
