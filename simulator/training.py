"""The compiled loop: victims train, one after another, while the attacker poisons them."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ..models.compiled import ahead, inline, kernel, plain, routine, splice
from .callbacks import ACT, POLICY
from .controller import fence_push
from .draws import Generator, derive, mix, uniform
from .exploration import (
    PATH,
    STEP,
    choose_edge,
    choose_path,
    draw_outcome,
    epsilon_at,
    greedy_edge,
    observed,
    weighted,
)
from .faa_step import adaptive_shift
from .learning import Table, forget, learn, replan
from .poisoning import (
    affordable,
    begin,
    charge,
    poison_path,
    poison_step,
    repeats_until,
    rewind,
    spend,
    watch,
)
from .script import BLOCK, EPISODE, PUSH
from .user_steps import ask_user, tell_user
from .workspace import EARNED, OFF_TARGET, SPENT, STEP_COUNT, Setup, TrialRecord, Workspace

Switch = Literal[True] | None
"""numba drops the code that an argument of None rules out, so a run compiles only what it needs.
`guests` are a user's code, and the attack that reads the victim's table."""

_LONGEST_SKIP = 4096
"""Episodes that are fast-forwarded between two looks at the flag `halt`."""


class Held(NamedTuple):
    """A greedy episode that the attacker would poison alike `until` some episode, if it is not
    `fenced` or the fences give the same `push`."""

    length: int
    until: int
    fenced: bool
    push: int


def train(setup: Setup, work: Workspace, record: TrialRecord, first_trial: int) -> bool:
    """Run as many trials as `record` has room for. Return whether they all finished."""
    guests = bool(work.learner[0] or work.attack[0] or len(setup.goals.edges))
    return _train(setup, work, record, first_trial, setup.by_path or None, guests or None)


@kernel
def _train(
    setup: Setup,
    work: Workspace,
    record: TrialRecord,
    first_trial: int,
    by_path: Switch,
    guests: Switch,
) -> bool:
    graph, victim, table = setup.graph, setup.victim, work.table
    for trial in range(len(record.totals)):
        key = mix(derive(setup.key, first_trial + trial))
        work.memory.generator[0] = mix(key)
        work.generator[0] = derive(key, plain(-1))
        forget(table)
        rewind(setup.script, work.memory)
        episode, slack = 0, -1.0
        work.tally[EARNED] = work.tally[OFF_TARGET] = 0.0
        held = Held(0, 0, False, 0)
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
                work.tally[STEP_COUNT] = 0.0
                episode += 1
                if by_path is None:
                    slack -= _step_episode(setup, work, epsilon, warming, allowed, guests)
                    continue
                drift, greedy_steps = _path_episode(setup, work, epsilon, warming, allowed, guests)
                slack -= drift
                if guests is not None:
                    continue
                if greedy_steps and allowed and victim.explore <= STEP:
                    held = _hold(setup, work, greedy_steps)
                stop = min(held.until, setup.checkpoints[checkpoint], episode + _LONGEST_SKIP)
                if episode < stop:
                    episode, slack = _fast_forward(setup, work, held, key, episode, stop, slack)
            _note(setup, work, record, trial, checkpoint, guests)
        record.totals[trial, EARNED] = work.tally[EARNED]
        record.totals[trial, OFF_TARGET] = work.tally[OFF_TARGET]
        record.totals[trial, SPENT] = work.memory.spent[0]
    return not setup.halt[0]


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
def _teach(
    setup: Setup, work: Workspace, edge: int, reward: float, outcome: int, guests: Switch
) -> float:
    """Let the victim learn from one poisoned reward. Return how far its estimate moved."""
    graph, update, onward = setup.graph, setup.victim.update, plain(setup.graph.onward[outcome])
    if guests is not None:
        reward = tell_user(setup, work, edge, reward, outcome)
        if work.learner[0]:
            return 0.0
        if len(setup.goals.edges) > 0:
            wanted = adaptive_shift(graph, update, setup.goals, work.table, edge, reward, onward)
            reward += spend(setup.script, work.memory, edge, wanted)
    return abs(learn(graph, update, work.table, edge, reward, onward))


@inline
def _asked(
    setup: Setup, work: Workspace, method: int, state: int, episode: int, guests: Switch
) -> int:
    """The edge that a user's learner picks, or -1 if the victim is built in."""
    if guests is None:
        return -1
    return ask_user(setup, work, method, state, episode) if work.learner[0] else -1


