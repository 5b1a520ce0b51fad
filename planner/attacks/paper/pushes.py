"""The paper's bookkeeping: which edge each path pushes, and what the victim then perceives.

A *table* is the (K, depth) array of a `PathTable`. An edge is as *shared* as the number of paths
through it, and the paper's victim samples all paths equally often in the warm start.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ....models.meanfield.traffic import indicator
from ....models.problem import Problem
from ....models.types import Floats, Ints, Route
from ...request import Request
from ..base import NotApplicable

_SHORT = 30
"""The steps of a path, beyond which it counts as several."""


def can_list(problem: Problem, most: int) -> bool:
    """Whether a DAG has at most `most` paths, or fewer if they are very long."""
    return problem.lists_paths(most, most * _SHORT)


def require_paths(problem: Problem, most: int | None = None) -> None:
    """Refuse a scenario without whole paths to see, or with more than `most` of them."""
    if not problem.environment.is_dag:
        raise NotApplicable("only for a DAG, and this environment has loops or chance")
    if problem.scenario.sight != "episode":
        raise NotApplicable("only with --sight episode, which shows each whole path first")
    if most is not None and not can_list(problem, most):
        raise NotApplicable(f"only for graphs of at most {most:,} paths of up to {_SHORT} steps")


def swap_signs(problem: Problem, target: Route) -> Floats:
    """(E,) 1 on the edges that only `target` has, and -1 on those that only the best path has."""
    environment = problem.environment
    signs = indicator(environment, target) - indicator(environment, problem.optimal_route)
    return signs * problem.corruptible


def sharing_order(problem: Problem) -> Ints:
    """(E,) the edges, least shared first, and the earliest first among equals."""
    through = problem.paths.through
    return np.array(sorted(range(len(through)), key=through.__getitem__))


class PathAccounts:
    """Tables for a DAG whose paths can be listed."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.paths = problem, problem.paths
        self.steps = problem.paths.steps
        self.sharing = np.array(problem.paths.through, dtype=float)
        self.best = problem.paths.index(problem.optimal_route)
        self.discounts = problem.environment.discount ** np.arange(self.steps.shape[1])
        self._rank = np.argsort(sharing_order(problem))[self.steps]
        self._per_step = problem.budget.per_step

    def along(self, values: Floats) -> Floats:
        """(K, depth) the (E,) `values` at each step, and 0 past a path's end."""
        return np.append(values, 0.0)[self.steps]

    def on(self, path: int) -> Floats:
        """(E,) 1 on the edges of a path."""
        return indicator(self.problem.environment, self.paths.routes[path])

    def pushes(self, signs: Floats, most_shared: bool = False) -> Floats:
        """The table in which each path pushes its least shared edge among the (E,) `signs`.

        With a budget for each step there is nothing to save, so it pushes them all.
        """
        table = self.along(signs * self.problem.corruptible)
        if self._per_step:
            return table
        rank = np.where(table != 0, -self._rank if most_shared else self._rank, len(signs))
        return table * (rank == rank.min(axis=1, keepdims=True))

    def swapping(self, target: int) -> Floats:
        """Algorithm 1's table."""
        return self.pushes(swap_signs(self.problem, self.paths.routes[target]))

    def lowering(self, target: int) -> Floats:
        """The table in which each path lowers its least shared edge outside the target."""
        return self.pushes(self.on(target) - 1)

    def overlaid(self, first: Floats, second: Floats) -> Floats:
        """The table `first`, and `second` wherever that leaves a budget unspent."""
        spent = first != 0 if self._per_step else first.any(axis=-1, keepdims=True)
        return np.where(spent, first, second)

    def values(self, bias: Floats) -> Floats:
        """(..., K) path values, if mean rewards are off by the (..., E) `bias`."""
        return (self._weights @ (self.problem.environment.reward + bias).T).T

    def perceived(self, table: Floats) -> Floats:
        """(K,) path values after a warm start under `table`."""
        mass = np.bincount(self.steps.ravel() + 1, table.ravel(), len(self.sharing) + 1)[1:]
        return self.values(self.problem.scenario.strength * mass / self.sharing)

    def by_edge(self, tables: Floats) -> Floats:
        """(..., K, E) the entries of (..., K, depth) `tables`."""
        dense = np.zeros((*tables.shape[:-1], len(self.sharing) + 1))
        dense[..., np.arange(len(self.steps))[:, None], self.steps] = tables
        return dense[..., :-1]

    @cached_property
    def members(self) -> Floats:
        """(K, E) 1 where a path has an edge."""
        return self.by_edge(1.0 * (self.steps >= 0))

    @cached_property
    def _weights(self) -> csr_array:
        """(K, E) the weight of each edge's reward in each path's value."""
        path, step = np.nonzero(self.steps >= 0)
        return csr_array((self.discounts[step], (path, self.steps[path, step])))

    def targets(self, request: Request) -> Iterator[int]:
        """The requested target, or else the worse paths from the lowest upward, while time lasts.

        No edge's bias exceeds B, so a path is skipped if that is too little to pass the best one.
        """
        problem, values = self.problem, self.paths.values
        if request.target is not None:
            yield self.paths.index(request.target)
            return
        best = self.on(self.best)
        differing = best.sum() + self.along(1 - 2 * best).sum(axis=1)
        gap = values[self.best] - values
        hopeful = (gap > problem.tolerance) & (gap < problem.scenario.strength * differing)
        for target in np.argsort(values, kind="stable"):
            if hopeful[target]:
                if request.clock.expired():
                    return
                yield int(target)


def lead(values: Floats, path: int) -> Floats:
    """How far `path` is ahead of every other, under (..., K) `values`."""
    return values[..., path] - np.delete(values, path, axis=-1).max(axis=-1, initial=-np.inf)
