"""Turn the records of any format, one for each edge or outcome, into an environment."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from ..building import build_environment, check_size, total_chance
from ..environment import Environment, Transition
from ..environment_options import EnvironmentOptions
from ..errors import InputError
from .numbers import Numbers, Numeral
from .text import listed, note, quoted

FIELDS = {
    "source": ("source", "state", "from", "src"),
    "target": ("target", "next_state", "next", "to", "destination", "dst"),
    "reward": ("reward", "weight"),
    "action": ("action",),
    "probability": ("probability", "prob"),
    "terminated": ("terminated", "done"),
}
"""The names under which each field is found. Where a record has two of them, the first counts."""
SETTINGS = {"start": ("start",), "discount": ("discount", "gamma"), "step_limit": ("step_limit",)}

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}


class Record(NamedTuple):
    """One edge or outcome as the file gives it. `place` is where, as in "row 3"."""

    place: str
    source: Any = None
    target: Any = None
    reward: Any = None
    action: Any = None
    probability: Any = None
    terminated: Any = None


@dataclass(frozen=True)
class Contents:
    """What a file holds. `nodes` are the states that it declares, if it declares any."""

    records: Sequence[Record]
    nodes: Sequence[object] = ()
    settings: Mapping[Any, Any] = field(default_factory=dict)
    point_is_usual: bool = True


def key_of(name: object) -> str:
    """`name` without regard to capitals, spacing or a unit in brackets."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.split(r"[(\[]", str(name))[0])
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def locate(names: Sequence[object], wanted: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    """The position among `names` of each `wanted` field that is there."""
    keys = [key_of(name) for name in names]
    found = {}
    for name, spellings in wanted.items():
        if spelling := next((each for each in spellings if each in keys), None):
            if keys.count(spelling) > 1:
                raise InputError(f"{spelling!r} is given twice; keep one.")
            found[name] = keys.index(spelling)
    return found


def refuse_misspelt(names: Sequence[object], wanted: Mapping[str, tuple[str, ...]]) -> None:
    """Other names are ignored, so a slip in an optional one would silently change the model."""
    found = locate(names, wanted)
    for name in names[:100]:
        key = key_of(name)[:40]
        absent = [each for each in wanted if each not in found and each[0] == key[:1]]
        if near := get_close_matches(key, absent, n=1, cutoff=0.85):
            raise InputError(f"{quoted(name)} is not a known name; write {near[0]}, or remove it.")


def record_of(place: str, values: Mapping[Any, Any]) -> Record:
    """The record that holds the known fields of `values`."""
    try:
        keys = _field_keys(tuple(values))
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    return Record(place, **{name: values[key] for name, key in keys.items()})


@lru_cache(maxsize=64)
def _field_keys(names: tuple[object, ...]) -> dict[str, object]:
    refuse_misspelt(names, FIELDS)
    return {name: names[index] for name, index in locate(names, FIELDS).items()}


def collect(records: Iterable[Record]) -> list[Record]:
    """List `records`, stopping as soon as they pass a limit."""
    found: list[Record] = []
    states: set[str] = set()
    for record in records:
        found.append(record)
        states.update((str(record.source), str(record.target)))
        check_size(len(states), len(found))
    return found


def environment_of(contents: Contents, start: str | None) -> Environment:
    """Check the records and build their environment. `start` overrides the file's."""
    transitions = list(_transitions(contents))
    own_start, discount, step_limit = _settings(contents.settings)
    chosen = own_start if start is None else _name(start, "--start")
    # Sorted, so that the order of the rows changes no result where there are loops either.
    transitions.sort(key=lambda transition: (-transition.reward, transition))
    environment = build_environment(transitions, chosen, discount, step_limit)
    acting = {environment.states[state] for state in environment.source.tolist()}
    lost = sorted({transition.state for transition in transitions} - acting)
    if lost and chosen is None:
        raise InputError(
            f"the start {quoted(environment.states[0])} does not lead to {listed(lost)}; connect "
            "or remove them, or name the start with --start."
        )
    if lost := sorted({*lost, *(_declared(contents.nodes).keys() - environment.states)}):
        note(f"left out, since the start does not lead there: {listed(lost)}.")
    _note_near_names(environment)
    return environment


def _note_near_names(environment: Environment) -> None:
    """A mistyped target is a valid state that ends the episode, so nothing else would show it."""
    states = list(zip(environment.states, environment.degree.tolist(), strict=True))
    acting = {name.strip().casefold(): name for name, degree in states if degree}
    for name, degree in states:
        if not degree and (near := acting.get(name.strip().casefold())):
            note(f"{quoted(name)} ends the episode, and is not the same state as {quoted(near)}.")
            return


def _transitions(contents: Contents) -> Iterator[Transition]:
    records, declared = contents.records, _declared(contents.nodes)
    written = (value for record in records for value in (record.reward, record.probability))
    numbers = Numbers(written, contents.point_is_usual)
    edges: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        place = record.place
        state = _name(record.source, f"{place}: the source")
        target = _name(record.target, f"{place}: the target")
        for name in (state, target) if declared else ():
            if name not in declared:
                raise InputError(f"{place}: there is no node {quoted(name)}; add it to the nodes.")
        action = target if _blank(record.action) else _name(record.action, f"{place}: the action")
        reward = numbers.read(record.reward, f"{place}: the reward (or weight)")
        chance = 1.0
        if not _blank(record.probability):
            chance = _probability(record.probability, f"{place}: the probability", numbers)
            record = record._replace(probability=chance)
        edges.setdefault((state, action), []).append(record)
        yield Transition(state, action, target, reward, chance, _ends(record))
    for (state, action), outcomes in edges.items():
        if len(outcomes) > 1 or not _blank(outcomes[0].probability):
            _check_outcomes(state, action, outcomes)


def _check_outcomes(state: str, action: str, outcomes: list[Record]) -> None:
    places = " and ".join(record.place for record in outcomes[:4])
    places += " and others" * (len(outcomes) > 4)
    if all(_blank(record.action) for record in outcomes):
        if len(outcomes) > 1:
            raise InputError(
                f"{places} repeat the edge from {quoted(state)} to {quoted(action)}; keep one, or "
                "give each its own `action`."
            )
        if not math.isclose(outcomes[0].probability, 1):
            raise InputError(
                f"{places} has a probability but no action; give the outcomes of one choice the "
                "same `action`."
            )
    edge = f"{places}: action {quoted(action)} of state {quoted(state)}"
    if any(_blank(record.probability) for record in outcomes):
        raise InputError(f"{edge} is repeated; keep one, or give each outcome a `probability`.")
    total_chance((record.probability for record in outcomes), edge)


def _blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value)


def _name(value: object, what: str) -> str:
    """Names are text. A list, which is how JSON holds a tuple, is named as that tuple is."""
    if isinstance(value, list) and not any(isinstance(part, list | dict) for part in value):
        value = f"({', '.join(p if isinstance(p, Numeral) else repr(p) for p in value)})"
    if _blank(value) or isinstance(value, list | dict):
        raise InputError(f"{what} is missing; give a name.")
    name = str(value)
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name).encode(errors="backslashreplace").decode()


def _declared(nodes: Iterable[object]) -> dict[str, int]:
    found: dict[str, int] = {}
    for count, node in enumerate(nodes, 1):
        name = _name(node, f"node {count}: the id")
        if found.setdefault(name, count) != count:
            raise InputError(
                f"nodes {found[name]} and {count} are both named {quoted(name)}; rename one."
            )
    return found


def _probability(value: object, what: str, numbers: Numbers) -> float:
    """A chance, which may be written as 0.25, 1/4 or 25%."""
    whole = 1.0
    if type(value) is str and (parts := re.fullmatch(r"([\d., ]+)(?:%|/([\d ]+))", value)):
        value, whole = parts[1], numbers.read(parts[2] or 100, what)
    part = numbers.read(value, what)
    if not (whole > 0 and 0 <= part <= whole * (1 + 1e-9)):
        raise InputError(f"{what} is out of range; give 0 to 1.")
    return part / whole


def _ends(record: Record) -> bool:
    flag = record.terminated
    ends = False if flag is None else _FLAGS.get(str(flag).strip().lower())
    if ends is None:
        raise InputError(f"{record.place}: terminated is {quoted(flag)}; give true or false.")
    return ends


def _settings(given: Mapping[Any, Any]) -> tuple[str | dict[str, float] | None, float, int | None]:
    """The start, discount and step limit that a file sets for itself."""
    names, numbers = list(given), Numbers()
    refuse_misspelt(names, SETTINGS)
    found = {name: given[names[index]] for name, index in locate(names, SETTINGS).items()}
    start, discount, steps = (None if _blank(found.get(n)) else found[n] for n in SETTINGS)
    if isinstance(start, Mapping):
        start = {
            _name(state, "a start"): _probability(chance, f"the start {quoted(state)}", numbers)
            for state, chance in start.items()
        }
    elif start is not None:
        start = _name(start, "the start")
    limit: Any = None if steps is None else numbers.read(steps, "step_limit")
    try:
        checked = EnvironmentOptions(
            discount=None if discount is None else numbers.read(discount, "discount"),
            max_steps=limit,
        )
    except InputError as error:
        message = str(error).replace("--max-steps", "step_limit").removeprefix("--")
        raise InputError(message) from error
    return start, checked.discount or 1.0, checked.max_steps
