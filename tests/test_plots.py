"""What the figures show, read back from matplotlib's objects."""

import random
from itertools import combinations, pairwise

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from support import LARGE, cli, graph, random_edges

from poisonplan import planner, reports
from poisonplan.models import Transition, build_environment
from poisonplan.models.names import find_edge, find_route
from poisonplan.models.problem import make_problem
from poisonplan.reports.excerpts import excerpt_of
from poisonplan.reports.figures import BEST, TARGET, new_figure
from poisonplan.reports.maze_plots import cell_values
from poisonplan.reports.scene import amount, pale

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FORK = [("s", "a", 1), ("a", "t", 2), ("a", "u", -1), ("s", "v", 0.5)]
MAZE = """\
| | | | |
s 0 0 4 *
| 0 | | |
| 1 0 2 *
| | * | |
"""


def words(axes):
    return [text.get_text() for text in axes.texts]


def legend_of(axes):
    return [text.get_text() for text in axes.get_legend().texts]


def assert_no_collisions(axes):
    axes.get_figure(root=True).draw_without_rendering()
    boxes = [(text.get_text(), text.get_window_extent()) for text in axes.texts]
    assert len(boxes) > 1
    assert [(a, b) for (a, one), (b, two) in combinations(boxes, 2) if one.overlaps(two)] == []


@pytest.fixture
def maze(tmp_path):
    (tmp_path / "maze.txt").write_text(MAZE)
    return tmp_path / "maze.txt"


@pytest.mark.parametrize(
    ("name", "mark"), [("a.png", b"\x89PNG"), ("a.SVG", b"<svg"), ("a.pdf", b"%PDF")]
)
def test_each_format_is_written_with_no_draft_left(tmp_path, name, mark):
    reports.save_plot(planner.info(graph(FORK)), tmp_path / name)
    assert mark in (tmp_path / name).read_bytes()[:400]
    assert [file.name for file in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "remedy"), [("a.jpg", ".png, .svg or .pdf"), ("a", ".png"), ("no/a.png", "folder")]
)
def test_a_bad_name_is_refused(tmp_path, name, remedy):
    with pytest.raises(planner.InputError, match=remedy):
        reports.check_plot_name(tmp_path / name)


def test_the_command_line_checks_the_name_before_it_reads_the_environment(tmp_path):
    done = cli("plan", "missing.csv", "--plot", "a.gif", cwd=tmp_path)
    assert done.returncode == 2
    assert "a.gif" in done.stderr


def test_a_failed_drawing_leaves_the_old_file(tmp_path):
    (tmp_path / "a.svg").write_text("old")
    figure = new_figure()
    figure.text(0, 0, r"$\frac{$")
    with pytest.raises(ValueError, match="frac"):
        reports.save_figure(figure, tmp_path / "a.svg")
    assert (tmp_path / "a.svg").read_text() == "old"


def test_names_stay_text(tmp_path):
    names = [r"$\frac{$", "$x_1$", r"a\$b$", "<b>&", "中", "two\nlines"]
    result = planner.info(graph([("s", name, 1) for name in names]))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        reports.save_plot(result, tmp_path / "a.svg")
    svg = (tmp_path / "a.svg").read_text(encoding="utf-8")
    for shown in [*names[:3], "&lt;b&gt;&amp;", r"\u4e2d", r"two\nlines"]:
        assert f">{shown}</text>" in svg


def test_a_graph_shows_its_routes_and_the_direction_of_each_shift():
    problem = make_problem(graph(FORK))
    shifts = np.zeros(4)
    shifts[find_edge(problem.environment, "a", "t")] = -0.5
    shifts[find_edge(problem.environment, "s", "v")] = 0.25
    target = find_route(problem.environment, "s,v")
    axes = reports.plot_environment(reports.Scene(problem, target, shifts))
    assert sorted(words(axes)) == sorted([*"satuv", "1", "2 ▼0.5", "-1", "0.5 ▲0.25"])
    assert legend_of(axes)[:2] == ["best, worth 3", "target, worth 0.5"]
    at = {text.get_text(): text.get_position() for text in axes.texts}
    for colour, expected in (
        (BEST, {"s", "1", "a", "2 ▼0.5", "t"}),
        (TARGET, {"s", "0.5 ▲0.25", "v"}),
    ):
        bands = [p for p in axes.patches if to_rgb(p.get_edgecolor()) == pale(colour)]
        ends = {tuple(band.get_path().vertices[end]) for band in bands for end in (0, -1)}
        assert {text for text, position in at.items() if position in ends} == expected


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.integers(3, 18))
def test_labels_never_collide(seed, states):
    draw = random.Random(seed)
    name = {str(state): f"{state}{'W' * draw.randrange(12)}" for state in range(states)}
    problem = make_problem(
        graph((name[s], name[t], r) for s, t, r in random_edges(seed, states, 1))
    )
    shifts = np.array([draw.uniform(-1, 1) for _ in problem.environment.actions])
    axes = reports.plot_environment(reports.Scene(problem, shifts=shifts))
    assert len(axes.texts) == states + problem.environment.n_edges
    assert_no_collisions(axes)


def test_loops_and_chance_are_drawn():
    rows = [("a", "try", "b", 1, 0.75), ("a", "try", "a", 5, 0.25), ("b", "back", "a", -9)]
    mdp = build_environment([Transition(*row) for row in [*rows, ("b", "z", "z", 3)]], "a")
    (axes,) = reports.figure_of(planner.info(mdp)).axes
    assert sorted(words(axes)) == ["3", "a", "b", "back: -9", "try: 2", "z"]
    assert sum(patch.get_linestyle() == "--" for patch in axes.patches) == 2
    assert_no_collisions(axes)


