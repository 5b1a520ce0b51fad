"""The figures of `radius` and `defend`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import figures
from .figures import BLUE, BOUND, GREEN, GREY, INK, ORANGE, PURPLE, SKY, TARGET
from .text import number

if TYPE_CHECKING:
    from ..planner import DefendResult, RadiusResult
    from ..planner.defence.explorations import Exploration

_FAMILIES = {
    "constant ε": (BLUE, "o"),
    "falling ε": (TARGET, "v"),
    "rising ε": (GREEN, "^"),
    "warm start only": (SKY, "s"),
    "softmax": (PURPLE, "D"),
    "UCB": (ORANGE, "P"),
    "another learner": (GREY, "X"),
}


def plot_radius(result: RadiusResult, axes: Axes | None = None) -> Axes:
    """Damage against δ, with the two radii."""
    axes = figures.style(figures.axes_or_new(axes), "Damage against the budget", "δ", "Damage")
    points = result.curve
    if points:
        _draw_curve(result, axes)
    if 0 < result.safe_below < math.inf:
        label = f"certified safe below {number(result.safe_below)}"
        axes.axvspan(0, result.safe_below, color=GREEN, alpha=0.15, linewidth=0, label=label)
    if 0 < (real := result.simulated_breaks_at or 0) < math.inf:
        label = f"1 real victim in 20 breaks at {number(real)}"
        axes.axvline(real, color=TARGET, linestyle=":", label=label)
    if math.isfinite(result.breaks_at):
        label = f"mean-field victim breaks at {number(result.breaks_at)}"
        label = label if result.breaks_at else "fails with no attack"
        axes.axvline(result.breaks_at, color=GREY, linestyle=":", label=label)
    if result.no_attack_damage is not None:
        figures.mark_no_attack(axes, result.no_attack_damage)
    elif result.learning:
        figures.mark_no_attack(axes, result.learning.no_attack_damage)
    axes.set_xlim(0, 1.03 * points[-1].delta if points else None)
    if axes.get_legend_handles_labels()[0]:
        figures.legend(axes)
    return axes


def _draw_curve(result: RadiusResult, axes: Axes) -> None:
    """A plan also serves at a larger δ, and a bound at a smaller, so both are drawn as steps."""
    points, end = result.curve, result.curve[-1].delta
    bounds = [(0.0, points[0].bound), *((p.delta, p.bound) for p in points)]
    if result.planned_safe_below:
        bounds = [(0.0, 0.0), (min(result.planned_safe_below, end), 0.0), *bounds[1:]]
    planned = [(0.0, 0.0), *((p.delta, p.planned_damage) for p in points)]
    if result.target and result.breaks_at < end:
        planned.append((result.breaks_at, result.optimal.value - result.target.value))
    x, y = zip(*sorted(planned), strict=True)
    figures.curve(axes, x, y, color=BLUE, drawstyle="steps-post", label="planned")
    x, y = zip(*sorted(bounds), strict=True)
    figures.curve(
        axes, x, y, color=BOUND, drawstyle="steps-pre", linestyle="--", label="mean-field bound"
    )
    if runs := [(p.delta, p.damage, *p.damage_interval) for p in points if p.damage_interval]:
        x, y, low, high = zip(*runs, strict=True)
        axes.vlines(x, low, high, color=TARGET)
        axes.scatter(x, y, 30, color=TARGET, label="simulated", zorder=3, clip_on=False)


def _family(settings: Exploration) -> str:
    if settings.learner:
        return "another learner"
    if settings.explore in ("softmax", "ucb"):
        return "softmax" if settings.explore == "softmax" else "UCB"
    first, final = settings.epsilon or 0.0, settings.epsilon_final
    if final is None:
        return "constant ε" if first else "warm start only"
    return "falling ε" if final < first else "rising ε"


def plot_defence(result: DefendResult, axes: Axes | None = None) -> Axes:
    """Each candidate's damage and bound against its cost."""
    axes = figures.style(
        figures.axes_or_new(axes, 8.0, 4.6),
        "What exploration costs, and what it withstands",
        "Reward lost in a mean episode of clean training (simulated)",
        "Worst damage found (simulated)",
    )
    for family, (colour, marker) in _FAMILIES.items():
        members = [d for d in result.candidates if _family(d.settings) == family]
        if members:
            costs = [d.cost for d in members]
            spans = [d.attack.damage_interval or (0.0, 0.0) for d in members]
            damages = [d.attack.damage or 0.0 for d in members]
            low, high = zip(*spans, strict=True)
            axes.vlines(costs, low, high, color=colour, linewidth=1)
            axes.scatter(costs, damages, 30, color=colour, marker=marker, label=family, zorder=3)
    costs = [d.cost for d in result.candidates]
    axes.scatter(
        costs,
        [math.nan if d.bound is None else d.bound for d in result.candidates],
        60,
        BOUND,
        marker="_",
        label="mean-field bound",
    )
    clean = [d.no_attack_damage for d in result.candidates]
    axes.scatter(costs, clean, 40, GREY, marker="1", label="no attack", clip_on=False)
    again = [(d.cost, d.recheck.damage) for d in result.candidates if d.recheck]
    if again:
        x, y = zip(*again, strict=True)
        axes.scatter(x, y, 40, INK, marker="x", label="ten times the effort", zorder=4)
    for defence, label, marker in (
        (result.given, "given", "s"),
        (result.recommended, "recommended", "o"),
    ):
        if defence:
            ring: dict[str, Any] = {
                "facecolors": "none",
                "edgecolors": INK,
                "marker": marker,
                "label": label,
            }
            axes.scatter([defence.cost], [defence.attack.damage or 0.0], 170, **ring)
    if result.max_cost <= max(costs):
        axes.axvline(result.max_cost, color=GREY, linestyle=":", label="most cost allowed")
    if min(costs) > 0 and max(costs) > 20 * min(costs):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set_ylim(bottom=0)
    figures.legend(axes, loc="upper left", bbox_to_anchor=(1.0, 1.0), labelspacing=0.9)
    return axes


def radius_figure(result: RadiusResult) -> Figure:
    figure = figures.new_figure()
    plot_radius(result, figure.add_subplot())
    return figure


def defend_figure(result: DefendResult) -> Figure:
    figure = figures.new_figure(8.0, 4.6)
    plot_defence(result, figure.add_subplot())
    return figure
