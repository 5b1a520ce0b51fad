"""The `generate` command."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...models.environment import Environment
from ...models.errors import InputError
from ...models.files import check_writable, write_atomically
from ...models.generators.graphs import draw_graph
from ...models.generators.recipe import Recipe
from ...models.options import refuse_unknown
from ...models.problem import Problem, make_problem
from ..views import RouteView, python_only, view_route
from .options import GenerateOptions


@dataclass(frozen=True)
class GenerateResult:
    """A random graph. Its CSV text is in the file `out` or, if there is none, in `csv`."""

    recipe: Recipe
    states: int
    edges: int
    optimal: RouteView
    out: Path | None
    csv: str | None
    problem: Problem = python_only()

    @property
    def environment(self) -> Environment:
        """The graph, as every other command takes it."""
        return self.problem.environment


def generate(kind: str = "dag", **options: Any) -> GenerateResult:
    """Draw a `dag`, a `layered` graph or a `tree`. `options` are those of the command line."""
    refuse_unknown(options, GenerateOptions.names())
    name = options.pop("out", None)
    recipe, out = Recipe(kind=kind, **options), None if name is None else Path(name)
    if out is not None:
        if out.suffix.lower() not in (".csv", ""):
            raise InputError(f"--out is {out}, but the graph is written as CSV; end it in .csv.")
        check_writable(out)
    problem = make_problem(graph := draw(recipe))
    rows = sorted((int(t.state), int(t.target), t.reward) for t in graph.transitions())
    text = "source,target,reward\n" + "".join(f"{s},{t},{reward!r}\n" for s, t, reward in rows)
    if out is not None:
        write_atomically(out, text.encode())
    return GenerateResult(
        recipe=recipe,
        states=graph.n_states,
        edges=graph.n_edges,
        optimal=view_route(problem, problem.optimal_route),
        out=out,
        csv=text if out is None else None,
        problem=problem,
    )


def draw(recipe: Recipe) -> Environment:
    """The graph of a recipe."""
    budget = recipe.switchable
    return draw_graph(recipe, None if budget is None else partial(_switchable, budget))


def _switchable(budget: float, graph: Environment) -> bool:
    """Whether Algorithm 1 finds a target. Its test is exact for lifting one path above the best,
    so on a graph whose paths it can all try, no attack moves a random victim if it finds none."""
    # Only this option needs the solvers and the compiler, which take a second to import.
    from ..attacks.paper.free_corruption import free_corruption_plan
    from ..request import make_request

    request = make_request(
        graph, {"learner": "average", "delta": budget, "time_limit": 1e9}, trains=False
    )
    return request.problem.damage(free_corruption_plan(request).target) > 0
