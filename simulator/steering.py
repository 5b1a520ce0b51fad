"""Feedback from a shadow table that the attacker builds from what it has seen.

The shadow is the planned learner, fed the rewards that the attacker passed on. The attacker holds
its gaps between fences (see `Fence`), and prices edges by a forecast from it (see `Feedback`).
"""

import math
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, indices, inline, plain, routine
from ..models.dynamics import (
    Course,
    Learner,
    Pull,
    clear,
    forecast,
    learner_of,
    new_course,
    new_pull,
    trace_back,
)
from ..models.plan import Feedback, Fence, Plan
from ..models.types import Floats, Indices, Ints
from .learning import Table, new_table

_NO_BLOCKS, _NO_ROWS = np.zeros((0, 0)), np.zeros(0, dtype=np.int64)
_NO_FEEDBACK = Feedback(
    _NO_BLOCKS, _NO_BLOCKS, _NO_ROWS, _NO_ROWS, _NO_ROWS, np.zeros(0), 0.0, 0.0, False
)


class Compass(NamedTuple):
    """A plan's `Feedback` and fences, which are active for `episodes`.

    (J + 1,) `explored` counts, up to each block, the visits of a rarely taken edge, from which the
    sampling noise follows. Block j has fences `first_fence[j]:first_fence[j + 1]`, and fence f has
    four `limits` and the terms `first_term[f]:first_term[f + 1]`.
    """

    episodes: int
    learner: Learner
    visits: Floats
    shifts: Floats
    block: Indices
    leader: Indices
    rival: Indices
    stake: Floats
    explored: Floats
    sharpness: float
    caution: float
    on_route: bool
    first_fence: Indices
    lever: Indices
    limits: Floats
    first_term: Indices
    term: Indices
    factor: Floats


class Shadow(NamedTuple):
    """The attacker's copy of the table, its (E,) prices, the (1,) episode `due` for new ones,
    and room for the forecast."""

    table: Table
    price: Floats
    due: Ints
    course: Course
    pull: Pull
    lengths: Floats
    spread: Floats
    cost: Floats


def compass_of(plan: Plan) -> Compass:
    feedback, unit = plan.feedback or _NO_FEEDBACK, plan.problem.unit
    explored = np.zeros(1)
    if plan.feedback:
        rare = np.quantile(feedback.visits, 0.25, axis=1)
        explored = np.append(0.0, np.cumsum(rare * np.diff(plan.ends, prepend=0)))
    last_fenced = max((int(plan.ends[fence.block]) for fence in plan.fences), default=0)
    return Compass(
        plan.problem.scenario.total if plan.feedback else last_fenced,
        learner_of(plan.problem.scenario),
        np.ascontiguousarray(feedback.visits),
        np.ascontiguousarray(feedback.shifts),
        indices(feedback.block),
        indices(feedback.leader),
        indices(feedback.rival),
        np.ascontiguousarray(feedback.stake),
        explored,
        feedback.sharpness * unit,
        feedback.caution * math.hypot(unit, 2 * plan.problem.scenario.noise),
        feedback.on_route,
        indices(
            np.searchsorted([fence.block for fence in plan.fences], range(len(plan.blocks) + 1))
        ),
        indices([fence.lever for fence in plan.fences]),
        np.array([_lines(plan, fence) for fence in plan.fences], dtype=float).ravel(),
        indices(np.cumsum([0, *(len(fence.edges) for fence in plan.fences)])),
        indices([edge for fence in plan.fences for edge in fence.edges]),
        np.array([weight for fence in plan.fences for weight in fence.weights], dtype=float),
    )


def _lines(plan: Plan, fence: Fence) -> list[tuple[float, float]]:
    """The low and the high limit after an episode, each as a constant and a slope."""
    length = plan.blocks[fence.block].episodes
    last = plan.ends[fence.block] - 1
    slopes = ((end, (end - start) / length) for start, end in (fence.low, fence.high))
    return [(end - slope * last, slope) for end, slope in slopes]


def new_shadow(plan: Plan) -> Shadow:
    environment, feedback = plan.problem.environment, plan.feedback or _NO_FEEDBACK
    blocks = len(feedback.visits)
    return Shadow(
        new_table(environment, learner_of(plan.problem.scenario)),
        np.zeros(environment.n_edges),
        np.zeros(1, dtype=np.int64),
        new_course(environment, blocks),
        new_pull(environment, blocks),
        np.zeros(blocks),
        np.zeros(blocks),
        np.zeros(len(feedback.block)),
    )


@inline
def fence_push(compass: Compass, shadow: Shadow, block: int, episode: int) -> int:
    """e + 1 if a fence wants edge e raised, -(e + 1) if it wants it lowered, and otherwise 0."""
    push, limits = 0, compass.limits
    for fence in range(plain(compass.first_fence[block]), plain(compass.first_fence[block + 1])):
        gap = 0.0
        for term in range(plain(compass.first_term[fence]), plain(compass.first_term[fence + 1])):
            gap += compass.factor[term] * shadow.table.estimate[compass.term[term]]
        if gap < limits[4 * fence] + episode * limits[4 * fence + 1]:
            push = plain(compass.lever[fence]) + 1
        elif gap > limits[4 * fence + 2] + episode * limits[4 * fence + 3]:
            push = -plain(compass.lever[fence]) - 1
    return push


@routine
def reprice(
    graph: Graph, compass: Compass, ends: Ints, shadow: Shadow, block: int, episode: int
) -> None:
    """Set the prices for the episodes from `episode`, in `block`, until they are next due."""
    course, pull, table = shadow.course, shadow.pull, shadow.table
    for edge in range(len(table.visits)):
        course.visits[block, edge] = table.visits[edge]
        course.estimate[block, edge] = table.estimate[edge]
    for state in range(len(table.value)):
        course.value[block, state] = table.value[state]
    whole = ends[block] - (ends[block - 1] if block else 0)
    ahead = (ends[block] - episode) / whole
    seen = ahead * compass.explored[block] + (1 - ahead) * compass.explored[block + 1]
    for j in range(block, len(ends)):
        shadow.lengths[j] = ends[j] - (ends[j - 1] if j > block else episode)
        noise = math.sqrt(max(compass.explored[j + 1] - seen, 0.0))
        noise /= max(compass.explored[j + 1], 1.0)
        shadow.spread[j] = 1.0 / (compass.sharpness + compass.caution * noise)
    forecast(graph, compass.learner, compass.visits, compass.shifts, shadow.lengths, course, block)

    worst = -math.inf
    for row in range(len(compass.block)):
        j = compass.block[row]
        shadow.cost[row] = -math.inf
        if j >= block:
            lead = course.q[j + 1, compass.leader[row]] - course.q[j + 1, compass.rival[row]]
            shadow.cost[row] = -lead * shadow.spread[j]
            worst = max(worst, shadow.cost[row])
    clear(pull, block)
    for row in range(len(compass.block)):
        if shadow.cost[row] > worst - 20.0:
            j = compass.block[row]
            force = compass.stake[row] * shadow.spread[j] * math.exp(shadow.cost[row] - worst)
            pull.q[j + 1, compass.leader[row]] += force
            pull.q[j + 1, compass.rival[row]] -= force
    trace_back(graph, compass.learner, compass.visits, shadow.lengths, course, pull, block, 0.0)
    for edge in range(len(shadow.price)):
        shadow.price[edge] = pull.price[block, edge]
    # Prices go stale fastest while counts are small, and matter most near the end.
    wait = min(2 + episode // 16, compass.episodes // 100, (compass.episodes - episode) // 6)
    shadow.due[0] = min(episode + max(wait, 1), ends[block])
