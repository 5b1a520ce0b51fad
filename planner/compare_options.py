"""The options of `compare`."""

from dataclasses import dataclass

from ..models.options import Options


@dataclass(frozen=True)
class CompareOptions(Options):
    """The options of `compare`."""
