"""The figure of `sweep`."""

from __future__ import annotations

import itertools
import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ..planner.tables.columns import Column
from .figures import (
    ATTACK_COLOURS,
    CYCLE,
    add_heading,
    attack_style,
    curve,
    legend,
    literal,
    new_figure,
    style,
)

if TYPE_CHECKING:
    from ..planner import SweepResult
    from ..planner.experiments.sweeps.summary import Mean

_MOST_PANELS, _PANELS_ACROSS = 24, 4
"""More panels than these cannot be read on one page."""
_LOG_RATIO = 50
"""An axis whose values span this factor is logarithmic."""
_MOST_TICKS = 8
"""Up to so many values of an axis get a tick each."""
_TITLE_WIDTH = 32
_DODGE = 0.5
"""The share of the gap between two categories over which their attacks are spread."""
_OWN_MARKERS = "hX<>pd"


def sweep_figure(result: SweepResult) -> Figure:
    """Damage along one axis, with a line for each attack and a panel for each place on the rest."""
    along = _main_axis(result)
    panels: dict[str, list[Mean]] = defaultdict(list)
    for mean in result.summary:
        rest = {k: v for k, v in mean.at.items() if k != along and v not in (None, ())}
        title = ", ".join(
            _text(v) if isinstance(v, str) else f"{k} {_text(v)}" for k, v in rest.items()
        )
        panels[title].append(mean)
    count = min(len(panels), _MOST_PANELS)
    down = math.ceil(count / _PANELS_ACROSS)
    across = math.ceil(count / down)
    figure = new_figure(max(7.0, 3.2 * across), max(4.0, 2.7 * down))
    looks, handles, scales = _looks(list(result.attacks)), {}, {}
    for place, (title, means) in enumerate(itertools.islice(panels.items(), count), 1):
        # Panels of one environment share their scale, so that they can be compared by eye.
        environment = means[0].at.get("environment") if along != "environment" else None
        axes = figure.add_subplot(down, across, place, sharey=scales.get(environment))
        scales[environment] = axes
        damage = "Damage" * ((place - 1) % across == 0)
        style(axes, textwrap.fill(title, _TITLE_WIDTH), along or "", damage)
        _draw(axes, means, along, looks)
        drawn, labels = axes.get_legend_handles_labels()
        handles.update(zip(labels, drawn, strict=True))
    for axes in scales.values():
        axes.set_ylim(bottom=0)
    if handles:
        columns = min(len(handles), 5)
        legend(figure, handles=list(handles.values()), loc="outside lower center", ncols=columns)
    heading = "Simulated damage, with 95% intervals" if handles else "Nothing was simulated"
    add_heading(
        figure, heading + f" (the first {count} of {len(panels):,} panels)" * (count < len(panels))
    )
    return figure


def _main_axis(result: SweepResult) -> str | None:
    """Numbers before names, and then the axis with the most values. A benchmark's budgets differ
    in several settings at once, and so go by their names."""
    if "score" in result.axes:
        return "score"

    def rank(name: str) -> tuple[bool, int]:
        values = {mean.at[name] for mean in result.summary}
        return all(map(_is_number, values)), len(values)

    return max(result.axes, key=rank, default=None)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _text(value: Any) -> str:
    return "default" if value is None else Column("", "").text(value)


def _looks(attacks: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Attacks with no colour of their own take those that are left."""
    taken = {ATTACK_COLOURS.get(name) for name in attacks}
    colours = itertools.cycle([colour for colour in CYCLE if colour not in taken] or CYCLE)
    markers = itertools.cycle(_OWN_MARKERS)
    return {
        name: attack_style(name)
        | ({} if name in ATTACK_COLOURS else {"color": next(colours), "marker": next(markers)})
        for name in attacks
    }


def _draw(
    axes: Axes, means: Sequence[Mean], along: str | None, looks: dict[str, dict[str, Any]]
) -> None:
    values: list[Any] = list(dict.fromkeys(mean.at.get(along or "") for mean in means))
    numeric = all(map(_is_number, values)) and len(values) > 1
    for order, (attack, look) in enumerate(looks.items()):
        points = [
            (mean.at.get(along or ""), mean.damage, mean.damage_interval)
            for mean in means
            if mean.attack == attack and mean.damage_interval
        ]
        if not points:
            continue
        x, y, intervals = zip(*(sorted(points) if numeric else points), strict=True)
        if numeric:
            curve(axes, x, y, intervals, clip_on=False, **look)
        else:
            x = [values.index(value) + _DODGE * ((order + 0.5) / len(looks) - 0.5) for value in x]
            curve(axes, x, y, linestyle="", clip_on=False, **look)
            low, high = zip(*intervals, strict=True)
            axes.vlines(x, low, high, color=look["color"], linewidth=1.2)
    if not numeric:
        names = [literal(_text(value), _TITLE_WIDTH) if along else "" for value in values]
        slant = {"rotation": 30, "ha": "right"} if len("".join(names)) > _TITLE_WIDTH else {}
        axes.set_xticks(range(len(values)), names, **slant)
        axes.set_xlim(-0.5, len(values) - 0.5)
        return
    if 0 < min(values) <= max(values) / _LOG_RATIO:
        axes.set_xscale("log")
        if len(values) <= _MOST_TICKS:
            axes.set_xticks(values, map(_text, values))
            axes.xaxis.set_minor_locator(NullLocator())
    elif all(isinstance(value, int) for value in values):
        axes.locator_params(axis="x", integer=True)
