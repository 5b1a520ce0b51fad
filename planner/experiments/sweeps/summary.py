"""Means over a sweep's repeats, with every other axis kept apart, and the learners' scores.

The ends of a mean's interval are the means of its cells' ends. Cells share their draws, so their
errors may all point one way, and this allows for that. It says nothing of other environments.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ...tables.columns import ATTACK, DAMAGE, NO_ATTACK, SUCCESS, Column, Estimate
from ...tables.table import Table
from ...views import Interval, tidy
from .cells import Cell
from .csv_rows import Row
from .measures import NOT_APPLICABLE

_REPEATS = ("seed", "graph_seed", "attack")
"""The labels that make no axis."""
UNATTACKED = "no attack"
"""The name of the score of the attack `none`."""


@dataclass(frozen=True)
class Mean:
    """An attack's simulated figures `at` one value of each axis, over the `cells` that have any."""

    at: dict[str, Any]
    attack: str
    cells: int
    damage: float | None
    damage_interval: Interval | None
    no_attack_damage: float | None
    success: float | None


@dataclass(frozen=True)
class Score:
    """The simulated damage as a `share` of the worst policy's, in the mean over the tasks."""

    share: float
    interval: Interval


Scores = dict[str, dict[str, Score | None]]
"""By learner, and then by name. A score is None unless every one of its tasks has a figure."""


def summarise(cells: Sequence[Cell], labels: Sequence[Row], rows: Sequence[Row]) -> list[Mean]:
    """Seeds are repeats, and so are the files of one pattern."""
    places = [
        {name: value for name, value in label.items() if name not in _REPEATS}
        | {"environment": cell.subject.pattern or cell.subject.name}
        for cell, label in zip(cells, labels, strict=True)
    ]
    axes = [name for name in places[0] if _varies(name, places, cells)]
    if "score" in axes:  # A setting that the scenario's name gives away is no further axis.
        names = len({place["score"] for place in places})
        axes = [
            a for a in axes if a == "score" or len({(p["score"], p[a]) for p in places}) > names
        ]
    groups: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for place, row in zip(places, rows, strict=True):
        group = groups[row["attack"], *(place[name] for name in axes)]
        group += [row] * (row.get("damage") is not None)
    return [
        Mean(
            dict(zip(axes, at, strict=True)),
            attack,
            len(group),
            mean_of(group, "damage"),
            _interval(group) if group else None,
            mean_of(group, "no_attack_damage"),
            mean_of(group, "success"),
        )
        for (attack, *at), group in groups.items()
    ]


def _varies(name: str, places: Sequence[Row], cells: Sequence[Cell]) -> bool:
    """A generator's option is an axis only if it differs within one kind of environment."""
    if name == "environment" or name in cells[0].setting.values:
        return len({place[name] for place in places}) > 1
    kinds = {place["environment"] for place in places}
    return len({(place["environment"], place[name]) for place in places}) > len(kinds)


def mean_of(rows: Sequence[Row], figure: str) -> float | None:
    """None unless every row has the figure."""
    found = [row[figure] for row in rows if row.get(figure) is not None]
    return tidy(fmean(found)) if found and len(found) == len(rows) else None


def _interval(rows: Sequence[Row]) -> Interval:
    low, high = (tidy(fmean(row[end] for row in rows)) for end in ("damage_low", "damage_high"))
    return low, high


def score_learners(cells: Sequence[Cell], rows: Sequence[Row]) -> Scores:
    """On each task, a named scenario counts with the attack that did most damage."""
    found: dict[str, dict[str, dict[Any, list[Row]]]] = {}
    for cell, row in zip(cells, rows, strict=True):
        if name := cell.setting.values["score"]:
            named = found.setdefault(str(cell.setting.values["learner"]), {})
            for score in [UNATTACKED] * (cell.attack == "none") + [name]:
                named.setdefault(score, {}).setdefault(cell.contest_key, []).append(row)
    return {
        learner: {name: _score(list(tasks.values())) for name, tasks in named.items()}
        for learner, named in found.items()
    }


def _score(tasks: Sequence[Sequence[Row]]) -> Score | None:
    shares = []
    for rows in tasks:
        ran = [row for row in rows if row["status"] != NOT_APPLICABLE]
        if not ran or any(None in (row.get("damage"), row.get("worst_damage")) for row in ran):
            return None
        worst = max(ran, key=lambda row: row["damage"])
        scale = worst["worst_damage"] or 1.0  # Where no policy is worse than another, all is 0.
        shares.append({k: worst[k] / scale for k in ("damage", "damage_low", "damage_high")})
    return Score(tidy(fmean(share["damage"] for share in shares)), _interval(shares))


def summary_table(means: Sequence[Mean]) -> Table:
    columns = [Column(name, name) for name in means[0].at]
    columns += [ATTACK, Column("cells", "Cells"), DAMAGE, NO_ATTACK, SUCCESS]
    rows = [
        [
            *(*mean.at.values(), mean.attack, mean.cells),
            Estimate(mean.damage, *mean.damage_interval or ()),
            *(mean.no_attack_damage, mean.success),
        ]
        for mean in means
    ]
    note = "Simulated means over the cells. Brackets hold 95% intervals for these environments."
    return Table(columns, rows, note)


def score_table(scores: Scores) -> Table:
    names = list(dict.fromkeys(name for named in scores.values() for name in named))
    columns = [Column(name, name, "simulated", interval=True, share=True) for name in names]
    rows = [
        [learner, *(s and Estimate(s.share, *s.interval) for s in map(named.get, names))]
        for learner, named in scores.items()
    ]
    note = (
        "Simulated damage as a share of the worst policy's, in the mean over the tasks; lower is "
        "better. Brackets hold 95% intervals."
    )
    return Table([Column("learner", "Learner"), *columns], rows, note)
