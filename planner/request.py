"""One request for a plan: the problem, the goal, and the means."""

import sys
from dataclasses import dataclass, replace

from ..models.clock import Clock
from ..models.problem import Problem
from ..models.types import Route
from ..solvers.backend import Backend
from .options import GoalOptions, RunOptions

DEFAULT_MARGIN = 0.01
_LEAST_MARGIN = 2e-5
"""In units of B. A smaller lead could not be told from a tie within the solvers' tolerances."""


@dataclass(frozen=True)
class Request:
    """`effort` scales the work that a search does before it stops by itself."""

    problem: Problem
    goal: GoalOptions
    run: RunOptions
    backend: Backend
    target: Route | None = None
    effort: float = 1.0

    @property
    def clock(self) -> Clock:
        return self.backend.clock

    @property
    def margin(self) -> float:
        wanted = self.goal.margin
        if wanted is None:
            wanted = 0.0 if self.simulates else DEFAULT_MARGIN
        return max(wanted, _LEAST_MARGIN * self.problem.unit)

    @property
    def simulates(self) -> bool:
        """Whether simulation picks the plan."""
        return self.run.trials > 0 and self.goal.objective == "simulated"

    @property
    def max_phases(self) -> int:
        return max(1, min(self.goal.max_phases or sys.maxsize, self.problem.scenario.episodes + 1))

    def keeps(self, margin: float) -> bool:
        """Whether a planned `margin` is wide enough, within the solvers' tolerance."""
        return margin >= self.margin - 2e-7 * self.problem.unit

    def part(self, fraction: float) -> "Request":
        """The same request, with a fraction of the time that remains."""
        return replace(self, backend=self.backend.part(fraction))
