"""Proofs against Q-learning: no replayed plan within the class is ever ruled out."""

import itertools
import math

import numpy as np
import pytest
from support import SUITE, cli, graph, random_edges, rule_with_signs

from poisonplan.models.clock import Clock, Work
from poisonplan.models.errors import InputError, NoPlanError, SolverError
from poisonplan.models.greedy import greedy_policy, leads_of
from poisonplan.models.meanfield.course import Course, Stretch
from poisonplan.models.meanfield.grid import blind_episodes, make_grid
from poisonplan.models.meanfield.replay import replay
from poisonplan.models.plans.plan import Block, Phase, Plan
from poisonplan.models.problem import make_problem
from poisonplan.planner import bound, compare, plan
from poisonplan.solvers.backend import Backend, Status
from poisonplan.solvers.bounds.schedule_tree import (
    ALLOWANCES,
    Schedule,
    ScheduleTree,
    switch_times,
)
from poisonplan.solvers.bounds.tightest import quick_bound
from poisonplan.solvers.programs.lead_milp import LeadProgram, Verdict
from poisonplan.solvers.programs.schedule_lp import fit_schedule

MILP = {"method": "milp", "trials": 0, "time_limit": 600}
SHORT = {"warm": 60, "episodes": 200}
SETTINGS = [
    {},
    {"alpha": 0.1},
    {"explore": "step"},
    {"explore": "step", "alpha": 0.3, "sight": "step"},
    {"sight": "step", "discount": 0.8},
    {"budget": "step", "delta": 0.4},
    {"warm": 0, "epsilon": 0.5, "epsilon_final": 0.1},
    {"protect": ("0,1",), "p": 0.5, "delta": 3.0},
    {"episodes": 0},
    {"episodes": 0, "alpha": 0.1, "explore": "step"},
    {"total": 60.0},
    {"delta": 0.1},
]


def small_problem(seed, settings):
    """Its rewards are not round, so that no run hovers at a tie."""
    draw = np.random.default_rng(seed)
    edges = [(s, t, r / 2 + draw.normal(0, 0.05)) for s, t, r in random_edges(seed, 5, 0.9)]
    return make_problem(graph(edges), **{**SHORT, **settings})


def random_plan(problem, draw):
    """Two blocks, each of which spends all that it has."""
    blocks, length = [], problem.scenario.length
    for episodes in np.diff([0, draw.integers(1, length), length]).tolist():
        signs = draw.choice([-1.0, 1.0], problem.environment.n_edges) * problem.corruptible
        rule = rule_with_signs(problem, signs, draw)
        blocks.append(Block(episodes, rule, rule))
    return Plan(problem, problem.optimal_route, (), tuple(blocks))


def fitted_plan(problem, draw):
    """The LP's plan for a random target, on blocks far shorter than the proof's."""
    routes = sorted(problem.paths.routes, key=problem.damage)[:4]
    phases = [Phase(routes[draw.integers(len(routes))], problem.scenario.episodes)]
    cuts = [*range(1, 20), *range(20, problem.scenario.length, 8)]
    return fit_schedule(make_grid(problem, phases, cuts=cuts), Backend()).plan


def followed(attack):
    """The schedule that the replay keeps to, and its final lead in units of B."""
    problem, environment = attack.problem, attack.problem.environment
    episodes = np.arange(blind_episodes(problem), problem.scenario.length + 1)
    run, stretches = replay(attack, episodes), []
    for episode, q in zip(episodes[:-1].tolist(), run.q_at(episodes), strict=False):
        policy = greedy_policy(environment, q)
        edges = tuple(policy[policy >= 0].tolist())
        edges = environment.route(policy) if problem.scenario.explore == "path" else edges
        if not stretches or stretches[-1].edges != edges:
            stretches.append(Stretch(episode, edges))
    lead = leads_of(environment, run.q[-1])[list(run.route)].min() / problem.unit
    return Schedule(tuple(stretches), run.route), float(lead)


def ask(problem, schedule, lead, level=0, backend=None):
    end = problem.scenario.length
    course = Course(problem, schedule.prefix, (end,), level)
    program = LeadProgram(course, ALLOWANCES[level], backend or Backend(), Work(math.inf))
    return program.ask(end, schedule.target, lead, 30).verdict


@pytest.mark.parametrize(("seed", "settings"), list(enumerate(SETTINGS)))
def test_no_replayed_run_is_ruled_out_on_any_blocks(seed, settings):
    problem, draw, checked = small_problem(seed, settings), np.random.default_rng(seed), 0
    for make in (fitted_plan, fitted_plan, random_plan, random_plan, random_plan):
        schedule, lead = followed(make(problem, draw))
        if len(schedule.prefix) <= 4:
            level, checked = checked % 3, checked + 1
            assert ask(problem, schedule, lead, level) is not Verdict.IMPOSSIBLE
    assert checked


