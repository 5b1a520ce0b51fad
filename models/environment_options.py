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
        None,
        str,
        "Start state (default: the file's, else the one state with no incoming edge; for arrays "
        "and P[s][a] tables, the first state).",
    )
    terminal: tuple[str, ...] = option(
        (), tuple, "A state on reaching which the episode ends. Can be repeated."
    )
    axes: str | None = option(
        None,
        str,
        "Whether an array P is (A, S, S) or (S, A, S). Needed only where S = A.",
        choices=("action-first", "state-first"),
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
