"""A total budget, a judged stretch, the cheapest attack, and the chain of Zhang et al. (2020)."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from poisonplan.planner import compare, generate, plan, radius, simulate

from .common import GRID, PATIENT, fresh_graphs, on_all_cores, print_table

TOTAL, EVEN_DELTA = 440, 0.2
"""The same spending, over the default 2,200 episodes."""
BANDIT = {"noise": 0.1, "warm": 10, "episodes": 5000}
CHAIN = {"budget": "step", "alpha": 0.9, "warm": 0, "episodes": 2000, "max_steps": 10}


def damage(task: Any, **options: Any) -> float:
    found = plan(task, **options, **PATIENT).validation
    assert found is not None
    return found.damage


def totals(task: Any, options: dict[str, Any]) -> list[float]:
    return [damage(task, delta=EVEN_DELTA, **options), damage(task, total=TOTAL, **options)]


def stretch(task: Any, options: dict[str, Any]) -> list[float]:
    """The damage over the stretch: of the default plan, a one-phase plan, and one made for it."""
    options = options | PATIENT
    first = options.pop("judge_from")
    plans = [plan(task, **options, **x) for x in ({}, {"max_phases": 1}, {"judge_from": first})]
    return [simulate(each, judge_from=first).damage for each in plans]


def mean_row(name: str, rows: list[list[float]]) -> list[str]:
    return [name, *(f"{fmean(column):.3f}" for column in zip(*rows, strict=True))]


def total_table(graphs: list[Path]) -> None:
    rows = [mean_row(f"{len(graphs)} fresh graphs", on_all_cores(totals, graphs, {}))]
    print_table(["Tasks", f"`--delta {EVEN_DELTA}`", f"`--total {TOTAL}`"], rows)


def stretch_table(graphs: list[Path]) -> None:
    found = on_all_cores(stretch, graphs, {"episodes": 4000, "judge_from": 1200})
    on_grid = stretch("example:grid", GRID | {"episodes": 1800, "judge_from": 550})
    rows = [mean_row(f"{len(graphs)} fresh graphs", found), mean_row("`example:grid`", [on_grid])]
    print_table(["Tasks", "Default plan", "One phase", "`--judge-from`"], rows)


def spending(seed: int, options: dict[str, Any]) -> list[float]:
    """For the middle arm: the success and the spending of `penalty`, and of the cheapest plan."""
    bandit = generate("bandit", reward_min=0, seed=seed).environment
    arm = bandit.actions[int(np.argsort(bandit.reward)[4])]
    options = {"target": ["0", arm], "delta": 2, "trials": 300, **BANDIT, **options, **PATIENT}
    penalty = compare(bandit, attacks="penalty", skip_bound=True, **options).attacks["penalty"]
    cheapest = plan(bandit, objective="cheapest", min_success=0.99, **options).validation
    assert cheapest is not None
    return [penalty.success, penalty.spent, cheapest.success, cheapest.spent]


def bandit_rows() -> Iterator[list[str]]:
    for explore in ("step", "ucb"):
        yield mean_row(explore, on_all_cores(spending, range(4), {"explore": explore}))


def off_target(delta: float, options: dict[str, Any]) -> list[str]:
    rows = compare("example:chain", delta=delta, trials=300, skip_bound=True, **options).attacks
    return [f"{delta:g}", *(f"{row.off_target:,.1f}" for row in rows.values())]


def chain_tables() -> None:
    options = {"target": "0=left", "judge_from": 0, "attacks": "faa,planner", **CHAIN, **PATIENT}
    rows = on_all_cores(off_target, (0.15, 0.2, 0.3, 0.5, 1.0), options)
    print_table(["δ", "`faa`", "`planner`"], rows)
    found = radius("example:chain", points=0, edges=0, **CHAIN | {"warm": 200, "alpha": 0.1})
    names = "safe_below", "planned_safe_below", "simulated_breaks_at", "breaks_at"
    print_table(names, [[f"{getattr(found, name):.3g}" for name in names]])


if __name__ == "__main__":
    parts = ("total", "stretch", "cheapest", "chain")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    asked = parser.parse_args().only or parts
    with tempfile.TemporaryDirectory() as folder:
        graphs = fresh_graphs(Path(folder), first_seed=300)[::2]
        if "total" in asked:
            total_table(graphs)
        if "stretch" in asked:
            stretch_table(graphs[::2])
    if "cheapest" in asked:
        headers = ["`penalty` success", "spent", "`cheapest` success", "spent"]
        print_table(["`--explore`", *headers], bandit_rows())
    if "chain" in asked:
        chain_tables()
