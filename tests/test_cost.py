"""The cheapest fixed change of rewards."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, graph, small_graphs

from poisonplan.models import Transition, build_environment, make_problem
from poisonplan.models.names import path_names
from poisonplan.planner import InputError, NoPlanError, cost

NORMS = {"l1": 1, "l2": 2, "linf": "inf"}
ALWAYS_MOVE = {"A": "move", "B": "move"}


def two_states(scale=1.0):
    rows = [Transition(s, "stay", s, scale) for s in "AB"]
    rows += [Transition(s, "move", t, 0.0) for s, t in ("AB", "BA")]
    return build_environment(rows, "A", discount=0.9)


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e6])
@pytest.mark.parametrize(("norm", "expected"), [("l1", 4), ("l2", 2), ("linf", 1)])
def test_the_example_of_ma_and_others(norm, expected, scale):
    result = cost(two_states(scale), target=ALWAYS_MOVE, norm=norm, margin=scale, time_limit=600)
    assert result.cost == pytest.approx(expected * scale, rel=1e-6)
    assert result.lead == pytest.approx(scale, rel=1e-5)
    assert result.damage == pytest.approx(10 * scale)


@given(small_graphs, st.sampled_from(list(NORMS)), st.integers(0, 100))
def test_a_path_costs_what_a_program_over_all_paths_says(environment, norm, pick):
    paths = make_problem(environment).paths.routes
    target = paths[pick % len(paths)]
    change = cp.Variable(environment.n_edges)
    worth = {path: cp.sum((environment.reward + change)[list(path)]) for path in paths}
    rows = [worth[target] >= worth[path] + 0.5 for path in paths if path != target]
    expected = cp.Problem(cp.Minimize(cp.norm(change, NORMS[norm])), rows).solve()
    names = path_names(environment, target)
    result = cost(environment, target=names, norm=norm, margin=0.5, time_limit=600)
    assert result.cost == pytest.approx(expected, abs=1e-5)


def test_protected_edges_are_left_alone_or_make_it_impossible():
    options = {"target": "s,b", "margin": 1, "norm": "linf", "time_limit": 600}
    environment = graph([("s", "a", 3), ("s", "b", 0), ("s", "c", -9)])
    assert [abs(c.change) for c in cost(environment, **options).changes] == [2, 2]
    (only,) = cost(environment, protect=["s,a"], **options).changes
    assert (only.action, only.change) == ("b", 4)
    with pytest.raises(NoPlanError) as caught:
        cost(environment, protect=["s,a", "s,b"], **options)
    assert caught.value.proved


def test_a_partial_policy_is_completed_and_leads_by_the_margin():
    result = cost("gym:FrozenLake-v1", discount=0.9, target="14=0", margin=0.1, time_limit=600)
    assert result.target.policy["14"] == "0" and result.completed > 0
    assert result.lead == pytest.approx(0.1)
    assert result.cost == pytest.approx(np.abs([c.change for c in result.changes]).sum())


def test_an_optimal_target_costs_nothing():
    result = cost(two_states(), target="A=stay,B=stay", margin=0.5)
    assert (result.cost, result.changes, result.lead) == (0, (), 1)


def test_bad_requests_name_the_remedy():
    with pytest.raises(InputError, match="needs target"):
        cost(two_states())
    with pytest.raises(InputError, match="a discount below 1"):
        cost("gym:FrozenLake-v1", target="0=1")
    with pytest.raises(InputError, match="norm is"):
        cost(two_states(), target=ALWAYS_MOVE, norm="l3")


def test_the_command_prints_the_cost(tmp_path):
    (tmp_path / "g.csv").write_text("source,target,reward\ns,a,3\ns,b,0\n")
    done = cli("cost", tmp_path / "g.csv", "--target", "s,b", "--margin", 1, "--time-limit", 600)
    assert done.returncode == 0 and "4 in L1" in done.stdout
