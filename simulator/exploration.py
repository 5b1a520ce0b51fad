"""How a victim chooses its edges, and what it then meets."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, highest, inline, plain, routine, span
from ..models.environment import Environment
from ..models.jit.intrinsics import rarely
from ..models.jit.shared import shared
from ..models.jit.vectors import where
from ..models.learners.base import NO_UPDATE, Update
from ..models.paths import Paths
from ..models.problem import Problem
from ..models.types import Floats, Indices
from .draws import Generator, normal, uniform
from .learning import Table, ranked, ties, unranked
from .lottery import SCALE, Lottery, draw, lottery_of, ticket_and_coin

PATH, STEP, SOFTMAX, UCB = range(4)
_EXPLORATIONS = {"path": PATH, "step": STEP, "softmax": SOFTMAX, "ucb": UCB}
_COUNTS = np.maximum(np.arange(8192.0), 1.0)
_ROOTS = np.sqrt(np.stack([np.log(_COUNTS), 1 / _COUNTS], axis=1))
"""√ln n and 1/√n for small counts. Working them out would be half of a UCB victim's time."""


@shared
class VictimRules(NamedTuple):
    """A victim's settings, and the lotteries of its random `edges`, their `outcomes` and its
    `starts`."""

    update: Update
    explore: int
    epsilon: float
    slope: float
    temperature: float
    ucb_weight: float
    warm: int
    noise: float
    edges: Lottery
    outcomes: Lottery
    starts: Lottery
    several_paths: bool
    on_dag: bool
    roots: Floats


def victim_rules_of(problem: Problem) -> VictimRules:
    scenario, environment = problem.scenario, problem.environment
    explore = _EXPLORATIONS[scenario.explore or "step"]
    return VictimRules(
        scenario.update if scenario.kind.model else NO_UPDATE,
        explore,
        scenario.epsilon,
        scenario.epsilon_slope,
        scenario.temperature,
        scenario.ucb_weight,
        scenario.warm,
        scenario.noise,
        *_lotteries(environment, problem.paths if explore == PATH else None),
        bool(environment.degree.max() > 1),
        environment.is_dag,
        _ROOTS,
    )


@lru_cache(maxsize=8)
def _lotteries(environment: Environment, paths: Paths | None) -> tuple[Lottery, Lottery, Lottery]:
    """Random edges make all `paths` equally likely, or else each state's edges."""
    return (
        lottery_of(environment.first_edge, paths.chance if paths else None),
        lottery_of(environment.first_outcome, environment.probability),
        lottery_of(np.array([0, environment.n_states]), environment.start),
    )


@inline
def random_edge(victim: VictimRules, state: int, generator: Generator) -> int:
    return draw(victim.edges, state, generator)


@inline
def greedy_edge(graph: Graph, table: Table, state: int, generator: Generator) -> int:
    best = table.best[state]
    return _top_edge(graph, table.q, state, generator) if rarely(best < 0) else best


@routine
def _top_edge(graph: Graph, scores: Floats, state: int, generator: Generator) -> int:
    """An edge of highest score, drawn evenly among ties."""
    top, tied, chosen = highest(graph, scores, state), 0, 0
    for edge in range(*span(graph, state)):
        if ties(scores[edge], top):
            tied += 1
            if tied == 1 or uniform(generator) * tied < 1.0:
                chosen = edge
    return chosen


class Coins(NamedTuple):
    """One draw stands for all ε coins up to the first that comes up. That is the one at which the
    chance of staying `calm` so long falls to the `draw`. From then on `calm` is 0."""

    draw: float
    calm: float


@inline
def new_coins(draw: float, warming: bool) -> Coins:
    return Coins(draw, 0.0 if warming else 1.0)


