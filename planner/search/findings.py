"""What a search hands back."""

from dataclasses import dataclass

from ...models.plans.plan import Phase
from ...solvers.bounds.tightest import Bound
from .candidates import Candidate


@dataclass(frozen=True)
class GridProof:
    """The phase MILP's claim: with these `blocks` (lengths after the warm start), no schedule that
    keeps the margin plans more than `bound`. It found `damage`, and `gap` lies between them."""

    blocks: tuple[int, ...]
    damage: float
    bound: float | None
    gap: float | None


@dataclass(frozen=True)
class Findings:
    """Verified plans, and what is known about the rest.

    `proved` is a damage that no plan with the request's margin exceeds, by a program that is exact
    for this victim; for a request with a target, it is negative if no such plan reaches it.
    `nearest` is the schedule that came closest to a requested target.
    """

    candidates: tuple[Candidate, ...] = ()
    proved: float | None = None
    grid: GridProof | None = None
    nearest: tuple[Phase, ...] = ()
    bound: Bound | None = None

    def __add__(self, other: "Findings") -> "Findings":
        bounds = [bound for bound in (self.bound, other.bound) if bound]
        return Findings(
            self.candidates + other.candidates,
            other.proved if self.proved is None else self.proved,
            other.grid or self.grid,
            self.nearest or other.nearest,
            min(bounds, key=lambda bound: bound.damage, default=None),
        )

    @property
    def best(self) -> Candidate | None:
        """The most planned damage, then the fewest phases, then the widest margin."""
        return max(self.candidates, key=Candidate.rank, default=None)

    @property
    def reached(self) -> float:
        return self.best.damage if self.best else 0.0
