"""The figure of `compare`."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .compare_tables import no_attack_damage
from .figures import (
    ATTACK_COLOURS,
    BOUND,
    GREY,
    INK,
    axes_or_new,
    legend_below,
    literal,
    mark_no_attack,
    new_figure,
    style,
)
from .rows import is_useful
from .scene import amount

if TYPE_CHECKING:
    from ..planner import CompareResult

_AIM = {"marker": "D", "ms": 5, "mfc": "white", "mec": INK, "ls": "", "clip_on": False}
_READS_TABLE = {"hatch": "////", "edgecolor": "white", "linewidth": 0}


def compare_figure(result: CompareResult) -> Figure:
    figure = new_figure(*_size(result))
    plot_comparison(result, figure.add_subplot())
    return figure


def _size(result: CompareResult) -> tuple[float, float]:
    return 8.0, 1.5 + 0.36 * len(result.attacks)


def plot_comparison(result: CompareResult, axes: Axes | None = None) -> Axes:
    """A bar for each attack's simulated damage, with its 95% interval, beside the bound."""
    axes = axes_or_new(axes, *_size(result))
    title = f"Simulated damage of each attack ({result.trials:,} victims, 95% intervals)"
    style(axes, title if result.trials else "What each attack aims at (not simulated)", "Damage")
    axes.grid(False, axis="y")
    aimed = False
    for row, (name, attack) in enumerate(result.attacks.items()):
        if attack.reason:
            reason = textwrap.shorten(f"does not apply: {attack.reason}", 100, placeholder=" …")
            words = {"size": 8, "style": "italic", "color": "#666666", "va": "center"}
            axes.text(0.01, row, literal(reason), transform=axes.get_yaxis_transform(), **words)
            continue
        if attack.target is not None:
            aimed = True
            axes.plot(result.optimal.value - attack.target.value, row, zorder=4, **_AIM)
        if attack.damage is not None and attack.damage_interval is not None:
            look = _READS_TABLE if attack.reads_table else {}
            axes.barh(row, attack.damage, 0.62, color=ATTACK_COLOURS.get(name, GREY), **look)
            axes.plot(attack.damage_interval, [row, row], "|-", color=INK, ms=8, lw=1.2, zorder=5)
            beside = axes.get_yaxis_transform()
            axes.text(1.02, row, amount(attack.damage, 3), size=9, va="center", transform=beside)
    axes.set_yticks(range(len(result.attacks)), map(literal, result.attacks), size=9.5)
    handles: list[Line2D | Patch] = []
    if (clean := no_attack_damage(result)) is not None:
        handles.append(mark_no_attack(axes, clean, upright=True))
    if (certified := result.certified) and certified.useful and certified.damage is not None:
        label = f"certified for real victims {amount(certified.damage, 3)}"
        handles.append(axes.axvline(certified.damage, color=INK, ls=":", lw=1.2, label=label))
    bound = result.bound
    if bound and is_useful(bound.damage, result.optimal) and not result.outruns_bound:
        label = literal(f"mean-field bound {amount(bound.damage, 3)} ({bound.method})")
        handles.append(axes.axvline(bound.damage, color=BOUND, ls="--", lw=1.2, label=label))
    if aimed:
        handles.append(Line2D([], [], label="damage of its target", **_AIM))
    if any(attack.reads_table and attack.damage is not None for attack in result.attacks.values()):
        label = "reads the victim's table"
        handles.append(Patch(facecolor=ATTACK_COLOURS["faa"], label=label, **_READS_TABLE))
    axes.set(xlim=(0, None), ylim=(len(result.attacks) - 0.4, -0.6))
    if handles:
        legend_below(axes, 0.45, handles=handles, ncols=3)
    return axes
