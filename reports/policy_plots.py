"""Draw policies as a table of states and actions, where a graph would be a tangle."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from .figures import BEST, FAINT, INK, TARGET, axes_or_new, literal, style
from .scene import Scene, amount, bare, pale, shift_colour, shift_text

_MOST_STATES, _STATES_IN_A_BAND, _MOST_ACTIONS = 48, 16, 8
_CELL_WIDTH, _CELL_HEIGHT = 0.68, 0.36


def policy_size(scene: Scene) -> tuple[float, float]:
    """The inches of axes that `plot_policy` needs."""
    states = _states(scene)
    bands, columns = _bands(len(states))
    rows = len(_rows(scene, states)[0]) + 1
    return (columns + 1) * _CELL_WIDTH, bands * rows * _CELL_HEIGHT


def plot_policy(scene: Scene, axes: Axes | None = None) -> Axes:
    """One column for each state and one row for each action, with exact optimal action values."""
    environment, states = scene.environment, _states(scene)
    width, height = policy_size(scene)
    axes = axes_or_new(axes, max(width, 7.5), height + 1)
    title, acting = "Exact action values by state", np.count_nonzero(environment.degree)
    if len(states) < acting:
        title += f": {len(states)} of {acting:,} states"
    bare(style(axes, title))
    (bands, columns), (names, cells) = _bands(len(states)), _rows(scene, states)
    for index, (state, edges) in enumerate(zip(states, cells, strict=True)):
        band, column = divmod(index, columns)
        top = band * (len(names) + 1)
        heading = literal(environment.states[state], 8)
        axes.text(column + 0.5, top + 0.9, heading, ha="center", size=8, weight="bold", color=INK)
        for row, edge in edges.items():
            _draw_cell(scene, axes, edge, column, top + 1 + row, named=not names[row])
        for row, name in enumerate(names if column == 0 else []):
            label = literal(f"action {name}" if name.isdigit() else name, 9)
            axes.text(-0.08, top + 1.5 + row, label, ha="right", va="center", size=8, color=INK)
    axes.set(xlim=(-1, columns + 0.05), ylim=(bands * (len(names) + 1) + 0.05, 0.2))
    scene.add_legend(axes)
    return axes


def _bands(states: int) -> tuple[int, int]:
    """How many bands the table wraps into, and the states in each."""
    bands = -(-states // _STATES_IN_A_BAND)
    return bands, -(-states // bands)


def _states(scene: Scene) -> list[int]:
    """The states where the routes differ come first, then the routes, then the corrupted."""
    environment = scene.environment
    interest = np.zeros(environment.n_states)
    np.maximum.at(interest, environment.source, abs(scene.shown_shifts))
    interest /= interest.max() or 1.0
    interest[environment.source[[*scene.best, *scene.target]]] += 2
    interest[environment.source[sorted(set(scene.target) - set(scene.best))]] += 2
    acting = np.flatnonzero(environment.degree)
    states = sorted(acting[np.argsort(-interest[acting], kind="stable")][:_MOST_STATES].tolist())
    if all(environment.states[state].isdecimal() for state in states):
        states.sort(key=lambda state: environment.states[state].zfill(20))
    return states


def _rows(scene: Scene, states: list[int]) -> tuple[list[str], list[dict[int, int]]]:
    """The names of the rows, empty unless the states share their actions, and each state's edges
    by row."""
    environment = scene.environment
    edges = [environment.edges_of(state) for state in states]
    names = sorted({environment.actions[edge] for own in edges for edge in own})
    if len(names) <= _MOST_ACTIONS:
        return names, [{names.index(environment.actions[e]): e for e in own} for own in edges]
    routes = {*scene.best, *scene.target}
    ranked = (
        sorted(own, key=lambda e: (e not in routes, not scene.shown_shifts[e])) for own in edges
    )
    cells = [dict(enumerate(sorted(own[:_MOST_ACTIONS]))) for own in ranked]
    return [""] * max(map(len, cells)), cells


def _draw_cell(scene: Scene, axes: Axes, edge: int, x: float, y: float, named: bool) -> None:
    routes = ((BEST, scene.best), (TARGET, scene.target))
    colours = [pale(colour) for colour, route in routes if edge in route]
    for part, colour in enumerate(colours):
        axes.add_artist(Rectangle((x + part / len(colours), y), 1 / len(colours), 1, fc=colour))
    axes.add_artist(Rectangle((x, y), 1, 1, fill=False, ec=FAINT))
    text, shift = amount(float(scene.problem.optimum.q[edge]), 3), scene.shown_shifts[edge]
    if named:
        text = f"{literal(scene.environment.actions[edge], 6)}: {text}"
    centred = {"ha": "center", "va": "center", "size": 6 if named else 7.5, "in_layout": False}
    axes.text(x + 0.5, y + (0.3 if shift else 0.53), text, color=INK, **centred)
    if shift:
        colour = shift_colour(shift)
        axes.text(x + 0.5, y + 0.75, shift_text(shift), color=colour, weight="bold", **centred)
