"""The figures of `info`, `generate`, `cost`, `bound`, `plan` and `simulate`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from .bound_tables import no_attack_text
from .excerpts import fits_whole
from .figures import (
    BEST,
    BOUND,
    GREY,
    INK,
    TARGET,
    add_heading,
    axes_or_new,
    legend,
    mark_no_attack,
    new_figure,
    style,
)
from .graph_plots import graph_size, plot_graph
from .map_plots import MAP_SIDE, map_size, plot_map, plot_map_shifts, plot_map_values
from .maze_plots import maze_size, plot_maze, plot_maze_values
from .policy_plots import plot_policy, policy_size
from .rows import bound_text, certified_text, is_useful, unaided
from .scene import Scene, pale
from .text import number, share, with_interval
from .trace_plots import plot_damage, plot_perceived_values, plot_share_on_target, plot_shifts

if TYPE_CHECKING:
    from ..models.types import Floats
    from ..planner import (
        BoundResult,
        CostResult,
        GenerateResult,
        InfoResult,
        PlanResult,
        SimulateResult,
    )
    from ..planner.evaluation.traces import Trace
    from ..planner.evaluation.validation import Validation
    from ..planner.views import RouteView

_MOST_PATHS = 2_000


def info_figure(result: InfoResult | GenerateResult) -> Figure:
    return _figure(Scene(result.problem), "")[0]


def cost_figure(result: CostResult) -> Figure:
    heading = (
        f"Making the target optimal by {number(result.margin)} costs {number(result.cost)} "
        f"in {result.norm.capitalize()} (exact)"
    )
    target = result.problem.environment.route(result.problem.policy(result.route))
    return _figure(Scene(result.problem, target, result.shifts, "fixed change"), heading)[0]


def bound_figure(result: BoundResult) -> Figure:
    heading = (
        f"Real victims: {certified_text(result.certified)}\n"
        f"Mean-field: {bound_text(result.damage, result.method, result.optimal)}\n"
        f"With no attack, the damage is {no_attack_text(result)}"
    )
    figure, below = _figure(Scene(result.problem), heading, 1.8)
    plot_bound(result, below.add_subplot())
    return figure


def plan_figure(result: PlanResult) -> Figure:
    lines, bound = [f"Mean-field damage {number(result.planned_damage)}"], result.bound
    if result.planned_damage is None:
        lines = ["No mean-field figure describes this run"]
    elif bound and is_useful(bound.damage, result.optimal) and not result.outruns(bound.damage):
        lines[0] += f", bound {number(bound.damage)}"
    if result.certified and result.certified.useful:
        lines[0] += f"; real victims lose at most {number(result.certified.damage)} (certified)"
    clean = None
    if figures := result.validation:
        lines = [_finding(figures, result.optimal), f"{_on_target(figures)}. {lines[0]}"]
        clean = figures.no_attack_damage
    elif result.learning:
        lines[0] += f". With no attack, the damage is {unaided(result.learning)}"
        clean = result.learning.no_attack_damage
    return _trace_figure(result.trace(), "\n".join(lines), clean)


def simulate_figure(result: SimulateResult) -> Figure:
    heading = f"{_finding(result, result.optimal)}\n{_on_target(result)}"
    return _trace_figure(result.trace(), heading, result.no_attack_damage)


def scene_of(trace: Trace) -> Scene:
    """The environment of a trace, with its routes and its planned shifts."""
    stalls = tuple(route.edges for route in trace.routes if route.role == "stall")
    steered = trace.plan.steers
    meaning = "mean shift before feedback" if steered else "planned mean shift"
    return Scene(trace.victim, trace.target, trace.mean_shifts, meaning, stalls)


def plot_environment(scene: Scene, axes: Axes | None = None) -> Axes:
    """Draw a scene as a maze, a map, a graph or a table, whichever suits its environment."""
    if scene.environment.layout is not None:
        return plot_maze(scene, axes)
    if scene.map:
        return plot_map(scene, axes)
    return (plot_graph if _is_graph(scene) else plot_policy)(scene, axes)


def plot_bound(result: BoundResult, axes: Axes | None = None) -> Axes:
    """The line of true values, split where the bound puts them out of an attack's reach."""
    problem, best, least = result.problem, result.optimal.value, result.least_value
    axes = style(axes_or_new(axes, height=1.8), "What the victim can be left with", "True value")
    axes.axvspan(least, best, color=pale(TARGET, 0.18), label="not ruled out")
    axes.axvline(least, color=BOUND, linestyle="--", label=f"mean-field bound ({result.method})")
    dag = problem.environment.is_dag
    if dag and problem.paths.count <= _MOST_PATHS and problem.lists_paths():
        values = problem.paths.values
        axes.plot(values, 0 * values, "|", color=GREY, ms=16, mew=1.5, label="paths")
    axes.plot(best, 0, "o", color=BEST, ms=9, label="best")
    unattacked = best - result.no_attack_damage
    axes.plot(unattacked, 0, "x", color=INK, ms=7, label="no attack (planned)")
    axes.use_sticky_edges = False
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    legend(axes, loc="center left", bbox_to_anchor=(1.0, 0.5))
    return axes


