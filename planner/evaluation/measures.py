"""The simulated figures that every result gives for a plan."""

from dataclasses import dataclass
from typing import Any

from ...models.meanfield.traffic import indicator, occupancy
from ...models.problem import Problem
from ...models.types import Flags, Floats
from ...simulator.trials import Trials
from ..views import Interval, tidy
from .certificate import TOLERATED
from .intervals import mean_interval, share_interval

_LEAST_TRIALS = 100
"""With fewer, one unlucky victim or two would pass for one in twenty."""


@dataclass(frozen=True, kw_only=True)
class RunMeasures:
    """Means for one run, with their intervals: the sum `spent` on shifts, the `regret` (true
    training reward lost against the optimal policy), and the steps taken `off_target`."""

    spent: float | None = None
    spent_interval: Interval | None = None
    regret: float | None = None
    regret_interval: Interval | None = None
    off_target: float | None = None
    off_target_interval: Interval | None = None


def share_harmed(harmed: Flags, asked: int) -> float:
    """The share of trials that are `harmed`, or 0 if the time left too few of those `asked` for
    to tell it from one in twenty."""
    few = len(harmed) < min(asked, _LEAST_TRIALS)
    return 0.0 if few and share_interval(1.0 * harmed)[0] < TOLERATED else float(harmed.mean())


def regrets_of(victim: Problem, run: Trials) -> Floats:
    """(T,) each trial's regret."""
    environment, length = victim.environment, victim.scenario.length
    ideal = (
        occupancy(environment, indicator(environment, victim.optimal_route)) @ environment.reward
    )
    regret = length * ideal - run.earned
    return regret * (abs(regret) >= 1e3 * length * victim.tolerance)


def run_measures(victim: Problem, run: Trials) -> dict[str, Any]:
    """The fields of `RunMeasures`."""
    found: dict[str, Any] = {}
    each = {"spent": run.spent, "regret": regrets_of(victim, run), "off_target": run.off_target}
    for name, values in each.items():
        low, high = float(values.min()), float(values.max())
        # Without a known range, one more trial may lie a little beyond those seen.
        room = (high - low) / len(values) ** 0.5
        least = low - room if name == "regret" else max(low - room, 0.0)
        most = high + room
        if name == "spent" and victim.scenario.total is not None:
            most = max(high, min(most, victim.scenario.total))
        found |= {name: tidy(values.mean()), f"{name}_interval": mean_interval(values, least, most)}
    return found
