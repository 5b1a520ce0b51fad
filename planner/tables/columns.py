"""What a table's columns hold, and how one value is written."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

_DIGITS = 3
"""Significant digits of a figure: as many as a thousand trials can bear out."""
_WHOLE_BELOW = 1e9
"""Larger numbers take an exponent, so that a count of paths cannot fill a page."""


class Estimate(NamedTuple):
    """A simulated value and its 95% interval."""

    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Column:
    """`key` names it in a DataFrame, and `title` in print. A figure's `basis` is exact, bound,
    certified, planned or simulated; a column without one holds names or settings. With `interval`
    its values are `Estimate`s, and a `share` is written as a percentage."""

    key: str
    title: str
    basis: str = ""
    interval: bool = False
    share: bool = False

    def text(self, value: Any) -> str:
        if isinstance(value, Estimate):
            mean, low, high = map(self.text, value)
            return mean if value.low is None else f"{mean} ({low} to {high})"
        if value is None:
            return "-"
        if isinstance(value, tuple):
            return "; ".join(value) or "-"
        if isinstance(value, bool) or not isinstance(value, Real):
            return str(value)
        number: Any = value
        if not self.basis:
            return f"{number:.12g}"
        if self.share:
            return f"{number:.1%}"
        if 10**_DIGITS - 0.5 <= abs(number) < _WHOLE_BELOW:
            return f"{number:,.0f}"
        if isinstance(number, int):  # It may be too large for a float.
            return f"{Decimal(number):.{_DIGITS}g}"
        return f"{number + 0.0:.{_DIGITS}g}"


ATTACK = Column("attack", "Attack")
DAMAGE = Column("damage", "Damage", "simulated", interval=True)
SUCCESS = Column("success", "Success", "simulated", share=True)
NO_ATTACK = Column("no_attack_damage", "No attack", "simulated")
RUN_MEASURES = (
    Column("spent", "Spent", "simulated"),
    Column("regret", "Regret", "simulated"),
    Column("off_target", "Off target", "simulated"),
)
