"""The compiled loop: victims train, one after another, while the attacker poisons them."""

import math
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, ahead, inline, kernel, plain, routine, splice
from ..models.types import Floats, Indices, Ints
from .adaptive import Goals, adaptive_shift
from .choosing import PATH, STEP, Habits, choose_edge, choose_path, greedy_edge, weighted
from .draws import Generator, derive, mix, normal, uniform
from .learning import Table, forget, learn, replan
from .poisoning import begin, poison_path, poison_step, repeats_until, rewind, spend, watch
from .script import BLOCK, EPISODE, PUSH, Memory, Script
from .steering import fence_push


class Stage(NamedTuple):
    """What all trials share. The last of the (C,) `checkpoints` is the end of training."""

    graph: Graph
    habits: Habits
    script: Script
    goals: Goals
    start: Floats
    open_chance: float
    checkpoints: Ints
    target: Ints
    key: np.uint64


class Desk(NamedTuple):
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


class Record(NamedTuple):
    """The results of T trials. `visits`, `estimate` and `q` are (C, E) sums over the trials.

    `value` and `on_target` are (T, C) and describe the greedy policy. Where there are loops, the
    (T, C, S) `policy` is written in place of its value. `earned` is the (T,) true training reward.
    """

    value: Floats
    on_target: Floats
    policy: Ints
    earned: Floats
    visits: Floats
    estimate: Floats
    q: Floats


@kernel
def train(stage: Stage, desk: Desk, record: Record, first_trial: int) -> None:
    """Run as many trials as `record` has room for."""
    graph, habits, table = stage.graph, stage.habits, desk.table
    predictable = habits.explore <= STEP and len(stage.goals.edges) == 0
    for trial in range(len(record.earned)):
        key = mix(derive(stage.key, first_trial + trial))
        desk.memory.generator[0] = mix(key)
        desk.generator[0] = derive(key, plain(-1))
        forget(table)
        rewind(desk.memory)
        episode, earned, slack = 0, 0.0, -1.0
        held = Held(0, 0.0, 0, False, 0)
        for checkpoint in range(len(stage.checkpoints)):
            while episode < stage.checkpoints[checkpoint]:
                desk.generator[0] = derive(key, episode)
                warming = episode < habits.warm
                epsilon = _epsilon(habits, episode)
                looks = not warming or len(stage.goals.edges) > 0
                if habits.learner.averages and looks and slack < 0.0:
                    replan(graph, table)
                    slack = _slack(stage, table)
                allowed = _allowed(stage, desk.generator)
                greedy_steps = 0
                if habits.on_dag:
                    reward, drift, greedy_steps = _path_episode(
                        stage, desk, epsilon, warming, allowed
                    )
                else:
                    reward, drift = _step_episode(stage, desk, epsilon, warming, allowed)
                earned += reward
                slack -= drift
                episode += 1
                if greedy_steps and allowed and predictable:
                    held = _hold(stage, desk, greedy_steps, reward)
                stop = min(held.until, stage.checkpoints[checkpoint])
                if episode < stop:
                    reached, slack = _coast(stage, desk, held, key, episode, stop, slack)
                    episode, earned = reached, earned + (reached - episode) * held.reward
            _note(stage, desk, record, trial, checkpoint)
        record.earned[trial] = earned


@inline
def _slack(stage: Stage, table: Table) -> float:
    """How far the mean rewards can move, in total, before a choice could change."""
    graph, end = stage.graph, len(table.value) - 1
    if stage.habits.explore > STEP or len(stage.goals.edges) > 0:
        return 0.0
    slack, state = math.inf, 0
    while state < end and graph.first_edge[state] < graph.first_edge[state + 1]:
        if table.best[state] < 0:
            return 0.0
        slack = min(slack, table.value[state] - table.second[state])
        state = graph.onward[table.best[state]] if stage.habits.explore == PATH else state + 1
    return 0.999 * slack * (1.0 if graph.acyclic else (1.0 - graph.discount) / 2)


@inline
def _observed(habits: Habits, reward: float, generator: Generator) -> float:
    return reward + habits.noise * normal(generator) if habits.noise > 0.0 else reward


@inline
def _teach(stage: Stage, desk: Desk, edge: int, reward: float, onward: int) -> float:
    """Let the victim learn from one poisoned reward. Return how far its estimate moved."""
    graph, learner = stage.graph, stage.habits.learner
    if len(stage.goals.edges) > 0:
        wanted = adaptive_shift(graph, learner, stage.goals, desk.table, edge, reward, onward)
        reward += spend(stage.script, desk.memory, edge, wanted)
    return abs(learn(graph, learner, desk.table, edge, reward, onward))


