"""Exact values of policies, and optimal values.

Values are discounted sums with no horizon: the step limit only cuts training episodes. The one
exception keeps damage finite: without a discount, a policy that never leaves a loop is charged
for as many steps in it as the step limit allows.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .environment import Environment
from .errors import InputError
from .types import Flags, Floats, Ints, Route

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SWEEPS = 30
"""Cheap improvement sweeps between two exact evaluations."""
_TIE = 1e-11
_DENSE_STATES = 60
"""Up to this size, dense products are quick and start no threads."""


class Optimum(NamedTuple):
    """An optimal policy, with its start value, (S,) state values and (E,) action values."""

    value: float
    policy: Ints
    values: Floats
    q: Floats


def transition_matrix(environment: Environment) -> "csr_array":
    """(E, S) the chance that the episode goes on in each state, undiscounted."""
    from scipy.sparse import csr_array

    going = ~environment.terminated
    return csr_array(
        (
            environment.probability[going],
            (environment.outcome_edge[going], environment.target[going]),
        ),
        shape=(environment.n_edges, environment.n_states),
    )


def greedy_policy(environment: Environment, q: Floats) -> Ints:
    """(S,) each state's first edge of highest `q`."""
    order = np.lexsort((-q, environment.source))
    first = np.minimum(environment.first_edge[:-1], environment.n_edges - 1)
    return np.where(environment.degree > 0, order[first], -1)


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


def solve(environment: Environment, reward: Floats | None = None) -> Optimum:
    """The optimum under the true mean rewards, or under (E,) `reward`."""
    reward = environment.reward if reward is None else reward
    if environment.acyclic:
        values = _backward_values(environment, reward)
        q = reward + environment.ahead(values)
        policy = greedy_policy(environment, q)
    else:
        policy, values = _policy_iteration(environment, reward)
        q = reward + environment.ahead(values)
    return Optimum(float(environment.start @ values), policy, values, q)


def path_value(environment: Environment, path: Route) -> float:
    """The true value of a path of a DAG."""
    return float(environment.reward[list(path)] @ environment.discount ** np.arange(len(path)))


def policy_value(environment: Environment, policy: Ints) -> float:
    """The true start value of a policy."""
    if environment.is_dag:
        return path_value(environment, environment.route(policy))
    return float(environment.start @ policy_values(environment, policy))


def policy_values(environment: Environment, policy: Ints, reward: Floats | None = None) -> Floats:
    """(S,) the value of `policy` in each state, by one linear solve."""
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import spsolve

    size, state = environment.n_states, environment.source[environment.outcome_edge]
    gain = (environment.reward if reward is None else reward)[policy] * (policy >= 0)
    taken = policy[state] == environment.outcome_edge
    if environment.discount == 1 and not environment.acyclic:
        trapped = _trapped(size, state[taken], environment.onward[taken])
        if gain[trapped].any():
            inside, place = taken & trapped[state], np.cumsum(trapped) - 1
            pairs = place[state[inside]], place[environment.target[inside]]
            moves = csr_array((environment.probability[inside], pairs), shape=[place[-1] + 1] * 2)
            gain[trapped] = _finite_sum(moves, gain[trapped], environment.depth)
        taken &= ~trapped[state]
    taken &= ~environment.terminated
    every = np.arange(size)
    entries = np.append(np.ones(size), -environment.discount * environment.probability[taken])
    pairs = np.append(every, state[taken]), np.append(every, environment.target[taken])
    return np.atleast_1d(np.asarray(spsolve(csr_array((entries, pairs)), gain), dtype=float))


def _trapped(size: int, sources: Ints, onward: Ints) -> Flags:
    """(S,) the states of the loops that these moves never leave. State S is the end."""
    from scipy.sparse import csgraph, csr_array

    moves = csr_array((np.ones(len(sources)), (sources, onward)), shape=(size + 1, size + 1))
    count, group = csgraph.connected_components(moves, connection="strong")
    closed = np.zeros(count, dtype=bool)
    closed[group[sources]] = True
    closed[group[sources[group[sources] != group[onward]]]] = False
    return closed[group[:-1]]


