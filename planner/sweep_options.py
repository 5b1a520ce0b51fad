"""The options of `generate` and `sweep` and `reproduce`."""

from dataclasses import dataclass

from ..models.options import Options


@dataclass(frozen=True)
class GenerateOptions(Options):
    """The options of `generate`."""


@dataclass(frozen=True)
class SweepOptions(Options):
    """The options of `sweep`."""


@dataclass(frozen=True)
class ReproduceOptions(Options):
    """The options of `reproduce`."""
