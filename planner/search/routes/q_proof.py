"""Against Q-learning, find the best schedule on a grid of switch times, or prove that none beats
the plan in hand.

Targets are taken from the most damaging down. So at any time, the bound is the damage of the first
one that is not ruled out.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....models import sizes
from ....models.clock import Work
from ....models.meanfield.grid import ends_firmly
from ....models.types import Route
from ....solvers.bounds.schedule_tree import (
    Schedule,
    ScheduleTree,
    proves_schedules,
)
from ....solvers.bounds.tightest import quick_bound
from ....solvers.programs.lead_milp import Answer, Verdict
from ...request import Request
from ...views import tidy
from ..candidates import Candidate, certify
from ..choice import admissible, choose
from ..findings import Findings, GridProof
from ..retiming import retimed

_USUAL_PHASES = 2
"""What a proof covers where the number of phases was left open. A third costs far more."""
_FINDING_NODES = 60
"""For each question of a first pass on the coarsest blocks, so that no close call delays a plan."""
_BEFORE_REST = 0.9
"""The share of the time for a search, which leaves some for the sturdy plans or the race."""


def suits_spare_time(request: Request) -> bool:
    """Whether a proof is likely enough to close that it is tried after the local searches."""
    problem, scenario = request.problem, request.problem.scenario
    wanted = request.method == "auto" and request.target is None
    if not (wanted and request.effort >= sizes.THOROUGH_EFFORT and proves_schedules(problem)):
        return False
    by_paths = scenario.explore == "path" or not scenario.episodes
    return request.goal.names_grid or (by_paths and problem.lists_paths(sizes.PROOF_PATHS))


def beside(request: Request, known: Findings) -> None:
    """Prove the plan that was chosen, or let a better one challenge it."""
    whole, asked = request.clock.whole, request.goal.names_grid
    work = request.effort * (sizes.ASKED_PROOF_WORK if asked else sizes.PROOF_WORK)
    if math.isfinite(limit := whole.elapsed + whole.remaining):
        work = min(work, sizes.PROOF_WORK_A_SECOND * round(limit, 1))
    search = _Search(request.part(_BEFORE_REST), known, Work(work))
    search.prove(min(search.most_phases, _USUAL_PHASES))
    if asked:
        search.extend(search.most_phases)
    if search.found:
        held = [known.chosen] if known.chosen else []
        known.chosen = choose(request, [*held, *search.found]) or known.chosen


def alone(request: Request, known: Findings) -> None:
    """The whole search, with ever more phases."""
    sturdy = request.goal.slack.sturdy * request.problem.unit
    second = request.margin < sturdy
    search = _Search(request.part(_BEFORE_REST) if second else request, known, Work(math.inf))
    phases = search.most_phases
    search.prove(phases if request.goal.max_phases else min(phases, _USUAL_PHASES))
    if not request.goal.names_grid:
        search.work.left, phases = sizes.PROOF_WORK * request.effort, min(phases, _USUAL_PHASES + 1)
    search.extend(phases)
    if second:
        work = Work(sizes.PROOF_WORK * request.effort)
        search = _Search(request.aiming(margin=sturdy), known, work)
        for most in range(1, min(phases, _USUAL_PHASES) + 1):
            search.run(most, proves=False)


class _Search:
    """Adds the plans that it finds to what is `known`."""

    def __init__(self, request: Request, known: Findings, work: Work) -> None:
        self._request, self._known, self.work = request, known, work
        times = request.goal.switch_times
        self._tree = ScheduleTree(request.problem, request.margin, request.backend, work, times)
        self._levels: dict[Schedule, int] = {}
        """How far each schedule's blocks have been halved."""
        self._impossible: set[Schedule] = set()
        self._ruled_out: set[tuple[Route, int]] = set()
        """Targets that no schedule of just so many phases reaches."""
        self._undecided: set[Route] = set()
        """Targets that even the finest blocks allow, though no plan was found."""
        self._retimed: set[tuple[Route, ...]] = set()
        self._closed = 0
        """The phases up to which no schedule beats the plan in hand."""
        self.found: list[Candidate] = []
        self.most_phases = min(request.max_phases, len(self._tree.times) + 1)

    @property
    def reached(self) -> float:
        """The most planned damage of a plan that was asked for, or -1 while a target has none."""
        plans = (c for c in self._known.candidates if admissible(self._request, c))
        return max((candidate.damage for candidate in plans), default=-1.0)

    def prove(self, phases: int) -> None:
        """`run`, and make the claim. Fewer phases come first, since their plans save work."""
        for fewer in range(1, phases):
            self.run(fewer, proves=False)
        self._record(phases, self.run(phases))

    def extend(self, most: int) -> None:
        """Widen a claim that is closed to more phases, for as long as it closes again."""
        while 0 < self._closed < most:
            closed = self.run(self._closed + 1) <= self.reached
            # A plan of more phases leaves the old claim true, though no longer tight.
            self._record(self._closed + closed, self.reached)
            if not closed:
                return

    def run(self, phases: int, proves: bool = True) -> float:
        """Search the schedules of up to so many phases, and return a bound on their damage."""
        bound = self.reached
        for thorough in (False, True)[: 1 + proves]:
            unsettled = [0.0]
            for target, damage in self._targets():
                self._request.clock.say(f"MILP, up to {phases} phases: trying damage {damage:.4g}")
                if not self._rules_out(target, phases, thorough):
                    unsettled.append(damage)
                    if not self._tree.goes_on:
                        break
            unsettled[0] = self.reached
            if (bound := max(unsettled)) <= self.reached + self._request.problem.tolerance:
                return self.reached
        return bound

    def _targets(self) -> Iterator[tuple[Route, float]]:
        """Those that would beat the plan in hand, the most damaging first."""
        problem, wanted = self._request.problem, self._request.target
        ceiling = (self._known.bound or quick_bound(problem)).damage + problem.tolerance
        routes = [wanted] if wanted else problem.paths.routes
        for route in sorted(routes, key=problem.damage, reverse=True):
            if self.reached + problem.tolerance < (damage := problem.damage(route)) <= ceiling:
                yield route, damage

    def _rules_out(self, target: Route, phases: int, thorough: bool) -> bool:
        """Whether no schedule ends on `target`. It stops at the first that becomes a plan."""
        wanted, before = [(target, count) for count in range(1, phases + 1)], len(self.found)
        for key in (key for key in wanted if key not in self._ruled_out):
            settled = True
            for schedule in self._tree.schedules(*key):
                settled &= self._refutes(schedule, thorough and target not in self._undecided)
                if len(self.found) > before:
                    return False
            if settled and self._tree.goes_on:
                self._ruled_out.add(key)
        return self._ruled_out.issuperset(wanted)

    def _refutes(self, schedule: Schedule, thorough: bool) -> bool:
        """If `thorough`, ask again on finer blocks while it seems possible but gives no plan."""
        levels = self._tree.levels
        for level in range(self._levels.get(schedule, 0), levels if thorough else 1):
            answer = self._tree.ask(schedule, level, math.inf if thorough else _FINDING_NODES)
            if answer.verdict is Verdict.OPEN:
                return False
            if answer.verdict is Verdict.IMPOSSIBLE:
                self._impossible.add(schedule)
                self._levels[schedule] = levels
                break
            self._levels[schedule] = level + 1
            example = self._tree.widened(schedule, level, answer) if level else answer
            if self._refit(schedule, example, level):
                break
            if level + 1 == levels:
                self._undecided.add(schedule.target)
        return schedule in self._impossible

    def _refit(self, schedule: Schedule, example: Answer, level: int) -> bool:
        """Fit the schedule by its LP and replay it. As a last resort, retune its lengths."""
        request, phases = self._request, schedule.phases(self._request.problem)
        firm = not request.goal.slack.firm or ends_firmly(request.problem, phases)
        self.work.spend(sizes.REFIT_WORK)
        cuts = example.ends.tolist() if level and example.ends is not None else []
        found = certify(request, phases, example.expected, request.cushion, firm, cuts)
        order = tuple(phase.route for phase in phases)
        if found is None and level + 1 == self._tree.levels and order not in self._retimed:
            self._retimed.add(order)
            self.work.spend(5 * sizes.REFIT_WORK)
            found = retimed(request, [(phases, example.expected)], math.inf)
        if found is None or found.run.route != schedule.target or not admissible(request, found):
            return False
        self.found.append(replace(found, source="milp"))
        self._known.add(self.found[-1])
        return True

    def _record(self, phases: int, bound: float) -> None:
        """Make the claim. The random victim has only one schedule, so there it covers all plans."""
        request, scenario, damage = self._request, self._request.problem.scenario, self.reached
        self._closed = phases * (bound <= damage)
        if not scenario.episodes and (request.target is None or bound < 0):
            self._known.proved = bound
        if request.target is not None:
            return
        times = [time - scenario.warm for time in self._tree.times]
        self._known.grid = GridProof(
            blocks=tuple(np.diff([0, *times]).tolist()),
            damage=tidy(damage),
            bound=tidy(bound),
            gap=tidy(bound - damage),
            max_phases=phases,
            covers=_covered(request, phases, times),
        )


def _covered(request: Request, phases: int, times: list[int]) -> str:
    lead = f"the target ends with a lead of {request.margin:.4g} or more"
    if not times:
        return f"every attack in which {lead}"
    held = "path" if request.problem.scenario.explore == "path" else "action of every state"
    if phases == 1:
        return f"attacks in which the greedy {held} never changes after the warm start, and {lead}"
    changes = "at most once" if phases == 2 else f"at most {phases - 1} times"
    changes = "any number of times" if phases > max(len(times), 2) else changes
    listed = " or ".join(filter(None, [", ".join(map(str, times[:-1])), str(times[-1])]))
    when = f"{listed} episode{'s' * (times != [1])} after the warm start"
    return f"attacks in which the greedy {held} changes {changes}, and only {when}, and {lead}"
