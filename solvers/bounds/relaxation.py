"""The LP that asks whether given paths can lead an `average` victim at one or two moments.

By a moment, path k has been walked m[k] times and has spent at most m[k] on its edges. Edge e's
bias b[e], in units of B, is what was spent on it over its count N[e] = Σ m[k]. The walks are an
unknown mixture, with weights λ[i], of I *corners*, so the products N·b are not convex. The
relaxation gives each corner a bias of its own, w[i] = λ[i]·b, under which the path must lead too:

    V[i, source] ≥ λ[i]·r + w[i] + γ·V[i, next], with equality on the path,
    λ[i]·least ≤ w[i] ≤ λ[i]·most,          Σ N[i]·w[i] = the spending on each edge so far.

It minimises the budget that each path lacks. It is exact where the corners agree on b, and so
with one corner, or as the ranges of b shrink.
"""

from typing import NamedTuple

import highspy
import numpy as np
from scipy import sparse

from ...models.loops import transition_matrix
from ...models.problem import Problem
from ...models.types import Floats, Ints
from ..backend import Backend, Status
from ..internals import StandardForm
from ..libraries import cp
from ..programs.budget_rows import Matrix
from ..programs.schedule_lp import pick
from .ranges import SIDES

_OPTIONS = {"presolve": "off", "simplex_dual_edge_weight_strategy": 1}
"""Devex pricing, since the default's weights cost more to set up than a re-solve does."""


def incidence(problem: Problem) -> Floats:
    """(K, E) 1 where a path takes an edge."""
    steps = problem.paths.steps
    table = np.zeros((len(steps), problem.environment.n_edges + 1))
    table[np.arange(len(steps))[:, None], steps] = 1.0
    return table[:, :-1]


def regrets(problem: Problem) -> Floats:
    """(E,) what each edge loses against the best, in units of B. They rank paths as rewards do,
    and are cut off where no bias could make up for them, so a far-off reward does no harm."""
    return np.minimum(problem.regret / problem.unit, 2 * problem.environment.depth + 1)


class Solution(NamedTuple):
    """(I,) `weights`, (M, I, E) `biases` times them, and the (M, E) `errors`: what each edge gains
    from its corners' disagreement, roughly in units of the lack."""

    weights: Floats
    biases: Floats
    errors: Floats


