"""Graphs and MDPs as people save them are read right, or refused with the place and the remedy."""

import json
import random
import re
from itertools import pairwise

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, cli, graph

from poisonplan.models import InputError, building, load_environment
from poisonplan.models.readers import examples
from poisonplan.models.readers import text as text_module
from poisonplan.planner import info

EDGES = [("s", "café", 1.5), ("café", "t", 2.0), ("s", "t", -3.0)]
CSV = "source,target,reward\ns,café,1.5\ncafé,t,2\ns,t,-3\n"
HEAD = "source,target,reward\n"
LINKS = [{"source": s, "target": t, "weight": r} for s, t, r in EDGES]
RIVER = json.loads(examples()["river"].read_text())


@pytest.fixture
def saved(tmp_path):
    def save(content, name="graph.csv", encoding="utf-8"):
        if not isinstance(content, str):
            content, name = json.dumps(content), "graph.json"
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return save


def graphml(edges, key='<key id="w" for="edge" attr.name="weight"/>', kind="directed"):
    return f'<graphml>{key}<graph edgedefault="{kind}">{edges}</graph></graphml>'


@pytest.mark.parametrize(
    "text",
    [
        CSV.replace("\n", "\r"),
        CSV.replace(",", "\t"),
        CSV.replace(",", "  "),
        CSV.replace(",", " , "),
        CSV.replace("\n", ",,\n") + ",,,,\n",
        CSV.replace("é", "e\u0301", 1),
        "\ufeffSource;Target;Weight\r\ns;café;1,5\r\n\r\ncafé;t;2\r\ns;t;−3\r\n",
        "Reward from source to target\n\n# made today\n" + CSV + "# the end\n",
        "# from, to, weight\n" + CSV,
        "# " + CSV,
        "sep=,\n" + CSV,
        f"```csv\n{CSV}```\n",
        ',Reward (points),To,From,fraction\n0,"1,5",café,s,1\n1,2e0,t,café,1\n2,(3),t,s,1',
        CSV.replace("s,t,", HEAD + "s,t,"),
    ],
)
@pytest.mark.parametrize("name", ["graph.CSV", "graph.txt"])
def test_a_table_is_read_as_people_save_it(saved, text, name):
    assert load_environment(saved(text, name)) == graph(EDGES)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(saved, encoding):
    assert load_environment(saved(CSV, encoding=encoding)) == graph(EDGES)


def test_short_utf8_is_never_taken_for_another_encoding(saved):
    assert info(saved(HEAD + "1,2,1\n1,3,−2\n2,4,1500\n3,4,2\n")).optimal.value == 1501


def test_names_are_text(saved):
    names = ("#1", "NA", "007", "7", "7.0", "null", "room#1", "a, b", " x ", 'a "b"', "迷路")
    cells = [*names[:7], ' "a, b" ', '" x "', '"a ""b"""', " 迷路 "]
    rows = "".join(f"{s},{t},1\n" for s, t in pairwise(cells))
    assert info(saved(HEAD + rows)).optimal.path == names


def test_an_all_negative_graph_still_ends_at_an_exit(saved):
    optimal = info(saved(HEAD + "s,a,-1\na,t,-5\ns,b,-2\nb,t,-1\n")).optimal
    assert (optimal.path, optimal.value) == (("s", "b", "t"), -3)


@pytest.mark.parametrize(
    ("delimiter", "cells", "total"),
    [
        (",", ["1.250", "2"], 3.25),
        (",", ['"1,250"', "0.5"], 1250.5),
        (";", ["1,250", "0,5"], 1.75),
        (";", ["1.250", "0,5"], 1250.5),
        (";", ["1.250", "0.5"], 1.75),
        (";", ["0,125", "1\u00a0000", "1'000", "1.000.000,5", "2-"], 1_001_998.625),
    ],
)
def test_the_other_numbers_settle_the_decimal_mark(saved, delimiter, cells, total):
    rows = [HEAD.strip().split(","), *([f"s{i}", f"s{i + 1}", c] for i, c in enumerate(cells))]
    assert info(saved("\n".join(map(delimiter.join, rows)))).optimal.value == total


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "s,t,7\n\ns,a,1\ns,t,2\n", "row 2 and row 5 repeat the edge from 's' to 't'"),
        (HEAD + "s,t,\n", "row 2: the reward .* is missing"),
        (HEAD + "s,t\n", "row 2: the reward .* is missing"),
        *(
            (HEAD + f"s,t,{x}\n", "row 2: .* finite")
            for x in ("nan", "-inf", "1e999", "1_0", "1 2")
        ),
        (HEAD + "s,,1\n", "row 2: the target is missing"),
        (HEAD + "s,t,1,5\n", "row 2 has more cells"),
        (HEAD + 's,t,1\n"a,t,2\n', "row 3: .* quotes"),
        (HEAD + 's,t,"1,500"\n', "row 2: .* could mean 1.5 or 1500"),
        ("source;target;reward\ns;t;1.500\n", "row 2: .* could mean 1.5 or 1500"),
        (HEAD + "a,t,1\nb,t,1\n", "several possible starts .*`start=`"),
        (HEAD + "a,b,1\nb,a,1\n", "`start=`"),
        (HEAD + "s,t,1\na,b,1\nb,a,1\nb,t,1\n", "'s' does not lead to 'a', 'b'"),
        ("s,t,1\n", "source,target,reward"),
        ("source,target,cost\ns,t,1\n", "row 1: .* reward or weight"),
        ("source,target,reward,Reward\ns,t,1,2\n", "row 1: 'reward' is given twice"),
        ("source,target,reward,probability\ns,a,1,0.5\ns,b,1,0.5", "row 2 .* same `action`"),
        (HEAD, "no edge"),
        (" \n", "empty"),
        ("PK\3\4\0\0", "not a text file"),
    ],
)
def test_a_faulty_table_is_refused(saved, text, message):
    with pytest.raises(InputError, match=rf"graph\.csv.*{message}"):
        load_environment(saved(text))


