"""What the rest of the program may know about a kind of victim."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple


class Model(Enum):
    """The update rules that have a mean-field run, LP rows, ranges and a compiled simulator."""

    AVERAGE = "each edge's mean reward, and the best policy under those means"
    WATKINS = "Q moves toward the reward plus the next state's highest Q"


class Update(NamedTuple):
    """A `Model` as kernels take it. `alpha` is 0 for the step size 1/visits."""

    averages: bool
    alpha: float


NO_UPDATE = Update(False, 0.0)
"""Fills the place of an update that is never made."""


@dataclass(frozen=True)
class Learner:
    """A value of `--learner`. Solvers and bounds refuse one that has no `model`."""

    name: str
    summary: str
    model: Model | None = None
    takes_alpha: bool = False
    agent: Callable[[], Any] | None = None
    """Gives the class, in the protocol of `Learns`, that stands for a learner with no model."""
    built_in: bool = True
    optimistic: bool = False
    """Whether it explores by a bonus alone, with no warm start and no ε."""


class LearnerName(str):
    """The name of a user's learner. Results and plan files show the text alone."""

    kind: Learner

    @classmethod
    def of(cls, name: str, agent: Any = None) -> LearnerName:
        """Without an `agent`, as in a plan file, it is only a name and cannot be run."""
        named = cls(name)
        given = None if agent is None else lambda: agent
        named.kind = Learner(name, "a user's learner", agent=given, built_in=False)
        return named
