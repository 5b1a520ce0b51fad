"""Turn a schedule into a plan that a replay of the mean-field run confirms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...models.meanfield.grid import Grid, make_grid, window
from ...models.meanfield.replay import Replay, replay
from ...models.plans.plan import Phase, Plan, idle_plan
from ...models.problem import Problem
from ...models.types import Floats, Ints
from ...solvers.first_order.ascent import ascend
from ...solvers.fit import Fit
from ...solvers.programs.budget_rows import tabulates
from ...solvers.programs.column_generation import fit_by_columns
from ...solvers.programs.schedule_lp import fit_schedule
from ..evaluation.rates import behaviour_under
from ..request import Request

_LP_SIZE = 6000
"""Blocks × edges (or steps of listed paths) beyond which the ascent fits a schedule."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A replayed plan. `damage` and `margin` are planned figures, and `source` names its maker.

    `margin` is the target's final lead or, if smaller, the least lead at a block end away from the
    switches. It is None where there is no rival.
    """

    plan: Plan
    damage: float
    margin: float | None
    source: str
    run: Replay
    grid: Grid
    scores: dict[int, Floats] = field(default_factory=dict, init=False, repr=False)
    """For each seed, the (2, T) damage and success of the choosing trials that have been run."""

    def rank(self) -> tuple[float, int, float]:
        return float(f"{self.damage:.10g}"), -len(self.plan.phases), self.margin or 0.0


def describe(plan: Plan, source: str) -> Candidate:
    """Any plan as a candidate, whose target and phases are whatever its replay shows."""
    problem, run = plan.problem, replay(plan, behaviour=behaviour_under(plan))
    grid = make_grid(problem, [Phase(run.route, problem.scenario.episodes)])
    final = grid.leads.block == len(grid.ends) - 1
    q = run.q[-1]
    margin = _least((q[grid.leads.leader] - q[grid.leads.rival])[final])
    unfinished = run.phases and run.phases[-1].route != run.route
    phases = (*run.phases, Phase(run.route, 0)) if unfinished else run.phases
    plan = replace(plan, target=run.route, phases=phases)
    return Candidate(plan, problem.damage(run.route), margin, source, run, grid)


def idle_candidate(problem: Problem) -> Candidate:
    """The plan that does nothing. It schedules nothing, so its one phase has the final route."""
    idle = describe(idle_plan(problem), "none")
    return replace(idle, plan=idle_plan(problem, idle.run.route))


def confirm(request: Request, fit: Fit, source: str) -> Candidate | None:
    """The fit as a candidate, if the mean-field victim follows it by the margin."""
    return _judge(request, fit, replay(fit.plan, behaviour=fit.grid.behaviour), source)


def _judge(request: Request, fit: Fit, run: Replay, source: str) -> Candidate | None:
    grid, problem = fit.grid, fit.grid.problem
    gaps = grid.leads.gaps(run.q_at(grid.ends))
    margin = _least(gaps[(grid.leads.weight == 1) | (grid.leads.block == len(grid.ends) - 1)])
    if margin is not None and not request.keeps(margin):
        return None
    if grid.behaviour is None and len(_strays(grid, run)):
        return None
    return Candidate(fit.plan, problem.damage(run.route), margin, source, run, grid)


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
    source: str,
    expected: Callable[[int], Ints] | None = None,
    cushion: float = 0.0,
    firm: bool = False,
) -> Candidate | None:
    """Fit a schedule by its LP, and refit until the replay agrees, or give up.

    A refit splits the blocks in which a wrong route leads or, if there is none, corrects each lead
    by the difference that the replay showed.
    """
    problem, cuts, error = request.problem, set(), None
    grid = make_grid(problem, phases, request.margin, fine=True, firm=firm, expected=expected)
    for _ in range(1 if _too_large(grid) else 4):
        fit = best_fit(request, grid, cushion, error)
        if fit is None or fit.margin < min(
            request.margin / 2, request.margin - 0.01 * problem.unit
        ):
            return None
        run = replay(fit.plan)
        if found := _judge(request, fit, run, source):
            return found
        kept = replay(fit.plan, behaviour=grid.kept_traffic)
        missed = grid.leads.gaps(kept.q_at(grid.ends)) - fit.gaps
        switches = problem.scenario.warm + np.cumsum([phase.episodes for phase in run.phases])
        strays = {*_strays(grid, run)[:8].tolist(), *switches[: len(phases)].tolist()}
        strays -= set(grid.ends.tolist())
        if np.abs(missed).max(initial=0) > 1e-4 * problem.unit:
            error = missed if error is None else error + missed
        elif strays:
            cuts, error = cuts | strays, None
            grid = make_grid(
                problem, phases, request.margin, fine=True, firm=firm, cuts=cuts, expected=expected
            )
        else:
            return None
    return None


def best_fit(
    request: Request, grid: Grid, cushion: float = 0.0, error: Floats | None = None
) -> Fit | None:
    """Solve a grid by its LP or, where that is too large, by ascent."""
    if _too_large(grid):
        return ascend(grid, 400).fit
    if grid.problem.sees_paths and not tabulates(grid.problem) and grid.behaviour is None:
        found = fit_by_columns(grid, request.backend, cushion, error, gap=1e-4, rounds=300)
        return None if found is None else found.fit
    return fit_schedule(grid, request.backend, cushion, error)


def _too_large(grid: Grid) -> bool:
    problem = grid.problem
    each = problem.paths.steps.size // 4 if tabulates(problem) else 0
    size = (len(grid.ends) - 1) * max(each, problem.environment.n_edges)
    return problem.environment.acyclic and size > _LP_SIZE
