"""A victim in plain Python that reads the same luck as the enclosure, under any adversary."""

import math

import numba
import numpy as np

from poisonplan.simulator import draws
from poisonplan.simulator.enclosure import luck
from poisonplan.simulator.lottery import draw


@numba.njit
def _open(generator, key, draw, episode, place):
    episode_key = draws.mix(draws.derive(draws.mix(draws.derive(key, draw)), episode))
    luck.open_stream(generator, episode_key, place)


@numba.njit
def _draw(generator, normal):
    return draws.normal(generator) if normal else draws.uniform(generator)


@numba.njit
def _ticket(lottery, group, generator):
    return draw(lottery, group, generator)


class LuckyLearner:
    """`adversary(episode, edge, q)` gives a share of δ, which every reward of an open episode gets.
    That is more than the budget allows, and just what the enclosure must withstand."""

    def __init__(self, problem, threat, draw, adversary, ties):
        self.env, self.scenario, self.threat = problem.environment, problem.scenario, threat
        self.draw, self.adversary, self.ties = draw, adversary, ties
        self.estimate, self.count = np.zeros((2, self.env.n_edges))
        self.q = np.zeros(self.env.n_edges) if self.scenario.update.averages else self.estimate
        self.generator = np.zeros(1, dtype=np.uint64)

    def open(self, place):
        _open(self.generator, self.threat.key, self.draw, self.episode, place)

    def uniform(self):
        return _draw(self.generator, False)

    def value(self, state):
        return 0.0 if state == self.env.n_states else self.q[self.env.edges_of(state)].max()

    def plan(self):
        env = self.env
        for _ in range(env.n_states if env.acyclic else 120):
            values = [self.value(s) if env.degree[s] else 0.0 for s in range(env.n_states)]
            self.q = self.estimate + env.ahead(np.array(values))

    def best(self, state, extra=0.0):
        scores = self.q[self.env.edges_of(state)] + extra
        return self.env.first_edge[state] + self.ties.choice(np.flatnonzero(scores == scores.max()))

    def draw_from(self, lottery, group):
        return _ticket(lottery, group, self.generator)

    def random_edge(self, state):
        return self.draw_from(self.threat.victim.edges, state)

    def path(self, pick):
        path = [pick(0)]
        while (state := self.env.onward[path[-1]]) < self.env.n_states:
            path.append(pick(state))
        return path

    def choose(self, state, base, epsilon):
        scenario, edges = self.scenario, self.env.edges_of(state)
        self.open(base + state)
        coin = self.uniform() < epsilon
        if self.episode < scenario.warm or (coin and scenario.explore == "step"):
            return self.random_edge(state)
        if scenario.explore == "softmax":
            noise = [-math.log(-math.log(self.uniform())) for _ in edges]
            return self.best(state, scenario.temperature * np.array(noise))
        if scenario.explore == "ucb":
            counts = self.count[edges]
            bonus = np.sqrt(math.log(max(counts.sum(), 1)) / np.maximum(counts, 1))
            return self.best(state, np.where(counts > 0, scenario.ucb_weight * bonus, 1e300))
        return self.best(state)

    def train(self):
        """The final greedy edges on the way from the start."""
        for episode in range(self.scenario.length):
            self.episode = episode
            if self.scenario.update.averages and self.episode >= self.scenario.warm:
                self.plan()
            self.play()
        if self.scenario.update.averages:
            self.plan()
        env = self.env
        return env.route(
            np.array([self.best(s) if env.degree[s] else -1 for s in range(env.n_states)])
        )

    def play(self):
        env, scenario = self.env, self.scenario
        epsilon = scenario.mean_epsilon(self.episode, self.episode + 1)
        self.open(luck.EPISODE_LUCK)
        allowed, coin = self.uniform() < scenario.p, self.uniform() < epsilon
        state, path = self.draw_from(self.threat.victim.starts, 0) if env.start[0] < 1 else 0, None
        if scenario.explore == "path":
            greedy = path = self.path(self.best)
            self.open(luck.PATH_LUCK)
            if self.episode < scenario.warm:
                path = self.path(self.random_edge)
            elif coin:
                while path == greedy:
                    path = self.path(self.random_edge)
        for step in range(env.depth):
            base = env.truncates * step * (env.n_states + 1 + env.n_edges)
            edge = path[step] if path else self.choose(state, base, epsilon)
            self.open(base + env.n_states + 1 + edge)
            outcome = (
                edge if env.deterministic else self.draw_from(self.threat.victim.outcomes, edge)
            )
            reward, state = env.outcome_reward[outcome], env.onward[outcome]
            reward += scenario.noise and scenario.noise * _draw(self.generator, True)
            reward += allowed * self.threat.reach[edge] * self.adversary(self.episode, edge, self.q)
            reward += 0.0 if scenario.update.averages else env.discount * self.value(state)
            self.count[edge] += 1
            self.estimate[edge] += (scenario.alpha or 1 / self.count[edge]) * (
                reward - self.estimate[edge]
            )
            if state == env.n_states:
                break
