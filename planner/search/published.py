"""Published attacks as candidates: the source paper's two strong ones, and the baselines.

They add little to the mean damage, but without them the planner now and then loses to one.
"""

import math
from contextlib import suppress

from ...models.plans.rules import IDLE
from ..attacks.base import NotApplicable
from ..attacks.baselines import baseline_plans
from ..attacks.paper.entries import interference_plan, stalling_plan
from ..evaluation.race import first_round
from ..request import Request
from .candidates import describe, hopeful_entry
from .choice import choose_admissible
from .findings import Findings
from .policies.hill_climb import PolicySearch

_POOLED = {"interference": interference_plan, "stalling": stalling_plan}
_CLEAR = 0.02
"""The share by which a baseline must lead. It may have no planned figures to show."""


def pool_published(request: Request, findings: Findings) -> None:
    for name, make in _POOLED.items():
        if request.clock.expired():
            return
        with suppress(NotApplicable):
            if (plan := make(request)).rules != [IDLE]:
                findings.add(describe(plan, name))


def pool_baselines(request: Request, findings: Findings) -> None:
    """Add those that clearly beat what is known."""
    if (search := findings.search(PolicySearch)) and search.finished:
        return
    known, trials = choose_admissible(request, findings.candidates, 2), 3 * first_round(request)
    bar = known.gains(request, trials).mean() if known else -math.inf
    for name, plan in baseline_plans(request):
        found = hopeful_entry(request, plan, name)
        if found and (gain := found.gains(request, trials).mean()) - _CLEAR * abs(gain) > bar:
            findings.add(found)
