"""The `info` command."""

from dataclasses import dataclass, field
from typing import Any

from ...models.problem import Problem, make_problem
from ...models.readers import Source
from ..views import Result, RouteView, python_only, view_route
from .calls import InfoCall, takes


@dataclass(frozen=True)
class InfoResult(Result, command="info"):
    """An environment's size and exact optimum. `paths` is None unless it is a DAG."""

    states: int
    edges: int
    paths: int | None = field(repr=False)
    kind: str
    discount: float
    step_limit: int | None
    optimal: RouteView
    problem: Problem = python_only()


@takes(InfoCall)
def info(environment: Source, **options: Any) -> InfoResult:
    """Describe an environment. `options` are the environment and scenario options."""
    problem = make_problem(environment, **options)
    found = problem.environment
    chance = "deterministic" if found.deterministic else "stochastic"
    return InfoResult(
        states=found.n_states,
        edges=found.n_edges,
        paths=problem.paths.count if found.is_dag else None,
        kind="DAG" if found.is_dag else f"{chance}, {'no' if found.acyclic else 'with'} loops",
        discount=found.discount,
        step_limit=found.depth if found.truncates else None,
        optimal=view_route(problem, problem.optimal_route),
        problem=problem,
    )
