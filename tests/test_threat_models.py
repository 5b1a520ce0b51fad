"""A total budget, judging over a stretch, the cheapest attack, and the measures of a run."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain_learner import PlainLearner, rows_of
from support import SUITE, graph, small_graphs
from test_simulator import KINDS, random_rule

from poisonplan.models import budgets, make_problem
from poisonplan.models.budgets.base import Limit
from poisonplan.models.meanfield.grid import make_grid
from poisonplan.models.meanfield.replay import replay
from poisonplan.models.plans.plan import Phase, steady_plan
from poisonplan.planner import InputError, bound, compare, generate, plan, simulate
from poisonplan.planner.search.near_routes import near_routes
from poisonplan.simulator.attacker import Attacker
from poisonplan.simulator.trials import run_trials
from poisonplan.solvers.backend import Backend
from poisonplan.solvers.first_order.ascent import ascend
from poisonplan.solvers.fitting import fit_grid

FORK = graph([("s", "a", 3.0), ("s", "b", 2.0)])
QUICK = {"trials": 200, "effort": 0.3, "time_limit": 600}


def test_the_measures_of_a_run_by_hand():
    """Half of the warm start and a tenth of the rest take the path that pays 1 less."""
    rows = compare(FORK, target="s,b", attacks="none,penalty", delta=2, skip_bound=True).attacks
    assert rows["none"].regret == pytest.approx(100 + 200, rel=0.01) and rows["none"].spent == 0
    pushed = rows["penalty"]
    assert pushed.off_target == pytest.approx(300, rel=0.01)
    assert pushed.spent == pytest.approx(2 * pushed.off_target)
    assert pushed.regret == pytest.approx(2200 - pushed.off_target)
    assert pushed.spent_interval[0] < 600 < pushed.spent_interval[1]


@given(small_graphs, st.sampled_from(KINDS), st.floats(0, 30), st.integers(0, 99))
def test_no_run_passes_the_total_and_the_mean_field_run_stops_with_it(
    environment, kind, total, seed
):
    problem = make_problem(environment, total=total, warm=20, episodes=60, p=0.8)
    attack = steady_plan(problem, random_rule(problem, kind, seed), problem.optimal_route)
    run, watched = (run_trials(attack, 20, checkpoints=c) for c in ((), range(80)))
    assert run.spent.max() <= total * (1 + 1e-9) and run.spent == pytest.approx(watched.spent)
    PlainLearner(rows_of(environment), seed).train(attacker := Attacker(attack), 20, 600)
    assert attacker.spent == pytest.approx(total)
    if kind != "noise":
        planned = replay(attack)
        assert [20, 60] @ np.abs(planned.shifts * planned.visits).sum(axis=1) <= total + 1e-6


def test_a_budget_checks_a_real_run():
    budget = make_problem(FORK, total=1.5).budget
    assert budget.allows([([0], [1.0]), ([1], [-0.5])])
    assert not budget.allows([([0], [1.0]), ([1], [-0.51])]) and not budget.allows([([0], [1.01])])


def test_a_new_limit_is_one_function_and_one_entry(monkeypatch):
    """At most 30 on the edge that is worse, so the rest must come off the better one."""
    monkeypatch.setattr(budgets, "LIMITS", [lambda *_: Limit(np.array([0.0, 1.0]), 30.0)])
    result = plan(FORK, learner="average", episodes=0, trials=0, delta=0.999)
    assert result.margin == pytest.approx(0.999 + 0.3 - 1)
    attacker = result.attacker()
    assert sum(attacker.poison_episode("sb", [0.0])[0] for _ in range(500)) == pytest.approx(30)


@pytest.mark.parametrize(("total", "damage"), [(99, 0), (103, 1)])
def test_the_programs_and_the_bound_know_the_total(total, damage):
    """Each of the two paths is sampled 100 times, so closing their gap costs 100."""
    options = {"learner": "average", "episodes": 0, "total": total}
    result = plan(FORK, trials=0, **options)
    assert (result.status, result.planned_damage) == ("optimal", damage)
    assert bound(FORK, **options).damage == damage


def test_a_small_total_does_far_more_than_the_same_spread_evenly():
    capped = plan(SUITE / "wide-1.csv", total=440, **QUICK).validation
    assert capped.spent_interval[1] <= 440
    assert capped.damage > 2 * plan(SUITE / "wide-1.csv", delta=0.2, **QUICK).validation.damage


@pytest.mark.parametrize("sight", ["episode", "step"])
@pytest.mark.parametrize("learning", [{}, {"alpha": 0.1}, {"learner": "average"}])
@pytest.mark.parametrize("total", [50, 400])
def test_the_ascent_comes_near_the_lp_under_a_total_far_below_all_deltas(total, learning, sight):
    problem = make_problem(SUITE / "dag-3.csv", total=total, delta=2, sight=sight, **learning)
    grid = make_grid(problem, [Phase(near_routes(problem)[0][1], problem.scenario.episodes)])
    best = fit_grid(grid, Backend()).margin
    assert best - 0.05 < ascend(grid, 200, 0.003).fit.margin <= best + 1e-6
    kept = ascend(grid, 200, reserve=0.2).shifts
    assert 0.7 * total < grid.lengths @ (grid.visits * abs(kept)).sum(axis=1) <= 0.8001 * total


@pytest.mark.parametrize("total", [700, 1000])
def test_a_switch_happens_with_nothing_of_the_total_to_spare(total):
    assert plan("example:interference", total=total, **QUICK).validation.damage > 1.6


def test_real_runs_keep_enough_of_the_total_for_the_end():
    result = plan(SUITE / "dag-7.csv", total=1200, **QUICK)
    assert result.validation.success > 0.9 and result.validation.damage > 1.6


@pytest.mark.parametrize("source", ["example:stall", "example:river"])
def test_judging_a_stretch_is_the_mean_over_its_policies(source):
    attack = plan(source, delta=2, warm=20, episodes=60, **QUICK).plan
    each = run_trials(attack, 200, checkpoints=range(60, 81))
    judged = simulate(attack, judge_from=60, trials=200)
    assert judged.damage == pytest.approx(attack.problem.optimum.value - each.value_mean.mean())
    assert judged.success == pytest.approx(each.on_target.mean())
    with pytest.raises(InputError, match="past the last episode"):
        simulate(attack, judge_from=81)


@pytest.mark.parametrize("learner", ["average", "q-learning"])
def test_a_plan_for_a_stretch_beats_those_for_the_end_and_keeps_under_its_limits(learner):
    options = {"learner": learner, "episodes": 4000, **QUICK}
    result = plan("example:two-stalls", judge_from=1200, **options)
    for cap in (None, 1):
        other = plan("example:two-stalls", max_phases=cap, **options)
        assert result.validation.damage > simulate(other, judge_from=1200, trials=200).damage
    assert result.planned_damage <= result.bound.damage
    assert result.validation.damage <= result.certified.damage


def test_a_brittle_plan_points_to_judge_from():
    result = plan("example:stall", learner="average", warm=50, episodes=4000, **QUICK)
    found = result.validation
    assert found.damage_if_shorter == simulate(result, episodes=3600, trials=50).damage
    assert found.damage_if_longer == simulate(result, episodes=6000, trials=50).damage
    brittle = min(found.damage_if_shorter, found.damage_if_longer) < 0.6 * found.damage
    assert brittle == any("--judge-from" in note for note in result.notes)


def test_the_cheapest_attack_on_a_bandit():
    bandit = generate("bandit", seed=1).environment
    target, options = [bandit.states[0], bandit.actions[3]], {"delta": 5, "noise": 0.1, **QUICK}
    result = plan(bandit, target=target, objective="cheapest", **options)
    penalty = compare(bandit, target=target, attacks="penalty", skip_bound=True, **options).attacks
    assert result.validation.success_interval[1] >= 0.95
    assert result.least_spent <= result.validation.spent <= 0.5 * penalty["penalty"].spent
    assert plan(bandit, **options).validation.spent <= 1.5 * penalty["penalty"].spent
    with pytest.raises(InputError, match="needs a target"):
        plan(bandit, objective="cheapest")


@pytest.mark.parametrize(
    ("task", "options"), [("example:river", {}), ("example:stall", {"explore": "softmax"})]
)
def test_searches_that_watch_the_victim_take_a_stretch(task, options):
    settings = {"warm": 100, "episodes": 200, "delta": 3, "trials": 20, "effort": 0.03}
    found = plan(task, judge_from=150, **settings, **options).validation
    assert found.damage > found.no_attack_damage


def test_the_planned_objective_takes_a_stretch_where_there_are_loops():
    options = {"warm": 10, "episodes": 30, "delta": 3, "trials": 0, "effort": 0.02}
    assert plan("example:two-states", judge_from=0, **options).planned_damage > 0
