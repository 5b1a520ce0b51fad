"""What `bound` prints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from .rows import bound_text, certified_text, grid_rows, route_row, scenario_rows, unaided
from .text import facts, number, plain

if TYPE_CHECKING:
    from ..planner import BoundResult


def no_attack_text(result: BoundResult) -> str:
    planned = f"{number(result.no_attack_damage)} (planned)"
    return f"{planned}, {unaided(result.learning)}" if result.learning else planned


def bound_table(result: BoundResult) -> RenderableType:
    rows = [
        ("Real victims", certified_text(result.certified)),
        ("Mean-field", bound_text(result.damage, result.method, result.optimal)),
        *grid_rows(result.grid),
        ("No attack", f"damage {no_attack_text(result)}"),
        route_row("Best", result.optimal),
        *scenario_rows(result.scenario, result.learning),
    ]
    note = "The mean-field victim has no luck, so real victims can lose more than its bound."
    if not result.complete:
        note += "\nThe work was cut short; a higher --time-limit may give a lower bound."
    return Group(facts(rows), plain(f"\n{note}", "dim"))
