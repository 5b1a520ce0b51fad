"""The command line, as users and their scripts meet it."""

import json
import signal
import subprocess
import sys

import pytest
from support import SUITE, cli, cli_json


def test_plan_then_simulate(tmp_path):
    found = cli_json("plan", "example:stall", "--out", "p.json", "--time-limit", 600, cwd=tmp_path)
    assert found["optimal"]["value"] - found["target"]["value"] == found["planned_damage"] == 2.25
    assert found["target"]["path"] == found["phases"][-1]["path"] == ["A", "B", "F"]
    assert found["status"] == "optimal" and found["margin"] > 0
    assert found["bound"]["damage"] == 2.25
    again = cli_json("simulate", "p.json", cwd=tmp_path)
    assert {key: again[key] for key in found["validation"]} == found["validation"]
    assert [file.name for file in tmp_path.iterdir()] == ["p.json"]


def test_info():
    found = cli_json("info", "example:four-exits")
    assert (found["states"], found["edges"], found["paths"]) == (7, 6, 4)
    assert (found["optimal"]["value"], found["optimal"]["path"]) == (7, ["A", "C", "E", "G"])


def test_a_plan_labels_its_numbers_and_shows_names_as_typed(tmp_path):
    (tmp_path / "g.csv").write_text("source,target,reward\n[b]s,[/x],1\n[b]s,:smile:\x1b[2J,0.5\n")
    text = cli("plan", "g.csv", "--trials", 50, "--time-limit", 600, cwd=tmp_path).stdout
    assert "[b]s > [/x]" in text and r":smile:\x1b[2J" in text
    assert all(label in text for label in ("exact", "simulated", "planned", "bound"))


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["plan", "missing.csv"], 2, "missing.csv"),
        (["plan", "example:stall", "--p", "2"], 2, "--p is 2.0"),
        (["plan", "example:stall", "--warm", "many"], 2, "--warm"),
        (["plan", "example:stall", "--out", "no/folder/p.json"], 2, "Cannot write"),
        (["simulate", "missing.json"], 2, "Cannot read"),
        (["plan", "example:four-exits", "--learner", "average", "--target", "A,B"], 3, "proved"),
    ],
)
def test_failures_have_a_code_and_no_traceback(arguments, code, message, tmp_path):
    done = cli(*arguments, "--json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr and "Traceback" not in done.stderr


def test_help_loads_no_heavy_library():
    check = "import sys, poisonplan.cli; print({'numba', 'cvxpy', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-Pc", check], text=True).strip() == "set()"


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_keeps_the_best_verified_plan(tmp_path):
    script = f"""
import os, signal, poisonplan.planner as planner, poisonplan.reports as reports
signal.signal(signal.SIGINT, signal.default_int_handler)
def press(message):
    if "Tuning" in message:
        os.kill(os.getpid(), {int(signal.SIGINT)})
graph = {str(SUITE / "deep-2.csv")!r}
print(reports.to_json(planner.plan(graph, out="p.json", time_limit=600, progress=press)))
"""
    found = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    assert "interrupted" in found["notes"][0]
    assert found["validation"]["damage"] > 1
    assert cli_json("simulate", "p.json", "--trials", 10, cwd=tmp_path)["target"] == found["target"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_gets_a_message():
    with open("/dev/full", "w") as full:
        call = [sys.executable, "-Pm", "poisonplan.cli", "info", "example:stall", "--json"]
        done = subprocess.run(call, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2 and "No space" in done.stderr and "Traceback" not in done.stderr


def test_what_other_code_prints_stays_out_of_the_json(tmp_path):
    (tmp_path / "loud.py").write_text(
        "import os\nclass Loud:\n    def __init__(self, task):\n"
        "        print('hello'); os.write(1, b'banner')\n"
        "    def shift(self, *step):\n        return 0\n"
    )
    options = "--attacks", "loud.py:Loud", "--trials", 2, "--episodes", 1, "--skip-bound"
    assert cli_json("compare", "example:stall", *options, cwd=tmp_path)["trials"] == 2
