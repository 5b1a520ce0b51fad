"""One request for a plan: the problem, the goal, and the means."""

import sys
from dataclasses import dataclass, replace
from typing import Any

from ..models.clock import Clock
from ..models.problem import Problem
from ..models.types import Route
from ..solvers.backend import Backend
from .evaluation.learning import Learning
from .goal import Goal
from .options import RunOptions

PLANNED_MARGIN = 0.01
"""In units of B: the default where the mean-field run is the judge."""
_LEAST_MARGIN = 2e-5
"""In units of B. A smaller lead could not be told from a tie within the solvers' tolerances."""


@dataclass(frozen=True)
class Request:
    """`effort` scales the work that a search does before it stops by itself, and `method` limits
    the strategies. `learning` tells how the victim fares unaided, where that was checked, and
    `remarks` how the request was read."""

    problem: Problem
    goal: Goal
    run: RunOptions
    backend: Backend
    effort: float = 1.0
    method: str = "auto"
    learning: Learning | None = None
    remarks: tuple[str, ...] = ()

    @property
    def clock(self) -> Clock:
        return self.backend.clock

    @property
    def target(self) -> Route | None:
        return self.goal.target

    @property
    def margin(self) -> float:
        wanted, unit = self.goal.margin, self.problem.unit
        if wanted is None:
            wanted = 0.0 if self.goal.simulated else PLANNED_MARGIN * unit
        return max(wanted, _LEAST_MARGIN * unit)

    @property
    def cushion(self) -> float:
        return self.goal.slack.cushion * self.problem.unit

    @property
    def max_phases(self) -> int:
        return max(1, min(self.goal.max_phases or sys.maxsize, self.problem.scenario.episodes + 1))

    @property
    def by_lp(self) -> bool:
        """Whether every shift must come from a cvxpy program."""
        return self.method != "auto"

    @property
    def feeds_back(self) -> bool:
        """Whether plans may steer by a shadow table, which only answers noise."""
        problem = self.problem
        sees = problem.environment.is_dag and problem.scenario.sight == "episode"
        sees &= problem.scenario.kind.model is not None
        return sees and self.goal.simulated and not self.by_lp

    def notes(self) -> list[str]:
        """What every result must say first."""
        return list(filter(None, [self.learning and self.learning.message, *self.remarks]))

    def aiming(self, **changes: Any) -> Request:
        """The same request, with these fields of its goal changed."""
        return replace(self, goal=replace(self.goal, **changes))

    def on(self, clock: Clock) -> Request:
        return replace(self, backend=replace(self.backend, clock=clock))

    def keeps(self, margin: float) -> bool:
        """Whether a planned `margin` is wide enough, within the solvers' tolerance."""
        return margin >= self.margin - 2e-7 * self.problem.unit

    def part(self, fraction: float) -> Request:
        """The same request, with a fraction of the time that remains."""
        return self.on(self.clock.part(fraction))
