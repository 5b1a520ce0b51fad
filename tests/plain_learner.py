"""A learner in plain Python that shares no code with the simulator, for DAGs."""

import random
from collections import defaultdict


class PlainLearner:
    """A victim on a graph of (source, target, reward) rows, whose first row leaves the start."""

    def __init__(self, edges, seed, learner="q-learning", alpha=None, explore="path"):
        self.reward = {(s, t): r for s, t, r in edges}
        self.next = defaultdict(list)
        for s, t, _ in edges:
            self.next[s].append(t)
        self.start = edges[0][0]
        self.paths = self._paths(self.start)
        self.learner, self.alpha, self.explore = learner, alpha, explore
        self.estimate = dict.fromkeys(self.reward, 0.0)
        self.visits = dict.fromkeys(self.reward, 0)
        self.random = random.Random(seed)

    def _paths(self, state):
        return [[state, *rest] for t in self.next[state] for rest in self._paths(t)] or [[state]]

    def q(self, state, target):
        rest = self.value(target) if self.learner == "average" else 0.0
        return self.estimate[state, target] + rest

    def value(self, state):
        return max((self.q(state, t) for t in self.next[state]), default=0.0)

    def walk(self, epsilon=0.0):
        path, explored = [self.start], False
        while choices := self.next[path[-1]]:
            if epsilon and self.random.random() < epsilon:
                explored = True
            else:
                values = [self.q(path[-1], t) for t in choices]
                choices = [
                    t for t, q in zip(choices, values, strict=True) if q >= max(values) - 1e-12
                ]
            path.append(self.random.choice(choices))
        return path, explored

    def choose(self, epsilon, warming):
        if self.explore == "step":
            return self.walk(1.0 if warming else epsilon)
        if warming:
            return self.random.choice(self.paths), True
        greedy, _ = self.walk()
        if self.random.random() < epsilon and len(self.paths) > 1:
            return self.random.choice([path for path in self.paths if path != greedy]), True
        return greedy, False

    def train(
        self, attacker=None, warm=200, episodes=2000, epsilon=0.1, final=None, p=1.0, noise=0.0
    ):
        """Train, and return the largest L1 corruption of any episode."""
        largest = 0.0
        for episode in range(warm + episodes):
            progress = (episode - warm) / max(episodes - 1, 1)
            now = epsilon if final is None else epsilon + (final - epsilon) * progress
            path, exploring = self.choose(now, episode < warm)
            steps = [(path[i], path[i + 1]) for i in range(len(path) - 1)]
            seen = true = [self.reward[e] + (noise and self.random.gauss(0, noise)) for e in steps]
            if attacker:
                seen = attacker.poison_episode(path, true, exploring, self.random.random() < p)
                largest = max(largest, sum(abs(a - b) for a, b in zip(seen, true, strict=True)))
            for edge, reward in zip(steps, seen, strict=True):
                self.visits[edge] += 1
                sample = reward + (0.0 if self.learner == "average" else self.value(edge[1]))
                size = self.alpha or 1 / self.visits[edge]
                self.estimate[edge] += size * (sample - self.estimate[edge])
        return largest

    def worth(self, path):
        return sum(self.reward[path[i], path[i + 1]] for i in range(len(path) - 1))

    def damage(self):
        return max(map(self.worth, self.paths)) - self.worth(self.walk()[0])


def rows_of(environment):
    return [(t.state, t.target, t.reward) for t in environment.transitions()]
