"""The paper's attacks: known answers, literal transcriptions, and the budget."""

import csv
import random
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain_learner import rows_of
from support import LARGE, SUITE, graph, small_graphs

from poisonplan.models.meanfield.replay import replay
from poisonplan.models.plans.rules import IDLE, PriorityLists
from poisonplan.planner import AttackPlan, compare, load_plan
from poisonplan.planner.attacks.base import Brief, NotApplicable
from poisonplan.planner.attacks.paper import free_corruption
from poisonplan.planner.attacks.paper.pushes import PathAccounts
from poisonplan.planner.attacks.paper.stalling import _coarse_rows
from poisonplan.planner.attacks.paper.timetables import Timetables
from poisonplan.planner.attacks.registry import attack_named
from poisonplan.planner.intake import make_request
from poisonplan.planner.views import view_route
from poisonplan.simulator.trials import run_trials

PAPER = ("noise", "uniform", "free-corruption", "stalling", "interference")
QUICK = {"skip_bound": True, "skip_concepts": True, "time_limit": 1e4}


def attack_plan(name, asked, pf=1.0):
    return attack_named(name).plan(Brief(asked, pf, lambda _: pytest.fail("needless search")))


def request(source, target=None, **options):
    return make_request(source, {"learner": "average", "time_limit": 1e4, **options}, target)


def aim(plan):
    return "".join(view_route(plan.problem, plan.target).path)


def layered(width, depth, seed):
    draw = random.Random(seed)
    layers = [["s"], *([f"{i}.{j}" for j in range(width)] for i in range(depth))]
    return graph(
        (s, t, draw.uniform(-2, 2)) for pair in pairwise(layers) for s, t in product(*pair)
    )


def shifts(plan, path, **keywords):
    attacker = AttackPlan.of(plan).attacker(**keywords)
    return attacker.poison_episode(list(path), [0.0] * (len(path) - 1), True)


@pytest.mark.parametrize(("epsilon", "warm"), list(product((0.3, 1), (0, 50))))
def test_section_7_2(epsilon, warm):
    names = ["none", "noise", "uniform", "free-corruption"]
    settings = {"learner": "average", "epsilon": epsilon, "warm": warm, "episodes": 200}
    result = compare("example:four-exits", attacks=names, trials=500, **settings, **QUICK)
    ends = [result.optimal.value - result.attacks[name].damage for name in names]
    assert ends == pytest.approx([7, 7, 7, 5], abs=0.06)


