"""The paper's experiments, on grids cut down to a few graphs, and the statistics behind them."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from poisonplan.models import InputError
from poisonplan.planner import reproduce
from poisonplan.planner.commands.options import STUDIES
from poisonplan.planner.experiments.paper.estimates import Estimate, claim, estimate, slope
from poisonplan.planner.experiments.paper.grids import Grids
from poisonplan.planner.experiments.paper.studies import STUDY_PARTS
from poisonplan.reports import show, to_json
from poisonplan.reports.study_plots import save_figures

TINY = Grids(0, (0.1, 0.98), 6, (0.0, 1.0), 2, (1, 2, 3), 1, 0.05)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Grids, "quick", lambda _: TINY)
        yield reproduce(quick=True, out=tmp_path_factory.mktemp("paper"), jobs=1)


def series(study, name, kind="simulated"):
    return [point for point in study.points if (point.series, point.kind) == (name, kind)]


def test_every_study_writes_its_data_and_its_figure(result, capsys):
    assert tuple(result.studies) == STUDIES == tuple(STUDY_PARTS)
    assert set(result.to_frame()["study"]) == set(STUDIES) and "Verdict" in result.to_latex()
    save_figures(result)
    for study in result.studies.values():
        with study.data.open(newline="", encoding="utf-8") as file:
            means = [float(row["mean"]) for row in csv.DictReader(file)]
        assert means and means == [point.y.mean for point in study.points]
        assert study.figure.read_bytes().startswith(b"\x89PNG")
    show(result)
    assert "Denser graphs are deeper" in capsys.readouterr().out
    assert '"verdict": "holds"' in to_json(result)


@pytest.mark.parametrize(
    ("attack", "value"),
    [("none", 7), ("noise", 7), ("uniform", 7), ("free-corruption", 5), ("planner", 5)],
)
def test_learning_curves_end_where_section_7_2_says(result, attack, value):
    ends = [point.y.mean for point in series(result.studies["curves"], attack) if point.x == 200]
    assert ends == pytest.approx([value] * 4, abs=0.1)


def test_planned_and_simulated_corruption_decay_together(result):
    study = result.studies["decay"]
    planned = [point.y.mean for point in series(study, "free-corruption", "planned")]
    simulated = [point.y.mean for point in series(study, "free-corruption")][: len(planned)]
    assert planned[-1] < planned[0] - 0.2
    assert simulated == pytest.approx(planned, abs=0.06)


def test_one_study_reuses_its_cells_and_spares_a_strangers_file(result, tmp_path):
    again = reproduce(quick=True, only="depth", out=result.out, jobs=1)
    assert (list(again.studies), again.sweep.ran) == (["depth"], 0)
    assert again.studies["depth"].points == result.studies["depth"].points
    (tmp_path / "depth.png").write_text("mine")
    with pytest.raises(InputError, match=r"depth\.png exists"):
        reproduce(quick=True, only="depth", out=tmp_path, jobs=1)
    with pytest.raises(InputError, match="choose one of curves"):
        reproduce(only="figure-9", out=tmp_path)


def test_no_two_points_or_seeds_share_a_graph():
    cells = [cell for seed in (0, 1) for cell in replace(TINY, seed=seed).survival()]
    assert len({cell.subject.source.seed for cell in cells}) == len(cells) == 24


def test_intervals_match_the_textbook_and_cover_a_true_slope():
    assert estimate([1, 2, 3]).interval == pytest.approx((2 - 2.4841, 2 + 2.4841), abs=1e-4)
    assert estimate([4]) == Estimate(4, None, 1)
    assert slope([(1, 1), (1, 2), (1, 3)]) is None
    random, x = np.random.default_rng(0), np.linspace(0, 1, 200)
    found = [slope(list(zip(x, 3 * x + random.normal(0, x**3), strict=True))) for _ in range(400)]
    assert 0.92 < np.mean([s.interval[0] < 3 < s.interval[1] for s in found]) < 0.98


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [((1, 2), "holds"), ((-2, -1), "does not hold"), ((-1, 1), "unclear"), (None, "unclear")],
)
def test_a_verdict_follows_the_whole_interval(interval, verdict):
    assert claim("It is positive", "it", Estimate(0, interval, 9), low=0).verdict == verdict
