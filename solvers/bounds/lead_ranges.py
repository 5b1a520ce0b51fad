"""The most by which each edge can lead each other edge of its state, on a `Course`.

The ranges are found forward in time, and from the ends of the graph up. Suppose that a state has
M[b, a] ≥ Q[b] - Q[a] and H[b] ≥ Q[b], and that a is its edge of highest H. Then its value lies
between two linear functions:

    Q[a]  ≤  V  ≤  λ·Q[a] + (1 - λ)·H[a],       λ·M[b, a] ≤ (1 - λ)·(H[a] - H[b]) for every b.

A later difference of Qs is carried back through the blocks and through whichever side bounds it,
until it is a linear function of the shifts. Each path then spends its budget on its dearest edge.
Verifiers of neural networks bound their units in the same way. It takes episode sight for granted,
which includes step sight.
"""

from typing import NamedTuple

import numpy as np

from ...models.compiled import Graph, graph_of, inline, kernel, routine, span
from ...models.jit.shared import shared
from ...models.meanfield.course import Course
from ...models.meanfield.dynamics import Trajectory
from ...models.types import Floats, Ints
from ..programs.budget_rows import mixed_chances


@shared
class PathBudget(NamedTuple):
    """(J, K) `chances` of the paths with these `steps`, and the (J, E) `reach`: how far one whole
    budget in every episode would move an edge's mean shift per visit."""

    steps: Ints
    chances: Floats
    reach: Floats
    per_step: bool


@shared
class _Sides(NamedTuple):
    """For each block and state: the `edge` a, the `slope` λ, and the `lift` (1 - λ)·H[a]."""

    edge: Ints
    slope: Floats
    lift: Floats


@shared
class LeadRanges(NamedTuple):
    """In units of B: the (J, E, D) `leads` M[j, b, i] over the ith edge of b's state, and the
    (J, E) `rises`, which are the most that x can be. H is g + `rises`."""

    leads: Floats
    rises: Floats


def path_budget(course: Course, strength: float) -> PathBudget:
    """That of an adversary with `strength`·B."""
    problem = course.problem
    known = {id(streams): streams for streams in course.traffic}
    chances = {key: mixed_chances(problem, streams) for key, streams in known.items()}
    return PathBudget(
        problem.paths.steps,
        np.array([chances[id(streams)] for streams in course.traffic]),
        strength * problem.corruptible / np.where(course.visits > 0, course.visits, np.inf),
        problem.budget.per_step,
    )


def lead_ranges(course: Course, budget: PathBudget) -> LeadRanges:
    """Row j supposes that the leaders led at earlier block ends."""
    environment, (blocks, n_edges) = course.problem.environment, course.visits.shape
    shape = blocks, environment.n_states
    sides = _Sides(np.zeros(shape, dtype=np.int64), np.zeros(shape), np.zeros(shape))
    width = int(environment.degree.max())
    ranges = LeadRanges(np.zeros((blocks, n_edges, width)), np.zeros((blocks, n_edges)))
    scratch = np.zeros((4, max(n_edges, environment.n_states + 1)))
    graph, run = graph_of(environment), course.trajectory
    _fill(graph, run, course.gaps, course.leaders, budget, sides, ranges, scratch)
    return ranges


@inline
def budget_worth(budget: PathBudget, j: int, price: Floats) -> float:
    """The most that block j's budget gains, where one whole budget on an edge gains its `price`."""
    total = 0.0
    for path in range(len(budget.steps)):
        worth = 0.0
        for step in range(budget.steps.shape[1]):
            edge = budget.steps[path, step]
            if edge >= 0:
                worth = worth + price[edge] if budget.per_step else max(worth, price[edge])
        total += budget.chances[j, path] * worth
    return float(total)


@kernel
def _fill(
    graph: Graph,
    run: Trajectory,
    gaps: Floats,
    leaders: Ints,
    budget: PathBudget,
    sides: _Sides,
    ranges: LeadRanges,
    scratch: Floats,
) -> None:
    for j in range(len(gaps)):
        for state in range(leaders.shape[1] - 1, -1, -1):
            first, last = span(graph, state)
            for b in range(first, last):
                for a in range(first, last):
                    most = _most(graph, run, gaps, budget, sides, scratch, j, b, a)
                    if a == b:
                        ranges.rises[j, b] = most
                    else:
                        ranges.leads[j, b, a - first] = gaps[j, b] - gaps[j, a] + most
            if last > first:
                _enclose(gaps[j], ranges, first, last, sides, j, state)
        for state in range(leaders.shape[1]):
            if leaders[j, state] >= 0:
                sides.edge[j, state] = leaders[j, state]
                sides.slope[j, state], sides.lift[j, state] = 1.0, 0.0


@routine
def _enclose(
    gaps: Floats, ranges: LeadRanges, first: int, last: int, sides: _Sides, j: int, state: int
) -> None:
    """Find the steepest upper side of a state's value."""
    top, highest, slope = first, -np.inf, 1.0
    for b in range(first, last):
        if gaps[b] + ranges.rises[j, b] > highest:
            top, highest = b, gaps[b] + ranges.rises[j, b]
    for b in range(first, last):
        lead, below = ranges.leads[j, b, top - first], highest - gaps[b] - ranges.rises[j, b]
        if lead > 0.0:
            slope = min(slope, below / (lead + below))
    sides.edge[j, state], sides.slope[j, state] = top, slope
    sides.lift[j, state] = (1.0 - slope) * highest


@routine
def _most(
    graph: Graph,
    run: Trajectory,
    gaps: Floats,
    budget: PathBudget,
    sides: _Sides,
    scratch: Floats,
    block: int,
    b: int,
    a: int,
) -> float:
    """A bound on x[b] - x[a] at the end of `block`, or on x[b] if a is b."""
    on_x, on_u, on_earlier, price = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(len(on_x)):
        on_x[i] = on_u[i] = on_earlier[i] = 0.0
    on_x[a] = -1.0
    on_x[b], most = 1.0, 0.0
    for j in range(block, -1, -1):
        for state in range(sides.lift.shape[1]):
            first, last = span(graph, state)
            weight = on_u[state]
            most += max(weight, 0.0) * sides.lift[j, state]
            weight *= sides.slope[j, state] if weight > 0.0 else 1.0
            for edge in range(first, last):
                share = weight if edge == sides.edge[j, state] else 0.0
                most += share * gaps[j, edge]
                sample = (on_x[edge] + share) * run.gain[j + 1, edge]
                on_x[edge] = (on_x[edge] + share) * run.keep[j + 1, edge]
                price[edge] = abs(sample) * budget.reach[j, edge]
                late = graph.discount * sample * run.blend[j + 1, edge]
                on_u[graph.onward[edge]] += late
                on_earlier[graph.onward[edge]] += graph.discount * sample - late
        most += budget_worth(budget, j, price)
        for state in range(len(on_u)):
            on_u[state], on_earlier[state] = on_earlier[state], 0.0
    return most