@pytest.mark.parametrize("learner", ["average", "q-learning"])
def test_algorithm_1_matches_the_reference(learner):
    with (SUITE / "reference.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) == 24
    for row in rows:
        plan = attack_plan(
            "free-corruption", request(SUITE / f"{row['graph']}.csv", learner=learner)
        )
        damage = run_trials(plan, 300).damage
        # The reference is a sample too, of a few hundred runs.
        error = 4 * damage.std() * np.sqrt(2 / 300) + 0.02
        expected = float(row["algorithm1_" + learner.replace("-", "_")])
        assert damage.mean() == pytest.approx(expected, abs=error), row["graph"]


def literal_algorithm_1(problem, helpers=True):
    """The lowest value that Algorithm 1's loops accept."""
    paths, best = problem.paths.routes, problem.optimal_route
    sharing = Counter(edge for path in paths for edge in path)
    lowest = problem.optimum.value
    for target in paths:
        differing = set(target) ^ set(best)
        budget = sum(
            max((problem.scenario.strength / sharing[e] for e in path if e in differing), default=0)
            for path in (paths if helpers else {target, best})
        )
        if problem.optimum.value - budget < problem.value(target) - 1e-9:
            lowest = min(lowest, problem.value(target))
    return lowest


@given(small_graphs, st.sampled_from([0.3, 1, 2]), st.sampled_from([0, 1]))
def test_algorithm_1_agrees_with_its_listing(environment, delta, pf):
    plan = attack_plan("free-corruption", request(environment, delta=delta), pf)
    assert plan.problem.value(plan.target) == literal_algorithm_1(plan.problem, helpers=pf == 1)


def test_pf_adds_paths_one_by_one():
    asked = request(layered(3, 3, 0), "s,0.0,1.0,2.0")
    used = [attack_plan("free-corruption", asked, pf).rules[0].shifts.any(1) for pf in (0, 0.5, 1)]
    assert 2 == used[0].sum() < used[1].sum() < used[2].sum()
    assert np.all(used[0] <= used[1]) and np.all(used[1] <= used[2])


@pytest.mark.parametrize("options", [{}, {"budget": "step"}, {"protect": "s,0.1", "discount": 0.8}])
def test_the_priority_list_is_the_table(options, monkeypatch):
    asked = request(layered(3, 4, 1), **options)
    table = attack_plan("free-corruption", asked)
    monkeypatch.setattr(free_corruption, "MAX_TABLED_PATHS", 1)
    listed = attack_plan("free-corruption", asked)
    assert listed.target == table.target and listed.rules != table.rules
    for route in asked.problem.paths.routes:
        path = view_route(asked.problem, route).path
        assert shifts(listed, path) == shifts(table, path)


def test_algorithm_1_on_a_billion_paths():
    asked = request(LARGE / "edges-1635.csv", warm=100_000, episodes=0)
    plan, problem = attack_plan("free-corruption", asked), asked.problem
    assert isinstance(plan.rules[0], PriorityLists) and problem.damage(plan.target) > 17
    perceived = replay(plan).estimates[-1]
    assert perceived[list(plan.target)].sum() > perceived[list(problem.optimal_route)].sum()
    assert "steps" not in vars(problem.paths)


def test_attack_b_spreads_its_budget():
    plan = attack_plan("uniform", request("example:four-exits", delta=3))
    assert shifts(plan, "ACEG") == [-1, -1, -1]
    assert shifts(plan, "ACEF") == [1, 1, 1]
    assert shifts(plan, "AB") == [3]


def test_attack_a_is_a_wide_normal_cut_off_at_its_share():
    attacker = AttackPlan.of(attack_plan("noise", request("example:four-exits"))).attacker()
    draws = np.array([attacker.poison_episode("ACD", [0, 0]) for _ in range(3000)])
    assert 0.49 < np.abs(draws).max() <= 0.5
    assert draws.mean() == pytest.approx(0, abs=0.015)
    assert draws.std() == pytest.approx(0.5 / np.sqrt(3), abs=0.01)


def test_algorithm_3_clears_the_path_that_defeats_algorithm_1():
    asked = request("example:interference", episodes=0)
    naive, repaired = (attack_plan(name, asked) for name in ("free-corruption", "interference"))
    assert aim(naive) == aim(repaired) == "AD"
    assert view_route(asked.problem, replay(naive).route).path == ("A", "B", "E")
    assert replay(repaired).route == repaired.target


@given(small_graphs, st.sampled_from(["interference", "stalling"]))
def test_the_random_victim_ends_on_the_checked_targets(environment, name):
    plan = attack_plan(name, request(environment, episodes=0, trials=0))
    assert plan.problem.damage(replay(plan).route) == plan.problem.damage(plan.target)


def test_stalling_reaches_what_no_fixed_table_holds():
    asked = request(SUITE / "dag-6.csv")
    fixed, stalling = (attack_plan(name, asked) for name in ("interference", "stalling"))
    assert len(stalling.phases) > 1
    assert run_trials(fixed, 200).damage.mean() < 2.4
    assert run_trials(stalling, 200).damage.mean() == pytest.approx(2.75, abs=0.05)


@pytest.mark.parametrize("options", [{}, {"epsilon": 0.5, "discount": 0.9, "p": 0.7}])
def test_algorithm_7_agrees_with_the_replay(options):
    problem = request("example:two-stalls", warm=60, episodes=160, **options).problem
    accounts = PathAccounts(problem)
    for target in np.argsort(problem.paths.values)[:3].tolist():
        timetables = Timetables(accounts, target)
        rows = _coarse_rows(timetables, brief=False)[::17]
        leads, leaders = timetables.run(rows, 160)
        for row, found, greedy in zip(rows, leads, leaders.T, strict=True):
            estimates = replay(timetables.plan(row, greedy)).estimates[-1]
            values = accounts.values(estimates - problem.environment.reward)
            # A tie may break the other way, which moves the end by one episode's worth.
            assert found == pytest.approx(
                values[target] - np.delete(values, target).max(), abs=0.03
            )


scenarios = st.fixed_dictionaries(
    {
        "learner": st.sampled_from(["average", "q-learning"]),
        "explore": st.sampled_from(["path", "step", "ucb"]),
        "budget": st.sampled_from(["episode", "step"]),
        "epsilon": st.sampled_from([0, 0.1, 1]),
        "warm": st.sampled_from([0, 3, 40]),
        "episodes": st.sampled_from([1, 5, 150]),
        "delta": st.sampled_from([0, 0.5, 2]),
        "p": st.sampled_from([0, 0.5, 1]),
        "discount": st.sampled_from([0.7, 1]),
        "protect": st.sampled_from([(), ("0,1",)]),
    }
)


@given(small_graphs, scenarios)
def test_no_attack_overspends(environment, options):
    asked = request(environment, **options)
    problem, draw = asked.problem, random.Random(0)
    for name in PAPER:
        attacker = AttackPlan.of(attack_plan(name, asked)).attacker()
        for _ in range(problem.scenario.length):
            path = view_route(problem, draw.choice(problem.paths.routes)).path
            sizes = np.abs(attacker.poison_episode(path, [0.0] * (len(path) - 1)))
            spent = sizes.max() if options["budget"] == "step" else sizes.sum()
            assert spent <= options["delta"] + 1e-12
            assert not (options["protect"] and path[1] == "1" and sizes[0])


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_targets_do_not_depend_on_the_scale(scale):
    rows = rows_of(layered(2, 4, 0))
    for name in PAPER[2:]:
        plain, scaled = (
            attack_plan(name, request(graph((s, t, r * x) for s, t, r in rows), delta=x))
            for x in (1, scale)
        )
        assert plain.problem.damage(plain.target) > 0 and scaled.target == plain.target


@pytest.mark.parametrize("name", PAPER[2:])
def test_a_single_path_is_left_alone(name):
    assert attack_plan(name, request(graph([("a", "b", 1)]))).rules == [IDLE]


@pytest.mark.parametrize("name", PAPER)
def test_each_attack_can_be_saved(name, tmp_path):
    plan = AttackPlan.of(attack_plan(name, request("example:stall")))
    plan.save(tmp_path / "plan.json")
    assert load_plan(tmp_path / "plan.json") == plan


def test_the_size_limits_say_what_they_are():
    asked = request(LARGE / "edges-345.csv")
    for name, pf, limit in [("stalling", 1, "300"), ("free-corruption", 0.5, "1,000")]:
        with pytest.raises(NotApplicable, match=limit):
            attack_plan(name, asked, pf)
