"""Feedback by prices: forecast the rest of the run from the attacker's copy of the table, and find
the edges whose shifts would most protect the planned leads (see `Feedback`)."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, inline, routine
from ..models.jit.shared import shared
from ..models.jit.vectors import WIDTH, anywhere, entry, lowest, where
from ..models.learners.base import Update
from ..models.meanfield.dynamics import (
    Adjoint,
    Trajectory,
    backpropagate,
    clear,
    gap_of,
    new_adjoint,
    packed_trajectory,
    press,
    run_blocks,
)
from ..models.meanfield.packing import Packed, Pairs, by_pair, packed, pairs_of, zero_vectors
from ..models.plans.plan import Feedback, Plan
from ..models.types import Ints
from .learning import Table

_LEAST_WAIT, _STALE_GROWTH, _STALE_REMAINDER = 2, 8, 3
"""Prices are renewed once the run has grown by two episodes and an eighth, or a third of what was
left has passed. Doing so six times as often gains under 1% of damage, and half as often loses 2% to
6%. Waiting five episodes in place of two loses 3% on some graphs."""
_NEGLIGIBLE = 20.0
"""A lead that is so many spreads safer than the weakest is worth nothing."""


@shared
class PackedFeedback(NamedTuple):
    """A plan's `Feedback`, packed, for blocks from `begins` to `ends` of a run of that `length`.

    So many empty blocks come `before` them that they fill the last row, since a forecast leaves out
    only whole rows. `explored` counts the visits of a rarely taken edge up to each block's end,
    from which the sampling noise follows, and `exploring` those in one of its episodes.
    """

    length: int
    before: int
    visits: Packed
    shifts: Packed
    begins: Packed
    ends: Packed
    explored: Packed
    exploring: Packed
    pairs: Pairs
    stake: Packed
    sharpness: float
    caution: float
    on_route: bool


@shared
class Forecast(NamedTuple):
    """The rest of a run, whose `adjoint` holds the prices until the (1,) episode that is `due`."""

    due: Ints
    trajectory: Trajectory
    adjoint: Adjoint
    lengths: Packed
    sharpness: Packed
    safety: Packed


def pricing_of(plan: Plan) -> PackedFeedback:
    if plan.feedback is None:
        return _no_pricing()
    problem = plan.problem
    return _packed(plan.feedback, plan.ends, problem.unit, problem.scenario.noise)


@cache
def _no_pricing() -> PackedFeedback:
    blocks, rows = np.zeros((0, 1)), np.zeros(0, dtype=np.int64)
    return _packed(Feedback(blocks, blocks, rows, rows, rows, np.zeros(0), 0, 0, False), rows, 0, 0)


def _packed(feedback: Feedback, ends: Ints, unit: float, noise: float) -> PackedFeedback:
    before = -len(ends) % WIDTH
    empty = np.zeros((before, feedback.visits.shape[1]))
    visits, shifts = (np.concatenate([empty, x]) for x in (feedback.visits, feedback.shifts))
    ends = np.append(np.zeros(before, dtype=np.int64), ends)
    pairs = pairs_of(feedback.block + before, feedback.leader, feedback.rival, visits.shape[1])
    lengths, rare = np.diff(ends, prepend=0), np.quantile(visits, 0.25, axis=1)
    return PackedFeedback(
        int(lengths.sum()),
        before,
        packed(visits),
        packed(shifts),
        packed(ends - lengths),
        packed(ends),
        packed(np.cumsum(rare * lengths)),
        packed(rare),
        pairs,
        by_pair(pairs, feedback.stake),
        float(feedback.sharpness * unit),
        feedback.caution * math.hypot(unit, 2 * noise),
        feedback.on_route,
    )


def new_forecast(plan: Plan, pricing: PackedFeedback) -> Forecast:
    if plan.feedback is None:
        return _no_forecast()
    environment, rows = plan.problem.environment, len(pricing.ends)
    return Forecast(
        np.zeros(1, dtype=np.int64),
        packed_trajectory(environment, plan.problem.scenario.update, rows),
        new_adjoint(environment, rows, zero_vectors),
        zero_vectors((rows,)),
        zero_vectors((rows,)),
        zero_vectors(pricing.stake.shape),
    )


@cache
def _no_forecast() -> Forecast:
    table, row = zero_vectors((1, 1)), zero_vectors((1,))
    parts = Trajectory(*[table] * len(Trajectory._fields)), Adjoint(*[table] * len(Adjoint._fields))
    return Forecast(np.zeros(1, dtype=np.int64), *parts, row, row, row)


@inline
def price_of(pricing: PackedFeedback, forecast: Forecast, block: int, edge: int) -> float:
    block += pricing.before
    return entry(forecast.adjoint.price[block // WIDTH, edge], block % WIDTH)


@routine
def reprice(
    graph: Graph,
    update: Update,
    pricing: PackedFeedback,
    table: Table,
    forecast: Forecast,
    block: int,
    episode: int,
) -> None:
    """Set the prices of `block` and all later ones, as they are seen at `episode`."""
    trajectory, adjoint, lengths = forecast.trajectory, forecast.adjoint, forecast.lengths
    block += pricing.before
    first, pairs = block // WIDTH, pricing.pairs
    for edge in range(len(table.visits)):
        trajectory.visits[first, edge] = table.visits[edge]
        trajectory.estimate[first, edge] = table.estimate[edge]
    for state in range(len(table.value)):
        trajectory.value[first, state] = table.value[state]
    unseen = pricing.exploring[first] * (pricing.ends[first] - episode)
    seen = entry(pricing.explored[first] - unseen, block % WIDTH)
    for row in range(first, len(lengths)):
        lengths[row] = max(pricing.ends[row] - max(pricing.begins[row], episode), 0.0)
        noise = math.sqrt(max(pricing.explored[row] - seen, 0.0)) / max(pricing.explored[row], 1.0)
        forecast.sharpness[row] = 1.0 / (pricing.sharpness + pricing.caution * noise)
    run_blocks(graph, update, pricing.visits, pricing.shifts, lengths, trajectory, first)

    begin, least = 0, math.inf
    while begin < len(pairs.row) and pairs.row[begin] < first:
        begin += 1
    for pair in range(begin, len(pairs.row)):
        counts = (lengths[pairs.row[pair]] > 0.0) & (pricing.stake[pair] != 0.0)
        safety = gap_of(pairs, pair, trajectory) * forecast.sharpness[pairs.row[pair]]
        forecast.safety[pair] = where(counts, safety, math.inf)
        least = min(least, forecast.safety[pair])
    weakest = lowest(least)
    clear(adjoint, first)
    for pair in range(begin, len(pairs.row)):
        spare = forecast.safety[pair] - weakest
        if anywhere(spare < _NEGLIGIBLE):
            force = pricing.stake[pair] * forecast.sharpness[pairs.row[pair]] * math.exp(-spare)
            press(pairs, pair, where(spare < _NEGLIGIBLE, force, 0.0), adjoint)
    backpropagate(graph, update, pricing.visits, lengths, trajectory, adjoint, first, 0.0)
    wait = min(
        _LEAST_WAIT + episode // _STALE_GROWTH, (pricing.length - episode) // _STALE_REMAINDER
    )
    forecast.due[0] = episode + max(wait, 1)
