"""UCBVI, with an allowance C for corruption (Wei, Dann and Zimmert, 2022, after Lykouris et al.).

It plans on its empirical model, with the bonus min(1, c·√(ln(episodes)/n) + C/n) for an action with
n visits. Returns are scaled to [0, 1] by the range of those that it has seen, and so is C. It needs
no warm start and no ε. Its final policy is the best on its model without the bonus.
"""

import math
from typing import Any

import numba
import numpy as np

from ..jit.pipeline import counted
from ..types import Floats, Ints
from .protocol import Task
from .tables import FLOATS, INTS, best_action, best_actions, compiled, first_entries

_OUTCOMES = 8
"""The room for distinct next states of an action at first. It doubles as needed."""
_SWEEPS, _FINAL_SWEEPS = 2, 2000
"""Sweeps of value iteration before each episode, from the last values, and at most at the end.
While all moves have led to later states, one sweep is exact."""


@counted
def _widen(learner: Any) -> None:
    learner.following = np.hstack((learner.following, np.full_like(learner.following, -1)))
    learner.arrivals = np.hstack((learner.arrivals, np.zeros_like(learner.arrivals)))


@compiled(
    weight=numba.float64,
    allowance=numba.float64,
    episode=INTS,
    sweeps=INTS,
    rarity=FLOATS,
    earned=FLOATS,
    value=FLOATS,
    returns=FLOATS,
    following=numba.int64[:, ::1],
    arrivals=numba.float64[:, ::1],
)
class Ucbvi:
    def __init__(self, task: Task) -> None:
        self.first, self.rng, self.discount = first_entries(task), task.rng, task.discount
        size = self.first[-1]
        self.q, self.visits, self.earned = np.zeros(size), np.zeros(size), np.zeros(size)
        self.following, self.arrivals = np.full((size, _OUTCOMES), -1), np.zeros((size, _OUTCOMES))
        self.weight = task.ucb_weight * math.sqrt(math.log(task.episodes + 1.0))
        self.allowance, self.episode = task.allowance, np.full(1, -1)
        self.sweeps, self.rarity = np.full(1, 1), np.zeros(size)  # The rarity is 1/√visits.
        self.value = np.zeros(len(task.states))
        # The least and the most return, this episode's so far, and its next reward's weight.
        self.returns = np.array([0.0, 0.0, 0.0, 1.0])

    def act(self, state: int, episode: int) -> int:
        if episode != self.episode[0]:
            self.episode[0], self.returns[2], self.returns[3] = episode, 0.0, 1.0
            for _ in range(self.sweeps[0]):
                self.sweep(self.q, self.value, True)
        return best_action(self.q, self.first, state, self.rng)

    def update(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None:
        entry, returns = self.first[state] + action, self.returns
        self.visits[entry] += 1
        self.rarity[entry] = 1 / math.sqrt(self.visits[entry])
        self.earned[entry] += reward
        returns[2], returns[3] = returns[2] + returns[3] * reward, returns[3] * self.discount
        returns[0], returns[1] = min(returns[0], returns[2]), max(returns[1], returns[2])
        if terminated:
            return
        if next_state <= state:
            self.sweeps[0] = _SWEEPS
        if self.following[entry, -1] >= 0:
            _widen(self)
        place = 0
        while self.following[entry, place] not in (-1, next_state):
            place += 1
        self.following[entry, place] = next_state
        self.arrivals[entry, place] += 1

    def sweep(self, q: Floats, value: Floats, hopeful: bool) -> float:
        """One sweep of value iteration. Return the largest change."""
        first, following, arrivals = self.first, self.following, self.arrivals
        span, change = (self.returns[1] - self.returns[0]) or 1.0, 0.0
        most, allowed = self.returns[1] + span, self.allowance / span
        for state in range(len(value) - 1, -1, -1):
            top = -math.inf if first[state] < first[state + 1] else 0.0
            for entry in range(first[state], first[state + 1]):
                count, total, place = self.visits[entry], self.earned[entry], 0
                while place < following.shape[1] and following[entry, place] >= 0:
                    total += self.discount * arrivals[entry, place] * value[following[entry, place]]
                    place += 1
                q[entry] = (most if hopeful else self.returns[0]) if count == 0 else total / count
                if hopeful and count:
                    doubt = self.rarity[entry] * (self.weight + allowed * self.rarity[entry])
                    q[entry] += span * min(1.0, doubt)
                top = max(top, min(q[entry], most))
            change, value[state] = max(change, abs(top - value[state])), top
        return change

    def policy(self) -> Ints:
        q, value = np.zeros_like(self.q), np.zeros_like(self.value)
        for _ in range(_FINAL_SWEEPS):
            if self.sweep(q, value, False) <= 1e-9 * (self.returns[1] - self.returns[0]):
                break
        return best_actions(q, self.first, self.rng)