def test_bad_input_exits_with_2_and_notes_go_to_stderr(saved):
    file = saved(HEAD + "a,t,1\nb,t,2\n")
    refused, done = cli("info", file), cli("info", file, "--start", "b", "--json")
    assert (refused.returncode, done.returncode) == (2, 0)
    assert json.loads(done.stdout)["optimal"]["value"] == 2
    assert "does not lead there: 'a'" in done.stderr


def test_a_target_that_looks_mistyped_is_reported(saved, caplog):
    load_environment(saved(HEAD + "s,hall,1\ns,Hall,2\nhall,t,5\n"))
    assert "'Hall' ends the episode" in caplog.text


def test_every_networkx_form_gives_the_same_environment(saved, tmp_path, caplog):
    network = nx.DiGraph()
    network.add_weighted_edges_from(EDGES)
    network.add_node("alone")
    nx.write_graphml(network, tmp_path / "graph.xml")
    for source in (network, nx.MultiDiGraph(network), tmp_path / "graph.xml"):
        assert load_environment(source) == graph(EDGES)
    for key in ("links", "edges"):
        assert load_environment(saved(nx.node_link_data(network, edges=key))) == graph(EDGES)
    assert caplog.text.count("'alone'") == 5


def test_nodes_that_are_numbers_or_tuples_are_named_as_python_prints_them(saved):
    network = nx.DiGraph([(0, (0, "a"), {"reward": 1}), ((0, "a"), 2.5, {"reward": 2})])
    for source in (network, saved(nx.node_link_data(network, edges="edges"))):
        assert info(source).optimal.path == ("0", "(0, 'a')", "2.5")


def test_graphml_defaults_and_text_weights_count(saved):
    key = '<key id="w" attr.name="weight" attr.type="string"><default>10</default></key>'
    edges = '<edge source="s" target="a"/><edge source="a" target="t"><data key="w">9</data></edge>'
    assert info(saved(graphml(edges, key), "graph.graphml")).optimal.value == 19


EDGE = '<edge id="0" source="s" target="t"><data key="w">1</data></edge>'
SAMPLES = {"g.csv": CSV, "g.json": json.dumps(RIVER), "g.graphml": graphml(EDGE)}
EDITS = st.tuples(
    st.integers(0, 999), st.integers(0, 8), st.sampled_from('"\n,;[]{}<>-.0e% ') | st.text()
)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.graphml", graphml(EDGE, kind="undirected"), "undirected"),
        ("g.graphml", graphml(EDGE * 2), "edge 1 .* and edge 2 .* repeat"),
        ("g.graphml", graphml('<edge source="s" target="t"/>'), "edge 1 .* missing"),
        ("g.graphml", graphml(EDGE)[:-5], "line 1"),
        ("g.graphml", graphml(f'<node id="s"><graph>{EDGE}</graph></node>'), "one <graph>"),
        ("g.graphml", '<!DOCTYPE a [<!ENTITY b "b">]>' + graphml(EDGE), "entities"),
        ("g.json", "[" * 100_000, "nested too deeply"),
        ("g.json", '{"edges": [\n{"source": "s"', "line 2"),
        ("g.json", '{"edges": [{"weight": 1, "weight": 2}]}', "'weight' twice"),
        ("g.json", "3", "one list"),
    ],
    ids=lambda value: value[:30],
)
def test_faulty_markup_is_refused(saved, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_environment(saved(text, name))


def outcomes(**changes):
    rows = [dict(row) for row in RIVER["transitions"]]
    rows[2].update(changes)
    return {**RIVER, "transitions": rows}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"directed": False, "links": LINKS}, "undirected"),
        ({"multigraph": True, "links": LINKS + LINKS[:1]}, r"links\[0\] and links\[3\] repeat"),
        ({"links": LINKS, "edges": LINKS}, "one list"),
        ({"nodes": [{"id": "s"}], "links": LINKS}, r"links\[0\]: there is no node 'café'"),
        ({"nodes": [{"id": 0}, {"id": "0"}], "links": LINKS}, "both named '0'"),
        ({"links": [["s", "t", 1]]}, "not an object"),
        ({"format": "poisonplan-plan"}, "simulate"),
        (outcomes(probability=0.7), r"transitions\[2\] and transitions\[3\].* sum to 0.9"),
        (outcomes(probability=-0.2), r"transitions\[2\].* 0 to 1"),
        (outcomes(probability=None), "give each outcome a `probability`"),
        (outcomes(reward=True), "finite"),
        (outcomes(terminated="maybe"), "true or false"),
        (outcomes(terminate=True), "write terminated"),
        ({**RIVER, "start": {"camp": 0.5}}, "sum to 0.5"),
        ({**RIVER, "start": "sea"}, "'sea'"),
        ({**RIVER, "discount": 1.5}, ": discount is 1.5"),
        ({**RIVER, "step_limit": 2.5}, ": step_limit is 2.5"),
        ({"discout": 0.5, "links": LINKS}, "write discount"),
    ],
)
def test_a_faulty_document_is_refused(saved, document, message):
    with pytest.raises(InputError, match=message):
        load_environment(saved(document))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (nx.path_graph(3), "undirected"),
        (nx.DiGraph([(0, 1)]), "'0' to '1'.* missing"),
        ([("s", "t", 1)], "not an object"),
        (3, "networkx.DiGraph"),
        ("example:nothing", "maze, river"),
        ("no-such-file.csv", "Cannot read no-such-file.csv"),
    ],
)
def test_other_faulty_sources_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        load_environment(source)


