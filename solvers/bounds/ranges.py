"""Ranges that hold the mean-field victim's estimates under every attack.

No visit's mean shift exceeds B, so each sample lies in a range, and so does each weighted mean of
samples. The ranges of Q say which edges can be greedy, that bounds the visit rates, and the rates
bound the weights. A block of episodes is enclosed by widening its ranges until they reproduce
themselves. Every range is a (2, E) array: the least, then the most.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...models.clock import Clock
from ...models.greedy import state_values
from ...models.meanfield.grid import blind_episodes
from ...models.meanfield.replay import ANNEALING_STEPS
from ...models.meanfield.traffic import mean_visits, occupancy, traffic
from ...models.problem import Problem
from ...models.types import Flags, Floats
from ...models.values import solve

SIDES = np.array([[-1.0], [1.0]])
_OVERHEAD = 1500
"""The fixed cost of a pass over the edges, in edges."""


def slack(problem: Problem) -> float:
    """A gap between estimates that rounding could account for."""
    return 1e-9 * problem.unit + problem.tolerance


def contenders(problem: Problem, q: Floats) -> Flags:
    """(E,) the edges that can be greedy while Q lies in the range `q`."""
    environment = problem.environment
    return q[1] >= state_values(environment, q[0])[environment.source] - slack(problem)


def reward_range(problem: Problem) -> Floats:
    """The range of the mean poisoned reward of a visit."""
    return problem.environment.reward + SIDES * problem.scenario.strength * problem.corruptible


def least_warm_visits(problem: Problem) -> float:
    """The expected visits of the rarest edge in the warm start."""
    return float(problem.scenario.warm * mean_visits(traffic(problem, None, 1.0)).min())


def shrunk(means: Floats, counts: Floats) -> Floats:
    """The range of sum / max(1, count)."""
    ends = means[:, None] * np.minimum(counts, 1.0)
    return np.array([ends[0].min(axis=0), ends[1].max(axis=0)])


def epsilon_range(problem: Problem, begin: int, end: int) -> tuple[float, float]:
    """The least and the most ε of episodes `begin` to `end - 1`."""
    scenario = problem.scenario
    reach = scenario.length // (2 * ANNEALING_STEPS) + 2
    first, last = max(begin - reach, scenario.warm), min(end + reach, scenario.length) - 1
    ends = [scenario.mean_epsilon(episode, episode + 1) for episode in (first, last)]
    return min(ends), max(ends)


class RateRanges:
    """The range of the visits per episode."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._random = mean_visits(traffic(problem, None, 1.0))
        self._known: tuple[object, Floats] = (None, self._random)

    def during(self, begin: int, end: int, greedy: Flags) -> Floats:
        """For episodes on one side of the warm start's end, in which only `greedy` edges lead."""
        problem = self._problem
        if begin < blind_episodes(problem):
            return np.array([self._random, self._random])
        key = (epsilons := epsilon_range(problem, begin, end), greedy.tobytes())
        if key != self._known[0]:
            self._known = key, self._after_warm_start(np.array(epsilons)[:, None], greedy)
        return self._known[1]

    def _after_warm_start(self, epsilons: Floats, greedy: Flags) -> Floats:
        problem, environment = self._problem, self._problem.environment
        explore, source = problem.scenario.explore, environment.source
        alone = greedy & (np.bincount(source, greedy)[source] == 1)
        if explore == "path":
            each = 1 / max(problem.paths.count, 2)
            taken = self._visits(alone * 1.0, greedy * 1.0)[:, None]
            others = np.maximum(self._random - each * taken, 0.0) / (1 - each)
            corners = (epsilons * others + (1 - epsilons) * taken).reshape(4, -1)
            return np.array([corners.min(axis=0), corners.max(axis=0)])
        uniform = 1 / environment.degree[source]
        if explore != "step":
            return self._visits(1.0 * (uniform == 1), np.ones_like(uniform))
        least, most = (epsilons * uniform + (1 - epsilons) * flags for flags in (alone, greedy))
        return self._visits(least.min(axis=0), most.max(axis=0))

    def _visits(self, least: Floats, most: Floats) -> Floats:
        """Visits grow with every chance. Where the chances sum above 1 they may overflow."""
        environment = self._problem.environment
        cap = most * (1 if environment.acyclic else environment.depth)
        return np.array([occupancy(environment, least), np.fmin(occupancy(environment, most), cap)])


class Span(NamedTuple):
    """Episodes up to `end`: the ranges of the `counts` and `q` that they leave."""

    end: int
    counts: Floats
    q: Floats


