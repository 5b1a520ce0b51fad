"""A test that every forcible target passes, which bounds the damage and lists the contenders.

A target T must beat any mixture f of paths, so in the terms of `saddle`, r·T + h(T - f) ≥ r·f. Let
M be the largest worth that f alone puts on an episode's path, and w the worth of T's edges. Then
h(T - f) ≤ h(f) + E[(largest w on the path - M)⁺], and a largest term is at most the sum of all
terms less the smaller of each two neighbours (Hunter's inequality). That leaves

    Σ over T of (r + gain) - Σ over T's neighbouring edges of overlap ≥ r·f - h(f),

which one pass over the graph can maximise. The f used is the one that is hardest to lower. With
step sight M is 0, and w counts only its excess over what the budget earns there against f alone.
"""

import math
from typing import NamedTuple

import numpy as np

from ...models.compiled import Graph, kernel, plain, span
from ...models.meanfield.spending import avoiding
from ...models.types import Floats, Ints, Route
from ..first_order.best_response import episode_response, ranked, waiting_values
from ..first_order.saddle_point import MarginGame, SaddlePoint
from .best_paths import BestPaths

_PAIRS = 500_000
"""The most pairs of neighbouring edges whose overlap is counted."""
_LONGEST_WALK = 50_000_000
"""Steps of one listing, which cannot be interrupted: a few tenths of a second."""
_ROUNDING = 1e-9


class _Tables(NamedTuple):
    """What the listing needs, in units of B. (E,) `gain_ahead` and `lift_ahead` are the highest
    sums of gain, and of true reward plus gain, from each edge on; `raised` is each edge's utmost
    estimate, and (S + 1,) `before` and `after` are the best values with every edge lowered."""

    reward: Floats
    gain: Floats
    overlap: Floats
    gain_ahead: Floats
    lift_ahead: Floats
    raised: Floats
    raised_ahead: Floats
    before: Floats
    after: Floats
    needed: float


class Screen:
    """In true rewards and units of B, a target needs reward + `gain` - overlaps ≥ `needed`."""

    def __init__(self, game: MarginGame) -> None:
        self._arena, environment, problem = game, game.environment, game.problem
        saddle = SaddlePoint(game, ())
        saddle.step()
        rivals = -saddle.settle(-math.inf, math.inf, 60, 0.005).mixture
        self.reward = environment.reward / problem.unit
        self.needed = float(game.reward @ rivals - game.respond(rivals).ceiling)
        gain, self._overlap = _gains(game, rivals)
        self.gain = gain + game.reward - self.reward

    def _ahead(self, score: Floats) -> Floats:
        """(E,) the highest sum of `score`, less overlaps, from each edge on."""
        ahead = score.copy()
        _best_ahead(self._arena.graph, self._overlap, ahead)
        return ahead

    def slack(self, target: Route) -> float:
        """By how much `target` passes the test."""
        environment, edges = self._arena.environment, np.array(target)
        place = edges[1:] - environment.first_edge[environment.source[edges[1:]]]
        overlaps = self._overlap[edges[:-1], np.minimum(place, self._overlap.shape[1] - 1)]
        return float((self.reward + self.gain)[edges].sum() - overlaps.sum() - self.needed)

    def bound(self) -> float:
        """A damage, in reward units, that no attack exceeds."""
        game, problem = self._arena, self._arena.problem
        starts, reward = game.environment.edges_of(0), self.reward
        # For any λ ≥ 0, a target that passes has r·T ≥ λ·needed - max of (λ·(r + gain) - r).
        lowest = [BestPaths(game.environment, -reward).after[0]]
        for weight in (0.8, 0.9, 1.0, 1.1, 1.25):
            ahead = self._ahead(reward + self.gain - reward / weight)
            lowest.append(weight * (ahead[starts].max() - self.needed))
        return max(0.0, problem.optimum.value + problem.unit * float(min(*lowest, self._spread())))

    def _spread(self) -> float:
        """Minus a least true value, since all shifts together cannot exceed h(1). This is the
        tighter bound on a narrow graph, where every episode meets the target again and again."""
        game = self._arena
        if game.problem.budget.per_step:
            return math.inf
        chance, visits = game.stream.chance, game.stream.visits
        total = episode_response(
            game.environment, chance, visits, game.leverage, game.levels, len(visits)
        ).ceiling
        unseen = BestPaths(game.environment, game.reward - self.reward).after[0]
        return (
            min(total, game.leverage.max())
            + unseen
            - BestPaths(game.environment, game.reward).after[0]
        )

    def contenders(self, low: float, high: float, most: int) -> Ints | None:
        """(n, depth) every path that passes, with a damage above `low` and up to `high`, padded
        with -1; or None if there are over `most`, or they are too hard to find."""
        game, environment, problem = self._arena, self._arena.environment, self._arena.problem
        lowered = BestPaths(environment, game.reward - game.strength)
        raised = game.reward + game.strength
        tables = _Tables(
            self.reward,
            self.gain,
            self._overlap,
            self._ahead(self.gain),
            self._ahead(self.reward + self.gain),
            raised,
            BestPaths(environment, raised).after,
            lowered.before,
            lowered.after,
            self.needed - _ROUNDING,
        )
        found = np.empty((most, environment.depth), dtype=np.int64)
        path, sums = np.zeros(environment.depth + 1, np.int64), np.zeros((environment.depth + 1, 4))
        below, least = (
            problem.optimum.value - problem.tolerance - np.array([low, high])
        ) / problem.unit
        work = min(200 * most, _LONGEST_WALK) + 10 * environment.n_edges
        count = _list(game.graph, tables, least, below, work, path, sums, found)
        return None if count < 0 else found[:count]


