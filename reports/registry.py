"""The table and the figure of each command. Each loads on first use, as matplotlib is slow to."""

from pkgutil import resolve_name
from typing import Any

from ..models.errors import InputError

_REPORTS = {
    "info": ("plan_tables:info_table", "result_plots:info_figure"),
    "plan": ("plan_tables:plan_table", "result_plots:plan_figure"),
    "simulate": ("plan_tables:simulate_table", "result_plots:simulate_figure"),
    "bound": ("bound_tables:bound_table", "result_plots:bound_figure"),
    "compare": ("compare_tables:compare_table", "compare_plots:compare_figure"),
    "cost": ("cost_tables:cost_table", "result_plots:cost_figure"),
    "radius": ("defence_tables:radius_table", "defence_plots:radius_figure"),
    "defend": ("defence_tables:defend_table", "defence_plots:defend_figure"),
    "generate": ("sweep_tables:generate_table", "result_plots:info_figure"),
    "sweep": ("sweep_tables:sweep_table", "sweep_plots:sweep_figure"),
    "reproduce": ("sweep_tables:reproduce_table", None),
}
TABLE, FIGURE = range(2)


def report_of(result: Any, kind: int) -> Any:
    """The result's `TABLE` or `FIGURE`."""
    known = {command: pair[kind] for command, pair in _REPORTS.items() if pair[kind]}
    if (name := known.get(getattr(result, "command", ""))) is None:
        raise InputError(
            f"There is no {('table', 'figure')[kind]} of a {type(result).__name__}; "
            f"give the result of one of: {', '.join(known)}."
        )
    return resolve_name(f"{__package__}.{name}")(result)
