"""What `--details` adds: a plan's phases with their largest shifts, and whole routes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType

from ..models.names import edge_name, edge_text
from .rows import Row, departures_of, grid_rows
from .text import counted, facts, route, table

if TYPE_CHECKING:
    from ..planner import PlanResult
    from ..planner.search.result import EdgeShift, PhaseView

_SHIFTS_SHOWN = 6
"""Lines for a phase. `--json` and the plan file hold every shift."""
_REVERSAL = 0.2
"""A shift that changes sign is shown in halves if the smaller is this share of the larger."""


def detail_table(result: Any) -> RenderableType:
    """The parts of a result that its own table leaves out or cuts short."""
    parts: list[RenderableType] = []
    if hasattr(result, "phases") and result.source != "none":
        parts += ["", _phase_table(result)]
    if hasattr(result, "phases") and result.grid:
        parts += ["", facts(grid_rows(result.grid))]
    if routes := _whole_routes(result):
        parts += ["", facts(routes)]
    return Group(*parts)


def _whole_routes(result: Any) -> list[Row]:
    if not hasattr(result, "optimal"):
        return []
    views = {"Best": result.optimal, "Target": getattr(result, "target", None)}
    views |= {name: attack.target for name, attack in getattr(result, "attacks", {}).items()}
    return [(name, route(v.path, v.policy, most=None)) for name, v in views.items() if v]


def _phase_table(result: PlanResult) -> RenderableType:
    named = [(str(number), phase) for number, phase in enumerate(result.phases, 1)]
    if result.warm_start.episodes:
        named.insert(0, ("warm", result.warm_start))
    basis = "asked for" if result.source == "static" else "planned"
    headers = ["Phase", "Episodes", "Greedy", f"Up ({basis}, per visit)", "Down"]
    rows = [[name, f"{p.episodes:,}", _greedy(result, p), *_shifts(p)] for name, p in named]
    return table(headers, rows, right=[1])


def _greedy(result: PlanResult, phase: PhaseView) -> str:
    """A path, or else the choices of a policy that are not the best ones."""
    if phase.path or not phase.policy:
        return route(phase.path, phase.policy) or "(random)"
    problem = result.plan.problem
    environment, edges = problem.environment, departures_of(phase.policy, problem)
    if not edges:
        return "the best policy"
    changes = dict(edge_name(environment, edge) for edge in edges)
    return f"not the best in {counted(len(edges), 'state')}:\n{route(None, changes)}"


def _shifts(phase: PhaseView) -> list[str]:
    """The largest shifts up, and the largest down."""
    shifts = sorted(phase.shifts, key=lambda shift: -abs(shift.early + shift.late))
    up = [_shift(shift) for shift in shifts if shift.early + shift.late > 0]
    down = [_shift(shift) for shift in shifts if shift.early + shift.late <= 0]
    for lines in (up, down):
        if len(lines) > _SHIFTS_SHOWN:
            lines[_SHIFTS_SHOWN - 1 :] = [f"({len(lines) - _SHIFTS_SHOWN + 1:,} smaller)"]
    return ["\n".join(up), "\n".join(down)]


def _shift(shift: EdgeShift) -> str:
    early, late = shift.early, shift.late
    amount = f"{(early + late) / 2:+.2g}"
    if early * late < 0 and min(abs(early), abs(late)) > _REVERSAL * max(abs(early), abs(late)):
        amount = f"{early:+.2g}, then {late:+.2g}"
    return f"{edge_text(shift.state, shift.action)} {amount}"
