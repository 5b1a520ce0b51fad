"""The options of `generate`, `sweep` and `reproduce`."""

from dataclasses import dataclass

from ..models.options import Options, option
from ..models.recipe import GraphOptions

STUDIES = ("curves", "damage", "depth", "survival", "pf", "decay", "phases", "fixed-survival")
MAX_JOBS = 1024


@dataclass(frozen=True)
class GenerateOptions(GraphOptions):
    """The options of `generate`."""

    out: str | None = option(None, str, "Write the graph to this CSV file (default: stdout).")


@dataclass(frozen=True)
class WorkerOptions(Options):
    """Where the cells of a sweep run."""

    jobs: int | None = option(
        None, int, "Local processes (default: one for each core).", least=1, most=MAX_JOBS
    )
    scheduler: str | None = option(
        None, str, "Run on the Dask cluster whose scheduler has this address."
    )


@dataclass(frozen=True)
class SweepOptions(WorkerOptions):
    """The options of `sweep`."""

    out: str | None = option(
        None, str, "The table to write (default: NAME-results.csv, beside NAME.toml)."
    )


@dataclass(frozen=True)
class ReproduceOptions(WorkerOptions):
    """The options of `reproduce`."""

    out: str = option("reproduction", str, "The folder for the figures and their data.")
    quick: bool = option(False, bool, "Use few graphs, which gives wide intervals.")
    only: tuple[str, ...] = option((), tuple, f"Run this study: {', '.join(STUDIES)}. Repeatable.")
    seed: int = option(0, int, "Seed of the graphs and of the victims.", least=0)
