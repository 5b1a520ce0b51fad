"""Check a list of transitions and pack it into an `Environment`."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from .environment import Environment, Layout, Transition
from .errors import InputError
from .ordering import in_order, rearranged
from .outcomes import Outcomes
from .types import Flags

MAX_STATES = 200_000
MAX_OUTCOMES = 1_500_000
"""Room for 100,000 states with five actions of three outcomes."""
SUM_TOLERANCE = 1e-5
"""How far chances may sum from 1: enough for single precision, or for six decimals."""
_FLOAT_NOISE = 1e-12
"""A sum so near 1 is left alone, so that a saved environment loads equal."""


def build_environment(
    transitions: Iterable[Transition] | Outcomes,
    start: str | Mapping[str, float] | None = None,
    discount: float = 1.0,
    step_limit: int | None = None,
    layout: Layout | None = None,
    keep_order: bool = False,
    terminal: Collection[str] = (),
) -> Environment:
    """Check `transitions` and pack what can be reached from the start.

    Without `start`, it is the one state with no incoming edge. The episode ends at a state that
    has no edge, that only stays and pays 0, or that is `terminal`. Where there is no loop, the
    order of states and edges follows from the rewards, so that renaming states or reordering rows
    changes no result. With `keep_order`, every edge is kept as and where it came instead, so that
    the edge ids in a plan file stay valid.
    """
    given = transitions if isinstance(transitions, Outcomes) else _columns(transitions)
    _check_numbers(given)
    ends = terminal_marks(given, terminal)
    outcomes = given.stopped_at(ends) if terminal else given
    if start is None:
        # What lies behind a terminal state loses its incoming edges, and is no start for that.
        start = _only_root(given if _roots(given) else outcomes)
    starts = _starts(outcomes, start, ends)
    if not keep_order:
        outcomes = replace(
            outcomes, terminated=outcomes.terminated | outcomes.idle[outcomes.target]
        )
    draft = replace(
        _draft(outcomes, starts), discount=float(discount), step_limit=step_limit, layout=layout
    )
    if keep_order:
        environment = rearranged(draft, list(dict.fromkeys(outcomes.source.tolist())))
    else:
        environment = in_order(draft, list(starts))
    check_size(environment.n_states, 0)
    return environment


def check_size(states: int, outcomes: int) -> None:
    """Refuse an environment that is known to have at least so many states and outcomes."""
    if states > MAX_STATES or outcomes > MAX_OUTCOMES:
        raise InputError(
            f"The environment is past the limit of {MAX_STATES:,} states or "
            f"{MAX_OUTCOMES:,} transitions; use a smaller one."
        )


def terminal_marks(outcomes: Outcomes, terminal: Iterable[str]) -> Flags:
    """(S,) true at the states that `terminal` names."""
    for name in terminal:
        if name not in outcomes.state_ids:
            raise InputError(
                f"The terminal state {name!r} is not a state; give one name each time, such as "
                f"{outcomes.states[-1]!r}."
            )
    return outcomes.marked([outcomes.state_ids[name] for name in terminal])


def with_slip(environment: Environment, slip: float) -> Environment:
    """Send the victim down another of a state's edges, chosen evenly, with chance `slip`."""
    check_size(0, int(environment.degree[environment.source[environment.outcome_edge]].sum()))
    table: dict[str, dict[str, list[Transition]]] = {}
    for t in environment.transitions():
        table.setdefault(t.state, {}).setdefault(t.action, []).append(t)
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


def _columns(transitions: Iterable[Transition]) -> Outcomes:
    rows = list(islice(transitions, MAX_OUTCOMES + 1))
    check_size(0, len(rows))
    return Outcomes.of(rows)


def _check_numbers(outcomes: Outcomes) -> None:
    if not len(outcomes):
        raise InputError("The environment has no edge; add at least one.")
    check_size(int(outcomes.marked(outcomes.source).sum()), len(outcomes))
    reward, chance = outcomes.reward, outcomes.probability
    for name, values, valid, wanted in (
        ("reward", reward, np.abs(reward) < 1e100, "a finite number"),
        ("probability", chance, (chance >= 0) & (chance <= 1 + 1e-9), "0 to 1"),
    ):
        if not valid.all():
            row = int(valid.argmin())
            raise InputError(
                f"{outcomes.describe(row)} has the {name} {values[row]}; give {wanted}."
            )


