"""The options of `cost`."""

from dataclasses import dataclass

from ..models.options import Options


@dataclass(frozen=True)
class CostOptions(Options):
    """The options of `cost`."""
