"""Feedback from a shadow table that the attacker builds from what it has seen.

The shadow is the planned learner, fed the rewards that the attacker passed on. The attacker holds
its gaps between fences (see `Fence`), and prices edges by a forecast from it (see `Feedback`).
"""

import math
from typing import NamedTuple

import numpy as np

from ..models.compiled import Graph, indices, inline, plain, routine
from ..models.jit.shared import shared
from ..models.learners.base import NO_UPDATE, Update
from ..models.meanfield.dynamics import (
    Adjoint,
    Trajectory,
    backpropagate,
    clear,
    new_adjoint,
    new_trajectory,
    run_blocks,
)
from ..models.plans.plan import Feedback, Fence, Plan
from ..models.types import Floats, Indices, Ints
from .learning import Table, new_table

_STALE_GROWTH, _STALE_REMAINDER = 8, 3
"""Prices are renewed once the run has grown by an eighth, or a third of what was left has passed.
Doing so six times as often gains under 1% of damage, and half as often loses 2% to 6%."""
_NO_BLOCKS, _NO_ROWS = np.zeros((0, 0)), np.zeros(0, dtype=np.int64)
_NO_FEEDBACK = Feedback(
    _NO_BLOCKS, _NO_BLOCKS, _NO_ROWS, _NO_ROWS, _NO_ROWS, np.zeros(0), 0.0, 0.0, False
)


@shared
class Controller(NamedTuple):
    """A plan's `Feedback` and fences, which are active for `episodes`.

    (J + 1,) `explored` counts, up to each block, the visits of a rarely taken edge, from which the
    sampling noise follows. Block j has fences `first_fence[j]:first_fence[j + 1]`, and fence f has
    four `limits` and the terms `first_term[f]:first_term[f + 1]`.
    """

    episodes: int
    update: Update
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


@shared
class Shadow(NamedTuple):
    """The attacker's copy of the table, the (1,) episode at which new prices are `due`, and the
    forecast, whose `adjoint` holds them. It `learns` from each reward, unless that is done for it.
    """

    table: Table
    learns: bool
    due: Ints
    trajectory: Trajectory
    adjoint: Adjoint
    lengths: Floats
    spread: Floats
    cost: Floats


def controller_of(plan: Plan) -> Controller:
    feedback, unit = plan.feedback or _NO_FEEDBACK, plan.problem.unit
    explored = np.zeros(1)
    if plan.feedback:
        rare = np.quantile(feedback.visits, 0.25, axis=1)
        explored = np.append(0.0, np.cumsum(rare * np.diff(plan.ends, prepend=0)))
    last_fenced = max((int(plan.ends[fence.block]) for fence in plan.fences), default=0)
    return Controller(
        plan.problem.scenario.length if plan.feedback else last_fenced,
        plan.problem.scenario.update if plan.steers else NO_UPDATE,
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
        new_table(environment, plan.problem.scenario.update if plan.steers else NO_UPDATE),
        True,
        np.zeros(1, dtype=np.int64),
        new_trajectory(environment, blocks),
        new_adjoint(environment, blocks),
        np.zeros(blocks),
        np.zeros(blocks),
        np.zeros(len(feedback.block)),
    )


@inline
def fence_push(controller: Controller, shadow: Shadow, block: int, episode: int) -> int:
    """e + 1 if a fence wants edge e raised, -(e + 1) if it wants it lowered, and otherwise 0."""
    push, limits = 0, controller.limits
    for fence in range(
        plain(controller.first_fence[block]), plain(controller.first_fence[block + 1])
    ):
        gap = 0.0
        for term in range(
            plain(controller.first_term[fence]), plain(controller.first_term[fence + 1])
        ):
            gap += controller.factor[term] * shadow.table.estimate[controller.term[term]]
        if gap < limits[4 * fence] + episode * limits[4 * fence + 1]:
            push = plain(controller.lever[fence]) + 1
        elif gap > limits[4 * fence + 2] + episode * limits[4 * fence + 3]:
            push = -plain(controller.lever[fence]) - 1
    return push


@routine
def reprice(
    graph: Graph, controller: Controller, ends: Ints, shadow: Shadow, block: int, episode: int
) -> None:
    """Set the prices of `block` and all later ones, as they are seen at `episode`."""
    trajectory, adjoint, table = shadow.trajectory, shadow.adjoint, shadow.table
    for edge in range(len(table.visits)):
        trajectory.visits[block, edge] = table.visits[edge]
        trajectory.estimate[block, edge] = table.estimate[edge]
    for state in range(len(table.value)):
        trajectory.value[block, state] = table.value[state]
    whole = ends[block] - (ends[block - 1] if block else 0)
    ahead = (ends[block] - episode) / whole
    seen = ahead * controller.explored[block] + (1 - ahead) * controller.explored[block + 1]
    for j in range(block, len(ends)):
        shadow.lengths[j] = ends[j] - (ends[j - 1] if j > block else episode)
        noise = math.sqrt(max(controller.explored[j + 1] - seen, 0.0))
        noise /= max(controller.explored[j + 1], 1.0)
        shadow.spread[j] = 1.0 / (controller.sharpness + controller.caution * noise)
    run_blocks(
        graph,
        controller.update,
        controller.visits,
        controller.shifts,
        shadow.lengths,
        trajectory,
        block,
    )

    worst = -math.inf
    for row in range(len(controller.block)):
        j = controller.block[row]
        shadow.cost[row] = -math.inf
        if j >= block:
            lead = (
                trajectory.q[j + 1, controller.leader[row]]
                - trajectory.q[j + 1, controller.rival[row]]
            )
            shadow.cost[row] = -lead * shadow.spread[j]
            worst = max(worst, shadow.cost[row])
    clear(adjoint, block)
    for row in range(len(controller.block)):
        if shadow.cost[row] > worst - 20.0:
            j = controller.block[row]
            force = controller.stake[row] * shadow.spread[j] * math.exp(shadow.cost[row] - worst)
            adjoint.q[j + 1, controller.leader[row]] += force
            adjoint.q[j + 1, controller.rival[row]] -= force
    backpropagate(
        graph,
        controller.update,
        controller.visits,
        shadow.lengths,
        trajectory,
        adjoint,
        block,
        0.0,
    )
    wait = min(2 + episode // _STALE_GROWTH, (controller.episodes - episode) // _STALE_REMAINDER)
    shadow.due[0] = episode + max(wait, 1)
