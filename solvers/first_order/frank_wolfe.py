"""The ascent's Frank-Wolfe steps for episode sight where paths are too many to list.

Each step mixes in the best priority list at the current prices. To keep plans small, episodes that
explore at random share one rule in the warm start and one after it.
"""

from dataclasses import dataclass, field

import numpy as np

from ...models.meanfield.grid import Grid
from ...models.meanfield.replay import per_visit
from ...models.meanfield.traffic import Stream, traffic
from ...models.plans.rules import Rule
from ...models.types import Floats, Ints, Route
from ..programs.budget_rows import Rules, by_mode
from .best_response import Mixture, entries_of, episode_response

MOST_STEPS = 150
"""Each step adds a list to each rule."""
_LONGEST = 320
_LEVELS = 16
_STRAYS = 64
"""The most wrong turns that an exploiting rule lists."""


@dataclass(eq=False)
class _Group:
    """Episodes with one rule. `leverage` is (n, E): each block's shift per unit of its mass."""

    stream: Stream
    route: Route
    mixture: Mixture
    blocks: list[int] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)
    leverage: list[Floats] = field(default_factory=list)
    worth: Floats | float = 0.0
    trend: Floats | float = 0.0


class ListSteps:
    """The spending of a grid's blocks, as mixtures of priority lists."""

    def __init__(self, grid: Grid) -> None:
        problem = self._problem = grid.problem
        self._grid = grid
        self._strength = problem.corruptible * problem.scenario.strength
        (uniform,) = traffic(problem, None, 1.0)
        groups: dict[object, _Group] = {}
        self._groups_of: list[list[_Group]] = [[] for _ in grid.traffic]
        for block, streams in enumerate(grid.traffic):
            for stream in streams:
                shared = stream.chance is uniform.chance
                key = grid.phase[block] >= 0 if shared else (block, stream.exploring)
                if key not in groups:
                    route = () if stream.exploring else grid.route(block)
                    mixture = Mixture(problem.environment.n_edges)
                    groups[key] = _Group(uniform if shared else stream, route, mixture)
                group = groups[key]
                # Leaving the greedy path out of so many changes the visits, but hardly the shifts.
                part = stream.share * per_visit(stream.visits, grid.visits[block])
                group.leverage.append(per_visit(part * self._strength, group.stream.visits))
                group.blocks.append(block)
                group.shares.append(stream.share)
                self._groups_of[block].append(group)
        self._groups = list(groups.values())

    def step(self, prices: Floats, lengths: Floats, shifts: Floats) -> None:
        """Move the (J, E) mean `shifts` toward the best lists at the (J, E) `prices` of a shift."""
        for group in self._groups:
            latest = np.einsum(
                "j,je->e", lengths[group.blocks] * group.shares, prices[group.blocks]
            )
            group.worth = 0.4 * group.worth + latest
            group.trend = 0.9 * group.trend + latest
            # A list moves a whole path at once, so a passing change of sign would overshoot.
            steady = bool(group.route) | (group.worth * group.trend > 0)
            before = group.mixture.mass
            group.mixture.add(*self._best(group, group.worth * steady * self._strength))
            shifts[group.blocks] += np.array(group.leverage) * (group.mixture.mass - before)

    def _best(self, group: _Group, worth: Floats) -> tuple[Ints, Floats]:
        environment, stream = self._problem.environment, group.stream
        if not group.route:
            best = episode_response(
                environment, stream.chance, stream.visits, worth, _LEVELS, _LONGEST
            )
            return best.entries, best.mass
        edge = int(np.argmax(np.abs(worth) * stream.visits))
        mass = np.zeros(environment.n_edges)
        mass[edge] = np.sign(worth[edge]) * stream.visits[edge]
        return entries_of(np.flatnonzero(mass), worth), mass

    def rules(self) -> list[Rules]:
        """Each block's rules. An exploited path that is not planned is lowered where it turns."""
        environment, made = self._problem.environment, dict[_Group, Rule]()
        for group in self._groups:
            strays = np.isin(environment.source, environment.source[list(group.route)])
            strays[list(group.route)] = False
            first = -1 - np.flatnonzero(strays & self._problem.corruptible)[:_STRAYS]
            made[group] = group.mixture.rule(first=first)
        return [
            by_mode(streams, [made[group] for group in groups])
            for streams, groups in zip(self._grid.traffic, self._groups_of, strict=True)
        ]
