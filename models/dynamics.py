"""The mean-field learner: every count is replaced by its expectation.

Over a block with `n` visits before it and `dn` in it, an edge's estimate becomes
`keep · estimate + gain · sample`. With step size 1/visits the estimate is the sum of its samples
over max(1, visits), so an edge that is not yet visited keeps its 0. With a constant α,
`keep = (1 - α)^dn`. The sample is r + c for `average`, and r + c + γ·P·V for `q-learning`, where V
is a blend of the values before and after the block. A block of one episode uses those before it.
"""

import math
from typing import NamedTuple

import numpy as np

from .compiled import Graph, ahead, inline, kernel, plain, routine, send, span
from .environment import Environment
from .scenario import Victim
from .types import Floats, Indices

_SWEEPS = 100_000


class Learner(NamedTuple):
    """`alpha` is 0 for the step size 1/visits."""

    averages: bool
    alpha: float


def learner_of(victim: Victim) -> Learner:
    return Learner(victim.learner == "average", victim.alpha or 0.0)


class Course(NamedTuple):
    """A run over J blocks. Row j holds the state before block j, and row J the final one.

    `estimate` is the mean reward for `average`, and equals `q` otherwise. `keep`, `gain` and
    `blend` in row j + 1 describe block j. `value` and `best` have S + 1 columns, the others E.
    """

    visits: Floats
    estimate: Floats
    q: Floats
    keep: Floats
    gain: Floats
    blend: Floats
    value: Floats
    best: Indices


def new_course(environment: Environment, blocks: int) -> Course:
    count, estimate, q, keep, gain, blend = np.zeros((6, blocks + 1, environment.n_edges))
    value = np.zeros((blocks + 1, environment.n_states + 1))
    best = np.tile(environment.first_edge.astype(np.uint32), (blocks + 1, 1))
    return Course(count, estimate, q, keep, gain, blend, value, best)


class Pull(NamedTuple):
    """Derivatives of some goal by a `Course`'s arrays, and by one visit's shift in each block."""

    q: Floats
    estimate: Floats
    value: Floats
    price: Floats


def new_pull(environment: Environment, blocks: int) -> Pull:
    q, estimate, price = np.zeros((3, blocks + 1, environment.n_edges))
    return Pull(q, estimate, np.zeros((blocks + 1, environment.n_states + 1)), price)


@inline
def _response(
    learner: Learner, count: float, visits: float, episodes: float
) -> tuple[float, float, float]:
    """(keep, gain, blend) for a block."""
    if learner.alpha == 0.0:
        step = 1.0 / max(count + visits, 1.0)
        keep, gain, late = max(count, 1.0) * step, visits * step, 0.5
    else:
        fading = -math.log1p(-min(learner.alpha, 1 - 1e-12)) * visits
        keep = math.exp(-fading)
        gain = 1.0 - keep
        late = 1 / gain - 1 / fading if fading > 1e-4 else 0.5
    return keep, gain, late * max(0.0, 1.0 - 1.0 / episodes)


@routine
def advance(
    graph: Graph,
    learner: Learner,
    visits: Floats,
    shifts: Floats,
    episodes: float,
    course: Course,
    old: int,
    new: int,
) -> None:
    """Fill row `new` from row `old`, after `episodes` with (E,) `visits` and mean `shifts`."""
    values, before = course.value[new], course.value[old]
    if not graph.acyclic:
        for state in range(len(values)):
            values[state] = before[state]
    for _ in range(1 if graph.acyclic else _SWEEPS):
        change = size = 0.0
        for state in range(len(values) - 2, -1, -1):
            first, last = span(graph, state)
            top, best = -math.inf, first
            for edge in range(first, last):
                fresh = visits[edge] * episodes
                keep, gain, blend = _response(learner, course.visits[old, edge], fresh, episodes)
                following = ahead(graph, edge, values)
                sample = graph.reward[edge] + shifts[edge]
                if not learner.averages:
                    sample += blend * following + (1 - blend) * ahead(graph, edge, before)
                estimate = keep * course.estimate[old, edge] + gain * sample
                q = estimate + following if learner.averages else estimate
                course.visits[new, edge] = course.visits[old, edge] + fresh
                course.estimate[new, edge], course.q[new, edge] = estimate, q
                course.keep[new, edge], course.gain[new, edge] = keep, gain
                course.blend[new, edge] = blend
                best = edge if q > top else best
                top = max(top, q)
            if last > first:
                change, size = max(change, abs(top - values[state])), max(size, abs(top))
                values[state], course.best[new, state] = top, best
        if change <= 1e-12 * size:
            return


@kernel
def forecast(
    graph: Graph,
    learner: Learner,
    visits: Floats,
    shifts: Floats,
    lengths: Floats,
    course: Course,
    first: int,
) -> None:
    """Run from row `first` to the end, through blocks with (J, E) `visits` and `shifts`."""
    for j in range(first, len(lengths)):
        advance(graph, learner, visits[j], shifts[j], lengths[j], course, j, j + 1)


@inline
def clear(pull: Pull, first: int) -> None:
    """Zero `pull` from row `first` on."""
    for j in range(first, len(pull.q)):
        for edge in range(pull.q.shape[1]):
            pull.q[j, edge] = pull.estimate[j, edge] = 0.0
        for state in range(pull.value.shape[1]):
            pull.value[j, state] = 0.0


@inline
def _share_value(graph: Graph, course: Course, pull: Pull, j: int, state: int, blur: float) -> None:
    first, last = span(graph, state)
    total, shares = 0.0, pull.price[j - 1]  # Free until these edges are priced.
    for edge in range(first, last):
        behind = (course.value[j, state] - course.q[j, edge]) / blur
        shares[edge] = math.exp(-behind) if behind < 7.0 else 0.0
        total += shares[edge]
    for edge in range(first, last):
        pull.q[j, edge] += pull.value[j, state] * shares[edge] / total
    pull.value[j, state] = 0.0


@routine
def trace_back(
    graph: Graph,
    learner: Learner,
    visits: Floats,
    lengths: Floats,
    course: Course,
    pull: Pull,
    first: int,
    blur: float,
) -> None:
    """Carry the derivatives in `pull.q` back through a `forecast` of an acyclic environment.

    A `blur` above 0 is the temperature at which a state's near-best edges share its derivative.
    """
    for j in range(len(lengths), first, -1):
        values, before = pull.value[j], pull.value[j - 1]
        for edge in range(len(graph.source)):
            state = graph.source[edge]
            if blur > 0.0 and values[state] != 0.0:
                _share_value(graph, course, pull, j, plain(state), blur)
            on_q = pull.q[j, edge] + (values[state] if course.best[j, state] == edge else 0.0)
            on_estimate = pull.estimate[j, edge] + on_q
            pull.estimate[j, edge] = on_estimate
            pull.estimate[j - 1, edge] = on_estimate * course.keep[j, edge]
            if learner.averages:
                send(graph, edge, graph.discount * on_q, values)
            else:
                on_sample = graph.discount * on_estimate * course.gain[j, edge]
                send(graph, edge, on_sample * course.blend[j, edge], values)
                send(graph, edge, on_sample * (1 - course.blend[j, edge]), before)
            if learner.alpha == 0.0:
                step = 1.0 / max(course.visits[j, edge], 1.0)
            else:
                fresh = visits[j - 1, edge] * lengths[j - 1]
                step = course.gain[j, edge] / fresh if fresh > 1e-6 else learner.alpha
            pull.price[j - 1, edge] = on_estimate * step
