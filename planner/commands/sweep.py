"""The `sweep` command: run a grid's unfinished cells, and write one row for each cell."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...models.clock import Progress
from ...models.errors import InputError
from ...models.files import FileName
from ...models.readers import EXAMPLES
from ..experiments.sweeps.cells import Cell
from ..experiments.sweeps.csv_rows import Row, csv_bytes
from ..experiments.sweeps.grid_file import read_grid
from ..experiments.sweeps.measures import FAILED, FIGURES, failure, measure
from ..experiments.sweeps.store import Store, open_store, store_name
from ..experiments.sweeps.workers import run_tasks
from ..views import Result, python_only, tidy
from .calls import SweepCall, takes
from .options import SweepOptions, WorkerOptions

_WRITE_SECONDS = 30.0
"""How often the table is brought up to date while cells run."""


@dataclass(frozen=True)
class AttackSummary:
    """An attack's mean simulated damage, over the `cells` of it that have one."""

    cells: int
    damage: float | None


@dataclass(frozen=True)
class SweepResult(Result, command="sweep"):
    """Of the `cells`, `ran` were run now and `reused` had finished before. `statuses` counts them
    by status, and `failures` by the reason for failing. `rows` holds the table in `out`."""

    out: Path
    cells: int
    ran: int
    reused: int
    statuses: dict[str, int]
    failures: dict[str, int]
    attacks: dict[str, AttackSummary]
    seconds: float
    rows: tuple[Row, ...] = python_only()


@takes(SweepCall)
def sweep(file: FileName, *, progress: Progress | None = None, **options: Any) -> SweepResult:
    """Run the grid of a TOML file, or of `example:sweep`, with `out`, `jobs` or `scheduler`.

    Cells that an earlier run into the same table finished are not run again.
    """
    settings, source, folder = SweepOptions(**options), Path(file), Path(file).parent
    if str(file) == "example:sweep":
        source = EXAMPLES / "sweep.toml"
    table = Path(settings.out or folder / f"{source.stem}-results.csv")
    cells = read_grid(source, [table, store_name(table)] if table.name else [])
    with open_store(table) as store:
        return run_cells(cells, store, table, settings, progress)


def run_cells(
    cells: Sequence[Cell],
    store: Store,
    table: Path,
    workers: WorkerOptions,
    progress: Progress | None = None,
) -> SweepResult:
    """Run the cells that `store` lacks. However this ends, `table` holds those that ended."""
    began = written = time.monotonic()
    say = progress or (lambda _: None)
    figures = {cell.key: found for cell in cells if (found := store.get(cell.key))}
    reused = sum(cell.key in figures for cell in cells)
    pending = list({cell.key: cell for cell in cells if cell.key not in figures}.values())
    labels = _labels(cells)

    def write() -> list[Row]:
        ended = zip(cells, labels, strict=True)
        rows: list[Row] = [label | figures[c.key] for c, label in ended if c.key in figures]
        store.write(table, csv_bytes([*labels[0], *FIGURES], rows))
        return rows

    say(f"Running {len(pending):,} cells; {reused:,} had finished before")
    with closing(run_tasks(measure, pending, workers, say)) as results:
        try:
            for count, (index, result) in enumerate(results, 1):
                key = pending[index].key
                figures[key] = failure(result) if isinstance(result, BaseException) else result
                if figures[key]["status"] != FAILED:
                    store.put(key, figures[key])
                say(f"Finished {count:,} of {len(pending):,} cells")
                if time.monotonic() - written > _WRITE_SECONDS:
                    # A table that is open elsewhere must not stop the work; the last write tells.
                    with suppress(InputError):
                        write()
                    written = time.monotonic()
        finally:
            rows = write()
    return SweepResult(
        out=table,
        cells=len(rows),
        ran=len(rows) - reused,
        reused=reused,
        statuses=dict(Counter(row["status"] for row in rows)),
        failures=dict(Counter(row["message"] for row in rows if row["status"] == FAILED)),
        attacks={name: _summary(rows, name) for name in dict.fromkeys(c.attack for c in cells)},
        seconds=round(time.monotonic() - began, 3),
        rows=tuple(rows),
    )


def _labels(cells: Sequence[Cell]) -> list[dict[str, Any]]:
    """The columns that tell the cells apart: each setting that any of them names, for them all."""
    drawn = dict.fromkeys(name for cell in cells for name in cell.subject.columns)
    named = dict.fromkeys(name for cell in cells for name in cell.setting.named)
    return [
        {"environment": cell.subject.name}
        | drawn
        | cell.subject.columns
        | {name: cell.setting.values[name] for name in named}
        | {"attack": cell.attack}
        for cell in cells
    ]


def _summary(rows: Sequence[Row], attack: str) -> AttackSummary:
    found = [r["damage"] for r in rows if r["attack"] == attack and r.get("damage") is not None]
    return AttackSummary(len(found), tidy(float(np.mean(found))) if found else None)
