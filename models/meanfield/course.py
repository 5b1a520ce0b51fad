"""A Q-learner's run on a given schedule, as its departure from the unattacked run on that schedule.

With the greedy choices given, the visit rates are constants. Let Q⁰ be the run without an attack at
those rates, computed episode by episode. In units of B, write x = Q - Q⁰, u = V - V⁰ and
g = Q⁰ - V⁰. Over a block, `dynamics` gives

    x = keep · (x before) + gain · (c + γ · (a blend of u before and after)),   u = max (g + x).

The rewards have dropped out, so the error from the length of the blocks is in proportion to B,
however large the rewards are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..compiled import graph_of
from ..greedy import state_values
from ..plans.plan import idle_plan
from ..problem import Problem
from ..types import Floats, Ints, Route
from .dynamics import Trajectory, forecast, new_trajectory
from .grid import blind_episodes
from .replay import replay
from .traffic import Traffic, mean_visits, traffic

_FIRST_BLOCK = 1 / 32
"""The share of the warm start in its first block, whose error then has little weight."""
_FADING = 0.7
"""With a constant α, the blocks beside a switch last this many times 1/α episodes."""
_ANNEALING_BLOCKS = 8
"""The least number of blocks over which ε is annealed."""


class Stretch(NamedTuple):
    """From episode `begin` on, counted from the very first, `edges` are greedy."""

    begin: int
    edges: Route


@dataclass(frozen=True, eq=False)
class Course:
    """The warm start and then `stretches`, in J blocks that end at each of the rising `moments`.

    Each rise in `level` halves the blocks.
    """

    problem: Problem
    stretches: tuple[Stretch, ...]
    moments: tuple[int, ...]
    level: int = 0

    @cached_property
    def ends(self) -> Ints:
        """(J,) A switch follows a block of one episode, before which the old choice still leads."""
        last, begins = self.moments[-1], [stretch.begin for stretch in self.stretches]
        marks = {*self.moments, *begins, *(begin - 1 for begin in begins[1:])}
        if begins and last == self.problem.scenario.length:
            marks.add(last - 1)
        ends = [0, *self._cuts(sorted(marks - {0}))]
        for _ in range(self.level):
            ends = sorted({*ends, *((a + b) // 2 for a, b in pairwise(ends))})
        return np.array(ends[1:], dtype=np.int64)

    def _cuts(self, marks: list[int]) -> Iterator[int]:
        """Block ends through all `marks`, so close that no count much more than doubles."""
        scenario, now, counts = self.problem.scenario, 0, 0.0
        shortest = max(1.0, _FIRST_BLOCK * blind_episodes(self.problem))
        longest = max(
            1, scenario.episodes // _ANNEALING_BLOCKS if scenario.epsilon_slope else 10**9
        )
        for mark in marks:
            begin = now
            while now < mark:
                rates = mean_visits(self.traffic_between(now, now + 1))
                if scenario.alpha:
                    # Near a mark the greedy edges answer quickly, and far from it only slow ones.
                    length = max(_FADING / scenario.alpha, min(now - begin, (mark - now) / 2))
                else:
                    doubling = np.maximum(counts, shortest * rates)[rates > 0] / rates[rates > 0]
                    length = doubling.min()
                length = min(length, longest)
                length = mark - now if mark - now < 1.3 * length else max(1, round(length))
                now, counts = now + length, counts + length * rates
                yield now

    def greedy_in(self, episode: int) -> Route:
        """The edges that are greedy in an episode; none in the warm start."""
        return next((s.edges for s in reversed(self.stretches) if s.begin <= episode), ())

    def route_in(self, episode: int) -> Route:
        """The path that those edges make."""
        edges = self.greedy_in(episode)
        return edges and self.problem.environment.route(self.problem.policy(edges))

    def traffic_between(self, begin: int, end: int) -> Traffic:
        """The course's `Behaviour`."""
        problem, edges = self.problem, self.greedy_in(begin)
        key = edges, problem.scenario.mean_epsilon(begin, end)
        if key not in self._traffic:
            self._traffic[key] = traffic(problem, problem.policy(edges) if edges else None, key[1])
        return self._traffic[key]

    @cached_property
    def _traffic(self) -> dict[tuple[Route, float], Traffic]:
        return {}

    @cached_property
    def traffic(self) -> list[Traffic]:
        """That of each block."""
        return [self.traffic_between(*span) for span in pairwise([0, *self.ends.tolist()])]

    @cached_property
    def visits(self) -> Floats:
        """(J, E) expected visits per episode."""
        return np.array([mean_visits(streams) for streams in self.traffic])

    @cached_property
    def trajectory(self) -> Trajectory:
        """One that holds each block's keep, gain and blend."""
        environment, update = self.problem.environment, self.problem.scenario.update
        run, lengths = new_trajectory(environment, len(self.ends)), np.diff(self.ends, prepend=0.0)
        forecast(graph_of(environment), update, self.visits, 0 * self.visits, lengths, run)
        return run

    @cached_property
    def gaps(self) -> Floats:
        """(J, E) g at the block ends."""
        problem, environment = self.problem, self.problem.environment
        run = replay(idle_plan(problem), self.ends.tolist(), self.traffic_between)
        q = run.q_at(self.ends)
        values = np.array([state_values(environment, row) for row in q])
        return (q - values[:, environment.source]) / problem.unit

    @cached_property
    def leaders(self) -> Ints:
        """(J, S) the edge that must lead at a block's end for the course to go on, or else -1."""
        environment = self.problem.environment
        free = np.full(environment.n_states, -1)
        return np.array([environment.with_route(free, self.greedy_in(end)) for end in self.ends])

    def block_at(self, moment: int) -> int:
        """The block that ends at `moment`."""
        return int(np.searchsorted(self.ends, moment))
