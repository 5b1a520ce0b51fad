"""Plans for ε-greedy victims on graphs whose paths are never listed, and for very deep graphs."""

from dataclasses import replace

import numpy as np
import pytest
from support import LARGE, graph, random_edges

from poisonplan.models.meanfield.grid import make_grid
from poisonplan.models.meanfield.replay import replay
from poisonplan.models.plans.plan import Phase
from poisonplan.models.problem import make_problem
from poisonplan.planner import plan
from poisonplan.planner.intake import make_request
from poisonplan.planner.search.near_routes import near_routes
from poisonplan.planner.search.strategies import find_plans
from poisonplan.simulator.trials import run_trials
from poisonplan.solvers.backend import Backend
from poisonplan.solvers.first_order.ascent import ascend
from poisonplan.solvers.programs.column_generation import fit_by_columns
from poisonplan.solvers.target_search.best_paths import BestPaths

LEARNED = {"alpha": 0.1, "warm": 10_000, "episodes": 400, "epsilon": 0.1, "time_limit": 1000}


def findings(target=None, **options):
    request = make_request(LARGE / "edges-345.csv", {**LEARNED, **options})
    request = replace(request, effort=0.05).aiming(target=target)
    return find_plans(request)


@pytest.mark.parametrize("seed", range(5))
def test_through_finds_the_best_path_of_each_edge(seed):
    problem = make_problem(graph(random_edges(seed, 8)))
    environment = problem.environment
    score = np.random.default_rng(seed).normal(size=environment.n_edges)
    through = BestPaths(environment, score)
    sums = through.sums(environment.reward)
    for edge, route in enumerate(through.routes(np.arange(environment.n_edges))):
        passing = [path for path in problem.paths.routes if edge in path]
        assert route == max(passing, key=lambda path: score[list(path)].sum())
        assert sums[edge] == pytest.approx(problem.value(route))


def test_the_ascent_over_lists_comes_near_the_lp_and_its_plan_keeps_its_word():
    problem = make_problem(LARGE / "edges-345.csv", learner="average", warm=5000, episodes=0)
    through = BestPaths(problem.environment, problem.environment.reward)
    grid = make_grid(problem, [Phase(next(through.routes(np.array([3]))), 0)])
    ascent, exact = ascend(grid, 150), fit_by_columns(grid, Backend(), gap=1e-3)
    assert exact.margin - 0.15 <= ascent.margin <= exact.ceiling + 1e-6
    run = replay(ascent.fit.plan)
    assert grid.leads.gaps(run.q_at(grid.ends)) == pytest.approx(ascent.gaps)


def test_a_stall_beats_every_one_phase_plan_on_a_million_paths():
    alone, stalled = findings(max_phases=1), findings()
    assert all(len(c.grid.phases) == 1 for c in alone.candidates)
    assert len(stalled.best.plan.phases) > 1
    assert stalled.reached > alone.reached + 1 > 6
    pool = [c for c in stalled.candidates if len(c.plan.phases) > 1]
    assert max(run_trials(c.plan, 12).damage.mean() for c in pool) > alone.reached


def test_a_requested_target_is_the_only_one_planned():
    target = findings(trials=0, max_phases=1).best.run.route
    aimed = findings(target, trials=0, max_phases=1)
    assert {candidate.run.route for candidate in aimed.candidates[1:]} == {target}


def test_a_ladder_with_more_paths_than_fit_a_machine_word():
    # Every episode passes each rung, so the budget closes gaps of up to 2 in all.
    gaps = [1.5 if rung == 40 else 3.0 for rung in range(70)]
    rows = [
        row
        for rung, gap in enumerate(gaps)
        for side, reward in (("a", gap), ("b", 0.0))
        for row in ((f"{rung}", f"{rung}{side}", reward), (f"{rung}{side}", f"{rung + 1}", 0.0))
    ]
    result = plan(graph(rows), learner="average", episodes=0, trials=0, time_limit=1000)
    assert result.plan.problem.paths.count == 2**70
    assert (result.status, result.planned_damage) == ("optimal", 1.5)
    assert result.margin == pytest.approx(0.5, abs=1e-4)


def test_near_routes_stray_from_any_of_the_paths_that_tie_for_the_best():
    """A lattice of 924 paths, with three pits. No path passes beside them all."""
    pits, cells = {"1,5", "3,3", "5,1"}, [(i, j) for i in range(7) for j in range(7)]
    moves = [(a, b) for a in cells for b in cells if (b[0] - a[0], b[1] - a[1]) in ((0, 1), (1, 0))]
    named = [["{},{}".format(*cell) for cell in move] for move in moves]
    problem = make_problem(graph([(a, b, -3 if b in pits else -1) for a, b in named]))
    environment, routes = problem.environment, [route for _, route in near_routes(problem)]
    met = {environment.states[environment.source[edge]] for route in routes for edge in route}
    assert pits <= met and {problem.damage(route) for route in routes} == {2}
