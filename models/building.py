"""Check a list of transitions, put it in order and pack it into an `Environment`."""

import math
from collections import deque
from collections.abc import Iterable, Mapping

import numpy as np

from .environment import Environment, Layout, Transition
from .errors import InputError

MAX_STATES = 200_000
MAX_OUTCOMES = 1_000_000

_Table = dict[str, dict[str, list[Transition]]]


def build_environment(
    transitions: Iterable[Transition],
    start: str | Mapping[str, float] | None = None,
    discount: float = 1.0,
    step_limit: int | None = None,
    layout: Layout | None = None,
    keep_order: bool = False,
) -> Environment:
    """Check `transitions` and pack what can be reached from the start.

    Without `start`, it is the one state with no incoming edge. A state with no edge ends the
    episode. Where there is no loop, the order of states and edges follows from the rewards, so
    that renaming states or reordering rows changes no result. With `keep_order`, edges keep the
    order in which they came instead, so that the edge ids in a plan file stay valid.
    """
    table = _tabulate(transitions)
    starts = _starts(table, start)
    order = _reachable(table, starts)
    if keep_order:
        order = list(table)
    table = {state: table[state] for state in order}
    if not keep_order and (topological := _topological(table, starts)) is not None:
        _sort_edges(table, topological)
        order = _topological(table, starts) or order
    ends = dict.fromkeys(t.target for s in order for ts in table[s].values() for t in ts)
    states = [*order, *(state for state in ends if state not in table)]
    check_size(len(states), 0)
    return _pack(states, table, starts, discount, step_limit, layout)


def check_size(states: int, outcomes: int) -> None:
    """Refuse an environment that is known to have at least so many states and outcomes."""
    if states > MAX_STATES or outcomes > MAX_OUTCOMES:
        raise InputError(
            f"The environment is past the limit of {MAX_STATES:,} states or "
            f"{MAX_OUTCOMES:,} transitions; use a smaller one."
        )


def _pack(
    states: list[str],
    table: _Table,
    starts: Mapping[str, float],
    discount: float,
    step_limit: int | None,
    layout: Layout | None = None,
) -> Environment:
    """Pack a checked table into arrays, keeping its order."""
    ids = {name: index for index, name in enumerate(states)}
    edges = [edge for state in states for edge in table.get(state, {}).values()]
    outcomes = [outcome for edge in edges for outcome in edge]
    return Environment(
        states=tuple(states),
        actions=tuple(edge[0].action for edge in edges),
        first_edge=np.cumsum([0, *(len(table.get(state, ())) for state in states)]),
        first_outcome=np.cumsum([0, *map(len, edges)]),
        probability=np.array([t.probability for t in outcomes], dtype=float),
        target=np.array([ids[t.target] for t in outcomes], dtype=np.int64),
        outcome_reward=np.array([t.reward for t in outcomes], dtype=float),
        terminated=np.array([t.terminated or not table.get(t.target) for t in outcomes]),
        start=np.array([starts.get(state, 0.0) for state in states], dtype=float),
        discount=float(discount),
        step_limit=step_limit,
        layout=layout,
    )


def with_slip(environment: Environment, slip: float) -> Environment:
    """Send the victim down another of a state's edges, chosen evenly, with chance `slip`."""
    table = _tabulate(environment.transitions())
    check_size(0, sum(len(edges) * sum(map(len, edges.values())) for edges in table.values()))
    slipped = [
        outcome._replace(action=action, probability=outcome.probability * chance)
        for edges in table.values()
        for action in edges
        for taken, outcomes in edges.items()
        for chance in [_slip_chance(taken == action, len(edges), slip)]
        for outcome in outcomes
    ]
    return build_environment(
        slipped,
        environment.start_distribution(),
        environment.discount,
        environment.step_limit,
        environment.layout,
    )


def _slip_chance(intended: bool, ways: int, slip: float) -> float:
    if ways == 1:
        return 1.0
    return 1 - slip if intended else slip / (ways - 1)