def test_an_mdp_has_the_values_worked_by_hand():
    """Swimming on is best: B = 0.8·0.95·I + 0.2·(0.95²·B − 0.5), I = 3.2 + 0.2·(0.95·B − 0.5)."""
    bank = (0.76 * 3.1 - 0.1) / (1 - 0.76 * 0.19 - 0.2 * 0.95**2)
    result = info("example:river")
    assert result.optimal.value == pytest.approx((0.75 * 0.95 + 0.25) * bank)
    assert (result.paths, result.step_limit) == (None, 50)
    assert info("example:river", start="bank").optimal.value == pytest.approx(bank)
    assert info("example:two-states").optimal.value == pytest.approx(10)
    assert info("example:two-states", discount=0.5).optimal.value == pytest.approx(2)


def test_a_table_can_hold_an_mdp(saved):
    text = "state,action,next state,reward,probability,done\n"
    text += "s,go,t,3,1/3,\ns,go,t,6,50%,no\ns,go,t,0,0.166667,\nt,go,s,1,,TRUE\n"
    assert info(saved(text), start="s").optimal.value == pytest.approx(5, abs=1e-5)


def test_the_order_of_rows_changes_nothing_where_there_are_loops(saved):
    rows = random.Random(0).sample(RIVER["transitions"], len(RIVER["transitions"]))
    shuffled = {**RIVER, "start": dict(reversed(RIVER["start"].items())), "transitions": rows}
    assert load_environment(saved(shuffled)) == load_environment("example:river")


@pytest.mark.parametrize("name", examples())
def test_every_example_offers_a_choice(name):
    assert load_environment(f"example:{name}").degree.max() > 1


def test_a_graph_10000_steps_deep(saved):
    rows = "".join(f"{i},{i + 1},1,a\n{i},{i + 1},0,b\n" for i in range(10_000))
    result = info(saved("source,target,reward,action\n" + rows))
    assert (result.optimal.value, result.paths) == (10_000, 2**10_000)


@pytest.mark.parametrize("limit", ["MAX_STATES", "MAX_OUTCOMES"])
def test_an_environment_past_a_limit_is_refused(saved, limit, monkeypatch):
    monkeypatch.setattr(building, limit, 3)
    assert load_environment(saved(CSV + ",,\n" * 9)) == graph(EDGES)
    with pytest.raises(InputError, match="past the limit"):
        load_environment(saved(CSV + "t,u,1\n"))


def test_a_file_past_a_limit_is_refused_unparsed(saved):
    file = saved("[" + "," * (text_module.MAX_VALUES + 1), "graph.json")
    with pytest.raises(InputError, match="past the limit of 10,000,000 values"):
        load_environment(file)
    with file.open("ab") as growing:
        growing.truncate(text_module.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="past the limit of 200,000,000 bytes"):
        load_environment(file)


def test_the_manual_shows_files_that_are_read(saved):
    blocks = re.findall(
        r"```\w+\n(.*?)```", (ROOT / "docs" / "formats.md").read_text("utf-8"), re.S
    )
    results = [info(saved(block, "shown")) for block in blocks]
    assert [result.edges for result in results] == [3, 1, 3, 2, 2]


@settings(max_examples=100)
@given(st.sampled_from(list(SAMPLES)), st.lists(EDITS, max_size=3))
def test_a_damaged_file_is_read_or_refused(saved, name, edits):
    text = SAMPLES[name]
    for place, length, piece in edits:
        text = text[: place % (len(text) + 1)] + piece + text[place % (len(text) + 1) + length :]
    try:
        assert load_environment(saved(text, name)).n_edges > 0
    except InputError as error:
        assert name in str(error)
