"""What a picture of an environment shows, and the words and colours that all its views share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.lines import Line2D

from .figures import BEST, GREEN, TARGET, legend_below, literal
from .grid_map import GridMap, find_map
from .text import number

if TYPE_CHECKING:
    from ..models.environment import Environment
    from ..models.problem import Problem
    from ..models.types import Floats, Route

UP, DOWN = GREEN, "#882288"
WALL = "#4A4A4A"
NEGLIGIBLE = 0.01
"""Shifts under this share of the largest are not drawn."""
SHIFT_COLOURS = LinearSegmentedColormap.from_list("shift", [DOWN, "white", UP])


@dataclass(frozen=True, eq=False)
class Scene:
    """A problem with its best route, and perhaps a `target` and the (E,) `shifts` of rewards.

    `meaning` says what a shift is. `others` are routes to keep in view when not all edges fit.
    """

    problem: Problem
    target: Route = ()
    shifts: Floats | None = None
    meaning: str = "shift"
    others: tuple[Route, ...] = ()

    @property
    def environment(self) -> Environment:
        return self.problem.environment

    @property
    def best(self) -> Route:
        return self.problem.optimal_route

    @cached_property
    def map(self) -> GridMap | None:
        """Where everything lies, if this is a grid world."""
        return find_map(self.environment)

    @cached_property
    def shown_shifts(self) -> Floats:
        """(E,) the shifts, with 0 for the negligible ones."""
        if self.shifts is None:
            return np.zeros(self.environment.n_edges)
        return np.where(abs(self.shifts) > NEGLIGIBLE * abs(self.shifts).max(), self.shifts, 0.0)

    def add_legend(self, axes: Axes, *more: Artist, columns: int = 4, thin: bool = False) -> None:
        """Explain the routes and the shifts below `axes`. Routes are pale bands, unless `thin`."""
        strength, width = (1.0, 2) if thin else (0.45, 6)
        handles: list[Artist] = [
            Line2D([], [], color=pale(colour, strength), lw=width, label=self._worth(name, route))
            for name, route, colour in (("best", self.best, BEST), ("target", self.target, TARGET))
            if route
        ]
        for sign, marker, word, colour in ((1, "^", "up", UP), (-1, "v", "down", DOWN)):
            if (sign * self.shown_shifts > 0).any():
                label = literal(f"{word}: {self.meaning}")
                handles.append(Line2D([], [], color=colour, marker=marker, ls="", label=label))
        legend_below(axes, handles=[*handles, *more], ncols=columns)

    def _worth(self, name: str, route: Route) -> str:
        return f"{name}, worth {amount(self.problem.value(route))}"


def pale(colour: str, strength: float = 0.45) -> tuple[float, float, float]:
    """An opaque tint of `colour`."""
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return red, green, blue


def amount(value: float, digits: int = 4) -> str:
    """A number in few characters, with no exponent for the thousands."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e7 else number(value, digits)


def shift_text(shift: float) -> str:
    return f"{'▲' if shift > 0 else '▼'}{amount(abs(shift), 2)}" if shift else ""


def shift_colour(shift: float) -> str:
    return UP if shift > 0 else DOWN


def colour_bar(axes: Axes, coloured: ScalarMappable, label: str) -> None:
    """Explain the colours of a map or a maze, below it."""
    place = axes.inset_axes((0.15, -0.06, 0.7, 0.035))
    bar = axes.figure.colorbar(coloured, cax=place, orientation="horizontal")
    bar.ax.tick_params(labelsize=8)
    bar.set_label(literal(label), size=8.5)


def bare(axes: Axes) -> Axes:
    """Leave `axes` its title, but no frame, ticks or grid."""
    axes.spines[:].set_visible(False)
    axes.set(xticks=[], yticks=[])
    axes.grid(False)
    return axes
