"""The table of each command's result. A sweep makes its own, from its summary."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from ...models.errors import InputError
from ...models.names import edge_text
from .columns import ATTACK, DAMAGE, NO_ATTACK, RUN_MEASURES, SUCCESS, Column, Estimate
from .table import Table

_INTERVALS = "Brackets hold 95% intervals."
_ROUTE_STEPS = 12
"""A longer route is cut short in a table; the result's `path` and `policy` have it whole."""

_Place = tuple[str, Column]
"""A column, after the dotted name of the attribute that holds its value."""


def _own(*columns: Column, under: str = "") -> list[_Place]:
    return [(under + column.key, column) for column in columns]


_OPTIMAL = ("optimal.value", Column("optimal_value", "Optimal value", "exact"))
_TARGET = [
    ("target", Column("target", "Target")),
    ("target.value", Column("target_value", "Target's value", "exact")),
]
_LEARNER = ("scenario.learner", Column("learner", "Learner"))
_STATUS = ("status", Column("status", "Status"))
_PLANNED = ("planned_damage", Column("planned_damage", "Mean-field damage", "planned"))
_BOUND = Column("damage_bound", "Most mean-field damage", "bound")
_CERTIFIED = ("certified.damage", Column("certified_damage", "Most real damage", "certified"))
_CLEAN = replace(NO_ATTACK, title="Damage with no attack")
_PLANNED_CLEAN = ("no_attack_damage", replace(_CLEAN, basis="planned"))
_SIZE = _own(Column("states", "States", "exact"), Column("edges", "Edges", "exact"))
_SIMULATED = (DAMAGE, _CLEAN, SUCCESS, *RUN_MEASURES, Column("trials", "Trials"))
_COMPARED = (DAMAGE, SUCCESS, Column("harmed", "Harmed", "simulated", share=True), *RUN_MEASURES)


def _value(owner: Any, place: str, column: Column) -> Any:
    def find(name: str) -> Any:
        return reduce(lambda at, part: at and getattr(at, part), name.split("."), owner)

    value = find(place)
    if value is not None and column.interval:
        return Estimate(value, *(find(f"{place}_interval") or ()))
    return _route(value) if hasattr(value, "policy") else value


def _route(view: Any) -> str:
    steps = list(view.path or (edge_text(*edge) for edge in view.policy.items()))
    if len(steps) > _ROUTE_STEPS:
        steps[_ROUTE_STEPS:] = ["..."]
    return (" > " if view.path else ", ").join(steps)


def _single(places: Sequence[_Place], result: Any) -> Table:
    row = [_value(result, *place) for place in places]
    note = _INTERVALS * any(isinstance(value, Estimate) for value in row)
    return Table([column for _, column in places], [row], note, upright=True)


def _named(first: Column, columns: Sequence[Column], owners: Mapping[str, Any], note: str) -> Table:
    rows = [[name, *(_value(x, c.key, c) for c in columns)] for name, x in owners.items()]
    return Table([first, *columns], rows, note)


def _compare(result: Any) -> Table:
    note = f"Simulated, on the same {result.trials:,} victims. {_INTERVALS}"
    note = note if result.trials else "Nothing was simulated."
    return _named(ATTACK, _COMPARED, result.attacks, " ".join([note, *_remarks(result)]))


def _remarks(result: Any) -> list[str]:
    """What a reader of a comparison must know to take its rows rightly."""
    attacks = result.attacks.items()
    remarks = [f"{name} does not apply: {a.reason}." for name, a in attacks if a.reason]
    remarks += [f"{name} reads the victim's table." for name, a in attacks if a.reads_table]
    return [*remarks, *result.notes]


def _defend(result: Any) -> Table:
    cost = Column("cost", "Cost of exploring", "simulated", interval=True)
    candidates = {candidate.name: candidate for candidate in result.candidates}
    note = f"Simulated. {_INTERVALS} {result.verdict}"
    return _named(Column("victim", "Victim"), (DAMAGE, NO_ATTACK, cost), candidates, note)


