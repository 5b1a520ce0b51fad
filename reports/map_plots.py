"""Draw a grid world as a map: its policies as arrows, its values, and the shifts of its moves."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..models.errors import InputError
from .departures import departures
from .figures import BEST, INK, SKY, TARGET, YELLOW, axes_or_new, literal, style
from .scene import SHIFT_COLOURS, WALL, Scene, amount, bare, colour_bar, pale

if TYPE_CHECKING:
    from ..models.types import Flags, Ints
    from .grid_map import Cell, GridMap

MAP_SIDE = 4.8
"""The inches of a map's longer side: two maps stand side by side on a page."""
_SMALLEST_FONT = 4.5
"""Points. Cells too small for this get no text and no lines between them."""
_ARROW, _PAIRED_ARROW, _APART = 0.56, 0.42, (0.13, 0.19)
"""In cells: an arrow's length, alone and beside another, and how far down and right of the centre
the second of two stands, so that they never cross."""
_RULE, _CLIFF = "#C8C8C8", "#C9A98B"


def map_size(grid: GridMap) -> tuple[float, float]:
    """The inches of axes that a map takes."""
    rows, columns = grid.shape
    cell = MAP_SIDE / max(rows, columns)
    return columns * cell, rows * cell


def plot_map(scene: Scene, axes: Axes | None = None) -> Axes:
    """The best policy and the target as arrows, each where an episode under it can go."""
    grid, environment = _grid_of(scene), scene.environment
    tinted = grid.cells[environment.source[departures(scene.problem, scene.target)]]
    title = "The best and the forced policy" if scene.target else "The best policy"
    axes, more = _draw_ground(scene, axes, title, tinted)
    policy = scene.problem.optimum.policy
    elsewhere = np.setdiff1d(policy[policy >= 0], scene.best)
    best, target = (np.array(route, dtype=int) for route in (scene.best, scene.target))
    _draw_arrows(scene, axes, best, BEST, -1)
    _draw_arrows(scene, axes, target, TARGET, 1)
    if _draw_arrows(scene, axes, elsewhere, pale(BEST, 0.3), -1):
        more.append(Line2D([], [], color=pale(BEST, 0.3), lw=2, label="best, off its route"))
    if len(tinted):
        more.append(Patch(fc=pale(TARGET, 0.16), ec=_RULE, label="the target departs"))
    if (font := _font(grid, 0.16, 7.0)) >= _SMALLEST_FONT:
        for state in np.flatnonzero(environment.degree):
            row, column = grid.cells[state]
            name = literal(environment.states[state], 8)
            axes.text(column - 0.44, row + 0.45, name, size=font, va="bottom", color="#666666")
    replace(scene, shifts=None).add_legend(axes, *more, columns=3, thin=True)
    return axes


def plot_map_values(scene: Scene, axes: Axes | None = None) -> Axes:
    """Colour each cell by its exact optimal value."""
    grid, (axes, _) = _grid_of(scene), _draw_ground(scene, axes, "Optimal values (exact)")
    states = np.unique(scene.environment.source[_chosen(scene)])
    values, image = scene.problem.optimum.values[states], np.full(grid.shape, np.nan)
    image[tuple(grid.cells[states].T)] = values
    drawn = axes.imshow(image, cmap="Greens", interpolation="nearest")
    colour_bar(axes, drawn, "value of a cell")
    if (font := _font(grid, 0.24, 9.0)) >= _SMALLEST_FONT:
        for (row, column), value in zip(grid.cells[states], values, strict=True):
            colour = "white" if value > values.min() + 0.6 * np.ptp(values) else INK
            axes.text(
                column, row, amount(value, 2), size=font, color=colour, ha="center", va="center"
            )
    return axes


def plot_map_shifts(scene: Scene, axes: Axes | None = None) -> Axes:
    """Cut each cell into a triangle for each move, coloured by the shift of that move's reward."""
    grid, (axes, _) = _grid_of(scene), _draw_ground(scene, axes, "Shifts of each move's reward")
    edges = np.flatnonzero(_chosen(scene) & (scene.shown_shifts != 0))
    edges = edges[np.argsort(~grid.ways[edges].any(axis=1), kind="stable")]
    shapes = []
    for edge in edges:
        centre, way = grid.cells[scene.environment.source[edge], ::-1], grid.ways[edge, ::-1]
        side = np.array([(0, 0), way + way[::-1], way - way[::-1]]) / 2
        shapes.append(
            centre + (side if way.any() else np.array([(-1, 0), (0, 1), (1, 0), (0, -1)]) / 6)
        )
    limit = float(abs(scene.shown_shifts).max()) or 1.0
    drawn = PolyCollection(shapes, array=scene.shown_shifts[edges], cmap=SHIFT_COLOURS, linewidth=0)
    drawn.set_norm(Normalize(-limit, limit))
    axes.add_collection(drawn, autolim=False)
    colour_bar(axes, drawn, f"{scene.meaning}, on the side that the move heads for")
    return axes


