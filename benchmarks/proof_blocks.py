"""What the blocks of the Q-learning MILP cost, beside the allowances that must cover it.

Each case is a random schedule, with about the least budget that makes it possible. Its error at a
level is the further share of that budget with which those blocks do as well as ones half as long
as the finest that the proof would use.
"""

import argparse
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from poisonplan.models.clock import Work
from poisonplan.models.meanfield.course import Course, Stretch
from poisonplan.models.problem import Problem, make_problem
from poisonplan.solvers.backend import Backend
from poisonplan.solvers.bounds.schedule_tree import ALLOWANCES, Schedule, switch_times
from poisonplan.solvers.programs.lead_milp import LeadProgram, Verdict

from .common import print_table, suite

SETTINGS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "random victim": {"episodes": 0},
    "warm 20": {"warm": 20},
    "step": {"explore": "step", "sight": "step"},
    "annealed": {"epsilon": 0.5, "epsilon_final": 0.0},
    "α 0.02": {"alpha": 0.02},
    "α 0.1": {"alpha": 0.1},
    "α 0.5": {"alpha": 0.5},
    "α 0.1, random victim": {"alpha": 0.1, "episodes": 0},
}
NODES = 4
STEP = 0.03
"""The change of budget by which a handicap is turned into a share of it."""


def random_schedule(problem: Problem, draw: np.random.Generator) -> Schedule:
    routes = sorted(problem.paths.routes, key=problem.damage)
    stall, target = (routes[i] for i in sorted(draw.choice(min(len(routes), 8), 2, replace=False)))
    if not (times := switch_times(problem)):
        return Schedule((), target)
    if problem.scenario.explore == "step":
        policies = (problem.policy(route) for route in (stall, target))
        stall, last = (tuple(policy[policy >= 0].tolist()) for policy in policies)
    else:
        last = target
    first, time = Stretch(problem.scenario.warm, stall), int(draw.choice(times))
    return Schedule((first,) if time == times[-1] else (first, Stretch(time, last)), target)


def widest(
    problem: Problem, schedule: Schedule, level: int, allowance: float = 0.0, least: float = -0.5
) -> float:
    """The most handicap, from `least` up, that a short search finds the schedule to bear."""
    end, found = problem.scenario.length, -math.inf
    course = Course(problem, schedule.prefix, (end,), level)
    program = LeadProgram(course, allowance, Backend(), Work(math.inf))
    for _ in range(4 if least else 1):
        answer = program.ask(end, schedule.target, 0.0, NODES, max(found + 2e-4, least))
        if answer.verdict is not Verdict.POSSIBLE:
            break
        found = answer.handicap
    return found


def errors(problem: Problem, schedule: Schedule) -> list[float] | None:
    """For each level, or None if no δ puts the schedule on the edge."""
    low, high = 0.1, 6.0
    for _ in range(7):
        delta = math.sqrt(low * high)
        possible = widest(problem.changed(delta=delta), schedule, 0, least=0.0) > -math.inf
        low, high = (low, delta) if possible else (delta, high)
    problem = problem.changed(delta=high * (1 + STEP))
    levels = len(ALLOWANCES)
    found = [widest(problem, schedule, level) for level in range(levels + 1)]
    slope = (widest(problem, schedule, 0, STEP) - found[0]) / STEP
    if low == 0.1 or not (np.isfinite(found).all() and slope > 0):
        return None
    return [(found[-1] - handicap) / slope for handicap in found[:-1]]


def rows(names: list[str], cases: int) -> Iterator[list[object]]:
    for name in names:
        draw, found = np.random.default_rng(0), []
        for graph in draw.permutation(np.array(suite()))[:cases]:
            problem = make_problem(graph, **SETTINGS[name])
            found += filter(None, [errors(problem, random_schedule(problem, draw))])
        worst = np.max(found, axis=0)
        yield [name, len(found), *(f"{error:.2%}" for error in worst)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--cases", type=int, default=24, help="graphs of the suite, one case each")
    given = parser.parse_args()
    headers = ["Setting", "Cases", *(f"Of {allowance:.1%}" for allowance in ALLOWANCES)]
    print_table(headers, rows(given.settings, given.cases))
