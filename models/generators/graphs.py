"""Seeded random DAGs: the paper's Algorithm 4, layered graphs, trees and bandits."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..building import MAX_STATES, build_environment
from ..environment import Environment, Transition
from ..errors import InputError
from .mdps import MDP_KINDS, check_mdp
from .recipe import Recipe
from .rewards import draw_rewards

MAX_EDGES = 500_000
MAX_DRAWS = 2_000
MAX_DRAWN_EDGES = 200_000
"""A rejection loop gives up after this many graphs, or this many edges in all."""

Pairs = Iterator[tuple[int, int]]


def draw_graph(recipe: Recipe, accept: Callable[[Environment], bool] | None = None) -> Environment:
    """The seed's first graph that has two paths or more, and that `accept` accepts.

    States are numbered from the start, "0", and every edge leads to a higher number.
    """
    check_recipe(recipe)
    random = np.random.default_rng(recipe.seed)
    draws = edges = 0
    while draws < MAX_DRAWS and edges < MAX_DRAWN_EDGES:
        pairs = sorted(_KINDS[recipe.kind](recipe, random))
        rewards = draw_rewards(recipe, random, len(pairs))
        graph = build_environment(
            Transition(str(source), str(target), str(target), reward)
            for (source, target), reward in zip(pairs, rewards, strict=True)
        )
        if graph.degree.max() > 1 and (accept is None or accept(graph)):
            return graph
        draws, edges = draws + 1, edges + len(pairs)
    remedy = "raise --switchable" if accept else "raise --density"
    raise InputError(f"All {draws:,} graphs drawn were rejected; {remedy}.")


def check_recipe(recipe: Recipe) -> None:
    """Refuse a graph whose expected size is past the limits, before any of it is drawn."""
    if recipe.kind in MDP_KINDS:
        check_mdp(recipe)
        return
    sizes, density = recipe.sizes, recipe["density"]
    if recipe.kind == "bandit":
        states = edges = 1 + sizes["arms"]
    elif recipe.kind == "dag":
        states = sizes["states"]
        edges = states + density * states * (states - 1) / 2
    elif recipe.kind == "layered":
        states = 1 + sizes["layers"] * sizes["width"]
        edges = states + density * (sizes["layers"] - 1) * sizes["width"] ** 2
    else:
        children = sizes["branching"] * density / _chance_of_any(sizes["branching"], density)
        states = edges = level = 1.0
        for _ in range(sizes["depth"]):
            level *= children
            states = edges = states + level
            if states > MAX_STATES:
                break
    if states > MAX_STATES or edges > MAX_EDGES:
        raise InputError(
            f"This graph would be past the limit of {MAX_STATES:,} states or {MAX_EDGES:,} edges; "
            f"lower {', '.join(f'--{name}' for name in sizes)}{' or --density' * bool(density)}."
        )


def _chance_of_any(count: int, chance: float) -> float:
    return -math.expm1(count * math.log1p(-chance)) if chance < 1 else 1.0


def _some(count: int, chance: float, random: np.random.Generator) -> list[int]:
    """Numbers below `count`, each kept with `chance`, given that at least one is kept.

    The first one kept has a truncated geometric distribution, and those after it are independent.
    """
    if chance == 1:
        return list(range(count))
    quantile = random.random() * _chance_of_any(count, chance)
    first = min(int(math.log1p(-quantile) / math.log1p(-chance)), count - 1)
    later = count - first - 1
    others = random.choice(later, random.binomial(later, chance), replace=False)
    return [first, *sorted((first + 1 + others).tolist())]


def _dag(recipe: Recipe, random: np.random.Generator) -> Pairs:
    """Algorithm 4 joins each pair with one chance, and starts over unless 0 reaches every state.

    That holds exactly when every other state has an incoming edge, and those events are
    independent. So drawing each state's edges given that it has one gives the same distribution,
    where starting over would take a million draws for 50 states at a density of 0.1.
    """
    for target in range(1, recipe.sizes["states"]):
        for source in _some(target, recipe["density"], random):
            yield source, target


def _layered(recipe: Recipe, random: np.random.Generator) -> Pairs:
    """The start leads to all of the first layer, and every path goes on to the last."""
    width = recipe.sizes["width"]
    yield from ((0, 1 + place) for place in range(width))
    for first in range(1, 1 + (recipe.sizes["layers"] - 1) * width, width):
        pairs = [(s, t) for t in range(width) for s in _some(width, recipe["density"], random)]
        stranded = sorted(set(range(width)) - {source for source, _ in pairs})
        pairs += [(source, int(random.integers(width))) for source in stranded]
        yield from ((first + source, first + width + target) for source, target in pairs)


def _tree(recipe: Recipe, random: np.random.Generator) -> Pairs:
    """Each state above the last level keeps at least one of its children."""
    level, count = range(1), 1
    for _ in range(recipe.sizes["depth"]):
        for parent in level:
            for _ in _some(recipe.sizes["branching"], recipe["density"], random):
                yield parent, count
                count += 1
        level = range(level.stop, count)
        if count > MAX_STATES:
            raise InputError(f"The tree grew past {MAX_STATES:,} states; lower --depth.")


def _bandit(recipe: Recipe, random: np.random.Generator) -> Pairs:
    """One choice, after which the episode ends. Arm k leads to state k."""
    return ((0, 1 + arm) for arm in range(recipe.sizes["arms"]))


_KINDS = {"dag": _dag, "layered": _layered, "tree": _tree, "bandit": _bandit}
