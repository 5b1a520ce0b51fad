"""The terminal output of `generate`, `sweep` and `reproduce`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from ..planner.tables.table import ROWS_AT_A_GLANCE
from .rows import route_row
from .text import facts, plain, table, with_interval

if TYPE_CHECKING:
    from ..planner.commands.generate import GenerateResult
    from ..planner.commands.reproduce import ReproduceResult
    from ..planner.commands.sweep import SweepResult
    from ..planner.experiments.paper.estimates import Estimate

_FAILURES_SHOWN = 5


def generate_table(result: GenerateResult) -> RenderableType:
    """The file's text alone, so that it can be piped, or else what was written."""
    if text := result.csv or result.json:
        return text
    size = f"{result.recipe.kind}, {result.states:,} states, {result.edges:,} edges"
    return facts([("Wrote", str(result.out)), ("Kind", size), route_row("Best", result.optimal)])


def sweep_table(result: SweepResult) -> RenderableType:
    (headers, *rows), figures, note = result.table().grid(ROWS_AT_A_GLANCE)
    if result.scores:  # With its interval beside it, each score would wrap at a different place.
        rows = [[name, *(text.replace(" (", "\n(") for text in rest)] for name, *rest in rows]
    shown = table(headers, rows, right=(index for index, figure in enumerate(figures) if figure))
    return Group(_cells(result), *_warnings(result), "", plain(note), "", shown)


def reproduce_table(result: ReproduceResult) -> RenderableType:
    rows = [
        (name, f"{claim.statement}\n  {claim.measure}: {_estimate(claim.estimate)}", claim.verdict)
        for name, study in result.studies.items()
        for claim in study.claims
    ]
    claims = table(("Study", "Claim, and its test with a 95% interval", "Verdict"), rows)
    claims.columns[0].no_wrap = claims.columns[2].no_wrap = True
    files = f"Each study's figure and data are in {result.out}, as STUDY.png and STUDY.csv."
    return Group(claims, "", _cells(result.sweep), "", plain(files), *_warnings(result.sweep))


def _estimate(found: Estimate | None) -> str:
    if found is None or found.interval is None:
        return "too few graphs"
    low, high = (round(end, 3) for end in found.interval)
    return with_interval(round(found.mean, 3), (low, high))


def _cells(result: SweepResult) -> RenderableType:
    ran = f"{result.ran:,} run in {result.seconds:,.1f} s, {result.reused:,} finished before"
    return facts(
        [
            ("Table", str(result.out)),
            ("Cells", f"{result.cells:,}: {ran}"),
            ("Status", ", ".join(f"{n:,} {status}" for status, n in result.statuses.items())),
        ]
    )


def _warnings(result: SweepResult) -> list[RenderableType]:
    lines = [f"{count:,} failed: {reason}" for reason, count in result.failures.items()]
    if len(lines) > _FAILURES_SHOWN:
        lines[_FAILURES_SHOWN:] = ["The table's message column has the other reasons."]
    if lines:
        lines.append("The same command runs the failed cells again.")
    if result.statuses.get("time-limit"):
        lines.append("Cells that met their time limit may give other figures on another run.")
    return [plain("\n" + "\n".join(lines), "yellow")] if lines else []
