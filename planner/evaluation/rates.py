"""Visit rates measured in simulation, for victims whose exploration has no closed form."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from ...models.environment import Environment
from ...models.greedy import state_values
from ...models.meanfield.grid import Behaviour, blind_episodes
from ...models.meanfield.replay import Replay, per_visit, replay
from ...models.meanfield.traffic import Stream, Traffic, markov_stream, traffic
from ...models.plans.plan import Plan
from ...models.problem import Problem
from ...models.types import Floats, Ints
from ...simulator.trials import run_trials, steps_per_trial
from .streams import MEASURING

_TRIALS = 24
_RERUNS = 8
_FEW = 0.25
_STEPS = 600_000
"""Long runs average themselves, so one measurement takes about this many steps at most."""


def needs_rates(problem: Problem) -> bool:
    """Whether the victim's visits must be measured, since it is not ε-greedy."""
    return problem.scenario.explore in ("softmax", "ucb") and problem.scenario.episodes > 0


def stream_with(environment: Environment, visits: Floats) -> Stream:
    """The Markov stream whose visits are in proportion to the (E,) `visits`."""
    through = np.bincount(environment.source, visits)[environment.source]
    unreached = (through == 0) / environment.degree[environment.source]
    return markov_stream(environment, per_visit(visits, through) + unreached)


@dataclass(frozen=True, eq=False)
class MeasuredRates:
    """A `Behaviour`: the (C, E) mean `counts` of visits after C numbers of `episodes`.

    Between two episodes it is the Markov policy that makes the measured visits. In the warm start
    it is the exact random one.
    """

    problem: Problem
    episodes: Ints
    counts: Floats

    def __call__(self, begin: int, end: int) -> Traffic:
        if end <= blind_episodes(self.problem):
            return traffic(self.problem, None, 1.0)
        visits = np.maximum(self._at(end) - self._at(begin), 0.0)
        return (stream_with(self.problem.environment, visits),)

    def _at(self, episode: int) -> Floats:
        row = max(1, int(np.searchsorted(self.episodes, episode)))
        before, after = self.episodes[row - 1 : row + 1]
        weight = (episode - before) / (after - before)
        return (1 - weight) * self.counts[row - 1] + weight * self.counts[row]

    def mixed(self, other: MeasuredRates) -> MeasuredRates:
        """The mean of two measurements."""
        counts = np.array([other._at(episode) for episode in self.episodes.tolist()])
        return MeasuredRates(self.problem, self.episodes, (self.counts + counts) / 2)


@lru_cache(maxsize=4)
def measure_rates(plan: Plan) -> MeasuredRates:
    """The visit rates of victims under `plan`.

    Where the victims split, their mean describes none of them, so only those that end on the
    plan's target are counted, unless they are few. The draws are always the same, so a plan's
    planned figures do not depend on the seed.
    """
    problem = plan.problem
    trials = max(2, min(_TRIALS, int(_STEPS / steps_per_trial(problem))))
    times = [0, problem.scenario.warm, *plan.ends.tolist()]
    simulate = partial(run_trials, plan, stream=MEASURING, checkpoints=times, tables_only=True)
    run = simulate(trials)
    counts = run.counts
    if _FEW <= run.success.mean() < 1:
        counts = simulate(np.flatnonzero(run.success)[:_RERUNS]).counts
    return MeasuredRates(problem, run.checkpoints, counts)


def behaviour_under(plan: Plan) -> Behaviour | None:
    """What `replay` must be told about the victim of `plan`: nothing, if it is ε-greedy."""
    return measure_rates(plan) if needs_rates(plan.problem) else None


def planned_run(plan: Plan, checkpoints: Iterable[int] = ()) -> Replay:
    """The mean-field run of a plan, at measured rates where its victim needs them."""
    return replay(plan, checkpoints, behaviour_under(plan))


def straying(problem: Problem, visits: Floats) -> float:
    """The ε with which a victim leaves each state's most visited edge as often as (E,) `visits`."""
    environment = problem.environment
    strays = visits.sum() - state_values(environment, visits).sum()
    at_random = visits @ (1 - 1 / environment.degree[environment.source])
    return round(float(np.clip(strays / max(at_random, 1e-12), 0.02, 0.9)), 3)
