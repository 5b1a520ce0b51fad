"""What a user's learner or attack is given, and what it must offer.

A class is built once for each trial, from a `Task`. States and actions are positions in
`task.states` and `task.actions[state]`. A numba jitclass runs compiled.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from numpy.random import Generator


class Task(NamedTuple):
    """An end has no actions, and `episodes` counts the warm start too.

    The fields after `rng` are the victim's options, for a learner that wants to follow them.
    `alpha` is 0 for 1/visits, and `epsilon_slope` is the change of ε in each episode.
    """

    states: Sequence[str]
    actions: Sequence[Sequence[str]]
    discount: float
    warm: int
    episodes: int
    rng: Generator
    alpha: float
    epsilon: float
    epsilon_slope: float
    ucb_weight: float
    allowance: float
    trim: float
    step_limit: int


class AttackTask(NamedTuple):
    """`q[state][action]` holds the true optimal values."""

    states: Sequence[str]
    actions: Sequence[Sequence[str]]
    discount: float
    warm: int
    episodes: int
    rng: Generator
    delta: float
    q: Sequence[Sequence[float]]


class Learns(Protocol):
    def __init__(self, task: Task) -> None: ...

    def act(self, state: int, episode: int) -> int: ...

    def update(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None: ...

    def policy(self) -> Sequence[int]:
        """An action for each state; anything at an end."""
        ...


class Attacks(Protocol):
    def __init__(self, task: AttackTask) -> None: ...

    def shift(self, episode: int, state: int, action: int, reward: float, next_state: int) -> float:
        """What to add to this reward. It is cut to what the budget leaves."""
        ...
