"""Random graphs: their shapes, their distribution, their limits and the `generate` command."""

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
from poisonplan.planner import generate, plan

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
        ("ring", {}, "dag, layered or tree"),
        ("dag", {"states": 10**6}, "past the limit"),
        ("layered", {"width": 10**4}, "past the limit"),
        ("tree", {"depth": 10**9}, "past the limit"),
        ("tree", {"states": 9}, "--depth and --branching"),
        ("dag", {"density": 0}, "--density"),
        ("dag", {"reward_min": 2}, "--reward-max"),
        ("dag", {"out": "graph.json"}, "CSV"),
    ],
)
def test_bad_requests_are_refused(kind, options, message):
    with pytest.raises(InputError, match=message):
        generate(kind, **options)


def test_stdout_is_the_file_and_reads_back_as_the_same_graph(tmp_path):
    file = tmp_path / "graph.csv"
    written = generate("layered", width=4, density=0.6, seed=3, out=file)
    piped = cli("generate", "layered", "--width", 4, "--density", 0.6, "--seed", 3)
    assert piped.stdout == file.read_text()
    assert load_environment(file) == written.environment
