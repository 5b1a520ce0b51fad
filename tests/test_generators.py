"""Random graphs: their shapes, their distribution, their limits and the `generate` command."""

import hashlib
import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from support import cli

from poisonplan.models import InputError, load_environment, make_problem
from poisonplan.models.generators.graphs import draw_graph
from poisonplan.models.generators.recipe import Recipe
from poisonplan.planner import generate, plan, sweep

seeds = st.integers(0, 10**9)
densities = st.floats(0.05, 1)


def pairs(graph):
    return frozenset((int(t.state), int(t.target)) for t in graph.transitions())


def path_lengths(graph):
    return [len(route) for route in make_problem(graph).paths.routes]


def test_dags_have_the_distribution_of_algorithm_4():
    """The paper's loop keeps an edge set if 0 reaches every state by more than one path."""
    possible, density, weights = list(itertools.combinations(range(4), 2)), 0.35, {}
    for kept in itertools.product((False, True), repeat=len(possible)):
        edges, reached = list(itertools.compress(possible, kept)), {0}
        for source, target in edges:
            if source in reached:
                reached.add(target)
        if len(reached) == 4 and edges != [(0, 1), (1, 2), (2, 3)]:
            weights[frozenset(edges)] = (density / (1 - density)) ** len(edges)
    draws = 2000
    seen = Counter(
        pairs(draw_graph(Recipe(states=4, density=density, seed=s))) for s in range(draws)
    )
    assert seen.keys() == weights.keys()
    expected = [draws * weight / sum(weights.values()) for weight in weights.values()]
    assert chisquare([seen[edges] for edges in weights], expected).pvalue > 0.001


def test_a_large_sparse_dag_reaches_every_state():
    assert draw_graph(Recipe(states=300, density=0.001)).n_states == 300


@given(seeds, densities, st.integers(1, 4), st.integers(2, 4))
def test_layered_paths_cross_every_layer(seed, density, layers, width):
    graph = generate("layered", layers=layers, width=width, density=density, seed=seed).environment
    assert graph.n_states == 1 + layers * width
    assert set(path_lengths(graph)) == {layers}


@given(seeds, densities, st.integers(1, 4))
def test_trees_have_one_way_to_each_state(seed, density, depth):
    graph = generate("tree", depth=depth, branching=3, density=density, seed=seed).environment
    assert graph.n_edges == graph.n_states - 1
    lengths = path_lengths(graph)
    assert set(lengths) == {depth} and len(lengths) > 1


def test_full_graphs_have_their_known_path_counts():
    assert generate("dag", states=6, density=1).problem.paths.count == 16
    assert generate("layered", layers=3, width=6).problem.paths.count == 216
    assert generate("tree", depth=4, branching=3).problem.paths.count == 81


def test_the_seed_decides_the_graph_and_rewards_keep_to_their_range():
    options = {"states": 12, "reward_min": 3, "reward_max": 5, "decimals": 0}
    first, again, other = (generate(seed=seed, **options) for seed in (1, 1, 2))
    assert first == again and first.csv != other.csv
    assert set(first.environment.reward) == {3, 4, 5}


def test_footnote_5_rejects_exactly_the_graphs_on_which_the_best_attack_does_nothing():
    rejected = set()
    for seed in range(8):
        plain, kept = generate(seed=seed), generate(seed=seed, switchable=0.2)
        victim = {"learner": "average", "episodes": 0, "delta": 0.2, "margin": 0}
        before, after = (
            plan(found.environment, trials=0, time_limit=600, **victim).planned_damage
            for found in (plain, kept)
        )
        assert after > 0
        assert (plain.csv != kept.csv) == (before == 0)
        rejected.add(before == 0)
    assert rejected == {False, True}


def test_a_rejection_loop_ends():
    with pytest.raises(InputError, match="2,000 graphs drawn were rejected"):
        draw_graph(Recipe(states=3), accept=lambda _: False)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("ring", {}, "dag, layered, tree, bandit, grid, garnet"),
        ("dag", {"states": 10**6}, "past the limit"),
        ("layered", {"width": 10**4}, "past the limit"),
        ("tree", {"depth": 10**9}, "past the limit"),
        ("tree", {"states": 9}, "depth and branching"),
        ("dag", {"density": 0}, "density is 0"),
        ("dag", {"reward_min": 2}, "above reward_max"),
        ("dag", {"out": "graph.xml"}, ".csv or .json"),
        ("tree", {"branching": 1}, "at least 2"),
        ("bandit", {"arms": 10**6}, "lower arms"),
        ("bandit", {"density": 0.5}, "does not apply"),
        ("grid", {"out": "grid.csv"}, "end it in .json"),
        ("grid", {"reward_min": 0}, "step_cost"),
        ("grid", {"size": 3, "pits": 3, "walls": 2}, "at most 4"),
        ("grid", {"size": 1000}, "lower size"),
        ("garnet", {"states": 4, "branching": 5}, "at most 4"),
        ("garnet", {"discount": 1}, "never ends"),
        ("garnet", {"switchable": 1}, "does not apply"),
        ("garnet", {"states": 10**5, "actions": 9}, "past the limit"),
    ],
)
def test_bad_requests_are_refused(kind, options, message):
    with pytest.raises(InputError, match=message):
        generate(kind, **options)


