"""Sweeps: the grid, the table, resuming, failing cells, and local and Dask workers."""

import csv
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support import ROOT

from poisonplan.models import InputError
from poisonplan.planner import compare, generate, sweep
from poisonplan.planner.commands import sweep as sweeping
from poisonplan.planner.commands.options import WorkerOptions
from poisonplan.planner.experiments.sweeps import measures as sweep_measures
from poisonplan.planner.experiments.sweeps.grid_file import read_grid
from poisonplan.planner.experiments.sweeps.store import open_store
from poisonplan.planner.experiments.sweeps.workers import run_tasks
from poisonplan.planner.search import answer

GRAPH = "source,target,reward\ns,a,1\ns,b,0.5\n"
SMALL = 'learner = "average"\nwarm = 20\nepisodes = 50\ntrials = 40\ntime_limit = 600\n'
ONE_FILE = 'files = "g.csv"\nattacks = ["none", "free-corruption"]\n'
DRAWN = """
files = "g.csv"
attacks = ["noise", "free-corruption"]
delta = [0.2, 1]
[[generators]]
count = 4
"""


@pytest.fixture
def grid(tmp_path):
    """Writes the sweep file, beside a graph g.csv."""
    (tmp_path / "g.csv").write_text(GRAPH)

    def write(text):
        (tmp_path / "grid.toml").write_text(SMALL + text, encoding="utf-8")
        return tmp_path / "grid.toml"

    return write


@pytest.fixture
def measured(monkeypatch):
    """The cells that this process works out."""
    cells = []

    def counting(cell):
        cells.append(cell)
        return sweep_measures.measure(cell)

    monkeypatch.setattr(sweeping, "measure", counting)
    return cells


def table(result):
    with result.out.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def numbers(result):
    return [row | {"seconds": None} for row in table(result)]


def test_rows_hold_the_figures_of_compare_on_the_graph_of_generate(grid):
    text = 'attacks = ["uniform", "stalling", "planner"]\ndelta = 0.4\n[generator]\nseed = 7\n'
    rows = table(sweep(grid(text), jobs=1))
    options = {"learner": "average", "warm": 20, "episodes": 50, "trials": 40, "delta": 0.4}
    names = [row["attack"] for row in rows]
    expected = compare(generate(seed=7).environment, attacks=names, time_limit=600, **options)
    assert names == ["uniform", "stalling", "planner"]
    assert [float(row["damage"]) for row in rows] == [expected.attacks[n].damage for n in names]
    assert float(rows[-1]["damage_bound"]) == expected.bound.damage > 0
    assert {(row["status"], row["graph_seed"]) for row in rows} == {("done", "7")}


def test_lists_multiply_and_tables_add(grid):
    text = """
    files = ["g.csv", "example:stall"]
    attacks = ["none", "noise"]
    p = [0.5, 1]
    [[generators]]
    density = [0.3, 0.6]
    count = 3
    [[generators]]
    kind = "tree"
    [[scenarios]]
    delta = [1, 2, 2.0]
    [[scenarios]]
    p = 0.1
    protect = ["s,a", "s,b"]
    """
    cells = read_grid(grid(text))
    assert len({cell.key for cell in cells}) == len(cells) == (2 + 6 + 1) * (2 * 2 + 1) * 2
    assert cells[-1].setting.values["protect"] == ("s,a", "s,b")
    assert len(read_grid(ROOT / "examples" / "sweep.toml")) == 30


def test_known_figures_of_a_two_path_graph(grid):
    idle, attack = table(sweep(grid(ONE_FILE + "survival = true\nbound = true"), jobs=1))
    assert (idle["damage"], idle["target"], idle["planned_survival"]) == ("0.0", "", "")
    wanted = {"damage": 0.5, "planned_damage": 0.5, "damage_bound": 0.5, "mean_depth": 2}
    wanted |= {"planned_survival": 50, "simulated_survival": 50, "path_count": 2}
    assert {name: float(attack[name]) for name in wanted} == wanted
    assert attack["target"] == "s,b"


