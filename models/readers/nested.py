"""Read Gymnasium's form of table, in which `P[state][action]` lists an action's outcomes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..building import check_size
from ..errors import InputError
from .contents import Contents
from .numbers import Numeral
from .values import read_flag

_FIELDS = ("source", "action", "probability", "target", "reward", "terminated")


def is_nested_table(table: Any) -> bool:
    """Whether `table` holds states, which hold actions, which hold lists of outcomes."""
    if not isinstance(table, Mapping | list | tuple):
        return False
    for _, actions in entries(table):
        if not isinstance(actions, Mapping | list | tuple):
            return False
        for _, outcomes in entries(actions):
            if not isinstance(outcomes, list | tuple):
                return False
            if outcomes:
                return _is_outcome(outcomes[0], table, actions)
    return False


def _is_outcome(first: Any, table: Any, actions: Any) -> bool:
    """A pair (P, R) of nested lists is as deep as a table, but has no keys and no flags."""
    if not isinstance(first, list | tuple) or not first or isinstance(first[0], list | tuple):
        return False
    if isinstance(actions, Mapping) or isinstance(first[-1], bool | np.bool_):
        return True
    if isinstance(table, Mapping):
        return all(str(state).isdigit() for state in table)
    return len(table) != 2


def read_nested(table: Any) -> Contents:
    cells: list[Any] = []
    place = "P"
    try:
        for state, actions in entries(table):
            place = f"P[{state}]"
            for action, outcomes in entries(actions):
                for outcome in _merged(outcomes):
                    cells += (state, action, *outcome)
            check_size(0, len(cells) // len(_FIELDS))
    except (TypeError, ValueError, LookupError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{place} cannot be read; P[state][action] must list outcomes as (probability, next "
            "state, reward, terminated)."
        ) from error
    columns = {name: cells[index :: len(_FIELDS)] for index, name in enumerate(_FIELDS)}
    if all(str(state).isdecimal() for state, _ in entries(table)):
        # Next states that have passed through an array of floats are still positions.
        columns["target"] = [
            str(target).removesuffix(".0") if isinstance(target, float | Numeral) else target
            for target in columns["target"]
        ]
    return Contents(
        columns,
        lambda row: f"P[{columns['source'][row]}][{columns['action'][row]}]",
        starts_at_first=True,
    )


def entries(items: Any) -> Iterable[tuple[Any, Any]]:
    """The keys and values of a mapping, or the positions and items of a sequence."""
    return items.items() if hasattr(items, "items") else enumerate(items)


def _merged(outcomes: Any) -> list[Any]:
    """Outcomes of four parts. One next state can be listed twice, even with two rewards."""
    if any(isinstance(outcome, str | dict) or len(outcome) not in (3, 4) for outcome in outcomes):
        raise ValueError
    whole = [outcome if len(outcome) == 4 else (*outcome, False) for outcome in outcomes]
    if len({str(outcome[1]) for outcome in whole}) == len(whole):
        return whole
    alike = defaultdict(list)
    for outcome in whole:
        alike[str(outcome[1]), str(outcome[2]), read_flag(outcome[3], "terminated")].append(outcome)
    return [(sum(float(each[0]) for each in same), *same[0][1:]) for same in alike.values()]
