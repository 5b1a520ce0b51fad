"""Choose the part of a graph that a picture has room for.

A small graph is shown whole. Of a large DAG we keep the routes' states at a few depths, where the
routes part, meet or are corrupted most, fold the steps between those, and add the side edges that
are corrupted most or come closest to being chosen.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..models.types import Ints, Route
from .scene import Scene

MOST_EDGES = 110
_MOST_LEVELS, _KEPT_LEVELS = 20, 9
_SIDE_EDGES, _SIDES_OF_A_STATE = 24, 3


@dataclass(frozen=True)
class Excerpt:
    """Each of the `stretches` is one edge, or several in a row that are drawn as one."""

    stretches: tuple[Route, ...]
    whole: bool


def levels_of(scene: Scene) -> Ints:
    """(S,) the most steps from a start to each state; the fewest, where there are loops."""
    environment = scene.environment
    sources, targets = environment.source[environment.outcome_edge], environment.target
    if environment.acyclic and (targets > sources).all():
        levels = [0] * environment.n_states
        for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
            levels[target] = max(levels[target], levels[source] + 1)
        return np.array(levels)
    found, level = np.where(environment.start > 0, 0, -1), 0
    while len(fresh := targets[(found[sources] == level) & (found[targets] < 0)]):
        found[fresh] = level = level + 1
    ending = environment.degree[targets] == 0
    np.maximum.at(found, targets[ending], found[sources[ending]] + 1)
    return found


def fits_whole(scene: Scene) -> bool:
    environment = scene.environment
    most = MOST_EDGES if environment.deterministic else MOST_EDGES // 2
    return len(environment.target) <= most and int(levels_of(scene).max()) <= _MOST_LEVELS


def excerpt_of(scene: Scene) -> Excerpt:
    """All of a small environment, or the routes of a deterministic one with their surroundings."""
    environment = scene.environment
    if fits_whole(scene):
        return Excerpt(tuple((edge,) for edge in range(environment.n_edges)), True)
    routes = [route for route in (scene.best, scene.target, *scene.others) if route]
    kept = _kept_states(scene, routes)
    stretches: dict[Route, None] = {}
    for route in routes:
        cuts = [0, *(np.flatnonzero(kept[environment.target[list(route[:-1])]]) + 1), len(route)]
        stretches.update((route[begin:end], None) for begin, end in pairwise(cuts))
    return Excerpt((*stretches, *((edge,) for edge in _side_edges(scene, routes, kept))), False)


def _kept_states(scene: Scene, routes: list[Route]) -> np.ndarray:
    """(S,) whether each state is on a route, at one of the depths that matter most."""
    environment, levels, shifts = scene.environment, levels_of(scene), abs(scene.shown_shifts)
    edges = np.unique(np.concatenate(routes))
    ends = np.stack([environment.source[edges], environment.target[edges]])
    forks = np.flatnonzero(np.bincount(ends[0]) > 1), np.flatnonzero(np.bincount(ends[1]) > 1)
    corrupted = np.argsort(-shifts[edges], kind="stable")[: np.count_nonzero(shifts[edges])]
    apart = environment.source[np.setxor1d(routes[0], routes[min(1, len(routes) - 1)])]
    parting = [[0], forks[0][:1], forks[1][-1:]]
    wanted = np.concatenate([*parting, ends.T[corrupted].ravel(), *forks, apart, ends[0]])
    depths = list(dict.fromkeys(levels[wanted].tolist()))[:_KEPT_LEVELS]
    return np.isin(levels, depths) & np.isin(np.arange(environment.n_states), ends)


def _side_edges(scene: Scene, routes: list[Route], kept: np.ndarray) -> list[int]:
    environment, optimum = scene.environment, scene.problem.optimum
    edges = np.setdiff1d(np.flatnonzero(kept[environment.source]), np.concatenate(routes))
    regret = optimum.values[environment.source[edges]] - optimum.q[edges]
    each = max(_SIDES_OF_A_STATE, _SIDE_EDGES // int(kept.sum()))
    taken, chosen = np.zeros(environment.n_states, dtype=int), []
    for edge in edges[np.lexsort((regret, -abs(scene.shown_shifts[edges])))].tolist():
        taken[environment.source[edge]] += 1
        if taken[environment.source[edge]] <= each:
            chosen.append(edge)
    return chosen[:_SIDE_EDGES]
