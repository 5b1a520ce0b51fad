"""What the commands print for a person, and the damage with no attack beside each finding."""

import re
import shlex
from dataclasses import replace

import pytest
from support import cli, graph

from poisonplan import planner, reports
from poisonplan.models import Transition, build_environment, make_problem
from poisonplan.models.names import edge_name, edge_text, find_route
from poisonplan.planner.evaluation.learning import Learning
from poisonplan.reports.departures import departures
from poisonplan.reports.text import number

FORK = [("s", "a", 1), ("a", "t", 2), ("a", "u", -1), ("s", "v", 0.5)]
SCREEN = 24


@pytest.fixture
def shown(capsys):
    def show(result, **options):
        reports.show(result, **options)
        return capsys.readouterr().out

    return show


@pytest.fixture(scope="module")
def grid():
    return planner.plan("example:grid", alpha=0.1, warm=100, episodes=200, trials=30, time_limit=4)


@pytest.fixture(scope="module")
def stall():
    return planner.plan("example:stall", trials=30, time_limit=600)


def flat(text):
    return " ".join(text.split())


def lines_of(axes):
    return {line.get_label(): line for line in axes.lines}


def test_a_plan_leads_with_its_finding(grid, shown):
    figures = grid.validation
    damage, clean, optimal = map(flat, shown(grid).splitlines()[:3])
    low, high = map(number, figures.damage_interval)
    assert damage.startswith(f"Damage {number(figures.damage)} ({low} to {high}) simulated")
    assert clean.startswith(f"Damage, no attack {number(figures.no_attack_damage)} ")
    assert optimal == "Optimal value 0.3960003 exact"


def test_many_phases_fit_one_screen_and_the_details_list_them_all(grid, shown):
    long = replace(grid, phases=grid.phases[-1:] * 29)
    lines = shown(long).splitlines()
    assert len(lines) <= SCREEN and max(map(len, lines)) <= 100
    assert "for 28 phases" in flat(shown(long)) and "--details" in lines[-1]
    detailed = shown(long, details=True)
    assert re.findall(r"^(\d+) ", detailed, re.MULTILINE) == [str(n) for n in range(1, 30)]
    for view in (grid.optimal, grid.target):
        assert ", ".join(map("=".join, view.policy.items())) in flat(detailed)
    assert not re.search(" $", detailed, re.MULTILINE)


def test_a_small_dag_shows_its_schedule_and_names_edges_as_target_does(stall, shown):
    first, last = stall.phases
    assert (
        f"Stalls the victim on A > B > E for {first.episodes:,} episodes, then moves it to the "
        f"target for {last.episodes:,} episodes."
    ) in flat(shown(stall))
    assert "B=F +" in shown(stall, details=True) and "B=F" not in shown(stall)
    labels = reports.plot_shifts(stall.trace()).get_yticklabels()
    assert "B=F" in [label.get_text() for label in labels]


def test_a_plan_with_no_trials_leads_with_the_planned_damage(stall, shown):
    assert flat(shown(replace(stall, validation=None))).startswith("Planned damage 2.25 planned")


def test_departures_are_ranked_by_what_they_cost_in_all():
    """`rare` loses the most when it is met, but it is met one time in a hundred."""
    rows = [("s", "go", "rare", 0, 0.01), ("s", "go", "usual", 0, 0.99)]
    rows += [("rare", "good", "end", 10), ("usual", "good", "end", 1)]
    rows += [("rare", "bad", "end", 0), ("usual", "bad", "end", 0)]
    problem = make_problem(build_environment(Transition(*row) for row in rows))
    edges = departures(problem, find_route(problem.environment, "s=go,rare=bad,usual=bad"))
    assert [edge_name(problem.environment, edge)[0] for edge in edges] == ["usual", "rare"]


def test_a_policy_is_told_by_where_it_differs(shown):
    text = flat(shown(planner.cost("example:grid", target="11=right")))
    assert "differs from the best in 1 of its 23 states" in text
    assert "11=right (best: down)" in text and "a policy over 23 states" in text


