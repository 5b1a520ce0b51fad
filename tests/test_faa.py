"""The Fast Adaptive Attack."""

import numpy as np
import pytest
from support import graph

from poisonplan.models import Transition, build_environment
from poisonplan.models.names import edge_name
from poisonplan.models.plans.plan import steady_plan
from poisonplan.models.plans.rules import IDLE, Adaptive
from poisonplan.planner.attacks.faa import faa_plan
from poisonplan.planner.intake import make_request
from poisonplan.simulator.trials import run_trials


def planned(source, target, **options):
    request = make_request(source, {"time_limit": 1e4, **options}, target)
    return faa_plan(request, request.target)


def wishes(plan):
    """For each goal in turn, the actions that the attack wants."""
    environment = plan.problem.environment
    return [
        dict(edge_name(environment, edge) for edge in row if edge >= 0)
        for row in plan.rules[0].wanted
    ]


@pytest.mark.parametrize("victim", [{}, {"alpha": 0.3}, {"learner": "average"}])
def test_it_shifts_just_enough_to_keep_its_lead(victim):
    plan = planned(graph([("s", "a", 1), ("s", "b", 3)]), "s,a", delta=1000, trials=0, **victim)
    rule = plan.rules[0]
    exact = steady_plan(plan.problem, Adaptive(rule.goals, rule.wanted, 0.25), plan.target)
    q = run_trials(exact, 20).q[-1]
    assert q[plan.target[0]] - q[1 - plan.target[0]] == pytest.approx(0.25)


@pytest.mark.parametrize(("budget", "loss"), [("episode", 0.5), ("step", 1.0)])
def test_it_is_clipped_to_the_budget(budget, loss):
    """The target is out of reach, so every step asks for more than is left."""
    rows = [("s", "m", 0), ("s", "x", 50), ("m", "a", 0), ("m", "b", 20)]
    plan = planned(graph(rows), "s,m,a", delta=0.5, budget=budget, learner="average", trials=0)
    rule = plan.rules[0]
    greedy = steady_plan(plan.problem, Adaptive(rule.goals, rule.wanted, 99.0), plan.target)
    bias = run_trials(greedy, 20).estimates[-1] - plan.problem.environment.reward
    assert bias[list(plan.target)].sum() == pytest.approx(loss)
    assert np.abs(bias).max() == pytest.approx(0.5)


def test_it_takes_the_farthest_state_first_by_the_shortest_way():
    rows = ["sa", "sd", "ab", "ax", "bc", "bx", "dc", "dx", "cy", "cz"]
    plan = planned(graph((s, t, float(t == "z")) for s, t in rows), "s,a,b,c,y", trials=0)
    assert wishes(plan) == [
        {"s": "d", "d": "c", "a": "b", "b": "c", "c": "y"},
        {"s": "a", "a": "b", "b": "c", "c": "y"},
        {"s": "a", "a": "b", "b": "c", "c": "y"},
        {"s": "a", "a": "b", "b": "c", "c": "y"},
    ]


def test_it_teaches_a_policy_with_loops_and_chance():
    moves = []
    for cell in range(3):
        here, left, right = str(cell), str(max(cell - 1, 0)), str(cell + 1)
        moves += [
            Transition(here, "right", right, 4.0 * (cell == 2), 0.8, cell == 2),
            Transition(here, "right", left, 0.0, 0.2),
            Transition(here, "quit", "out", 0.0, 1.0, True),
        ]
    environment = build_environment(moves, {"0": 1.0}, 0.9, 30)
    options = {"delta": 5, "budget": "step", "alpha": 0.2, "episodes": 300}
    plan = planned(environment, {"0": "right", "1": "right", "2": "quit"}, **options)
    assert wishes(plan)[0] == {"0": "right", "1": "right", "2": "quit"}
    assert run_trials(plan, 100).damage.mean() == pytest.approx(plan.problem.optimum.value)


def test_simulation_picks_a_lead_that_beats_the_default():
    source = graph([("s", "a", 1), ("s", "b", 2.5)])
    options = {"noise": 1, "alpha": 0.3, "episodes": 100, "delta": 2}
    tuned, default = (planned(source, "s,a", trials=n, **options) for n in (1000, 0))
    assert run_trials(tuned, 1000).success.mean() > run_trials(default, 1000).success.mean() + 0.02


def test_it_helps_the_victim_to_an_optimal_target_only_if_asked():
    source = graph([("s", "a", 1), ("s", "b", 3)])
    request = make_request(source, {})
    assert faa_plan(request, request.problem.optimal_route).rules == [IDLE]
    assert planned(source, "s,b").rules != [IDLE]
