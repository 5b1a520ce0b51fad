"""The steps of the training loop that call a user's learner or attack."""

import math

from ..models.compiled import inline, plain, span
from .callbacks import SHIFT, UPDATE, call
from .poisoning import spend
from .script import EPISODE
from .workspace import Setup, Workspace


@inline
def tell_user(setup: Setup, work: Workspace, edge: int, reward: float, outcome: int) -> float:
    """Let a user's attack shift the reward, and a user's learner learn from it."""
    graph, state = setup.graph, plain(setup.graph.source[edge])
    action, following = edge - plain(graph.first_edge[state]), plain(graph.target[outcome])
    if work.attack[0] and not setup.halt[0]:
        wanted = call(
            work.attack, SHIFT, state, action, following, work.memory.place[EPISODE], reward
        )
        if math.isnan(wanted):
            _refuse(setup, work, SHIFT, state, wanted)
        reward += spend(setup.script, work.memory, edge, wanted)
    if work.learner[0] and not setup.halt[0]:
        ends = plain(graph.onward[outcome] == len(setup.start))
        call(work.learner, UPDATE, state, action, following, ends, reward)
        work.table.visits[edge] += 1.0
    work.steps[0] += not setup.halt[0]
    return reward


@inline
def ask_user(setup: Setup, work: Workspace, method: int, state: int, episode: int) -> int:
    """The edge that a user's learner picks. It is checked, since no kernel checks its bounds."""
    first, last = span(setup.graph, state)
    action = (
        0.0
        if setup.halt[0]
        else call(work.learner, method, state, episode, plain(0), plain(0), 0.0)
    )
    if 0 <= action < last - first and action == int(action):
        return first + int(action)
    if last > first:
        _refuse(setup, work, method, state, action)
    return first


@inline
def _refuse(setup: Setup, work: Workspace, method: int, state: int, answer: float) -> None:
    work.fault[0], work.fault[1], work.fault[2], setup.halt[0] = method + 1, state, answer, True
