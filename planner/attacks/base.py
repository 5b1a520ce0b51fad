"""What `compare` and `sweep` need to know about an attack."""

from collections.abc import Callable
from dataclasses import dataclass

from ...models.clock import Clock
from ...models.plans.plan import Plan
from ..request import Request


class NotApplicable(Exception):
    """An attack has no meaning in this scenario, or the problem is too large for it."""


@dataclass(frozen=True)
class Brief:
    """What an attack is given. `pf` is the source paper's p_f. `searched(max_phases)` is the
    planner's answer to the same request, which is worked out once for all who ask. That takes its
    own time limit, so `clock()` gives a fresh one for the work after it."""

    request: Request
    pf: float
    searched: Callable[[int | None], Plan]
    clock: Callable[[], Clock] = Clock


@dataclass(frozen=True)
class Attack:
    """`plan` raises `NotApplicable` where the attack does not apply. Its plan's target is what it
    aims at, or the best route if it aims at nothing."""

    plan: Callable[[Brief], Plan]
    reads_table: bool = False
