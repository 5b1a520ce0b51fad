"""Users' learners and attacks in a sweep, and the keys that keep their cells fresh."""

import threading
from typing import NamedTuple

import numba
import pytest
from numba.experimental import jitclass
from own_code import Insatiable, Watkins
from support import ROOT

from poisonplan.planner import InputError, compare, sweep
from poisonplan.planner.commands.options import WorkerOptions
from poisonplan.planner.commands.sweep import _workers_for
from poisonplan.planner.experiments.sweeps.entrants import read_learners
from poisonplan.planner.experiments.sweeps.fingerprint import fingerprint
from poisonplan.planner.experiments.sweeps.grid_file import grid_cells

CODE = (ROOT / "tests" / "own_code.py").read_text()
SHORT = {"warm": 20, "episodes": 30, "trials": 10, "time_limit": 600}


@pytest.fixture
def grid(tmp_path):
    """Writes a sweep file beside mine.py, in a folder that is not the current one."""
    (tmp_path / "mine.py").write_text(CODE)

    def write(text):
        short = "".join(f"{name} = {value}\n" for name, value in SHORT.items())
        (tmp_path / "grid.toml").write_text(f'files = "example:stall"\n{short}{text}')
        return tmp_path / "grid.toml"

    return write


def test_own_code_and_plan_files_give_the_figures_of_compare_until_edited(grid, tmp_path):
    def save(source, attack, name):
        found = compare(source, attacks=attack, skip_bound=True, sight="step", **SHORT)
        found.attacks[attack].plan.save(tmp_path / name)

    save("example:stall", "penalty", "plan.json")
    save("example:bandit", "none", "other.json")
    file = grid(
        'learner = "mine.py:Watkins"\n'
        'attacks = ["none", "mine.py:Insatiable", "plan.json", "other.json"]'
    )
    *rows, other = sweep(file, jobs=1).rows
    attacks = ["none", Insatiable, tmp_path / "plan.json"]
    wanted = compare("example:stall", learner=Watkins, attacks=attacks, **SHORT).attacks.values()
    assert [(r["damage"], r["regret"]) for r in rows] == [(a.damage, a.regret) for a in wanted]
    assert [row["attack"] for row in rows] == ["none", "Insatiable", "plan.json"]
    assert (rows[0]["learner"], other["status"]) == ("mine.py:Watkins", "not-applicable")
    assert sweep(file, jobs=1).ran == 0
    save("example:stall", "none", "plan.json")
    assert sweep(file, jobs=1).ran == 1
    (tmp_path / "mine.py").write_text(CODE.replace("< 0.1", "< 0.9"))
    edited = sweep(file, jobs=1)
    assert edited.ran == 4 and edited.rows[0]["regret"] > rows[0]["regret"]


def test_a_given_learner_stands_in_for_the_files_which_is_never_run(grid, tmp_path):
    (tmp_path / "trap.py").write_text("raise RuntimeError('--it ran')")
    file = grid('learner = "trap.py:X"\nalpha = 0.5\nexplore = "path"\nattacks = "none"')
    rows = sweep(file, learner=[Watkins, "Q_learning", "average"], jobs=1).rows
    assert [(row["learner"], row["alpha"], row["status"]) for row in rows] == [
        ("Watkins", None, "done"),
        ("q-learning", 0.5, "done"),
        ("average", None, "done"),
    ]
    with pytest.raises(InputError, match=r"(?s)trap\.py.*RuntimeError: --it ran"):
        sweep(file, jobs=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('learner = "gone.py:X"', "There is no file"),
        ('learner = "mine.py:Insatiable"', "no method act"),
        ('learner = "mine.py:random"', "not a class"),
        ("learner = 3", "give its class"),
        ('attacks = "mine.py:Watkins"', "no method shift"),
        ('attacks = ["gone.json"]', "give a plan file"),
        ("attacks = [3]", "give a plan file"),
    ],
)
def test_bad_code_is_refused_before_anything_is_written(grid, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        sweep(grid(text))
    assert not list(tmp_path.glob("*.csv*"))


NOTEBOOK = """
RATE = 0.1
def rate(): return RATE
class Base:
    @property
    def size(self): return 3
def make(clip):
    class Mine(Base):
        decay: float = 0.5
        def act(self, most=7): return super().size * rate() * clip in {"a", "b"}
    return Mine
Mine = make(2.0)
"""


@pytest.mark.parametrize("old", ["0.1", "3", "0.5", "7", "2.0", '"b"'])
def test_a_class_with_no_source_is_known_by_all_that_it_uses(old):
    def digest(text):
        exec(text, names := {"__name__": "notebook"})
        return fingerprint(names["Mine"])

    assert digest(NOTEBOOK) == digest("\n" + NOTEBOOK) != digest(NOTEBOOK.replace(old, "9"))


@pytest.mark.parametrize(
    "head", ["class Mine(NamedTuple):", "class Mine[T]:", "@jitclass\nclass Mine:"]
)
def test_annotations_do_not_keep_a_class_from_being_known(head):
    def digest(size):
        body = f"    delta: float\n    def size(self) -> float: return {size}\n"
        body += "    def __init__(self): pass" * ("jitclass" in head)
        exec(f"{head}\n{body}", names := {"__name__": "notebook", **given})
        return fingerprint(names["Mine"])

    given = {"NamedTuple": NamedTuple, "jitclass": jitclass}
    assert digest(0.5) == digest(0.5) != digest(0.7)


def test_classes_with_one_name_keep_their_own_rows(grid):
    slow, fast = (type("Mine", (Watkins,), {"alpha": alpha}) for alpha in (0.01, 0.5))
    result = sweep(grid('attacks = "none"'), learner=[slow, fast], jobs=1)
    assert [mean.at for mean in result.summary] == [{"learner": "Mine"}, {"learner": "Mine (2)"}]


def test_a_class_that_cannot_be_pickled_runs_here_and_is_never_reused(grid):
    class Locked(Watkins):
        lock = threading.Lock()

    file = grid('attacks = "none"')
    for _ in range(2):
        result = sweep(file, learner=Locked, jobs=2)
        assert (result.ran, result.statuses) == (1, {"done": 1})
    with pytest.raises(InputError, match="cannot be sent to a cluster"):
        sweep(file, learner=Locked, scheduler="inproc://unused")


def test_a_compiled_class_is_known_by_its_code_and_stays_in_this_process():
    def compiled(choice):
        @jitclass([("unused", numba.int64)])
        class Fixed:
            def __init__(self, task): ...
            def update(self, state, action, reward, next_state, terminated): ...
            def policy(self): ...
            def act(self, state, episode):
                return choice

        return Fixed

    assert fingerprint(compiled(0)) == fingerprint(compiled(0)) != fingerprint(compiled(1))
    learners = read_learners([compiled(0)], ROOT)
    cells = grid_cells({"files": "example:stall"}, learners=learners)
    assert _workers_for(cells, WorkerOptions(jobs=2)).jobs == 1


@pytest.mark.parametrize(("name", "default"), [("trials", 1000), ("time_limit", 10), ("warm", 200)])
def test_a_default_that_would_be_chosen_makes_its_own_cell_when_named(name, default):
    left, named = grid_cells({"files": "example:stall", "scenarios": [{}, {name: default}]})
    assert (left.setting.given[name], named.setting.given[name]) == (None, default)
