"""Parts that many results share."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any, ClassVar

from ..models.environment import Environment
from ..models.names import edge_name, path_names
from ..models.problem import Problem
from ..models.types import Route
from .tables.results import TABLES
from .tables.table import Table

if TYPE_CHECKING:
    from pandas import DataFrame

Interval = tuple[float, float]
"""A 95% confidence interval."""


class Result:
    """What a command returns. Its attributes are the command's JSON keys."""

    command: ClassVar[str]

    def __init_subclass__(cls, command: str) -> None:
        cls.command = command
        # A dataclass writes its own repr, of every field, unless the class itself has one.
        cls.__repr__ = Result.__repr__

    def table(self) -> Table:
        """The main figures, from which the repr and every format below are made."""
        return TABLES[self.command](self)

    def to_frame(self) -> DataFrame:
        """The main figures, unrounded. This needs pandas."""
        return self.table().to_frame()

    def to_markdown(self) -> str:
        return self.table().to_markdown()

    def to_latex(self) -> str:
        """A `tabular`, which needs the package booktabs."""
        return self.table().to_latex()

    def __repr__(self) -> str:
        return f"{type(self).__name__}\n{self.table()!r}"

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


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
