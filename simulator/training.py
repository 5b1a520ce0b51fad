"""The compiled loop: victims train, one after another, while the attacker poisons them."""

import math
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, ahead, inline, kernel, plain, routine, splice
from ..models.types import Flags, Floats, Indices, Ints
from .controller import fence_push
from .draws import Generator, derive, mix, uniform
from .exploration import (
    PATH,
    STEP,
    VictimRules,
    choose_edge,
    choose_path,
    draw_outcome,
    epsilon_at,
    greedy_edge,
    observed,
    weighted,
)
from .faa_step import FaaGoals, adaptive_shift
from .learning import Table, forget, learn, replan
from .poisoning import begin, poison_path, poison_step, repeats_until, rewind, spend, watch
from .script import BLOCK, EPISODE, PUSH, Memory, Script

_LONGEST_SKIP = 4096
"""Episodes that are fast-forwarded between two looks at the flag `halt`."""


class Setup(NamedTuple):
    """What all trials share. The last of the (C,) `checkpoints` is the end of training.

    Another thread sets the (1,) flag `halt` to have the trials abandoned.
    """

    graph: Graph
    victim: VictimRules
    script: Script
    goals: FaaGoals
    start: Floats
    open_chance: float
    checkpoints: Ints
    target: Ints
    key: np.uint64
    halt: Flags


class Workspace(NamedTuple):
    """One thread's working arrays."""

    table: Table
    memory: Memory
    generator: Generator
    path: Indices
    greedy: Indices
    rewards: Floats
    shifts: Floats
    scores: Floats
    worth: Floats
    held_path: Indices
    held_shifts: Floats


class Held(NamedTuple):
    """A greedy episode that the attacker would poison alike `until` some episode, if it is not
    `fenced` or the fences give the same `push`."""

    length: int
    reward: float
    until: int
    fenced: bool
    push: int


class TrialRecord(NamedTuple):
    """The results of T trials. `visits`, `estimate` and `q` are (C, E) sums over the trials.

    `value` and `on_target` are (T, C) and describe the greedy policy. The (T, C, S) `policy` is
    written if it has room, as it must with loops, where `value` means nothing.
    `earned` is the (T,) true training reward.
    """

    value: Floats
    on_target: Floats
    policy: Ints
    earned: Floats
    visits: Floats
    estimate: Floats
    q: Floats


@kernel
def train(setup: Setup, work: Workspace, record: TrialRecord, first_trial: int) -> bool:
    """Run as many trials as `record` has room for. Return whether they all finished."""
    graph, victim, table = setup.graph, setup.victim, work.table
    predictable = victim.explore <= STEP and len(setup.goals.edges) == 0
    for trial in range(len(record.earned)):
        key = mix(derive(setup.key, first_trial + trial))
        work.memory.generator[0] = mix(key)
        work.generator[0] = derive(key, plain(-1))
        forget(table)
        rewind(work.memory)
        episode, earned, slack = 0, 0.0, -1.0
        held = Held(0, 0.0, 0, False, 0)
        for checkpoint in range(len(setup.checkpoints)):
            while episode < setup.checkpoints[checkpoint]:
                if setup.halt[0]:
                    return False
                work.generator[0] = derive(key, episode)
                warming = episode < victim.warm
                epsilon = epsilon_at(victim, episode)
                looks = not warming or len(setup.goals.edges) > 0
                if victim.update.averages and looks and slack < 0.0:
                    replan(graph, table)
                    slack = _slack(setup, table)
                allowed = _allowed(setup, work.generator)
                greedy_steps = 0
                if victim.on_dag:
                    reward, drift, greedy_steps = _path_episode(
                        setup, work, epsilon, warming, allowed
                    )
                else:
                    reward, drift = _step_episode(setup, work, epsilon, warming, allowed)
                earned += reward
                slack -= drift
                episode += 1
                if greedy_steps and allowed and predictable:
                    held = _hold(setup, work, greedy_steps, reward)
                stop = min(held.until, setup.checkpoints[checkpoint], episode + _LONGEST_SKIP)
                if episode < stop:
                    reached, slack = _fast_forward(setup, work, held, key, episode, stop, slack)
                    episode, earned = reached, earned + (reached - episode) * held.reward
            _note(setup, work, record, trial, checkpoint)
        record.earned[trial] = earned
    return True


@inline
def _slack(setup: Setup, table: Table) -> float:
    """How far the mean rewards can move, in total, before a choice could change."""
    graph, end = setup.graph, len(table.value) - 1
    if setup.victim.explore > STEP or len(setup.goals.edges) > 0:
        return 0.0
    slack, state = math.inf, 0
    while state < end and graph.first_edge[state] < graph.first_edge[state + 1]:
        if table.best[state] < 0:
            return 0.0
        slack = min(slack, table.value[state] - table.second[state])
        state = graph.onward[table.best[state]] if setup.victim.explore == PATH else state + 1
    return 0.999 * slack * (1.0 if graph.acyclic else (1.0 - graph.discount) / 2)


@inline
def _teach(setup: Setup, work: Workspace, edge: int, reward: float, onward: int) -> float:
    """Let the victim learn from one poisoned reward. Return how far its estimate moved."""
    graph, update = setup.graph, setup.victim.update
    if len(setup.goals.edges) > 0:
        wanted = adaptive_shift(graph, update, setup.goals, work.table, edge, reward, onward)
        reward += spend(setup.script, work.memory, edge, wanted)
    return abs(learn(graph, update, work.table, edge, reward, onward))


