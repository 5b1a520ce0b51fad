"""The command line: parse, call the planner, print."""

import atexit
import gc
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from . import planner, reports
from .models.errors import InputError, NoPlanError, SolverError, show_flags
from .models.options import Options, flag, spec_of
from .planner.commands.calls import (
    BoundCall,
    CompareCall,
    CostCall,
    DefendCall,
    InfoCall,
    PhasedBoundCall,
    PlanCall,
    RadiusCall,
    ReproduceCall,
    SimulateCall,
    SweepCall,
)
from .planner.commands.options import (
    GenerateOptions,
)
from .planner.tables.table import check_table_name

app = typer.Typer(
    help="Plan the worst reward poisoning of a reinforcement learner, bound it and simulate it.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Env = Annotated[
    str, typer.Argument(metavar="ENV", help="A file, example:NAME or gym:ID.", show_default=False)
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Details = Annotated[
    bool, typer.Option("--details", help="Also print whole routes, and a plan's phases and shifts.")
]
Plot = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw the result to a PNG, SVG or PDF file.")
]
TableFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Write the main table to a Markdown (.md) or LaTeX (.tex) file."
    ),
]
TargetText = Annotated[
    str | None, typer.Option(help="The path to force, as s,a,t, or a policy, as s=action,...")
]
Command = Callable[..., None]
_OBJECTS_BETWEEN_COLLECTIONS = 300_000
"""At Python's default, a tenth of a short command goes on sweeping what the imports made."""


