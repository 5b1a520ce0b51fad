"""The options of `cost`."""

from dataclasses import dataclass

from ..models.options import Options, option


@dataclass(frozen=True)
class CostOptions(Options):
    """What the changed rewards must bring about, and how their change is measured."""

    target: str | None = option(
        None, str, "The path to make optimal, as s,a,t, or a policy, as s=action,... Required."
    )
    norm: str = option("l1", str, "How to measure the change.", choices=("l1", "l2", "linf"))
    margin: float = option(
        0.01, float, "The least lead in Q of each target action over its rivals.", least=0
    )
