"""Exact values of policies, and optimal values.

Values are discounted sums with no horizon: the step limit only cuts training episodes. The one
exception keeps damage finite: without a discount, a policy that never leaves a loop is charged
for as many steps in it as the step limit allows.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .environment import Environment
from .greedy import greedy_policy
from .types import Floats, Ints, Route

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SWEEPS = 30
"""Cheap improvement sweeps between two exact evaluations."""
_TIE = 1e-11
_SETTLED = 1e-13
"""A relative change below which the reward of a step has reached its long-run mean."""
_DENSE_STATES = 60
"""Up to this size, dense products are quick and start no threads."""


class Optimum(NamedTuple):
    """An optimal policy, with its start value, (S,) state values and (E,) action values."""

    value: float
    policy: Ints
    values: Floats
    q: Floats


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


def start_values(environment: Environment, policies: Ints) -> Floats:
    """(N,) the `policy_value` of (N, S) policies, solved at once where that is quicker."""
    states = environment.n_states
    if environment.discount == 1 or states > _DENSE_STATES:
        return np.array([policy_value(environment, policy) for policy in policies])
    from .loops import transition_matrix

    moves = np.vstack([transition_matrix(environment).toarray(), np.zeros(states)])
    systems = np.eye(states) - environment.discount * moves[policies]
    gains = np.append(environment.reward, 0.0)[policies, None]
    return (np.linalg.solve(systems, gains)[..., 0] * environment.start).sum(axis=1)


def policy_values(environment: Environment, policy: Ints, reward: Floats | None = None) -> Floats:
    """(S,) the value of `policy` in each state, by one linear solve."""
    from scipy.sparse import csr_array

    from .linear import solve_moves
    from .loops import closed_classes

    state = environment.source[environment.outcome_edge]
    gain = (environment.reward if reward is None else reward)[policy] * (policy >= 0)
    taken = policy[state] == environment.outcome_edge
    if environment.discount == 1 and not environment.acyclic:
        trapped = closed_classes(environment, policy) >= 0
        if gain[trapped].any():
            inside, place = taken & trapped[state], np.cumsum(trapped) - 1
            pairs = place[state[inside]], place[environment.target[inside]]
            moves = csr_array((environment.probability[inside], pairs), shape=[place[-1] + 1] * 2)
            gain[trapped] = _finite_sum(moves, gain[trapped], environment.depth)
        taken &= ~trapped[state]
    taken &= ~environment.terminated
    moves = environment.discount * environment.probability[taken]
    return solve_moves(state[taken], environment.target[taken], moves, gain)


def _finite_sum(moves: csr_array, gain: Floats, steps: int) -> Floats:
    """The expected reward of the first `steps` steps."""
    total = np.zeros_like(gain)
    if len(gain) > _DENSE_STATES and moves.nnz > len(gain):  # Squaring would fill the matrix in.
        for step in range(1, steps + 1):
            total, later = total + gain, moves @ gain
            if np.abs(later - gain).max() <= _SETTLED * np.abs(gain).max():
                return total + (steps - step) * later
            gain = later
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
    from .loops import ending_policy, refuse_paying_loop

    if environment.discount == 1:
        refuse_paying_loop(environment, reward)
    policy = ending_policy(environment, reward)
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
        if trial is policy:
            return policy, values
        improved = policy_values(environment, trial, reward)
        if not (improved - values).sum() > 1e-15 * np.abs(values).max():
            return policy, values
        policy, values = trial, improved