@pytest.mark.parametrize("seed", range(2))
def test_the_pruning_keeps_every_schedule_that_a_plan_follows(seed):
    problem, checked = small_problem(seed, {}), 0
    tree = ScheduleTree(problem, 0.0, Backend(), Work(math.inf))
    routes, times = sorted(problem.paths.routes, key=problem.damage)[:4], switch_times(problem)
    for (stall, target), time in zip(itertools.permutations(routes, 2), itertools.cycle(times[2:])):
        before = time - problem.scenario.warm
        phases = [Phase(stall, before), Phase(target, problem.scenario.episodes - before)]
        schedule, _ = followed(fit_schedule(make_grid(problem, phases), Backend()).plan)
        if {stretch.begin for stretch in schedule.prefix[1:]} <= set(times):
            count = len(schedule.phases(problem))
            if count <= 2:
                assert schedule in tree.schedules(schedule.target, count)
                checked += 1
    assert checked


@pytest.mark.parametrize(("seed", "alpha"), list(itertools.product(range(3), (0.0, 0.1))))
def test_no_plan_beats_the_random_victims_bound_and_the_milp_meets_it(seed, alpha):
    problem = small_problem(seed, {"episodes": 0, "alpha": alpha})
    options = {"warm": 60, "episodes": 0, "alpha": alpha}
    found, draw = plan(problem.environment, **MILP, **options), np.random.default_rng(seed)
    assert (found.status, found.grid.gap) == ("optimal", 0)
    searched = plan(problem.environment, trials=0, effort=0.3, **options)
    assert searched.planned_damage <= found.grid.bound
    most = bound(problem.environment, max_phases=1, **options).grid.bound
    assert all(
        problem.damage(replay(random_plan(problem, draw)).route) <= most + 1e-9 for _ in range(30)
    )


def test_a_lead_beyond_the_budget_is_ruled_out():
    problem = make_problem(graph([("s", "a", 1.0), ("s", "b", 0.0)]), episodes=0)
    worse = Schedule((), (1,))
    assert ask(problem, worse, 0.99) is Verdict.POSSIBLE
    assert ask(problem, worse, 1.2) is Verdict.IMPOSSIBLE


@pytest.mark.parametrize(("most", "damage"), [(1, 2.36), (2, 2.89)])
def test_it_finds_and_proves_the_best_schedule(most, damage):
    result = plan(SUITE / "wide-4.csv", **MILP, max_phases=most)
    assert (result.planned_damage, len(result.phases), result.source) == (damage, most, "milp")
    assert (result.grid.gap, result.grid.max_phases) == (0, most)
    assert len(result.grid.blocks) >= 9 and sum(result.grid.blocks) == 2000
    assert {stage.name for stage in result.stages} <= {"bound", "milp", "race"}


def test_more_phases_never_lower_the_bound():
    found = [bound("example:interference", max_phases=most, **SHORT).grid for most in (1, 2, 3)]
    assert [(grid.max_phases, grid.gap) for grid in found] == [(1, 0), (2, 0), (3, 0)]
    assert found[0].bound <= found[1].bound <= found[2].bound


def test_spare_time_proves_the_default_plan_unless_the_effort_is_low():
    result = plan(SUITE / "deep-7.csv", trials=0, time_limit=600)
    assert result.status == "grid-optimal"
    assert result.grid.bound == result.planned_damage < result.bound.damage
    assert plan(SUITE / "deep-7.csv", trials=0, effort=0.3).grid is None


@pytest.mark.parametrize("ending", [Status.INFEASIBLE, Status.EMPTY, SolverError("failed")])
def test_a_solver_that_fails_or_lies_proves_nothing(monkeypatch, ending):
    problem = make_problem("example:stall", episodes=0)
    schedule = Schedule((), plan("example:stall", **MILP, episodes=0).plan.target)

    def run(self, highs):
        if isinstance(ending, Exception):
            raise ending
        return ending

    monkeypatch.setattr(Backend, "run", run)
    assert ask(problem, schedule, 0.0) is Verdict.OPEN


def test_with_no_time_or_no_work_nothing_is_listed_as_complete():
    problem = make_problem("example:stall")
    for clock, work in ((Clock(0.0), math.inf), (Clock(), 0.0)):
        tree = ScheduleTree(problem, 0.0, Backend(clock=clock), Work(work))
        assert not list(tree.schedules(problem.optimal_route, 1)) and not tree.goes_on
    stopped = plan("example:stall", **{**MILP, "time_limit": 1e-6}, max_phases=2)
    assert stopped.status == "time-limit" and stopped.grid.bound >= 2.25


