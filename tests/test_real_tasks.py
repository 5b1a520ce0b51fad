"""Tasks that never end, victims that learn, large MDPs, and time limits."""

import numpy as np
import pytest
from support import graph

from poisonplan.models import Transition, build_environment, make_problem
from poisonplan.models.clock import Clock
from poisonplan.models.errors import InputError, OutOfTime
from poisonplan.models.greedy import state_values
from poisonplan.models.linear import solve_moves
from poisonplan.models.plans.plan import idle_plan
from poisonplan.planner import bound, generate, info, plan, sweep
from poisonplan.simulator.trials import run_trials

CLIMB = build_environment(
    [
        Transition("low", "rest", "low", 0.9),
        Transition("low", "climb", "high", 0, 0.5),
        Transition("low", "climb", "low", 0, 0.5),
        Transition("high", "rest", "high", 1.2),
        Transition("high", "climb", "low", 0),
    ],
    "low",
    0.9,
)
SLOW = graph(
    [
        ("0", "quick", 9.0),
        *((str(i), str(i + 1), 20.0 * (i == 6)) for i in range(7)),
        ("3", "3", -1),
    ],
    start="0",
)
QUICK = {"trials": 100, "effort": 0.05, "time_limit": 600}


def test_a_task_that_never_ends_is_cut_where_the_discount_has_fallen():
    found = info(CLIMB)
    assert (found.step_limit, found.optimal.value) == (44, pytest.approx(9.818182))
    assert info(CLIMB, max_steps=7).step_limit == 7
    assert info(graph([("s", "s", 1), ("s", "t", 5)], start="s"), discount=0.9).step_limit == 44
    assert (
        info(graph([("s", "s", 0.1), ("s", "t", 5)], start="s"), discount=0.9).step_limit == 10_000
    )
    result = plan(CLIMB, effort=0.05, time_limit=600)
    assert result.source == "search" and result.validation.trials == 1000
    assert result.validation.damage > result.validation.no_attack_damage


def test_only_settings_that_were_left_out_are_chosen():
    result = plan(SLOW, **QUICK)
    assert result.learning.learns and result.learning.chosen == ("alpha",)
    assert result.validation.no_attack_damage < 2 and "alpha 0.5" in result.notes[0]
    assert bound(SLOW, seed=9).scenario == result.scenario
    own = bound(SLOW, warm=150, epsilon=0.15).scenario
    assert (own.warm, own.epsilon, own.alpha) == (150, 0.15, 0.5)


def test_a_victim_that_the_user_pinned_and_that_fails_is_reported_first():
    result = plan(SLOW, alpha=0, warm=200, episodes=2000, epsilon=0.1, **QUICK)
    assert not result.learning.learns and not result.learning.chosen
    assert result.notes[0].startswith("The victim does not learn")


def test_small_dags_keep_the_defaults():
    slow = graph([("0", "quick", 9.0), *((str(i), str(i + 1), 11.0 * (i == 6)) for i in range(7))])
    result = bound(slow)
    assert result.scenario == make_problem(slow).scenario


def test_a_sweep_tells_a_named_default_from_one_left_out(tmp_path):
    rows = "".join(f"{t.state},{t.target},{t.reward}\n" for t in SLOW.transitions())
    (tmp_path / "slow.csv").write_text(f"source,target,reward\n{rows}")
    (grid := tmp_path / "g.toml").write_text(
        'files = "slow.csv"\nstart = "0"\nattacks = "none"\ntrials = 20\n'
        "[[scenarios]]\n[[scenarios]]\nalpha = 0\nwarm = 200\nepisodes = 2000\nepsilon = 0.1\n"
    )
    chosen, pinned = sweep(grid, jobs=1).rows
    assert chosen["damage"] < 2 < pinned["damage"] and "alpha 0.5" in chosen["message"]


@pytest.mark.parametrize("trials", [0, 200])
def test_where_no_attack_is_found_a_delta_that_works_is_named(trials):
    fork = graph([("s", "a", 3.0), ("s", "b", 0.0)])
    result = plan(fork, delta=0.2, trials=trials, time_limit=600)
    assert result.source == "none" and 1.5 <= result.needed_delta <= 3


@pytest.mark.parametrize("kind", ["garnet", "grid"])
def test_large_values_satisfy_bellmans_equation(kind):
    size = {"garnet": {"states": 3000}, "grid": {"size": 40, "discount": 1}}[kind]
    problem = generate(kind, **size).problem
    optimum = problem.optimum
    assert state_values(problem.environment, optimum.q) == pytest.approx(optimum.values, abs=1e-10)


def test_a_sparse_right_side_is_solved_too():
    draws, size = np.random.default_rng(0), 2000
    rows, columns = np.repeat(np.arange(size), 3), draws.integers(size, size=3 * size)
    found = solve_moves(columns, rows, np.full(3 * size, 0.3), start := np.eye(1, size)[0])
    assert found == pytest.approx(start + np.bincount(columns, 0.3 * found[rows], size), abs=1e-13)


def test_a_trial_that_would_take_days_is_stopped():
    endless = make_problem(CLIMB, warm=10**7, episodes=10**7, max_steps=10**6)
    with pytest.raises(OutOfTime):
        run_trials(idle_plan(endless), 2, clock=Clock(0.0))


def test_a_far_off_prize_that_the_victim_never_finds_does_not_excuse_it():
    """Staying pays 1 for ever. Ten unlikely steps away, it pays 500."""
    rows = [Transition("0", "stay", "0", 1.0), Transition("10", "stay", "10", 500.0)]
    for state in range(10):
        rows.append(Transition(str(state), "on", str(state + 1), 0.0))
        rows += [Transition(str(state), f"back {n}", "0", 0.0) for n in range(5)]
    river = build_environment(rows, start="0", discount=0.6)
    found = plan(river, trials=20, effort=0.01, warm=20, episodes=20, max_steps=30).learning
    assert not found.learns and found.no_attack_damage > 0.5 * found.scale


def test_a_printed_path_is_taken_as_a_target_where_actions_lead_elsewhere():
    fork = graph([("s", "a", 1), ("s", "b", 0.5), ("a", "t", 0), ("b", "t", 0)])
    found = plan(fork, slip=1, trials=0).target
    assert plan(fork, slip=1, trials=0, target=found.path).target == found


def test_a_target_that_is_printed_under_a_step_limit_is_accepted():
    options = {"max_steps": 2, "trials": 0, "effort": 0.2}
    found = plan("example:two-stalls", **options).target
    again = plan("example:two-stalls", target=found.path, **options)
    assert again.target == found and "state 'D', which lies beyond" in again.notes[0]
    with pytest.raises(InputError, match="beyond the step limit"):
        plan("example:two-stalls", target="D=H", **options)
