"""What `radius` and `defend` print."""

from __future__ import annotations

import math
import shlex
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from ..models.names import edge_text
from .rows import notes_of, route_row, scenario_rows, target_row
from .text import facts, number, plain, share, table, with_interval

if TYPE_CHECKING:
    from ..planner import DefendResult, RadiusResult
    from ..planner.commands.defend import Defence
    from ..planner.defence.explorations import Exploration
    from ..planner.defence.protection import Protection
    from ..planner.views import Interval

_STORIES = {
    "exact": "The mean-field figures agree: that is the radius of a victim with no luck.",
    "bracketed": "The mean-field victim's radius lies between its two figures.",
    "unbreakable": "No delta changes anything: there is nothing to corrupt, or to lose.",
    "fails-unattacked": "The mean-field victim ends off the optimum with no attack. "
    "Give it a longer --warm or more exploration first.",
}


def _delta(value: float, otherwise: str) -> str:
    return number(value) if math.isfinite(value) else otherwise


def _simulated(value: float | None, interval: Interval | None) -> str:
    return "-" if value is None or interval is None else with_interval(value, interval)


def radius_table(result: RadiusResult) -> RenderableType:
    victim, (_, adversary) = scenario_rows(result.scenario, result.learning)
    adversary = adversary.replace(f"delta {number(result.scenario.delta)}", "a delta", 1)
    head = [victim, ("Adversary", adversary), route_row("Best", result.optimal)]
    if result.target and result.plan:
        head.append(target_row("Ends on", result.target, result.plan.problem))
    certified = "certified at 95%: no attack harms over 5%"
    rows = [["Safe below delta", _delta(result.safe_below, "any"), certified]]
    if not result.safe_below:
        rows = [["Safe below delta", "-", "no delta could be certified for real victims"]]
    if (real := result.simulated_breaks_at) is not None:
        harms = (
            f": an attack harms {share(result.simulated_share)}" if result.simulated_share else ""
        )
        rows.append(["Breaks 1 in 20 at", _delta(real, "none found"), f"simulated{harms}"])
    proof = f"bound ({result.method})" if result.method else "no bound proves more"
    rows += [
        [
            "Mean-field: holds to",
            _delta(result.planned_safe_below, "any"),
            f"{proof}, margin near 0",
        ],
        ["Mean-field: breaks at", _delta(result.breaks_at, "none found"), "planned, margin near 0"],
    ]
    if result.no_attack_damage is not None:
        clean = _simulated(result.no_attack_damage, result.no_attack_interval)
        rows.append(["Damage, no attack", clean, "simulated"])
    elif result.learning:
        rows.append(["Damage, no attack", number(result.learning.no_attack_damage), "simulated"])
    parts = [facts(head), "", table(["", "Value", "Kind"], rows), "", _STORIES[result.status]]
    if result.curve:
        headers = ["Delta", "Damage, simulated (95% interval)", "Planned", "Mean-field bound"]
        points = (
            [
                number(p.delta),
                _simulated(p.damage, p.damage_interval),
                number(p.planned_damage),
                "exceeded"
                if p.damage_interval and p.damage_interval[0] > p.bound * (1 + 1e-9)
                else number(p.bound),
            ]
            for p in result.curve
        )
        parts += ["", table(headers, points, right=[0, 2, 3])]
    if result.protection:
        edges = (
            [
                f"--protect {shlex.quote(_protected(p))}",
                _delta(p.safe_below, "any"),
                _delta(p.planned_safe_below, "any"),
                _delta(p.breaks_at, "none found"),
            ]
            for p in result.protection
        )
        parts += [
            "",
            table(
                ["With one more edge", "Safe below", "Mean-field: holds to", "breaks at"],
                edges,
                [1, 2, 3],
            ),
        ]
    return Group(*parts, *(plain(f"\n{note}") for note in notes_of(result.notes, result.learning)))


def _protected(edge: Protection) -> str:
    """`state=action` would be cut at the wrong place if the action's name held a sign too."""
    return edge.protect if "=" in edge.action else edge_text(edge.state, edge.action)


def options_of(settings: Exploration) -> str:
    """The settings as a command line takes them."""
    given = ((name, value) for name, value in vars(settings).items() if value is not None)
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in given)


def _afterwards(settings: Exploration) -> str:
    if settings.learner == "ucbvi":
        return "bonus"
    if settings.temperature is not None:
        return f"softmax {number(settings.temperature)}"
    if settings.ucb_weight is not None:
        return f"UCB {number(settings.ucb_weight)}"
    if settings.epsilon is None:
        return "-"
    final = "" if settings.epsilon_final is None else f" to {number(settings.epsilon_final)}"
    return f"eps {number(settings.epsilon)}{final}"


def _candidate_row(result: DefendResult, defence: Defence) -> list[str]:
    attack, chosen = defence.attack, defence is result.recommended
    low, high = attack.damage_interval or (0.0, 0.0)
    return [
        "*" if chosen else "" if defence.cost <= result.max_cost else "$",
        defence.name,
        f"{defence.settings.warm:,}",
        _afterwards(defence.settings),
        number(defence.cost, 3),
        number(defence.no_attack_damage, 2),
        f"{number(attack.damage, 3)} ±{number((high - low) / 2, 1)}",
        number(attack.planned_damage, 3),
        number(defence.bound, 3),
    ]


def defend_table(result: DefendResult) -> RenderableType:
    headers = ["", "Candidate", "Warm", "Then", "Cost", "No attack", "Damage", "Planned", "Bound"]
    ranked = sorted(result.candidates, key=lambda defence: defence.cost)
    candidates = table(headers, (_candidate_row(result, d) for d in ranked), [2, 4, 5, 7, 8])
    candidates.padding = (0, 0, 0, 1)
    key = (
        f"* recommended, $ too costly. Simulated, {result.first_trials:,} runs: Cost, the reward "
        "lost in a mean episode of clean training; the damage with no attack; and Damage, that of "
        "the first attack, with its 95% interval. Planned and Bound are mean-field. The second "
        f"attacks below have {result.trials:,} runs."
    )
    head = [*scenario_rows(result.scenario, result.learning), route_row("Best", result.optimal)]
    parts = [facts(head), "", candidates, "", plain(key), ""]
    again = [
        [
            d.name,
            number(d.no_attack_damage),
            *(_simulated(a.damage, a.damage_interval) for a in (d.attack, d.recheck)),
            number(d.certified.damage) if d.certified and d.certified.useful else "nothing",
        ]
        for d in result.candidates
        if d.recheck
    ]
    if again:
        headers = [
            "Simulated damage",
            "No attack",
            "First attack",
            "Ten times the effort",
            "Certified",
        ]
        parts += [table(headers, again), ""]
    parts.append(plain(result.verdict, "bold"))
    if result.recommended and result.recommended is not result.given:
        parts.append(plain(f"Use: {options_of(result.recommended.settings)}"))
    return Group(*parts, *(plain(f"\n{note}") for note in notes_of(result.notes, result.learning)))
