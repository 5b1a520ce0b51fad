"""Turn a command's environment and options into a `Request`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..models.clock import Clock, Progress
from ..models.errors import InputError
from ..models.jit.classes import is_compiled
from ..models.learners.base import Model
from ..models.loops import trained_edges
from ..models.names import find_route
from ..models.problem import Problem, make_problem
from ..models.readers import Source
from ..models.types import Route, Target
from ..simulator.trials import check_trials, steps_per_trial, trial_cost
from ..solvers.backend import Backend
from .evaluation.learning import choose_victim
from .goal import Goal
from .options import GoalOptions, RunOptions, SolveOptions
from .request import Request

_CHECKING_STEPS = 3e7
"""The steps that the validation of a planned objective gets, unless --trials is given."""
_PYTHON_SECONDS, _PYTHON_STEPS = 50.0, 7e8
"""The time limit for a learner in plain Python, and the work of its validation, unless given."""
_CHEAPEST_SUCCESS = 0.95


def make_request(
    environment: Source,
    options: Mapping[str, Any],
    target: Target | None = None,
    progress: Progress | None = None,
    *,
    trains: bool = True,
    modelled: bool = False,
) -> Request:
    """Check the options and read the environment. The clock starts here.

    Where a victim `trains`, the settings that were left out are chosen so that it learns. A
    command may ask that it be `modelled`.
    """
    rest = dict(options)
    run, solve, goal = RunOptions.take(rest), SolveOptions.take(rest), GoalOptions.take(rest)
    cheapest = goal.objective == "cheapest"
    if cheapest and (target is None or not run.trials):
        raise InputError("--objective cheapest needs a --target, and --trials above 0.")
    if goal.min_success and not run.trials:
        raise InputError("--min-success needs simulation; give --trials above 0.")
    backend = Backend(solve.solver, Clock(solve.time_limit, progress))
    problem = make_problem(environment, **rest)
    if modelled:
        problem.scenario.require_model()
    try:
        route = None if target is None else find_route(problem.environment, target)
    except InputError as error:
        raise InputError(f"--target: {error}") from error
    if goal.switch_times and problem.scenario.kind.model is not Model.WATKINS:
        raise InputError("--switch-times sets the grid of a proof against q-learning; drop it.")
    route, remarks = _within_training(problem, route)
    learning, agent = None, problem.scenario.kind.agent
    if (
        agent
        and trains
        and not (run.trials and goal.objective != "planned" and goal.method == "auto")
    ):
        raise InputError(
            f"--learner {problem.scenario.learner} has no mean-field model, so only simulation can "
            "plan for it: keep --trials above 0, and drop --objective planned and --method."
        )
    if agent and trains and not is_compiled(agent()):
        if options.get("time_limit") is None:
            backend.clock.limit = _PYTHON_SECONDS
        if options.get("trials") is None:
            run = replace(
                run, trials=int(np.clip(_PYTHON_STEPS / trial_cost(problem), 20, run.trials))
            )
    if trains:
        check_trials(problem, run.trials)
        given = [name for name, value in options.items() if value is not None]
        problem, learning = choose_victim(problem, given, run.trials > 0, backend.clock)
    if goal.objective == "planned" and options.get("trials") is None:
        # Nothing rests on this simulation, so by default it must not dwarf the search.
        affordable = int(_CHECKING_STEPS / steps_per_trial(problem))
        run = replace(run, trials=min(run.trials, max(affordable, 20)))
    longer = min(max(solve.time_limit / SolveOptions.time_limit, 1.0), 6.0)
    patience = 1.0 if problem.environment.acyclic else longer
    simulated = run.trials > 0 and goal.objective != "planned"
    success = _CHEAPEST_SUCCESS * cheapest if goal.min_success is None else goal.min_success
    teaches = route is not None and problem.scenario.judge_from == 0 and not cheapest
    wanted = Goal(
        simulated,
        route,
        goal.margin,
        goal.max_phases,
        success,
        cheapest=cheapest,
        teaches=teaches,
        switch_times=goal.switch_times,
    )
    return Request(
        problem, wanted, run, backend, goal.effort or patience, goal.method, learning, remarks
    )


def _within_training(
    problem: Problem, target: Route | None
) -> tuple[Route | None, tuple[str, ...]]:
    """The part of a target that a victim can learn, and a remark on any other."""
    environment = problem.environment
    if target is None or not environment.truncates:
        return target, ()
    trained = trained_edges(environment)
    kept = tuple(edge for edge in target if trained[edge])
    left = [e for e in target if not trained[e] and environment.degree[environment.source[e]] > 1]
    if not left:
        return kept or target, ()
    state = environment.states[environment.source[left[0]]]
    beyond = f"no victim ever acts in state {state!r}, which lies beyond the step limit"
    if not kept:
        raise InputError(f"--target: {beyond}; raise --max-steps.")
    return kept, (f"The target's choice is left to a tie where it is never learned: {beyond}.",)
