"""Whether a path can lead an `average` victim's estimates, given limits on who was greedy before.

Path k has been walked m[k] = base[k] + y[k] times, with y unknown. It has spent at most m[k] on
its edges, and edge e's bias b[e], in units of B, is what was spent on it over its count
N[e] = Σ m[k]. The products y[k]·b[e] make this nonconvex. The relaxation gives the base and each
y[k] a weight λ[i] and a bias of its own, w[i] = λ[i]·b, under which the path must lead too:

    V[i, source] ≥ λ[i]·r + w[i] + γ·V[i, next], with equality on the path,
    λ[i]·least ≤ w[i] ≤ λ[i]·most,          Σ N[i]·w[i] = the spending on each edge.

It minimises the budget that each path lacks. Halving the range of one bias and solving again
forces the w[i] to agree, so a search over ranges ends in a proof or in an example.
"""

import heapq
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..models.problem import Problem
from ..models.types import Floats, Ints
from ..models.values import transition_matrix
from .backend import Backend, Status, load_highs
from .budgets import Matrix
from .ranges import SIDES
from .schedule import pick

_TOLERANCE = 1e-7
"""The lack of budget, for each visit, that the solver's rounding could account for."""


def incidence(problem: Problem) -> Floats:
    """(K, E) 1 where a path takes an edge."""
    steps = problem.paths.steps
    table = np.zeros((len(steps), problem.environment.n_edges + 1))
    table[np.arange(len(steps))[:, None], steps] = 1.0
    return table[:, :-1]


def regrets(problem: Problem) -> Floats:
    """(E,) what each edge loses against the best, in units of B. They rank paths as rewards do,
    and are cut off where no bias could make up for them, so a far-off reward does no harm."""
    environment, optimum = problem.environment, problem.optimum
    losses = (optimum.values[environment.source] - optimum.q) / problem.unit
    return np.minimum(losses, 2 * environment.depth + 1)


class Visits(NamedTuple):
    """Limits on y: the (2, K) range of `each` entry, and the range of their `total`."""

    each: Floats
    total: tuple[float, float]


class _Solution(NamedTuple):
    lack: float
    weights: Floats
    biases: Floats
    prices: Floats


class _Relaxation:
    """The LP for (I, K) `walks`, kept alive in HiGHS. Row 0 is the base, whose weight is 1."""

    def __init__(self, problem: Problem, walks: Floats, backend: Backend) -> None:
        environment, self._backend = problem.environment, backend
        self._takes = incidence(problem)
        self._counts = walks @ self._takes
        size, n_edges = self._counts.shape
        path, edge = np.nonzero(self._takes)
        weight, total = cp.Variable(size, nonneg=True), cp.Variable()
        bias, value = cp.Variable(size * n_edges), cp.Variable(size * environment.n_states)
        trail = cp.Variable(size * n_edges, nonneg=True)
        up, down = (cp.Variable(len(edge), nonneg=True) for _ in range(2))
        lack = cp.Variable(bounds=[-1, np.inf])
        moves = environment.discount * transition_matrix(environment)
        steps = pick(environment.source, environment.n_states) - moves
        each = pick(np.repeat(np.arange(size), n_edges), size) @ weight
        summed: Matrix = sparse.hstack([sparse.diags_array(row) for row in self._counts])
        rows = [
            summed @ bias == pick(edge, n_edges).T @ (up - down),
            sparse.kron(sparse.eye_array(size), steps) @ value
            == bias + trail - cp.multiply(np.tile(regrets(problem), size), each),
            total == cp.sum(weight) - 1,
            pick(path, len(self._takes)).T @ (up + down) <= walks.T @ weight + lack,
            -bias <= each,
            bias <= each,
        ]
        data = cp.Problem(cp.Minimize(lack), rows).get_problem_data(cp.HIGHS)[0]
        assert data is not None
        self._highs = load_highs(data, {"presolve": "off"})
        offsets = data[cp.settings.PARAM_PROB].var_id_to_col
        self._weight, self._total, self._bias, self._trail = (
            offsets[v.id] + np.arange(v.size, dtype=np.int32) for v in (weight, total, bias, trail)
        )
        self._first_range_row = self._highs.getNumRow() - 2 * bias.size
        self._ranges = np.tile(SIDES[:, None], (1, size, n_edges))
        self._used = np.ones(size, dtype=bool)
        self._limit(self._weight[:1], np.ones((2, 1)))

    def _limit(self, columns: Ints, ranges: Floats) -> None:
        self._highs.changeColsBounds(len(columns), columns, *np.ascontiguousarray(ranges))

    def aim(self, target: int) -> None:
        """Ask that the path in row `target` lead."""
        free = np.tile(np.where(self._takes[target] > 0, 0.0, np.inf), len(self._weight))
        self._limit(self._trail, np.array([np.zeros_like(free), free]))

    def allow(self, each: Floats, total: tuple[float, float]) -> None:
        """Set the (2, I - 1) range of the other weights, and that of their sum."""
        self._limit(self._weight[1:], each)
        self._limit(self._total, np.array(total)[:, None])
        self._used[1:] = each[1] > 0

    def rebase(self, walks: Floats) -> None:
        """Give the base the (K,) `walks`."""
        self._counts[0] = walks @ self._takes
        for edge, count in enumerate(self._counts[0].tolist()):
            self._highs.changeCoeff(edge, self._bias[edge], count)
        for row, count in enumerate(walks.tolist(), self._first_range_row - len(walks)):
            self._highs.changeCoeff(row, self._weight[0], -count)

    def solve(self, ranges: Floats) -> _Solution | Status:
        """Solve with the biases in the (2, E) `ranges`."""
        stale = (self._ranges != ranges[:, None]) & self._used[:, None]
        self._ranges = np.where(stale, ranges[:, None], self._ranges)
        rows = self._first_range_row + np.flatnonzero(stale)
        factors = (-SIDES[:, None] * self._ranges)[stale]
        for entry in zip(rows, self._weight[stale.nonzero()[1]], factors, strict=True):
            self._highs.changeCoeff(*entry)
        if (status := self._backend.run(self._highs)) is not Status.OPTIMAL:
            return status
        found = self._highs.getSolution()
        x, duals = np.array(found.col_value), np.abs(found.row_dual[: ranges.shape[1]])
        weights, biases = x[self._weight], x[self._bias].reshape(self._counts.shape)
        prices = duals * (weights @ self._counts)
        return _Solution(self._highs.getObjectiveValue(), weights, biases, prices)


