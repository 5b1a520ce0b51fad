"""The figure of each command's result."""

from typing import Any

from matplotlib.figure import Figure

from ..models.files import FileName, check_writable
from .figures import add_heading, format_of, save_figure
from .registry import FIGURE, report_of


def check_plot_name(name: FileName) -> None:
    """Refuse, before any work is done, a name that `save_plot` could not write."""
    format_of(name)
    check_writable(name)


def figure_of(result: Any) -> Figure:
    """The figure that `--plot` draws for a command's result."""
    figure = report_of(result, FIGURE)
    if (learning := getattr(result, "learning", None)) and not learning.learns:
        add_heading(figure, "The victim does not learn this task, even with no attack")
    return figure


def save_plot(result: Any, name: FileName) -> None:
    """Draw a command's result to a PNG, SVG or PDF file."""
    check_plot_name(name)
    save_figure(figure_of(result), name)
