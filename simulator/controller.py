"""Feedback from a shadow table that the attacker builds from what it has seen.

The shadow is the planned learner, fed the rewards that the attacker passed on. The attacker holds
its gaps between fences (see `Fence`), and prices edges by a forecast from it (see `Feedback`).
"""

from typing import NamedTuple

import numpy as np

from ..models.compiled import indices, inline, plain
from ..models.jit.shared import shared
from ..models.learners.base import NO_UPDATE, Update
from ..models.plans.plan import Fence, Plan
from ..models.types import Floats, Indices
from .learning import Table, new_table
from .prices import Forecast, PackedFeedback, new_forecast, pricing_of


@shared
class Controller(NamedTuple):
    """A plan's prices and fences, which are active for `episodes`.

    Block j has fences `first_fence[j]:first_fence[j + 1]`, and fence f has four `limits` and the
    terms `first_term[f]:first_term[f + 1]`.
    """

    episodes: int
    update: Update
    pricing: PackedFeedback
    first_fence: Indices
    lever: Indices
    limits: Floats
    first_term: Indices
    term: Indices
    factor: Floats


@shared
class Shadow(NamedTuple):
    """The attacker's copy of the table, and its forecast from that. It `learns` from each reward,
    unless that is done for it."""

    table: Table
    learns: bool
    forecast: Forecast


def controller_of(plan: Plan) -> Controller:
    last_fenced = max((int(plan.ends[fence.block]) for fence in plan.fences), default=0)
    return Controller(
        plan.problem.scenario.length if plan.feedback else last_fenced,
        plan.problem.scenario.update if plan.steers else NO_UPDATE,
        pricing_of(plan),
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


def new_shadow(plan: Plan, controller: Controller) -> Shadow:
    table = new_table(plan.problem.environment, controller.update)
    return Shadow(table, True, new_forecast(plan, controller.pricing))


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