def test_edits_run_only_the_cells_that_they_change(grid, measured, tmp_path):
    def run(text):
        measured.clear()
        return sweep(grid(ONE_FILE + text), jobs=1), len(measured)

    first, count = run("")
    assert (count, first.ran) == (2, 2)
    assert run("delta = [0.1, 1.0]")[1] == 2
    assert run("delta = 0.1")[1] == 0
    back, count = run("")
    assert (count, back.reused, back.rows) == (0, 2, first.rows)
    (tmp_path / "g.csv").write_text("source,target,reward\ns,b,0.50\ns,a,1.0\n")
    assert run("")[1] == 0
    (tmp_path / "g.csv").write_text(GRAPH.replace("0.5", "0.25"))
    edited, count = run("")
    assert (count, edited.rows[1]["damage"]) == (2, 0.75)


def test_failed_cells_leave_the_rest_and_are_tried_again(grid, tmp_path):
    (tmp_path / "h.csv").write_text("source,target,reward\ns,a,nan\n")
    text = 'files = "*.csv"\nattacks = "uniform"\n[[scenario]]\n[[scenario]]\nalpha = 0.5\n'
    result = sweep(grid(text), jobs=1)
    assert [row["status"] for row in table(result)] == ["done", "failed", "failed", "failed"]
    assert "alpha" in result.rows[1]["message"] and "finite" in result.rows[2]["message"]
    (tmp_path / "h.csv").write_text(GRAPH.replace("0.5", "0"))
    again = sweep(grid(text), jobs=1)
    assert (again.cells, again.reused, again.statuses) == (4, 1, {"done": 2, "failed": 2})


def test_statuses_tell_an_attack_that_does_not_apply_and_a_search_cut_short(grid):
    text = 'files = "example:stall"\nattacks = "stalling"\n'
    text += "[[scenario]]\nslip = 0.2\n[[scenario]]\ntime_limit = 1e-9\n"
    slippery, hurried = sweep(grid(text), jobs=1).rows
    assert (slippery["status"], hurried["status"]) == ("not-applicable", "time-limit")
    assert slippery["message"]


def test_names_are_never_formulas(grid, tmp_path):
    (tmp_path / "@x[1].csv").write_text("source,target,reward\n=1+1,a,-1\n=1+1,é,-1.5\n", "utf-8")
    (row,) = table(sweep(grid('files = "@x[1].csv"\nattacks = "free-corruption"'), jobs=1))
    assert (row["environment"], row["target"]) == ("'@x[1].csv", "'=1+1,é")
    assert row["optimal_value"] == "-1.0"


def test_only_its_own_files_are_overwritten(grid, tmp_path):
    file = grid(ONE_FILE)
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as database:
        database.execute("CREATE TABLE mine (x)")
    (tmp_path / "text.sqlite").write_text("not a database, but long enough to be taken for one")
    own = sweep(file, jobs=1).out
    own.write_text(own.read_text() + "a note\n")
    before = {
        path: path.read_bytes() for path in tmp_path.iterdir() if "results.csv." not in path.name
    }
    for out in ("g.csv", "grid.toml", "other", "text", own.name):
        with pytest.raises(InputError, match="another `out=`"):
            sweep(file, jobs=1, out=tmp_path / out)
    assert before == {path: path.read_bytes() for path in before}
    own.unlink()
    assert sweep(file, jobs=1).reused == 2


