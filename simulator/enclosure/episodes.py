"""Carry a box through an episode, for an adversary that may give every reward all of δ."""

import math
from typing import NamedTuple

import numpy as np

from ...models.compiled import Graph, highest, inline, plain, span, unshared
from ...models.environment import Environment
from ...models.jit.shared import shared
from ...models.jit.vectors import where
from ...models.types import Flags, Floats, Ints
from ..draws import Generator, derive, mix, uniform
from ..exploration import (
    PATH,
    SOFTMAX,
    STEP,
    UCB,
    VictimRules,
    draw_outcome,
    draw_start,
    epsilon_at,
    observed,
    random_edge,
    ucb_bonus,
)
from ..learning import step_size
from .boxes import (
    FEWEST,
    LOW,
    MOST,
    Cases,
    q_rows,
)
from .luck import EPISODE_LUCK, PATH_LUCK, edge_place, gumbel, open_stream, state_place


@shared
class Threat(NamedTuple):
    """What all draws share. (E,) `reach` is the most that one reward can move, and `halt` is as in
    the simulator. Where the step limit `truncates`, an episode is followed step by step. The
    greedy policy is `judged` after each of (C,) numbers of episodes."""

    graph: Graph
    victim: VictimRules
    start: Floats
    open_chance: float
    reach: Floats
    judged: Ints
    truncates: bool
    key: np.uint64
    halt: Flags


@shared
class Scratch(NamedTuple):
    """(E,) flags of the edges that may be `chosen`, (2, E) ranges of their `scores`, and (S,) flags
    of the states that are `waiting` to be visited."""

    generator: Generator
    chosen: Flags
    scores: Floats
    waiting: Flags
    path: Ints


class _Episode(NamedTuple):
    key: np.uint64
    warming: bool
    epsilon: float
    is_open: bool
    explores_path: bool
    start: int


def new_scratch(environment: Environment) -> Scratch:
    edges, states = environment.n_edges, environment.n_states
    flags = unshared(edges, dtype=bool), unshared(states + 1, dtype=bool)
    path = unshared((2, states), dtype=np.int64)
    return Scratch(unshared(1, dtype=np.uint64), flags[0], unshared((2, edges)), flags[1], path)


@inline
def episode_luck(threat: Threat, generator: Generator, draw: np.uint64, episode: int) -> _Episode:
    victim, key = threat.victim, mix(derive(draw, episode))
    open_stream(generator, key, plain(EPISODE_LUCK))
    warming = episode < victim.warm
    epsilon = epsilon_at(victim, episode, warming)
    is_open, coin = uniform(generator) < threat.open_chance, uniform(generator) < epsilon
    start = draw_start(victim, generator) if threat.start[0] < 1.0 else 0
    return _Episode(
        key, warming, epsilon, is_open, victim.explore == PATH and (warming or coin), start
    )


@inline
def coast(
    threat: Threat,
    cases: Cases,
    case: int,
    scratch: Scratch,
    draw: np.uint64,
    first: int,
    stop: int,
    lead: float,
) -> int:
    """`walk` a DAG's episodes from `first` on, for as long as their paths are certain: in the warm
    start, or while the case's own path keeps its `lead`. Return the episode that comes next. This
    only saves time."""
    box, pinned, end = cases.boxes[case], cases.pinned[case], len(threat.start)
    generator = scratch.generator
    for episode in range(first, stop):
        luck, state, path = episode_luck(threat, generator, draw, episode), plain(0), pinned
        while threat.victim.explore == STEP and state < end:
            if _explores_at(threat, generator, luck, state, plain(0)):
                return episode
            state = plain(threat.graph.onward[pinned[state]])
        if (lead <= 0.0) | threat.halt[0]:
            return episode
        if luck.explores_path:
            _draw_paths(threat, cases, case, scratch, luck)
            path = scratch.path[0]
        state = plain(0)
        while state < end:
            state, moved = _learn(threat, box, pinned, generator, luck, path[state], 0, True)
            lead -= moved
    return stop


@inline
def _explores_at(
    threat: Threat, generator: Generator, luck: _Episode, state: int, step: int
) -> bool:
    """Flip a state's ε coin. The `generator` goes on with that state's luck."""
    open_stream(generator, luck.key, state_place(threat.graph, step, state))
    return uniform(generator) < luck.epsilon


@inline
def walk(threat: Threat, cases: Cases, case: int, scratch: Scratch, luck: _Episode) -> bool:
    """Update a box for every edge that the episode may take, in the order of the states.

    A state is surely met if every way leads through it. Where the episode must be followed step by
    step, an uncertain choice leaves everything uncertain, and the result is False.
    """
    graph, end, box, pinned = threat.graph, len(threat.start), cases.boxes[case], cases.pinned[case]
    if luck.explores_path:
        _draw_paths(threat, cases, case, scratch, luck)
    state, step, pending, ended = luck.start, plain(0), 1, False
    while pending:
        ways = _choose(threat, cases, case, scratch, luck, state, step)
        if ways > 1 and threat.truncates:
            return False
        sure, pending, onward = pending == 1 and ways == 1 and not ended, pending - 1, end
        for edge in range(*span(graph, state)):
            if scratch.chosen[edge]:
                onward, _ = _learn(threat, box, pinned, scratch.generator, luck, edge, step, sure)
                ended |= onward == end
                pending += onward < end and not scratch.waiting[onward]
                scratch.waiting[onward] = onward < end
        if threat.truncates:
            state, step = onward, step + 1
            pending *= step < graph.depth
        while pending and not scratch.waiting[state]:
            state += 1
        scratch.waiting[state] = False
    return True


