"""What may be said of a plan: its status, and the caveats."""

from ...solvers.bounds.tightest import Bound
from ..evaluation.endings import whole_target
from ..evaluation.rates import needs_rates
from ..evaluation.validation import LUCK_NOTE, Validation, exceeds
from ..request import Request
from .candidates import Candidate
from .findings import Findings

_BRITTLE = 0.6
"""A plan is brittle if a shorter or a longer run keeps under this share of what it adds."""


def status_of(
    request: Request,
    findings: Findings,
    chosen: Candidate,
    bound: Bound | None,
    validation: Validation | None,
) -> str:
    """A proof is for the mean-field victim. It is not claimed where real victims lose more."""
    unproved = "time-limit" if findings.cut_short else "feasible"
    if (
        bound is None
        or chosen.lucky
        or (validation and exceeds(request.problem, validation.damage_interval, chosen.damage))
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
    request: Request, chosen: Candidate, bound: Bound | None, validation: Validation | None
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
    idle, wanted = chosen.source == "none", request.goal.min_success
    if validation and wanted and (validation.success < wanted or (idle and not request.target)):
        reason = "No plan met" if idle else "On fresh draws, the plan fell short of"
        notes.append(f"{reason} --min-success." + " This is the plan that does nothing." * idle)
    if validation and bound and exceeds(request.problem, validation.damage_interval, bound.damage):
        notes.append(f"The simulated damage is above the mean-field bound. {LUCK_NOTE}")
    if validation and _harms_elsewhere(chosen, validation):
        notes.append("Most of the damage is to victims that miss this target for another policy.")
    if validation and _is_brittle(request, validation):
        notes.append(
            "This plan leans on the exact end of training; --judge-from plans for a stretch."
        )
    if request.problem.scenario.kind.model is None:
        return [*notes, "This learner has no model, so only the simulated figures describe it."]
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


def _harms_elsewhere(chosen: Candidate, found: Validation) -> bool:
    problem = chosen.plan.problem
    if chosen.source == "none" or problem.environment.is_dag:
        return False
    return found.success * problem.damage(whole_target(chosen.plan)) < found.damage / 2


def _is_brittle(request: Request, found: Validation) -> bool:
    others = [x for x in (found.damage_if_shorter, found.damage_if_longer) if x is not None]
    clean, clear = found.no_attack_damage, found.damage_interval[0] > found.no_attack_interval[1]
    kept = min(others, default=found.damage) - clean >= _BRITTLE * (found.damage - clean)
    return clear and not kept and request.problem.scenario.judge_from is None