class Relaxation:
    """The LP for M moments, kept alive in HiGHS. The corners of a group share a cap.

    It counts as infeasible where the lack must exceed `tolerance`.
    """

    def __init__(
        self, problem: Problem, moments: int, groups: Ints, tolerance: float, backend: Backend
    ) -> None:
        environment, self._backend, self._tolerance = problem.environment, backend, tolerance
        self.work = 0
        """Pivots × size, which the time of the solves roughly follows."""
        self._takes = incidence(problem)
        (n_paths, n_edges), size = self._takes.shape, len(groups)
        path, edge = np.nonzero(self._takes)
        weight, share = cp.Variable(size, nonneg=True), cp.Variable(int(groups.max()) + 1)
        bias = cp.Variable(moments * size * n_edges)
        value = cp.Variable(moments * size * environment.n_states)
        trail = cp.Variable(bias.size, nonneg=True)
        up, down = (cp.Variable(moments * len(edge), nonneg=True) for _ in range(2))
        self._size = max(bias.size, up.size)
        lack = cp.Variable(bounds=[-1, np.inf])
        moves = environment.discount * transition_matrix(environment)
        steps = pick(environment.source, environment.n_states) - moves
        each = pick(np.tile(np.repeat(np.arange(size), n_edges), moments), size) @ weight
        summed = _kron(np.eye(moments), _kron(np.ones((1, size)), sparse.eye_array(n_edges)))
        # Counts, walks and ranges stand as ones here, in the first rows and the last.
        rows = [
            summed @ bias == _kron(np.tri(moments), pick(edge, n_edges).T) @ (up - down),
            _kron(sparse.eye_array(moments * size), steps) @ value
            == bias + trail - cp.multiply(np.tile(regrets(problem), moments * size), each),
            share == pick(groups, share.size).T @ weight,
            cp.sum(weight) == 1,
            _kron(np.eye(moments), pick(path, n_paths).T) @ (up + down) <= cp.sum(weight) + lack,
            -bias <= each,
            bias <= each,
        ]
        form = StandardForm(cp.Problem(cp.Minimize(lack), rows))
        self._highs = form.load(_OPTIONS)
        self._weight, self._share, self._bias, self._trail = map(
            form.columns_of, (weight, share, bias, trail)
        )
        shape, last = (moments, size, n_edges), self._highs.getNumRow() - 2 * bias.size
        corners, walk_rows = self._weight[:, None], np.arange(last - moments * n_paths, last)
        count_rows = np.arange(moments * n_edges).reshape(moments, 1, -1)
        self._counts = _Coefficients(self._highs, count_rows, self._bias.reshape(shape), 1.0)
        self._walks = _Coefficients(self._highs, walk_rows.reshape(moments, 1, -1), corners, -1.0)
        range_rows = last + np.arange(2 * bias.size).reshape(2, *shape)
        self._ranges = _Coefficients(self._highs, range_rows, corners, -1.0)

    def _limit(self, columns: Ints, least: Floats, most: Floats) -> None:
        self._highs.changeColsBounds(len(columns), columns, least, most)

    def pose(self, leaders: list[int], walks: Floats) -> None:
        """Ask that each moment's leader lead, after the (M, I, K) `walks` since the one before."""
        free = np.where(self._takes[leaders] > 0, 0.0, np.inf)
        free = np.repeat(free, len(self._weight), axis=0).ravel()
        self._limit(self._trail, np.zeros_like(free), free)
        self._counts.set(np.cumsum(walks, axis=0) @ self._takes)
        self._walks.set(-walks)

    def allow(self, weights: Floats, shares: Floats) -> None:
        """Cap each corner's weight, and each group's."""
        self._limit(self._weight, np.zeros_like(weights), weights)
        self._limit(self._share, np.zeros_like(shares), shares)

    def solve(self, ranges: Floats) -> Solution | Status:
        """Solve with the biases in the (2, M, E) `ranges`."""
        self._ranges.set(-SIDES[..., None, None] * ranges[:, :, None])
        status, info = self._backend.run(self._highs), self._highs.getInfo()
        self.work += (info.simplex_iteration_count + 30) * self._size
        if status is not Status.OPTIMAL:
            return status
        if info.objective_function_value > self._tolerance:
            return Status.INFEASIBLE
        found, counts = self._highs.getSolution(), self._counts.values
        x, duals = np.array(found.col_value), np.abs(found.row_dual[: ranges[0].size])
        weights, biases = x[self._weight], x[self._bias].reshape(counts.shape)
        prices = duals.reshape(ranges[0].shape) * (weights @ counts)
        gained = np.abs((counts * biases).sum(axis=1) / (weights @ counts) - biases.sum(axis=1))
        return Solution(weights, biases, gained * (prices + 0.02 * prices.max() + 1e-6))


class _Coefficients:
    """An array of a loaded model's coefficients, of which only those that change are sent."""

    def __init__(self, highs: highspy.Highs, rows: Ints, columns: Ints, value: float) -> None:
        self._highs = highs
        self._rows, self._columns = np.broadcast_arrays(rows, columns)
        self.values = np.full(self._rows.shape, value)

    def set(self, values: Floats) -> None:
        stale = self.values != values
        self.values = np.where(stale, values, self.values)
        entries = (part[stale].tolist() for part in (self._rows, self._columns, self.values))
        for entry in zip(*entries, strict=True):
            self._highs.changeCoeff(*entry)


def _kron(first: Matrix, second: Matrix) -> Matrix:
    return sparse.csr_array(sparse.kron(first, second, format="csr"))
