"""What `bound` prints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from .rows import route_row, scenario_rows, unaided
from .text import facts, number, plain

if TYPE_CHECKING:
    from ..planner import BoundResult


def no_attack_text(result: BoundResult) -> str:
    planned = f"{number(result.no_attack_damage)} (planned)"
    return f"{planned}, {unaided(result.learning)}" if result.learning else planned


def bound_table(result: BoundResult) -> RenderableType:
    rows = [
        ("Any attack", f"damage at most {number(result.damage)} (bound, by {result.method})"),
        ("No attack", f"damage {no_attack_text(result)}"),
        route_row("Best", result.optimal),
        ("Left", f"a policy worth at least {number(result.least_value, 7)} (bound)"),
        *scenario_rows(result.scenario, result.learning),
    ]
    note = "The bound holds for every mean-field attack; a single unlucky run can exceed it."
    if not result.complete:
        note += "\nThe work was cut short; a higher --time-limit may give a lower bound."
    return Group(facts(rows), plain(f"\n{note}", "dim"))
