"""Results as text, HTML, DataFrames, Markdown and LaTeX."""

import re
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from support import graph
from typer.testing import CliRunner

from poisonplan import planner
from poisonplan.cli import app
from poisonplan.planner import InputError, compare, side_by_side
from poisonplan.planner.tables.columns import Column, Estimate

FORK = graph([("s", "a", 3.0), ("s", "b", 2.0)])
SHORT = {"warm": 20, "episodes": 40, "trials": 20, "time_limit": 600}
NAMES = ["a|b `c` *d* _e_ [f](g)", "<b>&amp;</b>", r"50% $x^2$ #1 {~} \input a--b", "[1]", "x\ny"]


@pytest.fixture(scope="module")
def compared():
    return compare(FORK, attacks="none,uniform", delta=2, skip_bound=True, **SHORT)


@pytest.fixture(scope="module")
def awkward(compared):
    return replace(compared, attacks=dict.fromkeys(NAMES, compared.attacks["uniform"]))


def first_column(html):
    return [row[0].text for row in ElementTree.fromstring(f"<a>{html}</a>").findall(".//tbody/tr")]


def test_every_format_holds_the_figures_of_compare(compared):
    frame, attack = compared.to_frame().set_index("attack"), compared.attacks["uniform"]
    assert list(frame.index) == ["none", "uniform"]
    row = frame.loc["uniform"]
    assert (row["damage_low"], row["damage_high"]) == attack.damage_interval
    for name in ("damage", "success", "harmed", "spent", "regret", "off_target"):
        assert row[name] == getattr(attack, name)
    shown = f"1 ({attack.damage_interval[0]:.3g} to 1)"
    texts = repr(compared), compared._repr_html_(), compared.to_markdown(), compared.to_latex()
    assert all(shown in text and "Simulated" in text for text in texts)
    assert len(repr(compared).splitlines()) == 5


def test_names_stay_text_in_html_and_markdown(awkward):
    wanted = [name.replace("\n", r"\n") for name in NAMES]
    assert first_column(awkward._repr_html_()) == wanted
    assert first_column(MarkdownIt().enable("table").render(awkward.to_markdown())) == wanted
    assert list(awkward.to_frame()["attack"]) == NAMES


def test_names_stay_text_in_latex(awkward):
    comment, begin, top, header, middle, *rows, bottom, end = awkward.to_latex().splitlines()
    assert comment.startswith("% ") and (top, middle) == (r"\toprule", r"\midrule")
    assert (begin, bottom, end) == (r"\begin{tabular}{lrrrrrr}", r"\bottomrule", r"\end{tabular}")
    for row in (header, *rows):
        bare = re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[][*]?\}|\$-\$| \\\\$", "", row)
        assert bare.count("&") == 6 and not re.search(r"[][\\%$#_{}~^<>|]", bare), row
    assert rows[2].startswith(
        r"50\% \$x\textasciicircum{}2\$ \#1 \{\textasciitilde{}\} \textbackslash{}input a-{}-b &"
    )


def test_single_results_label_each_figure():
    planned = planner.plan(FORK, delta=2, effort=0.1, **SHORT)
    assert "| Target | s \\> b |  |" in planned.to_markdown()
    assert "| Mean-field damage | 1 | planned |" in planned.to_markdown()
    for result, key, value in [
        (planned, "damage", planned.validation.damage),
        (planner.plan(FORK, delta=2, **SHORT | {"trials": 0}), "damage_low", None),
        (planner.simulate(planned, trials=20), "target_value", 2),
        (planner.bound(FORK, delta=2, **SHORT), "damage_bound", 1),
        (planner.info(FORK), "paths", 2),
        (planner.plan_for_distribution(FORK, {"s,a": 1, "s,b": 1}, delta=2), "planned_damage", 1),
        (planner.radius(FORK, points=0, edges=0, **SHORT), "learner", "q-learning"),
        (planner.generate("bandit", arms=4), "edges", 4),
        (planner.cost(FORK, target="s,b", margin=0), "cost", pytest.approx(1)),
    ]:
        assert list(result.to_frame()[key]) == [value]
        assert repr(result).startswith(type(result).__name__) and len(repr(result)) < 1200


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-0.0, "0"),
        (12345.6, "12,346"),
        (999.7, "1,000"),
        (10**400, "1.00e+400"),
        (float("inf"), "inf"),
        (Estimate(-0.12345, -0.2, 1e-7), "-0.123 (-0.2 to 1e-07)"),
    ],
)
def test_numbers_are_rounded_for_reading(value, text):
    assert Column("x", "X", "simulated").text(value) == text


def test_results_go_side_by_side(compared):
    other = compare(FORK, learner="average", attacks="noise,uniform", skip_bound=True, **SHORT)
    frame = side_by_side([compared, other], "spent").to_frame().set_index("attack")
    assert list(frame.index) == ["none", "uniform", "noise"]
    assert frame.loc["uniform", "average"] == other.attacks["uniform"].spent
    assert "| noise | - | " in side_by_side({"A": compared, "B": other}).to_markdown()
    for given in ([compared, compared], [], compared, [planner.info(FORK)]):
        with pytest.raises(InputError, match="dictionary"):
            side_by_side(given)
    with pytest.raises(InputError, match="choose one of damage"):
        side_by_side([compared], "loss")


def test_only_a_frame_needs_pandas(compared, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert "uniform" in compared.to_latex()
    with pytest.raises(InputError, match="pip install pandas"):
        compared.to_frame()


def test_the_command_line_writes_a_table_and_checks_its_name_first(tmp_path):
    def run(environment, name):
        options = ["--attacks=none", "--trials=5", "--skip-bound", f"--table={tmp_path / name}"]
        return CliRunner().invoke(app, ["compare", environment, *options])

    assert run("example:stall", "t.tex").exit_code == 0
    assert "\nnone & 0 (0 to " in (tmp_path / "t.tex").read_text()
    assert ".md or .tex" in str(run("no such file", "t.docx").exception)
