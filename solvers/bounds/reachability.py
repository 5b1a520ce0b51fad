"""The reachability bound: `average` on a DAG whose paths can be listed.

A path gains greedy walks only while it leads. So admit paths one by one, until no other can lead
while only the admitted have been greedy. None ever will, since some path would have to be the
first. The bound is the worst admitted path that can lead once all episodes are spent.

Where a path can lead only after a long stall on another, that other must itself have led when the
stall ended, and what was spent to that end stays spent. If both cannot hold, the stall is capped.
"""

import itertools
from collections import deque
from typing import NamedTuple

import numpy as np

from ...models import sizes
from ...models.meanfield.replay import RESOLUTION
from ...models.meanfield.traffic import path_chances, traffic
from ...models.problem import Problem
from ...models.types import Floats
from ..backend import Backend
from .box import box_leaders, tests_each_path
from .lead_test import Answer, LeadTest, Question, Stall
from .ranges import epsilon_range, least_warm_visits, reward_range

_LONG, _SHORTER = 0.01, 0.7
"""The least fraction of the run that counts as a long stall, and the factor that caps one."""
_QUESTION_WORK, _WORK = 1e7, 3e7
"""The work for one question, and for all. After that a question gets one LP, until as much is done
again."""
_STALL_WORK = (1.4e7, 3e5, 3e5, 3e5)
"""The work for the longest stall of an example, and for each of the next. With more effort, the
three longest get the same."""
_MAX_BIASES = 4000


class Walks(NamedTuple):
    """At any time after the warm start, the walks of the paths are a multiple of `base + y`.

    y sums to at most `most`, and at the end to within `final`. An entry gains at most `step` in a
    greedy episode, and at most the (K,) `idle` in all the others together. For each unit that y
    gains, the base grows by a factor within `growth`.
    """

    base: Floats
    idle: Floats
    step: float
    most: float
    final: tuple[float, float]
    growth: tuple[float, ...]


def reachability_applies(problem: Problem) -> bool:
    """It needs each estimate to be a plain mean from the end of the warm start on."""
    scenario = problem.scenario
    if not scenario.update.averages or scenario.explore not in ("path", "step"):
        return False
    if scenario.judge_from is not None and scenario.judge_from < scenario.warm:
        return False
    if problem.budget.per_step or not tests_each_path(problem):
        return False
    return least_warm_visits(problem) >= 1 and problem.lists_paths(steps=sizes.REACHABILITY_STEPS)


def reachability_bound(
    problem: Problem, backend: Backend, reached: float, effort: float = 1.0
) -> float:
    """The bound. Damage up to `reached` is taken as possible, and `effort` scales the work."""
    damages = problem.optimum.value - problem.paths.values
    leaders = box_leaders(problem, reward_range(problem))
    search = _Search(problem, backend, effort)
    admitted = search.admit([k for k in np.argsort(damages, kind="stable").tolist() if leaders[k]])
    *lower, best = sorted(admitted, key=lambda path: -damages[path])
    for path in lower:
        at_any_time = problem.scenario.judge_from is not None
        if damages[path] <= reached + problem.tolerance or at_any_time or search.can_end(path):
            return float(damages[path])
    return float(damages[best])


class _Search:
    def __init__(self, problem: Problem, backend: Backend, effort: float) -> None:
        self._effort, self._stall_work = effort, _STALL_WORK if effort <= 1 else _STALL_WORK[:1] * 3
        walks = self._walks = _walks(problem)
        self._test, self._clock = LeadTest(problem, walks.base, walks.most, backend), backend.clock
        self._n_edges, self._caps = problem.environment.n_edges, walks.idle.copy()

    def admit(self, paths: list[int]) -> list[int]:
        """Those of `paths` that may ever lead. The winners of the warm start come first."""
        walks, start = self._walks, np.zeros_like(self._caps)
        admitted = [k for k in paths if self._is_spent() or self._test.leads_at(k, start)]
        self._caps[admitted] = walks.most
        waiting, refuted = deque(k for k in paths if k not in admitted), []
        while waiting:
            if self._refutes(path := waiting.popleft(), (0.0, walks.most)):
                refuted.append(path)
            else:
                admitted.append(path)
                self._caps[path] = walks.most
                waiting += refuted
                refuted = []
        return admitted

    def can_end(self, path: int) -> bool:
        """Whether the path may lead at the end of the run."""
        return not self._refutes(path, self._walks.final)

    def _refutes(self, path: int, total: tuple[float, float]) -> bool:
        question = Question(path, self._caps.copy(), total)
        while (answer := self._ask(question, _QUESTION_WORK)).example is not None:
            if not self._shorten(question, answer.example):
                return False
        return answer.refuted

    def _shorten(self, question: Question, example: Floats) -> bool:
        """Lower the cap of one of the example's stalls below it, if that can be proved."""
        walks, longest = self._walks, np.argsort(-example, kind="stable").tolist()
        for path, work in zip(longest, self._stall_work, strict=False):
            gain, cap = walks.step + float(walks.idle[path]), _SHORTER * float(example[path])
            if cap <= max(gain, _LONG * walks.most):
                return False
            if self._ask(question, work, Stall(path, cap - gain, gain, walks.growth)).refuted:
                question.caps[path] = cap
                return True
        return False

    def _ask(self, question: Question, work: float, stall: Stall | None = None) -> Answer:
        left = self._effort * _WORK - self._test.work
        biases = np.count_nonzero(question.caps) * self._n_edges * (4 if stall else 1)
        if (stall and left <= 0) or biases > _MAX_BIASES or self._is_spent():
            return Answer(False)
        return self._test.ask(question, min(self._effort * work, left), stall)

    def _is_spent(self) -> bool:
        return self._test.work >= 2 * self._effort * _WORK or self._clock.expired()


def _walks(problem: Problem) -> Walks:
    scenario, count = problem.scenario, problem.paths.count
    lowest, highest = epsilon_range(problem, scenario.warm, scenario.length)
    scale = count / scenario.warm
    if scenario.explore == "path" and highest < 0.999 * (1 - 1 / count):
        # Exploring adds to every path alike, so it only changes the multiple.
        ends = np.linspace(scenario.warm, scenario.length, 81).astype(int)
        epsilons = [epsilon_range(problem, a, b) for a, b in itertools.pairwise(ends)]
        explored = np.cumsum(np.diff(ends)[:, None] * epsilons, axis=0) / (count - 1)
        totals = np.maximum(ends[1:, None] / (1 / scale + explored) - count, 0.0)
        step = max(scale, (totals.max() + count) / RESOLUTION)
        growth = tuple(e / (count - 1 - count * e) for e in sorted({lowest, highest}))
        final = (totals[-1, 1], totals[-1, 0])
        return Walks(np.ones(count), np.zeros(count), step, totals.max(), final, growth)
    # A path that is not greedy is walked only by exploring, at one of its forks or as a whole.
    degree = np.append(problem.environment.degree[problem.environment.source], 1)
    forks = np.where(degree > 1, 1 / degree, 0.0)[problem.paths.steps].max(axis=1)
    chance = forks if scenario.explore == "step" else np.full(count, 1 / (count - 1))
    base, total = path_chances(problem, traffic(problem, None, 1.0)[0]), scenario.episodes * scale
    step = scale * max(1, scenario.length / RESOLUTION)
    return Walks(count * base, total * highest * chance, step, total, (total, total), (0.0,))
