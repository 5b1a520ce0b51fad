"""What the rest of the program may know about a kind of victim."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Model(Enum):
    """The update rules that have a mean-field run, LP rows, ranges and a compiled simulator."""

    AVERAGE = "each edge's mean reward, and the best policy under those means"
    WATKINS = "Q moves toward the reward plus the next state's highest Q"


class Update(NamedTuple):
    """A `Model` as kernels take it. `alpha` is 0 for the step size 1/visits."""

    averages: bool
    alpha: float


@dataclass(frozen=True)
class Learner:
    """A value of `--learner`. Solvers and bounds refuse one that has no `model`."""

    name: str
    summary: str
    model: Model | None = None
    takes_alpha: bool = False
