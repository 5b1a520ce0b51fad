"""Parts that many results share."""

from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from typing import Any, ClassVar

from ..models.environment import Environment
from ..models.names import edge_name, path_names
from ..models.problem import Problem
from ..models.types import Route

Interval = tuple[float, float]
"""A 95% confidence interval."""


class Result:
    """What a command returns. Its attributes are the command's JSON keys."""

    command: ClassVar[str]

    def __init_subclass__(cls, command: str) -> None:
        cls.command = command


def python_only() -> Any:
    """Declare a field that is left out of JSON and of comparisons."""
    return field(repr=False, compare=False, metadata={"json": False})


@dataclass(frozen=True)
class RouteView:
    """A route by name, with its exact `value`. `path` lists its states, or is None where chance or
    a loop leaves no single path. `policy` maps each of its states to an action."""

    value: float
    path: tuple[str, ...] | None
    policy: dict[str, str]


def policy_names(environment: Environment, route: Route) -> dict[str, str]:
    return dict(edge_name(environment, edge) for edge in route)


def view_route(problem: Problem, route: Route) -> RouteView:
    environment = problem.environment
    return RouteView(
        tidy(problem.value(route)), path_names(environment, route), policy_names(environment, route)
    )


def tidy(number: float) -> float:
    """`number` without the last digits, which hold only rounding."""
    return float(f"{number:.13g}") + 0.0


def package_version() -> str:
    try:
        return version("poisonplan")
    except PackageNotFoundError:
        return "unknown"
