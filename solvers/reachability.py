"""The reachability bound: `average` on a DAG whose paths can be listed.

A path gains greedy visits only while it leads. So give each path a *level* of such visits, 0 at
first, and raise it until the path provably cannot lead at that level while every other keeps
within its own. No run can then pass any level, since some path would have to be the first. The
bound is the worst path that can lead, within the levels, once all episodes are spent.
"""

from typing import NamedTuple

import numpy as np

from ..models.problem import Problem
from ..models.traffic import mean_visits, path_chances, traffic
from ..models.types import Flags, Floats
from .backend import Backend
from .box import box_leaders, lists_paths
from .leading import LeadTest, Visits
from .ranges import epsilon_range, reward_range

_LEVELS = np.append(0.0, 2.0 ** np.arange(-6, 0.1, 0.5))
"""As fractions of the most greedy visits that a run can have."""
_NODES = 400
_WORK = 1.2e6
"""LPs × their biases, after which no question gets more than one LP."""
_MAX_BIASES = 6000
_MAX_STEPS = 6000
_STRIDES = 2500
"""A replay moves by one episode, or by at most this fraction of the run."""


class Walks(NamedTuple):
    """At any time after the warm start, the walks of the paths are a multiple of `base + y`.

    y sums to at most `most`, and at the end to within `final`. An entry gains at most `step` in a
    greedy episode, and at most the (K,) `idle` in all the others together.
    """

    base: Floats
    idle: Floats
    step: float
    most: float
    final: tuple[float, float]


def reachability_applies(problem: Problem) -> bool:
    """It needs each estimate to be a plain mean from the end of the warm start on."""
    scenario = problem.scenario
    if scenario.learner != "average" or scenario.explore not in ("path", "step"):
        return False
    if scenario.budget == "step" or not lists_paths(problem):
        return False
    visited = scenario.warm * mean_visits(traffic(problem, None, 1.0)).min() >= 1
    return bool(visited) and problem.paths.steps.size <= _MAX_STEPS


def reachability_bound(problem: Problem, backend: Backend, reached: float) -> float | None:
    """The bound, or None if its LP is too large. Damage up to `reached` is taken as possible."""
    walks, damages = _walks(problem), problem.optimum.value - problem.paths.values
    leaders = box_leaders(problem, reward_range(problem))
    greedy = np.flatnonzero(leaders | (walks.idle > 0))
    size = (len(greedy) + 1) * problem.environment.n_edges
    if size > _MAX_BIASES:
        return None
    search = _Levels(LeadTest(problem, walks.base, greedy, backend), walks, _WORK / size)
    search.settle(leaders, np.argsort(damages, kind="stable").tolist())
    possible = [k for k in np.argsort(-damages, kind="stable").tolist() if search.levels[k]]
    for path in possible[:-1]:
        if damages[path] <= reached + problem.tolerance or search.can_end(path):
            return float(damages[path])
    return float(damages[possible[-1]])


class _Levels:
    """Each path's place in `_LEVELS`."""

    def __init__(self, test: LeadTest, walks: Walks, solves: float) -> None:
        self._test, self._walks, self._solves = test, walks, solves
        self._heights = _LEVELS * walks.most + (_LEVELS > 0) * walks.step
        self.levels = np.zeros(len(walks.base), dtype=np.int64)

    def settle(self, leaders: Flags, order: list[int]) -> None:
        """Raise the levels until all hold. Examples are cheap, so proofs wait until none is left."""
        order, thorough = [path for path in order if leaders[path]], False
        while True:
            before = self.levels.copy()
            for path in order:
                self._lift(path, thorough)
            same = np.array_equal(before, self.levels)
            if same and thorough:
                return
            thorough = same

    def can_end(self, path: int) -> bool:
        """Whether the path may lead at the end of the run."""
        visits = Visits(self._ranges(), self._walks.final)
        return self._test.can_lead(path, visits, self._nodes()) is not False

    def _lift(self, path: int, thorough: bool) -> None:
        """Raise one path's level past each at which it leads or, if `thorough`, may lead."""
        walks, top = self._walks, len(_LEVELS) - 1
        alone = walks.most * (np.arange(len(self.levels)) == path)
        while (level := self.levels[path]) < top:
            if self._test.backend.clock.expired():
                self.levels[path] = top
            elif not thorough and self._test.leads_at(path, _LEVELS[level] * alone):
                self.levels[path] = top if self._test.leads_at(path, alone) else level + 1
            else:
                ranges = self._ranges()
                ranges[0, path] = _LEVELS[level] * walks.most
                nodes = self._nodes() if thorough else 3
                leads = self._test.can_lead(path, Visits(ranges, (0.0, walks.most)), nodes)
                if leads is False or (leads is None and not thorough):
                    return
                self.levels[path] += 1 if leads else 2 - (level + 1 == top)

    def _ranges(self) -> Floats:
        most = self._heights[self.levels] + self._walks.idle
        return np.array([np.zeros_like(most), most])

    def _nodes(self) -> int:
        return int(np.clip(self._solves - self._test.solves, 1, _NODES))


def _walks(problem: Problem) -> Walks:
    scenario, count = problem.scenario, problem.paths.count
    highest = epsilon_range(problem, scenario.warm, scenario.total)[1]
    scale = count / scenario.warm
    if scenario.explore == "path" and highest <= 1 - 1 / count:
        # Exploring adds to every path alike, so it only changes the multiple.
        ends = np.linspace(scenario.warm, scenario.total, 81).astype(int)
        epsilons = [epsilon_range(problem, a, b) for a, b in zip(ends, ends[1:], strict=False)]
        explored = np.cumsum(np.diff(ends)[:, None] * epsilons, axis=0) / (count - 1)
        totals = np.maximum(ends[1:, None] / (1 / scale + explored) - count, 0.0)
        step = max(scale, (totals.max() + count) / _STRIDES)
        return Walks(np.ones(count), np.zeros(count), step, totals.max(), tuple(totals[-1, ::-1]))
    # A path that is not greedy is walked only by exploring, at one of its forks or as a whole.
    degree = np.append(problem.environment.degree[problem.environment.source], 1)
    forks = np.where(degree > 1, 1 / degree, 0.0)[problem.paths.steps].max(axis=1)
    chance = forks if scenario.explore == "step" else np.full(count, 1 / (count - 1))
    base, total = path_chances(problem, traffic(problem, None, 1.0)[0]), scenario.episodes * scale
    step = scale * max(1, scenario.total / _STRIDES)
    return Walks(count * base, total * highest * chance, step, total, (total, total))
