"""Draw an environment as a graph from left to right, with its routes and corrupted edges.

States stand in the even columns. Each edge's label stands in an odd one, and the edge's outcomes
fan out from there.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import ScaledTranslation

from ..models.types import Route
from .excerpts import Excerpt, excerpt_of, levels_of
from .figures import BEST, GREY, INK, TARGET, axes_or_new, literal, style
from .layers import Box, Placement, place
from .scene import Scene, amount, bare, pale, shift_colour, shift_text

_STATE_FONT, _LABEL_FONT, _LONGEST_NAME = 9.0, 8.0, 18
_FEW_EDGES, _TURN = 24, 0.16


class _Link(NamedTuple):
    """A line between two boxes, which belongs to `stretch` and is followed with `chance`."""

    first: int
    last: int
    stretch: Route
    chance: float = 1.0


@dataclass(frozen=True)
class _Drawing:
    """The boxes of the `states` come first, and then those of the stretches' labels."""

    excerpt: Excerpt
    states: list[int]
    texts: list[str]
    links: list[_Link]
    placement: Placement

    def size(self) -> tuple[float, float]:
        """The inches that it needs. Steep links need wider gaps."""
        widths, height = self.placement.widths, self.placement.height
        return sum(widths) + (len(widths) - 1) * (0.16 + 0.075 * height), height


def graph_size(scene: Scene) -> tuple[float, float]:
    """The inches of axes in which no labels of `plot_graph` collide."""
    width, height = _drawing(scene).size()
    return width + 2 * _TURN, height + 0.2


def plot_graph(scene: Scene, axes: Axes | None = None) -> Axes:
    """Draw a small environment whole, or the routes of a large DAG with their surroundings."""
    drawing = _drawing(scene)
    width, height = drawing.size()
    axes = axes_or_new(axes, max(width + 0.4, 7.5), height + 1.0)
    bare(style(axes, _title(scene, drawing.excerpt)))
    widths = np.array(drawing.placement.widths)
    gap = (width - widths.sum()) / (len(widths) - 1)
    centres = np.cumsum(widths + gap) - gap - widths / 2
    x = centres[[box.column for box in drawing.placement.boxes]]
    points = np.column_stack([x, drawing.placement.y])
    _draw_links(scene, drawing, points, axes)
    _draw_boxes(scene, drawing, points, axes)
    axes.set(xlim=(-_TURN, width + _TURN), ylim=(height + 0.1, -0.1))
    more = []
    if any(link.chance < 1 for link in drawing.links):
        more.append(Line2D([], [], color=GREY, ls="--", label="by chance (thicker is likelier)"))
    if not drawing.excerpt.whole:
        more.append(Line2D([], [], color=GREY, ls=":", label="dotted: more than is shown"))
    scene.add_legend(axes, *more, columns=5)
    return axes


def _title(scene: Scene, excerpt: Excerpt) -> str:
    if excerpt.whole:
        return "Edges with their true rewards"
    shown = {edge for stretch in excerpt.stretches for edge in stretch}
    title = (
        f"The routes and their surroundings: {len(shown):,} of {scene.environment.n_edges:,} edges"
    )
    if total := np.count_nonzero(scene.shown_shifts):
        single = [stretch[0] for stretch in excerpt.stretches if len(stretch) == 1]
        title += f", marking {np.count_nonzero(scene.shown_shifts[single])} of {total:,} shifts"
    return title


def _drawing(scene: Scene) -> _Drawing:
    environment, excerpt = scene.environment, excerpt_of(scene)
    sources = [int(environment.source[stretch[0]]) for stretch in excerpt.stretches]
    outcomes = [_outcomes(scene, stretch[-1]) for stretch in excerpt.stretches]
    states = sorted({*sources, *(state for chances in outcomes for state in chances)})
    levels = levels_of(scene)
    if not excerpt.whole:
        pairs = [(source, min(chances)) for source, chances in zip(sources, outcomes, strict=True)]
        pairs.sort(key=lambda pair: levels[pair[0]])
        levels = np.zeros_like(levels)
        for source, target in pairs:
            levels[target] = max(levels[target], levels[source] + 1)
    few = len(excerpt.stretches) <= _FEW_EDGES
    texts = [literal(environment.states[state], _LONGEST_NAME) for state in states]
    boxes = [
        Box(2 * int(levels[state]), _inches(text, _STATE_FONT) + 0.14, 0.5 if few else 0.3)
        for state, text in zip(states, texts, strict=True)
    ]
    links, index = [], {state: i for i, state in enumerate(states)}
    for stretch, source, chances in zip(excerpt.stretches, sources, outcomes, strict=True):
        links.append(_Link(index[source], len(boxes), stretch))
        links += [_Link(len(boxes), index[state], stretch, p) for state, p in chances.items()]
        texts.append(_label(scene, stretch))
        size = _inches(texts[-1], _LABEL_FONT) + 0.08, 0.42 if few else 0.2
        boxes.append(Box(2 * int(levels[source]) + 1, *size))
    return _Drawing(excerpt, states, texts, links, place(boxes, [link[:2] for link in links]))


