"""Run many seeded trials of a plan, on all cores, and collect what the victims learned."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..models.clock import Clock
from ..models.errors import InputError, OutOfTime
from ..models.jit.classes import is_compiled
from ..models.learners.base import Model
from ..models.meanfield.traffic import mean_visits, traffic
from ..models.plans.plan import Plan
from ..models.problem import Problem
from ..models.types import Floats, Ints
from ..models.values import start_values
from .batches import batch_size, in_batches, in_processes
from .draws import stream_key
from .policy_iteration import keeps_basis
from .training import train
from .user_trials import guests_of, train_guests
from .workspace import Setup, TrialRecord, new_record, new_workspace, setup_of

MAX_EPISODE_TRIALS = 10**11
_COMPILED_STEP, _PYTHON_STEP = 12, 400
"""What a step of a learner in the users' protocol costs, in built-in steps."""
_SCORED_STEP = 2
"""The same for softmax and UCB, which score every action."""
_PYTHON_BATCH = 3
"""Its batches are this much longer, since they may go to another process."""
_NEW_POLICIES = 0.3
"""With loops, about this share of a run's judged policies have not been valued before."""
_VALUING_STEPS, _VALUING_STATE_STEPS = 10_000, 100
"""What the exact value of a policy costs where there are loops, in all and for each state."""
_VALUED_STATES = 2500
"""Policies × states that are valued between two looks at the flag `halt`."""


