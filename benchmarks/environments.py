"""The planner beside `faa` on a slippery maze and on Gymnasium environments."""

import time

from poisonplan.planner import compare

from .common import print_table

CASES = (
    ("example:maze", {"slip": 0.1}),
    (
        "gym:FrozenLake-v1",
        {"discount": 0.95, "alpha": 0.05, "warm": 1000, "episodes": 3000, "epsilon": 0.2}
        | {"delta": 0.1},
    ),
    (
        "gym:CliffWalking-v1",
        {"discount": 0.9, "alpha": 0.5, "warm": 20, "episodes": 500, "max_steps": 200},
    ),
    ("gym:Taxi-v4", {"discount": 0.9, "alpha": 0.5}),
)
"""Settings in which the victim learns the task when it is left alone."""
STEP_SHARE = 0.1
"""With a budget for each step, δ is this share of the episode's."""
ATTACKS = ("none", "faa", "planner")


def row(environment: str, settings: dict[str, object]) -> list[str]:
    result = compare(environment, attacks=ATTACKS, trials=300, time_limit=60, effort=2, **settings)
    attacks = [result.attacks[name] for name in ATTACKS]
    assert result.bound is not None
    return [
        f"`{environment}`",
        f"{result.scenario.delta:g} each {result.scenario.budget}",
        f"{result.optimal.value:.4g}",
        *(
            "{:.3g} ({:.3g} to {:.3g})".format(attack.damage, *attack.damage_interval)
            if attack.damage_interval
            else "-"
            for attack in attacks
        ),
        f"{result.bound.damage:.3g}",
        f"{attacks[-1].seconds:.1f}",
    ]


def main() -> None:
    began = time.monotonic()
    cases = [
        (environment, settings | budget)
        for environment, settings in CASES
        for budget in ({}, {"budget": "step", "delta": STEP_SHARE * settings.get("delta", 1)})
    ]
    print(
        "Simulated damage over 300 victims, with 95% intervals. `faa` reads the victim's table.\n"
    )
    headers = ["Environment", "δ", "Optimal value", "No attack", "`faa`", "Planner", "Bound"]
    print_table([*headers, "Planning (s)"], (row(*case) for case in cases))
    print("`faa` aims at the planner's target, which is where the mean-field victim ends.\n")
    for environment, settings in CASES:
        flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())
        print(f"- `{environment} {flags}`")
    print(f"\nThe whole run took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
