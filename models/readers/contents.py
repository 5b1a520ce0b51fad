"""What every format is read into: records, one for each edge or outcome, held as columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .fields import FIELDS, NODE_FIELDS, locate, locate_fields, unused
from .values import read_flag

type Column = list[Any] | NDArray[Any]
Place = Callable[[int], str]
"""Where a record is, as in "row 3"."""


@dataclass(frozen=True)
class Contents:
    """What a source holds, unchecked. `columns` has a value for each record, by field."""

    columns: Mapping[str, Column]
    place: Place
    nodes: Sequence[object] = ()
    """The states that it declares, if it declares any."""
    settings: Mapping[Any, Any] = field(default_factory=dict)
    marks: Mapping[str, Sequence[object]] = field(default_factory=dict)
    """The nodes that say of themselves that they are a `start`, or `terminal`."""
    ignored: Sequence[object] = ()
    """The names of the columns, keys and attributes that nothing reads."""
    point_is_usual: bool = True
    starts_at_first: bool = False
    """Whether the states come in an order, so that the first is the start if none is named."""
    generated: bool = False
    """Whether a program lists it afresh each time: its order stays, and spare states are usual."""

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def column(self, name: str) -> Column:
        """A field's values, which are None if no record has it."""
        return self.columns[name] if name in self.columns else [None] * len(self)


def from_mappings(records: Sequence[Mapping[Any, Any]], place: Place) -> Contents:
    """The contents of records that each name their own fields."""
    layouts: dict[tuple[Any, ...], dict[str, Any]] = {}
    ignored: dict[object, None] = {}
    for names in dict.fromkeys(map(tuple, records)):
        try:
            found = locate_fields(names)
        except InputError as error:
            row = next(row for row, record in enumerate(records) if tuple(record) == names)
            raise InputError(f"{place(row)}: {error}") from error
        layouts[names] = {name: names[index] for name, index in found.items()}
        ignored |= dict.fromkeys(unused(names, found))
    columns: dict[str, Column] = {}
    for name in FIELDS:
        keys = {layout[name] for layout in layouts.values() if name in layout}
        if len(keys) == 1:
            [key] = keys
            columns[name] = [record.get(key) for record in records]
        elif keys:
            columns[name] = [record.get(layouts[tuple(record)].get(name)) for record in records]
    return Contents({"source": [None] * len(records)} | columns, place, ignored=list(ignored))


def with_nodes(contents: Contents, nodes: Iterable[tuple[object, Mapping[Any, Any]]]) -> Contents:
    """`contents`, with the states that it declares and what their attributes say."""
    ids, marks = [], {name: [] for name in NODE_FIELDS}
    layouts: dict[tuple[Any, ...], dict[str, int]] = {}
    for node, attributes in nodes:
        ids.append(node)
        if (names := tuple(attributes)) not in layouts:
            layouts[names] = locate(names, NODE_FIELDS)
        for name, index in layouts[names].items():
            if read_flag(attributes[names[index]], f"node {len(ids)}: {names[index]}"):
                marks[name].append(node)
    spare = (f"{name} (of a node)" for layout in layouts.items() for name in unused(*layout))
    ignored = [*contents.ignored, *dict.fromkeys(spare)]
    return replace(contents, nodes=ids, marks=marks, ignored=ignored)


def read_each(column: Column, read: Callable[[Any], Any], place: Place) -> list[Any]:
    """`read` of each value, with the record's place in any error. Equal texts are read once."""
    values = column.tolist() if isinstance(column, np.ndarray) else column
    kinds = set(map(type, values)) - {type(None)}
    # Values of two types can be equal and still read differently, as 1 and 1.0 do.
    repeats = len(kinds) < 2 and all(issubclass(kind, str | int) for kind in kinds)
    distinct = list(dict.fromkeys(values)) if repeats else values
    found = []
    try:
        for value in distinct:
            found.append(read(value))
    except InputError as error:
        row = values.index(distinct[len(found)]) if repeats else len(found)
        raise InputError(f"{place(row)}: {error}") from error
    if not repeats:
        return found
    return list(map(dict(zip(distinct, found, strict=True)).__getitem__, values))
