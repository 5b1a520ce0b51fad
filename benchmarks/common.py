"""What the benchmarks share: their graphs, and Markdown output."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

DATA = Path(__file__).parent / "data"
LEARNERS = ("average", "q-learning")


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