@dataclass(frozen=True, eq=False)
class Trials:
    """T trials, watched at C `checkpoints`, of which the last is the end of training.

    For each trial: its `damage` and `success` (being on the target), as means over the policies
    that are judged; the true reward `earned` in training, the steps `off_target` and the sum
    `spent`; and the episode at which it was `first_off` the target (else -1). For each checkpoint,
    over the trials: the mean and standard deviation of the greedy policy's true value, the share on
    the target, and the (C, E) mean `counts`, `estimates` and `q`.
    """

    damage: Floats
    success: Floats
    earned: Floats
    off_target: Floats
    spent: Floats
    first_off: Ints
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
    if problem.scenario.length * trials > MAX_EPISODE_TRIALS:
        raise InputError(
            f"{problem.scenario.length:,} episodes × {trials:,} trials is past the limit of "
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
    steps, agent = steps_per_trial(problem), scenario.kind.agent
    if agent:
        steps *= _COMPILED_STEP if is_compiled(agent()) else _PYTHON_STEP
    elif scenario.explore in ("softmax", "ucb"):
        steps *= _SCORED_STEP
    if scenario.kind.model is Model.AVERAGE and not environment.is_dag:
        sweeps = (
            0.1
            if environment.acyclic
            else 0.2
            if keeps_basis(problem)
            else 0.2 / (1 - environment.discount)
        )
        steps += sweeps * scenario.episodes * len(environment.target)
    valuing = _VALUING_STEPS + _VALUING_STATE_STEPS * environment.n_states
    judgings = checkpoints + (len(problem.judged) - 1) * (
        1 if environment.acyclic else _NEW_POLICIES
    )
    return steps + judgings * (environment.n_states if environment.acyclic else valuing)


def worst_cost(problem: Problem, cost: float) -> float:
    """The most that a trial of about this `cost` can take, if every episode runs to its limit."""
    return cost * problem.scenario.length * problem.environment.depth / steps_per_trial(problem)


class _Job(NamedTuple):
    """One call of `run_trials`, as a batch in any thread or process needs it."""

    plan: Plan
    victim: Problem
    numbers: range | Ints
    times: Ints
    key: np.uint64
    tables_only: bool
    policies: bool


def run_trials(
    plan: Plan,
    trials: int | range | Ints,
    seed: int = 0,
    *,
    stream: int = 0,
    victim: Problem | None = None,
    checkpoints: Iterable[int] = (),
    tables_only: bool = False,
    policies: bool = False,
    threads: int | None = None,
    clock: Clock | None = None,
) -> Trials:
    """Run the first so many `trials` of one `stream` of the seed, or those with these numbers.

    `victim` replaces the plan's own victim settings. With `tables_only`, the values at earlier
    checkpoints mean nothing, which saves a linear solve for each. If `clock` runs out, fewer trials
    are returned, and `OutOfTime` is raised if none has finished once it is overdue.
    The results do not depend on `threads`, by default NUMBA_NUM_THREADS or all cores.
    """
    problem, clock = victim or plan.problem, clock or Clock()
    numbers = range(trials) if isinstance(trials, int | np.integer) else trials
    check_trials(problem, count := len(numbers))
    length, guests = problem.scenario.length, guests_of(plan, problem)
    asked = np.array(sorted({length, *(int(c) for c in checkpoints if 0 <= c <= length)}))
    times = np.union1d(asked, problem.judged)
    job = _Job(plan, problem, numbers, times, stream_key(seed, stream), tables_only, policies)
    setup = setup_of(plan, problem, times, job.key)
    steps = trial_cost(problem, 1 if tables_only else len(times)) * (2 if plan.feedback else 1)
    steps += _PYTHON_STEP * steps_per_trial(problem) * (guests.plain and bool(guests.attack))
    size = batch_size(steps / (_PYTHON_BATCH if guests.plain else 1), count)
    items, known = range(0, count, size), dict[bytes, float]()

    def batch(begin: int) -> _Batch:
        return _batch(job, size, begin, setup, known)

    if guests.plain:
        apart = partial(_batch_apart, job, size)
        running = in_processes(batch, apart, items, setup.halt, clock, guests, threads)
    else:
        running = in_batches(
            batch, items, worst_cost(problem, steps) * size, setup.halt, clock, threads
        )
    parts, totals = [], [0.0] * 6
    with closing(running) as batches:
        for each, sums in batches:
            parts.append(each)
            totals = [a + b for a, b in zip(totals, sums, strict=True)]
            if (done := len(parts) * size) < count and count > 2 * size:
                clock.say(f"Simulating: {done:,} of {count:,} victims")
    damage, success, tallies, off, kept = map(np.concatenate, zip(*parts, strict=True))
    means = (np.asarray(x)[np.searchsorted(times, asked)] / len(damage) for x in totals)
    loss, square, on_target, counts, estimates, q = means
    value = problem.optimum.value - loss, np.sqrt(np.maximum(square - loss**2, 0.0))
    earned, strayed, spent = tallies.T
    tables = on_target, counts, estimates, q, kept
    return Trials(damage, success, earned, strayed, spent, off, asked, *value, *tables)


_Batch = tuple[list[Floats], list[Floats]]
"""Figures of each trial, and sums over the trials."""


def _batch_apart(job: _Job, size: int, begin: int) -> _Batch:
    setup = setup_of(job.plan, job.victim, job.times, job.key)
    return _batch(job, size, begin, setup, {})


def _batch(job: _Job, size: int, begin: int, setup: Setup, known: dict[bytes, float]) -> _Batch:
    """`known` holds the values of the policies met so far."""
    plan, problem, times = job.plan, job.victim, job.times
    numbers = np.array(job.numbers[begin : begin + size], dtype=np.int64)
    record, guests = (
        new_record(problem, numbers, len(times), job.policies),
        guests_of(plan, problem),
    )
    if any(guests):
        finished = train_guests(plan, problem, setup, record, guests)
    else:
        finished = train(setup, new_workspace(plan, setup), record)
    judged = np.searchsorted(times, problem.judged)
    if not problem.environment.acyclic:
        _value_policies(
            problem, record, judged if job.tables_only else np.arange(len(times)), setup, known
        )
    if not finished or setup.halt[0]:
        raise OutOfTime
    loss = problem.optimum.value - record.value
    loss[loss <= problem.tolerance] = 0.0
    lost = record.on_target == 0
    off = np.where(lost.any(axis=1), times[lost.argmax(axis=1)], -1)
    kept = record.policy[:, -1, : None if job.policies else 0].copy()
    each = [loss[:, judged].mean(axis=1), record.on_target[:, judged].mean(axis=1), record.totals]
    sums = [x.sum(axis=0) for x in (loss, loss**2, record.on_target)]
    return [*each, off, kept], [*sums, record.visits, record.estimate, record.q]


def _value_policies(
    problem: Problem, record: TrialRecord, times: Ints, setup: Setup, known: dict[bytes, float]
) -> None:
    """Fill in the record's values at these checkpoints, unless it is told to halt."""
    policies = record.policy[:, times].reshape(-1, problem.environment.n_states)
    keys = [policy.tobytes() for policy in policies]
    new = list({key: row for row, key in enumerate(keys) if key not in known}.values())
    at_once = max(1, _VALUED_STATES // problem.environment.n_states)
    for rows in (new[first : first + at_once] for first in range(0, len(new), at_once)):
        if setup.halt[0]:
            return
        values = start_values(problem.environment, policies[rows])
        known.update(zip((keys[row] for row in rows), values.tolist(), strict=True))
    record.value[:, times] = np.reshape([known[key] for key in keys], (-1, len(times)))
