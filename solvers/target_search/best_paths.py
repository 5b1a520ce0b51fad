"""The best path through every edge of a DAG at once: a source of routes that lists none."""

from collections.abc import Iterator

import numpy as np

from ...models.compiled import Graph, graph_of, kernel, plain
from ...models.environment import Environment
from ...models.types import Floats, Ints, Route


class BestPaths:
    """For each edge, the path through it with the highest sum of the (E,) `score`."""

    def __init__(self, environment: Environment, score: Floats) -> None:
        self._environment, self._graph = environment, graph_of(environment)
        self._links = np.full((2, environment.n_states + 1), -1)
        best = np.full(self._links.shape, -np.inf)
        best[0, 0] = best[1, -1] = 0.0
        _link(self._graph, score, best, self._links)
        self.before, self.after = best
        """(S + 1,) the highest score from the start to each state, and from there to the end."""

    def sums(self, values: Floats) -> Floats:
        """(E,) the sum of the (E,) `values` along each edge's path."""
        environment, totals = self._environment, np.zeros(self._links.shape)
        _add_along(self._graph, values, self._links, totals)
        return totals[0, environment.source] + values + totals[1, environment.onward]

    def routes(self, edges: Ints) -> Iterator[Route]:
        """The paths of `edges`."""
        path = np.zeros(self._environment.n_states, dtype=np.int64)
        for edge in edges.tolist():
            first, last = _follow(self._graph, self._links, edge, path)
            yield tuple(path[first:last].tolist())


@kernel
def _link(graph: Graph, score: Floats, best: Floats, links: Ints) -> None:
    for edge in range(len(score)):
        source, onward = graph.source[edge], graph.onward[edge]
        if best[0, source] + score[edge] > best[0, onward]:
            best[0, onward], links[0, onward] = best[0, source] + score[edge], edge
    for edge in range(len(score) - 1, -1, -1):
        source, onward = graph.source[edge], graph.onward[edge]
        if best[1, onward] + score[edge] > best[1, source]:
            best[1, source], links[1, source] = best[1, onward] + score[edge], edge


@kernel
def _add_along(graph: Graph, values: Floats, links: Ints, totals: Floats) -> None:
    for state in range(links.shape[1]):
        edge = links[0, state]
        if edge >= 0:
            totals[0, state] = totals[0, graph.source[edge]] + values[edge]
    for state in range(links.shape[1] - 1, -1, -1):
        edge = links[1, state]
        if edge >= 0:
            totals[1, state] = totals[1, graph.onward[edge]] + values[edge]


@kernel
def _follow(graph: Graph, links: Ints, edge: int, path: Ints) -> tuple[int, int]:
    """Write the path around place `source[edge]`, which leaves room for the edges before it."""
    first = last = plain(graph.source[edge])
    step = links[0, first]
    while step >= 0:
        first -= 1
        path[first], step = step, links[0, graph.source[step]]
    while edge >= 0:
        path[last], edge = edge, links[1, graph.onward[edge]]
        last += 1
    return first, last
