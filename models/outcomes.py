"""Transitions held as columns, so that a million of them are checked without a loop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .types import Flags, Floats, Ints

_COLUMNS = ("source", "action", "target", "reward", "probability", "terminated")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """O transitions. `source` and `target` are positions in `states`, and `action` in `actions`."""

    states: Sequence[str]
    actions: Sequence[str]
    source: Ints
    action: Ints
    target: Ints
    reward: Floats
    probability: Floats
    terminated: Flags

    @classmethod
    def of(cls, transitions: Sequence[Sequence[Any]]) -> Self:
        """The columns of rows that have the parts of a `Transition`."""
        source, action, target, reward, chance, ends = (
            [transition[part] for transition in transitions] for part in range(len(_COLUMNS))
        )
        states, ids = numbered(source + target)
        actions, chosen = numbered(action)
        numbers = np.array(reward, dtype=float), np.array(chance, dtype=float)
        sources, targets = np.split(ids, 2)
        return cls(states, actions, sources, chosen, targets, *numbers, np.array(ends, dtype=bool))

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def state_ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.states)}

    @cached_property
    def edge(self) -> Ints:
        """(O,) the position of the first outcome that has the same state and action."""
        pairs = self.source * len(self.actions) + self.action
        _, first, group = np.unique(pairs, return_index=True, return_inverse=True)
        return first[group]

    @cached_property
    def idle(self) -> Flags:
        """(S,) the states that have no edge, or that only stay and pay 0."""
        matters = (self.probability > 0) & ((self.target != self.source) | (self.reward != 0))
        return ~self.marked(self.source[matters])

    def marked(self, states: Ints | Sequence[int]) -> Flags:
        """(S,) true at `states`."""
        marks = np.zeros(len(self.states), dtype=bool)
        marks[states] = True
        return marks

    def names(self, marks: Flags) -> list[str]:
        """The states that (S,) `marks` picks, in alphabetical order."""
        return sorted(self.states[state] for state in np.flatnonzero(marks).tolist())

    def take(self, rows: Ints | Flags) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    def stopped_at(self, ends: Flags) -> Self:
        """The same, but that each of the (S,) `ends` only stays and pays 0."""
        kept, states = self.take(~ends[self.source]), np.flatnonzero(ends)
        stays = (states, len(self.actions), states, 0.0, 1.0, True)
        columns = {
            name: np.append(getattr(kept, name), np.broadcast_to(added, states.shape))
            for name, added in zip(_COLUMNS, stays, strict=True)
        }
        return replace(self, actions=[*self.actions, "stay"], **columns)

    def describe(self, row: int) -> str:
        state, action = self.states[self.source[row]], self.actions[self.action[row]]
        return f"State {state!r}, action {action!r}"


def numbered(names: Sequence[str]) -> tuple[list[str], Ints]:
    """The distinct `names`, in order of first use, and the position of each name among them."""
    ids = {name: index for index, name in enumerate(dict.fromkeys(names))}
    return list(ids), np.fromiter(map(ids.__getitem__, names), np.int64, len(names))
