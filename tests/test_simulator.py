"""The compiled victims against a plain Python learner, and the attacker's limits."""

import os
import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from plain_learner import PlainLearner, rows_of
from support import graph, small_graphs
from test_values import random_mdp

from poisonplan.models import InputError, make_problem, sizes
from poisonplan.models.meanfield.replay import replay
from poisonplan.models.plans.plan import Block, Plan, idle_plan, steady_plan
from poisonplan.models.plans.rules import IDLE, Noise, PathTable, PriorityLists, Spread, StepShares
from poisonplan.planner import plan
from poisonplan.planner.intake import make_request
from poisonplan.planner.search.feedback import CORRIDORS, PRICINGS, with_feedback
from poisonplan.planner.search.strategies import find_plans
from poisonplan.simulator.attacker import Attacker
from poisonplan.simulator.lottery import lottery_of
from poisonplan.simulator.policy_iteration import keeps_basis
from poisonplan.simulator.script import new_memory
from poisonplan.simulator.trials import run_trials
from poisonplan.simulator.workspace import new_workspace

KINDS = ["table", "lists", "many lists", "shares", "spread", "noise"]


def random_rule(problem, kind, seed):
    draw, n_edges = np.random.default_rng(seed), problem.environment.n_edges
    if kind == "table":
        shifts = draw.normal(size=problem.paths.steps.shape) * (problem.paths.steps >= 0)
        return PathTable(shifts / np.abs(shifts).sum(axis=1, keepdims=True))
    if kind == "shares":
        return StepShares(draw.uniform(-1, 1, (2, n_edges)))
    if kind.endswith("lists"):
        count = 20 if kind == "many lists" else 3
        signed = (
            (draw.permutation(n_edges) + 1) * draw.choice([-1, 1], n_edges) for _ in range(count)
        )
        return PriorityLists((1 / count,) * count, tuple(tuple(x[:-1].tolist()) for x in signed))
    return Spread(problem.optimal_route) if kind == "spread" else Noise(0.3)


@pytest.mark.parametrize("explore", ["path", "step"])
@pytest.mark.parametrize("learning", [{}, {"alpha": 0.3}, {"learner": "average"}])
def test_tables_match_a_plain_learner(learning, explore):
    """Short noisy runs, in which a wrong update or a wrong draw would show in the means."""
    run = {"warm": 8, "episodes": 40, "epsilon": 0.5, "noise": 0.3, "p": 0.7}
    problem = make_problem(
        "example:two-stalls", explore=explore, epsilon_final=0.1, **learning, **run
    )
    attack = steady_plan(problem, random_rule(problem, "table", 1), problem.optimal_route)
    edges, seen = rows_of(problem.environment), []
    for seed in range(300):
        victim = PlainLearner(edges, seed, explore=explore, **learning)
        victim.train(Attacker(attack), final=0.1, **run)
        seen.append([*victim.visits.values(), *victim.estimate.values(), victim.damage()])
    ours = run_trials(attack, 20_000)
    means = np.r_[ours.counts[-1], ours.estimates[-1], ours.damage.mean()]
    errors = np.std(seen, axis=0) / np.sqrt(len(seen)) + 2e-3
    assert np.abs((np.mean(seen, axis=0) - means) / errors).max() < 4.5


@pytest.mark.parametrize("explore", ["path", "step"])
@pytest.mark.parametrize("learner", ["q-learning", "average"])
def test_results_depend_on_neither_threads_nor_shortcuts(learner, explore):
    """A checkpoint after every episode forbids coasting, which must only save time."""
    options = {"learner": learner, "p": 0.6, "delta": 2, "noise": 0.2, "episodes": 300}
    options |= {"explore": explore, "effort": 0.2}
    attack = plan("example:stall", target="A,B,F", trials=50, time_limit=600, **options).plan
    one, two = (run_trials(attack, 200, seed=3, threads=n) for n in (1, 2))
    watched = run_trials(attack, 200, seed=3, checkpoints=range(500))
    assert np.array_equal(one.damage, two.damage) and np.array_equal(one.q, two.q)
    assert np.array_equal(one.damage, watched.damage)
    assert np.allclose(one.q[-1], watched.q[-1], atol=1e-12)
    assert not np.array_equal(one.q, run_trials(attack, 200, seed=4).q)


@pytest.mark.parametrize("learner", ["q-learning", "average"])
@pytest.mark.parametrize("order", [1, -1])
def test_two_equal_paths_each_win_half(learner, order):
    problem = make_problem(graph([("s", "a", 1), ("s", "b", 1)][::order]), learner=learner)
    assert run_trials(steady_plan(problem, IDLE, (0,)), 2000).success.mean() == pytest.approx(
        0.5, abs=0.04
    )


