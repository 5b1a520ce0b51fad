"""MDPs as people hold them are read as meant, and nothing in them is passed over in silence."""

import json

import networkx as nx
import pytest
from support import ROOT, cli, cli_json, graph

from poisonplan.models import InputError, Transition, build_environment, load_environment
from poisonplan.models.readers import examples
from poisonplan.planner import cost, info, plan
from poisonplan.planner.experiments.sweeps.grid_file import grid_cells

INPUTS = ROOT / "tests" / "data" / "inputs"
MDP = "state,action,next_state,probability,reward\n"
LOOP = [
    {"state": "0", "action": "go", "next_state": "1", "reward": 1},
    {"state": "1", "action": "go", "next_state": "2", "reward": 2},
    {"state": "2", "action": "go", "next_state": "0", "reward": 4},
]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="mdp.txt"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / name

    return save


def value(source, **options):
    return info(source, **options).optimal.value


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("all-negative.csv", {}, -3),
        ("hash-in-name.csv", {}, 8),
        ("spreadsheet.csv", {}, 3.5),
        ("links-key.json", {}, 3),
        ("ring-maze.txt", {}, 7),
        ("never-ends.csv", {"start": "low", "discount": 0.9}, 9.818182),
        ("terminal-column.csv", {"start": "s", "discount": 0.9}, -1),
        ("terminal-states.json", {}, 10),
        ("discount-factor.json", {}, 3),
        ("short-columns.csv", {}, 2),
        ("gym-table.json", {"start": "0"}, 2),
        ("gym-table.json", {}, 2),
        ("rounded-thirds.csv", {}, 3),
        ("tiny-negative-chance.csv", {}, 0.8),
        ("float-done.csv", {"start": "s"}, 3),
        ("float-ids.csv", {"start": "0"}, 6),
    ],
)
def test_optimal_values(name, options, expected):
    assert value(INPUTS / name, **options) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("repeated-edge.csv", "row 2 and row 3 repeat the edge from 's' to 't'"),
        ("course-style.txt", r"not one that poisonplan reads.*CSV.*JSON.*\.npz.*GraphML"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(InputError, match=message):
        load_environment(INPUTS / name)


@pytest.mark.parametrize("text", ["s a 1\na t 2", "0 1 2\n1 2 3", "states: 2\nT: * : 0 : 1 0.5"])
def test_other_text_is_not_taken_for_a_maze(saved, text):
    with pytest.raises(InputError, match="not one that poisonplan reads"):
        load_environment(saved(text))


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("absorbing-goal.csv", "s=far"),
        ("igraph-names.graphml", "start,right,goal"),
        ("partial-target.csv", "s=b"),
    ],
)
def test_the_cost_of_a_target(name, target):
    assert cost(INPUTS / name, target=target, trials=0).cost == pytest.approx(0.51)


def test_a_state_that_only_stays_and_pays_nothing_is_an_end(saved):
    file = INPUTS / "absorbing-goal.csv"
    without = saved("\n".join(file.read_text().splitlines()[:-1]))
    assert load_environment(file) == load_environment(without)
    assert plan(file, discount=0.9).validation.damage == pytest.approx(0.55, abs=0.01)


def test_a_saved_order_keeps_such_a_state():
    rows = [Transition("s", "go", "z", 1.0), Transition("z", "stay", "z", 0.0)]
    assert list(build_environment(rows, keep_order=True).transitions()) == rows
    assert build_environment(rows).n_edges == 1


@pytest.mark.parametrize(
    "header",
    [
        "idstatefrom,idaction,idstateto,probability,reward",
        "from_state,action,to_state,prob,reward",
        "s,a,s',p,r",
        "s,a,s_,P(s'|s),R",
        "s0,a,s1,p,r",
        "s1,a,s2,p,r",
        "CurrentState,Action,NextState,TransitionProbability,Reward",
    ],
)
def test_common_headers(saved, header, caplog):
    _, rows = (INPUTS / "short-columns.csv").read_text().split("\n", 1)
    expected = load_environment(INPUTS / "short-columns.csv")
    assert load_environment(saved(f"{header}\n{rows}")) == expected
    assert not caplog.text


def choice(*chances):
    return MDP + "".join(f"s,go,t{i},{chance},1\n" for i, chance in enumerate(chances))


@pytest.mark.parametrize("chances", [[0.33] * 3, [0.17] * 6, [0.666, 0.333], ["33.3%"] * 3])
def test_rounded_chances_are_scaled_with_a_note(saved, chances, caplog):
    assert value(saved(choice(*chances))) == pytest.approx(1, abs=1e-12)
    assert "taken as rounded" in caplog.text


