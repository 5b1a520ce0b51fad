"""Where an episode can go, and where it can go on for ever."""

import numpy as np
from scipy import sparse

from .environment import Environment
from .errors import InputError
from .greedy import greedy_policy, state_values
from .types import Flags, Floats, Ints


def transition_matrix(environment: Environment) -> sparse.csr_array:
    """(E, S) the chance that the episode goes on in each state, undiscounted."""
    going = ~environment.terminated
    return sparse.csr_array(
        (
            environment.probability[going],
            (environment.outcome_edge[going], environment.target[going]),
        ),
        shape=(environment.n_edges, environment.n_states),
    )


_PAYS = 1e-9
"""A mean reward, relative to the largest, that is more than rounding."""
_SCREENING_SWEEPS = 200
"""Sweeps of value iteration that settle most environments, before an LP is asked."""


def _links(environment: Environment, allowed: Flags) -> sparse.csr_array:
    """(S + 1, S + 1) the moves of the (E,) `allowed` edges. State S is the end."""
    taken, size = allowed[environment.outcome_edge], environment.n_states + 1
    places = environment.source[environment.outcome_edge[taken]], environment.onward[taken]
    return sparse.csr_array((environment.probability[taken], places), shape=(size, size))


def _edges_of(environment: Environment, policy: Ints) -> Flags:
    return policy[environment.source] == np.arange(environment.n_edges)


def trained_edges(environment: Environment) -> Flags:
    """(E,) the edges that an episode can take before the step limit cuts it off."""
    every = np.ones(environment.n_edges, dtype=bool)
    steps = steps_from(environment, every, np.flatnonzero(environment.start))
    return steps[environment.source] < environment.depth


def steps_from(
    environment: Environment, allowed: Flags, states: Ints, back: bool = False
) -> Floats:
    """(S + 1,) the fewest steps along `allowed` edges from `states`, or `back` to them."""
    links = _links(environment, allowed)
    return sparse.csgraph.dijkstra(
        links.T if back else links, indices=states, unweighted=True, min_only=True
    )


def reachable(environment: Environment, allowed: Flags) -> Flags:
    """(S + 1,) the states that an episode can come to along the (E,) `allowed` edges."""
    return np.isfinite(steps_from(environment, allowed, np.flatnonzero(environment.start)))


def _components(environment: Environment, allowed: Flags) -> tuple[Ints, Flags]:
    """Each state's strong component, and the (E,) edges that can lead out of their own."""
    _, group = sparse.csgraph.connected_components(
        _links(environment, allowed), connection="strong"
    )
    apart = group[environment.source[environment.outcome_edge]] != group[environment.onward]
    return group[:-1], environment.over_outcomes(apart * 1.0) > 0


def closed_classes(environment: Environment, policy: Ints) -> Ints:
    """(S,) a number for each loop that `policy` never leaves, and -1 outside such loops."""
    taken = _edges_of(environment, policy)
    group, leaves = _components(environment, taken)
    left = np.isin(group, group[environment.source[taken & leaves]])
    return np.where(left | (policy < 0), -1, group)


def circling_edges(environment: Environment, allowed: Flags) -> Flags:
    """(E,) those of the `allowed` edges that a policy of such edges can take for ever."""
    while (leaves := allowed & _components(environment, allowed)[1]).any():
        allowed = allowed & ~leaves
    return allowed


def goes_on_for_ever(environment: Environment, policy: Ints) -> bool:
    """Whether some state leads to no end, or an episode under `policy` may never end."""
    every, end = np.ones(environment.n_edges, dtype=bool), np.array([environment.n_states])
    stuck = np.isinf(steps_from(environment, every, end, back=True)[:-1]) & (environment.degree > 0)
    met = reachable(environment, _edges_of(environment, policy))[:-1]
    return bool(stuck.any() or (closed_classes(environment, policy)[met] >= 0).any())


def ending_policy(environment: Environment, reward: Floats) -> Ints:
    """Keep to edges that pay nothing where that can go on for ever, and else head for an end."""
    every = np.ones(environment.n_edges, dtype=bool)
    quiet = circling_edges(environment, (reward == 0) & (environment.discount == 1))
    rests = np.append(environment.source[quiet], environment.n_states)
    steps = steps_from(environment, every, rests, back=True)
    nearer = steps[environment.onward] < steps[environment.source[environment.outcome_edge]]
    return greedy_policy(environment, quiet + environment.over_outcomes(nearer * 1.0))


def refuse_paying_loop(environment: Environment, reward: Floats) -> None:
    """Look for a way of staying in the environment for ever with a positive mean reward."""
    circling = circling_edges(environment, np.ones(environment.n_edges, dtype=bool))
    state = _paying_state(environment, circling, reward / (np.abs(reward).max() or 1.0))
    if state is not None:
        raise InputError(
            f"A loop through state {environment.states[state]!r} pays for ever, so its value is "
            "infinite. Give a --discount below 1, such as 0.95."
        )


def _paying_state(environment: Environment, circling: Flags, reward: Floats) -> int | None:
    """A loop's mean reward lies between its least and its most gain in a backup of any values."""
    values, inside = np.zeros(environment.n_states), environment.source[circling]
    for sweep in range(_SCREENING_SWEEPS):
        q = np.where(circling, reward + environment.ahead(values), -np.inf)
        gain = np.zeros_like(values)
        gain[inside] = (state_values(environment, q) - values)[inside]
        if gain.max() <= _PAYS:
            return None
        if sweep % 10 == 0:
            group = closed_classes(environment, greedy_policy(environment, q))
            if (paying := (group >= 0) & ~np.isin(group, group[gain <= _PAYS])).any():
                return int(paying.argmax())
        values += gain / 2  # Half steps settle in a periodic loop too.
    from scipy.optimize import linprog

    leaving = sparse.csr_array(sparse.eye_array(environment.n_states))[environment.source]
    balance = (leaving - transition_matrix(environment))[circling].T
    best = linprog(-reward[circling], A_eq=balance, b_eq=np.zeros_like(values), bounds=(0, 1))
    if best.success and best.fun < -_PAYS:
        return int(inside[np.argmax(best.x * reward[circling])])
    return None
