"""The options of `radius` and `defend`."""

from dataclasses import dataclass

from ..models.options import Options


@dataclass(frozen=True)
class RadiusOptions(Options):
    """The options of `radius`."""


@dataclass(frozen=True)
class DefendOptions(Options):
    """The options of `defend`."""
