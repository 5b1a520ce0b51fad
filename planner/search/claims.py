"""What may be said of a plan: its status, and the caveats."""

from ...solvers.bounds.tightest import Bound
from ..evaluation.rates import needs_rates
from ..evaluation.validation import LUCK_NOTE, Validation, exceeds
from ..request import Request
from .candidates import Candidate
from .findings import Findings


def status_of(
    request: Request,
    findings: Findings,
    chosen: Candidate,
    bound: Bound,
    validation: Validation | None,
) -> str:
    """A proof is for the mean-field victim. It is not claimed where real victims lose more."""
    unproved = "time-limit" if findings.cut_short else "feasible"
    if chosen.lucky or (
        validation and exceeds(request.problem, validation.damage_interval, chosen.damage)
    ):
        return unproved
    damage = chosen.damage + 1e-6 * request.problem.scale
    proved = findings.proved is not None and damage >= findings.proved >= 0
    if damage >= bound.damage or proved:
        return "optimal"
    if findings.grid and findings.grid.bound is not None and damage >= findings.grid.bound:
        return "grid-optimal"
    return unproved


def notes_on(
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
    if validation and exceeds(request.problem, validation.damage_interval, bound.damage):
        notes.append(f"The simulated damage is above the mean-field bound. {LUCK_NOTE}")
    if (
        validation
        and chosen.source != "none"
        and not request.problem.environment.is_dag
        and validation.success < 0.5
        and validation.damage > chosen.damage / 2
    ):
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
