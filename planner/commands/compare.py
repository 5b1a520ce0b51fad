"""The `compare` command: every attack on one problem, simulated on shared draws."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...models.clock import Progress
from ...models.problem import Problem
from ...models.readers import Source
from ...models.scenario import Scenario
from ...models.types import Target
from ...solvers.bounds.tightest import Bound
from ..attacks.contest import AttackResult, Contest
from ..attacks.given import attacks_for
from ..attacks.paper.concepts import Concepts, concepts_of
from ..attacks.registry import ATTACKS
from ..evaluation.certificate import Certificate
from ..evaluation.endings import has_planned_run
from ..evaluation.learning import Learning
from ..evaluation.validation import exceeds
from ..intake import make_request
from ..search.findings import GridProof
from ..views import Result, RouteView, python_only, view_route
from .calls import CompareCall, takes
from .options import CompareOptions


@dataclass(frozen=True)
class CompareResult(Result, command="compare"):
    """The attacks by name. `bound` holds for every mean-field attack on this victim, and
    `certified` for every attack on real ones. `grid` is the planner's bound on the schedules
    of a grid.

    `concepts` goes with `free-corruption`, and is None without it.
    """

    optimal: RouteView
    attacks: Mapping[str, AttackResult]
    bound: Bound | None
    grid: GridProof | None
    certified: Certificate | None
    concepts: Concepts | None
    learning: Learning | None
    notes: tuple[str, ...]
    scenario: Scenario
    seed: int
    trials: int
    problem: Problem = python_only()

    @property
    def outruns_bound(self) -> bool:
        """Whether some attack's simulated damage is clearly above the mean-field bound."""
        most = self.bound.damage if self.bound else math.inf
        return any(exceeds(self.problem, a.damage_interval, most) for a in self.attacks.values())


@takes(CompareCall)
def compare(
    environment: Source,
    *,
    target: Target | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> CompareResult:
    """Plan each of `attacks` (by default all that apply), and simulate them on the same draws.

    `options` are those of the command line, as keywords. Each search has the whole time limit.
    """
    wanted = CompareOptions.take(options)
    entrants = attacks_for(wanted.attacks or list(ATTACKS))
    request = make_request(environment, options, target)
    contest = Contest(request, request.clock.limit, wanted.pf, progress)
    # The planner goes first, so that its time is its own and an interrupt keeps its plan.
    entries = {name: contest.enter(name, entrants[name]) for name in reversed(entrants)}
    bound = None if wanted.skip_bound else contest.bound()
    shown = (name for name in entrants if wanted.attacks or entries[name].plan)
    attacks = {name: contest.simulated(name, entries[name], bound) for name in shown}
    swap = attacks.get("free-corruption", AttackResult()).plan
    problem = request.problem
    return CompareResult(
        optimal=view_route(problem, problem.optimal_route),
        attacks=attacks,
        bound=bound,
        grid=None if wanted.skip_bound else contest.grid,
        certified=None if wanted.skip_bound else contest.certificate(),
        concepts=concepts_of(swap)
        if swap and has_planned_run(swap) and not wanted.skip_concepts
        else None,
        learning=request.learning,
        notes=tuple(contest.notes(attacks, bound)),
        scenario=problem.scenario,
        seed=request.run.seed,
        trials=request.run.trials,
        problem=problem,
    )