@dataclass
class LeadTest:
    """Answers for the paths of one problem. Only the paths in `greedy` can have y above 0."""

    problem: Problem
    base: Floats
    greedy: Ints
    backend: Backend
    solves: int = 0

    def __post_init__(self) -> None:
        walks = np.vstack([self.base, np.eye(len(self.base))[self.greedy]])
        self._relaxed = _Relaxation(self.problem, walks, self.backend)
        self._exact = _Relaxation(self.problem, walks[:1], self.backend)
        self._takes = incidence(self.problem) > 0

    def _ranges(self, target: int) -> Floats:
        """Raising an edge off the path never helps. With no discount, nor does lowering one on it."""
        on = self._takes[target]
        least = np.where(on & (self.problem.environment.discount == 1), 0.0, -1.0)
        return np.array([least, on * 1.0]) * self.problem.corruptible

    def leads_at(self, target: int, extra: Floats) -> bool:
        """Whether the path can lead when y is the (K,) `extra`."""
        self._exact.aim(target)
        self._exact.rebase(self.base + extra)
        found = self._exact.solve(self._ranges(target))
        return isinstance(found, _Solution) and found.lack <= _TOLERANCE * (10 + extra.sum())

    def can_lead(self, target: int, visits: Visits, nodes: int) -> bool | None:
        """Whether the path can lead for some y, or None if `nodes` LPs do not settle it."""
        self._relaxed.aim(target)
        self._relaxed.allow(visits.each[:, self.greedy], visits.total)
        order = itertools.count()
        pending = [(0.0, next(order), self._ranges(target))]
        for _ in range(nodes):
            ranges = heapq.heappop(pending)[2]
            found = self._relaxed.solve(ranges)
            self.solves += 1
            if isinstance(found, Status):
                if found is not Status.INFEASIBLE:
                    return None
            elif found.lack <= _TOLERANCE * (10 + visits.total[1]):
                extra = np.bincount(self.greedy, found.weights[1:], len(self.base))
                if self.leads_at(target, np.maximum(extra, 0.0)):
                    return True
                for half in _halves(ranges, found):
                    heapq.heappush(pending, (found.lack, next(order), half))
            if not pending:
                return False
        return None


def _halves(ranges: Floats, found: _Solution) -> tuple[Floats, Floats]:
    """Split the range of the edge whose copies disagree most, weighted by its price."""
    used = found.weights > 1e-6
    biases = found.biases[used] / found.weights[used, None]
    least, most = biases.min(axis=0), biases.max(axis=0)
    edge = np.argmax((most - least) * (found.prices + 0.05 * found.prices.max() + 1e-6))
    low, high = ranges[:, edge]
    guard = 0.15 * (high - low)
    below, above = ranges.copy(), ranges.copy()
    below[1, edge] = above[0, edge] = np.clip(
        (least[edge] + most[edge]) / 2, low + guard, high - guard
    )
    return above, below
