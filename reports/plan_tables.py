"""What `info`, `plan` and `simulate` print. The finding comes first, and all fits one screen."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from .rows import (
    Row,
    bound_text,
    certified_text,
    notes_of,
    route_row,
    scenario_rows,
    target_row,
    worth,
)
from .text import counted, facts, number, route, share, with_interval

if TYPE_CHECKING:
    from ..planner import InfoResult, PlanResult, SimulateResult
    from ..planner.evaluation.validation import Validation
    from ..planner.views import RouteView

_STATUS = {
    "optimal": "for the mean-field victim; no plan with a margin of {margin} does more",
    "grid-optimal": "for the mean-field victim; no schedule on the MILP's grid with a margin of "
    "{margin} does more",
    "feasible": "verified, but not proved to be the worst",
    "time-limit": "verified; the time ended before the search did",
}
_LONGEST_SCHEDULE = 160
"""Characters: two lines at most. A longer schedule is told by its number of phases."""

Figure = tuple[str, str, str]
"""A label, a value, and what kind of number that is."""


def info_table(result: InfoResult) -> RenderableType:
    rows = [("Kind", result.kind), ("States", f"{result.states:,}"), ("Edges", f"{result.edges:,}")]
    if result.paths is not None:
        digits = result.paths.bit_length() * 0.30103
        rows.append(("Paths", f"{result.paths:,}" if digits < 30 else f"about 10^{digits:.0f}"))
    if result.discount < 1:
        rows.append(("Discount", number(result.discount)))
    if result.step_limit is not None:
        rows.append(("Step limit", f"{result.step_limit:,}"))
    best = result.optimal
    return facts([*rows, ("Best", f"{route(best.path, best.policy)}, {worth(best)}")])


def simulate_table(result: SimulateResult) -> RenderableType:
    rows = [
        target_row("Target", result.target, result.victim),
        *_best_path(result.optimal),
        *scenario_rows(result.scenario),
    ]
    return Group(facts(_simulated(result, result.optimal)), "", facts(rows))


def plan_table(result: PlanResult) -> RenderableType:
    found = result.source != "none"
    status = _STATUS[result.status].format(margin=number(result.least_margin, 2))
    rows = [
        ("Attack", _schedule(result) if found else _no_attack(result)),
        target_row("Target" if found else "Ends on", result.target, result.plan.problem),
        *_best_path(result.optimal),
        *scenario_rows(result.scenario, result.learning),
        *limit_rows(result),
        ("Status", f"{result.status}: {status}"),
        *(("Note", note) for note in notes_of(result.notes, result.learning)),
    ]
    return Group(facts(_figures(result)), "", facts(rows))


def limit_rows(result: PlanResult) -> list[Row]:
    """How much more any attack could do."""
    if (bound := result.bound) is None:
        return []
    exceeded = result.outruns(bound.damage)
    rows = [("Mean-field", bound_text(bound.damage, bound.method, result.optimal, exceeded))]
    return rows + ([("Real victims", certified_text(result.certified))] if result.certified else [])


def _best_path(best: RouteView) -> list[Row]:
    """A target policy is told by how it differs from the best, which then needs no line."""
    return [route_row("Best", best)] if best.path else []


def _optimal(best: RouteView) -> Figure:
    return "Optimal value", number(best.value, 7), "exact"


def _simulated(figures: Validation, best: RouteView) -> list[Figure]:
    kind = f"simulated, {counted(figures.trials, 'run')}, 95% interval"
    strayed = f"simulated; {_amount(figures.off_target)} steps off target"
    clean = with_interval(figures.no_attack_damage, figures.no_attack_interval)
    return [
        ("Damage", with_interval(figures.damage, figures.damage_interval), kind),
        ("Damage, no attack", clean, "simulated"),
        _optimal(best),
        ("Ends on the target", share(figures.success, figures.success_interval), "simulated"),
        (
            "If training is",
            f"10% shorter {number(figures.damage_if_shorter, 3)}, "
            f"50% longer {number(figures.damage_if_longer, 3)}",
            "simulated damage",
        ),
        ("A run", f"spends {_amount(figures.spent)}, regret {_amount(figures.regret)}", strayed),
    ]


def _amount(value: float | None) -> str:
    return f"{value:,.0f}" if value is not None and abs(value) >= 1000 else number(value)


def _figures(result: PlanResult) -> list[Figure]:
    margin = (
        ""
        if result.margin is None or result.margin < 0
        else f", by a margin of {number(result.margin)}"
    )
    planned = "Planned damage", number(result.planned_damage, 6), f"planned (mean-field){margin}"
    if result.validation:
        rows = _simulated(result.validation, result.optimal)
        rows += [planned] * (result.planned_damage is not None)
        if result.least_spent is not None:
            kind = "planned: the LP's least on this schedule, with no margin"
            rows.append(("Least spending", number(result.least_spent), kind))
    else:
        clean = "Damage, no attack", "-", "not simulated; give --trials above 0"
        if learning := result.learning:
            kind = f"simulated, {counted(learning.trials, 'run')}"
            clean = clean[0], number(learning.no_attack_damage), kind
        rows = [planned, clean, _optimal(result.optimal)]
    grid, bound = result.grid, result.bound
    adds = grid and bound and grid.bound is not None and grid.bound < bound.damage
    if grid and adds and not result.outruns(grid.bound):
        kind = f"mean-field bound, up to {grid.max_phases} phases; MILP gap {number(grid.gap)}"
        rows.append(("Most on the grid", number(grid.bound, 6), kind))
    return rows


def _no_attack(result: PlanResult) -> str:
    story = "No attack that does more than leaving the victim alone was found."
    if result.needed_delta is not None:
        story += f"\nA brief search finds one at about --delta {number(result.needed_delta)}."
    return story


def _schedule(result: PlanResult) -> str:
    """The routes on which the attack holds the victim, or else how many there are."""
    phases = result.phases
    if result.source in ("penalty", "static"):
        story = f"The baseline `{result.source}`: no plan of the search does better."
    elif result.planned_damage is None:
        story = "Planned for Q-learners like this one, and chosen by simulating it."
    elif result.margin is not None and result.margin < 0:
        story = "The mean-field victim does not end on this target; the plan relies on luck."
    elif len(phases) < 2:
        story = "Makes the target look best."
    else:
        stalls = ", ".join(f"{route(p.path, p.policy)} for {p.episodes:,}" for p in phases[:-1])
        unit = "episode" if phases[-2].episodes == 1 else "episodes"
        stalls = f"on {stalls} {unit}"
        if len(stalls) > _LONGEST_SCHEDULE or not all(phase.path for phase in phases):
            stalls = f"for {counted(len(phases) - 1, 'phase')}"
        last = phases[-1].episodes
        ending = f"for {counted(last, 'episode')}" if last else "through the last episode"
        story = f"Stalls the victim {stalls}, then moves it to the target {ending}."
    if result.feedback:
        story += " Corrects its shifts as it goes, from its own copy of the victim's table."
    return story