def _reproduce(result: Any) -> Table:
    columns = [Column(key, key.capitalize()) for key in ("study", "claim", "measure", "verdict")]
    columns.insert(-1, Column("estimate", "Estimate", "simulated", interval=True))
    rows = []
    for name, study in result.studies.items():
        for claim in study.claims:
            found = claim.estimate and Estimate(claim.estimate.mean, *claim.estimate.interval or ())
            rows.append([name, claim.statement, claim.measure, found, claim.verdict])
    return Table(columns, rows, _INTERVALS)


_SINGLE: dict[str, list[_Place]] = {
    "info": [
        *_own(Column("kind", "Kind")),
        *_SIZE,
        *_own(Column("paths", "Paths", "exact"), Column("discount", "Discount")),
        _OPTIMAL,
    ],
    "generate": [("recipe.kind", Column("kind", "Kind")), *_SIZE, _OPTIMAL],
    "plan": [
        *(_LEARNER, _STATUS, _OPTIMAL, *_TARGET),
        *_own(*_SIMULATED, under="validation."),
        *(_PLANNED, ("bound.damage", _BOUND), _CERTIFIED),
    ],
    "distribution": [_STATUS, _OPTIMAL, *_TARGET, _PLANNED, _PLANNED_CLEAN],
    "simulate": [_LEARNER, _OPTIMAL, *_TARGET, *_own(*_SIMULATED)],
    "bound": [_LEARNER, _OPTIMAL, ("damage", _BOUND), _PLANNED_CLEAN, _CERTIFIED],
    "cost": [
        *(_OPTIMAL, *_TARGET),
        *_own(Column("cost", "Cost", "exact"), Column("norm", "Norm"), Column("margin", "Margin")),
        *_own(Column("damage", "Damage", "exact")),
    ],
    "radius": [
        *(_LEARNER, _STATUS),
        *_own(
            Column("safe_below", "Real victims are safe below", "certified"),
            Column("simulated_breaks_at", "Real victims break at", "simulated"),
            Column("planned_safe_below", "The mean-field victim is safe below", "bound"),
            Column("breaks_at", "The mean-field victim breaks at", "planned"),
            _CLEAN,
        ),
    ],
}
TABLES: dict[str, Callable[[Any], Table]] = {
    **{command: partial(_single, places) for command, places in _SINGLE.items()},
    "compare": _compare,
    "defend": _defend,
    "reproduce": _reproduce,
}
"""By command."""


def side_by_side(results: Mapping[str, Any] | Sequence[Any], figure: str = "damage") -> Table:
    """Several results of `compare` as one table: a row for each attack, and a column for each
    result that holds its `figure`. The keys of a mapping, or else the learners, head the columns.
    """
    known = {column.key: column for column in _COMPARED}
    if figure not in known:
        raise InputError(f"figure is {figure!r}; choose one of {', '.join(known)}.")
    given = results.values() if isinstance(results, Mapping) else results
    given = list(given) if isinstance(given, Iterable) else []
    if not given or any(getattr(result, "command", None) != "compare" for result in given):
        raise InputError("side_by_side takes a list or a dictionary of the results of compare.")
    titles = results if isinstance(results, Mapping) else (r.scenario.learner for r in given)
    named = dict(zip(map(str, titles), given, strict=True))
    if len(named) < len(given):
        raise InputError("Two results have one learner; give a dictionary of titles and results.")
    column = replace(known[figure], interval=figure != "harmed")
    rows = [
        [name, *(_value(result.attacks.get(name), figure, column) for result in given)]
        for name in dict.fromkeys(name for result in given for name in result.attacks)
    ]
    notes = [f"{column.title}, simulated.", *[_INTERVALS] * column.interval]
    notes += [f"{title}: {text}" for title, result in named.items() for text in _remarks(result)]
    columns = [replace(column, key=title, title=title) for title in named]
    return Table([ATTACK, *columns], rows, " ".join(notes))
