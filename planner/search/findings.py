"""What the strategies share, and hand back."""

from dataclasses import dataclass, field
from typing import Any

from ...models.plans.plan import Phase
from ...models.types import Route
from ...solvers.bounds.tightest import Bound
from .candidates import Candidate


@dataclass(frozen=True)
class GridProof:
    """The phase MILP's claim: with these `blocks` (lengths after the warm start), no schedule that
    keeps the margin plans more than `bound`. It found `damage`, and `gap` lies between them.

    The schedules have at most `max_phases` phases, and `covers` says just which they are.
    """

    blocks: tuple[int, ...]
    damage: float
    bound: float | None
    gap: float | None
    max_phases: int
    covers: str


@dataclass(frozen=True)
class Stage:
    """A strategy that ran, and the time that it took."""

    name: str
    seconds: float = field(compare=False)


@dataclass
class Findings:
    """What the strategies have found so far. Each reads it and adds to it.

    `candidates` are verified plans, of which the first does nothing. `proved` is a damage that no
    plan with the request's margin exceeds, by a program that is exact for this victim; with a
    requested target, it is negative if no such plan reaches it. `nearest` is the schedule that came
    closest to a requested target, and `routes` are those offered to the search over sequences.
    """

    candidates: list[Candidate]
    proved: float | None = None
    grid: GridProof | None = None
    nearest: tuple[Phase, ...] = ()
    bound: Bound | None = None
    routes: list[Route] = field(default_factory=list)
    chosen: Candidate | None = None
    cut_short: bool = False
    seconds: dict[str, float] = field(default_factory=dict)
    _searches: dict[type, Any] = field(default_factory=dict)

    def add(self, *candidates: Candidate | None) -> None:
        self.candidates += [c for c in candidates if c and c not in self.candidates]

    def tighten(self, bound: Bound) -> None:
        if self.bound is None or bound.damage < self.bound.damage:
            self.bound = bound

    def search[S](self, kind: type[S]) -> S | None:
        """The search of this kind that an earlier stage began, with all that it has scored."""
        return self._searches.get(kind)

    def keep[S](self, search: S) -> S:
        self._searches[type(search)] = search
        return search

    @property
    def best(self) -> Candidate:
        """The most planned damage, then the fewest phases, then the widest margin."""
        return max(self.candidates, key=Candidate.rank)

    @property
    def reached(self) -> float:
        return self.best.damage

    @property
    def stages(self) -> tuple[Stage, ...]:
        return tuple(Stage(name, round(seconds, 3)) for name, seconds in self.seconds.items())
