"""Turn a schedule into a plan that a replay of the mean-field run confirms."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...models.greedy import leads_of
from ...models.learners import Q_LEARNING
from ...models.meanfield.grid import Grid, make_grid, window
from ...models.meanfield.replay import Replay, planned_damage, replay
from ...models.meanfield.spending import has_mass
from ...models.plans.plan import Phase, Plan, idle_plan, transferred
from ...models.problem import Problem
from ...models.types import Floats, Ints, Route
from ...solvers.fit import Fit
from ...solvers.fitting import fit_grid, outgrows_lp
from ..evaluation.endings import common_harm, whole_target
from ..evaluation.race import Entry, first_round
from ..evaluation.rates import planned_run
from ..request import Request

_LEVEL_SPENDING = 2.0
"""Plans whose spending is within about this factor count as equally thrifty."""
_MENDABLE, _AGREEING = 0.01, 1e-4
"""In units of B: the shortfall that a refit may still make up, and a difference between the LP's
leads and the replay's that needs none."""


@dataclass(frozen=True, eq=False)
class Candidate(Entry):
    """A replayed plan. `damage` and `margin` are planned figures, and `source` names its maker.

    `margin` is the target's final lead or, if smaller, the least lead at a block end away from the
    switches. It is None where there is no rival. `by_lp` says that its shifts are the LP's.
    """

    plan: Plan
    damage: float
    margin: float | None
    source: str
    run: Replay
    grid: Grid
    by_lp: bool = False
    lucky: bool = False
    """Whether the plan's target is where real victims end, though the mean-field one does not."""

    def entered(self) -> Plan:
        return self.plan

    def complexity(self) -> tuple[float, ...]:
        """A plan that lasts comes first, then one that spends less, and then the simpler."""
        plan = self.plan
        brief = bool(plan.phases) and plan.phases[-1].episodes < window(plan.problem)
        parts = len(plan.phases), plan.feedback is not None, bool(plan.fences)
        thrift = round(math.log(self.spending + plan.problem.unit, _LEVEL_SPENDING))
        return self.source != "none", brief, thrift, *parts, -(self.margin or 0.0)

    @cached_property
    def spending(self) -> float:
        """About what a run spends: the sizes of the planned mean shifts, over all visits."""
        lengths = np.diff(self.plan.ends, prepend=0)
        return float(lengths @ (self.run.visits * np.abs(self.run.shifts)).sum(axis=1))

    def rank(self) -> tuple[float, int, float]:
        return float(f"{self.damage:.10g}"), -len(self.plan.phases), self.margin or 0.0


def describe(plan: Plan, source: str, run: Replay | None = None) -> Candidate:
    """Any plan as a candidate, whose target and phases are whatever its replay, `run`, shows."""
    if plan.problem.scenario.kind.model is None:
        return carried_over(
            describe(transferred(plan, stand_in(plan.problem)), source), plan.problem
        )
    problem, run = plan.problem, run or planned_run(plan)
    grid = make_grid(problem, [Phase(run.route, problem.scenario.episodes)])
    final = grid.leads.block == len(grid.ends) - 1
    q = run.q[-1]
    margin = _least((q[grid.leads.leader] - q[grid.leads.rival])[final])
    unfinished = run.phases and run.phases[-1].route != run.route
    phases = (*run.phases, Phase(run.route, 0)) if unfinished else run.phases
    plan = replace(plan, target=run.route, phases=phases)
    return Candidate(plan, planned_damage(problem, run), margin, source, run, grid)


def stand_in(problem: Problem, **settings: Any) -> Problem:
    """A Q-learner in the place of a learner with no model. It shapes plans, and proves nothing."""
    return problem.changed(**{"learner": Q_LEARNING.name, "alpha": None} | settings)


def carried_over(candidate: Candidate, problem: Problem) -> Candidate:
    """A stand-in's candidate, for the real victim. Its planned figures stay the stand-in's."""
    return replace(candidate, plan=transferred(candidate.plan, problem), lucky=True)


def idle_candidate(problem: Problem) -> Candidate:
    """The plan that does nothing. It schedules nothing, so its one phase has the final route."""
    idle = describe(idle_plan(problem), "none")
    return replace(idle, plan=idle_plan(problem, idle.run.route))


def confirm(request: Request, fit: Fit) -> Candidate | None:
    """The fit as a candidate, if the mean-field victim follows it by the margin."""
    return _judge(request, fit, replay(fit.plan, behaviour=fit.grid.behaviour))


def _judge(request: Request, fit: Fit, run: Replay) -> Candidate | None:
    grid, problem = fit.grid, fit.grid.problem
    gaps = grid.leads.gaps(run.q_at(grid.ends))
    margin = _least(gaps[(grid.leads.weight == 1) | (grid.leads.block == len(grid.ends) - 1)])
    if margin is not None and not request.keeps(margin):
        return None
    if grid.behaviour is None and len(_strays(grid, run)):
        return None
    source = "lp" if fit.by_lp else "search"
    return Candidate(fit.plan, planned_damage(problem, run), margin, source, run, grid, fit.by_lp)


