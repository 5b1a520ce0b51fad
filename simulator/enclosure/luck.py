"""A victim's luck, laid out so that no draw depends on what the adversary has done.

Each episode has a stream for itself, and one for every state and edge at every step. A victim
that reads them as it goes has the same law as the simulator's.
"""

import math

import numpy as np

from ...models.compiled import Graph, inline
from ..draws import Generator, derive, mix, uniform

EPISODE_LUCK, PATH_LUCK = -1, -2
"""The episode's own streams: its coins and its start, and the paths that it would explore."""


@inline
def open_stream(generator: Generator, episode_key: np.uint64, place: int) -> None:
    generator[0] = mix(derive(episode_key, place))


@inline
def state_place(graph: Graph, step: int, state: int) -> int:
    """The stream of a state's ε coin, its random edge and its softmax noise. Without loops a state
    is met once, and `step` is always 0."""
    return step * (len(graph.first_edge) + len(graph.source)) + state


@inline
def edge_place(graph: Graph, step: int, edge: int) -> int:
    """The stream of an edge's outcome and the noise of its reward."""
    return state_place(graph, step, len(graph.first_edge) + edge)


@inline
def gumbel(generator: Generator) -> float:
    """The highest of some scores plus such draws is a softmax choice."""
    return -math.log(-math.log(uniform(generator) + 2.0**-54))