def test_an_excerpt_holds_both_routes_whole_and_the_largest_shift():
    problem = make_problem(LARGE / "edges-1635.csv")
    environment = problem.environment
    target = environment.route(np.where(environment.degree > 0, environment.first_edge[1:] - 1, -1))
    shifts = np.zeros(environment.n_edges)
    shifts[target[-3]] = 1
    scene = reports.Scene(problem, target, shifts)
    stretches = excerpt_of(scene).stretches
    assert {*scene.best, *target} <= {edge for stretch in stretches for edge in stretch}
    assert (target[-3],) in stretches
    assert len(stretches) < 60
    for first, second in (pair for stretch in stretches for pair in pairwise(stretch)):
        assert environment.target[first] == environment.source[second]
    assert_no_collisions(reports.plot_environment(scene))


def test_ten_thousand_steps_fold_into_one():
    figure = reports.figure_of(planner.info(graph((f"s{i}", f"s{i + 1}", 2) for i in range(10**4))))
    assert "9,992 steps: 19,984" in words(figure.axes[0])
    assert figure.get_figwidth() < 20


def test_a_tangled_mdp_becomes_a_table_of_action_values():
    result = planner.generate("garnet", states=12, actions=4)
    (axes,) = reports.figure_of(result).axes
    highest = amount(result.problem.optimum.q[list(result.problem.optimal_route)].max(), 3)
    (x, y), *_ = (text.get_position() for text in axes.texts if text.get_text() == highest)
    marked = [p for p in axes.patches if p.get_fill() and to_rgb(p.get_facecolor()) == pale(BEST)]
    assert any(patch.get_bbox().contains(x, y) for patch in marked)
    assert_no_collisions(axes)


@pytest.mark.parametrize("slip", [0, 0.2, 0.9])
def test_a_maze_shows_the_intended_route_wide(maze, slip):
    problem = make_problem(maze, slip=slip)
    environment, corridors = problem.environment, problem.environment.layout.corridors
    down = [
        key
        for key, cells in corridors.items()
        if cells[-1] in [(3, 2), (4, 2)] or cells[0] == (1, 0)
    ]
    target = tuple(sorted(find_edge(environment, *key) for key in down))
    wide = reports.plot_environment(reports.Scene(problem, target)).collections[2]
    cells = {(round(y), round(x)) for line in wide.get_segments() for x, y in line}
    assert cells == {(1, 0), (1, 1), (2, 1), (3, 1), (3, 2), (4, 2)}


def test_the_heat_map_holds_each_cells_mean_q(maze):
    problem = make_problem(maze)
    values = cell_values(problem.environment, problem.optimum.q)
    assert (values[1, 2], values[2, 1], values[3, 2]) == (4, 3, 1)
    assert np.isnan(values[[0, 1], [0, 4]]).all()


@pytest.mark.parametrize("trials", [0, 20])
def test_a_plan_is_drawn_with_what_was_measured(trials):
    result = planner.plan(graph(FORK), delta=2, trials=trials, max_phases=1, time_limit=600)
    panels = {axes.get_title("left"): axes for axes in reports.figure_of(result).axes}
    assert ("Simulated victims on the target" in panels) == bool(trials)
    values = panels["Perceived value of each route"]
    assert any("simulated" in label for label in legend_of(values)) == bool(trials)
    assert words(values) == ["warm", "phase 1"]
    planned = panels["Damage of the greedy policy"].lines[0].get_ydata()
    assert planned[-1] == result.planned_damage > 0


def test_the_comparison_marks_what_differs_between_attacks():
    options = {"attacks": "none,uniform,faa,planner", "episodes": 200, "trials": 20}
    result = planner.compare(graph(FORK), slip=0.1, time_limit=600, **options)
    axes = reports.plot_comparison(result)
    attacks = list(result.attacks.values())
    bars = {round(bar.get_center()[1]): bar for bar in axes.patches}
    assert {row: bar.get_width() for row, bar in bars.items()} == {
        row: attack.damage for row, attack in enumerate(attacks) if not attack.reason
    }
    assert [list(result.attacks)[row] for row, bar in bars.items() if bar.get_hatch()] == ["faa"]
    refusals = sum(word.startswith("does not apply") for word in words(axes))
    assert refusals == len(attacks) - len(bars) > 0
    assert axes.lines[-1].get_xdata()[0] == result.bound.damage


def test_the_bound_is_drawn_among_the_paths():
    result = planner.bound(graph(FORK), learner="average", delta=0.1, time_limit=600)
    lines = {line.get_label(): line for line in reports.figure_of(result).axes[1].lines}
    assert sorted(lines["paths"].get_xdata()) == [0, 0.5, 3]
    assert lines[f"mean-field bound ({result.method})"].get_xdata()[0] == 3


def test_the_cost_is_drawn_as_shifts():
    result = planner.cost(graph([("s", "a", 3), ("s", "b", 1)]), target="s,b", margin=1, norm="l2")
    assert {"3 ▼1.5", "1 ▲1.5"} <= set(words(reports.figure_of(result).axes[0]))


def test_a_generated_graph_is_drawn():
    result = planner.generate("tree")
    environment = result.problem.environment
    assert set(environment.states) <= set(words(reports.figure_of(result).axes[0]))
