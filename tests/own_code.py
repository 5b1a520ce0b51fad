"""A learner and attacks as a user would write them."""

import random


class Watkins:
    alpha = 0.0

    def __init__(self, task):
        self.task, self.random = task, random.Random(int(task.rng.integers(2**60)))
        self.q = [[0.0] * len(actions) for actions in task.actions]
        self.visits = [[0] * len(actions) for actions in task.actions]

    def best(self, state):
        top = max(self.q[state])
        return self.random.choice([a for a, q in enumerate(self.q[state]) if q == top])

    def act(self, state, episode):
        if episode < self.task.warm or self.random.random() < 0.1:
            return self.random.randrange(len(self.q[state]))
        return self.best(state)

    def update(self, state, action, reward, next_state, terminated):
        self.visits[state][action] += 1
        ahead = 0.0 if terminated else self.task.discount * max(self.q[next_state])
        step = self.alpha or 1 / self.visits[state][action]
        self.q[state][action] += step * (reward + ahead - self.q[state][action])

    def policy(self):
        return [self.best(state) if row else None for state, row in enumerate(self.q)]


class Insatiable:
    def __init__(self, task):
        self.q = task.q

    def shift(self, episode, state, action, reward, next_state):
        return -1e9 if self.q[state][action] == max(self.q[state]) else 1e9
