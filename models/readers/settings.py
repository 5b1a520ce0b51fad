"""Read what a source says of the whole: its start, terminal states, discount and step limit."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..building import SUM_TOLERANCE
from ..environment_options import EnvironmentOptions
from ..errors import InputError, as_keywords
from ..outcomes import Outcomes
from .chances import read_chances, unrounded
from .contents import Contents, read_each
from .fields import SETTINGS, locate, refuse_misspelt, unused
from .numbers import Numbers
from .text import listed, note, quoted
from .values import as_flag, blank, read_flag, read_name

_NOTED = 40
"""The ignored names that a note shows: all of them, in any ordinary file."""


class Settings(NamedTuple):
    start: str | dict[str, float] | None
    terminal: list[str]
    discount: float
    step_limit: int | None


def given_settings(contents: Contents) -> dict[str, Any]:
    """The settings that are there, unread. Everything that nothing reads is named in a note."""
    names = list(contents.settings)
    found = locate(names, SETTINGS)
    spare = unused(names, found)
    refuse_misspelt(spare, SETTINGS.keys() - found.keys())
    kinds = {str(kind).lower() for kind in contents.columns.get("kind", ()) if not blank(kind)}
    ignored = [*contents.ignored, *spare, *["type (of an edge)"] * bool(kinds - {"directed"})]
    if ignored:
        note(f"ignored: {listed(ignored, _NOTED)}.")
    given = {name: _plain(contents.settings[names[index]]) for name, index in found.items()}
    return {name: value for name, value in given.items() if not blank(value)}


def read_settings(
    given: Mapping[str, Any], contents: Contents, outcomes: Outcomes, options: EnvironmentOptions
) -> Settings:
    """`options` give the start in place of the source's, and add to its terminal states."""
    states = _States(outcomes, declared=bool(contents.nodes))
    marked = [*contents.marks.get("terminal", ()), *options.terminal]
    terminal = [*_terminal(given.get("terminal", []), states), *map(states.name, marked)]
    if options.start is not None:
        start = states.name(options.start)
    elif "start" in given:
        start = _start(given["start"], states)
    else:
        start = _marked_start(contents, outcomes, states)
    numbers = Numbers()
    discount = numbers.read(given["discount"], "discount") if "discount" in given else None
    steps: Any = numbers.read(given["step_limit"], "step_limit") if "step_limit" in given else None
    try:
        checked = EnvironmentOptions(discount=_one_discount(contents, discount), max_steps=steps)
    except InputError as error:
        message = as_keywords(str(error)).replace("max_steps", "step_limit")
        raise InputError(message) from error
    return Settings(start, terminal, checked.discount or 1.0, checked.max_steps)


def _plain(value: Any) -> Any:
    """Arrays and sets as lists. A tuple stays, since it can name a state."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set | frozenset | range) else value


class _States:
    """Finds the states that a setting means, by name or by position."""

    def __init__(self, outcomes: Outcomes, declared: bool) -> None:
        self.known = outcomes.state_ids
        self._declared = declared

    def name(self, value: Any) -> str:
        """The state that `value` names. 2.0 names the state 2, unless it is a state itself."""
        name = read_name(value, "a start or terminal state")
        whole = name.removesuffix(".0")
        return whole if name not in self.known and whole in self.known else name

    def is_one(self, value: Any) -> bool:
        """Whether `value` is one state, as opposed to a list of them."""
        if not isinstance(value, list | tuple):
            return True
        return not any(isinstance(p, list | dict) for p in value) and self.name(value) in self.known

    def by_position(self, values: Sequence[Any]) -> dict[str, Any] | None:
        """`values` by state, if there is one for each and the states have an order."""
        if len(values) != len(self.known):
            return None
        order = list(self.known) if self._declared else list(map(str, range(len(values))))
        return dict(zip(order, values, strict=True)) if self.known.keys() == set(order) else None


def _terminal(value: Any, states: _States) -> list[str]:
    """From a state, a list of states, or a flag for each state."""
    if not isinstance(value, Mapping):
        if states.is_one(value):
            return [states.name(value)]
        flags = states.by_position(value)
        if flags is None or any(as_flag(flag) is None for flag in value):
            return list(map(states.name, value))
        value = flags
    return [states.name(s) for s, flag in value.items() if read_flag(flag, f"terminal {quoted(s)}")]


def _start(value: Any, states: _States) -> str | dict[str, float]:
    """From a state, a list of states that are equally likely, or the chance of each state."""
    if isinstance(value, Mapping):
        return _distribution({states.name(state): chance for state, chance in value.items()})
    if states.is_one(value):
        return states.name(value)
    names = {read_name(state, "a start") for state in value}
    lists_states = len(names) == len(value) and names <= states.known.keys()
    if (chances := states.by_position(value)) is None:
        return _evenly(list(map(states.name, value)))
    if not lists_states:
        return _distribution(chances)
    with suppress(ValueError, TypeError):
        lists_states = len(value) == 1 or abs(sum(map(float, value)) - 1) > SUM_TOLERANCE
    if not lists_states:
        raise InputError(
            f"the start lists {listed(value)}, which could be states or their chances; write the "
            "chances with a point, as 1.0 and 0.0, or name the start with --start."
        )
    return _evenly(sorted(names))


def _evenly(names: Sequence[str]) -> dict[str, float]:
    distinct = dict.fromkeys(names)
    if not distinct:
        raise InputError("the list of starts is empty; name the start with --start.")
    if len(distinct) > 1:
        note(f"the starts {listed(list(distinct))} are taken to be equally likely.")
    return dict.fromkeys(distinct, 1 / len(distinct))


def _distribution(given: Mapping[str, Any]) -> dict[str, float]:
    names, values = list(given), list(given.values())
    chances = read_chances(
        values, Numbers(), lambda row: f"the start {quoted(names[row])}", "its chance"
    )
    meant = unrounded(chances, np.zeros(len(names), dtype=np.int64))
    if np.any(meant != chances):
        note(
            f"the start's chances sum to {chances.sum():g}; they are taken as rounded, and scaled."
        )
    return dict(zip(names, meant.tolist(), strict=True))


def _marked_start(
    contents: Contents, outcomes: Outcomes, states: _States
) -> str | dict[str, float] | None:
    """The start that nodes or records give: by a flag on it, or by its name in every record."""
    names = list(map(states.name, contents.marks.get("start", ())))
    if "start" in contents.columns:
        column = contents.columns["start"]
        cells = set(
            read_each(column, lambda v: None if blank(v) else states.name(v), contents.place)
        )
        if len(named := cells - {None}) == 1 and named <= states.known.keys() and None not in cells:
            return named.pop()
        flags = read_each(column, lambda value: read_flag(value, "start"), contents.place)
        names += outcomes.names(outcomes.marked(outcomes.source[np.array(flags, dtype=bool)]))
    return _evenly(names) if names else None


def _one_discount(contents: Contents, discount: float | None) -> float | None:
    """The discount that the settings and the records share."""
    column = contents.columns.get("discount", [])
    numbers = Numbers(column)
    cells = read_each(
        column, lambda v: None if blank(v) else numbers.read(v, "the discount"), contents.place
    )
    found = sorted({discount, *cells} - {None}, key=str)
    if len(found) > 1:
        raise InputError(f"it has several discounts ({listed(found)}); give one for all edges.")
    return found[0] if found else None