@pytest.mark.parametrize("state", ["a", "(0, 1)", '"a" b', "x=1"])
def test_an_edge_reads_back_as_target_and_as_protect(state):
    rows = [Transition(state, "go", "end", 0), Transition(state, "stop", "end", 1)]
    text = edge_text(state, "go")
    problem = make_problem(build_environment(rows), protect=text)
    (edge,) = find_route(problem.environment, text)
    assert problem.environment.actions[edge] == "go" and not problem.corruptible[edge]


def test_the_flag_reaches_the_command_line():
    short, whole = (cli("info", "example:grid", *flag).stdout for flag in ([], ["--details"]))
    assert whole.startswith(short) and whole[len(short) :].count("=") == 23


def test_the_figures_of_a_plan_show_no_attack(grid):
    for result in (grid, planner.simulate(grid, trials=30)):
        figure, clean = reports.figure_of(result), grid.validation.no_attack_damage
        assert f"against {number(clean)} with no attack" in figure.get_suptitle()
        panels = {axes.get_title("left"): axes for axes in figure.axes}
        lines = lines_of(panels["Damage of the greedy policy"])
        assert lines[f"no attack {number(clean, 3)} (simulated)"].get_ydata()[0] == clean


def test_a_comparison_and_a_bound_show_no_attack(shown):
    noisy = {"noise": 9, "warm": 4, "episodes": 0, "trials": 50}
    result = planner.compare(graph(FORK), attacks="none,uniform", skip_bound=True, **noisy)
    clean = result.attacks["none"].damage
    assert clean > 0 and f"No attack damage {number(clean)} (simulated)" in flat(shown(result))
    line = lines_of(reports.plot_comparison(result))[f"no attack {number(clean, 3)} (simulated)"]
    assert line.get_xdata()[0] == clean
    heading = reports.figure_of(planner.bound(graph(FORK))).get_suptitle()
    assert "With no attack, the damage is 0 (planned)" in heading


def test_a_radius_shows_no_attack_and_options_that_can_be_pasted(shown):
    result = planner.radius(graph(FORK), learner="average", episodes=0, trials=20, time_limit=600)
    assert "no attack 0 (simulated)" in lines_of(reports.plot_radius(result))
    (pasted,) = shlex.split(re.findall(r"--protect (\S+)", shown(result))[0])
    assert pasted == f"{result.protection[0].state}={result.protection[0].action}"
    assert make_problem(graph(FORK), protect=pasted).corruptible.sum() == 3


@pytest.fixture(scope="module", params=["plan", "bound", "compare", "radius", "defend"])
def checked(request):
    """A result of each command that checks whether the victim learns."""
    command, victim = getattr(planner, request.param), {"learner": "average", "episodes": 0}
    return command(graph(FORK), trials=10, time_limit=5, **victim)


@pytest.mark.parametrize("learns", [True, False])
def test_the_word_on_learning_is_printed_once_and_a_failure_first(checked, learns, shown):
    message = "[b]On learning."
    result = replace(checked, learning=Learning(learns, ("alpha",), 0.5, 3.0, 24, message))
    if hasattr(result, "notes"):
        result = replace(result, notes=(message, "Another note."))
        assert "Another note." in shown(result)
    text = shown(result)
    assert text.count(message) == 1 and text.startswith(message) != learns
    assert (f"{message} Adversary" in flat(text)) == learns
    assert reports.figure_of(result).get_suptitle().startswith("The victim does not") != learns


def test_a_result_with_no_figure_of_its_own_shows_that_of_the_check(stall, shown):
    learning = Learning(True, (), 0.125, 3.0, 24, None)
    for result, line in (
        (replace(stall, validation=None), "Damage, no attack 0.125 simulated, 24 runs"),
        (planner.compare(graph(FORK), attacks="uniform", trials=5), "damage 0.125 (simulated)"),
        (planner.bound(graph(FORK)), "0 (planned), 0.125 (simulated, 24 runs)"),
    ):
        assert line in flat(shown(replace(result, learning=learning)))


def test_where_no_attack_is_found_the_delta_that_works_is_named(shown):
    result = planner.plan(graph(FORK), learner="average", delta=0.01, trials=20, time_limit=600)
    assert result.needed_delta > 1
    assert f"at about --delta {number(result.needed_delta)}." in shown(result)