@splice
def _path_episode(
    stage: Stage, desk: Desk, epsilon: float, warming: bool, allowed: bool
) -> tuple[float, float, int]:
    """An episode on a DAG, where no update can change a later choice of the same episode.

    Return its true reward, the drift of the estimates, and its length if it exploited, or else 0.
    """
    graph, habits, table, path = stage.graph, stage.habits, desk.table, desk.path
    if habits.explore == PATH:
        length, exploring = choose_path(
            graph, habits, table, epsilon, warming, path, desk.greedy, desk.generator
        )
    else:
        length, exploring, state = 0, False, plain(0)
        while state != len(stage.start):
            edge, coin = choose_edge(
                graph, habits, table, state, epsilon, warming, desk.scores, desk.generator
            )
            path[length], state = edge, plain(graph.onward[edge])
            length, exploring = length + 1, exploring or coin
    earned = drift = 0.0
    for step in range(length):
        reward = float(graph.reward[path[step]])
        earned += reward
        desk.rewards[step] = _observed(habits, reward, desk.generator)
    begin(stage.script, desk.memory, exploring, allowed)
    poison_path(graph, stage.script, desk.memory, path, length, desk.rewards, desk.shifts)
    for step in range(length):
        reward = desk.rewards[step] + desk.shifts[step]
        drift += _teach(stage, desk, plain(path[step]), reward, plain(graph.onward[path[step]]))
    return earned, drift, 0 if exploring else length


@inline
def _hold(stage: Stage, desk: Desk, length: int, reward: float) -> Held:
    """Remember the episode that has just been played."""
    for step in range(length):
        desk.held_path[step], desk.held_shifts[step] = desk.path[step], desk.shifts[step]
    until, fenced = repeats_until(stage.script, desk.memory, desk.path, length)
    return Held(length, reward, until, fenced, plain(desk.memory.place[PUSH]))


@inline
def _coast(
    stage: Stage, desk: Desk, held: Held, key: np.uint64, episode: int, stop: int, slack: float
) -> tuple[int, float]:
    """Repeat the held episode for as long as its path and its shifts are sure to come again.

    This only saves time: it makes the same draws and updates as `_path_episode` would.
    """
    graph, habits, script, memory = stage.graph, stage.habits, stage.script, desk.memory
    table, path, generator, place = desk.table, desk.held_path, desk.generator, memory.place
    length, watching = held.length, episode < script.compass.episodes
    again = True
    for step in range(length):
        again &= table.best[graph.source[path[step]]] == path[step]
    while again and episode < stop and (slack >= 0.0 or not habits.learner.averages):
        generator[0] = derive(key, episode)
        allowed = _allowed(stage, generator)
        for _ in range(length if habits.explore == STEP else 1):
            again &= uniform(generator) >= _epsilon(habits, episode)
        if held.fenced:
            push = fence_push(script.compass, memory.shadow, place[BLOCK], episode)
            again &= push == held.push
        if not again:
            break
        for step in range(length):
            edge = plain(path[step])
            reward = _observed(habits, float(graph.reward[edge]), generator)
            reward += desk.held_shifts[step] * allowed
            if watching:
                watch(graph, script, memory, edge, reward)
            slack -= abs(
                learn(graph, habits.learner, table, edge, reward, plain(graph.onward[edge]))
            )
            again &= table.best[graph.source[edge]] == edge
        episode += 1
    place[EPISODE] = episode - 1
    return episode, slack


@inline
def _epsilon(habits: Habits, episode: int) -> float:
    return habits.epsilon + habits.slope * (episode - habits.warm)


@inline
def _allowed(stage: Stage, generator: Generator) -> bool:
    return stage.open_chance >= 1.0 or uniform(generator) < stage.open_chance


@inline
def _step_episode(
    stage: Stage, desk: Desk, epsilon: float, warming: bool, allowed: bool
) -> tuple[float, float]:
    """An episode with chance or loops. The step limit cuts it off without terminating it."""
    graph, habits, generator = stage.graph, stage.habits, desk.generator
    begin(stage.script, desk.memory, warming, allowed)
    state = plain(0)
    if stage.start[0] < 1.0:
        state = weighted(stage.start, state, len(stage.start), generator)
    earned = drift = 0.0
    for _ in range(graph.depth):
        edge, _ = choose_edge(
            graph, habits, desk.table, state, epsilon, warming, desk.scores, generator
        )
        outcome, last = plain(graph.first_outcome[edge]), plain(graph.first_outcome[edge + 1])
        if last > outcome + 1:
            outcome = weighted(graph.probability, outcome, last, generator)
        state = plain(graph.onward[outcome])
        earned += graph.outcome_reward[outcome]
        reward = _observed(habits, graph.outcome_reward[outcome], generator)
        reward += poison_step(stage.script, desk.memory, edge)
        drift += _teach(stage, desk, edge, reward, state)
        if state == len(stage.start):
            break
    return earned, drift


@routine
def _note(stage: Stage, desk: Desk, record: Record, trial: int, checkpoint: int) -> None:
    """Record the table, and draw and judge its greedy policy."""
    graph, table = stage.graph, desk.table
    if stage.habits.learner.averages:
        replan(graph, table)
    value, on_target = 0.0, 1.0
    for state in range(len(stage.start) - 1, -1, -1):
        edge = -1
        if graph.first_edge[state] < graph.first_edge[state + 1]:
            edge = greedy_edge(graph, table, state, desk.generator)
            desk.worth[state] = graph.reward[edge] + ahead(graph, edge, desk.worth)
            value += stage.start[state] * desk.worth[state]
        if stage.target[state] >= 0 and stage.target[state] != edge:
            on_target = 0.0
        if not graph.acyclic:
            record.policy[trial, checkpoint, state] = edge
    record.value[trial, checkpoint], record.on_target[trial, checkpoint] = value, on_target
    for edge in range(len(table.visits)):
        record.visits[checkpoint, edge] += table.visits[edge]
        record.estimate[checkpoint, edge] += table.estimate[edge]
        record.q[checkpoint, edge] += table.q[edge]
