"""Planning on large graphs: damage, bound, time, peak memory and the size of the plan."""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from poisonplan.planner import plan

from .common import DATA, print_table
from .large_graphs import chain, layered

RANDOM = {"learner": "average", "warm": 100_000, "episodes": 0, "objective": "planned"}
LEARNED = {"alpha": 0.1, "warm": 50_000}
GRAPHS = {
    "216 paths": lambda: layered(3, 6, 6),
    "layered 10 × 10": lambda: layered(10, 10, 4),
    "layered 12 × 30": lambda: layered(12, 30, 5),
    "chain, 10,000 deep": lambda: chain(10_000, 1000),
    "ladder, 2^5000 paths": lambda: chain(10_000, 2),
}
"""Seeded graphs; any other name is a file in data/large."""

RANDOM_CASES = [
    ("216 paths", {"time_limit": 1}),
    ("edges-70", {"time_limit": 3}),
    ("edges-345", {"time_limit": 30}),
    ("edges-1635", {"time_limit": 30}),
    ("edges-9528", {"time_limit": 60}),
    ("layered 10 × 10", {"time_limit": 30}),
    ("layered 12 × 30", {"time_limit": 30}),
    ("edges-345", {"time_limit": 30, "sight": "step"}),
    ("edges-1635", {"time_limit": 10, "sight": "step"}),
    ("chain, 10,000 deep", {"time_limit": 10}),
    ("ladder, 2^5000 paths", {"time_limit": 10}),
]
GREEDY_CASES = [
    ("edges-70", {}),
    ("edges-345", {}),
    ("edges-345", {"learner": "average"}),
    ("edges-1635", {**LEARNED, "time_limit": 30, "max_phases": 1}),
    ("edges-1635", {**LEARNED, "time_limit": 60}),
    ("chain, 10,000 deep", {"trials": 0}),
    ("ladder, 2^5000 paths", {"trials": 0}),
]


def measure(name: str, options: dict[str, Any]) -> list[str]:
    """One row, from a process that has planned once on a small graph, so loading is not timed."""
    plan(layered(6, 5, 4), **{**options, "warm": 200, "time_limit": 1})
    environment = GRAPHS[name]() if name in GRAPHS else DATA / "large" / f"{name}.csv"
    began = time.perf_counter()
    result = plan(environment, **options)
    seconds = time.perf_counter() - began
    with tempfile.TemporaryDirectory() as folder:
        result.save(saved := Path(folder) / "plan.json")
        size = saved.stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    row = [result.status, f"{result.planned_damage:.2f}", f"{result.bound.damage:.2f}"]
    if run := result.validation:
        low, high = run.damage_interval
        row += [str(len(result.phases)), f"{run.damage:.2f} ({low:.2f} to {high:.2f})"]
        row += [f"{run.success:.0%}", f"{run.no_attack_damage:.2f}"]
    elif result.scenario.episodes:
        row += [str(len(result.phases)), "–", "–", "–"]
    return [*row, f"{seconds:.2f}", f"{peak / 1e6:.0f}", f"{size / 1e3:.0f}"]


def table(cases: list[tuple[str, dict[str, Any]]], shared: dict[str, Any], *extra: str) -> None:
    rows = []
    for name, options in cases:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            row = pool.submit(measure, name, {**shared, **options}).result()
        flags = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in options.items())
        rows.append([name, f"`{flags}`" if flags else "defaults", *row])
    figures = ["Status", "Planned damage", "Bound", *extra, "Seconds", "Peak MB", "Plan kB"]
    print_table(["Graph", "Options", *figures], rows)


def main() -> None:
    print("The random victim (`--learner average --warm 100000 --episodes 0 --trials 0`):\n")
    table(RANDOM_CASES, {**RANDOM, "trials": 0})
    print("\nThe ε-greedy victim:\n")
    table(GREEDY_CASES, {}, "Phases", "Simulated damage (95%)", "Success", "No attack")


if __name__ == "__main__":
    main()
