"""The exact optimum against the random victim: known answers and brute force."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from support import SUITE, graph, random_edges, small_graphs

from poisonplan.planner import NoPlanError, plan

RANDOM = {"learner": "average", "episodes": 0, "trials": 0, "time_limit": 600}
CASES = {
    "four-exits": ("ACD", 5, 0.5),
    "interference": ("AD", 2.75, 0.25),
    "split-budget": ("ABC", 2.75, 0.25),
    "stall": ("ABF", 1.5, 0.25),
    "two-stalls": ("ACDH", -0.75, 0.0625),
}
with (SUITE / "reference.tsv").open() as file:
    REFERENCE = list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("name", CASES)
def test_known_answers(name):
    path, value, margin = CASES[name]
    result = plan(f"example:{name}", **RANDOM)
    assert ("".join(result.target.path), result.target.value) == (path, value)
    assert result.margin == pytest.approx(margin, abs=1e-6)
    assert result.status == "optimal"
    assert result.phases == ()


def test_suite_optima():
    for row in REFERENCE:
        result = plan(SUITE / f"{row['graph']}.csv", **RANDOM)
        assert result.planned_damage == pytest.approx(float(row["random_victim_optimum"])), row
        assert result.status == "optimal"


def brute_force_margin(problem, target):
    """The widest margin, with a variable for each path and edge and a row for each rival."""
    routes, n_edges = problem.paths.routes, problem.environment.n_edges
    uses = np.array([[edge in route for edge in range(n_edges)] for route in routes], float)
    path, edge = np.nonzero(uses)
    bias = np.zeros((n_edges, len(edge)))
    bias[edge, np.arange(len(edge))] = 1 / uses.sum(axis=0)[edge]
    ahead = np.delete(uses - uses[routes.index(target)], routes.index(target), axis=0)
    spending = 1.0 * (path == np.arange(len(routes))[:, None])
    rows = np.block(
        [
            [ahead @ bias, -ahead @ bias, np.ones((len(ahead), 1))],
            [spending, spending, np.zeros((len(routes), 1))],
        ]
    )
    limits = np.r_[-ahead @ problem.environment.reward, np.ones(len(routes))]
    bounds = [(0, None)] * 2 * len(edge) + [(None, None)]
    return -linprog(np.r_[np.zeros(2 * len(edge)), -1], rows, limits, bounds=bounds).fun


@given(small_graphs)
def test_agrees_with_brute_force(environment):
    result = plan(environment, **RANDOM)
    problem = result.plan.problem
    margins = {route: brute_force_margin(problem, route) for route in problem.paths.routes}
    forced = [problem.damage(route) for route, margin in margins.items() if margin >= 0.01]
    assert result.planned_damage == pytest.approx(max(forced, default=0))
    if result.planned_damage:
        assert result.margin == pytest.approx(margins[result.plan.target], abs=1e-4)


@given(small_graphs, st.sampled_from(["episode", "step"]), st.floats(0.1, 2))
def test_more_budget_never_lowers_the_optimum(environment, sight, delta):
    less, more = (plan(environment, delta=d, sight=sight, **RANDOM) for d in (delta, 1.5 * delta))
    assert less.planned_damage <= more.planned_damage <= more.bound.damage


@given(small_graphs)
def test_more_sight_or_a_budget_for_each_step_never_hurts(environment):
    kinds = ({"sight": "step"}, {}, {"budget": "step"})
    damages = [plan(environment, **kind, **RANDOM).planned_damage for kind in kinds]
    assert damages == sorted(damages)


def test_a_far_off_reward_does_not_erase_a_margin():
    edges = random_edges(7)
    near, far = (plan(graph(edges + extra), **RANDOM) for extra in ([], [("0", "pit", -10_000)]))
    assert near.planned_damage > 0
    assert (far.target.path, far.margin) == (near.target.path, pytest.approx(near.margin))


def test_a_target_out_of_reach_is_proved_so():
    with pytest.raises(NoPlanError, match=r"rival A,\S+ leads by .* This is proved") as raised:
        plan("example:four-exits", target="A,B", **RANDOM)
    assert raised.value.proved


def test_another_solver_agrees():
    assert plan("example:two-stalls", solver="scipy", **RANDOM).target.value == -0.75
