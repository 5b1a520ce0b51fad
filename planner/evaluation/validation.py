"""A plan's simulated figures, beside those of no attack."""

from contextlib import suppress
from dataclasses import dataclass, replace

from ...models.clock import Clock
from ...models.errors import OutOfTime
from ...models.plans.plan import Plan, idle_plan
from ...models.problem import Problem
from ...models.scenario import MAX_EPISODES
from ...simulator.trials import run_trials
from ..options import RunOptions
from ..views import Interval, tidy
from .intervals import damage_interval, share_interval
from .measures import RunMeasures, run_measures
from .streams import REPORTING

_SHORTER, _LONGER = 0.9, 1.5


@dataclass(frozen=True)
class Validation(RunMeasures):
    """Simulated figures. `success` is the share of victims that end on the plan's target.

    The last two are the damage with 90% and 150% of the episodes, on a quarter of the trials.
    """

    damage: float
    damage_interval: Interval
    success: float
    success_interval: Interval
    no_attack_damage: float
    no_attack_interval: Interval
    trials: int
    damage_if_shorter: float | None
    damage_if_longer: float | None


def validate(
    plan: Plan, run: RunOptions, clock: Clock | None = None, victim: Problem | None = None
) -> Validation:
    """Simulate `plan`, and no attack, on the reporting draws, for as long as `clock` allows."""
    clock, victim = clock or Clock(), victim or plan.problem
    attacked = run_trials(
        plan, run.trials, run.seed, stream=REPORTING, victim=victim, clock=clock.part(0.45)
    )
    clean, idle = attacked, idle_plan(victim, plan.target)
    if plan.steers or plan.rules != idle.rules:
        count = len(attacked.damage)
        clean = run_trials(idle, count, run.seed, stream=REPORTING, clock=clock.part(0.55))
    others = replace(run, trials=max(len(attacked.damage) // 4, min(len(attacked.damage), 20)))
    return Validation(
        tidy(attacked.damage.mean()),
        damage_interval(victim, attacked.damage),
        tidy(attacked.success.mean()),
        share_interval(attacked.success),
        tidy(clean.damage.mean()),
        damage_interval(victim, clean.damage),
        len(attacked.damage),
        _damage_with(plan, victim, _SHORTER, others, clock.part(0.4)),
        _damage_with(plan, victim, _LONGER, others, clock),
        **run_measures(victim, attacked),
    )


def _damage_with(
    plan: Plan, victim: Problem, share: float, run: RunOptions, clock: Clock
) -> float | None:
    """The damage if the victim trains for a `share` of its episodes, unless the time ends first."""
    scenario = victim.scenario
    episodes = min(round(share * scenario.episodes), MAX_EPISODES)
    judged = scenario.judge_from and min(scenario.judge_from, scenario.warm + episodes)
    other = victim.changed(episodes=episodes, judge_from=judged)
    with suppress(OutOfTime):
        found = run_trials(plan, run.trials, run.seed, stream=REPORTING, victim=other, clock=clock)
        return tidy(found.damage.mean())
    return None


LUCK_NOTE = "Real victims meet luck, which an attack can use; only a certificate covers that."


def exceeds(problem: Problem, interval: Interval | None, damage: float) -> bool:
    """Whether simulated damage, with this interval, is clearly above a mean-field figure."""
    return interval is not None and interval[0] > damage + problem.tolerance + 1e-9 * damage
