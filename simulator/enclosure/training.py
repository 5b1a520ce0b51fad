"""Carry the boxes through training, for an adversary that may give every reward all of δ."""

import math
from typing import NamedTuple

import numpy as np

from ...models.compiled import Graph, inline, kernel, plain, routine, span
from ...models.environment import Environment
from ...models.jit.shared import shared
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
    HIGH,
    LOW,
    MOST,
    Cases,
    highest,
    plan_ranges,
    q_rows,
    regroup,
    still_alone,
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
    flags = np.zeros(edges, dtype=bool), np.zeros(states + 1, dtype=bool)
    path = np.zeros((2, states), dtype=np.int64)
    return Scratch(np.zeros(1, dtype=np.uint64), flags[0], np.zeros((2, edges)), flags[1], path)


@kernel
def enclose(
    threat: Threat,
    cases: Cases,
    scratch: Scratch,
    draws: Ints,
    greedy: Flags,
    work: Floats,
    ranges: Floats,
) -> bool:
    """For each of the (T,) `draws`, flag the (T, C, E) edges that can be `greedy` when judged, and
    count the (T,) `work` in edges. The last draw's (2, E) `ranges` of the estimates are kept too.
    Return whether all draws finished."""
    graph, victim = threat.graph, threat.victim
    splits = victim.on_dag and victim.explore <= STEP
    for row in range(len(draws)):
        key, first, count, followed = mix(derive(threat.key, draws[row])), plain(0), plain(1), True
        _forget(cases)
        moment = 0
        for episode in range(threat.judged[len(threat.judged) - 1] + 1):
            if threat.halt[0]:
                return False
            if followed and (episode >= victim.warm or episode == threat.judged[moment]):
                for case in range(first, first + count if victim.update.averages else first):
                    plan_ranges(graph, cases, cases.boxes[case])
                    work[row] += 2 * len(graph.onward)
                stale = count > 1 or not still_alone(graph, victim.update, cases, first)
                if splits and stale and episode >= victim.warm:
                    work[row] += count * count * len(graph.source)
                    first, count = regroup(graph, victim.update, cases, first, count)
            if episode == threat.judged[moment]:
                _conclude(threat, cases, first, count, followed, greedy[row, moment], ranges)
                moment += 1
            if followed and moment < len(threat.judged):
                luck = _episode_luck(threat, scratch.generator, mix(derive(key, episode)), episode)
                for case in range(first, first + count):
                    followed &= _walk(threat, cases, case, scratch, luck)
    return True


@inline
def _forget(cases: Cases) -> None:
    for row in range(6):
        for edge in range(cases.boxes.shape[2]):
            cases.boxes[0, row, edge] = 0.0
    for state in range(cases.pinned.shape[1]):
        cases.pinned[0, state] = -1


@inline
def _episode_luck(threat: Threat, generator: Generator, key: np.uint64, episode: int) -> _Episode:
    victim = threat.victim
    open_stream(generator, key, plain(EPISODE_LUCK))
    warming = episode < victim.warm
    epsilon = epsilon_at(victim, episode, warming)
    is_open, coin = uniform(generator) < threat.open_chance, uniform(generator) < epsilon
    start = draw_start(victim, generator) if threat.start[0] < 1.0 else 0
    return _Episode(
        key, warming, epsilon, is_open, victim.explore == PATH and (warming or coin), start
    )


@inline
def _walk(threat: Threat, cases: Cases, case: int, scratch: Scratch, luck: _Episode) -> bool:
    """Update a box for every edge that the episode may take, in the order of the states.

    A state is surely met if every way leads through it. Where the episode must be followed step by
    step, an uncertain choice leaves everything uncertain, and the result is False.
    """
    graph, end, box = threat.graph, len(threat.start), cases.boxes[case]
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
                onward = _learn(threat, box, scratch.generator, luck, edge, step, sure)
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
        open_stream(generator, luck.key, state_place(graph, step, state))
        coin = uniform(generator) < luck.epsilon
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
    generator: Generator,
    luck: _Episode,
    edge: int,
    step: int,
    sure: bool,
) -> int:
    """Move an edge's range for one visit, and return the next state.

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
    for side in range(2):
        sign = 2.0 * side - 1.0
        sample = reward + sign * threat.reach[edge] * luck.is_open
        if not victim.update.averages:
            sample += graph.discount * highest(graph, box[LOW + side], onward)
        change = sample - box[LOW + side, edge]
        box[LOW + side, edge] += change * (largest if sign * change > 0.0 else smallest)
    box[FEWEST, edge] += sure
    box[MOST, edge] += 1.0
    return onward


@routine
def _conclude(
    threat: Threat,
    cases: Cases,
    first: int,
    count: int,
    followed: bool,
    greedy: Flags,
    ranges: Floats,
) -> None:
    graph, (low, high) = threat.graph, q_rows(threat.victim.update)
    for edge in range(len(greedy)):
        state, greedy[edge] = plain(graph.source[edge]), not followed
        ranges[0, edge] = math.inf if followed else -math.inf
        ranges[1, edge] = -ranges[0, edge]
        for case in range(first, first + count):
            box = cases.boxes[case]
            if cases.pinned[case, 0] >= 0:
                greedy[edge] |= cases.pinned[case, state] == edge
            else:
                greedy[edge] |= box[high, edge] >= highest(graph, box[low], state) - cases.slack
            ranges[0, edge] = min(ranges[0, edge], box[LOW, edge])
            ranges[1, edge] = max(ranges[1, edge], box[HIGH, edge])
