"""The source paper's attacks as candidates, so that the planner can pick one that beats its own."""

from contextlib import suppress

from ...models.plans.rules import IDLE
from ..attacks.base import NotApplicable
from ..attacks.paper.entries import interference_plan, stalling_plan, uniform_plan
from ..attacks.paper.free_corruption import free_corruption_plan
from ..request import Request
from .candidates import describe
from .findings import Findings

_POOLED = {
    "free-corruption": free_corruption_plan,
    "uniform": uniform_plan,
    "interference": interference_plan,
    "stalling": stalling_plan,
}


def pool_published(request: Request, findings: Findings) -> None:
    for name, make in _POOLED.items():
        if request.clock.expired():
            return
        with suppress(NotApplicable):
            if (plan := make(request)).rules != [IDLE]:
                findings.add(describe(plan, name))
