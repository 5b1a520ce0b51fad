"""One request for a plan: the problem, the goal, and the means."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..models.clock import Clock, Progress
from ..models.environment_options import EnvironmentOptions
from ..models.errors import InputError
from ..models.names import find_route
from ..models.options import names_of, refuse_unknown
from ..models.problem import Problem, make_problem
from ..models.readers import Source
from ..models.scenario import Scenario
from ..models.types import Route
from ..simulator.trials import check_trials, steps_per_trial
from ..solvers.backend import Backend
from .options import GoalOptions, RunOptions, SolveOptions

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


Target = str | Sequence[str] | Mapping[str, str]
_GROUPS = (EnvironmentOptions, Scenario, RunOptions, SolveOptions, GoalOptions)
_CHECKING_STEPS = 3e7
"""The steps that the validation of a planned objective gets, unless --trials is given."""


def make_request(
    environment: Source,
    options: Mapping[str, Any],
    target: Target | None = None,
    progress: Progress | None = None,
) -> Request:
    """Check the options and read the environment. The clock starts here."""
    refuse_unknown(options, names_of(*_GROUPS))
    rest = dict(options)
    run, solve, goal = RunOptions.take(rest), SolveOptions.take(rest), GoalOptions.take(rest)
    if goal.min_success and not run.trials:
        raise InputError("--min-success needs simulation; give --trials above 0.")
    backend = Backend(solve.solver, Clock(solve.time_limit, progress))
    problem = make_problem(environment, **rest)
    if goal.objective == "planned" and options.get("trials") is None:
        # Nothing rests on this simulation, so by default it must not dwarf the search.
        affordable = int(_CHECKING_STEPS / steps_per_trial(problem))
        run = replace(run, trials=min(run.trials, max(affordable, 20)))
    check_trials(problem, run.trials)
    try:
        route = None if target is None else find_route(problem.environment, target)
    except InputError as error:
        raise InputError(f"--target: {error}") from error
    patience = 1.0 if problem.environment.acyclic else min(max(solve.time_limit / 10, 1.0), 6.0)
    return Request(problem, goal, run, backend, route, goal.effort or patience)
