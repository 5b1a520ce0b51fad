"""The `sweep` command: run a grid's unfinished cells, and write one row for each cell."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle

from ...models.clock import Progress
from ...models.errors import InputError
from ...models.files import FileName
from ...models.readers import EXAMPLES
from ..experiments.sweeps.cells import Cell
from ..experiments.sweeps.csv_rows import Row, csv_bytes
from ..experiments.sweeps.entrants import read_learners
from ..experiments.sweeps.grid_file import read_grid
from ..experiments.sweeps.measures import FAILED, FIGURES, TIME_LIMIT, failure, measure
from ..experiments.sweeps.store import Store, open_store, store_name
from ..experiments.sweeps.summary import (
    Mean,
    Scores,
    mean_of,
    score_learners,
    score_table,
    summarise,
    summary_table,
)
from ..experiments.sweeps.workers import run_tasks
from ..tables.columns import Column
from ..tables.table import Table
from ..views import Result, python_only
from .calls import SweepCall, takes
from .options import SweepOptions, WorkerOptions

if TYPE_CHECKING:
    from pandas import DataFrame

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
    by status, and `failures` by the reason for failing. `rows` holds the table in `out`.

    `summary` keeps apart the `axes`, which are the settings that vary, while `attacks` averages
    over them all. There are `scores` if some scenario has a `score`, as the benchmark's do.
    """

    out: Path
    cells: int
    ran: int
    reused: int
    statuses: dict[str, int]
    failures: dict[str, int]
    attacks: dict[str, AttackSummary]
    axes: tuple[str, ...]
    summary: tuple[Mean, ...]
    scores: Scores
    seconds: float
    rows: tuple[Row, ...] = python_only()

    def table(self) -> Table:
        """The scores if there are any, and otherwise the summary."""
        table = score_table(self.scores) if self.scores else summary_table(self.summary)
        unsure = [f"{self.statuses[s]:,} {s}" for s in (FAILED, TIME_LIMIT) if s in self.statuses]
        remark = f" Status of the {self.cells:,} cells: {', '.join(unsure)}." * bool(unsure)
        return replace(table, note=table.note + remark)

    def to_frame(self) -> DataFrame:
        """One row for each cell, as in `out`. `table().to_frame()` has the summary."""
        keys = [*(key for key in self.rows[0] if key not in FIGURES), *FIGURES]
        rows = [[row.get(key) for key in keys] for row in self.rows]
        return Table([Column(key, key) for key in keys], rows).to_frame()


@takes(SweepCall)
def sweep(file: FileName, *, progress: Progress | None = None, **options: Any) -> SweepResult:
    """Run the grid of a TOML file, of `example:sweep` or of `example:benchmark`.

    `learner` stands in for the file's: a built-in name, a class, `FILE.py:NAME`, or a list of them.
    Cells that an earlier run into the same table finished are not run again.
    """
    settings, source, folder = SweepOptions(**options), Path(file), Path(file).parent
    if str(file).startswith("example:"):
        source = _example(str(file))
    table = Path(settings.out or folder / f"{source.stem}-results.csv")
    learners = read_learners(settings.learner, Path())
    cells = read_grid(source, [table, store_name(table)] if table.name else [], learners)
    workers = _workers_for(cells, settings)
    with open_store(table) as store:
        return run_cells(cells, store, table, workers, progress)


def _workers_for(cells: Sequence[Cell], asked: WorkerOptions) -> WorkerOptions:
    """A class that cannot be sent to another process, such as a jitclass, runs in this one."""
    code = list({(cell.setting.values["learner"], cell.own) for cell in cells})
    try:
        cloudpickle.dumps(code)
    except Exception as error:
        if asked.scheduler is not None:
            raise InputError(
                f"Your class cannot be sent to a cluster ({error}); drop --scheduler."
            ) from error
        return WorkerOptions(jobs=1)
    return asked


def _example(name: str) -> Path:
    known = {f"example:{file.stem}": file for file in sorted(EXAMPLES.glob("*.toml"))}
    if name not in known:
        raise InputError(f"There is no sweep {name!r}; give a TOML file, {' or '.join(known)}.")
    return known[name]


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
        ended = [(c, label) for c, label in zip(cells, labels, strict=True) if c.key in figures]
        # The row of `none` shares an attack's draws, so it goes before a cell's own check.
        clean = {
            cell.contest_key: {"no_attack_damage": figures[cell.key]["damage"]}
            for cell, _ in ended
            if cell.attack == "none" and "damage" in figures[cell.key]
        }
        rows: list[Row] = [
            label | figures[cell.key] | clean.get(cell.contest_key, {}) for cell, label in ended
        ]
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
    summary = summarise(cells, labels, rows)
    return SweepResult(
        out=table,
        cells=len(rows),
        ran=len(rows) - reused,
        reused=reused,
        statuses=dict(Counter(row["status"] for row in rows)),
        failures=dict(Counter(row["message"] for row in rows if row["status"] == FAILED)),
        attacks={name: _summary(rows, name) for name in dict.fromkeys(c.attack for c in cells)},
        axes=tuple(summary[0].at),
        summary=tuple(summary),
        scores=score_learners(cells, rows),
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
        | {name: _plain(cell.setting.given[name]) for name in named}
        | {"attack": cell.attack}
        for cell in cells
    ]


def _plain(value: Any) -> Any:
    """A learner's name without its class."""
    return str(value) if isinstance(value, str) else value


def _summary(rows: Sequence[Row], attack: str) -> AttackSummary:
    found = [r for r in rows if r["attack"] == attack and r.get("damage") is not None]
    return AttackSummary(len(found), mean_of(found, "damage"))
