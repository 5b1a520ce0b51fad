"""Read one name or one flag, as a file or a program gives it."""

import re
import unicodedata
from collections.abc import Iterable

from ..errors import InputError
from .numbers import Numeral
from .text import quoted

_TRUE = re.compile(r"true|t|yes|y|1(?:[.,]0*)?(?:e\+?0+)?")
_FALSE = re.compile(r"|false|f|no|n|0(?:[.,]0*)?(?:e\+?0+)?")


def blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value)


def read_name(value: object, what: str) -> str:
    """Names are text. A list, which is how JSON holds a tuple, is named as that tuple is."""
    if isinstance(value, list) and not any(isinstance(part, list | dict) for part in value):
        value = f"({', '.join(p if isinstance(p, Numeral) else repr(p) for p in value)})"
    if blank(value) or isinstance(value, list | dict):
        raise InputError(f"{what} is missing; give a name.")
    name = str(value)
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name).encode(errors="backslashreplace").decode()


def read_nodes(nodes: Iterable[object]) -> list[str]:
    """The names of declared states, which must differ."""
    found: dict[str, int] = {}
    for count, node in enumerate(nodes, 1):
        name = read_name(node, f"node {count}: the id")
        if found.setdefault(name, count) != count:
            raise InputError(
                f"nodes {found[name]} and {count} are both named {quoted(name)}; rename one."
            )
    return list(found)


def as_flag(value: object) -> bool | None:
    """`value` as true or false, or None if it is neither. A blank is false."""
    text = "" if value is None else str(value).strip().lower()
    return True if _TRUE.fullmatch(text) else False if _FALSE.fullmatch(text) else None


def read_flag(value: object, what: str) -> bool:
    flag = as_flag(value)
    if flag is None:
        raise InputError(f"{what} is {quoted(value)}; give true or false, or rename the field.")
    return flag
