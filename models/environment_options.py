"""The options that say how to read or change an environment."""

from dataclasses import dataclass

from .options import Options, option


@dataclass(frozen=True, kw_only=True)
class EnvironmentOptions(Options):
    """How to read or change an environment."""

    discount: float | None = option(
        None, float, "Discount of future rewards (default: the file's, else 1).", above=0, most=1
    )
    start: str | None = option(
        None, str, "Start state (default: the one state with no incoming edge)."
    )
    slip: float = option(
        0.0, float, "Chance of being sent another way at a junction.", least=0, most=1
    )
    max_steps: int | None = option(
        None,
        int,
        "Cut off a training episode after this many steps (default: the environment's limit, "
        "else 10,000 where there are loops).",
        least=1,
        most=1_000_000,
    )