def test_stdout_is_the_file_and_reads_back_as_the_same_graph(tmp_path):
    file = tmp_path / "graph.csv"
    written = generate("layered", width=4, density=0.6, seed=3, out=file)
    piped = cli("generate", "layered", "--width", 4, "density is 0", 0.6, "--seed", 3)
    assert piped.stdout == file.read_text()
    assert load_environment(file) == written.environment


def test_a_seed_keeps_its_graph_from_release_to_release():
    drawn = itertools.product(("dag", "layered", "tree"), range(5), (None, 0.6))
    text = "".join(generate(kind, seed=seed, density=d).csv for kind, seed, d in drawn)
    assert hashlib.sha256(text.encode()).hexdigest().startswith("b364c07d1b06b15a")


@pytest.mark.parametrize(
    ("kind", "name", "options"),
    [
        ("grid", "a.json", {"size": 7, "slip": 1 / 3, "walls": 15, "discount": 0.9}),
        ("grid", "a", {"slip": 0, "step_cost": 0, "discount": 1}),
        ("garnet", "a.JSON", {"states": 200, "actions": 12, "decimals": 0}),
        ("garnet", "a.json", {"branching": 1}),
        ("bandit", "a.csv", {}),
        ("bandit", "a.json", {"arms": 3}),
        ("dag", "a.json", {"states": 9}),
    ],
)
def test_a_file_reads_back_by_itself(tmp_path, caplog, kind, name, options):
    written = generate(kind, out=tmp_path / name, **options)
    assert load_environment(tmp_path / name) == written.environment
    assert not caplog.records


def test_an_mdp_is_piped_as_json(tmp_path):
    generate("grid", seed=2, out=tmp_path / "grid.json")
    assert cli("generate", "grid", "--seed", 2).stdout == (tmp_path / "grid.json").read_text()


def test_a_file_too_large_to_read_back_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr("poisonplan.planner.commands.generate.MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="could not be read back"):
        generate("garnet", out=tmp_path / "a.json")
    assert not list(tmp_path.iterdir())


def test_a_grid_slips_sideways_and_stays_put_at_the_rim():
    grid = generate("grid", size=2, slip=0.2, step_cost=0.5, goal_reward=3).environment
    found = {t[2:] for t in grid.transitions() if t[:2] == ("1", "down")}
    assert found == {("3", 3, 0.8, True), ("0", -0.5, 0.1, False), ("1", -0.5, 0.1, False)}


@given(seeds, st.integers(0, 16))
def test_the_fullest_grid_keeps_a_shortest_way_to_its_goal(seed, pits):
    found = generate("grid", pits=pits, walls=16 - pits, slip=0, discount=1, seed=seed)
    assert found.optimal.value == pytest.approx(1 - 7 * 0.04)
    assert found.edges == 8 * 4


@given(seeds, st.integers(3, 40), st.integers(2, 4), st.integers(1, 3))
def test_a_garnet_has_the_size_that_was_asked_for(seed, states, actions, branching):
    garnet = generate("garnet", states=states, actions=actions, branching=branching, seed=seed)
    assert (garnet.states, garnet.edges) == (states, states * actions)
    assert len({t[:3] for t in garnet.environment.transitions()}) == garnet.edges * branching


def test_a_garnets_next_states_are_uniform():
    garnet = generate("garnet", states=6, actions=500).environment
    sets = Counter(map(frozenset, garnet.target.reshape(-1, 3).tolist()))
    assert len(sets) == 20 and chisquare(list(sets.values())).pvalue > 0.001


def test_a_bandit_is_one_choice_among_its_arms():
    bandit = generate("bandit")
    assert path_lengths(bandit.environment) == [1] * 10
    assert bandit.optimal.value == bandit.environment.reward.max()


def test_the_bundled_grid_and_bandit_are_those_of_the_docs():
    grid = generate("grid", pits=1, walls=0, seed=79)
    assert load_environment("example:grid") == grid.environment
    assert load_environment("example:bandit") == generate("bandit", decimals=2).environment


def test_a_sweep_draws_each_kind_and_keeps_its_options_apart_from_the_scenarios(tmp_path):
    (tmp_path / "s.toml").write_text(
        'attacks = ["none"]\ntrials = 2\nepisodes = 10\nwarm = 10\ndiscount = 0.5\n'
        'generators = [{kind = "grid", size = 3, slip = [0, 0.2]}, {kind = "garnet"}, '
        '{kind = "bandit", arms = 4}]'
    )
    rows = sweep(tmp_path / "s.toml", jobs=1).rows
    assert [row["status"] for row in rows] == ["done"] * 4
    assert [row["edge_count"] for row in rows] == [32, 32, 40, 4]
    assert [rows[1][key] for key in ("graph_slip", "graph_discount", "discount")] == [
        0.2,
        0.95,
        0.5,
    ]
