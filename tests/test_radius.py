"""The two radii, against known answers and a brute-force bisection."""

import json
import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from plain_learner import PlainLearner
from rich.console import Console
from scipy.optimize import linprog
from support import graph, random_edges

from poisonplan.models import Transition, build_environment
from poisonplan.models.clock import Clock
from poisonplan.models.meanfield.replay import replay
from poisonplan.models.plans.plan import idle_plan, rescaled_plan
from poisonplan.planner import InputError, radius
from poisonplan.planner.defence import real_break
from poisonplan.planner.defence.least_break import BreakSearch
from poisonplan.planner.evaluation.measures import share_harmed
from poisonplan.planner.intake import make_request
from poisonplan.reports import to_json
from poisonplan.reports.defence_plots import radius_figure
from poisonplan.reports.defence_tables import radius_table
from poisonplan.simulator.trials import run_trials
from poisonplan.solvers.bounds.tightest import quick_bound

BARE = {"points": 0, "edges": 0, "trials": 0, "time_limit": 600}
RANDOM = {"learner": "average", "episodes": 0}
FORK = [("s", "a", 3.0), ("s", "b", 2.0)]


def brute_radius(rows, discount=1.0):
    """Bisect on δ, with an LP over every step of every path for each possible winner."""
    paths = [list(pairwise(p)) for p in PlainLearner(rows, 0).paths]
    edges = [(s, t) for s, t, _ in rows]
    worth = np.array([[e in p and discount ** p.index(e) for e in edges] for p in paths], float)
    values = worth @ [r for *_, r in rows]
    steps = [(k, e) for k, path in enumerate(paths) for e in path]
    bias = np.array([[e == f for _, f in steps] for e in edges]) / (worth > 0).sum(axis=0)[:, None]
    own = np.array([[k == j for j, _ in steps] for k in range(len(paths))])

    def wins(k, delta):
        gain = (worth - worth[k]) @ bias
        rows = np.block([[gain, -gain], [own, own]])
        limits = np.r_[values[k] - values, np.full(len(paths), delta)]
        return linprog(np.zeros(rows.shape[1]), rows, limits).success

    low, high = 0.0, 16.0
    losers = np.flatnonzero(values < values.max() - 1e-9)
    while high - low > 1e-3 * high:
        middle = (low + high) / 2
        low, high = (low, middle) if any(wins(k, middle) for k in losers) else (middle, high)
    return high


TIED = [("0", "1", 1), ("0", "2", 1), ("1", "2", 0), ("1", "3", 1), ("2", "3", 1), ("2", "4", 0)]


@pytest.mark.parametrize(
    ("rows", "discount"),
    [
        *((random_edges(seed), 1.0) for seed in (1, 2, 5, 8)),
        (TIED, 1.0),
        (random_edges(4), 0.8),
    ],
)
def test_random_victims_radii_match_brute_force(rows, discount):
    result = radius(graph(rows), discount=discount, **RANDOM, **BARE)
    assert result.status == "exact"
    assert 0.99 * result.breaks_at <= result.planned_safe_below <= result.breaks_at
    assert result.breaks_at == pytest.approx(brute_radius(rows, discount), rel=0.005)


@pytest.mark.parametrize(
    ("options", "wanted"),
    [({}, 0.5), ({"p": 0.25}, 2.0), ({"sight": "step"}, 0.5), ({"protect": ["s,a"]}, 1.0)],
)
def test_a_fork_breaks_when_the_shifts_close_its_gap(options, wanted):
    result = radius(graph(FORK), **options, **RANDOM, **BARE)
    assert (
        result.planned_safe_below <= wanted <= result.breaks_at <= 1.01 * result.planned_safe_below
    )


def test_a_stochastic_mdp_has_an_exact_radius():
    """Going on gains δ in all, however it is shared out, and stopping loses δ."""
    environment = build_environment(
        [
            Transition("s", "stop", "end", 2.0),
            Transition("s", "go", "t", 0.0, 0.5),
            Transition("s", "go", "end", 0.0, 0.5),
            Transition("t", "on", "end", 2.0),
        ]
    )
    result = radius(environment, **RANDOM, **BARE)
    assert result.planned_safe_below <= 0.5 <= result.breaks_at <= 1.01 * result.planned_safe_below


@pytest.mark.parametrize(
    "victim",
    [{"learner": "average"}, {"alpha": 0.2}, {"explore": "softmax"}, {"slip": 0.1}],
    ids=str,
)
def test_the_plan_in_hand_breaks_and_no_bound_denies_it(victim):
    result = radius("example:stall", warm=60, episodes=200, **victim, **BARE)
    problem = result.plan.problem
    assert 0 < result.planned_safe_below <= result.breaks_at == problem.scenario.delta < 2
    assert result.target.value < result.optimal.value
    assert quick_bound(problem).damage > 0
    if "explore" not in victim:
        assert problem.damage(replay(result.plan).route) > 0


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([("s", "a", 1.0)], {}),
        ([("s", "a", 1.0), ("s", "b", 1.0)], {}),
        (FORK, {"p": 0}),
        (FORK, {"protect": ["s,a", "s,b"]}),
    ],
)
def test_a_victim_that_nothing_can_harm(rows, options):
    result = radius(graph(rows), **options, **BARE)
    assert (result.status, result.planned_safe_below, result.plan) == (
        "unbreakable",
        math.inf,
        None,
    )
    assert json.loads(to_json(result))["breaks_at"] is None


