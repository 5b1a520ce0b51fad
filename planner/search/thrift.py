"""Plans that do as well for less: the LP with spending as its objective, and weakened rules."""

import math
from collections.abc import Callable
from dataclasses import replace

from ...models import sizes
from ...models.meanfield.grid import make_grid
from ...models.plans.plan import Plan
from ...models.plans.rules import weakened
from ...solvers.fitting import outgrows_lp
from ...solvers.programs.schedule_lp import cheapest_fit
from ..attacks.baselines import baseline_plans, penalty_plan
from ..evaluation.endings import has_planned_run
from ..request import Request
from .candidates import Candidate, confirm, entered
from .choice import admissible, choose_admissible, first_look, is_reliable
from .findings import Findings

_MARGIN_STEPS, _SCALE_STEPS = 7, 6
"""Bisections of the LP's margin, and of the factor by which a plan is weakened."""
_SCHEDULES = 3
"""The most schedules that are fitted for their cost."""
_AMPLE = 0.5
"""A margin, in units of B, beyond which spending buys nothing."""


def save_spending(request: Request, findings: Findings) -> None:
    """Where the best plan has margin to spare, offer plans for its target that spend less."""
    best = choose_admissible(request, findings.candidates, 2)
    if (
        best is None
        or best.source == "none"
        or (best.margin or 0.0) < _AMPLE * request.problem.unit
    ):
        return
    if _fits(best):
        regret = request.problem.regret[request.problem.regret > request.problem.tolerance]
        margins = {_AMPLE * request.problem.unit, min(_AMPLE * request.problem.unit, regret.min())}
        findings.add(*(_cheapest(request, best, max(m, request.margin)) for m in margins))
    findings.add(entered(request, penalty_plan(request.problem, best.plan.target), "penalty"))


def find_cheapest(request: Request, findings: Findings) -> None:
    """Make the plans that reach the target as cheap as simulation allows."""
    pool = [c for c in findings.candidates[1:] if admissible(request, c) and not c.plan.steers]
    pool.sort(key=lambda c: (-first_look(request, c), len(c.plan.phases)))
    fitted = {c.grid.phases: c for c in reversed(pool) if _fits(c)}
    for candidate in [c for c in pool if c in fitted.values()][:_SCHEDULES]:
        most = max(candidate.margin or 0.0, request.margin)
        _least(
            request,
            findings,
            lambda x, c=candidate, m=most: _cheapest(request, c, x * m),
            _MARGIN_STEPS,
        )
    plans = {} if request.by_lp else dict(baseline_plans(request))
    for source, plan in (plans | {c.source: c.plan for c in pool[:1] if not request.by_lp}).items():
        _least(
            request,
            findings,
            lambda x, p=plan, s=source: entered(request, _weakened(p, x), s),
            _SCALE_STEPS,
        )


def least_spending(request: Request, candidate: Candidate) -> float | None:
    """What the LP must spend to keep the mean-field victim on this schedule, with no margin."""
    if not _fits(candidate):
        return None
    grid = candidate.grid
    found = cheapest_fit(
        make_grid(grid.problem, grid.phases, fine=True, behaviour=grid.behaviour),
        request.backend,
        0.0,
    )
    return found and found[1]


def _least(
    request: Request, findings: Findings, make: Callable[[float], Candidate | None], steps: int
) -> None:
    """Bisect for the least strength, up to 1, at which `make` gives a plan that is reliable."""
    low, high, strength = 0.0, 1.0, 1.0
    for _ in range(steps + 1):
        if request.clock.expired():
            return
        made = make(strength)
        if made and admissible(request, made) and is_reliable(request, made):
            findings.add(made)
            high = strength
        elif strength == 1.0 and made:
            return
        else:
            low = strength * (made is not None)
            high = high if made else strength
        strength = math.sqrt(low * high) or high / 3


def _fits(candidate: Candidate) -> bool:
    grid = candidate.grid
    environment = grid.problem.environment
    modest = environment.acyclic or environment.n_edges <= sizes.THRIFTY_LOOP_EDGES
    return has_planned_run(candidate.plan) and modest and not outgrows_lp(grid)


def _cheapest(request: Request, like: Candidate, margin: float) -> Candidate | None:
    old = like.grid
    grid = make_grid(
        old.problem, old.phases, request.margin, fine=True, firm=True, behaviour=old.behaviour
    )
    if (found := cheapest_fit(grid, request.backend, margin)) is None:
        return None
    made = confirm(request, found[0]) if old.behaviour is None else None
    return made or replace(entered(request, found[0].plan, "lp"), grid=grid, by_lp=True)


def _weakened(plan: Plan, factor: float) -> Plan:
    weak = {id(rule): weakened(rule, factor) for rule in plan.rules}
    blocks = (
        replace(b, exploit=weak[id(b.exploit)], explore=weak[id(b.explore)]) for b in plan.blocks
    )
    return replace(plan, blocks=tuple(blocks))
