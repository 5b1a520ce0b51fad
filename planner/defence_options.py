"""The options of `radius` and `defend`."""

from dataclasses import dataclass

from ..models.options import Options, option
from .options import SolveOptions


@dataclass(frozen=True)
class RadiusOptions(Options):
    """The options of `radius`."""

    points: int = option(
        4, int, "Values of delta on the curve of damage; 0 skips the curve.", least=0, most=200
    )
    max_delta: float | None = option(
        None,
        float,
        "The end of the curve (default: twice the larger of --delta and breaks_at).",
        above=0,
    )
    edges: int = option(
        4, int, "Edges whose protection to assess; 0 skips that.", least=0, most=1000
    )


@dataclass(frozen=True)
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
        0.15,
        float,
        "The work of each attack, where a default `plan` is 1. The last attacks get ten times it.",
        above=0,
        most=100,
    )


@dataclass(frozen=True)
class DefendSolveOptions(SolveOptions):
    """How to solve in `defend`, which runs many searches."""

    time_limit: float = option(
        100.0,
        float,
        "Seconds for all attacks together, compiling aside. Each candidate gets an equal share.",
        above=0,
    )