def _finding(figures: Validation, best: RouteView) -> str:
    return (
        f"Simulated damage {with_interval(figures.damage, figures.damage_interval)}, against "
        f"{number(figures.no_attack_damage)} with no attack. Optimal value {number(best.value)} "
        "(exact)"
    )


def _on_target(figures: Validation) -> str:
    return f"{share(figures.success)} of simulated victims end on the target"


def _is_graph(scene: Scene) -> bool:
    return scene.environment.is_dag or fits_whole(scene)


def _trace_figure(trace: Trace, heading: str, no_attack: float | None) -> Figure:
    run, shares = trace.simulated or trace.planned, [plot_share_on_target] * bool(trace.simulated)
    if run is None or not trace.shows_tables:
        figure, below = _figure(scene_of(trace), heading, 2.6)
        panels = list(below.subplots(1, 2, sharex=True))[::-1]
        plot_damage(trace, panels[1])
        plot_share_on_target(trace, panels[0])
    else:
        learned = run.q, f"Learned Q-values ({'simulated' if trace.simulated else 'planned'})"
        figure, below = _figure(scene_of(trace), heading, 4.6, learned)
        left, right = below.subfigures(1, 2, squeeze=False, width_ratios=[1.15, 1])[0]
        plot_perceived_values(trace, left.add_subplot())
        plots = [plot_shifts, plot_damage, *shares]
        panels = right.subplots(len(plots), sharex=True, height_ratios=[1.5, 1, 1][: len(plots)])
        for plot, axes in zip(plots, panels, strict=True):
            plot(trace, axes).label_outer()
    if no_attack is not None:
        legend(panels[1], handles=[mark_no_attack(panels[1], no_attack)], fontsize=7.5)
    return figure


def _figure(
    scene: Scene, heading: str, below: float = 0.0, learned: tuple[Floats, str] | None = None
) -> tuple[Figure, SubFigure]:
    """A figure with the scene on top, and an empty part of `below` inches under it."""
    environment = scene.environment
    if environment.layout is not None:
        width, height = maze_size(environment)
        width, height = 2 * max(width, 4.6) + 0.2, height + 0.3
    elif scene.map:
        width, height = 2 * MAP_SIDE + 0.2, map_size(scene.map)[1] + 0.7
    else:
        width, height = (graph_size if _is_graph(scene) else policy_size)(scene)
    width, height = max(width + 0.2, 10.0 if learned else 8.0), height + 0.7
    figure = new_figure(width, height + below)
    if heading:
        add_heading(figure, heading)
    parts = figure.subfigures(
        1 + bool(below), squeeze=False, height_ratios=[height, below][: 1 + bool(below)]
    )
    top = parts[0, 0]
    if scene.map:
        left, right = top.subplots(1, 2)
        plot_map(scene, left)
        (plot_map_shifts if scene.shown_shifts.any() else plot_map_values)(scene, right)
    elif environment.layout is None:
        plot_environment(scene, top.add_subplot())
    else:
        left, right = top.subplots(1, 2)
        plot_maze(scene, left)
        exact = scene.problem.optimum.q, "Optimal Q-values (exact)"
        plot_maze_values(environment, *(learned or exact), right)
    return figure, parts[-1, 0]
