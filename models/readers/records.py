"""Check the records of any format, and turn them into outcomes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ..building import SUM_TOLERANCE, bad_sum, check_size
from ..errors import InputError
from ..outcomes import Outcomes, numbered
from ..types import Flags, Ints
from .chances import read_chances, sums, unrounded
from .contents import Column, Contents, read_each
from .numbers import Numbers
from .text import note, quoted
from .values import as_flag, blank, read_flag, read_name, read_nodes

UNDIRECTED = "the graph is undirected; make each edge point the way that the victim moves"

_BOTH_WAYS = ("undirected", "mutual", "bidirectional", "both")
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")


def outcomes_of(contents: Contents) -> Outcomes:
    """The outcome of each record, in order. Declared states come first, in their own order."""
    check_size(0, len(contents))
    _refuse_undirected(contents)
    states, source, target = _states(contents)
    actions, action = _names(contents, "action", optional=True)
    if "" in actions:
        unnamed = action == actions.index("")
        actions, ids = numbered([*actions, *states])
        action = ids[np.where(unnamed, len(ids) - len(states) + target, action)]
    rewards, chances = contents.column("reward"), contents.column("probability")
    numbers = Numbers(chain(rewards, chances), contents.point_is_usual)
    reward = numbers.read_plain(rewards)
    if reward is None:
        what = "the reward (or weight)"
        reward = np.array(read_each(rewards, lambda v: numbers.read(v, what), contents.place))
    probability = np.ones(len(contents))
    if len(rows := np.flatnonzero(~_blanks(chances))):
        given = chances if len(rows) == len(chances) else [chances[row] for row in rows.tolist()]
        probability[rows] = read_chances(
            given, numbers, lambda row: contents.place(int(rows[row])), "the probability"
        )
    flags = contents.column("terminated")
    ends = np.array(read_each(flags, lambda v: read_flag(v, "terminated"), contents.place), bool)
    return Outcomes(states, actions, source, action, target, reward, probability, ends)


def checked_choices(contents: Contents, outcomes: Outcomes, unused: Flags) -> Outcomes:
    """`outcomes`, once each choice's chances sum to 1. Those of (S,) `unused` states need not."""
    edge, chances = outcomes.edge, outcomes.probability
    meant = unrounded(chances, edge)
    no_action = sums(~_blanks(contents.column("action")), edge) == 0
    no_chance = sums(_blanks(contents.column("probability")), edge) > 0
    repeated = np.bincount(edge)[edge] > 1
    used = ~unused[outcomes.source]

    def describe(faulty: Flags) -> tuple[str, str, str]:
        rows = np.flatnonzero(edge == edge[faulty.argmax()]).tolist()
        places = " and ".join(dict.fromkeys(map(contents.place, rows[:4])))
        state = outcomes.states[outcomes.source[rows[0]]]
        action = outcomes.actions[outcomes.action[rows[0]]]
        return places + " and others" * (len(rows) > 4), quoted(state), quoted(action)

    def choice(faulty: Flags) -> tuple[str, float]:
        places, state, action = describe(faulty)
        return f"{places}: action {action} of state {state}", sums(chances, edge)[faulty.argmax()]

    if (faulty := used & no_action & repeated).any():
        places, state, target = describe(faulty)
        raise InputError(
            f"{places} repeat the edge from {state} to {target}; keep one, or give each its own "
            "`action`."
        )
    if (faulty := used & no_action & (np.abs(chances - 1) > SUM_TOLERANCE)).any():
        raise InputError(
            f"{describe(faulty)[0]} has a probability but no action; give the outcomes of one "
            "choice the same `action`."
        )
    if (faulty := used & no_chance & repeated).any():
        raise InputError(
            f"{choice(faulty)[0]} is repeated; keep one, or give each outcome a `probability`."
        )
    if (faulty := used & (np.abs(sums(meant, edge) - 1) > SUM_TOLERANCE)).any():
        raise bad_sum(*choice(faulty))
    if (rounded := used & (meant != chances)).any():
        (first, total), others = choice(rounded), len(np.unique(edge[rounded])) - 1
        note(
            f"{first} has probabilities that sum to {total:g}; they are taken as rounded, and "
            "scaled to sum to 1" + f", as are those of {others:,} more" * (others > 0) + "."
        )
    return replace(outcomes, probability=meant)


def _refuse_undirected(contents: Contents) -> None:
    tests = {
        "directed": lambda value: not blank(value) and _is_no(value),
        "undirected": as_flag,
        "kind": lambda value: str(value).strip().lower() in _BOTH_WAYS,
    }
    for name, says_so in tests.items():
        found = read_each(contents.columns.get(name, []), says_so, contents.place)
        if True in found:
            raise InputError(f"{contents.place(found.index(True))}: {UNDIRECTED}, and mark it so.")


def _is_no(value: object) -> bool:
    return as_flag(value) is False or str(value).strip().lower() in _BOTH_WAYS


def _blanks(column: Column) -> Flags:
    kinds = set() if isinstance(column, np.ndarray) else set(map(type, column))
    if kinds.isdisjoint((str, type(None))) or (kinds == {str} and all(column)):
        return np.zeros(len(column), dtype=bool)
    return np.fromiter(map(blank, column), bool, len(column))


def _names(contents: Contents, field: str, optional: bool = False) -> tuple[list[str], Ints]:
    """The distinct names in a column, and each record's position among them. A blank is ""."""
    column = contents.column(field)
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        distinct, ids = np.unique(column, return_inverse=True)
        return list(map(str, distinct.tolist())), ids

    def read(value: object) -> str:
        return "" if optional and blank(value) else read_name(value, f"the {field}")

    return numbered(read_each(column, read, contents.place))


def _states(contents: Contents) -> tuple[list[str], Ints, Ints]:
    """The states, and each record's source and target among them."""
    declared = read_nodes(contents.nodes)
    (sources, source), (targets, target) = _names(contents, "source"), _names(contents, "target")
    names = [*sources, *targets] if declared else _without_twins(sources, targets)
    states, ids = numbered([*declared, *names])
    check_size(len(states), 0)
    source, target = ids[len(declared) + source], ids[len(declared) + len(sources) + target]
    if declared and len(states) > len(declared):
        row = int(np.argmax(np.maximum(source, target) >= len(declared)))
        name = states[source[row] if source[row] >= len(declared) else target[row]]
        raise InputError(
            f"{contents.place(row)}: there is no node {quoted(name)}; add it to the nodes."
        )
    return states, source, target


def _without_twins(sources: Sequence[str], targets: Sequence[str]) -> list[str]:
    """Both lists, with `1.0` as `1` if one of them would otherwise be a dead end of the other.

    pandas writes a column of integers so once it has had a gap.
    """
    names, acting = [*sources, *targets], set(sources)
    wholes = {name: found[1] for name in names if (found := _WHOLE_FLOAT.fullmatch(name))}
    known = set(names)
    twins = [(name, whole) for name, whole in wholes.items() if whole in known]
    for name, whole in twins:
        if (name in acting) != (whole in acting):
            note(f"{quoted(name)} is read as the state {quoted(whole)}, and so are its like.")
            return [wholes.get(each, each) for each in names]
    if twins:
        note(f"{quoted(twins[0][0])} and {quoted(twins[0][1])} are read as two states.")
    return names
