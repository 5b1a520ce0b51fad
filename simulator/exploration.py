"""How a victim chooses its edges, and what it then meets."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, indices, inline, plain, routine, span
from ..models.environment import Environment
from ..models.jit.shared import shared
from ..models.learners.base import NO_UPDATE, Update
from ..models.paths import Paths
from ..models.problem import Problem
from ..models.types import Floats, Indices
from .draws import Generator, normal, uniform
from .learning import Table, ties

PATH, STEP, SOFTMAX, UCB = range(4)
_EXPLORATIONS = {"path": PATH, "step": STEP, "softmax": SOFTMAX, "ucb": UCB}


@shared
class VictimRules(NamedTuple):
    """A victim's settings. A random choice draws one of the state's edges evenly, and keeps it with
    the (E,) chance `kept` or else takes its `alias`."""

    update: Update
    explore: int
    epsilon: float
    slope: float
    temperature: float
    ucb_weight: float
    warm: int
    noise: float
    kept: Floats
    alias: Indices
    several_paths: bool
    on_dag: bool


def victim_rules_of(problem: Problem) -> VictimRules:
    scenario, environment = problem.scenario, problem.environment
    explore = _EXPLORATIONS[scenario.explore or "step"]
    kept, alias = _aliases(environment, problem.paths if explore == PATH else None)
    return VictimRules(
        scenario.update if scenario.kind.model else NO_UPDATE,
        explore,
        scenario.epsilon,
        scenario.epsilon_slope,
        scenario.temperature,
        scenario.ucb_weight,
        scenario.warm,
        scenario.noise,
        kept,
        alias,
        bool(environment.degree.max() > 1),
        environment.is_dag,
    )


@lru_cache(maxsize=8)
def _aliases(environment: Environment, paths: Paths | None) -> tuple[Floats, Indices]:
    """Walker's tables for drawing all `paths` evenly, or else each state's edges."""
    alias = list(range(environment.n_edges))
    if paths is None:
        return np.ones(len(alias)), indices(alias)
    kept = (paths.chance * environment.degree[environment.source]).tolist()
    for state in np.flatnonzero(environment.degree > 1).tolist():
        light = [edge for edge in environment.edges_of(state) if kept[edge] < 1]
        heavy = [edge for edge in environment.edges_of(state) if kept[edge] >= 1]
        while light and heavy:
            edge, donor = light.pop(), heavy[-1]
            alias[edge] = donor
            kept[donor] -= 1 - kept[edge]
            if kept[donor] < 1:
                light.append(heavy.pop())
    return np.array(kept), indices(alias)


@inline
def weighted(chances: Floats, first: int, last: int, generator: Generator) -> int:
    """An index from `first` to `last - 1`, whose `chances` sum to 1."""
    left, chosen = uniform(generator), plain(first)
    for index in range(first, last - 1):
        left -= chances[index]
        chosen += left >= 0.0
    return chosen


@inline
def random_edge(graph: Graph, victim: VictimRules, state: int, generator: Generator) -> int:
    first, last = span(graph, state)
    draw = uniform(generator) * (last - first)
    edge = first + int(draw)
    # A mask in place of a branch that could never be predicted.
    swaps = -plain(draw - int(draw) >= victim.kept[edge])
    return edge ^ ((edge ^ plain(victim.alias[edge])) & swaps)


@inline
def greedy_edge(graph: Graph, table: Table, state: int, generator: Generator) -> int:
    best = table.best[state]
    return best if best >= 0 else _top_edge(graph, table.q, state, generator)


@routine
def _top_edge(graph: Graph, scores: Floats, state: int, generator: Generator) -> int:
    """An edge of highest score, drawn evenly among ties."""
    first, last = span(graph, state)
    top, tied, chosen = -math.inf, 0, 0
    for edge in range(first, last):
        top = max(top, scores[edge])
    for edge in range(first, last):
        if ties(scores[edge], top):
            tied += 1
            if tied == 1 or uniform(generator) * tied < 1.0:
                chosen = edge
    return chosen


@inline
def choose_edge(
    graph: Graph,
    victim: VictimRules,
    table: Table,
    state: int,
    epsilon: float,
    warming: bool,
    scores: Floats,
    generator: Generator,
) -> tuple[int, bool]:
    """One step's edge, and whether an ε coin chose it."""
    if warming or (victim.explore == STEP and uniform(generator) < epsilon):
        return random_edge(graph, victim, state, generator), True
    if victim.explore == STEP:
        return greedy_edge(graph, table, state, generator), False
    return _scored_edge(graph, victim, table, state, scores, generator), False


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
        for edge in range(first, last):
            scores[edge] = math.exp((table.q[edge] - table.value[state]) / victim.temperature)
            total += scores[edge]
        for edge in range(first, last):
            scores[edge] /= total
        return weighted(scores, first, last, generator)
    for edge in range(first, last):
        total += table.visits[edge]
    for edge in range(first, last):
        scores[edge] = table.q[edge] + ucb_bonus(victim, total, table.visits[edge])
    return _top_edge(graph, scores, state, generator)


@inline
def choose_path(
    graph: Graph,
    victim: VictimRules,
    table: Table,
    epsilon: float,
    warming: bool,
    path: Indices,
    greedy: Indices,
    generator: Generator,
) -> tuple[int, bool]:
    """Fill `path` by path exploration. Return its length, and whether it explores."""
    end = len(table.value) - 1
    exploring = warming or uniform(generator) < epsilon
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
            path[length] = random_edge(graph, victim, state, generator)
            again &= path[length] == greedy[length]
            state = plain(graph.onward[path[length]])
            length += 1
    return length, exploring


@inline
def observed(victim: VictimRules, reward: float, generator: Generator) -> float:
    return reward + victim.noise * normal(generator) if victim.noise > 0.0 else reward


@inline
def epsilon_at(victim: VictimRules, episode: int) -> float:
    return victim.epsilon + victim.slope * (episode - victim.warm)


@inline
def draw_outcome(graph: Graph, edge: int, generator: Generator) -> int:
    first, last = plain(graph.first_outcome[edge]), plain(graph.first_outcome[edge + 1])
    return weighted(graph.probability, first, last, generator) if last > first + 1 else first


@inline
def ucb_bonus(victim: VictimRules, total: float, count: float) -> float:
    """For an edge with `count` visits, out of its state's `total`. Untried edges come first."""
    return victim.ucb_weight * math.sqrt(math.log(max(total, 1.0)) / count) if count > 0 else 1e300
