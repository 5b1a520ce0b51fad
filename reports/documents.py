"""Results as JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from os import PathLike, fspath
from typing import Any


def to_json(result: Any) -> str:
    """One JSON document whose keys are the result's attributes."""
    return json.dumps(to_plain(result), indent=2, allow_nan=False)


def to_plain(value: Any) -> Any:
    """`value` as dictionaries, lists, text and numbers. A number that is missing becomes None."""
    if is_dataclass(value):
        shown = (field.name for field in fields(value) if field.metadata.get("json", True))
        return {name: to_plain(getattr(value, name)) for name in shown}
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, PathLike):
        return fspath(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
