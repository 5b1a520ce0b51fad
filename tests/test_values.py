"""Exact values where there are loops."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import graph

from poisonplan.models import InputError, Transition, build_environment
from poisonplan.models.greedy import leads_of
from poisonplan.models.problem import make_problem
from poisonplan.models.values import policy_value, solve, start_values


def random_mdp(seed, discount, rewards=(-2, -1, 0, 0), states=4):
    """Two actions a state, with loops and chance. Only an edge that ends can pay."""
    draw, rows = random.Random(seed), []
    for state, action in itertools.product(range(states), "ab"):
        targets = draw.sample(range(states + 1), draw.randint(1, 2))
        if action == "a":
            targets = list({*targets, state + 1})
        reward = draw.choice(rewards)
        rows += [
            Transition(
                str(state),
                action,
                str(target),
                draw.randint(-6, 3) if target == states else reward,
                1 / len(targets),
            )
            for target in targets
        ]
    return build_environment(rows, "0", discount)


def all_policies(environment):
    choices = (environment.edges_of(state) or [-1] for state in range(environment.n_states))
    return map(np.array, itertools.product(*choices))


@given(st.integers(0, 10**6), st.sampled_from([0.5, 0.9, 0.999999, 1.0]))
def test_the_optimum_is_the_best_of_all_policies(seed, discount):
    environment = random_mdp(seed, discount)
    best = max(policy_value(environment, policy) for policy in all_policies(environment))
    optimum = solve(environment)
    assert optimum.value == pytest.approx(best, abs=1e-7)
    assert policy_value(environment, optimum.policy) == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize(
    ("edges", "value"),
    [
        ([("s", "s", 0), ("s", "t", 2)], 2),
        ([("s", "s", 0), ("s", "t", -2)], 0),
        ([("s", "s", -1), ("s", "t", -5)], -5),
        ([("s", "s", 0), ("s", "a", 1), ("a", "t", -2), ("s", "t", 0.5)], 0.5),
        ([("s", "a", 1), ("a", "s", -1), ("s", "t", 0.3)], 0.3),
        ([("s", "pit", 9), ("pit", "pit", -1), ("s", "t", 1)], 1),
    ],
)
def test_undiscounted_loops_that_do_not_pay_have_values(edges, value):
    assert solve(graph(edges, start="s")).value == pytest.approx(value)


def test_an_undiscounted_loop_that_pays_is_refused_with_the_remedy():
    edges = [("s", "a", 2), ("a", "s", -1), ("s", "t", 5)]
    with pytest.raises(InputError, match=r"pays for ever.*discount"):
        solve(graph(edges, start="s"))
    assert solve(graph(edges, start="s", discount=0.9)).value == pytest.approx(1.1 / 0.19)


@pytest.mark.parametrize("length", [3, 200])
@pytest.mark.parametrize("stay", [0.0, 0.5])
def test_a_policy_that_circles_is_charged_up_to_the_step_limit(length, stay):
    ring = [
        Transition(str(s), "on", str(target), -2.0, chance)
        for s in range(length)
        for target, chance in (((s + 1) % length, 1 - stay), (s, stay))
    ]
    environment = build_environment([*ring, Transition("0", "off", "end", 0)], "0", step_limit=37)
    circling = np.where(environment.degree > 0, environment.first_edge[:-1], -1)
    assert policy_value(environment, circling) == pytest.approx(-74)


def test_leads_compare_each_edge_with_its_best_rival():
    environment = graph([("s", "a", 3), ("s", "b", 2), ("s", "c", 0), ("a", "t", 0)])
    assert leads_of(environment, environment.reward).tolist() == [1, -1, -3, np.inf]


def test_policies_that_are_valued_at_once_have_their_own_values():
    environment, draw = make_problem("example:grid").environment, np.random.default_rng(0)
    offsets = (draw.random((20, environment.n_states)) * environment.degree).astype(int)
    policies = np.where(environment.degree > 0, environment.first_edge[:-1] + offsets, -1)
    alone = [policy_value(environment, policy) for policy in policies]
    assert start_values(environment, policies) == pytest.approx(alone, abs=1e-12)
