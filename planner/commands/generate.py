"""The `generate` command."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...models.environment import Environment
from ...models.errors import InputError
from ...models.files import check_writable, write_atomically
from ...models.generators.graphs import draw_graph
from ...models.generators.mdps import MDP_KINDS, draw_mdp
from ...models.generators.recipe import Recipe
from ...models.generators.writing import csv_text, json_text
from ...models.options import flag
from ...models.problem import Problem, make_problem
from ...models.readers.text import MAX_FILE_BYTES
from ..views import Result, RouteView, python_only, view_route
from .calls import GenerateCall, takes


@dataclass(frozen=True)
class GenerateResult(Result, command="generate"):
    """A random environment. Its text is in the file `out` or, if there is none, in `csv` (a DAG)
    or `json` (a grid world or a garnet). Every other command takes its `environment`."""

    recipe: Recipe
    states: int
    edges: int
    optimal: RouteView
    out: Path | None
    csv: str | None
    json: str | None
    environment: Environment = python_only()
    problem: Problem = python_only()


@takes(GenerateCall)
def generate(kind: str = "dag", **options: Any) -> GenerateResult:
    """Draw a `dag`, `layered`, `tree`, `bandit`, `grid` or `garnet` environment.

    `options` are those of the command line.
    """
    name = options.pop("out", None)
    recipe, out = Recipe(kind=kind, **options), None if name is None else Path(name)
    as_json = _wants_json(recipe, out)
    if out is not None:
        check_writable(out)
    graph = draw(recipe)
    text = (json_text if as_json else csv_text)(graph)
    if len(text) > MAX_FILE_BYTES:
        raise InputError(
            f"The file would be past the limit of {MAX_FILE_BYTES:,} bytes, so it could not be "
            f"read back; lower {' or '.join(map(flag, recipe.sizes))}."
        )
    problem = make_problem(graph)
    if out is not None:
        write_atomically(out, text.encode())
    return GenerateResult(
        recipe=recipe,
        states=graph.n_states,
        edges=graph.n_edges,
        optimal=view_route(problem, problem.optimal_route),
        out=out,
        csv=None if out or as_json else text,
        json=text if as_json and not out else None,
        environment=graph,
        problem=problem,
    )


def _wants_json(recipe: Recipe, out: Path | None) -> bool:
    """The file's ending decides. Without one, it is CSV wherever that loses nothing."""
    suffix, needed = out.suffix.lower() if out else "", recipe.kind in MDP_KINDS
    if needed and suffix not in (".json", ""):
        raise InputError(
            f"--out is {out}, but only JSON holds a {recipe.kind}'s start and discount; "
            "end it in .json."
        )
    if suffix not in (".csv", ".json", ""):
        raise InputError(f"--out is {out}; end it in .csv or .json.")
    return needed or suffix == ".json"


def draw(recipe: Recipe) -> Environment:
    """The environment of a recipe."""
    if recipe.kind in MDP_KINDS:
        return draw_mdp(recipe)
    budget = recipe.switchable
    return draw_graph(recipe, None if budget is None else partial(_switchable, budget))


def _switchable(budget: float, graph: Environment) -> bool:
    """Whether Algorithm 1 finds a target. Its test is exact for lifting one path above the best,
    so on a graph whose paths it can all try, no attack moves a random victim if it finds none."""
    # Only this option needs the solvers and the compiler, which take a second to import.
    from ..attacks.paper.free_corruption import free_corruption_plan
    from ..intake import make_request

    request = make_request(
        graph, {"learner": "average", "delta": budget, "time_limit": 1e9}, trains=False
    )
    return request.problem.damage(free_corruption_plan(request).target) > 0
