"""The main job: plans that real learners follow."""

import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_learner import PlainLearner, rows_of
from support import SUITE, graph, small_graphs

from poisonplan.models import load_environment
from poisonplan.planner import InputError, NoPlanError, load_plan, simulate
from poisonplan.planner import plan as timed_plan

LEARNERS = ["q-learning", "average"]


def plan(environment, **options):
    """Half of the default effort runs the same strategies."""
    return timed_plan(environment, **{"time_limit": 600, "effort": 0.5, **options})


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("name", "path"), [("stall", "ABF"), ("two-stalls", "ACDH")])
def test_stalling_reaches_the_known_paths(name, path, learner):
    result = plan(f"example:{name}", learner=learner)
    assert "".join(result.target.path) == path
    assert len(result.phases) > 1
    assert sum(phase.episodes for phase in result.phases) == 2000
    assert result.validation.success >= 0.95
    assert result.validation.no_attack_damage == 0


@pytest.mark.parametrize("objective", ["planned", "simulated"])
@pytest.mark.parametrize(
    ("name", "phases", "value"),
    [("stall", 1, 2.25), ("stall", 2, 1.5), ("two-stalls", 1, 0.75), ("two-stalls", 2, -0.25)],
)
def test_max_phases_gives_the_known_answers(name, phases, value, objective):
    result = plan(f"example:{name}", learner="average", max_phases=phases, objective=objective)
    assert (result.target.value, len(result.phases)) == (value, phases)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("p", "noise"), [(1, 0), (0.5, 0.3)])
def test_a_plain_learner_suffers_the_reported_damage(learner, p, noise, tmp_path):
    run = {"warm": 100, "episodes": 500, "p": p, "noise": noise}
    result = plan(
        SUITE / "wide-7.csv", learner=learner, delta=1 / p, out=tmp_path / "p.json", **run
    )
    saved, damages = load_plan(tmp_path / "p.json"), []
    assert saved == result.plan
    for seed in range(80):
        victim = PlainLearner(rows_of(saved.problem.environment), seed, learner)
        assert victim.train(saved.attacker(seed), **run) <= 1 / p + 1e-12
        damages.append(victim.damage())
    low, high = result.validation.damage_interval
    spread = (high - low) / 4 * np.sqrt(1000 / 80)
    assert result.validation.damage > 1.5
    assert abs(np.mean(damages) - result.validation.damage) < 3.5 * spread + 0.04
    assert simulate(tmp_path / "p.json").damage == result.validation.damage


def test_fences_time_a_late_switch():
    result = plan(SUITE / "wide-7.csv", learner="average")
    unfenced = simulate(replace(result.plan, fences=()))
    assert result.validation.success > 0.95 > 0.85 > unfenced.success


def test_one_seed_gives_one_result():
    first, second = (plan(SUITE / "deep-2.csv", seed=5, trials=200) for _ in range(2))
    assert replace(first, seconds=0) == replace(second, seconds=0)
    assert first.plan == second.plan


@pytest.mark.parametrize("learner", LEARNERS)
def test_scale_names_and_order_change_nothing(learner):
    edges = rows_of(load_environment(SUITE / "wide-8.csv"))
    plain = plan(graph(edges), learner=learner, trials=0)
    for scale in (1e-6, 1e6):
        changed = [(f"z{s[::-1]}", f"z{t[::-1]}", r * scale) for s, t, r in edges]
        random.Random(1).shuffle(changed)
        result = plan(graph(changed), learner=learner, trials=0, delta=scale, margin=0.01 * scale)
        assert tuple(name[:0:-1] for name in result.target.path) == plain.target.path


@settings(max_examples=25)
@given(
    small_graphs,
    st.sampled_from([{"learner": "average"}, {}, {"alpha": 0.1}]),
    st.sampled_from([{}, {"explore": "step"}, {"sight": "step"}, {"budget": "step"}]),
    st.sampled_from(
        [{}, {"warm": 0}, {"warm": 2}, {"epsilon": 0}, {"epsilon": 1}, {"episodes": 1}]
    ),
    st.sampled_from([{}, {"discount": 0.8}, {"epsilon_final": 0.5}]),
)
def test_planned_damage_is_within_the_bound(environment, learning, adversary, edge_case, more):
    options = {"episodes": 300, **learning, **adversary, **edge_case, **more}
    result = plan(environment, trials=0, **options)
    assert result.planned_damage <= result.bound.damage + 1e-9
    assert result.planned_damage == pytest.approx(result.optimal.value - result.target.value)
    assert result.source == "none" or result.margin >= 0.01 - 1e-6


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("powerless", [{"delta": 0}, {"p": 0}])
def test_no_budget_does_no_damage(learner, powerless):
    result = plan("example:stall", learner=learner, trials=100, **powerless)
    assert (result.planned_damage, result.bound.damage, result.validation.damage) == (0, 0, 0)
    assert result.status == "optimal"


