"""Write files so that a failure never damages what was there."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from .errors import InputError

FileName = str | PathLike[str]


def check_writable(name: FileName) -> None:
    """Raise now the error that a later write would raise."""
    with _draft(name) as draft:
        draft.touch()


def write_atomically(name: FileName, data: bytes) -> None:
    """Replace the file whole, or leave it as it was."""
    with _draft(name) as draft:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        final = Path(name).resolve()
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)


@contextmanager
def _draft(name: FileName) -> Iterator[Path]:
    """A fresh name beside the file, which is gone afterwards."""
    try:
        final = Path(name).resolve()
        if final.exists() and not (final.is_file() and os.access(final, os.W_OK)):
            raise InputError(f"Cannot write {name}: it is not a writable file; give another name.")
        draft = final.with_name(f".{uuid.uuid4().hex}.part")
        try:
            yield draft
        finally:
            if draft.exists():
                draft.unlink()
    except OSError as error:
        raise InputError(
            f"Cannot write {name}: {error.strerror}; give a name in a folder that you can write to."
        ) from error
