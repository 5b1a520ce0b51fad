"""The compiled steps of `propagate`. Every range is a (2, E) array: the least, then the most."""

import math
from typing import NamedTuple

import numpy as np

from ...models.compiled import Graph, ahead, brief_kernel, highest, inline
from ...models.jit.shared import shared
from ...models.jit.vectors import where
from ...models.problem import Problem
from ...models.types import Flags, Floats

_WIDENING = 1.02
"""A range that must grow goes a little further, so that it soon reproduces itself."""
_TINY = 1e-300


@shared
class Ranges(NamedTuple):
    """`means` and `counts` hold at the start of a block, and `q` is meant to hold during it. From
    `q` follow the (E,) edges that can be `greedy`, and the `samples`. They lead to the `next_q`.

    With no constant `alpha`, the (2, E, B) `past_samples`, signed outward, and `past_visits` of
    all blocks are kept.
    """

    alpha: float
    bootstraps: bool
    slack: float
    rewards: Floats
    means: Floats
    counts: Floats
    q: Floats
    next_q: Floats
    samples: Floats
    greedy: Flags
    values: Floats
    past_samples: Floats
    past_visits: Floats


def new_ranges(problem: Problem, rewards: Floats, slack: float, blocks: int) -> Ranges:
    environment, update = problem.environment, problem.scenario.update
    means, counts, q, next_q = (np.zeros_like(rewards) for _ in range(4))
    past_samples, past_visits = np.zeros((2, 2, environment.n_edges, 0 if update.alpha else blocks))
    return Ranges(
        min(update.alpha, 1 - 1e-12),
        not update.averages,
        slack,
        rewards,
        means,
        counts,
        q,
        next_q,
        rewards.copy(),
        np.ones(environment.n_edges, dtype=bool),
        np.zeros(environment.n_states + 1),
        past_samples,
        past_visits,
    )


@brief_kernel
def widen(graph: Graph, ranges: Ranges, anew: bool) -> bool:
    """Let `q` cover `next_q`, or begin `anew` from that. Return whether it had to grow."""
    grown, values = False, ranges.values
    for side in range(1, -1, -1):
        sign, q = 2.0 * side - 1.0, ranges.q[side]
        for edge in range(len(q)):
            growth = sign * (ranges.next_q[side, edge] - q[edge])
            wider = q[edge] + sign * where(growth > 0.0, _WIDENING * growth + ranges.slack, 0.0)
            q[edge], grown = where(anew, ranges.next_q[side, edge], wider), grown | (growth > 0.0)
        for state in range(len(values) - 1):
            values[state] = highest(graph, q, state)
        for edge in range(len(q) if ranges.bootstraps else 0):
            ranges.samples[side, edge] = ranges.rewards[side, edge] + ahead(graph, edge, values)
    for edge in range(len(ranges.greedy)):
        ranges.greedy[edge] = ranges.q[1, edge] >= values[graph.source[edge]] - ranges.slack
    return grown


@brief_kernel
def visit(ranges: Ranges, rates: Floats, episodes: int, block: int) -> None:
    """Put the estimates that so many `episodes` can lead to in `next_q`. A `block` that is not
    negative is over, and is added to the run. Otherwise any part of it may have passed."""
    for edge in range(rates.shape[1]):
        least, most = episodes * rates[0, edge] * (block >= 0), episodes * rates[1, edge]
        fewest, amplest = ranges.counts[0, edge] + least, ranges.counts[1, edge] + most
        slow = _gain(ranges.alpha, least, ranges.counts[1, edge])
        fast = _gain(ranges.alpha, most, ranges.counts[0, edge])
        if block >= 0:
            ranges.counts[0, edge], ranges.counts[1, edge] = fewest, amplest
        remembers = block >= 0 and not ranges.alpha
        if remembers:
            ranges.past_visits[0, edge, block], ranges.past_visits[1, edge, block] = least, most
        for side in range(2):
            sign = 2.0 * side - 1.0
            mean, sample = sign * ranges.means[side, edge], sign * ranges.samples[side, edge]
            mean += (sample - mean) * where(sample > mean, fast, slow)
            if remembers:
                ranges.past_samples[side, edge, block] = sample
                if fewest < amplest:
                    mean = min(mean, _highest_mean(ranges, side, edge, block + 1, mean))
            if block >= 0:
                ranges.means[side, edge] = sign * mean
            weight = 1.0 if ranges.alpha else min(where(mean > 0.0, amplest, fewest), 1.0)
            ranges.next_q[side, edge] = sign * mean * weight


@inline
def _gain(alpha: float, visits: float, count: float) -> float:
    """The weight of further `visits` in a mean of `count` samples."""
    return 1.0 - (1.0 - alpha) ** visits if alpha else visits / max(count + visits, _TINY)


@inline
def _highest_mean(ranges: Ranges, side: int, edge: int, blocks: int, level: float) -> float:
    """The highest mean gives most weight to the samples above it, and least to the rest.

    From `level`, take one step of Newton's method, and then one that cannot fall short.
    """
    samples = ranges.past_samples[side, edge]
    least, most = ranges.past_visits[0, edge], ranges.past_visits[1, edge]
    for step in range(2):
        excess = count = 0.0
        for block in range(blocks):
            weight = where(samples[block] > level, most[block], least[block])
            excess, count = excess + weight * (samples[block] - level), count + weight
        if step:
            count = ranges.counts[0 if excess > 0.0 else 1, edge]
        level += excess / max(count, _TINY) if step == 0 or count > 1e-100 else math.inf
    return level
