"""The optimal fixed attack on a victim that draws its paths from any fixed distribution."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ...models import sizes
from ...models.errors import InputError, NoPlanError
from ...models.files import FileName
from ...models.meanfield.grid import make_grid
from ...models.meanfield.replay import replay
from ...models.meanfield.traffic import Stream, path_chances
from ...models.names import edge_name, find_route
from ...models.plans.plan import Phase, Plan, idle_plan
from ...models.problem import Problem
from ...models.readers import Source
from ...models.types import Route, Target
from ...simulator.attacker import Attacker
from ...solvers.programs.edge_selection import select_target, selects_edges
from ...solvers.programs.schedule_lp import fit_schedule
from ..attack_plan import AttackPlan
from ..evaluation.rates import stream_with
from ..intake import make_request
from ..request import Request
from ..search.candidates import Candidate, confirm
from ..views import Result, RouteView, python_only, tidy, view_route
from .calls import DistributionCall, takes

_VICTIM = {"learner": "average", "episodes": 0, "objective": "planned"}


@dataclass(frozen=True)
class DistributionResult(Result, command="distribution"):
    """A fixed attack. All figures are planned (mean-field).

    `status` is `optimal` if no attack on this victim plans more damage at this margin (with a
    target: a wider margin), and otherwise `time-limit` or `feasible`.
    `shifts` holds the mean shift per visit of
    each corrupted (state, action).
    """

    status: str
    optimal: RouteView
    target: RouteView
    planned_damage: float
    no_attack_damage: float
    margin: float | None
    shifts: dict[tuple[str, str], float]
    plan: AttackPlan = python_only()

    def save(self, name: FileName) -> None:
        """Write the plan file. It holds the attack, but not the distribution."""
        self.plan.save(name)

    def attacker(self, seed: int = 0) -> Attacker:
        """A fresh attacker, for one training run."""
        return self.plan.attacker(seed)


@takes(DistributionCall)
def plan_for_distribution(
    environment: Source,
    distribution: Mapping[Any, float],
    *,
    target: Target | None = None,
    **options: Any,
) -> DistributionResult:
    """Attack the `average` victim that draws each of its `warm` episodes from `distribution`.

    The keys are paths, as "s,a,t" or ("s", "a", "t"), and the values are weights, which need not
    sum to 1. A path that is left out is never drawn. `options` are those of `plan`.
    """
    for name, value in _VICTIM.items():
        if options.get(name) not in (None, value):
            raise InputError(f"{name} must be {value!r} for a fixed distribution; leave it out.")
    request = make_request(environment, {**options, **_VICTIM}, target, trains=False)
    problem = request.problem
    streams = (_stream(problem, distribution),)
    plan: Plan = idle_plan(problem)
    run = replay(plan, behaviour=lambda *_: streams)
    clean, margin = problem.damage(run.route), None
    found, proved = _lowest(request, streams[0])
    if found is None and request.target is not None:
        cause = "this is proved for the mean-field victim" if proved else "the solver stopped early"
        raise NoPlanError(f"No plan keeps the margin for this target: {cause}.", proved)
    if found and (request.target is not None or found.damage > clean):
        plan, run, margin = found.plan, found.run, found.margin
    shifts = run.shifts[0]
    return DistributionResult(
        status="optimal" if proved else "time-limit" if request.clock.ran_out else "feasible",
        optimal=view_route(problem, problem.optimal_route),
        target=view_route(problem, run.route),
        planned_damage=tidy(problem.damage(run.route)),
        no_attack_damage=tidy(clean),
        margin=margin,
        shifts={edge_name(problem.environment, e): tidy(shifts[e]) for e in shifts.nonzero()[0]},
        plan=AttackPlan.of(replace(plan, target=run.route)),
    )


def _stream(problem: Problem, distribution: Mapping[Any, float]) -> Stream:
    environment, scenario = problem.environment, problem.scenario
    if not environment.is_dag:
        raise InputError("A distribution over paths needs a DAG, with no loops or chance.")
    if not problem.lists_paths(steps=sizes.TABLE_STEPS):
        raise InputError(
            f"A distribution over paths needs paths × depth of at most {sizes.TABLE_STEPS:,}; "
            "use a smaller graph."
        )
    if not isinstance(distribution, Mapping):
        raise InputError("The distribution must map paths to weights, as in {'s,a,t': 0.5}.")
    chances, visits = np.zeros(problem.paths.count), np.zeros(environment.n_edges)
    for path, weight in distribution.items():
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise InputError(f"Path {path!r} has weight {weight!r}; give a finite one, 0 or more.")
        try:
            route = find_route(environment, path if isinstance(path, Sequence) else str(path))
        except InputError as error:
            raise InputError(f"Path {path!r} of the distribution: {error}") from error
        chances[problem.paths.index(route)] += float(weight)
        visits[list(route)] += float(weight)
    if not chances.any():
        raise InputError("The distribution is empty; give some path a weight above 0.")
    stream, chances = stream_with(environment, visits), chances / chances.sum()
    blind = scenario.sight == "step" and not problem.budget.per_step
    if blind and not np.allclose(path_chances(problem, stream), chances, rtol=0, atol=1e-9):
        raise InputError(
            "Step sight needs a distribution in which each choice depends on the state alone; "
            "use episode sight."
        )
    return replace(stream, path_chances=chances)


def _lowest(request: Request, stream: Stream) -> tuple[Candidate | None, bool]:
    """The first target that the LP fits and a replay confirms, and whether none before can be."""
    proved = True
    for route, sure in _targets(request, stream):
        if route is None:
            return None, proved and sure
        phases = [Phase(route, 0)]
        grid = make_grid(request.problem, phases, request.margin, behaviour=lambda *_: (stream,))
        if (fit := fit_schedule(grid, request.backend)) is None:
            return None, False
        if found := confirm(request, fit):
            return found, proved and sure
        proved = proved and not request.keeps(fit.margin)
    return None, proved


def _targets(request: Request, stream: Stream) -> Iterator[tuple[Route | None, bool]]:
    """Targets from the lowest up, each with whether those that were skipped are out of reach."""
    problem, tried = request.problem, []
    if request.target is not None:
        yield request.target, True
    elif not selects_edges(problem):
        yield from ((route, True) for route in sorted(problem.paths.routes, key=problem.value))
    else:
        backend = request.backend.part(0.85)
        while True:
            found = select_target(problem, (stream,), request.margin, backend, tried)
            tried.append(found.target)
            yield found.target, found.proved
