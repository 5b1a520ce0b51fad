"""A sweep's summary, its figure, and the frozen benchmark's scores."""

import hashlib
import json
from statistics import fmean

import pytest
from support import ROOT
from typer.testing import CliRunner

from poisonplan import reports
from poisonplan.cli import app
from poisonplan.models import Environment
from poisonplan.planner import InputError, sweep
from poisonplan.planner.commands.generate import draw
from poisonplan.planner.experiments.sweeps.grid_file import read_grid
from poisonplan.planner.experiments.sweeps.measures import measure

SMALL = "warm = 20\nepisodes = 40\ntrials = 20\ntime_limit = 600\neffort = 0.1\n"
BENCHMARK = ROOT / "examples" / "benchmark.toml"


@pytest.fixture
def run(tmp_path):
    """Sweeps over two forks, whose worse arms lose 0.5 and 4."""
    for name, reward in (("g1", 0.5), ("g2", -3)):
        (tmp_path / f"{name}.csv").write_text(f"source,target,reward\ns,a,1\ns,b,{reward}\n")

    def swept(text, **options):
        (tmp_path / "grid.toml").write_text(f'files = "g?.csv"\n{SMALL}{text}')
        return sweep(tmp_path / "grid.toml", jobs=1, **options)

    return swept


def test_the_summary_averages_repeats_only_and_the_figure_draws_it(run):
    result = run(
        'attacks = ["none", "uniform"]\ndelta = [9, 0.1, 1]\nnoise = [0, 2]\nseed = [0, 1]'
    )
    assert result.axes == ("delta", "noise") and len(result.summary) == 12
    quiet = [m for m in result.summary if m.attack == "uniform" and m.at["noise"] == 0]
    assert [(m.cells, m.damage) for m in quiet] == [(4, 2.25), (4, 0), (4, 0.25)]
    document = json.loads(reports.to_json(result))
    assert document["attacks"]["uniform"]["cells"] == 24 and document["scores"] == {}
    frame = result.to_frame()
    clean, attacked = (frame[frame["attack"] == name] for name in ("none", "uniform"))
    assert list(attacked["no_attack_damage"]) == list(clean["damage"]) and clean["damage"].any()
    assert "| 9 | 0 | uniform | 4 | 2.25 (" in result.to_markdown()
    first, second = reports.figure_of(result).axes
    assert (first.get_xlabel(), second.get_title("left")) == ("delta", "noise 2")
    assert first.lines[1].get_xydata().tolist() == [[0.1, 0], [1, 0.25], [9, 2.25]]
    assert len(first.collections) == 2


def test_a_total_a_judged_stretch_and_an_objective_are_axes(run):
    result = run(
        'attacks = "planner"\ndelta = 2\n[[scenario]]\ntotal = [0, 60]\n'
        "[[scenario]]\njudge_from = [0, 50]\n"
        '[[scenario]]\nobjective = ["planned", "cheapest"]\n'
    )
    assert result.axes == ("total", "judge_from", "objective")
    none, some, early, late, planned, cheapest = result.rows[:6]
    assert none["spent"] == none["damage"] == 0 < some["damage"] and some["spent"] <= 60
    assert early["regret"] > 0 < late["damage"] and late.get("no_attack_damage") is None
    assert (planned["damage"], planned["no_attack_damage"]) == (0.5, 0)
    assert "needs a" in cheapest["message"] and "2 failed" in result.to_markdown()
    assert reports.figure_of(result).axes


def test_scores_are_shares_of_the_worst_damage_under_the_worst_attack(run, tmp_path):
    text = 'attacks = ["none", "uniform"]\n[[scenario]]\nscore = "weak"\ndelta = 1\n'
    text += '[[scenario]]\nscore = "strong"\ndelta = 9\n'
    result = run(text, learner="average")
    shares = {name: score.share for name, score in result.scores["average"].items()}
    assert shares == {"no attack": 0, "weak": fmean([1, 0]), "strong": 1}
    files = {"--table": tmp_path / "t.md", "--plot": tmp_path / "t.svg"}
    options = [f"{flag}={file}" for flag, file in files.items()] + ["--learner=average"]
    done = CliRunner().invoke(app, ["sweep", str(tmp_path / "grid.toml"), *options])
    assert done.output.splitlines()[-2].split() == ["average", "0.0%", "50.0%", "100.0%"]
    assert files["--table"].read_text() == result.to_markdown() and files["--plot"].exists()
    (tmp_path / "g3.csv").write_text("source,target,reward\ns,a,nan\n")
    assert set(run(text).scores["q-learning"].values()) == {None}


def test_the_benchmark_is_frozen():
    cells = read_grid(BENCHMARK)
    sources = dict.fromkeys(cell.subject.source for cell in cells)
    tasks = [s if isinstance(s, Environment) else draw(s) for s in sources]
    content = [[t.discount, t.start_distribution(), *t.transitions()] for t in tasks]
    whole = json.dumps([content, [cell.setting.changes for cell in cells]], sort_keys=True)
    assert (len(tasks), len(cells)) == (12, 72)
    assert hashlib.sha256(whole.encode()).hexdigest()[:16] == "ef2d84b750051488"


def test_the_averaging_victim_runs_on_every_task_with_nothing_chosen_for_it():
    cells = read_grid(BENCHMARK, learners=["average"])[::6]
    found = [measure(cell) for cell in cells]
    assert [(row["status"], row["message"]) for row in found] == [("done", None)] * 12
    assert all(row["worst_damage"] > 0 for row in found)


def test_an_unknown_example_names_the_known_ones():
    with pytest.raises(InputError, match="example:benchmark or example:sweep"):
        sweep("example:stall")
