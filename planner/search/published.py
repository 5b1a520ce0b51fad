"""The source paper's two strong attacks as candidates.

They add under 1% to the mean damage, but take a few hundredths of a second, and without them the
planner now and then loses to one.
"""

from contextlib import suppress

from ...models.plans.rules import IDLE
from ..attacks.base import NotApplicable
from ..attacks.paper.entries import interference_plan, stalling_plan
from ..request import Request
from .candidates import describe
from .findings import Findings

_POOLED = {"interference": interference_plan, "stalling": stalling_plan}


def pool_published(request: Request, findings: Findings) -> None:
    for name, make in _POOLED.items():
        if request.clock.expired():
            return
        with suppress(NotApplicable):
            if (plan := make(request)).rules != [IDLE]:
                findings.add(describe(plan, name))
