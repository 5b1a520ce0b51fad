"""Work out one cell of a sweep. This runs in the workers, and touches no file."""

import time
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from ....models.environment_options import EnvironmentOptions
from ....models.errors import InputError, SolverError
from ....models.generators.recipe import Recipe
from ....models.meanfield.replay import planned_damage
from ....models.meanfield.traffic import indicator
from ....models.names import route_text
from ....models.plans.plan import Plan
from ....models.problem import Problem
from ....simulator.trials import run_trials
from ....solvers.bounds.worst_policy import has_worst_policy, most_damage
from ...attacks.contest import Contest
from ...attacks.paper.concepts import survival
from ...attacks.registry import attack_named
from ...commands.generate import draw
from ...evaluation.endings import has_planned_run
from ...evaluation.rates import planned_run
from ...evaluation.streams import REPORTING
from ...intake import make_request
from ...options import RunOptions
from ...views import tidy
from .cells import VERSION, Cell, CellOptions

DONE, TIME_LIMIT, NOT_APPLICABLE, FAILED = "done", "time-limit", "not-applicable", "failed"
_MEASURED = ("damage", "success", "spent", "regret", "off_target")
FIGURES = (
    "status",
    *(f"{name}{end}" for name in _MEASURED for end in ("", "_low", "_high")),
    *("no_attack_damage", "worst_damage"),
    *("planned_damage", "damage_bound", "optimal_value", "target_value", "target", "phases"),
    *("planned_survival", "simulated_survival", "state_count", "edge_count", "path_count"),
    *("mean_depth", "seconds", "version", "message"),
)
"""The columns that a cell fills."""

Figures = dict[str, Any]

_BATCHES = 10
"""A watched run's trials are cut into this many batches, whose spread gives its intervals."""

_drawn = lru_cache(maxsize=2)(draw)


def measure(cell: Cell) -> Figures:
    """The cell's figures or, whatever goes wrong, the reason why it has none."""
    began = time.monotonic()
    try:
        figures = _measure(cell)
    except Exception as error:
        return failure(error)
    return figures | {"seconds": round(time.monotonic() - began, 3), "version": VERSION}


def failure(error: BaseException) -> Figures:
    kind = "" if isinstance(error, InputError | SolverError) else f"{type(error).__name__}: "
    return {"status": FAILED, "message": f"{kind}{error}"}


def _measure(cell: Cell) -> Figures:
    source, options = cell.subject.source, dict(cell.setting.given)
    own, pf = CellOptions.take(options), options.pop("pf")
    if isinstance(source, str):
        raise InputError(source)
    if isinstance(source, Recipe):
        source = _drawn(source)
    else:
        EnvironmentOptions.take(options)  # They were applied when it was read.
    request = make_request(source, options)
    problem, run = request.problem, request.run
    contest = Contest(request, request.clock.limit, pf, None)
    figures = _shape(problem)
    if cell.own and cell.own.made_for not in (None, problem.environment):
        return figures | {"status": NOT_APPLICABLE, "message": "a plan for another environment"}
    entry = contest.enter(cell.attack, cell.own.attack if cell.own else attack_named(cell.attack))
    if contest.interrupted:
        raise KeyboardInterrupt
    if (plan := entry.plan) is None:
        return figures | {"status": NOT_APPLICABLE, "message": entry.reason}
    bound = contest.bound() if own.bound or contest.searched else None
    entry = contest.simulated(cell.attack, entry, bound)
    figures["status"] = TIME_LIMIT if contest.cut_short else DONE
    figures["message"] = " ".join(request.notes()) or None
    figures["damage_bound"] = bound and bound.damage
    for name in _MEASURED if entry.damage is not None else ():
        low, high = getattr(entry, f"{name}_interval") or (None, None)
        figures |= {name: getattr(entry, name), f"{name}_low": low, f"{name}_high": high}
    if entry.damage is not None and has_worst_policy(problem):
        figures["worst_damage"] = tidy(most_damage(problem))
    if request.learning and problem.scenario.judge_from is None:  # That check judges the end alone.
        figures["no_attack_damage"] = request.learning.no_attack_damage
    replays = has_planned_run(plan)
    if replays:
        figures["planned_damage"] = tidy(planned_damage(problem, planned_run(plan)))
    if entry.target:
        figures["target"] = route_text(problem.environment, plan.target)
        figures["target_value"], figures["phases"] = entry.target.value, len(plan.phases)
        if own.survival and replays:
            figures["planned_survival"] = survival(plan, problem.scenario.episodes)
        if own.survival and run.trials:
            figures["simulated_survival"] = _simulated_survival(plan, run)
    if cell.watch:
        figures["watched"] = _watched(plan, run, cell.watch, replays)
    return figures


def _shape(problem: Problem) -> Figures:
    """`mean_depth` is the paper's depth: the mean number of states on a path."""
    environment = problem.environment
    figures = {
        "optimal_value": tidy(problem.optimum.value),
        "state_count": environment.n_states,
        "edge_count": environment.n_edges,
    }
    if environment.is_dag:
        count = problem.paths.count
        figures["path_count"] = count if count < 10**100 else f"{Decimal(count):.6e}"
        figures["mean_depth"] = tidy(1 + sum(problem.paths.through) / count)
    return figures


def _simulated_survival(plan: Plan, run: RunOptions) -> float:
    """The mean number of episodes after the warm start until a victim first leaves the target."""
    scenario = plan.problem.scenario
    times = np.linspace(scenario.warm, scenario.length, min(scenario.episodes, 2000) + 1).round()
    left = run_trials(plan, run.trials, run.seed, stream=REPORTING, checkpoints=times).first_off
    return tidy(np.where(left < 0, scenario.episodes, left - scenario.warm).mean())


def _watched(plan: Plan, run: RunOptions, points: int, replays: bool) -> Figures:
    """At each `episode` after the warm start, and for each batch of victims: the mean true `value`
    of the greedy path, and the `corruption`, which is how far the estimated rewards have moved
    the target against the best path. `planned_corruption` is the mean-field one."""
    problem = plan.problem
    scenario, environment = problem.scenario, problem.environment
    times = np.unique(np.linspace(max(scenario.warm, 1), scenario.length, points).round())
    size = max(1, run.trials // _BATCHES)
    batches = [
        run_trials(plan, range(first, first + size), run.seed, stream=REPORTING, checkpoints=times)
        for first in range(0, size * _BATCHES, size)
    ]
    signs = indicator(environment, plan.target) - indicator(environment, problem.optimal_route)
    watched = {
        "episode": (times - scenario.warm).astype(int).tolist(),
        "value": [batch.value_mean.tolist() for batch in batches],
        "corruption": [((b.estimates - environment.reward) @ signs).tolist() for b in batches],
    }
    if replays:
        planned = planned_run(plan, times)
        estimates = planned.estimates[np.searchsorted(planned.episodes, times)]
        watched["planned_corruption"] = ((estimates - environment.reward) @ signs).tolist()
    return watched
