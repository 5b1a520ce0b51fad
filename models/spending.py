"""How much a rule spends on each edge, in expectation."""

import numpy as np

from .compiled import Graph, graph_of, kernel
from .environment import Environment
from .plan import Block
from .problem import Problem
from .rules import Adaptive, PathTable, PriorityLists, Rule, Spread, StepShares
from .traffic import Stream, Traffic, indicator, occupancy, path_chances
from .types import Floats, Ints, Route


def block_mass(problem: Problem, block: Block, streams: Traffic) -> Floats:
    """(E,) the expected shift per episode, in reward units."""
    masses = (
        s.share
        * rule_mass(problem, block.explore if s.exploring else block.exploit, s, block.route)
        for s in streams
    )
    return problem.scenario.strength * np.sum(list(masses), axis=0)


def has_mass(problem: Problem, rule: Rule) -> bool:
    """Whether `rule_mass` can tell what the rule spends."""
    return problem.paths.listable if isinstance(rule, Spread) else not isinstance(rule, Adaptive)


def rule_mass(problem: Problem, rule: Rule, stream: Stream, route: Route = ()) -> Floats:
    """(E,) the expected shift in an open episode of the stream, as a fraction of δ."""
    environment = problem.environment
    if not has_mass(problem, rule):
        raise ValueError(f"{type(rule).__name__} has no mean-field description here")
    if isinstance(rule, Spread):
        rule = _spread_table(problem, rule)
    if isinstance(rule, PathTable):
        weighted = path_chances(problem, stream)[:, None] * rule.shifts
        return np.bincount(problem.paths.steps.ravel() + 1, weighted.ravel())[1:]
    if not isinstance(rule, PriorityLists | StepShares):
        return np.zeros(environment.n_edges)

    def markov(chance: Floats) -> Floats:
        if isinstance(rule, StepShares):
            return _share_mass(problem, rule, chance, route)
        masses = (list_mass(environment, chance, np.array(entries)) for entries in rule.lists)
        return sum(map(np.multiply, rule.weights, masses), np.zeros(environment.n_edges))

    mass = markov(stream.chance)
    if stream.avoids:
        mass -= stream.avoided * markov(indicator(environment, stream.avoids))
    return mass / (1 - stream.avoided)


def _spread_table(problem: Problem, rule: Spread) -> PathTable:
    used = problem.paths.steps >= 0
    shifts = used / (1 if problem.scenario.budget == "step" else used.sum(axis=1, keepdims=True))
    shifts[problem.paths.index(rule.lowered)] *= -1
    return PathTable(shifts * problem.corruptible[problem.paths.steps])


def _share_mass(problem: Problem, rule: StepShares, chance: Floats, route: Route) -> Floats:
    environment = problem.environment
    carry = np.ones_like(rule.shares) - (problem.scenario.budget == "episode") * abs(rule.shares)
    if not environment.is_dag:
        return rule.shares[0] * occupancy(environment, chance, carry[0])
    on, off = split_occupancy(environment, chance, route, carry)
    return rule.shares[1] * on + rule.shares[0] * off


def split_occupancy(
    environment: Environment, chance: Floats, route: Route, carry: Floats
) -> tuple[Floats, Floats]:
    """A DAG's `occupancy`, apart for episodes that have kept to `route` so far and for the rest.

    (2, E) `carry` holds the fraction passed on off the route, then on it.
    """
    kept = indicator(environment, route)
    on = occupancy(environment, chance, carry[1] * kept)
    leaving = np.bincount(environment.onward, on * carry[1] * (1 - kept), environment.n_states + 1)
    return on, occupancy(environment, chance, carry[0], leaving[:-1])


def list_mass(environment: Environment, chance: Floats, entries: Ints) -> Floats:
    """(E,) the signed chance that each edge is the first entry of a priority list on the path."""
    edges = np.abs(entries).astype(np.int64) - 1
    # A run of entries in topological order means "the earliest of these", which one pass settles.
    level = np.full(environment.n_edges, len(edges), dtype=np.int64)
    level[edges] = np.cumsum(np.diff(edges, prepend=-1) < 0)
    mass = np.zeros(environment.n_edges)
    above, below = np.zeros((2, environment.n_states + 1))
    levels = int(level[edges].max(initial=-1)) + 1
    _level_masses(graph_of(environment), chance, level, levels, above, below, mass)
    mass[edges] *= np.sign(entries)
    return mass


@kernel
def _level_masses(
    graph: Graph,
    chance: Floats,
    level: Ints,
    levels: int,
    above: Floats,
    below: Floats,
    mass: Floats,
) -> None:
    for current in range(levels):
        for state in range(len(above)):
            above[state] = below[state] = 0.0
        above[0] = below[len(below) - 1] = 1.0
        for edge in range(len(mass) - 1, -1, -1):
            if level[edge] >= current:
                below[graph.source[edge]] += chance[edge] * below[graph.onward[edge]]
        for edge in range(len(mass)):
            entering = above[graph.source[edge]] * chance[edge]
            if level[edge] > current:
                above[graph.onward[edge]] += entering
            elif level[edge] == current:
                mass[edge] = entering * below[graph.onward[edge]]
