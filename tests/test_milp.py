"""The phase-scheduling MILP."""

import itertools

import pytest
from support import LARGE, SUITE, graph, random_edges

from poisonplan.models import InputError, Transition, build_environment
from poisonplan.models.clock import Clock
from poisonplan.models.problem import make_problem
from poisonplan.planner import plan
from poisonplan.planner.intake import make_request
from poisonplan.planner.search.candidates import idle_candidate
from poisonplan.planner.search.findings import Findings
from poisonplan.planner.search.routes.milp import beside
from poisonplan.solvers.backend import Backend
from poisonplan.solvers.bounds.box import leading_edges
from poisonplan.solvers.bounds.tightest import Bound, random_victim_bound
from poisonplan.solvers.programs.phase_milp import PhaseProgram

PLANNED = {"learner": "average", "trials": 0, "time_limit": 600}


def by_milp(source, **options):
    return plan(source, **{**PLANNED, "method": "milp", **options})


def lowest(problem, blocks, margin, backend=None):
    program = PhaseProgram(problem, blocks, leading_edges(problem), len(blocks))
    return program.lowest(margin, backend or Backend(), (0.0, 1e3), (), 10**6)


@pytest.mark.parametrize(
    ("name", "most", "value", "phases"),
    [
        ("stall", 1, 2.25, 1),
        ("stall", None, 1.5, 2),
        ("two-stalls", 1, 0.75, 1),
        ("two-stalls", 2, -0.25, 2),
        ("two-stalls", None, -0.75, 3),
    ],
)
def test_known_answers_with_a_closed_gap(name, most, value, phases):
    result = by_milp(f"example:{name}", max_phases=most)
    assert (result.target.value, len(result.phases), result.source) == (value, phases, "milp")
    assert (result.grid.gap, result.grid.bound) == (0, result.planned_damage)
    assert sum(result.grid.blocks) == 2000
    assert result.status in ("optimal", "grid-optimal")


def test_a_victim_that_no_milp_models_gets_the_schedule_but_no_proof():
    result = by_milp("example:stall", sight="step", max_phases=1)
    assert result.planned_damage > 0 and result.grid is None


def test_real_q_learners_follow_the_milps_plan():
    result = by_milp("example:stall", learner="q-learning", trials=300)
    assert (result.target.value, result.grid.gap) == (1.5, 0)
    assert result.validation.success >= 0.95


def test_a_target_is_honoured():
    assert by_milp("example:stall", target="A,B,E").target.path == ("A", "B", "E")


def test_a_far_off_reward_and_a_small_scale_change_nothing():
    rows = make_problem("example:stall").environment.transitions()
    edges = [(t.state, t.target, 1e-6 * t.reward) for t in rows] + [("A", "Z", -1e4)]
    result = by_milp(graph(edges), delta=1e-6, margin=1e-8)
    assert result.target.path == ("A", "B", "F")


@pytest.mark.parametrize(("seed", "discount"), list(itertools.product(range(3), (1.0, 0.8))))
def test_with_no_greedy_episode_it_is_the_random_victims_optimum(seed, discount):
    problem = make_problem(
        graph(random_edges(seed)), learner="average", episodes=0, discount=discount
    )
    found = problem.damage(lowest(problem, (0,), 0.0).phases[-1].route)
    assert found == pytest.approx(random_victim_bound(problem, Backend()))


def test_with_no_time_there_is_no_schedule():
    problem = make_problem(SUITE / "dag-5.csv", learner="average")
    found = lowest(problem, (1000, 1000), 0.01, Backend(clock=Clock(0.0)))
    assert (found.phases, found.bound, found.closed) == ((), None, False)


def test_beside_the_search_it_returns_only_what_is_better():
    request = make_request("example:stall", PLANNED)
    known = Findings([idle_candidate(request.problem)], bound=Bound(2.25, "box"))
    beside(request, known)
    assert known.reached == 2.25
    found = list(known.candidates)
    beside(request, known)
    assert known.candidates == found


def test_what_it_cannot_take_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr("poisonplan.planner.search.answer.certificate_for", pytest.fail)
    chance = [Transition("s", "a", "t", 1.0, 0.5), Transition("s", "a", "u", 0.0, 0.5)]
    with pytest.raises(InputError, match='method="auto"'):
        by_milp(build_environment([*chance, Transition("s", "b", "t", 0.0)]))
    with pytest.raises(InputError, match="2,000 edges"):
        by_milp(LARGE / "edges-9528.csv")


def test_the_phase_milp_keeps_a_total():
    """To swap two paths that lie 1 apart takes a bias of 1 between them, on 100 visits each."""
    fork = graph([("s", "a", 1), ("s", "b", 0)])
    grids = [by_milp(fork, episodes=2, total=total).grid for total in (90, 115)]
    assert [(grid.damage, grid.bound) for grid in grids] == [(0, 0), (1, 1)]
