"""Episodes on a DAG, where no update can change a later choice of the same episode.

Most of them repeat the last greedy path, so that path is *held* until a state is ranked anew. An
episode whose coins' draw is under `calm` takes it. This only saves time: a held episode makes the
same draws and updates as any other.
"""

import math
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, inline, plain, routine
from ..models.jit.intrinsics import rarely
from ..models.types import Floats, Indices
from .callbacks import ACT
from .draws import derive, mix, skip
from .exploration import (
    PATH,
    STEP,
    Coins,
    choose_edge,
    choose_path,
    epsilon_at,
    new_coins,
    observed,
)
from .learning import Table, learn_on_top
from .poisoning import (
    begin,
    by_prices,
    path_shifts,
    priced_shifts,
    steered_until,
    steering,
    watch,
    within_run,
)
from .recall import key_of, row_of
from .script import BLOCK
from .teaching import SAFE_SHARE, Switch, asked, open_episode, replanned, replans, teach
from .workspace import Setup, Workspace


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
    """Play episodes within one block, and return the `slack` that is left before a replan."""
    graph, victim, script, memory = setup.graph, setup.victim, setup.script, work.memory
    warming, block_code = first < victim.warm, mix(derive(np.uint64(1), memory.place[BLOCK]))
    watching = memory.shadow.learns and first < script.controller.episodes
    involved = watching | (victim.noise > 0.0) | (len(script.caps) > 0)
    holds = guests is None and victim.explore <= STEP and not warming
    replanning = replans(setup, warming)
    least_calm = 1.0 - max(
        epsilon_at(victim, first, warming), epsilon_at(victim, stop - 1, warming)
    )
    held, calm, until, spent = Walk(0, np.uint64(0), False), 0.0, 0, 0.0
    spare = 0.0  # The held path's slack beyond that of all states, which it does not need.
    for episode in range(first, stop):
        if rarely(setup.halt[0]):
            break
        allowed = open_episode(setup, work, key, episode, guests)
        coins = new_coins(work.generator, warming)
        if rarely(replanning & (slack < 0.0)) and (slack + spare < 0.0 or coins.draw >= calm):
            slack = replanned(setup, work, True)
            calm *= _is_greedy(graph, work.table, work.held, held.length)
            spare = _lead(graph, work.table, work.held, held.length) - slack
        if coins.draw < calm:
            if rarely(episode >= until):
                shifts, until = _shifts(
                    setup, work, episode, block_code, work.held, held, allowed, guests
                )
                for step in range(held.length):
                    work.held_shifts[step] = shifts[step]
            if rarely(involved) and victim.explore == STEP:  # Noise comes after each step's draw.
                skip(work.generator, held.length)
            for step in range(held.length):
                edge, shift = plain(work.held[step]), work.held_shifts[step]
                reward = graph.reward[edge] + shift
                if rarely(involved):
                    reward, shift = _given(setup, work, edge, shift, watching)
                change, stays = learn_on_top(graph, victim.update, work.table, edge, reward)
                slack, spent = slack - abs(change), spent + abs(shift)
                if rarely(not stays):
                    calm = 0.0
            continue
        walk = _walk(setup, work, episode, warming, coins, guests)
        shifts = _shifts(setup, work, episode, block_code, work.path, walk, allowed, guests)[0]
        for step in range(walk.length):
            edge, shift = plain(work.path[step]), shifts[step]
            reward = graph.reward[edge] + shift
            if rarely(involved):
                reward, shift = _given(setup, work, edge, shift, watching)
            change, stays = teach(setup, work, edge, reward, edge, guests)
            slack, spent = slack - abs(change), spent + abs(shift)
            if rarely(not stays):
                calm = 0.0
        if rarely(calm == 0.0) and holds and _is_greedy(graph, work.table, work.path, walk.length):
            held, calm, until, spare = Walk(walk.length, walk.code, False), 1.0, 0, 0.0
            for step in range(walk.length):
                work.held[step] = work.path[step]
                calm *= least_calm if step == 0 or victim.explore == STEP else 1.0
    memory.spent[0] += spent
    return slack


@inline
def _is_greedy(graph: Graph, table: Table, path: Indices, length: int) -> bool:
    """Whether every edge of a path leads its state, with no tie."""
    leads = True
    for step in range(length):
        leads &= table.best[graph.source[path[step]]] == path[step]
    return leads


@inline
def _lead(graph: Graph, table: Table, path: Indices, length: int) -> float:
    """The slack of a greedy path's own states."""
    lead = math.inf
    for step in range(length):
        state = graph.source[path[step]]
        lead = min(lead, float(table.value[state] - table.second[state]))
    return SAFE_SHARE * lead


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
    setup: Setup, work: Workspace, episode: int, warming: bool, coins: Coins, guests: Switch
) -> Walk:
    """Fill `work.path`."""
    graph, victim, table, path = setup.graph, setup.victim, work.table, work.path
    epsilon, code = epsilon_at(victim, episode, warming), np.uint64(0)
    if victim.explore == PATH:
        explores = warming or coins.draw >= 1.0 - epsilon
        length = choose_path(
            graph, victim, table, explores, warming, path, work.greedy, work.generator
        )
        for step in range(length):
            code += work.recall.codes[path[step]]
        return Walk(length, np.uint64(code), explores)
    length, explores, state = 0, False, 0
    while state != len(setup.start):
        edge = asked(setup, work, ACT, state, episode, guests)
        if (
            guests is not None and edge >= 0
        ):  # Its coins are unseen: an edge off the route explores.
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
        return work.scores, steered_until(script, memory, steer) * (setup.open_chance >= 1.0)
    key = key_of(walk.code, block_code, steer, walk.explores, allowed)
    row = row_of(recall, key)
    if guests is not None or rarely(recall.keys[row] != key):
        begin(script, memory, walk.explores, allowed)
        lasts = path_shifts(script, memory, steer, path, walk.length, recall.shifts[row])
        recall.keys[row] = key if lasts else ~key
    lasting = recall.keys[row] == key and setup.open_chance >= 1.0
    return recall.shifts[row], steered_until(script, memory, steer) if lasting else 0
