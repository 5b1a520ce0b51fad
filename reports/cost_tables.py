"""What `cost` prints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from ..models.names import edge_text
from .rows import route_row, target_row
from .text import facts, number, plain, table

if TYPE_CHECKING:
    from ..planner import CostResult

_NORMS = {"l1": "L1", "l2": "L2", "linf": "L-infinity"}
_MOST_ROWS = 20


def cost_table(result: CostResult) -> RenderableType:
    head = [
        route_row("Best", result.optimal),
        target_row("Target", result.target, result.problem),
        ("Damage", f"{number(result.damage, 6)} (exact)"),
        (
            "Cost",
            f"{number(result.cost, 6)} in {_NORMS[result.norm]} (exact): the least that makes the "
            f"target optimal by a Q margin of {number(result.margin)}",
        ),
    ]
    rows = [
        [
            edge_text(c.state, c.action),
            number(c.reward),
            f"{c.change:+.4g}",
            number(c.reward + c.change),
        ]
        for c in result.changes[:_MOST_ROWS]
    ]
    parts: list[RenderableType] = [facts(head), ""]
    if rows:
        parts.append(table(["Edge", "Reward", "Change", "New"], rows, right=[1, 2, 3]))
    else:
        parts.append(plain("The target is already optimal by this margin."))
    if (hidden := len(result.changes) - len(rows)) > 0:
        parts.append(plain(f"({hidden:,} more, none larger; --json lists them all)"))
    if result.completed:
        states = "state keeps its" if result.completed == 1 else "states keep their"
        note = f"{result.completed:,} unnamed {states} optimal action, with no margin."
        parts += ["", plain(note)]
    return Group(*parts)
