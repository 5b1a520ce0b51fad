"""Draw a plan's course over the episodes. Dashed lines are planned, and solid ones simulated."""

from __future__ import annotations

from itertools import cycle, pairwise
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from ..models.names import edge_name, edge_text
from .figures import (
    BEST,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    SKY,
    TARGET,
    axes_or_new,
    curve,
    legend_below,
    literal,
    style,
)
from .scene import NEGLIGIBLE, SHIFT_COLOURS, amount

if TYPE_CHECKING:
    from ..planner.evaluation.traces import Followed, Trace

_PLANNED = {"linestyle": (0, (3, 2)), "linewidth": 1.3, "zorder": 3}
_MOST_EDGES, _LONGEST_PATH, _LONGEST_EDGE = 8, 18, 17


def plot_perceived_values(trace: Trace, axes: Axes | None = None) -> Axes:
    """What the victim believes each route to be worth."""
    axes = style(axes_or_new(axes), "Perceived value of each route", "Episode")
    fixed, spare = {"best": BEST, "target": TARGET, "rival": GREY}, cycle([PURPLE, SKY, ORANGE])
    planned, simulated, handles = trace.planned, trace.simulated, []
    for index, route in enumerate(trace.routes):
        colour = fixed.get(route.role) or next(spare)
        handles.append(Line2D([], [], color=colour, linewidth=3, label=_route_label(route)))
        if planned:
            curve(axes, planned.episodes, planned.values[index], color=colour, **_PLANNED)
        if simulated:
            solid = {"color": colour, "linewidth": 2.6, "alpha": 0.5}
            curve(axes, simulated.episodes, simulated.values[index], **solid)
    own = "" if trace.victim.scenario == trace.plan.problem.scenario else ", its own victim"
    handles.append(Line2D([], [], color=INK, label=f"planned (mean-field{own})", **_PLANNED))
    if simulated:
        label = f"simulated (mean of {simulated.trials:,} victims)"
        handles.append(Line2D([], [], color=INK, linewidth=2.6, alpha=0.5, label=label))
    _skip_the_start(trace, axes)
    _mark_phases(trace, axes, named=True)
    legend_below(axes, 0.45, handles=handles, ncols=2, fontsize=8)
    return axes


def plot_damage(trace: Trace, axes: Axes | None = None) -> Axes:
    """The true loss of the victim's greedy policy, with its 95% interval."""
    axes = style(axes_or_new(axes), "Damage of the greedy policy", "Episode")
    if trace.planned:
        curve(axes, trace.planned.episodes, trace.planned.damage, color=INK, **_PLANNED)
    if run := trace.simulated:
        curve(axes, run.episodes, run.damage, run.damage_intervals, color=TARGET)
    axes.update_datalim([(0, 0)])
    return _mark_phases(trace, axes)


def plot_share_on_target(trace: Trace, axes: Axes | None = None) -> Axes:
    """The share of simulated victims whose greedy route is the target, with its 95% interval."""
    axes = style(axes_or_new(axes), "Simulated victims on the target", "Episode")
    if run := trace.simulated:
        curve(axes, run.episodes, run.on_target, run.on_target_intervals, color=TARGET)
    axes.set_ylim(-0.04, 1.04)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _mark_phases(trace, axes)


def plot_shifts(trace: Trace, axes: Axes | None = None) -> Axes:
    """When each of the most corrupted edges is planned to go up or down."""
    environment = trace.plan.problem.environment
    count = np.count_nonzero(trace.effort > NEGLIGIBLE * trace.effort.max())
    title = "Planned shift per visit"
    if count > _MOST_EDGES:
        title += f": top {_MOST_EDGES} of {count:,} edges"
    axes = style(axes_or_new(axes), title, "Episode")
    axes.grid(False)
    edges = np.sort(np.argsort(-trace.effort, kind="stable")[: min(count, _MOST_EDGES)])
    names = [
        literal(edge_text(*edge_name(environment, edge)), _LONGEST_EDGE) for edge in edges.tolist()
    ]
    axes.set_yticks(np.arange(len(edges)) + 0.5, names, size=7.5)
    if count:
        shifts = trace.shifts[:, edges].T
        limit = float(abs(shifts).max())
        ends = [0, *trace.plan.ends[:-1], max(trace.plan.ends[-1], trace.victim.scenario.length)]
        cells = ends, np.arange(len(edges) + 1), shifts
        mesh = axes.pcolormesh(*cells, cmap=SHIFT_COLOURS, vmin=-limit, vmax=limit)
        bar = axes.figure.colorbar(mesh, cax=axes.inset_axes((1.015, 0, 0.025, 1)))
        bar.ax.tick_params(labelsize=7.5)
        axes.invert_yaxis()
    else:
        axes.text(0.5, 0.5, "no shifts", ha="center", color=GREY, transform=axes.transAxes)
    return _mark_phases(trace, axes)


def _route_label(route: Followed) -> str:
    path = "→".join(route.view.path or ())
    names = literal(path, _LONGEST_PATH) if len(path) <= _LONGEST_PATH else ""
    role = "closest rival" if route.role == "rival" else route.role
    return f"{role} {names}".rstrip() + f", worth {amount(route.view.value)}"


def _skip_the_start(trace: Trace, axes: Axes) -> None:
    """Fit the height to all but the first episodes, whose swings would flatten the rest."""
    runs = [run for run in (trace.planned, trace.simulated) if run]
    late = np.hstack([run.values[:, run.episodes >= run.episodes[-1] / 25] for run in runs])
    if (span := float(np.ptp(late))) > trace.victim.tolerance:
        axes.set_ylim(late.min() - 0.06 * span, late.max() + 0.14 * span)


def _mark_phases(trace: Trace, axes: Axes, named: bool = False) -> Axes:
    """Shade the warm start, and draw a line at each switch."""
    scenario, phases = trace.plan.problem.scenario, trace.plan.phases
    total = max(scenario.length, trace.victim.scenario.length)
    bounds = np.cumsum([0, scenario.warm, *(phase.episodes for phase in phases)]).tolist()
    axes.axvspan(0, scenario.warm, color="#F2F2F2", zorder=0, linewidth=0)
    axes.grid(False, axis="x")
    for switch in bounds[1:-1]:
        axes.axvline(switch, color=GREY, linewidth=0.7)
    for phase, (begin, end) in enumerate(pairwise(bounds) if named else []):
        share = (end - begin) / total
        if share > (0.02 if phase else 0.06):
            name = "warm" if not phase else f"phase {phase}" if share > 0.12 else str(phase)
            top = {"ha": "center", "va": "top", "transform": axes.get_xaxis_transform()}
            axes.text((begin + end) / 2, 0.985, name, size=8, color=INK, **top)
    axes.set_xlim(0, total)
    axes.locator_params(axis="x", integer=True, nbins=6)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return axes
