"""Whether a path can lead an `average` victim, given limits on how long others were greedy.

The question goes to `relaxation`. Halving the range of one bias and solving again forces its
corners to agree, so a search over ranges ends in a proof or in an example.
"""

from typing import NamedTuple

import numpy as np

from ...models.problem import Problem
from ...models.types import Floats, Ints
from ..backend import Backend, Status
from .relaxation import Relaxation, Solution, incidence

_TOLERANCE = 1e-7
"""The lack of budget, for each walk, that the solver's rounding could account for."""
_DEPTH = 20
"""A search that has this many halves waiting is too near an example to end in a proof."""


class Question(NamedTuple):
    """Can `target` lead after `base + y` walks, where y ≤ `caps` and sums to within `total`?"""

    target: int
    caps: Floats
    total: tuple[float, float]


class Stall(NamedTuple):
    """`path` led at an earlier moment, with a y of at least `least`. It has since gained at most
    `gain`, and the base has grown with all gains, by a mixture of the factors in `growth`."""

    path: int
    least: float
    gain: float
    growth: tuple[float, ...]


class Answer(NamedTuple):
    """`example` is a y at which the path leads. With neither, the question is open."""

    refuted: bool
    example: Floats | None = None


class LeadTest:
    """Answers questions on the paths of one problem, whose y sums to at most `most`."""

    def __init__(self, problem: Problem, base: Floats, most: float, backend: Backend) -> None:
        self._tolerance = _TOLERANCE * (base.sum() + most)
        self._problem, self._base, self._backend = problem, base, backend
        self._takes, self._paths = incidence(problem) > 0, np.eye(len(base))
        self._models: dict[tuple[int, bytes], Relaxation] = {}

    @property
    def work(self) -> int:
        return sum(model.work for model in self._models.values())

    def leads_at(self, target: int, extra: Floats) -> bool:
        """Whether the path can lead when y is the (K,) `extra`."""
        return self._holds([target], (self._base + extra)[None])

    def ask(self, question: Question, work: float, stall: Stall | None = None) -> Answer:
        """Search until the question is settled, or `work` is done."""
        target, caps, (lowest, highest) = question
        held, least = (stall.path, stall.least) if stall else (target, 0.0)
        span, greedy = max(highest - least, 1e-6), np.flatnonzero(caps > 0)
        start, gains = least * self._paths[held], span * self._paths[greedy]
        walks = self._base + start + np.vstack([0 * start, gains])[None]
        groups, leaders = np.arange(len(greedy) + 1), [target]
        shares = np.append(highest - lowest, (caps - start)[greedy]) / span
        weights = np.ones(len(groups))
        if stall:
            later = np.vstack([gains + factor * span * self._base for factor in stall.growth])
            totals = np.tile(walks[0, 1:], (len(stall.growth), 1))
            walks = np.hstack([np.vstack([walks, 0 * walks]), np.array([totals - later, later])])
            groups = np.append(groups, np.tile(groups[1:], len(stall.growth)))
            late = np.where(greedy == held, stall.gain / span, 1.0)
            weights, leaders = np.append(weights, np.tile(late, len(stall.growth))), [held, target]
        model = self._model(len(leaders), groups)
        model.pose(leaders, walks)
        model.allow(weights, shares)
        return self._branch(model, leaders, walks, self.work + work)

    def _branch(self, model: Relaxation, leaders: list[int], walks: Floats, stop: float) -> Answer:
        pending = [self._ranges(leaders)]
        while pending:
            found = model.solve(ranges := pending.pop())
            if isinstance(found, Solution):
                mixture = found.weights @ walks
                if self._holds(leaders, mixture):
                    return Answer(False, mixture.sum(axis=0) - self._base)
                pending += _halves(ranges, found)
            elif found is not Status.INFEASIBLE:
                return Answer(False)
            if pending and (self.work >= stop or len(pending) > _DEPTH):
                return Answer(False)
        return Answer(True)

    def _holds(self, leaders: list[int], walks: Floats) -> bool:
        model = self._model(len(leaders), np.zeros(1, dtype=np.int64))
        model.pose(leaders, walks[:, None])
        return isinstance(model.solve(self._ranges(leaders)), Solution)

    def _model(self, moments: int, groups: Ints) -> Relaxation:
        if (key := (moments, groups.tobytes())) not in self._models:
            self._models[key] = Relaxation(
                self._problem, moments, groups, self._tolerance, self._backend
            )
        return self._models[key]

    def _ranges(self, leaders: list[int]) -> Floats:
        """A lone leader gains nothing from raising others' edges or, with no discount, from
        lowering its own."""
        on = self._takes[leaders] | (len(leaders) > 1)
        rises = on & (len(leaders) == 1) & (self._problem.environment.discount == 1)
        return np.array([rises - 1.0, on * 1.0]) * self._problem.corruptible


def _halves(ranges: Floats, found: Solution) -> tuple[Floats, Floats]:
    """Split the range of one bias, which is both wide and far from true."""
    score, used = found.errors * (ranges[1] - ranges[0]), found.weights > 1e-7
    moment, edge = np.unravel_index(score.argmax(), score.shape)
    low, high = ranges[:, moment, edge]
    copies = found.biases[moment, used, edge] / found.weights[used]
    guard = 0.3 * (high - low)
    cut = np.clip((copies.min() + copies.max()) / 2, low + guard, high - guard)
    below, above = ranges.copy(), ranges.copy()
    below[1, moment, edge] = above[0, moment, edge] = cut
    return above, below
