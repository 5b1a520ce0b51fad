"""Ranges that hold the mean-field victim's estimates under every attack.

No visit's mean shift exceeds B, so each sample lies in a range, and so does each weighted mean of
samples. The ranges of Q say which edges can be greedy, that bounds the visit rates, and the rates
bound the weights. A block of episodes is enclosed by widening its ranges until they reproduce
themselves. Every range is a (2, E) array: the least, then the most.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...models.clock import Clock
from ...models.compiled import graph_of
from ...models.greedy import state_values
from ...models.meanfield.grid import blind_episodes
from ...models.meanfield.replay import ANNEALING_STEPS
from ...models.meanfield.traffic import mean_visits, occupancy, traffic
from ...models.problem import Problem
from ...models.types import Flags, Floats
from ...models.values import solve
from .range_steps import new_ranges, visit, widen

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
    environment, averages = problem.environment, problem.scenario.update.averages
    ranges = new_ranges(problem, reward_range(problem), slack(problem), len(ends))
    graph, rates, begin = graph_of(environment), RateRanges(problem), 0
    passes = work / (len(environment.target) + _OVERHEAD) / (30 if averages else 1)

    def advance(during: Floats, episodes: int, block: int) -> bool:
        visit(ranges, during, episodes, block)
        if averages:
            ranges.next_q[:] = [solve(environment, side).q for side in ranges.next_q]
        return widen(graph, ranges, block >= 0)

    for block, end in enumerate(ends):
        # After n rounds, `ranges.q` holds for the block's first n + 1 episodes.
        for remaining in reversed(range(end - begin)):
            if (passes := passes - 1) < 0 or clock.expired():
                return
            during = rates.during(begin, end, ranges.greedy)
            if not (remaining and advance(during, end - begin, -1)):
                advance(during, end - begin, block)
                break
        begin = end
        yield Span(end, ranges.counts.copy(), ranges.q.copy())
