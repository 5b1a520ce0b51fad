"""The best use of one episode's budget, given what a unit of shift is worth on each edge.

With episode sight it is to spend everything on the dearest edge of the path, which is a priority
list in order of worth, and earns E[max over the path of |worth|]. With step sight it is to spend
at the first edge that is worth more than waiting, which is a priority list in topological order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...models.compiled import Graph, graph_of, kernel
from ...models.environment import Environment
from ...models.meanfield.spending import level_chances
from ...models.plans.rules import PriorityLists
from ...models.types import Floats, Ints


class Response(NamedTuple):
    """A priority list, its (E,) signed `mass`, and a `ceiling` on what any use could earn."""

    entries: Ints
    mass: Floats
    ceiling: float


def ranked(worth: Floats, weight: Floats, levels: int, longest: int) -> tuple[Ints, Ints]:
    """The edges of a priority list, and the level of each.

    It keeps the `longest` edges of most `weight`, which is worth times visits. If their worths
    outnumber `levels`, neighbours share a level, and light ones sooner than heavy ones.
    """
    edges = np.flatnonzero(weight)
    if len(edges) > longest:
        edges = edges[np.argpartition(-weight[edges], longest)[:longest]]
    edges = edges[np.argsort(-np.abs(worth[edges]), kind="stable")]
    level = np.cumsum(np.diff(np.abs(worth[edges]), prepend=np.inf) < 0) - 1
    if level.max(initial=0) >= levels:
        sizes = np.sqrt(weight[edges])
        level = ((np.cumsum(sizes) - sizes) * (levels / sizes.sum())).astype(np.int64)
    order = np.lexsort((edges, level))
    return edges[order], level[order]


def entries_of(edges: Ints, worth: Floats) -> Ints:
    """The entries that move `edges` the way of their (E,) `worth`."""
    return np.where(worth[edges] > 0, edges + 1, -edges - 1)


def mixed_lists(weights: Floats, lists: Sequence[Ints]) -> PriorityLists:
    """The rule that mixes `lists`, with equal ones joined and a solver's rounding removed."""
    joined: dict[tuple[int, ...], float] = {}
    for weight, entries in zip(weights.tolist(), lists, strict=True):
        if weight > 1e-12 and len(entries):
            key = tuple(entries.tolist())
            joined[key] = joined.get(key, 0.0) + weight
    total = max(sum(joined.values()), 1.0)
    return PriorityLists(tuple(weight / total for weight in joined.values()), tuple(joined))


class Mixture:
    """A running mean of priority lists and of their (E,) `mass`, by Frank-Wolfe's step sizes."""

    def __init__(self, n_edges: int) -> None:
        self.lists: list[Ints] = []
        self.mass = np.zeros(n_edges)

    def add(self, entries: Ints, mass: Floats) -> None:
        self.mass = self.mass + 3 / (len(self.lists) + 3) * (mass - self.mass)
        self.lists.append(entries)

    def rule(self, count: int | None = None, first: Ints | None = None) -> PriorityLists:
        """The mean as it stood after `count` lists, with the entries `first` ahead of each."""
        lists = [each if first is None else np.append(first, each) for each in self.lists[:count]]
        ages = np.arange(len(lists))
        weights = (ages + 1.0) * (ages + 2.0)  # What the step sizes add up to.
        return mixed_lists(weights / weights.sum(), lists)


def episode_response(
    environment: Environment,
    chance: Floats,
    visits: Floats,
    worth: Floats,
    levels: int,
    longest: int,
) -> Response:
    """The list for paths that take edges with the (E,) `chance`; see `ranked` for its limits."""
    weight = np.abs(worth) * visits
    edges, level = ranked(worth, weight, levels, longest)
    first, present = level_chances(environment, chance, edges, level)
    size = np.abs(worth[edges])
    least = np.full(levels + 1, np.inf)
    np.minimum.at(least, level, size)
    # A later edge of the same level adds at most its excess, and an unlisted one its whole worth.
    missed = (size - least[level]) @ (present - first) + weight.sum() - weight[edges].sum()
    mass = np.zeros(environment.n_edges)
    mass[edges] = np.copysign(first, worth[edges])
    return Response(
        entries_of(edges[first > 1e-13 * visits[edges]], worth), mass, float(size @ first + missed)
    )


def waiting_values(environment: Environment, chance: Floats, worth: Floats) -> Floats:
    """(S + 1,) what an unspent budget earns from each state on, with step sight."""
    waiting = np.zeros(environment.n_states + 1)
    _wait(graph_of(environment), chance, np.abs(worth), waiting)
    return waiting


def step_response(environment: Environment, chance: Floats, worth: Floats) -> Response:
    """The best list that needs no sight of the rest of the path."""
    waiting = waiting_values(environment, chance, worth)
    edges = np.flatnonzero(np.abs(worth) > waiting[environment.onward])
    first = level_chances(environment, chance, edges, np.zeros_like(edges))[0]
    mass = np.zeros(environment.n_edges)
    mass[edges] = np.copysign(first, worth[edges])
    return Response(entries_of(edges, worth), mass, float(waiting[0]))


@kernel
def _wait(graph: Graph, chance: Floats, size: Floats, waiting: Floats) -> None:
    for edge in range(len(chance) - 1, -1, -1):
        waiting[graph.source[edge]] += chance[edge] * max(size[edge], waiting[graph.onward[edge]])
