"""The search for a way of exploring that resists attack."""

import pytest
from rich.console import Console
from support import graph

from poisonplan.models.errors import OutOfTime
from poisonplan.models.problem import make_problem
from poisonplan.planner import InputError, defend, radius
from poisonplan.planner.commands import defend as defending
from poisonplan.planner.defence.explorations import first_explorations, neighbours
from poisonplan.reports.defence_plots import defend_figure
from poisonplan.reports.defence_tables import defend_table

FORK = graph([("s", "a", 3.0), ("s", "b", 2.0)])
SMALL = {"warm": 20, "episodes": 80, "trials": 200, "effort": 0.02, "time_limit": 6000}


def test_no_schedule_saves_a_fork_and_every_attack_gets_its_effort(monkeypatch):
    calls, fresh_attack = [], defending.fresh_attack

    def watched(request, tight):
        calls.append((request.effort, request.run.seed))
        return fresh_attack(request, tight)

    monkeypatch.setattr(defending, "fresh_attack", watched)
    monkeypatch.setattr("poisonplan.planner.forks._can_fork", lambda: False)  # They keep no calls.
    result = defend(FORK, delta=5, **SMALL)
    rechecked = [d for d in result.candidates if d.recheck]
    assert calls == [(0.02, 0)] * len(result.candidates) + [(0.2, 1)] * len(rechecked)
    assert not result.helps and result.verdict.startswith("No schedule helps")
    assert result.recommended is result.given and result.given.recheck.damage == 1
    # Half of the warm start and a tenth of the rest take the path that pays 1 less.
    assert result.given.cost == pytest.approx((10 + 8) / 100, abs=0.01)
    assert {d.settings.explore for d in result.candidates} == {"path", "step", "softmax", "ucb"}
    assert {"sarsa", "ucbvi", "trimmed"} < {d.name for d in result.candidates}
    assert all(d.attack.planned_damage <= d.bound for d in result.candidates if d.bound)
    console = Console(record=True, width=100)
    console.print(defend_table(result))
    assert "No schedule helps" in console.export_text()
    assert list(result.to_frame()["cost"]) == [d.cost for d in result.candidates]
    assert "recommended" in defend_figure(result).axes[0].get_legend_handles_labels()[1]


def test_a_victim_that_never_explores_is_told_to():
    result = defend(FORK, **SMALL | {"warm": 0, "epsilon": 0}, delta=0.1, max_cost=0.3)
    assert result.given.damage == pytest.approx(0.5, abs=0.12)
    assert result.helps and result.recommended.cost <= 0.3
    assert result.recommended.recheck.damage < 0.05


def test_a_cost_that_nothing_meets_gives_no_recommendation():
    result = defend(FORK, **SMALL, delta=0, max_cost=0)
    assert result.recommended is None and "the cheapest costs" in result.verdict


@pytest.mark.parametrize(
    "victim",
    [{}, {"warm": 0, "episodes": 1}, {"episodes": 0}, {"epsilon": 1}, {"explore": "ucb"}],
    ids=str,
)
def test_candidates_are_distinct_and_keep_the_total(victim):
    problem = make_problem(FORK, **victim)
    first = list(first_explorations(problem).values())
    assert len(set(first)) == len(first)
    for exploration in [*first, *(n for e in first for n in neighbours(e).values())]:
        assert exploration.victim(problem).scenario.length == problem.scenario.length


def test_ucbvi_is_varied_only_in_what_it_heeds():
    varied = neighbours(first_explorations(make_problem(FORK))["ucbvi"]).values()
    assert [(e.warm, e.ucb_weight) for e in varied] == [(200, 0.5), (200, 2.0)]


def test_defend_needs_trials():
    with pytest.raises(InputError, match="trials is 0"):
        defend(FORK, trials=0)


def test_a_candidate_that_the_time_leaves_untrained_is_left_out(monkeypatch):
    def given_only(request, tight):
        if tight or request.problem.scenario != given:
            raise OutOfTime
        return fresh_attack(request, tight)

    given, fresh_attack = make_problem(FORK, warm=20, episodes=80).scenario, defending.fresh_attack
    monkeypatch.setattr(defending, "fresh_attack", given_only)
    result = defend(FORK, **SMALL)
    assert result.candidates == (result.given,) and result.given.recheck is None
    assert "left out for lack of time" in result.notes[-1]


@pytest.mark.parametrize("command", [defend, radius])
def test_a_time_limit_in_which_no_victim_trains_is_named(command):
    with pytest.raises(InputError, match="raise time_limit"):
        command("example:grid", warm=10**7, episodes=10**7, alpha=0.1, trials=2, time_limit=0.01)
