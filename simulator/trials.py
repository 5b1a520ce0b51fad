"""Run many seeded trials of a plan, on all cores, and collect what the victims learned."""

import itertools
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..models.clock import Clock, OutOfTime
from ..models.compiled import graph_of
from ..models.errors import InputError
from ..models.meanfield.traffic import mean_visits, traffic
from ..models.plans.plan import Plan
from ..models.problem import Problem
from ..models.types import Floats, Ints
from ..models.values import policy_value
from .batches import batch_size, in_batches
from .draws import stream_key
from .exploration import victim_rules_of
from .faa_step import goals_of
from .learning import new_table
from .script import new_memory, script_of
from .training import Setup, TrialRecord, Workspace, train

MAX_EPISODE_TRIALS = 10**11
_VALUING_STEPS, _VALUING_STATE_STEPS = 10_000, 100
"""What the exact value of a policy costs where there are loops, in all and for each state."""


@dataclass(frozen=True, eq=False)
class Trials:
    """T trials, watched at C `checkpoints`, of which the last is the end of training.

    For each trial: the final `damage`, `success` (1 if it ends on the target), the true reward
    `earned` in training, and the episode at which it was first seen `off_target` (else -1). For
    each checkpoint, over the trials: the mean and standard deviation of the greedy policy's true
    value, the share on the target, and the (C, E) mean `counts`, `estimates` and `q`.
    """

    damage: Floats
    success: Floats
    earned: Floats
    off_target: Ints
    checkpoints: Ints
    value_mean: Floats
    value_deviation: Floats
    on_target: Floats
    counts: Floats
    estimates: Floats
    q: Floats
    policies: Ints
    """(T, S) the final greedy policies, if they were asked for."""


def check_trials(problem: Problem, trials: int) -> None:
    """Refuse a simulation that would never end."""
    if problem.scenario.total * trials > MAX_EPISODE_TRIALS:
        raise InputError(
            f"{problem.scenario.total:,} episodes × {trials:,} trials is past the limit of "
            f"{MAX_EPISODE_TRIALS:,}; lower --trials, --warm or --episodes."
        )


@lru_cache(maxsize=8)
def steps_per_trial(problem: Problem) -> float:
    """The steps of one trial, if the victim explores at random and then acts optimally."""
    scenario = problem.scenario
    warm = mean_visits(traffic(problem, None, 1.0)).sum()
    later = mean_visits(traffic(problem, problem.optimum.policy, scenario.epsilon)).sum()
    return float(scenario.warm * warm + scenario.episodes * later)


def trial_cost(problem: Problem, checkpoints: int = 1) -> float:
    """The work of one trial, in steps: its own, any planning, and judging its policies."""
    environment, scenario = problem.environment, problem.scenario
    steps = steps_per_trial(problem)
    if scenario.update.averages and not environment.is_dag:
        sweeps = 0.1 if environment.acyclic else 0.2 / (1 - environment.discount)
        steps += sweeps * scenario.episodes * len(environment.target)
    valuing = _VALUING_STEPS + _VALUING_STATE_STEPS * environment.n_states
    return steps + checkpoints * (environment.n_states if environment.acyclic else valuing)