def _grid_of(scene: Scene) -> GridMap:
    if scene.map is None:
        raise InputError("This environment is not a grid world; draw it with plot_environment.")
    return scene.map


def _font(grid: GridMap, share: float, most: float) -> float:
    """The points of type that take `share` of a cell's side."""
    return min(share * 72 * map_size(grid)[0] / grid.shape[1], most)


def _chosen(scene: Scene) -> Flags:
    """(E,) whether an edge leaves an ordinary cell, where the choice of action counts."""
    grid = _grid_of(scene)
    ordinary = np.ones(grid.shape, dtype=bool)
    for cell in (*grid.goals, *grid.holes, *grid.portals):
        ordinary[cell] = False
    return ordinary[tuple(grid.cells[scene.environment.source].T)]


def _draw_ground(
    scene: Scene, axes: Axes | None, title: str, tinted: Ints | None = None
) -> tuple[Axes, list[Artist]]:
    """The cells of each kind, and what a legend needs to explain them."""
    grid, environment = _grid_of(scene), scene.environment
    (_, height), (rows, columns) = map_size(grid), grid.shape
    axes = bare(style(axes_or_new(axes, MAP_SIDE + 0.2, height + 1.5), title))
    image, wall = np.empty((rows, columns, 3)), to_rgb(WALL)
    image[:] = wall
    image[tuple(grid.cells[grid.cells[:, 0] >= 0].T)] = 1.0
    if tinted is not None:
        image[tuple(tinted.T)] = pale(TARGET, 0.16)
    handles: list[Artist] = []
    for cells, colour, label in (
        (grid.goals, to_rgb(YELLOW), "goal"),
        (grid.holes, pale(SKY, 0.7), "hole"),
        (grid.cliffs, to_rgb(_CLIFF), "cliff: back to the start"),
        (grid.portals, pale(INK, 0.25), "jump"),
    ):
        for cell, reward in cells.items():
            image[cell] = colour
            _write_reward(grid, axes, cell, reward)
        handles += [Patch(fc=colour, ec=_RULE, label=label)] * bool(cells)
    if (image == wall).all(axis=2).any():
        handles.append(Patch(fc=WALL, label="wall, or out of reach"))
    axes.imshow(image, interpolation="nearest")
    every = _font(grid, 1.0, _SMALLEST_FONT) >= _SMALLEST_FONT
    across, down = (np.linspace(-0.5, n - 0.5, n + 1 if every else 2) for n in grid.shape)
    rule = {"color": _RULE, "linewidth": 0.6, "clip_on": False}
    axes.hlines(across, -0.5, columns - 0.5, **rule)
    axes.vlines(down, -0.5, rows - 0.5, **rule)
    starts = grid.cells[environment.start > 0]
    if len(starts) < np.count_nonzero(environment.degree):
        corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * 0.48
        frames = [cell[::-1] + corners for cell in starts]
        axes.add_collection(PolyCollection(frames, fc="none", ec=INK, lw=1.8, zorder=3), False)
        handles.insert(0, Patch(fc="white", ec=INK, lw=1.5, label="start"))
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    return axes, handles


def _write_reward(grid: GridMap, axes: Axes, cell: Cell, reward: float) -> None:
    text = "+" * (reward > 0) + amount(reward, 3)
    if (font := _font(grid, min(0.4, 1.2 / len(text)), 11.0)) >= _SMALLEST_FONT:
        axes.text(cell[1], cell[0], text, size=font, color=INK, ha="center", va="center_baseline")


def _draw_arrows(
    scene: Scene, axes: Axes, edges: Ints, colour: str | tuple[float, ...], side: int
) -> bool:
    """Draw the edges that count, and say whether there were any. With a target, each arrow stands
    to one `side` of the centre, and a move that stays is a dot."""
    grid, edges = _grid_of(scene), edges[_chosen(scene)[edges]]
    if not len(edges):
        return False
    apart = side * bool(scene.target) * np.array(_APART)
    y, x = (grid.cells[scene.environment.source[edges]] + apart).T
    down, right = (_PAIRED_ARROW if scene.target else _ARROW) * grid.ways[edges].T
    in_cells: dict[str, Any] = {
        "angles": "xy",
        "scale_units": "xy",
        "units": "xy",
        "scale": 1,
        "pivot": "middle",
    }
    head: dict[str, Any] = {
        "width": 0.055,
        "headwidth": 3.8,
        "headlength": 3.6,
        "headaxislength": 3.2,
    }
    axes.quiver(x, y, right, down, color=colour, minlength=2.5, zorder=4, **in_cells, **head)
    return True