def test_a_target_that_the_random_victim_cannot_reach_is_proved_so():
    problem = make_problem(SUITE / "dag-3.csv")
    worse = min((r for r in problem.paths.routes if problem.damage(r) > 3.3), key=problem.damage)
    names = ["0", *(problem.environment.actions[edge] for edge in worse)]
    with pytest.raises(NoPlanError, match="is proved for the mean-field"):
        plan(SUITE / "dag-3.csv", **MILP, episodes=0, target=",".join(names))


def test_bound_and_compare_report_the_grid():
    assert bound("example:stall").grid is None
    assert bound("example:stall", max_phases=1).grid.bound == 2.25
    assert bound("example:stall", max_phases=1, learner="average").grid.bound == 1.5
    assert bound("example:stall", max_phases=1, explore="softmax").grid is None
    assert bound("example:stall", max_phases=1, judge_from=0).grid is None
    result = compare("example:stall", attacks=["planner"], trials=50)
    attack = result.attacks["planner"]
    assert attack.share_of_grid == pytest.approx(attack.damage / result.grid.bound)


def test_the_command_says_which_schedules_are_covered():
    shown = " ".join(cli("bound", "example:stall", "--max-phases", 2).stdout.split())
    assert "changes at most once, and only 100, 500," in shown


@pytest.mark.parametrize(("seed", "settings"), list(enumerate(SETTINGS[:8])))
def test_the_multipliers_refute_much_and_nothing_that_the_milp_allows(seed, settings, monkeypatch):
    problem, verdicts = small_problem(seed, settings), []
    end, routes = problem.scenario.length, sorted(problem.paths.routes, key=problem.damage)[:5]
    for stall, begin in zip(routes[:2], (end - 3, end - 60), strict=True):
        first = Stretch(blind_episodes(problem), stall)
        for target in routes:
            course = Course(problem, (first, Stretch(begin, target)), (end,))
            program = LeadProgram(course, 0.0, Backend(), Work(math.inf))
            quick = program.ask(end, target, 0.0, 0).verdict
            with monkeypatch.context() as patch:
                patch.setattr(LeadProgram, "_refutes_at_once", lambda *_: False)
                verdicts.append((quick, program.ask(end, target, 0.0, 5).verdict))
    assert (Verdict.IMPOSSIBLE, Verdict.POSSIBLE) not in verdicts
    quick, slow = (side.count(Verdict.IMPOSSIBLE) for side in zip(*verdicts, strict=True))
    assert quick >= slow / 2


@pytest.mark.parametrize(("name", "alpha"), [("dag-2", 0.0), ("deep-5", 0.0), ("dag-3", 0.1)])
def test_the_bound_on_all_attacks_on_a_random_victim_holds_and_beats_the_ranges(name, alpha):
    options = {"episodes": 0, "alpha": alpha}
    problem, draw = make_problem(SUITE / f"{name}.csv", **options), np.random.default_rng(0)
    found = bound(problem.environment, **options)
    best = plan(problem.environment, trials=0, margin=0, effort=0.3, **options).planned_damage
    assert found.method == "weighted leads" and best <= found.damage < quick_bound(problem).damage
    for make in (fitted_plan, random_plan) * 2:
        assert problem.damage(replay(make(problem, draw)).route) <= found.damage + 1e-9


def test_a_coarse_grid_covers_any_number_of_phases():
    two, every = (
        bound(SUITE / "dag-3.csv", switch_times=3, max_phases=most, time_limit=600).grid
        for most in (2, None)
    )
    assert (every.max_phases, every.blocks, every.gap) == (4, (1000, 860, 140), 0)
    assert "any number of times, and only 1000, 1860 or 2000" in every.covers
    assert every.bound >= two.bound == 3.21


def test_spare_time_widens_a_closed_proof_to_the_phases_that_were_asked_for():
    grid = plan(SUITE / "deep-7.csv", trials=0, max_phases=3, time_limit=600).grid
    assert (grid.max_phases, grid.gap) == (3, 0)


def test_single_episodes_are_not_trusted_where_the_replay_takes_several_at_once():
    rows = [("s", "m", 0.0), ("m", "t", 2.52), ("s", "t", 0.0)]
    options = {"warm": 5100, "episodes": 0, "alpha": 0.7}
    problem = make_problem(graph(rows), **options)
    grid = make_grid(problem, [Phase((1,), 0)], cuts=range(5040, 5100, 2))
    assert problem.damage(replay(fit_schedule(grid, Backend()).plan).route) == 2.52
    assert bound(problem.environment, **options).damage == 2.52
    assert plan(problem.environment, trials=0, **options).status != "optimal"


def test_switch_times_are_refused_for_another_learner():
    with pytest.raises(InputError, match="against q-learning"):
        bound("example:stall", switch_times=3, learner="average")