@inline
def choose_edge(
    graph: Graph,
    victim: VictimRules,
    table: Table,
    state: int,
    epsilon: float,
    warming: bool,
    coins: Coins,
    scores: Floats,
    generator: Generator,
) -> tuple[int, bool, Coins]:
    """One step's edge, whether an ε coin chose it, and the coins that are left.

    A coin cannot be predicted, so nothing branches on it: a random edge is drawn in any case.
    """
    if rarely(victim.explore != STEP) and not warming:
        return _scored_edge(graph, victim, table, state, scores, generator), False, coins
    (first, last), calm = span(graph, state), coins.calm * (1.0 - epsilon)
    place, coin = ticket_and_coin(last - first, generator)
    explores = where(coins.calm > 0.0, coins.draw >= calm, coin < int(epsilon * SCALE))
    edge = where(explores, first + place, table.best[state])
    if rarely(edge < 0):
        edge = _top_edge(graph, table.q, state, generator)
    return edge, explores, Coins(coins.draw, where(explores, 0.0, calm))


@routine
def _scored_edge(
    graph: Graph,
    victim: VictimRules,
    table: Table,
    state: int,
    scores: Floats,
    generator: Generator,
) -> int:
    """Softmax over Q, or the highest Q + weight · sqrt(ln(state's visits) / edge's visits)."""
    first, last = span(graph, state)
    total = 0.0
    if victim.explore == SOFTMAX:
        best, left = plain(table.best[state]), uniform(generator)
        nearest = (table.second[state] - table.value[state]) / victim.temperature
        if best >= 0 and left >= (last - first - 1) * math.exp(nearest):
            return best  # It comes last below, and the others together weigh less than the draw.
        for edge in range(first, last):
            scores[edge] = math.exp((table.q[edge] - table.value[state]) / victim.temperature)
            total += scores[edge]
        best, left = best if best >= 0 else last - 1, left * total
        for edge in range(first, last):
            left -= scores[edge] * (edge != best)
            if left < 0.0:
                return edge
        return best
    for edge in range(first, last):
        total += table.visits[edge]
    ranking = unranked()
    for edge in range(first, last):
        scores[edge] = table.q[edge] + ucb_bonus(victim, total, table.visits[edge])
        ranking = ranked(ranking, edge, scores[edge])
    best, top, second = ranking
    return _top_edge(graph, scores, state, generator) if ties(second, top) else best


@inline
def choose_path(
    graph: Graph,
    victim: VictimRules,
    table: Table,
    exploring: bool,
    warming: bool,
    path: Indices,
    greedy: Indices,
    generator: Generator,
) -> int:
    """Fill `path` by path exploration, and return its length."""
    end = len(table.value) - 1
    avoids = exploring and not warming and victim.several_paths
    length = 0
    if avoids or not exploring:
        into, state = greedy if exploring else path, plain(0)
        while state != end:
            into[length] = greedy_edge(graph, table, state, generator)
            state = plain(graph.onward[into[length]])
            length += 1
    again = exploring
    while again:
        length, state, again = 0, plain(0), avoids
        while state != end:
            path[length] = random_edge(victim, state, generator)
            again &= path[length] == greedy[length]
            state = plain(graph.onward[path[length]])
            length += 1
    return length


@inline
def observed(victim: VictimRules, reward: float, generator: Generator) -> float:
    return reward + victim.noise * normal(generator) if rarely(victim.noise > 0.0) else reward


@inline
def epsilon_at(victim: VictimRules, episode: int, warming: bool) -> float:
    if rarely(warming | (victim.slope != 0.0)):
        return 1.0 if warming else victim.epsilon + victim.slope * (episode - victim.warm)
    return victim.epsilon


@inline
def draw_start(victim: VictimRules, generator: Generator) -> int:
    return draw(victim.starts, 0, generator)


@inline
def draw_outcome(graph: Graph, victim: VictimRules, edge: int, generator: Generator) -> int:
    return edge if graph.deterministic else draw(victim.outcomes, edge, generator)


@inline
def ucb_bonus(victim: VictimRules, total: float, count: float) -> float:
    """For an edge with `count` visits, out of its state's `total`. Untried edges come first."""
    if rarely(count == 0.0):
        return 1e300
    if total < len(victim.roots) > count:
        return victim.ucb_weight * victim.roots[int(total), 0] * victim.roots[int(count), 1]
    return victim.ucb_weight * math.sqrt(math.log(max(total, 1.0)) / count)
