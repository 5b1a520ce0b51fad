"""Every bound holds against attacks that know nothing of it, and meets the known answers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LARGE, SUITE, cli, cli_json, graph, random_edges, rule_with_signs, small_graphs

from poisonplan.models import Transition, build_environment
from poisonplan.models.clock import Clock
from poisonplan.models.meanfield.replay import replay
from poisonplan.models.plans.plan import Block, Plan, steady_plan
from poisonplan.models.plans.rules import IDLE
from poisonplan.models.problem import make_problem
from poisonplan.planner import bound, plan
from poisonplan.solvers.backend import Backend
from poisonplan.solvers.bounds.ranges import propagate, range_ends
from poisonplan.solvers.bounds.tightest import damage_bound, quick_bound
from poisonplan.solvers.bounds.worst_policy import worst_damage

SHARED = {
    "warm": st.sampled_from([0, 3, 40, 100]),
    "episodes": st.sampled_from([1, 60, 400]),
    "epsilon": st.sampled_from([0.0, 0.1, 0.5, 1.0]),
    "epsilon_final": st.sampled_from([None, None, 0.0, 0.4]),
    "delta": st.sampled_from([0.05, 0.5, 1.0]),
    "p": st.sampled_from([1.0, 0.5]),
    "budget": st.sampled_from(["episode", "episode", "step"]),
}
LEARNERS = st.sampled_from([{"learner": "average"}, {}, {"alpha": 0.1}])
ON_DAGS = {
    "explore": st.sampled_from(["path", "path", "step"]),
    "sight": st.sampled_from(["episode", "episode", "step"]),
    "discount": st.sampled_from([1.0, 1.0, 0.8]),
    "protect": st.sampled_from([(), (), ("0,1",)]),
}


def scenarios(**more):
    return st.builds(dict.__or__, LEARNERS, st.fixed_dictionaries({**SHARED, **more}))


def random_mdp(seed, **options):
    """Four states with chance and loops. Every edge can end the episode, unless it is "stay"."""
    draw = np.random.default_rng(seed)
    rows = [Transition("0", "stay", "1", -0.25), Transition("1", "stay", "0", 0.0)]
    for state, action in np.ndindex(4, 2):
        rewards = draw.integers(-4, 1, 2) / 4
        rows.append(Transition(str(state), str(action), str((state + 1) % 4), rewards[0], 0.25))
        rows.append(Transition(str(state), str(action), str(draw.integers(4)), rewards[1], 0.25))
        rows.append(Transition(str(state), str(action), "end", draw.integers(9) / 2, 0.5, True))
    return build_environment(rows, start="0", step_limit=12, **options)


def random_attack(problem, draw):
    """Blocks of random lengths, each pushing hard toward a random policy or against it."""
    environment, total = problem.environment, problem.scenario.length
    cuts = np.unique([0, *draw.integers(0, total, 3), total - 1, total])
    blocks = []
    for length in np.diff(cuts).tolist():
        signs = draw.choice([-1.0, 0.0, 1.0], environment.n_edges) * problem.corruptible
        rule = rule_with_signs(problem, signs, draw)
        blocks.append(Block(length, rule, rule))
    return Plan(problem, problem.optimal_route, (), tuple(blocks))


def check_against_random_attacks(problem, seed):
    draw, tight = np.random.default_rng(seed), damage_bound(problem, Backend()).damage
    assert tight <= quick_bound(problem).damage + 1e-9
    spans = list(propagate(problem, ends := range_ends(problem, 20), 1e9, Clock()))
    ranges = np.array([span.q for span in spans])
    for _ in range(3):
        run = replay(random_attack(problem, draw), ends)
        assert problem.damage(run.route) <= tight + 1e-9
        q = run.q_at(np.array(ends))
        assert np.all((ranges[:, 0] - 1e-8 <= q) & (q <= ranges[:, 1] + 1e-8))


@settings(max_examples=60)
@given(small_graphs, scenarios(**ON_DAGS), st.integers(0, 999))
def test_no_attack_on_a_dag_leaves_the_ranges_or_passes_the_bound(environment, options, seed):
    check_against_random_attacks(make_problem(environment, **options), seed)


@settings(max_examples=12)
@given(st.integers(0, 999), scenarios(), st.booleans())
def test_nor_does_one_where_there_are_loops_and_chance(seed, options, discounted):
    discount = 0.8 if discounted or "learner" in options else 1.0
    check_against_random_attacks(make_problem(random_mdp(seed, discount=discount), **options), seed)


@settings(max_examples=8)
@given(small_graphs, scenarios(**ON_DAGS), st.sampled_from([40, 100]))
def test_no_plan_passes_the_bound_and_both_commands_agree(environment, options, warm):
    options = {**options, "warm": warm, "episodes": 400, "time_limit": 600}
    result = plan(environment, trials=0, margin=0, **options)
    alone = bound(environment, **options)
    assert result.planned_damage <= alone.damage + 1e-9
    assert result.bound.damage == pytest.approx(alone.damage)


@pytest.mark.parametrize(
    ("source", "damage"),
    [
        ("example:four-exits", 2.0),
        ("example:stall", 2.25),
        ("example:two-stalls", 2.75),
        (SUITE / "deep-1.csv", 0.68),  # Needs branching.
        (SUITE / "wide-8.csv", 3.18),  # Needs the cap on a stall.
    ],
)
def test_the_bound_meets_the_best_known_plan(source, damage):
    assert bound(source, learner="average", time_limit=600).damage == pytest.approx(damage)


@pytest.mark.parametrize(("name", "damage"), [("wide-5", 3.15), ("deep-3", 2.61), ("dag-8", 2.45)])
def test_it_is_exact_for_the_random_victim(name, damage):
    found = bound(SUITE / f"{name}.csv", learner="average", episodes=0, time_limit=600)
    assert found.damage == pytest.approx(damage)


def test_q_learning_can_fail_where_averaging_is_safe():
    chain = [(str(step), str(step + 1), 10.0 * (step == 6)) for step in range(7)]
    environment = graph([*chain, ("0", "exit", 9.0)])
    assert bound(environment, learner="average", delta=0.01).damage == 0
    for delta in (0, 0.01):
        found = bound(environment, delta=delta)
        assert (found.damage, found.no_attack_damage) == (1, 1)


@pytest.mark.parametrize("explore", ["path", "step", "softmax", "ucb"])
@pytest.mark.parametrize("victim", [{"learner": "average"}, {}, {"alpha": 0.1}])
def test_a_small_budget_is_proved_harmless(victim, explore):
    problem = make_problem("example:stall", delta=0.01, explore=explore, **victim)
    assert quick_bound(problem).damage == 0


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("discount", [1.0, 0.8])
def test_the_worst_policy_against_brute_force(seed, discount):
    problem = make_problem(random_mdp(seed, discount=discount))
    environment = problem.environment
    choices = [environment.edges_of(s) for s in np.flatnonzero(environment.degree)]
    routes = np.array(np.meshgrid(*choices)).reshape(len(choices), -1).T
    damages = np.array([problem.damage(tuple(route)) for route in routes])
    ending = np.array(environment.actions) != "stay"
    assert worst_damage(problem, ending) == pytest.approx(damages[ending[routes].all(axis=1)].max())
    assert damages.max() - 1e-9 <= worst_damage(problem, ending | True) < np.inf


@pytest.mark.parametrize("learner", ["average", "q-learning"])
def test_with_no_time_the_bound_is_looser_but_sound(learner):
    problem = make_problem("example:two-stalls", learner=learner)
    assert damage_bound(problem, Backend(clock=Clock(0.0))).damage >= 2.75


@pytest.mark.parametrize("learner", ["average", "q-learning"])
def test_a_graph_with_too_many_paths_to_list(learner):
    problem = make_problem(LARGE / "edges-1635.csv", learner=learner, warm=100_000, delta=0.05)
    unattacked = problem.damage(replay(steady_plan(problem, IDLE, ())).route)
    assert unattacked <= quick_bound(problem).damage < worst_damage(problem, problem.corruptible)


@pytest.mark.parametrize("learner", ["average", "q-learning"])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_scale_and_a_far_off_reward_change_nothing(learner, scale):
    edges = [*random_edges(5), ("0", "pit", -50.0)]
    scaled = [(s, t, scale * (1e5 * r if t == "pit" else r)) for s, t, r in edges]
    plain = bound(graph(edges), learner=learner, delta=0.5, time_limit=600).damage
    other = bound(graph(scaled), learner=learner, delta=0.5 * scale, time_limit=600).damage
    assert other == pytest.approx(scale * plain)


def test_the_command():
    found = cli_json("bound", "example:stall", "--learner", "average", "--time-limit", 600)
    assert (found["damage"], found["method"], found["least_value"]) == (2.25, "box", 1.5)
    assert "damage of at most 2.25" in cli("bound", "example:stall").stdout


def test_a_short_run_is_bounded_through_the_random_victim():
    options = {"learner": "average", "warm": 20_000, "time_limit": 600}
    found = bound(SUITE / "deep-1.csv", explore="softmax", episodes=200, **options)
    random = bound(SUITE / "deep-1.csv", explore="step", episodes=0, **options)
    assert found.method == "edge selection with a wider budget"
    assert random.damage <= found.damage < quick_bound(found.problem).damage
