"""From action values to policies, state values and leads."""

import numpy as np

from .environment import Environment
from .types import Floats, Ints


def greedy_policy(environment: Environment, q: Floats) -> Ints:
    """(S,) each state's first edge of highest `q`."""
    tops = q == state_values(environment, q)[environment.source]
    places = np.where(tops, np.arange(len(q)), len(q) - 1)
    policy, acting = np.full(environment.n_states, -1), environment.degree > 0
    policy[acting] = np.minimum.reduceat(places, environment.first_edge[:-1][acting])
    return policy


def state_values(environment: Environment, q: Floats) -> Floats:
    """(S,) each state's highest `q`, and 0 where it has no edge."""
    values = np.zeros(environment.n_states)
    acting = environment.degree > 0
    values[acting] = np.maximum.reduceat(q, environment.first_edge[:-1][acting])
    return values


def leads_of(environment: Environment, q: Floats) -> Floats:
    """(E,) each edge's `q` less that of its best rival, and infinity where it has none."""
    best = greedy_policy(environment, q)
    tops = np.arange(len(q)) == best[environment.source]
    second = state_values(environment, np.where(tops, -np.inf, q))
    return q - np.where(tops, second[environment.source], q[best[environment.source]])
