"""Episodes on a DAG, where no update can change a later choice of the same episode."""

from typing import NamedTuple

import numpy as np

from ..models.compiled import inline, plain, routine
from ..models.jit.intrinsics import rarely
from ..models.types import Floats, Indices
from .callbacks import ACT
from .draws import derive, mix, skip
from .exploration import (
    PATH,
    STEP,
    choose_edge,
    choose_path,
    epsilon_at,
    new_coins,
    observed,
)
from .holding import catch_up, is_greedy, keep_rewards, repeat_held, take_hold
from .poisoning import (
    NEVER,
    begin,
    by_prices,
    has_fences,
    path_shifts,
    priced_shifts,
    priced_until,
    steering,
    watch,
    within_run,
)
from .recall import key_of, row_of
from .script import BLOCK
from .teaching import Switch, asked, open_episode, replanned, replans, slack_of, teach
from .workspace import CALM, OWED, SPARE, Setup, Workspace

_LONGEST_RUN = 10_000
"""The most held episodes between two looks at the flag `halt`."""


class Walk(NamedTuple):
    """A path's `length` and hash `code`, and whether it `explores`."""

    length: int
    code: np.uint64
    explores: bool


@inline
def path_episodes(
    setup: Setup,
    work: Workspace,
    key: np.uint64,
    first: int,
    stop: int,
    slack: float,
    guests: Switch,
) -> float:
    """Play episodes within one block, and return the `slack` that is left before a replan.

    An episode goes one of three ways. It chooses its path, which is `held` if it is greedy. Or it
    `calmly` takes the held path, and asks only for the shifts. If those will last, `repeat_held`
    plays all the calm episodes `until` they end. `held` and `until` are not in `work.hold`, so that
    they stay in registers.
    """
    graph, victim, script, memory = setup.graph, setup.victim, setup.script, work.memory
    warming, block_code = first < victim.warm, mix(derive(np.uint64(1), memory.place[BLOCK]))
    watching = memory.shadow.learns and first < script.controller.episodes
    involved = watching | (victim.noise > 0.0) | (len(script.caps) > 0)
    holds = guests is None and victim.explore <= STEP and not warming
    replanning = replans(setup, warming)
    epsilon = max(epsilon_at(victim, first, warming), epsilon_at(victim, stop - 1, warming))
    repeats = not (involved or has_fences(script, memory))
    hold, held, until, episode, spent = work.hold, Walk(0, np.uint64(0), False), 0, first, 0.0
    hold.figures[CALM] = 0.0
    while not rarely(setup.halt[0]):
        episode, draw, slack = repeat_held(setup, work, key, episode, until, held.length, slack)
        if rarely(episode >= min(until, priced_until(script, memory))):
            if rarely(hold.figures[OWED] > 0.0):  # The rewards may change, or the table be read.
                catch_up(work, held.length)
            if rarely(episode == stop):
                break
        allowed = open_episode(setup, work, key, episode, guests)
        skip(work.generator, 1)  # That is the `draw`.
        if rarely(replanning & (slack < 0.0)) and (
            slack + hold.figures[SPARE] < 0.0 or draw >= hold.figures[CALM]
        ):
            catch_up(work, held.length)
            slack = replanned(setup, work, True)
            hold.figures[CALM] *= is_greedy(graph, work.table, hold.path, held.length)
            hold.figures[SPARE] = slack_of(graph, work.table, True) - slack
        calmly = draw < hold.figures[CALM]
        if rarely(calmly):
            walk, path = held, hold.path
            skip(work.generator, held.length * (victim.explore == STEP))
        else:
            walk, path = _walk(setup, work, episode, warming, draw, guests), work.path
        shifts, lasts = _shifts(setup, work, episode, block_code, path, walk, allowed, guests)
        for step in range(walk.length):
            edge, shift = plain(path[step]), shifts[step]
            reward = graph.reward[edge] + shift
            if rarely(involved):
                reward, shift = _given(setup, work, edge, shift, watching)
            change, stays = teach(setup, work, edge, reward, edge, guests)
            slack, spent = slack - abs(change), spent + abs(shift)
            if rarely(not stays):
                hold.figures[CALM] = 0.0
        if rarely(hold.figures[CALM] == 0.0):
            if holds and is_greedy(graph, work.table, path, walk.length):
                held, until = Walk(walk.length, walk.code, False), 0
                take_hold(setup, hold, path, walk.length, epsilon)
        elif rarely(calmly & repeats) and allowed and lasts > episode:
            until = min(lasts, stop, episode + _LONGEST_RUN)
            keep_rewards(graph, work, held.length, shifts)
        episode += 1
    memory.spent[0] += spent
    return slack


@routine
def _given(
    setup: Setup, work: Workspace, edge: int, shift: float, watching: bool
) -> tuple[float, float]:
    """A step's poisoned reward and its shift, with noise and limits on the run. The attacker may be
    `watching` it."""
    shift = within_run(setup.script, work.memory, edge, shift)
    reward = observed(setup.victim, setup.graph.reward[edge], work.generator) + shift
    if watching:
        watch(setup.graph, setup.script, work.memory, edge, reward)
    return reward, shift


@inline
def _walk(
    setup: Setup, work: Workspace, episode: int, warming: bool, draw: float, guests: Switch
) -> Walk:
    """Fill `work.path`, for this `draw` of the coins."""
    graph, victim, table, path = setup.graph, setup.victim, work.table, work.path
    epsilon, code = epsilon_at(victim, episode, warming), np.uint64(0)
    if victim.explore == PATH:
        explores = warming or draw >= 1.0 - epsilon
        length = choose_path(
            graph, victim, table, explores, warming, path, work.greedy, work.generator
        )
        for step in range(length):
            code += work.recall.codes[path[step]]
        return Walk(length, np.uint64(code), explores)
    length, explores, state, coins = 0, False, 0, new_coins(draw, warming)
    while state != len(setup.start):
        edge = asked(setup, work, ACT, state, episode, guests)
        if guests is not None and edge >= 0:
            # Its coins are unseen, so an edge off the route counts as exploring.
            coin = not setup.script.marked[work.memory.place[BLOCK], edge]
        else:
            edge, coin, coins = choose_edge(
                graph, victim, table, state, epsilon, warming, coins, work.scores, work.generator
            )
        path[length], state = edge, plain(graph.onward[edge])
        length, code, explores = length + 1, code + work.recall.codes[edge], explores | coin
    return Walk(length, np.uint64(code), explores)


@inline
def _shifts(
    setup: Setup,
    work: Workspace,
    episode: int,
    block_code: np.uint64,
    path: Indices,
    walk: Walk,
    allowed: bool,
    guests: Switch,
) -> tuple[Floats, int]:
    """The shifts within the episode's budget, and the episode until which the same walk gets them.

    A guest spends from that budget too, so it is begun anew.
    """
    script, memory, recall = setup.script, work.memory, work.recall
    steer = steering(setup.graph, script, memory, episode, path, walk.length)
    if by_prices(script, steer):  # They change too often to be worth recalling.
        begin(script, memory, walk.explores, allowed)
        priced_shifts(script, memory, path, walk.length, work.scores)
        return work.scores, priced_until(script, memory)
    key = key_of(walk.code, block_code, steer, walk.explores, allowed)
    row = row_of(recall, key)
    if guests is not None or rarely(recall.keys[row] != key):
        begin(script, memory, walk.explores, allowed)
        lasts = path_shifts(script, memory, steer, path, walk.length, recall.shifts[row])
        recall.keys[row] = key if lasts else ~key
    return recall.shifts[row], NEVER * (recall.keys[row] == key)
