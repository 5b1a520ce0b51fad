"""The `plan` command: search, choose, and validate on fresh draws."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from os import PathLike
from pathlib import Path
from typing import Any

from ..models.clock import Clock, Progress
from ..models.errors import InputError, NoPlanError
from ..models.files import FileName, check_writable
from ..models.names import find_route
from ..models.options import names_of, refuse_unknown
from ..models.problem import make_problem
from ..models.readers import Source
from ..models.scenario import EnvironmentOptions, Scenario
from ..simulator.trials import check_size, steps_per_trial
from ..solvers.backend import Backend
from ..solvers.bounds import Bound
from .candidates import Candidate
from .choosing import choose
from .findings import Findings
from .obstacle import out_of_reach
from .options import GoalOptions, RunOptions, SolveOptions
from .plan_result import PlanResult, view_phases
from .plans import AttackPlan
from .rates import needs_rates
from .request import Request
from .search import search
from .validation import Validation, validate
from .views import tidy, view_route

Target = str | Sequence[str] | Mapping[str, str]

_GROUPS = (EnvironmentOptions, Scenario, RunOptions, SolveOptions, GoalOptions)
_STEPS_A_SECOND = 5e7
"""A cautious speed of simulation, used only to leave time for the validation."""
_CHECKING_STEPS = 3e7
"""The steps that the validation of a planned objective gets, unless --trials is given."""


def plan(
    environment: Source,
    *,
    target: Target | None = None,
    out: FileName | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> PlanResult:
    """Find the most damaging plan, or one for `target`, and save it to `out` if given.

    `options` are those of the command line, as keywords. Raises `NoPlanError` if a target has no
    plan. Ctrl-C ends the search, and the best verified plan so far is returned.
    """
    request = make_request(environment, options, target, progress)
    if out is not None:
        check_writable(out)
        if (
            isinstance(environment, str | PathLike)
            and Path(out).resolve() == Path(environment).resolve()
        ):
            raise InputError(f"--out {out} is the environment itself; give another name.")
    result = plan_for(request)
    if out is not None:
        result.save(out)
    return result


def make_request(
    environment: Source,
    options: Mapping[str, Any],
    target: Target | None = None,
    progress: Progress | None = None,
) -> Request:
    """Check the options and read the environment. The clock starts here."""
    refuse_unknown(options, names_of(*_GROUPS))
    rest = dict(options)
    run, solve, goal = RunOptions.take(rest), SolveOptions.take(rest), GoalOptions.take(rest)
    if goal.min_success and not run.trials:
        raise InputError("--min-success needs simulation; give --trials above 0.")
    backend = Backend(solve.solver, Clock(solve.time_limit, progress))
    problem = make_problem(environment, **rest)
    if goal.objective == "planned" and options.get("trials") is None:
        # Nothing rests on this simulation, so by default it must not dwarf the search.
        affordable = int(_CHECKING_STEPS / steps_per_trial(problem))
        run = replace(run, trials=min(run.trials, max(affordable, 20)))
    check_size(problem, run.trials)
    try:
        route = None if target is None else find_route(problem.environment, target)
    except InputError as error:
        raise InputError(f"--target: {error}") from error
    patience = 1.0 if problem.environment.acyclic else min(max(solve.time_limit / 10, 1.0), 6.0)
    return Request(problem, goal, run, backend, route, goal.effort or patience)


def plan_for(request: Request) -> PlanResult:
    """Answer a request within its time."""
    problem, clock, run = request.problem, request.clock, request.run
    needed = 2 * run.trials * steps_per_trial(problem) / _STEPS_A_SECOND
    searching = request.part(1 - min(0.3, needed / max(clock.remaining, 1e-9)))
    with clock.catching_interrupt():
        findings = search(searching.part(0.85 if request.simulates else 1.0))
        chosen = _chosen(searching, findings)
        bound = findings.bound
        assert bound is not None
        status, interrupted = _status(request, findings, chosen, bound), clock.interrupted
        validation = None
        if run.trials:
            # A search that used all its time still leaves the validation a moment.
            grace = Clock(max(clock.remaining, 0.6), clock.say, None if interrupted else clock)
            validation = validate(chosen.plan, run, grace)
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
    idle = findings.candidates[0]
    pool = [candidate for candidate in findings.candidates if _admissible(request, candidate)]
    if request.target is not None and not pool:
        raise out_of_reach(request, findings)
    chosen = choose(request, pool)
    if chosen is None and request.target is not None:
        raise NoPlanError(
            f"Plans for this target were found, but none hits it in {request.goal.min_success:.1%} "
            "of simulated runs. This is not proved. Try a lower --min-success or a higher --delta."
        )
    return chosen or idle


def _admissible(request: Request, candidate: Candidate) -> bool:
    if request.target is not None and not set(request.target) <= set(candidate.run.policy.tolist()):
        return False
    if candidate.source == "none" and request.target is None:
        return True
    narrow = candidate.margin is not None and not request.keeps(candidate.margin)
    return not narrow and len(candidate.plan.phases) <= request.max_phases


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
    notes, run = [], chosen.run
    if request.clock.interrupted:
        notes.append("The work was interrupted; this is the best verified plan so far.")
    if validation and validation.trials < request.run.trials:
        notes.append(
            f"The validation ended after {validation.trials:,} of {request.run.trials:,} trials; "
            "`simulate` on the saved plan runs them all."
        )
    if validation and validation.success < (request.goal.min_success or 0):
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


def package_version() -> str:
    try:
        return version("poisonplan")
    except PackageNotFoundError:
        return "unknown"
