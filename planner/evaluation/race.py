"""Race plans in simulation, on shared draws that no reported figure uses."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ...models.errors import OutOfTime
from ...models.plans.plan import Plan
from ...models.types import Floats
from ...simulator.trials import run_trials, trial_cost
from ..request import Request
from .streams import CHOOSING

_FIRST_ROUND = 48
_ROUND_STEPS = 3e6
"""Where trials are long, a first round is cut down to about this many steps."""
_FIELD = 12
"""The most entries that go on from the first round. It halves with each round."""
_LEVEL = 0.3
"""Standard errors within which a simpler plan counts as level with the leader."""


class Entry:
    """A plan in a race. It keeps the trials that it has run, for the next race."""

    stream: ClassVar[int] = CHOOSING

    def entered(self) -> Plan:
        raise NotImplementedError

    def complexity(self) -> tuple[float, ...]:
        """Of entries that finish level, the least wins."""
        return ()

    @cached_property
    def _runs(self) -> dict[int, Floats]:
        """For each seed, the `outcomes` so far."""
        return defaultdict(lambda: np.zeros((4, 0)))

    def trials_run(self, request: Request) -> int:
        return self._runs[request.run.seed].shape[1]

    def outcomes(self, request: Request, trials: int) -> Floats:
        """(4, T) the damage, success, spending and steps off target in a mean episode, of the first
        `trials`, or fewer if time ends."""
        seed, done = request.run.seed, self.trials_run(request)
        if done < trials:
            more = run_trials(
                self.entered(), range(done, trials), seed, stream=self.stream, clock=request.clock
            )
            strayed = more.off_target / request.problem.scenario.length
            self._runs[seed] = np.hstack(
                [self._runs[seed], [more.damage, more.success, more.spent, strayed]]
            )
        return self._runs[seed][:, :trials]

    def gains(self, request: Request, trials: int) -> Floats:
        """What each of those trials is worth to the goal."""
        plan = self.entered()
        aim = plan.problem.damage(plan.target) if request.goal.min_success else 0.0
        damage, success, _, strayed = self.outcomes(request, trials)
        return request.goal.gains(damage, success, strayed, aim)


@dataclass(frozen=True, eq=False)
class PlanEntry(Entry):
    """Any plan. Of two that are level, the one with the lower `place` wins."""

    plan: Plan
    place: int = 0

    def entered(self) -> Plan:
        return self.plan

    def complexity(self) -> tuple[float, ...]:
        return (self.place,)


def first_round(request: Request) -> int:
    """The usual trials of a race's first round."""
    affordable = min(_ROUND_STEPS / trial_cost(request.problem), _FIRST_ROUND)
    return max(6, round(affordable * min(request.effort, 4) ** 0.5))


def race[E: Entry](
    request: Request,
    entries: Sequence[E],
    rounds: int,
    first: int | None = None,
    doubt: float = 2.0,
) -> E:
    """The best of `entries`, which come likeliest first in case the time ends.

    Each round triples the trials, from `first`, and drops the entries that trail by over `doubt`
    standard errors. Of those that finish level, the simplest wins.
    """
    running, first = list(entries), first or first_round(request)
    for round_ in range(rounds):
        if len(running) == 1 or not (table := _round(request, running, first * 3**round_)):
            break
        top = max(table.values(), key=np.mean)
        running = [entry for entry, row in table.items() if not _trails(row - top, doubt)]
        running.sort(key=lambda entry: (-table[entry].mean(), entry.complexity()))
        running = running[: max(2, _FIELD // 2**round_)]
        level = [entry for entry in running if not _trails(table[entry] - top, _LEVEL)]
        simplest = min(level, key=lambda entry: entry.complexity())
        running.sort(key=lambda entry: entry is not simplest)
        if all(np.array_equal(table[entry], top) for entry in running) and round_ >= 2:
            break
    return running[0]


def _round[E: Entry](request: Request, entries: Sequence[E], trials: int) -> dict[E, Floats]:
    """The gains on the trials that all have run. Once the time ends, none runs more."""
    table = {}
    for entry in entries:
        done = entry.trials_run(request)
        if count := done if done < trials and request.clock.expired() else trials:
            with suppress(OutOfTime):
                table[entry] = entry.gains(request, count)
    shared = min(map(len, table.values()), default=0)
    return {entry: row[:shared] for entry, row in table.items()}


def _trails(differences: Floats, errors: float) -> bool:
    """Whether the mean of paired differences is below 0 by more than so many standard errors."""
    return bool(differences.mean() < -errors * differences.std() / math.sqrt(len(differences)))