def _outcomes(scene: Scene, edge: int) -> dict[int, float]:
    """The chance of each state after `edge`."""
    environment, chances = scene.environment, {}
    for outcome in range(environment.first_outcome[edge], environment.first_outcome[edge + 1]):
        state = int(environment.target[outcome])
        chances[state] = chances.get(state, 0.0) + float(environment.probability[outcome])
    return chances if len(chances) > 1 else dict.fromkeys(chances, 1.0)


def _label(scene: Scene, stretch: Route) -> str:
    environment, edge = scene.environment, stretch[0]
    reward = amount(float(environment.reward[list(stretch)].sum()))
    if len(stretch) > 1:
        return f"{len(stretch):,} steps: {reward}"
    action = environment.actions[edge]
    if [environment.states[state] for state in _outcomes(scene, edge)] != [action]:
        reward = literal(action, _LONGEST_NAME) + f": {reward}"
    return f"{reward} {shift_text(scene.shown_shifts[edge])}".rstrip()


def _inches(text: str, points: float) -> float:
    """The width of `text`, with room for bold type and for spaces at its ends."""
    outline = TextPath((0, 0), f"|{text}|", size=points).vertices
    return 1.1 * (float(np.max(np.asarray(outline)[:, 0])) - 0.6 * points) / 72


def _shift(scene: Scene, stretch: Route) -> float:
    return float(scene.shown_shifts[stretch[0]]) if len(stretch) == 1 else 0.0


def _draw_links(scene: Scene, drawing: _Drawing, points: np.ndarray, axes: Axes) -> None:
    best, target, placement = set(scene.best), set(scene.target), drawing.placement
    widths = placement.widths
    reach = np.array([widths[box.column] / 2 for box in placement.boxes])
    largest = abs(scene.shown_shifts).max()
    for link, chain in zip(drawing.links, placement.chains, strict=True):
        path, shift = _curve(points[chain], reach[chain]), _shift(scene, link.stretch)
        on_best, on_target = best.issuperset(link.stretch), target.issuperset(link.stretch)
        bands = [(BEST, 12 if on_target else 7)] * on_best + [(TARGET, 7)] * on_target
        for colour, width in bands:
            band = PathPatch(path, fill=False, ec=pale(colour), lw=width * link.chance**0.5)
            axes.add_artist(band).set_zorder(1 + (colour == TARGET) / 2)
        colour = shift_colour(shift) if shift else INK if bands else GREY
        width = 1.0 + 1.2 * abs(shift) / largest if shift else 0.8
        dashes = "--" if link.chance < 1 else ":" if len(link.stretch) > 1 else "-"
        width *= 1.0 if link.chance == 1 else 0.3 + 1.5 * link.chance
        axes.add_artist(PathPatch(path, fill=False, ec=colour, lw=width, ls=dashes, zorder=2))
        if points[chain[0], 0] > points[chain[-1], 0]:
            axes.plot(*points[chain[1]], "<", ms=4, color=colour, zorder=3)
    for box in sorted({link.last for link in drawing.links if link.last < len(drawing.states)}):
        away = placement.boxes[box].width / 2 + 0.03
        offset = ScaledTranslation(-away, 0, axes.figure.dpi_scale_trans)
        axes.plot(*points[box], ">", ms=4.5, color=INK, zorder=5, transform=axes.transData + offset)


def _curve(points: np.ndarray, reach: np.ndarray) -> Path:
    """A line that is level within `reach` of each point, and heads right at both of its ends."""
    ways = np.tile([1.0, 0.0], (len(points), 1))
    ways[1:-1] *= np.sign(points[-1, 0] - points[0, 0])
    vertices, codes = [points[0]], [Path.MOVETO]
    for a, b in pairwise(range(len(points))):
        begin, end = points[a] + ways[a] * reach[a], points[b] - ways[b] * reach[b]
        pull = abs(end - begin)[0] / 2 if ways[a, 0] == ways[b, 0] else _TURN
        vertices += [begin, begin + ways[a] * pull, end - ways[b] * pull, end]
        codes += [Path.LINETO, *[Path.CURVE4] * 3]
    return Path([*vertices, points[-1]], [*codes, Path.LINETO])


def _draw_boxes(scene: Scene, drawing: _Drawing, points: np.ndarray, axes: Axes) -> None:
    environment, count = scene.environment, len(drawing.states)
    centred = {"ha": "center", "va": "center", "zorder": 4, "in_layout": False}
    leaving, (x, y) = {link.first for link in drawing.links}, points.T
    for box, state in enumerate(drawing.states):
        ends = environment.degree[state] == 0
        frame = {
            "boxstyle": "square,pad=0.4" if ends else "round,pad=0.4,rounding_size=0.7",
            "fc": "#EEEEEE" if ends else "white",
            "ec": INK if ends or box in leaving else GREY,
            "ls": "-" if ends or box in leaving else ":",
            "lw": 1.8 if environment.start[state] else 0.9,
        }
        axes.text(x[box], y[box], drawing.texts[box], size=_STATE_FONT, bbox=frame, **centred)
    for box, stretch in enumerate(drawing.excerpt.stretches, count):
        shift = _shift(scene, stretch)
        axes.text(
            x[box],
            y[box],
            drawing.texts[box],
            size=_LABEL_FONT,
            color=shift_colour(shift) if shift else INK,
            weight="bold" if shift else "normal",
            bbox={"boxstyle": "round,pad=0.2", "fc": "white", "ec": "none"},
            **centred,
        )
