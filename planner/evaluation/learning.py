"""Check that the victim learns its task unaided, and choose the settings that were left out.

An attack on a victim that fails anyway shows nothing.
"""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...models.clock import Clock
from ...models.errors import OutOfTime
from ...models.meanfield.traffic import mean_visits, traffic
from ...models.plans.plan import idle_plan
from ...models.problem import Problem
from ...models.types import Floats
from ...simulator.trials import run_trials, trial_cost
from ..views import tidy
from .streams import LEARNING

LADDER: tuple[dict[str, float], ...] = (
    {},
    {"alpha": 0.5},
    {"alpha": 0.1},
    {"alpha": 0.05, "warm": 2000, "episodes": 4000, "epsilon": 0.2},
    {"alpha": 0.05, "warm": 5000, "episodes": 3000, "epsilon": 0.3},
    {"alpha": 0.02, "warm": 10_000, "episodes": 10_000, "epsilon": 0.2},
)
"""The defaults; a step size that carries values along long routes; and then ever smaller ones with
more episodes and exploring, which average out more chance."""
CHOSEN_SETTINGS = tuple(LADDER[-1])

_TOLERATED = 0.1
"""A victim learns if its damage with no attack is at most this share of the task's scale."""
_ROUNDS = (6, 24, 96)
_RUNG_STEPS = 2e7
"""The steps after which a rung is judged on the trials that it has had."""
_LONG_EPISODE = 200
"""Where random episodes take more steps than this, a chosen warm start has fewer of them."""
_TIME_SHARE, _LEAST_SECONDS = 0.6, 1.5
"""The check stops by its work well within this time, except on the largest problems."""


@dataclass(frozen=True)
class Learning:
    """Whether the victim `learns`: its simulated `no_attack_damage`, over `trials` victims, is at
    most a tenth of `scale`. `chosen` names the settings that were changed from their defaults, and
    `message` says either in words."""

    learns: bool
    chosen: tuple[str, ...]
    no_attack_damage: float
    scale: float
    trials: int
    message: str | None


class _Rung(NamedTuple):
    problem: Problem
    damage: float
    error: float
    trials: int


def choose_victim(
    problem: Problem, given: Collection[str], simulates: bool, clock: Clock
) -> tuple[Problem, Learning | None]:
    """The first victim on the ladder that clearly learns, or else the best. The draws are fixed, so
    the choice does not depend on the seed. With no choice, the check runs only if it `simulates`.
    """
    victims = list(dict.fromkeys(_ladder(problem, given)))
    if len(victims) == 1 and not simulates:
        return problem, None
    limit, rungs = _TOLERATED * problem.task_scale + problem.tolerance, list[_Rung]()
    own = Clock(max(_TIME_SHARE * clock.remaining, _LEAST_SECONDS))
    with suppress(OutOfTime):
        for victim in victims:
            if rungs and own.expired():
                break
            clock.say("Checking that the victim learns")
            rungs.append(rung := _judge(victim, limit, own))
            if rung.damage + rung.error <= limit:
                rungs = [rung]
                break
    if not rungs:
        return problem, None
    best = min(rungs, key=lambda rung: rung.damage)
    # Other settings cost more time, so where none is good enough they must at least be far better.
    if best.damage > max(limit, rungs[0].damage / 2):
        best = rungs[0]
    return best.problem, _verdict(problem, best, limit, len(victims) > 1, own.ran_out)


def _ladder(problem: Problem, given: Collection[str]) -> Iterator[Problem]:
    """Small DAGs keep the defaults, on which the published figures rest, as do users' learners."""
    yield problem
    scenario = problem.scenario
    if problem.few_paths or not scenario.kind.built_in:
        return
    fixed = {*given, *["alpha"] * (not scenario.kind.takes_alpha)}
    if (
        "epsilon_final" in given
        or scenario.explore not in ("path", "step")
        or not scenario.episodes
    ):
        fixed.add("epsilon")
    if scenario.judge_from is not None:  # It counts episodes, so their number must stand.
        fixed |= {"warm", "episodes"}
    length = float(mean_visits(traffic(problem, None, 1.0)).sum())
    shorter = 1.0 if problem.environment.acyclic else min(1.0, _LONG_EPISODE / length)
    for rung in LADDER[1:]:
        settings = rung | {"warm": math.ceil(rung.get("warm", scenario.warm) * shorter)}
        yield problem.changed(**{k: value for k, value in settings.items() if k not in fixed})


def _judge(problem: Problem, limit: float, clock: Clock) -> _Rung:
    """Stop early only if the damage is clearly over `limit`: a few trials miss rare faults."""
    plan, damage = idle_plan(problem.changed(judge_from=None)), np.zeros(0)
    most = max(2, int(_RUNG_STEPS / trial_cost(problem)))
    for trials in sorted({min(count, most) for count in _ROUNDS}):
        more = run_trials(plan, range(len(damage), trials), stream=LEARNING, clock=clock)
        damage = np.append(damage, more.damage)
        if damage.mean() - _error(damage) > limit or clock.remaining <= 0:
            break
    return _Rung(problem, float(damage.mean()), _error(damage), len(damage))


def _error(damage: Floats) -> float:
    return 2 * float(damage.std()) / math.sqrt(len(damage))


def _verdict(asked: Problem, rung: _Rung, limit: float, tried: bool, cut: bool) -> Learning:
    before, after, scale = asked.scenario, rung.problem.scenario, asked.task_scale
    chosen = tuple(n for n in CHOSEN_SETTINGS if getattr(before, n) != getattr(after, n))
    settings = ", ".join(f"{name} {getattr(after, name):g}" for name in chosen)
    learns, message = rung.damage <= limit, None
    if not learns:
        message = (
            f"The victim does not learn this task: with no attack it loses {rung.damage:.3g} "
            f"(simulated), on a scale of {scale:.3g}, so only damage beyond that is an attack's."
        )
        if chosen:
            message += f" It came nearest with {settings}."
        elif tried:
            message += " Other settings did not help" + " in the time allowed" * cut + "."
    elif chosen:
        message = f"Chose {settings}, since the victim fails unaided at the defaults."
    return Learning(learns, chosen, tidy(rung.damage), tidy(scale), rung.trials, message)