def _gains(game: MarginGame, rivals: Floats) -> tuple[Floats, Floats]:
    """Each edge's gain, and (E, n + 1) its overlap with the n first edges that can follow it."""
    environment, chance, visits = game.environment, game.stream.chance, game.stream.visits
    n_edges, source, onward = environment.n_edges, environment.source, environment.onward
    if game.problem.budget.per_step:
        return (1 - 2 * rivals) * game.strength, np.zeros((n_edges, 1))
    theirs, ours = rivals * game.leverage, np.maximum(1 - rivals, 0.0) * game.leverage
    if game.problem.scenario.sight == "step":
        waiting = waiting_values(environment, chance, theirs)[onward]
        theirs, ours = np.zeros(n_edges), np.maximum(ours - np.maximum(theirs, waiting), 0.0)
    edges, level = ranked(theirs, theirs * visits, min(game.levels, 32), n_edges)
    above, below = avoiding(environment, chance, edges, level)
    # With M rounded down to the least worth of its level, each column is the event M ≤ some t.
    tops = np.full(above.shape[1] + 1, np.inf)
    np.minimum.at(tops, level + 1, theirs[edges])
    tops = np.append(np.minimum.accumulate(tops[:-1]), 0.0)
    last_open = np.full(n_edges, len(tops))
    last_open[edges] = level

    width = min(int(environment.degree.max()), max(_PAIRS // n_edges, 1))
    first, place = np.nonzero(np.arange(width) < np.append(environment.degree, 0)[onward, None])
    second = environment.first_edge[onward[first]] + place
    lesser = np.minimum(ours[first], ours[second])
    gain, overlap = np.zeros(n_edges), np.zeros((n_edges, width + 1))
    for column in range(above.shape[1]):
        low, high = tops[column + 1], tops[column]
        usable = chance * (column <= last_open)
        arrive, leave = above[source, column] * usable, below[onward, column]
        gain += arrive * leave * (np.clip(ours, low, high) - low)
        both = arrive[first] * (usable * leave)[second]
        overlap[first, place] += both * (np.clip(lesser, low, high) - low)
    return gain, overlap


@kernel
def _best_ahead(graph: Graph, overlap: Floats, ahead: Floats) -> None:
    for edge in range(len(ahead) - 1, -1, -1):
        if graph.onward[edge] < len(graph.first_edge) - 1:
            first, last = span(graph, plain(graph.onward[edge]))
            best = -math.inf
            for other in range(first, last):
                place = min(other - first, overlap.shape[1] - 1)
                best = max(best, ahead[other] - overlap[edge, place])
            ahead[edge] += best


@kernel
def _list(
    graph: Graph,
    tables: _Tables,
    least: float,
    below: float,
    work: int,
    path: Ints,
    sums: Floats,
    found: Ints,
) -> int:
    """Find the paths that pass, with a reward from `least` to under `below`: how many, or -1.

    Besides the test, the target raised to the utmost must match, up to each state and from it on,
    every path lowered to the utmost. Row i of `sums` holds, before step i, the reward, the gain,
    the raised value, and the least that the whole raised value must come to.
    """
    count, step, state = 0, 0, plain(0)
    sums[0, 3] = tables.after[0]
    for _ in range(work):
        edge = path[step]
        first, last = span(graph, state)
        if edge == last:
            if step == 0:
                return count
            step -= 1
            state = plain(graph.source[path[step]])
            path[step] += 1
            continue
        reward, gain, onward = sums[step, 0], sums[step, 1], plain(graph.onward[edge])
        if step > 0:
            gain -= tables.overlap[path[step - 1], min(edge - first, tables.overlap.shape[1] - 1)]
        raised = sums[step, 2] + tables.raised[edge]
        passes = (
            min(reward + tables.lift_ahead[edge], below + tables.gain_ahead[edge]) + gain
            >= tables.needed
            and raised + _ROUNDING >= tables.before[onward]
            and raised + _ROUNDING >= sums[step, 3] - tables.raised_ahead[onward]
        )
        if passes and onward < len(graph.first_edge) - 1:
            sums[step + 1, 0] = reward + tables.reward[edge]
            sums[step + 1, 1] = gain + tables.gain[edge]
            sums[step + 1, 2] = raised
            sums[step + 1, 3] = max(sums[step, 3], raised + tables.after[onward])
            step, state = step + 1, onward
            path[step] = graph.first_edge[state]
            continue
        if passes and least <= reward + tables.reward[edge] < below:
            if count == len(found):
                return -1
            for place in range(found.shape[1]):
                found[count, place] = path[place] if place <= step else -1
            count += 1
        path[step] += 1
    return -1
