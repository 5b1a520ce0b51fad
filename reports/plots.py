"""The figure of each command's result."""

from importlib import import_module
from typing import Any

from matplotlib.figure import Figure

from ..models.errors import InputError
from ..models.files import FileName, check_writable
from .figures import add_heading, format_of, save_figure

_FIGURES = {
    "info": "result_plots",
    "plan": "result_plots",
    "simulate": "result_plots",
    "bound": "result_plots",
    "compare": "compare_plots",
    "cost": "result_plots",
    "generate": "result_plots",
    "radius": "defence_plots",
    "defend": "defence_plots",
}
"""The module that holds each command's `COMMAND_figure(result)`."""


def check_plot_name(name: FileName) -> None:
    """Refuse, before any work is done, a name that `save_plot` could not write."""
    format_of(name)
    check_writable(name)


def figure_of(result: Any) -> Figure:
    """The figure that `--plot` draws for a command's result."""
    name = type(result).__name__.removesuffix("Result").lower()
    if name not in _FIGURES:
        raise InputError(
            f"There is no figure of a {type(result).__name__}; "
            f"give the result of one of: {', '.join(_FIGURES)}."
        )
    figure = getattr(import_module(f".{_FIGURES[name]}", __package__), f"{name}_figure")(result)
    if (learning := getattr(result, "learning", None)) and not learning.learns:
        add_heading(figure, "The victim does not learn this task, even with no attack")
    return figure


def save_plot(result: Any, name: FileName) -> None:
    """Draw a command's result to a PNG, SVG or PDF file."""
    check_plot_name(name)
    save_figure(figure_of(result), name)
