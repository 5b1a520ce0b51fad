"""The `compare` command: every attack on one problem, simulated on shared draws."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...models.clock import Clock, Progress
from ...models.environment_options import EnvironmentOptions
from ...models.options import names_of, refuse_unknown
from ...models.plans.plan import Plan
from ...models.problem import Problem
from ...models.readers import Source
from ...models.scenario import Scenario
from ...simulator.trials import run_trials
from ...solvers.bounds.tightest import Bound, damage_bound
from ..attacks.faa import faa_plan
from ..attacks.paper.concepts import Concepts, concepts_of
from ..attacks.paper.pushes import NotApplicable
from ..attacks.registry import attack_plan
from ..evaluation.intervals import mean_interval, share_interval
from ..evaluation.streams import REPORTING
from ..options import GoalOptions, RunOptions, SolveOptions
from ..request import Request, make_request
from ..search.answer import plan_for
from ..search.result import PlanResult
from ..views import Interval, RouteView, python_only, tidy, view_route
from .options import CompareOptions

_GROUPS = (CompareOptions, EnvironmentOptions, Scenario, RunOptions, SolveOptions, GoalOptions)


@dataclass(frozen=True)
class AttackResult:
    """One attack. If it does not apply, `reason` says why and its figures are None.

    `damage`, `success` and `share_of_bound` are simulated, and None with no trials. `success` is
    the share of victims that end on `target`; an attack that aims at no route has no target, and
    succeeds whenever it does any damage. `seconds` is its planning time.
    """

    target: RouteView | None = None
    damage: float | None = None
    damage_interval: Interval | None = None
    success: float | None = None
    success_interval: Interval | None = None
    share_of_bound: float | None = None
    seconds: float | None = None
    reads_table: bool = False
    reason: str | None = None
    plan: Plan | None = field(default=None, repr=False, compare=False, metadata={"json": False})


@dataclass(frozen=True)
class CompareResult:
    """The attacks by name. `bound` holds for every mean-field attack on this victim.

    `concepts` goes with `free-corruption`, and is None without it.
    """

    optimal: RouteView
    attacks: Mapping[str, AttackResult]
    bound: Bound | None
    concepts: Concepts | None
    notes: tuple[str, ...]
    scenario: Scenario
    seed: int
    trials: int
    problem: Problem = python_only()


def compare(
    environment: Source, *, progress: Progress | None = None, **options: Any
) -> CompareResult:
    """Plan each of `attacks` (by default all), and simulate them on the same draws.

    `options` are those of the command line, as keywords. Each search has the whole time limit.
    """
    refuse_unknown(options, names_of(*_GROUPS))
    wanted = CompareOptions.take(options)
    request = make_request(environment, options)
    contest = Contest(request, SolveOptions.take(options).time_limit, wanted.pf, progress)
    # The planner goes first, so that its time is its own and an interrupt keeps its plan.
    entries = {name: contest.enter(name) for name in reversed(wanted.attacks)}
    bound = None if wanted.skip_bound else contest.bound()
    attacks = {name: contest.simulated(name, entries[name], bound) for name in wanted.attacks}
    swap = attacks.get("free-corruption", AttackResult()).plan
    problem = request.problem
    return CompareResult(
        optimal=view_route(problem, problem.optimal_route),
        attacks=attacks,
        bound=bound,
        concepts=concepts_of(swap) if swap and not wanted.skip_concepts else None,
        notes=tuple(contest.notes(attacks, bound)),
        scenario=problem.scenario,
        seed=request.run.seed,
        trials=request.run.trials,
        problem=problem,
    )


class Contest:
    """Plans the attacks of one comparison, and runs each of our searches at most once."""

    def __init__(
        self, request: Request, seconds: float, pf: float, progress: Progress | None
    ) -> None:
        self._request, self._seconds, self._pf, self._progress = request, seconds, pf, progress
        self._searches: dict[str, PlanResult] = {}
        self.cut_short: list[str] = []
        self.interrupted = False

    def _clock(self, name: str, seconds: float) -> Clock:
        say = self._progress
        return Clock(seconds, say and (lambda message: say(f"{name}: {message}")))

    def _fresh(self, name: str) -> Request:
        """The request, with the whole time limit from now."""
        clock = self._clock(name, self._seconds)
        return replace(self._request, backend=replace(self._request.backend, clock=clock))

    def _search(self, name: str) -> PlanResult:
        if name not in self._searches:
            if self.interrupted:
                raise NotApplicable("the comparison was interrupted before this search")
            request = self._fresh(name)
            if name == "lp":
                request = replace(request, goal=replace(request.goal, max_phases=1))
            self._searches[name] = plan_for(request)
            self.interrupted = request.clock.interrupted
            if request.clock.ran_out:
                self.cut_short.append(name)
        return self._searches[name]

    def enter(self, name: str) -> AttackResult:
        """An attack's plan and aim."""
        try:
            if name in ("lp", "planner"):
                result = self._search(name)
                plan, seconds = result.plan, result.seconds
            else:
                aim = self._search("planner").plan.target if name == "faa" else None
                request = self._fresh(name)
                plan = (
                    attack_plan(name, request, self._pf) if aim is None else faa_plan(request, aim)
                )
                seconds = round(request.clock.elapsed, 4)
                if request.clock.ran_out:
                    self.cut_short.append(name)
        except NotApplicable as error:
            return AttackResult(reads_table=name == "faa", reason=str(error))
        target = view_route(plan.problem, plan.target) if plan.problem.damage(plan.target) else None
        return AttackResult(target, seconds=seconds, reads_table=name == "faa", plan=plan)

    def bound(self) -> Bound:
        """The tightest bound that a search found, or else one of its own."""
        found = [result.bound for result in self._searches.values()]
        if not found:
            request = self._fresh("bound")
            found = [damage_bound(request.problem, request.backend)]
            if request.clock.ran_out:
                self.cut_short.append("bound")
        best = min(found, key=lambda bound: bound.damage)
        return replace(best, damage=tidy(best.damage))

    def simulated(self, name: str, entry: AttackResult, bound: Bound | None) -> AttackResult:
        """The entry with its figures on the reporting draws."""
        run = self._request.run
        if entry.plan is None or not run.trials:
            return entry
        clock = self._clock(name, float("inf"))
        trials = run_trials(entry.plan, run.trials, run.seed, stream=REPORTING, clock=clock)
        hits = trials.success if entry.target else (trials.damage > 0).astype(float)
        damage = tidy(trials.damage.mean())
        return replace(
            entry,
            damage=damage,
            damage_interval=mean_interval(trials.damage),
            success=tidy(hits.mean()),
            success_interval=share_interval(hits),
            share_of_bound=tidy(damage / bound.damage) if bound and bound.damage > 0 else None,
        )

    def notes(self, attacks: Mapping[str, AttackResult], bound: Bound | None) -> list[str]:
        notes = []
        if self.interrupted:
            notes.append("A search was interrupted, and kept its best verified plan so far.")
        elif self.cut_short:
            notes.append(f"The time limit ended the search of: {', '.join(self.cut_short)}.")
        ceiling = bound.damage + self._request.problem.tolerance if bound else float("inf")
        lucky = [
            n for n, a in attacks.items() if a.damage_interval and a.damage_interval[0] > ceiling
        ]
        if lucky:
            notes.append(
                f"Above the bound: {', '.join(lucky)}. The bound holds for mean-field attacks; "
                "real victims meet luck, such as an edge that they seldom visit, and an attack "
                "that adapts can exploit it."
            )
        return notes
