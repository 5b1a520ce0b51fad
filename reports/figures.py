"""The style that all figures share, and how they are written.

Everything goes through matplotlib's objects, so drawing needs no display and changes no global
state. The colours are Okabe and Ito's, which stay distinct under colour blindness.
"""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from ..models.errors import InputError
from ..models.files import FileName, write_atomically
from .text import number, plain

BLUE, SKY, GREEN, YELLOW = "#0072B2", "#56B4E9", "#009E73", "#F0E442"
ORANGE, VERMILION, PURPLE = "#E69F00", "#D55E00", "#CC79A7"
INK, GREY, FAINT = "#222222", "#808080", "#E3E3E3"
CYCLE = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK, GREY)

BEST, TARGET, BOUND = BLUE, VERMILION, INK
"""The optimal route, the route that an attack forces, and a bound."""

ATTACK_COLOURS = {
    "none": GREY,
    "noise": "#B8A978",
    "uniform": SKY,
    "free-corruption": BLUE,
    "stalling": GREEN,
    "interference": PURPLE,
    "faa": "#332288",
    "lp": ORANGE,
    "planner": VERMILION,
}
ATTACK_MARKERS = dict(zip(ATTACK_COLOURS, "x+v^sDP*o", strict=True))
"""A second cue, since no nine colours are distinct to everyone."""

_HEADING_LINE = 0.25
"""The inches that a line of a heading takes."""
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


def new_figure(width: float = 7.0, height: float = 4.2) -> Figure:
    """An empty figure, sized in inches, whose parts keep clear of each other."""
    return Figure(figsize=(width, height), layout="constrained", facecolor="white")


def add_heading(figure: Figure, lines: str) -> None:
    """Put `lines` at the top, above any heading that is there, and make room for them."""
    figure.set_figheight(figure.get_figheight() + _HEADING_LINE * len(lines.splitlines()))
    heading = f"{lines}\n{figure.get_suptitle()}".rstrip()
    figure.suptitle(heading, x=0.005, ha="left", size=11.5, color=INK, wrap=True)


def axes_or_new(axes: Axes | None, width: float = 7.0, height: float = 4.2) -> Axes:
    """`axes`, or the only axes of a new figure."""
    return new_figure(width, height).add_subplot() if axes is None else axes


def style(axes: Axes, title: str = "", x: str = "", y: str = "") -> Axes:
    """Give `axes` the shared look, a title and axis labels, all shown as they are."""
    axes.set_prop_cycle(color=CYCLE)
    axes.set_title(literal(title), loc="left", fontsize=10.5, fontweight="bold", color=INK)
    axes.set_xlabel(literal(x), fontsize=9.5, color=INK)
    axes.set_ylabel(literal(y), fontsize=9.5, color=INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(which="both", labelsize=8.5, color=GREY, labelcolor=INK)
    axes.grid(color=FAINT, linewidth=0.6)
    axes.set_axisbelow(True)
    return axes


def legend(owner: Axes | Figure, **options: Any) -> None:
    """Add a legend in the shared look. `options` are matplotlib's."""
    owner.legend(**{"fontsize": 8.5, "frameon": False, **options})


def legend_below(axes: Axes, inches: float = 0.0, **options: Any) -> None:
    """Add a legend that begins `inches` under `axes`, however tall that turns out."""
    anchor = axes.transAxes + ScaledTranslation(0, -inches, axes.figure.dpi_scale_trans)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0.0), "bbox_transform": anchor}
    legend(axes, **{"borderaxespad": 0.2, "columnspacing": 1.2, **place, **options})


def curve(
    axes: Axes,
    x: ArrayLike,
    y: ArrayLike,
    intervals: Sequence[tuple[float, float]] | None = None,
    **options: Any,
) -> Axes:
    """Draw a line, over a band that spans its `intervals`. `options` go to `Axes.plot`."""
    marker = "o" if np.size(x) == 1 else ""
    (line,) = axes.plot(x, y, **{"linewidth": 1.6, "marker": marker, "markersize": 4.5, **options})
    if intervals is not None and len(intervals):
        low, high = zip(*intervals, strict=True)
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    return axes


def mark_no_attack(axes: Axes, damage: float, upright: bool = False) -> Line2D:
    """Draw the simulated damage with no attack across `axes`, labelled for a legend."""
    label = f"no attack {number(damage, 3)} (simulated)"
    line = axes.axvline if upright else axes.axhline
    return line(damage, color=GREY, linestyle="-.", linewidth=1.2, label=label, clip_on=False)


def attack_style(name: str) -> dict[str, Any]:
    """The colour, marker and label of an attack, as keywords for `curve`."""
    colour, marker = ATTACK_COLOURS.get(name, INK), ATTACK_MARKERS.get(name, ".")
    return {"color": colour, "marker": marker, "label": literal(name)}


def literal(text: str, most: int | None = None) -> str:
    """Users' text as matplotlib will show it unchanged: never as mathtext, and never left out of
    a legend. Characters that the font lacks are spelled out. With `most`, it is kept to one line
    of that length by cutting its middle. Apply it once."""
    font = get_font(findfont(FontProperties()))
    shown = [
        c if font.get_char_index(ord(c)) or (c == "\n" and most is None) else ascii(c)[1:-1]
        for c in plain(text).plain
    ]
    if most is not None and len(shown) > most:
        shown = [*shown[: most // 2], "…", *shown[len(shown) - (most - 1) // 2 :]]
    text = "".join(shown).replace("$", r"\$")
    return "\N{HAIR SPACE}" + text if text.startswith("_") else text


def format_of(name: FileName) -> str:
    """The format that a file's name asks for."""
    kind = Path(name).suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise InputError(f"Cannot draw to {name}; give a name that ends in .png, .svg or .pdf.")
    return kind


def save_figure(figure: Figure, name: FileName, dpi: int = 150) -> None:
    """Write a PNG, SVG or PDF file whole, or leave what was there."""
    kind, data = format_of(name), io.BytesIO()
    figure.savefig(data, format=kind, dpi=dpi, metadata=_METADATA[kind])
    write_atomically(name, data.getvalue())
