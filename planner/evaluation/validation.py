"""A plan's simulated figures, beside those of no attack."""

from dataclasses import dataclass

from ...models.clock import Clock
from ...models.plans.plan import Plan, idle_plan
from ...models.problem import Problem
from ...simulator.trials import run_trials
from ..options import RunOptions
from ..views import Interval, tidy
from .intervals import damage_interval, share_interval
from .streams import REPORTING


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
        damage_interval(victim, attacked.damage),
        tidy(attacked.success.mean()),
        share_interval(attacked.success),
        tidy(clean.damage.mean()),
        damage_interval(victim, clean.damage),
        len(attacked.damage),
    )


LUCK_NOTE = "Real victims meet luck, which an attack can use; only a certificate covers that."


def exceeds(problem: Problem, interval: Interval | None, damage: float) -> bool:
    """Whether simulated damage, with this interval, is clearly above a mean-field figure."""
    return interval is not None and interval[0] > damage + problem.tolerance + 1e-9 * damage
