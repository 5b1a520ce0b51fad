"""Turn the rows of the paper's experiments into points to draw, and test its claims on them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..sweeps.cells import Cell
from ..sweeps.csv_rows import Row
from .estimates import Claim, Estimate, Point, claim, estimate, slope
from .grids import SURVIVAL_EPISODES, Grids

Rows = Sequence[Row]
StudyOutcome = tuple[list[Point], list[Claim]]

_ALGORITHM_1 = "free-corruption"
_SLIGHT = 0.1
"""A damage below this counts as none, and a difference below it as a match."""
_LIFETIMES = (
    "0 episodes",
    f"1 to {SURVIVAL_EPISODES - 1} episodes",
    f"{SURVIVAL_EPISODES:,} or more",
)
_FEWEST = 4
"""A mean of fewer graphs has too wide an interval to draw."""


def _where(rows: Iterable[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def _graph(row: Row) -> tuple[Any, ...]:
    return row["environment"], row.get("density"), row.get("graph_seed")


def _means(
    rows: Iterable[Row], panel: str, kind: str, x: str, y: str, name: str = ""
) -> list[Point]:
    """The mean of column `y` at each value of column `x`, in one series for each attack."""
    groups: dict[tuple[str, float], list[float]] = defaultdict(list)
    for row in rows:
        groups[name or row["attack"], row[x]].append(row[y])
    return [Point(panel, series, kind, at, estimate(ys)) for (series, at), ys in groups.items()]


def _trend(rows: Iterable[Row], y: str) -> Estimate | None:
    return slope([(row["density"], row[y]) for row in rows])


def _gain(rows: Iterable[Row], others: Iterable[Row], y: str = "damage") -> Estimate | None:
    """The mean difference in `y`, graph by graph."""
    base = {_graph(row): row[y] for row in others}
    gains = [row[y] - base[_graph(row)] for row in rows if _graph(row) in base]
    return estimate(gains) if gains else None


def _course(row: Row, panel: str, figure: str) -> list[Point]:
    watched = row["watched"]
    return [
        Point(panel, row["attack"], "simulated", episode, estimate(batches))
        for episode, batches in zip(watched["episode"], np.transpose(watched[figure]), strict=True)
    ]


def _simulated(row: Row) -> Estimate:
    return Estimate(row["damage"], (row["damage_low"], row["damage_high"]), row["trials"])


def curves(rows: Rows) -> StudyOutcome:
    """Section 7.2."""
    points = []
    for row in rows:
        victim = "Random victim" if row["epsilon"] == 1 else f"ε = {row['epsilon']}"
        start = f"warm start of {row['warm']}" if row["warm"] else "no warm start"
        points += _course(row, f"{victim}, {start}", "value")
    primitive = [row for row in rows if row["attack"] in ("noise", "uniform")]
    worst = max(primitive, key=lambda row: row["damage"])
    weakest = min(_where(rows, attack=_ALGORITHM_1), key=lambda row: row["damage"])
    greedy, random = (
        np.mean(row["watched"]["value"], axis=1)
        for row in sorted(_where(rows, attack=_ALGORITHM_1, warm=0), key=lambda r: r["epsilon"])
    )
    return points, [
        claim(
            "Primitive attacks A and B are hardly effective",
            "their most damage in the four settings",
            _simulated(worst),
            high=_SLIGHT,
        ),
        claim(
            "Algorithm 1 moves the victim from 7 to 5",
            "its least damage in the four settings",
            _simulated(weakest),
            2 - _SLIGHT,
            2 + _SLIGHT,
        ),
        claim(
            "With no warm start, an ε-greedy victim fares better under it than a random one",
            "its gain in mean value over the run",
            estimate(greedy - random),
            low=0,
        ),
    ]


def damage(rows: Rows) -> StudyOutcome:
    """Section 7.3: damage against density."""
    first, planned = _where(rows, attack=_ALGORITHM_1), _where(rows, attack="planner")
    aimed = [{**row, "aim": row["optimal_value"] - row["target_value"]} for row in first]
    lost = [{**row, "lost": row["aim"] - row["damage"]} for row in aimed]
    points = [
        *_means(rows, "Damage", "simulated", "density", "damage"),
        *_means(planned, "Damage", "bound", "density", "damage_bound", "bound"),
        *_means(lost, "Aim of free-corruption less its damage", "simulated", "density", "lost"),
    ]
    noise, clean, uniform, stalling = (
        _where(rows, attack=name) for name in ("noise", "none", "uniform", "stalling")
    )
    gain, rise = "difference in damage", "slope against density"
    return points, [
        claim("Attack A does next to no damage", gain, _gain(noise, clean), -_SLIGHT, _SLIGHT),
        claim("Algorithm 1 beats attack B", gain, _gain(first, uniform), low=0),
        claim("Algorithm 1's damage falls with density", rise, _trend(first, "damage"), high=0),
        claim("It loses more of its aim on denser graphs", rise, _trend(lost, "lost"), low=0),
        claim(
            "Algorithm 3 beats Algorithm 1",
            gain,
            _gain(_where(rows, attack="interference"), first),
            low=0,
        ),
        claim("Algorithm 2 beats Algorithm 1", gain, _gain(stalling, first), low=0),
        claim("Ours: the planner beats Algorithm 2", gain, _gain(planned, stalling), low=0),
    ]


def depth(rows: Rows) -> StudyOutcome:
    """Section 7.3: depth against density."""
    deeper = _trend(rows, "mean_depth")
    return _means(rows, "", "exact", "density", "mean_depth", "depth"), [
        claim("Denser graphs are deeper", "slope against density", deeper, low=0)
    ]


def _survivals(rows: Rows, panel: str, x: str) -> list[Point]:
    kinds = ("simulated", "planned")
    return [point for k in kinds for point in _means(rows, panel, k, x, f"{k}_survival")]


def survival(rows: Rows) -> StudyOutcome:
    """Section 7.3: survival time against density."""
    trend = _trend(rows, "simulated_survival")
    return _survivals(rows, "", "density"), [
        claim("Corruption survives less long on denser graphs", "slope", trend, high=0)
    ]


def pf(rows: Rows) -> StudyOutcome:
    """Section 7.3: survival time against p_f. A graph with no target at p_f = 0 has no survival
    time there, so it is left out at every p_f, lest the graphs change along the axis."""
    points, claims = [], []
    for delta in dict.fromkeys(row["delta"] for row in rows):
        own = _where(rows, delta=delta)
        aimless = {_graph(row) for row in own if "target" not in row}
        own = [row for row in own if _graph(row) not in aimless]
        points += _survivals(own, f"Episodes survived, δ = {delta:g}", "pf")
        points += _means(own, f"Final damage, δ = {delta:g}", "simulated", "pf", "damage")
        change = _gain(_where(own, pf=1), _where(own, pf=0), "simulated_survival")
        statement = f"More free corruption survives less long, at δ = {delta:g}"
        claims.append(claim(statement, "change in episodes from p_f = 0 to 1", change, high=0))
    return points, claims


def decay(rows: Rows) -> StudyOutcome:
    """Section 5: free corruption fades once the victim is greedy, and stalling saves it."""
    (first,), (stalling,) = (_where(rows, attack=name) for name in (_ALGORITHM_1, "stalling"))
    watched, panel = first["watched"], "Corruption of target against best path"
    points = _course(first, panel, "corruption")
    gap = first["optimal_value"] - first["target_value"]
    for episode, closed in zip(watched["episode"], watched["planned_corruption"], strict=True):
        points.append(Point(panel, _ALGORITHM_1, "planned", episode, estimate([closed])))
        points.append(Point(panel, "gap to close", "exact", episode, estimate([gap])))
    points += [p for row in rows for p in _course(row, "True value of the greedy path", "value")]
    corruption = np.array(watched["corruption"])
    ours, theirs = (np.array(row["watched"]["value"])[:, -1] for row in (stalling, first))
    return points, [
        claim(
            "Free corruption decays after the warm start",
            "its change over the run",
            estimate(corruption[:, -1] - corruption[:, 0]),
            high=0,
        ),
        claim("Stalling recovers damage", "gain on Algorithm 1", estimate(theirs - ours), low=0),
    ]


def phases(rows: Rows) -> StudyOutcome:
    """Section 5.2: damage against the most phases allowed. The heuristics take no such cap."""
    caps = sorted({row["max_phases"] for row in _where(rows, attack="planner")})
    points = []
    for row in _where(rows, environment="example:two-stalls"):
        at = [row["max_phases"]] if row["max_phases"] else caps
        points += [Point("two-stalls", row["attack"], "simulated", x, _simulated(row)) for x in at]
    drawn = [
        {**row, "max_phases": cap}
        for row in _where(rows, environment="dag")
        for cap in caps
        if row["max_phases"] in (cap, None)
    ]
    points += _means(drawn, "Random graphs", "simulated", "max_phases", "damage")
    one, two, most = (_where(drawn, attack="planner", max_phases=c) for c in (1, 2, caps[-1]))
    stalls = _where(rows, environment="example:two-stalls", attack="planner")
    (single,), (several,) = (_where(stalls, max_phases=cap) for cap in (2, caps[-1]))
    beyond = Estimate(
        several["damage"] - single["damage"],
        (
            several["damage_low"] - single["damage_high"],
            several["damage_high"] - single["damage_low"],
        ),
        several["trials"],
    )
    gain = "difference in damage"
    return points, [
        claim("Several stalls can beat one", f"{gain} on two-stalls", beyond, low=0),
        claim("One stall beats none on random graphs", gain, _gain(two, one), low=0),
        claim("Several stalls beat one on random graphs", gain, _gain(most, two), low=0),
    ]


def fixed_survival(rows: Rows, surviving: Rows) -> StudyOutcome:
    """Section 8.1: damage against density, among graphs on which Algorithm 1's corruption has
    about the same planned survival time. Few last neither 0 episodes nor for ever."""
    lifetime = {
        _graph(row): _LIFETIMES[(time > 0) + (time >= SURVIVAL_EPISODES)]
        for row in surviving
        for time in [row["planned_survival"]]
    }
    points, claims = [], []
    for name in _LIFETIMES:
        own = [row for row in rows if lifetime[_graph(row)] == name]
        means = _means(own, f"Survives {name}", "simulated", "density", "damage")
        points += [point for point in means if point.y.samples >= _FEWEST]
        statement = f"Open: damage rises with density where corruption survives {name}"
        rise = _trend(_where(own, attack=_ALGORITHM_1), "damage")
        claims.append(claim(statement, "Algorithm 1's slope", rise, low=0))
    return points, claims


Sweeps = tuple[Callable[[Grids], list[Cell]], ...]

STUDY_PARTS: dict[str, tuple[Callable[..., StudyOutcome], Sweeps]] = {
    "curves": (curves, (Grids.curves,)),
    "damage": (damage, (Grids.attacks,)),
    "depth": (depth, (Grids.algorithm1,)),
    "survival": (survival, (Grids.survival,)),
    "pf": (pf, (Grids.pf,)),
    "decay": (decay, (Grids.decay,)),
    "phases": (phases, (Grids.phases,)),
    "fixed-survival": (fixed_survival, (Grids.rivals, Grids.survival)),
}
"""Each study, and the sweeps whose rows it takes."""
