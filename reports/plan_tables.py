"""What `info`, `plan` and `simulate` print."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from .text import facts, number, plain, route, share, shortened, table, with_interval

if TYPE_CHECKING:
    from ..planner import InfoResult, PlanResult, Scenario, SimulateResult
    from ..planner.evaluation.validation import Validation
    from ..planner.search.result import EdgeShift, PhaseView
    from ..planner.views import RouteView

_STATUS = {
    "optimal": "no mean-field attack on this victim plans more damage at this margin",
    "grid-optimal": "no schedule on the MILP's grid plans more damage",
    "feasible": "verified, but not proved to be the worst",
    "time-limit": "verified; the time ended before the search did",
}


def route_row(label: str, view: RouteView) -> tuple[str, str]:
    return label, f"{route(view.path, view.policy)}, worth {number(view.value, 7)} (exact)"


def scenario_rows(scenario: Scenario) -> list[tuple[str, str]]:
    """The victim and the adversary, in words."""
    s = scenario
    step = "" if s.learner == "average" else f" (step size {s.alpha or '1/visits'})"
    epsilon = number(s.epsilon) + (f" to {number(s.epsilon_final)}" if s.epsilon_slope else "")
    later = {
        "softmax": f"softmax at temperature {number(s.temperature)}",
        "ucb": f"UCB with weight {number(s.ucb_weight)}",
    }.get(s.explore or "", f"epsilon {epsilon}")
    victim = f"{s.learner}{step}, {s.warm:,} random episodes"
    victim += f", then {s.episodes:,} with {later}" if s.episodes else ""
    victim += f", exploring by {s.explore}" if s.explore in ("path", "step") else ""
    victim += f", reward noise {number(s.noise)}" if s.noise else ""
    adversary = f"delta {number(s.delta)} for each {s.budget}, p {number(s.p)}, {s.sight} sight"
    adversary += f", cannot touch {shortened(s.protect, '; ')}" if s.protect else ""
    return [("Victim", victim), ("Adversary", adversary)]


def info_table(result: InfoResult) -> RenderableType:
    rows = [("Kind", result.kind), ("States", f"{result.states:,}"), ("Edges", f"{result.edges:,}")]
    if result.paths is not None:
        digits = result.paths.bit_length() * 0.30103
        rows.append(("Paths", f"{result.paths:,}" if digits < 30 else f"about 10^{digits:.0f}"))
    if result.discount < 1:
        rows.append(("Discount", number(result.discount)))
    if result.step_limit is not None:
        rows.append(("Step limit", f"{result.step_limit:,}"))
    return facts([*rows, route_row("Best", result.optimal)])


def _simulated_rows(figures: Validation) -> list[list[str]]:
    label = f"simulated, {figures.trials:,} runs"
    return [
        ["Damage", with_interval(figures.damage, figures.damage_interval), label],
        ["Ends on the target", share(figures.success, figures.success_interval), label],
        [
            "Damage, no attack",
            with_interval(figures.no_attack_damage, figures.no_attack_interval),
            label,
        ],
    ]


def simulate_table(result: SimulateResult) -> RenderableType:
    routes = [route_row("Best", result.optimal), route_row("Target", result.target)]
    figures = table(["", "Value (95% interval)", "Kind"], _simulated_rows(result))
    return Group(facts([*scenario_rows(result.scenario), *routes]), "", figures)


def plan_table(result: PlanResult) -> RenderableType:
    head = [
        *scenario_rows(result.scenario),
        route_row("Best", result.optimal),
        route_row("Target", result.target),
        ("Status", f"{result.status}: {_STATUS[result.status]}"),
    ]
    rows = _simulated_rows(result.validation) if result.validation else []
    rows += [
        ["Damage", number(result.planned_damage, 6), "planned (mean-field)"],
        ["Margin", number(result.margin), "planned (mean-field)"],
        ["Most damage possible", number(result.bound.damage, 6), f"bound ({result.bound.method})"],
    ]
    if grid := result.grid:
        lengths = shortened([str(length) for length in grid.blocks])
        kind = f"bound for blocks of {lengths} episodes; MILP gap {number(grid.gap)}"
        rows.append(["Most on the grid", number(grid.bound, 6), kind])
    parts: list[RenderableType] = [facts(head), "", plain(_story(result)), ""]
    if result.source != "none":
        parts += [_phase_table(result), ""]
    parts.append(table(["", "Value (95% interval)", "Kind"], rows))
    return Group(*parts, *(plain(f"\n{note}") for note in result.notes))


def _story(result: PlanResult) -> str:
    if result.source == "none":
        return "No attack that does more than leaving the victim alone was found."
    stalls = max(len(result.phases) - 1, 0)
    story = "The attack makes the target look best."
    if stalls:
        story = (
            f"The attack stalls the victim for {stalls:,} {'phase' if stalls == 1 else 'phases'}, "
            "and then moves it to the target."
        )
    if stalls and result.phases[-1].episodes == 0:
        story += " The target takes the lead only through the last episode."
    if result.feedback:
        story += " It corrects these shifts as it goes, from its own copy of the victim's table."
    return story


def _phase_table(result: PlanResult) -> RenderableType:
    named = [(str(number), phase) for number, phase in enumerate(result.phases, 1)]
    if result.warm_start.episodes:
        named.insert(0, ("warm", result.warm_start))
    headers = ["Phase", "Episodes", "Greedy", "Up (mean per visit)", "Down"]
    rows = [_phase_row(name, phase) for name, phase in named]
    if len(rows) > 12:
        rows[6:-3] = [["...", "", f"({len(rows) - 9:,} more phases)", "", ""]]
    return table(headers, rows, right=[1])


def _phase_row(name: str, phase: PhaseView) -> list[str]:
    shifts = sorted(phase.shifts, key=lambda shift: -abs(shift.early + shift.late))
    up = [_shift(shift) for shift in shifts if shift.early + shift.late > 0]
    down = [_shift(shift) for shift in shifts if shift.early + shift.late <= 0]
    lists = (
        "\n".join([*x[:5], f"({len(x) - 5} smaller)"] if len(x) > 6 else x) for x in (up, down)
    )
    return [name, f"{phase.episodes:,}", route(phase.path, phase.policy) or "(random)", *lists]


def _shift(shift: EdgeShift) -> str:
    early, late = shift.early, shift.late
    amount = f"{(early + late) / 2:+.2g}"
    if early * late < 0 and min(abs(early), abs(late)) > 0.2 * max(abs(early), abs(late)):
        amount = f"{early:+.2g}, then {late:+.2g}"
    return f"{shift.state}>{shift.action} {amount}"