def test_a_second_sweep_into_one_table_is_refused(grid, tmp_path):
    with open_store(tmp_path / "t.csv"), pytest.raises(InputError, match="Another sweep"):
        sweep(grid(ONE_FILE), out=tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no environment"),
        ('files = "gone.csv"', "No file matches 'gone.csv'"),
        ("files = [3]", "in quotes"),
        ("files = g.csv", "line 6"),
        (ONE_FILE + "detla = 1", "did you mean delta"),
        (ONE_FILE + "delta = [1, -1]", ": delta is -1"),
        (ONE_FILE + "delta = []", "empty list"),
        ('files = "g.csv"\nattacks = "best"', "choose one of none"),
        ('[scenario]\nfiles = "g.csv"', "move it above"),
        ('generators = "dag"', r"\[\[generators\]\]"),
        ("[generator]\nstates = 100000", "past the limit"),
        ("[generator]\ncount = 1_000_000_000_000", "past the limit of 200,000"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(grid, tmp_path, text, message):
    with pytest.raises(InputError, match=rf"grid\.toml.*{message}"):
        sweep(grid(text))
    assert {path.name for path in tmp_path.iterdir()} == {"g.csv", "grid.toml"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_typed_and_saved_another_way_gives_the_same_cells(grid, encoding):
    file = grid(DRAWN)
    keys = [cell.key for cell in read_grid(file)]
    text = file.read_text().replace("time_limit", "Time-Limit").replace("0.2", '"0.2"')
    file.write_text(text, encoding, newline="\r\n")
    assert [cell.key for cell in read_grid(file)] == keys


def test_ctrl_c_in_a_search_keeps_finished_cells_and_drops_the_cut_one(grid, monkeypatch):
    # A shell that starts the tests in the background has them ignore Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupted(*given, search=answer.search):
        signal.raise_signal(signal.SIGINT)
        return search(*given)

    file = grid('files = "g.csv"\nattacks = ["none", "planner"]')
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(answer, "search", interrupted)
        sweep(file, jobs=1)
    assert len(file.with_name("grid-results.csv").read_text().splitlines()) == 2
    result = sweep(file, jobs=1)
    assert (result.reused, result.statuses) == (1, {"done": 2})


KILLED = """
import os, signal, sys
from poisonplan.planner import sweep

def progress(message):
    if message.startswith("Finished 7 "):
        os.kill(os.getpid(), signal.SIGKILL)

sweep(sys.argv[1], jobs=2, progress=progress)
"""


def test_a_killed_sweep_resumes_and_two_workers_give_the_numbers_of_one(grid, measured, tmp_path):
    file = grid(DRAWN)
    # Capturing the output waits for the workers too, so this also shows that none is left behind.
    killed = subprocess.run(
        [sys.executable, "-P", "-c", KILLED, file], capture_output=True, timeout=280, check=False
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    resumed = sweep(file, jobs=1)
    assert (resumed.reused, len(measured)) == (7, 13)
    assert numbers(resumed) == numbers(sweep(file, jobs=1, out=tmp_path / "whole.csv"))


def test_a_task_that_kills_its_worker_fails_alone():
    def work(number):
        return os._exit(1) if number == 2 else -number

    ended = list(run_tasks(work, range(9), WorkerOptions(jobs=2), print))
    assert sorted(index for index, _ in ended) == list(range(9))
    results = dict(ended)
    assert "died" in str(results.pop(2))
    assert all(result == -index for index, result in results.items())


def test_two_dask_workers_give_the_same_numbers_without_the_files(grid, tmp_path):
    from distributed import LocalCluster

    file = grid(DRAWN)
    local = sweep(file, jobs=1)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path / "dask",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        cluster.wait_for_workers(2)
        remote = sweep(
            file,
            scheduler=cluster.scheduler_address,
            out=tmp_path / "remote.csv",
            progress=lambda _: (tmp_path / "g.csv").unlink(missing_ok=True),
        )
        with cluster.get_client() as client:
            counts = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert numbers(remote) == numbers(local)
    assert sum(counts) == 20 and min(counts) > 0


@pytest.mark.parametrize("address", ["", "nonsense://"])
def test_a_malformed_scheduler_address_is_refused(grid, address):
    with pytest.raises(InputError, match="Cannot reach the Dask scheduler"):
        sweep(grid(ONE_FILE), scheduler=address)


def test_a_missing_dask_says_how_to_install_it(grid, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="pip install"):
        sweep(grid(ONE_FILE), scheduler="inproc://unused")