@inline
def _choose(
    threat: Threat, cases: Cases, case: int, scratch: Scratch, luck: _Episode, state: int, step: int
) -> int:
    """Flag the edges that the victim may take from a state, and count them."""
    graph, victim, generator = threat.graph, threat.victim, scratch.generator
    first, last = span(graph, state)
    known = other = cases.pinned[case, state]
    if luck.explores_path:
        known, other = scratch.path[0, state], scratch.path[1, state]
    elif victim.explore != PATH:
        coin = _explores_at(threat, generator, luck, state, step)
        if luck.warming or (coin and victim.explore == STEP):
            known = other = random_edge(victim, state, generator)
    ways, floor = 0, -math.inf
    if max(known, other) < 0:
        _score(threat, cases.boxes[case], scratch, first, last)
        floor = highest(graph, scratch.scores[0], state) - cases.slack
    for edge in range(first, last):
        may = scratch.scores[1, edge] >= floor if max(known, other) < 0 else edge in (known, other)
        scratch.chosen[edge], ways = may, ways + may
    return ways


@inline
def _score(threat: Threat, box: Floats, scratch: Scratch, first: int, last: int) -> None:
    """The range of what the victim maximises: Q, with softmax's noise or UCB's bonus."""
    victim, (low, high) = threat.victim, q_rows(threat.victim.update)
    fewest = most = 0.0
    for edge in range(first, last):
        fewest, most = fewest + box[FEWEST, edge], most + box[MOST, edge]
    for edge in range(first, last):
        least = extra = 0.0
        if victim.explore == SOFTMAX:
            least = extra = victim.temperature * gumbel(scratch.generator)
        elif victim.explore == UCB:
            least = ucb_bonus(victim, fewest, box[MOST, edge])
            extra = ucb_bonus(victim, most, box[FEWEST, edge])
        scratch.scores[0, edge], scratch.scores[1, edge] = (
            box[low, edge] + least,
            box[high, edge] + extra,
        )


@inline
def _draw_paths(threat: Threat, cases: Cases, case: int, scratch: Scratch, luck: _Episode) -> None:
    """The one or two paths that exploring may take: the first drawn that is not the greedy one."""
    graph, victim, path = threat.graph, threat.victim, scratch.path
    (low, high), box, pinned = q_rows(victim.update), cases.boxes[case], cases.pinned[case]
    open_stream(scratch.generator, luck.key, plain(PATH_LUCK))
    for state in range(path.shape[1]):
        path[0, state] = path[1, state] = -1
    row, again = 0, True
    while again:
        state, again = plain(0), victim.several_paths and not luck.warming
        while state < len(threat.start):
            edge = path[row, state] = random_edge(victim, state, scratch.generator)
            if row:
                again &= edge == path[0, state]
            elif pinned[0] >= 0:
                again &= edge == pinned[state]
            elif again:
                again = box[high, edge] >= highest(graph, box[low], state) - cases.slack
            state = plain(graph.onward[edge])
        for state in range(path.shape[1] if again else 0):
            path[1, state] = -1
            path[0, state] = -1 if pinned[0] >= 0 else path[0, state]
        row = 0 if pinned[0] >= 0 else 1


@inline
def _learn(
    threat: Threat,
    box: Floats,
    pinned: Ints,
    generator: Generator,
    luck: _Episode,
    edge: int,
    step: int,
    sure: bool,
) -> tuple[int, float]:
    """Move an edge's range for one visit. Return the next state, and how far the ends have moved.

    Each end moves outward by the largest step size. It moves inward by the smallest, and only on a
    sure visit.
    """
    graph, victim = threat.graph, threat.victim
    if victim.noise > 0.0 or not graph.deterministic:
        open_stream(generator, luck.key, edge_place(graph, step, edge))
    outcome = draw_outcome(graph, victim, edge, generator)
    reward, onward = (
        observed(victim, graph.outcome_reward[outcome], generator),
        plain(graph.onward[outcome]),
    )
    largest = step_size(victim.update, box[FEWEST, edge] + 1.0)
    smallest = step_size(victim.update, box[MOST, edge] + 1.0) * sure
    leader, moved = pinned[onward] if onward < len(pinned) else -1, 0.0
    for side in range(2):
        sign = 2.0 * side - 1.0
        sample = reward + sign * threat.reach[edge] * luck.is_open
        if not victim.update.averages:
            row = box[LOW + side]
            sample += graph.discount * (row[leader] if leader >= 0 else highest(graph, row, onward))
        change = sample - box[LOW + side, edge]
        change *= where(sign * change > 0.0, largest, smallest)
        box[LOW + side, edge] += change
        moved += abs(change)
    box[FEWEST, edge] += sure
    box[MOST, edge] += 1.0
    return onward, moved
