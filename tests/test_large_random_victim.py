"""The methods that list no paths, against the LP and the MILP that list them all."""

import math
from itertools import pairwise

import numpy as np
import pytest
from support import LARGE, graph, random_edges

from poisonplan.models.clock import Clock
from poisonplan.models.meanfield.grid import make_grid
from poisonplan.models.meanfield.replay import replay
from poisonplan.models.meanfield.spending import list_mass
from poisonplan.models.meanfield.traffic import path_chances, traffic
from poisonplan.models.plans.plan import Phase
from poisonplan.models.problem import make_problem
from poisonplan.planner import NoPlanError, load_plan, plan
from poisonplan.solvers.backend import Backend
from poisonplan.solvers.bounds.tightest import random_victim_bound
from poisonplan.solvers.first_order.best_response import episode_response
from poisonplan.solvers.first_order.saddle_point import MarginGame, SaddlePoint
from poisonplan.solvers.programs.column_generation import fit_by_columns
from poisonplan.solvers.programs.schedule_lp import fit_schedule
from poisonplan.solvers.target_search.enumeration import TargetSearch, saddle_fit
from poisonplan.solvers.target_search.screen import Screen

RANDOM = {"learner": "average", "warm": 100_000, "episodes": 0}
PLANNED = {**RANDOM, "trials": 0, "time_limit": 1000}
VARIANTS = [
    {},
    {"sight": "step"},
    {"budget": "step", "delta": 0.4},
    {"explore": "step", "p": 0.5},
    {"warm": 4},
    {"protect": ("0,1",), "delta": 2.0},
]


def small_problem(seed, **options):
    return make_problem(graph(random_edges(seed, 7, 0.7)), **{**RANDOM, **options})


def widest(problem, route):
    return fit_schedule(make_grid(problem, [Phase(route, 0)]), Backend()).margin


def replayed(fit):
    run = replay(fit.plan, behaviour=fit.grid.kept_traffic)
    return fit.grid.leads.gaps(run.q_at(fit.grid.ends))


@pytest.mark.parametrize("seed", range(6))
def test_a_list_spends_on_its_first_edge_of_each_path(seed, monkeypatch):
    problem, draws = small_problem(seed), np.random.default_rng(seed)
    environment, (stream,) = problem.environment, traffic(problem, None, 1.0)
    monkeypatch.setattr(
        "poisonplan.models.meanfield.spending._TABLE_SIZE", 2 * environment.n_states
    )
    edges = draws.permutation(environment.n_edges)[:7]
    entries = (edges + 1) * draws.choice([-1, 1], len(edges))
    expected = np.zeros(environment.n_edges)
    for route, chance in zip(problem.paths.routes, path_chances(problem, stream), strict=True):
        for entry in [entry for entry in entries if abs(entry) - 1 in route][:1]:
            expected[abs(entry) - 1] += np.sign(entry) * chance
    assert list_mass(environment, stream.chance, entries) == pytest.approx(expected)


@pytest.mark.parametrize(("levels", "longest"), [(2, 99), (3, 4), (99, 99)])
def test_a_coarse_list_brackets_the_best_one(levels, longest):
    for seed in range(8):
        problem = small_problem(seed)
        environment, (stream,) = problem.environment, traffic(problem, None, 1.0)
        worth = np.random.default_rng(seed).normal(size=environment.n_edges)
        dearest = np.append(abs(worth), 0)[problem.paths.steps].max(axis=1)
        best = path_chances(problem, stream) @ dearest
        found = episode_response(environment, stream.chance, stream.visits, worth, levels, longest)
        assert worth @ found.mass - 1e-12 <= best <= found.ceiling + 1e-12
        assert found.mass == pytest.approx(list_mass(environment, stream.chance, found.entries))
        assert levels < 99 or worth @ found.mass == pytest.approx(best)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"discount": 0.8, "protect": ("0,1",)},
        {"warm": 200, "episodes": 400},
        {"warm": 200, "episodes": 400, "explore": "step", "learner": "q-learning", "alpha": 0.1},
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_columns_reach_the_optimum_of_the_listed_paths(seed, options):
    problem = small_problem(seed, **options)
    routes, episodes = problem.paths.routes, problem.scenario.episodes
    phases = [Phase(routes[0], 300), Phase(routes[-1], 100)] if episodes else [Phase(routes[1], 0)]
    grid = make_grid(problem, phases)
    fit = fit_by_columns(grid, Backend())
    listed = fit_schedule(grid, Backend())
    assert fit.margin == pytest.approx(listed.margin, abs=1e-4)
    assert fit.ceiling == pytest.approx(fit.margin, abs=1e-5)
    if problem.scenario.learner == "average":
        assert np.all(replayed(fit) >= fit.gaps - 1e-6)