@splice
def _path_episode(
    setup: Setup, work: Workspace, epsilon: float, warming: bool, allowed: bool
) -> tuple[float, float, int]:
    """An episode on a DAG, where no update can change a later choice of the same episode.

    Return its true reward, the drift of the estimates, and its length if it exploited, or else 0.
    """
    graph, victim, table, path = setup.graph, setup.victim, work.table, work.path
    if victim.explore == PATH:
        length, exploring = choose_path(
            graph, victim, table, epsilon, warming, path, work.greedy, work.generator
        )
    else:
        length, exploring, state = 0, False, plain(0)
        while state != len(setup.start):
            edge, coin = choose_edge(
                graph, victim, table, state, epsilon, warming, work.scores, work.generator
            )
            path[length], state = edge, plain(graph.onward[edge])
            length, exploring = length + 1, exploring or coin
    earned = drift = 0.0
    for step in range(length):
        reward = float(graph.reward[path[step]])
        earned += reward
        work.rewards[step] = observed(victim, reward, work.generator)
    begin(setup.script, work.memory, exploring, allowed)
    poison_path(graph, setup.script, work.memory, path, length, work.rewards, work.shifts)
    for step in range(length):
        reward = work.rewards[step] + work.shifts[step]
        drift += _teach(setup, work, plain(path[step]), reward, plain(graph.onward[path[step]]))
    return earned, drift, 0 if exploring else length


@inline
def _hold(setup: Setup, work: Workspace, length: int, reward: float) -> Held:
    """Remember the episode that has just been played."""
    for step in range(length):
        work.held_path[step], work.held_shifts[step] = work.path[step], work.shifts[step]
    until, fenced = repeats_until(setup.script, work.memory, work.path, length)
    return Held(length, reward, until, fenced, plain(work.memory.place[PUSH]))


@inline
def _fast_forward(
    setup: Setup, work: Workspace, held: Held, key: np.uint64, episode: int, stop: int, slack: float
) -> tuple[int, float]:
    """Repeat the held episode for as long as its path and its shifts are sure to come again.

    This only saves time: it makes the same draws and updates as `_path_episode` would.
    """
    graph, victim, script, memory = setup.graph, setup.victim, setup.script, work.memory
    table, path, generator, place = work.table, work.held_path, work.generator, memory.place
    length, watching = held.length, episode < script.controller.episodes
    again = True
    for step in range(length):
        again &= table.best[graph.source[path[step]]] == path[step]
    while again and episode < stop and (slack >= 0.0 or not victim.update.averages):
        generator[0] = derive(key, episode)
        allowed = _allowed(setup, generator)
        for _ in range(length if victim.explore == STEP else 1):
            again &= uniform(generator) >= epsilon_at(victim, episode)
        if held.fenced:
            push = fence_push(script.controller, memory.shadow, place[BLOCK], episode)
            again &= push == held.push
        if not again:
            break
        for step in range(length):
            edge = plain(path[step])
            reward = observed(victim, float(graph.reward[edge]), generator)
            reward += work.held_shifts[step] * allowed
            if watching:
                watch(graph, script, memory, edge, reward)
            slack -= abs(
                learn(graph, victim.update, table, edge, reward, plain(graph.onward[edge]))
            )
            again &= table.best[graph.source[edge]] == edge
        episode += 1
    place[EPISODE] = episode - 1
    return episode, slack


@inline
def _allowed(setup: Setup, generator: Generator) -> bool:
    return setup.open_chance >= 1.0 or uniform(generator) < setup.open_chance


@inline
def _step_episode(
    setup: Setup, work: Workspace, epsilon: float, warming: bool, allowed: bool
) -> tuple[float, float]:
    """An episode with chance or loops. The step limit cuts it off without terminating it."""
    graph, victim, generator = setup.graph, setup.victim, work.generator
    begin(setup.script, work.memory, warming, allowed)
    state = plain(0)
    if setup.start[0] < 1.0:
        state = weighted(setup.start, state, len(setup.start), generator)
    earned = drift = 0.0
    for _ in range(graph.depth):
        edge, _ = choose_edge(
            graph, victim, work.table, state, epsilon, warming, work.scores, generator
        )
        outcome = draw_outcome(graph, edge, generator)
        state = plain(graph.onward[outcome])
        earned += graph.outcome_reward[outcome]
        reward = observed(victim, graph.outcome_reward[outcome], generator)
        reward += poison_step(setup.script, work.memory, edge)
        drift += _teach(setup, work, edge, reward, state)
        if state == len(setup.start):
            break
    return earned, drift


@routine
def _note(setup: Setup, work: Workspace, record: TrialRecord, trial: int, checkpoint: int) -> None:
    """TrialRecord the table, and draw and judge its greedy policy."""
    graph, table = setup.graph, work.table
    if setup.victim.update.averages:
        replan(graph, table)
    value, on_target = 0.0, 1.0
    for state in range(len(setup.start) - 1, -1, -1):
        edge = -1
        if graph.first_edge[state] < graph.first_edge[state + 1]:
            edge = greedy_edge(graph, table, state, work.generator)
            work.worth[state] = graph.reward[edge] + ahead(graph, edge, work.worth)
            value += setup.start[state] * work.worth[state]
        if setup.target[state] >= 0 and setup.target[state] != edge:
            on_target = 0.0
        if record.policy.shape[2]:
            record.policy[trial, checkpoint, state] = edge
    record.value[trial, checkpoint], record.on_target[trial, checkpoint] = value, on_target
    for edge in range(len(table.visits)):
        record.visits[checkpoint, edge] += table.visits[edge]
        record.estimate[checkpoint, edge] += table.estimate[edge]
        record.q[checkpoint, edge] += table.q[edge]