@given(small_graphs, st.sampled_from(KINDS), st.sampled_from(["path", "step"]), st.integers(0, 99))
def test_no_episode_overspends(environment, kind, explore, seed):
    problem = make_problem(environment, delta=0.7, explore=explore, warm=20, episodes=40)
    attack = steady_plan(problem, random_rule(problem, kind, seed), problem.optimal_route)
    victim = PlainLearner(rows_of(environment), seed, explore=explore)
    assert 0 < victim.train(Attacker(attack, seed), 20, 60) <= 0.7 + 1e-12
    assert victim.train(Attacker(attack, seed), 20, 60, p=0) == 0


@given(small_graphs, st.sampled_from(KINDS), st.sampled_from(["path", "step"]), st.integers(0, 99))
def test_the_mean_field_shift_is_the_simulated_one(environment, kind, explore, seed):
    problem = make_problem(environment, learner="average", explore=explore, warm=4000, episodes=0)
    attack = steady_plan(problem, random_rule(problem, kind, seed), problem.optimal_route)
    assert run_trials(attack, 40).estimates[-1] == pytest.approx(
        replay(attack).estimates[-1], abs=0.03
    )


def test_a_rule_just_over_the_budget_is_refused():
    problem = make_problem("example:stall")
    rule = random_rule(problem, "table", 0)
    steady_plan(problem, rule, problem.optimal_route)
    with pytest.raises(InputError, match="overspends"):
        steady_plan(problem, replace(rule, shifts=rule.shifts * 1.0001), problem.optimal_route)


def test_the_attacker_explains_misuse():
    problem = make_problem("example:stall")
    attacker = Attacker(steady_plan(problem, random_rule(problem, "table", 0), (0,)))
    with pytest.raises(InputError, match="one reward"):
        attacker.poison_episode(["A", "C"], [1, 2])
    with pytest.raises(InputError, match="whole path"):
        attacker.poison_episode(["A", "B"], [1])
    with pytest.raises(InputError, match="no edge to"):
        attacker.poison_episode(["A", "F"], [1])
    with pytest.raises(InputError, match='sight="step"'):
        attacker.begin_episode()


def test_steps_and_whole_episodes_get_the_same_shifts():
    attack = plan("example:stall", sight="step", trials=0, time_limit=600).plan
    whole, stepwise = attack.attacker(), attack.attacker()
    for episode in range(2200):
        path = ["ABE", "ABF", "AC", "AD"][episode % 4]
        stepwise.begin_episode(exploring=episode % 3 == 0)
        steps = [stepwise.poison_step(path[i], path[i + 1], 1.0) for i in range(len(path) - 1)]
        assert steps == whole.poison_episode(path, [1.0] * len(steps), episode % 3 == 0)


@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=7).filter(any), min_size=1))
def test_a_lottery_gives_each_ticket_its_chance(groups):
    chances = np.concatenate([np.divide(group, sum(group)) for group in groups])
    sizes = list(map(len, groups))
    lottery = lottery_of(np.cumsum([0, *sizes]), chances)
    kept, each = np.minimum(lottery.kept / 2**32, 1), 1 / np.repeat(sizes, sizes)
    drawn = each * kept + np.bincount(lottery.alias, each * (1 - kept), len(kept))
    assert drawn == pytest.approx(chances, abs=1e-9) and not drawn[chances == 0].any()


@pytest.mark.parametrize(
    "options",
    [{}, {"p": 0.5, "delta": 2.0, "total": 1800.0}, {"learner": "average", "explore": "step"}],
)
def test_recalled_shifts_and_a_shared_shadow_only_save_time(options, monkeypatch):
    request = make_request("example:stall", {"effort": 0.2, **options}, "A,B,F")
    found = max(find_plans(request).candidates[1:], key=lambda c: len(c.grid.phases))
    attack = with_feedback(found, CORRIDORS[0], PRICINGS[2]).plan
    assert attack.fences and attack.feedback
    quick = run_trials(attack, 30)

    def plain_workspace(plan, setup):
        work = new_workspace(plan, setup)
        recall = work.recall._replace(keys=work.recall.keys[:1].copy())
        return work._replace(memory=new_memory(plan, setup.script), recall=recall)

    monkeypatch.setattr("poisonplan.simulator.trials.new_workspace", plain_workspace)
    slow = run_trials(attack, 30)
    assert np.array_equal(quick.counts, slow.counts)
    assert quick.estimates == pytest.approx(slow.estimates, abs=1e-12)
    assert quick.spent == pytest.approx(slow.spent, rel=1e-12) and quick.spent.min() > 0
    unheld = run_trials(attack, 30, checkpoints=range(2200))
    assert unheld.estimates[-1] == pytest.approx(quick.estimates[-1], abs=1e-12)


