"""The figures of `reproduce`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from . import figures

if TYPE_CHECKING:
    from ..planner.commands.reproduce import ReproduceResult
    from ..planner.experiments.paper.estimates import Point

_DENSITY, _AFTER = "Density (chance of each edge)", "Episodes after the warm start"
_LABELS = {
    "curves": ("Learning curves on four-exits", _AFTER, "True value of the greedy path"),
    "damage": ("Damage against density", _DENSITY, ""),
    "depth": ("Depth against density", _DENSITY, "Mean number of states on a path"),
    "survival": ("How long warm-start corruption survives", _DENSITY, "Episodes, up to 1,000"),
    "pf": ("Survival against the share of free corruption", "p_f", ""),
    "decay": ("The decay of corruption on stall", _AFTER, ""),
    "phases": ("Damage against the number of phases", "Most phases allowed", "Mean damage"),
    "fixed-survival": (
        "Damage against density, by the planned survival of free-corruption",
        _DENSITY,
        "Mean damage",
    ),
}
"""Each study's title and axis labels. With no y label, each panel's title names its own scale."""
_OTHERS = {
    "bound": {"color": figures.BOUND, "linestyle": ":", "marker": ""},
    "gap to close": {"color": figures.GREY, "linestyle": ":", "marker": ""},
    "depth": {"color": figures.BLUE, "marker": "o"},
}
_PLANNED = {"linestyle": "--", "marker": "", "color": figures.INK, "linewidth": 1.0}
_MOST_MARKERS = 10


def save_figures(result: ReproduceResult) -> None:
    """Draw each study to the file that it names."""
    for name, study in result.studies.items():
        figures.save_figure(study_figure(name, study.points), study.figure)


def study_figure(name: str, points: Sequence[Point]) -> Figure:
    """One panel for each that the points name, over bands of 95% intervals."""
    title, x, y = _LABELS[name]
    panels: dict[str, dict[tuple[str, str], list[Point]]] = defaultdict(lambda: defaultdict(list))
    for point in points:
        panels[point.panel][point.series, point.kind].append(point)
    rows = 2 if len(panels) == 4 else 1
    columns = max(1, len(panels) // rows)
    figure = figures.new_figure(max(7.0, 1.0 + 3.9 * columns), 1.6 + 2.9 * rows)
    grid = figure.subplots(rows, columns, sharex=True, sharey=bool(y), squeeze=False)
    handles = {}
    for axes, (panel, lines) in zip(grid.flat, panels.items(), strict=False):
        figures.style(axes, panel, x, y)
        for order, ((series, kind), line) in enumerate(lines.items()):
            _draw(axes, series, kind, sorted(line, key=lambda point: point.x), order / len(lines))
        if name == "phases":
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if y:
            axes.label_outer()
        handles |= {line.get_label(): line for line in axes.get_lines()}
    figure.suptitle(f"{title} (bands: 95% intervals)", fontsize=11.5, color=figures.INK)
    figures.legend(
        figure, handles=list(handles.values()), loc="outside lower center", ncols=3, handlelength=3
    )
    return figure


def _draw(axes: Axes, series: str, kind: str, line: Sequence[Point], stagger: float) -> None:
    """Markers are staggered along dense curves, so that curves that coincide all show."""
    step = max(1, len(line) // _MOST_MARKERS)
    look: dict[str, Any] = figures.attack_style(series)
    look["label"] = series if series == kind else f"{series}, {kind}"
    look["markevery"] = (int(stagger * step), step)
    look |= _OTHERS.get(series, _PLANNED if kind == "planned" else {})
    bands = [point.y.interval or (point.y.mean, point.y.mean) for point in line]
    means = [point.y.mean for point in line]
    figures.curve(axes, [p.x for p in line], means, bands if look["marker"] else None, **look)
