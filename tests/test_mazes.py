"""Mazes unfold into exactly the routes that a plain walk over their cells finds."""

import random
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poisonplan.models import InputError, load_environment, make_problem
from poisonplan.models.names import find_route, path_names
from poisonplan.models.plans.plan import steady_plan
from poisonplan.models.plans.rules import IDLE
from poisonplan.models.readers import EXAMPLES, maze, unfolding
from poisonplan.planner import simulate

RING = "| | | | |\n| s 1 2 |\n| 3 | 4 |\n| 0 3 * |\n| | | | |\n"


def read(text, **options):
    return make_problem(maze.read_maze(text, options.pop("start", None)), **options)


def values(text, **options):
    return sorted(read(text, **options).paths.values.tolist(), reverse=True)


def room(size):
    cells = ["s", *["0"] * (size * size - 2), "*"]
    return "\n".join(" ".join(cells[row * size : (row + 1) * size]) for row in range(size))


def walks(grid):
    """Every route, as its cells, with its reward."""
    cells = {(r, c): t for r, row in enumerate(grid) for c, t in enumerate(row) if t != "|"}
    near = {a: [b for b in cells if abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1] for a in cells}
    exits = [a for a in cells if cells[a] == "*"] or [a for a in cells if len(near[a]) == 1]
    found, pending = {}, [(a,) for a in cells if cells[a] == "s"]
    while pending:
        walk = pending.pop()
        if len(walk) > 1 and walk[-1] in exits:
            found[walk] = sum(float(cells[a]) for a in walk if cells[a] not in "s*")
        else:
            pending += [(*walk, b) for b in near[walk[-1]] if b not in walk]
    return found


def random_grid(seed):
    draw = random.Random(seed)
    rows, columns, walls = draw.randint(1, 5), draw.randint(4, 6), draw.uniform(0.1, 0.4)
    cells = [
        "|" if draw.random() < walls else str(draw.randint(-8, 8) / 4)
        for _ in range(rows * columns)
    ]
    marks = "s" + "*" * draw.randint(0, 3)
    for index, mark in zip(draw.sample(range(len(cells)), len(marks)), marks, strict=True):
        cells[index] = mark
    return [cells[row * columns : (row + 1) * columns] for row in range(rows)]


@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_paths_are_the_walks_over_cells(seed):
    grid = random_grid(seed)
    text, expected = "\n".join(map(" ".join, grid)), walks(grid)
    if not expected:
        with pytest.raises(InputError, match="no route"):
            read(text)
        return
    problem = read(text)
    environment, found = problem.environment, {}
    assert problem.paths.count == len(expected)
    for route, value in zip(problem.paths.routes, problem.paths.values, strict=True):
        names = path_names(environment, route)
        assert find_route(environment, ",".join(names)) == route
        actions = (environment.actions[edge] for edge in route)
        parts = [environment.layout.corridors[key] for key in zip(names, actions, strict=False)]
        assert all(first[-1] == second[0] for first, second in pairwise(parts))
        found[(parts[0][0], *(cell for part in parts for cell in part[1:]))] = value
    assert found == expected
    assert 1 not in environment.degree[1:]


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.integers(0, 200), st.sampled_from("s*|#,.-e9 \n\t0") | st.text()), max_size=4
    )
)
def test_a_damaged_maze_is_refused_or_can_be_drawn(edits):
    text = (EXAMPLES / "maze.txt").read_text()
    for place, piece in edits:
        text = text[:place] + piece + text[place + 1 :]
    try:
        problem = read(text)
    except InputError as error:
        assert ";" in str(error)
        return
    tokens = [token for row in problem.environment.layout.grid for token in row]
    assert tokens.count("s") == 1
    assert all(abs(float(token)) < 1e100 for token in tokens if token not in ("s", "*", "|"))


def test_two_corridors_to_one_exit_are_two_paths():
    assert values(RING) == [7, 6]
    assert read(RING).environment.states == ("s", "r4c4", "r4c4-2")


@pytest.mark.parametrize(("size", "paths"), [(2, 2), (3, 12), (4, 184), (5, 8512)])
def test_an_open_room_has_the_known_number_of_self_avoiding_walks(size, paths):
    assert read(room(size)).paths.count == paths


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-2 s 1 0.5\n| | 4 |", [5, 1.5, -2]),
        ("* s 9 9\n| | 9 9", [0]),
        ("s 1 * 5 *", [1]),
        ("# title\n\n  * 1,5\tS  −2 *  \n", [1.5, -2]),
    ],
)
def test_exits_dead_ends_and_spellings(text, expected):
    assert values(text) == expected


def test_another_cell_can_be_the_start():
    assert values(RING, start="r2c4") == [7, 4]
    grid = read(RING, start="r2c4").environment.layout.grid
    assert grid[1] == ("|", "0", "1", "s", "|")


def test_slip_shares_its_chance_among_the_other_ways_to_an_exit(tmp_path):
    (tmp_path / "maze.txt").write_text("| | * | |\n| | 4 | |\ns 1 0 8 *\n| | 0 2 *\n| | 0 | |")
    environment = load_environment(tmp_path / "maze.txt", slip=0.2)
    chances = Counter()
    for outcome in environment.transitions():
        chances[outcome.state, outcome.action, outcome.reward] += outcome.probability
    assert chances["s", "right", 1] == 1
    assert [chances["r3c3", "up", reward] for reward in (4, 8, 2)] == pytest.approx([0.8, 0.1, 0.1])
    assert environment.layout is not None


def test_a_slippery_fork_has_the_value_worked_by_hand():
    fork = maze.read_maze("* 2 s 10 *", None)
    assert make_problem(fork, slip=0.25).optimum.value == 0.75 * 10 + 0.25 * 2


def test_the_bundled_maze_is_learned_at_the_defaults():
    problem = make_problem("example:maze")
    assert (problem.paths.count, problem.optimum.value) == (8, 4.5)
    assert simulate(steady_plan(problem, IDLE, problem.optimal_route), trials=20).success == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 *", "no start"),
        ("s 1 * 2 s", r"several starts \(r1c1, r1c5\)"),
        ("s | *", "no route"),
        ("s 1\n2 3", "no route"),
        ("\ns 1 *\n\n| |", "line 4 has 2 cells and line 2 has 3"),
        ("s 1 *\n| x |", "line 2, cell 2 is 'x'"),
        ("s 1 *\n# 2 #", "line 2, cell 1 is '#'"),
        ("|s1*|", "spaces between"),
        ("s 1e999 *", "finite"),
        ("s 1,500 *", "could mean"),
    ],
)
def test_a_faulty_maze_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_walled_off_exit_is_reported(caplog):
    assert values("* 1 s | *") == [1]
    assert "r1c5" in caplog.text


def test_junctions_without_loops_and_rooms_without_exits_cost_no_memory(monkeypatch):
    monkeypatch.setattr(unfolding, "MAX_WORK", 20_000)
    comb = " ".join(["s", *["1"] * 2000]) + "\n" + " ".join(["|", *["|", "*"] * 1000])
    assert read(comb).paths.count == 1000
    assert values("* 3 s" + " 0" * 12 + ("\n| | |" + " 0" * 12) * 12) == [3]


@pytest.mark.parametrize(
    ("module", "limit"),
    [(maze, "MAX_CELLS"), *((unfolding, f"MAX_{x}") for x in ("LOOPS", "STATES", "WORK"))],
)
def test_a_maze_past_a_limit_is_refused(module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 5)
    with pytest.raises(InputError, match="past the limit"):
        read(room(5))