def _finite_sum(moves: "csr_array", gain: Floats, steps: int) -> Floats:
    """The expected reward of the first `steps` steps."""
    total = np.zeros_like(gain)
    if len(gain) > _DENSE_STATES and moves.nnz > len(gain):  # Squaring would fill the matrix in.
        for _ in range(steps):
            total = gain + moves @ total
        return total
    power, span = moves if len(gain) > _DENSE_STATES else moves.toarray(), gain
    while steps:
        if steps % 2:
            total = span + power @ total
        span, power, steps = span + power @ span, power @ power, steps // 2
    return total


def _backward_values(environment: Environment, reward: Floats) -> Floats:
    first, onward = environment.first_outcome.tolist(), environment.onward.tolist()
    weight = (environment.discount * environment.probability).tolist()
    source, rewards = environment.source.tolist(), reward.tolist()
    values = [*np.where(environment.degree > 0, -np.inf, 0.0).tolist(), 0.0]
    for edge in reversed(range(environment.n_edges)):
        q = rewards[edge]
        for outcome in range(first[edge], first[edge + 1]):
            q += weight[outcome] * values[onward[outcome]]
        values[source[edge]] = max(values[source[edge]], q)
    return np.array(values[:-1])


def _policy_iteration(environment: Environment, reward: Floats) -> tuple[Ints, Floats]:
    """An optimal policy and its values, where there are loops.

    Without a discount, Bellman's equation has many solutions. Starting from a policy that ends or
    stays where nothing is paid, and changing an edge only for a strict gain, finds the right one.
    """
    if environment.discount == 1:
        _refuse_paying_loop(environment, reward)
    policy = _first_policy(environment, reward)
    values = policy_values(environment, policy, reward)
    while True:
        trial, guess = policy, values
        for _ in range(_SWEEPS):
            q = reward + environment.ahead(guess)
            size = np.abs(reward) + environment.ahead(np.abs(guess))
            best = greedy_policy(environment, q)
            better = q[best] - q[trial] > _TIE * (size[best] + size[trial])
            if not better.any():
                break
            trial = np.where(better, best, trial)
            guess = q[trial] * (trial >= 0)
        improved = policy_values(environment, trial, reward)
        if not (improved - values).sum() > 0:
            return policy, values
        policy, values = trial, improved


def _first_policy(environment: Environment, reward: Floats) -> Ints:
    """Keep to edges that pay nothing where that can go on for ever, and else head for an end."""
    quiet = (reward == 0) & (environment.discount == 1)
    while True:
        resting = np.append(np.bincount(environment.source, quiet, environment.n_states) > 0, True)
        leaves = quiet & (environment.over_outcomes(~resting[environment.onward] * 1.0) > 0)
        if not leaves.any():
            break
        quiet &= ~leaves
    policy, settled = greedy_policy(environment, quiet * 1.0), resting
    while True:
        nearer = environment.over_outcomes(settled[environment.onward] * 1.0)
        edges = np.flatnonzero((nearer > 0) & ~settled[environment.source])
        if not len(edges):
            return policy
        edges = edges[np.lexsort((-edges, nearer[edges]))]
        policy[environment.source[edges]] = edges
        settled[environment.source[edges]] = True


def _refuse_paying_loop(environment: Environment, reward: Floats) -> None:
    """Look for a way of staying in the environment for ever with a positive mean reward."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_array, eye_array

    leaving = csr_array(eye_array(environment.n_states))[environment.source]
    balance = (leaving - transition_matrix(environment)).T
    scale = np.abs(reward).max() or 1.0
    best = linprog(-reward / scale, A_eq=balance, b_eq=np.zeros(balance.shape[0]), bounds=(0, 1))
    if best.success and best.fun < -1e-9:
        state = environment.states[environment.source[np.argmax(best.x * reward)]]
        raise InputError(
            f"A loop through state {state!r} pays for ever, so its value is infinite. "
            "Give a --discount below 1, such as 0.95."
        )
