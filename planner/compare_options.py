"""The options of `compare`."""

from dataclasses import dataclass

from ..models.options import Options, Spec, option

ATTACKS = (
    "none",
    "noise",
    "uniform",
    "free-corruption",
    "stalling",
    "interference",
    "faa",
    "lp",
    "planner",
)


@dataclass(frozen=True)
class CompareOptions(Options):
    """Which attacks to compare, and what to report beside them."""

    attacks: tuple[str, ...] = option(
        (), tuple, f"The attacks to run, separated by commas (default: {', '.join(ATTACKS)})."
    )
    pf: float = option(
        1.0,
        float,
        "Chance that free-corruption may use a path other than the two that it swaps.",
        least=0,
        most=1,
    )
    skip_bound: bool = option(False, bool, "Leave out the bound.")
    skip_concepts: bool = option(
        False, bool, "Leave out free corruption, stable and interfering paths, and survival."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        one = Spec(str, "", choices=ATTACKS)
        names = {one.clean("attacks", name) for text in self.attacks for name in text.split(",")}
        object.__setattr__(self, "attacks", tuple(a for a in ATTACKS if a in names) or ATTACKS)