def test_a_victim_that_fails_by_itself_is_reported_as_that():
    slow = [(f"n{i}", f"n{i + 1}", 10.0 * (i == 6)) for i in range(7)]
    result = radius(graph([("n0", "quick", 9.0), *slow]), **{**BARE, "trials": 20})
    assert (result.status, result.planned_safe_below, result.breaks_at) == (
        "fails-unattacked",
        0,
        0,
    )
    assert result.no_attack_damage == 1


def test_curve_protection_and_reports():
    rows = [("s", "a,[b]", 3.0), ("s", "$c$", 2.0), ("s", "d", 1.5)]
    result = radius(graph(rows), points=3, max_delta=0.9, trials=50, time_limit=600, **RANDOM)
    curve = [(p.delta, p.planned_damage, p.bound, p.damage) for p in result.curve]
    assert curve == [(0.3, 0, 0, 0), (0.6, 1, 1, 1), (0.9, 1.5, 1.5, 1.5)]
    first, second = result.protection[:2]
    assert (first.action, first.breaks_at) == ("a,[b]", pytest.approx(1.0, rel=0.01))
    assert (second.action, second.breaks_at) == ("$c$", pytest.approx(0.75, rel=0.01))
    guarded = radius(graph(rows), protect=[first.protect], **RANDOM, **BARE)
    assert guarded.planned_safe_below == pytest.approx(first.planned_safe_below, rel=0.01)
    console = Console(record=True, width=100)
    console.print(radius_table(result))
    assert """--protect '"s=a,[b]"'""" in console.export_text()
    labels = radius_figure(result).axes[0].get_legend_handles_labels()[1]
    assert {"mean-field bound", "planned", "simulated"} < set(labels)


def test_the_real_break_is_near_the_least_even_where_feedback_upsets_the_draws():
    request = make_request("example:stall", {"noise": 0.3, "time_limit": 600})
    steered = next(plan for plan in real_break._plans(request, None) if plan.feedback)
    found = real_break._least(request, steered, 1000, 0, 0.01)

    def share(delta):
        return (run_trials(rescaled_plan(steered, delta), 1000).damage > 0).mean()

    assert share(found.delta) == found.share >= 0.05 > share(0.97 * found.delta)
    assert real_break._least(request.on(Clock(0)), steered, 1000, 0, 0.01) is None


def test_a_real_break_is_found_where_scaling_a_plan_only_spends_the_total_sooner():
    options = {"total": 300, "p": 0.5, "alpha": 0.1, "warm": 0, "trials": 200, "time_limit": 600}
    result = radius("example:two-stalls", points=0, edges=0, **options)
    assert result.simulated_breaks_at < 1.5
    assert (run_trials(result.simulated_plan, 2000, seed=7).damage > 0).mean() > 0.025


def test_the_real_break_uses_stalls_where_holding_a_path_needs_more():
    result = radius("example:stall", sight="step", points=0, edges=0, trials=200, time_limit=600)
    assert result.simulated_breaks_at < 1.08 * result.breaks_at
    assert (run_trials(result.simulated_plan, 2000, seed=7).damage > 0).mean() > 0.025


def test_the_real_break_is_not_above_a_point_of_the_curve_that_breaks(monkeypatch):
    monkeypatch.setattr("poisonplan.planner.commands.radius.real_break", lambda *_: None)
    result = radius(graph(FORK), edges=0, points=2, max_delta=1.5, trials=200, time_limit=600)
    first = next(point for point in result.curve if point.damage >= 0.05)
    assert result.safe_below < result.simulated_breaks_at <= first.delta
    assert result.simulated_share >= 0.05


def test_a_real_break_is_reported_though_the_choice_of_a_plan_takes_all_its_time(monkeypatch):
    def slow(request, *arguments):
        found = replanned(request, *arguments)
        request.clock.limit = 0.0
        return found

    replanned = real_break._replanned
    monkeypatch.setattr(real_break, "_replanned", slow)
    request = make_request(graph(FORK), {"trials": 200, "time_limit": 600})
    assert real_break.real_break(request, None).share >= 0.05


@pytest.mark.parametrize(("harmed", "run", "share"), [(1, 10, 0), (9, 10, 0.9), (6, 100, 0.06)])
def test_a_run_that_was_cut_short_counts_where_it_is_clear(harmed, run, share):
    assert share_harmed(np.arange(run) < harmed, 1000) == pytest.approx(share)


def test_an_attempt_that_the_time_cut_short_is_made_again():
    request, found = make_request("example:stall", {"time_limit": 600}), []
    for seconds in (0, 600):
        breaker = BreakSearch(request)
        breaker.try_near_routes()
        breaker.best = replace(breaker.best, plan=rescaled_plan(breaker.best.plan, 0.62))
        for clock in (Clock(seconds), Clock(600)):
            breaker.go_on(clock)
            breaker.polish(0.03)
        found.append(breaker.delta)
    assert found[0] == pytest.approx(found[1], rel=0.005) and found[0] < 0.6


def test_options_of_other_commands_are_refused():
    with pytest.raises(InputError, match="max_phases is not an option"):
        radius(graph(FORK), max_phases=2)


def test_a_break_that_ends_on_the_optimum_is_kept_as_it_is():
    request = make_request("example:stall", {"judge_from": 200, "trials": 0})
    breaker, passing = BreakSearch(request), idle_plan(request.problem)
    breaker.adopt(passing)
    assert breaker.best.plan is passing
