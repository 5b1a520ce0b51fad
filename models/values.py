"""Exact values of policies, and optimal values.

Values are discounted sums with no horizon: the step limit only cuts training episodes. The one
exception keeps damage finite: without a discount, a policy that never leaves a loop is charged
for as many steps in it as the step limit allows.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .environment import Environment
from .errors import InputError
from .types import Floats, Ints, Route

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SWEEPS = 200_000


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


def solve(environment: Environment, reward: Floats | None = None) -> Optimum:
    """The optimum under the true mean rewards, or under (E,) `reward`."""
    reward = environment.reward if reward is None else reward
    if environment.acyclic:
        values = _backward_values(environment, reward)
        q = reward + environment.ahead(values)
        policy = greedy_policy(environment, q)
    else:
        policy = _ending_policy(environment, _iterate(environment, reward))
        values = policy_values(environment, policy, reward)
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
    from scipy.sparse import csgraph, diags_array, eye_array
    from scipy.sparse.linalg import spsolve

    acting = policy >= 0
    gain = (environment.reward if reward is None else reward)[policy] * acting
    moves = diags_array(acting * 1.0) @ transition_matrix(environment)[np.maximum(policy, 0)]
    if environment.discount == 1 and not environment.acyclic:
        _, group = csgraph.connected_components(moves, connection="strong")
        rows, columns = moves.nonzero()
        ends = environment.over_outcomes(environment.terminated * 1.0)[policy] > 0
        leaky = np.union1d(group[rows[group[rows] != group[columns]]], group[ends | ~acting])
        trapped = ~np.isin(group, leaky)
        charge = np.zeros_like(gain)
        if gain[trapped].any():
            charge = _finite_sum(moves, gain * trapped, environment.depth)
        gain = np.where(trapped, charge, gain)
        moves = diags_array(~trapped * 1.0) @ moves
    system = eye_array(environment.n_states) - environment.discount * moves
    return np.atleast_1d(np.asarray(spsolve(system.tocsc(), gain), dtype=float))


def _finite_sum(moves: "csr_array", gain: Floats, steps: int) -> Floats:
    """The expected reward of the first `steps` steps, by doubling."""
    total, span = np.zeros_like(gain), gain
    while steps:
        if steps % 2:
            total = span + moves @ total
        span, moves, steps = span + moves @ span, moves @ moves, steps // 2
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


def _iterate(environment: Environment, reward: Floats) -> Floats:
    """(E,) optimal action values, by value iteration."""
    if environment.discount == 1:
        _refuse_paying_loop(environment, reward)
    values = np.zeros(environment.n_states)
    for _ in range(_SWEEPS):
        q = reward + environment.ahead(values)
        values, previous = state_values(environment, q), values
        if np.abs(values - previous).max() <= 1e-14 * np.abs(values).max():
            return q
    raise InputError(
        "The values do not settle: some loop can never be left, or the discount is too close "
        "to 1. Give a lower --discount, such as 0.95."
    )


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


def _ending_policy(environment: Environment, q: Floats) -> Ints:
    """A greedy policy that, among equal edges, heads for the end instead of circling."""
    policy = greedy_policy(environment, q)
    best = q >= state_values(environment, q)[environment.source] - 1e-11 * np.abs(q).max()
    settled = np.append(environment.degree == 0, True)
    while True:
        nearer = environment.over_outcomes(settled[environment.onward] * 1.0) > 0
        edges = np.flatnonzero(best & nearer & ~settled[environment.source])[::-1]
        if not len(edges):
            return policy
        policy[environment.source[edges]] = edges
        settled[environment.source[edges]] = True
