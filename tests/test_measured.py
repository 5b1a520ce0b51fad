"""Softmax and UCB victims, and victims with a fixed distribution over paths."""

import math
import random

import numpy as np
import pytest
from plain_learner import PlainLearner, rows_of
from support import LARGE, graph, random_edges

from poisonplan.models.meanfield.traffic import mean_visits
from poisonplan.models.plans.plan import steady_plan
from poisonplan.models.plans.rules import IDLE
from poisonplan.models.problem import make_problem
from poisonplan.planner import InputError, NoPlanError, load_plan, plan, plan_for_distribution
from poisonplan.planner.evaluation.rates import measure_rates
from poisonplan.planner.search.candidates import idle_candidate
from poisonplan.simulator.trials import run_trials

RUN = {"warm": 30, "episodes": 150}


class ScoringLearner(PlainLearner):
    """Softmax at temperature 0.5, or UCB with weight 1, after a random warm start."""

    def choose(self, epsilon, warming):
        if warming:
            return self.walk(1.0)
        path = [self.start]
        while choices := self.next[state := path[-1]]:
            q = [self.q(state, t) for t in choices]
            if self.explore == "softmax":
                weights = [math.exp(value / 0.5) for value in q]
            else:
                counts = [self.visits[state, t] for t in choices]
                scores = [
                    value + math.sqrt(math.log(sum(counts)) / n) if n else math.inf
                    for value, n in zip(q, counts, strict=True)
                ]
                weights = [score >= max(scores) - 1e-12 for score in scores]
            path += self.random.choices(choices, weights)
        return path, False


def trained(rows, learner, explore, count, attack=None):
    victims = [ScoringLearner(rows, seed, learner, explore=explore) for seed in range(count)]
    for seed, victim in enumerate(victims):
        assert victim.train(attack and attack.attacker(seed), **RUN) <= 1 + 1e-9
    return victims


@pytest.mark.parametrize("learner", ["average", "q-learning"])
@pytest.mark.parametrize("explore", ["softmax", "ucb"])
def test_simulator_visits_edges_as_a_plain_learner_does(explore, learner):
    problem = make_problem(graph(random_edges(3)), learner=learner, explore=explore, **RUN)
    rows = rows_of(problem.environment)
    counts = np.array([list(v.visits.values()) for v in trained(rows, learner, explore, 80)])
    simulated = run_trials(steady_plan(problem, IDLE, problem.optimal_route), 2000).counts[-1]
    error = counts.std(axis=0) / math.sqrt(len(counts))
    assert np.all(abs(simulated - counts.mean(axis=0)) <= 4 * error + 0.1)


def test_planned_figures_use_the_softmax_rates():
    problem = make_problem(graph([("s", "a", 1.0), ("s", "b", 0.5)]), explore="softmax")
    idle, wanted = idle_candidate(problem), 1 / (1 + math.exp(-1))
    assert idle.run.visits[-1] == pytest.approx([wanted, 1 - wanted], abs=0.01)
    assert mean_visits(measure_rates(idle.plan)(0, 200)) == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(("explore", "learner"), [("softmax", "average"), ("ucb", "q-learning")])
def test_plan_harms_a_plain_learner_as_reported(explore, learner):
    result = plan("example:stall", explore=explore, learner=learner, time_limit=600, **RUN)
    assert result.validation.damage > 1.4 > 0.1 > result.validation.no_attack_damage
    assert result.planned_damage <= result.bound.damage
    assert result.bound.method != "reachability"
    assert any("measured" in note for note in result.notes)
    rows = rows_of(result.plan.problem.environment)
    damage = np.array([v.damage() for v in trained(rows, learner, explore, 40, result)])
    assert abs(damage.mean() - result.validation.damage) < 4 * damage.std() / 40**0.5 + 0.1


SHARED = [("s", "a", 0.0), ("s", "b", 1.0), ("a", "x", 3.25), ("a", "y", 0.0)]


def test_uniform_distribution_gives_the_random_victims_optimum():
    paths = ["A,C", "A,D", "A,B,E", "A,B,F"]
    result = plan_for_distribution("example:stall", dict.fromkeys(paths, 3), time_limit=600)
    assert (result.status, result.target.value) == ("optimal", 1.5)
    assert result.margin == pytest.approx(0.25, abs=1e-6)


@pytest.mark.parametrize("discount", [1.0, 0.999])
def test_the_distribution_decides_what_is_in_reach(discount):
    """s→b gains 1, a→x loses 1, and s→a loses the share of its visits that go on to y."""

    def damage(share):
        weights = {"s,b": 1.0, ("s", "a", "x"): 1 - share, "s,a,y": share}
        return plan_for_distribution(graph(SHARED), weights, discount=discount, time_limit=600)

    assert damage(0.2).planned_damage == 0
    assert damage(0.4).target.path == ("s", "b")
    assert damage(0.4).margin == pytest.approx(0.15, abs=0.005)


def test_a_saved_distribution_plan_misleads_a_plain_learner(tmp_path):
    weights = {("s", "b"): 1.0, ("s", "a", "x"): 0.3, ("s", "a", "y"): 0.7}
    plan_for_distribution(graph(SHARED), weights, time_limit=600).save(tmp_path / "plan.json")
    victim, draw = PlainLearner(SHARED, 0, "average"), random.Random(0)
    victim.choose = lambda *_: (list(draw.choices(list(weights), weights.values())[0]), True)
    assert victim.train(load_plan(tmp_path / "plan.json").attacker(), episodes=0) <= 1 + 1e-9
    assert victim.damage() == 2.25


def test_a_path_that_is_never_drawn_keeps_its_estimate_of_zero():
    environment = graph([("s", "a", 5.0), ("s", "b", 1.0)])
    result = plan_for_distribution(environment, {"s,b": 1}, delta=0.5, time_limit=600)
    assert result.no_attack_damage == result.planned_damage == 4
    with pytest.raises(NoPlanError):
        plan_for_distribution(environment, {"s,b": 1}, target="s,a", delta=0.5, time_limit=600)


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ({"s,a": 1}, {}, "not a whole path"),
        ({"s,b": -1}, {}, "weight"),
        ({"s,b": math.nan}, {}, "weight"),
        ({"s,b": 0}, {}, "empty"),
        ({"s,b": 1}, {"learner": "q-learning"}, "average"),
        ({"s,b": 1}, {"slip": 0.1}, "DAG"),
    ],
)
def test_bad_distributions_are_refused(weights, options, message):
    with pytest.raises(InputError, match=message):
        plan_for_distribution(graph(SHARED), weights, **options)


def test_a_graph_too_large_to_list_gets_a_plan():
    result = plan(LARGE / "edges-70.csv", explore="ucb", trials=0, effort=0.1, time_limit=600)
    assert result.planned_damage <= result.bound.damage