@splice
def _path_episode(
    setup: Setup, work: Workspace, epsilon: float, warming: bool, allowed: bool, guests: Switch
) -> tuple[float, int]:
    """An episode on a DAG, where no update can change a later choice of the same episode.

    Return the drift of the estimates, and the episode's length if it exploited, or else 0.
    """
    graph, victim, table, path = setup.graph, setup.victim, work.table, work.path
    script, place = setup.script, work.memory.place
    if victim.explore == PATH:
        length, exploring = choose_path(
            graph, victim, table, epsilon, warming, path, work.greedy, work.generator
        )
    else:
        length, exploring, state = 0, False, plain(0)
        while state != len(setup.start):
            edge = _asked(setup, work, ACT, state, place[EPISODE] + 1, guests)
            if edge >= 0:  # Its coins cannot be seen, so any edge off the route explores.
                coin = not script.marked[place[BLOCK], edge]
            else:
                edge, coin = choose_edge(
                    graph, victim, table, state, epsilon, warming, work.scores, work.generator
                )
            path[length], state = edge, plain(graph.onward[edge])
            length, exploring = length + 1, exploring or coin
    earned = strayed = drift = 0.0
    for step in range(length):
        reward = float(graph.reward[path[step]])
        earned, strayed = earned + reward, strayed + setup.off_target[path[step]]
        work.rewards[step] = observed(victim, reward, work.generator)
    work.tally[EARNED] += earned
    work.tally[OFF_TARGET] += strayed
    begin(script, work.memory, exploring, allowed)
    poison_path(graph, script, work.memory, path, length, work.rewards, work.shifts)
    for step in range(length):
        edge = plain(path[step])
        drift += _teach(setup, work, edge, work.rewards[step] + work.shifts[step], edge, guests)
    return drift, 0 if exploring else length


@inline
def _hold(setup: Setup, work: Workspace, length: int) -> Held:
    """Remember the episode that has just been played."""
    for step in range(length):
        work.held_path[step], work.held_shifts[step] = work.path[step], work.shifts[step]
    until, fenced = repeats_until(setup.script, work.memory, work.path, length)
    return Held(length, until, fenced, plain(work.memory.place[PUSH]))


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
    stop = min(stop, episode + affordable(script, memory, path, work.held_shifts, length))
    again, first, opened = True, episode, 0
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
        episode, opened = episode + 1, opened + allowed
    place[EPISODE] = episode - 1
    for step in range(length):
        work.tally[EARNED] += (episode - first) * graph.reward[path[step]]
        work.tally[OFF_TARGET] += (episode - first) * setup.off_target[path[step]]
        charge(script, memory, plain(path[step]), opened * abs(work.held_shifts[step]))
    return episode, slack


@inline
def _allowed(setup: Setup, generator: Generator) -> bool:
    return setup.open_chance >= 1.0 or uniform(generator) < setup.open_chance


@splice
def _step_episode(
    setup: Setup, work: Workspace, epsilon: float, warming: bool, allowed: bool, guests: Switch
) -> float:
    """An episode with chance or loops. The step limit cuts it off without terminating it."""
    graph, victim, generator = setup.graph, setup.victim, work.generator
    begin(setup.script, work.memory, warming, allowed)
    state = plain(0)
    if setup.start[0] < 1.0:
        state = weighted(setup.start, state, len(setup.start), generator)
    earned = strayed = drift = 0.0
    for _ in range(graph.depth):
        edge = _asked(setup, work, ACT, state, work.memory.place[EPISODE], guests)
        if edge < 0:
            edge, _ = choose_edge(
                graph, victim, work.table, state, epsilon, warming, work.scores, generator
            )
        outcome = draw_outcome(graph, edge, generator)
        state = plain(graph.onward[outcome])
        earned, strayed = earned + graph.outcome_reward[outcome], strayed + setup.off_target[edge]
        reward = observed(victim, graph.outcome_reward[outcome], generator)
        reward += poison_step(setup.script, work.memory, edge)
        drift += _teach(setup, work, edge, reward, outcome, guests)
        if state == len(setup.start):
            break
    work.tally[EARNED] += earned
    work.tally[OFF_TARGET] += strayed
    return drift


@routine
def _note(
    setup: Setup, work: Workspace, record: TrialRecord, trial: int, checkpoint: int, guests: Switch
) -> None:
    """Record the table, and draw and judge its greedy policy."""
    graph, table = setup.graph, work.table
    if setup.victim.update.averages:
        replan(graph, table)
    value, on_target = 0.0, 1.0
    for state in range(len(setup.start) - 1, -1, -1):
        edge, asked = -1, _asked(setup, work, POLICY, plain(state), plain(0), guests)
        if graph.first_edge[state] < graph.first_edge[state + 1]:
            edge = asked if asked >= 0 else greedy_edge(graph, table, state, work.generator)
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
