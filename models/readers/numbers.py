"""Numbers as people write them, with a decimal point or comma and with grouped digits."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..types import Floats
from .text import quoted

_SIGNS = str.maketrans("−–\u00a0\u202f\u2009’'", "--     ")
_SIGNS |= {code + 0xFEE0: code for code in range(ord("!"), ord("~"))}  # full-width forms
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_LONGEST = 400
_GROUPED = r"\d*|[1-9]\d{0,2}(?:(?:%s\d{3})+|(?: \d{3})+)"
_FORMS = {
    mark: re.compile(rf"[-+]?(?:{_GROUPED % other})(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?")
    for mark, other in ((".", ","), (",", r"\."))
}
_PLAIN = {mark: re.compile(rf"[-+0-9eE\n{mark}]*") for mark in ".,"}
_TWO_READINGS = re.compile(r"\n[-+]?[1-9]\d{0,2}[.,]\d{3}(?!\d)")


class Numeral(str):
    """The text of a number in a format whose decimal mark is known to be the point."""

    __slots__ = ()


class Numbers:
    """Reads the numbers of one file.

    `1,234` and `1.234` each have two readings. The file's other `values` settle which mark is its
    decimal one. If they do not, it is the point where `point_is_usual`, and otherwise, as for
    every such comma, the number is refused.
    """

    def __init__(self, values: Iterable[object] = (), point_is_usual: bool = True) -> None:
        self._values, self._point_is_usual = values, point_is_usual

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks of the values that have one reading only."""
        texts = {value for value in self._values if type(value) is str}

        def shows(mark: str, other: str) -> bool:
            likely = (t for t in texts if mark in t or t.count(other) > 1 or not t.isascii())
            return any(list(_readings(text)) == [mark] for text in likely)

        return {mark for mark, other in (".,", ",.") if shows(mark, other)}

    def read_plain(self, values: list[Any] | NDArray[Any]) -> Floats | None:
        """What `read` makes of all `values`, at once. None if any needs more than `float`."""
        numbers = None
        with suppress(ValueError, OverflowError):
            if isinstance(values, np.ndarray):
                numbers = values.astype(float) if values.dtype.kind in "iuf" else None
            elif (kinds := set(map(type, values))) == {str}:
                numbers = self._plain_texts(values)
            elif all(issubclass(k, Numeral | float | np.number) or k is int for k in kinds):
                numbers = np.fromiter(map(float, values), float, len(values))
        return numbers if numbers is not None and np.all(np.abs(numbers) < 1e100) else None

    def _plain_texts(self, texts: list[str]) -> Floats | None:
        joined = "\n" + "\n".join(texts)
        mark = "," if "," in joined else "."
        if not _PLAIN[mark].fullmatch(joined):
            return None
        pointed = texts if mark == "." else (text.replace(",", ".") for text in texts)
        numbers = np.fromiter(map(float, pointed), float, len(texts))
        # The whole file shares its decimal mark, so one doubtful number speaks for all.
        if doubtful := _TWO_READINGS.search(joined):
            text = doubtful[0].strip()
            return numbers if self.read(text, "") == float(text.replace(",", ".")) else None
        return numbers

    def read(self, value: Any, what: str) -> float:
        """`value` as a finite number. `what` opens an error, as in "row 3: the reward"."""
        if value is None or (isinstance(value, str) and not value.strip()):
            raise InputError(f"{what} is missing; give a number.")
        try:
            number = self._from_text(value, what) if type(value) is str else float(value)
        except InputError:
            raise
        except TypeError, ValueError, OverflowError:
            number = float("nan")
        if isinstance(value, bool) or not abs(number) < 1e100:
            raise InputError(f"{what} is {quoted(value)}; give a finite number, such as -2.5.")
        return number

    def _from_text(self, text: str, what: str) -> float:
        found = _readings(text)
        if len(set(found.values())) < 2:
            return next(iter(found.values()), float("nan"))
        if len(self._marks) == 1:
            return found[next(iter(self._marks))]
        if not self._marks and self._point_is_usual and "." in text:
            return found["."]
        small, large = sorted(found.values(), key=abs)
        raise InputError(
            f"{what} is {quoted(text)}, which could mean {small:g} or {large:g}; "
            f"write {small:.4f} or {large:g}."
        )


def _readings(text: str) -> dict[str, float]:
    """The value of `text` under each decimal mark that fits it."""
    if len(text) > _LONGEST:
        return {}
    text = text.translate(_SIGNS).strip()
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    found = {}
    for mark, other in (".,", ",."):
        if _FORMS[mark].fullmatch(text) and text.lower().partition("e")[0].strip("+-.,"):
            found[mark] = float(text.replace(other, "").replace(" ", "").replace(mark, "."))
    return found
