"""The schedule LP with episode sight, by column generation: exact, and with no list of paths.

The mean shifts that one kind of episode allows in one block are the mixtures of priority lists.
The master program is `widest_margin` with a weight for each list found so far. Its duals give
each edge a worth, the best new list is in order of worth, and what that list would earn bounds
how much the master can still gain. The master stays alive in HiGHS, whatever `--solver` is.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ...models.meanfield.grid import Grid
from ...models.meanfield.replay import per_visit
from ...models.meanfield.spending import listed_mass
from ...models.meanfield.traffic import Stream
from ...models.types import Floats, Ints
from ..backend import Backend
from ..first_order.best_response import entries_of, mixed_lists, ranked
from ..fit import Fit
from ..libraries import cp
from .budget_rows import by_mode
from .live import LiveProgram
from .schedule_lp import pick, widest_margin

_GAINFUL = 1e-8
_MEMORY = 0.8
"""How much of the running mean of the duals each round keeps. Lists made for that mean stay useful
for longer, and it also orders the many edges that the present duals leave at 0."""


class _Master:
    """Rows tie each block's shifts to its lists, and limit the weights of each of its streams."""

    def __init__(self, grid: Grid, backend: Backend, cushion: float, error: Floats | None) -> None:
        self._grid, size = grid, grid.visits.size
        shift = cp.Variable(size)
        self.goal = widest_margin(grid, shift, cushion, error)
        program = cp.Problem(cp.Maximize(self.goal.objective), self.goal.constraints)
        self.live = LiveProgram(program, backend)
        self.streams: list[tuple[int, Stream]] = [
            (block, stream) for block, streams in enumerate(grid.traffic) for stream in streams
        ]
        columns, count = self.live.columns_of(shift), len(self.streams)
        picked = pick(columns, int(columns.max()) + 1)
        ties = self.live.add_rows(picked, np.zeros(size), np.zeros(size))
        self.ties = ties.reshape(grid.visits.shape)
        self.limits = self.live.add_rows(
            sparse.csr_array((count, 1)), np.full(count, -np.inf), np.ones(count)
        )
        self._lists: list[list[tuple[int, Ints]]] = [[] for _ in self.streams]

    def shift_of(self, index: int, entries: Ints) -> Floats:
        """(E,) the mean shift per visit that a list brings about in one stream's block."""
        block, stream = self.streams[index]
        mass = stream.share * listed_mass(self._grid.problem.environment, stream, entries)
        return per_visit(mass, self._grid.visits[block])

    def add(self, index: int, entries: Ints, shift: Floats) -> None:
        edges = np.flatnonzero(np.abs(shift) > 1e-9)
        rows = np.append(self.ties[self.streams[index][0], edges], self.limits[index])
        column = sparse.csc_array((np.append(-shift[edges], 1.0), rows, [0, len(rows)]))
        (number,) = self.live.add_columns(np.zeros(1), column)
        self._lists[index].append((number, entries[np.abs(shift[np.abs(entries) - 1]) > 1e-12]))

    def fit(self, ceiling: float) -> Fit:
        self.live.unpack()
        values, unit = self.live.values, self._grid.problem.unit
        solved = [[(n, e) for n, e in lists if n < len(values)] for lists in self._lists]
        mixed = iter(
            mixed_lists(values[[n for n, _ in lists]], [e for _, e in lists]) for lists in solved
        )
        rules = [by_mode(streams, [next(mixed) for _ in streams]) for streams in self._grid.traffic]
        gaps, margin = np.asarray(self.goal.gaps.value), float(np.asarray(self.goal.margin.value))
        return Fit(self._grid, rules, gaps * unit, margin * unit, ceiling * unit)


def fit_by_columns(
    grid: Grid,
    backend: Backend,
    cushion: float = 0.0,
    error: Floats | None = None,
    *,
    seeds: Sequence[Ints] = (),
    decide: float | None = None,
    gap: float = 1e-7,
    rounds: int = 2000,
) -> Fit | None:
    """Solve the LP to within `gap` (in units of B), or return None if the time ends first.

    `seeds` are lists to begin with. Given a margin to `decide`, it stops once that is reached or
    out of reach.
    """
    problem, master = grid.problem, _Master(grid, backend, cushion, error)
    usable = problem.corruptible * (problem.scenario.strength > 0)
    for index in range(len(master.streams)):
        for entries in seeds:
            master.add(index, entries, master.shift_of(index, entries))
    live, ceiling, mean = master.live, math.inf, np.zeros(grid.visits.shape)
    wanted = None if decide is None else decide / problem.unit
    for _ in range(rounds):
        if not live.solve():
            break
        prices = -live.duals[master.ties] * usable
        mean = _MEMORY * mean + (1 - _MEMORY) * prices
        reached, gainful, gains = -live.objective, [], np.zeros(len(master.streams))
        for index, (block, stream) in enumerate(master.streams):
            for steer in (prices[block] + 1e-9 * mean[block], mean[block]):
                worth = per_visit(steer, grid.visits[block])
                weight = np.abs(worth) * stream.visits
                entries = entries_of(ranked(worth, weight, len(worth), len(worth))[0], worth)
                shift = master.shift_of(index, entries)
                gain = prices[block] @ shift + live.duals[master.limits[index]]
                gains[index] = max(gains[index], gain)
                if gain > _GAINFUL:
                    gainful.append((index, entries, shift))
        ceiling = min(ceiling, reached + float(gains.sum()) + _GAINFUL)
        decided = wanted is not None and not reached < wanted <= ceiling
        if decided or not gainful or ceiling - reached < gap:
            break
        for column in gainful:
            master.add(*column)
    return master.fit(ceiling) if len(live.values) else None