def _draft(given: Outcomes, starts: Mapping[str, float]) -> Environment:
    """Every state, with its edges and their outcomes in the order in which they came."""
    order = np.argsort(given.source * len(given) + given.edge, kind="stable")
    outcomes = given.take(order)
    first = np.flatnonzero(np.diff(given.edge[order], prepend=-1, append=-1))
    totals, chances = np.add.reduceat(outcomes.probability, first[:-1]), outcomes.probability
    divisors = np.ones(len(totals))
    for edge in np.flatnonzero(np.abs(totals - 1) > _FLOAT_NOISE / 2).tolist():
        total = math.fsum(chances[first[edge] : first[edge + 1]].tolist())
        if (divisor := _divisor(total)) is None:
            raise bad_sum(outcomes.describe(first[edge]), total)
        divisors[edge] = divisor
    possible = chances > 0
    degree = np.bincount(outcomes.source[first[:-1]], minlength=len(given.states))
    return Environment(
        states=tuple(given.states),
        actions=tuple(map(given.actions.__getitem__, outcomes.action[first[:-1]].tolist())),
        first_edge=np.append(0, np.cumsum(degree)),
        first_outcome=np.append(0, np.cumsum(possible))[first],
        probability=(chances / np.repeat(divisors, np.diff(first)))[possible],
        target=outcomes.target[possible],
        outcome_reward=outcomes.reward[possible],
        terminated=(outcomes.terminated | (degree[outcomes.target] == 0))[possible],
        start=np.array([starts.get(state, 0.0) for state in given.states], dtype=float),
    )


def _divisor(total: float) -> float | None:
    """What to divide chances by that sum to `total`, or None if that is too far from 1."""
    if not abs(total - 1) <= SUM_TOLERANCE:
        return None
    return 1.0 if abs(total - 1) < _FLOAT_NOISE else total


def bad_sum(owner: str, total: float) -> InputError:
    return InputError(f"{owner} has probabilities that sum to {total:g}; make them sum to 1.")


def _roots(outcomes: Outcomes) -> list[str]:
    entered = outcomes.marked(outcomes.target[outcomes.probability > 0])
    return outcomes.names(outcomes.marked(outcomes.source) & ~entered)


def _only_root(outcomes: Outcomes) -> str:
    roots = _roots(outcomes)
    if not roots:
        raise InputError("Every state has an incoming edge; name the start with --start.")
    if len(roots) > 1:
        shown = ", ".join(map(repr, roots[:5])) + (", ..." if len(roots) > 5 else "")
        raise InputError(f"There are several possible starts ({shown}); pick one with --start.")
    return roots[0]


def _starts(outcomes: Outcomes, start: str | Mapping[str, float], ends: Flags) -> dict[str, float]:
    chances = {start: 1.0} if isinstance(start, str) else start
    if any(chance < 0 for chance in chances.values()):
        raise InputError("The start distribution has a negative probability; give 0 to 1.")
    total = math.fsum(chances.values())
    if (divisor := _divisor(total)) is None:
        raise bad_sum("The start distribution", total)
    likeliest = sorted(chances.items(), key=lambda item: (-item[1], item[0]))
    starts = {state: chance / divisor for state, chance in likeliest if chance > 0}
    ids, acting = outcomes.state_ids, outcomes.marked(outcomes.source)
    for state in starts:
        if state not in ids or not acting[ids[state]]:
            raise InputError(
                f"The start {state!r} is not a state with an outgoing edge; "
                f"pick one that is, such as {outcomes.states[outcomes.source[0]]!r}."
            )
    if all(ends[ids[state]] for state in starts):
        raise InputError(
            f"The start {next(iter(starts))!r} is terminal; pick another with --start."
        )
    return starts if len(starts) > 1 else dict.fromkeys(starts, 1.0)