def command(taken: type[Options], defaults: bool = True) -> Callable[[Command], Command]:
    """Register a command whose `**options` are those of the call that it has `taken`.

    Only the options that the user gives are passed on, so their defaults stand in one place.
    """

    def register(function: Command) -> Command:
        own = list(inspect.signature(function).parameters.values())
        named = [p for p in own if p.kind is not inspect.Parameter.VAR_KEYWORD]
        shared = [_parameter(field, defaults) for field in fields(taken) if field.metadata]
        optional = {parameter.name for parameter in shared}

        def call(**given: Any) -> None:
            function(**{k: v for k, v in given.items() if k not in optional or v is not None})

        parameters = [*named, *shared]
        call.__dict__["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(function.__name__, help=function.__doc__)(call)
        return function

    return register


def _parameter(field: Any, defaults: bool) -> inspect.Parameter:
    spec = spec_of(field)
    shown = defaults and field.default not in (None, ()) and spec.kind is not bool
    option = typer.Option(
        flag(field.name),
        help=spec.help + (f"  [default: {field.default}]" if shown else ""),
        metavar="|".join(spec.choices) or {int: "N", float: "X"}.get(spec.kind, "TEXT"),
    )
    kind: Any = list[str] if spec.kind in (tuple, list) else spec.kind
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


@contextmanager
def _stdout_kept_clear() -> Iterator[None]:
    """Send to stderr what a solver or a user's class prints."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _searching(name: str, env: str, **options: Any) -> Callable[[Callable[[str], None]], Any]:
    """The work of a command that searches, for which a first run compiles on two cores."""

    def work(say: Callable[[str], None]) -> Any:
        from .planner.commands.warm_up import compiling_ahead  # It loads numba.

        with compiling_ahead(simulates=options.get("trials") != 0):
            return getattr(planner, name)(env, progress=say, **options)

    return work


def _report(
    work: Callable[[Callable[[str], None]], Any],
    as_json: bool,
    plot: Path | None,
    details: bool = False,
    table: Path | None = None,
) -> None:
    """Do a command's work while showing its progress, and then print and draw the result."""
    if plot is not None:
        reports.check_plot_name(plot)
    if table is not None:
        check_table_name(table)
    with _stdout_kept_clear(), reports.progress_line() as progress:
        result = work(progress)
    try:
        if as_json:
            print(reports.to_json(result))
        else:
            reports.show(result, details)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python would try again as it exits.
        raise InputError(f"Cannot print the result: {error.strerror}.") from error
    finally:  # A closed pipe must not cost the table or the picture.
        if table is not None:
            result.table().save(table)
        if plot is not None:
            reports.save_plot(result, plot)


@command(BoundCall)
def info(
    env: Env, json: Json = False, details: Details = False, plot: Plot = None, **options: Any
) -> None:
    """Describe an environment: its size and its optimal policy."""
    options = {name: value for name, value in options.items() if name in InfoCall.names()}
    _report(lambda _: planner.info(env, **options), json, plot, details)


@command(PlanCall)
def plan(
    env: Env,
    target: TargetText = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the plan here.")] = None,
    json: Json = False,
    details: Details = False,
    plot: Plot = None,
    **options: Any,
) -> None:
    """Find the most damaging plan, bound it, and validate it in simulation."""
    if out and plot and out.resolve() == plot.resolve():
        raise InputError("--out and --plot name one file; give each its own.")
    _report(_searching("plan", env, target=target, out=out, **options), json, plot, details)


@command(SimulateCall, defaults=False)
def simulate(
    plan: Annotated[Path, typer.Argument(help="A plan file.", show_default=False)],
    json: Json = False,
    details: Details = False,
    plot: Plot = None,
    **options: Any,
) -> None:
    """Simulate a saved plan, 1,000 times by default. Victim options override the plan's own."""
    _report(lambda say: planner.simulate(plan, progress=say, **options), json, plot, details)


@command(PhasedBoundCall)
def bound(
    env: Env, json: Json = False, details: Details = False, plot: Plot = None, **options: Any
) -> None:
    """Bound the damage of every attack, on the mean-field victim and on real ones."""
    _report(lambda say: planner.bound(env, progress=say, **options), json, plot, details)


@command(CompareCall)
def compare(
    env: Env,
    target: TargetText = None,
    json: Json = False,
    details: Details = False,
    plot: Plot = None,
    table: TableFile = None,
    **options: Any,
) -> None:
    """Simulate the published attacks and the planner on shared draws, beside the bound."""
    _report(
        _searching("compare", env, target=target, **options),
        json,
        plot,
        details,
        table,
    )


@command(CostCall)
def cost(
    env: Env,
    target: TargetText = None,
    json: Json = False,
    details: Details = False,
    plot: Plot = None,
    **options: Any,
) -> None:
    """Find the cheapest fixed change of rewards that makes a target policy optimal."""
    _report(
        lambda say: planner.cost(env, target=target, progress=say, **options), json, plot, details
    )


@command(RadiusCall)
def radius(
    env: Env, json: Json = False, details: Details = False, plot: Plot = None, **options: Any
) -> None:
    """Find how much corruption is certified safe, and how much breaks the victim."""
    _report(_searching("radius", env, **options), json, plot, details)


@command(DefendCall)
def defend(
    env: Env, json: Json = False, details: Details = False, plot: Plot = None, **options: Any
) -> None:
    """Find the exploration schedule that best resists an attacker who knows it."""
    _report(_searching("defend", env, **options), json, plot, details)


@command(GenerateOptions)
def generate(
    kind: Annotated[
        str,
        typer.Argument(
            help="dag (the paper's Algorithm 4), layered, tree, bandit, grid or garnet."
        ),
    ] = "dag",
    json: Json = False,
    plot: Plot = None,
    **options: Any,
) -> None:
    """Draw a random graph, bandit, grid world or garnet MDP."""
    _report(lambda _: planner.generate(kind, **options), json, plot)


@command(SweepCall)
def sweep(
    file: Annotated[
        Path,
        typer.Argument(help="A TOML file that gives the grid, example:sweep or example:benchmark."),
    ],
    json: Json = False,
    plot: Plot = None,
    table: TableFile = None,
    **options: Any,
) -> None:
    """Run a grid of environments, scenarios and attacks into one table. It can be resumed."""
    if (out := options.get("out")) and Path(out).resolve() in (
        f.resolve() for f in (plot, table) if f
    ):
        raise InputError("--out names the file of --table or --plot; give each its own.")
    _report(lambda say: planner.sweep(file, progress=say, **options), json, plot, table=table)


@command(ReproduceCall)
def reproduce(json: Json = False, **options: Any) -> None:
    """Rerun the source paper's experiments, with the planner beside its heuristics."""

    def work(say: Callable[[str], None]) -> Any:
        result = planner.reproduce(progress=say, **options)
        reports.save_figures(result)
        return result

    _report(work, json, None)


def main() -> None:
    """Run a command. Exit with 2 on bad input, 3 when a target has no plan, 1 on a solver fault."""
    codes = {InputError: 2, NoPlanError: 3, SolverError: 1}
    show_flags()
    # No command uses OpenBLAS's threads, which would spin on another core whenever they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Or Python would sweep all of them once more as it exits.
    sys.set_int_max_str_digits(0)  # A path count can have thousands of digits.
    try:
        app(prog_name="poisonplan")
    except tuple(codes) as error:
        reports.show_error(str(error))
        sys.exit(next(code for kind, code in codes.items() if isinstance(error, kind)))


if __name__ == "__main__":
    main()
