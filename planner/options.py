"""The options that several commands share, and the errors that they raise."""

from dataclasses import dataclass

from ..models.environment_options import EnvironmentOptions
from ..models.errors import InputError, NoPlanError, SolverError
from ..models.options import Options, option
from ..models.scenario import Scenario

__all__ = [
    "EnvironmentOptions",
    "GoalOptions",
    "InputError",
    "NoPlanError",
    "RunOptions",
    "Scenario",
    "SolveOptions",
    "SolverError",
]

MAX_TRIALS = 10_000_000


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    """How to simulate."""

    seed: int = option(0, int, "Seed of every random draw.", least=0)
    trials: int = option(
        1000, int, "Simulated victims; 0 skips simulation.", least=0, most=MAX_TRIALS
    )


@dataclass(frozen=True, kw_only=True)
class SolveOptions(Options):
    """How to solve."""

    time_limit: float = option(
        10.0,
        float,
        "Seconds for the work, compiling aside; 50 for a learner in plain Python.",
        above=0,
    )
    solver: str = option("HIGHS", str, "The cvxpy solver.")


@dataclass(frozen=True, kw_only=True)
class PhaseOptions(Options):
    """Which schedules count."""

    max_phases: int | None = option(None, int, "The most phases after the warm start.", least=1)
    switch_times: int | None = option(
        None,
        int,
        "The times at which a proof against q-learning lets a phase begin (default: 9). Without "
        "--max-phases, it goes on to ever more phases while there is time.",
        least=1,
        most=9,
    )


@dataclass(frozen=True, kw_only=True)
class GoalOptions(PhaseOptions):
    """What the search looks for."""

    objective: str = option(
        "simulated",
        str,
        "simulated: the plan that does most damage in simulation. "
        "planned: the lowest target that keeps the margin. "
        "cheapest: with --target, the least spending that keeps --min-success.",
        choices=("simulated", "planned", "cheapest"),
    )
    margin: float | None = option(
        None,
        float,
        "The least planned lead of the target (default: 1% of p times delta for the planned "
        "objective; the simulated one takes any lead that works in simulation).",
        least=0,
    )
    min_success: float | None = option(
        None,
        float,
        "Accept only plans that hit their target this often (default: 0.95 for cheapest).",
        least=0,
        most=1,
    )
    effort: float | None = option(
        None,
        float,
        "The work after which a search stops by itself (default: 1; with loops, 1 for each 10 s of "
        "the time limit, up to 6).",
        above=0,
        most=1000,
    )
    method: str = option(
        "auto",
        str,
        "auto: every strategy that suits the problem. lp: every shift comes from the LP. "
        "milp: the MILP alone picks the schedule.",
        choices=("auto", "lp", "milp"),
    )
