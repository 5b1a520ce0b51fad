"""SARSA (Rummery and Niranjan, 1994), which bootstraps from the action that it takes next."""

import numba
import numpy as np

from .protocol import Task
from .tables import INTS, EpsilonGreedy, compiled


@compiled(episode=numba.int64, promised=numba.int64, action=INTS, pending=INTS)
class Sarsa(EpsilonGreedy):
    def __init__(self, task: Task) -> None:
        self.begin(task)
        self.episode, self.promised = 0, -1
        self.action = np.zeros(len(task.states), dtype=np.int64)
        self.pending = np.full(len(task.states), -1)

    def act(self, state: int, episode: int) -> int:
        if state != self.promised or episode != self.episode:
            self.action[state] = self.choose(state, episode)
        self.episode, self.promised, self.pending[state] = episode, -1, episode
        return self.action[state]

    def update(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None:
        self.pending[state] = -1
        if not terminated:
            # Under a plan that sees whole paths, the next action has been taken already.
            if self.pending[next_state] != self.episode:
                self.action[next_state], self.promised = (
                    self.choose(next_state, self.episode),
                    next_state,
                )
            reward += self.discount * float(
                self.q[self.first[next_state] + self.action[next_state]]
            )
        self.move(self.first[state] + action, reward)
