"""Words and intervals that are true of real victims, and plans that use their luck."""

import numpy as np
import pytest
from scipy.stats import binom, binomtest
from support import SUITE, graph, random_edges

from poisonplan import reports
from poisonplan.models import make_problem
from poisonplan.planner import (
    NoPlanError,
    compare,
    plan,
    plan_for_distribution,
    radius,
    simulate,
    sweep,
)
from poisonplan.planner.commands import distribution
from poisonplan.planner.evaluation.intervals import damage_interval, share_interval
from poisonplan.solvers.programs.edge_selection import Selection

NOISY = {"noise": 1, "delta": 0.48, "effort": 0.3, "time_limit": 600}


@pytest.mark.parametrize("trials", [20, 100, 1000])
@pytest.mark.parametrize("mean", [0.001, 0.01, 0.2, 1.2])
@pytest.mark.parametrize("size", [1.25, 2.25])
def test_intervals_cover_rare_damage_and_stay_within_what_is_possible(trials, mean, size):
    problem, counts = make_problem("example:stall"), np.arange(trials + 1)
    low, high = np.transpose([damage_interval(problem, size * (counts[1:] <= k)) for k in counts])
    assert binom.pmf(counts, trials, mean / size) @ ((low <= mean) & (mean <= high)) >= 0.93
    assert low.min() == 0 and high.max() <= 2.25


@pytest.mark.parametrize("hits", [0, 1, 17, 40])
def test_a_share_gets_the_interval_of_clopper_and_pearson(hits):
    exact = binomtest(hits, 40).proportion_ci()
    assert share_interval(1.0 * (np.arange(40) < hits)) == pytest.approx((exact.low, exact.high))


def test_luck_is_used_where_the_mean_field_victim_resists(capsys):
    result = plan("example:four-exits", **NOISY)
    assert result.planned_damage == result.bound.damage == 0 and result.margin < 0
    assert result.validation.damage > 0.24 and result.status == "feasible"
    assert result.target.value == 6 and result.validation.success > 0.24
    assert result.validation.damage < result.certified.damage
    reports.show(result)
    text = capsys.readouterr().out
    assert "optimal:" not in text and "at most 0 " not in text


def test_a_target_that_luck_reaches_is_not_proved_out_of_reach():
    assert plan("example:four-exits", target="A,C,E,F", **NOISY).validation.success > 0.24
    with pytest.raises(NoPlanError, match="proved for the mean-field victim"):
        plan("example:four-exits", target="A,C,E,F", trials=0, **NOISY)


def test_rare_large_shifts_do_as_much_as_a_plan_for_more_budget_scaled_down():
    result = plan(SUITE / "dag-1.csv", alpha=0.1, p=0.1, delta=5, effort=0.5, time_limit=600)
    assert result.validation.damage > 0.9


@pytest.mark.parametrize("seed", (1, 3))
@pytest.mark.parametrize("victim", [{"learner": "average", "episodes": 0}, {"episodes": 300}])
def test_results_scale_with_the_rewards(seed, victim):
    def damage(scale):
        rows = [(s, t, reward * scale) for s, t, reward in random_edges(seed)]
        return plan(graph(rows), delta=scale, trials=0, effort=0.2, **victim).planned_damage / scale

    assert damage(0.002) == pytest.approx(damage(1)) == pytest.approx(damage(500))


def test_a_common_offset_hides_no_gap():
    rows = [("s", "a", 1), ("s", "b", 0.5), ("a", "t", 0.3), ("a", "u", 0.29), ("b", "t", 0.2)]
    environment = graph([(s, t, 1e9 + reward) for s, t, reward in [*rows, ("b", "u", 0)]])
    result = radius(environment, learner="average", episodes=0, points=0, edges=0, trials=0)
    assert 0.0049 < result.planned_safe_below <= 0.005 <= result.breaks_at < 0.0052


def test_a_sweep_plans_softmax_as_plan_does(tmp_path):
    (grid := tmp_path / "g.toml").write_text(
        'files = "example:stall"\nexplore = "softmax"\ntrials = 50\n'
        "time_limit = 600\neffort = 0.2\n"
    )
    alone = plan("example:stall", explore="softmax", trials=50, time_limit=600, effort=0.2)
    assert sweep(grid, jobs=1).rows[0]["planned_damage"] == alone.planned_damage > 0


@pytest.mark.parametrize(
    ("name", "stopped"), [("fit_schedule", None), ("select_target", Selection(None, None, False))]
)
def test_a_solver_that_stops_early_proves_nothing(name, stopped, monkeypatch):
    weights = {"A,C": 0.7, "A,D": 0.1, "A,B,E": 0.1, "A,B,F": 0.1}
    assert plan_for_distribution("example:stall", weights).status == "optimal"
    monkeypatch.setattr(distribution, name, lambda *_: stopped)
    assert plan_for_distribution("example:stall", weights).status == "feasible"
    if stopped is None:
        with pytest.raises(NoPlanError) as caught:
            plan_for_distribution("example:stall", weights, target="A,D")
        assert not caught.value.proved


def test_one_plan_has_one_target_and_faa_a_harmful_one():
    options = {
        "alpha": 0.1,
        "warm": 100,
        "episodes": 400,
        "delta": 0.3,
        "trials": 60,
        "effort": 0.1,
    }
    result = plan("example:grid", time_limit=600, **options)
    rows = compare("example:grid", attacks="none,faa,planner", time_limit=600, **options).attacks
    (traced,) = (route.view for route in result.trace().routes if route.role == "target")
    assert result.target == rows["planner"].target == simulate(result, trials=5).target == traced
    assert rows["faa"].target.value < result.optimal.value
    assert rows["faa"].damage > rows["none"].damage
    assert rows["none"].success is None and rows["none"].harmed > 0
