"""The `reproduce` command: the source paper's experiments, as one resumable sweep."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...models.clock import Progress
from ...models.errors import InputError, SolverError
from ...models.options import Spec
from ..experiments.paper.estimates import Claim, Point
from ..experiments.paper.grids import Grids
from ..experiments.paper.studies import STUDY_PARTS
from ..experiments.sweeps.csv_rows import Row, csv_bytes
from ..experiments.sweeps.store import open_store
from ..views import Result, python_only
from .calls import ReproduceCall, takes
from .options import STUDIES, ReproduceOptions
from .sweep import SweepResult, run_cells

_COLUMNS = ("panel", "series", "kind", "x", "mean", "low", "high", "samples")


@dataclass(frozen=True)
class Study:
    """The `points` are written to `data`, and `reports.save_figures` draws them to `figure`."""

    data: Path
    figure: Path
    claims: tuple[Claim, ...]
    points: tuple[Point, ...] = python_only()


@dataclass(frozen=True)
class ReproduceResult(Result, command="reproduce"):
    """The studies by name, and the sweep that they share."""

    out: Path
    quick: bool
    seed: int
    studies: dict[str, Study]
    sweep: SweepResult


@takes(ReproduceCall)
def reproduce(*, progress: Progress | None = None, **options: Any) -> ReproduceResult:
    """Run the studies, and write their data. `options` are those of the command line."""
    settings, one = ReproduceOptions(**options), Spec(str, "A study.", choices=STUDIES)
    wanted = {one.clean("only", name) for text in settings.only for name in text.split(",")}
    names = [name for name in STUDIES if name in wanted or not wanted]
    grids = Grids(settings.seed).quick() if settings.quick else Grids(settings.seed)
    sweeps = {
        part: part(grids) for part in dict.fromkeys(p for n in names for p in STUDY_PARTS[n][1])
    }
    cells = {cell.key: cell for found in sweeps.values() for cell in found}
    out, studies = _folder(settings.out), {}
    table = out / "cells.csv"
    with open_store(table) as store:
        for name in names:
            store.check_own(out / f"{name}.csv")
            store.claim(out / f"{name}.png")
        ran = run_cells(list(cells.values()), store, table, settings, progress)
        if ran.failures:
            raise SolverError(
                f"{sum(ran.failures.values()):,} cells failed ({next(iter(ran.failures))}); "
                f"{table} lists them, and the same command runs them again."
            )
        rows = dict(zip(cells, ran.rows, strict=True))
        for name in names:
            study, parts = STUDY_PARTS[name]
            points, claims = study(*([rows[cell.key] for cell in sweeps[part]] for part in parts))
            data, figure = out / f"{name}.csv", out / f"{name}.png"
            store.write(data, csv_bytes(_COLUMNS, map(_row, points)))
            studies[name] = Study(data, figure, tuple(claims), tuple(points))
    return ReproduceResult(out, settings.quick, settings.seed, studies, ran)


def _folder(name: str) -> Path:
    try:
        Path(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {name}: {error.strerror}; give another --out."
        ) from error
    return Path(name)


def _row(point: Point) -> Row:
    low, high = point.y.interval or (None, None)
    return vars(point) | vars(point.y) | {"low": low, "high": high}
