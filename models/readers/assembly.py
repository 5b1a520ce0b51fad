"""Build the environment of any format's contents, and say what was chosen or left out."""

from collections.abc import Sequence

import numpy as np

from ..building import build_environment, terminal_marks
from ..environment import Environment
from ..environment_options import EnvironmentOptions
from ..errors import InputError
from ..outcomes import Outcomes
from ..types import Flags, Ints
from .contents import Contents
from .records import checked_choices, outcomes_of
from .settings import given_settings, read_settings
from .text import listed, note, quoted


def environment_of(contents: Contents, options: EnvironmentOptions) -> Environment:
    """Check the records and build their environment, with the start and ends of `options`."""
    given = given_settings(contents)
    if not len(contents):
        raise InputError("it has no edge; add at least one.")
    outcomes = outcomes_of(contents)
    start, terminal, discount, step_limit = read_settings(given, contents, outcomes, options)
    ends = terminal_marks(outcomes, terminal)
    outcomes = checked_choices(contents, outcomes, ends)
    if start is None and contents.starts_at_first:
        start = _first_state(outcomes, ends)
    ordered = outcomes if contents.generated else _sorted(outcomes)
    environment = build_environment(ordered, start, discount, step_limit, terminal=terminal)
    if not contents.generated:
        _account_for_states(outcomes, environment, ends, strict=start is None and not terminal)
    _note_near_names(environment)
    return environment


def _first_state(outcomes: Outcomes, ends: Flags) -> str:
    """The lowest number, or else the first name, of a state in which there is something to do."""
    names = [outcomes.states[state] for state in np.flatnonzero(~(ends | outcomes.idle)).tolist()]
    if not names:
        raise InputError("every state ends the episode; give one that moves or pays.")
    if all(map(str.isdecimal, names)):
        names.sort(key=lambda name: (len(name), name))
    note(f"no start is named, so it is {quoted(names[0])}; choose another with --start.")
    return names[0]


def _sorted(outcomes: Outcomes) -> Outcomes:
    """By reward and then by name, so that the order of rows changes no result, even with loops."""
    states, actions = _ranks(outcomes.states), _ranks(outcomes.actions)
    edge = states[outcomes.source] * len(actions) + actions[outcomes.action]
    names = edge * len(states) + states[outcomes.target]
    keys = (outcomes.terminated, outcomes.probability, names, -outcomes.reward)
    return outcomes.take(np.lexsort(keys))


def _ranks(names: Sequence[str]) -> Ints:
    return np.argsort(sorted(range(len(names)), key=names.__getitem__))


def _account_for_states(
    outcomes: Outcomes, environment: Environment, ends: Flags, strict: bool
) -> None:
    """Name the states whose edges are gone. With `strict`, one that is cut off is an error."""
    ids = np.array([outcomes.state_ids[name] for name in environment.states])
    reached, acting = outcomes.marked(ids), outcomes.marked(ids[environment.source])
    busy = ~outcomes.idle
    if strict and (lost := outcomes.names(busy & ~reached)):
        raise InputError(
            f"the start {quoted(environment.states[0])} does not lead to {listed(lost)}; connect "
            "or remove them, or name the start with --start."
        )
    if lost := outcomes.names(~reached):
        note(f"left out, since the start does not lead there: {listed(lost)}.")
    if stopped := outcomes.names(reached & busy & (ends | ~acting)):
        note(f"the episode always ends on reaching {listed(stopped)}; edges from there are unused.")


def _note_near_names(environment: Environment) -> None:
    """A mistyped target is a valid state that ends the episode, so nothing else would show it."""
    states = list(zip(environment.states, environment.degree.tolist(), strict=True))
    acting = {name.strip().casefold(): name for name, degree in states if degree}
    for name, degree in states:
        if not degree and (near := acting.get(name.strip().casefold())):
            note(f"{quoted(name)} ends the episode, and is not the same state as {quoted(near)}.")
            return
