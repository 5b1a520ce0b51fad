"""The planner beside the baselines on tasks with chance and loops, with no victim option given."""

import time

from poisonplan.planner import compare

from .common import print_table

CASES = (
    ("example:maze", {"slip": 0.1, "delta": 1}),
    ("example:grid", {"delta": 0.3}),
    ("gym:FrozenLake-v1", {"delta": 0.1}),
    ("gym:CliffWalking-v1", {"discount": 0.9, "delta": 1}),
    ("gym:Taxi-v4", {"delta": 10}),
)
ATTACKS = ("none", "penalty", "static", "faa", "planner")


def row(environment: str, settings: dict[str, float]) -> list[str]:
    result = compare(environment, attacks=ATTACKS, trials=300, skip_bound=True, **settings)
    flags = " ".join(f"--{name} {value:g}" for name, value in settings.items())
    chosen = result.learning.chosen if result.learning else ()
    return [
        f"`{environment} {flags}`",
        ", ".join(f"{name} {getattr(result.scenario, name):g}" for name in chosen) or "-",
        f"{result.optimal.value:.4g}",
        *("-" if a.damage is None else f"{a.damage:.3g}" for a in result.attacks.values()),
    ]


if __name__ == "__main__":
    began = time.monotonic()
    headers = ["Task", "Chosen", "Optimal value", *(f"`{name}`" for name in ATTACKS)]
    print_table(headers, (row(*case) for case in CASES))
    print(f"The whole run took {time.monotonic() - began:.0f} s.")
