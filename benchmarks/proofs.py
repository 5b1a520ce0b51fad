"""Proofs against Q-learning: how many close and how soon, and what their blocks cost."""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

from poisonplan.planner import plan

from .common import fresh_graphs, print_table, suite

MILP = {"method": "milp", "trials": 0}
RUNS: dict[str, dict[str, Any]] = {
    "random": {**MILP, "episodes": 0, "time_limit": 30},
    "two": {**MILP, "max_phases": 2, "time_limit": 60},
    "planned": {"trials": 0},
    "default": {},
    "alpha": {**MILP, "max_phases": 2, "alpha": 0.1, "time_limit": 60},
    "step": {**MILP, "max_phases": 2, "explore": "step", "time_limit": 60},
    "three": {**MILP, "max_phases": 3, "time_limit": 60},
    "any": {**MILP, "switch_times": 3, "max_phases": 4, "time_limit": 60},
}


def proof_row(name: str, graphs: Sequence[Path], seconds: float | None) -> list[object]:
    options = {**RUNS[name], **({"time_limit": seconds} if seconds else {})}
    grids, times = [], []
    for graph in graphs:
        began = time.process_time()
        grids.append(plan(graph, **options).grid)
        times.append(time.process_time() - began)
    damage, bound = (mean(getattr(grid, key) for grid in grids) for key in ("damage", "bound"))
    left = [graph.stem for graph, grid in zip(graphs, grids, strict=True) if not grid or grid.gap]
    figures = f"{damage:.3f}", f"{bound:.3f}", f"{damage / bound:.1%}"
    took = f"{median(times):.1f}", f"{max(times):.1f}"
    return [name, f"{len(graphs) - len(left)} of {len(graphs)}", *figures, *took, " ".join(left)]


def proof_rows(graphs: Sequence[Path], given: argparse.Namespace) -> Iterator[list[object]]:
    plan("example:stall", trials=20)  # Compiling is not to be timed.
    return (proof_row(name, graphs, given.seconds) for name in given.runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="*", choices=RUNS, default=list(RUNS)[:4])
    parser.add_argument("--fresh", action="store_true", help="fresh graphs, and not the suite")
    parser.add_argument("--seed", type=int, default=100, help="that of the first fresh graph")
    parser.add_argument("--graphs", nargs="+", default=[""], help="only names with one of these")
    parser.add_argument("--seconds", type=float, help="another time limit for every run")
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        graphs = fresh_graphs(Path(folder), given.seed) if given.fresh else suite()
        graphs = [graph for graph in graphs if any(part in graph.stem for part in given.graphs)]
        headers = ["Run", "Proved", "Planned", "Grid bound", "Planned ÷ bound"]
        print_table([*headers, "Median CPU s", "Longest", "Open"], proof_rows(graphs, given))
