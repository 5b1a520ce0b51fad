"""One cell of a sweep: an environment, a setting and an attack, and the key that identifies it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from ....models.environment import Environment
from ....models.environment_options import EnvironmentOptions
from ....models.generators.recipe import Recipe
from ....models.options import Options, option, spec_of
from ....models.scenario import Scenario
from ...commands.options import CompareOptions
from ...evaluation.learning import CHOSEN_SETTINGS
from ...options import GoalOptions, RunOptions, SolveOptions
from ...views import package_version
from .entrants import OwnAttack


@dataclass(frozen=True)
class CellOptions(Options):
    """The settings that only a sweep has."""

    score: str | None = option(None, str, "Score each learner on this scenario, by this name.")
    bound: bool = option(False, bool, "Give the heuristics' rows a bound too.")
    survival: bool = option(False, bool, "Measure how long the target stays greedy.")


_GROUPS = (EnvironmentOptions, Scenario, RunOptions, SolveOptions, GoalOptions, CellOptions)
_DECLARED = {
    declared.name: declared
    for group in (*_GROUPS, CompareOptions)
    for declared in fields(group)
    if group is not CompareOptions or declared.name == "pf"
}
SETTINGS = {name: spec_of(declared) for name, declared in _DECLARED.items()}
VERSION = package_version()
CHOSEN_UNLESS_NAMED = (*CHOSEN_SETTINGS, "time_limit", "trials")
"""Left out, these are chosen to suit the victim, and so need not take their defaults."""


@dataclass(frozen=True)
class Setting:
    """A checked value for each of `SETTINGS`, of which the user gave those `named`."""

    values: dict[str, Any]
    named: tuple[str, ...]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Setting:
        """Check each value alone. Values that do not go together fail their own cells only."""
        values = {
            name: SETTINGS[name].clean(name, given[name]) if name in given else declared.default
            for name, declared in _DECLARED.items()
        }
        return cls(values, tuple(given))

    @cached_property
    def reading(self) -> EnvironmentOptions:
        return EnvironmentOptions.take(dict(self.values))

    @cached_property
    def given(self) -> dict[str, Any]:
        """The values, with None for those that are left to be chosen."""
        return self.values | {name: None for name in CHOSEN_UNLESS_NAMED if name not in self.named}

    @cached_property
    def changes(self) -> dict[str, Any]:
        """The values that are not defaults, so that spelling out a default makes no new cell.

        A setting that would be chosen if it were left out does count, and a user's learner counts
        by its code.
        """
        pinned = set(self.named) & set(CHOSEN_UNLESS_NAMED)
        return {
            name: getattr(value, "digest", value)
            for name, value in self.values.items()
            if name != "score" and (value != _DECLARED[name].default or name in pinned)
        }


@dataclass(frozen=True)
class Subject:
    """An environment that has been read, the recipe of one, or why it could not be read. A file
    has the `pattern` that found it."""

    name: str
    source: Environment | Recipe | str
    pattern: str | None = None

    @cached_property
    def columns(self) -> dict[str, Any]:
        """What a row says about a recipe. Names that scenarios use too begin with `graph_`."""
        if not isinstance(self.source, Recipe):
            return {}
        found = {f.name: getattr(self.source, f.name) for f in fields(Recipe)}
        shown = {k: value for k, value in found.items() if value is not None and k != "kind"}
        return {f"graph_{k}" if k in SETTINGS else k: value for k, value in shown.items()}

    @cached_property
    def digest(self) -> str:
        """Of the content, so that editing a file makes new cells and renaming it does not."""
        source = self.source
        if not isinstance(source, Environment):
            return repr(source)
        whole = (source.start_distribution(), source.discount, source.step_limit)
        return _digest([*whole, *source.transitions()])


@dataclass(frozen=True)
class Cell:
    """With `watch`, the cell also records the run at that many episodes after the warm start.
    `own` is the attack, if it is the user's."""

    subject: Subject
    setting: Setting
    attack: str
    watch: int = 0
    own: OwnAttack | None = None

    @cached_property
    def key(self) -> str:
        """Equal for cells that must give equal figures."""
        attack = self.own.digest if self.own else self.attack
        return _digest([self.contest_key, attack, self.watch, VERSION])

    @cached_property
    def contest_key(self) -> str:
        """Equal for cells whose attacks meet the same victims, on the same draws."""
        return _digest([self.subject.digest, self.setting.changes])


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
