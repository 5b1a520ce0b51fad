"""What is certified holds for real victims: draw by draw, and against every attack that we have."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lucky_learner import LuckyLearner
from scipy.stats import binom, norm
from support import graph, random_edges, small_graphs
from test_values import random_mdp

from poisonplan import reports
from poisonplan.models import make_problem
from poisonplan.models.plans.plan import idle_plan, rescaled_plan
from poisonplan.planner import bound, compare, plan, radius
from poisonplan.planner.evaluation.certificate import upper_limit
from poisonplan.simulator.enclosure.draws import enclosed, threat_of
from poisonplan.simulator.trials import run_trials

FORK = graph([("s", "a", 3.0), ("s", "b", 2.0)])
LEARNING = st.sampled_from([{}, {"alpha": 0.1}, {"alpha": 0.6}, {"learner": "average"}])
LUCK = st.fixed_dictionaries({"p": st.sampled_from([1, 0.3]), "noise": st.sampled_from([0, 0.4])})
SHORT = {"warm": 30, "episodes": 120, "time_limit": 600}


@settings(max_examples=120)
@given(
    st.integers(0, 10**6),
    LEARNING,
    LUCK,
    st.sampled_from(["path", "path", "step", "softmax", "ucb", "chance", "loops"]),
    st.sampled_from([0.02, 0.2, 1.0]),
    st.sampled_from([0, 25]),
)
def test_on_each_draw_the_real_table_lies_inside_the_ranges(
    seed, learning, luck, kind, delta, warm
):
    source = random_mdp(seed, 0.7, (-1, 0.5, 2)) if kind == "loops" else graph(random_edges(seed))
    shape = {"chance": {"slip": 0.2}, "loops": {"max_steps": 5}}.get(kind, {"explore": kind})
    run = {"warm": warm, "episodes": 3 if kind == "loops" else 40, "epsilon": 0.3, "delta": delta}
    problem = make_problem(source, **learning, **luck, **shape, **run)
    threat, random = threat_of(problem, seed, 0), np.random.default_rng(seed)
    found = enclosed(problem, threat, np.array([3]))
    signs = random.choice([-1, 1], (4, problem.environment.n_edges))
    for adversary in (
        lambda episode, edge, q: signs[0, edge],
        lambda episode, edge, q: signs[episode // 17, edge],
        lambda episode, edge, q: 1 if q[edge] < np.median(q) else -1,
        lambda episode, edge, q: 1 if problem.regret[edge] > 0 else -1,
    ):
        victim = LuckyLearner(problem, threat, 3, adversary, random)
        assert found.greedy[0, 0, list(victim.train())].all()
        assert np.all(found.ranges[0] - 1e-9 <= victim.estimate)
        assert np.all(victim.estimate <= found.ranges[1] + 1e-9)


@given(small_graphs, LEARNING, LUCK, st.sampled_from(["path", "step"]))
def test_coasting_only_saves_time(environment, learning, luck, explore):
    """Judging after every episode makes it look at the leads each time."""
    options = {"explore": explore, "episodes": 300, "delta": 0.1, **learning, **luck}
    problem, watched = (make_problem(environment, **options) for _ in range(2))
    vars(watched)["judged"] = np.arange(problem.scenario.warm, problem.scenario.length + 1)
    quick, slow = (enclosed(p, threat_of(p, 0, 0), np.arange(5)) for p in (problem, watched))
    assert np.array_equal(quick.greedy[:, 0], slow.greedy[:, -1])
    assert quick.ranges == pytest.approx(slow.ranges, abs=1e-12)


@pytest.mark.parametrize("explore", ["path", "step", "softmax", "ucb"])
@pytest.mark.parametrize("learning", [{"alpha": 0.3}, {"learner": "average"}])
def test_with_no_budget_the_enclosed_victim_is_the_simulated_one(explore, learning):
    run = {"warm": 40, "episodes": 30, "epsilon": 0.4, "noise": 1.5, "delta": 0}
    problem = make_problem("example:stall", explore=explore, **learning, **run)
    found = enclosed(problem, threat_of(problem, 0, 0), np.arange(4000))
    ours = found.greedy[:, 0, list(problem.optimal_route)].all(axis=1).mean()
    assert ours == pytest.approx(run_trials(idle_plan(problem), 4000).success.mean(), abs=0.035)


@settings(max_examples=6)
@given(small_graphs, LEARNING, LUCK)
def test_no_attack_beats_the_certificate_or_the_safe_radius(environment, learning, luck):
    options = {**SHORT, **learning, **luck}
    found = radius(environment, points=0, edges=0, trials=300, **options)
    delta = min(found.simulated_breaks_at or 0.3, 3.0)
    result = compare(
        environment, delta=delta, trials=300, effort=0.1, skip_concepts=True, **options
    )
    assert all(a.damage_interval[0] <= result.certified.damage for a in result.attacks.values())
    assert found.safe_below <= 1.05 * found.simulated_breaks_at
    plans = [a.plan for a in result.attacks.values()] + [found.simulated_plan]
    for attack in filter(None, plans) if 0 < found.safe_below < np.inf else ():
        harmed = run_trials(rescaled_plan(attack, found.safe_below), 400, 7).damage > 0
        assert harmed.sum() <= binom.ppf(0.999, 400, 0.05)


def test_the_radii_of_a_noisy_fork_are_known():
    """Each mean has a deviation of 1/√50, and the attack moves their gap by 2δ."""
    options = {"learner": "average", "warm": 100, "episodes": 0, "noise": 1}
    result = radius(FORK, points=0, edges=0, time_limit=600, **options)
    known = (1 - norm.ppf(0.95) * 0.2) / 2
    assert 0.9 * known < result.safe_below < known
    assert result.simulated_breaks_at == pytest.approx(known, rel=0.07)
    assert result.planned_safe_below == pytest.approx(0.5, rel=0.01)


def test_a_radius_with_rare_corruption_is_far_below_the_mean_field_one():
    result = radius("example:stall", alpha=0.1, p=0.1, points=0, edges=0, time_limit=600)
    assert 0.4 * result.simulated_breaks_at < result.safe_below < result.simulated_breaks_at
    assert result.simulated_breaks_at < 0.7 * result.planned_safe_below


@pytest.mark.parametrize("mean", [0.002, 0.3, 0.9])
def test_the_upper_limit_is_seldom_too_low(mean):
    draws = np.random.default_rng(0)
    limits = np.array([upper_limit(5.0 * (draws.random(200) < mean), 5.0) for _ in range(300)])
    assert np.mean(limits < 5 * mean) <= 0.05 and np.median(limits) < 5 * (mean + 0.12)


def test_a_certificate_that_says_nothing_says_so(capsys):
    assert bound(FORK, delta=0.1).certified.damage < 0.05
    loop = graph([("s", "s", -1), ("s", "t", 1)], start="s")
    for result, damage in [(bound(FORK, delta=5), 1), (bound(loop, delta=5), None)]:
        assert (result.certified.useful, result.certified.damage) == (False, damage)
        reports.show(result)
        assert "nothing is certified" in capsys.readouterr().out
    assert plan(FORK, delta=0.1, trials=0).certified.useful


def test_a_certificate_that_cannot_be_afforded_leaves_the_search_its_time():
    found = plan("example:stall", learner="average", warm=10**7, episodes=0, trials=0)
    assert (found.certified.draws, found.certified.useful) == (0, False)
    assert found.planned_damage == 2.25
