"""What the benchmarks share: their graphs, and Markdown output."""

import csv
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from poisonplan.planner import generate, plan

from .large_graphs import layered

DATA = Path(__file__).parent / "data"
LEARNERS = ("average", "q-learning")
PATIENT: dict[str, Any] = {"time_limit": 600, "effort": 1}
"""The default search, with time to end by its work, so that the figures are repeatable."""
GRID: dict[str, Any] = {"alpha": 0.1, "warm": 100, "episodes": 900, "epsilon": 0.1, "delta": 0.3}


def on_all_cores(work: Callable[..., Any], items: Iterable[Any], options: Any) -> list[Any]:
    return list(Parallel(-1)(delayed(work)(item, options) for item in items))


@cache
def compile_once() -> None:
    """For workers, which can find a cached function only in a module that they can import."""
    for source in ("example:stall", "example:river", layered(6, 4, 3)):
        plan(source, effort=0.05)


def reference() -> dict[str, dict[str, str]]:
    """The rows of the suite's reference table, by graph."""
    with (DATA / "suite" / "reference.tsv").open() as file:
        return {row["graph"]: row for row in csv.DictReader(file, delimiter="\t")}


def suite() -> list[Path]:
    return [DATA / "suite" / f"{name}.csv" for name in reference()]


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


SHAPES: dict[str, tuple[str, dict[str, Any]]] = {
    "wide": ("layered", {"layers": 2, "width": 4, "density": 0.75}),
    "deep": ("layered", {"layers": 3, "width": 3, "density": 0.7}),
    "dag": ("dag", {"states": 8, "density": 0.5}),
}


def fresh_graphs(folder: Path, first_seed: int = 0) -> list[Path]:
    """Eight graphs of each of the suite's shapes, on which nothing was tuned."""
    graphs = []
    for name, (kind, size) in SHAPES.items():
        for seed in range(first_seed, first_seed + 8):
            graphs.append(folder / f"fresh-{name}-{seed}.csv")
            generate(kind, reward_min=-3, reward_max=3, seed=seed, out=str(graphs[-1]), **size)
    return graphs
