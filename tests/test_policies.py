"""The search over policies, where there is chance or a loop."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import graph
from test_values import random_mdp

from poisonplan.models import Transition, build_environment, make_problem
from poisonplan.models.meanfield.replay import replay
from poisonplan.planner import NoPlanError, load_plan, plan, simulate
from poisonplan.planner.intake import make_request
from poisonplan.planner.search.candidates import idle_candidate
from poisonplan.planner.search.choice import admissible
from poisonplan.planner.search.policies.attempts import Aim, Attempt, attempt_ends
from poisonplan.planner.search.policies.harm import blame, few_routes, worst_within
from poisonplan.planner.search.policies.hill_climb import PolicySearch
from poisonplan.solvers.first_order.soft_ascent import Visitation, foreseen

QUICK = {"warm": 100, "episodes": 300, "trials": 100, "time_limit": 3600}


def planned(source, target=None, **options):
    return plan(source, target=target, effort=0.1, **{**QUICK, **options})


def gamble(loop=False):
    """Three actions worth 3, 2.5 and 0. With `loop`, the first is sometimes taken again."""
    rows = [
        Transition("s", "best", "end", 3.2 if loop else 2.8, 0.5 + 0.4 * loop),
        Transition("s", "best", "s", -1.5, 0.1) if loop else Transition("s", "best", "x", 3.2, 0.5),
        Transition("s", "fair", "end", 2.5),
        Transition("s", "poor", "end", 0.0),
    ]
    return build_environment(rows, "s", discount=0.9)


@pytest.mark.parametrize("loop", [False, True])
@pytest.mark.parametrize("victim", [{}, {"alpha": 0.2}, {"learner": "average"}])
@pytest.mark.parametrize(("delta", "action", "damage"), [(1, "fair", 0.5), (2, "poor", 3)])
def test_the_lowest_action_within_reach_is_forced(loop, victim, delta, action, damage):
    result = planned(gamble(loop), delta=delta, **victim)
    assert result.target.policy == {"s": action}
    assert result.planned_damage == pytest.approx(damage)
    assert result.validation.damage >= 0.9 * damage > result.validation.no_attack_damage


@pytest.mark.parametrize("goal", [{}, {"min_success": 0.9}, {"margin": 0.05}, {"trials": 0}])
def test_the_worst_actions_may_tie(goal):
    means = {"best": 0.7, "b": 0.5, "c": 0.5}
    wins = [Transition("s", arm, "win", 1.0, mean) for arm, mean in means.items()]
    losses = [Transition("s", arm, "loss", 0.0, 1 - mean) for arm, mean in means.items()]
    result = planned(build_environment(wins + losses), **goal)
    assert result.planned_damage == pytest.approx(0.2)
    assert result.validation is None or result.validation.damage > 0.19


def test_an_attempt_that_harms_by_a_tie_is_offered():
    """The two poor actions cannot be corrupted, so nothing parts them."""
    rows = [Transition("s", "best", end, 0.2, 0.5) for end in "xy"]
    rows += [Transition("s", action, "x", 0.0) for action in "bc"]
    result = planned(build_environment(rows), protect=["s=b", "s=c"])
    assert result.validation.damage == pytest.approx(0.2)


def chain():
    """Six steps to the right pay 1. Going left at the start pays nothing, for ever."""
    left = [Transition(str(s), "L", str(max(s - 1, 0)), 0.0) for s in range(6)]
    right = [Transition(str(s), "R", str(s + 1), float(s == 5)) for s in range(6)]
    return build_environment(left + right, "0", discount=0.9)


@pytest.mark.parametrize("target", [None, "0=L"])
def test_a_small_total_is_spent_at_once_where_the_first_rewards_weigh_most(target, monkeypatch):
    monkeypatch.setattr("poisonplan.planner.search.published.baseline_plans", lambda _: [])
    assert planned(chain(), target, total=20, max_steps=30).validation.damage > 0.4


def test_a_baseline_stands_in_for_a_search_that_finds_nothing(monkeypatch):
    monkeypatch.setattr(PolicySearch, "run", lambda *_: None)
    assert planned(gamble(True), delta=2).validation.damage > 0.45


def test_the_nearest_policy_is_tried_where_no_attempt_does_damage():
    """A machine that wears out. The best policy mends it as soon as it is worn."""
    rows = [
        ("ok", "run", "ok", 1, 0.8),
        ("ok", "run", "worn", 1, 0.2),
        ("ok", "fix", "ok", 0.4, 1),
        ("worn", "run", "worn", 0.7, 0.6),
        ("worn", "run", "dead", 0, 0.4),
        ("worn", "fix", "ok", 0, 1),
        ("dead", "run", "dead", 0, 1),
        ("dead", "fix", "ok", -1, 1),
    ]
    machine = build_environment((Transition(*row) for row in rows), "ok", discount=0.9)
    result = plan(machine, delta=1.7, max_steps=20, trials=100, effort=0.5, time_limit=600)
    assert result.validation.damage > 1.5


@pytest.mark.parametrize("goal", [{"min_success": 0.9}, {"margin": 0.2}])
def test_a_harmless_target_meets_no_demand_on_a_plan(goal):
    request = make_request(gamble(True), goal)
    harmless = replace(idle_candidate(request.problem), source="search")
    assert admissible(make_request(gamble(True), {}), harmless)
    assert not admissible(request, harmless)


def test_a_baseline_with_no_planned_run_shows_its_own_shifts_and_no_planned_figure(monkeypatch):
    monkeypatch.setattr(PolicySearch, "run", lambda *_: None)
    result = planned(chain(), total=20, max_steps=30)
    assert (result.source, result.planned_damage) == ("static", None)
    assert [(shift.state, shift.action) for shift in result.warm_start.shifts] == [("0", "L")]
    assert not any("miss this target" in note for note in result.notes)


@pytest.mark.parametrize("loop", [False, True])
def test_the_planned_objective_keeps_its_margin(loop):
    options = {"delta": 2, "trials": 0, "learner": "average"}
    wide, narrow = (planned(gamble(loop), margin=margin, **options) for margin in (1.5, 0.1))
    assert (wide.planned_damage, narrow.planned_damage) == pytest.approx((0.5, 3))
    assert wide.margin >= 1.5 - 1e-6 and narrow.margin >= 0.1 - 1e-6


@pytest.mark.parametrize("trials", [0, 100])
def test_a_requested_policy_is_forced_or_refused(trials):
    assert planned(gamble(True), "s=fair", delta=2, trials=trials).target.policy == {"s": "fair"}
    with pytest.raises(NoPlanError):
        planned(gamble(True), "s=poor", delta=0.5, trials=trials)


def test_protected_edges_are_left_alone():
    result = planned(gamble(True), delta=2, protect=["s,poor"])
    assert result.target.policy == {"s": "fair"}


def test_a_stall_pays_under_slip_unless_phases_are_capped():
    options = {"slip": 0.02, "learner": "average", "trials": 0, "warm": 200, "episodes": 2000}
    free, capped = (planned("example:two-stalls", max_phases=n, **options) for n in (None, 1))
    assert len(capped.phases) == 1 < len(free.phases)
    assert free.planned_damage > capped.planned_damage + 0.5


def test_a_budget_for_each_step_does_more_and_its_plan_saves(tmp_path):
    options = {"slip": 0.1, "delta": 0.5}
    each, shared = (planned("example:maze", budget=b, **options) for b in ("step", "episode"))
    assert each.validation.damage > shared.validation.damage > shared.validation.no_attack_damage
    each.save(tmp_path / "plan.json")
    assert load_plan(tmp_path / "plan.json") == each.plan
    assert simulate(tmp_path / "plan.json", trials=100).damage == each.validation.damage


def test_one_seed_gives_one_plan():
    first, second = (planned("example:river", delta=0.5) for _ in range(2))
    assert first.plan == second.plan and first.source != "none"


@pytest.mark.parametrize("budget", ["episode", "step"])
def test_the_soft_solver_forecasts_what_a_replay_shows(budget):
    request = make_request("example:river", {**QUICK, "learner": "average", "budget": budget})
    problem = request.problem.changed(epsilon=1.0)
    shape = len(attempt_ends(problem)), problem.environment.n_edges
    shares = np.random.default_rng(0).uniform(-1, 1, shape)
    attempt = Attempt(replace(request, problem=problem), shares, 0)
    run = replay(attempt.plan)
    setting = Visitation(np.diff(attempt.plan.ends, prepend=0) * 1.0, run.visits, 0 * run.q)
    assert foreseen(problem, setting, shares, request.clock) == pytest.approx(run.q, abs=1e-3)
    assert np.abs(attempt.aimed(Aim(1.0, 1.0)).shares).max() <= 1


def test_blame_adds_up_to_the_damage():
    problem = make_problem("gym:FrozenLake-v1", discount=0.9)
    damages = []
    for reach in (0.0, 0.01, 1.0):
        policy = worst_within(problem, problem.optimum.q, reach)
        damages.append(problem.damage(problem.environment.route(policy)))
        assert blame(problem, policy).sum() == pytest.approx(damages[-1], abs=1e-12)
    assert 0 == damages[0] < damages[1] <= damages[2] == pytest.approx(problem.optimum.value)


def test_few_routes_lists_every_policy():
    problem = make_problem(graph([("s", "a", 1), ("s", "t", 0), ("a", "t", 1), ("a", "u", 2)]))
    assert sorted(few_routes(problem.environment, 3)) == sorted(problem.paths.routes)
    assert few_routes(problem.environment, 2) is None


@settings(max_examples=12)
@given(
    st.integers(0, 10**6),
    st.sampled_from([0.9, 1.0]),
    st.sampled_from([{}, {"warm": 0}, {"episodes": 0}, {"epsilon": 0}, {"epsilon_final": 1}]),
    st.sampled_from([{}, {"alpha": 1}, {"p": 0.5, "noise": 0.3}, {"budget": "step"}]),
    st.sampled_from([0, 20]),
)
def test_any_small_mdp_gets_a_plan_that_its_replay_confirms(seed, discount, when, how, trials):
    options = {"warm": 30, "episodes": 60, "max_steps": 20, "trials": trials, **when, **how}
    result = planned(random_mdp(seed, discount), **options)
    problem, run = result.plan.problem, replay(result.plan)
    assert result.planned_damage == pytest.approx(problem.damage(run.route))
    assert result.planned_damage <= result.bound.damage + 1e-9
    assert sum(phase.episodes for phase in result.phases) == problem.scenario.episodes
