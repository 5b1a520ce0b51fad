"""Tune an attack against the simulator alone, by evolution strategies.

The attack is a signed *priority* for each edge in each of a few blocks. With a whole path in sight,
an episode spends everything on its edge of highest priority. Step by step, an edge gets the share
of the remaining budget that its priority gives, cut off at 1.
"""

import math
from contextlib import suppress

import numpy as np

from ...models import sizes
from ...models.clock import Work
from ...models.errors import OutOfTime
from ...models.plans.plan import Block, Plan
from ...models.plans.rules import PriorityLists, Rule
from ...models.problem import Problem
from ...models.types import Floats, Ints, Route
from ...simulator.trials import run_trials, trial_cost
from ...solvers.first_order.best_response import entries_of
from ...solvers.programs.budget_rows import step_rule
from ..evaluation.streams import SEARCHING
from ..request import Request

_ENDS = (0.5, 0.85, 0.97, 1.0)
"""Where the blocks after the warm start end. They shrink, since a constant step size forgets."""
_PAIRS, _TRIALS = 8, 40
"""Mirrored pairs of variations in a generation, and the most victims for each."""
_SPREAD, _STRIDE = 0.3, 0.45
"""The size of a variation, and of a generation's step, in units of priority."""
_LEAST_GENERATIONS = 6
_PLAN_WORK = 500
"""Setting up one plan for the simulator."""


def block_lengths(problem: Problem) -> Ints:
    scenario = problem.scenario
    ends = np.append(scenario.warm, scenario.warm + np.multiply(_ENDS, scenario.episodes).round())
    return np.diff(np.unique(ends[ends > 0]), prepend=0).astype(np.int64)


def priority_plan(problem: Problem, priorities: Floats, target: Route) -> Plan:
    """The plan for (J, E) `priorities` over the `block_lengths`."""
    rules = [_rule(problem, row * problem.corruptible) for row in priorities]
    blocks = (
        Block(n, rule, rule) for n, rule in zip(block_lengths(problem).tolist(), rules, strict=True)
    )
    return Plan(problem, target, (), tuple(blocks))


def _rule(problem: Problem, priority: Floats) -> Rule:
    if not problem.sees_paths:
        return step_rule(priority)
    edges = np.argsort(-np.abs(priority), kind="stable")[: np.count_nonzero(priority)]
    return PriorityLists((1.0,), (tuple(entries_of(edges, priority).tolist()),))


def evolve(request: Request, priorities: Floats, target: Route, work: Work) -> Floats:
    """Climb from `priorities`, on new draws in each generation, until the `work` is done."""
    problem, draws = request.problem, np.random.default_rng(request.run.seed)
    cost = 2 * _PAIRS * sizes.STEP_WORK * trial_cost(problem)
    trials, first = int(np.clip(work.left / cost / _LEAST_GENERATIONS, 1, _TRIALS)), 0

    def gain(point: Floats) -> float:
        plan = priority_plan(problem, point, target)
        run = run_trials(
            plan,
            range(first, first + trials),
            request.run.seed,
            stream=SEARCHING,
            clock=request.clock,
        )
        strayed = run.off_target / request.problem.scenario.length
        return float(request.goal.gains(run.damage, run.success, strayed, 0.0).mean())

    with suppress(OutOfTime):
        while work.goes_on(request.clock):
            # Half of a variation is the same in every block, since most good attacks are steady.
            steady = draws.normal(size=(_PAIRS, 1, priorities.shape[1]))
            changes = (steady + draws.normal(size=(_PAIRS, *priorities.shape))) / math.sqrt(2)
            slopes = np.array(
                [gain(priorities + _SPREAD * c) - gain(priorities - _SPREAD * c) for c in changes]
            )
            if slopes.any():
                step = np.tensordot(slopes / np.sqrt(np.mean(slopes**2)), changes, 1) / _PAIRS
                priorities = priorities + _STRIDE * step
            work.spend(cost * trials + 2 * _PAIRS * _PLAN_WORK)
            first += trials
    return priorities


def can_evolve(problem: Problem, work: float) -> bool:
    """Whether the work pays for a generation of a few trials each."""
    return work >= 2 * _PAIRS * sizes.STEP_WORK * trial_cost(problem) * _LEAST_GENERATIONS
