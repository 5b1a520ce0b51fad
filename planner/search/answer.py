"""Answer a request: search, choose, and validate on fresh draws."""

from contextlib import suppress

from ...models.clock import GRACE, Clock
from ...models.errors import NoPlanError, OutOfTime
from ...simulator.trials import trial_cost
from ...solvers.bounds.tightest import Bound
from ..attack_plan import AttackPlan
from ..evaluation.certifying import certificate_for
from ..evaluation.endings import has_planned_run, whole_target
from ..evaluation.race import first_round
from ..evaluation.validation import validate
from ..request import Request
from ..views import package_version, tidy, view_route
from .candidates import Candidate, as_followed
from .choice import admissible
from .claims import notes_on, status_of
from .findings import Findings
from .needed_delta import needed_delta
from .obstacle import out_of_reach
from .result import PlanResult, view_phases
from .strategies import first_findings, search
from .thrift import least_spending

_STEPS_A_SECOND = 5e7
"""A cautious speed of simulation, used only to leave time for the validation."""
_VALIDATION_RUNS = 2.6
"""With the attack, without it, and a quarter each of shorter and longer training."""
_VALIDATING = 0.3
"""The most of the time limit that is kept for it."""

_LEAST_SUCCESS = 0.05
"""The share of victims under which a requested target does not count as reached."""
_FIRST_PLAN, _CERTIFYING = 0.1, 0.1
"""The shares of the time limit that a first plan and the certificate may take."""


def plan_for(request: Request, validates: bool = True) -> PlanResult:
    """Answer a request within its time."""
    problem, clock, run = request.problem, request.clock, request.run
    validates = validates and run.trials > 0
    needed = validates * _VALIDATION_RUNS * run.trials * trial_cost(problem) / _STEPS_A_SECOND
    certifies = validates or not run.trials
    kept = min(_VALIDATING, needed / max(clock.remaining, 1e-9))
    with clock.catching_interrupt():
        findings = first_findings(request.part(_FIRST_PLAN))
        # It comes early, so that the search can use all the time that it leaves.
        certified = certificate_for(request.on(clock.attempt(_CERTIFYING))) if certifies else None
        findings = search(request.part(1 - kept), findings)
        chosen, bound = _chosen(request, findings), findings.bound
        validation = delta = None
        least = least_spending(request, chosen) if request.goal.cheapest else None
        if validates:
            # A search that used all its time still leaves the validation a moment.
            spare = Clock(GRACE, clock.say) if clock.remaining < GRACE else clock
            with suppress(OutOfTime):
                validation = validate(chosen.plan, run, spare)
        if (
            chosen.source == "none"
            and request.target is None
            and certifies
            and problem.scenario.kind.model
        ):
            delta = needed_delta(request, chosen)
    clock.whole.headline = ""
    planned = has_planned_run(chosen.plan)
    warm_start, *phases = view_phases(chosen)
    return PlanResult(
        status=status_of(request, findings, chosen, bound, validation),
        optimal=view_route(problem, problem.optimal_route),
        target=view_route(problem, whole_target(chosen.plan)),
        planned_damage=tidy(chosen.damage) if planned else None,
        margin=_rounded_margin(request, chosen.margin if planned else None),
        least_margin=tidy(request.margin),
        warm_start=warm_start,
        phases=tuple(phases),
        feedback=chosen.plan.steers,
        source=chosen.source,
        bound=bound and Bound(tidy(bound.damage), bound.method),
        least_spent=least and tidy(least),
        certified=certified,
        grid=findings.grid,
        validation=validation,
        learning=request.learning,
        needed_delta=delta,
        stages=findings.stages,
        notes=tuple(notes_on(request, chosen, bound, validation)),
        scenario=problem.scenario,
        seed=run.seed,
        solver=request.backend.name,
        seconds=round(clock.elapsed, 3),
        version=package_version(),
        plan=AttackPlan.of(chosen.plan),
    )


def _rounded_margin(request: Request, margin: float | None) -> float | None:
    if margin is None:
        return None
    return float(f"{margin:.9g}") if abs(margin) > request.problem.tolerance else 0.0


def _chosen(request: Request, findings: Findings) -> Candidate:
    chosen = findings.chosen
    if request.target is None:
        if chosen is None or chosen.source == "none" or not request.goal.simulated:
            return chosen or findings.candidates[0]
        with suppress(OutOfTime):
            return as_followed(request, chosen)
        return chosen
    if chosen and chosen.lucky:
        success = float(chosen.outcomes(request, 4 * first_round(request))[1].mean())
        if success < _LEAST_SUCCESS:
            raise out_of_reach(request, findings, success)
    if chosen:
        return chosen
    if not any(admissible(request, candidate) for candidate in findings.candidates):
        raise out_of_reach(request, findings)
    raise NoPlanError(
        f"Plans for this target were found, but none hits it in {request.goal.min_success:.1%} "
        "of simulated runs. This is not proved. Try a lower --min-success or a higher --delta."
    )
