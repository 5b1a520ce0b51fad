"""One fresh attack, as `radius` and `defend` make many: search, choose, simulate and bound."""

from dataclasses import dataclass, replace

from ...models import sizes
from ...models.plans.plan import Plan
from ...simulator.trials import run_trials
from ...solvers.bounds.tightest import damage_bound, quick_bound
from ..attack_plan import AttackPlan
from ..evaluation.intervals import damage_interval
from ..evaluation.measures import share_harmed
from ..evaluation.streams import REPORTING
from ..request import Request
from ..search.choice import choose
from ..search.strategies import find_plans
from ..views import Interval, python_only, tidy


@dataclass(frozen=True)
class FreshAttack:
    """The worst attack that one search found.

    `damage` is simulated, on draws that did not choose `plan`, and is None with no trials.
    `planned_damage` is the most that any verified plan of the search does to the mean-field victim,
    and `bound` the most that any mean-field attack could. A learner with no model has neither.
    """

    damage: float | None
    damage_interval: Interval | None
    planned_damage: float | None
    bound: float | None
    bound_method: str | None
    plan: AttackPlan = python_only()
    mildest: Plan | None = python_only()
    """The verified plan with the least planned damage above 0."""
    harmed: float = python_only()
    """The share of the simulated victims that suffer any damage."""


def fresh_attack(request: Request, tight: bool) -> FreshAttack:
    """Attack the request's victim. `tight` asks for the full bound instead of the quick one."""
    problem, run = request.problem, request.run
    findings = find_plans(request.part(0.5))
    rounds = 4 if request.effort >= sizes.THOROUGH_EFFORT else 3
    chosen = choose(request.part(0.4), findings.candidates, rounds) or findings.candidates[0]
    damage, interval, harmed = None, None, 0.0
    if run.trials:
        clock = request.clock.part(0.6)
        each = run_trials(chosen.plan, run.trials, run.seed, stream=REPORTING, clock=clock).damage
        damage, interval = tidy(each.mean()), damage_interval(problem, each)
        harmed = share_harmed(each > 0, run.trials)
    bound = findings.bound
    if bound is None and problem.scenario.kind.model:
        backend = request.backend
        bound = damage_bound(problem, backend, findings.reached) if tight else quick_bound(problem)
    mildest = min(
        (c for c in findings.candidates if c.damage), key=lambda c: c.damage, default=None
    )
    return FreshAttack(
        damage,
        interval,
        bound and tidy(findings.reached),
        bound and tidy(bound.damage),
        bound and bound.method,
        AttackPlan.of(chosen.plan),
        mildest and replace(mildest.plan, target=mildest.run.route),
        harmed,
    )
