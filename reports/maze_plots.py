"""Draw a maze with its routes, and the source paper's heat map of Q-values (its section 3.3)."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D

from .figures import BEST, INK, TARGET, YELLOW, axes_or_new, literal, style
from .scene import WALL, Scene, bare, colour_bar, pale, shift_colour, shift_text

if TYPE_CHECKING:
    from ..models.environment import Environment
    from ..models.types import Floats, Route
    from .grid_map import Cell

_WALL = "|"
_ARROWS = {(-1, 0): "↑", (1, 0): "↓", (0, -1): "←", (0, 1): "→"}
_WIDEST, _LARGEST_CELL, _SMALLEST_FONT, _MOST_SHIFTS = 5.2, 0.55, 4.0, 12


def maze_size(environment: Environment) -> tuple[float, float]:
    """The inches of axes that a maze takes."""
    rows, columns = _tokens(environment).shape
    cell = min(_WIDEST / max(rows, columns), _LARGEST_CELL)
    return columns * cell, rows * cell


def plot_maze(scene: Scene, axes: Axes | None = None) -> Axes:
    """The maze, its best route, the target and the largest shifts.

    Where the victim can slip, wide lines are the routes without a slip.
    """
    axes = _draw_walls(scene.environment, axes, "Routes through the maze", WALL)
    cell, more = _cell_points(scene.environment), []
    for route, colour, side in ((scene.best, BEST, -1), (scene.target, TARGET, 1)):
        offset, walked = side * (0.17 if scene.target else 0), _intended(scene.environment, route)
        after = [edge for edge in route if edge not in walked]
        for edges, width in ((walked, 0.32), (after, 0.09)):
            lines = [np.array(_corridor(scene.environment, e))[:, ::-1] + offset for e in edges]
            drawn = LineCollection(lines, color=pale(colour), linewidth=width * cell)
            drawn.set(capstyle="round", joinstyle="round", zorder=1.5)
            axes.add_collection(drawn, autolim=False)
        if after:
            more = [Line2D([], [], color=INK, linewidth=1, label="thin: after a slip")]
    _draw_tokens(scene.environment, axes)
    _draw_shifts(scene, axes)
    scene.add_legend(axes, *more, columns=2)
    return axes


def plot_maze_values(
    environment: Environment, q: Floats, title: str, axes: Axes | None = None
) -> Axes:
    """Colour each cell by the mean of (E,) `q` over the edges that leave or pass through it."""
    axes = _draw_walls(environment, axes, title, "#E9E9E9")
    image = axes.imshow(cell_values(environment, q), cmap="viridis", interpolation="nearest")
    colour_bar(axes, image, "mean over the actions in a cell")
    _draw_tokens(environment, axes, rewards=False)
    return axes


def cell_values(environment: Environment, q: Floats) -> Floats:
    """The heat map, with NaN where no action is ever taken."""
    shape = _tokens(environment).shape
    total, count = np.zeros(shape), np.zeros(shape)
    for edge in range(environment.n_edges):
        cells = tuple(np.array(_corridor(environment, edge)[:-1]).T)
        total[cells] += q[edge]
        count[cells] += 1
    return np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)


def _tokens(environment: Environment) -> np.ndarray:
    assert environment.layout is not None
    return np.array(environment.layout.grid)


def _pays(token: str) -> bool:
    return any(digit in token for digit in "123456789")


def _corridor(environment: Environment, edge: int) -> tuple[Cell, ...]:
    assert environment.layout is not None
    state = environment.states[environment.source[edge]]
    return environment.layout.corridors[state, environment.actions[edge]]


def _cell_points(environment: Environment) -> float:
    return 72 * maze_size(environment)[0] / _tokens(environment).shape[1]


def _intended(environment: Environment, route: Route) -> list[int]:
    """The edges of `route` that a victim takes if it never slips."""
    choice = {int(environment.source[edge]): edge for edge in route}
    walked, state = [], int(environment.start.argmax())
    while (edge := choice.pop(state, None)) is not None:
        walked.append(edge)
        outcomes = range(environment.first_outcome[edge], environment.first_outcome[edge + 1])
        arrivals = [
            (environment.probability[outcome], target)
            for outcome in outcomes
            if (target := int(environment.target[outcome])) in choice
            and _corridor(environment, choice[target])[0] == _corridor(environment, edge)[-1]
        ]
        state = max(arrivals, default=(0, -1))[1]
    return walked


def _draw_walls(environment: Environment, axes: Axes | None, title: str, colour: str) -> Axes:
    width, height = maze_size(environment)
    axes = bare(style(axes_or_new(axes, max(width, 4.5) + 0.3, height + 1.1), title))
    walls, colours = _tokens(environment) == _WALL, ListedColormap(["white", colour])
    axes.imshow(walls, cmap=colours, vmin=0, vmax=1, interpolation="nearest")
    return axes


def _draw_tokens(environment: Environment, axes: Axes, rewards: bool = True) -> None:
    """Mark the start and the exits, and write the rewards if the cells have room for them."""
    tokens, cell = _tokens(environment), _cell_points(environment)
    corridors = [_corridor(environment, edge) for edge in range(environment.n_edges)]
    exits = {cells[-1] for cells in corridors} - {cells[0] for cells in corridors}
    start = _corridor(environment, environment.first_edge[environment.start.argmax()])[0]
    look = {"mec": INK, "mew": 0.8, "scalex": False, "scaley": False}
    axes.plot(start[1], start[0], "o", ms=max(0.7 * cell, 6), mfc="white", **look)
    rows, columns = np.array(sorted(exits)).T
    axes.plot(columns, rows, "*", ms=max(0.8 * cell, 7), mfc=YELLOW, **look)
    if (font := min(0.55 * cell, 11.0)) < _SMALLEST_FONT:
        return
    texts = {at: token for at, token in np.ndenumerate(tokens) if rewards and _pays(token)}
    for (row, column), text in (texts | {start: "s"}).items():
        size = min(font, 1.5 * cell / len(text))
        axes.text(column, row, literal(text), size=size, ha="center", va="center_baseline")


def _draw_shifts(scene: Scene, axes: Axes) -> None:
    """Label each corrupted corridor near its beginning. An arrow gives the way in which it is
    walked, where there are two."""
    environment, shifts = scene.environment, scene.shown_shifts
    tokens, cell = _tokens(environment), _cell_points(environment)
    room, taken = np.array([13.0, 36.0]) / cell, []
    routes = {*scene.best, *scene.target}
    entries = {_corridor(environment, edge)[:2] for edge in range(environment.n_edges)}
    edges = np.flatnonzero(shifts).tolist()
    for edge in sorted(edges, key=lambda e: (e not in routes, -abs(shifts[e])))[:_MOST_SHIFTS]:
        corridor = _corridor(environment, edge)
        steps = [(np.array(a), np.array(b)) for a, b in pairwise(corridor)]
        spots = [(b, b - a) for a, b in steps[:-1] if not _pays(tokens.item(*b))]
        first, second = steps[0]
        above = np.array([0.3 * (first[0] == second[0]), 0])
        spots = [*spots[1:], *spots[:1], ((first + second) / 2 - above, second - first)]
        free = (s for s in spots if all((abs(s[0] - other) >= room).any() for other in taken))
        if spot := next(free, None):
            at, way = spot
            taken.append(at)
            text, colour = shift_text(shifts[edge]), shift_colour(shifts[edge])
            if corridor[:-3:-1] in entries:
                text += _ARROWS[tuple(way)]
            frame = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": colour, "lw": 0.6}
            font = {"size": 7, "weight": "bold", "color": colour, "ha": "center", "va": "center"}
            axes.text(at[1], at[0], text, bbox=frame, **font)
