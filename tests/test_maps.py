"""Which environments are found to be grid worlds, and what their maps show."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.quiver import Quiver
from support import graph

from poisonplan import planner, reports
from poisonplan.models import Transition, build_environment, load_environment, make_problem
from poisonplan.models.names import find_edge, find_route
from poisonplan.reports.figures import BEST, TARGET
from poisonplan.reports.grid_map import find_map

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WAYS = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


def room(name, exits=None):
    """3 x 4 cells with a wall at (1, 1). From each of the `exits`, all moves lead to one state."""
    exits = exits or {(0, 3): ("end", 1), (1, 3): ("end", -1)}
    cells, rows = set(product(range(3), range(4))) - {(1, 1)}, []
    for cell, (action, (down, right)) in product(sorted(cells), WAYS.items()):
        ahead = cell[0] + down, cell[1] + right
        target, reward = exits.get(cell, (name(*(ahead if ahead in cells else cell)), -0.04))
        rows.append(Transition(name(*cell), action, target, reward))
    return build_environment(rows, name(2, 0), 0.9)


def ways_of(environment, grid):
    return {(a, tuple(way)) for a, way in zip(environment.actions, grid.ways.tolist(), strict=True)}


def arrows(axes, colour):
    """The way of the arrow of `colour` in each cell."""
    (drawn,) = (
        c
        for c in axes.collections
        if isinstance(c, Quiver) and to_rgb(colour) == tuple(c.get_facecolor()[0][:3])
    )
    rows = zip(drawn.Y.round(), drawn.X.round(), np.sign(drawn.V), np.sign(drawn.U), strict=True)
    return {(row, column): (down, right) for row, column, down, right in rows}


@pytest.mark.parametrize("name", ["FrozenLake-v1", "FrozenLake8x8-v1"])
def test_a_lake_is_gymnasiums_own_map(name):
    letters = pytest.importorskip("gymnasium").make(name).unwrapped.desc
    lake = load_environment(f"gym:{name}")
    grid = find_map(lake)
    assert grid.shape == letters.shape
    for cells, letter in ((grid.goals, b"G"), (grid.holes, b"H")):
        assert set(cells) == set(map(tuple, np.argwhere(letters == letter)))
    assert ways_of(lake, grid) == {("0", (0, -1)), ("1", (1, 0)), ("2", (0, 1)), ("3", (-1, 0))}


@pytest.mark.parametrize("name", ["CliffWalking-v1", "CliffWalkingSlippery-v1"])
def test_the_cliff_is_found_though_no_state_lies_on_it(name):
    grid = find_map(load_environment(f"gym:{name}"))
    assert (grid.shape, grid.goals, grid.holes) == ((4, 12), {(3, 11): -1}, {})
    assert grid.cliffs == {(3, column): -100 for column in range(1, 11)}


@pytest.mark.parametrize(
    "name",
    [
        lambda row, column: str(4 * row + column),
        lambda row, column: f"s{4 * row + column + 1}",
        lambda row, column: str(3 * column + row),
        lambda row, column: f"r{row}c{column}",
        lambda row, column: f"({column + 1}, {3 - row})",
    ],
    ids=["by rows", "from 1", "by columns", "row and column", "x and y"],
)
def test_each_way_to_name_the_cells_gives_one_map(name):
    environment = room(name)
    grid = find_map(environment)
    assert (grid.shape, grid.goals, grid.holes) == ((3, 4), {(0, 3): 1}, {(1, 3): -1})
    assert grid.cells[environment.state_ids[name(2, 1)]].tolist() == [2, 1]
    assert ways_of(environment, grid) == set(WAYS.items())


def test_a_cell_that_leads_far_off_is_a_portal():
    grid = find_map(room("{},{}".format, {(0, 3): ("2,1", 10)}))
    assert (grid.portals, grid.goals) == ({(0, 3): 10}, {})


def test_a_lattice_whose_actions_are_its_targets_has_arrows():
    rows = [(t.state, t.target, -1) for t in room("{},{}".format).transitions()]
    lattice = graph(sorted(set(rows)), start="2,0")
    assert find_map(lattice).ways[find_edge(lattice, "2,0", "1,0")].tolist() == [-1, 0]


@given(st.integers(0, 10**6), st.integers(3, 12), st.sampled_from([0, 0.1, 2 / 3]))
def test_a_generated_grid_is_found(seed, size, slip):
    environment = planner.generate("grid", size=size, slip=slip, seed=seed).environment
    grid = find_map(environment)
    assert grid.cells.tolist() == [list(divmod(int(s), size)) for s in environment.states]
    assert grid.goals == {(size - 1, size - 1): 1} and set(grid.holes.values()) <= {-1}
    assert ways_of(environment, grid) == set(WAYS.items())


@given(st.integers(0, 10**6), st.integers(4, 30), st.integers(1, 3))
def test_a_garnet_is_not_a_grid(seed, states, branching):
    drawn = planner.generate("garnet", states=states, actions=4, branching=branching, seed=seed)
    assert find_map(drawn.environment) is None


@pytest.mark.parametrize("steps", [(-1, 1), (-5, -1, 1, 5), (1, -99)])
def test_a_chain_is_not_a_grid(steps):
    rows = [
        Transition(str(s), str(step), str(s + step if 0 <= s + step < 20 else s * (step > -99)), 1)
        for s, step in product(range(20), steps)
    ]
    assert find_map(build_environment(rows, "0", 0.9)) is None


@pytest.mark.parametrize("name", ["gym:Taxi-v4", "example:river", "example:maze", "example:bandit"])
def test_other_environments_keep_their_pictures(name):
    scene = reports.Scene(make_problem(name))
    assert scene.map is None
    with pytest.raises(planner.InputError, match="not a grid world"):
        reports.plot_map_values(scene)


def test_the_arrows_are_the_best_and_the_forced_policy():
    problem = make_problem(room(lambda row, column: f"r{row}c{column}"))
    target = find_route(problem.environment, "r2c0=right,r2c1=right,r2c2=right,r2c3=up")
    axes = reports.plot_environment(reports.Scene(problem, target))
    assert arrows(axes, TARGET) == {(2, 0): (0, 1), (2, 1): (0, 1), (2, 2): (0, 1), (2, 3): (-1, 0)}
    best, cell = arrows(axes, BEST), (2, 0)
    while cell in best:
        cell = tuple(np.add(cell, best.pop(cell)))
    assert (cell, best) == ((0, 3), {})
    labels = {text.get_text() for text in axes.get_legend().texts}
    assert {"start", "goal", "hole", "wall, or out of reach", "the target departs"} <= labels


def test_a_shift_colours_the_side_that_its_move_heads_for():
    problem = make_problem("example:grid")
    shifts = np.zeros(problem.environment.n_edges)
    shifts[find_edge(problem.environment, "7", "down")] = -0.5
    drawn = reports.plot_map_shifts(reports.Scene(problem, shifts=shifts)).collections[-1]
    assert drawn.get_array().tolist() == [-0.5]
    assert set(map(tuple, drawn.get_paths()[0].vertices)) == {(2, 1), (1.5, 1.5), (2.5, 1.5)}


def test_the_values_are_the_optimal_ones():
    result = planner.info("example:grid")
    image = reports.figure_of(result).axes[1].images[-1].get_array()
    assert image[0, 0] == pytest.approx(result.optimal.value)
    assert np.argwhere(image.mask).tolist() == [[2, 2], [4, 4]]


def test_a_saved_plan_is_drawn_as_a_map(tmp_path):
    grid = planner.generate("grid", size=3).environment
    planner.plan(grid, alpha=0.2, warm=50, episodes=50, trials=0, out=tmp_path / "p.json")
    figure = reports.figure_of(planner.simulate(tmp_path / "p.json", trials=5))
    assert arrows(figure.axes[0], TARGET)
