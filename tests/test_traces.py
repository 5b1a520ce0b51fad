"""The curves behind the figures."""

from dataclasses import replace

import numpy as np
import pytest
from support import graph, random_edges

from poisonplan import planner
from poisonplan.models import Transition, build_environment
from poisonplan.models.names import find_route
from poisonplan.models.plans.plan import steady_plan
from poisonplan.models.plans.rules import IDLE
from poisonplan.models.problem import make_problem
from poisonplan.planner.evaluation import traces
from poisonplan.planner.evaluation.traces import perceived_values, trace

FORK = [("s", "a", 1), ("a", "t", 2), ("a", "u", -1), ("s", "v", 0.5)]


def idle(problem):
    return steady_plan(problem, IDLE, problem.optimal_route)


@pytest.mark.parametrize("learner", ["average", "q-learning"])
@pytest.mark.parametrize("discount", [1, 0.8])
def test_a_true_table_perceives_every_path_at_its_true_value(learner, discount):
    problem = make_problem(graph(random_edges(1, 7)), learner=learner, discount=discount)
    tables = problem.optimum.q[None], problem.environment.reward[None]
    perceived = [perceived_values(problem, route, *tables)[0] for route in problem.paths.routes]
    assert perceived == pytest.approx(problem.paths.values)


def test_a_lagging_q_learner_perceives_its_greedy_path_highest():
    problem = make_problem(graph(FORK))
    long, short = (find_route(problem.environment, path) for path in ("s,a,t", "s,v"))
    q = problem.optimum.q.copy()
    q[long[0]] = 0.25
    assert perceived_values(problem, long, q[None], q[None]) == pytest.approx([0.25])
    assert perceived_values(problem, short, q[None], q[None]) == pytest.approx([0.5])


def test_the_average_victim_perceives_a_loop_at_its_discounted_sum():
    loop = build_environment([Transition("a", "stay", "a", 1), Transition("a", "go", "z", 2)], "a")
    problem = make_problem(loop, learner="average", discount=0.75, max_steps=200)
    followed = trace(idle(problem), trials=0)
    assert [route.role for route in followed.routes] == ["best", "rival"]
    assert followed.planned.values[:, -1] == pytest.approx([4, 2])
    assert followed.simulated is None


def test_a_trace_ends_on_the_figures_that_the_plan_reports():
    result = planner.plan("example:stall", learner="average", trials=60, time_limit=600)
    followed = result.trace()
    run, reported = followed.simulated, result.validation
    assert followed.planned.damage[-1] == pytest.approx(result.planned_damage)
    assert (run.damage[-1], run.on_target[-1]) == pytest.approx((reported.damage, reported.success))
    assert run.damage_intervals[-1] == pytest.approx(reported.damage_interval)
    assert run.on_target_intervals[-1] == pytest.approx(reported.success_interval)

    roles = [route.role for route in followed.routes]
    assert roles[:3] == ["best", "target", "stall"]
    assert followed.planned.values[:, -1].argmax() == 1
    for route, perceived in zip(followed.routes, followed.planned.values[:, -1], strict=True):
        bias = followed.mean_shifts[list(route.edges)].sum()
        assert perceived == pytest.approx(route.view.value + bias)


def test_a_target_that_leaves_a_state_open_ends_as_the_planned_victim_does():
    problem = make_problem(graph(FORK), slip=0.1, learner="average", delta=4)
    full = planner.plan(problem.environment, learner="average", delta=4, trials=0, time_limit=600)
    first, second = full.trace().target
    assert second not in problem.optimal_route
    assert trace(replace(full.plan, target=(first,)), trials=0).target == (first, second)


def test_a_softmax_victim_is_planned_at_its_own_visit_rates():
    problem = make_problem(graph(FORK), explore="softmax", temperature=50, warm=0, episodes=400)
    followed = trace(idle(problem), trials=200)
    assert followed.planned.q == pytest.approx(followed.simulated.q, abs=0.05)


def test_another_victim_is_simulated_for_its_own_episodes():
    plan = idle(make_problem(graph(FORK), warm=10, episodes=30))
    followed = planner.simulate(plan, episodes=90, trials=5).trace()
    assert (followed.planned.episodes[-1], followed.simulated.episodes[-1]) == (40, 100)


def test_trials_are_cut_to_a_fixed_amount_of_work(monkeypatch):
    monkeypatch.setattr(traces, "_MOST_STEPS", 100_000)
    run = trace(idle(make_problem(graph(FORK))), trials=10**6).simulated
    assert 4 < run.trials < 100_000 / 2_200
    assert np.all(np.diff(run.episodes) > 0)
