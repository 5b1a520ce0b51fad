"""The most by which each edge can lead each other edge of its state, on a `Course`.

The ranges are found forward in time, and from the ends of the graph up. Once a state's ranges
M[b, a] ≥ Q[b] - Q[a] are known, its value lies between two linear functions: for any weights λ,

    Σ λ[a]·Q[a]  ≤  V  ≤  Σ λ[a]·Q[a] + max over b of Σ λ[a]·M[b, a].

A later difference of Qs is carried back through the blocks and through whichever side bounds it,
until it is a linear function of the shifts. Each path then spends its budget on its dearest edge.
Verifiers of neural networks bound their units in the same way. It takes episode sight for granted,
which includes step sight.
"""

from typing import NamedTuple

import numpy as np

from ...models.compiled import Graph, graph_of, kernel, routine, span
from ...models.meanfield.course import Course
from ...models.meanfield.dynamics import Trajectory
from ...models.types import Floats, Ints
from ..programs.budget_rows import mixed_chances

TIE = 1e-6
"""In units of B: an edge that trails by less counts as leading. It is above HiGHS's tolerance."""


class _Budget(NamedTuple):
    """(J, K) `chances` of the paths with these `steps`, and the (J, E) `reach`: how far one whole
    budget in every episode would move an edge's mean shift per visit."""

    steps: Ints
    chances: Floats
    reach: Floats
    per_step: bool


class _Sides(NamedTuple):
    """The (J, E) weights of the `upper` side, its (J, S) `lift`, and the lower side's one edge."""

    upper: Floats
    lift: Floats
    lower: Ints


def lead_ranges(course: Course, strength: float) -> Floats:
    """(J, E, D) M[j, b, i] for the ith edge of b's state, in units of B, with a budget of
    `strength`·B. Row j supposes that the course's leaders led at the earlier block ends."""
    problem, environment = course.problem, course.problem.environment
    blocks, n_edges = course.visits.shape
    known = {id(streams): streams for streams in course.traffic}
    chances = {key: mixed_chances(problem, streams) for key, streams in known.items()}
    budget = _Budget(
        problem.paths.steps,
        np.array([chances[id(streams)] for streams in course.traffic]),
        strength * problem.corruptible / np.where(course.visits > 0, course.visits, np.inf),
        problem.budget.per_step,
    )
    lift = np.zeros((blocks, environment.n_states))
    sides = _Sides(np.zeros((blocks, n_edges)), lift, np.zeros(lift.shape, dtype=np.int64))
    ranges = np.zeros((blocks, n_edges, int(environment.degree.max())))
    scratch = np.zeros((4, max(n_edges, environment.n_states + 1)))
    graph, run = graph_of(environment), course.trajectory
    _fill(graph, run, course.gaps, course.leaders, budget, sides, ranges, scratch)
    return ranges


@kernel
def _fill(
    graph: Graph,
    run: Trajectory,
    gaps: Floats,
    leaders: Ints,
    budget: _Budget,
    sides: _Sides,
    ranges: Floats,
    scratch: Floats,
) -> None:
    for j in range(len(gaps)):
        for state in range(leaders.shape[1] - 1, -1, -1):
            first, last = int(graph.first_edge[state]), int(graph.first_edge[state + 1])
            for b in range(first, last):
                for a in range(first, last):
                    if a != b:
                        most = _most(graph, run, gaps, budget, sides, scratch, j, b, a)
                        ranges[j, b, a - first] = gaps[j, b] - gaps[j, a] + most
            _enclose(ranges[j], first, last, sides, j, state)
        for state in range(leaders.shape[1]):
            if leaders[j, state] >= 0:
                first, last = span(graph, state)
                for edge in range(first, last):
                    sides.upper[j, edge] = 0.0
                sides.upper[j, leaders[j, state]] = 1.0
                sides.lift[j, state], sides.lower[j, state] = 0.0, leaders[j, state]


@routine
def _enclose(ranges: Floats, first: int, last: int, sides: _Sides, j: int, state: int) -> None:
    """Weigh each edge by the most that it can lead all others, which for two is the convex hull."""
    total, widest = 0.0, -np.inf
    for b in range(first, last):
        lead = 1e9
        for a in range(first, last):
            lead = lead if a == b else min(lead, ranges[b, a - first])
        if lead > widest:
            widest, sides.lower[j, state] = lead, b
        sides.upper[j, b] = max(lead, 0.0)
        total += sides.upper[j, b]
    for b in range(first, last):
        alone = 1.0 if b == sides.lower[j, state] else 0.0
        sides.upper[j, b] = sides.upper[j, b] / total if total > 0.0 else alone
    for b in range(first, last):
        lift, contends = 0.0, True
        for a in range(first, last):
            lift += sides.upper[j, a] * ranges[b, a - first]
            contends = contends and ranges[b, a - first] >= -TIE
        if contends:
            sides.lift[j, state] = max(sides.lift[j, state], lift)


@routine
def _most(
    graph: Graph,
    run: Trajectory,
    gaps: Floats,
    budget: _Budget,
    sides: _Sides,
    scratch: Floats,
    block: int,
    b: int,
    a: int,
) -> float:
    """A bound on x[b] - x[a] at the end of `block`."""
    on_x, on_u, on_earlier, price = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(len(on_x)):
        on_x[i] = on_u[i] = on_earlier[i] = 0.0
    on_x[b], on_x[a], most = 1.0, -1.0, 0.0
    for j in range(block, -1, -1):
        for state in range(sides.lift.shape[1]):
            first, last = span(graph, state)
            weight = on_u[state]
            most += max(weight, 0.0) * sides.lift[j, state]
            for edge in range(first, last):
                lower = 1.0 if edge == sides.lower[j, state] else 0.0
                share = weight * (sides.upper[j, edge] if weight > 0.0 else lower)
                most += share * gaps[j, edge]
                sample = (on_x[edge] + share) * run.gain[j + 1, edge]
                on_x[edge] = (on_x[edge] + share) * run.keep[j + 1, edge]
                price[edge] = abs(sample) * budget.reach[j, edge]
                late = graph.discount * sample * run.blend[j + 1, edge]
                on_u[graph.onward[edge]] += late
                on_earlier[graph.onward[edge]] += graph.discount * sample - late
        for path in range(len(budget.steps)):
            worth = 0.0
            for edge in budget.steps[path]:
                if edge >= 0:
                    worth = worth + price[edge] if budget.per_step else max(worth, price[edge])
            most += budget.chances[j, path] * worth
        for state in range(len(on_u)):
            on_u[state], on_earlier[state] = on_earlier[state], 0.0
    return most
