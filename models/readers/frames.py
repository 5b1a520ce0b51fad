"""Read a pandas DataFrame that has a table's columns."""

from typing import Any

import numpy as np

from ..building import check_size
from .contents import Column, Contents
from .fields import unused
from .table import find_columns

_NAMES = ("source", "action", "target")
_LARGEST_WHOLE = 2**53
"""Up to here, a float holds every integer."""


def read_frame(frame: Any) -> Contents:
    check_size(0, len(frame))
    frame = frame.dropna(how="all")
    labels, settings = frame.index, frame.attrs
    if levels := [name for name in labels.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = list(frame.columns)
    found = find_columns(names)
    return Contents(
        {name: _column(frame.iloc[:, index], name in _NAMES) for name, index in found.items()},
        lambda row: f"row {labels[row]}",
        settings=settings,
        ignored=unused(names, found),
    )


def _column(series: Any, holds_names: bool) -> Column:
    """pandas makes floats of integers at the least excuse, so a whole float is named as one."""
    values = series.to_numpy()
    if values.dtype.kind in "iub" or (values.dtype.kind == "f" and not series.hasnans):
        if not holds_names or values.dtype.kind != "f":
            return values
        if np.all((np.abs(values) <= _LARGEST_WHOLE) & (values == np.round(values))):
            return values.astype(np.int64)
    cells = series.astype(object).where(series.notna(), None).tolist()
    if holds_names:
        return [int(c) if isinstance(c, float) and c.is_integer() else c for c in cells]
    return cells
