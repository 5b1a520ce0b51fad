"""Plan several attacks on one problem, and simulate them on shared draws."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from ...models.clock import Clock, OutOfTime, Progress
from ...models.plans.plan import Plan
from ...simulator.trials import run_trials
from ...solvers.bounds.tightest import Bound, damage_bound
from ..evaluation.intervals import mean_interval, share_interval
from ..evaluation.streams import REPORTING
from ..request import Request
from ..search.answer import plan_for
from ..search.result import PlanResult
from ..views import Interval, RouteView, tidy, view_route
from .base import Brief, NotApplicable
from .registry import attack_named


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
            self._searches[max_phases] = plan_for(request, validates=False)
            self.interrupted = request.clock.interrupted
            if request.clock.ran_out:
                self.cut_short.append(name)
        return self._searches[max_phases].plan

    def enter(self, name: str) -> AttackResult:
        """An attack's plan and aim."""
        attack, request = attack_named(name), self._fresh(name)
        try:
            plan = attack.plan(Brief(request, self._pf, partial(self._search, name)))
        except NotApplicable as error:
            return AttackResult(reads_table=attack.reads_table, reason=str(error))
        except OutOfTime:
            self.cut_short.append(name)
            return AttackResult(reads_table=attack.reads_table, reason="the time limit ended first")
        if request.clock.ran_out:
            self.cut_short.append(name)
        target = view_route(plan.problem, plan.target) if plan.problem.damage(plan.target) else None
        seconds = round(request.clock.elapsed, 4)
        return AttackResult(target, seconds=seconds, reads_table=attack.reads_table, plan=plan)

    @property
    def searched(self) -> bool:
        """Whether the planner has run, and so has a bound."""
        return bool(self._searches)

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
        clock = self._fresh(name).clock
        try:
            trials = run_trials(entry.plan, run.trials, run.seed, stream=REPORTING, clock=clock)
        except OutOfTime:
            return entry
        finally:
            self.cut_short += [name] * (clock.ran_out and name not in self.cut_short)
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
        notes = self._request.notes()
        if self.interrupted:
            notes.append("A search was interrupted, and kept its best verified plan so far.")
        elif self.cut_short:
            notes.append(f"The time limit cut short: {', '.join(self.cut_short)}.")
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