def run_trials(
    plan: Plan,
    trials: int,
    seed: int = 0,
    *,
    stream: int = 0,
    first: int = 0,
    victim: Problem | None = None,
    checkpoints: Iterable[int] = (),
    tables_only: bool = False,
    policies: bool = False,
    threads: int | None = None,
    clock: Clock | None = None,
) -> Trials:
    """Run trials `first` to `first + trials - 1` of one `stream` of the seed.

    `victim` replaces the plan's own victim settings. With `tables_only`, the values at earlier
    checkpoints mean nothing, which saves a linear solve for each. If `clock` runs out, fewer trials
    are returned, and `OutOfTime` is raised if none has finished once it is overdue.
    The results do not depend on `threads`, by default NUMBA_NUM_THREADS or all cores.
    """
    problem = victim or plan.problem
    environment, total = problem.environment, problem.scenario.total
    check_trials(problem, trials)
    times = np.array(sorted({total, *(int(c) for c in checkpoints if 0 <= c <= total)}))
    setup = Setup(
        graph_of(environment),
        victim_rules_of(problem),
        script_of(plan),
        goals_of(plan),
        environment.start,
        plan.problem.scenario.p,
        times,
        environment.with_route(np.full(environment.n_states, -1), plan.target),
        stream_key(seed, stream),
        np.zeros(1, dtype=bool),
    )
    effort = trial_cost(problem, 1 if tables_only else len(times)) * (4 if plan.feedback else 1)
    size = batch_size(effort, trials)
    known: dict[bytes, float] = {}

    def batch(begin: int) -> tuple[list[Floats], list[Floats]]:
        record = _new_record(problem, min(size, trials - begin), len(times), policies)
        if not train(setup, _new_workspace(plan, setup), record, first + begin):
            raise OutOfTime
        if not environment.acyclic:
            judged = range(len(times))[-1 if tables_only else 0 :]
            for index in itertools.product(range(len(record.value)), judged):
                if setup.halt[0]:
                    raise OutOfTime
                if (key := record.policy[index].tobytes()) not in known:
                    known[key] = policy_value(environment, record.policy[index])
                record.value[index] = known[key]
        loss = problem.optimum.value - record.value
        loss[loss <= problem.tolerance] = 0.0
        kept = record.policy[:, -1, : None if policies else 0].copy()
        lost = record.on_target == 0
        off = np.where(lost.any(axis=1), times[lost.argmax(axis=1)], -1)
        each = [loss[:, -1].copy(), record.on_target[:, -1].copy(), record.earned, off, kept]
        sums = [x.sum(axis=0) for x in (loss, loss**2, record.on_target)]
        return each, [*sums, record.visits, record.estimate, record.q]

    parts, totals, clock = [], [0.0] * 6, clock or Clock()
    with closing(in_batches(batch, range(0, trials, size), setup.halt, clock, threads)) as batches:
        for each, sums in batches:
            parts.append(each)
            totals = [a + b for a, b in zip(totals, sums, strict=True)]
            if (done := len(parts) * size) < trials and trials > 2 * size:
                clock.say(f"Simulating: {done:,} of {trials:,} victims")
    trials = min(trials, len(parts) * size)
    loss, square, on_target, counts, estimates, q = (np.asarray(x) / trials for x in totals)
    damage, success, earned, off, kept = map(np.concatenate, zip(*parts, strict=True))
    deviation = np.sqrt(np.maximum(square - loss**2, 0.0))
    mean = problem.optimum.value - loss
    return Trials(
        damage, success, earned, off, times, mean, deviation, on_target, counts, estimates, q, kept
    )


def _new_record(problem: Problem, trials: int, checkpoints: int, policies: bool) -> TrialRecord:
    environment = problem.environment
    value, on_target = np.zeros((2, trials, checkpoints))
    states = 0 if environment.acyclic and not policies else environment.n_states
    policy = np.zeros((trials, checkpoints, states), dtype=np.int64)
    count, estimate, q = np.zeros((3, checkpoints, environment.n_edges))
    return TrialRecord(value, on_target, policy, np.zeros(trials), count, estimate, q)


def _new_workspace(plan: Plan, setup: Setup) -> Workspace:
    environment = plan.problem.environment
    steps = environment.depth if environment.is_dag else 0
    path, greedy, held_path = np.zeros((3, steps), dtype=np.uint32)
    rewards, shifts, held_shifts = np.zeros((3, steps))
    return Workspace(
        new_table(environment, setup.victim.update),
        new_memory(plan),
        np.zeros(1, dtype=np.uint64),
        path,
        greedy,
        rewards,
        shifts,
        np.zeros(environment.n_edges),
        np.zeros(environment.n_states + 1),
        held_path,
        held_shifts,
    )
