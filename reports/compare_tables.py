"""What `compare` prints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from ..models.names import edge_name, edge_text
from .rows import (
    bound_text,
    certified_text,
    departures_of,
    grid_rows,
    notes_of,
    route_row,
    scenario_rows,
)
from .text import facts, number, plain, route, share, shortened, table

if TYPE_CHECKING:
    from ..models.problem import Problem
    from ..planner import CompareResult
    from ..planner.attacks.contest import AttackResult
    from ..planner.attacks.paper.concepts import Concepts
    from ..planner.views import RouteView

_HEADERS = [
    "Attack",
    "Aims at",
    "Worth",
    "Damage (95%)",
    "Success",
    "Harmed",
    "Of bound",
    "Of grid",
    "Seconds",
]


def compare_table(result: CompareResult) -> RenderableType:
    head = [*scenario_rows(result.scenario, result.learning), route_row("Best", result.optimal)]
    if (clean := no_attack_damage(result)) is not None:
        head.append(("No attack", f"damage {number(clean)} (simulated)"))
    if bound := result.bound:
        text = bound_text(bound.damage, bound.method, result.optimal, result.outruns_bound)
        head.append(("Mean-field", text))
    head += grid_rows(result.grid)
    if result.certified:
        head.append(("Real victims", certified_text(result.certified)))
    rows = [_attack_row(name, attack, result) for name, attack in result.attacks.items()]
    headers = [header for header in _HEADERS if result.grid or header != "Of grid"]
    parts: list[RenderableType] = [
        facts(head),
        "",
        table(headers, rows, right=[2, *range(4, len(headers))]),
        "",
    ]
    parts += map(plain, _legend(result))
    if result.concepts:
        parts += ["", plain("The paper's concepts (planned)", "bold"), _concepts(result.concepts)]
    return Group(*parts, *(plain(f"\n{note}") for note in notes_of(result.notes, result.learning)))


def no_attack_damage(result: CompareResult) -> float | None:
    """The simulated damage with no attack, from `none` or else from the check of learning."""
    idle = result.attacks.get("none")
    if idle and idle.damage is not None:
        return idle.damage
    return result.learning.no_attack_damage if result.learning else None


def _attack_row(name: str, attack: AttackResult, result: CompareResult) -> list[str]:
    label, target = name + "*" * attack.reads_table, attack.target
    of_bound = None if result.outruns_bound else attack.share_of_bound
    shares = [attack.success, attack.harmed, of_bound, *[attack.share_of_grid] * bool(result.grid)]
    if attack.reason:
        return [label, "does not apply", *"-" * (3 + len(shares))]
    return [
        label,
        _aim(target, result.problem),
        number(target.value if target else None),
        _damage(attack),
        *("-" if x is None else share(x) for x in shares),
        f"{attack.seconds:.2f}",
    ]


def _damage(attack: AttackResult) -> str:
    if attack.damage is None or attack.damage_interval is None:
        return "-"
    low, high = attack.damage_interval
    return f"{number(attack.damage, 3)} ({number(low, 3)} to {number(high, 3)})"


def _aim(target: RouteView | None, problem: Problem) -> str:
    """A path, or else the costliest choice in which a policy differs from the best."""
    if target is None:
        return "-"
    if target.path:
        return route(target.path, target.policy, 5)
    edges = departures_of(target.policy, problem)
    if not edges:
        return "the best policy"
    more = f" and {len(edges) - 1:,} more" if edges[1:] else ""
    return edge_text(*edge_name(problem.environment, edges[0])) + more


def _legend(result: CompareResult) -> list[str]:
    lines = ["Nothing was simulated; give --trials above 0 for damage and success."]
    if result.trials:
        lines = [
            f"Simulated, on the same {result.trials:,} runs. Success is ending on the target, and "
            "Harmed is ending off the optimum. Seconds are for planning."
        ]
    if any(attack.target and not attack.target.path for attack in result.attacks.values()):
        lines.append("A policy is named by the choices in which it differs from the best.")
    if result.trials and result.grid:
        lines.append("Luck, or a schedule off the grid, can take Of grid above 100%.")
    if any(attack.reads_table for attack in result.attacks.values()):
        lines.append("* Reads the victim's table, which no other attack may.")
    reasons: dict[str, list[str]] = {}
    for name, attack in result.attacks.items():
        if attack.reason:
            reasons.setdefault(attack.reason, []).append(name)
    return lines + [f"{', '.join(names)}: {reason}." for reason, names in reasons.items()]


def _concepts(concepts: Concepts) -> RenderableType:
    rows = [("Free corruption", "too little for any path to overtake the best")]
    if concepts.target:
        closed = f"{number(concepts.free_corruption)} of the {number(concepts.budget)}"
        lasts = f"{concepts.survival:,} episodes after the warm start"
        if concepts.survival == concepts.survival_cap:
            lasts = f"at least {lasts}"
        elif not concepts.survival:
            lasts = "none: the warm start does not end on that target"
        rows = [
            (
                "Free corruption",
                f"{closed} by which free-corruption lifts its target in the warm start",
            ),
            ("Survival", lasts),
            ("Interfering paths", _paths(concepts.interfering_paths)),
        ]
    return facts([*rows, ("Stable paths", _paths(concepts.stable_paths))])


def _paths(views: tuple[RouteView, ...] | None) -> str:
    if views is None:
        return "too many paths to list"
    lines = [f"{route(view.path, view.policy)}, worth {number(view.value)}" for view in views]
    return shortened(lines, "\n", 6) or "none"