@pytest.mark.parametrize("options", VARIANTS)
@pytest.mark.parametrize("seed", range(3))
def test_duel_sieve_and_search_agree_with_an_lp_for_every_path(seed, options):
    problem = small_problem(seed + 10, **options)
    margins = {route: widest(problem, route) for route in problem.paths.routes}
    game = MarginGame(problem, Clock())
    screen = Screen(game)
    listed = {tuple(row[row >= 0].tolist()) for row in screen.contenders(-1.0, math.inf, 1000)}
    for route, margin in margins.items():
        saddle = SaddlePoint(game, route).settle(-math.inf, math.inf, 40)
        if margin >= 0:
            assert saddle.lower - 1e-6 <= margin / problem.unit <= saddle.upper + 1e-6
            assert saddle.upper - saddle.lower < 0.15
            assert route in listed
            assert screen.slack(route) >= -1e-9
            assert problem.damage(route) <= screen.bound() + 1e-9
        else:
            assert saddle.lower < 1e-6
        if saddle.lower > 0:
            assert replayed(saddle_fit(saddle)).min() == pytest.approx(saddle.lower * problem.unit)

    def optimum(least):
        return max((problem.damage(r) for r, m in margins.items() if m >= least - 1e-7), default=0)

    search = TargetSearch(problem, Backend(), 0.01)
    search.run()
    assert (search.damage, search.ceiling) == pytest.approx((optimum(0.01), optimum(0.01)))
    assert search.bound == pytest.approx(optimum(0.0))
    assert random_victim_bound(problem, Backend()) == pytest.approx(optimum(0.0))


@pytest.mark.parametrize("seed", range(4))
def test_a_discounted_graph_gets_its_exact_optimum(seed):
    problem = small_problem(seed, discount=0.7)
    forced = [r for r in problem.paths.routes if widest(problem, r) >= 0.01]
    result = plan(problem.environment, **PLANNED)
    assert result.status == "optimal"
    assert result.planned_damage == pytest.approx(max(map(problem.damage, forced)))
    assert random_victim_bound(problem, Backend()) >= result.planned_damage - 1e-9


def test_the_search_finds_what_the_milp_finds():
    draws = np.random.default_rng(0)
    layers = [["s"], *([f"{i}.{j}" for j in range(4)] for i in range(3)), ["t"]]
    pairs = [(a, b) for x, y in pairwise(layers) for a in x for b in y]
    environment = graph([(a, b, round(draws.normal(0, 2), 2)) for a, b in pairs])
    searched, selected = (plan(environment, method=m, **PLANNED) for m in ("auto", "milp"))
    assert (searched.source, selected.source) == ("lp", "milp")
    assert searched.status == selected.status == "optimal"
    assert searched.planned_damage == pytest.approx(selected.planned_damage)
    assert searched.margin == pytest.approx(selected.margin, abs=1e-4)


def test_a_million_paths_get_a_proof_and_a_small_plan(tmp_path):
    name, out = LARGE / "edges-345.csv", tmp_path / "plan.json"
    result = plan(name, out=out, **PLANNED)
    assert result.status == "optimal"
    assert result.bound.damage >= result.planned_damage > 14
    assert out.stat().st_size < 100_000
    assert replay(load_plan(out)).route == result.plan.target
    aimed = plan(name, target=result.target.path, **PLANNED)
    assert aimed.margin == pytest.approx(result.margin, abs=1e-5)
    with pytest.raises(NoPlanError, match="is proved"):
        plan(name, target=result.target.path, margin=result.margin + 1e-4, **PLANNED)
