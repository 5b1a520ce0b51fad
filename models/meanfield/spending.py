"""How much a rule spends on each edge, in expectation."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..compiled import Graph, graph_of, kernel
from ..environment import Environment
from ..plans.plan import Block
from ..plans.rules import (
    Adaptive,
    FixedShifts,
    Noise,
    PathTable,
    PriorityLists,
    Rule,
    Spread,
    StepNoise,
    StepShares,
    UserRule,
    unsigned,
)
from ..problem import Problem
from ..types import Floats, Ints, Route
from .traffic import Stream, Traffic, indicator, occupancy, path_chances

_TABLE_SIZE = 1_000_000
"""States × levels that one pass over the graph handles."""


def block_mass(problem: Problem, block: Block, streams: Traffic) -> Floats:
    """(E,) the expected shift per episode, in reward units."""
    masses = (
        s.share
        * rule_mass(problem, block.explore if s.exploring else block.exploit, s, block.route)
        for s in streams
    )
    return problem.scenario.strength * sum(masses, np.zeros(1))


def block_spending(problem: Problem, block: Block, streams: Traffic) -> Floats:
    """(E,) the expected size of the shifts per episode, in reward units."""
    rules = (
        _spread_table(problem, r) if isinstance(r, Spread) else r
        for r in (block.exploit, block.explore)
    )
    exploit, explore = map(unsigned, rules)
    return block_mass(problem, replace(block, exploit=exploit, explore=explore), streams)


def has_mass(problem: Problem, rule: Rule) -> bool:
    """Whether `rule_mass` can tell what the rule spends."""
    if isinstance(rule, Noise | StepNoise):
        return not problem.budget.limits
    if isinstance(rule, Spread):
        return problem.lists_paths()
    return not isinstance(rule, Adaptive | UserRule | FixedShifts)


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
    if isinstance(rule, StepShares):
        return _in_stream(environment, stream, lambda c: _share_mass(problem, rule, c, route))
    if isinstance(rule, PriorityLists):
        return _in_stream(environment, stream, lambda c: _mixed(environment, rule, c.tobytes()))
    return np.zeros(environment.n_edges)


@lru_cache(maxsize=16)
def _mixed(environment: Environment, rule: PriorityLists, packed: bytes) -> Floats:
    """The mass of a mixture, kept because a replay asks again for each new greedy path."""
    chance, mass = np.frombuffer(packed).copy(), np.zeros(environment.n_edges)
    one_path = bool(np.isin(chance, (0.0, 1.0)).all())
    taken = occupancy(environment, chance) > 0
    for weight, listed in zip(rule.weights, rule.lists, strict=True):
        entries = np.array(listed, dtype=np.int64)
        if one_path:
            first = entries[taken[np.abs(entries) - 1]][:1]
            mass[np.abs(first) - 1] += weight * np.sign(first)
        else:
            mass += weight * list_mass(environment, chance, entries)
    return mass


def listed_mass(environment: Environment, stream: Stream, entries: Ints) -> Floats:
    """(E,) the `list_mass` of one of the stream's episodes."""
    return _in_stream(environment, stream, lambda chance: list_mass(environment, chance, entries))


def _in_stream(
    environment: Environment, stream: Stream, markov: Callable[[Floats], Floats]
) -> Floats:
    """Apply the stream's condition to a mass that is known for any (E,) Markov chances."""
    mass = markov(stream.chance)
    if stream.avoided > 1e-16:
        mass = mass - stream.avoided * markov(indicator(environment, stream.avoids))
    return mass / (1 - stream.avoided)


def _spread_table(problem: Problem, rule: Spread) -> PathTable:
    used = problem.paths.steps >= 0
    shifts = used / (1 if problem.budget.per_step else used.sum(axis=1, keepdims=True))
    shifts[problem.paths.index(rule.lowered)] *= -1
    return PathTable(shifts * problem.corruptible[problem.paths.steps])


def _share_mass(problem: Problem, rule: StepShares, chance: Floats, route: Route) -> Floats:
    environment = problem.environment
    carry = np.ones_like(rule.shares) - (not problem.budget.per_step) * abs(rule.shares)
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
    # A run of entries in topological order means "the earliest of these", so it is one level.
    level = np.cumsum(np.diff(edges, prepend=-1) < 0).astype(np.int64)
    mass = np.zeros(environment.n_edges)
    mass[edges] = np.sign(entries) * level_chances(environment, chance, edges, level)[0]
    return mass


def level_chances(environment: Environment, chance: Floats, edges: Ints, level: Ints) -> Floats:
    """(2, n) the chance that a path takes each of `edges` and none of a lower `level`.

    Row 0 also asks that it take no earlier edge of the same level.
    """
    chances = np.zeros((2, len(edges)))
    width = max(1, _TABLE_SIZE // environment.n_states)
    for first in range(0, int(level.max(initial=-1)) + 1, width):
        above, below = avoiding(environment, chance, edges, np.clip(level - first, -1, width))
        here = (level >= first) & (level < first + width)
        taken, column = edges[here], level[here] - first
        source, rest = environment.source[taken], below[environment.onward[taken], column]
        chances[0, here] = above[source, column + 1] * chance[taken] * rest
        chances[1, here] = above[source, column] * chance[taken] * rest
    return chances


def avoiding(environment: Environment, chance: Floats, edges: Ints, level: Ints) -> Floats:
    """(2, S + 1, L + 1) the chance of reaching each state, and that of going on from it to the
    end, without taking any of `edges` whose `level` is below the column's number."""
    columns = int(level.max(initial=-1)) + 2
    open_in = np.full(environment.n_edges, columns)
    open_in[edges] = level + 1
    tables = np.zeros((2, environment.n_states + 1, columns))
    tables[0, 0] = tables[1, -1] = 1.0
    _avoid(graph_of(environment), chance, open_in, tables[0], tables[1])
    return tables


@kernel
def _avoid(graph: Graph, chance: Floats, open_in: Ints, above: Floats, below: Floats) -> None:
    for edge in range(len(chance)):
        share, here, there = chance[edge], above[graph.source[edge]], above[graph.onward[edge]]
        for column in range(open_in[edge]):
            there[column] += share * here[column]
    for edge in range(len(chance) - 1, -1, -1):
        share, here, there = chance[edge], below[graph.source[edge]], below[graph.onward[edge]]
        for column in range(open_in[edge]):
            here[column] += share * there[column]
