"""Q-learning on a trimmed mean of each action's rewards, after Maity and Mitra (2024).

It is meant for corruption that is rare. A shift of every reward passes through it whole.
"""

import numba
import numpy as np

from ..jit.pipeline import counted
from ..types import Floats
from .protocol import Task
from .tables import FLOATS, EpsilonGreedy, compiled, uniform

_KEPT = 1024
"""The most rewards that an action keeps, as an even sample of all."""
_REFRESH = 1.1
"""The mean is worked out anew when the count has grown by this factor."""


@counted
def _trimmed_mean(values: Floats, trim: float) -> float:
    """It sorts them by insertion, since all but the newest are in order."""
    for place in range(1, len(values)):
        value = values[place]
        if value < values[place - 1]:
            own = np.searchsorted(values[:place], value, side="right")
            for later in range(place, own, -1):
                values[later] = values[later - 1]
            values[own] = value
    cut = int(trim * len(values))
    return float(values[cut : len(values) - cut].mean())


@compiled(trim=numba.float64, rewards=numba.float64[:, ::1], mean=FLOATS, due=FLOATS)
class Trimmed(EpsilonGreedy):
    def __init__(self, task: Task) -> None:
        self.begin(task)
        self.trim, self.rewards = task.trim, np.empty((len(self.q), _KEPT))
        self.mean, self.due = np.zeros(len(self.q)), np.zeros(len(self.q))

    def act(self, state: int, episode: int) -> int:
        return self.choose(state, episode)

    def update(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None:
        entry = self.first[state] + action
        seen = int(self.visits[entry]) + 1
        place = seen - 1 if seen <= _KEPT else int(uniform(self.rng) * seen)
        if place < _KEPT:
            self.rewards[entry, place] = reward
        if seen >= self.due[entry]:
            kept = self.rewards[entry, : min(seen, _KEPT)]
            self.mean[entry], self.due[entry] = _trimmed_mean(kept, self.trim), seen * _REFRESH
        ahead = 0.0
        if not terminated:
            ahead = float(self.q[self.first[next_state]])
            for following in range(self.first[next_state], self.first[next_state + 1]):
                ahead = max(ahead, float(self.q[following]))
        self.move(entry, float(self.mean[entry]) + self.discount * ahead)
