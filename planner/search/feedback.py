"""Add feedback to a plan: fences that keep its switches on time, and prices that keep its leads."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...models.meanfield.dynamics import Trajectory
from ...models.meanfield.grid import Grid
from ...models.plans.plan import Feedback, Fence
from ...models.types import Floats, Route
from ...solvers.programs.schedule_lp import run_forecast
from .candidates import Candidate


class Corridor(NamedTuple):
    """How closely fences hold the gap between a stall and the next route to its planned course.

    The gap may fall to `low` times the planned one. It may rise to `high` times the planned one,
    plus `spare` times what the budget could still take off it in time.
    """

    low: float
    high: float
    spare: float


CORRIDORS = (Corridor(0.3, 0.75, 0.45), Corridor(0.3, 0.55, 0.3), Corridor(0.1, 3.0, 3.0))


class Pricing(NamedTuple):
    """The settings of a `Feedback`."""

    sharpness: float
    caution: float
    on_route: bool


PRICINGS = (Pricing(0.08, 0.0, False), Pricing(0.01, 1.0, False), Pricing(0.01, 1.0, True))


def with_feedback(
    candidate: Candidate, corridor: Corridor | None, pricing: Pricing | None
) -> Candidate:
    """The candidate with fences, prices or both. Its planned figures stay those of its rules."""
    fences = () if corridor is None else _fences(candidate, corridor)
    feedback = None if pricing is None else priced(candidate.grid, candidate.run.shifts, pricing)
    return replace(candidate, plan=replace(candidate.plan, feedback=feedback, fences=fences))


def priced(grid: Grid, shifts: Floats, pricing: Pricing) -> Feedback:
    """Prices for the grid's full leads, under its (J, E) mean `shifts`. The last count most."""
    leads, rows = grid.leads, grid.leads.weight == 1
    stake = np.where(leads.block == len(grid.ends) - 1, 1.0, 0.3)
    block, leader, rival = leads.block[rows], leads.leader[rows], leads.rival[rows]
    return Feedback(grid.visits, shifts, block, leader, rival, stake[rows], *pricing)


def _fences(candidate: Candidate, corridor: Corridor) -> tuple[Fence, ...]:
    """Fence the last switch: an early one wears the target down, and a late one never happens."""
    grid = candidate.grid
    if len(grid.phases) < 2:
        return ()
    trajectory = run_forecast(grid, candidate.run.shifts)
    found = [
        fence
        for old, new in _forks(grid, grid.phases[-2].route, grid.target)
        for fence in _fork_fences(candidate, trajectory, old, new, corridor)
    ]
    return tuple(sorted(found, key=lambda fence: fence.block))


def _forks(grid: Grid, old: Route, new: Route) -> list[tuple[Route, Route]]:
    """The stretches in which two paths run apart."""
    environment = grid.problem.environment
    source = environment.source
    shared = sorted(set(source[list(old)].tolist()) & set(source[list(new)].tolist()))
    stretches = (
        [tuple(edge for edge in path if begin <= source[edge] < end) for path in (old, new)]
        for begin, end in zip(shared, [*shared[1:], environment.n_states], strict=True)
    )
    return [(first, second) for first, second in stretches if first != second]


def _fork_fences(
    candidate: Candidate, trajectory: Trajectory, old: Route, new: Route, corridor: Corridor
) -> list[Fence]:
    grid, problem = candidate.grid, candidate.grid.problem
    blocks = np.flatnonzero(grid.phase == len(grid.phases) - 2)
    levers = [edge for edge in old if problem.corruptible[edge]]
    if not levers or not len(blocks):
        return []
    if problem.scenario.update.averages:
        lever = min(levers, key=lambda edge: trajectory.visits[blocks[-1] + 1, edge])
    else:
        lever, old, new = levers[0], old[:1], new[:1]
    weights = np.concatenate(
        [
            sign * problem.environment.discount ** np.arange(len(part))
            for sign, part in ((1, old), (-1, new))
        ]
    )
    rows = np.append(blocks, blocks[-1] + 1)
    gap = trajectory.estimate[rows][:, old + new] @ weights
    gap -= gap[-1]
    unspent = trajectory.gain[rows[1:], lever] * (
        problem.unit + candidate.run.shifts[blocks, lever]
    )
    lasting = np.append(np.cumprod(trajectory.keep[rows[:1:-1], lever])[::-1], 1.0)
    spare = np.append(np.cumsum((unspent * lasting)[::-1])[::-1], 0.0)
    times = np.append(0, grid.ends)[rows]
    # Long before the switch, only a gap that is nearly gone needs holding up.
    low = corridor.low * np.minimum(gap, problem.unit * (times[-1] - times) / grid.ends[-1])
    high = corridor.high * gap + corridor.spare * spare
    lows, highs = pairwise(low.tolist()), pairwise(high.tolist())
    return [
        Fence(block, lever, old + new, tuple(weights.tolist()), lower, upper)
        for block, lower, upper in zip(blocks.tolist(), lows, highs, strict=True)
    ]