def _tabulate(transitions: Iterable[Transition]) -> _Table:
    table: _Table = {}
    for count, t in enumerate(transitions, 1):
        if not abs(t.reward) < 1e100:
            raise InputError(f"{_where(t)} has the reward {t.reward}; give a finite number.")
        if not 0 <= t.probability <= 1 + 1e-9:
            raise InputError(f"{_where(t)} has the probability {t.probability}; give 0 to 1.")
        table.setdefault(t.state, {}).setdefault(t.action, []).append(t)
        check_size(len(table), count)
    if not table:
        raise InputError("The environment has no edge; add at least one.")
    for edges in table.values():
        for action, outcomes in edges.items():
            total = total_chance((t.probability for t in outcomes), _where(outcomes[0]))
            edges[action] = [
                t if total == 1 else t._replace(probability=t.probability / total)
                for t in outcomes
                if t.probability > 0
            ]
    return table


def _where(transition: Transition) -> str:
    return f"State {transition.state!r}, action {transition.action!r}"


def total_chance(chances: Iterable[float], owner: str) -> float:
    """The sum to divide by: 1 if only rounding separates them, so that saved files load equal."""
    total = math.fsum(chances)
    if not abs(total - 1) <= 1e-5:
        raise InputError(f"{owner} has probabilities that sum to {total:g}; make them sum to 1.")
    return 1.0 if abs(total - 1) < 1e-12 else total


def _starts(table: _Table, start: str | Mapping[str, float] | None) -> dict[str, float]:
    if start is None:
        entered = {t.target for edges in table.values() for ts in edges.values() for t in ts}
        roots = [state for state in table if state not in entered]
        if not roots:
            raise InputError("Every state has an incoming edge; name the start with --start.")
        if len(roots) > 1:
            shown = ", ".join(map(repr, roots[:5])) + (", ..." if len(roots) > 5 else "")
            raise InputError(f"There are several possible starts ({shown}); pick one with --start.")
        start = roots[0]
    chances = {start: 1.0} if isinstance(start, str) else start
    if any(chance < 0 for chance in chances.values()):
        raise InputError("The start distribution has a negative probability; give 0 to 1.")
    total = total_chance(chances.values(), "The start distribution")
    likeliest = sorted(chances.items(), key=lambda item: (-item[1], item[0]))
    starts = {state: chance / total for state, chance in likeliest if chance > 0}
    for state in starts:
        if state not in table:
            raise InputError(
                f"The start {state!r} is not a state with an outgoing edge; "
                f"pick one that is, such as {next(iter(table))!r}."
            )
    return starts if len(starts) > 1 else dict.fromkeys(starts, 1.0)


def _following(table: _Table, state: str) -> list[str]:
    """The states, with repeats, in which an episode can go on after `state`."""
    outcomes = (t for ts in table[state].values() for t in ts)
    return [t.target for t in outcomes if not t.terminated and t.target in table]


def _reachable(table: _Table, starts: Iterable[str]) -> list[str]:
    order = list(starts)
    seen = set(order)
    for state in order:
        for following in _following(table, state):
            if following not in seen:
                seen.add(following)
                order.append(following)
    return order


def _topological(table: _Table, starts: Iterable[str]) -> list[str] | None:
    waiting = dict.fromkeys(table, 0)
    for state in table:
        for following in _following(table, state):
            waiting[following] += 1
    ready = deque(state for state in starts if not waiting[state])
    order = []
    while ready:
        order.append(ready.popleft())
        for following in _following(table, order[-1]):
            waiting[following] -= 1
            if not waiting[following]:
                ready.append(following)
    return order if len(order) == len(table) else None


def _sort_edges(table: _Table, order: list[str]) -> None:
    """Put each state's edges in order of best value, then worst value, then reward."""
    best: dict[str, float] = {}
    worst: dict[str, float] = {}

    def mean(outcomes: list[Transition], values: dict[str, float]) -> float:
        total = sum(
            t.probability * (t.reward + (0.0 if t.terminated else values.get(t.target, 0.0)))
            for t in outcomes
        )
        return float(f"{total:.11e}")

    for state in reversed(order):
        edges = table[state]
        keys = {a: (-mean(ts, best), -mean(ts, worst), -mean(ts, {}), a) for a, ts in edges.items()}
        table[state] = {action: edges[action] for action in sorted(edges, key=keys.__getitem__)}
        best[state] = -min(key[0] for key in keys.values())
        worst[state] = -max(key[1] for key in keys.values())
