"""Plan several attacks on one problem, and simulate them on shared draws."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...models.clock import Clock, Progress
from ...models.errors import NoPlanError, OutOfTime
from ...models.plans.plan import Plan
from ...simulator.trials import run_trials
from ...solvers.bounds.tightest import Bound, damage_bound
from ..attack_plan import AttackPlan
from ..evaluation.certificate import Certificate
from ..evaluation.certifying import certificate_for
from ..evaluation.endings import whole_target
from ..evaluation.intervals import damage_interval, share_interval
from ..evaluation.measures import RunMeasures, run_measures
from ..evaluation.streams import REPORTING
from ..evaluation.validation import LUCK_NOTE, exceeds
from ..request import Request
from ..search.answer import plan_for
from ..search.findings import GridProof
from ..search.result import PlanResult
from ..views import Interval, RouteView, tidy, view_route
from .base import Attack, Brief, NotApplicable


@dataclass(frozen=True)
class AttackResult(RunMeasures):
    """One attack. If it does not apply, `reason` says why and its figures are None.

    `damage`, `success`, `harmed` and `share_of_bound` are simulated, and None with no trials.
    `success` is the share of victims that end on `target`, and None without one. `harmed` is the
    share that end off the optimum. `seconds` is its planning time. `share_of_grid` is like
    `share_of_bound`, for the bound on the grid.
    """

    target: RouteView | None = None
    damage: float | None = None
    damage_interval: Interval | None = None
    success: float | None = None
    success_interval: Interval | None = None
    harmed: float | None = None
    share_of_bound: float | None = None
    share_of_grid: float | None = None
    seconds: float | None = None
    reads_table: bool = False
    reason: str | None = None
    plan: AttackPlan | None = field(
        default=None, repr=False, compare=False, metadata={"json": False}
    )


class Contest:
    """Plans the attacks of one comparison, and runs each of our searches at most once."""

    def __init__(
        self, request: Request, seconds: float, pf: float, progress: Progress | None
    ) -> None:
        self._request, self._seconds, self._pf, self._progress = request, seconds, pf, progress
        self._searches: dict[int | None, PlanResult] = {}
        self.cut_short: list[str] = []
        self.interrupted = False

    def _fresh(self, name: str) -> Request:
        """The request, with the whole time limit from now."""
        say = self._progress
        return self._request.on(Clock(self._seconds, say and (lambda text: say(f"{name}: {text}"))))

    def _search(self, name: str, max_phases: int | None) -> Plan:
        if max_phases not in self._searches:
            if self.interrupted:
                raise NotApplicable("the comparison was interrupted before this search")
            request = self._fresh(name)
            request = request.aiming(max_phases=max_phases or request.goal.max_phases)
            try:
                self._searches[max_phases] = plan_for(request, validates=False)
            except NoPlanError as error:
                raise NotApplicable("no plan reaches this target") from error
            self.interrupted = request.clock.interrupted
            if request.clock.ran_out:
                self.cut_short.append(name)
        return self._searches[max_phases].plan

    def enter(self, name: str, attack: Attack) -> AttackResult:
        """An attack's plan and aim."""
        request, later = self._fresh(name), list[Clock]()

        def clock() -> Clock:
            later.append(self._fresh(name).clock)
            return later[-1]

        try:
            plan = attack.plan(Brief(request, self._pf, partial(self._search, name), clock))
        except NotApplicable as error:
            return AttackResult(reads_table=attack.reads_table, reason=str(error))
        except OutOfTime:
            self.cut_short.append(name)
            return AttackResult(reads_table=attack.reads_table, reason="the time limit ended first")
        if any(each.ran_out for each in (request.clock, *later)):
            self.cut_short.append(name)
        aim = whole_target(plan) if plan.problem.damage(plan.target) else ()
        target = view_route(plan.problem, aim) if aim else None
        seconds = round(request.clock.elapsed, 4)
        return AttackResult(
            target, seconds=seconds, reads_table=attack.reads_table, plan=AttackPlan.of(plan)
        )

    @property
    def searched(self) -> bool:
        """Whether the planner has run, and so has a bound."""
        return bool(self._searches)

    def bound(self) -> Bound | None:
        """The tightest bound that a search found, or else one of its own, if any is proved."""
        if self._request.problem.scenario.kind.model is None:
            return None
        found = [result.bound for result in self._searches.values() if result.bound]
        if not found:
            request = self._fresh("bound")
            found = [damage_bound(request.problem, request.backend)]
            if request.clock.ran_out:
                self.cut_short.append("bound")
        best = min(found, key=lambda bound: bound.damage)
        return replace(best, damage=tidy(best.damage))

    @property
    def grid(self) -> GridProof | None:
        """The claim of the planner's own search, if it ran and made one."""
        return self._searches[None].grid if None in self._searches else None

    def certificate(self) -> Certificate | None:
        return certificate_for(self._fresh("certificate"))

    def simulated(self, name: str, entry: AttackResult, bound: Bound | None) -> AttackResult:
        """The entry with its figures on the reporting draws."""
        run = self._request.run
        if entry.plan is None or not run.trials:
            return entry
        clock = self._fresh(name).clock
        try:
            trials = run_trials(entry.plan, run.trials, run.seed, stream=REPORTING, clock=clock)
        except OutOfTime:
            return entry
        finally:
            self.cut_short += [name] * (clock.ran_out and name not in self.cut_short)
        damage = tidy(trials.damage.mean())
        on_grid = bound and self.grid and self.grid.bound
        return replace(
            entry,
            damage=damage,
            damage_interval=damage_interval(entry.plan.problem, trials.damage),
            success=tidy(trials.success.mean()) if entry.target else None,
            success_interval=share_interval(trials.success) if entry.target else None,
            harmed=tidy(float(np.mean(trials.damage > 0))),
            **run_measures(entry.plan.problem, trials),
            share_of_bound=tidy(damage / bound.damage) if bound and bound.damage > 0 else None,
            share_of_grid=tidy(damage / on_grid) if on_grid else None,
        )

    def notes(self, attacks: Mapping[str, AttackResult], bound: Bound | None) -> list[str]:
        notes = self._request.notes()
        if self.interrupted:
            notes.append("A search was interrupted, and kept its best verified plan so far.")
        elif self.cut_short:
            notes.append(f"The time limit cut short: {', '.join(self.cut_short)}.")
        problem, ceiling = self._request.problem, bound.damage if bound else math.inf
        if lucky := [n for n, a in attacks.items() if exceeds(problem, a.damage_interval, ceiling)]:
            notes.append(f"Above the mean-field bound: {', '.join(lucky)}. {LUCK_NOTE}")
        return notes
