"""Put an environment's states and edges in an order that does not depend on their names."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from .environment import Environment
from .types import Ints


def in_order(draft: Environment, starts: Sequence[str]) -> Environment:
    """What `starts` lead to: breadth first, or by topology and value where there is no loop."""
    reached = rearranged(draft, _reachable(draft, starts))
    order = _topological(reached, starts)
    if order is None:
        return reached
    ranked = rearranged(reached, order, _ranked_edges(reached, order))
    return rearranged(ranked, _topological(ranked, starts) or [])


def rearranged(draft: Environment, acting: Sequence[int], edges: Ints | None = None) -> Environment:
    """The states `acting` with their `edges`, and then the states in which those end."""
    kept = np.array(acting, dtype=np.int64)
    edges = _spans(draft.first_edge, kept) if edges is None else edges
    outcomes = _spans(draft.first_outcome, edges)
    target = draft.target[outcomes]
    ends = dict.fromkeys(target[~np.isin(target, kept)].tolist())
    states = np.array([*acting, *ends], dtype=np.int64)
    ids = np.zeros(draft.n_states, dtype=np.int64)
    ids[states] = np.arange(len(states))
    return replace(
        draft,
        states=tuple(map(draft.states.__getitem__, states.tolist())),
        actions=tuple(map(draft.actions.__getitem__, edges.tolist())),
        first_edge=np.cumsum(np.pad(draft.degree[kept], (1, len(ends)))),
        first_outcome=np.cumsum(np.append(0, np.diff(draft.first_outcome)[edges])),
        probability=draft.probability[outcomes],
        target=ids[target],
        outcome_reward=draft.outcome_reward[outcomes],
        terminated=draft.terminated[outcomes],
        start=draft.start[states],
    )


def _spans(first: Ints, owners: Ints) -> Ints:
    """The ranges `first[i]:first[i + 1]` of each of `owners`, end to end."""
    sizes = np.diff(first)[owners]
    return np.repeat(first[owners] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


def _following(draft: Environment) -> tuple[list[int], list[int]]:
    """The states, with repeats, in which episodes go on, and where each state's share begins."""
    goes_on = ~draft.terminated
    before = np.append(0, np.cumsum(goes_on))
    return draft.target[goes_on].tolist(), before[draft.first_outcome[draft.first_edge]].tolist()


def _reachable(draft: Environment, starts: Sequence[str]) -> list[int]:
    following, first = _following(draft)
    order = [draft.state_ids[name] for name in starts]
    seen = (draft.start > 0).tolist()
    for state in order:
        for after in following[first[state] : first[state + 1]]:
            if not seen[after]:
                seen[after] = True
                order.append(after)
    return order


def _topological(draft: Environment, starts: Sequence[str]) -> list[int] | None:
    following, first = _following(draft)
    waiting = np.bincount(draft.target[~draft.terminated], minlength=draft.n_states).tolist()
    order = [state for name in starts if not waiting[state := draft.state_ids[name]]]
    for state in order:
        for after in following[first[state] : first[state + 1]]:
            waiting[after] -= 1
            if not waiting[after]:
                order.append(after)
    return order if len(order) == np.count_nonzero(draft.degree) else None


def _ranked_edges(draft: Environment, order: list[int]) -> Ints:
    """The edges of the states in `order`, by best value, then worst value, then reward."""
    first_edge, first_outcome = draft.first_edge.tolist(), draft.first_outcome.tolist()
    chances, rewards = draft.probability.tolist(), draft.outcome_reward.tolist()
    onward = draft.onward.tolist()
    best, worst = [0.0] * (draft.n_states + 1), [0.0] * (draft.n_states + 1)
    backwards = []
    for state in reversed(order):
        keys, edge = [], first_edge[state]
        for low, high in pairwise(first_outcome[edge : first_edge[state + 1] + 1]):
            most = least = paid = 0.0
            for outcome in range(low, high):
                chance, reward, after = chances[outcome], rewards[outcome], onward[outcome]
                most += chance * (reward + best[after])
                least += chance * (reward + worst[after])
                paid += chance * reward
            keys.append((-_tied(most), -_tied(least), -_tied(paid), draft.actions[edge], edge))
            edge += 1
        keys.sort(reverse=True)
        best[state], worst[state] = -keys[-1][0], -max(key[1] for key in keys)
        backwards += [key[-1] for key in keys]
    return np.array(backwards[::-1], dtype=np.int64)


def _tied(value: float) -> float:
    """`value` to 12 digits, so that the order of a sum breaks no tie."""
    return float(f"{value:.11e}")
