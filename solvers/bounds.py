"""Upper bounds on the planned damage of every mean-field attack."""

from dataclasses import dataclass

from ..models.problem import Problem
from ..models.values import solve
from .backend import Backend


@dataclass(frozen=True)
class Bound:
    """No mean-field attack on this victim does more `damage`. `method` names the argument."""

    damage: float
    method: str


def damage_bound(problem: Problem, backend: Backend, reached: float = 0.0) -> Bound:
    """The tightest bound that the time allows. `reached` is a damage that a plan is known to do."""
    environment = problem.environment
    worst = solve(environment, -environment.reward)
    return Bound(max(0.0, problem.optimum.value + worst.value), "worst policy")
