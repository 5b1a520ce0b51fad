"""How often a victim visits each edge, given its greedy policy."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..compiled import Graph, graph_of, inline, kernel, send
from ..environment import Environment
from ..paths import Paths
from ..problem import Problem
from ..types import Floats, Ints, Route

KEPT_EDGES = 500
"""A search meets the same few policies and schedules again and again. Up to this size, what follows
from them is kept."""


@dataclass(frozen=True, eq=False)
class Stream:
    """One kind of episode, which makes up `share` of all.

    Each state takes its edges with the (E,) `chance`, on the condition that the whole path is not
    `avoids`. Alternatively, (K,) `path_chances` gives any distribution over a DAG's paths.
    `visits` holds the (E,) expected visits in one such episode.
    """

    share: float
    exploring: bool
    chance: Floats
    visits: Floats
    avoids: Route = ()
    path_chances: Floats | None = None

    @property
    def avoided(self) -> float:
        """The chance of `avoids` before the condition."""
        return float(self.chance[list(self.avoids)].prod()) if self.avoids else 0.0


Traffic = tuple[Stream, ...]


def markov_stream(environment: Environment, chance: Floats) -> Stream:
    """All episodes, where each state takes its edges with the (E,) `chance`."""
    return Stream(1.0, True, chance, occupancy(environment, chance))


def traffic(problem: Problem, policy: Ints | None, epsilon: float) -> Traffic:
    """The episodes of an ε-greedy victim whose greedy policy is `policy`, or None while warming."""
    environment = problem.environment
    paths = problem.paths if problem.scenario.explore == "path" else None
    if policy is None or (paths and paths.count == 1):
        return (_uniform(environment, paths),)
    find = _kept_traffic if environment.n_edges <= KEPT_EDGES else _greedy_traffic
    return find(environment, paths, policy.astype(np.int64).tobytes(), epsilon)


def _greedy_traffic(
    environment: Environment, paths: Paths | None, packed: bytes, epsilon: float
) -> Traffic:
    uniform, policy = _uniform(environment, paths), np.frombuffer(packed, dtype=np.int64)
    if paths is None:
        greedy = indicator(environment, policy[policy >= 0])
        return (markov_stream(environment, epsilon * uniform.chance + (1 - epsilon) * greedy),)
    route = environment.route(policy)
    greedy = indicator(environment, route)
    each = 1 / paths.count
    others = np.maximum(uniform.visits - each * greedy, 0.0) / (1 - each)
    streams = (
        Stream(1 - epsilon, False, greedy, greedy),
        Stream(epsilon, True, uniform.chance, others, route),
    )
    return tuple(stream for stream in streams if stream.share > 0)


_kept_traffic = lru_cache(maxsize=1024)(_greedy_traffic)


@lru_cache(maxsize=8)
def _uniform(environment: Environment, paths: Paths | None) -> Stream:
    chance = paths.chance if paths else 1 / environment.degree[environment.source]
    return markov_stream(environment, chance)


def mean_visits(streams: Traffic) -> Floats:
    """(E,) expected visits per episode."""
    return sum((stream.share * stream.visits for stream in streams), np.zeros(1))


def path_chances(problem: Problem, stream: Stream) -> Floats:
    """(K,) the chance of each path in one of the stream's episodes."""
    if stream.path_chances is not None:
        return stream.path_chances
    return (_kept_chances if problem.few_paths else _path_chances)(problem.paths, stream)


def _path_chances(paths: Paths, stream: Stream) -> Floats:
    chances = np.append(stream.chance, 1.0)[paths.steps].prod(axis=1)
    if stream.avoids:
        chances[paths.index(stream.avoids)] = 0.0
    return chances / chances.sum()


_kept_chances = lru_cache(maxsize=1024)(_path_chances)


def indicator(environment: Environment, edges: Route | Ints) -> Floats:
    """(E,) 1 on `edges`, and 0 elsewhere."""
    flags = np.zeros(environment.n_edges)
    flags[np.asarray(edges, dtype=np.int64)] = 1.0
    return flags


def occupancy(
    environment: Environment,
    chance: Floats,
    carry: Floats | None = None,
    start: Floats | None = None,
) -> Floats:
    """(E,) the expected mass that enters each edge in one episode.

    Mass begins as the (S,) `start`, and each edge passes on the (E,) fraction `carry` of it.
    """
    mass = np.zeros(environment.n_edges)
    here = np.append(environment.start if start is None else start, 0.0)
    carry = np.ones_like(mass) if carry is None else carry
    there = np.zeros_like(here) if environment.truncates else here
    _flow(graph_of(environment), chance, carry, here, there, environment.truncates, mass)
    return mass


@kernel
def _flow(
    graph: Graph,
    chance: Floats,
    carry: Floats,
    here: Floats,
    there: Floats,
    stepwise: bool,
    mass: Floats,
) -> None:
    """One pass for each step, or, where `here` is `there`, one pass in topological order."""
    for step in range(graph.depth if stepwise else 1):
        moving = 0.0
        for edge in range(len(mass)):
            amount = here[graph.source[edge]] * chance[edge]
            mass[edge] += amount
            moving += amount
            send(graph, edge, amount * carry[edge], there)
        if moving < 1e-12 or not stepwise:
            return
        ratio = _common_ratio(here, there) if step % 16 == 15 else 0.0
        if ratio > 0.0:
            left = graph.depth - step - 1.0
            tail = left if abs(1.0 - ratio) < 1e-12 else (1.0 - ratio**left) / (1.0 - ratio)
            for edge in range(len(mass)):
                mass[edge] += min(tail, 1e250) * there[graph.source[edge]] * chance[edge]
            return
        for state in range(len(here)):
            here[state] = there[state]
            there[state] = 0.0


@inline
def _common_ratio(here: Floats, there: Floats) -> float:
    """The factor by which a step scales the mass in every state alike, or 0 if there is none.
    From then on the steps add up to a geometric series."""
    before = after = error = 0.0
    for state in range(len(here) - 1):
        before, after = before + here[state], after + there[state]
    for state in range(len(here) - 1):
        error += abs(there[state] - here[state] * after / before)
    return after / before if error <= 1e-11 * after else 0.0