def assert_holding_only_saves_time(attack):
    """A checkpoint after every episode leaves no path held."""
    quick = run_trials(attack, 30)
    slow = run_trials(attack, 30, checkpoints=range(attack.problem.scenario.length))
    assert np.array_equal(quick.counts[-1], slow.counts[-1])
    assert np.array_equal(quick.damage, slow.damage)
    assert quick.estimates[-1] == pytest.approx(slow.estimates[-1], abs=1e-11)
    assert quick.spent == pytest.approx(slow.spent, rel=1e-11)


@settings(max_examples=100)
@given(
    small_graphs,
    st.sampled_from(KINDS),
    st.sampled_from([{}, {"alpha": 0.3}, {"learner": "average"}]),
    st.sampled_from(["path", "step"]),
    st.sampled_from([{}, {"p": 0.6}, {"epsilon": 0}, {"epsilon_final": 0.5}, {"warm": 0}]),
    st.integers(0, 99),
)
def test_held_runs_under_any_rule(environment, kind, learning, explore, run, seed):
    options = {"warm": 10, "episodes": 200, "explore": explore} | learning | run
    problem = make_problem(environment, **options)
    rule = random_rule(problem, kind, seed)
    assert_holding_only_saves_time(steady_plan(problem, rule, problem.optimal_route))


@pytest.mark.parametrize("explore", ["path", "step"])
@pytest.mark.parametrize("learner", ["q-learning", "average"])
def test_held_runs_under_prices(learner, explore):
    options = {"effort": 0.2, "learner": learner, "explore": explore, "p": 0.8, "delta": 1.25}
    request = make_request("example:stall", options, "A,B,F")
    found = max(find_plans(request).candidates[1:], key=lambda c: len(c.grid.phases))
    attacks = [with_feedback(found, None, pricing).plan for pricing in PRICINGS]
    assert {attack.feedback.on_route for attack in attacks} == {False, True}
    for attack in attacks:
        assert_holding_only_saves_time(attack)


def test_a_trial_is_the_same_whichever_others_run_with_it():
    for learner in ("q-learning", "sarsa"):
        attack = idle_plan(make_problem("example:stall", learner=learner, episodes=50))
        whole, some = run_trials(attack, 40).earned, np.array([31, 2, 17])
        assert np.array_equal(run_trials(attack, some).earned, whole[some])
        assert np.array_equal(run_trials(attack, range(5, 40)).earned, whole[5:])
        assert len(set(whole)) > 20


@given(st.integers(0, 10**6), st.sampled_from([0.5, 0.95]))
def test_policy_iteration_makes_the_choices_of_value_iteration(seed, discount):
    source = random_mdp(seed, discount, (-1, 0.5, 2))
    problem = make_problem(source, learner="average", warm=20, episodes=80, noise=3, max_steps=8)
    assume(keeps_basis(problem))
    inverted = run_trials(idle_plan(problem), 5, seed)
    with patch.object(sizes, "INVERTED_STATES", 0):
        assert not keeps_basis(problem)
        swept = run_trials(idle_plan(problem), 5, seed)
    assert np.array_equal(inverted.counts, swept.counts)
    assert inverted.q[-1] == pytest.approx(swept.q[-1], abs=1e-6)


def test_an_empty_block_is_passed_over():
    problem = make_problem("example:stall", warm=0, episodes=100)
    rule = random_rule(problem, "table", 0)
    blocks = Block(10, IDLE, IDLE), Block(0, IDLE, IDLE), Block(90, rule, rule)
    assert run_trials(Plan(problem, (0,), (), blocks), 3).spent == pytest.approx(90)


def test_no_kernel_leaves_its_arrays_under_any_kind_of_feedback(tmp_path):
    script = """
from poisonplan.planner.intake import make_request
from poisonplan.planner.search.feedback import CORRIDORS, PRICINGS, with_feedback
from poisonplan.planner.search.strategies import find_plans
from poisonplan.simulator.trials import run_trials
request = make_request("example:stall", {"effort": 0.2}, "A,B,F")
found = max(find_plans(request).candidates, key=lambda c: len(c.grid.phases))
for parts in ((CORRIDORS[0], None), (None, PRICINGS[2])):
    attack = with_feedback(found, *parts).plan
    assert attack.steers
    run_trials(attack, 20, victim=attack.problem.changed(episodes=3000))
"""
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-Pc", script], env=os.environ | checked, check=True)