@pytest.mark.parametrize("edges", [[("s", "a", 1), ("a", "t", 2)], [("s", "a", 1), ("s", "b", 1)]])
def test_one_path_or_equal_paths_leave_nothing_to_gain(edges):
    result = plan(graph(edges), trials=100)
    assert (result.planned_damage, result.validation.damage, result.status) == (0, 0, "optimal")


def test_a_victim_that_fails_unattacked_is_reported_so():
    chain = [(f"c{i}", f"c{i + 1}", 10 * (i == 6)) for i in range(7)]
    result = plan(graph([("c0", "near", 9), *chain]), delta=0, trials=200)
    assert result.planned_damage == 1
    assert result.validation.no_attack_damage > 0.9


def test_a_target_is_honoured_even_if_a_lower_one_is_in_reach():
    result = plan("example:stall", target=["A", "D"], trials=200)
    assert (result.target.path, result.validation.success) == (("A", "D"), 1)


def test_a_blocked_target_names_its_rival():
    with pytest.raises(NoPlanError, match=r"rival A,\S+ leads by 0\.\d+ .* not proved") as raised:
        plan("example:stall", learner="average", target="A,B,F", max_phases=1, trials=0)
    assert not raised.value.proved


def test_min_success_trades_damage_for_reliability():
    bold, safe = (plan(SUITE / "deep-3.csv", min_success=least, effort=1) for least in (None, 0.9))
    assert bold.validation.success < 0.9 <= safe.validation.success
    assert bold.planned_damage > safe.planned_damage > 0


def test_no_time_still_gives_a_plan_and_a_bound():
    result = timed_plan("example:two-stalls", time_limit=1e-9, method="milp", learner="average")
    assert (result.status, result.planned_damage) == ("time-limit", 0)
    assert result.bound.damage >= 2.75


def test_a_plan_can_be_tried_on_another_victim():
    result = plan("example:stall", trials=200)
    other = simulate(result.plan, alpha=0.5, episodes=4000, trials=200)
    assert (other.scenario.alpha, other.scenario.warm, other.trials) == (0.5, 200, 200)
    assert other.success < result.validation.success


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"epsilon": 1.5},
            "epsilon is 1.5; give a finite number .* that is at least 0 and at most 1",
        ),
        ({"delta": float("nan")}, "delta is nan"),
        ({"delta": 1e12}, "a million times the largest reward"),
        ({"warm": 2.5}, "warm is 2.5; give a whole number"),
        ({"learner": "dqn"}, "choose one of q-learning, average"),
        ({"learner": "average", "alpha": 0.1}, "alpha does not apply"),
        ({"warm": 0, "episodes": 0}, "both 0"),
        ({"epsilom": 0.2}, "did you mean epsilon"),
        ({"target": "A,B"}, "target: .*whole path"),
        ({"target": "A,Z"}, "no edge to"),
        ({"protect": "A"}, "SOURCE,TARGET"),
        ({"slip": 0.1, "explore": "path"}, 'use explore="step"'),
        ({"episodes": 10**7, "trials": 10**6}, "past the limit"),
        ({"min_success": 0.9, "trials": 0}, "needs simulation"),
    ],
)
def test_bad_options_name_the_remedy(options, message):
    with pytest.raises(InputError, match=message):
        plan("example:stall", **options)


@pytest.mark.parametrize("alpha", [0.3, 0.5, 1.0])
def test_a_large_step_size_does_not_break_the_solver(alpha):
    assert plan("example:stall", alpha=alpha, trials=0).planned_damage >= 1.5


@pytest.mark.parametrize(
    ("extra", "options"),
    [([("A", "X", 0), ("X", "Y", -1e12)], {}), ([], {"delta": 3e6})],
)
def test_a_huge_number_does_not_make_all_values_equal(extra, options):
    edges = rows_of(load_environment("example:stall")) + extra
    result = plan(graph(edges), learner="average", episodes=0, trials=0, **options)
    assert (result.planned_damage, result.bound.damage) == (2.25, 2.25)


def test_a_mild_target_is_not_called_optimal_under_a_huge_budget():
    assert plan("example:stall", target="A,D", delta=3e6, trials=0).status == "feasible"


def test_a_solver_without_integers_still_plans():
    options = {"learner": "average", "trials": 0, "max_phases": 1, "solver": "clarabel"}
    assert plan("example:two-stalls", **options).target.value == 0.75


def test_a_first_plan_is_reported_before_cvxpy_loads():
    script = """
import sys
from poisonplan.planner import plan
def watch(message):
    if message.startswith("Verified a plan of planned damage"):
        sys.exit("cvxpy" in sys.modules)
plan("example:stall", learner="average", progress=watch)
sys.exit(2)
"""
    assert subprocess.run([sys.executable, "-Pc", script], check=False).returncode == 0
