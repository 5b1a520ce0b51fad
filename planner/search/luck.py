"""Plans for targets that the mean-field victim resists, and that luck gives away some of the time.

No bound rules a target out here. Each gets the paper's swap, and the plan that would hold it with
the least shortfall. The best of these get feedback, and are tuned by evolution.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ...models import sizes
from ...models.clock import Work
from ...models.meanfield.grid import make_grid
from ...models.meanfield.replay import per_visit, replay
from ...models.meanfield.traffic import mean_visits, traffic
from ...models.plans.plan import Phase, Plan
from ...models.problem import Problem
from ...models.types import Floats, Route
from ...solvers.first_order.ascent import ascend
from ...solvers.fit import Fit
from ..attacks.paper.pushes import swap_signs
from ..evaluation.race import PlanEntry, first_round, race
from ..evaluation.rates import needs_rates
from ..request import Request
from .candidates import hopeful_entry
from .choice import choose_admissible, first_look
from .evolution import block_lengths, can_evolve, evolve, priority_plan
from .feedback import Pricing, priced
from .findings import Findings
from .near_routes import near_routes

_TARGETS = 6
"""The nearest targets that are tried, at an effort of 1."""
_SOFTNESS = 0.15
"""In units of B: about the noise in a lead, so that every rival within its reach gets budget."""
_PRICINGS = (Pricing(0.08, 0.0, True), Pricing(0.3, 1.0, False), Pricing(0.3, 1.0, True))
_RELIABLE, _PROMISING = 0.9, 0.6
"""A plan that hits its target this often is beaten only outright. Any other is worth challenging
with a start that has this share of its gain."""


@dataclass(frozen=True, eq=False)
class Start(PlanEntry):
    """A first plan, the (J, E) `priorities` that come nearest to it, and any `fit` behind it."""

    priorities: Floats = field(kw_only=True)
    fit: Fit | None = None


def use_luck(request: Request, findings: Findings) -> None:
    known = choose_admissible(request, findings.candidates, 2)
    bar = 0.0 if known is None else first_look(request, known)
    if not (starts := first_plans(request, bar)):
        return
    best = race(request, starts, 2)
    gain = float(best.gains(request, first_round(request)).mean())
    sure = (
        known
        and known.damage
        and known.outcomes(request, first_round(request))[1].mean() >= _RELIABLE
    )
    if gain < (bar * (1 + 1e-9) + request.problem.tolerance if sure else bar * _PROMISING):
        return
    plans = [best.plan, *steered(request, starts)]
    findings.add(*(hopeful_entry(request, plan, "luck") for plan in plans))
    work, target = sizes.EVOLUTION_WORK * request.effort, best.plan.target
    if gain > 0 and can_evolve(request.problem, work):
        evolved = evolve(request, best.priorities, target, Work(work))
        plan = priority_plan(request.problem, evolved, target)
        findings.add(hopeful_entry(request, plan, "luck"))


def first_plans(request: Request, bar: float = 0.0) -> list[Start]:
    """Starts for the nearest targets that could gain more than `bar`."""
    problem, goal = request.problem, request.goal
    targets = [goal.target] if goal.target else [route for _, route in near_routes(problem)]
    hopeful = [t for t in targets if goal.most_gain(problem.damage(t)) > bar + problem.tolerance]
    starts: list[Start] = []
    fits = _worth_fitting(problem, matched=hopeful != targets)
    for target in hopeful[: max(3, round(_TARGETS * min(request.effort, 3)))]:
        if request.clock.expired():
            break
        starts.append(_swap(problem, target))
        if fits:
            starts.append(_held(request, target))
    return starts


def _worth_fitting(problem: Problem, matched: bool) -> bool:
    """With many paths the fits are dear, and gain little once the mildest target is `matched`."""
    if problem.scenario.kind.model is None or needs_rates(problem):
        return False
    modest = problem.environment.n_edges <= sizes.REFITTED_EDGES
    return problem.few_paths or (modest and not matched)


def _swap(problem: Problem, target: Route) -> Start:
    """Raise the target's own edges and lower the best route's, the least shared first."""
    visits = mean_visits(traffic(problem, None, 1.0))
    row = per_visit(swap_signs(problem, target), visits)
    row = row / (np.abs(row).max() or 1.0) if problem.sees_paths else np.sign(row)
    priorities = np.tile(row, (len(block_lengths(problem)), 1))
    return Start(priority_plan(problem, priorities, target), priorities=priorities)


def _held(request: Request, target: Route) -> Start:
    problem = request.problem
    grid = make_grid(problem, [Phase(target, problem.scenario.episodes)])
    ascent, lengths = ascend(grid, 150, _SOFTNESS, clock=request.clock), block_lengths(problem)
    middles = np.searchsorted(grid.ends, np.cumsum(lengths) - lengths / 2)
    return Start(ascent.fit.plan, fit=ascent.fit, priorities=ascent.shifts[middles] / problem.unit)


def steered(request: Request, starts: list[Start]) -> list[Plan]:
    """The best fitted start, with feedback that presses on the leads that luck has left weakest."""
    fitted = [start for start in starts if start.fit]
    if not (request.feeds_back and fitted) or (fit := race(request, fitted, 2).fit) is None:
        return []
    shifts = replay(fit.plan, behaviour=fit.grid.kept_traffic).shifts
    return [replace(fit.plan, feedback=priced(fit.grid, shifts, pricing)) for pricing in _PRICINGS]
