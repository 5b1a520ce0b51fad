"""Enclose many draws of a victim's luck, on all cores."""

from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ...models import sizes
from ...models.clock import Clock
from ...models.compiled import graph_of
from ...models.errors import OutOfTime
from ...models.problem import Problem
from ...models.types import Flags, Floats, Ints
from ..batches import batch_size, in_batches
from ..draws import stream_key
from ..exploration import victim_rules_of
from ..trials import trial_cost, worst_cost
from .boxes import new_cases
from .episodes import Threat, new_scratch
from .training import enclose

_BRIEFER, _GROWTH = 4, 2
"""Most searches stop early, and after dear draws. So batches are four times shorter than the
simulator's, and at most half as long as all before them."""
_ROUNDING = 1e-12
"""Relative to the largest value: more than the simulator's own room for a tie."""
_PLANNING = 1e-8
"""The same for `average` with loops, whose values are iterated to ten digits."""


class Enclosed(NamedTuple):
    """For T draws: the (T, C, E) edges that can be `greedy` when judged, the (T,) `work` of each,
    and the last one's (2, E) `ranges` of the estimates."""

    greedy: Flags
    work: Floats
    ranges: Floats


def threat_of(problem: Problem, seed: int, stream: int) -> Threat:
    environment, scenario = problem.environment, problem.scenario
    return Threat(
        graph_of(environment),
        victim_rules_of(problem)._replace(update=scenario.update),
        environment.start,
        scenario.p,
        problem.budget.largest_shifts * problem.corruptible,
        problem.judged,
        environment.truncates,
        stream_key(seed, stream),
        np.zeros(1, dtype=bool),
    )


def enclosed(problem: Problem, threat: Threat, draws: Ints) -> Enclosed:
    """Raises `OutOfTime` if it is told to halt."""
    environment, scenario = problem.environment, problem.scenario
    iterated = scenario.update.averages and not environment.acyclic
    size = np.abs(problem.optimum.values).max() + scenario.delta + scenario.noise
    cases = new_cases(
        environment, size * (_PLANNING / (1 - environment.discount) if iterated else _ROUNDING)
    )
    greedy = np.zeros((len(draws), len(problem.judged), environment.n_edges), dtype=bool)
    ranges, work = np.zeros((2, environment.n_edges)), np.zeros(len(draws))
    if not enclose(threat, cases, new_scratch(environment), draws, greedy, work, ranges):
        raise OutOfTime
    return Enclosed(greedy, sizes.STEP_WORK * (draw_cost(problem) + work), ranges)


def draw_cost(problem: Problem) -> float:
    """About the work of one draw while the greedy path is certain, in simulated steps."""
    environment, scenario = problem.environment, problem.scenario
    looks = scenario.length * environment.n_states * (not environment.truncates)
    return 4 * trial_cost(problem) + looks / 8


def greedy_sets(
    problem: Problem, draws: Ints, seed: int, stream: int, clock: Clock
) -> Generator[tuple[Flags, float]]:
    """For each of `draws` in turn, until the time ends: its greedy edges, and its work."""
    threat, cuts = threat_of(problem, seed, stream), [0]
    size = batch_size(_BRIEFER * draw_cost(problem), len(draws))
    while cuts[-1] < len(draws):
        cuts.append(cuts[-1] + min(size, 1 + cuts[-1] // _GROWTH))

    def batch(place: int) -> Enclosed:
        return enclosed(problem, threat, draws[cuts[place] : cuts[place + 1]])

    with closing(
        in_batches(
            batch,
            range(len(cuts) - 1),
            worst_cost(problem, draw_cost(problem)) * size,
            threat.halt,
            clock,
            optional=True,
        )
    ) as batches:
        for found in batches:
            yield from zip(found.greedy, found.work.tolist(), strict=True)
