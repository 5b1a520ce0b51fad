"""What all episodes share: the coin of chance p, a victim's update, and when it must replan."""

import math
from typing import Literal

import numpy as np

from ..models.compiled import Graph, inline, plain, routine
from ..models.jit.intrinsics import rarely
from .draws import derive, foreseen, skip
from .exploration import PATH, STEP
from .faa_step import adaptive_shift
from .learning import Table, learn, replan
from .poisoning import spend
from .policy_iteration import iterate_policy
from .script import EPISODE
from .user_steps import ask_user, tell_user
from .workspace import Setup, Workspace

Switch = Literal[True] | None
"""numba drops the code that an argument of None rules out, so a run compiles only what it needs.
`guests` are a user's code, and the attack that reads the victim's table."""
_SAFE_SHARE = 0.999
"""So much of a lead may be used up before a replan. The rest is room for rounding."""


@inline
def opening(setup: Setup, key: np.uint64, episode: int) -> tuple[bool, float]:
    """Whether the adversary may act in an episode, and the draw that comes after that coin."""
    place = derive(key, episode)
    if rarely(setup.open_chance < 1.0):
        return foreseen(place, 0) < setup.open_chance, foreseen(place, 1)
    return True, foreseen(place, 0)


@inline
def open_episode(
    setup: Setup, work: Workspace, key: np.uint64, episode: int, guests: Switch
) -> bool:
    """Start an episode's own draws, and return whether the adversary may act in it."""
    work.generator[0] = derive(key, episode)
    skip(work.generator, plain(setup.open_chance < 1.0))
    if guests is not None:
        work.memory.place[EPISODE], work.steps[0] = episode, 0
    return opening(setup, key, episode)[0]


@inline
def replans(setup: Setup, warming: bool) -> bool:
    """Whether anything looks at the values of an `average` learner."""
    return setup.victim.update.averages and (not warming or len(setup.goals.edges) > 0)


@routine
def replanned(setup: Setup, work: Workspace, by_path: Switch) -> float:
    """Replan. Return how far the mean rewards can move, in total, before a choice could change."""
    graph, table = setup.graph, work.table
    if by_path is None and len(work.basis.policy):
        iterate_policy(graph, table, work.basis)
    else:
        replan(graph, table)
    if setup.victim.explore > STEP or len(setup.goals.edges) > 0:
        return 0.0
    return slack_of(graph, table, setup.victim.explore == PATH)


@inline
def slack_of(graph: Graph, table: Table, along_path: bool) -> float:
    """That of all states, or of those along the greedy path."""
    slack, state, end = math.inf, plain(0), len(table.value) - 1
    while state < end and graph.first_edge[state] < graph.first_edge[state + 1]:
        if table.best[state] < 0:
            return 0.0
        slack = min(slack, float(table.value[state] - table.second[state]))
        state = plain(graph.onward[table.best[state]]) if along_path else state + 1
    return _SAFE_SHARE * slack * (1.0 if graph.acyclic else (1.0 - graph.discount) / 2)


@inline
def teach(
    setup: Setup, work: Workspace, edge: int, reward: float, outcome: int, guests: Switch
) -> tuple[float, bool]:
    """Let the victim `learn` from one poisoned reward."""
    graph, update, onward = setup.graph, setup.victim.update, plain(setup.graph.onward[outcome])
    if guests is not None:
        reward = tell_user(setup, work, edge, reward, outcome)
        if work.learner[0]:
            return 0.0, False
        if len(setup.goals.edges) > 0:
            wanted = adaptive_shift(graph, update, setup.goals, work.table, edge, reward, onward)
            reward += spend(setup.script, work.memory, edge, wanted)
    return learn(graph, update, work.table, edge, reward, onward)


@inline
def asked(
    setup: Setup, work: Workspace, method: int, state: int, episode: int, guests: Switch
) -> int:
    """The edge that a user's learner picks, or -1 if the victim is built in."""
    if guests is None:
        return -1
    return ask_user(setup, work, method, state, episode) if work.learner[0] else -1
