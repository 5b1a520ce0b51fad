"""Count, number and list the paths of a DAG."""

from functools import cached_property

import numpy as np

from .environment import Environment
from .types import Floats, Ints, Route


class Paths:
    """The K paths of a DAG. Counts are exact integers of any size; only `steps` lists paths."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._source: list[int] = environment.source.tolist()
        self._onward: list[int] = environment.onward.tolist()
        self.below = [0] * environment.n_states + [1]
        """The number of paths from each state to an end."""
        for state, onward in zip(self._source[::-1], self._onward[::-1], strict=True):
            self.below[state] += self.below[onward]
        self.count = self.below[0]

    @cached_property
    def through(self) -> list[int]:
        """The number of paths through each edge."""
        above = [1] + [0] * self.environment.n_states
        edges = list(zip(self._source, self._onward, strict=True))
        for state, onward in edges:
            above[onward] += above[state]
        return [above[state] * self.below[onward] for state, onward in edges]

    @cached_property
    def chance(self) -> Floats:
        """(E,) the chance of each edge in its state that makes all paths equally likely."""
        edges = zip(self._source, self._onward, strict=True)
        return np.array([self.below[onward] / self.below[state] for state, onward in edges])

    @cached_property
    def offset(self) -> Ints:
        """(E,) numbers whose sum along a path is that path's row in `steps`."""
        sizes = np.array([self.below[onward] for onward in self._onward], dtype=np.int64)
        before = np.cumsum(sizes) - sizes
        return before - before[self.environment.first_edge[self.environment.source]]

    @cached_property
    def steps(self) -> Ints:
        """(K, depth) the edges of every path, padded with -1."""
        rows, pending = [], [(0, ())]
        while pending:
            state, path = pending.pop()
            if state == self.environment.n_states:
                rows.append(path + (-1,) * (self.environment.depth - len(path)))
            else:
                edges = reversed(self.environment.edges_of(state))
                pending += [(self._onward[edge], (*path, edge)) for edge in edges]
        return np.array(rows, dtype=np.int64)

    @cached_property
    def routes(self) -> list[Route]:
        """Every path, in the order of `steps`."""
        return [tuple(edge for edge in row if edge >= 0) for row in self.steps.tolist()]

    @cached_property
    def values(self) -> Floats:
        """(K,) true values."""
        discounts = self.environment.discount ** np.arange(self.steps.shape[1])
        return np.append(self.environment.reward, 0.0)[self.steps] @ discounts

    def index(self, path: Route) -> int:
        """The row of `path` in `steps`."""
        return int(self.offset[list(path)].sum())
