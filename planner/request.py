"""One request for a plan: the problem, the goal, and the means."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..models.clock import Clock, Progress
from ..models.errors import InputError
from ..models.names import find_route
from ..models.problem import Problem, make_problem
from ..models.readers import Source
from ..models.types import Route, Target
from ..simulator.trials import check_trials, steps_per_trial
from ..solvers.backend import Backend
from .evaluation.learning import Learning, choose_victim
from .goal import Goal
from .options import GoalOptions, RunOptions, SolveOptions

PLANNED_MARGIN = 0.01
"""In units of B: the default where the mean-field run is the judge."""
_LEAST_MARGIN = 2e-5
"""In units of B. A smaller lead could not be told from a tie within the solvers' tolerances."""


@dataclass(frozen=True)
class Request:
    """`effort` scales the work that a search does before it stops by itself, and `method` limits
    the strategies. `learning` tells how the victim fares unaided, where that was checked."""

    problem: Problem
    goal: Goal
    run: RunOptions
    backend: Backend
    effort: float = 1.0
    method: str = "auto"
    learning: Learning | None = None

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
        return sees and self.goal.simulated and not self.by_lp

    def notes(self) -> list[str]:
        """What every result must say first."""
        return [self.learning.message] if self.learning and self.learning.message else []

    def aiming(self, **changes: Any) -> "Request":
        """The same request, with these fields of its goal changed."""
        return replace(self, goal=replace(self.goal, **changes))

    def on(self, clock: Clock) -> "Request":
        return replace(self, backend=replace(self.backend, clock=clock))

    def keeps(self, margin: float) -> bool:
        """Whether a planned `margin` is wide enough, within the solvers' tolerance."""
        return margin >= self.margin - 2e-7 * self.problem.unit

    def part(self, fraction: float) -> "Request":
        """The same request, with a fraction of the time that remains."""
        return self.on(self.clock.part(fraction))


_CHECKING_STEPS = 3e7
"""The steps that the validation of a planned objective gets, unless --trials is given."""


def make_request(
    environment: Source,
    options: Mapping[str, Any],
    target: Target | None = None,
    progress: Progress | None = None,
    *,
    trains: bool = True,
) -> Request:
    """Check the options and read the environment. The clock starts here.

    Where a victim `trains`, the settings that were left out are chosen so that it learns.
    """
    rest = dict(options)
    run, solve, goal = RunOptions.take(rest), SolveOptions.take(rest), GoalOptions.take(rest)
    if goal.min_success and not run.trials:
        raise InputError("--min-success needs simulation; give --trials above 0.")
    backend = Backend(solve.solver, Clock(solve.time_limit, progress))
    problem = make_problem(environment, **rest)
    try:
        route = None if target is None else find_route(problem.environment, target)
    except InputError as error:
        raise InputError(f"--target: {error}") from error
    learning = None
    if trains:
        check_trials(problem, run.trials)
        given = [name for name, value in options.items() if value is not None]
        problem, learning = choose_victim(problem, given, run.trials > 0, backend.clock)
    if goal.objective == "planned" and options.get("trials") is None:
        # Nothing rests on this simulation, so by default it must not dwarf the search.
        affordable = int(_CHECKING_STEPS / steps_per_trial(problem))
        run = replace(run, trials=min(run.trials, max(affordable, 20)))
    patience = 1.0 if problem.environment.acyclic else min(max(solve.time_limit / 10, 1.0), 6.0)
    simulated = run.trials > 0 and goal.objective == "simulated"
    wanted = Goal(simulated, route, goal.margin, goal.max_phases, goal.min_success or 0.0)
    return Request(problem, wanted, run, backend, goal.effort or patience, goal.method, learning)