def replayed_gaps(fit: Fit) -> Floats:
    """The fit's `gaps` as they are episode by episode, for a victim that keeps to the schedule."""
    grid = fit.grid
    return grid.leads.gaps(replay(fit.plan, behaviour=grid.kept_traffic).q_at(grid.ends))


def _least(gaps: Floats) -> float | None:
    return float(gaps.min()) if len(gaps) else None


def _strays(grid: Grid, run: Replay) -> Ints:
    """The middle of each stretch in which a route leads that the schedule has nowhere near."""
    scenario, reach = grid.problem.scenario, window(grid.problem)
    planned = scenario.warm + np.cumsum([0, *(phase.episodes for phase in grid.phases)])
    middles, begin = [], scenario.warm
    for phase in run.phases:
        end = begin + phase.episodes
        expected = any(
            set(wanted.route) <= set(phase.route)
            and planned[i] - reach <= begin
            and end <= planned[i + 1] + reach
            for i, wanted in enumerate(grid.phases)
        )
        # A few episodes on another route, as between the two halves of a switch, change nothing.
        if not expected and phase.episodes > reach // 20:
            middles.append((begin + end) // 2)
        begin = end
    return np.array(middles, dtype=np.int64)


def certify(
    request: Request,
    phases: Sequence[Phase],
    expected: Callable[[int], Ints] | None = None,
    cushion: float = 0.0,
    firm: bool = False,
    cuts: Iterable[int] = (),
    margins: list[float] | None = None,
) -> Candidate | None:
    """Fit a schedule by its LP, and refit until the replay agrees, or give up. The fits' margins
    are added to the empty list `margins`.

    A refit splits the blocks in which a wrong route leads or, if there is none, corrects each lead
    by the difference that the replay showed.
    """
    problem, cuts, error, backend = request.problem, set(cuts), None, request.backend.for_series()
    margins, gaps = [] if margins is None else margins, np.inf
    grid = make_grid(
        problem, phases, request.margin, fine=True, firm=firm, cuts=cuts, expected=expected
    )
    for _ in range(4 if request.by_lp or not outgrows_lp(grid) else 1):
        if (fit := fit_grid(grid, backend, cushion, error, by_lp=request.by_lp)) is None:
            return None
        margins.append(fit.margin)
        if fit.margin < min(request.margin / 2, request.margin - _MENDABLE * problem.unit):
            return None
        run = replay(fit.plan)
        if found := _judge(request, fit, run):
            return found
        # Each correction is smaller than the one before it.
        if error is not None and request.margin - fit.margin > abs(fit.margin - margins[-2]):
            return None
        before, gaps = gaps, replayed_gaps(fit)
        missed = gaps - fit.gaps
        switches = problem.scenario.warm + np.cumsum([phase.episodes for phase in run.phases])
        strays = {*_strays(grid, run)[:8].tolist(), *switches[: len(phases)].tolist()}
        strays -= set(grid.ends.tolist())
        stuck = error is not None and np.abs(gaps - before).max() < _AGREEING * problem.unit / 100
        if np.abs(missed).max(initial=0) > _AGREEING * problem.unit and not stuck:
            error = missed if error is None else error + missed
        elif strays:
            cuts, error = cuts | strays, None
            grid = make_grid(
                problem, phases, request.margin, fine=True, firm=firm, cuts=cuts, expected=expected
            )
        else:
            return None
    return None


def aimed_by_luck(candidate: Candidate, target: Route) -> Candidate:
    """The candidate with a target that real victims reach. Its margin may well be negative."""
    plan, run = candidate.plan, candidate.run
    if set(target) <= set(run.policy.tolist()) and not candidate.lucky:
        return candidate
    margin = float(leads_of(plan.problem.environment, run.q[-1])[list(target)].min())
    return replace(candidate, plan=replace(plan, target=target), margin=margin, lucky=True)


def as_followed(request: Request, candidate: Candidate) -> Candidate:
    """Aim a plan at the harmful route on which most real victims end, if its own is not that."""
    plan, problem = candidate.plan, request.problem
    # Off a DAG victims seldom agree in every state, so a harmful target stands.
    if not problem.environment.is_dag and problem.damage(whole_target(plan)):
        return candidate
    route, share, own = common_harm(plan, request.run.seed, request.clock, request.effort)
    stands = problem.damage(whole_target(plan)) and own >= share
    return candidate if stands or not route else aimed_by_luck(candidate, route)


def entered(request: Request, plan: Plan, source: str) -> Candidate:
    """Any plan as a candidate whose target is the requested one, or else where victims end."""
    if all(has_mass(plan.problem, rule) for rule in plan.rules):
        found = describe(plan, source)
    else:
        found = replace(idle_candidate(request.problem), plan=plan, source=source, lucky=True)
    found = aimed_by_luck(found, request.target) if request.target else as_followed(request, found)
    narrow = found.margin is not None and not request.keeps(found.margin)
    return replace(found, lucky=True) if narrow else found


def hopeful_entry(request: Request, plan: Plan, source: str) -> Candidate | None:
    """`entered`, unless no simulated victim reaches a requested target."""
    found = entered(request, plan, source)
    hits = not request.target or found.outcomes(request, 4 * first_round(request))[1].any()
    return found if hits else None
