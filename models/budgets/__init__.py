"""The adversary's budget. A new limit on a run is a function in a file of its own, and an entry in
`LIMITS`. The programs, the ascents, the mean-field run and the attacker all follow from that."""

from collections.abc import Callable

from ..environment import Environment
from ..scenario import Scenario
from .base import Budget, Limit
from .total import total_limit

LIMITS: list[Callable[[Environment, Scenario], Limit | None]] = [total_limit]
"""Each gives the limit that a scenario asks for, if any."""


def budget_of(environment: Environment, scenario: Scenario) -> Budget:
    limits = tuple(filter(None, (limit(environment, scenario) for limit in LIMITS)))
    return Budget(scenario.delta, scenario.budget == "step", environment.n_edges, limits)
