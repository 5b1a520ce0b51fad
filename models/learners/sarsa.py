"""SARSA (Rummery and Niranjan, 1994), which bootstraps from the action that it takes next."""

import numpy as np

from .protocol import Task
from .tables import INTS, EpsilonGreedy, compiled


@compiled(episode=INTS, promised=INTS, action=INTS, pending=INTS)
class Sarsa(EpsilonGreedy):
    """A state's `action` is `promised` for an episode, or is taken and `pending` in it."""

    def __init__(self, task: Task) -> None:
        self.begin(task)
        self.episode, self.action = np.full(1, 0), np.full(len(task.states), 0)
        self.promised, self.pending = np.full(len(task.states), -1), np.full(len(task.states), -1)

    def act(self, state: int, episode: int) -> int:
        if self.promised[state] != episode:
            self.action[state] = self.choose(state, episode)
        self.episode[0], self.promised[state], self.pending[state] = episode, -1, episode
        return self.action[state]

    def update(
        self, state: int, action: int, reward: float, next_state: int, terminated: bool
    ) -> None:
        self.pending[state], episode = -1, self.episode[0]
        if not terminated:
            # Under a plan that sees whole paths, the next action has been taken already.
            if self.pending[next_state] != episode:
                self.action[next_state] = self.choose(next_state, episode)
                self.promised[next_state] = episode
            following = self.first[next_state] + self.action[next_state]
            reward += self.discount * float(self.q[following])
        self.move(self.first[state] + action, reward)