@pytest.mark.parametrize("chances", [[0.5, 0.575], [0.3] * 3, [0.99], [0.3333, 0.66], [0.05] * 19])
def test_a_gap_that_rounding_cannot_explain_is_refused(saved, chances):
    with pytest.raises(InputError, match=f"row 2.* sum to {sum(chances):g}"):
        load_environment(saved(choice(*chances)))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"initial_state": 0, "terminal_states": [2]}, 3),
        ({"start_state": "0", "terminal": "2", "discountFactor": 0.5}, 2),
        ({"s0": 0, "is_terminal": [False, False, True]}, 3),
        ({"start": [0], "absorbing": {"1": False, "2": True}}, 3),
        ({"start_states": [0, 1], "terminals": [0, 0, 1]}, 2.5),
        ({"initial_distribution": [0.25, 0.75, 0], "end_states": ["2"]}, 2.25),
        ({"isd": [0.33, 0.33, 0.33], "terminal": [2]}, 5 / 3),
    ],
)
def test_settings_under_other_names(saved, settings, expected):
    assert value(saved({**settings, "transitions": LOOP})) == pytest.approx(expected)


def test_a_start_that_could_be_states_or_chances_is_refused(saved):
    document = {"P": [[[0, 1], [1, 0]]], "R": [1, 2], "gamma": 0.5}
    with pytest.raises(InputError, match="states or their chances"):
        load_environment(saved({**document, "start": [0, 1]}))
    assert value(saved({**document, "start": [0.0, 1.0]})) == pytest.approx(10 / 3)


def test_columns_can_give_the_start_and_the_discount(saved):
    text = "s,a,sp,r,gamma,is_start\nx,go,y,1,0.5,no\ny,go,x,2,0.5,yes\n"
    assert value(saved(text)) == pytest.approx(10 / 3)
    assert value(saved(text.replace("no", "x").replace("yes", "x"))) == pytest.approx(8 / 3)
    with pytest.raises(InputError, match="several discounts"):
        load_environment(saved(text.replace("0.5", "0.9", 1)))


def test_nodes_can_be_marked_as_start_or_terminal(saved, tmp_path):
    network = nx.DiGraph([(row["state"], row["next_state"], {"r": row["reward"]}) for row in LOOP])
    network.add_nodes_from([("1", {"initial": True}), ("0", {"terminal": True})])
    nx.write_graphml(network, tmp_path / "graph.graphml")
    forms = (network, tmp_path / "graph.graphml", saved(nx.node_link_data(network, edges="edges")))
    assert list(map(value, forms)) == [6] * 3


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("source,target,reward,colour\ns,t,1,red", "'colour'"),
        ("source,target,reward,weight\ns,t,1,2", "'weight'"),
        ("source,target,reward,type\ns,t,1,road", "'type"),
        ("discount 0.9\nsource,target,reward\ns,t,1", "'discount 0.9'"),
        ({"horizon": 5, "start": 0, "transitions": LOOP}, "'horizon'"),
        ({"graph": {"pos": [[0, 1]]}, "start": 0, "edges": LOOP}, "'pos'"),
        ({"graph": {"goal": "1"}, "start": 0, "edges": LOOP}, "'goal'"),
        ({"start": 0, "edges": [*LOOP[1:], {**LOOP[0], "truncated": True}]}, "'truncated'"),
        ({"start": 0, "nodes": [0, 1, {"id": 2, "reward": 9}], "edges": LOOP}, "'reward (of a"),
    ],
)
def test_what_is_ignored_is_named(saved, content, name, caplog):
    load_environment(saved(content))
    assert name in caplog.text


@pytest.mark.parametrize("name", examples())
def test_the_examples_need_no_note(name, caplog):
    load_environment(f"example:{name}")
    assert not caplog.text


@pytest.mark.parametrize(
    ("column", "one_way", "both_ways"),
    [("Type", "Directed", "Undirected"), ("directed", "1", "FALSE"), ("bidirectional", "", "yes")],
)
def test_a_table_that_says_it_is_undirected_is_refused(saved, column, one_way, both_ways, caplog):
    text = f"Source,Target,Weight,{column}\ns,a,1,{one_way}\na,t,1,"
    assert (value(saved(text + one_way)), caplog.text) == (2, "")
    with pytest.raises(InputError, match="row 3: the graph is undirected"):
        load_environment(saved(text + both_ways))


def test_terminal_states_can_be_named_as_an_option(saved):
    file = saved("source,target,reward\ns,a,1\ns,b,2\na,u,9\nb,u,9\nu,t,9\n")
    assert cli_json("info", file, "--terminal", "a", "--terminal", "b")["optimal"]["value"] == 2
    expected = graph([("s", "a", 1), ("s", "b", 2)])
    assert load_environment(load_environment(file), terminal=["a", "b"]) == expected
    assert value(INPUTS / "ring-maze.txt", terminal="r3c4") == 7
    assert value(INPUTS / "ring-maze.txt", terminal="r2c4") == 6
    for name, words in (("z", "'z' is not a state"), ("s", "'s' is terminal")):
        refused = cli("info", file, "--terminal", name)
        assert refused.returncode == 2 and words in refused.stderr


def test_a_sweep_takes_a_list_of_terminal_states_as_one_value(saved):
    file = saved({"start": 0, "transitions": LOOP})

    def sizes(terminal):
        cells = grid_cells({"files": [str(file)], "terminal": terminal})
        return [cell.subject.source.n_edges for cell in cells]

    assert (sizes(["1", "2"]), sizes([["1"], [2], []])) == ([1], [1, 2, 3])
