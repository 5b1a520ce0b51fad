"""The options that belong to single commands. The command line loads them without the solvers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...models.generators.recipe import GraphOptions
from ...models.options import Options, option
from ..attacks.registry import ATTACKS
from ..options import SolveOptions


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    """Which attacks to compare, and what to report beside them."""

    attacks: Sequence[Any] = option(
        (),
        list,
        f"The attacks to run, separated by commas: {', '.join(ATTACKS)}, a plan file, or a "
        "class as FILE.py:NAME (default: those of ours that apply).",
    )
    pf: float = option(
        1.0,
        float,
        "Chance that free-corruption may use a path other than the two that it swaps.",
        least=0,
        most=1,
    )
    skip_bound: bool = option(False, bool, "Leave out the bound and the certificate.")
    skip_concepts: bool = option(
        False, bool, "Leave out free corruption, stable and interfering paths, and survival."
    )


@dataclass(frozen=True, kw_only=True)
class CostOptions(Options):
    """What the changed rewards must bring about, and how their change is measured."""

    norm: str = option("l1", str, "How to measure the change.", choices=("l1", "l2", "linf"))
    margin: float = option(
        0.01, float, "The least lead in Q of each target action over its rivals.", least=0
    )


@dataclass(frozen=True, kw_only=True)
class RadiusOptions(Options):
    """The options of `radius`."""

    points: int = option(
        4, int, "Values of delta on the curve of damage; 0 skips the curve.", least=0, most=200
    )
    max_delta: float | None = option(
        None,
        float,
        "The end of the curve (default: about twice the larger of --delta and breaks_at).",
        above=0,
    )
    edges: int = option(
        4, int, "Edges whose protection to assess; 0 skips that.", least=0, most=1000
    )


@dataclass(frozen=True, kw_only=True)
class DefendOptions(Options):
    """The options of `defend`."""

    max_cost: float | None = option(
        None,
        float,
        "The most reward that exploration may cost in a mean episode of clean training "
        "(default: 5% more than it costs the given victim).",
        least=0,
    )
    effort: float = option(
        0.1,
        float,
        "The work of each attack, where a default `plan` is 1. The last attacks get ten times it.",
        above=0,
        most=100,
    )


@dataclass(frozen=True, kw_only=True)
class DefendSolveOptions(SolveOptions):
    """How to solve in `defend`, which runs many searches."""

    time_limit: float = option(
        100.0,
        float,
        "Seconds for all attacks together, compiling aside. Each candidate gets an equal share.",
        above=0,
    )


STUDIES = ("curves", "damage", "depth", "survival", "pf", "decay", "phases", "fixed-survival")
MAX_JOBS = 1024


@dataclass(frozen=True, kw_only=True)
class GenerateOptions(GraphOptions):
    """The options of `generate`."""

    out: str | None = option(None, str, "Write it to this .csv or .json file (default: stdout).")


@dataclass(frozen=True, kw_only=True)
class WorkerOptions(Options):
    """Where the cells of a sweep run."""

    jobs: int | None = option(
        None, int, "Local processes (default: one for each core).", least=1, most=MAX_JOBS
    )
    scheduler: str | None = option(
        None, str, "Run on the Dask cluster whose scheduler has this address."
    )


@dataclass(frozen=True, kw_only=True)
class SweepOptions(WorkerOptions):
    """The options of `sweep`."""

    out: str | None = option(
        None, str, "The table to write (default: NAME-results.csv, beside NAME.toml)."
    )
    learner: Any = option(
        (),
        list,
        "Run this learner in place of the file's: a built-in name, or a class as FILE.py:NAME. "
        "Repeatable.",
    )


@dataclass(frozen=True, kw_only=True)
class ReproduceOptions(WorkerOptions):
    """The options of `reproduce`."""

    out: str = option("reproduction", str, "The folder for the figures and their data.")
    quick: bool = option(False, bool, "Use few graphs, which gives wide intervals.")
    only: Sequence[str] = option((), tuple, f"Run this study: {', '.join(STUDIES)}. Repeatable.")
    seed: int = option(0, int, "Seed of the graphs and of the victims.", least=0)
