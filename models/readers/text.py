"""Read a user's file, within the size limit, and say what reading it left out."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from ..files import FileName

MAX_FILE_BYTES = 200_000_000
MAX_VALUES = 10_000_000
"""With the bytes, room for 1,200,000 outcomes as JSON with every field and unrounded numbers."""

_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
"""The first that fits is taken: a few names are too little text to guess an encoding from."""


def read_text(name: FileName, limit: int = MAX_FILE_BYTES) -> str:
    """The text of a file of at most `limit` bytes, with every line ending as a line feed."""
    from charset_normalizer import from_bytes

    with open_file(name) as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"{name} is past the limit of {limit:,} bytes; use a smaller file.")
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, steps=1)
    match = min(matches, key=lambda found: _ENCODINGS.index(found.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(
            f"{name} is not a text file; save or export it as UTF-8 text, or save arrays with "
            "numpy.savez('mdp.npz', P=P, R=R)."
        )
    return str(match).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def open_file(name: FileName) -> Iterator[BinaryIO]:
    try:
        with Path(name).open("rb") as file:
            yield file
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Cannot read {name}: {reason}; check the name.") from error


def check_values(text: str, separator: str, limit: int = MAX_VALUES) -> None:
    """Refuse, before a parser makes an object of each, text that holds too many values."""
    if text.count(separator) > limit:
        raise InputError(f"it is past the limit of {limit:,} values; use a smaller file.")


def note(message: str) -> None:
    """Tell the user of something that is not an error. It reaches stderr unless logging is set."""
    logging.getLogger("poisonplan").warning("Note: %s", message)


def quoted(value: object) -> str:
    """A user's value for a message, cut short if it is long."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(names: Sequence[object], most: int = 5) -> str:
    """The first few of `names`, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more
