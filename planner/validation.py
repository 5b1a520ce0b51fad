"""Simulated figures with their intervals, and the `simulate` command."""

import math
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from ..models.clock import Clock, Progress
from ..models.errors import InputError
from ..models.files import FileName
from ..models.options import refuse_unknown
from ..models.plan import Plan, idle_plan
from ..models.problem import Problem
from ..models.replay import replay
from ..models.scenario import Scenario, Victim
from ..models.types import Floats
from ..simulator.trials import run_trials
from .options import RunOptions
from .plans import load_plan
from .views import Interval, RouteView, python_only, tidy, view_route

if TYPE_CHECKING:
    from .plan_result import PlanResult
    from .traces import Trace

REPORTING, CHOOSING = 0, 1
"""Streams of draws. A plan is reported on draws that had no part in choosing it."""

_Z = 1.959964


def mean_interval(samples: Floats) -> Interval:
    """A normal interval for a mean damage. One more trial, of no damage, is counted in the spread,
    since trials that all agree do not show that the attack never fails."""
    half = _Z * float(np.std(np.append(samples, 0.0), ddof=1)) / math.sqrt(len(samples))
    return tidy(max(0.0, samples.mean() - half)), tidy(samples.mean() + half)


def share_interval(hits: Floats) -> Interval:
    """Wilson's interval for a success rate."""
    n, share = len(hits), float(hits.mean())
    centre = share + _Z**2 / (2 * n)
    half = _Z * math.sqrt(share * (1 - share) / n + _Z**2 / (4 * n * n))
    low, high = ((centre + sign * half) / (1 + _Z**2 / n) for sign in (-1, 1))
    return round(max(0.0, low), 12), round(min(1.0, high), 12)


@dataclass(frozen=True)
class Validation:
    """Simulated figures. `success` is the share of victims that end on the plan's target."""

    damage: float
    damage_interval: Interval
    success: float
    success_interval: Interval
    no_attack_damage: float
    no_attack_interval: Interval
    trials: int


def validate(
    plan: Plan, run: RunOptions, clock: Clock | None = None, victim: Problem | None = None
) -> Validation:
    """Simulate `plan`, and no attack, on the reporting draws, for as long as `clock` allows."""
    clock, victim = clock or Clock(), victim or plan.problem
    attacked = run_trials(
        plan, run.trials, run.seed, stream=REPORTING, victim=victim, clock=clock.part(0.6)
    )
    idle = idle_plan(victim, plan.target)
    clean = run_trials(idle, len(attacked.damage), run.seed, stream=REPORTING, clock=clock)
    return Validation(
        tidy(attacked.damage.mean()),
        mean_interval(attacked.damage),
        tidy(attacked.success.mean()),
        share_interval(attacked.success),
        tidy(clean.damage.mean()),
        mean_interval(clean.damage),
        len(attacked.damage),
    )


@dataclass(frozen=True)
class SimulateResult(Validation):
    """A plan's simulated figures against the victim of `scenario`."""

    optimal: RouteView
    target: RouteView
    scenario: Scenario
    seed: int
    plan: Plan = python_only()
    victim: Problem = python_only()

    def trace(self) -> "Trace":
        """Perceived values over time, planned and simulated."""
        from .traces import trace

        return trace(self.plan, self.victim, self.trials, self.seed)


def simulate(
    plan: "Plan | PlanResult | FileName", *, progress: Progress | None = None, **options: Any
) -> SimulateResult:
    """Simulate a plan, its result or its file. Victim options override the plan's own."""
    refuse_unknown(options, RunOptions.names() + Victim.names())
    run = RunOptions.take(options)
    if run.trials == 0:
        raise InputError("--trials is 0; give at least 1 to simulate.")
    if isinstance(plan, str | PathLike):
        plan = load_plan(plan)
    elif not isinstance(plan, Plan):
        plan = plan.plan
    victim = _other_victim(plan.problem, options)
    figures = validate(plan, run, Clock(progress=progress), victim)
    return SimulateResult(
        **vars(figures),
        optimal=view_route(victim, victim.optimal_route),
        target=view_route(victim, plan.target if victim.environment.is_dag else replay(plan).route),
        scenario=victim.scenario,
        seed=run.seed,
        plan=plan,
        victim=victim,
    )


def _other_victim(problem: Problem, options: dict[str, Any]) -> Problem:
    changes = {name: value for name, value in options.items() if value is not None}
    if "learner" in changes and Victim(learner=changes["learner"]).learner == "average":
        changes.setdefault("alpha", None)
    return problem.changed(**changes)
