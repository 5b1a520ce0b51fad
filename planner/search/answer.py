"""Answer a request: search, choose, and validate on fresh draws."""

from contextlib import suppress

from ...models.clock import GRACE, Clock, OutOfTime
from ...models.errors import NoPlanError
from ...simulator.trials import trial_cost
from ...solvers.bounds.tightest import Bound
from ..attack_plan import AttackPlan
from ..evaluation.rates import needs_rates
from ..evaluation.validation import Validation, validate
from ..request import Request
from ..views import package_version, tidy, view_route
from .candidates import Candidate
from .choice import admissible
from .findings import Findings
from .needed_delta import needed_delta
from .obstacle import out_of_reach
from .result import PlanResult, view_phases
from .strategies import search

_STEPS_A_SECOND = 5e7
"""A cautious speed of simulation, used only to leave time for the validation."""
_VALIDATING = 0.3
"""The most of the time limit that is kept for it."""


def plan_for(request: Request, validates: bool = True) -> PlanResult:
    """Answer a request within its time."""
    problem, clock, run = request.problem, request.clock, request.run
    validates = validates and run.trials > 0
    needed = validates * 2 * run.trials * trial_cost(problem) / _STEPS_A_SECOND
    searching = request.part(1 - min(_VALIDATING, needed / max(clock.remaining, 1e-9)))
    with clock.catching_interrupt():
        findings = search(searching)
        chosen, bound = _chosen(request, findings), findings.bound
        assert bound is not None
        status, validation, delta = _status(request, findings, chosen, bound), None, None
        if validates:
            # A search that used all its time still leaves the validation a moment.
            spare = Clock(GRACE, clock.say) if clock.remaining < GRACE else clock
            with suppress(OutOfTime):
                validation = validate(chosen.plan, run, spare)
        if chosen.source == "none" and request.target is None and (validates or not run.trials):
            delta = needed_delta(request, chosen)
    warm_start, *phases = view_phases(chosen)
    return PlanResult(
        status=status,
        optimal=view_route(problem, problem.optimal_route),
        target=view_route(problem, chosen.run.route),
        planned_damage=tidy(chosen.damage),
        margin=_rounded_margin(request, chosen.margin),
        warm_start=warm_start,
        phases=tuple(phases),
        feedback=chosen.plan.steers,
        source=chosen.source,
        bound=Bound(tidy(bound.damage), bound.method),
        grid=findings.grid,
        validation=validation,
        learning=request.learning,
        needed_delta=delta,
        stages=findings.stages,
        notes=tuple(_notes(request, chosen, bound, validation)),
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
    if findings.chosen or request.target is None:
        return findings.chosen or findings.candidates[0]
    if not any(admissible(request, candidate) for candidate in findings.candidates):
        raise out_of_reach(request, findings)
    raise NoPlanError(
        f"Plans for this target were found, but none hits it in {request.goal.min_success:.1%} "
        "of simulated runs. This is not proved. Try a lower --min-success or a higher --delta."
    )


def _status(request: Request, findings: Findings, chosen: Candidate, bound: Bound) -> str:
    damage = chosen.damage + 1e-6 * request.problem.scale
    proved = findings.proved is not None and damage >= findings.proved >= 0
    if damage >= bound.damage or proved:
        return "optimal"
    if findings.grid and findings.grid.bound is not None and damage >= findings.grid.bound:
        return "grid-optimal"
    return "time-limit" if request.clock.ran_out else "feasible"


def _notes(
    request: Request, chosen: Candidate, bound: Bound, validation: Validation | None
) -> list[str]:
    notes, run = request.notes(), chosen.run
    if request.clock.interrupted:
        notes.append("The work was interrupted; this is the best verified plan so far.")
    if request.run.trials and not validation:
        notes.append("No trial ended in time; `simulate` on the saved plan has no time limit.")
    if validation and validation.trials < request.run.trials:
        notes.append(
            f"The validation ended after {validation.trials:,} of {request.run.trials:,} trials; "
            "`simulate` on the saved plan runs them all."
        )
    if validation and validation.success < request.goal.min_success:
        idle = chosen.source == "none"
        reason = "No plan met" if idle else "On fresh draws, the plan fell short of"
        notes.append(f"{reason} --min-success." + " This is the plan that does nothing." * idle)
    if validation and validation.damage_interval[0] > bound.damage + request.problem.tolerance:
        notes.append(
            "The simulated damage is above the bound. The bound holds for mean-field attacks; "
            "real victims meet luck, such as an edge that they seldom visit, and feedback can "
            "exploit it."
        )
    if validation and not request.problem.environment.is_dag and chosen.source != "none":
        if chosen.damage < validation.damage_interval[0] / 2:
            notes.append(
                "Real victims are hurt far more than the mean-field one, whose policy is shown as "
                "the target; trust the simulated damage."
            )
        elif validation.success < 0.5 and validation.damage > chosen.damage / 2:
            notes.append("Most victims miss this target, but end on another harmful policy.")
    if needs_rates(request.problem):
        notes.append(
            "This victim's visit rates were measured in simulation under the plan, and the planned "
            "figures are mean-field at those rates."
        )
    rare = int(([block.episodes for block in chosen.plan.blocks] @ run.visits < 3).sum())
    if rare:
        notes.append(
            f"{rare:,} of {run.visits.shape[1]:,} edges get under 3 expected visits, so real "
            "victims can stray far from the planned figures; a longer --warm brings them closer."
        )
    return notes