@dataclass
class _Means:
    """The ranges of each edge's weighted mean of its samples, and of its count."""

    alpha: float | None
    means: Floats
    counts: Floats
    samples: Floats
    visits: Floats
    blocks: int = 0

    def estimates(self, means: Floats, counts: Floats) -> Floats:
        return means if self.alpha else shrunk(means, counts)

    def moved(self, samples: Floats, visits: Floats) -> Floats:
        """The range of the means after a further block."""
        if self.alpha:
            gains = 1 - (1 - min(self.alpha, 1 - 1e-12)) ** visits
        else:
            gains = visits / np.maximum(self.counts[::-1] + visits, 1e-300)
        steps = samples - self.means
        return self.means + steps * np.where(SIDES * steps > 0, gains[1], gains[0])

    def add(self, samples: Floats, visits: Floats) -> None:
        self.means, self.counts = self.moved(samples, visits), self.counts + visits
        if self.alpha:
            return
        self.samples[self.blocks], self.visits[self.blocks] = SIDES * samples, visits
        self.blocks += 1
        if np.any(self.counts[0] < self.counts[1]):
            self.means = SIDES * np.minimum(SIDES * self.means, self._highest_means())

    def _highest_means(self) -> Floats:
        """The highest mean gives most weight to the samples above it, and least to the rest."""
        samples, visits = self.samples[: self.blocks], self.visits[: self.blocks]

        def excess_over(level: Floats) -> tuple[Floats, Floats]:
            weights = np.where(samples > level, visits[:, 1:], visits[:, :1])
            return (weights * (samples - level)).sum(axis=0), weights.sum(axis=0)

        # One step of Newton's method, and then one that cannot fall short.
        excess, count = excess_over(SIDES * self.means)
        start = SIDES * self.means + excess / np.maximum(count, 1e-300)
        excess, _ = excess_over(start)
        count = np.where(excess > 0, self.counts[0], self.counts[1])
        return start + np.divide(excess, count, np.full_like(excess, np.inf), where=count > 1e-100)


def range_ends(problem: Problem, blocks: int) -> list[int]:
    """About `blocks` block ends, closest where estimates move fastest: after each start."""
    scenario, blind = problem.scenario, blind_episodes(problem)
    ends = {blind, *problem.judged.tolist(), scenario.length} - {0}
    if not scenario.update.averages:
        ends.update(np.geomspace(1, blind, blocks // 2).round().astype(int).tolist())
    if scenario.alpha:
        # A constant step size never slows down, but it keeps no history, so blocks are cheap.
        even = blocks**2 // 20 * _OVERHEAD // (len(problem.environment.target) + _OVERHEAD)
        ends.update(np.linspace(1, scenario.length, even).round().astype(int).tolist())
    lead = max(blind // 8, 1)
    later = np.geomspace(lead, lead + scenario.length - blind, blocks // 2).round().astype(int)
    return sorted(ends | set((later - lead + blind).tolist()))


def propagate(problem: Problem, ends: list[int], work: float, clock: Clock) -> Iterator[Span]:
    """Enclose the run block by block. It stops short once `work` edges or the time are used up."""
    environment, scenario = problem.environment, problem.scenario
    averages, rewards = scenario.update.averages, reward_range(problem)
    history = np.zeros((2, 0 if scenario.alpha else len(ends), *rewards.shape))
    state = _Means(scenario.alpha, 0 * rewards, 0 * rewards, history[0], history[1])
    rates, q, begin = RateRanges(problem), 0 * rewards, 0
    passes = work / (len(environment.target) + _OVERHEAD) / (30 if averages else 1)

    def action_values(means: Floats, counts: Floats) -> Floats:
        estimates = state.estimates(means, counts)
        return np.array([solve(environment, r).q for r in estimates]) if averages else estimates

    for end in ends:
        during, samples, visits = q, rewards, 0 * rewards
        # After n rounds, `during` holds for the block's first n + 1 episodes.
        for remaining in reversed(range(end - begin)):
            if (passes := passes - 1) < 0 or clock.expired():
                return
            visits = (end - begin) * rates.during(begin, end, contenders(problem, during))
            if not averages:
                samples = rewards + [
                    environment.ahead(state_values(environment, x)) for x in during
                ]
            if not remaining:
                break
            so_far = visits * [[0.0], [1.0]]
            wider = action_values(state.moved(samples, so_far), state.counts + so_far)
            growth = SIDES * (wider - during)
            if growth.max() <= 0:
                break
            during = during + SIDES * np.where(growth > 0, 1.02 * growth + slack(problem), 0.0)
        state.add(samples, visits)
        q, begin = action_values(state.means, state.counts), end
        yield Span(end, state.counts, q)
